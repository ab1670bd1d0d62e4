# >>> git-delta-team >>>
# Added by `git delta init`. `git delta uninstall` takes it out again.
if command -v git-delta-team >/dev/null 2>&1; then
  git-delta-team hook pre-commit || exit $?
elif git rev-parse --quiet --verify refs/delta/ledger >/dev/null; then
  echo "pre-commit: this clone has a git delta ledger, but git-delta-team is not on the PATH. Install it, or add its folder to the PATH." >&2
  exit 1
fi
# <<< git-delta-team <<<
