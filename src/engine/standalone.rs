//! Recording a person's approval, or a run that belongs to no delegation. Each is a whole record, in one write.

use crate::{
    base::{Access, DelegationId, Error, Name, Oid, Result, Role, Snapshot, Timestamp, Token, Verdict, random, text},
    git::Repo,
    kernel::{
        Base, Binding, Checkout, Ending, Fact, Identity, NotableFiles, Outcome, PinnedPolicy, Protocol, Publication,
        Start, TurnRef, Witness,
    },
    ledger::{self, Draft, Ledger, Place, Transaction},
    review::{base::ExistingRange, neighbours::NewReview},
};

/// Who approves which commits, and why.
pub struct Approval {
    pub protocol: Box<dyn Protocol>,
    pub role: Role,
    pub name: Name,
    pub reason: String,
    pub range: ExistingRange,
    pub must_sign: bool,
}

/// An approval that is in the ledger.
pub struct Recorded {
    pub id: DelegationId,
    /// Its last commit there, which is signed as the others are.
    pub commit: Oid,
    pub warning: Option<String>,
}

/// While a child is at work in this checkout, whoever runs a command here may be that child.
pub fn require_no_open_turn(ledger: Ledger<'_>) -> Result<()> {
    let Some(here) = ledger.repo.worktree_id() else { return Ok(()) };
    for place in ledger.leases()? {
        let state = ledger.state(&place)?;
        let is_here = |checkout: &&Checkout| {
            *checkout.linked_worktree.as_ref().map_or(&state.binding.worktree_id, |it| &it.worktree_id) == here
        };
        if let Some(turn) = state.checkouts().filter(is_here).find_map(|it| state.open_turns_in(&it.id).next()) {
            let detail = format!("the {}'s turn in {} is open in this checkout", turn.id.role, state.story);
            return Err(Error::new(Token::TurnOpen, detail)
                .hint("Only a person approves, once the turn has ended. If you are an agent, say in your report what needs approval."));
        }
    }
    Ok(())
}

pub fn record_approval(repo: &Repo, approval: Approval) -> Result<Recorded> {
    repo.require_writable()?;
    let ExistingRange { merge_base, head, .. } = approval.range;
    let start = first_event(repo, "approval", approval.protocol, merge_base, head)?;
    let turn = TurnRef { number: 1, role: approval.role, access: Access::ReadOnly, seat: 0 };
    let identity = Identity {
        session_id: approval.name,
        role_instance_id: start.delegation_id.instance(turn.role).attempt(1),
        host_id: None,
        model_id: None,
        model_attested: None,
        tier: None,
    };
    let mut draft = Draft::of([Fact::Prepared(Box::new(start.clone())), Fact::RoleStarted { turn, identity }]);
    draft.must_sign = approval.must_sign;
    let (place, branch) =
        (Place { story_key: start.story_id.key(), id: start.delegation_id.clone() }, repo.symbolic_ref("HEAD")?);
    let branch = branch.as_deref().unwrap_or_default().trim_start_matches("refs/heads/");
    let review = NewReview { ledger: Ledger::open(repo)?, place: &place, turn, branch };
    let publication = Box::new(Publication {
        report: draft.attach(start.protocol.report_path(turn), format!("{}\n", approval.reason).into()),
        review: Some(review.attach(&mut draft, merge_base, head)?),
        verdict: Some(Verdict::Approved),
        snapshot: start.snapshot.clone(),
        manifest: None,
        attachments: Default::default(),
        says: None,
        range: None,
        wrote: None,
        late: false,
        notable: NotableFiles::default(),
        test_changes: None,
        findings: Default::default(),
        needs_no_reviewer: false,
    });
    draft.record(Fact::ArtifactPublished { turn, publication });
    write(repo, start, draft)
}

/// `start` is from [`first_event`].
pub fn record_run(repo: &Repo, start: Start, run: Witness) -> Result<Recorded> {
    let draft = Draft::of([Fact::Prepared(Box::new(start.clone())), Fact::Witnessed(Box::new(run))]);
    write(repo, start, draft)
}

fn write(repo: &Repo, start: Start, mut draft: Draft) -> Result<Recorded> {
    draft.record(Fact::Terminal(Box::new(Ending {
        outcome: Outcome::HandoffReady,
        disposition: None,
        snapshot: None,
    })));

    let (lock, now) = (ledger::lock(repo)?, Timestamp::now());
    let mut transaction = Transaction::begin(Ledger::open(repo)?, &start, now);
    transaction.add(&draft, now)?;
    let commit = transaction.tip().expect("events were added");
    let (_, warning) = transaction.commit(&lock, now)?;
    Ok(Recorded { id: start.delegation_id, commit, warning })
}

/// Such a record is about commits, so it binds no worktree, and its story is its own.
pub fn first_event(repo: &Repo, kind: &str, protocol: Box<dyn Protocol>, merge_base: Oid, head: Oid) -> Result<Start> {
    let id = DelegationId::from_random(random()?);
    let (name, tree) = (format!("{kind}-{id}"), repo.tree_of(head)?);
    let clone_id = repo.claim_clone_id(text::hex(&random()?))?;
    Ok(Start {
        story_id: name.parse().expect("it is one short line"),
        delegation_id: id,
        binding: Binding { clone_id, worktree_id: name, base: Base::Commit(merge_base), merge_base },
        policy: PinnedPolicy::default(),
        snapshot: Snapshot { id: tree, head, branch: None, head_tree: tree, index_tree: tree, tree },
        protocol,
    })
}
