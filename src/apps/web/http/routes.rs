//! The routes that need a signed-in person. Each shows a page, or carries out an act and goes to one.

use std::sync::Arc;

use axum::Form;
use axum::extract::{Path, Query, State};
use axum::response::Response;

use super::visitor::Me;
use super::{Site, SiteState};
use crate::apps::web::fields::{AnswerQuery, ListQuery, MatcherForm, MatcherQuery, SeenForm, Switch};
use crate::apps::web::pages::{self, Page, link, notices};
use crate::apps::web::publishing::{Done, Setback};
use crate::apps::web::view::ReviewerView;
use crate::apps::web::{ReviewApp, topics};

pub(super) async fn inbox(State(site): SiteState, me: Me, Query(query): Query<ListQuery>) -> Response {
    show(site, me, move |view| Some(pages::inbox::page(view, &query))).await
}

pub(super) async fn answers(State(site): SiteState, me: Me, Query(query): Query<ListQuery>) -> Response {
    show(site, me, move |view| Some(pages::answers::list(view, &query))).await
}

pub(super) async fn precedent(State(site): SiteState, me: Me, Query(query): Query<AnswerQuery>) -> Response {
    show(site, me, move |view| pages::answers::one(view, &query)).await
}

pub(super) async fn withdrawal(State(site): SiteState, me: Me, Query(query): Query<AnswerQuery>) -> Response {
    show(site, me, move |view| pages::withdrawal::page(view, &query)).await
}

pub(super) async fn withdraw(
    State(site): SiteState,
    me: Me,
    Query(query): Query<AnswerQuery>,
    form: Form<SeenForm>,
) -> Response {
    respond(site, me, move |app, me| {
        let next = link("/answer", &query.naming());
        let done = app.withdraw(me, &query, &form.seen);
        after(app, me, done, &next, |view| pages::withdrawal::page(view, &query))
    })
    .await
}

pub(super) async fn change_preview(State(site): SiteState, me: Me, Query(query): Query<AnswerQuery>) -> Response {
    show(site, me, move |view| pages::change::page(view, &query)).await
}

pub(super) async fn change(
    State(site): SiteState,
    me: Me,
    Query(query): Query<AnswerQuery>,
    form: Form<SeenForm>,
) -> Response {
    respond(site, me, move |app, me| {
        let done = app.change(me, &query, &form.seen);
        after(app, me, done, &link("/answer", &query.naming()), |view| pages::change::page(view, &query))
    })
    .await
}

pub(super) async fn decisions(State(site): SiteState, me: Me, Query(query): Query<ListQuery>) -> Response {
    show(site, me, move |view| Some(pages::decisions::list(view, &query))).await
}

pub(super) async fn decision(State(site): SiteState, me: Me, Path(id): Path<String>) -> Response {
    show(site, me, move |view| Some(pages::decisions::one(view, view.decision(id.parse().ok()?)?))).await
}

pub(super) async fn end_grant(State(site): SiteState, me: Me, Path(id): Path<String>) -> Response {
    respond(site, me, move |app, me| {
        let done = id.parse().map_err(|_| Setback::NotFound).and_then(|id| app.end_grant(me, id));
        after(app, me, done, &format!("/decisions/{id}"), |_| None)
    })
    .await
}

pub(super) async fn matchers(State(site): SiteState, me: Me) -> Response {
    show(site, me, |view| view.is_operator().then(|| pages::matchers::list(view))).await
}

pub(super) async fn matcher(State(site): SiteState, me: Me, Query(query): Query<MatcherQuery>) -> Response {
    show(site, me, move |view| pages::matchers::one(view, &query.name)).await
}

pub(super) async fn switch(
    State(site): SiteState,
    me: Me,
    Query(query): Query<MatcherQuery>,
    form: Form<MatcherForm>,
) -> Response {
    respond(site, me, move |app, me| {
        let name = &query.name;
        let done = match form.choice {
            Some(Switch::RollBack) => app.roll_back(me, name, &form.reason),
            Some(Switch::Enable) => app.enable(me, name, &form.seen),
            None => Err(Setback::NotFound),
        };
        after(app, me, done, "/matchers", |view| pages::matchers::one(view, name))
    })
    .await
}

pub(super) async fn show(
    site: Arc<Site>,
    me: Me,
    page: impl FnOnce(&ReviewerView) -> Option<Page> + Send + 'static,
) -> Response {
    respond(site, me, |app, me| draw(app, me, page)).await
}

/// Waiting for the view or for Kafka must not hold up the thread that serves everyone.
pub(super) async fn respond(
    site: Arc<Site>,
    me: Me,
    work: impl FnOnce(&ReviewApp, &Me) -> Response + Send + 'static,
) -> Response {
    let turn = if me.is_acting() { None } else { Arc::clone(&site.drawing).acquire_owned().await.ok() };
    let response = tokio::task::spawn_blocking(move || (me.serve(&site.app, work), turn).0).await;
    response.unwrap_or_else(|_| notices::broken().alone())
}

pub(super) fn draw(app: &ReviewApp, me: &Me, page: impl FnOnce(&ReviewerView) -> Option<Page>) -> Response {
    let page = app.view(me, |view| match app.live.check_loaded(topics::STATE) {
        Ok(()) => page(view).unwrap_or_else(notices::not_found),
        Err(behind) => notices::loading(&behind),
    });
    app.frame(page.telling(me.news()), me)
}

/// Goes to `next` if the act was carried out. If it was declined, `again` is the page that it was chosen on.
pub(super) fn after(
    app: &ReviewApp,
    me: &Me,
    done: Done,
    next: &str,
    again: impl FnOnce(&ReviewerView) -> Option<Page>,
) -> Response {
    let page = match done {
        Ok(news) => return me.go_to(next, &news),
        Err(Setback::Unseen) => return draw(app, me, again),
        Err(Setback::Declined(reasons)) => return draw(app, me, |view| Some(again(view)?.declining(reasons))),
        Err(Setback::NotFound) => notices::not_found(),
        Err(Setback::OutOfTouch(behind)) => notices::out_of_touch(&behind, next),
        Err(Setback::Unconfirmed) => notices::unconfirmed(next),
    };
    app.frame(page, me)
}
