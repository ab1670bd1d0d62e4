//! What a heading or the start of an item says: a severity, a list of issues, or that there is none.

use super::{after_phrase, is_among, opening_words};
use crate::{kernel::Severity, parse::words, protocol::lists::says_none};

/// How grave a reviewer says that an issue is.
#[derive(Clone, Copy, PartialEq)]
pub enum Rating {
    Is(Severity),
    /// A word of another scale, such as `high`. Which of ours it stands for would be a guess.
    Other {
        word: &'static str,
        blocks: bool,
    },
}

use Severity::{Critical, Important, Minor};

#[rustfmt::skip]
const SEVERITIES: &[(&str, Severity)] = &[
    ("critical", Critical), ("must fix", Critical), ("p0", Critical),
    ("important", Important), ("should fix", Important), ("p1", Important),
    ("minor", Minor), ("nice to have", Minor), ("p2", Minor), ("p3", Minor),
    ("nit", Minor), ("nits", Minor), ("nitpick", Minor), ("nitpicks", Minor), ("low", Minor),
];
const OTHER_GRAVE: &[&str] =
    &["blocker", "blockers", "blocking", "high", "major", "serious", "severe", "required changes"];
const OTHER_MILD: &[&str] = &["medium", "moderate"];

/// What a review calls its issues.
const NOUNS: &str = "issue issues finding findings problem problems bug bugs defect defects breakage regressions \
    vulnerability vulnerabilities flaws";
/// What else may follow a severity in a title.
const FILLERS: &str = "concern concerns risk risks item items fix fixes change changes improvements suggestions \
    comments gaps errors feedback priority severity level found identified remaining before to merge merging and or";
/// What may stand before a severity or a noun.
const QUALIFIERS: &str = "new remaining open outstanding unresolved other further additional key potential detailed \
    known review code security severity priority";
/// After `Critical` or `Important`, these make a heading about something else.
const OTHER_SUBJECTS: &str = "path paths section sections note notes context file files rules review analysis check \
    checks detail details information decision decisions flow flows requirements areas functionality assumptions";
/// The parts of a review that hold no issues.
const OTHER_PARTS: &str = "strengths recommendations assessment summary reasoning notes verdict verdicts conclusion \
    rationale positives praise questions";
/// A reviewer may keep the template's headings, and answer in its own language.
const NONE_ELSEWHERE: &str = "nil keine aucun aucune ninguno ninguna nenhum nenhuma nessuno нет 无 無 没有 なし 없음";

impl Rating {
    pub fn blocks(self) -> bool {
        match self {
            Self::Is(severity) => severity != Minor,
            Self::Other { blocks, .. } => blocks,
        }
    }

    /// The rating that `text` begins with, and what follows it.
    pub fn at_start(text: &str) -> Option<(Self, &str)> {
        let other = |words: &'static [&'static str], blocks| {
            words.iter().map(move |word| (*word, Self::Other { word, blocks }))
        };
        let ours = SEVERITIES.iter().map(|(phrase, severity)| (*phrase, Self::Is(*severity)));
        let mut all = ours.chain(other(OTHER_GRAVE, true)).chain(other(OTHER_MILD, false));
        all.find_map(|(phrase, rating)| Some((rating, after_phrase(text, phrase)?)))
    }

    /// The rating of an issue that is given both.
    pub fn and(self, other: Self) -> Self {
        if self == other {
            self
        } else {
            Self::Other { word: "two severities", blocks: self.blocks() || other.blocks() }
        }
    }
}

/// What a line's words make of the lines under it.
#[derive(Clone, Copy, PartialEq)]
pub enum Title<'a> {
    /// `Critical (must fix)`: what is under it has that rating.
    Section(Rating),
    /// `[P1] The cache is lost`: an issue, and its words.
    Tagged(Rating, &'a str),
    /// `Issues`: what is under it needs a rating of its own.
    Issues,
    /// `Strengths`
    OtherPart,
    /// It speaks of what has been mended.
    Settled,
    Plain,
}

impl<'a> Title<'a> {
    pub fn of(text: &'a str, is_heading: bool) -> Self {
        if is_settled(text, is_heading) {
            return Self::Settled;
        }
        let start = without_qualifiers(text);
        if let Some((rating, rest)) = Rating::at_start(start)
            && let Some(title) = Self::after_rating(rating, rest, is_heading && is_ours(start))
        {
            // `P1` also ranks a story or a task.
            let is_priority = start.trim_start_matches(|c: char| !c.is_alphanumeric()).starts_with(['p', 'P']);
            let is_bare = is_priority && matches!(title, Self::Tagged(..)) && !rest.starts_with(']');
            return if is_bare { Self::Plain } else { title };
        }
        let name = opening_words(start.split([':', '：']).next().unwrap_or_default());
        let Some(first) = name.first() else { return Self::Plain };
        if is_among(first, OTHER_PARTS) && name.len() == 1 {
            return Self::OtherPart;
        }
        if after_phrase(text, "full review comments").is_some() {
            return Self::Issues;
        }
        let Some(rest) = after_phrase(start, first).filter(|_| is_among(first, NOUNS)) else { return Self::Plain };
        let is_filler =
            |word: &str| is_among(word, FILLERS) || is_among(word, NOUNS) || is_among(word, "by in the diff");
        match Rating::at_start(rest) {
            Some((rating, after)) if words(after).all(is_filler) => Self::Section(rating),
            _ if first.ends_with(['s', 'e']) && first != "issue" && words(without_remarks(rest)).all(is_filler) => {
                Self::Issues
            }
            _ => Self::Plain,
        }
    }

