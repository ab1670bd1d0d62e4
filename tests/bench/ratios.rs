//! Whole-process medians, each paired with a git command in the same run.
//!
//! `cargo bench` prints the table. `cargo bench -- WORD…` runs only the scenes with those names.

#![expect(clippy::unwrap_used, reason = "a benchmark that cannot go on should panic")]

mod lab;
mod lanes;
mod large;
mod past;
mod protocols;
mod scale;
mod teams;

fn main() {
    let scenes: [(&str, fn()); 17] = [
        ("hot", scale::hot_paths),
        ("million", scale::a_million_events),
        ("writers", scale::writers),
        ("size", scale::size),
        ("sync", teams::sync),
        ("review", teams::review),
        ("snapshots", protocols::snapshots),
        ("scratch", protocols::scratch_runs),
        ("hunks", large::similar_hunks),
        ("files", large::many_files),
        ("blob", large::large_file),
        ("worktrees", large::many_worktrees),
        ("rounds", protocols::long_crew),
        ("plans", protocols::plans),
        ("lanes", lanes::lanes),
        ("crews", protocols::crews),
        ("wait", protocols::waiting),
    ];
    let words = Vec::from_iter(std::env::args().skip(1).filter(|word| word != "--bench"));
    match &Vec::from_iter(words.iter().map(String::as_str))[..] {
        ["--past", delegations] => past::build(delegations.parse().unwrap()),
        ["--scene", wanted] => scenes.iter().find(|(name, _)| name == wanted).unwrap().1(),
        wanted => {
            println!("| Work | Time | Against | Time | Ratio | Peak memory |\n|---|---|---|---|---|---|");
            let chosen = scenes.iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(name));
            chosen.for_each(|(name, _)| apart(&["--scene", name]));
        }
    }
}

/// In a process of its own, because a child's peak memory starts from its parent's.
fn apart(words: &[&str]) {
    assert!(std::process::Command::new(std::env::current_exe().unwrap()).args(words).status().unwrap().success());
}
