//! A checkpoint's convolutional network: its trunk on tract, and its heads on the kernels.

use std::rc::Rc;

use episcope_policy::Result;
use episcope_policy::kernel::Kernel;
use episcope_policy::model::{Graph, Inference};

/// Runs any graph that has no small form as a whole.
pub(crate) fn through_tract(
    graph: &dyn Graph,
    outputs: &[usize],
    lanes: usize,
) -> Result<Box<dyn Inference>> {
    let Some((trunk, rest)) = graph.convolutional() else { return graph.tract(outputs, lanes) };
    Ok(Box::new(Convolutional {
        trunk: (crate::Onnx::get()?.trunk)(trunk, lanes)?,
        features: vec![0.0; lanes * trunk.features()],
        heads: Kernel::new(Rc::new(rest.network(outputs)?), lanes),
    }))
}

struct Convolutional {
    trunk: Box<dyn Inference>,
    features: Vec<f32>,
    heads: Kernel,
}

impl Inference for Convolutional {
    fn reset(&mut self, lane: usize) {
        self.heads.reset(lane);
    }

    fn run(&mut self, active: &[bool], inputs: &[f32], outputs: &mut [f32]) -> Result<()> {
        self.trunk.run(active, inputs, &mut self.features)?;
        self.heads.run(active, &self.features, outputs)
    }
}
