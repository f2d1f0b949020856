//! Nobody sees or answers what is not theirs, and an agent's text stays text.

use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::support::cluster::{CONTROL, RESOLVED};
use crate::support::free_port;
use crate::support::instance::Instance;
use crate::support::preload::Clock;
use crate::support::records::{ask, by, with};
use crate::support::review::Office;
use crate::support::signing::jwk;

#[test]
fn another_owners_urls_and_a_forged_form_get_nothing() {
    let (office, docs) = (Office::new(), ask("docs"));
    let cluster = &office.cluster;
    let (service, _review) = (cluster.spawn(&[]), office.start(0, "operators = ['ann']", &[]));
    service.wait_ready();
    cluster.answer(&docs.approved());
    let decision = format!("/decisions/{}", cluster.verdict(&docs.again())["escalationId"].as_str().unwrap());
    let request = office.raise(&ask("plans").again());
    let (ann, eve) = (office.signed_in("ann"), office.signed_in("eve"));
    let (answer, withdrawal) = ("/answer?namespace=shop&request=docs", "/withdraw?namespace=shop&request=docs");
    let seen_at = |path| {
        ann.open(&office.url(path));
        ann.evaluate("document.querySelector('[name=seen]').value")
    };
    ann.sees("1 request");
    let (answer_seen, seen) = (seen_at(withdrawal), seen_at(&request));
    let before = (cluster.ends(RESOLVED), cluster.ends(CONTROL));

    for path in ["/", "/answers", "/decisions"] {
        assert!(eve.open(&office.url(path)) == 200 && !eve.text().contains("ops-agent"), "{path}");
    }
    eve.open(&office.url("/requests/esc-00000000000000000000000000000000"));
    let nothing = eve.inspect("not-found").text();
    let (agent, stop) = ("/agent?namespace=shop&name=ops-agent", "/stop?namespace=shop&name=ops-agent");
    let (change, refusal) =
        ("/change?namespace=shop&request=docs&change=any-reason", decision.replace("decisions", "refuse"));
    let ticked = request.replace("requests/", "requests?pick=");
    for path in [
        &*request,
        &ticked,
        &decision,
        answer,
        withdrawal,
        agent,
        stop,
        change,
        &refusal,
        "/matchers",
        "/matcher?name=exact-v1",
    ] {
        assert_eq!((ann.open(&office.url(path)), eve.open(&office.url(path))), (200, 404), "{path}");
        assert_eq!(eve.text(), nothing, "{path} gives away that it exists");
    }
    for (path, fields) in [
        (&*request, json!({"choice": "once", "seen": seen})),
        (&request, json!({"choice": "preview", "seen": seen})),
        (&request, json!({"choice": "refuse", "seen": seen})),
        (withdrawal, json!({"seen": answer_seen})),
        (&decision, json!({})),
        (stop, json!({})),
        (change, json!({"seen": answer_seen})),
        (&refusal, json!({})),
        ("/matcher?name=exact-v1", json!({"choice": "roll-back"})),
        ("/sign-in", json!({"user": "ann"})),
    ] {
        assert_eq!(eve.post(path, fields).0, 404, "{path}");
    }

    // Another port of the same host gets ann's cookie sent, and this form even knows the version.
    let (target, seen) = (office.url(&request), seen.as_str().unwrap());
    let form =
        format!("<form method=post action={target}><input name=seen value={seen}><button name=choice value=once>Win");
    ann.open(&format!("{}/elsewhere?html={}", office.issuer, utf8_percent_encode(&form, NON_ALPHANUMERIC)));
    ann.click("Win").sees("That form came from another site").inspect("forged");
    assert_eq!((cluster.ends(RESOLVED), cluster.ends(CONTROL)), before);

    ann.open(&office.url(&format!("/sign-in?next={}/elsewhere", office.issuer)));
    assert_eq!(ann.url(), office.url("/"));
    assert_eq!(eve.open(&office.url("/sign-in/callback?code=made-up&state=made-up")), 403);
    assert_eq!((&ann.session()["httpOnly"], &ann.session()["sameSite"]), (&json!(true), &json!("Lax")));
}

#[test]
fn an_expired_session_answers_nothing_and_an_unverified_email_signs_nobody_in() {
    let office = Office::new();
    let config = office.config(0, "session_lifetime = '15m'").replace("'staff_id'", "'email'");
    let mut command = office.command(&config, &[]);
    let clock = Clock::of(&mut command, &office.files, Duration::from_mins(15));
    let review = Instance::spawn_as_is(command);
    let path = office.raise(&ask("docs").of("ann@example.com").again());
    let request = office.url(&path);
    review.wait_for_log("INFO ready");
    let unverified = office.browser.person("unverified");
    unverified.sign_in(&request).sees("You could not be signed in").inspect("sign-in-failed");
    review.wait_for_log("no email address that it says is verified");
    assert!(
        unverified.evaluate("document.querySelector('.alone a').href").as_str().unwrap().contains("next=%2Frequests")
    );

    let ann = office.browser.person("ann");
    let cookie = ann.sign_in(&request).sees("Your answer").cookie();
    let status = || office.get(0, &path, &cookie).0;
    assert_eq!(status(), 200);
    clock.put_ahead();
    ann.sees("Your session has ended.").click("Approve once").sees("Nothing was recorded");
    // A copy of the cookie ends with it.
    assert_eq!(status(), 303);
    assert_eq!(office.cluster.read(RESOLVED), [] as [Value; 0]);

    ann.click("Sign in").sees("Your answer").click("Sign out").sees("You are signed out");
}

