//! Value estimates, from whichever network gives them.

use episcope_policy::critic::Reads;
use episcope_policy::model::LANES;
use episcope_policy::{Result, refusal};

use super::Examiner;
use super::rows::{self, Order};
use super::settings::Settings;

impl Examiner {
    /// The value of each row of inputs: V, or Q of the greedy action. Empty without a critic.
    pub(super) fn estimates(
        &mut self,
        inputs: &[f32],
        outputs: &[f32],
        order: Order,
        settings: &Settings,
    ) -> Result<Vec<f64>> {
        let (rows, width) = (outputs.chunks_exact(self.actor.width), self.head.width);
        let Some(reads) = self.critic.as_ref().map(|critic| critic.reads) else {
            let best = |row: &[f32]| row[..width].iter().copied().fold(f32::NEG_INFINITY, f32::max);
            let value = |row: &[f32]| {
                if self.gives_value { Some(row[width]) } else { self.gives_q_values().then(|| best(row)) }
            };
            return Ok(rows.filter_map(value).map(f64::from).collect());
        };
        let mut joined = Vec::new();
        for (input, output) in inputs.chunks_exact(self.actor.input_len).zip(rows.clone()) {
            joined.extend(input);
            if reads != Reads::Nothing {
                joined.extend(self.for_critic(&self.greedy(output)?, settings));
            }
        }
        let (task, heads) = (self.task().to_owned(), self.ask_critic(&joined, rows.len(), order)?);
        let estimate = |heads: &[f32]| Some(self.critic.as_ref()?.estimate(heads, &task));
        Ok(heads.chunks_exact(heads.len() / rows.len()).filter_map(estimate).collect())
    }

    pub(super) fn ask_critic(&mut self, inputs: &[f32], rows: usize, order: Order) -> Result<Vec<f32>> {
        let critic = self.critic.as_mut().ok_or_else(|| refusal!("it has no critic"))?;
        rows::run(critic.inference.as_mut(), LANES, inputs, (inputs.len() / rows, critic.heads.len()), order)
    }

    pub(super) fn for_critic(&self, action: &[f32], settings: &Settings) -> Vec<f32> {
        let scaled = |(&value, &(low, high)): (&f32, &(f32, f32))| {
            if settings.has_unit_actions { 2.0 * (value - low) / (high - low) - 1.0 } else { value }
        };
        action.iter().zip(&self.head.bounds).map(scaled).collect()
    }
}
