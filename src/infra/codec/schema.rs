//! The public records' schemas: the files in `schemas/`, which `tests/schemas` derives from the types.

/// A record that crosses a public topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Public {
    /// An escalation as it was raised.
    Request,
    /// A matcher's proposal.
    Proposal,
    /// A human's answer.
    Answer,
    /// A command to the grant store.
    Command,
    /// The command that issues a human's grant, which has no `autoDecided`. Any other command fits it too.
    #[strum(to_string = "human-grant")]
    HumanGrant,
    /// An audit event.
    Audit,
    /// A verdict.
    Verdict,
    /// A call that the gate has allowed or denied.
    Use,
}

impl Public {
    /// Its Avro schema, which needs no other.
    pub fn avro_schema(self) -> &'static str {
        self.files().0.trim_end()
    }

    /// Its JSON Schema, in draft 7, which every registry takes.
    pub fn json_schema(self) -> &'static str {
        self.files().1.trim_end()
    }

    fn files(self) -> (&'static str, &'static str) {
        macro_rules! files {
            ($name:literal) => {
                (
                    include_str!(concat!("../../../schemas/avro/", $name, ".avsc")),
                    include_str!(concat!("../../../schemas/json/", $name, ".json")),
                )
            };
        }
        match self {
            Self::Request => files!("request"),
            Self::Proposal => files!("proposal"),
            Self::Answer => files!("answer"),
            Self::Command => files!("command"),
            Self::HumanGrant => files!("human-grant"),
            Self::Audit => files!("audit"),
            Self::Verdict => files!("verdict"),
            Self::Use => files!("use"),
        }
    }
}
