//! Validity at execution: is everything that a grant rested on still true?

use serde::{Deserialize, Serialize};

use super::Circumstances;
use super::again::{holds_against_decision, ordered};
use crate::contract::{
    Address, Approval, AutoDecided, Basis, Capabilities, CapabilityGrant, Cause, Constraints, EscalationId,
    GrantMetadata, Id, LedgerEntry, LedgerFormat, Match, Timestamp,
};

/// A grant as a host holds it, which may have kept less than was issued.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HeldGrant {
    /// `grant-` and its escalation's digits, unless the host named it itself.
    pub id: String,
    /// The tenant in which its cited answers are looked up.
    pub namespace_id: Id,
    /// The requester, who may use it.
    pub subject: Address,
    /// The owner, in whose name it was issued.
    pub issuer: Address,
    /// What it allows. A host may have cut this down.
    pub capabilities: Capabilities,
    /// When, what for and how often it may be used.
    pub constraints: Constraints,
    /// When it was decided.
    pub issued_at: Timestamp,
    /// When the host's store ended it.
    pub revoked_at: Option<Timestamp>,
    /// Who decided it, and on what.
    pub metadata: Option<HeldMetadata>,
}

/// As much of [`GrantMetadata`] as a host has kept.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HeldMetadata {
    /// R4's marker.
    pub auto_decided: Option<AutoDecided>,
    /// The question, and the evidence as it stood.
    pub basis: Option<Basis>,
    /// Who approved a human's grant.
    pub decided_by: Option<Address>,
}

impl From<CapabilityGrant> for HeldGrant {
    fn from(grant: CapabilityGrant) -> Self {
        let CapabilityGrant { id, namespace_id, subject, issuer, capabilities, constraints, issued_at, metadata } =
            grant;
        let GrantMetadata { auto_decided, basis, decided_by } = metadata;
        let metadata = Some(HeldMetadata { auto_decided, basis: Some(basis), decided_by });
        Self { id, namespace_id, subject, issuer, capabilities, constraints, issued_at, revoked_at: None, metadata }
    }
}

/// Whether a grant may be used now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Recheck {
    /// True if there is no reason.
    pub ok: bool,
    /// What has changed, or can't be shown, in sentences.
    pub reasons: Vec<String>,
}

impl FromIterator<String> for Recheck {
    fn from_iter<I: IntoIterator<Item = String>>(found: I) -> Self {
        let mut reasons = Vec::new();
        for reason in found {
            if !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        Self { ok: reasons.is_empty(), reasons }
    }
}

/// Judges a grant again, as the service does before it revokes one.
///
/// It also fails where the service would only wait: while a record that may be the owner's, or an operator's, can't
/// be read. With [`Circumstances::ledger`] it checks that the grant is as it was issued, and was not revoked.
///
/// ```
/// use precedent::authority::{Circumstances, HeldGrant, Rules, recheck};
/// use precedent::contract::from_json;
/// use precedent::evidence::Answers;
///
/// let grant: HeldGrant = from_json(br#"{"id": "g1", "namespaceId": "shop", "constraints": {},
///     "subject": {"kind": "agent", "agentId": "bot"}, "issuer": {"kind": "human", "userId": "ann"},
///     "capabilities": [{"resource": {"namespace": "files", "path": []}, "actions": ["read"], "scope": "exact"}],
///     "issuedAt": "2026-09-02T09:00:00Z",
///     "metadata": {"autoDecided": {"matcher": "v3", "citedRequestIds": ["a1"], "match": "exact"}}}"#)?;
/// let (answers, rules) = (Answers::default(), Rules::default());
/// let check = recheck(&grant, &Circumstances::new(&answers, &rules, "2026-09-03T09:00:00Z".parse()?));
/// assert!(!check.ok);
/// assert_eq!(check.reasons, ["The cited answer to a1 was deleted."]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn recheck(grant: &HeldGrant, circumstances: &Circumstances) -> Recheck {
    let mut reasons = Vec::from_iter(grant.revoked_at.map(|at| format!("The grant was revoked at {at}.")));
    match as_entry(grant, circumstances) {
        Err(unknown) => reasons.extend(unknown),
        Ok(mut entry) => {
            reasons.extend(compare_with_ledger(&mut entry, grant, circumstances));
            reasons.extend(what_has_changed(&entry, circumstances));
        }
    }
    reasons.into_iter().collect()
}

/// Why the grant of a ledger entry may not be used at this moment.
pub(crate) fn against_use(entry: &LedgerEntry, circumstances: &Circumstances) -> Option<String> {
    let starts_at = entry.granted.as_ref().and_then(|granted| granted.constraints.window.not_before());
    if entry.live_until() <= circumstances.now || starts_at > Some(circumstances.now) {
        return Some("The grant is revoked, has run out or has not begun.".into());
    }
    what_has_changed(entry, circumstances).next()
}

