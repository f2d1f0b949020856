//! Lists and numbers with the contract's limits.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use smallvec::SmallVec;

use super::Violation;

/// A list of `MIN` to `MAX` items.
///
/// Its copies share them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(transparent)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(inline, extend("minItems" = MIN, "maxItems" = MAX)))]
pub struct List<T, const MIN: usize = 1, const MAX: usize = 64>(Arc<[T]>);

impl<T, const MIN: usize, const MAX: usize> List<T, MIN, MAX> {
    fn checked(items: Arc<[T]>) -> Result<Self, Violation> {
        match items.len() {
            len if len < MIN => Err(Violation(format!("needs at least {MIN} item"))),
            len if len > MAX => Err(Violation(format!("has more than {MAX} items"))),
            _ => Ok(Self(items)),
        }
    }

    /// Takes one allocation for a short list, where going through a `Vec` takes two.
    pub(crate) fn from_short(items: SmallVec<[T; 4]>) -> Result<Self, Violation> {
        let (places, mut items) = (0..items.len(), items.into_iter());
        // `Arc` allocates only once for an iterator whose length it can trust, such as a range.
        #[expect(clippy::expect_used, reason = "there is an item for each place")]
        Self::checked(places.map(|_| items.next().expect("an item")).collect())
    }

    /// The same items, as a list that may have another least length.
    pub(crate) fn with_min<const LEAST: usize>(&self) -> Result<List<T, LEAST, MAX>, Violation> {
        List::checked(Arc::clone(&self.0))
    }
}

impl<T, const MIN: usize, const MAX: usize> TryFrom<Vec<T>> for List<T, MIN, MAX> {
    type Error = Violation;

    fn try_from(items: Vec<T>) -> Result<Self, Violation> {
        Self::checked(items.into())
    }
}

impl<T, const MAX: usize> Default for List<T, 0, MAX> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T, const MIN: usize, const MAX: usize> Deref for List<T, MIN, MAX> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Clone, const MIN: usize, const MAX: usize> From<List<T, MIN, MAX>> for Vec<T> {
    fn from(list: List<T, MIN, MAX>) -> Self {
        list.to_vec()
    }
}

impl<'de, T: Deserialize<'de>, const MIN: usize, const MAX: usize> Deserialize<'de> for List<T, MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Items<T, const MIN: usize, const MAX: usize>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>, const MIN: usize, const MAX: usize> Visitor<'de> for Items<T, MIN, MAX> {
            type Value = List<T, MIN, MAX>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an array")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Self::Value, A::Error> {
                let mut items = SmallVec::new();
                // One item past the limit proves the fault; the rest is never held.
                while items.len() <= MAX
                    && let Some(item) = seq.next_element()?
                {
                    items.push(item);
                }
                List::from_short(items).map_err(A::Error::custom)
            }
        }
        deserializer.deserialize_seq(Items(PhantomData))
    }
}

/// A whole number from `MIN` to 2^53 - 1, the largest that every JSON reader keeps exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "f64")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(inline, with = "u64", extend("minimum" = MIN, "maximum" = Self::MOST)))]
pub struct Count<const MIN: u64>(u64);

impl<const MIN: u64> Count<MIN> {
    /// The smallest value.
    pub const LEAST: Self = Self(MIN);
    const MOST: u64 = (1 << 53) - 1;

    /// Fails below `MIN` and above 2^53 - 1.
    pub fn new(count: u64) -> Result<Self, Violation> {
        Self::try_from(count as f64)
    }

    /// The number, which is known to be in range.
    pub fn get(self) -> u64 {
        self.0
    }
}

impl<const MIN: u64> TryFrom<f64> for Count<MIN> {
    type Error = Violation;

    fn try_from(number: f64) -> Result<Self, Violation> {
        if number.fract() != 0.0 || !(MIN as f64..=Self::MOST as f64).contains(&number) {
            return Err(Violation(format!("must be a whole number from {MIN} to {}", Self::MOST)));
        }
        Ok(Self(number as u64))
    }
}
