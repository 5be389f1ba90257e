//! The kernel's clocks.

use kb_board::time::{Awake, Now, Time};
use nix::time::{ClockId, clock_gettime};
use std::time::{Duration, SystemTime};
use std::{fs, sync::LazyLock};

fn millis(clock: ClockId) -> i64 {
    let reading = clock_gettime(clock).expect("Linux has this clock");
    Duration::from(reading).as_millis() as i64
}

/// `CLOCK_MONOTONIC` stands still during sleep and ignores clock steps.
pub fn awake() -> Awake {
    Awake(millis(ClockId::CLOCK_MONOTONIC))
}

/// What this process has used.
pub fn cpu_time() -> Duration {
    clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID).map(Duration::from).unwrap_or_default()
}

pub fn boot_id() -> &'static str {
    static BOOT: LazyLock<String> = LazyLock::new(|| {
        let id = fs::read_to_string("/proc/sys/kernel/random/boot_id");
        id.expect("kb needs /proc to be mounted").trim().to_owned()
    });
    &BOOT
}

pub fn now() -> Now {
    Now { wall: Time(millis(ClockId::CLOCK_REALTIME)), awake: awake(), boot: boot_id().into() }
}

/// By the wall clock as that is set now.
pub fn booted_at() -> SystemTime {
    let up = clock_gettime(ClockId::CLOCK_BOOTTIME).map(Duration::from);
    SystemTime::now() - up.unwrap_or_default()
}
