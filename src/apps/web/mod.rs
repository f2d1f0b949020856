//! `precedent review`: the web app in which a signed-in human answers.
//!
//! It keeps nothing of its own. Pages are drawn from a live view of the topics, and
//! whatever a person does becomes records on the topics. So a restart loses nothing, and replicas need not meet.
//!
//! | Part | Job |
//! |---|---|
//! | [`topics`] | Which topics must be fresh for what |
//! | [`session`] | Whether a person who signed in may still use it |
//! | [`view`], [`inbox`], [`calls`], [`search`], [`upkeep`] | What one person may see of the topics |
//! | [`form`], [`picking`] | What they chose |
//! | [`answering`], [`acts`] | The records that a choice amounts to |
//! | [`publishing`], [`tally`] | Sending those, and saying what came of it |
//! | [`agents`], [`oversight`] | Their own agents: which names they may take, what they may do, and stopping one |
//! | [`pages`], [`http`] | The HTML, and the routes and sign-in around it |
//! | [`announcer`], [`webhook`] | Telling people that a request waits |

mod acts;
mod agents;
mod announcer;
mod answering;
mod calls;
mod fields;
mod form;
mod http;
mod inbox;
mod metrics;
mod oversight;
mod pages;
mod picking;
mod publishing;
mod search;
mod session;
mod tally;
mod topics;
mod upkeep;
mod view;
mod webhook;

use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use announcer::Announcer;
use anyhow::{Context, Result, ensure};
pub use http::SignIn;
pub use pages::notices::SampleReviewer;
use precedent::authority::Rules;
use precedent::contract::{Address, Answer};
use precedent::signing::Signer;
use serde_json::json;

use crate::infra::codec::Codec;
use crate::infra::config::{Config, RulesSource};
use crate::infra::files::read_signer;
use crate::infra::kafka::Writer;
use crate::infra::view::LiveView;
use crate::infra::worker::{Signals, run_together, serve};

const MOST_CONNECTIONS: usize = 10_000;

/// What the threads share.
struct ReviewApp {
    config: Config,
    codec: Codec,
    signer: Option<Signer>,
    live: LiveView,
    /// Held for the whole of an act, so that the next one sees what this one published.
    writer: Mutex<Writer>,
    /// Puts waiting requests to the matchers again.
    request_writer: Mutex<Writer>,
    /// The same as `writer` for adding an agent, which is slower and must not hold up a withdrawal.
    adding_agent: Mutex<()>,
}

impl ReviewApp {
    /// A page as a signed-in person gets it, which says so if any topic is behind.
    fn frame(&self, page: pages::Page, me: &Address) -> axum::response::Response {
        let behind = self.live.check_current(topics::ALL).err();
        let surround = self.view(me, |view| pages::Surround::of(view, behind));
        page.framed(me, surround)
    }
}

/// Serves the pages on `listener` until it is told to stop, or a fault needs an operator.
pub fn run(config: &Config, listener: TcpListener, sign_in: SignIn, signals: &Signals) -> Result<()> {
    let (connection, rules) = (config.connection()?, RulesSource::watch(&config.authority)?);
    let signer = config.review.key.as_deref().map(read_signer).transpose()?;
    check_vouches(signer.as_ref(), rules.current())?;
    let app = Arc::new(ReviewApp {
        config: config.clone(),
        codec: config.codec()?,
        signer,
        live: LiveView::new(&[topics::ALL, topics::FOR_CALLS].concat(), &config.topics, rules.current().clone()),
        writer: Mutex::new(Writer::new(&connection)?),
        request_writer: Mutex::new(Writer::new(&connection)?),
        adding_agent: Mutex::default(),
    });
    let routes = http::routes(Arc::clone(&app), sign_in)?;
    let announcer = config.review.webhook.as_ref().map(|webhook| Announcer::new(&app, webhook)).transpose()?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), listen = %listener.local_addr()?, "starting");

    std::thread::scope(|scope| {
        let reading = scope.spawn(|| app.live.run(config, rules, signals));
        let announcing = announcer.map(|announcer| scope.spawn(|| Ok(announcer.run(signals)?)));
        let serving = scope.spawn(|| serve(listener, routes, MOST_CONNECTIONS, signals, || {}));
        run_together([reading, serving].into_iter().chain(announcing).collect(), signals)
    })
}

/// Fails now, and not at somebody's click, if answers given here would not count.
fn check_vouches(signer: Option<&Signer>, rules: &Rules) -> Result<()> {
    let Some(keys) = &rules.keys else { return Ok(()) };
    let signer = signer.context("--trust signatures needs a key that vouches for people: set `key` in [review]")?;
    let anyone = Address::Human(uuid::Uuid::new_v4().to_string().parse()?);
    let asked = json!([{"resource": {"namespace": "trial", "path": []}, "actions": ["trial"], "scope": "exact"}]);
    let trial: Answer = serde_json::from_value(json!({
        "outcome": "refused", "requestId": "trial", "decidedAt": crate::infra::clock::now(),
        "key": {"namespaceId": "trial", "owner": anyone, "requester": anyone, "purpose": "trial", "capabilities": asked},
    }))?;
    ensure!(
        keys.verify(&signer.sign(trial, &anyone)?).is_ok(),
        "the key file does not let the `key` in [review] vouch for people; add the entry that \
         `precedent public-key KEY --vouch-for-humans` prints"
    );
    Ok(())
}
