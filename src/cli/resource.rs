//! A resource as people type it.

use precedent::contract::{Capability, Resource, Scope, Violation};

/// Reads `files:/hr/payroll` as every action on that path and all beneath it.
pub(super) fn everything_under(text: &str) -> Result<Capability, Violation> {
    let (namespace, path) = text.split_once(":/").unwrap_or((text.trim_end_matches(':'), ""));
    if namespace.contains('/') || (!text.contains(":/") && namespace.contains(':')) {
        return Err(Violation::new("write the namespace and then the path, as in files:/hr/payroll"));
    }
    let path = path.split('/').filter(|segment| !segment.is_empty()).map(str::parse).collect::<Result<Vec<_>, _>>()?;
    let resource = Resource { namespace: namespace.parse()?, path: path.try_into()?, owner: None };
    Ok(Capability { resource, actions: vec!["*".parse()?].try_into()?, scope: Scope::Descendants })
}
