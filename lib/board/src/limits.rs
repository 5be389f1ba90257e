//! The limits of a run. They are resolved once, at the claim, and stored with
//! the run, so that a later change to the config cannot harm it.

use crate::scalar::parse_scalar;
use crate::time::{Span, Window};
use crate::toolsets::Toolsets;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;
use std::{fmt, num::NonZeroU32, str::FromStr};

crate::names! {
    /// What completes a task.
    pub enum Finish { Exit = "exit", Call = "call" }
}

/// Calls the macro `$then` with every limit's name, type and default, so that
/// the list stands once for [`Limits`] and for the config file.
#[macro_export]
macro_rules! with_limits {
    ($then:ident) => {
        $then! {
            ttl: Window = Window::secs(15 * 60),
            pickup: Window = Window::secs(60),
            max_extensions: OrNone<u32> = OrNone(None),
            stall_after: OrNone<Window> = OrNone(Some(Window::secs(4 * 3600))),
            max_runtime: OrNone<Window> = OrNone(None),
            max_output: OrNone<Size> = OrNone(Some(Size(256 << 20))),
            kill_grace: Span = Span::secs(10),
            exit_grace: Span = Span::secs(30),
            failure_limit: NonZeroU32 = NonZeroU32::new(2).unwrap(),
            backoff: Span = Span::secs(30),
            cooldown: Span = Span::secs(5 * 60),
            pause_after: OrNone<NonZeroU32> = OrNone(None),
            max_cost: OrNone<Dollars> = OrNone(None),
            daily_cost: OrNone<Dollars> = OrNone(None),
            max_tokens: OrNone<std::num::NonZeroU64> = OrNone(None),
            prices: OrNone<$crate::limits::Prices> = OrNone(None),
            finish: Finish = Finish::Exit,
            review: bool = false,
            max_review_rounds: NonZeroU32 = NonZeroU32::new(3).unwrap(),
            require_change: Option<bool> = None,
            max_snapshot: OrNone<Size> = OrNone(Some(Size(100 << 20))),
            max_resume_tokens: OrNone<u64> = OrNone(Some(150_000)),
            min_free_disk: Option<OrNone<Size>> = None,
            allow_commands: bool = false,
            max_followups: u32 = 50,
            max_followup_depth: u32 = 3,
            toolsets: Toolsets = Toolsets::all(),
            auto_approve: bool = false,
            scope: bool = true,
            memory_max: OrNone<Size> = OrNone(None),
            cpu_quota: OrNone<Percent> = OrNone(None),
            tasks_max: OrNone<NonZeroU32> = OrNone(None),
        }
    };
}

macro_rules! define_limits {
    ($($name:ident: $type:ty = $default:expr,)*) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
        pub struct Limits {
            $(pub $name: $type,)*
            /// The top level's `daily_cost`, which all profiles share.
            pub board_daily_cost: Option<Dollars>,
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)* board_daily_cost: None }
            }
        }
    };
}
with_limits!(define_limits);

/// A limit that `"none"` lifts.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[schemars(description = "")]
pub struct OrNone<T>(pub Option<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OrNone<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match Value::deserialize(from)? {
            value if value == "none" => Ok(Self(None)),
            value => Option::deserialize(value).map(Self).map_err(de::Error::custom),
        }
    }
}

/// A number of bytes, written as `256MiB` or as a plain number.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Size(pub u64);

impl FromStr for Size {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let size = text.parse::<bytesize::ByteSize>();
        size.map(|size| Self(size.as_u64()))
            .map_err(|_| format!("{text:?} is not a size; write it like 256MiB"))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        bytesize::ByteSize(self.0).fmt(f)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        parse_scalar(from)
    }
}

/// A share of one processor, written as `150%`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "String")]
pub struct Percent(pub u32);

impl TryFrom<Value> for Percent {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let number = value.as_str().and_then(|text| text.trim().strip_suffix('%')?.parse().ok());
        number
            .filter(|&number| number > 0)
            .map(Self)
            .ok_or_else(|| format!("{value} is not a percentage; write it like \"150%\""))
    }
}

impl From<Percent> for String {
    fn from(Percent(number): Percent) -> Self {
        format!("{number}%")
    }
}

/// An amount of US dollars, more than zero.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Dollars(pub f64);

impl Dollars {
    /// What is left after `spent`, rounded so that ten dimes use up a dollar.
    pub fn less(self, spent: f64) -> f64 {
        ((self.0 - spent) * 1e9).round() / 1e9
    }
}

impl FromStr for Dollars {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let amount = text
            .trim()
            .trim_start_matches('$')
            .parse()
            .ok()
            .filter(|amount| (1e-9..1e9).contains(amount));
        amount.map(Self).ok_or_else(|| {
            format!("{text:?} is not an amount of dollars above zero; write it like 2.50")
        })
    }
}

impl<'de> Deserialize<'de> for Dollars {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        parse_scalar(from)
    }
}

/// What a million tokens cost, in US dollars.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table like { input = 1.25, output = 10 }")]
pub struct Prices {
    pub input: Dollars,
    pub output: Dollars,
    /// By default, as other input.
    pub cached_input: Option<Dollars>,
}

impl Prices {
    /// `cached` is a part of `input`.
    pub fn of(&self, input: u64, cached: u64, output: u64) -> f64 {
        let parts = [
            (input.saturating_sub(cached), self.input),
            (cached, self.cached_input.unwrap_or(self.input)),
            (output, self.output),
        ];
        parts.iter().map(|(tokens, price)| *tokens as f64 * price.0 / 1e6).sum()
    }
}
