//! What a policy would do, without acting: at one observation, along an episode, or over a grid.

mod along_episode;
mod estimates;
mod exact;
mod expectations;
mod histograms;
mod q_maps;
mod rows;
mod settings;
mod state_maps;

use std::rc::Rc;

use episcope_core::examination::{Examined, StepQuery, StepReport};
use episcope_core::policy::{HeadKind, PolicyOptions};
use episcope_core::setting::Form;

use episcope_envs::EnvSpec;
use episcope_policy::critic::{Critic, Reads};
use episcope_policy::head::{BadOutput, Head};
use episcope_policy::interpret::{interpret, value_output};

use episcope_policy::normalizer::Normalizer;

use episcope_policy::{PolicyError, Result, refusal};

use self::along_episode::Followed;
use self::rows::{Order, Pass};
use self::settings::Settings;
use crate::doubts::Doubts;
use crate::{Agent, InputPipeline, Loaded};

pub struct Examiner {
    loaded: Rc<Loaded>,
    options: PolicyOptions,
    /// Absent for a policy whose environment cannot run here.
    agent: Option<Rc<Agent>>,
    head: Head,
    normalizer: Option<Normalizer>,
    /// Gives the head's outputs, then the value if `gives_value`, then any mixing weights.
    actor: Pass,
    gives_value: bool,
    critic: Option<Critic>,
    /// What is missing or assumed, whatever the question.
    notes: Vec<String>,
    /// The heads of the tasks that Q maps have asked for.
    task_actors: Vec<(String, Head, Pass)>,
    followed: Option<Followed>,
}

fn bad_output(why: BadOutput) -> PolicyError {
    refusal!("{why}")
}

impl Examiner {
    pub fn new(loaded: &Rc<Loaded>, options: &PolicyOptions) -> Result<Self> {
        let model = &loaded.model;
        let (agent, head, mut outputs, normalizer) =
            match (Agent::new(loaded, options), &model.declared.action_space) {
                (Ok(agent), _) => {
                    let (head, outputs, normalizer) =
                        (agent.head.clone(), agent.outputs.clone(), agent.normalizer.clone());
                    (Some(Rc::new(agent)), head, outputs, normalizer)
                }
                // A question about the environment does not matter to an observation that is typed in.
                (Err(error), Some(space))
                    if error.questions().iter().all(|question| question.option == "env")
                        && model.info.questions.is_empty()
                        && options.env.is_none()
                        && loaded.adaptation.preprocessing.keeps_observations() =>
                {
                    let meaning = interpret(model, space, options)?;
                    let mut doubts = Doubts::default();
                    let normalizer = crate::statistics::decide(loaded, options, None, None, &mut doubts)?;
                    if !doubts.questions.is_empty() {
                        return Err(PolicyError::Asks(doubts.questions));
                    }
                    (None, meaning.head, meaning.outputs, normalizer.value)
                }
                (Err(error), _) => return Err(error),
            };

        let value = value_output(model);
        outputs.extend(value.into_iter().chain(model.declared.tasks.weights));
        let actor = Pass::of(model, agent.as_deref(), &outputs)?;

        let (mut notes, has_pixels) = (Vec::new(), loaded.adaptation.preprocessing.pixels.is_some());
        let open = agent
            .iter()
            .flat_map(|agent| &agent.setup.sampling_questions)
            .filter(|_| head.sampling().is_some());
        let guesses: Vec<_> = open
            .map(|question| {
                format!(
                    "The distribution is drawn for '{}' = {}, which the file does not state.",
                    question.option,
                    question.values()[0]
                )
            })
            .collect();
        let critic = match &loaded.critic {
            Some(file) => {
                let critic = file
                    .as_ref()
                    .map_err(Clone::clone)
                    .and_then(|file| (crate::Onnx::get()?.critic)(file, model.input_len, head.bounds.len()));
                critic.map(Some).map_err(|why| refusal!("the ONNX critic cannot be used: {why}"))
            }
            None if value.is_some() => Ok(None),
            None if has_pixels => {
                Err(refusal!("a policy for pictures gives a value only from its own trunk"))
            }
            None => model.graph.critic(),
        };
        let is_usable =
            |critic: &Critic| critic.reads == Reads::Nothing || (!head.is_discrete() && !has_pixels);
        let critic = critic.unwrap_or_else(|why| {
            notes.push(format!("There is no value estimate or Q map: {why}."));
            None
        });
        let mut examiner = Self {
            loaded: loaded.clone(),
            options: options.clone(),
            critic: critic.filter(is_usable),
            gives_value: value.is_some(),
            task_actors: Vec::new(),
            followed: None,
            agent,
            head,
            normalizer,
            actor,
            notes,
        };
        if examiner.gives_q_values() && examiner.loaded.critic.is_none() {
            examiner.notes.clear();
        } else if !examiner.has_estimate() && examiner.notes.is_empty() {
            examiner.notes.push("Its file holds no critic, so there is no value estimate or Q map. An ONNX critic can be opened with it.".into());
        }
        examiner.notes.extend(guesses);
        Ok(examiner)
    }

