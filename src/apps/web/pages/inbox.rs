//! What waits for this person.

use maud::html;

use super::Page;
use super::frame::Tab;
use super::lists::{empty, paged, search_box};
use super::words::{ago, count, deeds_in_brief, name, party, said};
use crate::apps::web::fields::ListQuery;
use crate::apps::web::search::Search;
use crate::apps::web::view::ReviewerView;

pub fn page(view: &ReviewerView, query: &ListQuery) -> Page {
    let waiting = view.inbox(&Search::new(&query.words));
    let (shown, turner) = paged(waiting.iter(), "/", query.page, &[("q", &query.words)]);
    let body = html! {
        div.heading {
            div {
                h1 { "Waiting for you" }
                p.faint #count data-live role="status" { (count(waiting.len(), "request")) }
            }
            (search_box("/", query))
        }
        div #list data-live {
            @if shown.is_empty() {
                (empty(query, "Nothing needs you here.", "When an agent asks for something that only you can allow, it appears on this page by itself."))
            } @else {
                ul.rows {
                    @for (escalation, times) in shown {
                        @let request = escalation.request();
                        li {
                            a.row href={ "/requests/" (escalation.id) } {
                                span.what { strong { (name(&request.requester)) } " asks to " (deeds_in_brief(&request.capabilities)) }
                                span.why { q { (said(&request.purpose)) } }
                                span.meta {
                                    (ago(request.requested_at, view.now))
                                    @if request.owner != *view.me { span { "For " (party(&request.owner)) } }
                                    @if *times > 1 { span { "Asked " (times) " times" } }
                                    @if view.state.decisions.reopened_by(escalation.id).is_some() { span.tag.warn { "Reopened" } }
                                }
                            }
                        }
                    }
                }
            }
            (turner)
        }
    };
    Page::new("Inbox", Tab::Inbox, body)
}
