pre-commit:
  commands:
    git-delta:
      run: git-delta-team hook pre-commit
pre-push:
  scripts:
    git-delta.sh:
      runner: sh
      use_stdin: true
