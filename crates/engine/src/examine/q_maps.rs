//! A critic's heads over one or two action components.

use episcope_core::examination::{Map, StepReport, Ticks};
use episcope_core::task::POLICY_TASK;
use episcope_core::text::brief;
use episcope_policy::critic::Reads;
use episcope_policy::head::Head;
use episcope_policy::interpret::interpret;
use episcope_policy::{Result, refusal};

use super::histograms::draw;
use super::rows::{Order, Pass};
use super::settings::Settings;
use super::{Examiner, bad_output};

const SAMPLES: u32 = 100;
const MOST_TICKS: f64 = 200.0;

impl Examiner {
    pub(super) fn map_q(
        &mut self,
        input: &[f32],
        output: &[f32],
        settings: &Settings,
        report: &mut StepReport,
    ) -> Result<()> {
        let Some(critic) = self.critic.as_ref().filter(|critic| critic.reads != Reads::Nothing) else {
            return Ok(());
        };
        let tasks = (0..critic.heads.len()).map(|head| critic.task_of(head).map(str::to_owned));
        let heads: Vec<_> = critic.heads.iter().cloned().zip(tasks).collect();
        let [across, up] = settings.plane;
        let x = self.ticks(across, settings.q_step, &mut report.notes)?;
        let y =
            if up == across { Ticks::default() } else { self.ticks(up, settings.q_step, &mut report.notes)? };

        let mut computed: Option<(Vec<f32>, Vec<f32>)> = None;
        for (index, (name, task)) in heads.iter().enumerate() {
            let (head, output) = match task {
                Some(task) if task != self.task() => self.output_for(task, input)?,
                _ => (self.head.clone(), output.to_vec()),
            };
            // The other components are held at the action of the head's own policy.
            let mut action = vec![0.0; head.bounds.len()];
            head.act(&output, None, &mut action).map_err(bad_output)?;
            head.clip(&mut action);
            (action[across], action[up]) = (0.0, 0.0);
            let values = match computed.take() {
                Some((held, values)) if held == action => values,
                _ => self.q_grid(input, action.clone(), [&x, &y], settings)?,
            };
            let samples = draw(&head.marginals(&output).map_err(bad_output)?, settings.seed, SAMPLES);
            let clipped = |component: usize, sample: usize| {
                let (low, high) = head.bounds[component];
                samples[component][sample].clamp(low.into(), high.into())
            };
            report.q_maps.push(Map {
                name: name.clone(),
                x: x.clone(),
                y: y.clone(),
                values: values[index..].iter().step_by(heads.len()).map(|&value| value.into()).collect(),
                labels: Vec::new(),
                samples: (0..SAMPLES as usize)
                    .map(|sample| [clipped(across, sample), clipped(up, sample)])
                    .collect(),
            });
            computed = Some((action, values));
        }
        Ok(())
    }

    /// From the lower bound up to, but not including, the upper.
    fn ticks(&self, component: usize, step: f64, notes: &mut Vec<String>) -> Result<Ticks> {
        let ((name, unit), (low, high)) =
            (self.action_names().swap_remove(component), self.head.bounds[component]);
        let span = f64::from(high) - f64::from(low);
        if !(span > 0.0 && span < 1e30) {
            return Err(refusal!("a Q map needs bounds for {name}"));
        }
        let used = step.clamp(span / MOST_TICKS, span / 2.0);
        if used != step {
            notes.push(format!("The Q map steps {name} by {}, to have from 2 to 200 points.", brief(used)));
        }
        let count = (span / used - 1e-6).ceil() as u32;
        Ok(Ticks {
            name,
            unit,
            values: (0..count).map(|index| f64::from(low) + f64::from(index) * used).collect(),
        })
    }

    /// All heads at each point.
    fn q_grid(
        &mut self,
        input: &[f32],
        mut action: Vec<f32>,
        [x, y]: [&Ticks; 2],
        settings: &Settings,
    ) -> Result<Vec<f32>> {
        let mut values = Vec::new();
        for row in 0..y.values.len().max(1) {
            let mut inputs = Vec::new();
            for &across in &x.values {
                action[settings.plane[1]] = y.values.get(row).map_or(0.0, |&up| up as f32);
                action[settings.plane[0]] = across as f32;
                inputs.extend(input.iter().copied().chain(self.for_critic(&action, settings)));
            }
            values.extend(self.ask_critic(&inputs, x.values.len(), Order::Apart)?);
        }
        Ok(values)
    }

    fn output_for(&mut self, task: &str, input: &[f32]) -> Result<(Head, Vec<f32>)> {
        let known = self.task_actors.iter().position(|(name, ..)| name == task);
        if known.is_none() {
            let (model, mut options) = (&self.loaded.model, self.options.clone());
            options.answers.set(POLICY_TASK, Some(task.into()));
            options.outputs = None;
            let space = self.env().map(|env| &env.action_space).or(model.declared.action_space.as_ref());
            let meaning =
                interpret(model, space.ok_or_else(|| refusal!("its actions are not known"))?, &options)?;
            self.task_actors.push((
                task.into(),
                meaning.head,
                Pass::of(model, self.agent.as_deref(), &meaning.outputs)?,
            ));
        }
        let position = known.unwrap_or(self.task_actors.len() - 1);
        let (_, head, actor) = &mut self.task_actors[position];
        Ok((head.clone(), actor.run(input, Order::Apart)?))
    }
}
