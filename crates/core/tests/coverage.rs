//! How often each 95% interval over runs holds the truth, in simulated experiments.
//! `cargo test --release --test coverage -- --ignored --nocapture` prints the table of
//! docs/reference/statistics.md.
#![allow(clippy::unwrap_used)]

use std::f64::consts::TAU;

use episcope_core::setting::SettingValues;
use episcope_core::suite::{Analysis, CheckpointId, Score, analyse};
use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;

const FIGURES: [&str; 8] =
    ["Mean", "Difference", "IQM", "Gap", "Median", "Improvement", "Profile", "rliable's IQM"];
const THRESHOLD: f64 = 0.6;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Normal,
    Skewed,
    Clusters,
}

struct World {
    shape: Shape,
    tasks: usize,
    rng: Pcg32,
}

impl World {
    fn uniform(&mut self) -> f64 {
        (f64::from(self.rng.next_u32()) + 0.5) / 2f64.powi(32)
    }

    /// With mean 0 and deviation 1.
    fn noise(&mut self) -> f64 {
        let normal = (-2.0 * self.uniform().ln()).sqrt() * (TAU * self.uniform()).cos();
        match self.shape {
            Shape::Normal => normal,
            Shape::Skewed => ((normal / 2.0).exp() - 0.125f64.exp()) / 0.6039,
            Shape::Clusters => ((self.uniform() - 0.5).signum() * 3.0 + normal) / 10f64.sqrt(),
        }
    }

    /// Tasks differ in level, spread and effect, and the second method spreads half as much again.
    fn runs(&mut self, method: usize, task: usize, count: usize) -> Vec<f64> {
        let spread = [0.2, 0.1, 0.15][task % 3] * (1.0 + 0.5 * method as f64);
        (0..count).map(|_| level(method, task) + spread * self.noise()).collect()
    }

    fn experiment(&mut self, runs: usize, resamples: usize) -> Analysis {
        let mut scores = Vec::new();
        for (method, task) in (0..self.tasks).flat_map(|task| [(0, task), (1, task)]) {
            let name = ["a", "b"][method];
            scores.extend(self.runs(method, task, runs).into_iter().zip(0..).map(|(value, run)| Score {
                place: CheckpointId {
                    method: name.into(),
                    run: format!("{name}{run}"),
                    ..Default::default()
                },
                task: task.to_string(),
                value,
                ..Score::default()
            }));
        }
        let answers = SettingValues::default().with("resamples", resamples).with("score-range", "0:1");
        analyse(scores, &[], &answers, |_| false)
    }

    /// From the definitions, on very many runs, in the order of `FIGURES`.
    fn truth(&mut self) -> [f64; 8] {
        let (tasks, count) = (self.tasks, 200_000 / self.tasks);
        let [mut first, second] = [0, 1]
            .map(|method| (0..tasks).flat_map(|task| self.runs(method, task, count)).collect::<Vec<_>>());
        let mean = |values: &[f64], of: fn(f64) -> f64| {
            values.iter().map(|&one| of(one)).sum::<f64>() / values.len() as f64
        };
        let wins = first.iter().zip(&second).filter(|(first, second)| second > first).count();
        let mut levels: Vec<_> = (0..tasks).map(|task| level(0, task)).collect();
        first.sort_unstable_by(f64::total_cmp);
        levels.sort_unstable_by(f64::total_cmp);
        let iqm = mean(&first[50_000..150_000], |score| score);
        [
            mean(&levels, |level| level),
            level(1, 0) - level(0, 0),
            iqm,
            mean(&first, |score| 1.0 - score.min(1.0)),
            f64::midpoint(levels[(tasks - 1) / 2], levels[tasks / 2]),
            wins as f64 / first.len() as f64,
            mean(&first, |score| f64::from(score > THRESHOLD)),
            iqm,
        ]
    }
}

fn level(method: usize, task: usize) -> f64 {
    0.3 + 0.06 * ((task + 6) % 10) as f64 + [0.1, 0.0, 0.2][task % 3] * method as f64
}

