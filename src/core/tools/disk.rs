//! What the mapping needs to know of a file system.

use serde::Deserialize;
use strum::{Display, EnumString, IntoStaticStr};

/// The file system of the agent's machine. Every path that it is given is absolute, and has no `.` or `..`.
pub trait Disk {
    /// What `~` means.
    fn home(&self) -> Option<String>;

    /// What has this name. A link at the last name is not followed.
    fn entry(&self, path: &str) -> Entry;

    /// Empty if the folder can't be listed.
    fn names_in(&self, folder: &str) -> Vec<String>;

    /// Whether it is the hook's own settings, mapping or token, or a folder that is only for those. It need not exist.
    fn is_settings(&self, path: &str) -> bool;

    /// The settings that this access to a whole folder would give away or change. Each becomes a question.
    fn settings_below(&self, folder: &str, access: Access) -> Vec<String>;
}

/// What a name in a folder is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// Nothing, or nothing that the agent could reach.
    Missing,
    /// Anything but a folder or a link.
    File,
    /// A folder.
    Folder,
    /// A symbolic link, with its target as it is stored.
    Link(String),
    /// It could not be told, so the call is denied.
    Unknown,
}

/// What is done to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Access {
    /// Read it, or list it.
    Read,
    /// Create or change it.
    Write,
    /// Remove it, or move it away.
    Delete,
}

/// An empty file system, for calls that were made elsewhere. Its home folder is `/~`.
#[derive(Clone, Copy, Debug)]
pub struct NoDisk;

impl Disk for NoDisk {
    fn home(&self) -> Option<String> {
        Some("/~".into())
    }

    fn entry(&self, _: &str) -> Entry {
        Entry::Missing
    }

    fn names_in(&self, _: &str) -> Vec<String> {
        Vec::new()
    }

    fn is_settings(&self, _: &str) -> bool {
        false
    }

    fn settings_below(&self, _: &str, _: Access) -> Vec<String> {
        Vec::new()
    }
}
