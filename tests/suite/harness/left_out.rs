//! Tests that this machine lacks something for. They are named under the run's result.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Mutex, Once};

static TESTS: Mutex<BTreeMap<&str, Vec<String>>> = Mutex::new(BTreeMap::new());

/// The caller then returns, and the test counts as passed.
pub fn left_out_for_want_of(what: &'static str) {
    static REGISTERED: Once = Once::new();
    // SAFETY: `summarise` is a plain function, which is there until the process ends.
    REGISTERED.call_once(|| _ = unsafe { nix::libc::atexit(summarise) });
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    TESTS.lock().unwrap().entry(what).or_default().push(test);
}

extern "C" fn summarise() {
    for (what, tests) in TESTS.lock().unwrap().iter() {
        _ = writeln!(
            std::io::stderr(),
            "{} of those were left out, for want of {what}:",
            tests.len()
        );
        tests.iter().for_each(|test| _ = writeln!(std::io::stderr(), "    {test}"));
    }
}
