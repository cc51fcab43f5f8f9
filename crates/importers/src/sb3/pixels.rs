//! `CnnPolicy` and its kin: image observations, and the `NatureCNN` feature extractor.

use episcope_core::policy::Decided;
use episcope_core::preprocess::ChannelOrder;
use episcope_core::setting::SettingValues;

use super::data::{Data, class_in};
use episcope_policy::convolution::{NATURE_STRIDES, Trunk};
use episcope_policy::model::Declared;
use episcope_policy::network::{Binary, Builder, Id};
use episcope_policy::preprocess::settings::ImageInput;
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

/// Takes the actor's extractor out of the weights, if it is the standard one.
pub fn trunk(data: &Data, weights: &mut Weights) -> Result<Option<Trunk>> {
    let class = class_in(data.policy_argument("features_extractor_class"));
    let modules =
        ["pi_", "", "actor.", "q_net.", "quantile_net."].map(|owner| format!("{owner}features_extractor"));
    let module = modules.iter().find(|module| weights.has_under(&format!("{module}.cnn.")));
    let (Some(module), None | Some("NatureCNN")) = (module, class) else { return Ok(None) };
    let Some(&[channels, height, width]) = data.image_shape().as_deref() else {
        return Err(refusal!(
            "it is convolutional, but does not observe pictures; export the policy to ONNX"
        ));
    };
    let layers = [0, 1, 2].map(|index| (format!("{module}.cnn.{}", 2 * index), NATURE_STRIDES[index]));
    let divisor = if divides(data) { 255.0 } else { 1.0 };
    let trunk =
        Trunk::read(weights, [channels, height, width], divisor, &layers, &format!("{module}.linear.0"))?;
    if module.starts_with("pi_") {
        // The same module under its other name.
        weights.discard("features_extractor.");
    }
    Ok(Some(trunk))
}

/// Whether the policy itself scales its input to run from 0 to 1.
fn divides(data: &Data) -> bool {
    data.picture_shape().is_some() && data.policy_argument("normalize_images").as_bool() != Some(false)
}

/// What the dense layers read, which for a flattened picture is scaled too.
pub fn scaled_input(data: &Data, has_trunk: bool, builder: &mut Builder) -> Id {
    if divides(data) && !has_trunk {
        builder.with_scalar(Binary::Div, Builder::INPUT, 255.0)
    } else {
        Builder::INPUT
    }
}

pub fn declare(data: &Data, declared: &mut Declared) {
    if data.observes_bytes() {
        let scale = SettingValues::default().with("pixel-scale", "bytes");
        declared.preprocessing.push(Decided::new(scale, "from its saved space"));
    }
    let Some(image) = data.image_shape().as_deref().and_then(ImageInput::of) else {
        // A picture too small to come from a camera. Training has turned it so that its channels come first.
        let small = |[planes, height, width]: [usize; 3]| ImageInput {
            height,
            width,
            planes,
            order: ChannelOrder::First,
        };
        declared.ready_pictures = data.picture_shape().map(small);
        return;
    };
    let stacking = SettingValues::default().with("stack-start", "zeros");
    declared.preprocessing.push(Decided::new(stacking, "as VecFrameStack does"));
    declared.image = Some(image);
    declared.observation_space = None;
    declared.last_observations.clear();
}
