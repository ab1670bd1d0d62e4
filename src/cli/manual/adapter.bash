
complete -r gitdelta
complete -F _gitdelta -o bashdefault -o default git-delta git-delta-team

# Git's own completion calls this for `git delta`, with its variables set, and adds no blank itself.
_git_delta() {
    local first=${__git_cmd_idx:-1}
    local COMP_WORDS=("${words[@]:first}") COMP_CWORD=$((cword - first))
    _gitdelta "${words[first]}" "$cur" "$prev"
    compopt +o nospace 2>/dev/null
}
