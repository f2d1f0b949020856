//! Reads the topics as plain JSON and says what is wrong. It shares no code with the service.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use serde_json::Value;

use crate::support::cluster::Seen;

const LOST: &str = "lost: an escalation that had to be decided was not";
const DOUBLED: &str = "doubled: an escalation has more than one decision, issue or revocation";
const UNPAIRED: &str = "unpaired: a grant without its audit event, or the reverse";
const WIDER: &str = "wider: a decision goes beyond the answer that it cites";
const STALE: &str = "stale: a decision rests on an answer replaced before its proposal was sent";
const NEEDLESS: &str = "needless: a grant was revoked before its issue, or though it never lost support";
pub const UNSUPPORTED: &str = "unsupported: a live grant is not backed by the owner's latest word";

#[derive(Clone)]
pub struct History {
    pub answers: Vec<Seen>,
    pub proposals: Vec<Seen>,
    pub commands: Vec<Value>,
    pub events: Vec<Value>,
}

#[derive(Default)]
pub struct Findings {
    pub escalations: usize,
    pub had_to_be_decided: usize,
    pub had_to_be_refused: usize,
    pub grants: usize,
    pub denials: usize,
    pub revocations: usize,
    /// The escalations at fault, by kind of fault.
    pub violations: BTreeMap<&'static str, Vec<String>>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Whether `answer` backs an allow of `width`, or a deny if that is null. The load has one capability each.
fn backs_width(answer: &Value, width: &Value) -> bool {
    if width.is_null() {
        return answer["outcome"] == "refused";
    }
    let approved = &answer["capabilities"][0];
    let fits = |granted: &Value| {
        let (path, root) = (list(&granted["resource"]["path"]), list(&approved["resource"]["path"]));
        let reached = match text(&approved["scope"]) {
            "descendants" => path.starts_with(root),
            _ => path == root && granted["scope"] == "exact",
        };
        reached
            && ["namespace", "owner"].iter().all(|field| granted["resource"][field] == approved["resource"][field])
            && list(&granted["actions"]).iter().all(|action| list(&approved["actions"]).contains(action))
    };
    answer["outcome"] == "approved" && list(width).iter().all(fits)
}

/// Whether `answer` backs `grant`, or a deny if that is null. The load's one bound is `maxUses`.
fn backs(answer: &Value, grant: &Value) -> bool {
    let uses = |of: &Value| of["constraints"]["maxUses"].as_u64().unwrap_or(u64::MAX);
    let parties = [("subject", "requester"), ("issuer", "owner"), ("namespaceId", "namespaceId")];
    let within_bounds =
        uses(grant) <= uses(answer) && parties.iter().all(|(granted, asked)| grant[granted] == answer["key"][asked]);
    backs_width(answer, &grant["capabilities"]) && (grant.is_null() || within_bounds)
}

fn group<'a>(
    values: impl Iterator<Item = &'a Value>,
    key: impl Fn(&Value) -> String,
) -> HashMap<String, Vec<&'a Value>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    values.for_each(|value| groups.entry(key(value)).or_default().push(value));
    groups
}

pub fn check(history: &History) -> Findings {
    let mut answers = HashMap::<String, Vec<(i64, Value)>>::new();
    for record in &history.answers {
        answers
            .entry(String::from_utf8(record.key.clone().unwrap()).unwrap())
            .or_default()
            .push((record.offset, record.json()));
    }
    let escalation = |id: &Value, asked: &Value| format!("{} at {}", text(id), text(&asked["requestedAt"]));
    let proposals: Vec<_> = history.proposals.iter().map(Seen::json).collect();
    let proposals = group(proposals.iter(), |it| escalation(&it["request"]["id"], &it["request"]));
    let mut events = group(history.events.iter(), |it| {
        escalation(&it["metadata"]["escalation"]["requestId"], &it["metadata"]["escalation"])
    });
    let mut commands =
        group(history.commands.iter(), |it| format!("{}{}", text(&it["grant"]["id"]), text(&it["grantId"])));

    let mut found = Findings { escalations: proposals.len(), ..Findings::default() };
    for (name, copies) in &proposals {
        let events = events.remove(name).unwrap_or_default();
        let commands = events.first().and_then(|event| commands.remove(text(&event["grantId"]))).unwrap_or_default();
        let cited = &answers[text(&copies[0]["citedRequestIds"][0])];
        for kind in found.check_escalation(copies[0], cited, &events, &commands) {
            found.violations.entry(kind).or_default().push(name.clone());
        }
    }
    for stray in events.into_keys().chain(commands.into_keys()) {
        found.violations.entry(UNPAIRED).or_default().push(stray);
    }
    found
}

