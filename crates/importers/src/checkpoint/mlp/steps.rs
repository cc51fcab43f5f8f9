//! Every step from the observation to the output, with the user's answers where the file is silent.

use episcope_core::choice::Choice;
use episcope_core::setting::{Form, SettingValues};

use super::gaps::{self, Gap};
use super::layers::{Kind, Layer, Layers};
use crate::checkpoint::assembly::Assembly;
use crate::checkpoint::contents::child;
use crate::checkpoint::modules::{Function, Module, Nonlinearity};
use crate::sequence::TORCH_EPSILON;
use episcope_policy::network::{Binary, Builder, Id, Unary};
use episcope_policy::{Result, refusal};

episcope_core::choice! {
    /// Where norm layers lie, if no sequence shows it.
    NormPlace {
        Before = "before", "Before the activation";
        After = "after", "After the activation";
        Unused = "unused", "They are never called";
    }
}

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Layer(Layer<'a>),
    /// An activation that no module in its place names, with its label.
    Supplied(Function, &'a str),
}

/// Whether the gap between two dense layers has an activation that the file does not name there.
fn is_open(gap: &Gap) -> bool {
    !gap.layers.iter().any(Layer::is_activation)
        && (gap.seam.is_some() || gap.layers.iter().any(Layer::is_blank))
}

/// The first and last places that an unnamed activation may have.
fn blanks(gap: &Gap) -> Option<(usize, usize)> {
    gap.layers.iter().position(Layer::is_blank).zip(gap.layers.iter().rposition(Layer::is_blank))
}

/// `known` is the activation that other evidence gives, with that evidence.
fn activation<'a>(
    loose: &[Layer<'a>],
    gaps: &[Gap],
    known: Option<(Nonlinearity, &str)>,
    form: &mut Form,
) -> Step<'a> {
    let modules = loose.iter().filter_map(|layer| layer.module).filter(|module| module.is_activation());
    let (final_ones, hidden): (Vec<_>, Vec<_>) =
        modules.partition(|module| ["Tanh", "Sigmoid"].contains(&module.class()));
    let is_custom = gaps
        .iter()
        .flat_map(|gap| &gap.layers)
        .any(|layer| layer.is_blank() && layer.module.is_some_and(Module::is_custom));
    let sole = hidden
        .first()
        .filter(|first| !is_custom && hidden.iter().all(|other| other.function() == first.function()));
    let sole = sole.and_then(|module| Some((Nonlinearity::parse(module.class()).ok()?, module.function()?)));
    let known = sole
        .map(|(kind, _)| (kind, "the only one that the module declares"))
        .or(known.filter(|_| !is_custom));
    let hint = hidden.iter().chain(&final_ones).find_map(|module| Nonlinearity::parse(module.class()).ok());
    let chosen = form.choice(
        "activation",
        "Activation",
        known.map(|(kind, _)| kind).or(hint).unwrap_or(Nonlinearity::Relu),
    );
    form.because(known.map_or("the file does not say", |(_, reason)| reason));
    if known.is_none() {
        let text =
            "The file does not say which activation lies between its layers. Which one was it trained with?";
        form.question(text).into_iter().for_each(|question| question.is_worth_trying = true);
    }
    let function = sole.filter(|(kind, _)| *kind == chosen).map(|(_, function)| function);
    Step::Supplied(function.unwrap_or(Function::Activate(chosen.activation())), chosen.label())
}

fn norm_place(hidden: &[Gap], form: &mut Form) -> NormPlace {
    let unplaced = hidden.iter().filter(|gap| is_open(gap)).flat_map(|gap| match blanks(gap) {
        Some((first, last)) => {
            gap.layers[first..last].iter().filter(|layer| layer.is_norm()).collect::<Vec<_>>()
        }
        None => gap.loose_norms.iter().collect(),
    });
    let names: Vec<_> = unplaced.map(|layer| layer.name).collect();
    if names.is_empty() {
        return NormPlace::Before;
    }
    let place = form.choice("norms", "Norm layers", NormPlace::Before);
    form.because("the file does not say");
    let text = format!(
        "The file does not say where its norm layers ({}) are called. Do they come before or after the activation?",
        names.join(", ")
    );
    form.question(&text).into_iter().for_each(|question| question.is_worth_trying = true);
    place
}

