//! The loop: mutate, check, and keep each input that the reader answers in a new way.

use std::{
    collections::{BTreeSet, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    panic::catch_unwind,
    time::{Duration, Instant},
};

use super::{Reading, Target, fixtures, mutate::Mutator};

const MAX_CORPUS: usize = 5_000;

fn number(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{variable} must be a number")))
}

impl Target {
    pub fn fuzz(&self) {
        let (seed, span) = (number("FUZZ_SEED").unwrap_or(0), number("FUZZ_SECONDS").map(Duration::from_secs));
        let mut corpus = (self.seeds)();
        for seed in &corpus {
            assert!((self.read)(seed).is_ok(), "this seed is refused: {}", String::from_utf8_lossy(seed));
        }
        corpus.extend(fixtures(&format!("fuzz/{}", self.name)));
        corpus.iter().for_each(|input| check(self, input));

        let (began, seeds) = (Instant::now(), corpus.len());
        let mut mutator = Mutator::new(seed, self.dictionary);
        let (mut runs, mut accepted, mut shapes) = (0, 0, HashSet::new());
        while span.map_or(runs < self.quick_runs, |span| began.elapsed() < span) {
            // Most of what is kept was refused, so every other input starts from a seed again.
            let input = mutator.mutated(if runs % 2 == 0 { &corpus[..seeds] } else { &corpus });
            check(self, &input);
            let reading = (self.read)(&input);
            (runs, accepted) = (runs + 1, accepted + usize::from(reading.is_ok()));
            if shapes.insert(shape(&reading)) && corpus.len() < MAX_CORPUS {
                corpus.push(input);
            }
        }
        println!("{}: {runs} inputs, {accepted} accepted, {} kinds of answer", self.name, shapes.len());
        assert!(0 < accepted && accepted < runs, "the inputs reach only one side of the reader");
    }
}

/// The reader's own words in an answer, without what it quotes and counts.
fn shape(reading: &Reading) -> u64 {
    let (Ok(answer) | Err(answer)) = reading;
    let answer = answer.replace(r"\\", "").replace("\\\"", "");
    let unquoted =
        answer.split('"').step_by(2).flat_map(|part| part.lines()).flat_map(|line| line.split('`').step_by(2));
    let words = unquoted.flat_map(|part| part.split(|c: char| !c.is_alphanumeric()));
    let mut hasher = DefaultHasher::new();
    BTreeSet::from_iter(words.filter(|word| word.bytes().all(|byte| byte.is_ascii_alphabetic()))).hash(&mut hasher);
    hasher.finish()
}

fn check(target: &Target, input: &[u8]) {
    let fails = |input: &[u8]| catch_unwind(|| (target.check)(input)).is_err();
    if fails(input) {
        let input = shrunk(input.to_vec(), fails);
        let file = std::env::temp_dir().join(format!("git-delta-fuzz-{}", target.name));
        std::fs::write(&file, &input).expect("the temporary folder is writable");
        fails(&input);
        panic!("found {:?}; keep {} in fixtures/fuzz/{}", String::from_utf8_lossy(&input), file.display(), target.name);
    }
}

/// Cuts out whatever the failure does not need.
fn shrunk(mut input: Vec<u8>, fails: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    let mut lines: Vec<_> = input.split_inclusive(|byte| *byte == b'\n').collect();
    for at in (0..lines.len()).rev() {
        if fails(&[&lines[..at], &lines[at + 1..]].concat().concat()) {
            lines.remove(at);
        }
    }
    input = lines.concat();
    for length in [16, 4, 1] {
        for at in (0..input.len().saturating_sub(length - 1)).rev() {
            let shorter = [&input[..at], input.get(at + length..).unwrap_or_default()].concat();
            if fails(&shorter) {
                input = shorter;
            }
        }
    }
    input
}
