//! An argument that names a variant of one of the library's enums. The library knows nothing of clap.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::{EnumMessage, VariantArray};

/// `--help` lists each variant with its doc comment.
pub(super) fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + EnumMessage + Into<&'static str> + Copy + Send + Sync,
{
    let name_of = |variant: &T| -> &'static str { (*variant).into() };
    let help = |variant: &T| variant.get_documentation().map(|text| text.trim_end_matches('.'));
    let values = T::VARIANTS.iter().map(|variant| PossibleValue::new(name_of(variant)).help(help(variant)));
    let named = move |name: String| T::VARIANTS.iter().copied().find(|variant| name_of(variant) == name);
    PossibleValuesParser::new(values).try_map(move |name| named(name).ok_or("no such value"))
}
