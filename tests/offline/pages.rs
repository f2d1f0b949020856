//! Every page of the demo's review app, checked by axe at two widths, in light and dark.
//!
//! `SCREENSHOTS=FOLDER` saves a picture of each.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::support::binary;
use crate::support::browser::Browser;

pub struct Demo(pub Child);

impl Drop for Demo {
    fn drop(&mut self) {
        _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn every_page_of_the_demo_is_accessible_and_fits_a_phone() {
    let mut demo = Demo(binary().args(["demo", "--serve"]).stdout(Stdio::piped()).spawn().unwrap());
    let browser = Browser::start();
    let mut lines = BufReader::new(demo.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let site = lines.find_map(|line| Some(format!("http://{}", line.split_once("http://")?.1))).unwrap();
    assert!(site.starts_with("http://127.0.0.1:"), "{site}");
    let agent = ureq::Agent::from(ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build());
    let (keyless, _) = site.split_once('?').unwrap();
    assert_eq!(agent.post(keyless).send_form([("user", "ann")]).unwrap().status(), 403);

    let ann = browser.person("ann");
    assert_eq!(ann.open(&format!("{keyless}?key={}", "0".repeat(32))), 403);
    ann.sees("Open the address that the demo printed").inspect("key-needed");
    ann.open(&site);
    ann.inspect("sign-in").click("Runs the shop").sees("4 requests").inspect("inbox");
    ann.click("broken lamp").sees("Spends or moves money").inspect("request-weighty");
    ann.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)");
    ann.sees("Can the system do this at all?").inspect("request-unfolded");
    ann.click("Inbox").click("double charge").sees("agents never see card data").inspect("request-prohibited");
    ann.click("Inbox").click("files/sales").sees("Your answer");
    assert!(!ann.inspect("request-slight").text().contains("Before you decide"));
    ann.click("Approve and remember").inspect("remember").click("Approve and remember");
    ann.sees("The agent has been given its grant.").inspect("request-approved");
    ann.click("My answers").inspect("answers").click("files/help").inspect("answer");
    ann.click("Withdraw this answer…")
        .inspect("withdraw")
        .click("Withdraw this answer")
        .sees("its answer was withdrawn");
    ann.click("My agents").inspect("agents").fill("Its name", "laptop").click("Add this agent").inspect("token");
    ann.click("Done").click("laptop").click("Connect it").sees("precedent hook --check").inspect("agent");
    ann.click("In my name").inspect("decisions").click("orders/open").inspect("decision");
    ann.click("Sign out").inspect("signed-out").click("Sign in").click("Looks after the matchers");
    ann.click("Matchers").inspect("matchers").click("builtin-exact").inspect("matcher");
}
