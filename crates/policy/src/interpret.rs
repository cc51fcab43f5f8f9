//! Decides what a model's outputs mean for an action space: from corrections, then from what the file
//! declares, then from names, widths and last operations. What none of these settles is a question.

use episcope_core::choice::Choice;
use episcope_core::policy::{Decided, HeadKind, PolicyOptions, Scaling, Spread};
use episcope_core::question::Question;
use episcope_core::space::Space;
use episcope_core::text::{counted, letters_and_digits};

use crate::head::{Head, Sampler};
use crate::model::{Ending, Model, Output};
use crate::{Result, refusal};

/// The outputs of a [`Sampler::Mixture`], in order.
pub const MIXTURE_OUTPUTS: [&str; 3] = ["mixture_means", "mixture_stds", "mixture_weights"];

pub struct Interpretation {
    pub head: Head,
    /// Indices into the model's outputs.
    pub outputs: Vec<usize>,
    pub kind: Decided<HeadKind>,
    pub scaling: Option<Decided<Scaling>>,
    pub spread: Option<Decided<Spread>>,
    pub questions: Vec<Question>,
    /// Those that matter only when actions are sampled.
    pub sampling_questions: Vec<Question>,
    /// Nothing says whether tanh follows the Gaussian.
    pub may_be_squashed: bool,
}

/// What an output's name says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Action,
    Logits,
    Probabilities,
    QValues,
    Mean,
    LogStd,
    Std,
    Alpha,
    Beta,
    /// A value estimate or the like, which is never the action.
    Aside,
    Unnamed,
}

fn role(output: &Output) -> Role {
    let name = letters_and_digits(&output.name);
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let has_word =
        |words: &[&str]| output.name.to_lowercase().split(['_', '.', '/']).any(|word| words.contains(&word));
    match () {
        () if has(&["qval", "actionvalue"]) || has_word(&["q", "qs"]) => Role::QValues,
        () if has(&["logit"]) || (has(&["logp"]) && output.width > 1) => Role::Logits,
        () if has(&["value", "logp", "entropy", "critic"]) || has_word(&["v", "vf"]) => Role::Aside,
        () if has(&["prob"]) => Role::Probabilities,
        () if has(&["logstd", "logsig", "logscale"]) => Role::LogStd,
        () if has_word(&["std", "stds", "stddev", "sigma", "scale"]) => Role::Std,
        () if has(&["mean"]) || has_word(&["mu", "loc"]) => Role::Mean,
        () if has(&["alpha", "concentration1"]) => Role::Alpha,
        () if has(&["beta", "concentration0"]) => Role::Beta,
        () if has(&["action"]) || has_word(&["act"]) => Role::Action,
        () => Role::Unnamed,
    }
}

/// The output that estimates the return, if one does.
pub fn value_output(model: &Model) -> Option<usize> {
    let is_value = |output: &Output| {
        let name = letters_and_digits(&output.name);
        output.width == 1
            && role(output) == Role::Aside
            && !name.contains("logp")
            && !name.contains("entropy")
    };
    if model.declared.actor_critic_export {
        Some(1)
    } else {
        model.outputs.iter().position(is_value).filter(|_| model.outputs.len() > 1)
    }
}

/// Fails if the outputs cannot be an action in `space`.
pub fn interpret(model: &Model, space: &Space, options: &PolicyOptions) -> Result<Interpretation> {
    // What follows the last layer is such a doubt only among choices.
    let is_open = |doubt: &&Question| match doubt.option.as_str() {
        "head" => options.head.is_none(),
        _ => !space.options().is_empty(),
    };
    let mut reader = Reader {
        model,
        space,
        options,
        offered: offered(model, options)?,
        questions: Vec::new(),
        sampling_questions: model.declared.sampling_doubts.iter().filter(is_open).cloned().collect(),
        may_be_squashed: false,
    };
    let kind = options
        .head
        .map(Decided::by_user)
        .or(model.declared.head.map(|kind| Decided::new(kind, "stated in the file")));
    match space.options() {
        [] => reader.continuous(kind),
        options => reader.discrete(options, kind),
    }
}

fn offered(model: &Model, options: &PolicyOptions) -> Result<Vec<usize>> {
    let acting = model.declared.tasks.acting(&options.answers)?;
    let Some(names) = &options.outputs else {
        if let Some(outputs) = acting {
            return Ok(outputs.clone());
        }
        let count = if model.declared.actor_critic_export { 1 } else { model.outputs.len() };
        return Ok((0..count)
            .filter(|&index| count == 1 || role(&model.outputs[index]) != Role::Aside)
            .collect());
    };
    let find = |name: &String| {
        let position = model.outputs.iter().position(|output| output.name == *name);
        position
            .ok_or_else(|| refusal!("it has no output '{name}', only {}", model.info.output_names.join(", ")))
    };
    names.iter().map(find).collect()
}

