//! The pixel policies of ikostrikov/pytorch-a2c-ppo-acktr-gail, and of its fork for Petrazzini and Antonelo's
//! study of Gaussian and Beta policies: a pickled list of the policy object, statistics and arguments.

use std::rc::Rc;

use episcope_containers::Value;
use episcope_containers::blob::InputFile;
use episcope_core::policy::{Decided, HeadKind, Scaling};
use episcope_core::setting::{Form, SettingValues};

use super::assembly::Assembly;
use super::{Checkpoint, Layout};
use episcope_policy::convolution::{NATURE_STRIDES, Trunk};
use episcope_policy::model::{Declared, Ending, Model};
use episcope_policy::network::{Binary, Builder, Id, Unary};
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

const SIDE: usize = 84;
const TRUNK_CLASSES: [&str; 9] =
    ["Conv2d", "ReLU", "Conv2d", "ReLU", "Conv2d", "ReLU", "Flatten", "Linear", "ReLU"];

fn policy(root: &Value) -> &Value {
    root.as_list().and_then(<[Value]>::first).unwrap_or(root)
}

fn module<'a>(root: &'a Value, path: &[&str]) -> Option<&'a Value> {
    path.iter().try_fold(policy(root), |module, name| module.get("_modules")?.get(name))
}

pub(super) const LAYOUT: Layout = Layout::single(recognises);

fn recognises(root: &Value) -> bool {
    let weight =
        module(root, &["base", "main", "0"]).and_then(|first| first.get("_parameters")?.get("weight"));
    let weight = weight.or_else(|| policy(root).get("base.main.0.weight"));
    weight.and_then(Value::as_array).is_some_and(|weight| weight.shape().len() == 4)
}

pub fn extract(root: &Value, _: &[InputFile]) -> Result<(SettingValues, Value)> {
    check_modules(root)?;
    let arguments = root.as_list().and_then(|items| items.get(2)).or(policy(root).get("args"));
    let env = arguments.and_then(|arguments| arguments.get("env_name")?.as_str());
    let mut facts = SettingValues::default();
    facts.set("env", env.map(episcope_saved::scrub));
    Ok((facts, Value::dict(super::contents::flatten(policy(root)))))
}

/// A whole object also names its layers without weights, so a changed network need not pass for the usual one.
fn check_modules(root: &Value) -> Result<()> {
    let children = |name: &str| Some(module(root, &["base", name])?.get("_modules")?.entries());
    let has_classes = |layers: &[(&str, &Value)], wanted: &[&str]| {
        layers
            .iter()
            .map(|(_, layer)| layer.class_name()?.rsplit('.').next())
            .eq(wanted.iter().copied().map(Some))
    };
    let Some(main) = children("main") else { return Ok(()) };
    let is_usual = |((_, layer), stride): (&(&str, &Value), usize)| {
        let is = |key: &str, wanted: usize| {
            let sizes = layer.get(key).and_then(Value::as_list);
            sizes.is_some_and(|sizes| sizes.iter().all(|size| size.as_u64() == Some(wanted as u64)))
        };
        is("stride", stride) && is("padding", 0) && is("dilation", 1)
    };
    let mut branches = ["actor_linear", "critic_linear"].into_iter().filter_map(children);
    let is_known = has_classes(&main, &TRUNK_CLASSES)
        && main.iter().step_by(2).zip(NATURE_STRIDES).all(is_usual)
        && branches.all(|layers| layers.is_empty() || has_classes(&layers, &["Linear", "ReLU", "Linear"]));
    if is_known {
        Ok(())
    } else {
        Err(refusal!("its layers are not the usual ones of its kind; export the policy to ONNX"))
    }
}

