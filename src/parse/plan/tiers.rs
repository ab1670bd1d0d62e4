//! A task's tier, and the strict form that requires one.

use clap::ValueEnum;

use super::{Dialect, outline::TaskSection};
use crate::{
    base::{Tier, text},
    parse::{
        Fault, Kind, Line, NO_BREAK_SPACES,
        fields::{labelled, words},
    },
};

fn tier_lines<'l, 'a>(lines: &'l [Line<'a>]) -> impl Iterator<Item = (&'l Line<'a>, &'a str)> {
    let prose = lines.iter().filter(|line| line.kind == Kind::Prose);
    prose.filter_map(|line| Some((line, labelled(line.text, &["Implementer tier"])?)))
}

pub fn tier(task: &TaskSection, lines: &[Line<'_>], dialect: &Dialect) -> Result<Option<Tier>, Fault> {
    let id = &task.start.id;
    let named =
        |word: &str| Tier::from_str(word, true).ok().or(dialect.tier_aliases.get(&word.to_lowercase()).copied());
    let mut chosen: Option<(usize, Tier)> = None;
    for (line, value) in tier_lines(lines) {
        let first = value.split_whitespace().next().unwrap_or_default().trim_matches(|c: char| !c.is_alphanumeric());
        let is_alternative = |word| word == "or" || Tier::from_str(word, true).is_ok() && !value.contains('(');
        let is_choice = value.starts_with(['<', '[']) || words(value).nth(1).is_some_and(is_alternative);
        let (Some(tier), false) = (named(first), is_choice) else {
            let (found, tiers) = (text::one_line(value, 40), text::list(Tier::value_variants()));
            let message =
                format!("task {id} has the tier `{found}`; expected one of {tiers}, or a word that --tier-alias maps");
            return Err(Fault::at(line.number, message));
        };
        let (at, other) = *chosen.get_or_insert((line.number, tier));
        if other != tier {
            let message = format!("task {id} has the tier {tier} here, but {other} on line {at}");
            return Err(Fault::at(line.number, message));
        }
    }
    let tier = chosen.map(|(_, tier)| tier).or(dialect.default_tier);
    if tier.is_none() && !task.start.ticked {
        let advice = "add a line such as `**Implementer tier:** Standard`, or pass --default-tier";
        return Err(Fault::at(lines[0].number, format!("task {id} has no tier; {advice}")));
    }
    Ok(tier)
}

pub fn strict_fault(lines: &[Line<'_>], place: usize) -> Option<Fault> {
    let plain = |line: &Line<'_>| line.text.replace(NO_BREAK_SPACES, " ");
    let first = &lines[0];
    if !plain(first).starts_with(&format!("## Task {place}: ")) {
        return Some(Fault::at(first.number, format!("the strict form has `## Task {place}: Title` here")));
    }
    let (last, _) = tier_lines(lines).last()?;
    let spelled = plain(last);
    let value = spelled.strip_prefix("**Implementer tier:** ");
    if tier_lines(lines).count() == 1 && value.is_some_and(|tier| Tier::from_str(tier, true).is_ok()) {
        return None;
    }
    Some(Fault::at(last.number, "the strict form has exactly one line `**Implementer tier:** TIER` in each task"))
}
