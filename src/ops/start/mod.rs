//! What every starting command does: bind a worktree and a base, take the lease, lay out the frame.

mod options;
mod succession;

use std::path::PathBuf;

pub use options::Options;
use serde::Serialize;
use succession::{has_work, unfinished};

use super::{
    Reply, Target, init,
    lease::Desk,
    now, random,
    selected::{Selected, sight},
    settings,
};
use crate::{
    base::{Action, CommandLine, Digest, Error, Oid, Result, Token, text},
    gate::base,
    git::{Capture, Repo},
    ledger::{Draft, Frame, Ledger, Place},
    protocol::{
        Authority, Base, Binding, Decision, Delegation, DelegationId, Effects, Fact, Policy, Ruling, Setup, Start,
        StoryId,
    },
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Started {
    pub delegation_id: DelegationId,
    pub run_id: String,
    pub story_id: StoryId,
    pub worktree: String,
    pub branch: String,
    pub base: String,
    pub merge_base: Oid,
    pub artifacts: Artifacts,
    pub revision: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Artifacts {
    pub frame_dir: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolution_path: Option<String>,
}

/// A delegation that is about to start.
pub struct Launch<'a> {
    pub options: &'a Options,
    pub id: DelegationId,
    pub story: StoryId,
    pub predecessor: Option<Delegation>,
    /// Commits that exist already and are the whole of the work.
    pub range: Option<(Oid, Oid)>,
    /// Pathspecs that anybody may change and commit.
    pub free: Vec<String>,
    /// False alarms that the owner has accepted.
    pub credentials: Vec<Digest>,
}

fn held(ledger: Ledger<'_>, holder: &Place, what: &str) -> Error {
    let state = match ledger.state(holder) {
        Ok(state) => state,
        Err(corrupt) => return corrupt,
    };
    let (id, age) = (&state.id, text::age(now().since(state.started_at)));
    let next = CommandLine::new(Action::Status).flag("--delegation", id).because(format!(
        "Carry on with that delegation, or conclude it. If its holder is dead, `recover --delegation {id} --confirm \
         {id} --reason TEXT` ends it. For another story, --worktree runs the two side by side."
    ));
    let detail =
        format!("delegation {id} of {}, begun {age} ago on {}, {what}", state.story, state.baseline.branch_name());
    Error::new(Token::BuilderLeaseConflict, detail)
        .with("delegationId", id)
        .with("storyId", &state.story)
        .with("holder", id)
        .then(next)
}

impl Launch<'_> {
    /// `set_up` gives the protocol's part of the first event, and the facts that follow it.
    pub fn start(
        &self,
        here: Repo,
        set_up: impl FnOnce(&Repo, &Capture, &mut Draft) -> Result<(Setup, Vec<Fact>)>,
    ) -> Result<Reply<Started>> {
        here.require_writable()?;
        let mut policy = self.options.policy(&here, self.predecessor.as_ref())?;
        policy.free.extend(self.free.iter().filter(|spec| !policy.free.contains(spec)).cloned().collect::<Vec<_>>());
        let desk = Desk::open(&here, self.options.offline)?;
        if !self.options.worktree {
            return self.start_in(self.existing_worktree(here)?, policy, desk, set_up);
        }
        self.require_free(Ledger::open(&here)?, None)?;
        let name = format!("{}-{}", self.story.slug(), self.id.start());
        let (branch, from) = (format!("delta/{name}"), self.first_commit(&here)?);
        let path: PathBuf = Frame::prepare_worktree(&here.main_root()?)?.join("worktrees").join(name);
        // Git's own `worktree add` can fail while another is half done.
        let lock = || here.lock(settings::lock_timeout(&here)?);
        let there = lock().and_then(|_held| here.add_worktree(&path, &branch, from))?;
        let loses_gate = init::push_gate_fires(&here) && !init::push_gate_fires(&there);
        let started = self.start_in(there, policy, desk, set_up);
        if started.is_err() {
            // The refusal matters more than a worktree that could not be tidied away.
            let _ = lock().and_then(|_held| here.remove_new_worktree(&path, &branch, from));
        }
        let mut started = started?;
        started.warnings.extend(loses_gate.then(|| {
            "The push gate will not fire in the new worktree until its hooks are set up there (for husky, `npx husky`)."
                .to_owned()
        }));
        Ok(started)
    }

    /// A successor goes where its predecessor's commits are.
    fn existing_worktree(&self, here: Repo) -> Result<Repo> {
        let repo = match &self.predecessor {
            Some(earlier) if !has_work(&here, earlier)? => {
                let there = Selected::new(here, earlier.clone()).repo;
                if !has_work(&there, earlier)? {
                    return Err(Error::usage(format!("HEAD does not hold the commits of delegation {}", earlier.id))
                        .hint(format!(
                            "Check out {} as it was at {}, or add --worktree.",
                            earlier.baseline.branch_name(),
                            earlier.baseline.head.short()
                        )));
                }
                there
            }
            _ => here,
        };
        match self.range {
            Some((_, head)) if repo.tip("HEAD")? != Some(head) => {
                Err(Error::usage(format!("the range ends at {}, which is not checked out here", head.short()))
                    .hint("The evaluator reads the worktree. Check that commit out, or add --worktree."))
            }
            _ => Ok(repo),
        }
    }

    /// Where a new worktree begins. It must not take along the work of a delegation that is open here.
    fn first_commit(&self, here: &Repo) -> Result<Oid> {
        let ledger = Ledger::open(here)?;
        let open = Target::default().locate(ledger)?.filter(|place| ledger.is_leased(place).unwrap_or(false));
        match (self.range, &self.predecessor, &self.options.base, open) {
            (Some((_, head)), ..) => Ok(head),
            (_, Some(earlier), ..) => base::commit(here, &earlier.baseline.head.to_string(), "--from"),
            (_, _, Some(base), _) => base::commit(here, base, "--base"),
            (.., Some(place)) => Ok(ledger.state(&place)?.first_head),
            _ => here.head(),
        }
    }

    fn require_free(&self, ledger: Ledger<'_>, worktree_id: Option<&str>) -> Result<()> {
        if let Some(holder) = ledger.lease_on(&self.story)? {
            return Err(held(ledger, &holder, "holds the story"));
        }
        match worktree_id.map(|id| ledger.latest_in(id)).transpose()?.flatten() {
            Some(holder) if ledger.is_leased(&holder)? => Err(held(ledger, &holder, "holds this worktree")),
            _ => Ok(()),
        }
    }

    fn start_in(
        &self,
        repo: Repo,
        mut policy: Policy,
        desk: Desk,
        set_up: impl FnOnce(&Repo, &Capture, &mut Draft) -> Result<(Setup, Vec<Fact>)>,
    ) -> Result<Reply<Started>> {
        self.require_free(Ledger::open(&repo)?, repo.worktree_id().as_deref())?;
        repo.require_utf8_names()?;
        let root = repo.root()?.to_owned();
        let capture = repo.capture(&sight(&policy), None)?;
        let snapshot = capture.snapshot.clone();
        policy.unfinished = self
            .predecessor
            .as_ref()
            .map(|earlier| unfinished(&repo, earlier, &snapshot))
            .transpose()?
            .unwrap_or_default();
        let (base, merge_base) = match (self.range, &self.predecessor, self.options.base.as_deref()) {
            (Some((base, _)), _, None) => (Base::Commit(base), base),
            (Some((first, _)), _, given) => (base::choose(&repo, given, &snapshot)?.0, first),
            (None, Some(earlier), None) => {
                (earlier.binding.base.clone(), base::merge_base(&repo, earlier, snapshot.head, &[])?)
            }
            (None, _, given) => base::choose(&repo, given, &snapshot)?,
        };
        let mut draft = Draft::default();
        let (setup, mut facts) = set_up(&repo, &capture, &mut draft)?;
        if let Some(reason) = self.options.accept_credentials.as_ref().filter(|_| !self.credentials.is_empty()) {
            let effects = Effects { credentials: self.credentials.clone(), ..Effects::default() };
            facts.push(Fact::Ruled(Box::new(Ruling {
                decision: Decision::Accept,
                by: Authority::Owner,
                reason: reason.screened()?,
                effects,
            })));
        }
        Frame::prepare_worktree(&root)?;

        let fresh = || random().map(|bytes| text::hex(&bytes));
        let binding = Binding {
            clone_id: repo.claim_clone_id(fresh()?)?,
            worktree_id: repo.claim_worktree_id(fresh()?)?,
            base,
            merge_base,
        };
        draft.pins.snapshot(&snapshot);
        let start =
            Start { delegation_id: self.id.clone(), story_id: self.story.clone(), binding, policy, snapshot, setup };
        [Fact::Prepared(Box::new(start.clone()))].into_iter().chain(facts).for_each(|fact| draft.record(fact));
        let require_free = |ledger: Ledger<'_>| self.require_free(ledger, Some(&start.binding.worktree_id));
        let (state, warnings) = desk.take(&repo, &start, draft, require_free)?;

        Selected::new(repo, state).run(|selected| {
            selected.warn(warnings);
            selected.lay_out_or_warn();
            let (state, frame) = (&selected.state, selected.frame()?);
            let mut dirt = selected.repo.changes(state.baseline.head_tree, state.baseline.tree)?;
            dirt.retain(|change| !state.policy.unfinished.contains(&change.path));
            let paths = text::list(dirt.iter().map(|change| &change.path));
            selected.warn(
                (!dirt.is_empty()).then(|| format!("These were uncommitted already, and belong to no role: {paths}.")),
            );
            Ok(Started {
                delegation_id: state.id.clone(),
                run_id: state.id.run_id(),
                story_id: state.story.clone(),
                worktree: root.display().to_string(),
                branch: state.baseline.branch_name().into(),
                base: state.binding.base.to_string(),
                merge_base,
                artifacts: Artifacts {
                    frame_dir: frame.dir().display().to_string(),
                    resolution_path: state
                        .team()
                        .map(|team| frame.path(team.resolution.path.as_ref()).display().to_string()),
                },
                revision: state.revision,
            })
        })
    }
}
