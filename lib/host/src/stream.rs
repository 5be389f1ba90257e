//! The logs of a run.

kb_board::names! {
    /// The files that a run's processes write to.
    pub enum Stream {
        Setup = "setup",
        Stdout = "stdout",
        Stderr = "stderr",
        Verify = "verify",
        /// The check's runs on other files than the work.
        Evidence = "evidence",
    }
}

impl Stream {
    /// The failures in the evidence are wanted ones, and would only mislead among the other logs.
    pub fn is_shown_unasked(self) -> bool {
        self != Self::Evidence
    }
}
