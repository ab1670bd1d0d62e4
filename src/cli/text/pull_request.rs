//! The commands about what a range of commits needs: `verify`, `approve`, `policy`, `review` and the git hooks.

use super::{Render, Text, line, lines, notable_lines, titled};
use crate::{
    base::{
        Next,
        text::{self, count},
    },
    commands::{
        approve::Approved,
        hook::Allowed,
        policy::{InForce, Shown},
        review::Reviewing,
        verify::{Row, Verified, WouldFail},
    },
    policy::FILE_NAME,
    review::Basis,
};

impl Render for Verified {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let mut all = Vec::new();
        for rows in self.commits.chunk_by(|one, next| caption(one) == caption(next)) {
            for row in rows {
                let word =
                    row.basis.filter(|_| row.basis_detail.is_some()).map_or(row.coverage.clone(), |it| it.to_string());
                all.push(format!("{} {word:<11} {}", row.commit.short(), row.subject));
            }
            all.extend(caption(&rows[0]).map(|caption| format!("  {caption}")));
        }
        let covered = self.commits.iter().filter(|row| row.basis >= Some(Basis::Person)).count();
        let excused = self.commits.iter().filter(|row| row.basis_detail.is_some()).count();
        let others = if excused > 0 { format!(", and the policy asks for none of {excused}") } else { String::new() };
        let sum = format!("A review covers {covered} of {}{others}.", count(self.commits.len(), "commit"));
        match &self.would_fail {
            None => all.push(format!("No recorded violation. {sum}")),
            Some(WouldFail { error, detail }) => all.push(format!(
                "{sum} The policy has `enforce = false`, or this would fail with {error}:\n{}",
                text::printable(detail)
            )),
        }
        all.extend(notable_lines(&self.notable));
        if self.commits.iter().any(|row| row.coverage == "same-change") {
            all.push(
                "same-change is weaker: the reviewer saw these edits on another base, or before a clean merge.".into(),
            );
        }
        if self.annotated > 0 {
            all.push(format!("Wrote the review's note on {}.", count(self.annotated, "commit")));
        }
        lines(all)
    }
}

fn caption(row: &Row) -> Option<String> {
    let (Some(it), Some(_), None) = (&row.review, row.basis, &row.basis_detail) else {
        return row.basis_detail.as_ref().map(|why| format!("No review: {why}.")).or(row.why.clone());
    };
    let overruled: String = it.overruled.iter().map(|rejection| format!("\n  It overrules {rejection}.")).collect();
    let people = row.approved_by.iter().map(|person| format!("Approved by {person}: {}", person.reason));
    let people = people.collect::<Vec<_>>().join("\n  ");
    if row.basis == Some(Basis::Person) {
        return Some(people + &overruled);
    }
    let people = if people.is_empty() { people } else { format!("\n  {people}") };
    Some(format!(
        "{}: {} says {} on {}{} ({}; delegation {}){overruled}{people}",
        it.story_id,
        it.role,
        it.verdict,
        it.reviewed_commit.short(),
        if it.dirty { ", dirty" } else { "" },
        it.model.with_session(it.session_id.as_ref()),
        it.delegation_id
    ))
}

impl Render for Approved {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let commits = count(self.commits.len(), "commit");
        titled(
            format!("Approved {commits} up to {} as {}.", self.head.short(), self.person),
            notable_lines(&self.notable),
        )
    }
}

impl Render for Shown {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        let InForce { source, text: file, needs, excused, notable, .. } = match self {
            Self::Schema { schema } => return Text::Words(format!("{schema:#}\n")),
            Self::InForce(shown) => &**shown,
        };
        let mut all = vec![match source {
            Some(commit) => format!(
                "The policy, from {FILE_NAME} in commit {}:\n\n{}\n",
                commit.short(),
                text::printable(file.trim())
            ),
            None => format!("The base has no {FILE_NAME}, so `verify` asks only for what its flags say."),
        }];
        all.extend(excused.iter().map(|it| format!("{} needs no review: {}.", it.commit.short(), it.why)));
        if !needs.is_empty() {
            all.push("The range needs:".into());
            all.extend(needs.iter().map(|need| format!("  {}: {}", need.what, need.why)));
        }
        lines(all.into_iter().chain(notable_lines(notable)))
    }
}

impl Render for Reviewing {
    fn render(&self, next: Option<&Next>) -> Text<'_> {
        match self.dispatched.as_ref().map(|dispatched| dispatched.render(next)) {
            Some(Text::Words(words)) => Text::Words(format!("Left to review: {}.\n{words}", text::list(&self.paths))),
            _ => line("Nothing is left to review, and nothing was recorded.".into()),
        }
    }
}

impl Render for Allowed {
    fn render(&self, _: Option<&Next>) -> Text<'_> {
        Text::Words(String::new())
    }
}
