//! The seeded input. Answers come in families of three on nested folders, and a proposal cites one
//! to three of a family: 60% are allowed, 10% denied and 30% inadmissible. None is held, so a
//! contender without authority's checks must grant the same things.

use fastrand::Rng;
use precedent::contract::Digest;
use serde_json::{Value, json};

use crate::support::records::{now_millis, stamp, with};

const DAY: i64 = 86_400_000;
const FOLDERS: [&str; 2] = ["reports", "2026"];

#[derive(Clone, Copy)]
pub struct Load {
    pub answers: usize,
    /// Whether everything is one owner's answer to one requester.
    pub one_owner: bool,
    pub made_at: i64,
}

impl Load {
    pub fn new(answers: usize) -> Self {
        Self { answers, one_owner: false, made_at: now_millis() }
    }

    /// Each answer with its key. Every tenth family is refused.
    pub fn answers(self) -> impl Iterator<Item = (String, Value)> {
        (0..self.answers).map(move |n| self.answer(n / 3, n % 3, (n / 3).is_multiple_of(10)))
    }

    /// Refusals of folders that no proposal asks for, newer than every approval.
    pub fn later_refusals(self, count: usize) -> impl Iterator<Item = (String, Value)> {
        let later = Self { made_at: self.made_at + DAY, ..self };
        (0..count).map(move |n| later.answer(self.answers + n, n % 3, true))
    }

    /// The `n`th proposal, asked at `requested_at`.
    pub fn proposal(self, n: usize, requested_at: i64) -> Value {
        let mut rng = Rng::with_seed(n as u64);
        let kind = rng.u8(..10);
        let family = rng.usize(..self.answers / 30) * 10 + if kind == 0 { 0 } else { rng.usize(1..10) };
        let mut cited: Vec<_> = (0..3).rev().take(rng.usize(1..=3)).map(|depth| request_id(family, depth)).collect();
        let mut request = with(self.key(family, 2), "/id", request_id(family, 2));
        if rng.bool() {
            let path = request.pointer_mut("/capabilities/0/resource/path").unwrap();
            path.as_array_mut().unwrap().push(format!("file-{n}.csv").into());
            request = with(request, "/id", request_id(n, 3));
        }
        let mut proposed = json!({"allowed": true, "capabilities": request["capabilities"]});
        match kind {
            0 => proposed = json!({"allowed": false}),
            1 | 2 => proposed["capabilities"][0]["actions"] = json!(["read", "delete"]),
            3 => *cited.last_mut().unwrap() = request_id(n, 4),
            _ => {}
        }
        let request = with(request, "/requestedAt", stamp(requested_at));
        json!({"request": request, "citedRequestIds": cited, "proposed": proposed, "marker": {"matcher": "jaccard-v3"}})
    }

    /// Proposals asked a millisecond apart, in the hours before the load was made.
    pub fn backlog(self, count: usize) -> impl Iterator<Item = Value> {
        (0..count).map(move |n| self.proposal(n, self.made_at - DAY / 4 + n as i64))
    }

    fn key(self, family: usize, depth: usize) -> Value {
        let party = if self.one_owner { 0 } else { family };
        let project = format!("project-{family}");
        let path = [&["projects", &project], &FOLDERS[..depth]].concat();
        json!({
            "namespaceId": "tenant-1",
            "owner": {"kind": "human", "userId": format!("owner-{}", party % 5000)},
            "requester": {"kind": "agent", "agentId": format!("agent-{}", party % 97)},
            "purpose": "quarterly reporting",
            "capabilities": [{"resource": {"namespace": "files", "path": path}, "actions": ["read", "search"], "scope": "descendants"}],
        })
    }

    fn answer(self, family: usize, depth: usize, refused: bool) -> (String, Value) {
        let (id, key) = (request_id(family, depth), self.key(family, depth));
        let decided_at = stamp(self.made_at - 30 * DAY + family as i64);
        let mut answer =
            json!({"outcome": "refused", "requestId": id, "decidedAt": decided_at, "decidedBy": key["owner"]});
        if !refused {
            answer["outcome"] = "approved".into();
            answer["capabilities"] = key["capabilities"].clone();
            // Within the default lifetime of a grant, which the peer does not know of.
            answer["constraints"] = json!({"expiresAt": stamp(self.made_at + DAY / 2 + depth as i64 * 1000)});
        }
        (format!("tenant-1/{id}"), with(answer, "/key", key))
    }
}

fn request_id(family: usize, depth: usize) -> String {
    format!("capreq-{}", Digest::of(format!("{family}/{depth}").as_bytes()))
}
