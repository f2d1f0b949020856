//! One row for each proposal, as JSON lines or CSV.

use std::io::{self, Write};

use serde::Serialize;

use super::input::{HumanAnswer, SpooledProposal};
use super::score::{Assessment, Score};
use crate::contract::{EscalationId, Id, Proposal, Timestamp, V1};
use crate::terminal::spreadsheet_text;

/// Where rows go: either, both or neither.
#[derive(Default)]
pub struct Rows<'a> {
    json: Option<&'a mut dyn Write>,
    csv: Option<csv::Writer<&'a mut dyn Write>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ProposalRow<'a> {
    version: V1,
    line: u64,
    judged_at: Timestamp,
    matcher: &'a str,
    escalation_id: EscalationId,
    namespace_id: &'a str,
    request_id: &'a str,
    requested_at: Timestamp,
    owner: String,
    requester: String,
    purpose: &'a str,
    asked: String,
    proposed: &'static str,
    cited_request_ids: &'a [Id],
    outcome: &'static str,
    reasons: Vec<&'static str>,
    why: String,
    human: Option<&'static str>,
    human_decided_at: Option<Timestamp>,
    score: Option<Score>,
}

const COLUMNS: [&str; 20] = [
    "version",
    "line",
    "judgedAt",
    "matcher",
    "escalationId",
    "namespaceId",
    "requestId",
    "requestedAt",
    "owner",
    "requester",
    "purpose",
    "asked",
    "proposed",
    "citedRequestIds",
    "outcome",
    "reasons",
    "why",
    "human",
    "humanDecidedAt",
    "score",
];

impl<'a> Rows<'a> {
    /// Writes the CSV's header at once.
    pub fn new(json: Option<&'a mut dyn Write>, csv: Option<&'a mut dyn Write>) -> io::Result<Self> {
        let mut csv = csv.map(csv::Writer::from_writer);
        csv.iter_mut().try_for_each(|csv| csv.write_record(COLUMNS))?;
        Ok(Self { json, csv })
    }

    /// Writes what is still buffered.
    pub fn finish(mut self) -> io::Result<()> {
        self.csv.iter_mut().try_for_each(csv::Writer::flush)
    }

    pub(super) fn write(
        &mut self,
        proposed: &SpooledProposal,
        proposal: &Proposal,
        assessment: &Assessment,
        human: Option<HumanAnswer>,
    ) -> io::Result<()> {
        if self.json.is_none() && self.csv.is_none() {
            return Ok(());
        }
        let row = ProposalRow::new(proposed, proposal, assessment, human);
        if let Some(json) = &mut self.json {
            serde_json::to_writer(&mut *json, &row)?;
            json.write_all(b"\n")?;
        }
        if let Some(csv) = &mut self.csv {
            let fields = serde_json::to_value(&row)?;
            csv.write_record(COLUMNS.map(|column| fields.get(column).map(cell).unwrap_or_default()))?;
        }
        Ok(())
    }
}

impl<'a> ProposalRow<'a> {
    fn new(
        proposed: &SpooledProposal,
        proposal: &'a Proposal,
        assessment: &Assessment,
        human: Option<HumanAnswer>,
    ) -> Self {
        let request = &proposal.request;
        let (outcome, reasons, why, mark, human) = match assessment {
            // The answer that is left may belong to a later escalation.
            Assessment::Lost(loss) => ("lost_history", vec![loss.into()], loss.describe().to_owned(), None, None),
            Assessment::Judged(verdict, mark) => {
                (verdict.outcome.name(), verdict.outcome.reasons(), verdict.why(), *mark, human)
            }
        };
        Self {
            version: V1::V1,
            line: proposed.line,
            judged_at: proposed.at,
            matcher: proposal.matcher().handle(),
            escalation_id: request.escalation_id(),
            namespace_id: &request.namespace_id,
            request_id: &request.id,
            requested_at: request.requested_at,
            owner: request.owner.to_string(),
            requester: request.requester.to_string(),
            purpose: &request.purpose,
            asked: request.capabilities.to_string(),
            proposed: if proposal.proposed == crate::contract::Proposed::Deny { "deny" } else { "allow" },
            cited_request_ids: &proposal.cited_request_ids,
            outcome,
            reasons,
            why,
            human: human.map(|said| if said.approved.is_some() { "approved" } else { "refused" }),
            human_decided_at: human.map(|said| said.decided_at),
            score: mark.map(|mark| mark.score),
        }
    }
}

/// A value as text that no spreadsheet will run as a formula.
fn cell(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::Null => String::new(),
        serde_json::Value::String(text) => spreadsheet_text(text),
        serde_json::Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}
