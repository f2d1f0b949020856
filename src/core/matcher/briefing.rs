//! What an outside matcher is told about one request, and the proposal that its reply amounts to.

use std::rc::Rc;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::within;
use crate::contract::{
    Answer, CapabilityRequest, Digest, EscalationId, Id, Invalid, List, MAX_CITATIONS, Marker, MatcherName, Proposal,
    Proposed, Region, V1, from_json, json_object, to_json,
};
use crate::evidence::{Answers, Evidence, Recorded, Stance, Standing, sort_newest_first};
use crate::signing::Keys;

/// A request, and some of its owner's standing answers.
pub struct Briefing<'a> {
    request: &'a CapabilityRequest,
    question: Digest,
    answers: Vec<Rc<Recorded>>,
    /// For reading the reply. The search for `answers` had its own, since one search can use up the limit on reading.
    evidence: Evidence<'a>,
}

#[derive(Serialize)]
struct BriefingFields<'a> {
    version: V1,
    id: EscalationId,
    request: &'a CapabilityRequest,
    answers: Vec<Shown>,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    answer: Answer,
    identical: bool,
    contains: bool,
}

#[derive(Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
struct ReplyFields {
    id: EscalationId,
    cited_request_ids: Option<List<Id, 0, MAX_CITATIONS>>,
    proposed: Option<Proposed>,
}
json_object!(read ReplyFields);

impl<'a> Briefing<'a> {
    /// Chooses up to `limit` answers. First come the latest to the identical question, then those about the request's
    /// paths, then the newest to this requester, and then the newest to anyone.
    pub fn new(request: &'a CapabilityRequest, answers: &'a Answers, keys: Option<&'a Keys>, limit: usize) -> Self {
        let (evidence, question) = (Evidence::new(answers, keys), request.key_digest());
        let identical = evidence.latest_to_question(question).into_iter().filter_map(|standing| match standing {
            Standing::Sure(answer) => Some(answer),
            Standing::Absent | Standing::Doubtful(_) => None,
        });
        // Each stance has a share, so that many approvals can't crowd out the refusals.
        let share = limit.div_ceil(4);
        let regions: Vec<_> = request.capabilities.iter().map(|it| Region::of(it, &request.owner)).collect();
        let near = |stance| {
            let evidence = &evidence;
            regions.iter().flat_map(move |region| {
                let overlaps = move |it: &Rc<Recorded>| {
                    it.key
                        .capabilities
                        .iter()
                        .any(|asked| !Region::refused(asked, &it.key.owner).overlap(region).is_empty())
                };
                evidence.near(stance, request.into(), region).filter(overlaps)
            })
        };
        let newest = |requester| evidence.newest((&request.namespace_id, &request.owner), requester, limit);
        let mut seen = HashSet::default();
        let mut chosen: Vec<_> = identical
            .chain(within::containing(request, &evidence).take(share))
            .chain(near(Stance::Refuses).take(share))
            .chain(near(Stance::Withholds).take(share))
            .chain(newest(Some(&request.requester)))
            .chain(newest(None))
            .filter(|answer| seen.insert(answer.request_id.clone()))
            .take(limit)
            .collect();
        sort_newest_first(&mut chosen);
        Self { request, question, answers: chosen, evidence: Evidence::new(answers, keys) }
    }

    /// One line of JSON, without its line break.
    pub fn to_json(&self) -> Vec<u8> {
        let show = |answer: &Rc<Recorded>| Shown {
            answer: Answer { attestation: None, metadata: None, ..Answer::clone(answer) },
            identical: answer.is_to_question(self.question),
            contains: within::contains(answer, self.request),
        };
        let (request, answers) = (self.request, self.answers.iter().map(show).collect());
        escape_line_breaks(to_json(&BriefingFields { version: V1::V1, id: request.escalation_id(), request, answers }))
    }

    /// The proposal in `matcher`'s reply, if it makes one.
    pub fn read_reply(&self, reply: &[u8], matcher: &MatcherName) -> Result<Option<Proposal>, Invalid> {
        // Some runtimes start their output with a byte-order mark.
        let reply = reply.strip_prefix("\u{feff}".as_bytes()).unwrap_or(reply);
        let ReplyFields { id, cited_request_ids, proposed } = from_json(reply)?;
        // A stray line would otherwise shift every later reply on to the wrong request.
        if id != self.request.escalation_id() {
            return Err(Invalid::new("$.id", "is not the id of the request that was asked about"));
        }
        let cited_request_ids = cited_request_ids.unwrap_or_default();
        let proposed = match (proposed, cited_request_ids.is_empty()) {
            (None, true) => return Ok(None),
            (None, false) => {
                return Err(Invalid::new("$.proposed", "a reply that cites answers must propose something"));
            }
            (Some(_), true) => return Err(Invalid::new("$.citedRequestIds", "a proposal must cite an answer")),
            (Some(proposed), false) => proposed,
        };
        let version =
            |id: &Id| Some((id.clone(), self.evidence.standing(&self.request.namespace_id, id).answer()?.version()));
        Ok(Some(Proposal {
            request: self.request.clone(),
            cited_versions: Some(cited_request_ids.iter().filter_map(version).collect()),
            cited_request_ids,
            proposed,
            marker: Marker { matcher: matcher.clone() },
            trace_id: None,
            proposed_at: None,
        }))
    }
}

/// JSON allows these three unescaped in a string, but some readers of lines split at them.
fn escape_line_breaks(json: Vec<u8>) -> Vec<u8> {
    if json.is_ascii() {
        return json;
    }
    let text = String::from_utf8_lossy(&json);
    text.replace('\u{85}', r"\u0085").replace('\u{2028}', r"\u2028").replace('\u{2029}', r"\u2029").into_bytes()
}
