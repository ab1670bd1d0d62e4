//! A hunt for inputs on which a reader's time grows faster than they do.

use std::{collections::BTreeSet, time::Instant};

use super::{Target, mutate::MARKS};

const SMALL: usize = 4 << 10;
const LARGE: usize = 20 << 10;

/// A seed with one word repeated in it.
struct Pump<'a> {
    before: &'a [u8],
    word: String,
    after: &'a [u8],
}

impl Pump<'_> {
    /// The best of three tries at reading it `count` times.
    fn seconds(&self, target: &Target, bytes: usize, count: usize) -> f64 {
        let input = [self.before, self.word.repeat(bytes / self.word.len()).as_bytes(), self.after].concat();
        let once = || {
            let began = Instant::now();
            (0..count).for_each(|_| _ = std::hint::black_box((target.read)(&input)));
            began.elapsed().as_secs_f64()
        };
        once().min(once()).min(once())
    }
}

/// Each word, run together and one to a line, at the start, the middle and the end of each seed.
fn pumps<'a>(target: &Target, seed: &'a [u8]) -> Vec<Pump<'a>> {
    let middle = seed[..seed.len() / 2].iter().rposition(|byte| b"\n,".contains(byte)).map_or(0, |at| at + 1);
    let words = target.dictionary.iter().chain(&MARKS).flat_map(|word| [format!("{word} "), format!("{word}\n")]);
    let at_each_place = |word: String| {
        [0, middle, seed.len()].map(|at| Pump { before: &seed[..at], word: word.clone(), after: &seed[at..] })
    };
    words.flat_map(at_each_place).collect()
}

impl Target {
    /// The words that are slowest to read are the suspects. Each is timed again at two larger sizes.
    pub fn print_growth(&self) {
        const SUSPECTS: usize = 12;
        let seeds = (self.seeds)();
        let all = seeds.iter().flat_map(|seed| pumps(self, seed));
        let mut timed: Vec<_> = all.map(|pump| (pump.seconds(self, SMALL, 1), pump)).collect();
        timed.sort_by(|one, other| other.0.total_cmp(&one.0));

        let mut words = BTreeSet::new();
        let suspects = timed.iter().filter(|(_, pump)| words.insert(&pump.word)).take(SUSPECTS);
        let growth = suspects.map(|(_, pump)| {
            // Both timings are about as long, so that a busy machine disturbs them alike.
            let (usual, tenfold) = (pump.seconds(self, LARGE, 10) / 10.0, pump.seconds(self, 10 * LARGE, 1));
            (tenfold / usual, &pump.word, tenfold * 1e3)
        });
        let (ratio, word, ms) = growth.max_by(|one, other| one.0.total_cmp(&other.0)).expect("there are seeds");
        println!("{}: of {} inputs, {word:?} grows most: {ratio:.1}×, to {ms:.1} ms", self.name, timed.len());
    }
}
