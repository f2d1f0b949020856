//! The wider places that an owner may approve or refuse in place of a question.

use super::disk::Access;
use super::reading::{Reading, reading};
use super::segments::{Kind, Part, parts_of, path_of};
use super::shell::least_prefix;
use crate::contract::{Capability, Scope};

/// What the owner may approve in its place, narrowest first. A wrapper, an opaque command and settings have none.
pub fn wider_places(capability: &Capability) -> Vec<Capability> {
    let Some((reading, parts)) = read(capability) else { return Vec::new() };
    let least = match &reading {
        Reading::Command { .. } => least_words(&parts),
        Reading::File { settings: true, .. } => None,
        Reading::File { .. } | Reading::Search { .. } => Some(0),
        Reading::Url { .. } => Some(1),
        // It types into a program that is running, which may be a shell.
        Reading::Tool { tool, .. } => (tool.as_deref() != Some("write_stdin")).then_some(2),
    };
    least.map_or_else(Vec::new, |least| prefixes(capability, &parts, least, most_parts(&reading, &parts)))
}

/// What a refusal of it should cover. For a command, that is every folder and any further arguments.
pub fn refused_place(capability: &Capability) -> Capability {
    let wider = read(capability).and_then(|(reading, parts)| match reading {
        Reading::File { .. } | Reading::Search { .. } => None,
        _ => prefix(capability, parts.get(..most_parts(&reading, &parts))?),
    });
    wider.unwrap_or_else(|| capability.clone())
}

/// What the owner may refuse beyond [`refused_place`], narrowest first.
pub fn wider_refusals(capability: &Capability) -> Vec<Capability> {
    let refused = refused_place(capability);
    let Some((reading, parts)) = read(&refused) else { return Vec::new() };
    let least = match &reading {
        Reading::File { settings: true, .. } => return Vec::new(),
        Reading::File { .. } | Reading::Search { .. } => 0,
        Reading::Command { .. } | Reading::Url { .. } | Reading::Tool { .. } => 1,
    };
    prefixes(&refused, &parts, least, most_parts(&reading, &parts))
}

fn read(capability: &Capability) -> Option<(Reading, Vec<Part>)> {
    reading(capability).zip(parts_of(&capability.resource.path))
}

/// How many parts the narrowest place above it has.
fn most_parts(reading: &Reading, parts: &[Part]) -> usize {
    let leading = |kinds: &[Kind]| parts.iter().take_while(|part| kinds.contains(&part.kind)).count();
    match reading {
        Reading::Command { .. } => leading(&[Kind::Opaque, Kind::Set, Kind::Plain, Kind::Pattern]),
        // What is read may be a folder itself.
        Reading::File { actions, .. } if actions.contains(&Access::Read) => parts.len(),
        Reading::File { .. } | Reading::Search { .. } => parts.len().saturating_sub(1),
        // `/docs/` ends in an empty name, below which there is nothing.
        Reading::Url { .. } => {
            let names = leading(&[Kind::Plain]);
            names - parts.iter().take(names).rev().take_while(|part| part.text.is_empty()).count()
        }
        Reading::Tool { .. } => parts.len(),
    }
}

fn least_words(parts: &[Part]) -> Option<usize> {
    let assignments = parts.iter().take_while(|part| part.kind == Kind::Set).count();
    let words = parts.iter().skip(assignments).take_while(|part| matches!(part.kind, Kind::Plain | Kind::Pattern));
    // A pattern is as it was written, quotes and all.
    let words = Vec::from_iter(words.map(|part| match part.kind {
        Kind::Pattern => part.text.replace(['\'', '"', '\\'], ""),
        _ => part.text.clone(),
    }));
    let least = assignments + least_prefix(&Vec::from_iter(words.iter().map(String::as_str)))?;
    // A pattern in place of a script or a subcommand could come to match any.
    let is_open = |part: &Part| part.kind == Kind::Pattern && part.text.contains(['*', '?', '[']);
    (!parts.iter().take(least).any(is_open)).then_some(least)
}

fn prefixes(capability: &Capability, parts: &[Part], least: usize, most: usize) -> Vec<Capability> {
    let places = (least..=most).rev().filter_map(|length| prefix(capability, parts.get(..length)?));
    places.filter(|place| place != capability).collect()
}

fn prefix(capability: &Capability, parts: &[Part]) -> Option<Capability> {
    let mut place = Capability { scope: Scope::Descendants, ..capability.clone() };
    place.resource.path = path_of(parts)?.try_into().ok()?;
    Some(place)
}
