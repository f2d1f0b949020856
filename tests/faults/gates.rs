//! Two gates and the matchers, each behind its own proxy, and the faults that they meet.

use std::thread::sleep;
use std::time::Duration;

use crate::agents::AGENT;
use crate::support::cluster::Cluster;
use crate::support::gate::{Client, Gate, add_agent};
use crate::support::instance::Instance;
use crate::support::proxy::{Fate, Proxy};

pub struct Gates {
    pub clients: Vec<Client>,
    members: Vec<(Instance, Proxy)>,
    struck: usize,
}

impl Gates {
    /// `rules` are the service's.
    pub fn start(cluster: &Cluster, rules: &[String]) -> Self {
        let (token, rules) = (add_agent(cluster, AGENT), Vec::from_iter(rules.iter().map(String::as_str)));
        let proxy = Proxy::to(&cluster.brokers);
        let matching = ["match", "--builtin", "exact,within", "--brokers", &proxy.address()];
        let matchers = Instance::spawn(cluster.command(&[&matching[..], &rules].concat()));
        let (mut clients, mut members) = (vec![], vec![(matchers, proxy)]);
        for _ in 0..2 {
            let proxy = Proxy::to(&cluster.brokers);
            let gate = Gate::start(cluster, &[&["--brokers", &proxy.address()][..], &rules].concat());
            clients.push(gate.client(&token));
            members.push((gate.instance, proxy));
        }
        members[0].0.wait_ready();
        Self { clients, members, struck: 0 }
    }

    /// One fault, undone before this returns. In nine, each member is killed, frozen and cut off.
    pub fn strike(&mut self, lasts: Duration) {
        self.keep_running();
        let (instance, proxy) = &mut self.members[self.struck % 3];
        match self.struck / 3 % 3 {
            0 => {
                instance.kill();
                sleep(lasts / 4);
                instance.respawn();
            }
            1 => {
                instance.signal("STOP");
                sleep(lasts);
                instance.signal("CONT");
            }
            _ => {
                proxy.set(|_, _| Fate::Cut);
                sleep(lasts);
                proxy.heal();
            }
        }
        self.struck += 1;
    }

    pub fn keep_running(&mut self) {
        self.members.iter_mut().for_each(|(instance, _)| instance.keep_running());
    }
}
