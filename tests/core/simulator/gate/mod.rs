//! Drives several replicas of the gate beside real engines and matchers, each replica with its own reading of the
//! topics and its own clock. `SIMULATED_GATE_EPISODES` sets how many episodes to run.

mod checker;
mod episode;
mod owner;
mod replica;

use super::checker::Totals;
use super::setting;

#[test]
fn the_gates_promises_hold_in_every_episode() {
    let (first, episodes) = (setting("SIMULATION_SEED", 0), setting("SIMULATED_GATE_EPISODES", 60));
    let mut totals = Totals::new();
    crate::for_seeds(first..first + episodes, |rng| {
        for (name, count) in episode::Episode::run(rng) {
            *totals.entry(name).or_default() += count;
        }
    });
    println!("{totals:#?}");
    let exercised = [
        "allowed on a human's grant",
        "allowed on the machine's grant",
        "allowed with several questions",
        "allowed on a retry",
        "stopped after its grants were spent",
        "id in use",
        "bid lost",
        "spent after a bid for it was lost",
        "crash before a spend",
        "crash before a record",
        "spend that outlived its writer",
        "restart from a later offset",
        "unspent grant found in a calm",
    ];
    let unseen: Vec<_> = exercised.iter().filter(|name| !totals.contains_key(*name)).collect();
    assert!(unseen.is_empty() || episodes < 60, "the load never reached {unseen:?}");
}
