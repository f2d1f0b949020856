//! What one policy has lost of another, in the ways that a file cut short can lose it.

use super::Policy;

impl Policy {
    /// A restriction of `earlier` that this policy lacks, in words.
    pub fn dropped_from(&self, earlier: &Self) -> Option<String> {
        let (old, new) = (&earlier.sections, &self.sections);
        let section = old.present().find(|name| !self.has_section(name)).map(|name| format!("the section {name}"));
        let prohibition = || {
            let mut old = old.prohibitions.iter().flatten();
            let gone = old.find(|old| new.prohibitions.iter().flatten().all(|new| new.on != old.on))?;
            Some(format!("the prohibition \"{}\"", gone.name))
        };
        let rating = || {
            old.risks.iter().flatten().find_map(|old| {
                let same_actions = new.risks.iter().flatten().filter(|new| new.on == old.on);
                let (dimension, _) = old.levels.iter().find(|&(dimension, level)| {
                    same_actions.clone().all(|new| new.levels.get(dimension) < Some(level))
                })?;
                Some(format!("a rating for {dimension}"))
            })
        };
        let limit = || {
            let (dimension, _) = earlier.limits().find(|(old, _)| self.limits().all(|(new, _)| new != *old))?;
            Some(format!("the limit on {dimension}"))
        };
        let sample = || {
            let mut old = old.matchers.iter().flatten();
            let (name, _) =
                old.find(|(name, old)| self.matcher(name).is_some_and(|new| new.review_sample < old.review_sample))?;
            Some(format!("part of the review sample of {}", &**name))
        };
        section.or_else(prohibition).or_else(rating).or_else(limit).or_else(sample)
    }
}
