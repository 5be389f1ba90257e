//! `kb init --repo` and `kb doctor --rehearse` try the project's commands.

use super::*;

fn rehearse(check: &str) -> (World, Ran) {
    let w = World::empty();
    w.make_repo();
    w.commit("price.sh", "price=3");
    w.commit("test.sh", check.replace("$W/", &w.path("").display().to_string()));
    w.write("repo/ignored", "");
    let before = w.checkout_fingerprint();
    let ran = w.attempt("cd repo; kb init --repo . --setup 'touch built' --verify 'sh test.sh'");
    assert_eq!(
        (w.checkout_fingerprint(), w.sh("ls board/copies; git -C repo for-each-ref refs/kb")),
        (before, String::new())
    );
    (w, ran)
}

#[test]
fn it_runs_them_in_a_sandboxed_clone_and_says_how_long_they_took() {
    if !can_sandbox() {
        return;
    }
    let (w, ran) = rehearse("touch $W/escaped; . ./price.sh && test -e built");
    assert_has(&*ran.err, "Rehearsing setup in a clone of repo: touch built\n  done, after ");
    let told = ran.ok().lines().remove(0)["rehearsal"].take();
    assert_eq!(
        json!([told["check_passed"], told["tests_the_clone"], told["findings"]]),
        json!([true, true, []])
    );
    assert!(told["check_seconds"].as_f64() > Some(0.0) && !w.path("escaped").exists());
    assert_has(w.attempt("kb doctor --rehearse").ok().err, "failed, as it should");
}

#[test]
fn a_failure_names_its_cause_and_its_cure() {
    if !can_sandbox() {
        return;
    }
    for (check, code, cause, cure) in [
        ("tester", 1, "needs the program tester", "put tester on the PATH"),
        ("true", 1, "does not test a task's code", "a `verify` that runs the files"),
        ("cat ignored", 0, "the check fails", r#"copy = ["ignored"]"#),
        (
            "curl -sSf http://127.0.0.2:9",
            0,
            "the check fails",
            r#"network = ["project","127.0.0.2:9"]"#,
        ),
        ("echo getaddrinfo EAI_AGAIN; exit 1", 0, "the check fails", "ignored the sandbox's proxy"),
        ("echo FAILED price; exit 1", 0, "FAILED price", "mend the project"),
    ] {
        let (_, ran) = rehearse(check);
        let found = ran.lines().remove(0)["rehearsal"]["findings"][0].take();
        assert_eq!(ran.code, code, "{check}: {found}");
        assert_has(found["finding"].clone(), cause);
        assert_has(found["fix"].clone(), cure);
    }
}

#[test]
fn it_notices_a_check_of_the_users_own_checkout() {
    let w = project("verify = ['sh', '-c', '. $W/repo/price.sh']", "sandbox = false", "");
    w.commit("price.sh", "price=3");
    w.commit("cart.sh", "");
    let ran = w.attempt("kb doctor --rehearse");
    assert_eq!((ran.code, ran.lines()[0]["check"].take()), (1, json!("rehearsal")));
}

#[test]
fn it_names_a_submodule_that_the_users_checkout_lacks() {
    let w = project("verify = ['cat', 'vendor/data']", "sandbox = false", "");
    w.sh("cd repo; git config -f .gitmodules submodule.vendor.path vendor; git config -f .gitmodules submodule.vendor.url ../none
          git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),vendor; git add .gitmodules; git commit -qm vendor");
    assert_has(w.sh("kb doctor --rehearse"), "git submodule update --init");
}
