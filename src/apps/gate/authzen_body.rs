//! From the body of an AuthZEN request to the calls that it makes. Unknown fields are ignored, as the standard says.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use axum::http::StatusCode;
use precedent::contract::{Action, Address, Capability, Id, Invalid, List, Resource, Scope, Violation, from_json};
use precedent::gate::{Agent, CallBody, Question};
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::reply::Reply;

const MAX_EVALUATIONS: usize = 64;

/// The call to make for one evaluation, or why none can be made.
pub(super) type Planned = Result<CallBody, Reply>;

pub(super) enum Plan {
    One(Box<Planned>),
    Batch(Vec<Planned>, Semantic),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(variant_identifier, rename_all = "snake_case")]
pub(super) enum Semantic {
    #[default]
    ExecuteAll,
    DenyOnFirstDeny,
    PermitOnFirstPermit,
}

/// Reads the body of `/access/v1/evaluation`.
pub(super) fn plan_one(agent: &Agent, body: &[u8]) -> Result<Plan, Invalid> {
    let Object(evaluation) = from_json::<Object<Evaluation>>(body)?;
    let parts = evaluation.parts("$", &Parts::default())?;
    Ok(Plan::One(Box::new(parts.call(agent, "$"))))
}

/// Reads the body of `/access/v1/evaluations`. It fails if the fault is not within one evaluation.
pub(super) fn plan_batch(agent: &Agent, body: &[u8]) -> Result<Plan, Invalid> {
    let Object(Batch { evaluations, options }) = from_json(body)?;
    let Some(evaluations) = evaluations.filter(|evaluations| !evaluations.is_empty()) else {
        return plan_one(agent, body);
    };
    let Object(top) = from_json::<Object<Evaluation>>(body)?;
    let defaults = top.parts("$", &Parts::default())?;
    let mut calls = Vec::new();
    for (index, Object(evaluation)) in evaluations.iter().enumerate() {
        let at = format!("$.evaluations[{index}]");
        if let Some(field) = evaluation.missing_beside(&top) {
            return Err(Invalid::new(&format!("{at}.{field}"), "is missing, and has no default"));
        }
        calls.push(evaluation.parts(&at, &defaults).map_err(Reply::from).and_then(|parts| parts.call(agent, &at)));
    }
    Ok(Plan::Batch(calls, options.and_then(|Object(options)| options.evaluations_semantic).unwrap_or_default()))
}

#[derive(Deserialize)]
struct Batch {
    evaluations: Option<List<Object<Evaluation>, 0, MAX_EVALUATIONS>>,
    options: Option<Object<Options>>,
}

#[derive(Deserialize)]
struct Options {
    evaluations_semantic: Option<Semantic>,
}

/// An evaluation as it was sent. In a batch, one that lacks an `id` must not fail the others, so all is optional.
#[derive(Deserialize)]
struct Evaluation {
    subject: Option<Object<Entity>>,
    action: Option<Object<Named>>,
    resource: Option<Object<Entity>>,
    context: Option<Object<Context>>,
}

#[derive(Deserialize)]
struct Entity {
    r#type: Option<String>,
    id: Option<String>,
}

#[derive(Deserialize)]
struct Named {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Context {
    owner: Option<Address>,
}

/// What an evaluation names, within the contract's limits.
#[derive(Clone, Default)]
struct Parts {
    subject: Option<Subject>,
    action: Option<Action>,
    resource: Option<Resource>,
    owner: Option<Address>,
}

#[derive(Clone)]
struct Subject {
    kind: Id,
    id: Id,
}

impl Evaluation {
    fn missing_beside(&self, top: &Self) -> Option<&'static str> {
        let present = [
            ("subject", self.subject.is_some() || top.subject.is_some()),
            ("action", self.action.is_some() || top.action.is_some()),
            ("resource", self.resource.is_some() || top.resource.is_some()),
        ];
        present.into_iter().find(|(_, is_present)| !is_present).map(|(field, _)| field)
    }

