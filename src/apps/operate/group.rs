//! Handing the topics to another consumer group.

use anyhow::{Result, bail, ensure};
use precedent::engine::{ControlRecord, Layout};

use crate::infra::config::Config;
use crate::infra::kafka::Probe;
use crate::infra::store::{check_control_readable, publish_control, read_control};

/// Makes `group` the one that decides, and returns the one that did until now.
pub fn change_group(config: &Config, group: &str) -> Result<String> {
    let (connection, topic) = (config.connection()?, &config.topics.control);
    let control = read_control(&connection, topic)?;
    check_control_readable(&control)?;
    let Some(layout) = control.layout() else {
        bail!("{topic} names no group yet: the first instance to run records its own");
    };
    if layout.group != group {
        ensure!(
            !Probe::new(&connection)?.group_has_members(&layout.group)?,
            "the group {} still has members; stop its instances first",
            layout.group
        );
        publish_control(&connection, topic, &ControlRecord::Layout(Layout { group: group.into(), ..layout.clone() }))?;
    }
    Ok(layout.group.clone())
}
