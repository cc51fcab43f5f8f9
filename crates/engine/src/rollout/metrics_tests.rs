//! Ends that only other simulators give: a divergence, and a time limit of their own.

use std::rc::Rc;

use episcope_containers::blob::{Blob, InputFile};
use episcope_core::episode::{End, EpisodeTable, Success};
use episcope_core::measure::Metric;
use episcope_core::policy::PolicyOptions;
use episcope_core::request::Job;
use episcope_core::setting::SettingValues;
use episcope_core::statistics::Summary;
use episcope_envs::Environment;
use episcope_importers::discover;

use crate::{Agent, Loaded, Simulator};

/// One lane that stays at the origin, and ends from its third step on in a way that the seed picks.
#[derive(Default)]
struct Ending {
    seed: u64,
    steps: u32,
}

impl Environment for Ending {
    fn reset(&mut self, _: usize, seed: u64) {
        *self = Self { seed, steps: 0 };
    }

    fn observe(&self, _: &[bool], observations: &mut [f32]) {
        observations.fill(0.0);
    }

    fn step(&mut self, _: &[bool], _: &[f32], rewards: &mut [f64], terminated: &mut [bool]) {
        self.steps += 1;
        (rewards[0], terminated[0]) = (-1.0, self.steps >= 3);
    }

    fn end(&self, _: usize) -> End {
        [End::Terminated, End::Truncated, End::Failed][self.seed as usize]
    }

    fn state(&self, _: usize) -> &[f64] {
        &[0.0; 2]
    }
}

fn run(scoring: SettingValues) -> EpisodeTable {
    let path = episcope_testing::fixture("policies/onnx/beta_pendulum.onnx");
    let files =
        [InputFile { path: "pendulum.onnx".into(), data: Blob::from_path(&path).expect("a fixture") }];
    let loaded = Loaded::read(
        &discover(&files, &[], &episcope_containers::tree::Nothing).policies[0],
        &files,
        &SettingValues::default(),
    )
    .expect("a policy");
    let agent = Agent::new(&Rc::new(loaded), &PolicyOptions { scoring, ..PolicyOptions::default() })
        .expect("it fits");
    let mut simulator =
        Simulator::new(Rc::new(agent), 1).expect("it runs").in_environment(Box::<Ending>::default());
    simulator
        .run(&Job { first_seed: 0, episodes: 3, horizon: 5, stochastic: false }, &mut drop)
        .expect("a table")
}

#[test]
fn a_diverged_episode_is_counted_and_never_succeeds() {
    let plain = run(SettingValues::default());
    assert_eq!(
        (&plain.ends[..], &plain.lengths[..]),
        (&[End::Terminated, End::Truncated, End::Failed][..], &[3; 3][..])
    );

    let table = run(SettingValues::default().with("goal-indices", 0).with("goal", 0));
    // A fixed goal bypasses the task's own time limit.
    assert_eq!(table.lengths, [3, 5, 3]);
    assert_eq!(table.measure(Metric::Success), Some(&[1.0, 1.0, 0.0][..]));
    let summary = Summary::of(&table, Some(Success::Reported)).unwrap();
    assert_eq!((summary.failed, summary.success.unwrap().rate), (1, 2.0 / 3.0));
    assert_eq!(summary.measure(Metric::FinalDistance).unwrap().episodes, 2);
    assert!(summary.failure_warning("Task").unwrap().contains("diverged in 1 of 3 episodes"));
}
