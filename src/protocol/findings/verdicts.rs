//! The items under `VERDICTS`: what a report says of earlier findings.

use crate::{
    base::{FindingId, text},
    kernel::{FindingVerdict, Recheck},
    parse::{Fault, Line, answer, is_placeholder, split_label, without_bullet, words},
    protocol::lists::{MAX_ITEMS, is_item, is_structure, says_none},
};

pub const OF_A_REVIEWER: &[Recheck] =
    &[Recheck::Resolved, Recheck::StillPresent, Recheck::Regression, Recheck::NeedsContext, Recheck::Withdrawn];
pub const OF_A_WRITER: &[Recheck] = &[Recheck::Disputed];

/// Each verdict, with its line. It must be one of `options`.
pub fn read(lines: &[Line<'_>], options: &[Recheck], faults: &mut Vec<Fault>) -> Vec<(usize, FindingVerdict)> {
    let is_structure = is_structure(lines);
    let mut verdicts: Vec<(usize, FindingVerdict)> = Vec::new();
    let mut is_past_the_list = false;
    for (at, line) in lines.iter().enumerate() {
        let Some((id, rest)) = id_in(line).filter(|_| is_structure(line)) else {
            is_past_the_list |= line.text.starts_with('#');
            match verdicts.last_mut() {
                Some(_) if is_past_the_list || value_of(line, "verdict").is_some() => {}
                Some((_, last)) if let Some(evidence) = value_of(line, "evidence") => {
                    last.evidence.extend([" ", evidence])
                }
                Some((_, last)) => last.evidence.extend([" ", line.text]),
                None if says_none(line.text) => {}
                None => faults.push(Fault::at(
                    line.number,
                    format!("expected an item such as `- F-3: {}. evidence`", options[0]),
                )),
            }
            continue;
        };
        is_past_the_list = false;
        let own_line = || keys_after(&lines[at..]).find_map(|line| value_of(line, "verdict"));
        let rest = if words(rest).next().is_none() { own_line().unwrap_or(rest) } else { rest };
        let Some((verdict, evidence)) = verdict_in(rest, options).or_else(|| addressed_in(rest, options)) else {
            faults.push(Fault::at(line.number, format!("{id} needs exactly one of {}", text::list(options))));
            continue;
        };
        match verdicts.iter().find(|(_, judged)| judged.id == id) {
            Some((first, FindingVerdict { verdict: earlier, .. })) if *earlier != verdict => {
                faults.push(Fault::at(line.number, format!("{id} is {verdict} here, but {earlier} on line {first}")))
            }
            Some(_) => {}
            None if verdicts.len() > 10 * MAX_ITEMS => {
                faults.push(Fault::at(line.number, "there are more verdicts than a run can have findings in hand"))
            }
            None => verdicts.push((line.number, FindingVerdict { id, verdict, evidence: evidence.into() })),
        }
    }
    for (line, FindingVerdict { id, verdict, evidence }) in &mut verdicts {
        *evidence = text::one_line(evidence, usize::MAX);
        let needs_evidence = verdict.closes() || *verdict == Recheck::Disputed;
        if needs_evidence && (evidence.is_empty() || is_placeholder(evidence)) {
            faults.push(Fault::at(
                *line,
                format!(
                    "say after {verdict} how you know that {id} is{}",
                    if *verdict == Recheck::Resolved { "" } else { " wrong" }
                ),
            ));
        }
    }
    verdicts
}

/// The verdict and its evidence, from what follows a finding's id. A question or a hedged answer is none.
fn verdict_in<'a>(rest: &'a str, options: &[Recheck]) -> Option<(Recheck, &'a str)> {
    let keyword = |word: &str| options.iter().copied().find(|option| option.to_string().eq_ignore_ascii_case(word));
    // A remark such as the severity may stand between the id and the colon.
    let rest = match rest.split_once(':') {
        Some((remark, after)) if words(remark).all(|word| keyword(word).is_none()) => after,
        _ => rest,
    };
    let mut said = words(rest);
    let word = said.next()?;
    let is_hedged = said.next().is_some_and(|next| {
        ["or", "if", "but", "partly", "partially"].contains(&next)
            || next == next.to_uppercase() && keyword(next).is_some()
    });
    if is_hedged || rest.trim_start().starts_with('<') || rest.contains(&format!("{word}?")) {
        return None;
    }
    let after = rest.split_once(word).map_or("", |(_, after)| after).trim_start_matches('`');
    Some((keyword(word)?, after.trim_start_matches(|c: char| !c.is_alphanumeric() && !"`<".contains(c))))
}

