//! Hands each new OAUTHBEARER token to every client. The safe API sets one only while the client is being polled.

use std::ops::Deref;
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rdkafka::ClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::producer::{BaseProducer, FutureProducer, Producer, ProducerContext};

use super::ffi::{NO_ERROR, c_string, rd};

pub struct Token {
    pub value: String,
    pub expires_at_millis: i64,
}

/// A client that gets whatever [`supply`] is given, if it asked to.
pub struct Supplied<T: HasHandle>(T);

/// librdkafka's own pointer to a client.
#[derive(PartialEq)]
pub struct Handle(*mut rd::rd_kafka_t);

// SAFETY: a librdkafka client may be called from any thread.
unsafe impl Send for Handle {}

pub trait HasHandle {
    fn handle(&self) -> Handle;
}

struct Supply {
    /// All are live: a [`Supplied`] takes its own out before it is destroyed.
    clients: Vec<Handle>,
    /// The last that was made. It outlasts a failure to make the next.
    token: Option<Token>,
    failure: Option<String>,
}

fn current() -> MutexGuard<'static, Supply> {
    static SUPPLY: Mutex<Supply> = Mutex::new(Supply { clients: Vec::new(), token: None, failure: None });
    SUPPLY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives a token, or the reason why there is none, to the clients that exist and to those yet to come.
pub fn supply(made: Result<Token, String>) {
    let supply = &mut *current();
    match made {
        Ok(token) => (supply.token, supply.failure) = (Some(token), None),
        Err(cause) => supply.failure = Some(cause),
    }
    supply.clients.iter().for_each(|client| supply.give_to(client));
}

impl Supply {
    /// `client` is one of `self.clients`.
    fn give_to(&self, client: &Handle) {
        let is_taken = self.token.as_ref().map(|token| {
            let (value, principal) = (c_string(&token.value).unwrap_or_default(), c"precedent");
            // SAFETY: the client is live, and librdkafka copies each text.
            let result = unsafe {
                rd::rd_kafka_oauthbearer_set_token(
                    client.0,
                    value.as_ptr(),
                    token.expires_at_millis,
                    principal.as_ptr(),
                    ptr::null_mut(),
                    0,
                    ptr::null_mut(),
                    0,
                )
            };
            result == NO_ERROR
        });
        let refusal = (is_taken == Some(false)).then_some("the token has expired by this machine's clock");
        if let Some(cause) = self.failure.as_deref().or(refusal) {
            // SAFETY: as above.
            unsafe {
                rd::rd_kafka_oauthbearer_set_token_failure(client.0, c_string(cause).unwrap_or_default().as_ptr())
            };
        }
    }
}

impl<T: HasHandle> Supplied<T> {
    pub fn new(client: T, takes_tokens: bool) -> Self {
        if takes_tokens {
            let mut supply = current();
            supply.clients.push(client.handle());
            supply.give_to(&client.handle());
        }
        Self(client)
    }
}

impl<T: HasHandle> Deref for Supplied<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: HasHandle> Drop for Supplied<T> {
    fn drop(&mut self) {
        current().clients.retain(|client| *client != self.0.handle());
    }
}

impl<C: ConsumerContext> HasHandle for BaseConsumer<C> {
    fn handle(&self) -> Handle {
        Handle(self.client().native_ptr())
    }
}

impl<C: ProducerContext> HasHandle for BaseProducer<C> {
    fn handle(&self) -> Handle {
        Handle(self.client().native_ptr())
    }
}

impl<C: ClientContext + 'static> HasHandle for FutureProducer<C> {
    fn handle(&self) -> Handle {
        Handle(self.client().native_ptr())
    }
}
