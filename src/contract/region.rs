//! The loose reading of a capability, for whatever forbids.
//!
//! Many stores take `Payroll` and `payroll`, or two Unicode forms of `résumé`, for one name. So a refusal or a
//! prohibition of one must stop the other. Whatever permits compares exactly, through [`super::Width`].

use compact_str::CompactString;
use icu_casemap::CaseMapper;
use icu_normalizer::DecomposingNormalizer;
use icu_properties::CodePointSetData;
use icu_properties::props::DefaultIgnorableCodePoint;
use smallvec::SmallVec;

use super::{ActionSet, Address, Capability, Scope};

type Names = SmallVec<[CompactString; 4]>;

/// A capability or a policy's pattern, with letter case and Unicode form taken out of every name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    pub(crate) namespace: CompactString,
    /// `None` is every owner.
    pub(crate) owner: Option<Address>,
    pub(crate) path: Names,
    /// How narrow it was meant to be, in segments. That is more than `path` has if a wildcard has cut that short.
    pub(crate) depth: usize,
    pub(crate) scope: Scope,
    /// In the order of the capability's own.
    pub(crate) actions: Names,
}

impl Region {
    /// What a grant or a request reaches. `owner` owns unowned resources.
    pub fn of(capability: &Capability, owner: &Address) -> Self {
        let Capability { resource, actions, scope } = capability;
        Self {
            namespace: fold(&resource.namespace),
            owner: Some(resource.owner_or(owner).clone()),
            path: resource.path.iter().map(|segment| fold(segment)).collect(),
            depth: resource.path.len(),
            scope: *scope,
            actions: actions.iter().map(|action| fold(action)).collect(),
        }
    }

    /// What a refusal of `capability` reaches. Whoever refused `keys/*.pem` meant a wildcard, so a segment with
    /// `*` in it stands for everything under its parent.
    pub fn refused(capability: &Capability, owner: &Address) -> Self {
        let mut region = Self::of(capability, owner);
        if let Some(wildcard) = region.path.iter().position(|segment| segment.contains('*')) {
            // `keys/*` is as wide as `keys`, while `keys/*.pem` is narrower.
            let last_named = region.path.iter().rposition(|segment| segment.chars().any(|c| c != '*'));
            region.depth = last_named.map_or(0, |position| position + 1);
            region.path.truncate(wildcard);
            region.scope = Scope::Descendants;
        }
        region
    }

    /// The actions of `other` that this region overlaps.
    pub fn overlap(&self, other: &Self) -> ActionSet {
        if !self.shares_a_path_with(other) {
            return ActionSet::NONE;
        }
        let names = |action: &CompactString| self.actions.iter().any(|own| own == action || own == "*");
        ActionSet::of(&other.actions, |action| action == "*" || names(action))
    }

    fn shares_a_path_with(&self, other: &Self) -> bool {
        let reaches = |outer: &Self, inner: &Self| match outer.scope {
            Scope::Exact => inner.path == outer.path,
            Scope::Descendants => inner.path.starts_with(&outer.path),
        };
        self.namespace == other.namespace
            && self.owner.as_ref().zip(other.owner.as_ref()).is_none_or(|(ours, theirs)| ours == theirs)
            && (reaches(self, other) || reaches(other, self))
    }
}

/// Unicode's compatibility caseless form, without the characters that are drawn as nothing.
pub(crate) fn fold(name: &str) -> CompactString {
    if name.is_ascii() {
        let mut folded = CompactString::new(name);
        folded.make_ascii_lowercase();
        return folded;
    }
    let invisible = CodePointSetData::new::<DefaultIgnorableCodePoint>();
    let visible: String = name.chars().filter(|&c| !invisible.contains(c)).collect();
    let (cases, forms) = (CaseMapper::new(), DecomposingNormalizer::new_nfkd());
    // Twice, because each step can give the other more to do.
    let once = |text: &str| cases.fold_string(&forms.normalize(text)).into_owned();
    forms.normalize(&once(&once(&visible))).into()
}
