//! `kb-notify`.

use crate::harness::*;

const LOG: &str = "[notify.log]\nkind = 'exec'\ncommand = ['sh', '-c', 'cat >>$W/heard']\n";

#[test]
fn a_sink_hears_what_needs_a_person_from_when_it_was_first_seen() {
    let w = World::new(&format!("failure_limit = 1\n{LOG}"));
    w.sh("kb add old; kb block 1 --reason before; kb-notify");
    w.add(json!({"title": "Fails", "command": ["sh", "-c", "kb-heartbeat --note halfway; echo oops >&2; exit 1"]}));
    w.drain();
    w.sh("kb add --review -- true; kb add -- true; kb run --until-idle; kb pause --reason lunch");
    assert_eq!(column(&w.lines("kb-notify"), "kind"), json!(["sent", "sent", "sent"]));
    assert_eq!(w.sh("kb-notify"), "");
    let heard = w.lines("cat heard");
    assert_eq!(column(&heard, "kind"), json!(["gave_up", "review", "paused"]));
    for part in ["Fails", "oops", "Last note: halfway", "Next: kb unblock 2 --board "] {
        assert_has(heard[0]["text"].clone(), part);
    }
    heard.iter().for_each(|message| {
        _ = w.sh(&format!("unset KB_BOARD; {}", message["next"].as_str().unwrap()))
    });
    assert_eq!(column(&w.lines("kb list"), "status"), json!(["blocked", "ready", "done", "done"]));
}

#[test]
fn a_sink_filters_by_kind_tenant_and_assignee() {
    let w = World::new(&format!("{LOG}events = ['added']\ntenant = 't'\nassignee = 'a'"));
    w.sh("kb-notify; kb add 1 --tenant t; kb add 2 --assignee a; kb add 3 --tenant t --assignee a; kb block 3 --reason r; kb-notify");
    assert_eq!(column(&w.lines("cat heard"), "title"), json!(["3"]));
}

#[test]
fn kill_9_in_mid_delivery_loses_nothing() {
    let w = World::new(
        "[notify.slow]\nkind = 'exec'\ncommand = ['sh', '-c', 'touch $W/begun; gate; cat >>$W/heard']",
    );
    w.sh("kb-notify; for n in 1 2 3; do kb add t; kb block $n --reason r; done");
    w.start("exec kb-notify --follow");
    w.await_file("begun");
    assert_eq!(w.sh("kb-notify"), "", "a second one must leave the sink to the first");
    w.kill_all();
    w.sh("touch go; kb-notify");
    assert_eq!(column(&w.lines("cat heard"), "task"), json!([1, 2, 3]));
}

#[test]
fn a_failing_sink_waits_as_asked_keeps_its_order_and_holds_up_no_other() {
    let service = Service::start(|number| {
        (if number == 0 { 429 } else { 200 }, "Retry-After: 3600".into(), "")
    });
    let hang = "[notify.hang]\nkind = 'exec'\ncommand = ['gate', 'never']\ntimeout = '1h'\n";
    let w =
        World::new(&format!("{LOG}{hang}[notify.hook]\nkind = 'webhook'\nurl = '{}'", service.url));
    w.sh("kb-notify");
    w.start("exec kb-notify --follow");
    w.sh("for n in 1 2; do kb add t; kb block $n --reason r; done");
    wait_until("the other sink", || w.read("heard").lines().count() == 2);
    wait_until("the failure", || w.attempt("kb doctor").out.contains("429"));
    w.kill_all();
    assert_eq!(w.sql("SELECT (retry_at - (SELECT min(at) FROM events)) / 3600000 FROM sinks WHERE name = 'hook'"), Ok(1));
    assert_eq!(
        column(&w.attempt("kb-notify hook").fails(1, "").lines(), "kind"),
        json!(["waiting"])
    );
    w.sh("kb-notify hook --now");
    let received = service.received();
    assert_eq!(
        received.iter().map(|request| request.body["data"]["task"].clone()).collect::<Value>(),
        json!([1, 1, 2])
    );
    assert_eq!(received[0].headers["webhook-id"], received[1].headers["webhook-id"]);
    assert_ne!(received[1].headers["webhook-id"], received[2].headers["webhook-id"]);
}

