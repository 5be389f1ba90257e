//! When an agent's error message says that its quota comes back.

use jiff::{ToSpan, ZonedDateTime, civil};
use regex_lite::Regex;

/// Milliseconds since the Unix epoch. A time of day is in `now`'s zone, as the
/// agent printed it, and is rounded up since it has no seconds.
pub fn stated_in(message: &str, now: &ZonedDateTime) -> Option<i64> {
    let find = |pattern: &str| Regex::new(pattern).ok()?.captures(message);
    let units = "milliseconds?|seconds?|secs?|minutes?|mins?|hours?|days?|ms|[smhd]";
    let part = format!(r"\d+(?:\.\d+)? ?(?:{units})");
    let pattern = format!(r"(?i)(?:try again|retry|resets?) (?:in|after) ((?:{part} ?)+)\b");
    if let Some(delay) = find(&pattern) {
        let delay = humantime::parse_duration(delay[1].to_lowercase().trim_end()).ok()?;
        return now.timestamp().checked_add(delay).ok().map(|time| time.as_millisecond());
    }
    let at = find(r"(?i)try again at (?:(\w{3} \d+)[a-z]{2}, (\d{4}) )?(\d+:\d\d [AP]M)")?;
    let date = match (at.get(1), at.get(2)) {
        (Some(day), Some(year)) => {
            civil::Date::strptime("%b %d %Y", format!("{} {}", day.as_str(), year.as_str())).ok()?
        }
        _ => now.date(),
    };
    let time = date
        .to_datetime(civil::Time::strptime("%I:%M %p", &at[3]).ok()?)
        .checked_add(1.minute())
        .ok()?;
    time.to_zoned_datetime(now.time_zone().clone())
        .ok()
        .map(|time| time.timestamp().as_millisecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agents_way_of_stating_a_reset_is_read() {
        let now: ZonedDateTime = "2030-01-01T10:00:00+02:00[+02:00]".parse().unwrap();
        for (message, seconds) in [
            ("You exceeded your current quota. Please retry in 90.5s.]", Some(90)),
            ("Your quota will reset after 2h3m4s.", Some(7384)),
            ("Please try again in 20 seconds.", Some(20)),
            ("purchase more credits or try again at 1:30 PM.", Some(3 * 3600 + 31 * 60)),
            ("Try again at Jan 3rd, 2030 9:59 AM.", Some(2 * 86_400)),
            ("Please try again in 20s. Visit https://example.com/limits", Some(20)),
            ("Try again in 1 hour 5 minutes or upgrade.", Some(3900)),
            ("Please wait and try again later.", None),
        ] {
            let stated = stated_in(message, &now)
                .map(|time| (time - now.timestamp().as_millisecond()) / 1000);
            assert_eq!(stated, seconds, "{message}");
        }
    }
}
