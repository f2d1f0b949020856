//! A running `precedent run`.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command};

use tempfile::TempDir;

use super::{PATIENCE, wait_for, wait_until};

pub struct Instance {
    command: Command,
    process: Option<Child>,
    folder: TempDir,
}

impl Instance {
    /// Starts `command`, which is `precedent run` short of its state folder and port.
    pub fn spawn(mut command: Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        command.arg("--state-dir").arg(folder.path().join("state")).args(["--http", "127.0.0.1:0"]);
        Self::in_folder(command, folder)
    }

    /// Starts a command that has no state folder, and says itself where to listen.
    pub fn spawn_as_is(command: Command) -> Self {
        Self::in_folder(command, tempfile::tempdir().unwrap())
    }

    fn in_folder(command: Command, folder: TempDir) -> Self {
        let mut instance = Self { command, process: None, folder };
        instance.respawn();
        instance
    }

    /// Starts it again on the same state folder, with a new log.
    pub fn respawn(&mut self) {
        self.kill();
        let log = File::create(self.folder.path().join("log")).unwrap();
        self.process = Some(self.command.stderr(log).spawn().unwrap());
    }

    pub fn restart(&mut self) {
        self.respawn();
        self.wait_ready();
    }

    pub fn state_dir(&self) -> PathBuf {
        self.folder.path().join("state")
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        wait_until(&format!("the log to say {text:?}"), || self.log().contains(text));
    }

    #[track_caller]
    pub fn wait_ready(&self) {
        wait_until("readiness", || self.get("/readyz").0 == 200);
    }

    /// Waits until readiness has dropped for `reason`, and returns what it says.
    #[track_caller]
    pub fn wait_stalled(&self, reason: &str) -> String {
        let names_it = |(status, body): &(u16, String)| *status == 503 && body.contains(&format!("({reason})"));
        wait_for(&format!("a stall on the {reason}"), || Some(self.get("/readyz")).filter(names_it)).1
    }

    /// The status and body. The status is 0 while nothing listens.
    pub fn get(&self, path: &str) -> (u16, String) {
        let request = || {
            let log = self.log();
            let port: String = log.lines().find(|line| line.contains("starting"))?.rsplit_once("127.0.0.1:")?.1.into();
            let port: u16 = port.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
            let mut stream = TcpStream::connect(("127.0.0.1", port)).ok()?;
            stream.set_read_timeout(Some(PATIENCE)).ok()?;
            write!(stream, "GET {path} HTTP/1.0\r\n\r\n").ok()?;
            let mut response = String::new();
            stream.read_to_string(&mut response).ok()?;
            Some((response.split(' ').nth(1)?.parse().ok()?, response.split_once("\r\n\r\n")?.1.to_owned()))
        };
        request().unwrap_or_default()
    }

    /// The sum of the series that start with `precedent_` and then `series`.
    pub fn metric(&self, series: &str) -> f64 {
        let (metrics, prefix) = (self.get("/metrics").1, format!("precedent_{series}"));
        let matching = metrics.lines().filter(|line| line.starts_with(&prefix));
        matching.map(|line| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap()).sum()
    }

    #[track_caller]
    pub fn wait_metric(&self, series: &str, value: u32) {
        wait_until(&format!("{series} to be {value}"), || self.metric(series) == f64::from(value));
    }

    /// Linux only.
    pub fn resident_mebibytes(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.as_ref().unwrap().id())).unwrap();
        status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap() / 1024
    }

    /// User and system time. Linux only.
    pub fn cpu_seconds(&self) -> f64 {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.process.as_ref().unwrap().id())).unwrap();
        let ticks = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
        ticks.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
    }

    /// Linux only.
    pub fn threads(&self) -> usize {
        std::fs::read_dir(format!("/proc/{}/task", self.process.as_ref().unwrap().id())).unwrap().count()
    }

    /// Sends a signal, such as `STOP`.
    pub fn signal(&self, name: &str) {
        let pid = self.process.as_ref().unwrap().id();
        assert!(Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status().unwrap().success());
    }

    /// The exit status, if it has ended by itself.
    pub fn exited(&mut self) -> Option<i32> {
        self.process.as_mut()?.try_wait().unwrap().map(|status| status.code().unwrap_or(-1))
    }

    /// Does what a supervisor would if it has ended because it hung. Any other end fails the test.
    #[track_caller]
    pub fn keep_running(&mut self) {
        if self.exited().is_some() {
            assert!(self.log().contains("a loop has hung"), "a process gave up");
            eprintln!("starting a process again that had hung:\n{}", self.log());
            self.respawn();
        }
    }

    #[track_caller]
    pub fn wait_exit(&mut self) -> i32 {
        wait_for("the instance to exit", || self.exited())
    }

    /// SIGTERM, and a clean exit.
    #[track_caller]
    pub fn stop(&mut self) {
        self.wait_for_log("starting");
        self.signal("TERM");
        assert_eq!(self.wait_exit(), 0);
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            _ = process.kill();
            _ = process.wait();
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let tail: Vec<_> = log.lines().rev().take(40).collect();
            eprintln!(
                "--- the end of an instance's log ---\n{}",
                tail.into_iter().rev().collect::<Vec<_>>().join("\n")
            );
        }
    }
}

/// Whether a process has ended, even if nothing has reaped it. Linux only.
pub fn has_ended(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).ok().is_none_or(|stat| stat.contains(") Z"))
}
