//! Differences between methods and intervals over runs, against SciPy and statsmodels; best checkpoints and curves.
#![allow(clippy::unwrap_used)]

use episcope_core::request::Job;
use episcope_core::setting::SettingValues;
use episcope_core::suite::{Analysis, CheckpointId, Estimate, Retest, Score, analyse};
use episcope_testing::{assert_close, fixture, items, numbers, read_json, text};
use serde_json::Value;

const JOB: Job = Job { first_seed: 0, episodes: 10, horizon: 9, stochastic: false };

fn runs(method: &str, task: &str, values: &[f64]) -> Vec<Score> {
    let score = |(run, &value): (usize, &f64)| Score {
        place: CheckpointId {
            method: method.into(),
            run: format!("{method}{run}"),
            ..CheckpointId::default()
        },
        task: task.into(),
        value,
        ..Score::default()
    };
    values.iter().enumerate().map(score).collect()
}

fn analysed(scores: Vec<Score>) -> Analysis {
    analyse(scores, &[], &SettingValues::default().with("resamples", 100), |_| false)
}

fn compared(first: &[f64], second: &[f64]) -> Analysis {
    analysed([runs("a", "T", first), runs("b", "T", second)].concat())
}

fn scores_of(cell: &Value) -> Vec<Score> {
    runs(text(&cell["method"]), text(&cell["task"]), &numbers(&cell["scores"]))
}

fn ends(interval: Option<(f64, f64)>) -> [f64; 2] {
    interval.unwrap().into()
}

#[test]
fn differences_are_welchs_with_holms_correction() {
    let expected = read_json(&fixture("differences.json"));
    let analysis = analysed(items(&expected["cells"]).iter().flat_map(scores_of).collect());
    for theirs in items(&expected["cells"]) {
        let ours = analysis.cell(text(&theirs["method"]), text(&theirs["task"])).unwrap().return_over_runs;
        assert_close(&[ours.sample_std.unwrap()], &numbers(&theirs["sample_std"]), 1e-9, "deviation");
        assert_close(&ends(ours.ci95), &numbers(&theirs["ci95"]), 1e-7, "interval");
    }
    assert_eq!(analysis.differences.len(), 6);
    for (ours, theirs) in analysis.differences.iter().zip(items(&expected["differences"])) {
        assert_eq!(
            [&ours.task, &ours.method, &ours.over],
            ["task", "method", "over"].map(|key| text(&theirs[key]))
        );
        let (value, [low, high]) = (ours.difference.value, ends(ours.difference.ci95));
        assert_close(&[value, low, high], &numbers(&theirs["difference"]), 1e-7, "difference");
        let p = [numbers(&theirs["p"]), numbers(&theirs["p_adjusted"])].concat();
        assert_close(&[ours.p.unwrap(), ours.p_adjusted.unwrap()], &p, 1e-9, "p");
        assert_eq!(ours.established, theirs["established"]);
        assert!(ours.sentence.contains("corrected for 6 comparisons"), "{}", ours.sentence);
        match theirs["runs_needed"].as_u64().filter(|_| !ours.established) {
            Some(needed) => assert!(ours.runs_needed.unwrap().abs_diff(needed as usize) <= 1, "{ours:?}"),
            None => assert_eq!(ours.runs_needed, None),
        }
    }
}

#[test]
fn on_one_task_the_intervals_are_the_textbooks() {
    let expected = read_json(&fixture("differences.json"));
    let analysis = analysed(scores_of(&expected["cells"][2]));
    let (all, theirs) = (&analysis.aggregates[0], &expected["c_on_reach"]);
    assert_close(&ends(all.mean.ci95), &numbers(&expected["cells"][2]["ci95"]), 1e-7, "mean");
    // SciPy scales the winsorised variance by n / h², and Yuen, as here, by (n − 1) / h(h − 1).
    let yuen = numbers(&theirs["iqm"])
        .into_iter()
        .map(|end| (end - all.iqm.value) * (0.95f64 / 0.9).sqrt() + all.iqm.value);
    assert_close(&ends(all.iqm.ci95), &yuen.collect::<Vec<_>>(), 1e-7, "IQM");
    let at = analysis.thresholds.iter().position(|tau| *tau == 150.0).unwrap();
    assert_close(&ends(all.profile[at].ci95), &numbers(&theirs["above_150"]), 1e-9, "profile");
    assert_eq!(all.optimality_gap, None);
}

