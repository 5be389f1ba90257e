//! How values map to the four kinds of column that both databases have.

use crate::time::{Awake, Span, Time, Window};
use crate::{
    Cause, EventId, Outcome, Request, Role, RunId, Status, TaskId, VerdictKind, Workspace,
};
use serde::{Serialize, de::DeserializeOwned};
use std::{borrow::Cow, num::NonZeroU32, time::Duration};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Int,
    Real,
    Text,
    Bytes,
}

#[derive(Debug)]
pub enum Cell<'a> {
    /// PostgreSQL wants to know even a null's type.
    Null(Kind),
    Int(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
}

pub trait Put {
    fn put(&self) -> Cell<'_>;
    fn kind() -> Kind
    where
        Self: Sized;
}

pub trait Get: Sized {
    fn get(cell: Cell) -> Result<Self, String>;
}

/// Stores each type as a `$kind`, through two conversions.
macro_rules! columns {
    ($($type:ty),* as $kind:ident: |$value:ident| $put:expr, |$cell:ident| $get:expr) => {$(
        impl Put for $type {
            fn put(&self) -> Cell<'_> {
                let $value = self;
                Cell::$kind($put)
            }

            fn kind() -> Kind {
                Kind::$kind
            }
        }

        impl Get for $type {
            fn get(cell: Cell) -> Result<Self, String> {
                let Cell::$kind($cell) = cell else { return Err("it has the wrong type".into()) };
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
columns!(Status, Outcome, Cause, VerdictKind, Request, Role as Text:
    |name| name.as_str().into(), |text| text.parse());
columns!(Workspace as Text: |place| place.to_string().into(), |text| text.parse());
columns!(Vec<u8> as Bytes: |bytes| bytes.into(), |bytes| Ok(bytes.into_owned()));

fn why(error: impl ToString) -> String {
    error.to_string()
}

impl Put for &str {
    fn put(&self) -> Cell<'_> {
        Cell::Text((*self).into())
    }

    fn kind() -> Kind {
        Kind::Text
    }
}

impl<T: Put> Put for Option<T> {
    fn put(&self) -> Cell<'_> {
        self.as_ref().map_or(Cell::Null(T::kind()), T::put)
    }

    fn kind() -> Kind {
        T::kind()
    }
}

impl<T: Get> Get for Option<T> {
    fn get(cell: Cell) -> Result<Self, String> {
        if let Cell::Null(_) = cell { Ok(None) } else { T::get(cell).map(Some) }
    }
}

/// A value as JSON text, with JSON's null as SQL's.
pub struct Json<T>(pub T);

impl<T: Serialize> Put for Json<T> {
    fn put(&self) -> Cell<'_> {
        match serde_json::to_string(&self.0).expect("a record is plain data") {
            text if text == "null" => Cell::Null(Kind::Text),
            text => Cell::Text(text.into()),
        }
    }

    fn kind() -> Kind {
        Kind::Text
    }
}

impl<T: DeserializeOwned> Get for Json<T> {
    fn get(cell: Cell) -> Result<Self, String> {
        let text = if let Cell::Text(text) = &cell { text } else { "null" };
        serde_json::from_str(text).map(Self).map_err(why)
    }
}
