//! The routes that need a signed-in person. Each shows a page, or carries out an act and goes to one.

use std::sync::Arc;

use axum::Form;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Redirect, Response};

use super::session::Me;
use super::{Shared, Site};
use crate::contract::Address;
use crate::desk::Desk;
use crate::desk::acts::Setback;
use crate::desk::form::Fields;
use crate::desk::freshness::Contact;
use crate::desk::pages::{self, Page, link, notices};
use crate::desk::view::View;

pub(super) async fn inbox(State(site): Shared, me: Me, Query(query): Query<Fields>) -> Response {
    show(site, me, move |view| Some(pages::inbox::page(view, &query))).await
}

pub(super) async fn case(State(site): Shared, me: Me, Path(id): Path<String>) -> Response {
    show(site, me, move |view| case_page(view, &id, &Fields::default())).await
}

pub(super) async fn answer(State(site): Shared, me: Me, Path(id): Path<String>, Form(form): Form<Fields>) -> Response {
    if form.get("choice") == "preview" {
        let desk = Arc::clone(&site.desk);
        return show(site, me, move |view| {
            let case = view.case(id.parse().ok()?)?;
            Some(match desk.draft(view, &case, &form) {
                Ok(answer) => pages::remember::page(view, &case, &answer, &form),
                Err(reasons) => pages::case::page(view, &case, &form).declining(reasons),
            })
        })
        .await;
    }
    respond(site, me, move |desk, me| {
        let done = id.parse().map_err(|_| Setback::NotFound).and_then(|id| desk.answer(me, id, &form));
        after(desk, me, done, &format!("/requests/{id}"), |view| case_page(view, &id, &form))
    })
    .await
}

fn case_page(view: &View, id: &str, form: &Fields) -> Option<Page> {
    Some(pages::case::page(view, &view.case(id.parse().ok()?)?, form))
}

pub(super) async fn answers(State(site): Shared, me: Me, Query(query): Query<Fields>) -> Response {
    show(site, me, move |view| Some(pages::answers::list(view, &query))).await
}

pub(super) async fn precedent(State(site): Shared, me: Me, Query(query): Query<Fields>) -> Response {
    show(site, me, move |view| pages::answers::one(view, &query)).await
}

pub(super) async fn withdrawal(State(site): Shared, me: Me, Query(query): Query<Fields>) -> Response {
    show(site, me, move |view| pages::withdrawal::page(view, &query)).await
}

pub(super) async fn withdraw(State(site): Shared, me: Me, Query(query): Query<Fields>, form: Form<Fields>) -> Response {
    respond(site, me, move |desk, me| {
        let (namespace, request) = (query.get("namespace"), query.get("request"));
        let next = link("/answer", &[("namespace", namespace), ("request", request)]);
        let done = desk.withdraw(me, namespace, request, form.get("seen"));
        after(desk, me, done, &next, |view| pages::withdrawal::page(view, &query))
    })
    .await
}

pub(super) async fn decisions(State(site): Shared, me: Me, Query(query): Query<Fields>) -> Response {
    show(site, me, move |view| Some(pages::decisions::list(view, &query))).await
}

pub(super) async fn decision(State(site): Shared, me: Me, Path(id): Path<String>) -> Response {
    show(site, me, move |view| Some(pages::decisions::one(view, view.decision(id.parse().ok()?)?))).await
}

pub(super) async fn end_grant(State(site): Shared, me: Me, Path(id): Path<String>) -> Response {
    respond(site, me, move |desk, me| {
        let done = id.parse().map_err(|_| Setback::NotFound).and_then(|id| desk.end_grant(me, id));
        after(desk, me, done, &format!("/decisions/{id}"), |_| None)
    })
    .await
}

pub(super) async fn matchers(State(site): Shared, me: Me) -> Response {
    show(site, me, |view| view.is_operator().then(|| pages::matchers::list(view))).await
}

pub(super) async fn matcher(State(site): Shared, me: Me, Query(query): Query<Fields>) -> Response {
    show(site, me, move |view| pages::matchers::one(view, query.get("name"))).await
}

pub(super) async fn switch(State(site): Shared, me: Me, Query(query): Query<Fields>, form: Form<Fields>) -> Response {
    respond(site, me, move |desk, me| {
        let name = query.get("name");
        let done = match form.get("choice") {
            "roll-back" => desk.roll_back(me, name, form.get("reason")),
            "enable" => desk.enable(me, name, form.get("seen")),
            _ => Err(Setback::NotFound),
        };
        after(desk, me, done, "/matchers", |view| pages::matchers::one(view, name))
    })
    .await
}

async fn show(site: Arc<Site>, me: Me, page: impl FnOnce(&View) -> Option<Page> + Send + 'static) -> Response {
    respond(site, me, |desk, me| draw(desk, me, page)).await
}

/// Waiting for the mirror or for Kafka must not hold up the thread that serves everyone.
async fn respond(site: Arc<Site>, me: Me, work: impl FnOnce(&Desk, &Address) -> Response + Send + 'static) -> Response {
    let response = tokio::task::spawn_blocking(move || work(&site.desk, &me.0)).await;
    response.unwrap_or_else(|_| notices::broken().alone())
}

fn draw(desk: &Desk, me: &Address, page: impl FnOnce(&View) -> Option<Page>) -> Response {
    let (page, contact) = desk.view(me, |view| match desk.freshness.contact() {
        contact @ Contact::Loading => (notices::loading(), contact),
        contact @ Contact::NeverReached => (notices::never_reached(), contact),
        contact => (page(view).unwrap_or_else(notices::not_found), contact),
    });
    page.framed(me, desk.config.review.is_operator(me), contact)
}

/// Goes to `next` if the act was carried out. If it was declined, `again` is the page that it was chosen on.
fn after(
    desk: &Desk,
    me: &Address,
    done: Result<(), Setback>,
    next: &str,
    again: impl FnOnce(&View) -> Option<Page>,
) -> Response {
    let page = match done {
        Ok(()) => return Redirect::to(next).into_response(),
        Err(Setback::Declined(reasons)) => return draw(desk, me, |view| Some(again(view)?.declining(reasons))),
        Err(Setback::NotFound) => notices::not_found(),
        Err(Setback::OutOfTouch) => notices::out_of_touch(next),
        Err(Setback::Unconfirmed) => notices::unconfirmed(next),
    };
    page.framed(me, desk.config.review.is_operator(me), desk.freshness.contact())
}
