//! The convolutional, recurrent maze agents of ucl-dark/paired, from `model.tar` and `meta.json`.

use std::rc::Rc;

use episcope_containers::blob::InputFile;
use episcope_containers::{Value, json};
use episcope_core::policy::HeadKind;
use episcope_core::setting::{Form, SettingValues};

use super::assembly::Assembly;
use super::memory::Memory;
use super::{Checkpoint, Layout};
use crate::discover::Tree;
use episcope_policy::model::{Declared, Ending, Model};
use episcope_policy::network::{Binary, Builder, Id, Linear, Unary};
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

const LARGEST_META_BYTES: usize = 4 << 20;
const KERNEL: usize = 3;
const CHANNELS: usize = 3;
const HEADINGS: usize = 4;
const DESIGNER: &str = "adversary_env";

/// Each agent's state dict. A bare one is the only agent.
pub(super) fn agents(root: &Value) -> Vec<(&str, &Value)> {
    match root.get("runner_state_dict").unwrap_or(root).get("agent_state_dict") {
        Some(agents) if agents.get("agent").is_some() => agents.entries(),
        _ if root.get("image_conv.0.weight").or(root.get(super::minihack::MARK)).is_some() => {
            vec![("agent", root)]
        }
        _ => Vec::new(),
    }
}

pub(super) const LAYOUT: Layout = Layout { companions, ..Layout::single(recognises) };

fn recognises(root: &Value) -> bool {
    !agents(root).is_empty()
}

fn companions(model: &str, tree: &Tree) -> Vec<String> {
    Vec::from_iter(tree.find(model, 0, "meta.json"))
}

/// `meta.json` also holds the trainer's environment variables, so only two plain labels are taken from it.
pub fn extract(root: &Value, companions: &[InputFile]) -> Result<(SettingValues, Value)> {
    let mut facts = SettingValues::default();
    let text = companions.first().map(|meta| meta.data.head(LARGEST_META_BYTES)).transpose()?;
    if let Some(meta) = text.and_then(|bytes| json::parse(&episcope_policy::text::decode(&bytes)).ok()) {
        let is_word = |text: &&str| {
            text.len() < 32 && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
        };
        facts.set("algorithm", meta["args"]["ued_algo"].as_str().filter(is_word).map(Into::into));
        facts.set("seed", meta["args"]["seed"].as_i64().map(|seed| seed.to_string()));
    }
    let updates = root.get("runner_state_dict").and_then(|runner| runner.get("num_updates")?.as_f64());
    facts.set("updates", updates.map(|count| count.to_string()));
    let mut tensors = Vec::new();
    for (agent, state_dict) in agents(root).into_iter().filter(|(agent, _)| *agent != DESIGNER) {
        tensors.extend(
            state_dict.entries().into_iter().map(|(key, value)| (format!("{agent}/{key}"), value.clone())),
        );
    }
    Ok((facts, Value::dict(tensors)))
}

pub(super) fn choose_agent(checkpoint: &Checkpoint, form: &mut Form) -> String {
    let mut names: Vec<_> =
        checkpoint.state_dict.entries().iter().filter_map(|(key, _)| Some(key.split_once('/')?.0)).collect();
    names.dedup();
    let label = |name: &str| match name {
        "agent" => "agent (the protagonist)".into(),
        "adversary_agent" => "adversary_agent (the antagonist)".into(),
        other => other.to_owned(),
    };
    let agent = form.among(
        "agent",
        "Agent",
        names.iter().map(|&name| (name.into(), label(name))).collect(),
        Some("agent"),
    );
    if form.settings.last().is_some_and(|setting| setting.value.as_deref() == Some(DESIGNER)) {
        form.problem = Some(
            format!("'{DESIGNER}' designs mazes and cannot be evaluated; choose from {}", names.join(", "))
                .into(),
        );
    }
    agent.unwrap_or_default()
}

