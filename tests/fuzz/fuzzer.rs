//! libFuzzer, on the group of parsers that `KB_PARSERS` names. `tests/fuzz/run` builds and starts this.

#![no_main]

use kb_fuzz::{GROUPS, Group};
use std::sync::LazyLock;

static GROUP: LazyLock<&Group> = LazyLock::new(|| {
    let name = std::env::var("KB_PARSERS").expect("KB_PARSERS");
    GROUPS.iter().find(|group| group.name == name).expect("a group of that name")
});

libfuzzer_sys::fuzz_target!(
    init: for (number, seed) in GROUP.seeds.iter().enumerate() {
        std::fs::write(format!("corpus/seed-{number}"), seed).expect("a folder named corpus");
    },
    |bytes: &[u8]| (GROUP.check)(&String::from_utf8_lossy(bytes))
);
