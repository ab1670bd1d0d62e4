//! Makes `git delta` work, by handing over to the `git-delta-team` beside it. A second copy would double the install.
//!
//! It uses nothing of the library, which would be linked in whole.

use std::{
    env, io,
    process::{Command, ExitCode},
};

const PROGRAM: &str = "git-delta-team";

fn main() -> ExitCode {
    run().unwrap_or_else(|cause| {
        eprintln!("error: cannot start the {PROGRAM} that belongs beside git-delta: {cause}");
        eprintln!("hint: Install both programs in one folder.");
        ExitCode::from(3)
    })
}

fn run() -> io::Result<ExitCode> {
    // An installer may have put only a link on the PATH.
    let own = env::current_exe()?.canonicalize()?;
    let mut program = Command::new(own.with_file_name(format!("{PROGRAM}{}", env::consts::EXE_SUFFIX)));
    hand_over(program.args(env::args_os().skip(1)))
}

#[cfg(unix)]
fn hand_over(program: &mut Command) -> io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(program))
}

/// Ctrl-C reaches the program too, which decides what it means.
#[cfg(windows)]
fn hand_over(program: &mut Command) -> io::Result<ExitCode> {
    signal_hook::flag::register(signal_hook::consts::SIGINT, std::sync::Arc::default())?;
    std::process::exit(program.status()?.code().unwrap_or(1))
}