impl Findings {
    fn check_escalation(
        &mut self,
        proposal: &Value,
        cited: &[(i64, Value)],
        events: &[&Value],
        commands: &[&Value],
    ) -> Vec<&'static str> {
        let acknowledged = proposal["request"]["metadata"]["acknowledged"].as_i64().unwrap();
        let could_see: Vec<_> =
            cited.iter().filter(|(offset, _)| *offset >= acknowledged).map(|(_, answer)| answer).collect();
        let proposed = &proposal["proposed"]["capabilities"];
        // Any later answer may have come first, and answered this very escalation.
        let had_to_be_decided = matches!(could_see[..], [only] if backs_width(only, proposed));
        self.had_to_be_decided += usize::from(had_to_be_decided);
        self.had_to_be_refused += usize::from(!could_see.iter().any(|answer| backs_width(answer, proposed)));
        let Some(event) = events.first() else { return if had_to_be_decided { vec![LOST] } else { vec![] } };

        let of_type =
            |kind: &str| commands.iter().copied().filter(|command| command["type"] == kind).collect::<Vec<_>>();
        let (issues, revocations) = (of_type("grant.issue"), of_type("grant.revoke"));
        let allowed = event["outcome"] == "allowed";
        *if allowed { &mut self.grants } else { &mut self.denials } += 1;
        self.revocations += revocations.len();

        let grant = issues.first().map_or(&Value::Null, |issue| &issue["grant"]);
        let audited = |part: &str| grant[part] == event["metadata"]["granted"][part];
        let rested_on =
            cited.iter().find(|(_, answer)| answer["decidedAt"] == event["metadata"]["evidence"][0]["decidedAt"]);
        let since = || cited.iter().filter(|(offset, _)| rested_on.is_none_or(|(then, _)| offset > then));
        let revoked_first = commands.first().is_some_and(|first| first["type"] != "grant.issue");
        let checks = [
            (DOUBLED, events.len() > 1 || issues.len() > 1 || revocations.len() > 1),
            (UNPAIRED, allowed == issues.is_empty() || !audited("capabilities") || !audited("constraints")),
            (WIDER, rested_on.is_none_or(|(_, answer)| !backs(answer, grant))),
            (STALE, rested_on.is_some_and(|(offset, _)| *offset < acknowledged)),
            (NEEDLESS, revoked_first || (!revocations.is_empty() && since().all(|(_, answer)| backs(answer, grant)))),
            (UNSUPPORTED, !issues.is_empty() && revocations.is_empty() && !backs(&cited.last().unwrap().1, grant)),
        ];
        checks.into_iter().filter(|(_, failed)| *failed).map(|(kind, _)| kind).collect()
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { escalations, had_to_be_decided, had_to_be_refused, grants, denials, revocations, violations } = self;
        writeln!(
            f,
            "{escalations} escalations: {had_to_be_decided} had to be decided, {had_to_be_refused} must not be"
        )?;
        writeln!(
            f,
            "{grants} grants, {denials} denials, {revocations} revocations; {} kinds of violation",
            violations.len()
        )?;
        violations.iter().try_for_each(|(kind, cases)| writeln!(f, "{} × {kind}, such as {}", cases.len(), cases[0]))
    }
}

/// A checker that can't fail shows nothing, so a clean history is spoilt in each way that it must notice.
pub fn assert_it_notices_tampering(clean: &History) {
    let notices = |kinds: &[&str], tamper: &dyn Fn(&mut History)| {
        let mut history = clean.clone();
        tamper(&mut history);
        let found = check(&history);
        assert!(kinds.iter().all(|kind| found.violations.contains_key(kind)), "{kinds:?} went unnoticed: {found}");
    };
    notices(&[DOUBLED, UNSUPPORTED], &|history| {
        history.events.push(history.events[0].clone());
        history.commands.retain(|command| command["type"] != "grant.revoke");
    });
    notices(&[LOST, UNPAIRED], &|history| history.events.clear());
    notices(&[WIDER, NEEDLESS], &|history| {
        history.commands.reverse();
        let issue = history.commands.iter_mut().find(|command| command["type"] == "grant.issue").unwrap();
        issue["grant"]["capabilities"][0]["actions"][0] = "delete".into();
    });
    for part in ["constraints", "subject"] {
        notices(&[WIDER], &|history| {
            let issue = history.commands.iter_mut().find(|command| command["type"] == "grant.issue").unwrap();
            issue["grant"][part] = Value::Null;
        });
    }
    notices(&[STALE], &|history| history.answers.iter_mut().for_each(|answer| answer.offset -= 1_000_000));
}
