//! The pages that say one thing.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use precedent::contract::Address;

use super::frame::sign_out_form;
use super::{Page, link};
use crate::infra::view::{Behind, Delay};

fn notice(status: StatusCode, title: &'static str, text: &str, more: Markup) -> Page {
    let body = html! { div.alone { h1 { (title) } p { (text) } (more) } };
    Page { status, title, tab: None, body, is_live: false, address: None }
}

fn way_on(path: &str, label: &str) -> Markup {
    html! { p { a.button href=(path) { (label) } } }
}

pub fn loading(behind: &Behind) -> Page {
    let title = if behind.delay == Delay::Reading { "Getting ready" } else { "Kafka can't be read" };
    let text = "Nothing is lost, and this page will appear by itself.";
    // The script loads the page again once it can be had.
    let more = html! { progress #waiting aria-label="Waiting" {} };
    Page { is_live: true, ..notice(StatusCode::SERVICE_UNAVAILABLE, title, text, more) }
}

pub fn not_found() -> Page {
    let text = "There is no such page for you. The link may be old, or be meant for somebody else.";
    notice(StatusCode::NOT_FOUND, "Nothing here", text, way_on("/", "Go to the inbox"))
}

pub fn out_of_touch(behind: &Behind, back: &str) -> Page {
    // The script empties that part once the page can be had again with nothing behind.
    let more = html! { div #setback role="status" { p { (behind) } } (way_on(back, "Go back")) };
    let text =
        "Your choice could not be checked against Kafka. Go back and choose again, once nothing is said to be behind.";
    let page = notice(StatusCode::SERVICE_UNAVAILABLE, "Nothing was recorded", text, more);
    Page { is_live: true, address: Some(back.into()), ..page }
}

pub fn nothing_ticked() -> Page {
    notice(StatusCode::OK, "Nothing is ticked", "Tick the requests to answer together.", way_on("/", "Go to the inbox"))
}

/// Sends the browser on without a redirect.
pub fn on_to(provider: &str) -> Response {
    let page = notice(
        StatusCode::OK,
        "Signing you in",
        "You are taken to your organisation's sign-in.",
        way_on(provider, "Sign in"),
    );
    ([(header::REFRESH, format!("0; url={provider}"))], page.alone()).into_response()
}

pub fn unconfirmed(back: &str) -> Page {
    let text = "Your choice was sent, but Kafka did not confirm it. Go back to see whether it arrived, \
        and choose again if it did not.";
    notice(StatusCode::SERVICE_UNAVAILABLE, "This may not have been recorded", text, way_on(back, "Go back"))
}

pub fn broken() -> Page {
    let text = "This page could not be made. Please tell whoever runs it.";
    notice(StatusCode::INTERNAL_SERVER_ERROR, "Something went wrong", text, way_on("/", "Go to the inbox"))
}

pub fn forged() -> Page {
    let text = "That form came from another site, so it was not accepted.";
    notice(StatusCode::FORBIDDEN, "Nothing was recorded", text, way_on("/", "Go to the inbox"))
}

pub fn session_over(sign_in: &str) -> Page {
    let text = "Your session has ended. Sign in, and then choose again.";
    notice(StatusCode::FORBIDDEN, "Nothing was recorded", text, way_on(sign_in, "Sign in"))
}

/// The link to a sign-in at which the provider asks who they are, though it may know already.
pub fn sign_in_afresh(next: &str) -> String {
    link("/sign-in", &[("fresh", "yes"), ("next", next)])
}

pub fn signed_out(next: &str) -> Page {
    let text = "You may still be signed in with your organisation. On a shared computer, sign out there too.";
    notice(StatusCode::OK, "You are signed out", text, way_on(&sign_in_afresh(next), "Sign in"))
}

pub fn signed_out_here_only() -> Page {
    let text = "Kafka did not confirm it, so your other sessions, and any copy of this one, may still work. \
        To end them, sign in and out again once Kafka is back.";
    let title = "You are signed out of this browser only";
    notice(StatusCode::SERVICE_UNAVAILABLE, title, text, way_on(&sign_in_afresh(""), "Sign in"))
}

/// The script copies `#suspended` into a page that is already open.
pub fn suspended(me: &Address, again: &str) -> Page {
    let more = html! {
        div #suspended data-live {
            p.notice.stop { "An operator has suspended you. You can't see or answer anything here until they resume you." }
        }
        (way_on(again, "Try again"))
        (sign_out_form(me))
    };
    notice(StatusCode::FORBIDDEN, "You are suspended", "Ask whoever runs this page if that is a mistake.", more)
}

pub fn sign_in_failed(next: &str) -> Page {
    let text = "Please try again. If it goes on failing, whoever runs this page can find the cause in its log.";
    notice(StatusCode::FORBIDDEN, "You could not be signed in", text, way_on(&sign_in_afresh(next), "Sign in"))
}

pub fn key_needed() -> Page {
    let text = "Open the address that the demo printed in its terminal. The key in it keeps agents out of this page.";
    notice(StatusCode::FORBIDDEN, "This is the demo", text, html! {})
}

/// A person whom the demo's sign-in page offers.
pub struct SampleReviewer {
    pub user_id: &'static str,
    pub about: &'static str,
}

pub fn samples(samples: &[SampleReviewer], next: &str) -> Page {
    let choice = html! {
        form.people method="post" action="/sign-in" {
            input type="hidden" name="next" value=(next);
            @for sample in samples {
                button name="user" value=(sample.user_id) { strong { (sample.user_id) } " " span.faint { (sample.about) } }
            }
        }
    };
    let text = "This is the demo, so pick a sample reviewer. In real use, people sign in with their organisation.";
    notice(StatusCode::OK, "Who would you like to be?", text, choice)
}
