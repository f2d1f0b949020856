//! A URL as a path: its host, its scheme and port, and then its parts.

use percent_encoding::percent_decode_str;
use url::Url;

use super::asks::{Asking, Deed, Unaskable};
use super::segments::{Kind, Part};
use crate::contract::{Scope, Segment, abridged};

/// How many times the proxies on the way may decode a path between them.
const MAX_DECODINGS: usize = 8;

impl Asking<'_> {
    pub fn ask_url(&mut self, text: &str) -> Result<(), Unaskable> {
        let fault = |fault| Unaskable::Url { url: abridged(text.to_owned()), fault };
        if text.contains(|c: char| c == '\\' || c.is_control()) {
            return Err(fault("has a backslash or a control character, on which clients differ. Percent-encode it"));
        }
        let url = web_url(text).ok_or_else(|| fault("is not a valid URL that starts with http:// or https://"))?;
        let authority = text.split('/').filter(|piece| !piece.is_empty()).nth(1).unwrap_or_default();
        if authority.split(['?', '#']).next().is_some_and(|it| it.contains('@')) || url.authority().contains('@') {
            return Err(fault("has a user or a password before its host. Leave that out"));
        }
        if lenient_names(&url).is_none() {
            return Err(fault("has an encoded `..`, which may lead out of its path. Give the path that you mean"));
        }
        let names = url.path().strip_prefix('/').filter(|path| !path.is_empty());
        let mut parts = Vec::from(origin(&url));
        parts.extend(names.into_iter().flat_map(|path| path.split('/')).map(|name| Kind::Plain.of(name)));
        parts.extend(url.query().map(|query| Kind::Query.of(query)));
        parts.extend(url.fragment().map(|fragment| Kind::Fragment.of(fragment)));
        self.ask(Deed::Fetch, &parts, Scope::Exact)?;
        self.mention_url(text)
    }

    /// Mentions the other spellings that a server may take for the same page, so that a refusal of one stops all.
    pub fn mention_url(&mut self, text: &str) -> Result<(), Unaskable> {
        let Some(url) = web_url(text) else { return Ok(()) };
        let names = lenient_names(&url).unwrap_or_default();
        let mut encoded = url.clone();
        encoded.set_path(&names.join("/"));
        let encoded = encoded.path().split('/').filter(|name| !name.is_empty()).map(str::to_owned).collect();
        let [host, own] = origin(&url);
        let usual = url.port().is_none().then_some(["https:443", "http:80"].map(|it| Kind::Plain.of(it)));
        for scheme in usual.into_iter().flatten().chain([own]) {
            for names in [&names, &encoded] {
                let parts = [host.clone(), scheme.clone()].into_iter().chain(names.iter().map(|it| Kind::Plain.of(it)));
                self.mention(Deed::Fetch, &Vec::from_iter(parts), Scope::Exact)?;
            }
        }
        Ok(())
    }
}

fn web_url(text: &str) -> Option<Url> {
    let is_for_the_web = |url: &Url| matches!(url.scheme(), "http" | "https") && !host(url).is_empty();
    Url::parse(text).ok().filter(is_for_the_web)
}

fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

/// The host is one segment, so that no other host starts with it. It comes first, so that its refusal covers each port.
fn origin(url: &Url) -> [Part; 2] {
    let port = url.port_or_known_default().unwrap_or_default();
    [Kind::Plain.of(host(url)), Kind::Plain.of(format!("{}:{port}", url.scheme()))]
}

/// The names in its path, for a server that decodes all it can. `None` if one of them goes up.
fn lenient_names(url: &Url) -> Option<Vec<String>> {
    let mut path = url.path().to_owned();
    for _ in 0..MAX_DECODINGS {
        path = percent_decode_str(&path).decode_utf8_lossy().into_owned();
    }
    let names = path.split(['/', '\\']).filter_map(|name| name.split([';', '\0']).next());
    let names = Vec::from_iter(names.filter(|name| !matches!(*name, "" | ".")).map(str::to_owned));
    let climbs = |name: &String| name.trim() == ".." || name.parse::<Segment>().is_ok_and(|it| it.may_climb());
    (!names.iter().any(climbs)).then_some(names)
}

/// The URL that these parts are of, or the start of it. For a host alone, that is the host.
pub(super) fn url_of(parts: &[Part]) -> Option<String> {
    let (host, rest) = parts.split_first().filter(|(host, _)| host.kind == Kind::Plain)?;
    let Some((scheme_and_port, rest)) = rest.split_first() else {
        return (origin(&web_url(&format!("https://{}", host.text))?).first() == Some(host)).then(|| host.text.clone());
    };
    let (scheme, port) = scheme_and_port.text.split_once(':')?;
    let url = web_url(&format!("{scheme}://{}:{port}", host.text))?;
    let mut text = url.origin().ascii_serialization();
    if rest.first().is_none_or(|part| part.kind != Kind::Plain) {
        text.push('/');
    }
    for part in rest {
        text.push(match part.kind {
            Kind::Plain if !part.text.contains(['/', '?', '#']) => '/',
            Kind::Query => '?',
            Kind::Fragment => '#',
            _ => return None,
        });
        text.push_str(&part.text);
    }
    parts.starts_with(&origin(&url)).then_some(text)
}
