//! Two clocks and the spans between their readings.
//!
//! [`Time`] is the wall clock, for people and schedules. [`Awake`] counts only
//! the time that one boot of one machine was running; no clock step or sleep
//! moves it, so leases and limits use it wherever it is valid.

use jiff::{civil, tz::TimeZone};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::{fmt, ops, str::FromStr, time::Duration};

/// Milliseconds since the Unix epoch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

/// Milliseconds that the machine has been awake since it booted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Awake(pub i64);

/// Both clocks at one moment, and the boot that `awake` belongs to. On a shared
/// board `wall` is the server's and `boot` is empty, so leases follow that one clock.
#[derive(Debug, Clone)]
pub struct Now {
    pub wall: Time,
    pub awake: Awake,
    pub boot: String,
}

macro_rules! arithmetic {
    ($($clock:ty),*) => {$(
        impl ops::Add<Duration> for $clock {
            type Output = Self;
            fn add(self, span: Duration) -> Self {
                Self(self.0 + span.as_millis() as i64)
            }
        }
        impl ops::Sub<Duration> for $clock {
            type Output = Self;
            fn sub(self, span: Duration) -> Self {
                Self(self.0 - span.as_millis() as i64)
            }
        }
        impl $clock {
            /// Zero if `earlier` is not earlier.
            pub fn since(self, earlier: Self) -> Duration {
                Duration::from_millis((self.0 - earlier.0).max(0) as u64)
            }
        }
    )*};
}
arithmetic!(Time, Awake);

impl Time {
    /// In this machine's zone, to the minute.
    pub fn local(self) -> String {
        let stamp = jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX);
        jiff::ZonedDateTime::new(stamp, TimeZone::system()).strftime("%F %R %Z").to_string()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let stamp = jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX);
        write!(f, "{stamp:.3}")
    }
}

impl FromStr for Time {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let stamp: jiff::Timestamp = text.trim().parse().map_err(|_| {
            format!("{text:?} is not a time with a zone; write it like 2030-01-31T22:00:00Z")
        })?;
        Ok(Self(stamp.as_millisecond()))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(de::Error::custom)
    }
}

/// A time, or a delay from whenever it is applied.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum When {
    At(Time),
    After(Duration),
    /// The next time that the local clock shows this.
    Clock(civil::Time),
}

impl When {
    /// Reads a time, or an age, which here may be a bare number of seconds.
    pub fn parse_past(text: &str) -> Result<Self, String> {
        match text.parse::<Span>() {
            Ok(age) => Ok(Self::After(age.0)),
            Err(why) => text.parse().map(Self::At).map_err(|_| why),
        }
    }

    /// With a delay taken as an age.
    pub fn back_from(self, now: Time) -> Time {
        match self {
            Self::At(time) => time,
            Self::After(age) => now - age,
            Self::Clock(_) => self.resolve(now - Duration::from_secs(86_400)),
        }
    }

    pub fn resolve(self, now: Time) -> Time {
        match self {
            Self::At(time) => time,
            Self::After(delay) => now + delay,
            Self::Clock(time) => next_showing(time, now).unwrap_or(now),
        }
    }
}

/// As JSON has it, where no time is local.
impl Serialize for When {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::At(time) => time.serialize(to),
            Self::After(delay) => to.collect_str(&humantime::format_duration(*delay)),
            Self::Clock(_) => {
                Err(serde::ser::Error::custom("a time of day must be resolved first"))
            }
        }
    }
}

/// As it is typed, where a time may be local.
impl FromStr for When {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        Self::try_from(text.to_owned()).or_else(|why| {
            local(text)
                .ok_or_else(|| format!("{why}, or as a local time like 22:00 or 2030-01-31 22:00"))
        })
    }
}

/// A date and a time with a space between, or a time of day alone, in this machine's zone.
fn local(text: &str) -> Option<When> {
    let (date, time) = text.trim().split_once(' ').unwrap_or(("", text.trim()));
    // Or bare digits would pass for a time of day, and a zone after it would be ignored.
    if !time.contains(':') || !time.chars().all(|c| c.is_ascii_digit() || c == ':') {
        return None;
    }
    let zero = if time.find(':') == Some(1) { "0" } else { "" };
    let time: civil::Time = format!("{zero}{time}").parse().ok()?;
    if date.is_empty() {
        return Some(When::Clock(time));
    }
    in_zone(date.parse::<civil::Date>().ok()?.to_datetime(time), &TimeZone::system()).map(When::At)
}

