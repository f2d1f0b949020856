//! Clusters that are not one fast broker: several brokers, a creation policy, and the user's own properties.

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;

use crate::support::broker::{PrivateBroker, client};
use crate::support::brokers::Brokers;
use crate::support::cluster::{AUDIT, COMMANDS, Cluster, LEDGER, RESOLVED};
use crate::support::proxy::{Fate, PRODUCE, Proxy};
use crate::support::records::ask;
use crate::support::{PATIENCE, free_port, wait_until};

/// Three brokers, and topics that hold an approval of `docs`.
fn three_brokers() -> (Brokers, Cluster) {
    let brokers = Brokers::start(&[]);
    let cluster = Cluster::bare(&brokers.address()).with_topics();
    cluster.answer(&ask("docs").approved());
    (brokers, cluster)
}

/// The same topics, with new clients that start from these brokers.
fn by_way_of(cluster: &Cluster, brokers: &str) -> Cluster {
    let mut same = Cluster::bare(brokers);
    same.prefix.clone_from(&cluster.prefix);
    same
}

#[test]
fn topics_get_three_replicas_and_doctor_fails_fewer() {
    let brokers = Brokers::start(&[]);
    let sound = Cluster::bare(&brokers.address());
    sound.cli(&["topics", "create"]).ok();
    let probe: AdminClient<DefaultClientContext> = client(&sound.brokers).create().unwrap();
    let ledger = probe.inner().fetch_metadata(Some(&sound.name(LEDGER)), PATIENCE).unwrap();
    assert!(ledger.topics()[0].partitions().iter().all(|partition| partition.replicas().len() == 3));
    sound.cli(&["doctor"]).ok();

    let frail = Cluster::bare(&brokers.address());
    frail.create_topic(COMMANDS, 3, &[]);
    let audit = frail.name(AUDIT);
    let audit = NewTopic::new(&audit, 3, TopicReplication::Fixed(3));
    futures_executor::block_on(probe.create_topics([&audit], &AdminOptions::new())).unwrap();
    for ran in [frail.cli(&["topics", "create"]), frail.cli(&["doctor"])] {
        let said = ["commands has a replication factor of 1 on 3 brokers", "audit has min.insync.replicas=1"];
        assert!(ran.status == 1 && said.iter().all(|it| ran.stdout.contains(it)), "{ran:#?}");
    }
}

/// The broker is cut off from the controller alone, so it answers clients as if it still led its partitions.
#[test]
fn a_deposed_leader_does_not_hide_a_refusal() {
    let (brokers, cluster) = three_brokers();
    let instance = cluster.start(&[]);
    let (resolved, folder) = (cluster.name(RESOLVED), ask("contested"));
    let answer = |cluster: &Cluster, answer: &serde_json::Value| {
        cluster.put(RESOLVED, Some(0), Some("contested"), Some(answer.to_string().as_bytes()));
    };
    answer(&cluster, &folder.approved());
    assert_eq!(cluster.judge(&folder.again()), "allowed");

    let deposed = brokers.leaders(&resolved, usize::MAX - 1)[0] as usize;
    brokers.uplinks[deposed].set(|_, _| Fate::Cut);
    wait_until("the leaders to move", || !brokers.leaders(&resolved, deposed).contains(&(deposed as i32)));
    let host = by_way_of(&cluster, &brokers.nodes[(deposed + 1) % 3].address());
    answer(&host, &folder.refused());
    assert_eq!(host.judge(&folder.again()), "inadmissible allow_cites_refusal");
    assert_eq!(instance.metric("replica_rebuilds_total"), 0.0);
    brokers.uplinks[deposed].heal();
    brokers.wait_in_sync();
}

