//! The logs of a run.

kb_board::names! {
    /// The files that a run's processes write to.
    pub enum Stream { Setup = "setup", Stdout = "stdout", Stderr = "stderr", Verify = "verify" }
}
