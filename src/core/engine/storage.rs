//! Where a ledger partition keeps its entries. They are large and rarely read, so a driver may keep them out of memory.

use std::io;

/// Where in a [`Storage`] some bytes are. Packed, since memory holds one for each decision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, packed(4))]
pub struct Span {
    /// The offset of the first byte.
    pub start: u64,
    /// How many bytes.
    pub len: u32,
}

/// Bytes that are only ever appended to, and need not outlive the process.
pub trait Storage: Send {
    /// Appends `bytes`, and says where they now are.
    fn put(&mut self, bytes: &[u8]) -> io::Result<Span>;

    /// The bytes that [`Self::put`] gave this span for.
    fn get(&self, span: Span) -> io::Result<Vec<u8>>;

    /// An empty one of the same kind.
    fn another(&self) -> io::Result<Box<dyn Storage>>;
}

impl Storage for Vec<u8> {
    fn put(&mut self, bytes: &[u8]) -> io::Result<Span> {
        let span = Span { start: self.len() as u64, len: bytes.len() as u32 };
        self.extend_from_slice(bytes);
        Ok(span)
    }

    fn get(&self, span: Span) -> io::Result<Vec<u8>> {
        let bytes = self.as_slice().get(span.start as usize..).and_then(|rest| rest.get(..span.len as usize));
        bytes.map(Vec::from).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }

    fn another(&self) -> io::Result<Box<dyn Storage>> {
        Ok(Box::new(Self::new()))
    }
}
