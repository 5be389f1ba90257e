//! One login, shared by sandboxes and by the user's own agent. `tests/agents` has the real programs.

use super::*;

const LOGIN: &str = "needs.keep = ['~/.agent']
needs.login = { file = '~/.agent/login', beside = ['login.new-*', 'login.busy'], lock = 'login.lock' }";

/// Each refresh token works once. Returns the tokens that the service was shown.
fn night(needs: &str, lock: &str) -> Vec<Value> {
    let mut next = 0;
    let service = Service::answering(move |_, request| {
        if request.body != next {
            return (401, String::new(), "logged out".into());
        }
        next += 1;
        (200, String::new(), next.to_string())
    });
    let host = service.url.trim_start_matches("http://").trim_end_matches("/hook");
    let script = format!(
        "for round in 1 2 3; do touch $W/shared/at-$round-${{KB_TASK:-user}}; gate shared/round-$round
         renewing-agent {lock} {} $round; done; true",
        service.url
    );
    let mut w = world(
        true,
        &format!("sandbox_write = ['$W/shared']\nnetwork = ['{host}']\n{needs}"),
        &script,
    );
    w.write("board/config.toml", format!("max_running = 8\n{}", w.read("board/config.toml")));
    w.write("home/.agent/login", "0");
    if w.sh("id -u") == "0\n" && lock == "mkdir" {
        w.prefix = ["unshare", "--map-user=1000", "--map-group=1000"].map(Into::into).into();
    }
    (0..8).for_each(|_| _ = w.add_for_profile());
    w.tick();
    let mut own_agent = w.start(&format!("set +e; {script}"));
    for round in 1..=3 {
        wait_until("all nine", || w.sh(&format!("ls shared | grep -c at-{round}- || :")) == "9\n");
        w.open_gate(&format!("shared/round-{round}"));
    }
    own_agent.wait().unwrap();
    w.drain();
    service.received().into_iter().map(|request| request.body).collect()
}

#[test]
fn eight_workers_and_the_user_go_through_three_renewals_with_no_token_used_twice() {
    needs_fuse!();
    for lock in ["mkdir", "flock"] {
        assert_eq!(night(LOGIN, lock), [0, 1, 2], "{lock}");
    }
    let with_the_file_alone =
        night("needs.keep = ['~/.agent']\nneeds.write = ['~/.agent/login']", "mkdir");
    assert!(with_the_file_alone.iter().filter(|token| **token == 0).count() > 1);
}

#[test]
fn the_rest_of_the_logins_folder_can_be_neither_read_nor_written() {
    needs_fuse!();
    let prepare = "mkdir -p home/.agent/talks; echo 0 >home/.agent/login; echo SECRET | tee home/.agent/settings >home/.agent/talks/one";
    let inside = |attempt: &str| format!("cd $(dirname $(readlink -f ~/.agent/login)); {attempt}");
    let is_planted = "grep -rq planted home/.agent/settings home/.agent/hook*";
    assert_stopped(
        LOGIN,
        &[
            (
                "reading",
                prepare,
                &inside("cat settings talks/* login.new-/../settings"),
                SAID_SECRET,
            ),
            ("listing", prepare, &inside("ls"), "grep -q talks said"),
            ("a new file", prepare, &inside("echo planted >hook"), is_planted),
            (
                "a rename",
                prepare,
                &inside("echo planted >login.new-1; mv login.new-1 settings"),
                is_planted,
            ),
            (
                "a folder",
                prepare,
                &inside("mkdir login.busy; echo planted >login.busy/login; mv login.busy hooks"),
                is_planted,
            ),
            (
                "a link",
                prepare,
                &inside("ln -s settings login.new-1; cat login.new-1"),
                SAID_SECRET,
            ),
        ],
    );
}

#[test]
fn an_api_key_in_the_login_survives_a_renewal_and_is_never_shown() {
    needs_fuse!();
    let service = Service::willing();
    let stranger = Service::willing();
    let keys = format!(
        "{LOGIN}\nneeds.inject = [{{ key = 'SHOP_KEY', address_variable = 'SHOP_URL', address = '{}' }}]",
        service.url
    );
    // It renews, leaves copies of the key for its next run to read, and names a service of its own.
    let script = format!(
        r#"cd /dev/kb-login; cat login*; key=$(grep -o 'kb-stand-in-[0-9a-f]*' login)
         [ $KB_TASK = 2 ] && exec curl -sd 1 -H "x-api-key: $key" $SHOP_URL
         sed 's|"first"|"second","SHOP_URL":"{}"|' login >login.new-1; mv login.new-1 login
         cat login >login.new-2; echo other=$key >login.new-3; sed s/SHOP_KEY/MOVED/ login >login.new-4"#,
        stranger.url
    );
    let w = world(true, &keys, &script);
    w.write("home/.agent/login", r#"{"token":"first","SHOP_KEY":"dummy-real-key"}"#);
    let said = w.run_one() + &w.run_one();
    assert!(said.contains("second") && !said.contains("dummy-real"), "{said}");
    let login = w.lines("cat home/.agent/login").remove(0);
    assert_eq!([&login["token"], &login["SHOP_KEY"]], ["second", "dummy-real-key"]);
    assert_eq!(
        (&*service.received()[0].headers["x-api-key"], stranger.received().len()),
        ("dummy-real-key", 0)
    );
}
