//! A policy's input, where that is not the observation as it comes: entries picked by name, a goal after
//! the observation, the RL Zoo's time feature, one-hot choices, a picture's channels in another order.

mod pictures;

use episcope_core::goal::{ACHIEVED, DESIRED, GoalLayout, OBSERVATION};
use episcope_core::policy::PolicyOptions;
use episcope_core::preprocess::PixelScale;
use episcope_core::question::Question;
use episcope_core::scoring::Scoring;
use episcope_core::setting::Form;
use episcope_core::space::Space;
use episcope_envs::EnvSpec;
use episcope_importers::zoo_config::Change;
use episcope_policy::model::Model;
use episcope_policy::normalizer::Entries;

use crate::Loaded;

const INPUTS: &str = "inputs";
const TIME_FEATURE: &str = "time-feature";
/// What a flat policy usually takes of a goal task. The second is `FlattenObservation`'s order.
const USUAL_INPUTS: [&[&str]; 3] =
    [&[OBSERVATION, DESIRED], &[ACHIEVED, DESIRED, OBSERVATION], &[OBSERVATION]];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Element {
    Observed(usize),
    Pixel(usize, PixelScale),
    /// 1 if a discrete entry has this value.
    Is(usize, f32),
    Constant(f32),
    /// The share of the environment's own step limit that is left.
    TimeLeft,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Arrangement {
    elements: Vec<Element>,
    pub entries: Entries,
    horizon: u32,
    pub questions: Vec<Question>,
}

/// Lists the settings that [`Arrangement::of`] reads, where they could matter.
pub(crate) fn describe(model: &Model, has_time_wrapper: bool, form: &mut Form) {
    let is_dictionary = matches!(model.declared.observation_space, Some(Space::Dict(_)));
    let could_fit = |env: &EnvSpec| {
        GoalLayout::of(&env.observation_space).is_some_and(|layout| {
            (layout.observation.len()..=env.observation_space.flat_len() + 1).contains(&model.input_len)
        })
    };
    if form.is_answered(INPUTS) || (!is_dictionary && episcope_envs::all().iter().any(could_fit)) {
        form.text(INPUTS, "Input in a goal task", None);
        form.if_blank("as its length suggests");
        form.because("entries in order, such as observation, desired_goal");
    }
    if model.declared.image.is_none() {
        let choices = [("auto", "Only if the input has room for it"), ("true", "Yes"), ("false", "No")];
        form.among(
            TIME_FEATURE,
            "Time left as an input",
            choices.map(|(name, label)| (name.into(), label.into())).into(),
            Some("auto"),
        );
        form.because(if has_time_wrapper {
            "config.yml names it"
        } else {
            "the share of the episode that is left, after the observation"
        });
    }
}

struct Offer<'a> {
    env: &'a EnvSpec,
    scoring: Scoring,
    has_time: bool,
    growing_entry: Option<&'static str>,
}

impl Offer<'_> {
    /// A plain observation is the entry `observation`, and a fixed goal stands for the two goals.
    fn entry(&self, key: &str) -> Option<Vec<Element>> {
        let (space, Scoring { goal, goal_indices, .. }) = (&self.env.observation_space, &self.scoring);
        let observation =
            if let Space::Dict(_) = space { space.entry(OBSERVATION) } else { Some(0..space.flat_len()) };
        Some(match key {
            OBSERVATION => observation?
                .map(Element::Observed)
                .chain(self.has_time.then_some(Element::TimeLeft))
                .collect(),
            DESIRED if !goal.is_empty() => {
                goal.iter().map(|&value| Element::Constant(value as f32)).collect()
            }
            ACHIEVED if !goal_indices.is_empty() => {
                let first = observation?.start;
                goal_indices.iter().map(|index| Element::Observed(first + index)).collect()
            }
            _ => space.entry(key)?.map(Element::Observed).collect(),
        })
    }

    /// `None` unless the environment's choices have these very options.
    fn one_hot(&self, choices: &[Element], options: &[usize]) -> Option<Vec<Element>> {
        let (bounds, mut elements) = (self.env.observation_space.bounds(), Vec::new());
        for (choice, &count) in choices.iter().zip(options) {
            let Element::Observed(place) = *choice else { return None };
            if bounds[place] != (0.0, count as f32 - 1.0) {
                return None;
            }
            elements.extend((0..count).map(|value| Element::Is(place, value as f32)));
        }
        Some(elements)
    }

    /// `wanted` has the policy's own space for each entry, if it knows them.
    fn arrange<'k>(&self, wanted: impl Iterator<Item = (&'k str, Option<&'k Space>)>) -> Option<Arrangement> {
        let (mut elements, mut entries) = (Vec::new(), Vec::new());
        for (key, space) in wanted {
            let own = match (self.entry(key)?, space) {
                (own, Some(space)) if self.growing_entry == Some(key) => own.get(..space.flat_len())?.into(),
                (own, Some(space)) if own.len() != space.flat_len() => return None,
                (own, Some(space)) if !space.options().is_empty() => self.one_hot(&own, space.options())?,
                (own, _) => own,
            };
            entries.push((key.to_owned(), own.len()));
            elements.extend(own);
        }
        Some(Arrangement { elements, entries, horizon: self.env.horizon, questions: Vec::new() })
    }
}

