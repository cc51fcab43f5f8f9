//! Sampled actions against distributions recorded from Stable-Baselines3 and torch.

use episcope_core::policy::{HeadKind, PolicyOptions};
use episcope_core::request::Actions;
use episcope_testing::{fixture, floats, items, numbers, read_json, text};

use crate::support::{Runner, agent, files, fixture_agent};

const SAMPLES: usize = 20_000;
/// A Kolmogorov-Smirnov distance that chance exceeds about once in 10,000 at these sample sizes.
const TOLERANCE: f64 = 0.0165;

#[test]
fn sampled_actions_follow_the_recorded_distributions_on_both_backends() {
    for case in items(&read_json(&fixture("policies/sampling.json"))["cases"]) {
        let name = text(&case["path"]);
        let path = fixture("policies").join(name);
        let statistics =
            path.with_file_name(format!("{}_vecnormalize.pkl", path.file_stem().unwrap().display()));
        let options = PolicyOptions {
            head: name.contains("onnx/squashed").then_some(HeadKind::SquashedGaussian),
            ..PolicyOptions::default()
        };
        for mut runner in
            Runner::all(&agent(&files(&path, statistics.exists().then_some(&statistics)), &options))
        {
            let actions = runner.probe(vec![floats(&case["obs"]); SAMPLES], false, true).actions.concat();
            let share = |holds: &dyn Fn(f64) -> bool| {
                actions.iter().filter(|&&action| holds(action.into())).count() as f64 / SAMPLES as f64
            };
            if case["quantiles"].is_null() {
                for (choice, expected) in numbers(&case["frequencies"]).into_iter().enumerate() {
                    assert!(
                        (share(&|action| action == choice as f64) - expected).abs() < TOLERANCE,
                        "{name}: action {choice}"
                    );
                }
                continue;
            }
            for (index, quantile) in numbers(&case["quantiles"]).into_iter().enumerate() {
                // Clipping piles actions up on a bound, so a quantile stands for a range of probabilities.
                let (below, up_to) =
                    (share(&|action| action < quantile - 1e-5), share(&|action| action <= quantile + 1e-5));
                let probability = (index + 1) as f64 * 0.005;
                assert!(
                    (below - TOLERANCE..up_to + TOLERANCE).contains(&probability),
                    "{name}: {probability} against {below}"
                );
            }
        }
    }
}

#[test]
fn a_policy_with_nothing_to_sample_says_so() {
    let agent = fixture_agent("sb3/td3_Pendulum-v1.zip", &PolicyOptions::default());
    assert_eq!(agent.setup.sampling, None);
    assert_eq!(agent.setup.check(Actions::Greedy), Ok(Vec::new()));
    assert!(
        agent.setup.check(Actions::Sampled).is_ok_and(|warnings| warnings[0].contains("nothing to sample"))
    );
}
