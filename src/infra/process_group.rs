//! A program and all that it starts. They are ended together, since ending a launcher such as `uv run` would leave
//! the real program behind.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::process::{Pid, Signal, kill_process_group};

/// The leader of each live group.
static LEADERS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// Dropping it kills the group.
pub struct ProcessGroup(Child);

impl ProcessGroup {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let mut leaders = leaders();
        let child = command.process_group(0).spawn()?;
        leaders.push(Pid::from_child(&child));
        Ok(Self(child))
    }

    pub fn take_pipes(&mut self) -> Option<(ChildStdin, ChildStdout)> {
        self.0.stdin.take().zip(self.0.stdout.take())
    }

    /// `None` while the program runs.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().ok().flatten()
    }

    /// Asks them all to end.
    pub fn terminate(&self) {
        _ = kill_process_group(Pid::from_child(&self.0), Signal::TERM);
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let leader = Pid::from_child(&self.0);
        _ = kill_process_group(leader, Signal::KILL);
        // It may have moved to another group.
        _ = self.0.kill();
        leaders().retain(|&other| other != leader);
        _ = self.0.wait();
    }
}

/// Kills every program, for an exit that drops nothing. The terminal's Ctrl-C does not reach their groups.
///
/// A thread that then starts or drops a program blocks for good, so it neither restarts one nor reports a crash.
pub fn end_programs_before_exit() {
    let leaders = leaders();
    for &leader in leaders.iter() {
        _ = kill_process_group(leader, Signal::KILL);
    }
    std::mem::forget(leaders);
}

fn leaders() -> MutexGuard<'static, Vec<Pid>> {
    LEADERS.lock().unwrap_or_else(PoisonError::into_inner)
}
