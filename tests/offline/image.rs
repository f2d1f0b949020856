//! The files that the container image is built from.

use std::process::Command;

use crate::support::{Ran, project};

#[test]
fn cargo_finds_every_target_among_the_files_that_the_image_is_built_from() {
    let context = tempfile::tempdir().unwrap();
    let script =
        r#"cp -r --parents $(sed -n 's/^!//p' .dockerignore) "$0" && cd "$0" && cargo build --offline --bin none"#;
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).arg(context.path()).current_dir(project(""));
    // Cargo looks for the targets that the manifest names before it looks for the one to build.
    let said = Ran::of(&mut shell, b"").stderr;
    assert!(said.contains("no bin target named `none`"), "{said}");
}
