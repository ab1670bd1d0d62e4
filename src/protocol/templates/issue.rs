//! One issue of a review, and the finding that its lines make.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{opening_words, title::Rating};
use crate::{
    base::text,
    kernel::{Observation, Severity},
    parse::split_label,
};

/// For an issue that names no file.
pub const NO_LOCATION: &str = "the whole change";

/// A part of an issue that has a label of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Severity,
    Priority,
    File,
    Line,
    Evidence,
    Impact,
    Correction,
}

impl Field {
    pub fn named(name: &str) -> Option<Self> {
        Some(match opening_words(name).join(" ").as_str() {
            "severity" => Self::Severity,
            "priority" => Self::Priority,
            "file" | "files" | "file line" | "location" | "where" | "path" | "reference" | "references" => Self::File,
            "line" | "lines" => Self::Line,
            "issue" | "problem" | "evidence" | "description" | "details" | "what is wrong" | "what s wrong" => {
                Self::Evidence
            }
            "impact" | "why" | "why it matters" => Self::Impact,
            "fix" | "how to fix" | "suggested fix" | "suggestion" | "recommendation" | "correction" => Self::Correction,
            _ => return None,
        })
    }

    /// The field that `line` begins, and its value.
    pub fn of(line: &str) -> Option<(Self, &str)> {
        let (name, value) = split_label(line);
        Self::named(name).zip(value)
    }

    /// The rating that it gives with `value`. A priority such as `high` says when to act, not how grave it is.
    pub fn rating(self, value: &str) -> Option<Rating> {
        let is_level = opening_words(value).first().is_some_and(|word| word.len() == 2);
        let (rating, rest) =
            Rating::at_start(value).filter(|_| self == Self::Severity || self == Self::Priority && is_level)?;
        let second = Rating::at_start(rest.trim_start().trim_start_matches("or ").trim_start_matches("to "));
        Some(second.map_or(rating, |(second, _)| rating.and(second)))
    }
}

/// Something that a reviewer has listed.
pub struct Issue {
    pub line: usize,
    pub rating: Option<Rating>,
    /// Each line, or each cell of a row, with the field that it begins.
    parts: Vec<(Option<Field>, String)>,
}

impl Issue {
    pub fn new(line: usize, rating: Option<Rating>) -> Self {
        Self { line, rating, parts: Vec::new() }
    }

    pub fn rate(&mut self, rating: Option<Rating>) {
        self.rating = [self.rating, rating].into_iter().flatten().reduce(Rating::and);
    }

    pub fn add(&mut self, field: Option<Field>, words: &str) {
        self.rate(field.and_then(|field| field.rating(words)));
        self.parts.push((field, words.into()));
    }

    pub fn add_line(&mut self, line: &str) {
        match Field::of(line) {
            Some((field, value)) => self.add(Some(field), value),
            None => self.add(None, line),
        }
    }

    pub fn has(&self, field: Field) -> bool {
        self.parts.iter().any(|(known, _)| *known == Some(field))
    }

    /// `root` is the worktree's, which a path may begin with.
    pub fn observation(&self, severity: Severity, root: &str) -> Observation {
        let plain = |words: &str| if root.len() > 1 { words.replace(root, "") } else { words.into() };
        let of = |wanted| {
            let (mut field, mut said) = (Field::Evidence, String::new());
            for (label, words) in &self.parts {
                // Only prose runs on over several lines.
                let runs_on = matches!(field, Field::Impact | Field::Correction);
                field = label.unwrap_or(if runs_on { field } else { Field::Evidence });
                if field == wanted {
                    let title = if said.is_empty() { words.replacen("**", "", 2) } else { words.clone() };
                    said.extend([if label.is_some() && !said.is_empty() { " — " } else { " " }, &title]);
                }
            }
            Some(text::one_line(&plain(&said), usize::MAX)).filter(|said| !said.is_empty())
        };
        let (evidence, impact, correction) = (of(Field::Evidence), of(Field::Impact), of(Field::Correction));
        let location = match (of(Field::File).map(|file| file.replace('`', "")), of(Field::Line)) {
            (Some(file), Some(line)) => Some(format!("{file}:{}", line.trim_matches(['`', 'L']))),
            (Some(file), None) => Some(file),
            (None, _) => [&evidence, &impact, &correction].into_iter().flatten().find_map(|it| place_in(it)),
        };
        let evidence = evidence.or(impact.clone()).or(correction.clone()).unwrap_or("the report says no more".into());
        Observation {
            impact,
            correction,
            ..Observation::new(severity, location.unwrap_or(NO_LOCATION.into()), evidence)
        }
    }
}

/// The first file with a line that `words` name, or else the first path.
pub fn place_in(words: &str) -> Option<String> {
    static PLACES: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let name = r"[^\s`*'\x22()\[\]<>,;:]";
        [
            format!(r"{name}*[./]{name}*[A-Za-z]{name}*(:|#L)\d+(-\d+)?|\b[A-Z][a-z]+file:\d+"),
            format!(r"{name}+/{name}*\.[A-Za-z]\w*"),
        ]
        .map(|pattern| Regex::new(&pattern).expect("the patterns are constant and tested"))
    });
    PLACES.iter().find_map(|pattern| {
        pattern.find_iter(words).map(|found| found.as_str()).find(|place| !place.starts_with("//")).map(String::from)
    })
}
