//! What every starting command does: bind a worktree and a base, take the lease, lay out the frame.

mod lease;
mod succession;

use std::collections::BTreeSet;

use super::{context::Context, frame, ignored_files};
use crate::{
    base::{Action, CommandLine, DelegationId, Error, Oid, Result, Snapshot, StoryId, Timestamp, Token, random, text},
    gate::{around, write},
    git::{Capture, Repo},
    kernel::{Base, Binding, Delegation, Fact, PinnedPolicy, Protocol, Ruling, Start},
    ledger::{self, Draft, Frame, Ledger, Place},
    policy::{self, Policy},
    review::base::{self, ExistingRange},
};

use lease::LeaseSource;
use succession::{has_work, unfinished};

/// A delegation that is about to start.
pub struct Launch {
    pub id: DelegationId,
    pub story: StoryId,
    pub policy: PinnedPolicy,
    pub predecessor: Option<Delegation>,
    /// What the work will be merged into, as the user named it.
    pub base: Option<String>,
    /// Commits that exist already and are the whole of the work.
    pub range: Option<ExistingRange>,
    pub in_new_worktree: bool,
    /// The lease is taken in this clone alone.
    pub offline: bool,
    /// The owner's ruling that what looks like a credential in a stored file is none.
    pub false_alarms: Option<Ruling>,
}

/// Gives the protocol for a worktree as it was captured, and the facts that follow the first event.
pub trait SetUp: FnOnce(&Repo, &Capture, &mut Draft) -> Result<(Box<dyn Protocol>, Vec<Fact>)> {}

impl<F: FnOnce(&Repo, &Capture, &mut Draft) -> Result<(Box<dyn Protocol>, Vec<Fact>)>> SetUp for F {}

/// The refusal for a story or a worktree that `holder` has.
pub fn held(ledger: Ledger<'_>, holder: &Place, what: &str) -> Error {
    conflict(ledger, holder, what, "For another story, --worktree runs the two side by side.")
}

fn conflict(ledger: Ledger<'_>, holder: &Place, what: &str, for_other_work: &str) -> Error {
    let state = match ledger.state(holder) {
        Ok(state) => state,
        Err(corrupt) => return corrupt,
    };
    let (id, age) = (&state.id, text::age(Timestamp::now().since(state.started_at)));
    let next = CommandLine::new(Action::Status).flag("--delegation", id).because(format!(
        "Carry on with that delegation, or conclude it. If its holder is dead, `recover --delegation {id} --confirm \
         {id} --reason TEXT` ends it. {for_other_work}"
    ));
    let detail =
        format!("delegation {id} of {}, begun {age} ago on {}, {what}", state.story, state.main.baseline.branch_name());
    Error::new(Token::BuilderLeaseConflict, detail)
        .with("delegationId", id)
        .with("storyId", &state.story)
        .with("holder", id)
        .then(next)
}

impl Launch {
    pub fn start(&self, here: Repo, set_up: impl SetUp) -> Result<Context> {
        here.require_writable()?;
        let lease = LeaseSource::open(&here, self.offline)?;
        lease.end_failed_starts(&here, &self.story)?;
        if !self.in_new_worktree {
            return self.start_in(self.existing_worktree(here)?, None, lease, set_up);
        }
        self.require_free(Ledger::open(&here)?, None)?;
        let name = format!("{}-{}", self.story.slug(), self.id.start());
        let (branch, from) = (format!("delta/{name}"), self.first_commit(&here)?);
        let path = Frame::prepare_worktrees(&here.main_root()?)?.join(name);
        let there = ledger::lock(&here).and_then(|lock| here.add_worktree(&lock, &path, &branch, from))?;
        let started = self.start_in(there, Some(&here), lease, set_up);
        if started.is_err() {
            // The refusal matters more than a worktree that could not be tidied away.
            let _ = ledger::lock(&here).and_then(|_held| here.remove_new_worktree(&path, &branch, from));
        }
        started
    }

    /// A successor goes where its predecessor's commits are.
    fn existing_worktree(&self, here: Repo) -> Result<Repo> {
        let repo = match &self.predecessor {
            Some(earlier) if !has_work(&here, earlier)? => {
                let there = Context::new(here, earlier.clone()).repo;
                if !has_work(&there, earlier)? {
                    return Err(Error::usage(format!("HEAD does not hold the commits of delegation {}", earlier.id))
                        .hint(format!(
                            "Check out {} as it was at {}, or add --worktree.",
                            earlier.main.baseline.branch_name(),
                            earlier.main.baseline.head.short()
                        )));
                }
                there
            }
            _ => here,
        };
        match self.range {
            Some(ExistingRange { head, .. }) if repo.tip("HEAD")? != Some(head) => {
                Err(Error::usage(format!("the range ends at {}, which is not checked out here", head.short()))
                    .hint("The evaluator reads the worktree. Check that commit out, or add --worktree."))
            }
            _ => Ok(repo),
        }
    }

    /// Where a new worktree begins. It must not take along the work of a delegation that is open here.
    fn first_commit(&self, here: &Repo) -> Result<Oid> {
        let ledger = Ledger::open(here)?;
        let open = ledger.open_here()?;
        match (self.range, &self.predecessor, &self.base, open) {
            (Some(range), ..) => Ok(range.head),
            (_, Some(earlier), ..) => base::commit(here, &earlier.main.baseline.head.to_string(), "--from"),
            (_, _, Some(base), _) => base::commit(here, base, "--base"),
            (.., Some(place)) => Ok(ledger.state(&place)?.first_head),
            _ => here.head(),
        }
    }

