//! Maps and sweeps, against NumPy and between the backends.
#![allow(clippy::unwrap_used)]

use std::rc::Rc;

use episcope_core::policy::PolicyOptions;
use episcope_core::study::Study;
use episcope_engine::{Agent, Simulator};
use episcope_testing::{assert_close, example, fixture, items, numbers, read_json, reference, text};

use crate::support::{Runner, agent, job, read, run_files, study};

fn controller(path: &str) -> Rc<Agent> {
    agent(&run_files(&fixture("controllers"), path), &PolicyOptions::default())
}

fn check_maps_agree(agent: &Rc<Agent>, settings: &str) {
    let map = study(agent, &format!("view=map {settings}"));
    let [cpu, gpu] = [Runner::cpu(agent), Runner::gpu(agent)].map(|mut runner| runner.study(&map).unwrap());
    let agreeing = cpu.iter().zip(&gpu).filter(|(a, b)| map.goal.is_met(a) == map.goal.is_met(b)).count();
    assert!(agreeing * 100 >= cpu.len() * 99, "{}: {agreeing} of {}", agent.env.id, cpu.len());
    assert!(cpu.iter().any(|outcome| map.goal.is_met(outcome)), "{}", agent.env.id);
}

#[test]
fn maps_agree_between_the_backends() {
    check_maps_agree(&controller("ren/checkpoint_000010/checkpoint-10"), "resolution=24");
    check_maps_agree(
        &agent(&[read(&example("ars_MountainCarContinuous-v0.onnx"))], &PolicyOptions::default()),
        "resolution=16 length=60",
    );
}

#[test]
fn conformance_of_maps_between_the_backends() {
    let Some(root) = reference("control") else { return };
    for run in ["ren", "rnn", "ren_learned"] {
        check_maps_agree(
            &agent(&run_files(&root, &format!("{run}/state_dict.pt")), &PolicyOptions::default()),
            "resolution=24",
        );
    }
}

#[test]
fn settling_mass_and_delay_match_numpy() {
    for case in items(&read_json(&fixture("controllers/expected.json"))["controllers"]) {
        let (path, agent) = (text(&case["path"]), controller(text(&case["path"])));
        let map = study(&agent, "view=map resolution=5 tolerance=0.001");
        let sweep = study(
            &agent,
            "view=sweep sweep-range=0.1,0.2 versus=delay versus-range=0,2 points=2 episodes=1 length=20 verdict=target failure-rule=false",
        );
        let sweep = Study {
            start: Some(numbers(&case["heavy_and_late"]["start"])),
            detail: episcope_core::study::Detail::FinalState,
            ..sweep
        };
        for mut runner in Runner::all(&agent) {
            let settling = |outcome| map.goal.settling_steps(outcome).map_or(201.0, f64::from);
            let outcomes = runner.study(&map).unwrap();
            assert_close(
                &outcomes.iter().map(settling).collect::<Vec<_>>(),
                &numbers(&case["last_away"]),
                1.0,
                path,
            );
            let last = runner.study(&sweep).unwrap().pop().unwrap();
            assert_close(&last.final_state, &numbers(&case["heavy_and_late"]["final_state"]), 2e-3, path);
        }
    }
}

#[test]
fn a_sweep_is_the_evaluation_at_its_nominal_point_and_noise_is_one_stream() {
    let agent = controller("rnn/weights.pt");
    let sweep = study(&agent, "view=sweep sweep=noise sweep-range=0,0.02 points=2 episodes=8");
    let returns = |runner: &mut Runner| {
        runner.study(&sweep).unwrap().iter().map(|outcome| outcome.total_return).collect::<Vec<_>>()
    };
    let cpu = returns(&mut Runner::cpu(&agent));
    assert_eq!(cpu[..8], Runner::cpu(&agent).run(&job(&agent, 8)).unwrap().returns);
    assert!(cpu[..8].iter().zip(&cpu[8..]).all(|(quiet, noisy)| (quiet - noisy).abs() > 0.1));
    assert_close(&returns(&mut Runner::gpu(&agent)), &cpu, 0.02, "GPU");
}

#[test]
fn a_fate_depends_neither_on_its_neighbours_nor_on_the_order() {
    let agent = controller("ren/checkpoint_000010/checkpoint-10");
    let map = study(&agent, "view=map resolution=9");
    let (all, order) = (Runner::cpu(&agent).study(&map).unwrap(), map.coarse_to_fine());
    let alone = Simulator::new(agent, 1).unwrap().study(&map, &order).unwrap();
    assert_eq!((order.len(), &order[..4]), (81, &[0, 8, 72, 80][..]));
    assert!(order.iter().zip(&alone).all(|(&trial, outcome)| all[trial as usize] == *outcome));
}

#[test]
fn every_plant_moves_alike_on_both_backends() {
    use episcope_saved::envelope::{POLICY, seal};
    use episcope_saved::packed::{Policy, Tensor, Weights};
    for env in episcope_envs::all().iter().filter(|env| env.is_studied_first()) {
        let (inputs, outputs) = (env.observation_space.flat_len(), env.actions.len());
        let values = (0..inputs * outputs).map(|index| (index % 3) as f32 * 0.3 - 0.4).collect();
        let tensors =
            vec![Tensor { name: "fc.weight".into(), shape: vec![outputs as u64, inputs as u64], values }];
        let weights = Weights::Checkpoint { family: "mlp".into(), facts: Vec::new(), tensors };
        let policy = Policy {
            hash: String::new(),
            name_hints: String::new(),
            weights,
            statistics: None,
            config: (None, None, Vec::new()),
        };
        let files = [crate::support::file("linear", seal(POLICY, &policy).unwrap())];
        let agent = agent(&files, &PolicyOptions { env: Some(env.id.clone()), ..PolicyOptions::default() });
        let comparison = study(&agent, "view=comparison episodes=2 length=8");
        let [cpu, gpu] =
            [Runner::cpu(&agent), Runner::gpu(&agent)].map(|mut runner| runner.study(&comparison).unwrap());
        for (cpu, gpu) in cpu.iter().zip(gpu) {
            assert_close(&gpu.final_state, &cpu.final_state, 1e-4, &env.id);
            assert_close(&[gpu.total_return], &[cpu.total_return], 2e-3, &env.id);
        }
    }
}
