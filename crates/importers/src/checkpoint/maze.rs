//! The convolutional, recurrent maze agents of ucl-dark/paired, from `model.tar` and `meta.json`.

use std::rc::Rc;

use episcope_containers::blob::InputFile;
use episcope_containers::{Value, json};
use episcope_core::policy::HeadKind;
use episcope_core::setting::{Form, SettingValues};

use super::assembly::Assembly;
use super::{Checkpoint, Layout};
use crate::discover::Tree;
use episcope_policy::model::{Declared, Ending, Model};
use episcope_policy::network::{Binary, Builder, Id, Linear, Unary};
use episcope_policy::{Result, refusal};

const LARGEST_META_BYTES: usize = 4 << 20;
const KERNEL: usize = 3;
const CHANNELS: usize = 3;
const HEADINGS: usize = 4;
const DESIGNER: &str = "adversary_env";

/// Each agent's state dict. A bare one is the only agent.
fn agents(root: &Value) -> Vec<(&str, &Value)> {
    match root.get("runner_state_dict").unwrap_or(root).get("agent_state_dict") {
        Some(agents) if agents.get("agent").is_some() => agents.entries(),
        _ if root.get("image_conv.0.weight").is_some() => vec![("agent", root)],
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

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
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
    let agent = agent.unwrap_or_default();
    let key = |name: &str| format!("{agent}/{name}");
    let shape = |name: &str| {
        checkpoint.state_dict.get(&key(name)).and_then(Value::as_array).map(|array| array.shape())
    };

    let Some(&[filters @ 1..=256, CHANNELS, KERNEL, KERNEL]) = shape("image_conv.0.weight") else {
        return Err(refusal!(
            "it is not a MultiGrid agent, which starts with a 3 × 3 convolution; a MiniHack agent needs the NetHack game: export it to ONNX, and start episcope-bridge"
        ));
    };
    let (gates, size) = match shape("rnn.rnn.weight_hh_l0") {
        Some(&[rows, size]) if size > 0 && [3 * size, 4 * size].contains(&rows) => (rows / size, size),
        Some(other) => {
            return Err(refusal!(
                "its recurrent weights, of shape {other:?}, are neither an LSTM's nor a GRU's"
            ));
        }
        None => (0, 0),
    };
    let embedded = shape("scalar_embed.weight").and_then(|shape| shape.first().copied()).unwrap_or(0);
    let features = shape("rnn.rnn.weight_ih_l0").or(shape("actor.0.0.weight")).and_then(|shape| shape.get(1));
    let view = (features.unwrap_or(&0).saturating_sub(embedded) / filters).isqrt() + KERNEL - 1;
    if !(KERNEL..=15).contains(&view) {
        return Err(refusal!("its layers fit no view of 3 to 15 cells"));
    }

    let image_len = CHANNELS * view * view;
    let state_len = if gates == 4 { 2 * size } else { size };
    let mut assembly = Assembly::new(checkpoint, image_len + usize::from(embedded > 0), state_len);
    let mut parts = vec![convolution(&mut assembly, &key("image_conv.0"), filters, view)?];
    if embedded > 0 {
        let heading = assembly.builder.slice(Builder::INPUT, image_len, 1);
        let one_hot = one_hot(&mut assembly.builder, heading);
        parts.push(assembly.dense(&key("scalar_embed"), one_hot)?);
    }
    let mut x = assembly.builder.concat(&parts);
    if gates > 0 {
        x = recur(&mut assembly, &key("rnn.rnn"), x, gates, size)?;
    }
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

    let facts = [("algorithm", ""), ("seed", "seed "), ("updates", "update ")];
    let facts =
        facts.iter().filter_map(|(name, word)| Some(format!(", {word}{}", checkpoint.facts.get(name)?)));
    let memory = match gates {
        0 => String::new(),
        _ => format!(" → {} {size}", if gates == 4 { "LSTM" } else { "GRU" }),
    };
    let declared = Declared {
        head: Some(HeadKind::Logits),
        trained_with_statistics: Some(false),
        ..Declared::default()
    };
    let architecture = format!("{view} × {view} cells → {filters} filters{memory} → logits");
    let mut model =
        assembly.finish(format!("Maze agent{}", facts.collect::<String>()), architecture, declared);
    model.info.step = checkpoint.facts.get("updates").and_then(|count| count.parse().ok());
    Ok(model)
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

fn recur(assembly: &mut Assembly, module: &str, x: Id, gates: usize, size: usize) -> Result<Id> {
    let hidden = assembly.builder.slice(Builder::STATE, 0, size);
    let mut project = |kind: &str, from| {
        assembly.affine(&format!("{module}.weight_{kind}_l0"), &format!("{module}.bias_{kind}_l0"), from)
    };
    let (from_input, from_hidden) = (project("ih", x)?, project("hh", hidden)?);
    let builder = &mut assembly.builder;
    if builder.width(from_input) != gates * size {
        return Err(refusal!("the two weights of '{module}' have different numbers of rows"));
    }
    assembly.next_state = if gates == 4 {
        let cell = builder.slice(Builder::STATE, size, size);
        <[Id; 2]>::from(builder.lstm(from_input, from_hidden, cell, [0, 1, 2, 3])).into()
    } else {
        // torch has the reset gate first.
        let [from_input, from_hidden] = [from_input, from_hidden].map(|projection| {
            let blocks = [1, 0, 2].map(|block| builder.slice(projection, block * size, size));
            builder.concat(&blocks)
        });
        vec![builder.gru(from_input, from_hidden, hidden)]
    };
    Ok(assembly.next_state[0])
}
