//! One session, from the server's start to its end. One thread takes every event, so a call and its cancellation
//! can't cross.

use std::collections::HashMap;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::Builder;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use precedent::tools::Mapping;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::message::{Call, Message, Target};
use super::pipes::{as_one_line, client_lines, pass_on_lines, write_lines};
use super::server::Server;
use crate::infra::caller::{CallerSettings, Decision, GateClient, RealDisk, ask};
use crate::infra::process_group::ProcessGroup;
use crate::infra::terminal;

const MOST_WAITING: usize = 200;
/// How long the server has to end once its input is closed, and the client to read what is left.
const END_WITHIN: Duration = Duration::from_secs(5);
/// Clients kill the proxy 2 seconds after they tell it to stop, and the server must be gone by then.
const STOP_WITHIN: Duration = Duration::from_secs(1);
/// That of a main thread.
const STACK_BYTES: usize = 8 << 20;

enum Event {
    FromClient(Message, Vec<u8>),
    Decided(Arc<WaitingCall>, Decision),
    InputEnded,
    OutputEnded,
    Signal(i32),
}

struct WaitingCall {
    call: Call,
    line: Vec<u8>,
    is_cancelled: AtomicBool,
}

struct Judge {
    server: String,
    mapping: Mapping,
    settings: CallerSettings,
}

struct Session {
    judge: Arc<Judge>,
    waiting: HashMap<String, Arc<WaitingCall>>,
    to_server: Sender<Vec<u8>>,
    to_client: Sender<Vec<u8>>,
    events: Sender<Event>,
}

/// Returns the status to exit with.
pub fn proxy(server: &Server, settings: CallerSettings) -> Result<u8> {
    // Each call reads the token afresh. This is so that bad settings show at the start.
    GateClient::new(&settings)?;
    let judge = Arc::new(Judge { server: server.name.clone(), mapping: server.mapping(&settings)?, settings });
    let (events, inbox) = channel();
    report_signals(events.clone())?;
    let mut process = server.start()?;
    let (server_input, server_output) = process.take_pipes().context("the server has no pipes")?;
    let output_events = events.clone();
    let to_client = write_lines(terminal::strict_stdout(), move || _ = output_events.send(Event::OutputEnded))?;
    pass_on_lines(server_output, to_client.clone())?;
    report_input(events.clone())?;

    let to_server = write_lines(server_input, || ())?;
    let signal = Session { judge, waiting: HashMap::new(), to_server, to_client, events }.run(&inbox, &mut process);
    Ok(end(process, &inbox, signal))
}

fn report_signals(events: Sender<Event>) -> io::Result<()> {
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGTERM])?;
    Builder::new().spawn(move || signals.forever().for_each(|signal| _ = events.send(Event::Signal(signal)))).map(drop)
}

fn report_input(events: Sender<Event>) -> io::Result<()> {
    let read = move || {
        for line in client_lines(io::stdin().lock()) {
            let message = line.as_deref().map_or_else(Message::too_long, Message::of);
            _ = events.send(Event::FromClient(message, as_one_line(line.unwrap_or_default())));
        }
        _ = events.send(Event::InputEnded);
    };
    Builder::new().spawn(read).map(drop)
}

impl Session {
    /// Runs until either side ends, and returns the signal if one came first. The server's input is then closed.
    fn run(mut self, inbox: &Receiver<Event>, server: &mut ProcessGroup) -> Option<i32> {
        let signal = loop {
            match inbox.recv() {
                Ok(Event::FromClient(message, line)) => self.take(message, line),
                Ok(Event::Decided(waiting, decision)) => self.conclude(&waiting, decision),
                Ok(Event::Signal(SIGCHLD)) if server.status().is_none() => {}
                Ok(Event::Signal(SIGCHLD) | Event::InputEnded | Event::OutputEnded) | Err(_) => break None,
                Ok(Event::Signal(signal)) => break Some(signal),
            }
        };
        for waiting in self.waiting.values() {
            waiting.is_cancelled.store(true, Ordering::Relaxed);
            self.reply(waiting.call.stopped("This call did not run, because the session has ended."));
        }
        signal
    }