/// `benches/clusters` times this.
#[test]
fn decisions_go_on_while_a_broker_stays_frozen() {
    let (brokers, cluster) = three_brokers();
    let (_instance, resolved) = (cluster.start(&[]), cluster.name(RESOLVED));
    let frozen = brokers.leaders(&resolved, usize::MAX - 1)[0] as usize;
    brokers.nodes[frozen].signal("STOP");
    wait_until("the leaders to move", || !brokers.leaders(&resolved, frozen).contains(&(frozen as i32)));
    let host = by_way_of(&cluster, &brokers.nodes[(frozen + 1) % 3].address());
    assert_eq!(host.judge(&ask("docs").again()), "allowed");
    brokers.nodes[frozen].signal("CONT");
    brokers.wait_in_sync();
}

#[test]
fn a_broker_out_of_reach_that_holds_nothing_stalls_nothing() {
    let (mut brokers, cluster) = three_brokers();
    // Kafka makes its own topics on first use, and the silent broker must get no share of them.
    cluster.start(&[]).stop();
    let _silent = brokers.add_unreachable();
    let cluster = by_way_of(&cluster, &brokers.address());
    let instance = cluster.start(&[]);
    // Each answer to a question about topics names a random broker as the one to ask next.
    (0..40).for_each(|_| assert_eq!(cluster.judge(&ask("docs").again()), "allowed"));
    assert_eq!(instance.metric("stalled_seconds_total{reason=\"broker\"}"), 0.0, "{}", instance.log());
    cluster.cli(&["doctor"]).ok();
}

#[test]
fn a_creation_policy_is_met_where_that_is_safe_and_else_quoted() {
    let broker =
        PrivateBroker::start_with_plugin(free_port(), "StrictPolicy", &["create.topic.policy.class.name=StrictPolicy"]);
    let cluster = Cluster::bare(&broker.address());
    let ran = cluster.cli(&["topics", "create", "--partitions", "11"]);
    assert!(ran.status == 2 && ran.stderr.contains("your plan allows ten partitions"), "{ran:#?}");
    let said = cluster.cli(&["topics", "create"]).ok().stdout;
    let note = "made without unclean.leader.election.enable, as the cluster refused it: elections are the provider's";
    assert_eq!((said.matches("created").count(), said.matches(note).count()), (11, 11), "{said}");
}

#[test]
fn common_properties_work_or_are_refused_by_their_own_name() {
    let cluster = Cluster::new();
    cluster.answer(&ask("docs").approved());
    let theirs =
        ["socket.timeout.ms=30000", "delivery.timeout.ms=120000", "compression.codec=gzip", "group.protocol=classic"];
    let _instance = cluster.start(&theirs.map(|property| ["-X", property]).concat());
    assert_eq!(cluster.judge(&ask("docs").again()), "allowed");

    for (property, said) in [
        ("group.protocol=consumer", "the Kafka property group.protocol can't be set"),
        ("reconnect.backoff.ms=5000", "with reconnect.backoff.ms as given"),
    ] {
        let ran = cluster.cli(&["grants", "-X", property]);
        assert!(ran.status == 2 && ran.stderr.contains(said), "{ran:#?}");
    }
}

#[test]
fn what_the_service_writes_is_compressed() {
    let cluster = Cluster::new();
    cluster.answer(&ask("docs").approved());
    cluster.propose_all((0..150).map(|_| ask("docs").again()));
    let (proxy, sent) = (Proxy::to(&cluster.brokers), std::sync::Arc::new(std::sync::Mutex::new(0)));
    let counted = sent.clone();
    proxy.set(move |api, request| {
        *counted.lock().unwrap() += if api == PRODUCE { request.len() } else { 0 };
        Fate::Pass
    });
    let _instance = cluster.start(&["--brokers", &proxy.address()]);
    cluster.wait_for(AUDIT, 150);
    let bytes = |topic| cluster.records(topic).iter().flat_map(|it| &it.value).map(Vec::len).sum::<usize>();
    let (sent, written) = (*sent.lock().unwrap(), bytes(AUDIT) + bytes(COMMANDS));
    assert!(sent < written, "{sent} bytes were sent, though two of the topics alone hold {written}");
}
