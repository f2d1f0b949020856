//! The routes for looking at requests and answering them.

use axum::Form;
use axum::extract::{Path, Query, State};
use axum::response::Response;
use precedent::contract::EscalationId;

use super::SiteState;
use super::routes::{after, draw, respond, show};
use super::visitor::Me;
use crate::apps::web::calls::Picked;
use crate::apps::web::fields::{AnswerForm, Button};
use crate::apps::web::pages::{self, Page, notices};
use crate::apps::web::publishing::Setback;
use crate::apps::web::topics;
use crate::apps::web::view::ReviewerView;

/// A request with the rest of its call, or the preview of a choice for it.
pub(super) async fn one(
    State(site): SiteState,
    me: Me,
    Path(id): Path<String>,
    Query(form): Query<AnswerForm>,
) -> Response {
    respond(site, me, move |app, me| {
        let Ok(id) = id.parse() else { return draw(app, me, |_| None) };
        // The gate hands out the link as soon as Kafka has the request, which may be before it has been read here.
        let is_unknown = app.view(me, |view| view.escalation(id).is_none());
        if is_unknown && let Err(behind) = app.live.catch_up_blocking(topics::FOR_LINKS) {
            return app.frame(notices::loading(&behind), me);
        }
        draw(app, me, |view| match form.choice() {
            Some(_) => preview(view, id, &form),
            None if form.get("alone").is_some() => page_of_one(view, id),
            None => page_of(view, view.picked(&[], &form.calls())).or_else(|| page_of(view, view.picked(&[id], &[]))),
        })
    })
    .await
}

/// The requests that were ticked in the inbox.
pub(super) async fn several(State(site): SiteState, me: Me, Query(form): Query<AnswerForm>) -> Response {
    let (requests, calls) = (Vec::from_iter(form.all("pick").filter_map(|id| id.parse().ok())), form.calls());
    show(site, me, move |view| match requests.is_empty() && calls.is_empty() {
        true => Some(notices::nothing_ticked()),
        false => page_of(view, view.picked(&requests, &calls)),
    })
    .await
}

pub(super) async fn answer(
    State(site): SiteState,
    me: Me,
    Path(id): Path<String>,
    Form(form): Form<AnswerForm>,
) -> Response {
    respond(site, me, move |app, me| {
        let Ok(id) = id.parse() else { return draw(app, me, |_| None) };
        let done = match form.choice().is_some_and(Button::only_shows) {
            true => Err(Setback::Unseen),
            false => app.answer(me, id, &form),
        };
        if matches!(done, Err(Setback::Unseen)) {
            return draw(app, me, |view| preview(view, id, &form));
        }
        after(app, me, done, &format!("/requests/{id}"), |view| {
            let cases = view.cases_in(id, &form)?;
            Some(pages::preview::again(view, &cases, &form).unwrap_or_else(|| pages::case::page(view, &cases, &form)))
        })
    })
    .await
}

/// Any but the first is left out if it no longer waits.
fn page_of(view: &ReviewerView, Picked { requests, calls }: Picked) -> Option<Page> {
    let is_shown =
        |&(place, id): &(usize, EscalationId)| place == 0 || view.escalation(id).is_some_and(|it| view.is_waiting(it));
    let cases = Vec::from_iter(requests.into_iter().enumerate().filter(is_shown).filter_map(|(_, id)| view.case(id)));
    let form = AnswerForm(calls.iter().map(|call| ("call".into(), call.to_string())).collect());
    (!cases.is_empty()).then(|| pages::case::page(view, &cases, &form))
}

fn page_of_one(view: &ReviewerView, id: EscalationId) -> Option<Page> {
    page_of(view, Picked { requests: vec![id], ..Picked::default() })
}

fn preview(view: &ReviewerView, id: EscalationId, form: &AnswerForm) -> Option<Page> {
    let cases = view.cases_in(id, form)?;
    if !view.is_waiting(cases.first()?.escalation) {
        return page_of_one(view, id);
    }
    Some(match view.draft(&cases, form) {
        Err(reasons) if !pages::preview::is_from_preview(form) => {
            pages::case::page(view, &cases, form).declining(reasons)
        }
        draft => pages::preview::page(view, &cases, &draft, form),
    })
}
