//! Validity at execution: is everything that a grant rested on still true?

use serde::{Deserialize, Serialize};

use super::support::{Support, findings};
use super::{Circumstances, Limits, approval, validity};
use crate::contract::{
    Address, Approval, AutoDecided, Basis, Capabilities, CapabilityGrant, Constraints, Digest, GrantMetadata, Id,
    Match, Timestamp,
};
use crate::evidence::{Parties, Recorded};

/// A grant as a host holds it, which may have kept less than was issued.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HeldGrant {
    /// Its id.
    pub id: String,
    /// The tenant.
    pub namespace_id: Id,
    /// The requester.
    pub subject: Address,
    /// The owner.
    pub issuer: Address,
    /// The width.
    pub capabilities: Capabilities,
    /// The envelope.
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
}

impl From<CapabilityGrant> for HeldGrant {
    fn from(grant: CapabilityGrant) -> Self {
        let CapabilityGrant { id, namespace_id, subject, issuer, capabilities, constraints, issued_at, metadata } =
            grant;
        let metadata = Some(HeldMetadata { auto_decided: Some(metadata.auto_decided), basis: Some(metadata.basis) });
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

/// Judges a grant against the answers and policy of now. Unlike revocation, it fails on doubt.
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
    let metadata = grant.metadata.as_ref();
    let marker = metadata.and_then(|it| it.auto_decided.as_ref()).filter(|it| !it.cited_request_ids.is_empty());
    let mut reasons: Vec<_> =
        grant.revoked_at.map(|at| format!("The grant was revoked at {at}.")).into_iter().collect();
    match marker {
        Some(marker) => reasons.extend(judge(grant, marker, metadata.and_then(|it| it.basis.as_ref()), circumstances)),
        None => reasons.push("The grant cites no answer in metadata.autoDecided, so nothing vouches for it.".into()),
    }
    reasons.into_iter().collect()
}

fn judge(grant: &HeldGrant, marker: &AutoDecided, basis: Option<&Basis>, circumstances: &Circumstances) -> Vec<String> {
    let Circumstances { answers, rules, now, .. } = *circumstances;
    let standings = marker.cited_request_ids.iter().map(|id| answers.standing(&grant.namespace_id, id));
    let cited: Vec<Recorded> = standings.filter_map(|standing| standing.answer().cloned()).collect();
    let approvals: Vec<_> = cited.iter().filter(|it| it.outcome.approval().is_some()).cloned().collect();

    let mut reasons = Vec::new();
    // An exact match was to the very question that its cited answers are to.
    let knows_question = basis.is_some()
        || (marker.r#match == Match::Exact && cited.array_windows().all(|[a, b]| a.key_digest() == b.key_digest()));
    if !knows_question {
        reasons.push(
            "The grant has no metadata.basis and its match was not exact, so the owner's latest answer to its \
             question can't be found."
                .to_owned(),
        );
    }
    let Some(basis) = basis.cloned().or_else(|| cited.first().map(basis_from)) else {
        return marker.cited_request_ids.iter().map(|id| format!("The cited answer to {id} was deleted.")).collect();
    };
    let issued = CapabilityGrant {
        id: grant.id.clone(),
        namespace_id: grant.namespace_id.clone(),
        subject: grant.subject.clone(),
        issuer: grant.issuer.clone(),
        capabilities: grant.capabilities.clone(),
        constraints: grant.constraints.clone(),
        issued_at: grant.issued_at,
        metadata: GrantMetadata { auto_decided: marker.clone(), basis },
    };
    reasons.extend(lost_support(&issued, circumstances));

    let (matcher, granted): (_, Approval) = (marker.matcher.handle(), issued.granted());
    let purpose = knows_question.then_some(&issued.metadata.basis.purpose);
    let mut holds = Vec::new();
    if let Some(policy) = &rules.policy {
        let mut limits = Limits { policy, width: &grant.capabilities, holds: &mut holds };
        limits.of_any_grant(&grant.subject);
        limits.of_matcher(matcher);
        limits.of_risk();
        limits.of_approvers(approvals.iter().map(|it| it.decided_by.as_ref()));
        if let Some(purpose) = purpose {
            limits.of_purpose(purpose);
            limits.of_interpretation(purpose, &cited);
        }
        reasons.extend(policy.is_shadow(matcher).then(|| format!("The matcher {matcher} is now in shadow mode.")));
    }
    let parties = Parties { namespace_id: &grant.namespace_id, owner: &grant.issuer, requester: &grant.subject };
    approval::judge_allow(parties, &granted, &approvals, circumstances, &mut holds);
    holds.extend(approval::dated_ahead(&cited, now));
    holds.extend(validity::unusable(&grant.constraints, purpose, now));
    holds.extend(validity::switched_off(matcher, circumstances));
    reasons.extend(holds.into_iter().map(|hold| hold.message));
    reasons
}

/// Stands in for the basis of a grant that has none.
fn basis_from(cited: &Recorded) -> Basis {
    Basis {
        request_id: cited.request_id.clone(),
        requested_at: Timestamp::MAX,
        purpose: cited.key.purpose.clone(),
        key_digest: cited.key_digest(),
        last_answered_at: None,
        cited: Vec::new(),
    }
}

fn lost_support(grant: &CapabilityGrant, circumstances: &Circumstances) -> Vec<String> {
    let GrantMetadata { auto_decided, basis } = &grant.metadata;
    let change = |id: &Id| -> Option<(Digest, Digest)> {
        let then = basis.cited.get(auto_decided.cited_request_ids.iter().position(|cited| cited == id)?)?.version;
        let now = circumstances.answers.standing(&grant.namespace_id, id).answer()?.version();
        (then != now).then_some((then, now))
    };
    let (mut reasons, mut told) = (Vec::new(), Vec::new());
    for finding in findings(grant, circumstances) {
        match finding {
            Support::Holds => {}
            Support::Doubt(reason) => reasons.push(reason),
            Support::Vanished(loss) | Support::Lost(loss) if told.contains(&loss.request_id) => {}
            Support::Vanished(loss) | Support::Lost(loss) => {
                let id = loss.request_id;
                reasons
                    .extend(change(&id).map(|(then, now)| {
                        format!("The answer to {id} changed from version {then:.12} to {now:.12}.")
                    }));
                reasons.push(loss.reason);
                told.push(id);
            }
        }
    }
    reasons
}
