//! Adding and removing the agents that may call the gate.

use precedent::contract::{Address, Digest, Id, Purpose};
use precedent::engine::ControlRecord;
use precedent::gate::Agent;
use uuid::Uuid;

use super::control::{check_control_readable, delete_control, publish_control, read_control};
use crate::infra::clock::now;
use crate::infra::fault::Fault;
use crate::infra::kafka::Connection;

pub const DEFAULT_NAMESPACE: &str = "default";
pub const DEFAULT_PURPOSE: &str = "general";
/// Lets a secret scanner know a token.
const TOKEN_PREFIX: &str = "precedent_";

/// An [`Agent`] that has no token yet.
pub struct NewAgent {
    pub name: Id,
    pub namespace_id: Id,
    pub owner: Option<Address>,
    pub purpose: Purpose,
    pub is_platform: bool,
    pub by: Address,
}

#[derive(Debug, thiserror::Error)]
pub enum NotAdded {
    #[error("only a platform may have no owner")]
    NoOwner,
    #[error("an agent can't own itself")]
    OwnsItself,
    #[error("that name is taken in this namespace")]
    Taken,
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// Stores the agent, and returns its token. Nothing else holds the token, so it can be shown only now.
pub fn add_agent(connection: &Connection, topic: &str, new: NewAgent) -> Result<String, NotAdded> {
    let NewAgent { name, namespace_id, owner, purpose, is_platform, by } = new;
    // Each of these has 122 random bits, from the operating system.
    let token = format!("{TOKEN_PREFIX}{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
    let token_hash = Digest::of(token.as_bytes());
    let agent = Agent { name, namespace_id, owner, purpose, is_platform, token_hash, by, at: now() };
    match &agent.owner {
        None if !is_platform => return Err(NotAdded::NoOwner),
        Some(owner) if owner.folded() == agent.address().folded() => return Err(NotAdded::OwnsItself),
        _ => {}
    }

    let control = read_control(connection, topic)?;
    // An unreadable record may be an agent of this name.
    check_control_readable(&control)?;
    if control.agent_named(&agent.namespace_id, &agent.name).is_some() {
        return Err(NotAdded::Taken);
    }
    publish_control(connection, topic, &ControlRecord::AddAgent(agent))?;
    // Of two adds at once the later one stands, and the other's token would open nothing.
    match read_control(connection, topic)?.agent_with_token(token_hash) {
        Some(_) => Ok(token),
        None => Err(NotAdded::Taken),
    }
}

/// Ends the agent's token. The answers that it was given stay.
pub fn remove_agent(connection: &Connection, topic: &str, agent: &Agent) -> Result<(), Fault> {
    delete_control(connection, topic, &ControlRecord::AddAgent(agent.clone()))
}
