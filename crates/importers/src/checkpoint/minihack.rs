//! The MiniHack agents of ucl-dark/paired, whose runs are laid out as those of its maze agents.

use std::rc::Rc;

use episcope_containers::Value;
use episcope_core::policy::HeadKind;
use episcope_core::setting::Form;
use episcope_core::space::Space;

use super::assembly::Assembly;
pub use super::maze::extract;
use super::memory::Memory;
use super::{Checkpoint, Layout, maze};
use crate::sequence::{self, Sequence};
use episcope_policy::glyphs::{COLUMNS, Encoder, ROWS};
use episcope_policy::model::{Declared, Ending, Model};
use episcope_policy::network::{Activation, Builder, Unary};
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

pub(super) const MARK: &str = "crop.width_grid";

pub(super) const LAYOUT: Layout = Layout { recognises, ..maze::LAYOUT };

fn recognises(root: &Value) -> bool {
    maze::agents(root).iter().any(|(_, state_dict)| state_dict.get(MARK).is_some())
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let agent = maze::choose_agent(checkpoint, form);
    let key = |name: &str| format!("{agent}/{name}");
    let mut weights = Weights::new(&checkpoint.state_dict, "the checkpoint");
    let statistics = sequence::inputs(&weights, &key("embed_blstats"))?;
    let encoder = Encoder::read(&mut weights, &key(""), statistics)?;
    let memory = Memory::find(&weights, &key("rnn.rnn"))?;
    let mut assembly = Assembly::new(checkpoint, encoder.features(), memory.state_len());
    assembly.weights = weights;

    let Assembly { builder, weights, .. } = &mut assembly;
    let layers = Sequence::of(Activation::Plain(Unary::Relu));
    let own = builder.slice(Builder::INPUT, 0, statistics);
    let seen = builder.slice(Builder::INPUT, statistics, encoder.features() - statistics);
    let embedded = layers.hidden(builder, weights, &key("embed_blstats"), own)?;
    let joined = builder.concat(&[embedded, seen]);
    let mixed = layers.hidden(builder, weights, &key("fc"), joined)?;
    let remembered = memory.run(&mut assembly, mixed)?;
    for (name, layer) in [("logits", "policy.linear"), ("value", "baseline")] {
        let output = assembly.dense(&key(layer), remembered)?;
        assembly.expose(name, output, Ending::Unbounded);
    }
    if let Some(name) = assembly.weights.unused().find(|name| name.starts_with(&key(""))) {
        return Err(refusal!(
            "'{name}' is not part of the usual MiniHack agent, and may change its actions; export the agent to ONNX"
        ));
    }

    let unbounded = |len: usize| Space::symmetric(&vec![f32::INFINITY; len]);
    let entries = [("glyphs", ROWS * COLUMNS), ("blstats", statistics)];
    let declared = Declared {
        head: Some(HeadKind::Logits),
        trained_with_statistics: Some(false),
        observation_space: Some(Space::Dict(entries.map(|(key, len)| (key.into(), unbounded(len))).into())),
        // Later versions of NLE only added numbers at its end.
        growing_entry: Some("blstats"),
        needs: Some(
            "a MiniHack agent needs the NetHack game; serve its levels, as by `episcope-bridge MiniHack-Room-15x15-v0`, and open it in the page that this gives".into(),
        ),
        ..Declared::default()
    };
    let architecture = format!("{ROWS} × {COLUMNS} glyphs → convolutions{} → logits", memory.in_words());
    Ok(maze::finish(assembly, checkpoint, "MiniHack agent", architecture, declared).behind_glyphs(encoder))
}
