//! Reviewers' public keys, and checking an answer against them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};

use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk, KeyOperations, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey, Validation, decode, decode_header};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{Claims, TYPE};
use crate::contract::{Address, Answer, Invalid, Timestamp, from_json};

/// A JSON Web Key Set in which each key's `sub` says whose it is.
#[derive(Clone, Debug)]
pub struct Keys {
    by_holder: BTreeMap<Address, Vec<Key>>,
    /// The keys that may sign for any human.
    vouching: Vec<Key>,
    serial: u32,
}

/// `None` for a key that says it is for something else.
#[derive(Deserialize)]
#[serde(try_from = "KeyFields")]
struct Listed(Option<Key>);

/// A key that is small enough to parse. That holds copies of all its fields, at many times their size.
#[derive(Deserialize)]
#[serde(try_from = "Box<RawValue>")]
struct Small;

impl TryFrom<Box<RawValue>> for Small {
    type Error = &'static str;

    fn try_from(json: Box<RawValue>) -> Result<Self, Self::Error> {
        (json.get().len() <= 64 << 10).then_some(Self).ok_or("is too large: a key may take 64 KiB")
    }
}

#[derive(Clone, Debug)]
struct Key {
    holder: Address,
    vouches: bool,
    id: Option<String>,
    retired_at: Option<Timestamp>,
    public: DecodingKey,
    validation: Validation,
}

/// Why an answer does not count as signed. It completes "The answer …".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsigned {
    /// It has no `attestation`.
    #[error("is not signed")]
    Missing,
    /// It has no `decidedBy`.
    #[error("does not say who signed it")]
    Anonymous,
    /// The attestation is something else.
    #[error("has an attestation that is not a JWS of type {TYPE}")]
    Malformed,
    /// No key of the decider verifies it.
    #[error("is not signed by a listed key of {0}")]
    WrongKey(Address),
    /// It is dated after its key was retired.
    #[error("is signed with a key that was retired at {0}")]
    Retired(Timestamp),
    /// The signature is good, but for another answer.
    #[error("has a signature for another {0}")]
    Altered(&'static str),
}

impl Keys {
    /// Reads a key set.
    pub fn parse(json: &str) -> Result<Self, Invalid> {
        #[derive(Deserialize)]
        struct Set<K> {
            keys: Vec<K>,
        }
        from_json::<Set<Small>>(json.as_bytes())?;
        let mut by_holder = BTreeMap::<_, Vec<_>>::new();
        let (mut seen, mut vouching) = (BTreeMap::new(), Vec::new());
        for (index, Listed(key)) in from_json::<Set<Listed>>(json.as_bytes())?.keys.into_iter().enumerate() {
            let Some(key) = key else { continue };
            if let Some(first) = seen.insert(key.public.try_get_as_bytes().unwrap_or_default().to_vec(), index) {
                let message = format!("is the same key as keys[{first}], and a key has one holder");
                return Err(Invalid::new(&format!("$.keys[{index}]"), &message));
            }
            if key.vouches {
                vouching.push(key);
            } else {
                by_holder.entry(key.holder.clone()).or_default().push(key);
            }
        }
        static PARSED: AtomicU32 = AtomicU32::new(0);
        Ok(Self { by_holder, vouching, serial: PARSED.fetch_add(1, Ordering::Relaxed).saturating_add(1) })
    }

    /// Tells this key set from every other in the process, so that a good signature is checked only once. Never 0.
    pub(crate) fn serial(&self) -> u32 {
        self.serial
    }

    /// Checks that the answer's decider, or a key that may vouch for them, signed this version of it, for this
    /// request, at this time.
    pub fn verify(&self, answer: &Answer) -> Result<(), Unsigned> {
        let token = &**answer.attestation.as_ref().ok_or(Unsigned::Missing)?;
        let decider = answer.decided_by.as_ref().ok_or(Unsigned::Anonymous)?;
        let header = decode_header(token).ok().filter(|header| header.typ.as_deref().is_some_and(is_our_type));
        let named = header.ok_or(Unsigned::Malformed)?.kid;

        let vouching = self.vouching.iter().filter(|_| matches!(decider, Address::Human(_)));
        let candidates = self.by_holder.get(decider).into_iter().flatten().chain(vouching);
        let (key, claims) = candidates
            .filter(|key| named.is_none() || key.id.is_none() || key.id == named)
            .find_map(|key| Some((key, decode::<serde_json::Value>(token, &key.public, &key.validation).ok()?.claims)))
            .ok_or_else(|| Unsigned::WrongKey(decider.clone()))?;
        let claims = Claims::deserialize(claims).map_err(|_| Unsigned::Malformed)?;
        if let Some(claim) = claims.first_difference(&Claims::of(answer, decider)) {
            return Err(Unsigned::Altered(claim));
        }
        match key.retired_at {
            Some(retired_at) if answer.decided_at >= retired_at => Err(Unsigned::Retired(retired_at)),
            _ => Ok(()),
        }
    }
}

/// It is a media type, so its case does not matter and `application/` may be left out (RFC 7515, section 4.1.9).
fn is_our_type(typ: &str) -> bool {
    let typ = typ.to_ascii_lowercase();
    typ.strip_prefix("application/").unwrap_or(&typ) == TYPE
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct KeyFields {
    sub: String,
    #[serde(default)]
    vouches_for_humans: bool,
    retired_at: Option<Timestamp>,
    d: Option<IgnoredAny>,
    /// The library does not know every name.
    alg: Option<String>,
    #[serde(flatten)]
    jwk: Jwk,
}

impl TryFrom<KeyFields> for Listed {
    type Error = String;

    fn try_from(KeyFields { sub, vouches_for_humans, retired_at, d, alg, jwk }: KeyFields) -> Result<Self, String> {
        if d.is_some() {
            return Err("is a private key; list only its public half, without `d`".into());
        }
        // Such a key is left out, and no error: a running service that refused the file would go on trusting it.
        let may_verify = jwk.common.public_key_use.as_ref().is_none_or(|it| *it == PublicKeyUse::Signature)
            && jwk.common.key_operations.as_ref().is_none_or(|it| it.contains(&KeyOperations::Verify));
        if !may_verify {
            return Ok(Self(None));
        }
        let (algorithm, names, length) = match &jwk.algorithm {
            AlgorithmParameters::OctetKeyPair(key) if key.curve == EllipticCurve::Ed25519 => {
                (Algorithm::EdDSA, &["EdDSA", "Ed25519"][..], 32)
            }
            AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P256 => {
                (Algorithm::ES256, &["ES256"][..], 65)
            }
            _ => return Err("must be an Ed25519 or P-256 public key".into()),
        };
        if alg.is_some_and(|alg| !names.contains(&&*alg)) {
            return Ok(Self(None));
        }
        // The library panics on a short Ed25519 key.
        let public =
            DecodingKey::from_jwk(&jwk).ok().filter(|key| key.try_get_as_bytes().is_ok_and(|it| it.len() == length));
        // The approval's own envelope says how long it lasts, and a decision reads no clock.
        let mut validation = Validation::new(algorithm);
        validation.required_spec_claims.clear();
        validation.validate_exp = false;
        let holder = sub.parse().map_err(|fault| format!("invalid field `sub`: {fault}"))?;
        if vouches_for_humans && !matches!(holder, Address::Service(_)) {
            return Err("has `vouchesForHumans`, which only a service's key may have".into());
        }
        Ok(Self(Some(Key {
            holder,
            vouches: vouches_for_humans,
            id: jwk.common.key_id,
            retired_at,
            public: public.ok_or("has coordinates that are not 32 bytes in base64url")?,
            validation,
        })))
    }
}
