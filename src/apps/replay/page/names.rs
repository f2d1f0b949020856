//! A matcher's name as the page shows it.

use crate::apps::replay::report::shown_name;
use crate::infra::terminal::printable;

pub(super) fn name(matcher: &str) -> String {
    printable(shown_name(matcher))
}
