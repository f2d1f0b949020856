//! What is around every page: its head, the navigation, and what is known of Kafka.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use openidconnect::url::form_urlencoded::Serializer;
use precedent::contract::Address;

use super::words::{name, objections, span};
use crate::infra::view::Behind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tab {
    Inbox,
    Answers,
    Decisions,
    Agents,
    Matchers,
}

pub struct Page {
    pub(super) status: StatusCode,
    pub(super) title: &'static str,
    pub(super) tab: Option<Tab>,
    pub(super) body: Markup,
    /// Whether the script asks for it again every few seconds, and replaces its `data-live` parts.
    pub(super) is_live: bool,
}

/// A path with a query. Empty values are left out.
pub fn link(path: &str, query: &[(&str, &str)]) -> String {
    let query = Serializer::new(String::new()).extend_pairs(query.iter().filter(|(_, it)| !it.is_empty())).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

pub(super) fn sign_out_form(me: &Address) -> Markup {
    html! { form.me method="post" action="/sign-out" { span { (name(me)) } button.quiet { "Sign out" } } }
}

impl Page {
    pub(super) fn new(title: &'static str, tab: Tab, body: Markup) -> Self {
        Self { status: StatusCode::OK, title, tab: Some(tab), body, is_live: true }
    }

    /// This page again, after what was chosen on it was not carried out.
    #[must_use]
    pub fn declining(self, reasons: Vec<String>) -> Self {
        let body = html! {
            div.notice.stop role="alert" tabindex="-1" autofocus {
                p.lead { "Nothing was recorded." }
                (objections(&reasons))
            }
            (self.body)
        };
        Self { status: StatusCode::CONFLICT, body, ..self }
    }

    /// For somebody who is not signed in, or may not use the pages.
    pub fn alone(self) -> Response {
        Self { is_live: false, ..self }.document(html! {}, html! {})
    }

    pub fn framed(self, me: &Address, is_operator: bool, behind: Option<Behind>) -> Response {
        let tabs = [
            (Tab::Inbox, "/", "Inbox"),
            (Tab::Answers, "/answers", "My answers"),
            (Tab::Decisions, "/decisions", "In my name"),
            (Tab::Agents, "/agents", "My agents"),
        ];
        let tabs = tabs.into_iter().chain(is_operator.then_some((Tab::Matchers, "/matchers", "Matchers")));
        let navigation = html! {
            nav aria-label="Pages" {
                @for (tab, path, label) in tabs {
                    a href=(path) aria-current=[(self.tab == Some(tab)).then_some("page")] { (label) }
                }
            }
            (sign_out_form(me))
        };
        let status = html! {
            div #contact data-live role="status" {
                @if let Some(behind) = behind.filter(|_| self.status != StatusCode::SERVICE_UNAVAILABLE) {
                    div.notice.warn {
                        p.lead { (behind) }
                        p {
                            @match behind.age {
                                Some(age) => { "This page shows how it stood " (span(age)) " ago. " }
                                None => "This page may lack some of it. ",
                            }
                            "You can't approve until it has caught up. Nothing is lost, and it will do so by itself."
                        }
                    }
                }
            }
            div #suspended data-live role="status" {}
            div role="status" {
                p.notice.warn #offline hidden { "This page can't reach its server, so it may be out of date. It keeps trying." }
                p.notice.warn #over hidden { "Your session has ended. " a href="" { "Sign in again" } " to go on." }
            }
        };
        self.document(navigation, status)
    }

    fn document(self, navigation: Markup, status: Markup) -> Response {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta name="color-scheme" content="light dark";
                    title { (self.title) " · precedent" }
                    link rel="icon" href="/icon.svg";
                    link rel="stylesheet" href="/style.css";
                    script src="/script.js" defer {}
                }
                body data-polls[self.is_live] {
                    header.top {
                        a.skip href="#main" { "Skip to the content" }
                        a.brand href="/" { img src="/icon.svg" alt="" width="22" height="22"; "precedent" }
                        (navigation)
                    }
                    main #main { (status) (self.body) }
                }
            }
        };
        (self.status, Html(page.into_string())).into_response()
    }
}