struct Reader<'a> {
    model: &'a Model,
    space: &'a Space,
    options: &'a PolicyOptions,
    offered: Vec<usize>,
    questions: Vec<Question>,
    sampling_questions: Vec<Question>,
    may_be_squashed: bool,
}

pub fn question_among<T: Choice>(option: &str, text: impl Into<String>, choices: &[T]) -> Question {
    choices.iter().fold(Question::new(option, text), |question, own| question.or(own.name(), own.label()))
}

impl<'a> Reader<'a> {
    fn output(&self, index: usize) -> &'a Output {
        &self.model.outputs[index]
    }

    fn misfit(&self, kind: Option<&Decided<HeadKind>>) -> crate::PolicyError {
        let describe = |&index: &usize| {
            let noun = if self.output(index).ending == Ending::Integer { "whole number" } else { "number" };
            counted(self.output(index).width, noun)
        };
        let outputs: Vec<_> = self.offered.iter().map(describe).collect();
        let head = kind.map(|kind| format!(" read as '{}'", kind.value.name())).unwrap_or_default();
        refusal!("its output ({}){head} cannot be an action that is {}", outputs.join("; "), self.space)
    }

    /// The first of `fitting` whose name has one of the roles, unless the user chose the order.
    fn named(&self, fitting: &[usize], roles: &[Role]) -> Option<usize> {
        let found = fitting.iter().copied().find(|&index| roles.contains(&role(self.output(index))));
        found.filter(|_| self.options.outputs.is_none())
    }

    fn ask_about_rivals(&mut self, chosen: &[usize], fitting: &[usize]) {
        let first = self.output(chosen[0]);
        let is_settled =
            self.options.outputs.is_some() || role(first) != Role::Unnamed || first.ending == Ending::Integer;
        if !is_settled && fitting.len() > chosen.len() {
            let names = fitting.iter().map(|&index| &self.output(index).name);
            let question = Question::new("outputs", "Several outputs could be the action. Which is?");
            self.questions.push(match chosen {
                [_] => names.fold(question, |question, name| question.or(name, name)),
                _ => Question {
                    text: "Several outputs could describe the action. Which do, in order?".into(),
                    ..question
                },
            });
        }
    }

    fn discrete(&mut self, options: &[usize], kind: Option<Decided<HeadKind>>) -> Result<Interpretation> {
        let choices: usize = options.iter().sum();
        let fits = |&index: &usize| {
            let Output { width, ending, .. } = *self.output(index);
            match kind.as_ref().map(|kind| kind.value) {
                None if ending == Ending::Integer => width == options.len(),
                Some(HeadKind::Action) => {
                    width == options.len() && (ending == Ending::Integer || self.options.head.is_some())
                }
                None | Some(HeadKind::Logits | HeadKind::Probabilities | HeadKind::QValues) => {
                    width == choices
                }
                Some(_) => false,
            }
        };
        let fitting: Vec<_> = self.offered.iter().copied().filter(fits).collect();
        let named = self.named(&fitting, &[Role::Logits, Role::Probabilities, Role::QValues]);
        let index = named.or(fitting.first().copied()).ok_or_else(|| self.misfit(kind.as_ref()))?;
        self.ask_about_rivals(&[index], &fitting);

        let output = self.output(index);
        let by_name = |kind| Decided::new(kind, format!("the output is named '{}'", output.name));
        let kind = kind.unwrap_or_else(|| match (output.ending, role(output)) {
            (Ending::Integer, _) => Decided::new(HeadKind::Action, "the output is a whole number"),
            (Ending::Softmax, _) => Decided::new(HeadKind::Probabilities, "the graph ends in a softmax"),
            (_, Role::Logits) => by_name(HeadKind::Logits),
            (_, Role::Probabilities) => by_name(HeadKind::Probabilities),
            (_, Role::QValues) => by_name(HeadKind::QValues),
            _ => {
                self.sampling_questions.push(question_among(
                    "head",
                    "Its output has a score for each action, and how they are sampled depends on their kind. What are they?",
                    &[HeadKind::Logits, HeadKind::QValues, HeadKind::Probabilities],
                ));
                Decided::new(
                    HeadKind::Logits,
                    "one score for each action; Q-values would give the same greedy action",
                )
            }
        });
        let sampler = match kind.value {
            HeadKind::Logits | HeadKind::Probabilities => Sampler::Distribution,
            HeadKind::QValues => self.model.declared.exploration_rate.map_or(Sampler::None, Sampler::Epsilon),
            _ => Sampler::None,
        };
        Ok(self.conclude(vec![index], kind, sampler, None, None))
    }

    fn continuous(&mut self, kind: Option<Decided<HeadKind>>) -> Result<Interpretation> {
        let components = self.space.flat_len();
        if self.offered.iter().map(|&index| &self.output(index).name).eq(MIXTURE_OUTPUTS.iter()) {
            return self.mixture(kind);
        }
        let of_width = |width: usize| -> Vec<usize> {
            let fits = |&index: &usize| {
                self.output(index).width == width && self.output(index).ending != Ending::Integer
            };
            self.offered.iter().copied().filter(fits).collect()
        };
        let (fitting, doubled) = (of_width(components), of_width(2 * components));
        let kind = match kind {
            Some(kind) => kind,
            None if fitting.is_empty() => return Err(self.misfit(None)),
            None => self.guess_continuous(&fitting),
        };
        let (first_roles, second_roles): (&[Role], &[Role]) = match kind.value {
            HeadKind::Action => (&[Role::Action, Role::Mean], &[]),
            HeadKind::Gaussian | HeadKind::SquashedGaussian => (&[Role::Mean], &[Role::LogStd, Role::Std]),
            HeadKind::Beta => (&[Role::Alpha], &[Role::Beta]),
            _ => return Err(self.misfit(Some(&kind))),
        };
        let has_two_parts = !second_roles.is_empty();
        let first = self.named(&fitting, first_roles).or(fitting.first().copied());
        // One output may hold both parts, side by side.
        let first = first
            .or(doubled.first().copied().filter(|_| has_two_parts))
            .ok_or_else(|| self.misfit(Some(&kind)))?;
        let others: Vec<_> =
            fitting.iter().copied().filter(|&index| index != first && has_two_parts).collect();
        let mut outputs = vec![first];
        let deviations = self
            .model
            .declared
            .sde_deviations
            .as_ref()
            .filter(|_| has_two_parts && kind.value != HeadKind::Beta);
        let features =
            self.offered.iter().copied().find(|&index| index == 1 && index != first && deviations.is_some());
        outputs.extend(features.or(self.named(&others, second_roles)).or(others.first().copied()));
        self.ask_about_rivals(&outputs, &fitting);

        let is_complete = outputs.len() == 2 || doubled.contains(&first);
        let mut spread = None;
        let sampler = match (kind.value, deviations.filter(|_| features.is_some())) {
            (HeadKind::Beta, _) if !is_complete => return Err(self.misfit(Some(&kind))),
            (HeadKind::Beta, _) => Sampler::Distribution,
            _ if !is_complete => Sampler::None,
            (_, Some(deviations)) => Sampler::StateDependent(deviations.clone()),
            (_, None) => Sampler::Normal(spread.insert(self.spread(outputs[outputs.len() - 1])).value),
        };
        let scaling = self.scaling(kind.value, self.output(first));
        Ok(self.conclude(outputs, kind, sampler, Some(scaling), spread))
    }

    fn mixture(&mut self, kind: Option<Decided<HeadKind>>) -> Result<Interpretation> {
        let kind = kind.unwrap_or(Decided::new(HeadKind::Gaussian, "the outputs are named as a mixture's"));
        let (first, components) = (self.output(self.offered[0]), self.space.flat_len());
        let fits = |&index: &usize| {
            self.output(index).width == first.width && first.width.is_multiple_of(components)
        };
        if first.width == 0
            || !self.offered.iter().all(fits)
            || !matches!(kind.value, HeadKind::Gaussian | HeadKind::SquashedGaussian)
        {
            return Err(self.misfit(Some(&kind)));
        }
        let scaling = self.scaling(kind.value, first);
        Ok(self.conclude(
            self.offered.clone(),
            kind,
            Sampler::Mixture(first.width / components),
            Some(scaling),
            None,
        ))
    }

    fn guess_continuous(&mut self, fitting: &[usize]) -> Decided<HeadKind> {
        let outputs: Vec<_> = fitting.iter().map(|&index| self.output(index)).collect();
        let with = |roles: &[Role]| outputs.iter().find(|output| roles.contains(&role(output)));
        if with(&[Role::Alpha]).is_some() && with(&[Role::Beta]).is_some() {
            return Decided::new(HeadKind::Beta, "the outputs are named alpha and beta");
        }
        if outputs.len() == 2 && outputs.iter().all(|output| output.ending == Ending::Positive) {
            self.questions.push(question_among(
                "head",
                "It has two positive outputs, whose names do not say what they are. Which distribution do they describe?",
                &[HeadKind::Beta, HeadKind::Gaussian, HeadKind::SquashedGaussian],
            ));
            return Decided::new(HeadKind::Beta, "a guess: both outputs are positive");
        }
        let action = with(&[Role::Action]);
        let main = action.or(with(&[Role::Mean])).unwrap_or(&outputs[0]);
        let spread = with(&[Role::LogStd, Role::Std]).filter(|_| action.is_none() && outputs.len() > 1);
        self.may_be_squashed = matches!(main.ending, Ending::Unbounded | Ending::Bounded)
            && (spread.is_some() || role(main) == Role::Mean)
            && self.options.scaling != Some(Scaling::Clip);
        match spread {
            Some(spread) => Decided::new(
                HeadKind::Gaussian,
                format!("the outputs are '{}' and '{}'", main.name, spread.name),
            ),
            None => Decided::new(HeadKind::Action, "the output has the shape of an action"),
        }
    }

    fn spread(&mut self, index: usize) -> Decided<Spread> {
        let output = self.output(index);
        match (self.options.spread, role(output), output.ending) {
            (Some(spread), ..) => Decided::by_user(spread),
            (_, Role::LogStd, _) => {
                Decided::new(Spread::LogStd, format!("the output is named '{}'", output.name))
            }
            (_, Role::Std, _) => Decided::new(Spread::Std, format!("the output is named '{}'", output.name)),
            (_, _, ending) => {
                let guess = if ending == Ending::Positive { Spread::Std } else { Spread::LogStd };
                let text =
                    format!("Its output '{:.60}' is the spread of its actions. In which form?", output.name);
                let other = if guess == Spread::Std { Spread::LogStd } else { Spread::Std };
                self.sampling_questions.push(question_among("spread", text, &[guess, other]));
                Decided::new(guess, "a guess from its last operation")
            }
        }
    }

    fn scaling(&mut self, kind: HeadKind, output: &Output) -> Decided<Scaling> {
        let declared = &self.model.declared;
        if let Some(scaling) = self.options.scaling {
            return Decided::by_user(scaling);
        }
        let has_no_bounds =
            self.space.bounds().iter().all(|(low, high)| low.is_infinite() && high.is_infinite());
        if let Some(scaling) =
            declared.scaling.filter(|_| !has_no_bounds && declared.head.is_none_or(|head| head == kind))
        {
            return Decided::new(scaling, "stated in the file");
        }
        match (kind, output.ending) {
            _ if has_no_bounds => Decided::new(Scaling::Clip, "the actions have no bounds"),
            (HeadKind::Beta, _) => Decided::new(Scaling::Rescale, "a Beta action lies from 0 to 1"),
            (HeadKind::SquashedGaussian, _) => {
                Decided::new(Scaling::Rescale, "a squashed action lies from −1 to 1")
            }
            (_, Ending::Tanh) if declared.asks_about_tanh => {
                let bounds = self.space.bounds();
                if bounds.iter().any(|own| *own != (-1.0, 1.0))
                    && bounds.iter().all(|(low, high)| high - low < 1e30)
                {
                    let text = "Its output ends in tanh, and so lies from −1 to 1, but the actions have other bounds. Was it used as it is, or mapped to them?";
                    let question = Question::new("scaling", text).or(Scaling::Clip.name(), "Use it as it is");
                    let question = question.or(Scaling::Rescale.name(), "Map it to the bounds");
                    self.questions.push(Question { is_worth_trying: true, ..question });
                }
                Decided::new(Scaling::Clip, "the output is used as it is")
            }
            (HeadKind::Action, Ending::Tanh) => Decided::new(Scaling::Rescale, "the graph ends in tanh"),
            (_, Ending::Tanh) => Decided::new(Scaling::Rescale, "assumed, since the mean ends in tanh"),
            (_, Ending::Sigmoid) => {
                if role(output) != Role::Action
                    && self.space.bounds().iter().any(|bounds| *bounds != (0.0, 1.0))
                {
                    let text = "Its output lies from 0 to 1, but the actions do not. If training mapped it to their bounds, put that step in the graph. Was it used as it is?";
                    self.questions
                        .push(Question::new("scaling", text).or(Scaling::Clip.name(), "Use it as it is"));
                }
                Decided::new(Scaling::Clip, "the graph ends in a sigmoid")
            }
            _ => Decided::new(Scaling::Clip, "the output is not limited to ±1 by a tanh"),
        }
    }

    fn conclude(
        &mut self,
        outputs: Vec<usize>,
        kind: Decided<HeadKind>,
        sampler: Sampler,
        scaling: Option<Decided<Scaling>>,
        spread: Option<Decided<Spread>>,
    ) -> Interpretation {
        let width = outputs.iter().map(|&index| self.output(index).width).sum();
        let in_force = scaling.as_ref().map_or(Scaling::Clip, |scaling| scaling.value);
        Interpretation {
            head: Head {
                keeps_tiny_actions: self.model.declared.keeps_tiny_actions,
                ..Head::new(kind.value, sampler, in_force, self.space, width)
            },
            outputs,
            kind,
            scaling,
            spread,
            questions: std::mem::take(&mut self.questions),
            sampling_questions: std::mem::take(&mut self.sampling_questions),
            may_be_squashed: self.may_be_squashed,
        }
    }
}
