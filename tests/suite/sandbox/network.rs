//! What a sandbox can connect to. The classes of address are tested as a pure function, in `kb-board`.

use super::*;

fn port_of(service: &Service) -> &str {
    service.url.trim_end_matches("/hook").rsplit(':').next().unwrap()
}

/// Each way to one port of loopback, with a body that says which it is.
fn every_way(port: &str) -> String {
    format!(
        r#"post() {{ way=$1; shift; curl -s -d "\"$way\"" "$@"; }}
           post direct --noproxy '*' http://127.0.0.1:{port}/
           post proxied --noproxy '' http://127.0.0.1:{port}/
           post tunnelled --noproxy '' --proxytunnel http://localhost:{port}/
           post mapped --noproxy '' 'http://[::ffff:127.0.0.1]:{port}/'; true"#
    )
}

#[test]
fn the_machines_loopback_is_reached_only_where_it_is_listed() {
    needs_a_sandbox!();
    let all = json!(["direct", "proxied", "tunnelled", "mapped"]);
    for (is_sandboxed, network, reached) in [
        (false, "'none'", &all),
        (true, "'host'", &all),
        (true, "['localhost:PORT']", &all),
        (true, "['public', '127.0.0.1:PORT']", &all),
        (true, "'public'", &json!([])),
        (true, "'project'", &json!([])),
        (true, "'none'", &json!([])),
        (true, "['localhost:1', '*.test']", &json!([])),
    ] {
        let service = Service::willing();
        let port = port_of(&service);
        let w = world(
            is_sandboxed,
            &format!("network = {}", network.replace("PORT", port)),
            &every_way(port),
        );
        let said = w.run_one();
        assert_eq!(
            &Value::from_iter(service.received().into_iter().map(|request| request.body)),
            reached,
            "{network}: {said}"
        );
    }
}

#[test]
fn a_refusal_is_one_event_with_the_line_that_allows_it() {
    needs_a_sandbox!();
    let service = Service::willing();
    let script = format!("for _ in 1 2; do curl -sd 1 --noproxy '' {}; done", service.url);
    let w = world(true, "", &script);
    let line = format!(r#"network = ["project","127.0.0.1:{}"]"#, port_of(&service));
    assert_has(w.run_one(), &line);
    let events = w.events("network_denied");
    assert_eq!(
        (events.len(), &events[0]["task"], &events[0]["payload"]["allow_with"]),
        (1, &json!(1), &json!(line))
    );
    assert_has(w.sh("kb report --format markdown"), &line);

    w.confine(true, &line, &script);
    assert_eq!((&*w.run_one(), w.events("network_denied").len()), ("okok", 1));
}

#[test]
fn two_tasks_use_one_port_at_once() {
    needs_a_sandbox!();
    let serve = r#"exec perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$ENV{PORT}", Listen => 1);
        system "touch $ENV{W}/shared/tried-$ENV{KB_TASK}; gate shared/go"; exit !$s'"#;
    for is_sandboxed in [false, true] {
        let w = world(
            is_sandboxed,
            &format!(
                "sandbox_write = ['$W/shared']\nenv = {{ PORT = '{}' }}",
                Cluster::free_port()
            ),
            serve,
        );
        w.add_for_profile();
        w.add_for_profile();
        w.tick();
        w.await_file("shared/tried-1");
        w.await_file("shared/tried-2");
        w.open_gate("shared/go");
        w.drain();
        assert_eq!(w.lines("kb list --status done").len(), if is_sandboxed { 2 } else { 1 });
    }
}

#[test]
fn a_name_is_judged_with_the_address_that_it_has() {
    needs_a_sandbox!();
    let w = world(false, "network = ['good.test', 'rebound.test', 'own.test']", "");
    w.write("board/config.toml", format!("network = 'public'\n{}", w.read("board/config.toml")));
    w.write(
        "hosts",
        "203.0.113.2 good.test unlisted.test\n127.0.0.1 rebound.test\n203.0.113.1 own.test\n",
    );
    let ran = w.with_an_internet(r#"cd shared; ask='for host in good.test unlisted.test rebound.test own.test 203.0.113.2; do curl -sf $host:8000 || printf no; echo; done | xargs'
        sh -c "$ask"; kb-sandbox -- sh -c "$ask"; kb-sandbox --profile p -- sh -c "$ask""#);
    assert_eq!(
        ran.out,
        "reached reached reached reached reached\nreached reached no no reached\nreached no no no no\n"
    );
    assert_has(
        ran.err,
        r#"rebound.test:8000 was refused, since 127.0.0.1 is this machine's or a private address; to allow it: network = ["public","127.0.0.1:8000"]"#,
    );
}

/// In a network namespace of its own, which has nothing but that proxy.
#[test]
fn the_users_own_proxy_is_used_for_what_is_allowed_and_its_password_stays_out() {
    needs_a_sandbox!();
    let w = world(true, "network = ['shop.test']", "");
    w.write("proxy", r#"use IO::Socket::INET; $s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:3128", Listen => 9) or die;
        open F, ">heard"; F->autoflush;
        while ($c = $s->accept) { while ($first = <$c>) {
            $login = ""; while (<$c>) { $login = " as me" if /Basic bWU6U0VDUkVU/; last if /^\r$/ }
            print F $first =~ s/ HTTP.*\n/$login\n/r; print $c "HTTP/1.0 200 OK\r\n\r\n";
            $first =~ /^CONNECT/ or print($c "through "), last;
        } close $c }"#);
    w.write("story", r#"ip link set lo up; perl proxy &
        until [ -e heard ]; do sleep 0.02; done
        export HTTPS_PROXY=http://me:SECRET@127.0.0.1:3128 HTTP_PROXY=http://me:SECRET@127.0.0.1:3128; cd shared
        kb-sandbox --profile p -- sh -c 'curl -s shop.test/plain; curl -sp shop.test/inner; curl -sf other.test; env | grep -c SECRET; true'"#);
    assert_eq!(
        w.sh("unshare --map-root-user --net --pid --fork --kill-child --mount-proc bash -e story"),
        "through through 0\n"
    );
    assert_eq!(
        w.read("heard"),
        "GET http://shop.test:80/plain as me\nCONNECT shop.test:80 as me\nGET /inner\n"
    );
}