/// The steps up to and including the last dense layer, and those that the file shows after it.
pub fn arrange<'a>(
    layers: &Layers<'a>,
    dense: &[&'a str],
    gaps: &[Gap<'a>],
    known: Option<(Nonlinearity, &str)>,
    form: &mut Form,
) -> Result<Vec<Step<'a>>> {
    let hidden = &gaps[1..dense.len()];
    let supplied = hidden
        .iter()
        .any(is_open)
        .then(|| activation(&gaps::loose(layers, dense, gaps), hidden, known, form));
    let place = norm_place(hidden, form);
    let mut steps = Vec::new();
    for (index, (gap, name)) in gaps.iter().zip(dense).enumerate() {
        let supplied = supplied.filter(|_| index > 0 && is_open(gap));
        // In a state dict, a further module without weights is a dropout or a flattening.
        let mut custom =
            gap.layers.iter().filter(|layer| layer.is_blank() && layer.module.is_some_and(Module::is_custom));
        if let Some(layer) = custom.nth(usize::from(supplied.is_some())) {
            return Err(unknown(layer));
        }
        let slot = blanks(gap).map(|(first, last)| if place == NormPlace::Before { last } else { first });
        let norms = gap.loose_norms.iter().filter(|_| place != NormPlace::Unused).copied().map(Step::Layer);
        for position in 0..=gap.layers.len() {
            if gap.seam.unwrap_or(gap.layers.len()) == position {
                let here = supplied.filter(|_| slot.is_none());
                steps.extend(here.filter(|_| place == NormPlace::After));
                steps.extend(norms.clone());
                steps.extend(here.filter(|_| place != NormPlace::After));
            }
            steps.extend(supplied.filter(|_| slot == Some(position)));
            steps
                .extend(gap.layers.get(position).filter(|layer| !layer.is_blank()).copied().map(Step::Layer));
        }
        steps.extend(layers.get(name).map(Step::Layer));
    }
    Ok(steps)
}

/// What is settled for the action's path, and so holds for the other paths of its file.
#[derive(Clone)]
pub struct Answers {
    values: SettingValues,
    /// Then what is computed only stands in.
    are_open: bool,
}

impl Answers {
    pub fn of(form: &Form) -> Self {
        let values =
            form.settings.iter().filter_map(|setting| Some((setting.name.clone(), setting.value.clone()?)));
        Self { values: SettingValues(values.collect()), are_open: !form.questions.is_empty() }
    }

    /// Runs a path, but for its first `shared` dense layers, whose result is `x`.
    pub fn run<'a>(
        &self,
        assembly: &mut Assembly,
        layers: &Layers<'a>,
        path: &[&'a str],
        shared: usize,
        x: Id,
    ) -> Result<Id> {
        let mut form = Form::new(&self.values);
        let steps = arrange(layers, path, &gaps::find(layers, path, path), None, &mut form)?;
        if let Some(question) = form.questions.first().filter(|_| !self.are_open) {
            return Err(refusal!(
                "the file does not state the {} of '{}'",
                question.option,
                path[path.len() - 1]
            ));
        }
        let is_last_shared =
            |step: &Step| matches!(step, Step::Layer(layer) if path[..shared].last() == Some(&layer.name));
        let start = steps.iter().position(is_last_shared).map_or(0, |place| place + 1);
        let unused = assembly.renew_weights();
        let result = steps[start..].iter().try_fold(x, |x, step| step.run(assembly, x));
        assembly.weights = unused;
        result
    }
}

fn unknown(layer: &Layer) -> episcope_policy::PolicyError {
    refusal!("its layer {} cannot be run here; export the policy to ONNX", layer.describe())
}

impl<'a> Step<'a> {
    pub fn function(self) -> Option<Function> {
        match self {
            Self::Supplied(function, _) => Some(function),
            Self::Layer(layer) => layer.module.filter(|_| layer.kind == Kind::Bare)?.function(),
        }
    }

