//! The schemas that single-object Avro may be written with, by fingerprint.

use std::path::PathBuf;
use std::sync::LazyLock;

use apache_avro::rabin::Rabin;
use foldhash::HashMap;
use sha2::Digest;
use strum::VariantArray;

use super::WriterSchema;
use crate::infra::codec::Public;
use crate::infra::fault::Fault;

/// CRC-64-AVRO of a schema's canonical form, little-endian.
pub type SchemaFingerprint = [u8; 8];

pub(super) static OURS: LazyLock<HashMap<Public, Known>> = LazyLock::new(|| {
    let parse = |&record: &Public| Some((record, Known::new(WriterSchema::parse(record.avro_schema(), &[]).ok()?)));
    Public::VARIANTS.iter().filter_map(parse).collect()
});

pub fn fingerprint_of(record: Public) -> Option<SchemaFingerprint> {
    OURS.get(&record).map(|known| known.standard)
}

pub(super) struct Known {
    pub writer: WriterSchema,
    /// By the specification, as Java and Python compute it.
    standard: SchemaFingerprint,
    /// As hosts that use apache-avro compute it. That library leaves `{"type":"long"}` where a logical type was
    /// stripped, and the specification has `"long"`.
    library: SchemaFingerprint,
}

impl Known {
    fn new(writer: WriterSchema) -> Self {
        let library = writer.schema().canonical_form();
        let mut standard = library.clone();
        for name in ["int", "long", "string", "bytes"] {
            standard = standard.replace(&format!(r#"{{"type":"{name}"}}"#), &format!(r#""{name}""#));
        }
        Self { writer, standard: Rabin::digest(standard).into(), library: Rabin::digest(library).into() }
    }
}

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
            let new = Known::new(schema);
            if known.find(new.standard).is_some_and(|other| other.schema() != new.writer.schema()) {
                return Err(refused(
                    &"it differs from another schema only in logical types, such as the unit of a \
                     timestamp, and a fingerprint can't tell those apart; give its record another name",
                ));
            }
            known.0.push(new);
        }
        Ok(known)
    }

    pub(in crate::infra::codec) fn find(&self, fingerprint: SchemaFingerprint) -> Option<&WriterSchema> {
        let mut known = OURS.values().chain(&self.0);
        known.find(|known| [known.standard, known.library].contains(&fingerprint)).map(|known| &known.writer)
    }
}
