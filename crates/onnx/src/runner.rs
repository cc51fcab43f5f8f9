//! Runs a graph through tract. tract picks its kernels by shape, so the batch is fixed and padded.

use episcope_policy::Result;
use episcope_policy::model::Inference;
use tract_onnx::prelude::*;

use crate::proto::{Plan, Proto, guarded};
use crate::signature::{Port, Signature};

pub struct Runner {
    plan: Plan,
    batch: usize,
    observation: Port,
    /// Each state, with one row per lane.
    states: Vec<(Port, Vec<f32>)>,
    output_widths: Vec<usize>,
}

impl Runner {
    pub fn new(
        proto: &Proto,
        signature: &Signature,
        outputs: &[usize],
        batch: usize,
        lanes: usize,
    ) -> Result<Self> {
        let mut results = signature.results(outputs);
        // An ArgMax would turn NaN scores into an innocent index, so its inputs are watched.
        let choosers = proto.nodes_for(&results).into_iter().filter(|node| node.op_type == "ArgMax");
        results.extend(choosers.filter_map(|node| node.input.first()).map(String::as_str));
        Ok(Self {
            plan: proto.plan(&signature.inputs(), batch, &results, true)?,
            batch,
            observation: signature.observation.clone(),
            states: signature
                .states
                .iter()
                .map(|(port, _)| (port.clone(), vec![0.0; lanes * port.row_len()]))
                .collect(),
            output_widths: outputs.iter().map(|&index| signature.outputs[index].row_len()).collect(),
        })
    }

    fn run_batch(&mut self, lanes: &[usize], inputs: &[f32], outputs: &mut [f32]) -> TractResult<()> {
        let batch = self.batch;
        let tensor = |port: &Port, rows: &[f32]| {
            let mut values = vec![0.0; batch * port.row_len()];
            pieces(port, batch, lanes, |in_rows, in_tensor| {
                values[in_tensor].copy_from_slice(&rows[in_rows])
            });
            port.tensor(batch, &values)
        };
        let states = self.states.iter().map(|(port, rows)| tensor(port, rows));
        let results = self.plan.run(
            std::iter::once(tensor(&self.observation, inputs)).chain(states).collect::<TractResult<_>>()?,
        )?;
        let results: Vec<Vec<f32>> =
            results.iter().map(|tensor| floats(tensor)).collect::<TractResult<_>>()?;
        let (chosen, rest) = results.split_at(self.output_widths.len());
        let (next_states, watched) = rest.split_at(self.states.len());

        let widths =
            self.output_widths.iter().copied().chain(self.states.iter().map(|(port, _)| port.row_len()));
        if results.iter().zip(widths).any(|(values, width)| values.len() != batch * width) {
            return Err(TractError::msg("an output does not have one row for each observation"));
        }
        let width: usize = self.output_widths.iter().sum();
        for (slot, lane) in lanes.iter().enumerate() {
            let row_of =
                |values: &Vec<f32>| slot * (values.len() / batch)..(slot + 1) * (values.len() / batch);
            let is_spoilt =
                watched.iter().flat_map(|values| &values[row_of(values)]).any(|value| value.is_nan());
            for (to, value) in outputs[lane * width..]
                .iter_mut()
                .zip(chosen.iter().flat_map(|values| &values[row_of(values)]))
            {
                *to = if is_spoilt { f32::NAN } else { *value };
            }
        }
        for ((port, rows), values) in self.states.iter_mut().zip(next_states) {
            pieces(port, batch, lanes, |in_rows, in_tensor| {
                rows[in_rows].copy_from_slice(&values[in_tensor])
            });
        }
        Ok(())
    }
}

impl Inference for Runner {
    fn reset(&mut self, lane: usize) {
        for (port, rows) in &mut self.states {
            rows[lane * port.row_len()..][..port.row_len()].fill(0.0);
        }
    }

    fn feed(&mut self, lane: usize, mut place: usize, value: f32) {
        for (port, rows) in &mut self.states {
            if place < port.row_len() {
                rows[lane * port.row_len() + place] = value;
                return;
            }
            place -= port.row_len();
        }
    }

    fn run(&mut self, active: &[bool], inputs: &[f32], outputs: &mut [f32]) -> Result<()> {
        let lanes: Vec<_> = (0..active.len()).filter(|&lane| active[lane]).collect();
        guarded(|| lanes.chunks(self.batch).try_for_each(|lanes| self.run_batch(lanes, inputs, outputs)))
    }
}

pub fn floats(tensor: &Tensor) -> TractResult<Vec<f32>> {
    Ok(tensor.cast_to::<f32>()?.to_plain_array_view::<f32>()?.iter().copied().collect())
}

type Span = std::ops::Range<usize>;

/// Pairs the pieces of the lanes' rows with their places in a batch, whose batch axis need not be the first.
fn pieces(port: &Port, batch: usize, lanes: &[usize], mut copy: impl FnMut(Span, Span)) {
    let (len, count) = (port.piece_len(), port.row_len() / port.piece_len());
    let span = |index: usize| index * len..(index + 1) * len;
    for (slot, lane) in lanes.iter().enumerate() {
        (0..count).for_each(|piece| copy(span(lane * count + piece), span(piece * batch + slot)));
    }
}