    fn take(&mut self, message: Message, line: Vec<u8>) {
        match message {
            Message::Call(call) => self.begin(call, line),
            Message::Cancellation(key) => match self.waiting.remove(&key) {
                Some(waiting) => waiting.is_cancelled.store(true, Ordering::Relaxed),
                None => self.pass_on(line),
            },
            Message::Other => self.pass_on(line),
            Message::Refused(reply) => self.reply(reply),
        }
    }

    fn begin(&mut self, call: Call, line: Vec<u8>) {
        if self.waiting.contains_key(&call.key()) {
            return self.reply(call.id_in_use());
        }
        if self.waiting.len() >= MOST_WAITING {
            let reason = format!("This call did not run, because {MOST_WAITING} others are waiting. Call again later.");
            return self.reply(call.stopped(&reason));
        }
        let waiting = Arc::new(WaitingCall { call, line, is_cancelled: AtomicBool::new(false) });
        self.waiting.insert(waiting.call.key(), Arc::clone(&waiting));
        let (judge, events, asked) = (Arc::clone(&self.judge), self.events.clone(), Arc::clone(&waiting));
        let decide = move || {
            let decision = catch_unwind(AssertUnwindSafe(|| judge.decide(&asked)));
            _ = events.send(Event::Decided(asked, decision.unwrap_or_else(|_| Decision::failed("the proxy crashed"))));
        };
        if let Err(error) = Builder::new().stack_size(STACK_BYTES).spawn(decide) {
            self.conclude(&waiting, Decision::failed(error));
        }
    }

    fn conclude(&mut self, waiting: &WaitingCall, decision: Decision) {
        if waiting.is_cancelled.load(Ordering::Relaxed) {
            return;
        }
        self.waiting.remove(&waiting.call.key());
        match decision {
            Decision::Allowed | Decision::NotAsked => self.pass_on(waiting.line.clone()),
            Decision::Stopped(reason) => self.reply(waiting.call.stopped(&reason)),
        }
    }

    fn pass_on(&self, line: Vec<u8>) {
        _ = self.to_server.send(line);
    }

    fn reply(&self, line: Vec<u8>) {
        _ = self.to_client.send(line);
    }
}

impl Judge {
    fn decide(&self, WaitingCall { call, is_cancelled, .. }: &WaitingCall) -> Decision {
        let disk = RealDisk::new(&self.settings);
        let map = || match &call.target {
            Target::Tool { name, arguments } => self.mapping.mcp_call(&self.server, name, arguments, &disk),
            Target::Resource { uri } => Mapping::mcp_file_resource(&self.server, uri, &disk),
        };
        ask(&self.settings, map, || !is_cancelled.load(Ordering::Relaxed))
    }
}

/// Gives the server time to end, then tells it to, and then kills it with all that it started.
fn end(mut server: ProcessGroup, inbox: &Receiver<Event>, signal: Option<i32>) -> u8 {
    let mut ending = Ending { inbox, signal, has_output_ended: false };
    ending.wait(END_WITHIN, |it| it.signal.is_some() || server.status().is_some());
    let own_status = server.status();
    server.terminate();
    ending.wait(STOP_WITHIN, |_| server.status().is_some());
    drop(server);
    ending.wait(END_WITHIN, |it| it.signal.is_some() || it.has_output_ended);
    let status = ending.signal.map(|signal| 128 + signal).or_else(|| own_status.and_then(shell_status));
    status.map_or(0, |status| u8::try_from(status).unwrap_or(u8::MAX))
}

fn shell_status(status: ExitStatus) -> Option<i32> {
    status.code().or_else(|| Some(128 + status.signal()?))
}

struct Ending<'a> {
    inbox: &'a Receiver<Event>,
    signal: Option<i32>,
    has_output_ended: bool,
}

impl Ending<'_> {
    fn wait(&mut self, at_most: Duration, mut is_over: impl FnMut(&Self) -> bool) {
        let until = Instant::now() + at_most;
        while !is_over(self) {
            match self.inbox.recv_timeout(until.saturating_duration_since(Instant::now())) {
                Ok(Event::Signal(signal)) if signal != SIGCHLD => self.signal = Some(signal),
                Ok(Event::OutputEnded) => self.has_output_ended = true,
                Ok(_) => {}
                Err(_) => return,
            }
        }
    }
}
