//! The distribution of the action at one observation, from one forward pass.

use episcope_core::examination::{Choices, Component, Region, StepReport};
use episcope_core::preprocess::ActionMapping;
use episcope_core::text::brief;
use episcope_policy::Result;
use episcope_policy::distribution::Marginal;
use episcope_policy::noise::Noise;

use super::settings::Settings;
use super::{Examiner, bad_output};

const MOST_BINS: f64 = 4_000.0;
const DENSITY_POINTS: u32 = 200;

const MERGED: &str = "throttle or brake";

type Meaning = (&'static str, (f64, f64), [u8; 3]);
const LEFT: Meaning = ("Turn left", (-1.0, 0.0), [255, 255, 0]);
const RIGHT: Meaning = ("Turn right", (0.0, 1.0), [255, 165, 0]);
const BRAKE: Meaning = ("Brake", (-1.0, 0.0), [255, 160, 122]);
const THROTTLE: Meaning = ("Throttle", (0.0, 1.0), [144, 238, 144]);

/// What the ranges of a component mean, by its name.
fn regions(name: &str) -> Vec<Region> {
    let meanings: &[Meaning] = match name {
        "steer" => &[LEFT, RIGHT],
        "gas" => &[THROTTLE],
        "brake" => &[(BRAKE.0, THROTTLE.1, BRAKE.2)],
        MERGED => &[BRAKE, THROTTLE],
        _ => &[],
    };
    meanings.iter().map(|&(name, range, colour)| Region { name: name.into(), range, colour }).collect()
}

/// Sample `i` has the noise of step `i`, so policies that share a seed share their draws.
pub fn draw(marginals: &[Marginal], seed: u64, count: u32) -> Vec<Vec<f64>> {
    let mut columns = vec![Vec::with_capacity(count as usize); marginals.len()];
    for index in 0..count {
        let mut noise = Noise::new(seed, index);
        columns
            .iter_mut()
            .zip(marginals)
            .for_each(|(column, marginal)| column.push(marginal.sample(&mut noise)));
    }
    columns
}

impl Examiner {
    /// With their units.
    pub(super) fn action_names(&self) -> Vec<(String, String)> {
        if self.agent.as_ref().is_some_and(|agent| agent.setup.action_mapping == ActionMapping::Merged) {
            return ["steer", MERGED].map(|name| (name.into(), String::new())).into();
        }
        let known = self.env().map(|env| &env.actions).filter(|known| known.len() == self.head.bounds.len());
        let name = |index: usize| {
            known.map_or((format!("action {index}"), String::new()), |known| {
                (known[index].name.to_string(), known[index].unit.into())
            })
        };
        (0..self.head.bounds.len()).map(name).collect()
    }

    pub(super) fn choice_labels(&self) -> Vec<String> {
        let known = self.env().map_or(&[][..], |env| &env.action_labels);
        let label = |index: usize| known.get(index).map_or_else(|| index.to_string(), String::clone);
        (0..self.head.choices.unwrap_or(0)).map(label).collect()
    }

    pub(super) fn describe_action(
        &self,
        output: &[f32],
        settings: &Settings,
        report: &mut StepReport,
    ) -> Result<()> {
        let mut greedy = vec![0.0; self.head.bounds.len()];
        self.head.act(output, None, &mut greedy).map_err(bad_output)?;
        if self.head.choices.is_some() {
            report.choices = Some(Choices {
                labels: self.choice_labels(),
                probabilities: self.head.probabilities(output).map_err(bad_output)?,
                q_values: output
                    .iter()
                    .filter(|_| self.gives_q_values())
                    .map(|&value| value.into())
                    .collect(),
                greedy: greedy[0] as usize,
            });
            return Ok(());
        }
        if self.head.is_discrete() {
            for (index, (head, part)) in self.head.split(output).enumerate() {
                let probabilities = head.probabilities(part).map_err(bad_output)?;
                let labels = (0..probabilities.len()).map(|option| option.to_string()).collect();
                let greedy = greedy[index] as usize;
                report.choice_groups.push(Choices { labels, probabilities, q_values: Vec::new(), greedy });
            }
            return Ok(());
        }
        let marginals = self.head.marginals(output).map_err(bad_output)?;
        let samples = draw(&marginals, settings.seed, settings.samples);
        for (index, (name, unit)) in self.action_names().into_iter().enumerate() {
            let (low, high) = self.head.bounds[index];
            let binned =
                histogram(&marginals[index], &samples[index], (low.into(), high.into()), settings.bin_width);
            if binned.bin_width > settings.bin_width {
                report.notes.push(format!(
                    "The bins of {name} are widened to {}, to hold every sample in at most 4,000.",
                    brief(binned.bin_width)
                ));
            }
            report.components.push(Component {
                regions: regions(&name),
                name,
                unit,
                greedy: greedy[index].into(),
                ..binned
            });
        }
        Ok(())
    }
}

/// The bins lie on multiples of their width, and hold every sample.
fn histogram(marginal: &Marginal, samples: &[f64], bounds: (f64, f64), mut bin_width: f64) -> Component {
    let (least, most) =
        samples.iter().fold((f64::MAX, f64::MIN), |(least, most), &x| (least.min(x), most.max(x)));
    bin_width *= ((most - least) / bin_width / (MOST_BINS - 2.0)).ceil().max(1.0);
    // A saturated tanh gives exactly the upper bound, which belongs to the bin below it.
    let bin_of = |x: f64| if x == bounds.1 { (x / bin_width).ceil() - 1.0 } else { (x / bin_width).floor() };
    let first = bin_of(least);
    let mut counts = vec![0; ((bin_of(most) - first) as usize).min(MOST_BINS as usize) + 1];
    let last = counts.len() - 1;
    samples.iter().for_each(|&x| counts[((bin_of(x) - first) as usize).min(last)] += 1);

    let (family, parameters) = marginal.describe();
    let margin = 0.15 * (most - least);
    let place = |index: u32| {
        least - margin + (most - least + 2.0 * margin) * f64::from(index) / f64::from(DENSITY_POINTS)
    };
    let points = (0..=DENSITY_POINTS).filter(|_| most > least).map(place);
    Component {
        bounds,
        family: family.into(),
        parameters,
        outside: marginal.outside(bounds.0, bounds.1),
        first_edge: first * bin_width,
        bin_width,
        counts,
        density: points.map(|x| [x, marginal.density(x)]).collect(),
        ..Component::default()
    }
}