#[test]
fn runs_without_spread_have_no_interval_and_a_permutation_test() {
    let expected = read_json(&fixture("differences.json"));
    let four = &compared(&[1.0; 4], &[0.0; 5]).differences[0];
    assert_close(&[four.p.unwrap()], &numbers(&expected["p_of_four_ones_and_five_zeros"]), 1e-12, "p");
    assert!(four.established && four.difference.ci95.is_none());
    let three = compared(&[1.0; 3], &[0.0; 3]);
    assert_eq!((three.differences[0].runs_needed, three.cells[0].return_over_runs.ci95), (Some(4), None));
    assert_eq!(
        compared(&[500.0; 3], &[500.0; 3]).differences[0].sentence,
        "a scores the same as b (3 runs each). No difference is established."
    );
}

#[test]
fn three_runs_that_all_win_do_not_settle_the_probability_of_improvement() {
    let probability = compared(&[4.0, 5.0, 6.0], &[1.0, 2.0, 3.0]).improvements[0].probability;
    let [low, high] = ends(probability.ci95);
    assert!(probability.value == 0.0 && low == 0.0 && high > 0.5, "{probability:?}");
}

#[test]
fn a_single_run_or_another_horizon_establishes_nothing() {
    let single = &compared(&[900.0], &[1.0, 2.0, 3.0]).differences[0];
    assert!(!single.established && single.p.is_none() && single.sentence.contains("at least two runs"));
    let played = |method, horizon| {
        let own = runs(method, "T", &[f64::from(horizon), f64::from(horizon) - 1.0]);
        own.into_iter().map(move |score| Score { job: Some(Job { horizon, ..JOB }), ..score })
    };
    assert_eq!(analysed(played("a", 9).chain(played("b", 900)).collect()).differences, []);
}

#[test]
fn the_best_checkpoint_and_its_retest_stay_out_of_the_table_and_the_curve() {
    let checkpoint = |run: &str, name: &str, step, value| Score {
        place: CheckpointId {
            method: "m".into(),
            run: run.into(),
            checkpoint: name.into(),
            step: Some(step),
        },
        task: "T".into(),
        value,
        job: Some(JOB),
        retest: Some(Retest { first_seed: 10, episodes: 10, mean: value - 1.0, ci95: None }),
        ..Score::default()
    };
    let analysis = analysed(vec![
        checkpoint("x", "ppo_10_steps", 10, 1.0),
        checkpoint("x", "ppo_20_steps", 20, 9.0),
        checkpoint("x", "ppo_30_steps", 30, 5.0),
        checkpoint("x", "final_model", 30, 5.0),
        checkpoint("y", "ppo_10_steps", 10, 3.0),
        checkpoint("y", "best_model", 20, 21.0),
        checkpoint("y", "final_model", 30, 7.0),
    ]);
    let best = &analysis.best[0];
    let picked: Vec<_> = best.runs.iter().map(|run| (run.checkpoint.as_str(), run.among)).collect();
    assert_eq!(picked, [("ppo_20_steps", 4), ("best_model", 3)]);
    assert_eq!((best.picked_at, best.retest.unwrap().value), (15.0, 14.0));
    assert_eq!(analysis.cells[0].returns, [5.0, 7.0]);
    let curve = &analysis.method_curves[0];
    let means: Vec<_> = curve.returns.iter().map(|&Estimate { value, .. }| value).collect();
    assert_eq!(
        (&curve.steps[..], &means[..], &curve.runs[..]),
        (&[10, 20, 30][..], &[2.0, 7.0, 6.0][..], &[2; 3][..])
    );
}
