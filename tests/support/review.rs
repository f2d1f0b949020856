//! `precedent review` on a cluster's topics, with a provider and a browser to use it with.

use std::process::Command;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::browser::{Browser, Person};
use super::cluster::{Cluster, REQUESTED};
use super::free_port;
use super::instance::Instance;
use super::signing::Files;

pub struct Office {
    pub cluster: Cluster,
    pub browser: Browser,
    pub files: Files,
    /// The URLs of two replicas.
    pub sites: [String; 2],
    pub issuer: String,
}

impl Office {
    pub fn new() -> Self {
        let (browser, sites) = (Browser::start(), [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port())));
        Self { cluster: Cluster::new(), issuer: browser.provider(&sites), browser, files: Files::new(), sites }
    }

    /// The config of a replica. `settings` go in `[review]`, and may go on to other sections.
    pub fn config(&self, replica: usize, settings: &str) -> String {
        config(&self.sites[replica], &self.issuer, settings)
    }

    pub fn command(&self, config: &str, args: &[&str]) -> Command {
        let file = self.files.text(&format!("{}.toml", fastrand::u32(..)), config);
        self.cluster.command(&[&["review", "--config", &file], args].concat())
    }

    pub fn spawn(&self, config: &str, args: &[&str]) -> Instance {
        Instance::spawn_as_is(self.command(config, args))
    }

    /// A replica that is ready.
    #[track_caller]
    pub fn start(&self, replica: usize, settings: &str, args: &[&str]) -> Instance {
        let instance = self.spawn(&self.config(replica, settings), args);
        instance.wait_for_log("INFO ready");
        instance
    }

    /// Somebody who has signed in, and is at their inbox on the first replica.
    #[track_caller]
    pub fn signed_in<'a>(&'a self, name: &'a str) -> Person<'a> {
        let person = self.browser.person(name);
        person.sign_in(&self.sites[0]).sees("Waiting for you");
        person
    }

    /// On the first replica.
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.sites[0])
    }

    /// Asks a replica for a page with no browser, and follows no redirect. Returns the status and the page.
    pub fn get(&self, replica: usize, path: &str, cookie: &str) -> (u16, String) {
        read(agent().get(format!("{}{path}", self.sites[replica])).header("cookie", cookie).call())
    }

    /// The same for a form.
    pub fn post(&self, replica: usize, path: &str, cookie: &str, fields: &[(&str, &str)]) -> (u16, String) {
        let request = agent().post(format!("{}{path}", self.sites[replica])).header("cookie", cookie);
        read(request.send_form(fields.iter().copied()))
    }

    /// Raises a proposal's request, and returns the path of its page.
    pub fn raise(&self, proposal: &Value) -> String {
        self.cluster.put(REQUESTED, None, None, Some(proposal["request"].to_string().as_bytes()));
        path_of(proposal)
    }
}

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().max_redirects(0).http_status_as_error(false).proxy(None).build().into()
}

fn read(response: Result<ureq::http::Response<ureq::Body>, ureq::Error>) -> (u16, String) {
    let mut response = response.unwrap();
    (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
}

pub fn config(site: &str, issuer: &str, settings: &str) -> String {
    format!(
        "[review.oidc]\nissuer = '{issuer}'\nclient_id = 'precedent'\nclient_secret = \"the client's secret\"\n\
             claim = 'staff_id'\nscopes = ['profile', 'email']\n\
             [review]\nurl = '{site}'\nlisten = '{}'\nsession_secret = 'a secret that both replicas share'\n{settings}",
        site.trim_start_matches("http://"),
    )
}

pub fn path_of(proposal: &Value) -> String {
    let named = Value::from_iter(["namespaceId", "id", "requestedAt"].map(|field| proposal["request"][field].clone()));
    format!("/requests/esc-{}", const_hex::encode(&Sha256::digest(named.to_string())[..16]))
}
