//! An instance whose clock is 40 days ahead forgets no live grant.

use std::time::Duration;

use crate::support::cluster::{CONTROL, Cluster, LEDGER};
use crate::support::instance::Instance;
use crate::support::preload::Clock;
use crate::support::records::ask;
use crate::support::signing::Files;
use crate::support::wait_for;

/// An instance that has issued one grant, and its clock.
fn with_a_live_grant(cluster: &Cluster, files: &Files) -> (Instance, Clock) {
    let mut command = cluster.command(&["run"]);
    let clock = Clock::of(&mut command, files, Duration::from_hours(40 * 24));
    let instance = Instance::spawn(command);
    cluster.answer(&ask("docs").approved());
    assert_eq!(cluster.judge(&ask("docs").again()), "allowed");
    (instance, clock)
}

fn assert_it_is_still_revoked(cluster: &Cluster) {
    cluster.answer(&ask("docs").withdrawn());
    cluster.wait_commands("grant.revoke", 1);
    assert!(cluster.records(LEDGER).iter().all(|record| record.value.is_some()));
}

#[test]
fn nothing_is_done_on_a_clock_that_the_brokers_contradicts() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let (mut instance, clock) = with_a_live_grant(&cluster, &files);
    clock.put_ahead();
    assert!(instance.wait_stalled("clock").contains("it should be about"));
    instance.stop();
    instance.respawn();
    instance.wait_stalled("clock");
    clock.put_right();
    assert_it_is_still_revoked(&cluster);
}

#[test]
fn where_the_broker_does_not_tell_its_time_doctor_says_so_and_a_jump_forgets_nothing() {
    let (cluster, files) = (Cluster::new(), Files::new());
    let (compact, any_time) =
        (("cleanup.policy", "compact"), ("message.timestamp.after.max.ms", "9223372036854775807"));
    // Kafka 4 has a limit unless it is given none. Older releases have no limit, and may not know the setting.
    if !cluster.try_to_configure(CONTROL, &[compact, any_time]) {
        cluster.configure(CONTROL, &[compact]);
    }
    let doctor = wait_for("the setting", || Some(cluster.cli(&["doctor", "--quick"])).filter(|ran| ran.status != 0));
    assert!(doctor.status == 1 && doctor.stdout.contains("message.timestamp.type=LogAppendTime"), "{doctor:#?}");

    let (mut instance, clock) = with_a_live_grant(&cluster, &files);
    instance.stop();
    clock.put_ahead();
    instance.restart();
    assert_eq!(cluster.judge(&ask("docs").again()), "held request_stale");
    clock.put_right();
    assert_it_is_still_revoked(&cluster);
}
