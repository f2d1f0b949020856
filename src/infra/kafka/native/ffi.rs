//! Passing pointers, texts and times between Rust and librdkafka.

use std::ffi::{CStr, CString, c_char};
use std::time::Duration;

pub(super) use rdkafka::bindings as rd;
pub(super) use rdkafka::types::RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR as NO_ERROR;

use crate::infra::fault::Fault;

/// A pointer from librdkafka and the function that frees it.
pub(super) struct Owned<T>(pub *mut T, pub unsafe extern "C" fn(*mut T));

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: the pointer is ours alone, and was paired with its own destructor.
            unsafe { self.1(self.0) }
        }
    }
}

/// # Safety
/// `text` is null or a live C string.
pub(super) unsafe fn owned_text(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: by the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

pub(super) fn c_string(text: &str) -> Result<CString, Fault> {
    CString::new(text).map_err(|_| Fault::Stop(format!("{text:?} is not a topic name")))
}

pub(super) fn millis(timeout: Duration) -> i32 {
    timeout.as_millis().try_into().unwrap_or(i32::MAX)
}
