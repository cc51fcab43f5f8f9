//! A policy fitted to one environment, with every guess made and recorded.

use std::rc::Rc;

use episcope_core::choice::Choice;
use episcope_core::policy::{
    ARITHMETIC, Arithmetic, Decided, HeadKind, PolicyOptions, Runtime, Setup, WITHOUT,
};
use episcope_core::preprocess::ActionMapping;
use episcope_core::question::Question;
use episcope_core::setting::Form;
use episcope_core::space::Space;
use episcope_envs::Env;
use episcope_policy::feed::{Feedback, feeds};
use episcope_policy::head::Head;
use episcope_policy::interpret::{Interpretation, question_among};
use episcope_policy::kernel::{Kernel, usual_arithmetic};
use episcope_policy::model::{Inference, LANES, Model, PIXEL_LANES};
use episcope_policy::network::Network;
use episcope_policy::normalizer::Normalizer;
use episcope_policy::preprocess::settings::Adaptation;
use episcope_policy::{PolicyError, Result, refusal};

use crate::arrange::Arrangement;
use crate::convolutional;
use crate::doubts::Doubts;
use crate::pack::statistics_digest;
use crate::{Loaded, action_bounds, bridged, robot, statistics, tabular, wrappers};

pub struct Agent {
    pub setup: Setup,
    pub env: Env,
    pub normalizer: Option<Normalizer>,
    /// Of the goal, if its statistics have a part for it.
    pub(crate) goal_deviations: Vec<f64>,
    pub(crate) arrangement: Option<Arrangement>,
    /// The factor and offset that bring each of its own actions within the environment's bounds; usually empty.
    pub(crate) stretch: Vec<(f32, f32)>,
    /// The small form, unless tract runs the graph.
    pub network: Option<Rc<Network>>,
    pub head: Head,
    pub(crate) feeds: Vec<(usize, Feedback)>,
    pub(crate) loaded: Rc<Loaded>,
    arithmetic: Arithmetic,
    pub(crate) outputs: Vec<usize>,
}

impl Agent {
    /// Fails with its questions, if there are any.
    pub fn new(loaded: &Rc<Loaded>, options: &PolicyOptions) -> Result<Self> {
        let agent = Self::provisional(loaded, options)?;
        if agent.setup.questions.is_empty() {
            Ok(agent)
        } else {
            Err(PolicyError::Asks(agent.setup.questions))
        }
    }

    /// How it would be run, with the likeliest answer to each open question.
    pub fn describe(loaded: &Rc<Loaded>, options: &PolicyOptions) -> Result<Setup> {
        Ok(Self::provisional(loaded, options)?.setup)
    }

    pub(crate) fn provisional(loaded: &Rc<Loaded>, options: &PolicyOptions) -> Result<Self> {
        let asked = &loaded.model.info.questions;
        // What stands in for an answer may be why it does not fit, unless that only concerns pixel values.
        let may_mend = asked.iter().any(|question| !question.is_worth_trying);
        Self::fit(loaded, options).map_err(|error| match error.questions() {
            [] if !may_mend => error,
            more => PolicyError::Asks([asked, more].concat()),
        })
    }

