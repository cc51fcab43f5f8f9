//! A training script's printed lines.

use episcope_core::log::TrainingRun;
use episcope_records::open;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{assert_says, curve, file, only_run, open_all, return_points};

const EPISODES: [(f64, f64); 4] = [(10.0, 21.0), (20.0, -3.5), (30.0, 140.25), (40.0, 0.0)];

/// In the pattern, `{e}` is the episode and `{r}` its reward.
fn printed(pattern: &str) -> String {
    let line = |(episode, reward): (f64, f64)| {
        pattern.replace("{e}", &episode.to_string()).replace("{r}", &format!("{reward:?}")) + "\n"
    };
    EPISODES.map(line).concat()
}

fn run_of(text: &str) -> TrainingRun {
    only_run(&[file("train.log", text)])
}

#[test]
fn each_way_to_print_an_episode_gives_its_reward() {
    let mut misread = Vec::new();
    for (pattern, name) in [
        ("Episode {e}, Reward: {r}", "Reward"),
        ("episode {e} reward {r} epsilon 0.97", "reward"),
        ("Episode {e}/500 | reward={r} | eps=0.9 | loss=nan", "reward"),
        ("Episode {e} of 500 - Total Reward: {r} - Steps: 1,234", "Total Reward"),
        ("Episode [{e}/500] Return {r}", "Return"),
        ("Episode #{e}: total reward = {r}.", "total reward"),
        ("Ep{e} score:{r}", "score"),
        ("Episode {e}: {r}", "value"),
        ("Episode {e} - {r}", "value"),
        ("Episode {e}  Reward - {r}", "Reward"),
        ("Reward for episode {e} is {r}", "Reward"),
        ("Total reward in episode {e}: {r}", "Total reward"),
        ("EP {e} R:{r} eps:0.5", "R"),
        ("Episode {e} | Agent 1 reward: {r} | Agent 2 reward: 5", "Agent 1 reward"),
        ("episode: {e}/1000, score: {r}, e: 0.97", "score"),
        ("episode  {e} score {r} average score 3.2", "score"),
        ("\rEpisode {e}\tAverage Score: {r}\rEpisode {e}\tAverage Score: {r}", "Average Score"),
        ("Episode\t{e}\tReward\t{r}", "Reward"),
        ("Episode {e} finished after 17 timesteps with reward {r}", "reward"),
        ("Episode {e} finished with a score of {r} in 2.5s", "score"),
        ("Episode {e}, 17 steps, reward {r}", "reward"),
        ("Episode * {e} * Avg Reward is ==> {r}", "Avg Reward"),
        ("running reward: {r} at episode {e}", "running reward"),
        ("# of episode :{e}, avg score : {r}", "avg score"),
        ("n_episode :{e}, score : {r}, n_buffer : 196, eps : 7.9%", "score"),
        ("Total T: 1000 Episode Num: {e} Episode T: 200 Reward: {r}", "Reward"),
        ("Episode {e}, Avg reward (last 100): {r}", "Avg reward (last 100)"),
        ("Episode {e}, mean reward over last 100 episodes: {r}", "mean reward over last 100 episodes"),
        ("Episode {e} | 100-episode return: {r} +/- 3.5 | time 12:34", "100-episode return"),
        ("Game {e} Score {r} Record: 150", "Score"),
        ("Iteration {e}: mean_reward={r} ± 2.0 (17.5)", "mean_reward"),
        ("[{e}/500] reward {r}", "reward"),
        ("global_step={e}, episodic_return=[{r}]\nSPS: 1200", "episodic_return"),
        ("{'episode': {e}, 'reward': np.float64({r}), 'state': array([1., 2.])}", "reward"),
        ("Episode {e} Reward tensor([{r}], device='cuda:0') Loss tensor(0.5, grad_fn=<Mean>)", "Reward"),
        ("INFO:root:Episode {e}, Reward: {r}", "Reward"),
        ("[INFO] Episode {e}, Reward: {r}", "Reward"),
        ("[2026-01-31 10:00:{e},123][__main__][INFO] - Episode {e}: reward={r}", "reward"),
        ("2026-01-31 10:00:{e}.123 | INFO     | __main__:train:42 - Episode {e} reward {r}", "reward"),
        ("Jan 31 10:00:{e} \x1b[1;32mEpisode {e}\x1b[0m, Reward: \x1b[33m{r}\x1b[0m", "Reward"),
        (
            " 10%|█   | {e}/500 [00:01<00:09, 9.5it/s, reward=7]\r 10%|█ | 1/5 [00:01<00:09, 9.5it/s]Episode {e} reward {r}",
            "reward",
        ),
        ("===== Episode {e} =====\nSteps: 17\nReward: {r}\nEpsilon: 0.5\n", "Reward"),
        (
            "Episode {e} Step 1 Reward 1\nEpisode {e} Step 2 Reward 1\nEpisode {e} Total reward {r}",
            "Total reward",
        ),
        ("Step 1, Reward: 1.0\nStep 2, Reward: 1.0\nEpisode {e}, Total reward: {r}", "Total reward"),
        ("Episode {e}, Reward: {r}, Result: win\nSaved model to /home/ada/run_3/ckpt_{e}.pt", "Reward"),
    ] {
        let opened = open(&[
            file("train.log", format!("Using device: cpu\nlr: 0.001\n{}Done in 3 min.\n", printed(pattern))),
            file("bare.txt", printed(pattern)),
        ]);
        let is_right =
            |run: &TrainingRun| run.return_series.as_deref() == Some(name) && return_points(run) == EPISODES;
        if opened.logs.len() != 2 || !opened.logs.iter().all(is_right) {
            misread.push(format!(
                "{pattern:?}: {:?}",
                opened.logs.iter().map(|run| (&run.return_series, &run.blocks)).next()
            ));
        }
    }
    assert!(misread.is_empty(), "{}", misread.join("\n"));
}

