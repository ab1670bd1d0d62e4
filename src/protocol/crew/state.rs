//! A crew's members, tasks and decisions, and how recorded facts change them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Mode, Task};
use crate::{
    base::{Oid, RepoPath, Timestamp, text},
    formats::envelope::Status,
    protocol::{Artifact, Fact, MemberName, Name},
};

#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Crew {
    pub goal: String,
    /// A file that is read afresh at each spawn.
    pub routes: Option<String>,
    /// The models that may be asked for; any, if there is none.
    pub models: Vec<Name>,
    pub max_attempts: u32,
    pub members: Vec<Member>,
    pub tasks: Vec<Task>,
    pub decisions: Vec<Memo>,
    /// Brief and report files in the worktree, which are not changes.
    pub papers: BTreeSet<RepoPath>,
}

/// What a member is spawned as.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Post {
    pub name: MemberName,
    pub role: Name,
    pub model: Option<Name>,
    /// It may change what any of these lists matches. With none it is read-only, unless it is isolated.
    pub scope: Vec<Vec<String>>,
    pub isolation: Option<Isolation>,
    pub task: Option<Name>,
    pub parent: Option<MemberName>,
    pub replaces: Option<MemberName>,
    pub mode: Mode,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub supervisor: Option<Name>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Isolation {
    pub worktree_id: String,
    pub branch: String,
    pub start: Oid,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    pub post: Post,
    pub spawned_at: Timestamp,
    pub session: Option<Name>,
    pub dismissed: bool,
    pub rounds: u32,
    pub failures: u32,
    pub round: Round,
    /// Its briefs, corrections and reports, oldest first.
    pub files: Vec<Artifact>,
    pub last: Option<Outcome>,
}

/// What one brief asks for.
#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Round {
    pub turn: u32,
    pub report: ReportFile,
    /// Stored files that the brief points to.
    pub inputs: Vec<Artifact>,
    pub corrections: Vec<Artifact>,
    /// What a round that gave no report left in the worktree for this one.
    pub unfinished: Vec<RepoPath>,
    pub schema: Option<Artifact>,
    pub review: Option<(Oid, Oid)>,
}

#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
pub struct ReportFile {
    /// Relative to the crew's worktree where it lies inside it. None for the turn's place in the frame.
    pub path: Option<String>,
    /// The size and time of a file that was there before the round, and so is not its report.
    pub earlier: Option<String>,
}

