//! Landers and walkers: which task a policy gets, and its returns and sweeps against Gymnasium's.
#![allow(clippy::unwrap_used)]

use std::rc::Rc;

use episcope_core::policy::PolicyOptions;
use episcope_engine::Agent;
use episcope_testing::{assert_close, fixture, items, numbers, read_json, reference, text};

use crate::support::{Runner, agent, asked, file, files, job, study};

const LANDER: &str = "bridge/ppo_LunarLander-v3.zip";
const WALKER: &str = "box2d/ppo_BipedalWalker-v3.zip";

fn renamed(path: &str, name: &str) -> Rc<Agent> {
    agent(&[file(name, std::fs::read(fixture(path)).unwrap())], &PolicyOptions::default())
}

#[test]
fn a_lander_and_its_sweep_give_gymnasiums_returns() {
    let (agent, expected) = (renamed(LANDER, "model.zip"), read_json(&fixture("box2d/lander_returns.json")));
    let expected: Vec<_> =
        items(&expected["cases"]).iter().flat_map(|case| numbers(&case["returns"])).collect();
    assert_eq!(agent.env.id, "LunarLander-v3");
    assert_close(&Runner::cpu(&agent).run(&job(&agent, 3)).unwrap().returns, &expected[..3], 1e-6, "returns");

    let sweep = study(&agent, "sweep-range=-10,-7 versus=wind-power versus-range=0,12 points=2 episodes=3");
    let outcomes = Runner::cpu(&agent).study(&sweep).unwrap();
    assert_close(
        &outcomes.iter().map(|outcome| outcome.total_return).collect::<Vec<_>>(),
        &expected,
        1e-6,
        "sweep",
    );
    for (outcome, expected) in outcomes.iter().zip(expected) {
        assert_eq!(sweep.goal.is_met(outcome), expected >= 200.0);
    }
}

#[test]
fn an_old_lander_runs_and_says_so_while_a_walker_in_doubt_asks() {
    let lander = renamed(LANDER, "ppo-LunarLander-v2.zip");
    assert_eq!(lander.env.id, "LunarLander-v3");
    assert!(matches!(&lander.setup.warnings[..], [only] if only.contains("made for LunarLander-v2")));

    for id in ["BipedalWalker-v3", "BipedalWalkerHardcore-v3"] {
        assert_eq!(renamed(WALKER, &format!("{id}.zip")).env.id, id);
    }
    for name in ["model.zip", "ppo-BipedalWalker-v2.zip"] {
        let walker = [file(name, std::fs::read(fixture(WALKER)).unwrap())];
        assert_eq!(asked(&walker, &PolicyOptions::default()), ["env"], "{name}");
    }
}

#[test]
fn conformance_of_the_zoos_agents() {
    let Some(root) = reference("box2d") else { return };
    for case in items(&read_json(&root.join("expected.json"))["agents"]) {
        let path = |path: &str| root.join("agents").join(path);
        let statistics = case["vecnormalize"].as_str().map(path);
        let agent =
            agent(&files(&path(text(&case["path"])), statistics.as_deref()), &PolicyOptions::default());
        let (id, expected) = (text(&case["env_id"]), numbers(&case["returns"]));
        assert_eq!(agent.env.id, id);
        let returns = Runner::cpu(&agent).run(&job(&agent, expected.len())).unwrap().returns;
        let gaps: Vec<_> = returns.iter().zip(expected).map(|(actual, expected)| actual - expected).collect();
        let within = |tolerance: f64| gaps.iter().filter(|gap| gap.abs() <= tolerance).count();
        let mean_gap = (gaps.iter().sum::<f64>() / gaps.len() as f64).abs();
        let holds = match id {
            "LunarLander-v3" => within(1.0) >= 85 && mean_gap <= 0.5,
            "LunarLanderContinuous-v3" => within(0.01) >= 95,
            // Twice the standard error that the reference gives.
            _ => mean_gap <= 24.0,
        };
        assert!(
            holds,
            "{id}: {} within 0.01, {} within 1, mean off by {mean_gap}",
            within(0.01),
            within(1.0)
        );
    }
}

#[test]
fn conformance_of_a_continuous_lander_under_the_plain_name() {
    let Some(path) = reference("box2d/agents/ppo/LunarLanderContinuous-v2_1/LunarLanderContinuous-v2.zip")
    else {
        return;
    };
    let named = [file("ppo-LunarLander-v3.zip", std::fs::read(path).unwrap())];
    assert_eq!(agent(&named, &PolicyOptions::default()).env.id, "LunarLander-v3:continuous=true");
}
