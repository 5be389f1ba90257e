//! Where a task stands with its gate.

use super::{
    Approval, Approver, Demands, Flag, FlagKind, Inherited, NO_REVIEWER, Proof, Status, Task, Turn,
};

impl Task {
    pub fn reviewer(&self) -> Option<&str> {
        self.reviewer.as_deref().filter(|name| *name != NO_REVIEWER)
    }

    /// Whether its next run, or its open one, is only its check.
    pub fn awaits_check(&self) -> bool {
        self.gate.turn == Some(Turn::Check)
    }

    /// The profile whose review it waits for, or is in.
    pub fn pending_review(&self) -> Option<&str> {
        match &self.gate.turn {
            Some(Turn::Review(profile)) => Some(profile),
            _ => None,
        }
    }

    /// Whether a person can accept or reject it: it is in `review`, or its reviewer has not begun.
    pub fn awaits_review(&self) -> bool {
        self.status == Status::Review || (self.pending_review().is_some() && self.run.is_none())
    }

    /// All that its work must pass.
    pub fn demands(&self) -> Demands {
        let own = self.gate.demands.clone();
        self.inherited_here().into_iter().fold(own, Demands::and)
    }

    pub fn inherited(&self) -> Demands {
        self.inherited_here().cloned().unwrap_or_default()
    }

    fn inherited_here(&self) -> Option<&Demands> {
        let inherited = self.gate.inherited.as_ref()?;
        (Some(&*inherited.repo) == self.repo()).then_some(&inherited.demands)
    }

    /// What a task that its run adds or reassigns must pass. One with no repository hands on what it got.
    pub fn gate_to_hand_on(&self) -> Option<Inherited> {
        match self.repo().filter(|_| !self.is_goal()) {
            Some(repo) => Some(Inherited { repo: repo.into(), demands: self.demands() }),
            None => self.gate.inherited.clone(),
        }
    }

    /// Who has approved its work as that is now.
    pub fn approver(&self) -> Option<Approver> {
        self.gate.approver_of(self.work.as_ref()?)
    }

    /// The word of a person or an agent is not replaced by that of the check.
    pub(crate) fn approve(&mut self, by: Approver) {
        if by != Approver::Check || self.approver().is_none() {
            self.gate.approval = self.work.as_ref().map(|work| Approval {
                change: work.change(),
                by,
                restacked: None,
                is_after_repair: false,
            });
            self.gate.suspended = None;
        }
    }

    /// The flags on its work that stop it for a review.
    pub fn holding_flags(&self) -> Vec<&Flag> {
        let allowed = self.demands().evidence.allow_flags;
        let flags = self.work.iter().flat_map(|work| &work.flags);
        flags.filter(|flag| flag.kind.holds() && !allowed.contains(&flag.kind)).collect()
    }

    pub fn is_held_for_a_secret(&self) -> bool {
        self.holding_flags().iter().any(|flag| flag.kind == FlagKind::Secret)
    }

    /// Whether `require_proof` stops its work.
    pub fn lacks_required_proof(&self) -> bool {
        let is_unproven =
            |work: &super::Work| !work.is_empty() && work.proof != Some(Proof::Proved);
        self.demands().evidence.require_proof && self.work.as_ref().is_some_and(is_unproven)
    }

    /// Whether its flags and its proof let its work through on the word of `by`.
    pub fn can_be_passed_by(&self, by: Approver) -> bool {
        match by {
            Approver::Person => true,
            _ if self.delegated => true,
            Approver::Agent => !self.is_held_for_a_secret() && !self.lacks_required_proof(),
            Approver::Check => self.holding_flags().is_empty() && !self.lacks_required_proof(),
        }
    }

    /// Whether its work is empty. Agents add ignore rules for their own files, so those count
    /// only if its title asks for them.
    pub fn has_changed_nothing(&self) -> bool {
        let is_ignore_file = |file: &String| file.rsplit('/').next() == Some(".gitignore");
        let is_about_those = self.command.is_some() || self.title.to_lowercase().contains("ignor");
        self.work.as_ref().is_some_and(|work| {
            work.is_empty() || (!is_about_those && work.files.iter().all(is_ignore_file))
        })
    }
}
