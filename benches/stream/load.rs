//! The seeded input. Answers come in families of three on nested folders, and a proposal cites one
//! to three of a family: 60% are allowed, 10% denied and 30% inadmissible. None is held, so a
//! contender without authority's checks must grant the same things.

use fastrand::Rng;
use precedent::contract::Digest;
use serde_json::{Value, json};

use crate::support::records::{now_millis, stamp, with};

const DAY: i64 = 86_400_000;
pub const OWNERS: usize = 5000;
pub const REQUESTERS: usize = 97;
const FOLDERS: [&str; 2] = ["reports", "2026"];

#[derive(Clone, Copy)]
pub struct Load {
    pub answers: usize,
    /// Whether everything is one owner's answer to one requester.
    pub one_pair: bool,
    /// Whether every proposal is allowed.
    pub only_allows: bool,
    pub made_at: i64,
}

impl Load {
    pub fn new(answers: usize) -> Self {
        Self { answers, one_pair: false, only_allows: false, made_at: now_millis() }
    }

    /// Each answer with its key. Every tenth family is refused.
    pub fn answers(self) -> impl Iterator<Item = (String, Value)> {
        (0..self.answers).map(move |n| self.answer(n / 3, n % 3, (n / 3).is_multiple_of(10)))
    }

    /// Three refusals near each approved family. One is older, and its approvals have lifted it. One is newer, of
    /// another action. One is newer, of a file, which holds each proposal for the whole folder.
    pub fn near_refusals(self) -> impl Iterator<Item = (String, Value)> {
        let near = move |family: usize| {
            let file = json!(["projects", format!("project-{family}"), FOLDERS[0], FOLDERS[1], "salaries.csv"]);
            let changes = [
                (-DAY, "/key/purpose", json!("a trial")),
                (DAY, "/key/capabilities/0/actions", json!(["delete"])),
                (DAY, "/key/capabilities/0/resource/path", file),
            ];
            changes.into_iter().enumerate().map(move |(n, (later, field, value))| {
                let id = request_id(family, 5 + n);
                let (_, refusal) = Self { made_at: self.made_at + later, ..self }.answer(family, 2, true);
                (format!("tenant-1/{id}"), with(with(refusal, field, value), "/requestId", id))
            })
        };
        (0..self.answers / 3).filter(|family| !family.is_multiple_of(10)).flat_map(near)
    }

    /// The `n`th proposal. They are asked a millisecond apart, in the hours before the load was made.
    pub fn proposal(self, n: usize) -> Value {
        let mut rng = Rng::with_seed(n as u64);
        let kind = rng.u8(if self.only_allows { 4 } else { 0 }..10);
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
        let request = with(request, "/requestedAt", stamp(self.made_at - DAY / 4 + n as i64));
        json!({"request": request, "citedRequestIds": cited, "proposed": proposed, "marker": {"matcher": "jaccard-v3"}})
    }

    pub fn backlog(self, count: usize) -> impl Iterator<Item = Value> {
        (0..count).map(move |n| self.proposal(n))
    }

    fn key(self, family: usize, depth: usize) -> Value {
        let party = if self.one_pair { 0 } else { family };
        let project = format!("project-{family}");
        let path = [&["projects", &project], &FOLDERS[..depth]].concat();
        json!({
            "namespaceId": "tenant-1",
            "owner": {"kind": "human", "userId": format!("owner-{}", party % OWNERS)},
            "requester": {"kind": "agent", "agentId": format!("agent-{}", party % REQUESTERS)},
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
