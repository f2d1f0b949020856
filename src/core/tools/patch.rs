//! The files that a patch of Codex's `apply_patch` touches.

use super::asks::{Asking, Unaskable};
use super::disk::Access;
use super::files::absolute;
use crate::contract::Scope;

impl Asking<'_> {
    /// Codex trims a line before it looks for a header in some places, and not in others. Here each line that could
    /// be a header is one.
    pub fn ask_patch(&mut self, patch: &str, folder: Option<&str>) -> Result<(), Unaskable> {
        let mut updated = None;
        for line in patch.lines() {
            let Some(header) = line.trim_start().strip_prefix("***").filter(|it| it.contains(':')) else { continue };
            let (verb, path) = header.split_once(": ").unwrap_or((header, ""));
            let path = || match path.starts_with('~') {
                true => Err(Unaskable::path(path, "starts with `~`. Give the absolute path")),
                false => absolute(path, folder, self.disk),
            };
            match (verb, &updated) {
                (" Add File", _) => self.ask_file(&path()?, Access::Write, Scope::Exact)?,
                (" Delete File", _) => self.ask_file(&path()?, Access::Delete, Scope::Exact)?,
                (" Update File", _) => self.ask_edit(updated.insert(path()?))?,
                (" Move to", Some(source)) => {
                    self.ask_file(&path()?, Access::Write, Scope::Exact)?;
                    self.ask_file(source, Access::Read, Scope::Exact)?;
                    self.ask_file(source, Access::Delete, Scope::Exact)?;
                }
                // A line of the file itself, kept as context.
                _ if line.starts_with(' ') && !verb.contains("Environment") => {}
                _ => return Err(Unaskable::malformed(format!("the patch has a header that is not known: {line:?}"))),
            }
        }
        if self.questions.is_empty() {
            return Err(Unaskable::malformed("the patch names no file"));
        }
        Ok(())
    }
}
