//! Landing.

use super::*;

#[test]
fn a_checked_change_reaches_main() {
    let [commands] = blocks("docs/landing.md", "Landing");
    let w = World::new("");
    w.make_repo();
    w.sh("cd repo; echo 'grep MIT LICENSE' >test.sh; git add .; git commit -qm test");
    assert!(w.sh(&format!("cd repo; {commands}")).ends_with(" Add a licence\n"));
    assert_eq!(
        json!([w.read("repo/LICENSE"), w.show(1)["landed"]["checked"]]),
        json!(["MIT\n", true])
    );
}
