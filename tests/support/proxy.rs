//! A loopback proxy between one instance and the brokers, which a test can make slow or fail.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::Scope;
use std::time::{Duration, Instant};

pub const PRODUCE: i16 = 0;
pub const FETCH: i16 = 1;
pub const METADATA: i16 = 3;
pub const OFFSET_FETCH: i16 = 9;
pub const JOIN_GROUP: i16 = 11;
pub const HEARTBEAT: i16 = 12;
pub const CREATE_TOPICS: i16 = 19;
pub const INIT_PRODUCER_ID: i16 = 22;
pub const ADD_OFFSETS_TO_TXN: i16 = 25;
pub const END_TXN: i16 = 26;
pub const TXN_OFFSET_COMMIT: i16 = 28;

/// What becomes of one request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Pass,
    /// The connection closes before the broker hears of it.
    Cut,
    /// The broker acts on it, and the client never hears.
    LoseReply,
    /// It waits until the rule changes its mind.
    Delay,
    /// For an OffsetFetch: the reply is that of a broker which is no longer the group's coordinator.
    NotCoordinator,
}

/// What is to become of one connection's replies.
#[derive(Default)]
struct Tampering {
    muted: AtomicBool,
    /// The version of each OffsetFetch that is to fail, by its correlation id.
    failing: Mutex<HashMap<Vec<u8>, u8>>,
}

type Rule = Arc<dyn Fn(i16, &[u8]) -> Fate + Send + Sync>;

struct Shared {
    /// Each broker's port, and ours for it.
    ports: Vec<[u16; 2]>,
    rule: Mutex<Rule>,
    latency: Mutex<Duration>,
    hides_topic_ids: AtomicBool,
    hits: AtomicUsize,
    closed: AtomicBool,
}

pub struct Proxy(Arc<Shared>);

impl Proxy {
    /// `brokers` is every broker of the cluster, with commas between.
    pub fn to(brokers: &str) -> Self {
        let listen = |broker: &str| {
            let theirs: u16 = broker.strip_prefix("127.0.0.1:").expect("a loopback broker").parse().unwrap();
            (theirs, TcpListener::bind("127.0.0.1:0").unwrap())
        };
        let listeners: Vec<_> = brokers.split(',').map(listen).collect();
        let shared = Arc::new(Shared {
            ports: listeners.iter().map(|(theirs, ours)| [*theirs, ours.local_addr().unwrap().port()]).collect(),
            rule: Mutex::new(Arc::new(|_, _| Fate::Pass)),
            latency: Mutex::default(),
            hides_topic_ids: false.into(),
            hits: 0.into(),
            closed: false.into(),
        });
        for (broker_port, listener) in listeners {
            let shared = Arc::clone(&shared);
            std::thread::spawn(move || {
                for client in listener.incoming().flatten().take_while(|_| !shared.closed.load(Ordering::SeqCst)) {
                    let shared = Arc::clone(&shared);
                    std::thread::spawn(move || relay(&client, broker_port, &shared));
                }
            });
        }
        Self(shared)
    }

    pub fn address(&self) -> String {
        self.0.ports.iter().map(|[_, ours]| format!("127.0.0.1:{ours}")).collect::<Vec<_>>().join(",")
    }

    /// Judges each request from now on by its API key and bytes.
    pub fn set(&self, rule: impl Fn(i16, &[u8]) -> Fate + Send + Sync + 'static) {
        self.0.hits.store(0, Ordering::SeqCst);
        *self.0.rule.lock().unwrap() = Arc::new(rule);
    }

    pub fn on(&self, api: i16, fate: Fate) {
        self.set(move |key, _| if key == api { fate } else { Fate::Pass });
    }

    pub fn heal(&self) {
        self.set(|_, _| Fate::Pass);
    }

    /// Makes every request and every reply take this long to arrive.
    pub fn set_latency(&self, each_way: Duration) {
        *self.0.latency.lock().unwrap() = each_way;
    }

    /// Makes the broker seem too old for topic ids to each new connection, or stop doing so.
    pub fn hide_topic_ids(&self, hide: bool) {
        self.0.hides_topic_ids.store(hide, Ordering::SeqCst);
    }

    /// Waits until the rule has caught a request.
    #[track_caller]
    pub fn wait_hit(&self) {
        super::wait_until("the proxy to catch a request", || self.0.hits.load(Ordering::SeqCst) > 0);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.0.closed.store(true, Ordering::SeqCst);
        self.set(|_, _| Fate::Cut);
        self.0.ports.iter().for_each(|&[_, ours]| _ = TcpStream::connect(("127.0.0.1", ours)));
    }
}

fn relay(client: &TcpStream, broker_port: u16, shared: &Shared) -> io::Result<()> {
    let broker = &TcpStream::connect(("127.0.0.1", broker_port))?;
    client.set_nodelay(true)?;
    broker.set_nodelay(true)?;
    let tampering = &Tampering::default();
    let hang_up = || _ = [client, broker].map(|stream| stream.shutdown(Shutdown::Both));
    std::thread::scope(|scope| {
        let [from_client, from_broker] = [client, broker].map(|stream| arrivals(scope, stream, shared));
        scope.spawn(move || {
            _ = replies(from_broker, client, shared, tampering);
            hang_up();
        });
        _ = requests(from_client, broker, shared, tampering);
        hang_up();
    });
    Ok(())
}

