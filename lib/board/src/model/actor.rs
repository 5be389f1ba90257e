//! Who asks for a change, and by which way.

use super::Lease;

#[derive(Debug, Clone)]
pub struct Actor {
    pub who: Who,
    pub via: Via,
}

#[derive(Debug, Clone)]
pub enum Who {
    /// With their user name.
    Person(String),
    /// The run that was given this lease.
    Run(Lease),
}

/// The front end that a request came through.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Via {
    CommandLine,
    Mcp { allow_commands: bool },
    Web,
}

impl Actor {
    /// A person at the command line.
    pub fn person(name: &str) -> Self {
        Self { who: Who::Person(name.into()), via: Via::CommandLine }
    }

    /// A run at the command line.
    pub fn run(lease: Lease) -> Self {
        Self { who: Who::Run(lease), via: Via::CommandLine }
    }

    pub fn lease(&self) -> Option<&Lease> {
        match &self.who {
            Who::Person(_) => None,
            Who::Run(lease) => Some(lease),
        }
    }

    pub fn run_id(&self) -> Option<super::RunId> {
        self.lease().map(|lease| lease.run)
    }

    /// As the author of a comment.
    pub fn name(&self) -> String {
        match &self.who {
            Who::Person(name) => name.clone(),
            Who::Run(lease) => format!("run {}", lease.run),
        }
    }
}
