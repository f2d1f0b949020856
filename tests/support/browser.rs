//! Headless Chromium and an OpenID Connect provider, both through `tests/browser/driver.js`.

use std::cell::{Cell, RefCell};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::{project, wait_until};

pub struct Browser(RefCell<(Child, BufReader<ChildStdout>)>);

/// One person at the browser, with cookies of their own.
pub struct Person<'a> {
    browser: &'a Browser,
    name: &'a str,
    clicks: Cell<usize>,
}

impl Browser {
    pub fn start() -> Self {
        let mut node = Command::new("node");
        node.arg(project("tests/browser/driver.js")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut driver = node.spawn().expect("node; scripts/prepare names what is missing");
        let replies = BufReader::new(driver.stdout.take().unwrap());
        Self(RefCell::new((driver, replies)))
    }

    /// Starts a provider that knows the pages at these URLs, and returns its issuer.
    pub fn provider(&self, sites: &[String]) -> String {
        self.provider_like("standard", sites)
    }

    /// The same, with the habits of one that `provider.js` lists.
    pub fn provider_like(&self, name: &str, sites: &[String]) -> String {
        let redirects = sites.iter().map(|site| json!(format!("{site}/sign-in/callback")));
        let command = [json!("provider"), Value::Null, json!(name)].into_iter().chain(redirects).collect();
        self.send(&command).as_str().unwrap().into()
    }

    pub fn person<'a>(&'a self, name: &'a str) -> Person<'a> {
        Person { browser: self, name, clicks: Cell::new(0) }
    }

    #[track_caller]
    fn send(&self, command: &Value) -> Value {
        let (driver, replies) = &mut *self.0.borrow_mut();
        writeln!(driver.stdin.as_mut().unwrap(), "{command}").unwrap();
        let mut reply: Value =
            serde_json::from_str(&replies.lines().next().expect("the driver ended").unwrap()).unwrap();
        assert!(reply["error"].is_null(), "{command}: {}", reply["error"].as_str().unwrap());
        reply["value"].take()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // At the end of its input, it closes Chromium.
        _ = self.0.get_mut().0.wait();
    }
}

impl Person<'_> {
    /// Returns the status.
    #[track_caller]
    pub fn open(&self, url: &str) -> u64 {
        self.ask("open", json!(url)).as_u64().unwrap()
    }

    /// Opens a page that sends them to the provider, and signs in there.
    #[track_caller]
    pub fn sign_in(&self, url: &str) -> &Self {
        self.open(url);
        self.fill("Name", self.name).click("Continue")
    }

    /// The browser's Back button.
    #[track_caller]
    pub fn back(&self) -> &Self {
        self.ask("back", Value::Null);
        self
    }

    /// The link, button or fold with this text.
    #[track_caller]
    pub fn click(&self, name: &str) -> &Self {
        self.ask("click", json!(name));
        self.clicks.update(|clicks| clicks + 1);
        self
    }

    /// How many clicks `task` takes them.
    pub fn clicks_for<T>(&self, task: impl FnOnce() -> T) -> usize {
        let before = self.clicks.get();
        task();
        self.clicks.get() - before
    }

    /// The radio button with this label.
    #[track_caller]
    pub fn choose(&self, label: &str) -> &Self {
        self.ask("choose", json!(label));
        self.clicks.update(|clicks| clicks + 1);
        self
    }

    /// Moves the pointer onto a link or button.
    #[track_caller]
    pub fn point_at(&self, name: &str) -> &Self {
        self.ask("point", json!(name));
        self
    }

    /// As if that person had signed in, in another tab of this browser.
    pub fn take_session_of(&self, other: &Person) -> &Self {
        self.ask("addCookie", other.session());
        self
    }

    /// Drops the session cookie, as when its time is up.
    pub fn lose_session(&self) -> &Self {
        self.ask("forgetCookies", Value::Null);
        self
    }

    /// The same with Tab and Enter.
    #[track_caller]
    pub fn press(&self, name: &str) -> &Self {
        self.ask("press", json!(name));
        self
    }

    #[track_caller]
    pub fn fill(&self, label: &str, text: &str) -> &Self {
        self.browser.send(&json!(["fill", self.name, label, text]));
        self
    }

    #[track_caller]
    pub fn tick(&self, label: &str, is_on: bool) -> &Self {
        self.browser.send(&json!(["tick", self.name, label, is_on]));
        self.clicks.update(|clicks| clicks + 1);
        self
    }

    /// Waits until the page shows this, without reloading it.
    #[track_caller]
    pub fn sees(&self, text: &str) -> &Self {
        self.ask("wait", json!(text));
        self
    }

    #[track_caller]
    pub fn stops_seeing(&self, text: &str) -> &Self {
        wait_until(&format!("{text:?} to leave the page"), || !self.text().contains(text));
        self
    }

    #[track_caller]
    pub fn text(&self) -> String {
        self.ask("text", Value::Null).as_str().unwrap().into()
    }

    pub fn url(&self) -> String {
        self.ask("url", Value::Null).as_str().unwrap().into()
    }

    #[track_caller]
    pub fn can_use(&self, name: &str) -> bool {
        self.ask("isEnabled", json!(name)) == true
    }

    #[track_caller]
    pub fn evaluate(&self, script: &str) -> Value {
        self.ask("evaluate", json!(script))
    }

    /// Posts a form of their own making from the page that they are on. Returns the status and the page.
    #[track_caller]
    pub fn post(&self, url: &str, fields: Value) -> (u64, String) {
        let options = format!("{{method: 'POST', body: new URLSearchParams({fields})}}");
        let script = format!("fetch({}, {options}).then(async it => [it.status, await it.text()])", json!(url));
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    /// The session cookie, as the browser keeps it.
    pub fn session(&self) -> Value {
        let cookies = self.ask("cookies", Value::Null);
        cookies.as_array().unwrap().iter().find(|it| it["name"] == "precedent-session").unwrap().clone()
    }

    /// A copy of that cookie, as a `Cookie` header.
    pub fn cookie(&self) -> String {
        format!("precedent-session={}", self.session()["value"].as_str().unwrap())
    }

    /// Fails on anything that axe finds, on a script error, a breach of the CSP, or a page wider than a phone.
    /// If `SCREENSHOTS` names a folder, the page is saved there under `name`.
    #[track_caller]
    pub fn inspect(&self, name: &str) -> &Self {
        let path = std::env::var("SCREENSHOTS").ok().map(|folder| format!("{folder}/{name}"));
        assert_eq!(self.ask("inspect", json!(path)), json!([]), "on the page {name}");
        self
    }

    #[track_caller]
    fn ask(&self, command: &str, argument: Value) -> Value {
        self.browser.send(&json!([command, self.name, argument]))
    }
}
