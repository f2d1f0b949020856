//! The routes for a person's own agents.

use axum::Form;
use axum::extract::{Query, State};
use axum::response::Response;
use serde::Deserialize;

use super::SiteState;
use super::routes::{after, respond, show};
use super::visitor::Me;
use crate::apps::web::pages::agents as pages;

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

pub(super) async fn one(State(site): SiteState, me: Me, Query(agent): Query<Named>) -> Response {
    show(site, me, move |view| pages::one(view, &agent.namespace, &agent.name)).await
}

pub(super) async fn remove(State(site): SiteState, me: Me, Query(agent): Query<Named>) -> Response {
    respond(site, me, move |app, me| {
        after(app, me, app.remove_agent(me, &agent.namespace, &agent.name), "/agents", |_| None)
    })
    .await
}
