//! Looking through all possible paths, by running every glob at once as one automaton.
//!
//! Two beginnings of a path that leave each glob at the same steps have the same future, so only one is followed.

use std::collections::{HashSet, VecDeque};

use super::glob::{ByteSet, Glob, Step};

/// The search gave up. A pattern such as `*a????????????????????` has a million states.
#[derive(Debug, PartialEq)]
pub struct TooComplex;

/// Some searches that share one limit on their work.
pub struct Search {
    work_left: usize,
}

/// All that matters about the beginning of a path.
#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    name: Name,
    /// In order, each glob that can still match, with each step that it can be at.
    positions: Vec<(usize, usize)>,
}

/// What follows the path's last slash. Only a valid name can end a path, or be a folder.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Empty,
    Dot,
    DotDot,
    Valid,
}

impl Search {
    pub fn new() -> Self {
        Self { work_left: 10_000_000 }
    }

    /// A shortest path that matches `required` and satisfies `is_wanted`, which gets the indexes of the `others` that
    /// the path matches.
    pub fn find(
        &mut self,
        required: &Glob,
        others: &[&Glob],
        is_wanted: impl Fn(&[usize]) -> bool,
    ) -> Result<Option<Vec<u8>>, TooComplex> {
        let globs = [others, &[required]].concat();
        let start = State::new(Name::Empty, (0..globs.len()).map(|glob| (glob, 0)), &globs);
        let mut seen = HashSet::from([start.clone()]);
        let mut queue = VecDeque::from([(start, Vec::new())]);
        while let Some((state, path)) = queue.pop_front() {
            let mut matched = state.matched(&globs);
            if state.name == Name::Valid && matched.pop() == Some(others.len()) && is_wanted(&matched) {
                return Ok(Some(path));
            }
            for byte in state.distinct_bytes(&globs) {
                self.work_left = self.work_left.checked_sub(state.positions.len() + path.len()).ok_or(TooComplex)?;
                if let Some(next) = state.after(byte, &globs)
                    && seen.insert(next.clone())
                {
                    queue.push_back((next, [&path[..], &[byte]].concat()));
                }
            }
        }
        Ok(None)
    }
}

impl State {
    /// Adds the positions that are reached by passing over a wildcard. `reached` is in order.
    fn new(name: Name, reached: impl IntoIterator<Item = (usize, usize)>, globs: &[&Glob]) -> Self {
        let mut positions = Vec::new();
        for (glob, mut at) in reached {
            while positions.last().is_none_or(|last| *last < (glob, at)) {
                positions.push((glob, at));
                match globs[glob].0.get(at) {
                    Some(Step::ZeroOrMore(_)) => at += 1,
                    Some(Step::Folders) if name == Name::Empty => at += 1,
                    _ => break,
                }
            }
        }
        Self { name, positions }
    }

    /// None if no path goes on with this byte.
    fn after(&self, byte: u8, globs: &[&Glob]) -> Option<Self> {
        let name = match (self.name, byte) {
            (Name::Valid, b'/') => Name::Empty,
            (_, b'/') => return None,
            (Name::Empty, b'.') => Name::Dot,
            (Name::Dot, b'.') => Name::DotDot,
            _ => Name::Valid,
        };
        let mut reached = Vec::new();
        for (glob, at, step) in self.steps(globs) {
            if step.bytes().contains(byte) {
                reached.push((glob, if matches!(step, Step::One(_)) { at + 1 } else { at }));
            }
        }
        Some(Self::new(name, reached, globs))
    }

    fn steps(&self, globs: &[&Glob]) -> impl Iterator<Item = (usize, usize, Step)> {
        self.positions.iter().filter_map(|&(glob, at)| Some((glob, at, *globs[glob].0.get(at)?)))
    }

    /// The globs that match if the path ends here.
    fn matched(&self, globs: &[&Glob]) -> Vec<usize> {
        self.positions.iter().filter(|(glob, at)| *at == globs[*glob].0.len()).map(|(glob, _)| *glob).collect()
    }

    /// Of the bytes that the last glob can take, one from each group that all steps treat alike.
    fn distinct_bytes(&self, globs: &[&Glob]) -> Vec<u8> {
        let mut left = ByteSet::EMPTY;
        let mut sets = vec![ByteSet::of(b'/'), ByteSet::of(b'.')];
        for (glob, _, step) in self.steps(globs) {
            sets.push(step.bytes());
            if glob + 1 == globs.len() {
                left = left.or(step.bytes());
            }
        }
        let mut bytes = Vec::new();
        while let Some(byte) = left.lowest() {
            let mut alike = left;
            for set in &sets {
                alike = if set.contains(byte) { alike.and(*set) } else { alike.without(*set) };
            }
            left = left.without(alike);
            bytes.push(byte);
        }
        bytes
    }
}
