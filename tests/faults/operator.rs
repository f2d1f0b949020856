//! What an operator does meanwhile: changing the policy, and rolling matchers back.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::agents::OWNER;
use crate::checker::Orders;
use crate::counts::{BUDGET_GRANTS, BUDGET_OWNER, BUDGET_SECONDS};
use crate::load::{OWNERS, RECENT, owner, question, risky_matcher};
use crate::support::cluster::Cluster;
use crate::support::signing::{Files, jwk};
use crate::support::wait_until;

pub struct Operator {
    pub orders: Orders,
    /// The rules, as arguments of `run` and `recheck`.
    pub args: Vec<String>,
    files: Files,
}

impl Operator {
    pub fn new(rng: &mut Rng) -> Self {
        let files = Files::new();
        let keys: Vec<_> = (0..OWNERS).map(owner).chain([OWNER.into()]).map(|name| jwk(&name, &name)).collect();
        // The load deletes answers freely, and nobody is at hand to confirm.
        let config = files.text("config.toml", "undo.max_deletions = 1000000\n");
        let (keys, policy) = (files.keys(&keys), files.text("policy.toml", ""));
        let args = ["--config", &config, "--trust", "signatures", "--keys", &keys, "--policy", &policy];
        let mut operator = Self { orders: Orders::default(), args: args.map(Into::into).into(), files };
        operator.change_policy(rng, 1);
        operator
    }

    /// Prohibits three of the newest of these many questions' folders, and lifts the last prohibitions.
    pub fn change_policy(&mut self, rng: &mut Rng, questions: usize) {
        let folders: BTreeSet<_> =
            (0..3).map(|_| question(rng.usize(questions.saturating_sub(RECENT)..=questions)).id).collect();
        let prohibition = |folder: &String| {
            let path: Vec<_> = folder.split('/').collect();
            format!("[[prohibitions]]\nname = {folder:?}\non = {{ namespace = 'files', path = {path:?} }}\n")
        };
        let budget = format!(
            "[[budgets]]\non = {{ namespace = 'files', path = ['{BUDGET_OWNER}'] }}\n\
             grants = {BUDGET_GRANTS}\nper = '{BUDGET_SECONDS}s'\n"
        );
        let prohibitions: String = folders.iter().map(prohibition).collect();
        self.files.replace("policy.toml", format!("version = 1\n{budget}{prohibitions}"));
        self.orders.ever_prohibited.extend(folders.clone());
        self.orders.prohibited = folders;
    }

    pub fn roll_back(&mut self, cluster: &Cluster) {
        let matcher = risky_matcher(self.orders.rolled_back.len());
        // The command gives up if the instances are still recovering from the last fault.
        wait_until("the rollback", || cluster.cli(&["matchers", "revoke", &matcher, "--yes"]).status == 0);
        self.orders.rolled_back.insert(matcher);
    }
}
