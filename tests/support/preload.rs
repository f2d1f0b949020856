//! The libraries in `tests/c`, which change what the system tells one command.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use super::signing::Files;
use super::{Ran, project};

/// Compiles `tests/c/NAME.c`, and has `command` load it.
pub fn preload(command: &mut Command, files: &Files, name: &str) {
    let (source, library) = (project(&format!("tests/c/{name}.c")), files.0.path().join(format!("{name}.so")));
    Ran::of(Command::new("cc").args(["-shared", "-fPIC", "-o"]).arg(&library).arg(source), b"").ok();
    command.env("LD_PRELOAD", library);
}

/// A command's time of day. It is right until it is put ahead.
pub struct Clock {
    flag: PathBuf,
}

impl Clock {
    /// `jump` is how far [`Self::put_ahead`] puts it.
    pub fn of(command: &mut Command, files: &Files, jump: Duration) -> Self {
        let flag = files.0.path().join("ahead");
        preload(command, files, "clock_ahead");
        command.env("CLOCK_AHEAD_FLAG", &flag).env("CLOCK_AHEAD_SECONDS", jump.as_secs().to_string());
        Self { flag }
    }

    pub fn put_ahead(&self) {
        std::fs::write(&self.flag, "").unwrap();
    }

    pub fn put_right(&self) {
        std::fs::remove_file(&self.flag).unwrap();
    }
}
