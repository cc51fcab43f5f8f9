//! Which disturbances an environment takes, and how a push is drawn.

use episcope_core::disturbance::{
    ACTION_NOISE, DELAY, Disturbance, Disturbances, Drawn, LONGEST_DELAY, OBSERVATION_NOISE, PUSH, VARY,
};
use episcope_core::episode::{Channel, Trace};
use episcope_core::problem::Problem;
use episcope_core::scene::{Ink, Scene};
use episcope_core::scoring::Scoring;
use episcope_core::setting::{Form, SettingValues};
use episcope_core::space::Space;
use episcope_core::text::{brief, letters_and_digits};

use crate::{EnvSpec, Parameter, Quantity};

const LARGEST_DEVIATION: f64 = 1e6;

/// Where an environment can be pushed.
pub struct Pushes {
    /// Each has a column in [`crate::Environment::push`]. An analytic environment has one for each action.
    pub on: Vec<Quantity>,
    /// A deviation that a good policy mostly withstands.
    pub usual: f64,
}

impl EnvSpec {
    /// Those of the disturbances with a deviation that apply to it, each with a size to start from.
    pub fn usual_disturbances(&self) -> Vec<(&'static str, f64)> {
        let reach = self.action_space.bounds().first().map(|(low, high)| f64::from(high - low) / 2.0);
        let action_noise = 0.2 * reach.filter(|reach| reach.is_finite()).unwrap_or(1.0);
        let all = [
            self.family.pushes().map(|pushes| (PUSH, pushes.usual)),
            self.takes_action_noise().then_some((ACTION_NOISE, action_noise)),
            self.takes_observation_noise().then_some((OBSERVATION_NOISE, 0.05)),
        ];
        all.into_iter().flatten().collect()
    }

    pub(crate) fn takes_action_noise(&self) -> bool {
        matches!(self.action_space, Space::Box { .. })
    }

    fn takes_observation_noise(&self) -> bool {
        let is_numbers = |space: &Space| matches!(space, Space::Box { .. });
        match &self.observation_space {
            // A maze's view is codes for what its cells hold.
            _ if self.usually_sampled => false,
            Space::Dict(parts) => parts.iter().all(|(_, part)| is_numbers(part)),
            space => is_numbers(space),
        }
    }