#[test]
fn a_webhook_is_signed_and_slack_pings_nobody() {
    let (hook, slack) = (Service::willing(), Service::willing());
    let w = World::new(&format!(
        "[notify.hook]\nkind = 'webhook'\nurl = '{}'\nsecret = {{ file = 'key' }}\n[notify.team]\nkind = 'slack'\nurl = {{ env = 'URL' }}",
        hook.url
    ));
    w.write("board/key", "\u{feff}whsec_c2VjcmV0\r\n");
    w.sh(&format!(
        "kb-notify; kb add '<!channel> & <@U1>'; kb block 1 --reason r; URL={} kb-notify",
        slack.url
    ));
    let request = hook.received().remove(0);
    let signed = format!(
        "{}.{}.{}",
        request.headers["webhook-id"], request.headers["webhook-timestamp"], request.raw
    );
    let expected = w.feed("openssl dgst -sha256 -hmac secret -binary | base64", signed).ok().out;
    assert_eq!(request.headers["webhook-signature"], format!("v1,{}", expected.trim()));
    assert_eq!(request.body["type"], "kb.blocked");
    let message = slack.received().remove(0).body;
    assert_has(message["text"].clone(), "&lt;!channel&gt; &amp; &lt;@U1&gt;");
    assert_eq!(message["mrkdwn"], false);
}

#[test]
fn linear_gets_a_comment_and_its_errors_are_failures_that_show_no_secret() {
    let linear = Service::start(|number| match number {
        0 => (
            400,
            String::new(),
            r#"{"errors": [{"message": "slow down", "extensions": {"code": "RATELIMITED"}}]}"#,
        ),
        1 => (
            200,
            String::new(),
            r#"{"errors": [{"message": "Entity not found for lin_api_hush"}]}"#,
        ),
        _ => (200, String::new(), r#"{"data": {"commentCreate": {"success": true}}}"#),
    });
    let w = World::new(&format!(
        "[notify.l]\nkind = 'linear'\nurl = '{}'\nsecret = {{ env = 'KEY' }}",
        linear.url
    ));
    w.sh(r#"kb-notify; kb add plain; for n in 1 2; do kb add '``` @all' --metadata "{\"linear_issue\": \"ENG-$n\"}"; done; kb block 1 2 3 --reason r"#);
    for complaint in ["rate limit", "Entity not found"] {
        assert_has(w.attempt("KEY=lin_api_hush kb-notify --now").fails(1, "").out, complaint);
    }
    assert!(!w.attempt("kb doctor; kb export").out.contains("hush"));
    assert_eq!(
        column(&w.lines("KEY=lin_api_hush kb-notify l --skip"), "kind"),
        json!(["skipped", "sent"])
    );
    let last = linear.received().remove(2);
    assert_eq!(
        (&*last.headers["authorization"], &last.body["variables"]["input"]["issueId"]),
        ("lin_api_hush", &json!("ENG-2"))
    );
    assert!(
        last.body["variables"]["input"]["body"]
            .as_str()
            .unwrap()
            .starts_with("````\nTask 3 is blocked")
    );
}

#[test]
fn a_bad_sink_is_named_and_a_bad_url_is_not() {
    let w = World::new("");
    for (keys, complaint) in [
        ("kind = 'slack'", "needs a `url`"),
        ("kind = 'linear'\nsecret = 'hush'", "may not hold its `secret`"),
        ("kind = 'exec'\ncommand = ['x']\nevents = ['gaveup']", "no kind of event"),
        ("kind = 'exec'\ncomand = ['x']", "nearest known one is `command`"),
    ] {
        w.configure(&format!("[notify.n]\n{keys}"));
        assert!(!w.attempt("kb-notify").fails(2, complaint).err.contains("hush"));
    }
    w.configure("[notify.n]\nkind = 'slack'\nurl = { env = 'URL' }");
    w.sh("kb-notify; kb pause");
    for url in ["hush hush", "hush://127.0.0.1:1/hush", "http://127.0.0.1:1/hush"] {
        assert!(
            !format!("{:?}", w.attempt(&format!("URL='{url}' kb-notify --now")).fails(1, ""))
                .contains("hush")
        );
    }
}

#[test]
fn an_event_that_linear_will_never_take_is_skipped_with_its_reason() {
    let linear = Service::start(|number| match number {
        0 => (
            200,
            String::new(),
            r#"{"errors": [{"message": "Entity not found: Issue", "extensions": {"type": "invalid input"}}]}"#,
        ),
        _ => (200, String::new(), r#"{"data": {"commentCreate": {"success": true}}}"#),
    });
    let w = World::new(&format!(
        "[notify.l]\nkind = 'linear'\nurl = '{}'\nsecret = {{ env = 'KEY' }}",
        linear.url
    ));
    w.sh(r#"kb-notify; for n in 1 2; do kb add t --metadata "{\"linear_issue\": \"ENG-$n\"}"; done; kb block 1 2 --reason r"#);
    let lines = w.lines("KEY=lin_api_hush kb-notify");
    assert_eq!(column(&lines, "kind"), json!(["skipped", "sent"]));
    assert_has(lines[0]["error"].clone(), "Entity not found: Issue");
}
