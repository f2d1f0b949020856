//! A Kafka record, free of any client library.

use compact_str::CompactString;
use smallvec::SmallVec;

/// A record that was read, or one to be written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// Where it was read. The producer ignores this.
    pub partition: i32,
    /// Where it was read. The producer ignores this.
    pub offset: i64,
    /// Milliseconds since 1970. The producer stamps a record that has none.
    pub timestamp: Option<i64>,
    pub key: Option<Vec<u8>>,
    /// `None` is a tombstone.
    pub value: Option<Vec<u8>>,
    pub headers: Vec<Header>,
}

/// A record's header. Each of ours fits without an allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub name: CompactString,
    /// The value, which Kafka allows to be null.
    pub value: Option<SmallVec<[u8; 40]>>,
}

impl Header {
    pub fn new(name: &str, value: impl AsRef<[u8]>) -> Self {
        Self { name: name.into(), value: Some(SmallVec::from_slice(value.as_ref())) }
    }
}

impl Record {
    pub fn new(key: impl Into<Vec<u8>>, value: Option<Vec<u8>>) -> Self {
        Self { key: Some(key.into()), value, ..Self::default() }
    }

    /// The value of the last header with this name.
    pub fn header(&self, name: &str) -> Option<&[u8]> {
        self.headers.iter().rfind(|header| header.name == name)?.value.as_deref()
    }

    /// An upper bound on its size as the only record of a batch.
    pub fn size(&self) -> usize {
        const BATCH_FRAMING: usize = 128;
        const HEADER_FRAMING: usize = 10;
        let len = |bytes: Option<&[u8]>| bytes.map_or(0, <[u8]>::len);
        let headers = self.headers.iter().map(|it| HEADER_FRAMING + it.name.len() + len(it.value.as_deref()));
        BATCH_FRAMING + len(self.key.as_deref()) + len(self.value.as_deref()) + headers.sum::<usize>()
    }
}