    /// That of all its pushes, or none.
    pub fn push_unit(&self) -> &'static str {
        let on = self.family.pushes().map(|pushes| pushes.on).unwrap_or_default();
        on.first().map(|first| first.unit).filter(|unit| on.iter().all(|own| own.unit == *unit)).unwrap_or("")
    }

    /// One that does not apply is still listed once it is set, so that it can be taken back.
    pub fn read_disturbances(&self, form: &mut Form) -> Result<Disturbances, Problem> {
        let mut unsuited = None;
        let mut deviation = |name: &'static str, label: &str, applies: bool, reason: &str| {
            if !applies && !form.is_answered(name) {
                return 0.0;
            }
            let size = form.number(name, label, 0.0, 0.0..=LARGEST_DEVIATION);
            form.because(reason);
            // Action noise on discrete actions has a warning among the scoring's.
            unsuited = unsuited.or((size > 0.0 && !applies && name != ACTION_NOISE).then_some(name));
            if applies { size as f32 } else { 0.0 }
        };
        let push = Quantity::new("push", self.push_unit()).label();
        let each_step = Disturbance {
            push: deviation(
                PUSH,
                &push,
                self.family.pushes().is_some(),
                "the deviation of a normal push on each input, in each step",
            ),
            observation_noise: deviation(
                OBSERVATION_NOISE,
                "Observation noise",
                self.takes_observation_noise(),
                "the deviation of normal noise on each element that the policy sees",
            ),
            action_noise: deviation(
                ACTION_NOISE,
                "Action noise",
                self.takes_action_noise(),
                "the deviation of normal noise on each action",
            ),
            delay: form.count(DELAY, "Delay (steps)", 0, 0..=LONGEST_DELAY),
        };
        let drawn = self.read_drawn(form);
        form.check()?;
        match unsuited {
            Some(name) => Err(format!("'{name}' does not apply to {}", self.base_id()).into()),
            None => Ok(Disturbances { each_step, drawn: drawn? }),
        }
    }

    fn read_drawn(&self, form: &mut Form) -> Result<Vec<Drawn>, Problem> {
        let parameters = self.parameters();
        if parameters.is_empty() && !form.is_answered(VARY) {
            return Ok(Vec::new());
        }
        let names = Vec::from_iter(parameters.iter().map(|parameter| parameter.quantity.key())).join(", ");
        let text = form.text(VARY, "Drawn parameters", None).unwrap_or_default().replace('−', "-");
        form.because(&format!("NAME=LOW:HIGH, with commas between several; the names are {names}"));
        if let Some(Parameter { quantity, usual: (low, high), .. }) = parameters.first() {
            form.if_blank(&format!("{}={}:{}", quantity.key(), brief(*low), brief(*high)));
        }
        let mut all: Vec<Drawn> = Vec::new();
        for part in text.split(',').map(str::trim).filter(|part| !part.is_empty()) {
            let (name, range) = name_and_range(part).ok_or_else(|| {
                format!("'{VARY}' takes NAME=LOW:HIGH, with LOW at most HIGH, not '{part:.60}'")
            })?;
            let is_named =
                |own: &Parameter| letters_and_digits(&own.quantity.name) == letters_and_digits(name);
            let Some(parameter) = parameters.iter().position(is_named) else {
                let only = if names.is_empty() { String::new() } else { format!(", only {names}") };
                return Err(format!("{} has no parameter '{name:.40}' to vary{only}", self.base_id()).into());
            };
            let (least, most) = parameters[parameter].limits;
            if range.0 < least || range.1 > most {
                return Err(format!("'{name:.40}' may vary from {least} to {most}").into());
            }
            if all.iter().any(|other| other.parameter == parameter) {
                return Err(format!("'{VARY}' names '{name:.40}' twice").into());
            }
            all.insert(all.partition_point(|other| other.parameter < parameter), Drawn { parameter, range });
        }
        Ok(all)
    }

    /// How its episodes are scored and disturbed under a run's settings.
    pub fn scoring(&self, answers: &SettingValues) -> Result<Scoring, Problem> {
        let (mut scoring, mut form) = (Scoring::of(answers, self.scored())?, Form::new(answers));
        scoring.disturbances = self.read_disturbances(&mut form)?;
        let is_in_force = |name: &str| name != ACTION_NOISE || self.takes_action_noise();
        for setting in form.settings.into_iter().filter(|own| own.is_changed() && is_in_force(&own.name)) {
            scoring.answers.set(&setting.name, setting.value.filter(|value| !value.is_empty()));
        }
        Ok(scoring)
    }

    /// A channel for each of its pushes, with no steps yet.
    pub fn push_channels(&self) -> Vec<Channel> {
        let on = self.family.pushes().map(|pushes| pushes.on).unwrap_or_default();
        let channel = |quantity: &Quantity| Channel {
            name: format!("{PUSH} on {}", quantity.name),
            unit: quantity.unit.into(),
            values: Vec::new(),
        };
        on.iter().map(channel).collect()
    }

    /// Adds the strongest push of a step to its drawing, as an arrow that is longest for the episode's strongest.
    pub fn draw_push(&self, scene: &mut Scene, trace: &Trace, step: usize, state: &[f64]) {
        let largest =
            trace.pushes().flat_map(|channel| &channel.values).fold(0.0, |most, push| push.abs().max(most));
        let now = trace.pushes().filter_map(|channel| Some((channel, *channel.values.get(step)?)));
        let strongest = now.reduce(|most, next| if next.1.abs() > most.1.abs() { next } else { most });
        let Some((channel, push)) = strongest.filter(|(_, push)| push.abs() > 0.02 * largest) else { return };
        let [[left, bottom], [right, top]] = scene.view;
        let (size, first) = ((right - left).min(2.0 * (top - bottom)), scene.shapes.len());
        let (middle, height) = ((left + right) / 2.0, top - bottom);
        let [x, y] = self.family.push_place(state).unwrap_or([middle, top - 0.14 * height]);
        scene.arrow(0.011 * size, [[x, y], [x + 0.22 * size * push / largest, y]]);
        let words = format!("{} {} {}", channel.name, brief((push * 100.0).round() / 100.0), channel.unit);
        scene.text(Ink::Limit, [middle, top - 0.05 * height], 0.07 * height, words.replace('-', "−"));
        scene.shapes[first..].iter_mut().for_each(|(ink, _)| *ink = Ink::Limit);
    }
}

fn name_and_range(text: &str) -> Option<(&str, (f64, f64))> {
    let (name, range) = text.split_once('=')?;
    let (low, high) = range.split_once(':')?;
    let (low, high): (f64, f64) = (low.trim().parse().ok()?, high.trim().parse().ok()?);
    (low <= high).then_some((name.trim(), (low, high)))
}
