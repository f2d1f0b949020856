//! HTTP clients: their time-out, their certificates and basic authentication.

use std::path::Path;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, TlsProvider, parse_pem};

const TIMEOUT: Duration = Duration::from_secs(5);

pub(super) fn agent(tls: TlsConfig) -> ureq::Agent {
    let config = ureq::Agent::config_builder()
        .tls_config(tls)
        .timeout_global(Some(TIMEOUT))
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("precedent/", env!("CARGO_PKG_VERSION")));
    config.build().into()
}

/// A client for another of the operator's services. It follows no redirect, and trusts `ca_file` if one is given.
pub fn http_agent(ca_file: Option<&Path>) -> Result<ureq::Agent, String> {
    tls(ca_file, None).map(agent)
}

pub(super) fn basic(name: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{name}:{password}")))
}

/// `identity` is the files of a certificate chain and its key.
pub(super) fn tls(ca_file: Option<&Path>, identity: Option<(&Path, &Path)>) -> Result<TlsConfig, String> {
    let roots = ca_file.map(certificates).transpose()?;
    let identity = match identity {
        Some((chain, key)) => Some(ClientCert::new_with_certs(&certificates(chain)?, private_key(key)?)),
        None => None,
    };
    let roots = roots.map_or(RootCerts::PlatformVerifier, |roots| RootCerts::new_with_certs(&roots));
    Ok(TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(roots).client_cert(identity).build())
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|error| format!("can't read {}: {error}", path.display()))
}

fn certificates(path: &Path) -> Result<Vec<Certificate<'static>>, String> {
    let certificate = |item| if let Ok(PemItem::Certificate(found)) = item { Some(found) } else { None };
    let found: Vec<_> = parse_pem(&read(path)?).filter_map(certificate).collect();
    if found.is_empty() { Err(format!("{} holds no PEM certificate", path.display())) } else { Ok(found) }
}

fn private_key(path: &Path) -> Result<PrivateKey<'static>, String> {
    let pem = read(path)?;
    let key = PrivateKey::from_pem(&pem).ok().filter(|_| String::from_utf8_lossy(&pem).contains("BEGIN PRIVATE KEY"));
    key.ok_or_else(|| format!("{} holds no unencrypted PKCS#8 key; `openssl pkey` converts one", path.display()))
}
