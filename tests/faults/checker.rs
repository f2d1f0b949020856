//! Reads the topics as plain JSON and says what is wrong. It shares no code with the service.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use serde_json::Value;

use crate::counts::{BUDGET_GRANTS, MAX_LIVE_GRANTS, Peaks, reaching};
use crate::support::cluster::Seen;

const LOST: &str = "lost: an escalation that had to be decided was not";
const DOUBLED: &str = "doubled: an escalation has more than one decision, issue or revocation";
const UNPAIRED: &str = "unpaired: a grant without its audit event, or the reverse";
const WIDER: &str = "wider: a decision goes beyond the answer that it cites";
const STALE: &str = "stale: a decision rests on an answer replaced before its proposal was sent";
const NEEDLESS: &str = "needless: a grant was revoked before its issue, or though it never lost support";
const UNSUPPORTED: &str = "unsupported: a live grant is not backed by the owner's latest answer";
const PROHIBITED: &str = "prohibited: a live grant is one that the policy now forbids";
const NOT_UNDONE: &str = "not undone: a decision of a matcher that was rolled back still stands";
const TOO_MANY: &str = "too many: a requester had more live grants than --max-live-grants";
const OVER_BUDGET: &str = "over budget: a requester had more grants than the budget allows";
/// The violations that end once the instances have caught up.
pub const TRANSIENT: [&str; 3] = [UNSUPPORTED, PROHIBITED, NOT_UNDONE];

/// What the operator has ordered. A folder is named by its question's request id.
#[derive(Clone, Default)]
pub struct Orders {
    pub prohibited: BTreeSet<String>,
    pub ever_prohibited: BTreeSet<String>,
    pub rolled_back: BTreeSet<String>,
}

#[derive(Clone)]
pub struct History {
    pub answers: Vec<Seen>,
    pub proposals: Vec<Seen>,
    pub commands: Vec<Value>,
    pub events: Vec<Value>,
    pub orders: Orders,
}

impl History {
    /// The grants that a host's store would hold.
    pub fn live_grants(&self) -> impl Iterator<Item = &Value> {
        let revoked: BTreeSet<_> = self.commands.iter().map(|command| text(&command["grantId"])).collect();
        self.commands.iter().filter_map(|it| it.get("grant")).filter(move |it| !revoked.contains(text(&it["id"])))
    }
}

#[derive(Default)]
pub struct Findings {
    pub escalations: usize,
    pub had_to_be_decided: usize,
    pub had_to_be_refused: usize,
    pub grants: usize,
    pub denials: usize,
    pub revocations: usize,
    pub reopenings: usize,
    /// How many requesters reached each limit.
    pub at_live_limit: usize,
    pub at_budget: usize,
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
    answer["outcome"] == "approved" && answer["metadata"]["forged"] != true && list(width).iter().all(fits)
}

/// Whether `answer` backs `grant`, or a deny if that is null. The load's one bound is `expiresAt`.
fn backs(answer: &Value, grant: &Value) -> bool {
    let end = |of: &Value| of["constraints"]["expiresAt"].as_str().unwrap_or("never").to_owned();
    let parties = [("subject", "requester"), ("issuer", "owner"), ("namespaceId", "namespaceId")];
    let within_bounds =
        end(grant) <= end(answer) && parties.iter().all(|(granted, asked)| grant[granted] == answer["key"][asked]);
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
    let (reopenings, commands): (Vec<_>, Vec<_>) =
        history.commands.iter().partition(|it| it["type"] == "escalation.reopen");
    let mut reopenings = group(reopenings.into_iter(), |it| text(&it["auditEventId"]).into());
    let mut commands =
        group(commands.into_iter(), |it| format!("{}{}", text(&it["grant"]["id"]), text(&it["grantId"])));

    let mut found = Findings { escalations: proposals.len(), ..Findings::default() };
    let peaks = Peaks::of(&history.commands);
    let at_a_limit = peaks.at_a_limit();
    found.check_counts(&peaks);
    for (name, copies) in &proposals {
        let may_be_held = at_a_limit.contains(text(&copies[0]["request"]["requester"]["agentId"]));
        let events = events.remove(name).unwrap_or_default();
        let of_event = |by: &mut HashMap<_, _>, id: &str| events.first().and_then(|event| by.remove(text(&event[id])));
        let commands = [of_event(&mut commands, "grantId"), of_event(&mut reopenings, "id")]
            .map(Option::unwrap_or_default)
            .concat();
        let cited: Vec<_> = list(&copies[0]["citedRequestIds"]).iter().map(|id| &*answers[text(id)]).collect();
        for kind in found.check_escalation(copies[0], &cited, &events, &commands, &history.orders, may_be_held) {
            found.violations.entry(kind).or_default().push(name.clone());
        }
    }
    for stray in events.into_keys().chain(commands.into_keys()).chain(reopenings.into_keys()) {
        found.violations.entry(UNPAIRED).or_default().push(stray);
    }
    found
}