    /// Each field that it has replaces the whole of its default. `at` is its place in the body.
    fn parts(&self, at: &str, defaults: &Parts) -> Result<Parts, Invalid> {
        let mut parts = defaults.clone();
        if let Some(Object(subject)) = &self.subject {
            let kind = read(&subject.r#type, at, "subject.type", unpadded)?;
            parts.subject = Some(Subject { kind, id: read(&subject.id, at, "subject.id", unpadded)? });
        }
        if let Some(Object(action)) = &self.action {
            parts.action = Some(read(&action.name, at, "action.name", unpadded)?);
        }
        if let Some(Object(resource)) = &self.resource {
            let namespace = read(&resource.r#type, at, "resource.type", unpadded)?;
            let path = read(&resource.id, at, "resource.id", |id| {
                id.split('/').map(str::parse).collect::<Result<Vec<_>, _>>()?.try_into()
            })?;
            parts.resource = Some(Resource { namespace, path, owner: None });
        }
        if let Some(Object(context)) = &self.context {
            parts.owner = context.owner.clone();
        }
        Ok(parts)
    }
}

impl Parts {
    fn call(self, agent: &Agent, at: &str) -> Planned {
        let subject = self.subject.ok_or_else(|| missing(at, "subject"))?;
        let action = self.action.ok_or_else(|| missing(at, "action"))?;
        let resource = self.resource.ok_or_else(|| missing(at, "resource"))?;
        let capability = Capability { resource, actions: list_of(action)?, scope: Scope::Exact };
        let body = CallBody {
            questions: vec![Question { capabilities: list_of(capability)? }],
            requester: Some(subject.requester(agent)?),
            owner: self.owner,
            ..CallBody::default()
        };
        // The token may name this requester, so only the owner can be at fault, and here it has another place.
        agent.caller(&body).map_err(|fault| Invalid::new(&format!("{at}.context.owner"), &fault.message))?;
        Ok(body)
    }
}

impl Subject {
    /// A subject that the token can't speak for gets a plain "no": the request itself is well formed.
    fn requester(self, agent: &Agent) -> Result<Address, Reply> {
        let no = |reason: String| Err(Reply::rejected(StatusCode::OK, reason));
        match (agent.is_platform, &*self.kind) {
            (false, _) if self.id == agent.name => Ok(agent.address()),
            (false, _) => no(format!("This token asks only for the subject \"{}\".", agent.name)),
            (true, "user" | "human") => Ok(Address::Human(self.id)),
            (true, "service") => Ok(Address::Service(self.id)),
            (true, "agent") => Ok(Address::Agent(self.id)),
            // Taken for one of the kinds above, it would get the approvals of whoever has the same id.
            (true, _) => no("The subject's type must be user, human, service or agent.".into()),
        }
    }
}

fn read<T>(
    text: &Option<String>,
    at: &str,
    field: &str,
    parse: impl Fn(&str) -> Result<T, Violation>,
) -> Result<T, Invalid> {
    let text = text.as_deref().ok_or_else(|| missing(at, field))?;
    parse(text).map_err(|violation| Invalid::new(&format!("{at}.{field}"), &violation.to_string()))
}

/// Our records trim their names, which here would answer for a name other than the one that was asked about.
fn unpadded<T: FromStr<Err = Violation> + std::ops::Deref<Target = str>>(text: &str) -> Result<T, Violation> {
    let name: T = text.parse()?;
    if *name == *text { Ok(name) } else { Err(Violation::new("may not start or end with white space")) }
}

fn missing(at: &str, field: &str) -> Invalid {
    Invalid::new(&format!("{at}.{field}"), "is missing")
}

fn list_of<T>(item: T) -> Result<List<T>, Invalid> {
    List::try_from(vec![item]).map_err(|violation| Invalid::whole(&violation.to_string()))
}

/// Reads `T` only from an object. A derived struct can also be read from an array of its fields.
struct Object<T>(T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Fields<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Fields<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map))
            }
        }
        deserializer.deserialize_map(Fields(PhantomData)).map(Self)
    }
}
