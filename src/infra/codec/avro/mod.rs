//! Avro, read by way of each record's JSON twin.
//!
//! A record is decoded with its writer's schema alone and never resolved against ours, because resolution
//! drops what it does not know, and a dropped constraint widens a grant. The twin then meets the same
//! strict reader as any JSON, so the two encodings can't disagree.

mod container;
mod encoder;
mod fingerprints;
mod shape;
mod twin;
mod write;
mod writer_schema;

pub use container::Container;
pub(super) use fingerprints::{Fingerprints, fingerprint_of};
pub(super) use write::write;
pub(super) use writer_schema::WriterSchema;

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::encoder::encode;
    use super::shape::Shape;
    use super::*;

    /// Writes `fields` in the order given, and has the library read them back.
    fn through_avro(fields: &[&(&str, Value)]) -> Result<Value, String> {
        let schema = json!({"type": "record", "name": "Sample", "fields": [
            {"name": "note", "type": ["null", "string"]},
            {"name": "counts", "type": {"type": "array", "items": "long"}},
            {"name": "absent", "type": ["null", "string"]},
            {"name": "name", "type": "string"},
        ]});
        let schema = WriterSchema::parse(&schema.to_string(), &[]).unwrap();
        let record = indexmap::IndexMap::<_, _>::from_iter(fields.iter().map(|(name, value)| (name, value)));
        let mut bytes = Vec::new();
        encode(&record, &Shape::of(schema.schema()).unwrap(), &mut bytes).map_err(|misfit| misfit.to_string())?;
        Ok(serde_json::from_slice(&schema.to_json(&bytes).unwrap()).unwrap())
    }

    #[test]
    fn fields_are_written_in_the_schemas_order_whichever_they_come_in() {
        // So many that their count takes two bytes.
        let counts = json!(Vec::from_iter(0..70));
        let whole = json!({"note": "hello", "counts": counts, "name": "ann"});
        let (a, b, c) = (&("note", json!("hello")), &("counts", counts), &("name", json!("ann")));
        for order in [[a, b, c], [a, c, b], [b, a, c], [b, c, a], [c, a, b], [c, b, a]] {
            assert_eq!(through_avro(&order).as_ref(), Ok(&whole));
        }
    }

    #[test]
    fn a_required_field_is_never_left_out_nor_an_unknown_one_dropped() {
        let (counts, name) = (&("counts", json!([])), &("name", json!("")));
        assert_eq!(through_avro(&[counts, name]), Ok(json!({"counts": [], "name": ""})));
        assert_eq!(through_avro(&[name]), Err("counts: is missing".into()));
        assert_eq!(through_avro(&[counts]), Err("name: is missing".into()));
        assert_eq!(through_avro(&[counts, name, &("more", json!(1))]), Err("more: not in the schema".into()));
    }
}
