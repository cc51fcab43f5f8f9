//! Tiled networks, compaction, mazes and toy text, and the trial by which Auto chooses.

use std::rc::Rc;

use episcope_core::policy::PolicyOptions;
use episcope_core::request::{Backend, BackendTest, Job};
use episcope_engine::{Agent, test_backends};
use episcope_testing::{assert_close, example, fixture, floats, items, numbers, read_json, text};
use pollster::block_on;

use crate::support::{Runner, agent, files, fixture_agent, job, read};

const JOB: Job = Job { first_seed: 0, episodes: 700, horizon: 60, stochastic: true };

#[test]
fn tiles_agree_with_onnx_runtime_whatever_shares_them() {
    for case in items(&read_json(&fixture("wide/expected.json"))["policies"]) {
        let name = text(&case["file"]);
        let agent = agent(&files(&fixture("wide").join(name), None), &PolicyOptions::default());
        let mut runner = Runner::gpu(&agent);
        assert!(matches!(&runner, Runner::Gpu(program) if program.seats < 64), "{name}");
        let observations = items(&case["observations"]).iter().map(floats).collect();
        let reply = runner.probe(observations, case["sequential"] == true, false);
        assert_close(&reply.outputs.concat(), &numbers(&case["outputs"]), 1e-4, name);

        // These episodes end at different steps, and 37 fill no tile.
        let job = Job { episodes: 37, horizon: 25, ..JOB };
        let table = runner.run(&job).unwrap();
        assert_eq!(table, Runner::cpu(&agent).run(&job).unwrap(), "{name}");
        assert!(table.lengths.iter().any(|length| *length != table.lengths[0]), "{name}");
        assert_eq!(runner.replay(&job.part(36, 1)).total_return, table.returns[36], "{name}");
    }
}

#[test]
fn compaction_loses_and_repeats_no_episode() {
    let Runner::Gpu(mut program) =
        Runner::gpu(&fixture_agent("onnx/lstm_cartpole.onnx", &PolicyOptions::default()))
    else {
        return;
    };
    let mut last = Default::default();
    let whole = block_on(program.run(&JOB, &mut |progress| last = progress)).unwrap();
    assert_eq!((last.episodes, last.steps), (700, whole.steps()));
    assert!(whole.lengths.iter().min() < whole.lengths.iter().max());
    program.batch = 50;
    assert_eq!(block_on(program.run(&JOB, &mut drop)).unwrap(), whole);
}

fn on(env: &str) -> PolicyOptions {
    PolicyOptions { env: Some(env.into()), ..PolicyOptions::default() }
}

/// Rounding may tip a rare sampled action of a network, but never one that is looked up greedily.
fn check_against_cpu(agent: &Rc<Agent>, job: &Job, most_differing: usize) {
    let id = &agent.env.id;
    let (mut cpu, mut gpu) = (Runner::cpu(agent), Runner::gpu(agent));
    let [ours, theirs] = [cpu.run(job), gpu.run(job)].map(|table| table.expect("it runs"));
    let differs = |&row: &usize| {
        (ours.returns[row] - theirs.returns[row]).abs() > 1e-6
            || (ours.lengths[row], ours.ends[row]) != (theirs.lengths[row], theirs.ends[row])
            || ours.cause(row) != theirs.cause(row)
    };
    assert!((0..ours.len()).filter(differs).count() <= most_differing, "{id}");
    let (ours, theirs) = (cpu.replay(job), gpu.replay(job));
    assert_eq!((ours.states, ours.actions), (theirs.states, theirs.actions), "{id}");
}

