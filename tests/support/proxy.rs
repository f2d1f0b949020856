//! A loopback proxy between one instance and the broker, which a test can make fail.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub const PRODUCE: i16 = 0;
pub const JOIN_GROUP: i16 = 11;
pub const HEARTBEAT: i16 = 12;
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
}

type Rule = Arc<dyn Fn(i16, &[u8]) -> Fate + Send + Sync>;

struct Shared {
    rule: Mutex<Rule>,
    hits: AtomicUsize,
    closed: AtomicBool,
}

pub struct Proxy {
    port: u16,
    shared: Arc<Shared>,
}

impl Proxy {
    pub fn to(broker: &str) -> Self {
        let broker_port: u16 = broker.strip_prefix("127.0.0.1:").expect("a loopback broker").parse().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let rule: Rule = Arc::new(|_, _| Fate::Pass);
        let shared = Arc::new(Shared { rule: Mutex::new(rule), hits: 0.into(), closed: false.into() });
        let proxy = Self { port, shared: Arc::clone(&shared) };
        std::thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !shared.closed.load(Ordering::SeqCst)) {
                let shared = Arc::clone(&shared);
                std::thread::spawn(move || relay(&client, broker_port, port, &shared));
            }
        });
        proxy
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// Judges each request from now on by its API key and bytes.
    pub fn set(&self, rule: impl Fn(i16, &[u8]) -> Fate + Send + Sync + 'static) {
        self.shared.hits.store(0, Ordering::SeqCst);
        *self.shared.rule.lock().unwrap() = Arc::new(rule);
    }

    pub fn on(&self, api: i16, fate: Fate) {
        self.set(move |key, _| if key == api { fate } else { Fate::Pass });
    }

    pub fn heal(&self) {
        self.set(|_, _| Fate::Pass);
    }

    /// Waits until the rule has caught a request.
    #[track_caller]
    pub fn wait_hit(&self) {
        super::wait_until("the proxy to catch a request", || self.shared.hits.load(Ordering::SeqCst) > 0);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.closed.store(true, Ordering::SeqCst);
        self.set(|_, _| Fate::Cut);
        _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

fn relay(client: &TcpStream, broker_port: u16, own_port: u16, shared: &Shared) -> io::Result<()> {
    let broker = TcpStream::connect(("127.0.0.1", broker_port))?;
    client.set_nodelay(true)?;
    broker.set_nodelay(true)?;
    let muted = AtomicBool::new(false);
    let hang_up = || [client, &broker].map(|stream| stream.shutdown(Shutdown::Both));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            _ = replies(&broker, client, [broker_port, own_port], &muted);
            _ = hang_up();
        });
        _ = requests(client, &broker, shared, &muted);
        _ = hang_up();
    });
    Ok(())
}

fn requests(client: &TcpStream, mut broker: &TcpStream, shared: &Shared, muted: &AtomicBool) -> io::Result<()> {
    loop {
        let request = frame(client)?;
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
                fate => {
                    muted.fetch_or(fate == Fate::LoseReply, Ordering::SeqCst);
                    break;
                }
            }
        }
        broker.write_all(&request)?;
    }
}

/// Puts our port in place of the broker's wherever it names itself, so that clients stay with us.
fn replies(broker: &TcpStream, mut client: &TcpStream, ports: [u16; 2], muted: &AtomicBool) -> io::Result<()> {
    let [theirs, ours] = ports.map(|port| [&b"127.0.0.1"[..], &i32::from(port).to_be_bytes()].concat());
    loop {
        let mut reply = frame(broker)?;
        if muted.load(Ordering::SeqCst) {
            return Ok(());
        }
        // Metadata and coordinator replies name the broker near their start.
        if let Some(at) = reply.windows(theirs.len()).take(256).position(|window| window == theirs) {
            reply[at..at + ours.len()].copy_from_slice(&ours);
        }
        client.write_all(&reply)?;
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
