//! A recurring task.

use super::{Task, TaskId};
use crate::time::Time;
use crate::{Result, invalid};
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::{Timestamp, ZonedDateTime, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Schedule {
    pub key: String,
    /// A cron expression of five fields.
    pub every: String,
    /// The time zone that it was made in. With none, that of the host which ticks.
    pub zone: Option<String>,
    /// Null while it is paused.
    pub next_at: Option<Time>,
    /// Its latest occurrence.
    pub last_task: Option<TaskId>,
    /// What each occurrence is a copy of.
    pub task: Task,
}

impl Schedule {
    /// This machine's zone, if that has a name.
    pub fn local_zone() -> Option<String> {
        TimeZone::system().iana_name().map(Into::into)
    }

    /// A time of day that a change of the clocks skips comes just after it, and one that it repeats comes once.
    pub fn next_after(&self, time: Time) -> Result<Time> {
        let fault = |why: &dyn std::fmt::Display| {
            invalid!(
                "`every`: {:?} gives no time ({why}); write minute, hour, day, month and weekday, like '0 6 * * 1'",
                self.every
            )
        };
        // As in cron, a day and a weekday are alternatives only if neither begins with `*`.
        let mut days = self.every.split_whitespace().skip(2).step_by(2);
        let parser = CronParser::builder()
            .dom_and_dow(days.any(|field| field.starts_with('*')))
            .seconds(Seconds::Disallowed)
            .year(Year::Disallowed)
            .fixed_time_rule(FixedTimeRule::NoWildcard);
        let cron = parser.build().parse(&self.every).map_err(|why| fault(&why))?;
        let zone = self.zone.as_deref().map_or(Ok(TimeZone::system()), TimeZone::get);
        let zone = zone.map_err(|why| invalid!("{why}; install tzdata"))?;
        let from = ZonedDateTime::new(
            Timestamp::from_second(time.0 / 1000).map_err(|why| fault(&why))?,
            zone,
        );
        let next = cron.find_next_occurrence(&from, false).map_err(|why| fault(&why))?;
        Ok(Time(next.timestamp().as_millisecond()))
    }
}

#[test]
fn a_time_of_day_comes_once_on_the_days_that_the_clocks_change() {
    let after = |every: &str, start: &str| {
        let schedule = Schedule {
            every: every.into(),
            zone: Some("Europe/Berlin".into()),
            ..Schedule::default()
        };
        let first = schedule.next_after(start.parse().unwrap()).unwrap();
        [first, schedule.next_after(first).unwrap()].map(|time| time.to_string()[..16].to_owned())
    };
    assert_eq!(
        after("30 2 * * *", "2027-03-27T12:00:00Z"),
        ["2027-03-28T01:00", "2027-03-29T00:30"]
    );
    assert_eq!(
        after("30 2 * * *", "2027-10-30T12:00:00Z"),
        ["2027-10-31T00:30", "2027-11-01T01:30"]
    );
    assert_eq!(
        after("30 2,14 * * *", "2027-10-31T01:10:00Z"),
        ["2027-10-31T13:30", "2027-11-01T01:30"]
    );
    assert_eq!(
        after("0 * * * *", "2027-10-30T23:30:00Z"),
        ["2027-10-31T00:00", "2027-10-31T01:00"]
    );
}

#[test]
fn a_day_and_a_weekday_must_both_hold_if_one_begins_with_a_star() {
    for (every, day) in [
        ("0 0 1-7 * */7", "2027-02-07"),
        ("0 0 */2 * 2", "2027-01-19"),
        ("0 0 1-7 * 0", "2027-01-10"),
    ] {
        let schedule =
            Schedule { every: every.into(), zone: Some("UTC".into()), ..Schedule::default() };
        let next = schedule.next_after("2027-01-08T12:00:00Z".parse().unwrap()).unwrap();
        assert_eq!(&next.to_string()[..10], day, "{every}");
    }
}
