//! JSON Schemas for the types whose JSON is written by hand.

/// Gives each type the schema after it, wherever the type is used.
#[macro_export]
macro_rules! json_shape {
    ($($type:ty => $schema:tt),* $(,)?) => {$(
        impl $crate::schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(_: &mut $crate::schemars::SchemaGenerator) -> $crate::schemars::Schema {
                $crate::schemars::json_schema!($schema)
            }
        }
    )*};
}

use crate::limits::{Dollars, Percent, Size};
use crate::time::{Span, Time, When};
use crate::{Argv, Lease, Toolset, Toolsets, Workspace};

json_shape! {
    Time => {"type": "string", "format": "date-time"},
    When => {"type": "string"},

    Size => {"type": "integer"},
    Percent => {"type": "string"},
    Dollars => {"type": "number"},
    Lease => {"type": "string"},
    Argv => {"type": "array", "items": {"type": "string"}, "minItems": 1},
    Workspace => {"type": "string", "pattern": "^(scratch$|dir:.|worktree:.|clone:.)"},
    Toolsets => {"type": "array", "items": {"enum": Toolset::ALL}},
}

/// Users may write `"1h30m"`, and kb prints seconds.
impl<const MAY_BE_ZERO: bool> schemars::JsonSchema for Span<MAY_BE_ZERO> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Span".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        if generator.contract().is_serialize() {
            schemars::json_schema!({"type": "number"})
        } else {
            schemars::json_schema!({"type": ["string", "number"]})
        }
    }
}
