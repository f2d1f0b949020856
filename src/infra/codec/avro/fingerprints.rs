//! The schemas that single-object Avro may be written with, by fingerprint.

use std::path::PathBuf;

use apache_avro::Schema;
use apache_avro::rabin::Rabin;
use sha2::Digest;

use super::WriterSchema;
use super::write::OURS;
use crate::infra::fault::Fault;

/// CRC-64-AVRO of a schema's canonical form, little-endian.
pub type SchemaFingerprint = [u8; 8];

/// A schema, with its fingerprint by the specification and then by the library.
pub(super) type Known = (WriterSchema, [SchemaFingerprint; 2]);

/// The hosts' schemas, and ours.
pub struct Fingerprints(Vec<Known>);

impl Fingerprints {
    pub fn load(files: &[PathBuf]) -> Result<Self, Fault> {
        let mut known = Self(Vec::new());
        for file in files {
            let refused = |why: &dyn std::fmt::Display| Fault::Stop(format!("can't use {}: {why}", file.display()));
            let text = std::fs::read_to_string(file).map_err(|error| refused(&error))?;
            let schema =
                WriterSchema::parse(text.trim_start_matches('\u{feff}'), &[]).map_err(|error| refused(&error))?;
            let prints @ [standard, _] = fingerprints(schema.borrow_root());
            if known.find(standard).is_some_and(|other| other.borrow_root() != schema.borrow_root()) {
                return Err(refused(
                    &"it differs from another schema only in logical types, such as the unit of a \
                     timestamp, and a fingerprint can't tell those apart; give its record another name",
                ));
            }
            known.0.push((schema, prints));
        }
        Ok(known)
    }

    pub(in crate::infra::codec) fn find(&self, fingerprint: SchemaFingerprint) -> Option<&WriterSchema> {
        let mut known = OURS.values().map(|(known, _)| known).chain(&self.0);
        known.find(|(_, prints)| prints.contains(&fingerprint)).map(|(schema, _)| schema)
    }
}

/// By the specification, as Java and Python compute it, and as hosts that use apache-avro do.
///
/// That library leaves `{"type":"long"}` where a logical type was stripped, and the specification has `"long"`.
pub(super) fn fingerprints(schema: &Schema) -> [SchemaFingerprint; 2] {
    let library = schema.canonical_form();
    let standard = ["int", "long", "string", "bytes"]
        .iter()
        .fold(library.clone(), |form, name| form.replace(&format!(r#"{{"type":"{name}"}}"#), &format!(r#""{name}""#)));
    [standard, library].map(|form| Rabin::digest(form).into())
}