impl Arrangement {
    /// `None` if the policy takes the observation as it is, or cannot take it at all.
    pub fn of(loaded: &Loaded, env: &EnvSpec, options: &PolicyOptions) -> Option<Self> {
        let (model, plan) = (&loaded.model, loaded.adaptation.preprocessing);
        if plan.pixels.is_some() || model.declared.table.is_some() {
            return None;
        }
        if let Some(places) = pictures::places(model, env, loaded.adaptation.ready_scale) {
            let entries = vec![(OBSERVATION.into(), places.len())];
            let elements = places
                .into_iter()
                .map(|place| Element::Pixel(place, loaded.adaptation.ready_scale))
                .collect();
            return Some(Self { elements, entries, horizon: env.horizon, questions: Vec::new() });
        }
        let answer =
            |name: &str| model.info.settings.iter().find(|setting| setting.name == name)?.value.as_deref();
        let is_stated = loaded.training.has(&Change::TimeFeature) || answer(TIME_FEATURE) == Some("true");
        let times: &[bool] = match answer(TIME_FEATURE) {
            Some("true") => &[true],
            Some("false") => &[false],
            _ if is_stated => &[true, false],
            _ if may_end_in_time(model, env) => &[false, true],
            _ => &[false],
        };
        let scoring = Scoring::of(&options.scoring, env.scored()).unwrap_or_default();
        let fitting = |&has_time: &bool| {
            let offer = Offer {
                env,
                scoring: scoring.clone(),
                has_time,
                growing_entry: model.declared.growing_entry,
            };
            let mut found = candidates(loaded, &offer, answer(INPUTS))
                .into_iter()
                .find(|own| own.len() * plan.stack == model.input_len)?;
            found.questions.extend((has_time && !is_stated && may_count_up(model, &found)).then(|| {
                let text = "Its observation has one number more than the task's. Is that the RL Zoo's time feature, the share of the episode that is left?";
                Question::new(TIME_FEATURE, text).or("true", "It is the time feature")
            }));
            Some(found)
        };
        let found = times.iter().find_map(fitting)?;
        let is_plain = !matches!(env.observation_space, Space::Dict(_))
            && found.len() == env.observation_space.flat_len();
        Some(found).filter(|found| !is_plain || found.entries.len() > 1)
    }

    /// Whether the observation itself may be the input, once [`Self::of`] has found no other.
    pub fn allows_plain(model: &Model, env: &EnvSpec) -> bool {
        if let Some(table) = &model.declared.table {
            return table.takes(&env.observation_space);
        }
        let is_set = |name: &str, is_demand: fn(&str) -> bool| {
            model
                .info
                .settings
                .iter()
                .any(|setting| setting.name == name && setting.value.as_deref().is_some_and(is_demand))
        };
        let needs_arranging = match &model.declared.observation_space {
            Some(Space::Dict(entries)) => {
                entries.len() > 1 || entries.iter().any(|(_, space)| !space.options().is_empty())
            }
            Some(space) => !space.options().is_empty(),
            None => false,
        };
        !needs_arranging
            && pictures::have_one_shape(model, env)
            && !is_set(TIME_FEATURE, |value| value == "true")
            && !is_set(INPUTS, |value| value != OBSERVATION)
    }

    pub fn len(&self) -> usize {
        self.elements.len()
    }

    pub fn has_time(&self) -> bool {
        self.elements.contains(&Element::TimeLeft)
    }

