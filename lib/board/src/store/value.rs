//! How values map to the four kinds of column that both databases have.

use crate::limits::Limits;
use crate::time::{Awake, Span, Time, Window};
use crate::{
    Agent, Argv, Attempt, Batch, Cause, Changes, Confinement, EventId, Gate, Hold, KeptEnv, Landed,
    Landing, Outcome, Plan, Progress, Question, QueueState, Request, Role, RunId, RunKind, Salvage,
    Status, Task, TaskId, Usage, VerdictKind, Work, Workspace,
};
use std::{borrow::Cow, num::NonZeroU32, time::Duration};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Int,
    Real,
    Text,
    Bytes,
}

#[derive(Debug)]
pub enum SqlValue<'a> {
    /// PostgreSQL wants to know even a null's type.
    Null(Kind),
    Int(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
}

pub trait Put {
    fn put(&self) -> SqlValue<'_>;
    fn kind() -> Kind
    where
        Self: Sized;
}

pub trait Get: Sized {
    fn get(value: SqlValue) -> Result<Self, String>;
}

/// Stores each type as a `$kind`, through two conversions.
macro_rules! columns {
    ($($type:ty),* as $kind:ident: |$value:ident| $put:expr, |$stored:ident| $get:expr) => {$(
        impl Put for $type {
            fn put(&self) -> SqlValue<'_> {
                let $value = self;
                SqlValue::$kind($put)
            }

            fn kind() -> Kind {
                Kind::$kind
            }
        }

        impl Get for $type {
            fn get(value: SqlValue) -> Result<Self, String> {
                let SqlValue::$kind($stored) = value else { return Err("it has the wrong type".into()) };
                $get
            }
        }
    )*};
}

columns!(i64 as Int: |value| *value, |number| Ok(number));
columns!(i32, u32 as Int: |value| (*value).into(), |number| number.try_into().map_err(why));
columns!(NonZeroU32 as Int: |value| value.get().into(),
    |number| u32::try_from(number).and_then(TryInto::try_into).map_err(why));
columns!(bool as Int: |value| (*value).into(), |number| Ok(number != 0));
columns!(TaskId, RunId, EventId, Time, Awake as Int: |value| value.0, |number| Ok(Self(number)));
columns!(Window as Int: |span| span.0.as_millis() as i64,
    |millis| Ok(Span(Duration::from_millis(millis as u64))));
columns!(f64 as Real: |value| *value, |number| Ok(number));
columns!(String as Text: |text| text.into(), |text| Ok(text.into_owned()));
columns!(Status, Outcome, Cause, VerdictKind, Request, Role, RunKind, Hold as Text:
    |name| name.as_str().into(), |text| text.parse());
columns!(Workspace as Text: |place| place.to_string().into(), |text| text.parse());
columns!(Vec<u8> as Bytes: |bytes| bytes.into(), |bytes| Ok(bytes.into_owned()));

fn why(error: impl ToString) -> String {
    error.to_string()
}

impl Put for &str {
    fn put(&self) -> SqlValue<'_> {
        SqlValue::Text((*self).into())
    }

    fn kind() -> Kind {
        Kind::Text
    }
}

impl<T: Put> Put for Option<T> {
    fn put(&self) -> SqlValue<'_> {
        self.as_ref().map_or(SqlValue::Null(T::kind()), T::put)
    }

    fn kind() -> Kind {
        T::kind()
    }
}

impl<T: Get> Get for Option<T> {
    fn get(value: SqlValue) -> Result<Self, String> {
        if let SqlValue::Null(_) = value { Ok(None) } else { T::get(value).map(Some) }
    }
}

/// A run that is no attempt has a null, so that a task can have many.
impl Put for Attempt {
    fn put(&self) -> SqlValue<'_> {
        if self.0 == 0 { SqlValue::Null(Kind::Int) } else { self.0.put() }
    }

    fn kind() -> Kind {
        Kind::Int
    }
}

impl Get for Attempt {
    fn get(value: SqlValue) -> Result<Self, String> {
        Ok(Self(Option::get(value)?.unwrap_or(0)))
    }
}

/// Stores each type as JSON text, with JSON's null as SQL's.
macro_rules! json_columns {
    ($($type:ty),*) => {$(
        impl Put for $type {
            fn put(&self) -> SqlValue<'_> {
                match serde_json::to_string(self).expect("a record is plain data") {
                    text if text == "null" => SqlValue::Null(Kind::Text),
                    text => SqlValue::Text(text.into()),
                }
            }

            fn kind() -> Kind {
                Kind::Text
            }
        }

        impl Get for $type {
            fn get(value: SqlValue) -> Result<Self, String> {
                let text = if let SqlValue::Text(text) = &value { text } else { "null" };
                serde_json::from_str(text).map_err(why)
            }
        }
    )*};
}

json_columns!(Agent, Argv, Changes, Limits, Progress, Salvage, Usage, Work);
json_columns!(Batch, Confinement, Landed, Landing, Plan, Question, QueueState);
json_columns!(crate::Escalation, crate::Issue, KeptEnv, Task);
json_columns!(serde_json::Value, Vec<String>, Vec<TaskId>);

/// Most tasks of a large board ask for nothing, and have a null.
impl Put for Gate {
    fn put(&self) -> SqlValue<'_> {
        if *self == Self::default() {
            return SqlValue::Null(Kind::Text);
        }
        SqlValue::Text(serde_json::json!(self).to_string().into())
    }

    fn kind() -> Kind {
        Kind::Text
    }
}

impl Get for Gate {
    fn get(value: SqlValue) -> Result<Self, String> {
        let text: Option<String> = Get::get(value)?;
        text.map_or(Ok(Self::default()), |text| serde_json::from_str(&text).map_err(why))
    }
}
