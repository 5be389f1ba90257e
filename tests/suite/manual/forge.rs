//! Issues and pull requests.

use super::*;

#[test]
fn the_keys_for_each_forge_make_a_task_of_a_labelled_issue() {
    let [github] = blocks("docs/forge.md", "From a labelled issue to a merged pull request");
    let [gitea] = blocks("docs/forge.md", "Gitea and Forgejo");
    for (more, token) in [("", "dummy-of-gh"), (&*gitea, "dummy-of-the-file")] {
        let forge = Service::forge_with_an_issue();
        let mut w = World::new(&format!("[profile.claude]\nagent = 'claude'\n{github}{more}"));
        w.make_repo();
        w.write("home/.config/kb/gitea-token", "\u{feff}dummy-of-the-file\r\n");
        stand_in(&mut w, "gh", "echo dummy-of-gh");
        let remote = forge.url.replace("hook", "acme/shop");
        w.sh(&format!("git -C repo remote add origin {remote}; mv repo ~/shop"));

        assert_eq!(column(&w.lines("kb-forge"), "kind"), json!(["added", "reported"]));
        assert_eq!(json!([w.show(1)["title"], w.show(1)["assignee"]]), json!(["Fix it", "claude"]));
        assert_eq!(forge.received()[0].headers["authorization"], format!("Bearer {token}"));
    }
}
