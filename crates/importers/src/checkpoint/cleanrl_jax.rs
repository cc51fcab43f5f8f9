//! CleanRL's JAX agents, DQN, C51, DDPG and TD3, and any other plain chain of Flax's dense layers.

use std::rc::Rc;

use episcope_containers::Value;
use episcope_containers::blob::InputFile;
use episcope_core::choice::Choice;
use episcope_core::policy::{HeadKind, Scaling};
use episcope_core::setting::{Form, SettingValues};

use super::assembly::Assembly;
use super::chain::{self, Chain};
use super::mlp::SAVED_BY_CLEANRL;
use super::modules::Nonlinearity;
use super::{Checkpoint, Layout, contents};
use episcope_policy::critic::{Critic, Pooling, Reads};
use episcope_policy::model::{Declared, Ending, Model};
use episcope_policy::network::{Activation, Binary, Builder, Id, Reduce, Unary};
use episcope_policy::{Result, refusal};

/// What C51's arguments say of its atoms.
const SUPPORT: [&str; 3] = ["n_atoms", "v_min", "v_max"];

pub(super) const LAYOUT: Layout = Layout::single(|root| actor(root).is_some());

/// DDPG and TD3 save a list that starts with the actor, and C51 its arguments too.
fn actor(root: &Value) -> Option<&Value> {
    let layers = root.get("0").or(root.get("model_weights")).unwrap_or(root).get("params")?;
    layers.get("Dense_0")?.get("kernel").map(|_| layers)
}

pub fn extract(root: &Value, _: &[InputFile]) -> Result<(SettingValues, Value)> {
    let all = chain::flatten(root)?;
    let mut tensors = chain::moved(&chain::flatten(actor(root).unwrap_or(root))?, "", "actor/");
    for critic in 1..=2 {
        tensors.extend(chain::moved(&all, &format!("{critic}/params/"), &format!("qf{critic}/")));
    }
    let (mut facts, arguments) = (SettingValues::default(), root.get("args").unwrap_or(&Value::None));
    for name in SUPPORT {
        facts.set(name, arguments.get(name).and_then(Value::as_f64).map(|number| number.to_string()));
    }
    facts.set(contents::ENV, contents::Contents::of(arguments).facts().get(contents::ENV).map(Into::into));
    Ok((facts, Value::dict(tensors)))
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    assemble(checkpoint, form).inspect_err(|_| form.questions.clear())
}

fn assemble(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let (facts, layers) = (&checkpoint.facts, Chain::find(&checkpoint.state_dict, "actor/Dense_")?);
    let (inputs, hidden, outputs) =
        (layers.sizes[0], &layers.sizes[1..layers.sizes.len() - 1], layers.sizes[layers.sizes.len() - 1]);
    let critic = Chain::find(&checkpoint.state_dict, "qf1/Dense_").ok();
    let is_actor = critic.is_some_and(|critic| critic.sizes[0] == inputs + outputs);
    let is_unchanged = hidden == if is_actor { [256, 256] } else { [120, 84] };
    let reason = is_unchanged.then_some("as in CleanRL, whose layout it has");
    let nonlinearity = chain::ask_activation(form, Nonlinearity::Relu, reason, "CleanRL's");
    let activation = chain::jax_activation(nonlinearity);

    let mut assembly = Assembly::new(checkpoint, inputs, 0);
    let x = layers.run(&mut assembly, Builder::INPUT, activation, true)?;
    chain::refuse_unused(&assembly, "actor/")?;
    let mut declared = Declared { env: facts.get(contents::ENV).map(Into::into), ..Declared::default() };
    let name = match SUPPORT.map(|name| facts.get(name)?.parse::<f64>().ok()) {
        [Some(count), Some(low), Some(high)] => {
            if count < 2.0 || !outputs.is_multiple_of(count as usize) || !(high - low).is_finite() {
                return Err(refusal!("its {outputs} outputs are not {count} atoms for each action"));
            }
            let atoms: Vec<_> = (0..count as usize)
                .map(|atom| (low + (high - low) * atom as f64 / (count - 1.0)) as f32)
                .collect();
            let values = expectation(&mut assembly.builder, x, &atoms);
            assembly.expose("q_values", values, Ending::Unbounded);
            declared.head = Some(HeadKind::QValues);
            "C51"
        }
        _ if is_actor => {
            let action = assembly.builder.unary(Unary::Tanh, x);
            assembly.expose("action", action, Ending::Tanh);
            (declared.head, declared.scaling) = (Some(HeadKind::Action), Some(Scaling::Rescale));
            assembly.critic = Some(Box::new(move |checkpoint| critics(checkpoint, activation)));
            "TD3 or DDPG"
        }
        _ if outputs > 1 && (is_unchanged || facts.get(SAVED_BY_CLEANRL).is_some()) => {
            assembly.expose("q_values", x, Ending::Unbounded);
            declared.head = Some(HeadKind::QValues);
            "DQN"
        }
        _ => {
            let (output, ending) = chain::ask_last(&mut assembly, x, form, &mut declared);
            assembly.expose("output", output, ending);
            "Flax MLP"
        }
    };
    declared.trained_with_statistics = declared.head.map(|_| false);
    let origin =
        if declared.head.is_some() { format!("{name}, laid out as CleanRL's for JAX") } else { name.into() };
    Ok(assembly.finish(origin, format!("{}, {}", layers.describe(), nonlinearity.label()), declared))
}

fn expectation(builder: &mut Builder, logits: Id, atoms: &[f32]) -> Id {
    let (support, mut values) = (builder.constant(atoms.into()), Vec::new());
    for start in (0..builder.width(logits)).step_by(atoms.len()) {
        let own = builder.slice(logits, start, atoms.len());
        let shares = builder.softmax(own);
        let terms = builder.binary(Binary::Mul, shares, support);
        values.push(builder.reduce(Reduce::Sum, terms));
    }
    builder.concat(&values)
}

fn critics(checkpoint: &Rc<Checkpoint>, activation: Activation) -> Result<Critic> {
    let find = |name: &str| Chain::find(&checkpoint.state_dict, &format!("{name}/Dense_"));
    let mut assembly = Assembly::new(checkpoint, find("qf1")?.sizes[0], 0);
    let (mut names, mut heads) = (Vec::new(), Vec::new());
    for (name, layers) in ["qf1", "qf2"].into_iter().filter_map(|name| Some((name, find(name).ok()?))) {
        let value = layers.run(&mut assembly, Builder::INPUT, activation, true)?;
        heads.push(assembly.builder.mean(value));
        names.push(name.into());
    }
    chain::refuse_unused(&assembly, "qf")?;
    Ok(Critic::new(assembly.builder.finish(&heads, &[]), Reads::EnvAction, names, Pooling::Least))
}
