//! Reports the replica's state in metrics and, where it needs an operator, in the log.

use precedent::evidence::Origin;

use crate::infra::store::Replica;
use crate::infra::telemetry::Metrics;

const DOUBTS_LOGGED: usize = 10;

/// What has been logged, so that only a change is logged again.
#[derive(Default)]
pub struct ReplicaGauges {
    doubts: (usize, usize),
}

impl ReplicaGauges {
    pub fn report(&mut self, replica: &mut Replica, topic: &str, metrics: &Metrics) {
        let (applied, rebuilds) = replica.take_counts();
        metrics.replica_records.inc_by(applied);
        metrics.replica_rebuilds.inc_by(rebuilds);
        if rebuilds > 0 {
            metrics.replica_rebuilt_at.set(crate::infra::clock::now().millis() / 1000);
        }
        metrics.replica_bytes.set(replica.disk_bytes() as i64);

        let answers = replica.answers();
        let doubts = (answers.doubtful_count(), answers.unreadable_count());
        metrics.replica_rows.set(answers.rows().len() as i64);
        metrics.replica_doubts.with_label_values(&["doubtful"]).set(doubts.0 as i64);
        metrics.replica_doubts.with_label_values(&["unreadable"]).set(doubts.1 as i64);
        if std::mem::replace(&mut self.doubts, doubts) != doubts {
            for doubt in answers.doubts().take(DOUBTS_LOGGED) {
                let Origin { partition, offset, .. } = doubt.origin();
                tracing::error!(partition, offset, "{} in {topic}; `precedent doctor` says more", doubt.kind());
            }
        }
    }
}
