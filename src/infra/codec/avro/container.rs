//! Avro container files.
//!
//! The blocks are read here, as the library's reader loses records in silence: at an empty block, at a cut inside a
//! block's count, and after a count that is too low.

use std::collections::HashMap;
use std::io::{self, BufRead, Read};

use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value;
use apache_avro::{Codec, Schema};
use precedent::contract::Invalid;

use super::twin;
use super::writer_schema::{WriterSchema, set_limits, undecodable};

/// The records of a container file, each as its JSON twin.
pub struct Container {
    bytes: Box<dyn BufRead>,
    schema: WriterSchema,
    codec: Codec,
    sync_marker: [u8; 16],
    block: io::Cursor<Vec<u8>>,
    /// How many more records the block says that it holds.
    remaining: u64,
}

impl Container {
    pub const MAGIC: &[u8] = b"Obj\x01";

    pub fn open(mut bytes: Box<dyn BufRead>) -> Result<Self, Invalid> {
        set_limits();
        take::<4>(&mut bytes)?;
        let header = match decode(&Schema::map(Schema::Bytes).build(), &mut bytes)? {
            Value::Map(header) => header,
            _ => HashMap::new(),
        };
        let text = |name: &str| match header.get(name) {
            Some(Value::Bytes(text)) => Some(String::from_utf8_lossy(text)),
            _ => None,
        };
        let schema = WriterSchema::parse(&text("avro.schema").unwrap_or_default(), &[]).map_err(damaged)?;
        let codec = text("avro.codec").unwrap_or("null".into());
        let codec = codec.parse().map_err(|_| {
            Invalid::whole(&format!("the Avro file's codec is {codec}; null, deflate, snappy and zstandard are read"))
        })?;
        let sync_marker = take(&mut bytes)?;
        Ok(Self { bytes, schema, codec, sync_marker, block: io::Cursor::default(), remaining: 0 })
    }

    /// The outer error says that the file is damaged, and the inner one that this record can't be used.
    pub fn read(&mut self) -> Result<Option<Result<Vec<u8>, Invalid>>, Invalid> {
        while self.remaining == 0 {
            if self.block.position() < self.block.get_ref().len() as u64 {
                return Err(Invalid::whole("the Avro file is damaged: a block holds more records than it says"));
            }
            if self.bytes.fill_buf().map_err(unreadable)?.is_empty() {
                return Ok(None);
            }
            self.read_block()?;
        }
        self.remaining -= 1;
        let before = self.block.position();
        let value = self.schema.decode(&mut self.block)?;
        // Records of no bytes could be counted for ever.
        if self.block.position() == before {
            return Err(Invalid::whole("the Avro file's records are empty"));
        }
        Ok(Some(twin::to_json(&value)))
    }

    fn read_block(&mut self) -> Result<(), Invalid> {
        let read = (decode(&Schema::Long, &mut self.bytes)?, decode(&Schema::Bytes, &mut self.bytes)?);
        let ends_well = take(&mut self.bytes)? == self.sync_marker;
        let ((Value::Long(count @ 0..), Value::Bytes(mut block)), true) = (read, ends_well) else {
            return Err(Invalid::whole("the Avro file is damaged: a block's count or end marker is wrong"));
        };
        self.codec.decompress(&mut block).map_err(damaged)?;
        self.block = io::Cursor::new(block);
        self.remaining = count.unsigned_abs();
        Ok(())
    }
}

fn decode(schema: &Schema, bytes: &mut impl Read) -> Result<Value, Invalid> {
    GenericDatumReader::builder(schema).build().and_then(|reader| reader.read_value(bytes)).map_err(damaged)
}

fn take<const N: usize>(bytes: &mut impl Read) -> Result<[u8; N], Invalid> {
    let mut taken = [0; N];
    bytes.read_exact(&mut taken).map(|()| taken).map_err(unreadable)
}

fn damaged(error: apache_avro::Error) -> Invalid {
    Invalid::whole(&undecodable(&error))
}

fn unreadable(error: io::Error) -> Invalid {
    Invalid::whole(&format!("the Avro file is cut short, or can't be read: {error}"))
}
