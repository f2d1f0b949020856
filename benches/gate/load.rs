//! The approvals and calls that the gate and its peer both get.

pub const ANSWERS: usize = 100_000;
pub const CLIENTS: usize = 128;
pub const CALLS: usize = 20_000;

pub fn folder(number: usize) -> String {
    format!("team-{}/folder-{number}", number % 500)
}

/// A file in one of the approved folders.
pub fn any_file() -> String {
    format!("{}/file-{}", folder(fastrand::usize(..ANSWERS)), fastrand::u16(..))
}
