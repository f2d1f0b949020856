//! A made-up user, with a home folder and a project, and nothing of this machine's environment.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::binary;

pub struct Home {
    path: PathBuf,
    _folder: TempDir,
}

impl Home {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = Self { path: folder.path().canonicalize().unwrap(), _folder: folder };
        for name in ["bin", "project", "tmp"] {
            std::fs::create_dir(home.path(name)).unwrap();
        }
        home.install();
        home
    }

    /// Puts `precedent` on the user's `PATH`.
    pub fn install(&self) {
        symlink(Path::new(binary().get_program()).canonicalize().unwrap(), self.path("bin/precedent")).unwrap();
    }

    pub fn path(&self, name: &str) -> String {
        self.path.join(name).to_str().unwrap().to_owned()
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        std::fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        path
    }

    pub fn search_path(&self) -> String {
        format!("{}:/usr/bin:/bin", self.path("bin"))
    }

    /// A program that the user runs in their project.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("project")).env_clear();
        command.env("HOME", &self.path).env("PATH", self.search_path()).env("TMPDIR", self.path("tmp"));
        command
    }

    pub fn precedent(&self, args: &[&str]) -> Command {
        let mut command = self.command(self.path("bin/precedent"));
        command.args(args);
        command
    }
}
