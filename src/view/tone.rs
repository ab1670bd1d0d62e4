//! Whether something is good or bad news, which a page shows as a colour.

use crate::{
    base::Verdict,
    kernel::{FindingStatus, Status, ViolationStatus},
};

/// How a reader should take something. The words beside it always say the same, so colour is never the only sign.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Tone {
    #[default]
    Quiet,
    Good,
    Live,
    Wary,
    Bad,
}

impl From<Status> for Tone {
    fn from(status: Status) -> Self {
        match status {
            Status::HandoffReady => Self::Good,
            Status::Prepared | Status::InProgress => Self::Live,
            Status::Blocked => Self::Bad,
            Status::Abandoned => Self::Quiet,
        }
    }
}

impl From<Verdict> for Tone {
    fn from(verdict: Verdict) -> Self {
        if verdict.approves() { Self::Good } else { Self::Wary }
    }
}

impl From<ViolationStatus> for Tone {
    fn from(status: ViolationStatus) -> Self {
        match status {
            ViolationStatus::Open => Self::Bad,
            ViolationStatus::Accepted => Self::Wary,
            ViolationStatus::Reverted => Self::Quiet,
        }
    }
}

impl From<FindingStatus> for Tone {
    fn from(status: FindingStatus) -> Self {
        match status {
            FindingStatus::Open => Self::Bad,
            FindingStatus::Parked | FindingStatus::Dropped => Self::Wary,
            FindingStatus::Resolved | FindingStatus::Withdrawn => Self::Good,
        }
    }
}
