//! The checks of what the answers and the ledger hold.

use precedent::evidence::{Doubt, Origin};

use super::Report;
use super::report::GRANT_READ;
use crate::infra::codec::{Codec, lacks_a_setting};
use crate::infra::config::Config;
use crate::infra::kafka::{Connection, Topic, TopicInfo};
use crate::infra::store::read_resolved;
use crate::infra::view::Snapshot;

const DOUBTS_SHOWN: usize = 20;

pub(super) fn check_answers(connection: &Connection, topic: &TopicInfo, codec: &Codec, report: &mut Report) {
    let answers = read_resolved(connection, &topic.name, codec);
    let Some(answers) = report.passed("answers", answers, GRANT_READ) else { return };
    let mut doubts = answers.doubts().peekable();
    if doubts.peek().is_none() {
        report.ok("answers", format!("{} keys, none in doubt", answers.rows().len()));
    }
    for doubt in doubts.by_ref().take(DOUBTS_SHOWN) {
        let fix = match doubt {
            Doubt::Tie(..) => {
                "Publish the owner's answer with a later decidedAt, or a tombstone for the wrong one.".into()
            }
            Doubt::SplitKey(..) => "Write a tombstone for that key to the partition with the outdated answer, and \
                                    give every writer the same partitioner."
                .into(),
            Doubt::Unreadable { ref cause, .. } if lacks_a_setting(cause) => {
                "Give this command and the service the setting that is named. If the record is junk, \
                 `precedent delete-unreadable --force` deletes it."
                    .into()
            }
            Doubt::Unreadable { origin: Origin { partition, offset, .. }, .. } => format!(
                "Allows are held until a good answer is published under that key, or the record is deleted: \
                 precedent delete-unreadable --partition {partition} --offset {offset}{}",
                report.cluster_options
            ),
        };
        report.problem("answers", format!("{} {doubt}", topic.name), &fix);
    }
    if let more @ 1.. = doubts.count() {
        report.problem("answers", format!("{more} more rows are in doubt"), "Mend those above, and run this again.");
    }
}

pub(super) fn check_ledger(config: &Config, report: &mut Report) {
    let fix = "Give this principal Read on the topic, and run the newest release that has written to it.";
    let Some(view) = report.passed("ledger", Snapshot::read(config, &[Topic::Ledger], |_| false), fix) else {
        return;
    };
    if !view.decisions.needs_confirmation() {
        return report.ok("ledger", "no mass deletion awaits confirmation");
    }
    report.problem(
        "ledger",
        format!(
            "many answers vanished at once: allows are held, and {} grants are still live or denials still closed \
             without their answers",
            view.decisions.awaiting_confirmation()
        ),
        "Publish again any answers that were not meant to go, refusals too. Then run `precedent deletions confirm`.",
    );
}