/// The same from `the fault's title — ADDRESSED`, or `NOT ADDRESSED`.
fn addressed_in<'a>(rest: &'a str, options: &[Recheck]) -> Option<(Recheck, &'a str)> {
    let (before, after) = rest.split_once("ADDRESSED")?;
    let before = before.trim_end_matches(['*', '`', '_', ' ']);
    let verdict = match before.strip_suffix("NOT") {
        Some(_) => Recheck::StillPresent,
        None if before.ends_with(char::is_alphanumeric) => return None,
        None => answer(&format!("yes{after}"), &["yes"]).map(|_| Recheck::Resolved)?,
    };
    let evidence = after.trim_start_matches(|c: char| !c.is_alphanumeric() && !"`<".contains(c));
    options.contains(&verdict).then_some((verdict, evidence))
}

/// Adds `STILL_PRESENT` for each item that has the line `stillPresent: yes`, and no verdict yet.
pub fn add_reconciled(lines: &[Line<'_>], verdicts: &mut Vec<(usize, FindingVerdict)>, faults: &mut Vec<Fault>) {
    for (at, line) in lines.iter().enumerate() {
        let Some((id, _)) = id_in(line) else { continue };
        let value = |key| keys_after(&lines[at..]).find_map(|line| value_of(line, key));
        let evidence = text::one_line(value("note").unwrap_or_default(), usize::MAX);
        let earlier = verdicts.iter().find(|(_, judged)| judged.id == id).map(|(_, judged)| judged.is_unfixed());
        match (value("stillPresent").and_then(|said| answer(said, &["yes", "no"])), earlier) {
            (Some("no"), _) | (Some(_), Some(true)) => {}
            (Some(_), None) => {
                verdicts.push((line.number, FindingVerdict { id, verdict: Recheck::StillPresent, evidence }))
            }
            (Some(_), Some(false)) => {
                faults.push(Fault::at(line.number, format!("{id} is still present here, but not under `VERDICTS`")));
            }
            (None, _) => faults.push(Fault::at(line.number, format!("{id} needs a line `stillPresent: yes` or `no`"))),
        }
    }
}

/// The lines of the item that `lines` begin with, after its first.
fn keys_after<'a, 'b>(lines: &'a [Line<'b>]) -> impl Iterator<Item = &'a Line<'b>> {
    lines[1..].iter().take_while(|line| !begins_one(line))
}

fn value_of<'a>(line: &Line<'a>, key: &str) -> Option<&'a str> {
    let (name, value) = split_label(line.text);
    value.filter(|_| name.trim_matches(['*', '`', '_', ' ']).eq_ignore_ascii_case(key))
}

/// The id that an item begins with, and what follows it.
fn id_in<'a>(line: &Line<'a>) -> Option<(FindingId, &'a str)> {
    let keyed = value_of(line, "id");
    let body = keyed.unwrap_or(without_bullet(line.text)).trim_start_matches(['*', '`', '_']);
    let (name, rest) =
        body.split_at(body.find(|c: char| !c.is_alphanumeric() && !"-‑–".contains(c)).unwrap_or(body.len()));
    name.parse().ok().filter(|_| is_item(line) || keyed.is_some() || rest.contains(':')).map(|id| (id, rest))
}

pub(super) fn begins_one(line: &Line<'_>) -> bool {
    id_in(line).is_some()
}

pub(super) fn disputes(line: &Line<'_>) -> bool {
    words(line.text).take(6).any(|word| word.eq_ignore_ascii_case("disputed"))
}
