//! One policy's study: the episodes that it still needs, and what it keeps of them.

use episcope_core::episode::EpisodeTable;
use episcope_core::measure::Metric;
use episcope_core::problem::Problem;
use episcope_core::robot::Case;
use episcope_core::setting::{Form, Setting, SettingValues};
use episcope_core::statistics::mean;

use super::View;
use super::plan::{Design, Plan, rounded};

/// A search for a toppling push ends once the gap is below this share of it, or this many m/s.
const PRECISION: [f64; 2] = [0.05, 0.02];

/// What a study uses of an episode.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub fell: bool,
    pub linear_error: f64,
    pub angular_error: f64,
    pub total_return: f64,
}

impl Outcome {
    pub fn all_in(table: &EpisodeTable) -> Vec<Self> {
        let of_row = |row: usize| {
            let value = |metric| table.measure(metric).map_or(f64::NAN, |values| values[row]);
            Self {
                fell: value(Metric::Fell) > 0.0,
                linear_error: value(Metric::LinearError),
                angular_error: value(Metric::AngularError),
                total_return: table.returns[row],
            }
        };
        (0..table.len()).map(of_row).collect()
    }
}

/// NaN where there is none.
#[derive(Clone, Copy, Debug)]
pub(super) enum Cell {
    /// The errors are means over the episodes without a fall. `worst` is a position among the episodes.
    Played { falls: f64, linear_error: f64, angular_error: f64, worst: f64 },
    /// The strongest push that it has withstood, below the weakest that has toppled it.
    Pushed { withstood: f64, toppled: f64 },
}

#[derive(Clone, Debug)]
pub struct RobotStudy {
    pub env: String,
    /// Tells apart whatever else the numbers depend on.
    pub stamp: String,
    /// Those of its view that are not at their defaults.
    answers: SettingValues,
    pub(super) plan: Plan,
    pub(super) cells: Vec<Option<Cell>>,
}

/// NaN equals itself here.
impl PartialEq for RobotStudy {
    fn eq(&self, other: &Self) -> bool {
        self.encode() == other.encode()
    }
}

impl RobotStudy {
    pub fn new(env: &str, stamp: &str, answers: &SettingValues) -> Result<Self, Problem> {
        let mut form = Form::new(answers);
        let plan = Plan::read(env, &mut form)?;
        let changed = form.settings.into_iter().filter(Setting::is_changed);
        let answers = changed
            .fold(SettingValues::default(), |all, own| all.with(&own.name, own.value.unwrap_or_default()));
        Ok(Self { env: env.into(), stamp: stamp.into(), answers, cells: vec![None; plan.cells()], plan })
    }

    /// Those of the view that `answers` choose, even if one of them is bad.
    pub fn settings(env: &str, answers: &SettingValues) -> Vec<Setting> {
        let mut form = Form::new(answers);
        Plan::read(env, &mut form).ok();
        form.settings
    }

    pub fn view(&self) -> View {
        self.plan.view()
    }

    pub fn horizon(&self) -> u32 {
        self.plan.horizon
    }

    /// Whether these settings would ask for the same episodes.
    pub fn follows(&self, answers: &SettingValues) -> bool {
        Plan::read(&self.env, &mut Form::new(answers)).is_ok_and(|plan| plan == self.plan)
    }

    pub fn is_done(&self) -> bool {
        self.wanted().is_empty()
    }

    /// The next round: some cells, each with its episodes.
    pub fn wanted(&self) -> Vec<(usize, Vec<Case>)> {
        let speed = |cell: &Option<Cell>| match (cell, &self.plan.design) {
            (None, _) => Some(0.0),
            (&Some(Cell::Pushed { withstood, toppled }), Design::Push { strongest, .. }) => {
                next_push(withstood, toppled, *strongest)
            }
            _ => None,
        };
        self.cells
            .iter()
            .enumerate()
            .filter_map(|(at, cell)| Some((at, self.plan.cases(at, speed(cell)?))))
            .collect()
    }

    pub fn record(&mut self, cell: usize, cases: &[Case], outcomes: &[Outcome]) {
        self.cells[cell] = Some(match (cases[0].shove, self.cells[cell]) {
            (Some(shove), earlier) => {
                let mut ends = earlier.map_or(vec![f64::NAN; 2], Cell::numbers);
                ends[usize::from(outcomes[0].fell)] = shove.speed;
                Cell::Pushed { withstood: ends[0], toppled: ends[1] }
            }
            (None, _) => {
                let standing: Vec<_> = outcomes.iter().filter(|own| !own.fell).collect();
                let error = |of: fn(&Outcome) -> f64| {
                    rounded(mean(&standing.iter().map(|own| of(own)).collect::<Vec<_>>()))
                };
                let worst = (0..outcomes.len())
                    .min_by(|&a, &b| outcomes[a].total_return.total_cmp(&outcomes[b].total_return));
                Cell::Played {
                    falls: (outcomes.len() - standing.len()) as f64,
                    linear_error: error(|own| own.linear_error),
                    angular_error: error(|own| own.angular_error),
                    worst: worst.unwrap_or(0) as f64,
                }
            }
        });
    }