#[test]
fn mazes_are_seen_and_walked_as_on_the_cpu() {
    let largest =
        format!("CustomMaze-v0:layout={}S.G{}", format!("{}/", ".".repeat(64)).repeat(63), "L".repeat(61));
    let levels = [
        "MultiGrid-SixteenRooms-v0:limit=60",
        "MiniGrid-FourRooms-v0:limit=60",
        "MiniGrid-LavaCrossingS9N2-v0:view=5:direction=true:limit=60",
        "MiniGrid-SimpleCrossingS11N5-v0:limit=60",
        &largest,
    ];
    let files = ["model.tar", "meta.json"].map(|name| read(&example("mazes/oracle_0").join(name)));
    for level in levels {
        check_against_cpu(&agent(&files, &on(level)), &Job { episodes: 40, horizon: 60, ..JOB }, 1);
    }
    let files = ["model.tar", "meta.json"].map(|name| read(&fixture("mazes/runs/tiny-plain_0").join(name)));
    check_against_cpu(&agent(&files, &on(levels[1])), &Job { episodes: 40, horizon: 60, ..JOB }, 1);
}

#[test]
fn toy_text_draws_what_gymnasium_draws() {
    let cases = [
        ("q_table.npy", "FrozenLake-v1"),
        ("ppo_FrozenLake-v1.zip", "FrozenLake-v1"),
        ("embedding.onnx", "FrozenLake-v1"),
        ("own_lake.npy", "FrozenLake-v1:map=SFFFH/FHFFF/FFSHG"),
        ("cliffwalking.npy", "CliffWalkingSlippery-v1"),
        ("q-learning-taxi.pkl", "Taxi-v4"),
        ("q-learning-taxi.pkl", "Taxi-v4:rainy=true:fickle=true"),
        ("hands.pkl", "Blackjack-v1"),
        ("hands.pkl", "Blackjack-v1:sab=false:natural=true"),
    ];
    for (name, env) in cases {
        let agent = agent(&[read(&fixture("toy_text").join(name))], &on(env));
        let job = Job { first_seed: 1 << 40, episodes: 2_000, horizon: 30, stochastic: false };
        check_against_cpu(&agent, &job, 0);
        check_against_cpu(&agent, &Job { stochastic: agent.setup.sampling.is_some(), ..job }, 1);
    }
    let expected = read_json(&fixture("toy_text/expected/policies.json"));
    for case in items(&expected["cases"])
        .iter()
        .filter(|case| ["q_table.npy", "hands.pkl"].contains(&text(&case["file"])))
    {
        let agent = agent(&[read(&fixture("toy_text").join(text(&case["file"])))], &on(text(&case["env"])));
        let table = Runner::gpu(&agent).run(&job(&agent, items(&case["returns"]).len())).unwrap();
        assert_close(&table.returns, &numbers(&case["returns"]), 0.0, &agent.env.id);
        assert_close(&table.lengths, &numbers(&case["lengths"]), 0.0, &agent.env.id);
    }
}

#[test]
fn auto_takes_only_a_gpu_that_agrees_and_is_faster() {
    let [ours, other] = ["onnx/beta_pendulum.onnx", "sb3/sac_sde_Pendulum-v1.zip"]
        .map(|name| fixture_agent(name, &PolicyOptions::default()));
    let trial = |on_gpu| match (Runner::cpu(&ours), Runner::gpu(on_gpu)) {
        (Runner::Cpu(mut cpu), Runner::Gpu(gpu)) => block_on(test_backends(&mut cpu, &gpu, &JOB)).unwrap(),
        _ => unreachable!(),
    };
    let sound = trial(&ours);
    assert!(
        sound.fault.is_none() && sound.cpu_steps_per_second > 0.0 && sound.gpu_steps_per_second > 0.0,
        "{sound:?}"
    );
    let fivefold = BackendTest { gpu_steps_per_second: 5.0 * sound.cpu_steps_per_second, ..sound };
    assert_eq!([2, 8].map(|workers| fivefold.verdict(workers)), [(Backend::Gpu, None), (Backend::Cpu, None)]);

    // A GPU that computes something else.
    let (backend, warning) = BackendTest { fault: trial(&other).fault, ..fivefold }.verdict(2);
    assert!(backend == Backend::Cpu && warning.unwrap().contains("failed its self-test"));
}
