//! ONNX policies that take the previous action and reward, against ONNX Runtime in Gymnasium.

use episcope_core::policy::{PolicyOptions, Runtime};
use episcope_core::request::Job;
use episcope_testing::{assert_close, fixture, items, numbers, read_json, text};

use crate::support::{Runner, agent, answering, job, read, try_agent};

#[test]
fn the_previous_action_and_reward_reach_every_runtime() {
    let expected = read_json(&fixture("feedback/expected.json"));
    for case in items(&expected["cases"]) {
        let (name, files) = (text(&case["path"]), [read(&fixture("feedback").join(text(&case["path"])))]);
        for runtime in [None, Some(Runtime::Tract)] {
            let options = answering(&format!("previous-action={}", text(&case["previous"])));
            let agent =
                agent(&files, &PolicyOptions { env: Some(text(&case["env"]).into()), runtime, ..options });
            assert_eq!(
                agent.network.is_some(),
                runtime.is_none() && name != "index.onnx",
                "{name}: {:?}",
                agent.setup.runtime
            );
            let job = Job { horizon: numbers(&expected["steps"])[0] as u32, ..job(&agent, 3) };
            for mut runner in Runner::all(&agent) {
                let returns = runner.run(&job).expect("it runs").returns;
                for (seed, episode) in items(&case["episodes"]).iter().enumerate() {
                    let mut actions = runner.replay(&job.part(seed as u32, 1)).actions.remove(0).values;
                    actions.iter_mut().for_each(|action| *action = action.clamp(-2.0, 2.0));
                    assert_close(&actions, &numbers(&episode["actions"]), 0.01, name);
                    assert_close(&returns[seed..=seed], &numbers(&episode["return"]), 0.02, name);
                }
            }
        }
    }
}

#[test]
fn a_policy_whose_environment_does_not_fit_is_refused() {
    let options = PolicyOptions { env: Some("CartPole-v1".into()), ..PolicyOptions::default() };
    let refusal = try_agent(&[read(&fixture("feedback/one_hot.onnx"))], &options).err();
    assert!(refusal.is_some_and(|why| why.contains("does not fit")));
}
