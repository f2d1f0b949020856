//! Decoding with the schema that a record was written with, within limits on memory and depth.

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use precedent::contract::Invalid;

use super::twin;

/// The most memory that decoding one record, or one block of a file, may take.
const MAX_ALLOCATION_BYTES: usize = 32 << 20;
/// As for JSON.
const MAX_DEPTH: usize = 128;

/// The library's limits are process-wide and fixed by their first use, so this comes before any decoding.
pub(super) fn set_limits() {
    apache_avro::util::max_allocation_bytes(MAX_ALLOCATION_BYTES);
    apache_avro::util::max_decode_recursion_depth(MAX_DEPTH);
}

/// The schema that some records were written with.
#[ouroboros::self_referencing]
pub(in crate::infra::codec) struct WriterSchema {
    root: Schema,
    /// The schemas that it refers to, each after those that it refers to itself.
    references: Vec<Schema>,
    /// Kept, because making one takes longer than reading a record.
    #[borrows(root, references)]
    #[covariant]
    reader: GenericDatumReader<'this>,
}

impl WriterSchema {
    pub fn parse(text: &str, references: &[String]) -> Result<Self, apache_avro::Error> {
        set_limits();
        let (root, references) = Schema::parse_str_with_list(text, references)?;
        Self::try_new(root, references, |root, references| {
            GenericDatumReader::builder(root).writer_schemata(references.iter().chain([root]).collect())?.build()
        })
    }

    pub(super) fn schema(&self) -> &Schema {
        self.borrow_root()
    }

    /// The JSON twin of the one record in `bytes`.
    pub fn to_json(&self, mut bytes: &[u8]) -> Result<Vec<u8>, Invalid> {
        let value = self.decode(&mut bytes)?;
        if !bytes.is_empty() {
            return Err(Invalid::whole(&format!("not valid Avro: {} bytes follow the record", bytes.len())));
        }
        twin::to_json(&value)
    }

    pub(super) fn decode(&self, bytes: &mut impl std::io::Read) -> Result<apache_avro::types::Value, Invalid> {
        self.borrow_reader().read_value(bytes).map_err(|error| Invalid::whole(&undecodable(&error)))
    }
}

pub(super) fn undecodable(error: &apache_avro::Error) -> String {
    use apache_avro::error::Details;
    match error.details() {
        Details::MemoryAllocation { .. } => {
            format!("not valid Avro: it declares more than the {MAX_ALLOCATION_BYTES} bytes that decoding may take")
        }
        Details::DecodeRecursionLimit { .. } => format!("the record is nested over {MAX_DEPTH} deep"),
        _ => format!("not valid Avro, or cut short: {error}"),
    }
}
