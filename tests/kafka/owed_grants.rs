//! A human's grant that must first wait for something: a denial to be undone, or its time to come.

use serde_json::json;

use crate::support::cluster::Cluster;
use crate::support::records::{Ask, ask, now_millis, stamp, with};

#[test]
fn an_approval_of_less_reopens_a_denial_and_is_granted() {
    let cluster = Cluster::new();
    let _instance = cluster.start(&[]);
    let (earlier, request) = (Ask { id: "earlier".into(), ..ask("docs") }, ask("docs"));
    cluster.answer(&earlier.refused());
    let deny = request.deny(&earlier);
    assert_eq!(cluster.judge(&deny), "denied");
    let less = with(request.approved_for(&["read"]), "/key/capabilities", request.width(&["read"]));
    cluster.answer(&with(less, "/metadata", json!({"precedent": {"grantFor": deny["request"]["requestedAt"]}})));
    assert_eq!(cluster.wait_commands("grant.issue", 1)[0]["grant"]["capabilities"], request.width(&["read"]));
    assert_eq!(cluster.commands("escalation.reopen").len(), 1);
}

#[test]
fn an_approval_that_is_dated_just_too_far_ahead_is_granted_once_its_time_has_come() {
    let cluster = Cluster::new();
    let _instance = cluster.start(&[]);
    let (requested_at, due) = (ask("docs").request()["requestedAt"].clone(), now_millis() + 3000);
    let approval = with(ask("docs").approved(), "/decidedAt", stamp(due + 300_000));
    cluster.answer(&with(approval, "/metadata", json!({"precedent": {"grantFor": requested_at}})));
    let issued_at = cluster.wait_commands("grant.issue", 1)[0]["grant"]["issuedAt"].clone();
    assert!(issued_at.as_str().unwrap() >= &*stamp(due));
}