/// What a collected round came to.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub status: Status,
    /// As git saw it.
    pub changed: Vec<RepoPath>,
    pub verified: Vec<Verification>,
    pub decision: Vec<String>,
    pub remaining: Vec<String>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Verification {
    pub command: String,
    pub evidence: Evidence,
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Evidence {
    Witnessed,
    /// Witnessed in a sandbox, and known only from the file that the run left.
    Receipt,
    Claimed,
}

/// A decision, known as `D-<its place>`.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Memo {
    pub title: String,
    pub rationale: String,
    pub rejected: Vec<String>,
    /// None for the supervisor's own.
    pub by: Option<MemberName>,
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum Change {
    TaskAdded { task: Task },
    TaskDone { id: Name },
    Decided { decision: Memo },
    Spawned { member: Box<Post> },
    Briefed { name: MemberName, round: Box<Round>, brief: Artifact, papers: Vec<RepoPath> },
    Corrected { name: MemberName, correction: Artifact, report: ReportFile, papers: Vec<RepoPath> },
    Collected { name: MemberName, outcome: Outcome },
    Widened { name: MemberName, allow: Vec<String> },
    Dismissed { name: MemberName },
    Summarized { summary: Artifact },
}

impl Crew {
    pub fn apply(&mut self, fact: &Fact, at: Timestamp) {
        let of_turn =
            fact.turn().and_then(|turn| self.members.iter_mut().find(|member| member.round.turn == turn.number));
        match (fact, of_turn) {
            (Fact::RoleStarted { identity, .. }, Some(member)) => member.session = Some(identity.session_id.clone()),
            (Fact::ArtifactPublished { publication, .. }, Some(member)) => {
                member.files.push(publication.report.clone())
            }
            (Fact::RoleLost { cause, .. }, Some(member)) => {
                let name = member.post.name.clone();
                self.fail(&name, format!("was lost ({cause})"));
            }
            (Fact::CrewChanged(change), _) => self.change(change, at),
            _ => {}
        }
    }

    fn update(&mut self, name: &MemberName, change: impl FnOnce(&mut Member)) {
        self.members.iter_mut().find(|member| member.post.name == *name).map(change);
    }

    fn task_of(&mut self, name: &MemberName) -> Option<&mut Task> {
        let id = self.members.iter().find(|member| member.post.name == *name)?.post.task.as_ref()?;
        self.tasks.iter_mut().find(|task| task.id == *id)
    }

    fn fail(&mut self, name: &MemberName, how: String) {
        self.update(name, |member| member.failures += 1);
        self.task_of(name)
            .into_iter()
            .for_each(|task| task.failures.push(text::one_line(&format!("{name} {how}"), 300)));
    }

    fn change(&mut self, change: &Change, at: Timestamp) {
        match change.clone() {
            Change::TaskAdded { task } => self.tasks.push(task),
            Change::TaskDone { id } => {
                self.tasks.iter_mut().filter(|task| task.id == id).for_each(|task| task.done = true)
            }
            Change::Decided { decision } => self.decisions.push(decision),
            Change::Spawned { member } => self.members.push(Member {
                post: *member,
                spawned_at: at,
                session: None,
                dismissed: false,
                rounds: 0,
                failures: 0,
                round: Round::default(),
                files: Vec::new(),
                last: None,
            }),
            Change::Briefed { name, round, brief, papers } => {
                self.papers.extend(papers);
                self.update(&name, |member| {
                    (member.round, member.rounds) = (*round, member.rounds + 1);
                    member.files.push(brief);
                });
            }
            Change::Corrected { name, correction, report, papers } => {
                self.papers.extend(papers);
                self.update(&name, |member| {
                    member.round.report = report;
                    member.round.corrections.push(correction.clone());
                    member.files.push(correction);
                });
            }
            Change::Collected { name, outcome } => {
                if outcome.status == Status::Done {
                    self.update(&name, |member| member.failures = 0);
                } else {
                    self.fail(
                        &name,
                        format!(
                            "reported {}: {}",
                            outcome.status,
                            [&outcome.remaining[..], &outcome.decision].concat().join("; ")
                        ),
                    );
                }
                self.update(&name, |member| member.last = Some(outcome));
            }
            Change::Widened { name, allow } => self.update(&name, |member| member.post.scope.push(allow)),
            Change::Dismissed { name } => self.update(&name, |member| member.dismissed = true),
            Change::Summarized { .. } => {}
        }
    }
}

impl Memo {
    /// From a member's `title @RATIONALE why @REJECTED what`.
    pub fn parse(words: &str, by: &MemberName) -> Self {
        let clean = |part: &str| text::one_line(part.trim_matches([':', ',', ';', ' ']), 600);
        let mut parts = words.split("@REJECTED");
        let head = parts.next().unwrap_or_default();
        let (title, rationale) = head.split_once("@RATIONALE").unwrap_or((head, ""));
        let title = text::one_line(&clean(if title.trim().is_empty() { rationale } else { title }), 120);
        Self { title, rationale: clean(rationale), rejected: parts.map(clean).collect(), by: Some(by.clone()) }
    }
}

impl std::fmt::Display for Memo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.title)?;
        self.by.iter().try_for_each(|member| write!(f, " (by {member})"))?;
        if !self.rationale.is_empty() && self.rationale != self.title {
            write!(f, ". Why: {}", self.rationale)?;
        }
        self.rejected.iter().try_for_each(|what| write!(f, ". Rejected: {what}"))
    }
}
