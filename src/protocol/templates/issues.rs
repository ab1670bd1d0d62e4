//! The issues that a review lists: under a severity's heading, each with a tag or a field of its own, or in a table.

use std::path::Path;

use super::{
    is_among,
    issue::{Field, Issue, NO_LOCATION, place_in},
    outline::{Block, Shape, outline},
    title::{Rating, Title, bracketed_rating, says_nothing},
};
use crate::{
    kernel::{Observation, Severity},
    parse::{Fault, Line, words},
    protocol::lists::MAX_ITEMS,
};

/// All that a review lists.
#[derive(Default)]
pub struct Issues {
    pub(super) listed: Vec<Issue>,
    /// The lines that name a severity, with or without an issue.
    rated_lines: Vec<usize>,
    /// Those such as `Critical: 2`.
    blocking_counts: Vec<usize>,
}

/// What the blocks above say of those under them.
#[derive(Clone, Copy, PartialEq)]
enum Under {
    Section(Rating),
    Issues,
    /// An issue that does not block, whose lines may yet hold one that does.
    MildIssue,
    Anything,
}

/// What the earlier blocks under one title have said.
#[derive(Default)]
struct SoFar {
    /// The issue that a paragraph or a field goes on with.
    open: Option<usize>,
    /// `None.` has been said, so that prose is no issue.
    is_closed: bool,
    /// Of the table in hand.
    columns: Option<Vec<Option<Field>>>,
}

