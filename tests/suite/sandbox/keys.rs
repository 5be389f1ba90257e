//! A key reaches its service, and never the sandbox. `tests/agents` has the real programs.

use super::*;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

const KEY: &str = "dummy-real/key+0123456789";
/// All that a worker can read of its own, the kernel's and the board's.
const SEARCH: &str = "env; cat /proc/*/environ /proc/*/cmdline; grep -rsa 'dummy-rea[l]' ~/ /tmp /var/cache/kb /dev/kb-login .; kb show; kb events";

fn rule(address: &str, more: &str) -> String {
    format!(
        "needs.inject = [{{ key = 'SHOP_KEY', address_variable = 'SHOP_URL', address = '{address}' {more} }}]"
    )
}

/// Returns all that the task's runs printed.
fn run_with_key(w: &World, variables: &str) -> String {
    w.add_for_profile();
    w.sh(&format!("SHOP_KEY={KEY} {variables} kb run --until-idle || :"));
    w.sh("cat board/runs/*/{setup,stdout,stderr,verify}.log 2>/dev/null | tr '\\0' ' ' || :")
}

#[test]
fn the_service_gets_the_key_and_a_search_from_inside_finds_none() {
    needs_a_sandbox!();
    let script = format!(
        "curl -s -d 1 -H \"Authorization: Bearer $SHOP_KEY\" $SHOP_URL/orders; {SEARCH}; true"
    );
    for (is_sandboxed, network) in
        [(false, "project"), (true, "project"), (true, "host"), (true, "localhost")]
    {
        let service = Service::willing();
        let network =
            if network == "localhost" { "['localhost']".into() } else { format!("'{network}'") };
        // The user's own address takes the place of the usual one, and the key is in the profile too.
        let keys = format!(
            "{}\nnetwork = {network}\nenv = {{ COPY = 'Bearer {KEY}', SHOP_KEY = '{KEY}' }}\nverify = ['env']",
            rule("https://shop.test", "")
        );
        let w = world(is_sandboxed, &keys, &script);
        let said = run_with_key(&w, &format!("SHOP_URL={}", service.url));
        assert_eq!(
            service.received()[0].headers["authorization"],
            format!("Bearer {KEY}"),
            "{network}"
        );
        assert_eq!(said.contains("dummy-real"), !is_sandboxed, "{network}: {said}");
        assert_has(w.read("board/runs/1/verify.log"), "SHOP_KEY=");
    }
}

#[test]
fn a_key_is_put_only_where_its_rule_says() {
    needs_a_sandbox!();
    let basic = "Basic bWU6ZHVtbXktcmVhbC9rZXkrMDEyMzQ1Njc4OQ==";
    let encoded = "dummy-real%2Fkey%2B0123456789";
    for (more, request, expected) in [
        ("", "-H \"x-api-key: $SHOP_KEY\" $SHOP_URL", Some(KEY)),
        ("", "-u me:$SHOP_KEY $SHOP_URL", Some(basic)),
        (", header = 'X-Shop'", "-H \"X-Shop: Token $SHOP_KEY\" $SHOP_URL", Some(KEY)),
        (", query = 'key'", "\"$SHOP_URL/a?b=1&key=$SHOP_KEY\"", Some(encoded)),
        (", path = '/bot{}/'", "$SHOP_URL/bot$SHOP_KEY/send", Some(encoded)),
        ("", "-H \"X-Note: $SHOP_KEY\" \"$SHOP_URL/$SHOP_KEY?key=$SHOP_KEY\"", None),
        ("", "-H 'x-api-key: kb-stand-in-of-another-run' $SHOP_URL", None),
    ] {
        let service = Service::willing();
        run_with_key(&world(true, &rule(&service.url, more), &format!("curl -sd 1 {request}")), "");
        let received = &service.received()[0];
        let heard = format!("{} {:?}", received.path, received.headers);
        match expected {
            Some(form) => {
                assert!(heard.contains(form) && !heard.contains("stand-in"), "{request}: {heard}")
            }
            None => assert!(!heard.contains("dummy-real"), "{request}: {heard}"),
        }
    }
}

