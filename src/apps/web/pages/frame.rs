//! What is around every page: its head, the navigation, and what is known of Kafka.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use openidconnect::url::form_urlencoded::Serializer;
use precedent::contract::Address;

use super::words::{name, objections, span};
use crate::apps::web::search::Search;
use crate::apps::web::spellings::spellings;
use crate::apps::web::view::{PAGE_SIZE, ReviewerView};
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
    /// Where it can be had again, if it is the reply to a form that was sent elsewhere.
    pub(super) address: Option<String>,
}

/// What a signed-in person is told on every page.
pub struct Surround {
    is_operator: bool,
    behind: Option<Behind>,
    is_service_late: bool,
    waiting: usize,
    /// The inbox's rows whose agent is waiting, with spaces between them.
    awaited: String,
    /// Each with the number of requests that wait under it.
    other_spellings: Vec<(Address, usize)>,
}

impl Surround {
    pub fn of(view: &ReviewerView, behind: Option<Behind>) -> Self {
        let rows = view.inbox(&Search::default());
        let awaited = rows.iter().take_while(|row| row.is_awaited).take(PAGE_SIZE).map(|row| row.first.id.to_string());
        let others = spellings(view.me, view.state, view.config).into_iter().filter(|it| it != view.me);
        let waiting_for = |me: &Address| ReviewerView { me, ..*view }.inbox(&Search::default()).len();
        Self {
            other_spellings: others.take(PAGE_SIZE).map(|it| (it.clone(), waiting_for(&it))).collect(),
            is_operator: view.is_operator(),
            is_service_late: behind.is_none() && view.is_service_late(),
            behind,
            waiting: rows.len(),
            awaited: Vec::from_iter(awaited).join(" "),
        }
    }
}

/// A path with a query. Empty values are left out.
pub fn link(path: &str, query: &[(&str, &str)]) -> String {
    let query = Serializer::new(String::new()).extend_pairs(query.iter().filter(|(_, it)| !it.is_empty())).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

pub(super) fn sign_out_form(me: &Address) -> Markup {
    html! { form.me method="post" action="/sign-out" { span { (name(me)) } button.quiet { "Sign out" } } }
}

fn switch_to(spellings: &[(Address, usize)]) -> Markup {
    html! {
        @if !spellings.is_empty() {
            form.notice.warn method="post" action="/spelling" {
                p { "Your address is also in use with other capitals. Each spelling has its own requests, answers and roles." }
                div.buttons {
                    @for (spelling, waiting) in spellings {
                        button name="user" value=(&**spelling.id()) { "Switch to " (name(spelling)) " (" (waiting) " waiting)" }
                    }
                }
            }
        }
    }
}

impl Page {
    pub(super) fn new(title: &'static str, tab: Tab, body: Markup) -> Self {
        Self { status: StatusCode::OK, title, tab: Some(tab), body, is_live: true, address: None }
    }

    /// This page, under what the last act did.
    #[must_use]
    pub fn telling(self, news: Option<String>) -> Self {
        let body = html! { @if let Some(news) = news { p.notice #news role="status" { (news) } } (self.body) };
        Self { body, ..self }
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
        Self { is_live: false, ..self }.document(html! {}, html! {}, 0)
    }

    pub fn framed(self, me: &Address, surround: Surround) -> Response {
        let Surround { is_operator, behind, is_service_late, waiting, awaited, other_spellings } = surround;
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
                @if let Some(behind) = behind.filter(|_| self.is_live) {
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
                @if is_service_late {
                    div.notice.warn {
                        p.lead { "The service has not carried out what you last chose, and may be down." }
                        p { "Until it is back, no grant is issued and none is revoked. Nothing is lost. If this stays, tell whoever runs this page." }
                    }
                }
            }
            div #spellings data-live role="status" { (switch_to(&other_spellings)) }
            div #awaited hidden data-rows=(awaited) {}
            div #suspended data-live role="status" {}
            div role="status" {
                p.notice.warn #offline hidden { "This page can't reach its server, so it may be out of date. It keeps trying." }
                p.notice.warn #over hidden { "Your session has ended. " a href="" { "Sign in again" } " to go on." }
                p.notice #changed hidden { "This list has changed. " a href="" { "Show it as it is now" } }
            }
        };
        self.document(navigation, status, waiting)
    }

    fn document(self, navigation: Markup, status: Markup, waiting: usize) -> Response {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta name="color-scheme" content="light dark";
                    title { @if waiting > 0 { "(" (waiting) ") " } (self.title) " · precedent" }
                    link rel="icon" href="/icon.svg";
                    link rel="stylesheet" href="/style.css";
                    script src="/script.js" defer {}
                }
                body data-polls[self.is_live] data-address=[&self.address] {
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