impl Issues {
    /// `verdict_lines` are no part of any issue.
    pub fn read(lines: &[Line<'_>], verdict_lines: &[usize]) -> Self {
        let mut lines = lines.to_vec();
        for line in lines.iter_mut().filter(|line| verdict_lines.binary_search(&line.number).is_ok()) {
            line.text = if line.text.starts_with('#') { "# Verdict" } else { "Verdict:" };
        }
        let mut issues = Self::default();
        issues.visit(&outline(&lines), Under::Anything);
        issues
    }

    /// Whether any of the lines that `is_wanted` names a severity.
    pub fn rates_any(&self, is_wanted: impl Fn(usize) -> bool) -> bool {
        self.rated_lines.iter().copied().any(is_wanted)
    }

    /// Those whose severity is stated, less any that only repeats one of `known`. It ends just past the limit.
    pub fn findings(&self, root: &Path, known: &[(usize, Observation)]) -> Vec<(usize, Observation)> {
        let (root, mut findings) = (format!("{}/", root.display()), Vec::new());
        let known =
            Vec::from_iter(known.iter().take(MAX_ITEMS).map(|(_, old)| (old.severity, place_in(&old.location))));
        for issue in &self.listed {
            let Some(Rating::Is(severity)) = issue.rating else { continue };
            let new = issue.observation(severity, &root);
            let place = place_in(&new.location);
            let is_there = |old: &Option<String>| new.location == NO_LOCATION || place.is_some() && *old == place;
            if !known.iter().any(|(old_severity, old_place)| *old_severity == severity && is_there(old_place)) {
                findings.push((issue.line, new));
            }
            if findings.len() > MAX_ITEMS {
                break;
            }
        }
        findings
    }

    /// What speaks against an approval and is no finding, each with its line.
    pub fn other_objections(&self) -> Vec<(usize, String)> {
        let counts = self.blocking_counts.iter().map(|line| (*line, "this count of issues".into()));
        let grave = self.listed.iter().filter_map(|issue| match issue.rating? {
            Rating::Other { word, blocks: true } => Some((issue.line, format!("this issue ({word})"))),
            _ => None,
        });
        grave.chain(counts).collect()
    }

    /// A fault for each issue whose severity would have to be guessed.
    pub fn unrated(&self) -> impl Iterator<Item = Fault> {
        self.listed.iter().filter_map(|issue| {
            let what = match issue.rating {
                Some(Rating::Is(_)) => return None,
                Some(Rating::Other { word, .. }) => format!("this issue's severity is not clear ({word})"),
                None => "this issue has no severity".into(),
            };
            Some(Fault::at(issue.line, format!("{what}, and none is guessed; mark it Critical, Important or Minor")))
        })
    }

    fn visit(&mut self, blocks: &[Block<'_>], under: Under) {
        let mut so_far = SoFar::default();
        let last_that_stands_out = blocks.iter().rposition(|it| it.stands_out() || it.text.starts_with('|'));
        for (at, block) in blocks.iter().enumerate() {
            if block.text.starts_with('|') {
                self.read_row(block, under, &mut so_far);
                continue;
            }
            so_far.columns = None;
            match block.title {
                Title::Settled => so_far = SoFar { is_closed: true, ..SoFar::default() },
                _ if Field::of(block.text).is_some() && self.read_field(block, under, &mut so_far) => {}
                Title::Section(rating) => {
                    self.rated_lines.push(block.line.number);
                    self.visit(&block.children, Under::Section(rating));
                    so_far.open = None;
                }
                Title::Tagged(rating, said) if is_issue(block, rating, under) => {
                    so_far.open = self.read_tagged(block, rating, said, under);
                }
                Title::Issues if block.shape < Shape::Lead => {
                    self.visit(&block.children, if let Under::Section(_) = under { under } else { Under::Issues });
                }
                Title::OtherPart if !block.is_item() => {
                    self.visit(&block.children, Under::Anything);
                    so_far = SoFar { is_closed: true, ..SoFar::default() };
                }
                _ if block.stands_out() => self.read_block(block, under, &mut so_far),
                _ => {
                    let introduces =
                        last_that_stands_out.is_some_and(|last| at < last) && place_in(block.text).is_none();
                    self.read_prose(block, under, introduces, &mut so_far);
                }
            }
        }
    }

    /// Adds `block` as an issue, and gives its place in the list.
    fn add(&mut self, block: &Block<'_>, first_words: &str, rating: Option<Rating>, under: Under) -> usize {
        let mut issue = Issue::new(block.line.number, rating);
        if let Under::Section(section) = under {
            issue.rate(Some(section));
        }
        issue.add_line(first_words);
        block.all()[1..].iter().for_each(|part| issue.add_line(part.text));
        self.rated_lines.extend(issue.rating.map(|_| issue.line));
        let (at, is_mild) = (self.listed.len(), !issue.rating.is_some_and(Rating::blocks));
        self.listed.push(issue);
        if is_mild {
            self.visit(&block.children, Under::MildIssue);
        }
        at
    }

    fn read_tagged(&mut self, block: &Block<'_>, rating: Rating, said: &str, under: Under) -> Option<usize> {
        self.rated_lines.push(block.line.number);
        if says_nothing(said) {
            self.visit(&block.children, Under::Anything);
            return None;
        }
        if is_count(said) {
            self.blocking_counts.extend(rating.blocks().then_some(block.line.number));
            self.visit(&block.children, if block.is_item() { Under::Section(rating) } else { Under::Anything });
            return None;
        }
        // A tag on a paragraph ends a section that is only a label's.
        let under = if block.is_item() || block.is_heading() { under } else { Under::Anything };
        Some(self.add(block, said, Some(rating), under))
    }

    /// A field that stands beside its issue's other lines, not under them. False if it belongs to no issue.
    fn read_field(&mut self, block: &Block<'_>, under: Under, so_far: &mut SoFar) -> bool {
        let Some((field, value)) = Field::of(block.text).filter(|_| !block.is_heading()) else { return false };
        let rates = field.rating(value).is_some() && (field == Field::Severity || under == Under::Issues);
        match so_far.open {
            _ if under == Under::MildIssue => self.visit(&block.children, under),
            Some(open) if !self.listed[open].has(field) => {
                block.all().iter().for_each(|part| self.listed[open].add_line(part.text));
            }
            _ if rates || under != Under::Anything && !so_far.is_closed && !says_nothing(value) => {
                so_far.open = Some(self.add(block, block.text, None, under));
            }
            _ => return false,
        }
        true
    }

    /// A heading, an item or a bold paragraph that has no tag at its start.
    fn read_block(&mut self, block: &Block<'_>, under: Under, so_far: &mut SoFar) {
        let is_listed = matches!(under, Under::Section(_) | Under::Issues);
        let tag = bracketed_rating(block.text, under == Under::Issues).or(Rating::at_start(block.text)
            .filter(|(_, rest)| under == Under::Issues && rest.starts_with(':'))
            .map(|it| it.0));
        let own_severities = block.children.iter().filter(|child| {
            Field::of(child.text)
                .is_some_and(|(field, value)| field.rating(value).is_some() && (field == Field::Severity || is_listed))
        });
        let is_rated = tag.is_some() || own_severities.count() == 1;
        if block.says_nothing() {
            *so_far = SoFar { is_closed: true, ..SoFar::default() };
            return self.visit(&block.children, if block.shape == Shape::Lead { under } else { Under::Anything });
        }
        if is_rated || matches!(under, Under::Section(_)) && (block.is_item() || !so_far.is_closed) {
            so_far.open = Some(self.add(block, block.text, tag, under));
            return;
        }
        // It may only group issues, as a file's name does.
        let (listed, rated) = (self.listed.len(), self.rated_lines.len());
        self.visit(&block.children, if let Under::Section(_) = under { Under::Anything } else { under });
        so_far.open = None;
        let holds_nothing = block.children.first().is_some_and(Block::says_nothing);
        if under == Under::Issues && self.rated_lines.len() == rated && !holds_nothing {
            self.listed.truncate(listed);
            so_far.open = Some(self.add(block, block.text, None, under));
        }
    }

    fn read_prose(&mut self, block: &Block<'_>, under: Under, introduces: bool, so_far: &mut SoFar) {
        match (so_far.open, under) {
            (Some(open), _) => block.all().iter().for_each(|part| self.listed[open].add_line(part.text)),
            _ if block.says_nothing() => so_far.is_closed = true,
            (_, Under::Section(_)) if !so_far.is_closed && !introduces => {
                so_far.open = Some(self.add(block, block.text, None, under));
            }
            _ => self.visit(&block.children, under),
        }
    }

    fn read_row(&mut self, block: &Block<'_>, under: Under, so_far: &mut SoFar) {
        let cells = Vec::from_iter(block.text.trim_matches('|').split('|').map(str::trim));
        let Some(columns) = &so_far.columns else {
            so_far.columns = Some(cells.into_iter().map(Field::named).collect());
            return;
        };
        let is_listed = matches!(under, Under::Section(_) | Under::Issues);
        let mut issue =
            Issue::new(block.line.number, if let Under::Section(rating) = under { Some(rating) } else { None });
        let mut said = Vec::new();
        for (cell, column) in cells.iter().zip(columns.iter().chain(std::iter::repeat(&None))) {
            let rates = *column == Some(Field::Severity) || *column == Some(Field::Priority) && under == Under::Issues;
            issue.add(if rates { Some(Field::Severity) } else { column.filter(|it| *it != Field::Priority) }, cell);
            said.extend(Some(*cell).filter(|cell| !rates && cell.contains(char::is_alphanumeric)));
        }
        let is_mended = said.iter().any(|cell| words(cell).all(|word| is_among(word, "fixed resolved addressed")));
        let is_tally = said.first().is_some_and(|cell| is_count(cell))
            && said.iter().all(|it| place_in(it).is_none() && words(it).count() < 3);
        self.rated_lines.extend(issue.rating.map(|_| issue.line));
        if is_mended || said.iter().all(|cell| says_nothing(cell)) || is_tally && says_nothing(said[0]) {
            return;
        }
        if said.iter().all(|cell| is_count(cell)) {
            self.blocking_counts.extend(issue.rating.filter(|rating| rating.blocks()).map(|_| issue.line));
        } else if issue.rating.is_some() || is_listed {
            self.listed.push(issue);
        }
    }
}

/// `Important: run the migration first` is an ordinary way to begin a remark.
fn is_issue(block: &Block<'_>, rating: Rating, under: Under) -> bool {
    let may_be_remark =
        rating == Rating::Is(Severity::Important) && block.shape == Shape::Lead && !block.text.starts_with("**");
    !may_be_remark || under != Under::Anything || block.all().iter().any(|part| place_in(part.text).is_some())
}

/// `2`, or `2 issues`.
fn is_count(said: &str) -> bool {
    let mut words = words(said);
    words.next().is_some_and(|word| word.parse::<u32>().is_ok())
        && words.all(|word| is_among(word, "issue issues finding findings found"))
}