    /// None if the rating's word only begins a sentence, as in `Critical paths are tested`.
    fn after_rating(rating: Rating, rest: &'a str, is_heading: bool) -> Option<Self> {
        let end = rest.find([':', '：', '—', '–', '(', ')', ']', '*', '|']).into_iter().chain(rest.find(" - ")).min();
        let (name, after) = rest.split_at(end.unwrap_or(rest.len()));
        let name = opening_words(name);
        let is_filler = |word: &String| {
            is_among(word, NOUNS)
                || is_among(word, FILLERS)
                || word.parse::<u32>().is_ok()
                || Rating::at_start(word).is_some()
        };
        if !name.iter().all(is_filler) {
            let is_about_issues = is_heading && !is_among(&name[0], OTHER_SUBJECTS);
            let is_plural = name.last().is_some_and(|word| word.ends_with('s') && is_filler(word));
            return is_about_issues.then_some(if is_plural {
                Self::Section(rating)
            } else {
                Self::Tagged(rating, rest)
            });
        }
        // In `Critical/Important`, the second may be the graver.
        let rating = name
            .iter()
            .filter_map(|word| Rating::at_start(word))
            .fold(rating, |all, (next, _)| if all.blocks() || next.blocks() { all.and(next) } else { all });
        let said = without_remarks(after).trim_start_matches(|c: char| c.is_whitespace() || ":：—–-*_])|.".contains(c));
        let is_gloss = Rating::at_start(said).is_some_and(|(_, rest)| opening_words(rest).iter().all(is_filler));
        Some(if is_gloss || !said.contains(char::is_alphanumeric) {
            Self::Section(rating)
        } else {
            Self::Tagged(rating, said)
        })
    }
}

fn is_ours(text: &str) -> bool {
    ["critical", "important", "minor"].iter().any(|word| after_phrase(text, word).is_some())
}

fn without_qualifiers(mut text: &str) -> &str {
    while let Some(word) = words(text).next().filter(|word| is_among(word, QUALIFIERS) || word.parse::<u32>().is_ok())
        && let Some(rest) = after_phrase(text, word)
        // `0 critical` is a count, and `1. Critical` a place in a list.
        && (word.parse::<u32>().is_err() || rest.starts_with(['.', ')']))
    {
        text = rest;
    }
    text
}

/// `text` from the end of a remark in brackets that it opens with, such as `(must fix)` or `(2)`.
fn without_remarks(text: &str) -> &str {
    let remark = text.trim_start_matches(['*', '_', ' ']).strip_prefix('(').and_then(|rest| rest.split_once(')'));
    remark.filter(|(inside, _)| !inside.contains(['/', '.'])).map_or(text, |(_, rest)| rest)
}

/// A rating in brackets, as in `The cache is lost [Critical]`. Outside a list of issues, only our own words count.
pub fn bracketed_rating(text: &str, is_among_issues: bool) -> Option<Rating> {
    let mut insides = text.split(['(', '[']).skip(1).filter_map(|rest| Some(rest.split_once([')', ']'])?.0));
    insides.find_map(|inside| {
        let inside = without_qualifiers(inside);
        let is_capitalised = words(inside).next()?.starts_with(char::is_uppercase);
        let (rating, rest) = Rating::at_start(inside)?;
        let is_all = words(rest).all(|word| is_among(word, "severity priority"));
        (is_all && (is_among_issues || is_capitalised && is_ours(inside))).then_some(rating)
    })
}

/// Whether an issue is ticked off, or a heading stands over issues that are.
fn is_settled(text: &str, is_heading: bool) -> bool {
    const MENDED: &str = "resolved fixed addressed withdrawn";
    if ["[x]", "[X]", "~~"].iter().any(|mark| text.trim_start_matches('*').starts_with(mark)) {
        return true;
    }
    let all = Vec::from_iter(words(text).take(60));
    let is_denied = all.iter().any(|word| is_among(word, "not be partly partially never until unless still if"));
    // Elsewhere the word may be part of what is wrong, as in `a fixed size`.
    let is_marked = |word: &&str| is_among(word, MENDED) && !word.contains(char::is_lowercase);
    let is_list = is_heading && all.iter().any(|word| is_among(word, "issues findings"));
    let ends_so = all.last().is_some_and(|word| is_among(word, MENDED))
        && text.rsplit_once(['(', '—', ':', '✅', '|']).is_some_and(|(_, end)| words(end).count() == 1);
    !is_denied && (all.iter().any(is_marked) || ends_so || is_list && all.iter().any(|word| is_among(word, MENDED)))
}

/// Whether `text` says that there is no issue. `No test covers it` is one.
pub fn says_nothing(text: &str) -> bool {
    let text = ["there are", "there were", "i found", "i see", "found"]
        .iter()
        .find_map(|it| after_phrase(text, it))
        .unwrap_or(text);
    let said = opening_words(text);
    let is_kind = |word: &&String| {
        is_among(word, QUALIFIERS) || is_among(word, "or and must should fix") || Rating::at_start(word).is_some()
    };
    match said.first().map(String::as_str) {
        Some("none") => said.get(1).is_none_or(|word| word != "of"),
        Some("nothing") => said.get(1).is_none_or(|word| is_kind(&word) || is_among(word, "found to identified here")),
        Some("no" | "zero" | "0") => {
            let noun = said[1..].iter().find(|word| !is_kind(word));
            noun.is_none_or(|word| is_among(word, NOUNS) || is_among(word, "concerns items found identified"))
        }
        Some(word) if said.len() == 1 && is_among(word, NONE_ELSEWHERE) => true,
        _ => says_none(text),
    }
}
