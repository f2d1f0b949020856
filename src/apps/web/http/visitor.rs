//! Who is asking, and what they are told if their session may not be used.

use std::ops::Deref;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use openidconnect::url::form_urlencoded;
use precedent::contract::Address;

use super::Site;
use super::cookies::{Held, SPELLING};
use crate::apps::web::ReviewApp;
use crate::apps::web::pages::{link, notices};
use crate::apps::web::session::{Barred, Session};
use crate::apps::web::spellings::spellings;

/// Whoever holds a session cookie. A route that takes this runs for nobody else.
pub struct Me {
    session: Session,
    chosen_spelling: Option<Address>,
    errand: Errand,
    site: Arc<Site>,
}

/// The person that a route is working for.
impl Deref for Me {
    type Target = Address;

    fn deref(&self) -> &Address {
        &self.session.person
    }
}

/// What was asked for.
struct Errand {
    path: String,
    is_act: bool,
}

impl FromRequestParts<Arc<Site>> for Me {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, site: &Arc<Site>) -> Result<Self, Response> {
        let path = parts.uri.path_and_query().map_or("/", |it| it.as_str()).to_owned();
        let errand = Errand { path, is_act: parts.method == Method::POST };
        let jar = site.cookies.jar(&parts.headers);
        let chosen_spelling = site.cookies.get(&jar, SPELLING);
        match site.cookies.session(&jar) {
            Some(Held::Session(session)) => Ok(Self { session, chosen_spelling, errand, site: Arc::clone(site) }),
            Some(Held::SignedOut) => Err(errand.after_sign_out()),
            None if errand.is_act => Err(notices::session_over(&errand.by_way_of("/sign-in")).alone()),
            None => Err(Redirect::to(&errand.by_way_of("/sign-in")).into_response()),
        }
    }
}

impl Me {
    /// Runs `work` for the person, if the orders let their session be used. It may wait for Kafka.
    ///
    /// This is not part of finding the cookie, since a form's body can arrive long after its headers.
    pub fn serve(mut self, app: &ReviewApp, work: impl FnOnce(&ReviewApp, &Self) -> Response) -> Response {
        self.take_spelling(app);
        let (Self { session, errand, .. }, me) = (&self, &self);
        let page = match if errand.is_act { app.may_act(session) } else { app.may_look(session) } {
            Ok(()) => return work(app, me),
            Err(Barred::SignedOut) => return errand.after_sign_out(),
            Err(Barred::Suspended) => return notices::suspended(me, &errand.path).alone(),
            Err(Barred::Loading(behind)) => notices::loading(&behind),
            Err(Barred::OutOfTouch(behind)) => notices::out_of_touch(&behind, &errand.path),
        };
        app.frame(page, me)
    }

    /// A sign-out or a suspension holds for every spelling, so this gets round neither.
    fn take_spelling(&mut self, app: &ReviewApp) {
        let theirs = spellings(&self.session.person, &app.live.read(), &app.config.review);
        let chosen = self.chosen_spelling.take().filter(|chosen| theirs.contains(chosen));
        if let Some(spelling) = chosen.or(theirs.into_iter().next()) {
            self.session.person = spelling;
        }
    }

    pub fn is_acting(&self) -> bool {
        self.errand.is_act
    }

    /// Goes to a page, which then says what an act did. That is sealed, so that no link can make a page say it.
    pub fn go_to(&self, next: &str, news: &str) -> Response {
        let sealed = if news.is_empty() { String::new() } else { self.site.cookies.seal(self, news.trim_end()) };
        let query = link("", &[("news", &sealed)]).replace('?', if next.contains('?') { "&" } else { "?" });
        Redirect::to(&format!("{next}{query}")).into_response()
    }

    pub fn news(&self) -> Option<String> {
        let (_, query) = self.errand.path.split_once('?')?;
        let (_, sealed) = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "news")?;
        self.site.cookies.unseal(self, &sealed)
    }
}

impl Errand {
    /// It never leads on to the provider by itself, which would sign them in again without a word.
    fn after_sign_out(&self) -> Response {
        match self.is_act {
            true => notices::session_over(&notices::sign_in_afresh(&self.path)).alone(),
            false => Redirect::to(&self.by_way_of("/signed-out")).into_response(),
        }
    }

    fn by_way_of(&self, path: &str) -> String {
        link(path, &[("next", &self.path)])
    }
}
