//! The run that `cargo test` makes without libFuzzer: each seed, then seeds with a few words or lines changed.

use std::panic::catch_unwind;

use fastrand::Rng;

use super::Target;

impl Target {
    pub(super) fn quick_run(&self, count: usize) {
        let seeds = self.corpus();
        let words: Vec<_> = self.words().collect();
        let mut random = Rng::with_seed(0);
        let mut accepted = 0;
        for run in 0..count {
            let mut input = seeds[run % seeds.len()].clone();
            if run >= seeds.len() {
                for _ in 0..random.usize(1..=3) {
                    input = varied(&input, words[random.usize(..words.len())].as_bytes(), &mut random);
                }
                accepted += usize::from((self.read)(&input).is_ok());
            }
            let holds = catch_unwind(|| (self.check)(&input)).is_ok();
            assert!(holds, "it fails on b\"{}\"", input.escape_ascii());
        }
        assert!(0 < accepted && accepted < count - seeds.len(), "the inputs reach only one side of the reader");
    }
}

/// Cuts `input` into lines or into the parts between quotes and blanks, and changes one piece.
fn varied(input: &[u8], word: &[u8], random: &mut Rng) -> Vec<u8> {
    let separator = b"\n\n\" "[random.usize(..4)];
    let mut pieces: Vec<_> = input.split(|byte| *byte == separator).map(Vec::from).collect();
    let at = random.usize(..pieces.len());
    match random.u8(..4) {
        0 => drop(pieces.remove(at)),
        1 => pieces.insert(at, pieces[random.usize(..pieces.len())].clone()),
        2 => pieces[at] = word.into(),
        _ => pieces[at].extend(word),
    }
    pieces.join(&separator)
}
