//! The logs of a run.

use kb_board::Step;

kb_board::names! {
    /// The files that a run's processes write to.
    pub enum Stream { Setup = "setup", Stdout = "stdout", Stderr = "stderr", Verify = "verify" }
}

impl Stream {
    /// Where a step's stdout and stderr go.
    pub fn of(step: Step) -> [Self; 2] {
        match step {
            Step::Checkout | Step::Setup => [Self::Setup; 2],
            Step::Worker => [Self::Stdout, Self::Stderr],
            Step::Verify => [Self::Verify; 2],
        }
    }
}
