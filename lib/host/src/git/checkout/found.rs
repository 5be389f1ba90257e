//! What a checkout may do with whatever is in its workspace's place.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Found {
    /// kb has not begun to make it, though there may be files.
    NoRecord,
    /// It was made for another branch or repository, before the task was edited.
    AnotherBranch,
    /// The checkout that began it was cut off, so no worker has been in it.
    HalfMade,
    /// A worker has been in it, and now it is gone, or is no directory.
    Gone,
    Ready,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Treatment {
    Keep,
    MoveAside,
    Delete,
}

impl Found {
    /// `is_behind` says that another host has had a later attempt.
    pub fn treatment(self, is_behind: bool) -> Treatment {
        match self {
            Self::HalfMade => Treatment::Delete,
            Self::Ready if !is_behind => Treatment::Keep,
            Self::Ready | Self::Gone | Self::AnotherBranch | Self::NoRecord => Treatment::MoveAside,
        }
    }
}

#[test]
fn only_what_no_worker_has_been_in_is_deleted() {
    use {Found::*, Treatment::*};
    for (found, when_current, when_behind) in [
        (NoRecord, MoveAside, MoveAside),
        (AnotherBranch, MoveAside, MoveAside),
        (HalfMade, Delete, Delete),
        (Gone, MoveAside, MoveAside),
        (Ready, Keep, MoveAside),
    ] {
        assert_eq!(found.treatment(false), when_current, "{found:?}");
        assert_eq!(found.treatment(true), when_behind, "{found:?}, behind another host");
    }
}
