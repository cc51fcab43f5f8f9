//! A result depends on the seed alone.

use episcope_core::episode::EpisodeTable;
use episcope_core::policy::{PolicyOptions, Runtime};
use episcope_core::request::Job;
use episcope_engine::Simulator;

use crate::support::{Runner, fixture_agent};

const JOB: Job = Job { first_seed: (1 << 32) - 50, episodes: 150, horizon: 300, stochastic: true };
const POLICIES: [(&str, Option<Runtime>); 6] = [
    ("sb3/ppo_CartPole-v1.zip", None),
    ("sb3/sac_sde_Pendulum-v1.zip", None),
    ("onnx/beta_pendulum.onnx", None),
    ("onnx/lstm_cartpole.onnx", None),
    ("onnx/lstm_cartpole.onnx", Some(Runtime::Tract)),
    ("onnx/conv_cartpole.onnx", None),
];

#[test]
fn batch_sizes_and_chunks_change_no_bit() {
    for (name, runtime) in POLICIES {
        let agent = fixture_agent(name, &PolicyOptions { runtime, ..PolicyOptions::default() });
        let whole = Runner::cpu(&agent).run(&JOB).unwrap();
        assert!(whole.returns.iter().any(|value| *value != whole.returns[0]), "{name}");
        for (lanes, chunk_size) in [(1, 150), (7, 50), (100, 75)] {
            let mut simulator = Simulator::new(agent.clone(), lanes).unwrap();
            let mut table = EpisodeTable::blank(150, 1);
            for first in (0..150).step_by(chunk_size).rev() {
                table.paste(
                    first,
                    &simulator.run(&JOB.part(first as u32, chunk_size as u32), &mut drop).unwrap(),
                );
            }
            assert_eq!(table, whole, "{name} on {lanes} lanes");
        }
    }
}

#[test]
fn gpu_batch_sizes_change_no_bit() {
    let mut runner = Runner::gpu(&fixture_agent("onnx/beta_pendulum.onnx", &PolicyOptions::default()));
    let whole = runner.run(&JOB).unwrap();
    if let Runner::Gpu(program) = &mut runner {
        program.batch = 37;
    }
    assert_eq!(runner.run(&JOB).unwrap(), whole);
}

#[test]
fn a_replay_reproduces_its_stored_return_on_either_backend() {
    for (name, runtime) in POLICIES {
        for mut runner in
            Runner::all(&fixture_agent(name, &PolicyOptions { runtime, ..PolicyOptions::default() }))
        {
            let table = runner.run(&JOB).unwrap();
            for episode in [0, 77, 149] {
                let trace = runner.replay(&JOB.part(episode as u32, 1));
                assert_eq!(
                    (trace.total_return, trace.steps() as u32),
                    (table.returns[episode], table.lengths[episode]),
                    "{name}"
                );
                assert_eq!(trace.states[0].values.len(), trace.steps() + 1);
                assert!(
                    (trace.cumulative_rewards()[trace.steps()] - trace.total_return).abs() < 0.01,
                    "{name}"
                );
            }
        }
    }
}
