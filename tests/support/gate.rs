//! A running `precedent gate`, and an agent that calls it.

use serde_json::{Value, json};

use super::cluster::{CONTROL, Cluster, REQUESTED};
use super::instance::Instance;
use super::records::{now, with};
use super::{PATIENCE, free_port, wait_for};

/// The service and the built-in matchers, which a gate needs beside it.
pub struct Deciders {
    pub service: Instance,
    pub matchers: Instance,
}

impl Deciders {
    /// `args` are for both, such as `--policy`.
    pub fn start(cluster: &Cluster, args: &[&str]) -> Self {
        Self::beside(cluster.spawn(args), cluster, args)
    }

    /// As they run by default.
    pub fn without_verdicts(cluster: &Cluster) -> Self {
        let mut service = cluster.command(&["run"]);
        service.env_remove("PRECEDENT_VERDICTS_TOPIC");
        Self::beside(Instance::spawn(service), cluster, &[])
    }

    fn beside(service: Instance, cluster: &Cluster, args: &[&str]) -> Self {
        let matchers = Instance::spawn(cluster.command(&[&["match", "--builtin", "exact,within"], args].concat()));
        service.wait_ready();
        matchers.wait_ready();
        Self { service, matchers }
    }
}

pub struct Gate {
    pub instance: Instance,
    /// It stays the same over a restart.
    pub url: String,
}

impl Gate {
    pub fn start(cluster: &Cluster, args: &[&str]) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let instance = Instance::spawn_as_is(cluster.command(&[&["gate", "--listen", &address], args].concat()));
        instance.wait_ready();
        Self { instance, url: format!("http://{address}") }
    }

    pub fn client(&self, token: &str) -> Client {
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        Client {
            url: self.url.clone(),
            token: token.into(),
            http: config.timeout_global(Some(PATIENCE)).build().into(),
        }
    }
}

#[derive(Clone)]
pub struct Client {
    url: String,
    token: String,
    http: ureq::Agent,
}

impl Client {
    /// The status and the body. `None` if the gate did not reply.
    pub fn post(&self, path: &str, body: &[u8]) -> Option<(u16, Value)> {
        let request = self.http.post(format!("{}{path}", self.url)).content_type("application/json");
        let mut response = request.header("authorization", format!("Bearer {}", self.token)).send(body).ok()?;
        Some((response.status().as_u16(), serde_json::from_slice(&response.body_mut().read_to_vec().ok()?).unwrap()))
    }

    pub fn try_call(&self, body: &Value) -> Option<(u16, Value)> {
        self.post("/v1/calls", body.to_string().as_bytes())
    }

    /// Calls again while the gate or the service misses a deadline, as they may on a busy machine.
    #[track_caller]
    pub fn call(&self, body: &Value) -> Value {
        let is_late = |reason: &str| reason.starts_with("The service has not decided") || reason.contains("is behind");
        let judged = || Some(self.call_once(body)).filter(|reply| !is_late(reply["reason"].as_str().unwrap()));
        wait_for("a call to be judged", judged)
    }

    #[track_caller]
    pub fn call_once(&self, body: &Value) -> Value {
        self.try_call(body).unwrap().1
    }

    #[track_caller]
    pub fn outcome(&self, body: &Value) -> String {
        self.call(body)["outcome"].as_str().unwrap().to_owned()
    }
}

/// Adds an agent of Ann's whose requests are those of [`super::records::ask`], and returns its token.
pub fn add_agent(cluster: &Cluster, name: &str) -> String {
    let token = format!("token-of-{name}-{}", fastrand::u64(..));
    let hash = const_hex::encode(<sha2::Sha256 as sha2::Digest>::digest(&token));
    let ann = json!({"kind": "human", "userId": "ann"});
    let record = json!({"version": "4", "type": "agent.add", "name": name, "namespaceId": "shop", "owner": ann,
        "purpose": "run the shop", "tokenHash": hash, "by": ann, "at": now()});
    cluster.put(CONTROL, Some(0), Some(&agent_key(name)), Some(record.to_string().as_bytes()));
    token
}

pub fn agent_key(name: &str) -> String {
    format!("agent/{}", json!(["shop", name]))
}

/// Reading one file, such as `docs/plan`.
pub fn reading(path: &str) -> Value {
    let path = Vec::from_iter(path.split('/'));
    json!({"resource": {"namespace": "files", "path": path}, "actions": ["read"], "scope": "exact"})
}

/// A call with one question for each file, that does not wait for a human.
pub fn reads(paths: &[&str]) -> Value {
    json!({"questions": Vec::from_iter(paths.iter().map(|path| json!({"capabilities": [reading(path)]})))})
}

/// The latest request that has been raised for reading a file.
#[track_caller]
pub fn request_for(cluster: &Cluster, path: &str) -> Value {
    let requests = cluster.read(REQUESTED).into_iter().filter(|request| request["capabilities"][0] == reading(path));
    requests.max_by_key(|request| request["requestedAt"].to_string()).unwrap()
}

/// The owner's refusal of a request.
pub fn refusal_of(request: &Value) -> Value {
    let fields = ["namespaceId", "owner", "requester", "purpose", "capabilities"];
    let key = Value::from_iter(fields.map(|field| (field, request[field].clone())));
    json!({"outcome": "refused", "requestId": request["id"], "key": key, "decidedAt": now(),
        "metadata": {"precedent": {"closes": request["requestedAt"]}}})
}

/// The owner's approval of a request for this once, which asks for its grant.
pub fn approval_once(request: &Value) -> Value {
    let approval =
        with(with(refusal_of(request), "/outcome", "approved"), "/capabilities", request["capabilities"].clone());
    let directions = json!({"grantFor": request["requestedAt"], "once": true});
    with(with(approval, "/constraints", request["constraints"].clone()), "/metadata/precedent", directions)
}

/// Maps `items` on `threads` threads, and keeps their order.
pub fn in_parallel<T: Sync, R: Send>(threads: usize, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let chunks = items.chunks(items.len().div_ceil(threads));
        let workers = Vec::from_iter(chunks.map(|chunk| scope.spawn(|| Vec::from_iter(chunk.iter().map(&work)))));
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    })
}
