//! What each of the five layers says of a human approving the request as asked. It needs no proposal.

use super::LayerStatus;
use super::controls::{lapses, objections};
use super::layers::{LAYERS, unopposed};
use crate::authority::{Binds, Circumstances, Layer};
use crate::contract::{Address, CapabilityRequest};

/// One layer's finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LayerFinding {
    /// Which of the five this is.
    pub layer: Layer,
    /// `Held` if there is any objection.
    pub status: LayerStatus,
    /// Whether it stops this reviewer too, and not only the machine.
    pub binds: bool,
    /// Its objections, in sentences.
    pub objections: Vec<String>,
}

/// The five findings, in order.
pub fn findings(request: &CapabilityRequest, reviewer: &Address, circumstances: &Circumstances) -> [LayerFinding; 5] {
    let holds = objections(request, reviewer, &request.capabilities, circumstances.rules);
    LAYERS.map(|layer| {
        let holds = holds.iter().filter(|hold| hold.layer == layer);
        let lapses = if layer == Layer::Validity { lapses(request, circumstances) } else { Vec::new() };
        let binds = !lapses.is_empty() || holds.clone().any(|hold| hold.code.binds() == Binds::Everyone);
        let objections: Vec<_> = holds.map(|hold| hold.message.clone()).chain(lapses).collect();
        let status = if objections.is_empty() { unopposed(layer, circumstances.rules) } else { LayerStatus::Held };
        LayerFinding { layer, status, binds, objections }
    })
}
