//! The one spelling that whatever forbids compares names by.
//!
//! Many stores take `Payroll` for `payroll`, `keys.` for `keys`, or `hr%2Fpay` for `hr/pay`. So a refusal or a
//! prohibition of one must stop the other.

use compact_str::CompactString;
use icu_casemap::CaseMapper;
use icu_normalizer::DecomposingNormalizer;
use icu_properties::CodePointSetData;
use icu_properties::props::DefaultIgnorableCodePoint;
use percent_encoding::percent_decode_str;
use smallvec::{SmallVec, smallvec};

use super::{Address, Segment};

pub(crate) type FoldedNames = SmallVec<[CompactString; 4]>;

/// Unicode's compatibility caseless form, without the characters that are drawn as nothing.
pub fn fold(name: &str) -> CompactString {
    // Most names are folded already.
    if name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return name.into();
    }
    if name.is_ascii() {
        return CompactString::from_str_to_lowercase(name);
    }
    let invisible = CodePointSetData::new::<DefaultIgnorableCodePoint>();
    let visible: String = name.chars().filter(|&c| !invisible.contains(c)).collect();
    let (cases, forms) = (CaseMapper::new(), DecomposingNormalizer::new_nfkd());
    // Twice, because each step can give the other more to do.
    let once = |text: &str| cases.fold_string(&forms.normalize(text)).into_owned();
    forms.normalize(&once(&once(&visible))).into()
}

/// The names that a store may read a path as. There can be more of them than segments, or fewer.
pub(crate) fn fold_path(path: &[Segment]) -> FoldedNames {
    path.iter().flat_map(fold_segment).collect()
}

pub(crate) fn fold_segment(segment: &Segment) -> SmallVec<[CompactString; 1]> {
    let mut text = fold(segment);
    if !text.contains(['%', ':', '/', '\\']) && !text.ends_with(['.', ' ']) && !text.is_empty() {
        return smallvec![text];
    }
    // Each proxy on the way may decode once more.
    loop {
        let decoded = fold(&percent_decode_str(&text).decode_utf8_lossy());
        if decoded == text {
            break;
        }
        text = decoded;
    }
    text.split(['/', '\\']).filter_map(file_name).map(CompactString::new).collect()
}

/// The name that Windows would open. `None` for one that means the folder that it is in.
fn file_name(name: &str) -> Option<&str> {
    let name = without_stream(name).trim_end_matches(' ');
    match name.trim_end_matches(['.', ' ']) {
        "" if name.starts_with("..") => Some(name),
        "" => None,
        trimmed => Some(trimmed),
    }
}

/// Cuts `NAME:STREAM:$TYPE` to `NAME`. Any other colon is part of the name, as in `order:42`.
fn without_stream(name: &str) -> &str {
    let is_type = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    match name.trim_end_matches(['.', ' ']).rsplit_once(":$") {
        Some((stream, kind)) if is_type(kind) => stream.rsplit_once(':').map_or(name, |(file, _)| file),
        _ => name,
    }
}

impl Segment {
    /// Whether a store that decodes it would go up to the folder above.
    pub fn may_climb(&self) -> bool {
        // Some servers cut a name at `;`, `?` or a NUL. Names such as `..data` and `...` lead nowhere.
        let goes_on = |rest: &str| rest.starts_with(|c: char| c == '.' || c.is_alphanumeric());
        fold_segment(self).iter().filter_map(|name| name.strip_prefix("..")).any(|rest| !goes_on(rest))
    }
}

/// A party as whatever forbids knows it: `human:Ann` and `human:ann` are one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FoldedAddress {
    kind: &'static str,
    id: CompactString,
}

impl Address {
    /// This party, without the letter case and Unicode form of its id.
    pub fn folded(&self) -> FoldedAddress {
        let (kind, _, id) = self.parts();
        FoldedAddress { kind, id: fold(id) }
    }
}

impl std::fmt::Display for FoldedAddress {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}:{}", self.kind, self.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_segment_is_read_as_a_lenient_store_would() {
        let cases: [(&str, &[&str]); 16] = [
            ("Keys", &["keys"]),
            ("keys. .", &["keys"]),
            ("keys%20", &["keys"]),
            ("%4Beys", &["keys"]),
            ("%254Beys", &["keys"]),
            ("keys::$DATA", &["keys"]),
            ("keys.:$I30:$INDEX_ALLOCATION", &["keys"]),
            ("hr%2Fpay%5Cq3", &["hr", "pay", "q3"]),
            ("hr／pay", &["hr", "pay"]),
            ("%2e", &[]),
            ("\u{200b}", &[]),
            ("%2E%2e%20", &[".."]),
            ("...", &["..."]),
            ("50%off..txt", &["50%off..txt"]),
            ("order:42", &["order:42"]),
            ("price:$usd", &["price:$usd"]),
        ];
        for (segment, names) in cases {
            assert_eq!(fold_segment(&segment.parse().unwrap()).as_slice(), names, "{segment}");
        }
    }

    #[test]
    fn two_dots_climb_unless_a_name_follows() {
        let may_climb = |segment: &str| segment.parse::<Segment>().unwrap().may_climb();
        assert!(["%2e%2e", "a%2f..", "..;", "..;x=1", "..%00", "..%20.", "..?"].into_iter().all(may_climb));
        assert!(!["...", "..data", "v1..v2", ".env"].into_iter().any(may_climb));
    }
}
