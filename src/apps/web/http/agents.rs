//! The routes for a person's own agents.

use axum::Form;
use axum::extract::{Path, Query, State};
use axum::response::Response;
use serde::Deserialize;

use super::SiteState;
use super::routes::{after, draw, respond, show};
use super::visitor::Me;
use crate::apps::web::pages::{agent, agents as pages};
use crate::apps::web::topics;

/// Names an agent. A new one has no choice of namespace.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Named {
    namespace: String,
    name: String,
}

pub(super) async fn list(State(site): SiteState, me: Me) -> Response {
    show(site, me, |view| Some(pages::list(view, ""))).await
}

pub(super) async fn add(State(site): SiteState, me: Me, Form(Named { name, .. }): Form<Named>) -> Response {
    respond(site, me, move |app, me| match app.add_agent(me, &name) {
        Ok(token) => app.frame(pages::token(&app.config.gate, name.trim(), &token), me),
        Err(setback) => after(app, me, Err(setback), "/agents", |view| Some(pages::list(view, &name))),
    })
    .await
}

pub(super) async fn one(State(site): SiteState, me: Me, Query(named): Query<Named>) -> Response {
    let (gate, behind) = (site.app.config.gate.clone(), site.app.live.check_current(topics::FOR_CALLS).err());
    show(site, me, move |view| {
        Some(agent::page(view, &gate, &view.own_agent(&named.namespace, &named.name)?, behind.as_ref()))
    })
    .await
}

pub(super) async fn stop_preview(State(site): SiteState, me: Me, Query(named): Query<Named>) -> Response {
    show(site, me, move |view| Some(agent::stop(view, &view.own_agent(&named.namespace, &named.name)?))).await
}

pub(super) async fn stop(State(site): SiteState, me: Me, Query(named): Query<Named>) -> Response {
    respond(site, me, move |app, me| {
        after(app, me, app.stop_agent(me, &named.namespace, &named.name), "/agents", |_| None)
    })
    .await
}

pub(super) async fn refusal_preview(State(site): SiteState, me: Me, Path(id): Path<String>) -> Response {
    show(site, me, move |view| agent::refusal(view, id.parse().ok()?)).await
}

pub(super) async fn refuse(State(site): SiteState, me: Me, Path(id): Path<String>) -> Response {
    respond(site, me, move |app, me| {
        let asked = id.parse().ok().and_then(|id| Some((id, app.view(me, |view| view.granted_question(id))?)));
        let Some((id, question)) = asked else { return draw(app, me, |_| None) };
        let next = agent::path("/agent", &question.namespace_id, question.requester.id());
        after(app, me, app.refuse_from_now_on(me, id), &next, |view| agent::refusal(view, id))
    })
    .await
}

pub(super) async fn remove(State(site): SiteState, me: Me, Query(agent): Query<Named>) -> Response {
    respond(site, me, move |app, me| {
        after(app, me, app.remove_agent(me, &agent.namespace, &agent.name), "/agents", |_| None)
    })
    .await
}
