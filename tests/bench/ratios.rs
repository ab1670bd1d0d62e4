//! Whole-process medians, each paired with a git command in the same run.
//!
//! `cargo bench` prints the table. `cargo bench -- WORD…` runs only the scenes with those names.

#![expect(clippy::unwrap_used, reason = "a benchmark that cannot go on should panic")]

mod lab;
mod past;
mod protocols;
mod scale;
mod teams;

fn main() {
    let scenes: [(&str, fn()); 11] = [
        ("hot", scale::hot_paths),
        ("million", scale::a_million_events),
        ("writers", scale::writers),
        ("size", scale::size),
        ("sync", teams::sync),
        ("review", teams::review),
        ("snapshots", protocols::snapshots),
        ("resolve", protocols::resolve),
        ("plans", protocols::plans),
        ("crews", protocols::crews),
        ("wait", protocols::waiting),
    ];
    let wanted = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    println!("| Work | Time | Against | Time | Ratio | Peak memory |\n|---|---|---|---|---|---|");
    for (_, scene) in scenes.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name)) {
        scene();
    }
}