    fn fit(loaded: &Rc<Loaded>, options: &PolicyOptions) -> Result<Self> {
        let model = &loaded.model;
        let mut doubts = Doubts {
            warnings: [model.declared.warnings.clone(), loaded.ignored(&options.answers)].concat(),
            questions: model.info.questions.clone(),
            left_out: Vec::new(),
        };
        let (Decided { value: env, reason }, unmade) =
            wrappers::apply(loaded, robot::choose(loaded, options, &mut doubts)?, options);
        doubts.questions.extend(tabular::about_slipping(loaded, &env, options));
        doubts.questions.extend(bridged::about_action_mask(&env, model, &options.answers));
        let arrangement = Arrangement::of(loaded, &env, options);
        doubts.questions.extend(arrangement.iter().flat_map(|own| own.questions.clone()));
        let normalizer = statistics::decide(loaded, options, Some(&env), arrangement.as_ref(), &mut doubts)?;
        wrappers::ask(loaded, &env, arrangement.as_ref(), unmade, options, &mut doubts);
        let Adaptation { preprocessing, action_mapping, .. } = loaded.adaptation;
        let (meaning, stretch) = action_bounds::interpret(loaded, &env, options, &mut doubts)?;
        doubts.questions.extend(meaning.questions.iter().cloned().chain(squashing_question(model, &meaning)));
        doubts.questions.extend(model.declared.open_doubts(&env.action_space, options));
        let ignores_parts = model.info.settings.iter().any(|setting| setting.name == "unused");
        doubts.left_out.extend(ignores_parts.then_some("unused parts"));
        let Doubts { mut warnings, questions, left_out } = doubts;
        warnings.extend(bridged::warning(&env, options));
        let scoring = env.scoring(&options.scoring).map_err(PolicyError::from)?;
        warnings.extend(scoring.warnings.clone());
        if !scoring.goal.is_empty() && !arrangement.as_ref().is_some_and(Arrangement::takes_goal) {
            warnings.push(
                "Its input has no room for the goal, so it is scored on a goal that it does not see.".into(),
            );
        }

        let (network, runtime) = match (options.runtime, model.info.has_tract) {
            (Some(Runtime::Tract), true) => (None, Decided::by_user(Runtime::Tract)),
            (Some(Runtime::Tract), false) => return Err(refusal!("tract runs only ONNX files")),
            _ if model.declared.table.is_some() => (None, Decided::new(Runtime::Kernels, "looked up")),
            _ if model.graph.encoded().is_some() || model.graph.convolutional().is_some() => {
                (None, Decided::new(Runtime::Kernels, "read from the weights"))
            }
            (wanted, has_tract) => match model.graph.network(&meaning.outputs) {
                Ok(network) => {
                    let reason = if has_tract {
                        "recognised, and checked against tract"
                    } else {
                        "read from the weights"
                    };
                    (Some(Rc::new(network)), Decided::new(Runtime::Kernels, reason))
                }
                Err(why) if has_tract && wanted.is_none() => {
                    (None, Decided::new(Runtime::Tract, why.to_string()))
                }
                Err(why) => return Err(refusal!("it cannot run on the kernels: {why}")),
            },
        };
        let arithmetic = arithmetic(&mut Form::new(&options.answers));
        #[cfg(target_arch = "wasm32")]
        episcope_policy::kernel::browser::check_arithmetic(arithmetic)?;
        let rounding =
            if runtime.value == Runtime::Kernels { arithmetic.name() } else { Runtime::Tract.name() };
        let without = (!left_out.is_empty()).then(|| (WITHOUT.into(), left_out.join(", "))).into_iter();
        let digest = normalizer.value.as_ref().map(|own| statistics_digest(own, &loaded.goal_deviations()));
        let setup = Setup {
            env: Decided::new(env.id.clone(), reason),
            head: meaning.kind,
            outputs: meaning.outputs.iter().map(|&index| model.outputs[index].name.clone()).collect(),
            scaling: meaning.scaling,
            spread: meaning.spread,
            normalize: Decided::new(normalizer.value.is_some(), normalizer.reason),
            runtime,
            preprocessing,
            action_mapping,
            lanes: if let Some(lanes) = bridged::lanes(&env, model) {
                lanes
            } else if matches!(env.observation_space, Space::Image { .. }) || env.is_slow {
                // Slow steps gain nothing from a wide batch, and small chunks share out better among workers.
                PIXEL_LANES
            } else {
                LANES
            },
            sampling: meaning.head.sampling(),
            usually_sampled: env.usually_sampled,
            gpu_obstacle: None,
            input: arrangement.as_ref().map(Arrangement::in_words),
            multiplications_per_step: network.as_ref().map_or(0, |network| network.multiplications()),
            scoring,
            made_with: [
                env.made_with.clone(),
                vec![(ARITHMETIC.into(), rounding.into())],
                without.collect(),
                Vec::from_iter(digest),
            ]
            .concat(),
            warnings,
            questions,
            sampling_questions: meaning.sampling_questions,
        };
        let mut agent = Self {
            setup,
            env,
            goal_deviations: normalizer.value.iter().flat_map(|_| loaded.goal_deviations()).collect(),
            normalizer: normalizer.value,
            arrangement,
            stretch,
            network,
            feeds: feeds(&model.declared.fed_inputs, &meaning.head)?,
            head: meaning.head,
            loaded: loaded.clone(),
            arithmetic,
            outputs: meaning.outputs,
        };
        agent.setup.gpu_obstacle = agent.gpu_obstacle().map(Into::into);
        Ok(agent)
    }

