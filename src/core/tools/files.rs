//! Which files a path may mean, and the questions about them.

use icu_normalizer::{ComposingNormalizer, DecomposingNormalizer};

use super::asks::{Asking, Deed, Unaskable};
use super::disk::{Access, Disk, Entry};
use super::segments::{Kind, Part};
use crate::contract::Scope;

/// No kernel opens a longer path, or follows more links.
pub(super) const MAX_PATH_BYTES: usize = 4096;
const MAX_LINKS: usize = 64;

impl Asking<'_> {
    /// `path` is absolute. With `descendants`, all that is below it is meant too, unless it is a plain file.
    pub fn ask_file(&mut self, path: &str, access: Access, scope: Scope) -> Result<(), Unaskable> {
        let is_file = self.disk.entry(&target_of(path, self.disk)?) == Entry::File;
        let scope = if is_file { Scope::Exact } else { scope };
        for place in places_of(path, self.disk)? {
            let names = names_of(&place);
            if self.disk.is_settings(&place) {
                self.ask(Deed::Settings(&[for_settings(access)]), &names, scope)?;
                self.mention(Deed::Files(&[access]), &names, scope)?;
                continue;
            }
            self.ask(Deed::Files(&[access]), &names, scope)?;
            if scope == Scope::Descendants {
                for settings in self.disk.settings_below(&place, access) {
                    self.ask(Deed::Settings(&[for_settings(access)]), &names_of(&settings), Scope::Exact)?;
                }
            }
        }
        Ok(())
    }

    /// An edit shows what the file holds, if only by failing. So it is stopped where reading is refused.
    pub fn ask_edit(&mut self, path: &str) -> Result<(), Unaskable> {
        self.ask_file(path, Access::Write, Scope::Exact)?;
        self.mention_file(path, &[Access::Read], Scope::Exact).map(drop)
    }

    /// Tells whether any of the places that it may mean is the hook's settings.
    pub fn mention_file(&mut self, path: &str, accesses: &[Access], scope: Scope) -> Result<bool, Unaskable> {
        let mut names_settings = false;
        for place in places_of(path, self.disk)? {
            self.mention(Deed::Files(accesses), &names_of(&place), scope)?;
            if self.disk.is_settings(&place) {
                self.mention(Deed::Settings(accesses), &names_of(&place), scope)?;
                names_settings = true;
            }
        }
        Ok(names_settings)
    }

    /// Asks to put something at `path`. If that is a folder, a mover may put `source` inside it.
    pub fn ask_destination(&mut self, path: &str, source: &str) -> Result<(), Unaskable> {
        let is_file = self.disk.entry(&target_of(source, self.disk)?) == Entry::File;
        let scope = if is_file { Scope::Exact } else { Scope::Descendants };
        self.ask_file(path, Access::Write, scope)?;
        match names_of(&without_dots(source)).last() {
            Some(name) if self.disk.entry(&target_of(path, self.disk)?) == Entry::Folder => {
                self.ask_file(&joined(path, &name.text), Access::Write, scope)
            }
            _ => Ok(()),
        }
    }
}

fn for_settings(access: Access) -> Access {
    if access == Access::Delete { Access::Write } else { access }
}

pub(super) fn names_of(place: &str) -> Vec<Part> {
    place.split('/').filter(|name| !name.is_empty()).map(|name| Kind::Plain.of(name)).collect()
}

pub(super) fn joined(folder: &str, path: &str) -> String {
    if path.starts_with('/') { path.to_owned() } else { format!("{}/{path}", folder.trim_end_matches('/')) }
}

