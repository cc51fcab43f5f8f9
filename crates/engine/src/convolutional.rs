//! A checkpoint's convolutional network: its trunk, and then its heads.

use std::rc::Rc;

use episcope_core::policy::Arithmetic;
use episcope_policy::Result;
use episcope_policy::convolution::Trunk;
use episcope_policy::kernel::Kernel;
use episcope_policy::model::Inference;
use episcope_policy::network::Network;

/// Without an arithmetic, tract runs the trunk.
pub(crate) fn inference(
    trunk: &Trunk,
    heads: Network,
    lanes: usize,
    arithmetic: Option<Arithmetic>,
) -> Result<Box<dyn Inference>> {
    Ok(Box::new(Convolutional {
        trunk: match arithmetic {
            Some(arithmetic) => Box::new(trunk.kernel(arithmetic)),
            None => (crate::Onnx::get()?.trunk)(trunk, lanes)?,
        },
        features: vec![0.0; lanes * trunk.features()],
        heads: Kernel::with_arithmetic(Rc::new(heads), lanes, arithmetic.unwrap_or(Arithmetic::Plain)),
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
