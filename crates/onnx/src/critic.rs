//! A critic in a file of its own: a Q function of one or two inputs, or a value function.

use episcope_containers::blob::{Blob, InputFile};
use episcope_policy::critic::{Critic, Pooling, Reads};
use episcope_policy::model::{Inference, LANES};
use episcope_policy::{Result, refusal};
use tract_onnx::prelude::*;

use crate::proto::{Plan, Proto, at_zero, guarded};
use crate::runner::floats;
use crate::signature::Port;

/// A wider output holds quantiles, which are averaged.
const MOST_HEADS: usize = 10;

pub struct CriticFile(Proto);

impl CriticFile {
    pub fn read(file: &Blob, parts: &[InputFile]) -> Result<Self> {
        Proto::read(file, parts).map(Self)
    }

    pub fn packed(&self) -> Vec<u8> {
        self.0.essentials()
    }

    pub fn critic(&self, observation_len: usize, action_len: usize) -> Result<Critic> {
        let mut inputs: Vec<Port> = self.0.inputs().map(Port::declared).collect::<Result<_>>()?;
        let is_action =
            |port: &Port| port.name.to_lowercase().starts_with("act") || port.row_len() != observation_len;
        if inputs.len() == 2 && is_action(&inputs[0]) {
            inputs.swap(0, 1);
        }
        let sizes: Vec<_> = inputs.iter().map(Port::row_len).collect();
        let reads = match () {
            () if sizes == [observation_len] => Reads::Nothing,
            () if sizes == [observation_len, action_len] || sizes == [observation_len + action_len] => {
                Reads::SomeAction
            }
            () => {
                return Err(refusal!(
                    "its inputs have {sizes:?} numbers, but the policy's observation has {observation_len} and its action {action_len}"
                ));
            }
        };
        let ports: Vec<_> = inputs.iter().collect();
        let names: Vec<_> = self.0.graph.output.iter().map(|output| output.name.as_str()).collect();
        let (mut heads, mut spans) = (Vec::new(), Vec::new());
        for (name, tensor) in names.iter().zip(at_zero(&self.0, &ports, &names)?) {
            let has_quantiles = tensor.rank() > 2 || tensor.len() > MOST_HEADS;
            let span = tensor.shape().last().copied().filter(|_| has_quantiles).unwrap_or(1).max(1);
            let count = tensor.len() / span;
            heads.extend(
                (0..count)
                    .map(|index| if count == 1 { name.to_string() } else { format!("{name}[{index}]") }),
            );
            spans.push((count, span));
        }
        if !(1..=MOST_HEADS).contains(&heads.len()) {
            return Err(refusal!(
                "it gives {} values; a critic may give from 1 to {MOST_HEADS}",
                heads.len()
            ));
        }
        let pooling = if spans.iter().any(|(_, span)| *span > 1) { Pooling::Mean } else { Pooling::Least };
        // Rows are taken to lie one after another only where every output shows that they do.
        let is_by_row = |plan: &Plan| {
            let zeros = ports.iter().map(|port| port.tensor(LANES, &vec![0.0; LANES * port.row_len()]));
            let results = guarded(|| plan.run(zeros.collect::<TractResult<_>>()?));
            results.is_ok_and(|results| results.iter().all(|tensor| tensor.shape().first() == Some(&LANES)))
        };
        let is_dynamic = ports.iter().all(|port| port.batch_axis == Some(0));
        let (plan, batch) = match is_dynamic
            .then(|| self.0.plan(&ports, LANES, &names, true).ok())
            .flatten()
            .filter(is_by_row)
        {
            Some(plan) => (plan, LANES),
            None => (self.0.plan(&ports, 1, &names, true)?, 1),
        };
        let inference = Box::new(Batches { plan, batch, inputs, spans });
        Ok(Critic { inference, reads, heads, pooling, is_soft: false })
    }
}

struct Batches {
    plan: Plan,
    batch: usize,
    inputs: Vec<Port>,
    /// For each output, its heads and the values that each averages.
    spans: Vec<(usize, usize)>,
}

impl Batches {
    fn run_batch(&self, rows: &[f32], outputs: &mut [f32]) -> TractResult<()> {
        let (row_len, width, mut start) = (rows.len() / self.batch, outputs.len() / self.batch, 0);
        let tensor = |port: &Port| {
            let columns = start..start + port.row_len();
            start = columns.end;
            let values: Vec<f32> =
                rows.chunks_exact(row_len).flat_map(|row| &row[columns.clone()]).copied().collect();
            port.tensor(self.batch, &values)
        };
        let results = self.plan.run(self.inputs.iter().map(tensor).collect::<TractResult<_>>()?)?;
        let mut first = 0;
        for (result, &(count, span)) in results.iter().zip(&self.spans) {
            let values = floats(result)?;
            for (index, quantiles) in values.chunks_exact(span).take(self.batch * count).enumerate() {
                outputs[index / count * width + first + index % count] =
                    quantiles.iter().sum::<f32>() / span as f32;
            }
            first += count;
        }
        Ok(())
    }
}

impl Inference for Batches {
    fn reset(&mut self, _: usize) {}

    fn run(&mut self, active: &[bool], inputs: &[f32], outputs: &mut [f32]) -> Result<()> {
        let [row_len, width] = [inputs.len(), outputs.len()].map(|len| len / active.len() * self.batch);
        let batches =
            inputs.chunks_exact(row_len).zip(outputs.chunks_exact_mut(width)).zip(active.chunks(self.batch));
        let mut wanted = batches.filter(|(_, active)| active.contains(&true));
        guarded(|| wanted.try_for_each(|((rows, outputs), _)| self.run_batch(rows, outputs)))
    }
}
