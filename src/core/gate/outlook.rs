//! What would become of a call, without making it.

use super::call::Call;
use super::denial::{Denial, denial_of};
use super::log::CallLog;
use super::question::{Forecast, forecast};
use super::raising::{Limits, Situation};
use crate::authority::Circumstances;
use crate::contract::{Digest, PrecedentKey, Timestamp};

/// The questions of a call that would go to its owner, if none is waiting already. With none, it would be allowed.
///
/// Which askings a policy samples depends on the call's id.
pub fn questions_for_the_owner<'a>(
    call: &'a Call,
    circumstances: &Circumstances,
    limits: &Limits,
) -> Result<Vec<&'a PrecedentKey>, Denial> {
    if let Some(denial) = denial_of(call, circumstances) {
        return Err(denial);
    }
    let (call_id, log) = (call.id.as_deref().unwrap_or_default(), &CallLog::default());
    let situation = Situation { call_id, log, known_since: Timestamp::MIN, circumstances, limits };
    let is_uncovered = |(digest, question): &&(Digest, PrecedentKey)| {
        let request = situation.own_request(question, Digest::of_json(&(call_id, digest)));
        forecast(&request, circumstances) != Forecast::Allowed
    };
    Ok(call.questions.iter().filter(is_uncovered).map(|(_, question)| question).collect())
}