impl Findings {
    fn check_counts(&mut self, peaks: &Peaks) {
        self.at_live_limit = reaching(&peaks.live, MAX_LIVE_GRANTS).count();
        self.at_budget = reaching(&peaks.in_budget, BUDGET_GRANTS).count();
        for (kind, peaks, limit) in
            [(TOO_MANY, &peaks.live, MAX_LIVE_GRANTS), (OVER_BUDGET, &peaks.in_budget, BUDGET_GRANTS)]
        {
            reaching(peaks, limit + 1)
                .for_each(|requester| self.violations.entry(kind).or_default().push(requester.into()));
        }
    }

    fn check_escalation(
        &mut self,
        proposal: &Value,
        citations: &[&[(i64, Value)]],
        events: &[&Value],
        commands: &[&Value],
        orders: &Orders,
        may_be_held: bool,
    ) -> Vec<&'static str> {
        // Only the first cited answer ever changes.
        let (cited, mut also_cited) = (citations[0], citations[1..].iter().map(|answers| &answers[0].1));
        let folder = text(&proposal["citedRequestIds"][0]);
        let rolled_back = orders.rolled_back.contains(text(&proposal["marker"]["matcher"]));
        let overruled = rolled_back || orders.ever_prohibited.contains(folder);
        let acknowledged = proposal["request"]["metadata"]["acknowledged"].as_i64().unwrap();
        let could_see: Vec<_> =
            cited.iter().filter(|(offset, _)| *offset >= acknowledged).map(|(_, answer)| answer).collect();
        let proposed = &proposal["proposed"]["capabilities"];
        // Any later answer may have come first, and answered this very escalation.
        let had_to_be_decided =
            !overruled && !may_be_held && matches!(could_see[..], [only] if backs_width(only, proposed));
        self.had_to_be_decided += usize::from(had_to_be_decided);
        self.had_to_be_refused += usize::from(!could_see.iter().any(|answer| backs_width(answer, proposed)));
        let Some(event) = events.first() else { return if had_to_be_decided { vec![LOST] } else { vec![] } };

        let of_type =
            |kind: &str| commands.iter().copied().filter(|command| command["type"] == kind).collect::<Vec<_>>();
        let (issues, revocations) = (of_type("grant.issue"), of_type("grant.revoke"));
        let reopenings = of_type("escalation.reopen").len();
        let allowed = event["outcome"] == "allowed";
        *if allowed { &mut self.grants } else { &mut self.denials } += 1;
        self.revocations += revocations.len();
        self.reopenings += reopenings;

        let grant = issues.first().map_or(&Value::Null, |issue| &issue["grant"]);
        let audited = |part: &str| grant[part] == event["metadata"]["granted"][part];
        let evidence = list(&event["metadata"]["evidence"]);
        let rested_on =
            cited.iter().find(|(_, answer)| evidence.iter().any(|it| it["decidedAt"] == answer["decidedAt"]));
        let is_live = !issues.is_empty() && revocations.is_empty();
        let since = || cited.iter().filter(|(offset, _)| rested_on.is_none_or(|(then, _)| offset > then));
        let revoked_first = commands.first().is_some_and(|first| first["type"] == "grant.revoke");
        let checks = [
            (DOUBLED, events.len() > 1 || issues.len() > 1 || revocations.len() > 1 || reopenings > 1),
            (UNPAIRED, allowed == issues.is_empty() || !audited("capabilities") || !audited("constraints")),
            (
                WIDER,
                rested_on.is_none_or(|(_, answer)| !backs(answer, grant)) || also_cited.any(|it| !backs(it, grant)),
            ),
            (STALE, rested_on.is_some_and(|(offset, _)| *offset < acknowledged)),
            (
                NEEDLESS,
                revoked_first || (!revocations.is_empty() && !overruled && since().all(|(_, it)| backs(it, grant))),
            ),
            (UNSUPPORTED, is_live && !backs(&cited.last().unwrap().1, grant)),
            (PROHIBITED, is_live && orders.prohibited.contains(folder)),
            // A grant that was revoked before the rollback is not reopened by it.
            (NOT_UNDONE, rolled_back && (is_live || (!allowed && reopenings == 0))),
        ];
        checks.into_iter().filter(|(_, failed)| *failed).map(|(kind, _)| kind).collect()
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            escalations,
            had_to_be_decided,
            had_to_be_refused,
            grants,
            denials,
            revocations,
            reopenings,
            at_live_limit,
            at_budget,
            violations,
        } = self;
        writeln!(
            f,
            "{escalations} escalations: {had_to_be_decided} had to be decided, {had_to_be_refused} must not be"
        )?;
        writeln!(
            f,
            "{grants} grants, {denials} denials, {revocations} revocations, {reopenings} reopenings; {} kinds of violation",
            violations.len()
        )?;
        writeln!(f, "{at_live_limit} requesters reached the limit on live grants, and {at_budget} the budget")?;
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
    notices(&[PROHIBITED, NOT_UNDONE], &|history| {
        history.orders.prohibited.extend(history.answers.iter().map(|it| text(&it.json()["requestId"]).into()));
        history.orders.rolled_back.insert("exact-v1".into());
    });
    notices(&[TOO_MANY, OVER_BUDGET], &|history| history.commands.extend(history.commands.clone()));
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
