//! One controller on one environment, and the outcomes of its trials so far.

use episcope_core::policy::{Scaling, Setup};
use episcope_core::request::Backend;
use episcope_core::study::{Breakdown, ControllerReport, EpisodeOutcome};
use episcope_core::text::{brief, counted};

use crate::{Measure, Plan, View};

#[derive(Clone, Debug)]
pub struct PolicyStudy {
    /// The policy's path.
    pub policy: String,
    pub name: String,
    pub colour: usize,
    pub plan: Plan,
    pub scaling: Option<Scaling>,
    pub backend: Backend,
    /// Those of the run, which hold wherever the view does not vary them.
    pub disturbances: Vec<(&'static str, String)>,
    /// For an RNN or REN.
    pub controller: Option<ControllerReport>,
    pub seconds: f64,
    /// By trial.
    pub outcomes: Vec<Option<EpisodeOutcome>>,
}

impl PolicyStudy {
    pub fn new(policy: &str, name: &str, colour: usize, plan: Plan, setup: &Setup) -> Self {
        Self {
            policy: policy.into(),
            name: name.into(),
            colour,
            scaling: setup.scaling.as_ref().map(|scaling| scaling.value),
            backend: Backend::Cpu,
            disturbances: episcope_core::disturbance::named_in(&setup.scoring.answers)
                .into_iter()
                .map(|(name, value)| (name, value.into()))
                .collect(),
            controller: None,
            seconds: 0.0,
            outcomes: vec![None; plan.study.trials() as usize],
            plan,
        }
    }

    pub fn record(&mut self, trials: &[u32], outcomes: Vec<EpisodeOutcome>) {
        trials
            .iter()
            .zip(outcomes)
            .for_each(|(&trial, outcome)| self.outcomes[trial as usize] = Some(outcome));
    }

    pub fn is_complete(&self) -> bool {
        self.outcomes.iter().all(Option::is_some)
    }

    pub(crate) fn on_grid(&self) -> &[Option<EpisodeOutcome>] {
        &self.outcomes[..(self.plan.study.grid_cells() * self.plan.study.job.episodes) as usize]
    }

    /// How many trials on the grid converged, and how many have been played.
    pub fn converged(&self) -> (usize, usize) {
        let played = || self.on_grid().iter().flatten();
        (played().filter(|outcome| self.plan.study.goal.is_met(outcome)).count(), played().count())
    }

    /// NaN for a settling time that there is not.
    pub(crate) fn measured(&self, outcome: &EpisodeOutcome) -> f64 {
        let goal = &self.plan.study.goal;
        match self.plan.measure {
            Measure::Convergence => goal.is_met(outcome).into(),
            Measure::Return if outcome.end.is_ok() => outcome.total_return,
            Measure::Return => f64::NAN,
            Measure::Settling => goal.settling_steps(outcome).map_or(f64::NAN, f64::from),
        }
    }

    /// The seed of a cell's lowest return.
    pub fn worst_seed(&self, cell: u32) -> u64 {
        let study = &self.plan.study;
        let total = |trial: &u32| {
            self.outcomes[*trial as usize].as_ref().map_or(f64::INFINITY, |outcome| outcome.total_return)
        };
        let trials = cell * study.job.episodes..(cell + 1) * study.job.episodes;
        study.seed(trials.min_by(|a, b| total(a).total_cmp(&total(b))).unwrap_or(0))
    }

    /// Of one trial, as a sentence. A comparison judges only where the task is to reach a target.
    pub fn verdict(&self, outcome: &EpisodeOutcome) -> Option<String> {
        let Plan { env, study, view, .. } = &self.plan;
        (*view != View::Comparison || env.dynamics.as_ref()?.region.regulates).then_some(())?;
        let verdict = self.plan.verdicts()[usize::from(study.goal.is_met(outcome))];
        let reason = match outcome.end {
            Err(breakdown) => cause(breakdown).into(),
            Ok(_) if study.goal.success.is_some() => {
                format!("it ends after {}", counted(outcome.length as usize, "step"))
            }
            Ok(_) => format!(
                "it ends {} from the target, and the tolerance is {}",
                brief(outcome.distance),
                brief(study.goal.tolerance)
            ),
        };
        Some(format!("This episode {verdict}: {reason}."))
    }

    pub fn warnings(&self) -> Vec<String> {
        let warning = |breakdown: Breakdown| {
            let count =
                self.outcomes.iter().flatten().filter(|outcome| outcome.end == Err(breakdown)).count();
            (count > 0).then(|| {
                format!(
                    "In {} {}. Such an episode counts as not converged, and has no return.",
                    counted(count, "episode"),
                    cause(breakdown)
                )
            })
        };
        [Breakdown::Unsolved, Breakdown::Overflow].into_iter().filter_map(warning).collect()
    }
}

fn cause(breakdown: Breakdown) -> &'static str {
    match breakdown {
        Breakdown::Unsolved => "the solver found no root of the implicit layer",
        Breakdown::Overflow => "the action became NaN or infinite",
    }
}
