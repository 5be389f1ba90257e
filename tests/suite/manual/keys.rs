//! Keys and logins.

use super::*;

#[test]
fn any_program_reaches_its_service_with_a_stand_in_and_renews_its_login() {
    let [profile] = blocks("docs/keys.md", "For any program");
    let [login] = blocks("docs/keys.md", "Subscriptions");
    let mut w = World::new(&(profile + &login));
    w.sh("kb profile mine");
    if !can_sandbox() || !can_share_a_login() {
        return;
    }
    let agent = r#"curl -sd 1 -H "x-api-key: $SHOP_KEY" $SHOP_URL >/dev/null
        login=$(readlink -f ~/.my-agent/login.json); echo renewed >$login.new; mv $login.new $login
        echo ${SHOP_KEY%-*}"#;
    stand_in(&mut w, "my-agent", agent);
    w.write("home/.my-agent/login.json", "first\n");
    let service = Service::willing();
    w.sh(&format!(
        "kb add t --assignee mine; SHOP_KEY=dummy-key SHOP_URL={} kb run --until-idle",
        service.url
    ));
    assert_eq!(w.show(1)["result"], "kb-stand-in");
    assert_eq!(service.received()[0].headers["x-api-key"], "dummy-key");
    assert_eq!(w.read("home/.my-agent/login.json"), "renewed\n");
}

#[test]
fn the_key_is_a_stand_in_inside() {
    let [console] = blocks("docs/keys.md", "Keys and logins");
    let w = World::new("[profile.coder]\nagent = 'claude'");
    if can_sandbox() {
        type_in(&w, "mkdir place; cd place\n", &console);
    }
}