#[test]
fn a_key_goes_to_no_other_service_nor_to_another_path_of_its_own() {
    needs_a_sandbox!();
    let (service, other) = (Service::willing(), Service::willing());
    let other_host = other.url.trim_start_matches("http://").trim_end_matches("/hook");
    let script = format!(
        "ask() {{ curl -s --path-as-is -d 1 -H \"x-api-key: $SHOP_KEY\" \"$@\"; }}
         ask {0}; ask --noproxy '' {0}; ask --proxy ${{SHOP_URL%/hook}} --noproxy '' {0}
         for path in hooked hook/../other hook/%2e%2E/other; do ask ${{SHOP_URL%/hook}}/$path; done
         ask -H 'Host: {other_host}' $SHOP_URL",
        other.url
    );
    let keys = format!("{}\nnetwork = ['{other_host}']", rule(&service.url, ""));
    run_with_key(&world(true, &keys, &script), "");
    assert_eq!(other.received().len(), 3);
    assert!(!format!("{:?}", other.received()).contains("dummy-real"));
    let [only] = &service.received()[..] else { panic!("{:?}", service.received()) };
    assert_eq!(
        (&*only.headers["x-api-key"], service.url.contains(&only.headers["host"])),
        (KEY, true)
    );
}

#[test]
fn an_answer_streams_through_and_a_key_in_it_is_masked() {
    needs_a_sandbox!();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let keys = rule(&format!("http://{}", listener.local_addr().unwrap()), "");
    let script = "curl -siN -H \"x-api-key: $SHOP_KEY\" $SHOP_URL/stream";
    let w = world(true, &keys, script);
    w.add_for_profile();
    w.sh(&format!("SHOP_KEY={KEY} tick"));
    let (mut client, _) = listener.accept().unwrap();
    let mut head = String::new();
    let mut reader = BufReader::new(Read::by_ref(&mut client));
    while !head.ends_with("\r\n\r\n") {
        assert!(reader.read_line(&mut head).unwrap() > 0);
    }
    assert_has(head, KEY);
    let (start, end) = KEY.split_at(12);
    write!(client, "HTTP/1.1 200 OK\r\nX-Echo: {KEY}\r\n\r\nfirst\nyour key is {start}").unwrap();
    wait_until("the first part", || {
        w.read("board/runs/1/stdout.log").ends_with("first\nyour key is ")
    });
    write!(client, "{end}, dummy").unwrap();
    drop(client);
    w.await_end(1);
    let said = w.read("board/runs/1/stdout.log");
    assert!(
        said.ends_with(&format!("is {}, dummy", "*".repeat(KEY.len()))) && !said.contains(KEY),
        "{said}"
    );
}

