//! All that can go wrong in a walk, and which seed gets what.

use std::fmt;

use fastrand::Rng;
use strum::{EnumIter, IntoEnumIterator};

/// A kind of delegation.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Standard,
    Verified,
    /// With a peer.
    Designed,
    Review,
    Plan,
    Crew,
}

/// Seeds take these in turn. Each pass through the list shares out all the mischief anew.
pub const KINDS: [Kind; 12] = {
    use Kind::*;
    [Standard, Verified, Designed, Review, Plan, Plan, Plan, Plan, Crew, Crew, Crew, Crew]
};

/// Something done to a worktree.
#[derive(Clone, Copy, PartialEq, Debug, EnumIter)]
pub enum Change {
    Edit,
    AddFile,
    Delete,
    Stage,
    Commit,
    CommitOthersWork,
    Stash,
    Amend,
    Reword,
    Reset,
    Merge,
    Rebase,
    Switch,
}

/// Any other way for a child or its supervisor to leave the happy path.
#[derive(Clone, Copy, PartialEq, Debug, EnumIter)]
pub enum Trouble {
    SpawnFails,
    NoReport,
    BadReport,
    WritersSession,
    UncommittedWork,
    MissingCheck,
    FailingCheck,
    CheckFailsLater,
    Rejection,
    NeedsContext,
    GivesUp,
    FalseClaim,
    AnotherRound,
    Dismissal,
    EditAfterReview,
    OwnerHolds,
    Recovery,
}

/// One item of a walk's budget.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Mischief {
    Reader(Change),
    Writer(Change),
    Owner(Change),
    Trouble(Trouble),
    /// Everybody steers towards this ruling until it has been made.
    Ruling(&'static str),
}

const SHARED_RULINGS: [&str; 4] = ["revert", "accept", "widen", "note"];
const TEAM_RULINGS: [&str; 3] = ["retry", "repair", "skip-peer"];
const PLAN_RULINGS: [&str; 7] = ["proceed", "block", "park", "adopt", "reissue", "amend", "extra-wave"];

impl Mischief {
    pub fn all() -> Vec<Self> {
        let mut all = Vec::new();
        for change in Change::iter() {
            all.extend([Self::Reader(change), Self::Writer(change), Self::Owner(change)]);
        }
        all.extend(Trouble::iter().map(Self::Trouble));
        all.extend(SHARED_RULINGS.into_iter().chain(TEAM_RULINGS).chain(PLAN_RULINGS).map(Self::Ruling));
        all
    }

    /// Whether a delegation of this kind is sure to give it an occasion.
    fn fits(self, kind: Kind) -> bool {
        use {Kind::*, Trouble::*};
        match self {
            Self::Reader(_) | Self::Trouble(Rejection | GivesUp) => kind != Standard,
            Self::Writer(_) | Self::Trouble(UncommittedWork) | Self::Ruling("widen") => kind != Review,
            Self::Trouble(WritersSession) => !matches!(kind, Standard | Review),
            Self::Trouble(MissingCheck | FailingCheck) => !matches!(kind, Review | Crew),
            Self::Trouble(CheckFailsLater) | Self::Ruling("retry") => kind != Crew,
            Self::Trouble(NeedsContext) => matches!(kind, Plan | Crew),
            Self::Trouble(FalseClaim | AnotherRound | Dismissal) => kind == Crew,
            Self::Trouble(EditAfterReview) | Self::Ruling("repair") => matches!(kind, Verified | Designed | Review),
            Self::Ruling("skip-peer") => kind == Designed,
            Self::Ruling(ruling) if PLAN_RULINGS.contains(&ruling) => kind == Plan,
            _ => true,
        }
    }

    /// Whether the owner does it unasked.
    pub fn is_the_owners(self) -> bool {
        use Trouble::*;
        matches!(
            self,
            Self::Owner(_)
                | Self::Trouble(CheckFailsLater | Dismissal | OwnerHolds | Recovery)
                | Self::Ruling("note" | "skip-peer" | "block" | "amend")
        )
    }

    pub fn ends_the_delegation(self) -> bool {
        matches!(self, Self::Trouble(Trouble::OwnerHolds | Trouble::Recovery) | Self::Ruling("block"))
    }
}

impl fmt::Display for Mischief {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ruling(decision) => write!(f, "rule {decision}"),
            other => write!(f, "{other:?}"),
        }
    }
}

/// A seed's kind and budget. Sharing the mischief out, where dice would need luck, lets a few seeds meet all of it.
pub fn share_of(seed: u64) -> (Kind, Vec<Mischief>) {
    let (pass, place) = (seed / KINDS.len() as u64, (seed % KINDS.len() as u64) as usize);
    let mut rng = Rng::with_seed(pass);
    let mut all = Mischief::all();
    rng.shuffle(&mut all);
    let mut budgets = vec![Vec::new(); KINDS.len()];
    for mischief in all {
        let takers = (0..KINDS.len()).filter(|taker| mischief.fits(KINDS[*taker]));
        let poorest = takers.min_by_key(|taker| budgets[*taker].len()).unwrap();
        budgets[poorest].push(mischief);
    }

    // Later passes add more, so that one trouble often falls on top of another.
    let (kind, mut budget) = (KINDS[place], budgets.swap_remove(place));
    let mut extra = Mischief::all();
    extra.retain(|mischief| mischief.fits(kind));
    Rng::with_seed(seed).shuffle(&mut extra);
    budget.extend(extra.into_iter().take(pass as usize % 4 * 4));
    (kind, budget)
}

impl Change {
    pub fn needs_uncommitted_work(self) -> bool {
        matches!(self, Self::CommitOthersWork | Self::Stash)
    }

    /// A script that fails, with the worktree as it was, where the change cannot be made. `word` is new each time.
    pub fn script(self, word: &str, rng: &mut Rng) -> String {
        let file = rng.choice(["src/lib.txt", "docs/guide.md", "README.md"]).unwrap();
        let edit = format!("mkdir -p src docs; echo {word} >> {file}");
        let has_commits = "test -n \"$(git rev-list main..HEAD)\"";
        let is_dirty = "test -n \"$(git status --porcelain)\"";
        let move_base = format!("(cd ~/base; echo {word} > {word}.txt; git add .; git commit -qm 'base {word}')");
        let commit = format!("{edit}; git add {file}; git commit -qm {word} {file}");
        match self {
            Self::Edit => edit,
            Self::AddFile => format!("echo {word} > {word}.txt"),
            Self::Delete => format!("rm {file}"),
            // The index then holds bytes that are nowhere else.
            Self::Stage => format!("{edit}; git add {file}; echo unstaged-{word} >> {file}"),
            Self::Commit => commit,
            Self::CommitOthersWork => format!("{is_dirty}; git add -A; git commit -qm {word}"),
            Self::Stash => format!("{is_dirty}; git stash -qu"),
            Self::Amend => format!("{has_commits}; {edit}; git add {file}; git commit -q --amend -m {word} {file}"),
            Self::Reword => format!("{has_commits}; git commit -q --amend --only -m {word}"),
            Self::Reset => {
                let mode = rng.choice(["--hard", "--mixed", "--soft"]).unwrap();
                format!("{has_commits}; git reset -q {mode} HEAD~")
            }
            Self::Merge => {
                format!("{move_base}; git merge -q --autostash main || {{ git merge --abort; false; }}")
            }
            Self::Rebase => format!("{move_base}; git rebase -q --autostash main || {{ git rebase --abort; false; }}"),
            Self::Switch if rng.bool() => format!("git switch -qc {word}"),
            Self::Switch => format!("git switch -qc {word}; {commit}"),
        }
    }
}
