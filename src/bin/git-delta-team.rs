fn main() -> std::process::ExitCode {
    git_delta_team::main()
}