#[test]
fn markup_in_every_field_stays_text_and_hidden_characters_are_shown() {
    let office = Office::new();
    let cluster = &office.cluster;
    let (service, _review) = (cluster.spawn(&[]), office.start(0, "operators = ['ann']", &[]));
    let nasty = |field: &str| format!("{field}\"'><img src=x onerror=alert(1)>&amp;\u{202e}\u{200b}\u{e0041}.");
    let resource = json!({"namespace": nasty("space"), "path": [nasty("segment")], "owner": {"kind": "group", "conversationId": nasty("group")}});
    let width = json!([{"resource": resource, "actions": [nasty("action"), "read"], "scope": "descendants"}]);
    let asking = || {
        let mut proposal = by(&nasty("matcher"), with(ask("docs").again(), "/proposed/capabilities", width.clone()));
        proposal["citedRequestIds"][0] = nasty("id").into();
        let request = &mut proposal["request"];
        (request["id"], request["namespaceId"]) = (nasty("id").into(), nasty("tenant").into());
        (request["purpose"], request["capabilities"]) =
            (format!("</textarea>{}", nasty("purpose")).into(), width.clone());
        request["requester"]["agentId"] = nasty("agent").into();
        proposal
    };
    service.wait_ready();
    cluster.verdict(&asking());
    let ann = office.signed_in("ann");
    let is_text = |field: &str| {
        ann.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)");
        let text = ann.sees(&format!("{field}\"'><img src=x onerror=alert(1)>&amp;⟦U+202E⟧⟦U+200B⟧⟦U+E0041⟧.")).text();
        assert!(!text.contains(['\u{202e}', '\u{200b}', '\u{e0041}']), "{text}");
        assert_eq!(ann.evaluate("document.querySelectorAll('main img').length"), 0);
    };

    ["agent", "action", "space", "segment", "group", "purpose"].into_iter().for_each(is_text);
    ann.click("asks to");
    ["tenant", "matcher"].into_iter().for_each(is_text);
    ann.inspect("request-markup").click("Approve and remember");
    is_text("purpose");
    ann.click("Approve and remember").sees("The agent has been given its grant.");
    assert_eq!(cluster.judge(&asking()), "allowed");
    for (link, field) in [
        ("My answers", "agent"),
        ("agent\"", "segment"),
        ("Withdraw this answer…", "action"),
        ("Automatically", "matcher"),
        ("In my name", "space"),
        ("Matchers", "matcher"),
        ("matcher\"", "matcher"),
    ] {
        ann.click(link);
        is_text(field);
    }
    ann.fill("Why", &nasty("reason")).click("Roll this matcher back").click("matcher\"");
    is_text("reason");
    ann.click("Inbox")
        .sees("Reopened")
        .click("asks to")
        .click("Refuse")
        .fill("A note", &nasty("note"))
        .click("Refuse this request")
        .sees("Refuse this?");
    is_text("segment");
    ann.click("Refuse");
    is_text("note");
    ann.click("Inbox").fill("Search", &nasty("search")).click("Search");
    is_text("search");
    ann.inspect("search-markup");
    let policy = ann.evaluate("fetch('/').then(it => it.headers.get('content-security-policy'))");
    assert!(policy.as_str().unwrap().starts_with("default-src 'none'; script-src 'self';"), "{policy}");
}

#[test]
fn it_does_not_start_without_a_provider_or_with_a_key_that_may_not_vouch() {
    let office = Office::new();
    let (pem, keys) = (office.files.pem("review"), office.files.keys(&[jwk("review", "ann")]));
    let (good, signed) = (office.config(0, ""), ["--trust", "signatures", "--keys", &keys]);
    for (config, args, why) in [
        (String::new(), &[][..], "an OpenID Connect provider is needed"),
        (
            good.replace(&office.issuer, &format!("http://127.0.0.1:{}", free_port())),
            &[],
            "can't use the OpenID Connect provider",
        ),
        (good.replace("url = 'http://127.0.0.1", "url = 'http://review.invalid"), &[], "it must be https"),
        (good.replace("a secret that both replicas share", "short"), &[], "too short"),
        (good.clone(), &signed, "needs a key that vouches"),
        (office.config(0, &format!("key = '{pem}'")), &signed, "--vouch-for-humans"),
    ] {
        let mut review = office.spawn(&config, args);
        assert!(review.wait_exit() == 2 && review.log().contains(why), "{why}: {}", review.log());
    }
}
