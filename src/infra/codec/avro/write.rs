//! Our own records as Avro.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde::Serialize;

use super::encoder::encode;
use super::fingerprints::OURS;
use super::shape::Shape;
use crate::infra::codec::Public;

static SHAPES: LazyLock<HashMap<Public, Shape>> = LazyLock::new(|| {
    OURS.iter().filter_map(|(&record, known)| Some((record, Shape::of(known.writer.schema())?))).collect()
});

pub fn write(record: Public, value: &impl Serialize, out: &mut Vec<u8>) -> Result<(), String> {
    let shape = SHAPES.get(&record).ok_or("its schema is not valid")?;
    out.reserve(2048);
    encode(value, shape, out).map_err(|misfit| misfit.to_string())
}
