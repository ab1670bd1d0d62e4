# >>> git-delta-team >>>
# Added by `git delta init`. `git delta uninstall` takes it out again.
git_delta_refs=$(cat)
printf '%s\n' "$git_delta_refs" | git-delta-team hook pre-receive || exit $?
# The rest of this hook gets the same standard input.
exec <<GIT_DELTA_REFS
$git_delta_refs
GIT_DELTA_REFS
# <<< git-delta-team <<<
