//! A reviewer's private key.

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header, encode};
use serde::Serialize;

use super::{Claims, TYPE};
use crate::contract::{Address, Answer};

/// A reviewer's private key, or that of a service which vouches for reviewers.
pub struct Signer {
    key: EncodingKey,
    algorithm: Algorithm,
    public: Jwk,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PublicKey<'a> {
    sub: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    vouches_for_humans: bool,
    #[serde(flatten)]
    jwk: &'a Jwk,
}

/// A private key that can't be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "not an unencrypted Ed25519 or P-256 private key in PKCS#8 PEM; `openssl genpkey -algorithm ed25519` makes one"
)]
pub struct BadSigningKey;

impl Signer {
    /// Reads an Ed25519 or P-256 key in PKCS#8 PEM.
    pub fn from_pem(pem: &[u8]) -> Result<Self, BadSigningKey> {
        let ed25519 = EncodingKey::from_ed_pem(pem).map(|key| (key, Algorithm::EdDSA));
        let either = ed25519.or_else(|_| EncodingKey::from_ec_pem(pem).map(|key| (key, Algorithm::ES256)));
        let (key, algorithm) = either.map_err(|_| BadSigningKey)?;
        let public = Jwk::from_encoding_key(&key, algorithm).map_err(|_| BadSigningKey)?;
        Ok(Self { key, algorithm, public })
    }

    /// `answer` as given by `decider`, with their attestation.
    pub fn sign(&self, answer: Answer, decider: &Address) -> Result<Answer, BadSigningKey> {
        let header = Header { typ: Some(TYPE.into()), ..Header::new(self.algorithm) };
        let token = encode(&header, &Claims::of(&answer, decider), &self.key).map_err(|_| BadSigningKey)?;
        let attestation = Some(token.parse().map_err(|_| BadSigningKey)?);
        Ok(Answer { decided_by: Some(decider.clone()), attestation, ..answer })
    }

    /// The entry of a key set that lets `holder` sign with this key.
    pub fn public_key(&self, holder: &Address) -> impl Serialize {
        PublicKey { sub: holder.to_string(), vouches_for_humans: false, jwk: &self.public }
    }

    /// The entry of a key set that lets `service` sign for any human with this key.
    pub fn vouching_key(&self, service: &Address) -> impl Serialize {
        PublicKey { sub: service.to_string(), vouches_for_humans: true, jwk: &self.public }
    }
}