fn in_zone(time: civil::DateTime, zone: &TimeZone) -> Option<Time> {
    Some(Time(zone.to_timestamp(time).ok()?.as_millisecond()))
}

/// When the local clock next shows `time`.
fn next_showing(time: civil::Time, now: Time) -> Option<Time> {
    let zone = TimeZone::system();
    let today = zone.to_datetime(jiff::Timestamp::from_millisecond(now.0).ok()?).date();
    let days = [today, today.tomorrow().ok()?].into_iter();
    days.filter_map(|day| in_zone(day.to_datetime(time), &zone)).find(|&time| time > now)
}

/// As JSON has it. That may have been written anywhere, so a time needs its zone.
impl TryFrom<String> for When {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        // A bare number could be a delay or a Unix time, so it is neither.
        match (humantime::parse_duration(&text), text.parse()) {
            (Ok(delay), _) if delay <= LONGEST => Ok(Self::After(delay)),
            (_, Ok(time)) => Ok(Self::At(time)),
            (_, Err(why)) => Err(format!("{why}, or as a delay like 2h")),
        }
    }
}

/// Keeps sums of times and spans far from overflow.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

/// A duration as users write it: `90s`, `1h30m` or a number of seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span<const MAY_BE_ZERO: bool = true>(pub Duration);

/// A [`Span`] that must be longer than zero.
pub type Window = Span<false>;

impl<const MAY_BE_ZERO: bool> Span<MAY_BE_ZERO> {
    pub const fn secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl<const MAY_BE_ZERO: bool> FromStr for Span<MAY_BE_ZERO> {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let span = match text.trim().parse() {
            // A float may fall just short of the number that was written.
            Ok(seconds) => Duration::try_from_secs_f64(seconds)
                .ok()
                .map(|span| span.saturating_add(Duration::from_micros(1))),
            Err(_) => humantime::parse_duration(text.trim()).ok(),
        };
        match span {
            None => Err(format!(
                "{text:?} is not a duration; write it like 90s, 15m, 1h30m or a number of seconds"
            )),
            Some(span) if span.as_millis() > LONGEST.as_millis() => {
                Err(format!("{text:?} is longer than 100 years"))
            }
            Some(span) if span.as_millis() == 0 && !MAY_BE_ZERO => {
                Err(format!("{text:?} is too short; the least is 1ms"))
            }
            Some(span) => Ok(Self(Duration::from_millis(span.as_millis() as u64))),
        }
    }
}

impl<const MAY_BE_ZERO: bool> fmt::Display for Span<MAY_BE_ZERO> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

/// As a number of seconds, which programs can use and kb reads back.
impl<const MAY_BE_ZERO: bool> Serialize for Span<MAY_BE_ZERO> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0.subsec_nanos() {
            0 => to.serialize_u64(self.0.as_secs()),
            _ => to.serialize_f64(self.0.as_secs_f64()),
        }
    }
}

impl<'de, const MAY_BE_ZERO: bool> Deserialize<'de> for Span<MAY_BE_ZERO> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        crate::scalar::parse_scalar(from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_write_them() {
        for (text, millis) in [
            ("90s", 90_000),
            ("1h30m", 5_400_000),
            ("45", 45_000),
            ("0.25", 250),
            ("500171579.576", 500_171_579_576),
        ] {
            assert_eq!(text.parse::<Span>().unwrap().0.as_millis(), millis);
        }
        for text in ["", "soon", "-5", "NaN", "inf", "1e18", "5 parsecs"] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
        assert!("0".parse::<Window>().is_err());
    }

    #[test]
    fn a_time_needs_a_zone_and_prints_in_utc() {
        let time: Time = "2030-01-31T23:00:00+01:00".parse().unwrap();
        assert_eq!(time.to_string(), "2030-01-31T22:00:00.000Z");
        assert!("2030-01-31T23:00:00".parse::<When>().is_err());
        assert!("1900000000".parse::<When>().is_err());
    }
}
