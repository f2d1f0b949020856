//! Amazon MSK's IAM authentication, whose token is a presigned URL. Nothing is ever sent to that URL.
//!
//! One thread makes the tokens for all of the process's clients. So no decision waits for AWS, and a client that nobody
//! polls still gets the next token.

use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use anyhow::Context as _;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::Bytes;
use reqsign_aws_v4::{
    AssumeRoleWithWebIdentityCredentialProvider, Credential, DefaultCredentialProvider, ECSCredentialProvider,
    EMPTY_STRING_SHA256, IMDSv2RegionProvider, PayloadHash, RequestSigner, SharedConfig,
};
use reqsign_core::time::Timestamp;
use reqsign_core::{Context, FileRead, HttpSend, OsEnv, ProvideCredential, SignRequest, Sleep};
use reqsign_crypto_rustcrypto::RustCryptoProvider;
use tokio::runtime::Runtime;
use ureq::http::{Request, Response};

use super::native::{self, Token};
use crate::infra::clock::now;
use crate::infra::codec::http_agent;
use crate::infra::fault::Fault;

const LIFETIME: Duration = Duration::from_secs(900);
const LEAST_PAUSE: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_secs(5);

/// Each of these gives a pod or a task a role of its own.
const OWN_ROLE_VARIABLES: [&str; 3] =
    ["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"];

/// Starts the thread, unless it is running.
pub(super) fn start_signing() -> Result<(), Fault> {
    static STARTED: OnceLock<Result<(), Fault>> = OnceLock::new();
    let start = || {
        let system = System(http_agent(None).map_err(anyhow::Error::msg)?);
        let context = Context::new().with_env(OsEnv).with_crypto(RustCryptoProvider);
        let context = context.with_file_read(system.clone()).with_http_send(system.clone()).with_sleep(system);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        thread::Builder::new().name("msk-tokens".into()).spawn(move || keep_signing(&runtime, &context))?;
        anyhow::Ok(())
    };
    STARTED.get_or_init(|| start().map_err(|error| Fault::Stop(format!("can't sign for Amazon MSK: {error}")))).clone()
}

fn keep_signing(runtime: &Runtime, context: &Context) {
    loop {
        let made = runtime.block_on(sign(context)).map_err(|error| format!("{error:#}"));
        let pause = match &made {
            // Half way, which leaves time to try again before a client must sign in anew.
            Ok(token) => Duration::from_millis((token.expires_at_millis - now().millis()).max(0) as u64 / 2),
            Err(cause) => {
                tracing::warn!("can't make a token for Amazon MSK: {cause}");
                RETRY_AFTER
            }
        };
        native::supply(made);
        thread::sleep(pause.max(LEAST_PAUSE));
    }
}

async fn sign(context: &Context) -> anyhow::Result<Token> {
    let region = SharedConfig::new().with_imds(IMDSv2RegionProvider::new()).resolve_region(context).await?;
    let region = region.context("no AWS region is set; set AWS_REGION")?;
    let credential = find_credential(context, &region).await?;

    let time = Timestamp::from_second(now().millis() / 1000)?;
    // A token must end before its credential does.
    let seconds_left = credential.expires_in.map_or(i64::MAX, |expiry| expiry.as_second() - time.as_second() - 1);
    let lifetime = LIFETIME.min(Duration::from_secs(seconds_left.try_into().unwrap_or(0)));

    let url = format!("https://kafka.{region}.amazonaws.com/?Action=kafka-cluster%3AConnect");
    let request = Request::get(url).extension(PayloadHash::new(EMPTY_STRING_SHA256)?);
    let (mut request, ()) = request.body(())?.into_parts();
    let signer = RequestSigner::new("kafka-cluster", &region).with_time(time);
    signer.sign_request(context, &mut request, Some(&credential), Some(lifetime)).await?;
    let signed = format!("{}&User-Agent=precedent%2F{}", request.uri, env!("CARGO_PKG_VERSION"));
    Ok(Token { value: BASE64_URL_SAFE_NO_PAD.encode(signed), expires_at_millis: (time + lifetime).as_second() * 1000 })
}

/// A role's session is part of its principal, which a broker does not let a connection change. Unlike AWS's SDK, this
/// provider gives every session the same name.
async fn find_credential(context: &Context, region: &str) -> anyhow::Result<Credential> {
    let web_identity =
        AssumeRoleWithWebIdentityCredentialProvider::new().with_region(region.to_owned()).with_regional_sts_endpoint();
    let mut provider = DefaultCredentialProvider::builder().web_identity(web_identity.clone());
    if OWN_ROLE_VARIABLES.iter().any(|name| context.env_var(name).is_some()) {
        // While that role can't be had, the provider would go on to the machine's.
        provider = provider.no_imds();
    }
    let mut found = provider.build().provide_credential(context).await?;
    // The provider only logs why a role can't be had. Asked directly, its parts return the reason.
    if found.is_none() {
        found = web_identity.provide_credential(context).await?;
    }
    if found.is_none() {
        found = ECSCredentialProvider::new().provide_credential(context).await?;
    }
    found.context("no AWS credentials were found")
}

/// The signer's files, requests and pauses. They may block, since it has a thread to itself.
#[derive(Clone, Debug)]
struct System(ureq::Agent);

impl FileRead for System {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        Ok(std::fs::read(path)?)
    }
}

impl HttpSend for System {
    async fn http_send(&self, request: Request<Bytes>) -> reqsign_core::Result<Response<Bytes>> {
        // ureq refuses a GET that has a body, even an empty one.
        let sent =
            if request.body().is_empty() { self.0.run(request.map(drop)) } else { self.0.run(request.map(Vec::from)) };
        let (head, mut body) = sent.map_err(anyhow::Error::from)?.into_parts();
        Ok(Response::from_parts(head, body.read_to_vec().map_err(anyhow::Error::from)?.into()))
    }
}

impl Sleep for System {
    async fn sleep(&self, duration: Duration) -> reqsign_core::Result<()> {
        tokio::time::sleep(duration).await;
        Ok(())
    }
}