/// `kind` starts the origin, which goes on with what is known of the run.
pub(super) fn finish(
    assembly: Assembly,
    checkpoint: &Checkpoint,
    kind: &str,
    architecture: String,
    declared: Declared,
) -> Model {
    let facts = [("algorithm", ""), ("seed", "seed "), ("updates", "update ")];
    let facts =
        facts.iter().filter_map(|(name, word)| Some(format!(", {word}{}", checkpoint.facts.get(name)?)));
    let mut model = assembly.finish(format!("{kind}{}", facts.collect::<String>()), architecture, declared);
    model.info.step = checkpoint.facts.get("updates").and_then(|count| count.parse().ok());
    model
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let agent = choose_agent(checkpoint, form);
    let key = |name: &str| format!("{agent}/{name}");
    let shape = |name: &str| {
        checkpoint.state_dict.get(&key(name)).and_then(Value::as_array).map(|array| array.shape())
    };

    let Some(&[filters @ 1..=256, CHANNELS, KERNEL, KERNEL]) = shape("image_conv.0.weight") else {
        return Err(refusal!(
            "it is not a MultiGrid agent, which starts with a 3 × 3 convolution, nor that code's MiniHack agent; export it to ONNX"
        ));
    };
    let memory = Memory::find(&Weights::new(&checkpoint.state_dict, "the checkpoint"), &key("rnn.rnn"))?;
    let embedded = shape("scalar_embed.weight").and_then(|shape| shape.first().copied()).unwrap_or(0);
    let features = shape("rnn.rnn.weight_ih_l0").or(shape("actor.0.0.weight")).and_then(|shape| shape.get(1));
    let view = (features.unwrap_or(&0).saturating_sub(embedded) / filters).isqrt() + KERNEL - 1;
    if !(KERNEL..=15).contains(&view) {
        return Err(refusal!("its layers fit no view of 3 to 15 cells"));
    }

    let image_len = CHANNELS * view * view;
    let mut assembly = Assembly::new(checkpoint, image_len + usize::from(embedded > 0), memory.state_len());
    let mut parts = vec![convolution(&mut assembly, &key("image_conv.0"), filters, view)?];
    if embedded > 0 {
        let heading = assembly.builder.slice(Builder::INPUT, image_len, 1);
        let one_hot = one_hot(&mut assembly.builder, heading);
        parts.push(assembly.dense(&key("scalar_embed"), one_hot)?);
    }
    let joined = assembly.builder.concat(&parts);
    let x = memory.run(&mut assembly, joined)?;
    for (name, hidden, last) in [("logits", "actor.0", "actor.1.linear"), ("value", "critic.0", "critic.1")] {
        if name == "value" && shape("critic.1.weight").is_none() {
            continue;
        }
        let mut y = x;
        for layer in assembly.weights.layers(&key(hidden))? {
            let linear = assembly.dense(&layer, y)?;
            y = assembly.builder.unary(Unary::Tanh, linear);
        }
        let output = assembly.dense(&key(last), y)?;
        assembly.expose(name, output, Ending::Unbounded);
    }
    let is_skipped = |name: &&str| {
        name.starts_with(&key("")) && !name.starts_with(&key("critic")) && !name.starts_with(&key("popart"))
    };
    if let Some(name) = assembly.weights.unused().find(is_skipped) {
        return Err(refusal!(
            "'{name}' is not part of the usual maze agent, and may change its actions; export the agent to ONNX"
        ));
    }

    let declared = Declared {
        head: Some(HeadKind::Logits),
        trained_with_statistics: Some(false),
        ..Declared::default()
    };
    let architecture = format!("{view} × {view} cells → {filters} filters{} → logits", memory.in_words());
    Ok(finish(assembly, checkpoint, "Maze agent", architecture, declared))
}

/// So small a convolution is quickest as a dense layer. The image is column, row, channel; the result is
/// filter, column, row.
fn convolution(assembly: &mut Assembly, layer: &str, filters: usize, view: usize) -> Result<Id> {
    let (kernels, biases) = (
        assembly.weights.take(&format!("{layer}.weight"))?,
        assembly.weights.take(&format!("{layer}.bias"))?,
    );
    if biases.len() != filters {
        return Err(refusal!("'{layer}.bias' does not have one value for each filter"));
    }
    let (side, image_len) = (view - KERNEL + 1, CHANNELS * view * view);
    let mut linear = Linear { weights: Vec::new(), bias: Vec::new() };
    for (kernel, bias) in kernels.chunks(CHANNELS * KERNEL * KERNEL).zip(biases) {
        for place in 0..side * side {
            let mut row = vec![0.0; image_len];
            for (at, weight) in kernel.iter().enumerate() {
                let (channel, across, down) = (at / (KERNEL * KERNEL), at / KERNEL % KERNEL, at % KERNEL);
                row[((place / side + across) * view + place % side + down) * CHANNELS + channel] = *weight;
            }
            linear.weights.extend(row);
            linear.bias.push(bias);
        }
    }
    let builder = &mut assembly.builder;
    let image = builder.slice(Builder::INPUT, 0, image_len);
    let scaled = builder.with_scalar(Binary::Div, image, 10.0);
    let convolved = builder.dense(scaled, linear);
    Ok(builder.unary(Unary::Relu, convolved))
}

fn one_hot(builder: &mut Builder, heading: Id) -> Id {
    let [reached, passed] = [-0.5, 0.5].map(|offset| {
        let limits = builder.constant((0..HEADINGS).map(|index| index as f32 + offset).collect());
        builder.binary(Binary::Greater, heading, limits)
    });
    builder.binary(Binary::Sub, reached, passed)
}
