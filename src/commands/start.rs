//! What every starting command shares: its flags, the policy that they pin, and its reply.

use std::path::Path;

use serde::Serialize;

use super::respond;
use crate::{
    base::{Decision, DelegationId, Digest, Error, Name, Oid, Result, StoryId, Token},
    engine::{Context, Target, start},
    git::Repo,
    input::{self, Reason},
    kernel::{Authority, Delegation, Effects, PinnedPolicy, RulingRequest},
    ledger::Ledger,
    parse::{self, credentials},
    policy::{self, CommandText},
    review::base::ExistingRange,
    view::{Reply, succession},
};

#[derive(clap::Args, Default)]
pub struct Options {
    /// What the work will be merged into [default: the default branch, else HEAD]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Let writers change only these paths
    #[arg(long, value_name = "PATHSPEC")]
    allow: Vec<String>,
    #[command(flatten)]
    checks: CheckOptions,
    /// The supervisor's own session, which no role may have
    #[arg(long, value_name = "SESSION")]
    supervisor: Option<String>,
    /// Work in a new linked worktree and branch, so that stories can run side by side
    #[arg(long)]
    pub worktree: bool,
    /// Continue an ended delegation, with its settings, base and commits
    #[arg(long, value_name = "DELEGATION")]
    from: Option<String>,
    /// Rule that what looks like a credential in the spec or plan is none
    #[arg(long, value_name = "REASON")]
    pub(super) accept_credentials: Option<Reason>,
    /// Take the lease in this clone alone, without asking the remote
    #[arg(long)]
    pub(super) offline: bool,
}

#[derive(clap::Args, Default, Clone)]
pub struct CheckOptions {
    /// Require a passing `witness` of this command on the final tree [default: the policy's]
    #[arg(long, value_name = "COMMAND")]
    check: Vec<String>,
    /// The test files: a change to one needs a run of each check with the base's tests
    #[arg(long, value_name = "PATHSPEC")]
    tests: Vec<String>,
}

/// A delegation that has begun.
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

/// Where its files are.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Artifacts {
    pub frame_dir: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolution_path: Option<String>,
}

/// What a starting command knows beside its flags.
pub struct NewDelegation {
    pub id: DelegationId,
    pub story: StoryId,
    pub predecessor: Option<Delegation>,
    /// Commits that exist already and are the whole of the work.
    pub range: Option<ExistingRange>,
    /// Pathspecs that anybody may change and commit.
    pub free: Vec<String>,
    /// False alarms that the owner has accepted.
    pub credentials: Vec<Digest>,
}

impl Options {
    pub fn start(&self, here: Repo, new: NewDelegation, set_up: impl start::SetUp) -> Result<Reply<Started>> {
        let NewDelegation { id, story, predecessor, range, free, credentials } = new;
        let mut policy = self.pin_policy(&here, predecessor.as_ref())?;
        for spec in free {
            if !policy.free.contains(&spec) {
                policy.free.push(spec);
            }
        }
        let mut false_alarms = None;
        if let Some(reason) = &self.accept_credentials
            && !credentials.is_empty()
        {
            let effects = Effects { credentials, ..Effects::default() };
            false_alarms =
                Some(RulingRequest::new(Decision::Accept, Authority::Owner, reason.screened()?).with_effects(effects));
        }
        let (base, in_new_worktree, offline) = (self.base.clone(), self.worktree, self.offline);
        let launch =
            start::Launch { id, story, policy, predecessor, base, range, in_new_worktree, offline, false_alarms };
        respond(launch.start(here, set_up)?, |context| {
            if let Some(earlier) = &launch.predecessor {
                context.warn_of(succession::dropped(earlier, &context.state));
            }
            Started::of(context)
        })
    }

    pub fn plain(
        base: Option<String>,
        checks: CheckOptions,
        supervisor: Option<String>,
        worktree: bool,
        offline: bool,
    ) -> Self {
        Self { base, checks, supervisor, worktree, offline, ..Self::default() }
    }

    /// The accepted false alarms in a file that is about to be stored.
    pub fn screen(&self, file: &Path, bytes: &[u8]) -> Result<Vec<Digest>> {
        let text = parse::decode(bytes);
        if self.accept_credentials.is_some() {
            return Ok(credentials::find(&text).iter().map(|finding| finding.digest).collect());
        }
        let advice = "Take it out. For a false alarm, the owner can add --accept-credentials REASON.";
        input::screen(file.display(), &text).map_err(|found| Error::new(found.token, &found.detail).hint(advice))?;
        Ok(Vec::new())
    }

    pub fn predecessor(&self, repo: &Repo) -> Result<Option<Delegation>> {
        let Some(id) = &self.from else { return Ok(None) };
        let ledger = Ledger::open(repo)?;
        let Some(place) = Target::named(id).locate(ledger)? else { return Ok(None) };
        let (_, state) = ledger.replay(&place)?;
        if state.ending.is_none() {
            return Err(start::held(ledger, &place, "cannot be continued while it is open"));
        }
        Ok(Some(state))
    }

    fn pin_policy(&self, repo: &Repo, predecessor: Option<&Delegation>) -> Result<PinnedPolicy> {
        let mut policy = match predecessor {
            None => {
                let (scratch, hash_all) = (policy::scratch(repo)?, policy::hash_all(repo)?);
                PinnedPolicy { scratch, hash_all, ..PinnedPolicy::default() }
            }
            Some(earlier) => {
                let mut policy = earlier.policy.clone();
                policy.spent_sessions.extend(earlier.all_turns().filter_map(|(_, turn)| turn.session));
                policy
            }
        };
        // A successor may run under another host, so this is never inherited.
        policy.sandboxed = policy::sandboxed(repo)?;
        if let Some(session) = &self.supervisor {
            let session: Name = session.parse().map_err(|why| {
                Error::new(Token::HostSupervisorRequired, format!("--supervisor: {why}"))
                    .hint("Give the supervising agent's session id, or leave the flag out.")
            })?;
            input::screen("--supervisor", session.as_ref())?;
            let earlier = policy.supervisor.replace(session);
            policy.spent_sessions.extend(earlier);
        }
        if !self.allow.is_empty() {
            policy.scope = vec![self.allow.iter().map(|spec| repo.rooted_pathspec(spec)).collect::<Result<_>>()?];
        }
        let CheckOptions { check, tests } = &self.checks;
        if !tests.is_empty() {
            policy.tests = vec![tests.iter().map(|spec| repo.rooted_pathspec(spec)).collect::<Result<_>>()?];
        }
        if !check.is_empty() {
            policy.checks = check.clone();
        }
        for check in &policy.checks {
            input::screen("--check", check)?;
            if CommandText::try_from(check.clone()).is_err() {
                return Err(Error::usage("--check must be one line that is not empty")
                    .hint("Give a command such as 'cargo test', or put it in a script."));
            }
        }
        Ok(policy)
    }
}

impl Started {
    fn of(context: &Context) -> Result<Self> {
        let (state, frame) = (&context.state, context.frame()?);
        let resolution = state.team().map(|team| frame.path(team.resolution.path.as_ref()));
        Ok(Self {
            delegation_id: state.id.clone(),
            run_id: state.id.run_id(),
            story_id: state.story.clone(),
            worktree: context.root()?.display().to_string(),
            branch: state.main.baseline.branch_name().into(),
            base: state.binding.base.to_string(),
            merge_base: state.binding.merge_base,
            artifacts: Artifacts {
                frame_dir: frame.dir().display().to_string(),
                resolution_path: resolution.map(|file| file.display().to_string()),
            },
            revision: state.revision,
        })
    }
}
