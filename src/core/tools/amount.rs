//! Amounts, compared as decimals: as a float, 50.000000000000001 would be under a step of 50.

/// Zero or more, written in plain digits with at most one point.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Amount {
    // The derived order compares these in turn.
    whole_digits: usize,
    whole: String,
    fraction: String,
}

impl Amount {
    /// `None` for a sign, an exponent, padding or a leading zero, on which readers differ.
    pub fn read(number: &str) -> Option<Self> {
        let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
        let is_plain = is_digits(whole) && is_digits(fraction) && (whole == "0" || !whole.starts_with('0'));
        let fraction = fraction.trim_end_matches('0').to_owned();
        is_plain.then(|| Self { whole_digits: whole.len(), whole: whole.to_owned(), fraction })
    }
}

impl std::fmt::Display for Amount {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let point = if self.fraction.is_empty() { "" } else { "." };
        write!(f, "{}{point}{}", self.whole, self.fraction)
    }
}
