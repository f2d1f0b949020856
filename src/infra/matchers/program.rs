//! A matcher that is another program: a line of JSON to its standard input, and a line back.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, SyncSender, channel, sync_channel};
use std::thread;
use std::time::Duration;

use precedent::authority::Rules;
use precedent::contract::{CapabilityRequest, MatcherName, Proposal};
use precedent::evidence::Answers;
use precedent::matcher::Briefing;

use crate::infra::codec::{MAX_RECORD_BYTES, too_large};
use crate::infra::fault::Fault;
use crate::infra::process_group::ProcessGroup;

/// Why a program gave no usable reply. It is started anew for the next request.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum FailureKind {
    Slow,
    Crashed,
    InvalidReply,
}

pub struct Program {
    name: MatcherName,
    command: Command,
    timeout: Duration,
    most_answers: usize,
    running: Option<Running>,
}

impl Program {
    /// Starts it, so that a mistyped command fails at once. `command` is split as a shell would, and no shell runs.
    pub fn start(name: MatcherName, command: &str, timeout: Duration, most_answers: usize) -> Result<Self, Fault> {
        let parts = shlex::split(command).ok_or_else(|| Fault::Stop("--exec has an unclosed quote".into()))?;
        let (executable, arguments) = parts.split_first().ok_or_else(|| Fault::Stop("--exec is empty".into()))?;
        let mut command = Command::new(executable);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        // Our settings may hold Kafka's credentials, which a matcher has no use for.
        for (variable, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PRECEDENT_"))
        {
            command.env_remove(variable);
        }
        let running = Running::start(&mut command);
        let running = running.map_err(|error| Fault::Stop(format!("can't start {executable:?}: {error}")))?;
        Ok(Self { name, command, timeout, most_answers, running: Some(running) })
    }

    pub fn name(&self) -> &str {
        self.name.handle()
    }

    pub(super) fn propose(
        &mut self,
        request: &CapabilityRequest,
        answers: &Answers,
        rules: &Rules,
    ) -> Result<Option<Proposal>, Failure> {
        let failure = |kind, what: String| Failure { kind, message: format!("the matcher {} {what}", self.name) };
        let briefing = Briefing::new(request, answers, rules.keys.as_deref(), self.most_answers);
        let ask = |running: Running| {
            let reply = running.ask(briefing.to_json(), self.timeout);
            (running, reply)
        };
        // A program may exit after any reply. So if a used process ends without one, a fresh process is asked.
        let (running, reply) = match self.running.take().map(ask) {
            Some((_, Err(NoReply::Ended))) | None => {
                let fresh = Running::start(&mut self.command);
                ask(fresh.map_err(|error| failure(FailureKind::Crashed, format!("can't be started: {error}")))?)
            }
            Some(asked) => asked,
        };

        let bad = |why: String| failure(FailureKind::InvalidReply, format!("wrote a bad reply: {why}"));
        let reply = reply.map_err(|no_reply| match no_reply {
            NoReply::TimedOut => {
                let limit = humantime::format_duration(self.timeout);
                failure(FailureKind::Slow, format!("did not reply within {limit} (it must flush each line)"))
            }
            NoReply::Ended => failure(FailureKind::Crashed, "ended without replying".into()),
            NoReply::TooLarge => bad(too_large().to_string()),
        })?;
        let proposal = briefing.read_reply(&reply, &self.name);
        let proposal = proposal.map_err(|invalid| bad(format!("{invalid}, in the line {}", quote(&reply))))?;
        self.running = Some(running);
        Ok(proposal)
    }
}

enum NoReply {
    TimedOut,
    Ended,
    TooLarge,
}

/// One process of the program. Each pipe has a thread, so that a program that stops reading or writing can't block us.
struct Running {
    _processes: ProcessGroup,
    briefings: Sender<Vec<u8>>,
    replies: Receiver<Result<Vec<u8>, NoReply>>,
}

impl Running {
    fn start(command: &mut Command) -> io::Result<Self> {
        let mut processes = ProcessGroup::start(command)?;
        let (stdin, stdout) = processes.take_pipes().ok_or(io::ErrorKind::BrokenPipe)?;
        let (briefings, to_write) = channel();
        let (read, replies) = sync_channel(0);
        thread::Builder::new().spawn(move || write_lines(stdin, &to_write))?;
        thread::Builder::new().spawn(move || read_lines(stdout, &read))?;
        Ok(Self { _processes: processes, briefings, replies })
    }

    fn ask(&self, mut line: Vec<u8>, timeout: Duration) -> Result<Vec<u8>, NoReply> {
        line.push(b'\n');
        self.briefings.send(line).map_err(|_| NoReply::Ended)?;
        match self.replies.recv_timeout(timeout) {
            Ok(reply) => reply,
            Err(RecvTimeoutError::Timeout) => Err(NoReply::TimedOut),
            Err(RecvTimeoutError::Disconnected) => Err(NoReply::Ended),
        }
    }
}

/// The start of a line, in quotes, with whatever a terminal would act on or hide written as an escape.
fn quote(line: &[u8]) -> String {
    const MOST_CHARS: usize = 80;
    let line = String::from_utf8_lossy(line);
    let mut chars = line.trim_end_matches(['\r', '\n']).chars();
    let start: String = chars.by_ref().take(MOST_CHARS).collect();
    format!("{start:?}{}", if chars.next().is_some() { "..." } else { "" })
}

fn write_lines(mut stdin: ChildStdin, lines: &Receiver<Vec<u8>>) {
    _ = lines.iter().try_for_each(|line| stdin.write_all(&line));
}

fn read_lines(stdout: ChildStdout, lines: &SyncSender<Result<Vec<u8>, NoReply>>) {
    let mut stdout = BufReader::new(stdout);
    loop {
        let mut line = Vec::new();
        let line = match stdout.by_ref().take(MAX_RECORD_BYTES as u64 + 1).read_until(b'\n', &mut line) {
            Ok(0) | Err(_) => return,
            Ok(length) if length > MAX_RECORD_BYTES => Err(NoReply::TooLarge),
            Ok(_) => Ok(line),
        };
        if lines.send(line).is_err() {
            return;
        }
    }
}
