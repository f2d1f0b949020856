//! A setting that must never be printed.

use std::fmt;
use std::path::PathBuf;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

/// A password or token, or where to find one. Printing it shows the place and never the value.
#[derive(Clone, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "expected { from_file = \"PATH\" }, { from_env = \"NAME\" } or text in quotes")]
pub enum Secret {
    /// Written in the config itself.
    Inline(String),
    /// A file's contents, such as one key of a mounted Kubernetes Secret.
    File {
        from_file: PathBuf,
    },
    Env {
        from_env: String,
    },
}

impl Secret {
    pub const HIDDEN: &str = "[hidden]";

    /// The value as it is now, without what an editor puts around a file's text.
    pub fn reveal(&self) -> Result<String, String> {
        match self {
            Self::Inline(value) => Ok(value.clone()),
            Self::File { from_file } => match std::fs::read_to_string(from_file) {
                Ok(text) => Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned()),
                Err(error) => Err(format!("can't read {}: {error}", from_file.display())),
            },
            // The error's own text may repeat the value.
            Self::Env { from_env } => {
                std::env::var(from_env).map_err(|_| format!("the variable {from_env} is not set, or is not UTF-8"))
            }
        }
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (source, place) = match self {
            Self::Inline(_) => return serializer.serialize_str(Self::HIDDEN),
            Self::File { from_file } => ("from_file", from_file.to_string_lossy()),
            Self::Env { from_env } => ("from_env", from_env.into()),
        };
        let mut table = serializer.serialize_map(Some(1))?;
        table.serialize_entry(source, &place)?;
        table.end()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(Self::HIDDEN)
    }
}
