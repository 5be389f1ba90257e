//! Links the tools so that they start sooner; a tick is five starts, and a task is one.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|libc| libc == "gnu") {
        // One shared library fewer to load.
        println!("cargo::rustc-link-lib=static:-bundle,+whole-archive=gcc_eh");
        // At a fixed address there are no pointers to adjust, each page of which
        // would be copied. A tool that serves others, or that parses what an agent
        // prints, stays relocatable, so that its addresses cannot be guessed.
        for tool in ["reap", "reclaim", "promote", "claim", "spawn", "heartbeat"] {
            println!("cargo::rustc-link-arg-bin=kb-{tool}=-no-pie");
        }
    }
}
