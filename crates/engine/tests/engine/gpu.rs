//! Tiled networks, compaction, and the trial by which Auto chooses.

use episcope_core::policy::PolicyOptions;
use episcope_core::request::{Backend, BackendTest, Job};
use episcope_engine::test_backends;
use episcope_testing::{assert_close, fixture, floats, items, numbers, read_json, text};
use pollster::block_on;

use crate::support::{Runner, agent, files, fixture_agent};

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