    /// What the description of the network calls it, unless it is a dense layer or does nothing.
    pub fn label(self, layers: &Layers) -> Option<&'a str> {
        match self {
            Self::Supplied(_, label) => Some(label),
            Self::Layer(layer) if layer.is_dense() || self.function() == Some(Function::Nothing) => None,
            Self::Layer(layer) => Some(match layer.module.map_or("", Module::class) {
                "" if layers.tensor(&child(layer.name, "running_mean")).is_some() => "BatchNorm1d",
                "" => "LayerNorm",
                class => class,
            }),
        }
    }

    pub fn run(self, assembly: &mut Assembly, x: Id) -> Result<Id> {
        let layer = match (self.function(), self) {
            (None, Self::Layer(layer)) => layer,
            (function, _) => {
                return Ok(function.map_or(x, |function| function.apply(&mut assembly.builder, x)));
            }
        };
        match layer.kind {
            Kind::Dense(_) => assembly.dense(layer.name, x),
            Kind::Norm(_) => norm(assembly, &layer, x),
            Kind::Prelu => {
                let slopes =
                    vector(assembly, &child(layer.name, "weight"), x)?.ok_or_else(|| unknown(&layer))?;
                let builder = &mut assembly.builder;
                let (positive, negative) =
                    (builder.unary(Unary::Relu, x), builder.with_scalar(Binary::Min, x, 0.0));
                let leak = builder.binary(Binary::Mul, negative, slopes);
                Ok(builder.binary(Binary::Add, positive, leak))
            }
            _ => Err(unknown(&layer)),
        }
    }
}

/// A tensor with one value, or one for each element of `x`, if the file has it.
pub fn vector(assembly: &mut Assembly, key: &str, x: Id) -> Result<Option<Id>> {
    if assembly.weights.shape(key).is_none() {
        return Ok(None);
    }
    let (values, width) = (assembly.weights.take(key)?, assembly.builder.width(x));
    if ![1, width].contains(&values.len()) {
        return Err(refusal!("'{key}' has {} values, but the layer before it gives {width}", values.len()));
    }
    Ok(Some(assembly.builder.constant(values)))
}

/// In evaluation mode, a batch norm uses the statistics that it has gathered.
fn norm(assembly: &mut Assembly, layer: &Layer, x: Id) -> Result<Id> {
    if layer.kind != Kind::Norm(assembly.builder.width(x)) {
        return Err(refusal!("{} does not have the width of the layer before it", layer.describe()));
    }
    let mut part = |name: &str| vector(assembly, &child(layer.name, name), x);
    let (mean, variance, scale, shift) =
        (part("running_mean")?, part("running_var")?, part("weight")?, part("bias")?);
    assembly.weights.discard(&child(layer.name, "num_batches_tracked"));
    let (builder, epsilon) = (&mut assembly.builder, layer.module.and_then(|module| module.number("eps")));
    let divided = |builder: &mut Builder, x: Id, variance: Id, epsilon: f32| {
        let padded = builder.with_scalar(Binary::Add, variance, epsilon);
        let deviation = builder.unary(Unary::Sqrt, padded);
        builder.binary(Binary::Div, x, deviation)
    };
    let standard = match (mean, variance) {
        (Some(mean), Some(variance)) => {
            let centred = builder.binary(Binary::Sub, x, mean);
            divided(builder, centred, variance, epsilon.unwrap_or(TORCH_EPSILON))
        }
        (None, None) if layer.module.is_some_and(|module| module.class() == "RMSNorm") => {
            let squares = builder.binary(Binary::Mul, x, x);
            let power = builder.mean(squares);
            divided(builder, x, power, epsilon.unwrap_or(f32::EPSILON))
        }
        (None, None) => builder.standardise(x, epsilon.unwrap_or(TORCH_EPSILON)),
        _ => return Err(unknown(layer)),
    };
    let scaled = scale.map_or(standard, |scale| builder.binary(Binary::Mul, standard, scale));
    Ok(shift.map_or(scaled, |shift| builder.binary(Binary::Add, scaled, shift)))
}
