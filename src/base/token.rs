use serde::{Deserialize, Serialize};

/// Why a command refused. Programs match on these, so a token is never renamed.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Token {
    AgentGone,
    ApprovalMissing,
    ArtifactInvalid,
    BuilderLeaseConflict,
    #[serde(rename = "CAPABILITY_BLOCKED")]
    #[strum(serialize = "CAPABILITY_BLOCKED")]
    CapabilityBlocked,
    ChildLost,
    ClaimMismatch,
    CommitRefused,
    CredentialDetected,
    DepthExceeded,
    DispatchAmbiguous,
    #[serde(rename = "DISPATCH_MISMATCH_BLOCKED")]
    #[strum(serialize = "DISPATCH_MISMATCH_BLOCKED")]
    DispatchMismatchBlocked,
    EvaluationRepairRequired,
    EvaluationStale,
    EvidenceMissing,
    FreshContextRequired,
    HostAttestationInvalid,
    HostSpawnFailed,
    HostSupervisorRequired,
    IdentityCollision,
    IllegalTransition,
    InvalidPreset,
    InvalidResolution,
    LeaseContested,
    MemberDismissed,
    MemberExists,
    MemberNotFound,
    ModelNotAllowed,
    ModelRequired,
    ModelUnavailable,
    NoOpenTurn,
    NothingToRule,
    OperationInProgress,
    #[serde(rename = "PLAN_INVALID")]
    #[strum(serialize = "PLAN_INVALID")]
    PlanInvalid,
    PreexistingCommitted,
    PushRefused,
    ReportFileInvalid,
    ReportFileMissing,
    ReportPending,
    ReviewMissing,
    RevisionMismatch,
    RoleNotAllowed,
    RoleWriteViolation,
    RoutesMissing,
    ScopeExceeded,
    SetupFaulty,
    SignatureMissing,
    StageOutOfOrder,
    TaskCycle,
    TaskExists,
    TaskNotFound,
    TerminalImmutable,
    TerminalPathUnselected,
    TestsChanged,
    TicketClosed,
    TurnOpen,
    UnattributedChange,

    DelegationNotFound,
    InputUnreadable,
    NoCommit,
    NotARepository,
    NotFound,
    PolicyInvalid,
    TicketUnknown,
    UnsupportedTopology,
    Usage,

    BaselineUnavailable,
    GitFailed,
    GitReadOnly,
    HistoryIncomplete,
    IoFailed,
    LedgerBusy,
    LedgerCorrupt,
    LedgerRewound,
    RemoteRefused,
    RemoteRewound,
    RemoteUnreachable,
    SigningFailed,
    UnsupportedRepository,
    UpgradeRequired,
}

impl Token {
    /// 1: the protocol says no. 2: bad usage or input. 3: could not tell.
    pub fn exit_code(self) -> u8 {
        use Token::*;
        match self {
            DelegationNotFound | InputUnreadable | NoCommit | NotARepository | NotFound | PolicyInvalid
            | TicketUnknown | UnsupportedTopology | Usage => 2,
            BaselineUnavailable
            | GitFailed
            | GitReadOnly
            | HistoryIncomplete
            | IoFailed
            | LedgerBusy
            | LedgerCorrupt
            | LedgerRewound
            | RemoteRefused
            | RemoteRewound
            | RemoteUnreachable
            | SigningFailed
            | UnsupportedRepository
            | UpgradeRequired => 3,
            _ => 1,
        }
    }
}