    pub(crate) fn inference(&self, lanes: usize) -> Result<Box<dyn Inference>> {
        match &self.network {
            Some(network) => Ok(Box::new(Kernel::with_arithmetic(network.clone(), lanes, self.arithmetic))),
            None => self.inference_of(&self.outputs, lanes),
        }
    }

    /// Computes any of the model's outputs, side by side, in the way that the action is computed.
    pub fn inference_of(&self, outputs: &[usize], lanes: usize) -> Result<Box<dyn Inference>> {
        if let Some(table) = &self.loaded.model.declared.table {
            return Ok(table.lookup(&self.env.action_labels));
        }
        let graph = &*self.loaded.model.graph;
        if let Some(encoded) = graph.encoded() {
            return encoded.inference(outputs, lanes, self.arithmetic);
        }
        if let Some((trunk, rest)) = graph.convolutional() {
            let arithmetic = (self.setup.runtime.value == Runtime::Kernels).then_some(self.arithmetic);
            return convolutional::inference(trunk, rest.network(outputs)?, lanes, arithmetic);
        }
        match self.network.as_ref().map(|_| graph.network(outputs)) {
            Some(Ok(network)) => {
                Ok(Box::new(Kernel::with_arithmetic(Rc::new(network), lanes, self.arithmetic)))
            }
            _ => graph.tract(outputs, lanes),
        }
    }

    pub(crate) fn hash(&self) -> &str {
        &self.loaded.model.info.hash
    }

    pub fn input_len(&self) -> usize {
        self.loaded.model.input_len
    }

    /// Turns the policy's own action into the environment's, without clipping it.
    #[inline]
    pub fn act_on_env(&self, own: &[f32], action: &mut [f32]) {
        match (self.setup.action_mapping, own) {
            (ActionMapping::Merged, &[steer, pedal]) => {
                action.copy_from_slice(&[steer, pedal.max(0.0), (-pedal).max(0.0)])
            }
            _ => action.iter_mut().zip(own).for_each(|(to, from)| *to = *from),
        }
        for ((action, (factor, offset)), (low, high)) in
            action.iter_mut().zip(&self.stretch).zip(&self.head.bounds)
        {
            *action = action.clamp(*low, *high) * factor + offset;
        }
    }
}

/// SAC's spread depends on the observation, and it squashes. PPO's is a constant, and it does not.
fn squashing_question(model: &Model, meaning: &Interpretation) -> Option<Question> {
    let has_fixed_spread = || {
        let network = model.graph.network(meaning.outputs.get(1..2)?).ok()?;
        let (mut kernel, width) = (Kernel::new(Rc::new(network), 2), model.outputs[meaning.outputs[1]].width);
        let inputs: Vec<_> = (0..2 * model.input_len).map(|index| (index as f32).sin()).collect();
        let mut spreads = vec![0.0; 2 * width];
        kernel.run(&[true; 2], &inputs, &mut spreads).ok()?;
        Some(spreads[..width] == spreads[width..])
    };
    (meaning.may_be_squashed && has_fixed_spread() != Some(true)).then(|| {
        let text = "The file gives the mean of a Gaussian, and does not say whether tanh follows, as in SAC, or not, as in PPO. Which is it?";
        question_among("head", text, &[HeadKind::SquashedGaussian, HeadKind::Gaussian])
    })
}

pub(crate) fn arithmetic(form: &mut Form) -> Arithmetic {
    let arithmetic = form.choice(ARITHMETIC, "Rounding", usual_arithmetic());
    form.because("the faster one here; they differ in the last bits");
    arithmetic
}
