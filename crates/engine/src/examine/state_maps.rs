//! The value and the greedy action over two components of an analytic environment's state.

use episcope_core::examination::{Map, StateMaps, Ticks};
use episcope_core::request::{Job, RunSettings};
use episcope_core::setting::{Form, SettingValues};
use episcope_core::text::brief;
use episcope_policy::{Result, refusal};

use super::Examiner;
use super::rows::Order;
use super::settings::{Settings, plane};
use crate::Simulator;

const SIDE: usize = 49;
const PATHS: u32 = 5;
const MOST_PATH_STEPS: u32 = 2_000;

impl Examiner {
    /// The other components are held as in `state`, or else as at the start of the run's first episode.
    /// The run's first episodes are drawn on top.
    pub fn map_states(
        &mut self,
        answers: &SettingValues,
        state: Option<&[f64]>,
        run: &RunSettings,
    ) -> Result<StateMaps> {
        let Some(agent) = self.agent.clone() else { return Ok(StateMaps::default()) };
        if agent.env.is_tabular() {
            return self.solve(&agent, answers, run);
        }
        let Some(dynamics) = &agent.env.dynamics else { return Ok(StateMaps::default()) };
        let (env, region, mut form) = (&agent.env, &dynamics.region, Form::new(answers));
        let settings = Settings::for_critic(self, &mut Form::new(answers));
        let names: Vec<String> = env.state.iter().map(|quantity| quantity.name.to_string()).collect();
        let components = plane(
            &mut form,
            [("state-x", "State map across"), ("state-y", "State map up")],
            &names,
            region.plane,
        );
        let mut found = StateMaps {
            refusal: form.problem.map(|why| why.cause),
            settings: form.settings,
            wraps: components.map(|component| region.angles.contains(&component)),
            components,
            ..StateMaps::default()
        };

        let (mut simulator, mut start) = (Simulator::new(agent.clone(), 1)?, Vec::new());
        let job = run.job(env.horizon, &agent.setup);
        let job = Job { horizon: job.horizon.min(MOST_PATH_STEPS), ..job };
        for episode in (0..job.episodes.clamp(1, PATHS)).rev() {
            let states = simulator.replay(&job.part(episode, 1))?.states;
            let [across, up] = components.map(|component| &states[component].values);
            found.paths.push(across.iter().zip(up).map(|(&x, &y)| [x, y]).collect());
            start = states.iter().map(|channel| channel.values[0]).collect();
        }
        let mut state = state.filter(|state| state.len() == names.len()).map_or(start, <[f64]>::to_vec);
        let held = (0..names.len()).filter(|index| !components.contains(index));
        found.held = held
            .map(|index| format!("{} {}", names[index], brief(state[index])))
            .collect::<Vec<_>>()
            .join(", ");

        let ticks = |component: usize| {
            let ((low, high), quantity) = (region.view[component], &env.state[component]);
            let values =
                (0..SIDE).map(|index| low + (high - low) * index as f64 / (SIDE - 1) as f64).collect();
            Ticks { name: quantity.name.to_string(), unit: quantity.unit.into(), values }
        };
        let x = ticks(components[0]);
        let y = if components[0] == components[1] { Ticks::default() } else { ticks(components[1]) };
        let mut observations = Vec::new();
        for row in 0..y.values.len().max(1) {
            for &across in &x.values {
                state[components[1]] = y.values.get(row).copied().unwrap_or(0.0);
                state[components[0]] = across;
                observations
                    .extend(env.observation_of(&state).ok_or_else(|| refusal!("its state cannot be set"))?);
            }
        }
        let inputs = self.prepared(&observations);
        let outputs = self.actor.run(&inputs, Order::Apart)?;
        let map = |name: String, values: Vec<f64>, labels: Vec<String>| Map {
            name,
            x: x.clone(),
            y: y.clone(),
            values,
            labels,
            samples: Vec::new(),
        };
        let values = self.estimates(&inputs, &outputs, Order::Apart, &settings)?;
        found.maps.extend((!values.is_empty()).then(|| map("value".into(), values, Vec::new())));
        let actions = outputs
            .chunks_exact(self.actor.width)
            .map(|output| self.greedy(output))
            .collect::<Result<Vec<_>>>()?;
        for (component, (name, _)) in self.action_names().into_iter().enumerate() {
            found.maps.push(map(
                name,
                actions.iter().map(|action| action[component].into()).collect(),
                self.choice_labels(),
            ));
        }
        if self.has_memory() {
            found.notes.push("The state maps show a first step, with an empty memory.".into());
        }
        Ok(found)
    }
}
