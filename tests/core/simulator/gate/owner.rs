//! The owner's answers. Files in `docs` go by an approval of the folder, and files in `mail` by approvals for once.

use std::collections::HashSet;

use fastrand::Rng;
use precedent::contract::{CapabilityRequest, EscalationId};
use serde_json::{Value, json};

use crate::support::records::{ask, with};

pub const DOCS: [&str; 3] = ["docs/a", "docs/b", "docs/c"];
pub const MAIL: [&str; 3] = ["mail/a", "mail/b", "mail/c"];

pub fn reading(file: &str) -> Value {
    json!([{"resource": {"namespace": "files", "path": ask(file).path}, "actions": ["read"], "scope": "exact"}])
}

/// The file or folder that these capabilities are about.
pub fn place_of(capabilities: &Value) -> String {
    let path = capabilities[0]["resource"]["path"].as_array().unwrap();
    Vec::from_iter(path.iter().map(|segment| segment.as_str().unwrap())).join("/")
}

#[derive(Default)]
pub struct Owner {
    /// The page offers an escalation for approval only once.
    approved: HashSet<EscalationId>,
}

impl Owner {
    /// The caller dates it.
    pub fn any_answer(&mut self, rng: &mut Rng, requests: &[CapabilityRequest]) -> Option<Value> {
        let (docs, file) = (ask("docs"), ask(rng.choice(DOCS).unwrap()));
        match rng.u8(..40) {
            0..4 => Some(docs.approved()),
            4 => Some(docs.withdrawn()),
            5 => Some(file.refused()),
            6 | 7 => Some(file.withdrawn()),
            _ => self.answer_a_request(rng, requests),
        }
    }

    fn answer_a_request(&mut self, rng: &mut Rng, requests: &[CapabilityRequest]) -> Option<Value> {
        let file = *rng.choice(MAIL.iter().chain(&MAIL).chain(&DOCS).collect::<Vec<_>>()).unwrap();
        let asked = requests.iter().rfind(|it| place_of(&json!(it.capabilities)) == file)?;
        let request = json!(asked);
        let fields = ["namespaceId", "owner", "requester", "purpose", "capabilities"];
        let key = Value::from_iter(fields.map(|field| (field, request[field].clone())));
        let mut answer = json!({"outcome": "approved", "requestId": request["id"], "key": key,
            "metadata": {"precedent": {"closes": request["requestedAt"]}}});
        match rng.u8(..12) {
            0 => Some(with(answer, "/outcome", "refused")),
            1 => Some(with(answer, "/outcome", "withdrawn")),
            _ => {
                answer["capabilities"] = request["capabilities"].clone();
                answer["constraints"] = request["constraints"].clone();
                answer["metadata"]["precedent"] = json!({"grantFor": request["requestedAt"], "once": true});
                self.approved.insert(asked.escalation_id()).then_some(answer)
            }
        }
    }
}
