//! Compares with what the Python libraries read from the reference files.

use episcope_core::rollout::FrameSize;
use episcope_records::inspect;
use episcope_testing::{assert_close, numbers, read_json, reference};

use crate::support::{files_under, only_rollout, open_all};

#[track_caller]
fn assert_same(actual: &serde_json::Value, expected: &serde_json::Value, what: &str) {
    if let Some(entries) = expected.as_object() {
        return entries
            .iter()
            .for_each(|(key, value)| assert_same(&actual[key], value, &format!("{what} {key}")));
    }
    if expected.is_string() {
        return assert_eq!(actual, expected, "{what}");
    }
    let (actual, expected) = (numbers(actual), numbers(expected));
    let agree = actual.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 1e-6 * b.abs());
    assert!(agree && actual.len() == expected.len(), "{what}: {actual:?}, expected {expected:?}");
}

#[test]
fn every_file_matches_alone_and_in_its_folder() {
    let Some(root) = reference("files") else { return };
    let expected = read_json(&root.join("expected.json"));
    let report = |files: &[_]| serde_json::to_value(inspect(&open_all(files))).unwrap()["files"].take();
    let together = report(&[files_under(&root, "logs"), files_under(&root, "rollouts")].concat());
    assert_eq!(together.as_object().unwrap().len(), expected.as_object().unwrap().len());
    assert_same(&together, &expected, "together");
    for (path, expected) in expected.as_object().unwrap() {
        assert_same(&report(&files_under(&root, path))[path], expected, path);
    }
}

#[test]
fn every_writer_gives_its_return_against_its_steps() {
    let Some(root) = reference("files/logs") else { return };
    for (folder, runs, series, steps) in [
        ("baselines", 1, "eprewmean", "misc/total_timesteps"),
        ("garage", 1, "Evaluation/AverageReturn", "TotalEnvSteps"),
        ("rlkit", 1, "evaluation/Average Returns", "exploration/num steps total"),
        ("rllib-impala-pong", 1, "episode_reward_mean", "timesteps_total"),
        ("sb3-logger", 1, "rollout/ep_rew_mean", "time/total_timesteps"),
        ("sb3-ppo-cartpole", 1, "r", "timesteps"),
        ("seeds-in-one-table", 3, "reward", "step"),
        ("spinningup", 1, "AverageEpRet", "TotalEnvInteracts"),
        ("tensorboard-export", 1, "rollout_ep_rew_mean", "Step"),
        ("tensorboard-torch", 1, "charts/episodic_return", "step"),
        ("torchbeast", 1, "mean_episode_return", "step"),
        ("wandb/chart_export.csv", 2, "charts/episodic_return", "global_step"),
        ("wandb/history.csv", 1, "eval/reward/episode_reward_mean", "counters/total_frames"),
    ] {
        let logs = open_all(&files_under(&root, folder)).logs;
        assert_eq!(logs.len(), runs, "{folder}");
        assert_eq!(logs[0].return_series.as_deref(), Some(series));
        assert_eq!(logs[0].find(series).unwrap().0.steps.as_ref().unwrap().name, steps);
    }
    assert!(open_all(&files_under(&root, "torchbeast")).logs[0].find("learner_queue_size").is_some());
}

#[test]
fn every_rollout_gives_a_trace_of_each_episode() {
    let Some(root) = reference("files") else { return };
    for rollout in open_all(&files_under(&root, "rollouts")).rollouts {
        let (path, table) = (&rollout.info().path, &rollout.episodes().all);
        for episode in 0..table.len() {
            let trace = rollout.trace(episode).unwrap();
            assert_eq!(trace.cumulative_rewards().last(), Some(&table.returns[episode]), "{path}");
            assert_eq!(trace.actions[0].values.len(), table.lengths[episode] as usize, "{path}");
            assert!(!trace.states.is_empty() || rollout.frame(0, episode, 0).is_ok(), "{path}");
            rollout.extras(episode).unwrap();
        }
    }
}

#[test]
fn the_car_rollouts_give_their_scores_actions_and_frames() {
    let Some(root) = reference("car-racing") else { return };
    let all = read_json(&root.join("expected.json"));
    for name in ["rollout_beta_101", "rollout_normal_10", "rollout_normal_10_legacy"] {
        let expected = &all[name.trim_end_matches("_legacy")];
        let rollout = only_rollout(&files_under(&root, &format!("{name}.pt")));
        let (trace, scores) = (rollout.trace(0).unwrap(), numbers(&expected["scr"]));
        assert_close(&trace.cumulative_rewards()[1..], &scores, 1e-9, name);
        assert_close(&rollout.extras(0).unwrap()[0].values, &scores, 0.0, name);
        assert_eq!(rollout.table().len(), 1);
        assert_eq!(
            rollout.info().frames[1].size,
            FrameSize { width: 84, height: 84, channels: 1, planes: 4 }
        );
        let sum = |pixels: &[u8]| pixels.iter().map(|&pixel| f64::from(pixel)).sum::<f64>();
        for step in 0..scores.len() {
            let action: Vec<f64> = trace.actions.iter().map(|channel| channel.values[step]).collect();
            assert_close(&action, &numbers(&expected["action"][step]), 0.0, name);
            assert_eq!(
                [sum(&rollout.frame(0, 0, step).unwrap().pixels)],
                *numbers(&expected["obs_sum"][step])
            );
            let stack = rollout.frame(1, 0, step).unwrap();
            let planes = || (0..4).map(|index| stack.plane(index).unwrap());
            assert_eq!(
                planes().map(sum).collect::<Vec<_>>(),
                numbers(&expected["obs_pth_channel_sums"][step])
            );
            let centres: Vec<u8> = planes().map(|plane| plane[40 * 84 + 42]).collect();
            assert_close(&centres, &numbers(&expected["obs_pth_row40_col42"][step]), 0.0, name);
        }
    }
}

#[test]
fn the_car_policies_are_not_taken_for_logs() {
    let Some(root) = reference("car-racing") else { return };
    let opened = episcope_records::open(&files_under(&root, "policy_beta_random.pt"));
    assert!(opened.skipped[0].to_string().contains("weights of a network"));
}
