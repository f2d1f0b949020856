//! `scripts/prepare` on a machine that lacks things.

use std::process::Command;

use crate::support::{Ran, project};

#[test]
fn it_names_all_that_is_missing_before_it_fetches_anything() {
    let checkout = tempfile::tempdir().unwrap();
    let with_a_bare_path = r#"
        mkdir bin scripts && cp "$0"/{prepare,debian-packages.txt} scripts
        ln -s $(type -P bash dirname echo xargs) bin
        PATH=$PWD/bin bin/bash scripts/prepare"#;
    let mut command = Command::new("bash");
    command.args(["-c", with_a_bare_path]).arg(project("scripts")).current_dir(&checkout).env_remove("CHROMIUM");
    let ran = Ran::of(&mut command, b"");
    for missing in ["java, ", "chromium, ", "Missing: helm", "Missing: promtool"] {
        assert!(ran.status == 2 && ran.stderr.contains(missing), "{missing}: {ran:#?}");
    }
    assert!(!checkout.path().join("target").exists());
}
