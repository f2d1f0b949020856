//! One message. It says whose the request is, and nothing of what is asked: a channel has more readers than an inbox.

use std::time::Duration;

use precedent::contract::{Address, EscalationId, Timestamp};
use serde_json::{Value, json};

use crate::apps::web::pages::visible;
use crate::infra::config::WebhookFormat;

/// The other events are tried for as long as their row waits.
pub const ENDS_ARE_TRIED_FOR: Duration = Duration::from_secs(24 * 3600);
/// A Slack section takes 3,000 characters, and escaping may make five of one.
const MOST_NAME_CHARS: usize = 500;

/// In the order in which a row has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Event {
    Waiting,
    Reopened,
    Reminder,
    Answered,
    Expired,
}

impl Event {
    pub fn is_end(self) -> bool {
        matches!(self, Self::Answered | Self::Expired)
    }

    /// The words before and after the owner's name.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Waiting => ("A request is waiting for ", ""),
            Self::Reopened => ("A request is waiting again for ", ""),
            Self::Reminder => ("A request is still waiting for ", ""),
            Self::Answered => ("A request for ", " has been answered"),
            Self::Expired => ("A request for ", " has run out unanswered"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RowId {
    /// Its first asking.
    pub escalation: EscalationId,
    pub reopened_at: Option<Timestamp>,
}

impl RowId {
    /// The `webhook-id`, which is the same on every retry and from every replica.
    pub fn name(self, event: Event) -> String {
        let reopening = self.reopened_at.map(|at| format!("-{}", at.millis())).unwrap_or_default();
        format!("{event}-{}{reopening}", self.escalation)
    }
}

#[derive(Clone)]
pub struct Announcement {
    pub row: RowId,
    pub event: Event,
    pub at: Timestamp,
    pub owner: Address,
    /// The request to link to, or else the inbox.
    pub page: Option<EscalationId>,
}

impl Announcement {
    pub fn id(&self) -> String {
        self.row.name(self.event)
    }

    pub fn body(&self, format: WebhookFormat, site: &str) -> Value {
        let path = self.page.map(|id| format!("requests/{id}")).unwrap_or_default();
        let url = format!("{}/{path}", site.trim_end_matches('/'));
        let label = if self.page.is_some() { "Open the request" } else { "Open the inbox" };
        match format {
            WebhookFormat::Plain => json!({
                "type": format!("escalation.{}", self.event),
                "text": format!("{}: {url}", self.in_slack_markup()),
                "unfurl_links": false,
                "data": {"escalationId": self.row.escalation, "owner": self.owner, "url": url},
            }),
            WebhookFormat::Slack => {
                let sentence = self.in_slack_markup();
                // Without `verbatim`, Slack makes links and mentions of what looks like one.
                let shown = json!({"type": "mrkdwn", "verbatim": true, "text": format!("{sentence}. <{url}|{label}>")});
                json!({"text": sentence, "unfurl_links": false, "blocks": [{"type": "section", "text": shown}]})
            }
            WebhookFormat::Teams => {
                let (before, after) = self.event.words();
                // Teams reads no Markdown in a `TextRun`, but it does fill in `{{DATE(…)}}`.
                let text = format!("{before}{}{after}.", self.name().replace('{', "("));
                let card = json!({
                    "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
                    "type": "AdaptiveCard",
                    "version": "1.2",
                    "body": [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text}]}],
                    "actions": [{"type": "Action.OpenUrl", "title": label, "url": url}],
                });
                let kind = "application/vnd.microsoft.card.adaptive";
                json!({"type": "message", "attachments": [{"contentType": kind, "contentUrl": null, "content": card}]})
            }
        }
    }

    fn name(&self) -> String {
        visible(self.owner.id()).chars().take(MOST_NAME_CHARS).collect()
    }

    /// Slack makes mentions and links with these three characters, and reads no other markup between backticks.
    fn in_slack_markup(&self) -> String {
        let name = self.name().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('`', "'");
        let (before, after) = self.event.words();
        format!("{before}`{name}`{after}")
    }
}