/// The absolute form of a path that was given to a tool. `base` is what that tool takes a relative one from.
pub(super) fn absolute(path: &str, base: Option<&str>, disk: &dyn Disk) -> Result<String, Unaskable> {
    let fault = |fault| Err(Unaskable::path(path, fault));
    // Some tools trim these or take them for escapes, and others do not.
    let is_trimmed = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '"' | '\'');
    let last_name = path.trim_end_matches('/');
    if path.starts_with(is_trimmed) || last_name.ends_with(is_trimmed) || path.contains(['\\', '\0']) {
        return fault("has a backslash or a NUL, or a space or a quote at one end. Tools differ on what that means");
    }
    if path.starts_with("file:") {
        return fault("is a URL. Give the absolute path");
    }
    match (path.strip_prefix('~'), base) {
        (Some(rest), _) if rest.is_empty() || rest.starts_with('/') => Ok(home(disk)? + rest),
        _ if path.starts_with('/') => Ok(path.to_owned()),
        (_, Some(base)) => Ok(joined(base, path)),
        (_, None) => fault("is relative, and it is not known to which folder. Give the absolute path"),
    }
}

pub(super) fn home(disk: &dyn Disk) -> Result<String, Unaskable> {
    let home = disk.home().filter(|home| home.starts_with('/'));
    home.ok_or_else(|| Unaskable::path("~", "means a home folder that is not known. Give the absolute path"))
}

/// Takes out `.` and `..` as text.
pub(super) fn without_dots(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    format!("/{}", names.join("/"))
}

/// A path's own name, and whatever it may lead to.
fn places_of(path: &str, disk: &dyn Disk) -> Result<Vec<String>, Unaskable> {
    let name = without_dots(path);
    // The kernel applies `..` after following a link, and many tools do so before.
    let mut places = vec![name.clone(), target_of(&name, disk)?];
    if path != name {
        places.push(target_of(path, disk)?);
    }
    // Some tools open the name in another Unicode form, if there is none in this one. That one may be a link.
    if !name.is_ascii() {
        for form in [ComposingNormalizer::new_nfc().normalize(&name), DecomposingNormalizer::new_nfd().normalize(&name)]
        {
            places.extend(Some(target_of(&form, disk)?).filter(|target| *target != form));
        }
    }
    places.dedup();
    Ok(places)
}

/// Where the kernel would arrive. Names that do not exist yet are kept, so a dangling link leads to its target.
pub(super) fn target_of(path: &str, disk: &dyn Disk) -> Result<String, Unaskable> {
    if path.len() > 2 * MAX_PATH_BYTES {
        return Err(Unaskable::path(path, "is too long"));
    }
    let mut ahead: Vec<String> = path.rsplit('/').map(str::to_owned).collect();
    let (mut reached, mut links) = (String::new(), 0);
    while let Some(name) = ahead.pop() {
        let parent = reached.len();
        match name.as_str() {
            "" | "." => continue,
            ".." => {
                reached.truncate(reached.rfind('/').unwrap_or(0));
                continue;
            }
            name => reached.extend(["/", name]),
        }
        if ["/proc/self", "/proc/thread-self"].contains(&reached.as_str()) {
            return in_own_process(reached, &ahead).ok_or_else(|| {
                Unaskable::path(path, "leads somewhere else for each process. Give the file's own path")
            });
        }
        match disk.entry(&reached) {
            Entry::Link(target) if links < MAX_LINKS => {
                links += 1;
                reached.truncate(if target.starts_with('/') { 0 } else { parent });
                ahead.extend(target.rsplit('/').map(str::to_owned));
            }
            Entry::Unknown => {
                return Err(Unaskable::path(path, "can't be followed to its end. Give the file's own path"));
            }
            _ => {}
        }
    }
    Ok(if reached.is_empty() { "/".into() } else { reached })
}

/// The links in `/proc/self` would show where the hook is, and not the tool.
fn in_own_process(process: String, ahead: &[String]) -> Option<String> {
    let names = Vec::from_iter(ahead.iter().rev().map(String::as_str).filter(|name| !matches!(*name, "" | ".")));
    match names.as_slice() {
        [.., ".."] | ["cwd" | "root"] => None,
        [] | [_] | ["fd" | "net", _] => Some(without_dots(&joined(&process, &names.join("/")))),
        _ => None,
    }
}
