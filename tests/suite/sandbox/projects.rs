//! Real toolchains, for a user who is not root, with registries that the test serves on loopback.

use super::*;

#[test]
fn rust_node_and_python_projects_install_a_package_build_and_pass_their_tests() {
    needs_a_sandbox!();
    let port = Cluster::free_port();
    let mut w = world(true, "network = ['127.0.0.1']\nverify = ['sh', '-e', 'check']", "true");
    let own = |name: &str| std::env::var(name).unwrap_or_default();
    let rustup = std::env::var("RUSTUP_HOME").unwrap_or(own("HOME") + "/.rustup");
    // Only the three toolchains are taken from this machine's PATH, which may have an agent.
    let found = std::process::Command::new("sh").args(["-ec", "command -v cargo; command -v rustc; command -v node; command -v npm; python3 -c 'import sys, ensurepip; print(sys.executable)'"]).output().unwrap();
    if !found.status.success() {
        left_out_for_want_of("cargo, npm and Python's venv");
        return;
    }
    w.feed("mkdir toolchains; while read -r program; do ln -s \"$program\" toolchains; done; [ -e toolchains/python3 ] || mv toolchains/python* toolchains/python3", found.stdout).ok();
    let tools = format!("export RUSTUP_HOME='{rustup}' PATH=$W/toolchains:$PATH");
    w.sh(&format!("{tools}; {}/tests/projects/make {port}", env!("CARGO_MANIFEST_DIR")));
    w.start(&format!(
        "{tools}; exec python3 -m http.server -b 127.0.0.1 -d registry {port} 2>served"
    ));
    wait_until("the registry", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());

    if w.sh("id -u") == "0\n" {
        w.prefix = ["unshare", "--map-user=1000", "--map-group=1000"].map(Into::into).into();
    }
    for task in 1..=2 {
        w.add_for_profile();
        let said = w.sh(&format!("{tools}; kb run --until-idle >/dev/null; kb log {task} 2>&1"));
        assert_eq!(w.status(task), "done", "{said}");
        ["not root", "test result: ok. 1 passed", "# pass 1", "Ran 1 test"]
            .iter()
            .for_each(|part| assert_has(&*said, part));
    }
    // The second task had the crate from the profile's cache.
    assert_eq!(w.read("served").matches("/download").count(), 1);
    assert!(!w.path("home/.cargo/registry").exists());
}
