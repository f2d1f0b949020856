//! `precedent gate`: agents ask here before each call. [`precedent::gate`] has the logic.
//!
//! It keeps nothing of its own, and can write neither a grant nor an answer.
//!
//! | Part | Job |
//! |---|---|
//! | [`routes`], [`request`], [`reply`] | HTTP |
//! | [`authzen`], [`authzen_body`] | The same calls, asked for in OpenID AuthZEN |
//! | [`calling`] | Doing each step of a call |
//! | [`recent`], [`unread`] | The limits that one replica keeps by itself |

mod authzen;
mod authzen_body;
mod calling;
mod metrics;
mod recent;
mod reply;
mod request;
mod routes;
mod state;
mod unread;

use std::net::TcpListener;
use std::sync::Arc;

use anyhow::Result;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use state::Gate;

use crate::infra::config::{Config, RulesSource};
use crate::infra::worker::{Signals, run_together, serve};

/// Serves calls on `listener` until it is told to stop, or a fault needs an operator.
pub fn run(config: &Config, listener: TcpListener, signals: &Signals) -> Result<()> {
    let rules = RulesSource::watch(&config.authority)?;
    let gate = Arc::new(Gate::new(config, rules.current().clone(), listener.local_addr()?)?);
    let routes = routes::routes(Arc::clone(&gate));
    // Each waiting call holds a connection, and the usual limit on open files is about a thousand.
    let most_files = getrlimit(Resource::Nofile).maximum;
    _ = setrlimit(Resource::Nofile, Rlimit { current: most_files, maximum: most_files });
    tracing::info!(version = env!("CARGO_PKG_VERSION"), listen = %listener.local_addr()?, "starting");

    std::thread::scope(|scope| {
        let reading = scope.spawn(|| gate.live.run(config, rules, signals));
        let end_waits = || _ = gate.is_stopping.send_replace(true);
        let serving = scope.spawn(move || serve(listener, routes, config.gate.max_connections, signals, end_waits));
        run_together(vec![reading, serving], signals)
    })
}
