//! The fields of a task that a user may set, or leave empty.

/// Calls the macro `$then` with each field's name and type.
///
/// A line here gives a task the field in its JSON, in `kb add`'s input and
/// defaults, in `kb edit --unset`, in the JSON Schemas and in every SQL
/// statement. It still needs a column and a flag, and `kb` neither builds
/// without the flag nor adds a task without the column.
macro_rules! with_task_fields {
    ($then:ident) => {
        $then! {
            /// The work, in full.
            body: String,
            /// The profile or person that does it.
            assignee: String,
            /// Run in place of the profile's command.
            command: $crate::Argv,
            /// The check that must pass after the worker.
            verify: $crate::Argv,
            /// Whether a success stops in `review`.
            review: bool,
            /// The profile whose agent reviews its work, or `none`.
            reviewer: String,
            /// Whether a success that changes nothing stops in `review`.
            require_change: bool,
            /// The branch that its work lands on, or `none`.
            land: String,
            /// Whether its children start once it is checked, before its review and landing.
            stack: bool,
            tenant: String,
            model: String,
            metadata: serde_json::Value,
            /// Empty stands for the profile's, until the first claim fixes it.
            workspace: $crate::Workspace,
            branch: String,
            /// Where the branch starts.
            base: String,
            max_runtime: $crate::time::Window,
            failure_limit: std::num::NonZeroU32,
            max_iterations: std::num::NonZeroU32,
        }
    };
}
pub(crate) use with_task_fields;
