//! Tells a file that was put in place whole from one that is being written.
//!
//! A new inode would not show that: editors move the old file away, and write a new one slowly.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};

use notify::event::{ModifyKind, RenameMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

pub(super) struct Renames {
    /// The name that was given, with the symbolic links among its folders followed. It may itself be a link.
    named: PathBuf,
    /// The file, with every symbolic link followed.
    target: PathBuf,
    /// Set once a watched folder has been removed or moved, which ends its events.
    is_deaf: bool,
    events: Receiver<notify::Result<Event>>,
    /// Without one, only the swap of a link is seen, which is how Kubernetes changes a file.
    _watcher: Option<RecommendedWatcher>,
}

impl Renames {
    pub fn watch(path: &Path) -> Result<Self, String> {
        let name = path.display();
        let (named, target) = locate(path).map_err(|error| format!("can't watch {name} for changes: {error}"))?;
        let (sender, events) = channel();
        // Every container of a user on a node draws on the same few inotify instances.
        let watcher = watch_folders([&named, &target], sender).inspect_err(|error| {
            tracing::warn!(
                "can't watch the folder of {name}: {error}. A swapped link, as in a Kubernetes volume, is still \
                 taken up, but any other change needs SIGHUP"
            );
        });
        Ok(Self { named, target, is_deaf: false, events, _watcher: watcher.ok() })
    }

    /// Whether the last change since the last call replaced the file. `None` if there was none.
    pub fn last_change(&mut self, path: &Path) -> Option<bool> {
        let mut replaced = None;
        for event in self.events.try_iter().flatten() {
            let is_replacement = match event.kind {
                EventKind::Modify(ModifyKind::Name(mode)) => mode != RenameMode::From,
                EventKind::Access(_) | EventKind::Modify(ModifyKind::Metadata(_)) => continue,
                _ => false,
            };
            let (changed, files) = (event.paths.last().map(PathBuf::as_path), [&*self.named, &*self.target]);
            self.is_deaf |= files.iter().any(|file| file.parent() == changed);
            replaced = files.iter().any(|&file| Some(file) == changed).then_some(is_replacement).or(replaced);
        }
        let Ok((_, target)) = locate(path) else { return replaced };
        // A plain file where a link was is no swap. Its own events say whether it was renamed there.
        let is_link_swapped = target != self.target && target != self.named;
        if !is_link_swapped && !self.is_deaf {
            self.target = target;
            return replaced;
        }
        *self = Self::watch(path).inspect_err(|fault| tracing::error!("{fault}")).ok()?;
        Some(is_link_swapped)
    }
}

fn watch_folders(files: [&Path; 2], events: Sender<notify::Result<Event>>) -> notify::Result<RecommendedWatcher> {
    let mut watcher = notify::recommended_watcher(events)?;
    for folder in files.into_iter().filter_map(Path::parent) {
        watcher.watch(folder, RecursiveMode::NonRecursive)?;
    }
    Ok(watcher)
}

fn locate(path: &Path) -> std::io::Result<(PathBuf, PathBuf)> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path).canonicalize()?;
    Ok((folder.join(path.file_name().unwrap_or_default()), path.canonicalize()?))
}
