//! Amazon MSK's IAM authentication, whose token is a presigned URL. Nothing is ever sent to that URL.

use std::collections::BTreeMap;
use std::error::Error;

use rdkafka::client::OAuthToken;

use crate::infra::fault::Fault;

const METHOD: &str = "sasl.oauthbearer.method";

/// Whether the user has chosen it. The choice is removed from the properties, as librdkafka does not know it.
pub(super) fn take_choice(properties: &mut BTreeMap<String, String>) -> Result<bool, Fault> {
    if properties.get(METHOD).is_none_or(|method| method != "aws-msk-iam") {
        return Ok(false);
    }
    if !cfg!(feature = "msk-iam") {
        return Err(Fault::Stop(format!("{METHOD}=aws-msk-iam needs a build with `--features msk-iam`")));
    }
    properties.remove(METHOD);
    Ok(true)
}

#[cfg(not(feature = "msk-iam"))]
pub(super) fn token() -> Result<OAuthToken, Box<dyn Error>> {
    Err("this build has no msk-iam".into())
}

/// Signs with the region and credentials that any AWS SDK would find.
#[cfg(feature = "msk-iam")]
pub(super) fn token() -> Result<OAuthToken, Box<dyn Error>> {
    use std::time::{Duration, UNIX_EPOCH};

    use aws_credential_types::provider::ProvideCredentials;
    use aws_sigv4::http_request::{SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign};
    use base64::Engine;

    const LIFETIME: Duration = Duration::from_secs(900);

    let find = async {
        let config = aws_config::load_defaults(aws_config::BehaviorVersion::latest()).await;
        let region = config.region().ok_or("no AWS region is set; set AWS_REGION")?.to_string();
        let provider = config.credentials_provider().ok_or("no AWS credentials were found")?;
        let credentials =
            provider.provide_credentials().await.map_err(|it| format!("AWS: {:#}", anyhow::anyhow!(it)))?;
        Ok::<_, Box<dyn Error>>((region, credentials))
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (region, credentials) =
        runtime.block_on(async { tokio::time::timeout(Duration::from_secs(10), find).await })??;

    let now = UNIX_EPOCH + Duration::from_millis(crate::infra::clock::now().millis().try_into()?);
    let ends = credentials.expiry().map_or(now + LIFETIME, |expiry| expiry.min(now + LIFETIME));
    let mut settings = SigningSettings::default();
    settings.signature_location = SignatureLocation::QueryParams;
    settings.expires_in = Some(LIFETIME);
    let identity = credentials.into();
    let signing = aws_sigv4::sign::v4::SigningParams::builder().identity(&identity).region(&region);
    let signing = signing.name("kafka-cluster").time(now).settings(settings).build()?;

    let url = format!("https://kafka.{region}.amazonaws.com/?Action=kafka-cluster%3AConnect");
    let signable = SignableRequest::new("GET", &url, std::iter::empty(), SignableBody::Bytes(&[]))?;
    let mut request = ureq::http::Request::get(&url).body(())?;
    sign(signable, &signing.into())?.into_parts().0.apply_to_request_http1x(&mut request);
    let signed = format!("{}&User-Agent=precedent%2F{}", request.uri(), env!("CARGO_PKG_VERSION"));
    Ok(OAuthToken {
        token: base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(signed),
        principal_name: "precedent".into(),
        lifetime_ms: ends.duration_since(UNIX_EPOCH)?.as_millis().try_into()?,
    })
}