    /// A line each for the environment, the stamp, the cells and every setting.
    pub fn encode(&self) -> String {
        let cell = |cell: &Option<Cell>| {
            cell.map(Cell::numbers)
                .unwrap_or_default()
                .iter()
                .map(f64::to_string)
                .collect::<Vec<_>>()
                .join(" ")
        };
        let cells = self.cells.iter().map(cell).collect::<Vec<_>>().join(",");
        let answers = self.answers.0.iter().map(|(name, value)| format!("{name}={value}"));
        [self.env.clone(), self.stamp.clone(), cells]
            .into_iter()
            .chain(answers)
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub fn decode(text: &str) -> Option<Self> {
        let mut lines = text.split('\n');
        let (env, stamp, cells) = (lines.next()?, lines.next()?, lines.next()?);
        let answers = lines
            .filter_map(|line| line.split_once('='))
            .fold(SettingValues::default(), |all, (name, value)| all.with(name, value));
        let blank = Self::new(env, stamp, &answers).ok()?;
        let cell = |text: &str| {
            let number = |word: &str| {
                word.parse().ok().filter(|number: &f64| number.is_nan() || (0.0..1e12).contains(number))
            };
            match (
                &text.split_terminator(' ').map(number).collect::<Option<Vec<_>>>()?[..],
                blank.view() == View::Push,
            ) {
                ([], _) => Some(None),
                (&[withstood, toppled], true) => Some(Some(Cell::Pushed { withstood, toppled })),
                (&[falls, linear_error, angular_error, worst], false) => {
                    Some(Some(Cell::Played { falls, linear_error, angular_error, worst }))
                }
                _ => None,
            }
        };
        let cells: Vec<_> = cells.split(',').map(cell).collect::<Option<_>>()?;
        (cells.len() == blank.cells.len()).then_some(Self { cells, ..blank })
    }
}

impl Cell {
    pub fn numbers(self) -> Vec<f64> {
        match self {
            Self::Played { falls, linear_error, angular_error, worst } => {
                vec![falls, linear_error, angular_error, worst]
            }
            Self::Pushed { withstood, toppled } => vec![withstood, toppled],
        }
    }
}

/// A harder push does not always topple a robot that a softer one does, so the search climbs before it halves.
fn next_push(withstood: f64, toppled: f64, strongest: f64) -> Option<f64> {
    let to_hundredths = |speed: f64| (speed * 100.0).round() / 100.0;
    if toppled.is_nan() {
        return (withstood < strongest)
            .then(|| to_hundredths((withstood + 0.25).max(1.3 * withstood)).min(strongest));
    }
    (toppled - withstood > (PRECISION[0] * toppled).max(PRECISION[1]))
        .then(|| to_hundredths((withstood + toppled) / 2.0))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::robot::{Shown, VIEW, panels, sentences};

    const ENV: &str = "Robot:contract=0123456789abcdef_0.005_4_10_-0.5_1_-0.3_0.3_-0.5_0.5";

    /// Of a robot that falls from this push on.
    fn finished(view: &str, least: f64) -> RobotStudy {
        let mut study =
            RobotStudy::new(ENV, "stamp", &SettingValues::default().with(VIEW, view)).expect("a study");
        let outcome = |case: &Case| {
            let fell = case.shove.map_or(case.changes.payload, |shove| shove.speed) >= least;
            Outcome { fell, linear_error: least / 7.0, angular_error: 0.1, total_return: 1.0 }
        };
        while !study.is_done() {
            for (cell, cases) in study.wanted() {
                study.record(cell, &cases, &cases.iter().map(outcome).collect::<Vec<_>>());
            }
        }
        study
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(22), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_search_closes_in_on_the_toppling_push(least in 0.001..10.0) {
            let ends = finished("push", least).cells[0].map(Cell::numbers).unwrap_or_default();
            prop_assert!(ends[0] < least && least <= ends[1] && ends[1] - ends[0] <= (0.05 * ends[1]).max(0.02));
        }

        #[test]
        fn a_study_reads_back_and_a_damaged_one_still_draws(
            view in prop::sample::select(vec!["tracking", "push", "sweep"]),
            least in 0.0..12.0,
            (at, letter) in (any::<prop::sample::Index>(), "[0-9 ,._=\n-]"),
        ) {
            let study = finished(view, least);
            let mut text = study.encode();
            prop_assert_eq!(RobotStudy::decode(&text), Some(study));
            let at = at.index(text.len());
            text.replace_range(at..=at, &letter);
            let shown = Vec::from_iter(RobotStudy::decode(&text).map(|study| Shown { source: 0, name: String::new(), colour: 0, study }));
            prop_assert_eq!(panels(&shown).is_empty(), shown.is_empty());
            prop_assert!(sentences(&shown).len() <= shown.len());
        }
    }
}
