//! What a run's end means for its task, and why it came.

crate::names! {
    pub enum Outcome {
        Completed = "completed",
        Blocked = "blocked",
        Crashed = "crashed",
        ProtocolViolation = "protocol_violation",
        TimedOut = "timed_out",
        SpawnFailed = "spawn_failed",
        VerifyFailed = "verify_failed",
        RateLimited = "rate_limited",
        Reclaimed = "reclaimed",
        Cancelled = "cancelled",
    }
}

impl Outcome {
    /// Whether it counts towards `failure_limit`.
    pub fn is_failure(self) -> bool {
        use Outcome::*;
        match self {
            Crashed | ProtocolViolation | TimedOut | SpawnFailed | VerifyFailed => true,
            Completed | Blocked | RateLimited | Reclaimed | Cancelled => false,
        }
    }
}

crate::names! {
    pub enum Cause {
        MaxRuntime = "max_runtime",
        Stalled = "stalled",
        MaxExtensions = "max_extensions",
        MaxOutput = "max_output",
        MaxIterations = "max_iterations",
        MaxCost = "max_cost",
        MaxTokens = "max_tokens",
        DailyCost = "daily_cost",
        AgentError = "agent_error",
        ResumeFailed = "resume_failed",
        ExitGrace = "exit_grace",
        ExitStatusLost = "exit_status_lost",
        NeverPickedUp = "never_picked_up",
        NeverStarted = "never_started",
        Released = "released",
        HandedBack = "handed_back",
        LeaseExpired = "lease_expired",
        HostRestarted = "host_restarted",
        Upgraded = "upgraded",
        Shutdown = "shutdown",
        Partitioned = "partitioned",
        OutOfMemory = "out_of_memory",
        CallEnded = "call_ended",
        Workspace = "workspace",
        MergeConflict = "merge_conflict",
        Setup = "setup",
        CannotCheck = "cannot_check",
        Unsaved = "unsaved",
        Protected = "protected",
        Hook = "hook",
        BranchMoved = "branch_moved",
        NoVerdict = "no_verdict",
        Outage = "outage",
        NoCredit = "no_credit",
        LoggedOut = "logged_out",
        DiskFull = "disk_full",
    }
}

impl Cause {
    /// Another attempt would spend as much again.
    pub fn is_spending_limit(self) -> bool {
        matches!(self, Self::MaxCost | Self::MaxTokens)
    }

    pub fn is_time_limit(self) -> bool {
        matches!(self, Self::MaxRuntime | Self::Stalled | Self::MaxExtensions)
    }
}
