//! The convolutional trunk of a checkpoint. The small form takes over from its features.

use episcope_core::policy::Arithmetic;
use episcope_core::preprocess::ChannelOrder;

pub use crate::kernel::convolution::Convolution;
use crate::kernel::convolution::TrunkKernel;
use crate::model::{Graph, Model};
use crate::network::{Linear, Network};
use crate::preprocess::settings::ImageInput;
use crate::weights::Weights;
use crate::{Result, refusal};

/// Divides, convolves, flattens, and ends in one dense layer with a ReLU.
pub struct Trunk {
    /// Channels, height and width.
    pub input: [usize; 3],
    pub divisor: f32,
    pub convolutions: Vec<Convolution>,
    pub dense: Linear,
}

/// Those of the network of Mnih et al. (2015), which a state dict does not record.
pub const NATURE_STRIDES: [usize; 3] = [4, 2, 1];

impl Trunk {
    /// `layers` are the names and strides of `torch.nn.Conv2d` modules, and `dense` names a `Linear`.
    pub fn read(
        weights: &mut Weights,
        input: [usize; 3],
        divisor: f32,
        layers: &[(String, usize)],
        dense: &str,
    ) -> Result<Self> {
        let ([mut channels, mut height, mut width], mut convolutions) = (input, Vec::new());
        for &(ref layer, stride) in layers {
            let (weight, bias) = (format!("{layer}.weight"), format!("{layer}.bias"));
            let fits = |&[outputs, inputs, rows, columns]: &[usize; 4]| {
                let has_room = (1..=height).contains(&rows) && (1..=width).contains(&columns);
                outputs > 0 && inputs == channels && has_room && weights.shape(&bias) == Some(&[outputs])
            };
            let shape = weights.shape(&weight).and_then(|shape| shape.try_into().ok()).filter(fits);
            let shape = shape.filter(|_| stride > 0).ok_or_else(|| {
                refusal!("'{layer}' is not a convolution of {channels} channels of {height} × {width} values")
            })?;
            (channels, height, width) =
                (shape[0], (height - shape[2]) / stride + 1, (width - shape[3]) / stride + 1);
            convolutions.push(Convolution {
                shape,
                stride,
                weights: weights.take(&weight)?,
                bias: weights.take(&bias)?,
            });
        }
        let flat_len = channels.saturating_mul(height * width);
        let dense = weights.linear(&format!("{dense}.weight"), &format!("{dense}.bias"), flat_len)?;
        Ok(Self { input, divisor, convolutions, dense })
    }

    pub fn kernel(&self, arithmetic: Arithmetic) -> TrunkKernel {
        TrunkKernel::new(self.input, self.divisor, &self.convolutions, &self.dense, arithmetic)
    }

    pub fn input_len(&self) -> usize {
        self.input.iter().product()
    }

    pub fn features(&self) -> usize {
        self.dense.bias.len()
    }
}

impl std::fmt::Display for Trunk {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [channels, height, width] = self.input;
        let sizes: Vec<_> = self.convolutions.iter().map(|layer| layer.shape[0].to_string()).collect();
        write!(f, "{channels} × {height} × {width} → convolutions {} → {}", sizes.join(", "), self.features())
    }
}

/// A graph whose small form reads the features of a trunk.
struct Convolutional {
    trunk: Trunk,
    rest: Box<dyn Graph>,
}

impl Graph for Convolutional {
    fn network(&self, _: &[usize]) -> Result<Network> {
        Err(refusal!("it is convolutional"))
    }

    fn convolutional(&self) -> Option<(&Trunk, &dyn Graph)> {
        Some((&self.trunk, &*self.rest))
    }

    fn packed(&self) -> Result<episcope_saved::packed::Weights> {
        self.rest.packed()
    }
}

impl Model {
    /// Puts a trunk before a model that takes its features.
    pub fn behind(mut self, trunk: Trunk) -> Self {
        let [planes, height, width] = trunk.input;
        self.declared.image = Some(ImageInput { height, width, planes, order: ChannelOrder::First });
        self.info.has_tract = true;
        Self {
            input_len: trunk.input_len(),
            graph: Box::new(Convolutional { trunk, rest: self.graph }),
            ..self
        }
    }
}
