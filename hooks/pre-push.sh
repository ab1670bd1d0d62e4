# >>> git-delta-team >>>
# Added by `git delta init`. `git delta uninstall` takes it out again.
if command -v git-delta-team >/dev/null 2>&1; then
  git_delta_refs=$(cat)
  printf '%s\n' "$git_delta_refs" | git-delta-team hook pre-push -- "$@" || exit $?
  # The rest of this hook gets the same standard input.
  if [ -n "$git_delta_refs" ]; then
    exec <<GIT_DELTA_REFS
$git_delta_refs
GIT_DELTA_REFS
  fi
elif git rev-parse --quiet --verify refs/delta/ledger >/dev/null; then
  echo "pre-push: this clone has a git delta ledger, but git-delta-team is not on the PATH. Install it, or add its folder to the PATH." >&2
  exit 1
fi
# <<< git-delta-team <<<
