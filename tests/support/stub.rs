//! An HTTP server on loopback that replies as a test says. It stands in for a gate or a model.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    /// Its first line and its headers.
    pub head: String,
    pub body: Value,
    /// The body as it came, for one that is not JSON.
    pub text: String,
}

pub struct Stub {
    pub port: u16,
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Stub {
    /// `reply` gives the status and the body, and may take its time.
    pub fn start(reply: impl Fn(&Request) -> (u16, String) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::new((reply, Arc::clone(&requests)));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let shared = Arc::clone(&shared);
                std::thread::spawn(move || {
                    let (reply, requests) = &*shared;
                    let request = read_request(&stream)?;
                    requests.lock().unwrap().push(request.clone());
                    let (status, body) = reply(&request);
                    let is_events = body.starts_with("event:") || body.starts_with("data:");
                    let kind = if is_events { "text/event-stream" } else { "application/json" };
                    let head = format!("content-type: {kind}\r\ncontent-length: {}\r\nconnection: close", body.len());
                    stream.write_all(format!("HTTP/1.1 {status} Stub\r\n{head}\r\n\r\n{body}").as_bytes()).ok()
                });
            }
        });
        Self { port, url: format!("http://127.0.0.1:{port}"), requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

/// A reply as the gate gives it.
pub fn gate_reply(outcome: &str) -> (u16, String) {
    let url = "https://review.example.com/requests/esc-1";
    (200, serde_json::json!({"outcome": outcome, "reason": format!("It is {outcome}."), "url": url}).to_string())
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).ok().filter(|length| *length > 0)?;
    }
    let length = head.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    Some(Request {
        head,
        body: serde_json::from_slice(&body).unwrap_or_default(),
        text: String::from_utf8_lossy(&body).into(),
    })
}
