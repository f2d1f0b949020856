//! Numbers as people read them.

/// `12,345`.
pub fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// A share from 0 to 1 as `12.3%`. A share that is not none or all is never rounded to either.
pub fn percent(share: f64) -> String {
    let percent = share * 100.0;
    let from_an_end = percent.min(100.0 - percent);
    let decimals = if from_an_end > 0.0 { (1.0 - from_an_end.log10().floor()).max(1.0) as usize } else { 0 };
    format!("{percent:.decimals$}%")
}

/// `1 proposal`, `2 proposals`.
pub(super) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), precedent::contract::plural_ending(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_error_is_not_shown_as_none() {
        let shown = [0.0, 0.000_012, 0.0042, 0.031_4, 0.5, 0.9999, 1.0].map(percent);
        assert_eq!(shown, ["0%", "0.0012%", "0.42%", "3.1%", "50.0%", "99.990%", "100%"]);
    }
}
