//! A first call to the gate, for whoever has just been given a token.

use std::net::{Ipv4Addr, SocketAddr};

use crate::infra::config::GateConfig;

const BODY: &str = r#"{"questions": [{"capabilities": [{"resource": {"namespace": "files", "path": ["reports", "q3"]}, "actions": ["read"], "scope": "exact"}]}]}"#;

/// Where agents reach the gate. Without a `url`, that is taken to be this machine.
pub fn gate_url(gate: &GateConfig) -> String {
    match &gate.url {
        Some(url) => url.trim_end_matches('/').to_owned(),
        None if gate.listen.ip().is_unspecified() => {
            format!("http://{}", SocketAddr::from((Ipv4Addr::LOCALHOST, gate.listen.port())))
        }
        None => format!("http://{}", gate.listen),
    }
}

/// A shell command that asks to read one file. `token` may be a variable.
pub fn sample_call(gate: &GateConfig, token: &str) -> String {
    let url = format!("{}/v1/calls", gate_url(gate));
    let url = shlex::try_quote(&url).unwrap_or_default();
    format!("curl {url} -H \"Authorization: Bearer {token}\" -H 'Content-Type: application/json' -d '{BODY}'")
}