#[test]
fn evaluations_are_never_pooled_with_training() {
    for (pattern, name) in [
        ("Eval Episode {e}, Reward: 500", "Reward (Eval)"),
        ("[test] Episode {e}, Reward: 500", "Reward (test)"),
        ("Episode {e}, Reward: 500 (evaluation)", "Reward (evaluation)"),
        ("Episode {e}, Eval Reward: 500", "Eval Reward"),
        ("Eval reward: 500", "Eval reward"),
        ("Testing...\nEpisode 1, Reward: 500\nEpisode 2, Reward: 500", "Reward (test)"),
    ] {
        let run = run_of(&printed(&format!("Episode {{e}}, Reward: {{r}}\n{pattern}")));
        assert_eq!(return_points(&run), EPISODES, "{pattern}");
        assert!(curve(&run, name).points().all(|(_, reward)| reward == 500.0), "{pattern}");
    }
}

#[test]
fn seeds_are_runs() {
    let lines = printed("Episode {e}, Reward: {r}");
    let inline = [0, 1].map(|seed| printed(&format!("Seed {seed} | Episode {{e}} | Reward {{r}}"))).concat();
    for text in [format!("Training with seed 0\n{lines}Training with seed 1\n{lines}"), inline] {
        let runs = open_all(&[file("train.log", text)]).logs;
        assert_eq!(runs.iter().map(return_points).collect::<Vec<_>>(), [EPISODES; 2]);
        assert_eq!(runs[0].group, runs[1].group);
    }
}

#[test]
fn lines_without_a_counter_or_in_another_language_go_by_row() {
    let lengths = run_of(
        "Episode finished after 12 timesteps\nEpisode finished after 30 timesteps\nEpisode finished after 17 timesteps\n",
    );
    assert_eq!(return_points(&lengths), [(0.0, 12.0), (1.0, 30.0), (2.0, 17.0)]);
    let alike = run_of(
        "Reward: 9, Steps: 9\nReward: 500, Steps: 500\nReward: 500, Steps: 500\nReward: 7, Steps: 7\n",
    );
    assert_eq!(return_points(&alike), [(0.0, 9.0), (1.0, 500.0), (2.0, 500.0), (3.0, 7.0)]);
    let spanish: String =
        (1..=5).map(|number| format!("Episodio {number}; Recompensa: {number},5\n")).collect();
    assert_eq!(run_of(&spanish).find("Recompensa").unwrap().1.values, [1.5, 2.5, 3.5, 4.5, 5.5]);
}

#[test]
fn a_cut_last_line_and_remarks_are_counted() {
    let run = run_of(
        &(printed("Episode {e}, Reward: {r}, Epsilon: 0.5")
            + "Solved in 4 episodes!\nSaved.\nEpisode 50, Reward: 2"),
    );
    assert_eq!(return_points(&run), EPISODES);
    assert_eq!(run.series_names().collect::<Vec<_>>(), ["Reward", "Epsilon"]);
    assert_says(&run.warnings, "lines unlike the others");
}

#[test]
fn tables_code_and_settings_are_left_to_their_readers() {
    let table = run_of(&format!("method,episode,reward\n{}", printed("run 1,{e},{r}")));
    assert_eq!((&*table.writer, return_points(&table)), ("table", EPISODES.into()));
    let tabbed = run_of(&format!("step\tmethod\treward\n{}", printed("{e}\tppo\t{r}")));
    assert_eq!((tabbed.return_series.as_deref(), return_points(&tabbed)), (Some("reward"), EPISODES.into()));
    for (path, text) in [
        ("train.py", printed("# Episode {e}, Reward: {r}")),
        ("notes.txt", "episodes: 500\nmax_steps: 200\nreward_scale: 0.1\ngamma: 0.99\n".into()),
        ("requirements.txt", "gym==0.26.2\nnumpy==1.26.4\ntorch>=2.1\nrich==13\ntqdm==4\nsix==1\n".into()),
    ] {
        assert!(open(&[file(path, text)]).logs.is_empty(), "{path}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(20), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_remark_is_survived_and_any_number_comes_back(
        remarks in prop::collection::vec("(episode|ep|reward|last|after|seed|eval|é|奖|−|±|\\+/-|tensor|it/s|\x1b|[0-9]{1,4}|[ ,.:=/@()\\[\\]~*e_-]){0,24}", 8),
        reward in prop::num::f64::NORMAL,
    ) {
        drop(open(&[file("train.log", remarks.join("\n")), file("after.log", printed("Episode {e}, Reward: {r}") + &remarks.join("\n"))]));
        let run = run_of(&printed(&format!("Episode {{e}}, Reward: {reward:?}, Epsilon: 0.5")));
        prop_assert_eq!(return_points(&run)[3], (40.0, reward));
    }
}