#[test]
fn a_service_is_spoken_to_in_tls_and_must_have_a_trusted_certificate() {
    needs_a_sandbox!();
    let port = Cluster::free_port();
    let w = world(
        true,
        &rule(&format!("https://localhost:{port}"), ""),
        "curl -s -H \"x-api-key: $SHOP_KEY\" $SHOP_URL/",
    );
    w.sh("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out own.pem -subj /CN=localhost \
          -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE 2>/dev/null");
    w.start(&format!("exec openssl s_server -accept 127.0.0.1:{port} -cert own.pem -key key.pem -www >/dev/null 2>&1"));
    wait_until("the service", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    assert_has(run_with_key(&w, ""), "cannot speak TLS to localhost");
    assert_has(run_with_key(&w, "NODE_EXTRA_CA_CERTS=$W/own.pem"), "Ciphers supported in s_server");
}

#[test]
fn the_keys_in_a_settings_file_stay_out_too() {
    needs_a_sandbox!();
    let script =
        "cat ~/.shop/.env; . ~/.shop/.env; curl -sd 1 -H \"x-api-key: $SHOP_KEY\" $SHOP_URL";
    for is_sandboxed in [false, true] {
        let service = Service::willing();
        let keys = format!(
            "{}\nneeds.read = ['~/.shop/.env']\npass_env = ['WANTED_TOKEN']",
            rule("https://shop.test", "")
        );
        let w = world(is_sandboxed, &keys, script);
        let settings = format!(
            "# SHOP_URL=https://old.test\nSHOP_URL='{}'\nSHOP_KEY={KEY}\nCHAT_TOKEN=dummy-real-chat\nWANTED_TOKEN=dummy-wanted\nCOLOUR=ultramarine\n",
            service.url
        );
        w.write("home/.shop/.env", &settings);
        let said = w.run_one();
        assert_eq!(service.received()[0].headers["x-api-key"], KEY);
        assert_eq!(said.contains("dummy-real"), !is_sandboxed, "{said}");
        assert_has(said, "WANTED_TOKEN=dummy-wanted\nCOLOUR=ultramarine");
        assert_eq!(w.read("home/.shop/.env"), settings);
    }
}

#[test]
fn a_presets_keys_are_let_in_only_when_the_user_says_so() {
    needs_a_sandbox!();
    let w = world(true, "", "");
    let shown = |keys: &str| {
        w.configure(&format!("[profile.p]\nagent = 'claude'\n{keys}"));
        w.sh("cd shared; export ANTHROPIC_API_KEY=dummy-real-key ANTHROPIC_ADMIN_KEY=dummy-real-admin ANTHROPIC_MODEL=small
              kb-sandbox --profile p -- env | grep ^ANTHROPIC_ | sed 's/stand-in-.*/stand-in/' | sort | xargs")
    };
    assert_eq!(
        shown(""),
        "ANTHROPIC_API_KEY=kb-stand-in ANTHROPIC_BASE_URL=http://127.0.0.1:19998 ANTHROPIC_MODEL=small\n"
    );
    assert_eq!(shown("unset_env = ['ANTHROPIC_API_KEY']"), "ANTHROPIC_MODEL=small\n");
    assert_eq!(
        shown("needs.inject = []\npass_env = ['ANTHROPIC_API_KEY']"),
        "ANTHROPIC_API_KEY=dummy-real-key ANTHROPIC_MODEL=small\n"
    );
}

#[test]
fn a_check_gets_no_key_under_any_name() {
    needs_a_sandbox!();
    let w = world(true, "", "");
    let keys = "program = 'kb-heartbeat'\nenv = { GATEWAY = 'dummy-real-gateway' }\npass_env = ['MINE']\nsetup = ['env']";
    w.configure(&format!("[profile.p]\nagent = 'codex'\nfailure_limit = 1\n{keys}"));
    w.write(
        "home/.codex/config.toml",
        "[model_providers.own]\nbase_url = 'https://own.test/v1'\nenv_key = 'GATEWAY'",
    );
    let said = run_with_key(
        &w,
        "OPENAI_API_KEY=dummy-real-key MINE=dummy-real-key CODEX_API_KEY=dummy-real-other",
    );
    ["GATEWAY=kb-stand-in-", "MINE=kb-stand-in-"].iter().for_each(|line| assert_has(&*said, line));
    assert!(!said.contains("dummy-real") && !said.contains("_API_KEY="), "{said}");
}

#[test]
fn settings_in_json_stay_valid_and_lose_their_secrets_however_they_are_laid_out() {
    needs_a_sandbox!();
    let settings = json!({
        "colour": "#fff",
        "hook": "sh -c \"notify LEVEL=important\"",
        "env": {"ANTHROPIC_API_KEY": "dummy-real-key", "ANTHROPIC_BASE_URL": "https://own.test", "CHAT_TOKEN": "dummy-real \"chat\""},
    });
    let pretty = format!("{settings:#}");
    for text in [settings.to_string(), pretty.replace(": ", ":\r\n"), format!("\u{feff}{pretty}")] {
        let w = World::new("[profile.p]\nagent = 'claude'");
        w.write("home/.claude/settings.json", &text);
        let said =
            w.sh("mkdir place; cd place; kb-sandbox --profile p -- cat ~/.claude/settings.json");
        let seen: Value = serde_json::from_str(said.trim_start_matches('\u{feff}')).unwrap();
        assert_has(seen["env"]["ANTHROPIC_API_KEY"].clone(), "kb-stand-in-");
        assert_eq!(
            [&seen["env"]["ANTHROPIC_BASE_URL"], &seen["env"]["CHAT_TOKEN"]],
            ["http://127.0.0.1:19998", "[secret]"]
        );
        assert_eq!(seen["hook"], settings["hook"]);
    }
}
