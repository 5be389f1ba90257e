//! What a project's tools find in a sandbox.

use super::*;

fn inside(w: &World, variables: &str, script: &str) -> String {
    w.write("repo/look", script);
    w.sh(&format!("cd repo; env {variables} kb-sandbox --profile p -- sh look"))
}

#[test]
fn registries_and_certificates_are_carried_in_and_tokens_are_not() {
    if !can_sandbox() {
        return;
    }
    let w = project("", "", "");
    w.write(
        "home/.npmrc",
        format!(
            "registry=https://npm.test/\n//npm.test/:_authToken=SECRET\ncafile={}",
            w.path("home/npm.pem").display()
        ),
    );
    w.write("home/.config/pip/pip.conf", "[global]\nindex-url = https://me:SECRET@pip.test/simple");
    w.write(
        "moved/config.toml",
        "[registries.own]\nindex = 'sparse+https://crates.test/'\ntoken = 'SECRET'",
    );
    w.write("home/npm.pem", "npm's authority");
    w.write("home/git.pem", "git's authority");
    let variables = "CARGO_HOME=$W/moved UV_INDEX_URL=https://me:SECRET@uv.test GOPROXY=https://go.test,direct GIT_SSL_CAINFO=$HOME/git.pem NPM_TOKEN=SECRET";
    let look = "env; find ~ -type f | xargs cat";
    let seen = inside(&w, variables, look);
    for part in [
        "https://npm.test/",
        "https://pip.test/simple",
        "crates.test",
        "=https://uv.test",
        "go.test,direct",
        "npm's auth",
        "git's auth",
    ] {
        assert_has(&*seen, part);
    }
    assert!(!seen.contains("SECRET"), "{seen}");

    w.configure_project("", "sandbox_read = ['~/.npmrc']", "");
    assert_has(inside(&w, variables, look), "_authToken=SECRET");
}

#[test]
fn a_python_that_uv_manages_can_be_run_and_one_that_it_installs_is_kept() {
    if !can_sandbox() {
        return;
    }
    let w = project("", "", "");
    w.write(
        "home/.local/share/uv/python/cpython-3.99/bin/python3.99",
        "#!/bin/sh\necho the users own",
    );
    w.sh("chmod +x home/.local/share/uv/python/*/bin/*");
    assert_eq!(
        inside(&w, "", "python3.99; echo new >$UV_PYTHON_INSTALL_DIR/installed"),
        "the users own\n"
    );
    assert_eq!(
        inside(&w, "", "cat $UV_PYTHON_INSTALL_DIR/installed; ls ~/.local/share/uv/python"),
        "new\ncpython-3.99\n"
    );
}

#[test]
fn a_program_that_ignores_the_proxy_gets_a_hint() {
    if !can_sandbox() {
        return;
    }
    let w = project("", "sandbox = true", "curl -sS --noproxy '*' http://registry.test");
    w.add_for_profile();
    w.night();
    assert_has(w.show(1)["reason"].clone(), "ignored the sandbox's proxy");
}

#[test]
fn maven_goes_through_the_proxy_to_the_users_mirror() {
    let w = project("", "", "");
    if !can_sandbox() || !w.has("mvn") {
        return;
    }
    let mirror = "<mirror><id>m</id><mirrorOf>*</mirrorOf><url>https://mirror.test</url></mirror>";
    w.write("home/.m2/settings.xml", format!("<settings><mirrors>{mirror}</mirrors></settings>"));
    let parent =
        "<parent><groupId>g</groupId><artifactId>p</artifactId><version>1</version></parent>";
    w.write("repo/pom.xml", format!("<project><modelVersion>4.0.0</modelVersion>{parent}<artifactId>a</artifactId></project>"));
    assert_has(
        w.attempt("cd repo; kb-sandbox --profile p -- mvn -B validate").err,
        "mirror.test:443 was refused",
    );
}
