//! What a person can do, in one step, about a thing that needs them.

kb_board::names! {
    pub enum Remedy {
        Accept = "accept",
        Reject = "reject",
        Answer = "answer",
        Unblock = "unblock",
        /// Try its landing again now.
        Land = "land",
        Take = "take",
        /// End a pause or a cooldown.
        Resume = "resume",
        /// Give the tasks another assignee.
        Assign = "assign",
        /// Queue the cancelled parent again.
        Reopen = "reopen",
        /// Let the tasks start without the cancelled parent.
        Unlink = "unlink",
        Cancel = "cancel",
    }
}

impl Remedy {
    /// Its name in every view.
    pub fn label(self) -> &'static str {
        match self {
            Self::Accept => "Accept",
            Self::Reject => "Reject",
            Self::Answer => "Answer",
            Self::Unblock => "Unblock",
            Self::Land => "Try again",
            Self::Take => "Take over",
            Self::Resume => "Resume",
            Self::Assign => "Assign",
            Self::Reopen => "Reopen the parent",
            Self::Unlink => "Go on without it",
            Self::Cancel => "Cancel",
        }
    }

    /// What a person is asked for it.
    pub fn question(self) -> Option<&'static str> {
        match self {
            Self::Reject => Some("What should change?"),
            Self::Answer => Some("What is your answer?"),
            Self::Assign => Some("Which profile?"),
            _ => None,
        }
    }
}
