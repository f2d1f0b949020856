//! Our own records as Avro.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde::Serialize;
use strum::VariantArray;

use super::WriterSchema;
use super::encoder::encode;
use super::fingerprints::{Known, SchemaFingerprint, fingerprints};
use super::shape::Shape;
use crate::infra::codec::Public;

/// Our schemas.
pub(super) static OURS: LazyLock<HashMap<Public, (Known, Shape)>> = LazyLock::new(|| {
    let parse = |&record: &Public| {
        let schema = WriterSchema::parse(record.avro_schema(), &[]).ok()?;
        let (fingerprints, shape) = (fingerprints(schema.borrow_root()), Shape::of(schema.borrow_root())?);
        Some((record, ((schema, fingerprints), shape)))
    };
    Public::VARIANTS.iter().filter_map(parse).collect()
});

/// The fingerprint of our schema for `record`.
pub fn fingerprint_of(record: Public) -> Option<SchemaFingerprint> {
    OURS.get(&record).map(|((_, [standard, _]), _)| *standard)
}

/// Appends `value` as Avro.
pub fn write(record: Public, value: &impl Serialize, out: &mut Vec<u8>) -> Result<(), String> {
    let (_, shape) = OURS.get(&record).ok_or("its schema is not valid")?;
    out.reserve(1024);
    encode(value, shape, out).map_err(|misfit| misfit.to_string())
}