fn what_has_changed(entry: &LedgerEntry, circumstances: &Circumstances) -> impl Iterator<Item = String> + use<> {
    let order = ordered(entry, circumstances).map(|order| match order.cause {
        Cause::MatcherRevoked => {
            format!("The matcher {} was rolled back by {}.", entry.matcher().unwrap_or_default(), order.by)
        }
        Cause::PartySuspended => format!("{} suspended a party to the grant: {}", order.by, order.reason),
        _ => format!("{} has ordered the grant revoked.", order.by),
    });
    let holds = holds_against_decision(entry, circumstances).into_iter();
    order.into_iter().chain(holds.filter(|hold| hold.fails_recheck()).map(|hold| hold.message))
}

/// The grant in the form that is judged, or why too little of it is left for that.
fn as_entry(grant: &HeldGrant, circumstances: &Circumstances) -> Result<LedgerEntry, Vec<String>> {
    let metadata = grant.metadata.as_ref();
    let (marker, basis) = (metadata.and_then(|it| it.auto_decided.as_ref()), metadata.and_then(|it| it.basis.as_ref()));
    // A machine's grant must not pass for a human's by losing its marker.
    let is_a_humans = |basis: &Basis| {
        let escalation = EscalationId::of(&grant.namespace_id, &basis.request_id, basis.requested_at);
        escalation.for_human_grant().grant_id() == grant.id
    };
    let basis = match (marker, basis) {
        (None, Some(basis)) if is_a_humans(basis) => basis.clone(),
        (Some(marker), _) if !marker.cited_request_ids.is_empty() => {
            basis.cloned().map_or_else(|| infer_basis(grant, marker, circumstances), Ok)?
        }
        _ => return Err(vec!["The grant cites no answer in metadata.autoDecided, so nothing vouches for it.".into()]),
    };
    let rollback = marker.and_then(|marker| circumstances.orders.rollbacks.get(marker.matcher.handle()));
    let mut entry = LedgerEntry {
        version: LedgerFormat::default(),
        id: EscalationId::of_grant(&grant.id).unwrap_or(EscalationId::MIN),
        namespace_id: grant.namespace_id.clone(),
        owner: grant.issuer.clone(),
        requester: grant.subject.clone(),
        decided_at: grant.issued_at,
        auto_decided: marker.cloned(),
        basis,
        deciders: metadata.and_then(|it| it.decided_by.clone()).into_iter().collect(),
        granted: Some(Approval { capabilities: grant.capabilities.clone(), constraints: grant.constraints.clone() }),
        call_ends_at: None,
        after_rollback: rollback.filter(|rollback| rollback.at < grant.issued_at).map(|rollback| rollback.id),
        after_suspensions: Vec::new(),
        revoked: None,
        reopened_at: None,
    };
    let earlier = circumstances.orders.suspensions_about(&entry).filter(|suspension| suspension.at < grant.issued_at);
    entry.after_suspensions = earlier.map(|suspension| suspension.id).collect();
    Ok(entry)
}

/// An exact match was to the very question that its cited answers are to, so those can stand in for a lost basis.
fn infer_basis(grant: &HeldGrant, marker: &AutoDecided, circumstances: &Circumstances) -> Result<Basis, Vec<String>> {
    let evidence = circumstances.evidence();
    let cite = |id: &Id| {
        let cited = evidence.standing(&grant.namespace_id, id).answer().cloned();
        cited.ok_or_else(|| vec![format!("The cited answer to {id} was deleted.")])
    };
    let cited = marker.cited_request_ids.iter().map(cite).collect::<Result<Vec<_>, _>>()?;
    let is_exact = marker.r#match == Match::Exact && cited.array_windows().all(|[a, b]| a.compare_questions(b).is_eq());
    let Some(question) = cited.first().filter(|_| is_exact) else {
        let reason = "The grant has no metadata.basis and its match was not exact, so the owner's latest answer to its \
                      question can't be found.";
        return Err(vec![reason.to_owned()]);
    };
    Ok(Basis {
        request_id: question.request_id.clone(),
        requested_at: Timestamp::MAX,
        purpose: question.key.purpose.clone(),
        key_digest: question.key_digest(),
        last_answered_at: None,
        cited: Vec::new(),
    })
}

/// What the ledger has against the grant. It also knows exactly which rollback and suspensions the grant came after.
fn compare_with_ledger(held: &mut LedgerEntry, grant: &HeldGrant, circumstances: &Circumstances) -> Option<String> {
    let ledger = circumstances.ledger?;
    let Some(issued) = EscalationId::of_grant(&grant.id).and_then(|id| ledger.get(&id)) else {
        return Some("The ledger has no such grant: it has ended, or was never issued.".into());
    };
    held.after_rollback = issued.after_rollback;
    held.after_suspensions.clone_from(&issued.after_suspensions);
    held.deciders.clone_from(&issued.deciders);
    if let Some(revoked) = issued.revoked {
        return Some(format!("The grant was revoked at {} ({}).", revoked.at, <&str>::from(revoked.cause)));
    }
    let is_as_issued = held.parties() == issued.parties()
        && issued
            .granted
            .as_ref()
            .zip(held.granted.as_ref())
            .is_some_and(|(all, held)| all.contains(held, &issued.owner))
        && held.auto_decided == issued.auto_decided
        && grant.metadata.iter().flat_map(|metadata| &metadata.basis).all(|basis| *basis == issued.basis);
    (!is_as_issued).then(|| "The grant is not as it was issued.".into())
}
