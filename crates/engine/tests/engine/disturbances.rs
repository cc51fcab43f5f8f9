//! Pushes, noise, delay and drawn parameters, on both backends and in studies.

use std::rc::Rc;

use episcope_core::policy::PolicyOptions;
use episcope_core::request::Job;
use episcope_engine::{Agent, Simulator};
use episcope_testing::{assert_close, example};

use crate::support::{Runner, answers, files, study, try_agent};

const JOB: Job = Job { first_seed: 3, episodes: 70, horizon: 10, stochastic: false };
const PENDULUM: &str = "sac_Pendulum-v1.onnx";
const CARTPOLE: &str = "ppo_CartPole-v1.zip";

fn try_disturbed(policy: &str, disturbances: &str) -> Result<Rc<Agent>, String> {
    let options = PolicyOptions { scoring: answers(disturbances), ..PolicyOptions::default() };
    try_agent(&files(&example(policy), None), &options)
}

fn disturbed(policy: &str, disturbances: &str) -> Rc<Agent> {
    try_disturbed(policy, disturbances).expect("it runs")
}

fn returns(disturbances: &str) -> Vec<f64> {
    Runner::cpu(&disturbed(PENDULUM, disturbances)).run(&JOB).expect("it runs").returns
}

#[test]
fn each_changes_the_episodes_alike_on_any_lanes_and_on_the_gpu() {
    let calm = returns("");
    assert_eq!(returns("push=0 observation-noise=0 action-noise=0 delay=0"), calm);
    let each =
        ["push=1", "observation-noise=0.2", "action-noise=0.5", "delay=2", "vary=mass=0.5:2,gravity=8:9"];
    for disturbances in each.map(String::from).into_iter().chain([each.join(" ")]) {
        let agent = disturbed(PENDULUM, &disturbances);
        let ours = Runner::cpu(&agent).run(&JOB).expect("it runs").returns;
        assert!(ours.iter().zip(&calm).all(|(ours, calm)| ours != calm), "{disturbances}");
        let alone = Simulator::new(agent.clone(), 1).and_then(|mut own| own.run(&JOB, &mut drop));
        assert_eq!(alone.expect("it runs").returns, ours, "{disturbances}");
        assert_eq!(Runner::cpu(&agent).replay(&JOB.part(66, 1)).total_return, ours[66], "{disturbances}");
        assert_close(&Runner::gpu(&agent).run(&JOB).expect("it runs").returns, &ours, 0.02, &disturbances);
    }
}

#[test]
fn a_push_is_a_torque_beyond_the_bounds_that_costs_nothing() {
    let mut runner = Runner::cpu(&disturbed(PENDULUM, "push=5"));
    let mut pushes = Vec::new();
    for seed in 0..400 {
        let trace = runner.replay(&Job { first_seed: seed, horizon: 1, ..JOB });
        let (angle, spin) = (trace.states[0].values[0], &trace.states[1].values);
        let torque = trace.actions[0].values[0].clamp(-2.0, 2.0);
        let cost = angle * angle + 0.1 * spin[0] * spin[0] + 0.001 * torque * torque;
        assert!((trace.total_return + cost).abs() < 1e-6);
        pushes.push(((spin[1] - spin[0]) / 0.05 - 15.0 * angle.sin()) / 3.0 - torque);
    }
    let deviation = (pushes.iter().map(|push| push * push).sum::<f64>() / 400.0).sqrt();
    assert!((deviation - 5.0).abs() < 0.5, "{deviation}");
}

#[test]
fn a_sweep_meets_the_disturbances_of_a_run_and_can_vary_each() {
    let cases = [
        ("push", "push", 2),
        ("noise", "observation-noise", 1),
        ("action-noise", "action-noise", 1),
        ("delay", "delay", 3),
    ];
    for (axis, option, size) in cases {
        let others = "vary=length=0.8:1.2 push=0.3 delay=1 action-noise=0.2";
        let agent = disturbed(PENDULUM, others);
        let sweep =
            format!("view=sweep sweep={axis} sweep-range=0,{size} points=2 episodes=70 seed=3 length=10");
        let expected = returns(&format!("{others} {option}={size}"));
        for (mut runner, tolerance) in Runner::all(&agent).into_iter().zip([0.0, 0.02]) {
            let outcomes = runner.study(&study(&agent, &sweep)).expect("it runs");
            let swept = Vec::from_iter(outcomes[70..].iter().map(|outcome| outcome.total_return));
            assert_close(&swept, &expected, tolerance, axis);
        }
    }
}

#[test]
fn a_delayed_choice_starts_at_once_and_then_lags() {
    let first = Runner::cpu(&disturbed(CARTPOLE, "")).replay(&JOB).actions[0].values[0];
    for mut runner in Runner::all(&disturbed(CARTPOLE, "delay=4")) {
        assert_eq!(runner.replay(&JOB).actions[0].values[..5], [first; 5]);
    }
}

#[test]
fn one_that_cannot_be_applied_gives_no_score() {
    for (policy, disturbances, cause) in [
        ("ppo_LunarLander-v3.zip", "push=1", "'push' does not apply to LunarLander-v3"),
        (CARTPOLE, "push=-1", "'push' must be a number from 0"),
        (CARTPOLE, "delay=1.5", "'delay' must be a whole number from 0 to 100"),
        (CARTPOLE, "vary=mass=1:2", "no parameter 'mass' to vary, only gravity, cart-mass"),
        (CARTPOLE, "vary=gravity=2:1", "with LOW at most HIGH"),
        (CARTPOLE, "vary=gravity=nan:1", "with LOW at most HIGH"),
        (CARTPOLE, "vary=pole_mass=0:1", "may vary from 0.000001"),
        (CARTPOLE, "vary=force=1:2,force=3:4", "names 'force' twice"),
    ] {
        let why = try_disturbed(policy, disturbances).err().unwrap_or_default();
        assert!(why.contains(cause), "{disturbances}: {why}");
    }
}
