//! One row for each proposal, as JSON lines or CSV.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use precedent::contract::{EscalationId, Id, Proposal, Timestamp, V1};
use precedent::engine::Span;
use serde::Serialize;

use super::ReplayError;
use super::input::{HumanAnswer, SpooledProposal};
use super::score::{Assessment, Score};
use crate::infra::files::Spool;
use crate::infra::terminal::{spreadsheet, spreadsheet_text};

/// Where rows go: either, both or neither.
#[derive(Default)]
pub struct Rows<'a> {
    json: Option<&'a mut dyn Write>,
    csv: Option<csv::Writer<&'a mut dyn Write>>,
}

/// Rows as they are judged, each with its place in time order.
pub(super) struct UnsortedRows(Mutex<(Spool, Vec<(usize, Span)>)>);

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
        let mut csv = csv.map(spreadsheet).transpose()?;
        if let Some(csv) = &mut csv {
            csv.write_record(COLUMNS)?;
        }
        Ok(Self { json, csv })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.csv.as_mut().map_or(Ok(()), csv::Writer::flush)
    }

    /// Where to keep the rows until all are known, if any are wanted.
    pub(super) fn unsorted(&self) -> Result<Option<UnsortedRows>, ReplayError> {
        let spool = (self.json.is_some() || self.csv.is_some()).then(Spool::new).transpose()?;
        Ok(spool.map(|spool| UnsortedRows(Mutex::new((spool, Vec::new())))))
    }

    pub(super) fn write(&mut self, unsorted: UnsortedRows) -> Result<(), ReplayError> {
        let (spool, mut places) = unsorted.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        places.sort_by_key(|&(index, _)| index);
        places.into_iter().try_for_each(|(_, span)| self.write_one(&spool.json(span)?).map_err(ReplayError::Rows))
    }

    fn write_one(&mut self, row: &[u8]) -> io::Result<()> {
        if let Some(json) = &mut self.json {
            json.write_all(row)?;
            json.write_all(b"\n")?;
        }
        if let Some(csv) = &mut self.csv {
            let fields: serde_json::Value = serde_json::from_slice(row)?;
            csv.write_record(COLUMNS.map(|column| fields.get(column).map(cell).unwrap_or_default()))?;
        }
        Ok(())
    }
}

impl UnsortedRows {
    pub fn add(
        &self,
        index: usize,
        proposed: &SpooledProposal,
        proposal: &Proposal,
        assessment: &Assessment,
        human: Option<HumanAnswer>,
    ) -> Result<(), ReplayError> {
        let row = ProposalRow::new(proposed, proposal, assessment, human);
        let (spool, places) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        places.push((index, spool.put(&row)?));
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
            proposed: if proposal.proposed == precedent::contract::Proposed::Deny { "deny" } else { "allow" },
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
