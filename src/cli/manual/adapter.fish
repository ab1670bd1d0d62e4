
complete -c git-delta-team --wraps git-delta

# Fish's completion of git defines both functions, but does not always find a subcommand by itself.
complete -c git -f -n '__fish_git_using_command delta' -a '(__fish_git_complete_custom_command delta)'