pub fn build(checkpoint: &Rc<Checkpoint>, _: &mut Form) -> Result<Model> {
    let mut weights = Weights::new(&checkpoint.state_dict, "the checkpoint");
    let frames = weights.shape("base.main.0.weight").and_then(|shape| shape.get(1).copied()).unwrap_or(1);
    let layers = [0, 1, 2].map(|index| (format!("base.main.{}", 2 * index), NATURE_STRIDES[index]));
    let trunk = Trunk::read(&mut weights, [frames, SIDE, SIDE], 255.0, &layers, "base.main.7")?;
    let mut assembly = Assembly::new(checkpoint, trunk.features(), 0);
    assembly.weights = weights;

    let hidden = branch(&mut assembly, "base.actor_linear")?;
    let (head, components) = head(&mut assembly, hidden)?;
    let value = branch(&mut assembly, "base.critic_linear")?;
    if assembly.builder.width(value) == 1 {
        assembly.expose("value", value, Ending::Unbounded);
    }
    if let Some(key) = assembly.weights.unused().next() {
        return Err(refusal!(
            "'{key}' is not part of the usual network, and may change its actions; export the policy to ONNX"
        ));
    }

    let is_merged = components == 2 && head != HeadKind::Logits;
    let is_unscaled_beta = head == HeadKind::Beta && !is_merged;
    let stated = SettingValues::default()
        .with("grey", "opencv")
        .with("pixel-scale", "bytes")
        .with("frame-skip", 1)
        .with("action-mapping", if is_merged { "merged" } else { "unmerged" });
    let start = SettingValues::default().with("stack-start", "repeat");
    let unscaled = "Its Beta action is used unscaled, as in its training, so it can never steer left. To map it to the bounds, set the scaling to 'rescale'.";
    let declared = Declared {
        env: checkpoint.facts.get("env").map(Into::into),
        head: Some(head),
        scaling: Some(if head == HeadKind::Beta && is_merged { Scaling::Rescale } else { Scaling::Clip }),
        trained_with_statistics: Some(false),
        preprocessing: vec![
            Decided::new(stated, "as in the study's code"),
            Decided::new(start, "as in the study's evaluation; its training started with zeros"),
        ],
        warnings: is_unscaled_beta.then(|| unscaled.into()).into_iter().collect(),
        ..Declared::default()
    };
    let architecture = format!("{trunk} → {components}, ReLU");
    Ok(assembly.finish("Pixel PPO (a2c-ppo-acktr)".into(), architecture, declared).behind(trunk))
}

/// Dense layers on the trunk's features, with a ReLU between them. There may be none.
fn branch(assembly: &mut Assembly, module: &str) -> Result<Id> {
    let mut x = Builder::INPUT;
    for (index, layer) in assembly.weights.layers(module)?.iter().enumerate() {
        let input = if index == 0 { x } else { assembly.builder.unary(Unary::Relu, x) };
        x = assembly.dense(layer, input)?;
    }
    Ok(x)
}

/// The kind is read from the tensors, whatever the file's name says. Gives the width too.
fn head(assembly: &mut Assembly, hidden: Id) -> Result<(HeadKind, usize)> {
    let (kind, first) = if assembly.weights.has_under("dist.fc_alpha.") {
        let mut shape = |name: &str| -> Result<Id> {
            let raw = assembly.dense(&format!("dist.fc_{name}"), hidden)?;
            let soft = assembly.builder.unary(Unary::Softplus, raw);
            let shape = assembly.builder.with_scalar(Binary::Add, soft, 1.0);
            assembly.expose(name, shape, Ending::Positive);
            Ok(shape)
        };
        (HeadKind::Beta, shape("alpha").and_then(|alpha| shape("beta").and(Ok(alpha)))?)
    } else if assembly.weights.has_under("dist.linear.") {
        let logits = assembly.dense("dist.linear", hidden)?;
        assembly.expose("logits", logits, Ending::Unbounded);
        (HeadKind::Logits, logits)
    } else {
        let mean = assembly.dense("dist.fc_mean", hidden)?;
        let log_std = assembly.weights.take("dist.logstd._bias")?;
        if log_std.len() != assembly.builder.width(mean) {
            return Err(refusal!("'dist.logstd._bias' does not have one value for each action component"));
        }
        let log_std = assembly.builder.constant(log_std);
        assembly.expose("mean", mean, Ending::Unbounded);
        assembly.expose("log_std", log_std, Ending::Unbounded);
        (HeadKind::Gaussian, mean)
    };
    Ok((kind, assembly.builder.width(first)))
}
