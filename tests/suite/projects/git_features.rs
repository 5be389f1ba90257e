//! What git needs in order to write a project's files, with a sandbox and without.

use super::*;

fn both_ways(worker: &str, story: impl Fn(&World)) {
    for is_sandboxed in [false, true].into_iter().filter(|is_on| !is_on || can_sandbox()) {
        let keys =
            "verify = ['sh', '-c', '[ ! -e big.bin ] || grep -qx large big.bin']\nreview = true";
        story(&project(keys, &format!("sandbox = {is_sandboxed}"), worker));
    }
}

/// `meanwhile` runs between the task's check and its landing.
fn land(w: &World, meanwhile: &str) {
    w.add_for_profile();
    w.night();
    w.sh(meanwhile);
    w.sh("kb accept 1");
    w.night();
    w.assert_done(1);
}

#[test]
fn the_users_own_attributes_hold() {
    both_ways(r"printf 'a\r\n' >new.txt", |w| {
        w.write("home/.config/git/attributes", "*.txt text eol=lf\n");
        land(w, "");
        assert_eq!(w.git("cat-file -s main:new.txt"), "2");
    });
}

#[test]
fn an_unlocked_git_crypt_repository_gets_a_checkout() {
    both_ways("grep plain a.secret; echo new plain >b.secret", |w| {
        if !w.has("git-crypt") {
            return;
        }
        w.sh("cd repo; git-crypt init; echo '*.secret filter=git-crypt diff=git-crypt' >.gitattributes");
        w.commit("a.secret", "plain\n");
        land(w, "");
        assert_eq!(w.read("repo/b.secret"), "new plain\n");
        assert_eq!(
            w.sh("git -C repo cat-file blob main:b.secret | head -c 9 | tail -c 8"),
            "GITCRYPT"
        );
    });
}

#[test]
fn a_landing_gets_the_files_that_only_the_remote_has() {
    let large = "git lfs install --skip-repo; git lfs track '*.bin'; git lfs install --local;";
    for (prepare, flags) in [("", "--filter=blob:none"), (large, "")] {
        both_ways("touch new", |w| {
            if !prepare.is_empty() && !w.has("git-lfs") {
                return;
            }
            w.sh(&format!(
                "git init -q --bare remote; git -C remote config uploadpack.allowFilter true
                 mv repo colleague; cd colleague; git remote add origin file://$W/remote; {prepare}
                 git add .; git commit -qm prepare --allow-empty; git push -qu origin main; git clone -q {flags} file://$W/remote ../repo
                 sed -i \"s/^land = 'main'/&\\nland_remote = 'origin'/\" ../board/config.toml"
            ));
            land(
                w,
                "cd colleague; echo large >big.bin; git add .; git commit -qm large; git push -q",
            );
            assert_eq!(
                w.sh("git -C remote ls-tree --name-only main new big.bin"),
                "big.bin\nnew\n"
            );
        });
    }
}
