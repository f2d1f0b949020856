//! The files that the container image is built from.

use std::process::Command;

use crate::support::{Ran, project};

#[test]
fn cargo_finds_every_target_among_the_files_that_the_image_is_built_from() {
    let context = tempfile::tempdir().unwrap();
    let script = r#"cp -r --parents $(sed -n 's/^!//p' .dockerignore) "$0" && cd "$0" && cargo metadata --no-deps"#;
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).arg(context.path()).current_dir(project(""));
    Ran::of(&mut shell, b"").ok();
}
