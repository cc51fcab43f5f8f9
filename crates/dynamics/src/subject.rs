//! One controller on one environment, and the fates of its trials so far.

use episcope_core::policy::{Scaling, Setup};
use episcope_core::request::Backend;
use episcope_core::study::{Breakdown, ControllerReport, Fate};
use episcope_core::text::counted;

use crate::{Measure, Plan};

#[derive(Clone, Debug)]
pub struct Subject {
    /// The policy's path.
    pub policy: String,
    pub name: String,
    pub colour: usize,
    pub plan: Plan,
    pub scaling: Option<Scaling>,
    pub backend: Backend,
    /// For an RNN or REN.
    pub controller: Option<ControllerReport>,
    pub seconds: f64,
    /// By trial.
    pub fates: Vec<Option<Fate>>,
}

impl Subject {
    pub fn new(policy: &str, name: &str, colour: usize, plan: Plan, setup: &Setup) -> Self {
        Self {
            policy: policy.into(),
            name: name.into(),
            colour,
            scaling: setup.scaling.as_ref().map(|scaling| scaling.value),
            backend: Backend::Cpu,
            controller: None,
            seconds: 0.0,
            fates: vec![None; plan.study.trials() as usize],
            plan,
        }
    }

    pub fn record(&mut self, trials: &[u32], fates: Vec<Fate>) {
        trials.iter().zip(fates).for_each(|(&trial, fate)| self.fates[trial as usize] = Some(fate));
    }

    pub fn is_complete(&self) -> bool {
        self.fates.iter().all(Option::is_some)
    }

    pub(crate) fn on_grid(&self) -> &[Option<Fate>] {
        &self.fates[..(self.plan.study.grid_cells() * self.plan.study.job.episodes) as usize]
    }

    /// How many trials on the grid converged, and how many have been played.
    pub fn converged(&self) -> (usize, usize) {
        let played = || self.on_grid().iter().flatten();
        (played().filter(|fate| self.plan.study.goal.is_met(fate)).count(), played().count())
    }

    /// NaN for a settling time that there is not.
    pub(crate) fn measured(&self, fate: &Fate) -> f64 {
        let goal = &self.plan.study.goal;
        match self.plan.measure {
            Measure::Convergence => goal.is_met(fate).into(),
            Measure::Return if fate.end.is_ok() => fate.total_return,
            Measure::Return => f64::NAN,
            Measure::Settling => goal.settling_steps(fate).map_or(f64::NAN, f64::from),
        }
    }

    /// The seed of a cell's lowest return.
    pub fn worst_seed(&self, cell: u32) -> u64 {
        let study = &self.plan.study;
        let total = |trial: &u32| {
            self.fates[*trial as usize].as_ref().map_or(f64::INFINITY, |fate| fate.total_return)
        };
        let trials = cell * study.job.episodes..(cell + 1) * study.job.episodes;
        study.seed(trials.min_by(|a, b| total(a).total_cmp(&total(b))).unwrap_or(0))
    }

    pub fn warnings(&self) -> Vec<String> {
        let causes = [
            (Breakdown::Unsolved, "the solver found no root of the implicit layer"),
            (Breakdown::Overflow, "the action became NaN or infinite"),
        ];
        let warning = |(breakdown, cause): (Breakdown, &str)| {
            let count = self.fates.iter().flatten().filter(|fate| fate.end == Err(breakdown)).count();
            (count > 0).then(|| {
                format!(
                    "In {} {cause}. Such an episode counts as not converged, and has no return.",
                    counted(count, "episode")
                )
            })
        };
        causes.into_iter().filter_map(warning).collect()
    }
}
