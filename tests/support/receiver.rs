//! A webhook's receiver on loopback. It can stand in for Slack or Teams, as their manuals describe them.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::wait_for;

/// Whoever knows this part of the URL can post.
pub const SECRET_PATH: &str = "/services/T000/B000/hunter2";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reply {
    Status(u16),
    /// A 429, with `Retry-After` in seconds.
    Throttle(u64),
    /// None, until the sender gives up.
    Hang,
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub headers: HashMap<String, String>,
    pub body: String,
    pub at: Instant,
    pub reply: Reply,
}

impl Delivery {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub fn id(&self) -> &str {
        &self.headers["webhook-id"]
    }
}

pub struct Receiver {
    pub url: String,
    deliveries: Arc<Mutex<Vec<Delivery>>>,
}

impl Receiver {
    /// `reply` gets a body, and the deliveries before it.
    pub fn start(reply: impl Fn(&Value, &[Delivery]) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, deliveries) = (format!("http://{}{SECRET_PATH}", listener.local_addr().unwrap()), Arc::default());
        let shared = Arc::new((reply, Arc::clone(&deliveries)));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = Arc::clone(&shared);
                std::thread::spawn(move || serve(&stream, &shared.0, &shared.1));
            }
        });
        Self { url, deliveries }
    }

    pub fn failing_once() -> Self {
        Self::start(|_, before| Reply::Status(if before.is_empty() { 503 } else { 200 }))
    }

    /// It takes a message a second, after a short burst. It also throttles the first, as if others had just posted.
    pub fn slack() -> Self {
        Self::start(|body, before| match before.iter().filter(|it| it.at.elapsed() < Duration::from_secs(1)).count() {
            _ if !body["text"].is_string() => Reply::Status(400),
            _ if before.is_empty() => Reply::Throttle(3),
            0..3 => Reply::Status(200),
            _ => Reply::Throttle(30),
        })
    }

    /// A workflow, which takes only Adaptive Cards.
    pub fn teams() -> Self {
        Self::start(|body, _| {
            let attachment = &body["attachments"][0];
            let is_card = body["type"] == "message"
                && attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
                && attachment["content"]["type"] == "AdaptiveCard";
            Reply::Status(if is_card { 202 } else { 400 })
        })
    }

    pub fn deliveries(&self) -> Vec<Delivery> {
        self.deliveries.lock().unwrap().clone()
    }

    /// The ids of those that it took, in order.
    pub fn accepted(&self) -> Vec<String> {
        self.deliveries().iter().filter(|it| is_accepted(it)).map(|it| it.id().to_owned()).collect()
    }

    /// The first that it took with this in its id or its body.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> Delivery {
        let has_it = |it: &Delivery| is_accepted(it) && (it.id().contains(text) || it.body.contains(text));
        wait_for(&format!("an announcement with {text:?}"), || self.deliveries().into_iter().find(has_it))
    }
}

fn is_accepted(delivery: &Delivery) -> bool {
    matches!(delivery.reply, Reply::Status(200..300))
}

fn serve(
    mut stream: &TcpStream,
    reply: &impl Fn(&Value, &[Delivery]) -> Reply,
    deliveries: &Mutex<Vec<Delivery>>,
) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let lines = (&mut reader).lines().map_while(Result::ok).skip(1).take_while(|line| !line.is_empty());
    let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_owned(), value.to_owned()));
    let (headers, mut body) = (HashMap::from_iter(lines.filter_map(header)), String::new());
    (&mut reader).take(headers.get("content-length")?.parse().ok()?).read_to_string(&mut body).ok()?;
    let json = serde_json::from_str(&body).ok()?;
    let mut deliveries = deliveries.lock().unwrap();
    let reply = reply(&json, &deliveries);
    deliveries.push(Delivery { headers, body, at: Instant::now(), reply });
    drop(deliveries);
    let head = match reply {
        Reply::Status(status) => format!("{status} -"),
        Reply::Throttle(seconds) => format!("429 -\r\nRetry-After: {seconds}"),
        Reply::Hang => return reader.read(&mut [0]).ok().map(drop),
    };
    write!(stream, "HTTP/1.1 {head}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n").ok()
}
