//! An act's effects in numbers, with requests counted as the inbox counts them.

use std::collections::HashSet;

use precedent::review::{Asking, Effects};

use super::inbox::ask_of;
use super::view::ReviewerView;
use crate::infra::terminal::count;

pub struct Tally {
    pub ended: usize,
    pub denials_undone: usize,
    pub stopped: usize,
    pub returning: usize,
    pub covered: usize,
}

impl Tally {
    pub fn of(view: &ReviewerView, effects: &Effects) -> Self {
        let rows = |askings: &[Asking]| HashSet::<_>::from_iter(askings.iter().map(|(_, it)| ask_of(it))).len();
        Self {
            ended: effects.ended.iter().filter(|grant| view.is_live(grant)).count(),
            denials_undone: effects.reopened.iter().filter(|entry| entry.granted.is_none()).count(),
            stopped: effects.stopped.len(),
            returning: rows(&effects.returning),
            covered: rows(&effects.covered),
        }
    }

    /// Whether it takes anything away, which nobody is to find out afterwards.
    pub fn has_losses(&self) -> bool {
        self.ended + self.denials_undone + self.stopped + self.returning > 0
    }

    /// It is worked out at the click, and so may differ from the preview.
    pub fn as_news(&self) -> String {
        let sentences = [
            (self.ended, "It ends", "live grant", ""),
            (self.denials_undone, "It undoes", "denial", ""),
            (self.stopped, "It stops", "approval", " from working"),
            (self.returning, "It brings", "request", " back to the inbox"),
            (self.covered, "It covers", "other waiting request", ", which the matchers have been given again"),
        ];
        let told = sentences.into_iter().filter(|(number, ..)| *number > 0);
        Vec::from_iter(told.map(|(number, verb, noun, end)| format!("{verb} {}{end}.", count(number, noun)))).join(" ")
    }
}