    fn require_free(&self, ledger: Ledger<'_>, worktree_id: Option<&str>) -> Result<()> {
        if let Some(holder) = ledger.lease_on(&self.story)? {
            let advice = "Other work needs a story of its own, and --worktree to run beside this one: change the name \
                          that you gave, or add --story NAME if you gave none.";
            return Err(conflict(ledger, &holder, "holds the story", advice));
        }
        match worktree_id.map(|id| ledger.latest_in(id)).transpose()?.flatten() {
            Some(holder) if ledger.is_leased(&holder)? => Err(held(ledger, &holder, "holds this worktree")),
            _ => Ok(()),
        }
    }

    /// The base, and the work's merge base with it.
    fn choose_base(&self, repo: &Repo, here: &Snapshot) -> Result<(Base, Oid)> {
        match (self.range, &self.predecessor, self.base.as_deref()) {
            (Some(range), _, None) => Ok((Base::Commit(range.merge_base), range.merge_base)),
            (Some(range), _, given) => Ok((base::choose(repo, given, here)?.0, range.merge_base)),
            (None, Some(earlier), None) => {
                Ok((earlier.binding.base.clone(), base::merge_base(repo, earlier, here.head, &[])?))
            }
            (None, _, given) => base::choose(repo, given, here),
        }
    }

    /// What the flags have pinned, with what the base's policy file adds.
    fn pin_policy(&self, repo: &Repo, base: &Base, warnings: &mut Vec<String>) -> Result<PinnedPolicy> {
        let tip = match (base, self.range) {
            (Base::Ref(name), _) => base::latest_tip(repo, name)?,
            (Base::Commit(_), Some(range)) if self.base.is_none() => Some(range.base_tip),
            (Base::Commit(commit), _) => Some(*commit),
        };
        let mut pinned = self.policy.clone();
        match tip.map(|tip| Policy::at(repo, tip)).transpose()?.flatten() {
            Some(policy) => {
                policy.pin(&mut pinned);
                for check in policy.commands().iter().filter(|check| !pinned.checks.contains(check)) {
                    warnings
                        .push(format!("The policy's check `{check}` is not among these, and `verify` will need it."));
                }
            }
            None if repo.root()?.join(policy::FILE_NAME).exists() => {
                warnings.push(format!("{} has no effect until the base, {base}, has it.", policy::FILE_NAME));
            }
            None => {}
        }
        if pinned.declares_tests() && pinned.checks.is_empty() {
            warnings.push("Tests are declared, but no check. A change to them will be named, and not tried.".into());
        }
        Ok(pinned)
    }

    /// A new worktree is given the ignored files that it needs from its `source`.
    fn start_in(&self, repo: Repo, source: Option<&Repo>, lease: LeaseSource, set_up: impl SetUp) -> Result<Context> {
        self.require_free(Ledger::open(&repo)?, repo.worktree_id().as_deref())?;
        repo.require_utf8_names()?;
        let root = repo.root()?;
        let options = write::snapshot_options(&self.policy);
        let (mut capture, mut warnings) = (repo.capture(&options, None)?, Vec::new());
        let (base, merge_base) = self.choose_base(&repo, &capture.snapshot)?;
        let mut policy = self.pin_policy(&repo, &base, &mut warnings)?;
        if let Some(source) = source {
            let needs = policy.worktree_needs();
            warnings.extend(ignored_files::provide_for_worktree(source, &repo, &needs)?);
            // A capture keeps to the ignore rules of its time, and the links have added some.
            if !needs.link.is_empty() {
                capture = repo.capture(&options, None)?;
            }
        }
        let snapshot = capture.snapshot.clone();
        policy.unfinished = match &self.predecessor {
            Some(earlier) => unfinished(&repo, earlier, &snapshot)?,
            None => BTreeSet::new(),
        };

        let mut draft = Draft::default();
        if self.base.is_none() && self.range.is_none() && self.predecessor.is_none() {
            draft.warnings.extend(around::base_far_behind(&repo, &base, merge_base, &snapshot)?);
        }
        warnings.extend(around::large_files(&capture).into_iter().map(|warning| warning.text));
        let (protocol, mut facts) = set_up(&repo, &capture, &mut draft)?;
        facts.extend(self.false_alarms.clone().map(|ruling| Fact::Ruled(Box::new(ruling))));

        Frame::prepare_worktree(root)?;
        let clone_id = repo.claim_clone_id(text::hex(&random()?))?;
        let binding =
            Binding { clone_id, worktree_id: repo.claim_worktree_id(text::hex(&random()?))?, base, merge_base };
        draft.pins.snapshot(&snapshot);
        let start =
            Start { delegation_id: self.id.clone(), story_id: self.story.clone(), binding, policy, snapshot, protocol };
        draft.record(Fact::Prepared(Box::new(start.clone())));
        for fact in facts {
            draft.record(fact);
        }
        let require_free = |ledger: Ledger<'_>| self.require_free(ledger, Some(&start.binding.worktree_id));
        // A remote's path may be relative to the worktree that the user is in.
        let (state, of_lease) = lease.take(source.unwrap_or(&repo), &start, &draft, require_free)?;

        let context = Context::new(repo, state);
        context.warn_of(warnings.into_iter().chain(of_lease));
        frame::lay_out_or_warn(&context);
        let Delegation { main, policy, .. } = &context.state;
        let mut dirty = context.repo.changes(main.baseline.head_tree, main.baseline.tree)?;
        dirty.retain(|change| !policy.unfinished.contains(&change.path));
        if !dirty.is_empty() {
            let paths = text::list(dirty.iter().map(|change| &change.path));
            context.warn(format!("These were uncommitted already, and belong to no role: {paths}."));
        }
        Ok(context)
    }
}