    pub fn takes_goal(&self) -> bool {
        self.entries.iter().any(|(key, _)| key == DESIRED)
    }

    pub fn in_words(&self) -> String {
        let entry = |(key, len): &(String, usize)| match key == OBSERVATION && self.has_time() {
            true => format!("{key} ({}), time feature", len - 1),
            false => format!("{key} ({len})"),
        };
        self.entries.iter().map(entry).collect::<Vec<_>>().join(", ")
    }

    pub fn write(&self, observation: &[f32], step: u32, input: &mut Vec<f32>) {
        input.clear();
        input.extend(self.elements.iter().map(|element| match *element {
            Element::Observed(place) => observation[place],
            Element::Pixel(place, scale) => {
                let (divisor, offset) = episcope_policy::preprocess::scaling(scale);
                observation[place] / divisor + offset
            }
            Element::Is(place, value) => f32::from(observation[place] == value),
            Element::Constant(value) => value,
            Element::TimeLeft => (1.0 - f64::from(step) / f64::from(self.horizon)) as f32,
        }));
    }
}

/// The wrapper adds a last element that lies between 0 and 1, though old versions left a dictionary's unbounded.
fn may_end_in_time(model: &Model, env: &EnvSpec) -> bool {
    match &model.declared.observation_space {
        Some(Space::Dict(_)) => true,
        Some(Space::Box { low, high, .. }) => match (low.split_last(), high.split_last()) {
            (Some((0.0, low)), Some((1.0, high))) => {
                Space::vector(low, high).has_bounds_of(&env.observation_space)
            }
            _ => false,
        },
        _ => false,
    }
}

/// The time feature never shows 0, but the first observation of a clock that counts up does.
fn may_count_up(model: &Model, arrangement: &Arrangement) -> bool {
    let place = arrangement.elements.iter().position(|element| *element == Element::TimeLeft);
    let mut rows = model.declared.last_observations.chunks_exact(arrangement.len());
    place.is_some_and(|place| rows.any(|row| row[place] == 0.0))
}

fn candidates(loaded: &Loaded, offer: &Offer, chosen: Option<&str>) -> Vec<Arrangement> {
    let model = &loaded.model;
    let named = |keys: &[&str]| offer.arrange(keys.iter().map(|&key| (key, None)));
    let guessed = |keys: &&[&str]| {
        let is_known = keys.len() == 1
            || (keys.len() == 2 && (model.declared.takes_goal_last || !offer.scoring.goal.is_empty()))
            || (keys.len() == 3
                && (loaded.training.has(&Change::Flatten) || model.declared.observation_space.is_some()));
        let other: Vec<_> =
            if keys.len() == 2 { vec![DESIRED, OBSERVATION] } else { vec![OBSERVATION, ACHIEVED, DESIRED] };
        let question = Question::new(
            INPUTS,
            "Its input joins the observation and goals, and the file does not say in which order. Which is it?",
        );
        let question = Question { is_worth_trying: true, ..question }
            .or(keys.join(","), keys.join(", "))
            .or(other.join(","), other.join(", "));
        Some(Arrangement { questions: Vec::from_iter((!is_known).then_some(question)), ..named(keys)? })
    };
    match (&model.declared.observation_space, chosen, &offer.env.observation_space) {
        (Some(Space::Dict(entries)), ..) => {
            Vec::from_iter(offer.arrange(entries.iter().map(|(key, space)| (key.as_str(), Some(space)))))
        }
        (Some(space), _, given) if !space.options().is_empty() => {
            Vec::from_iter(offer.arrange([(OBSERVATION, Some(space))].into_iter()).filter(|_| space == given))
        }
        (_, Some(text), _) => Vec::from_iter(named(&text.split(',').map(str::trim).collect::<Vec<_>>())),
        (_, _, space @ Space::Dict(_)) if GoalLayout::of(space).is_none() => Vec::new(),
        // Choices reach a network as they are, or one-hot as `FlattenObservation` gives them.
        (_, _, given) if !given.options().is_empty() => {
            let one_hot = offer.arrange([(OBSERVATION, Some(given))].into_iter());
            USUAL_INPUTS.iter().filter_map(guessed).chain(one_hot).collect()
        }
        _ => USUAL_INPUTS.iter().filter_map(guessed).collect(),
    }
}