/// The frames that come from `stream`, each once the link's latency has passed.
fn arrivals<'a>(
    scope: &'a Scope<'a, '_>,
    stream: &'a TcpStream,
    shared: &'a Shared,
) -> impl Iterator<Item = Vec<u8>> + use<> {
    let (sender, receiver) = mpsc::channel();
    scope.spawn(move || {
        while let Ok(frame) = frame(stream) {
            _ = sender.send((Instant::now() + *shared.latency.lock().unwrap(), frame));
        }
    });
    receiver.into_iter().map(|(due, frame)| {
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        frame
    })
}

fn requests(
    frames: impl Iterator<Item = Vec<u8>>,
    mut broker: &TcpStream,
    shared: &Shared,
    Tampering { muted, failing }: &Tampering,
) -> io::Result<()> {
    for request in frames {
        let judge = || {
            let rule = Arc::clone(&shared.rule.lock().unwrap());
            let fate = rule(i16::from_be_bytes([request[4], request[5]]), &request);
            shared.hits.fetch_add(usize::from(fate != Fate::Pass), Ordering::SeqCst);
            fate
        };
        loop {
            match judge() {
                Fate::Delay => std::thread::sleep(Duration::from_millis(10)),
                Fate::Cut => return Ok(()),
                Fate::NotCoordinator => {
                    failing.lock().unwrap().insert(request[8..12].to_vec(), request[7]);
                    break;
                }
                fate => {
                    muted.fetch_or(fate == Fate::LoseReply, Ordering::SeqCst);
                    break;
                }
            }
        }
        broker.write_all(&request)?;
    }
    Ok(())
}

/// Puts our ports in place of the brokers' wherever they are named, so that clients stay with us.
fn replies(
    frames: impl Iterator<Item = Vec<u8>>,
    mut client: &TcpStream,
    shared: &Shared,
    Tampering { muted, failing }: &Tampering,
) -> io::Result<()> {
    const EDGE: usize = 256;
    let address = |port: u16| [&b"127.0.0.1"[..], &i32::from(port).to_be_bytes()].concat();
    let addresses: Vec<_> = shared.ports.iter().map(|ports| ports.map(address)).collect();
    for (index, mut reply) in frames.enumerate().take_while(|_| !muted.load(Ordering::SeqCst)) {
        // Metadata and coordinator replies name brokers near their start, and others name a new leader at their end.
        for edge in [0..reply.len().min(EDGE), reply.len().saturating_sub(EDGE)..reply.len()] {
            addresses.iter().for_each(|[theirs, ours]| replace(&mut reply[edge.clone()], theirs, ours));
        }
        if index == 0 && shared.hides_topic_ids.load(Ordering::SeqCst) {
            cap_versions(&mut reply);
        }
        if let Some(version) = failing.lock().unwrap().remove(&reply[4..8]) {
            fail_offset_fetch(&mut reply, version);
        }
        client.write_all(&reply)?;
    }
    Ok(())
}

/// Leaves an OffsetFetch reply of version 6 or later with no topics, and the error NOT_COORDINATOR.
fn fail_offset_fetch(reply: &mut Vec<u8>, version: u8) {
    // From version 8 they are in a list of groups, after the group's name.
    let (topics_at, tags) = if version >= 8 { (14 + usize::from(reply[14]), 2) } else { (13, 1) };
    reply.truncate(topics_at);
    reply.extend([1, 0, 16].into_iter().chain(vec![0; tags]));
    let size = reply.len() as u32 - 4;
    reply[..4].copy_from_slice(&size.to_be_bytes());
}

fn replace(bytes: &mut [u8], old: &[u8], new: &[u8]) {
    if let Some(at) = bytes.windows(old.len()).position(|window| window == old) {
        bytes[at..at + new.len()].copy_from_slice(new);
    }
}

/// Lowers what an ApiVersions reply of version 3 offers to the last versions that name topics by name.
fn cap_versions(reply: &mut [u8]) {
    let count = usize::from(reply[10] - 1);
    for entry in reply[11..].chunks_exact_mut(7).take(count) {
        // Produce, Fetch, Metadata, OffsetCommit and OffsetFetch.
        if let Some((_, newest)) =
            [(0, 9), (1, 12), (3, 9), (8, 8), (9, 8)].into_iter().find(|(api, _)| entry[1] == *api)
        {
            entry[5] = entry[5].min(newest);
        }
    }
}

fn frame(mut stream: &TcpStream) -> io::Result<Vec<u8>> {
    let mut size = [0; 4];
    stream.read_exact(&mut size)?;
    let mut frame = vec![0; 4 + u32::from_be_bytes(size) as usize];
    frame[..4].copy_from_slice(&size);
    stream.read_exact(&mut frame[4..])?;
    Ok(frame)
}
