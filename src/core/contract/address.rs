//! Who asks, owns or decides.

use std::fmt;
use std::str::FromStr;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use super::{Id, Violation, json_object};

/// A party: a human, an agent, a group or a service.
///
/// In JSON, `{"kind": "human", "userId": "ann"}`; as text, `human:ann`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "AddressFields")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Address {
    /// A person, by `userId`.
    Human(Id),
    /// An agent, by `agentId`.
    Agent(Id),
    /// A group, by `conversationId`.
    Group(Id),
    /// A service, by `serviceId`.
    Service(Id),
}

impl Address {
    /// Its id, without its kind.
    pub fn id(&self) -> &Id {
        self.parts().2
    }

    /// The kind, the name of its id field, and the id.
    pub(super) fn parts(&self) -> (&'static str, &'static str, &Id) {
        match self {
            Self::Human(id) => ("human", "userId", id),
            Self::Agent(id) => ("agent", "agentId", id),
            Self::Group(id) => ("group", "conversationId", id),
            Self::Service(id) => ("service", "serviceId", id),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, strum::EnumString)]
#[serde(variant_identifier, rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
enum AddressKind {
    Human,
    Agent,
    Group,
    Service,
}

impl AddressKind {
    fn with(self, id: Id) -> Address {
        match self {
            Self::Human => Address::Human(id),
            Self::Agent => Address::Agent(id),
            Self::Group => Address::Group(id),
            Self::Service => Address::Service(id),
        }
    }
}

// Not a tagged enum: serde buffers those, which is slow and loses the path to a fault.
#[derive(Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(!remote))]
#[cfg_attr(test, schemars(extend("kinds" = {"tag": "kind", "needs": {
    "human": ["userId"], "agent": ["agentId"], "group": ["conversationId"], "service": ["serviceId"]
}})))]
struct AddressFields {
    /// What it is. It has the one id that goes with its kind.
    kind: AddressKind,
    /// A human's id.
    user_id: Option<Id>,
    /// An agent's id.
    agent_id: Option<Id>,
    /// A group's id.
    conversation_id: Option<Id>,
    /// A service's id.
    service_id: Option<Id>,
}
json_object!(read AddressFields);

impl TryFrom<AddressFields> for Address {
    type Error = Violation;

    fn try_from(fields: AddressFields) -> Result<Self, Violation> {
        let mut own = Err("kind");
        for (kind, name, id) in [
            (AddressKind::Human, "userId", fields.user_id),
            (AddressKind::Agent, "agentId", fields.agent_id),
            (AddressKind::Group, "conversationId", fields.conversation_id),
            (AddressKind::Service, "serviceId", fields.service_id),
        ] {
            if kind == fields.kind {
                own = id.ok_or(name);
            } else if id.is_some() {
                return Err(Violation::at(name, "does not belong to this kind of address"));
            }
        }
        own.map(|id| fields.kind.with(id)).map_err(|name| Violation::at(name, "is missing"))
    }
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (kind, field, id) = self.parts();
        let mut object = serializer.serialize_struct("Address", 2)?;
        object.serialize_field("kind", kind)?;
        object.serialize_field(field, id)?;
        object.end()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (kind, _, id) = self.parts();
        write!(f, "{kind}:{id}")
    }
}

impl FromStr for Address {
    type Err = Violation;

    fn from_str(text: &str) -> Result<Self, Violation> {
        let (kind, id) = text
            .split_once(':')
            .and_then(|(kind, id)| Some((kind.parse::<AddressKind>().ok()?, id)))
            .ok_or_else(|| Violation::new("must be KIND:ID, where KIND is human, agent, group or service"))?;
        Ok(kind.with(id.parse()?))
    }
}
