//! How far the trail has been delivered. This is a stored format.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use precedent::contract::{V1, from_json, to_json};
use precedent::engine::Offsets;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use uuid::Uuid;

use crate::apps::audit::archive::TopicReader;
use crate::infra::codec::BYTE_ORDER_MARK;
use crate::infra::fault::Fault;

const START_OVER: &str = "Delete the checkpoint to start again from what the topics hold";

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TrailCheckpoint {
    pub version: V1,
    pub commands: Bookmark,
    pub audit: Bookmark,
    /// Without it, refusals are delivered from the start of their topic.
    pub resolved: Option<Bookmark>,
    /// Without it, uses are delivered from the start of their topic, once there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uses: Option<Bookmark>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Bookmark {
    topic_id: Uuid,
    /// The first offset of each partition that is still to be delivered.
    pub next: Offsets,
}

impl TrailCheckpoint {
    /// `None` if there is no such file yet.
    pub fn read(path: &Path) -> Result<Option<Self>, Fault> {
        let name = path.display();
        match std::fs::read(path) {
            Ok(json) => from_json(json.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&json))
                .map(Some)
                .map_err(|invalid| Fault::Stop(format!("{name} is not a checkpoint: {invalid}"))),
            // Learning only after the first delivery that it can't be written would mean making that again.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                draft_beside(path).map(|_| None).map_err(|error| unwritable(path, &error))
            }
            Err(error) => Err(Fault::Stop(format!("can't read {name}: {error}"))),
        }
    }

    /// Replaces the file in one step.
    pub fn write(&self, path: &Path) -> Result<(), Fault> {
        let write = || {
            let mut draft = draft_beside(path)?;
            draft.write_all(&to_json(self))?;
            draft.as_file().sync_all()?;
            draft.persist(path).map(drop).map_err(io::Error::from)
        };
        write().map_err(|error| unwritable(path, &error))
    }
}

fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))
}

fn unwritable(path: &Path, error: &io::Error) -> Fault {
    Fault::Stop(format!("can't write {}: {error}", path.display()))
}

impl Bookmark {
    pub fn of(reader: &TopicReader) -> Self {
        Self { topic_id: reader.topic().id, next: reader.position().clone() }
    }

    /// Fails unless the topic still holds everything from here on.
    pub fn check(&self, reader: &TopicReader) -> Result<(), Fault> {
        let (topic, extent) = (reader.topic(), reader.extent()?);
        if topic.id != self.topic_id {
            return Err(Fault::Stop(format!(
                "the checkpoint is for another topic than this {}. {START_OVER}",
                topic.name
            )));
        }
        for ((partition, &start), &end) in extent.starts.iter().zip(extent.ends.values()) {
            let next = self.next.get(partition).copied().unwrap_or(0);
            if !(start..=end).contains(&next) {
                return Err(Fault::Stop(format!(
                    "the checkpoint is at offset {next} of {} partition {partition}, which now holds {start} to {end}, \
                     so the trail would have a gap. {START_OVER}",
                    topic.name
                )));
            }
        }
        Ok(())
    }
}