    fn env(&self) -> Option<&EnvSpec> {
        self.agent.as_ref().map(|agent| &*agent.env)
    }

    fn task(&self) -> &str {
        episcope_core::task::acting(&self.options.answers)
    }

    fn takes_pictures(&self) -> bool {
        self.loaded.adaptation.preprocessing.pixels.is_some()
    }

    fn observation_len(&self) -> usize {
        self.env().map_or(self.actor.input_len, |env| env.observation_space.flat_len())
    }

    fn has_memory(&self) -> bool {
        self.loaded.model.recurrent || self.loaded.adaptation.preprocessing.stack > 1
    }

    /// ARS's scores choose an action as Q-values do, but estimate nothing.
    fn gives_q_values(&self) -> bool {
        self.head.kind == HeadKind::QValues && self.loaded.model.outputs[0].name != "scores"
    }

    fn has_estimate(&self) -> bool {
        self.critic.is_some() || self.gives_value || self.gives_q_values()
    }

    /// The inputs for observations that are each the first of an episode.
    fn prepared(&self, observations: &[f32]) -> Vec<f32> {
        let Some(agent) = &self.agent else {
            let mut inputs = observations.to_vec();
            self.normalizer.iter().for_each(|normalizer| normalizer.apply(&mut inputs));
            return inputs;
        };
        let rows = observations.chunks_exact(self.observation_len());
        let mut pipeline = InputPipeline::new(agent, rows.len());
        rows.enumerate().for_each(|(lane, row)| pipeline.push(lane, row, true));
        pipeline.inputs().to_vec()
    }

    /// The greedy action, clipped.
    fn greedy(&self, output: &[f32]) -> Result<Vec<f32>> {
        let mut action = vec![0.0; self.head.bounds.len()];
        self.head.act(&output[..self.head.width], None, &mut action).map_err(bad_output)?;
        self.head.clip(&mut action);
        Ok(action)
    }

    pub fn examine(&mut self, question: &StepQuery) -> Result<Examined> {
        let mut form = Form::new(&question.answers);
        let settings = Settings::read(self, &mut form, question.episode.is_some());
        let mut report = StepReport { notes: self.notes.clone(), ..StepReport::default() };
        (report.refusal, report.settings) = (form.problem.map(|why| why.cause), form.settings);

        let mut moment = None;
        if let Some(episode) = question.episode {
            let key = (episode, settings.has_unit_actions);
            if self.followed.as_ref().is_none_or(|followed| followed.key != key) {
                let Some(recording) = &question.recording else {
                    return Ok(Examined::NeedsRecording { with_frames: self.takes_pictures() });
                };
                self.followed = None;
                self.followed = Some(self.follow(recording, key, &settings)?);
            }
            moment =
                self.followed.as_ref().map(|followed| followed.report(question.step, &settings, &mut report));
        }
        let (input, output) = match (&settings.observation, moment) {
            (Some(observation), _) => self.at_typed(observation, &settings, &mut report)?,
            (None, Some(moment)) => moment,
            (None, None) => {
                return Err(refusal!(
                    "it takes pictures, so run it or open a rollout to have a step to look at"
                ));
            }
        };
        report.frame = self.env().and_then(|env| env.family.sight(&report.observation)).or(report.frame);
        let output = &output[..self.head.width];
        report.entropy = self.head.entropy(output).map_err(bad_output)?;
        self.describe_action(output, &settings, &mut report)?;
        self.map_q(&input, output, &settings, &mut report)?;
        Ok(Examined::Found(Box::new(report)))
    }

    /// The network's input and output.
    fn at_typed(
        &mut self,
        observation: &[f32],
        settings: &Settings,
        report: &mut StepReport,
    ) -> Result<(Vec<f32>, Vec<f32>)> {
        let input = self.prepared(observation);
        let output = self.actor.run(&input, Order::Apart)?;
        report.value = self.estimates(&input, &output, Order::Apart, settings)?.pop();
        (report.step, report.observation) = (None, observation.to_vec());
        if self.has_memory() {
            report.notes.push(
                "A typed observation is taken as the first of an episode, with an empty memory.".into(),
            );
        }
        Ok((input, output))
    }
}