fn intervals(analysis: &Analysis) -> [Option<(f64, f64)>; 8] {
    let (all, difference) = (&analysis.aggregates[0], &analysis.differences[0]);
    let as_asked =
        |(low, high): (f64, f64)| if difference.method == "b" { (low, high) } else { (-high, -low) };
    // Beyond the highest score the profile is as it is at that score.
    let at = analysis.thresholds.iter().rposition(|tau| *tau <= THRESHOLD).unwrap();
    [
        all.mean.ci95,
        difference.difference.ci95.map(as_asked),
        all.iqm.ci95,
        all.optimality_gap.unwrap().ci95,
        all.median.ci95.filter(|_| analysis.tasks.len() > 1),
        analysis.improvements[0].probability.ci95,
        all.profile[at].ci95,
        all.iqm.bootstrap,
    ]
}

/// In percent, or none for a figure that gets no interval.
fn coverage(
    shape: Shape,
    tasks: usize,
    runs: usize,
    experiments: usize,
    resamples: usize,
) -> [Option<f64>; 8] {
    let mut world = World { shape, tasks, rng: Pcg32::new(runs as u64, tasks as u64) };
    let (truth, mut held, mut given) = (world.truth(), [0; 8], [0; 8]);
    for _ in 0..experiments {
        for (at, interval) in intervals(&world.experiment(runs, resamples)).into_iter().enumerate() {
            given[at] += u32::from(interval.is_some());
            held[at] += u32::from(interval.is_some_and(|(low, high)| (low..=high).contains(&truth[at])));
        }
    }
    std::array::from_fn(|at| (given[at] > 0).then(|| 100.0 * f64::from(held[at]) / f64::from(given[at])))
}

fn cases(tasks: usize, runs: &[usize]) -> Vec<(Shape, usize, usize)> {
    let shapes = [Shape::Normal, Shape::Skewed, Shape::Clusters];
    runs.iter().flat_map(|&runs| shapes.map(|shape| (shape, tasks, runs))).collect()
}

fn check(tasks: usize, experiments: usize) {
    for (shape, tasks, runs) in cases(tasks, &[3, 5, 10]) {
        let found = coverage(shape, tasks, runs, experiments, 100);
        for (name, share) in FIGURES.into_iter().zip(found).take(7) {
            let is_withheld = name == "Median" || tasks == 1 && ["IQM", "Gap"].contains(&name);
            assert_eq!(share.is_none(), is_withheld, "{name}, {tasks} × {runs}");
            // A quarter of the time, three runs all fall in one cluster, and nothing tells of the other.
            let least =
                if (name, shape, tasks, runs) == ("Mean", Shape::Clusters, 1, 3) { 75.0 } else { 89.0 };
            assert!(
                share.is_none_or(|share| share >= least),
                "{name}, {shape:?}, {tasks} × {runs}: {share:?}"
            );
        }
        let typical = found.into_iter().take(6).flatten().fold(100.0, f64::min);
        assert!(typical <= 97.5, "all are too wide for {shape:?}, {tasks} × {runs}: {found:?}");
    }
}

#[test]
fn intervals_on_one_task_hold_about_as_often_as_they_say() {
    check(1, 600);
}

#[test]
fn intervals_on_ten_tasks_hold_about_as_often_as_they_say() {
    check(10, 250);
}

#[test]
#[ignore = "prints the table of docs/reference/statistics.md"]
fn table() {
    println!("| Tasks | Runs | {} |", FIGURES.join(" | "));
    for (tasks, runs) in [(1, 3), (1, 5), (1, 10), (1, 15), (10, 3), (10, 5), (10, 10), (10, 30)] {
        let all: Vec<_> = cases(tasks, &[runs])
            .into_iter()
            .map(|(shape, ..)| coverage(shape, tasks, runs, 2_000, 500))
            .collect();
        let cell = |at: usize| {
            let shares: Option<Vec<_>> = all.iter().map(|found| Some(format!("{:.0}", found[at]?))).collect();
            shares.map_or("–".into(), |shares| shares.join(" / "))
        };
        println!("| {tasks} | {runs} | {} |", [0, 1, 2, 3, 4, 5, 6, 7].map(cell).join(" | "));
    }
}
