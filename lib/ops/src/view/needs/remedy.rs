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
