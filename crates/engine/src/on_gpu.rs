//! Whether the GPU can run an agent, and its program there.

use std::rc::Rc;

use episcope_core::scoring::Protocol;
use episcope_gpu::{Gpu, GpuError, Outputs, Program, Task};

use crate::arrange::Arrangement;
use crate::{Agent, Simulator};

impl Agent {
    /// Whether it sees so few observations, and remembers so little, that its outputs can be listed beforehand.
    fn has_few_outputs(&self) -> bool {
        let has_time = self.arrangement.as_ref().is_some_and(Arrangement::has_time);
        self.env.is_tabular() && !self.loaded.model.recurrent && self.feeds.is_empty() && !has_time
    }

    pub(crate) fn gpu_obstacle(&self) -> Option<&'static str> {
        let preprocessing = self.setup.preprocessing;
        Some(match &self.network {
            _ if !self.env.runs_on_gpu() => "the environment runs only on the CPU",
            _ if preprocessing.skip > 1 || preprocessing.stack > 1 => {
                "the policy skips or stacks observations"
            }
            _ if self.setup.scoring.protocol != Protocol::Plain => "goals need the CPU",
            _ if self.has_few_outputs() => return None,
            _ if self.loaded.model.declared.table.is_some() => "tables over bins are looked up on the CPU",
            None => "the graph runs through tract",
            Some(network) if !episcope_gpu::fits(network) => {
                "the network is too wide for the GPU's fast memory"
            }
            _ if self.arrangement.is_some() => "its input is more than the observation",
            _ if !self.stretch.is_empty() => "its actions have bounds of their own",
            _ => return None,
        })
    }

    pub async fn compile(self: &Rc<Self>, gpu: &Gpu) -> Result<Program, GpuError> {
        let listed = self.has_few_outputs().then(|| Simulator::of(self.clone())?.list_outputs()).transpose();
        let listed = listed.map_err(|error| GpuError::Policy(error.to_string()))?;
        let (outputs, normalizer) = match (&self.setup.gpu_obstacle, &listed, &self.network) {
            (None, Some(rows), _) => (Outputs::Listed(rows), None),
            (None, None, Some(network)) => (Outputs::Network(network), self.normalizer.as_ref()),
            (obstacle, ..) => {
                let why = obstacle.as_deref().unwrap_or_default();
                return Err(GpuError::Policy(format!("the GPU cannot run it: {why}")));
            }
        };
        let Self { env, head, feeds, setup, .. } = &**self;
        Program::new(
            gpu,
            &Task { env: env.clone(), normalizer, outputs, head, feeds, scoring: &setup.scoring },
        )
        .await
    }
}
