//! Tables of scores, and their statistics against rliable's.

use episcope_core::setting::SettingValues;
use episcope_core::suite::result_csv::{self, Accumulator};
use episcope_core::suite::{Aggregate, Aggregated, Analysis, Cell, ScoreTable, Spread, analyse};
use episcope_envs::foreign::is_solved_if_paid;
use episcope_records::InputFile;
use episcope_testing::{assert_close, fixture, items, numbers, read_json, reference};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

/// Metrics, each with its spread.
type Rows = Vec<(&'static str, Option<Spread>)>;

fn statistics(files: &[InputFile], answers: &SettingValues) -> Analysis {
    let analysis = analyse(Vec::new(), &open_all(files).scores, answers, is_solved_if_paid);
    assert_eq!(analysis.error, None);
    analysis
}

fn check(ours: Aggregated, theirs: &[f64], tolerance: f64, what: &str) {
    assert_close(&[ours.value], &theirs[..1], 1e-9, what);
    assert_close(&<[f64; 2]>::from(ours.bootstrap.unwrap()), &theirs[1..], tolerance, what);
}

fn four(all: &Aggregate) -> [(&'static str, Aggregated); 4] {
    [
        ("iqm", all.iqm),
        ("median", all.median),
        ("mean", all.mean),
        ("optimality_gap", all.optimality_gap.unwrap()),
    ]
}

#[test]
fn aggregates_match_rliable_with_ties_and_unequal_runs() {
    let files = ["old.csv", "new.csv"].map(|name| files_under(&fixture("scores"), name)).concat();
    let (analysis, expected) =
        (statistics(&files, &SettingValues::default()), read_json(&fixture("scores/expected.json")));
    for (ours, theirs) in analysis.aggregates.iter().zip(items(&expected["methods"])) {
        // With so few, coarse scores, a resampled median moves in steps of 0.025.
        four(ours)
            .into_iter()
            .for_each(|(key, estimate)| check(estimate, &numbers(&theirs[key]), 0.026, key));
    }
    assert_close(
        &[analysis.improvements[0].probability.value],
        &numbers(&expected["new_over_old"]),
        1e-9,
        "improvement",
    );
}

#[test]
fn conformance_of_aggregates() {
    let Some(folder) = reference("statistics") else { return };
    let files = ["sac.csv", "dreamerv3.csv", "tdmpc2.csv"].map(|name| files_under(&folder, name)).concat();
    let (analysis, expected) =
        (statistics(&files, &SettingValues::default()), read_json(&folder.join("expected.json")));
    let flat = |value: &serde_json::Value| [numbers(&value["value"]), numbers(&value["ci95"])].concat();
    assert_eq!((analysis.aggregates.len(), analysis.improvements.len(), analysis.resamples), (3, 3, 20_000));
    for ours in &analysis.aggregates {
        let theirs = &expected["algorithms"][&ours.method];
        four(ours)
            .into_iter()
            .for_each(|(key, estimate)| check(estimate, &flat(&theirs["aggregate"][key]), 0.003, key));
        let profile = &theirs["performance_profile"];
        for (index, tau) in numbers(&profile["tau"]).into_iter().enumerate() {
            let at = analysis
                .thresholds
                .iter()
                .position(|other| *other == tau)
                .unwrap_or_else(|| panic!("no threshold {tau}"));
            let shares = ["fraction_of_runs_above", "fraction_of_task_means_above"]
                .map(|key| numbers(&profile[key])[index]);
            assert_close(&[ours.profile[at].value, ours.profile_of_means[at]], &shares, 1e-9, "profile");
        }
    }
    for pair in &analysis.improvements {
        let key = format!("{}>{}", pair.method, pair.over);
        check(pair.probability, &flat(&expected["probability_of_improvement"][&key]), 0.01, &key);
    }
}

#[test]
fn conformance_of_result_files() {
    let Some(folder) = reference("mazes/results") else { return };
    let check_summary = |name: &str, analysis: &Analysis, rows: &dyn Fn(&Cell) -> Rows| {
        let printed = std::fs::read_to_string(folder.join(name)).unwrap();
        assert_eq!(analysis.cells.len(), 4);
        for (cell, (metric, spread)) in
            analysis.cells.iter().flat_map(|cell| rows(cell).into_iter().map(move |row| (cell, row)))
        {
            let (row, Spread { mean, std, quartiles: [low, middle, high], .. }) =
                (format!("{metric}:{}", cell.task), spread.unwrap());
            assert!(printed.contains(&format!("{row}: {mean:.2} +/- {std:.2}")), "{row}");
            assert!(
                printed.contains(&format!("iq_{row:.24}... | {low:.2}--{middle:.2}--{high:.2}")),
                "{row}"
            );
        }
    };
    let [means, episodes] = ["mean.csv", "episodes.csv"].map(|name| files_under(&folder, name));
    let over_runs = |cell: &Cell| {
        vec![("solved_rate", cell.rate_over_runs), ("test_returns", Some(cell.return_over_runs))]
    };
    let (whole, split) = (SettingValues::default(), SettingValues::default().with("episodes-per-run", 10));
    check_summary("mean-summary.txt", &statistics(&means, &whole), &over_runs);
    check_summary("mean-summary.txt", &statistics(&episodes, &split), &over_runs);
    check_summary("episodes-summary.txt", &statistics(&episodes, &whole), &|cell| {
        vec![("test_returns", cell.return_over_episodes)]
    });
    for (files, layout) in [(&means, Accumulator::Mean), (&episodes, Accumulator::None)] {
        let written = result_csv::write(
            Vec::new(),
            &open_all(files).scores,
            &whole,
            layout,
            "agent",
            is_solved_if_paid,
        )
        .unwrap();
        assert_eq!(written[0].text.as_bytes(), files[0].data.to_vec().unwrap());
    }
}

#[test]
fn a_table_reads_alike_in_each_arrangement() {
    let cells = |content: &str| {
        let analysis = statistics(&[file("ppo.csv", content)], &SettingValues::default());
        analysis.cells.into_iter().map(|cell| (cell.method, cell.task, cell.returns)).collect::<Vec<_>>()
    };
    let expected = [("a", vec![0.5, 1.5]), ("b", vec![2.0, -3.0])]
        .map(|(task, returns)| ("ppo".to_owned(), task.to_owned(), returns));
    for content in [
        "run,a,b\n0,0.5,2\n1,1.5,-3\n",
        ",Seed,a,b\n0,7,0.5,2\n1,9,1.5,-3\n",
        "seed;a;b\r\nfirst;0,5;2\r\nsecond;1,5;-3\r\n",
        "method,seed,a,note,b\nppo,0,0.5,first,2\nppo,1,1.5,again,-3\n",
        "game,seed_1,seed_2\na,0.5,1.5\nb,2,-3\n",
        "algo,env,seed,score\nppo,a,1,0.5\nppo,b,1,2\nppo,a,2,1.5\nppo,b,2,-3\n",
        "\u{feff}\"metric\";\"0\";\"1\"\nsolved_rate:a;;\ntest_returns:a;0,5;1,5\ntest_returns:b;2;-3\n",
    ] {
        assert_eq!(cells(content), expected, "{content}");
    }
    assert!(open_all(&[file("log.csv", "seed,step,reward\n0,1,2\n1,1,3\n")]).scores.is_empty());
}

#[test]
fn namesakes_settings_and_totals_are_told_apart() {
    let names = |files: &[InputFile]| {
        let Analysis { methods, tasks, .. } =
            statistics(files, &SettingValues::default().with("resamples", 100));
        format!("{} on {}", methods.join(", "), tasks.join(", "))
    };
    let namesakes =
        [file("ppo/scores.csv", "seed,Ant\n0,1\n1,2\n"), file("sac/scores.csv", "seed,Ant\n0,3\n1,4\n")];
    assert_eq!(names(&namesakes), "ppo/scores, sac/scores on Ant");
    assert_eq!(names(&[file("a.csv", "seed,lr,wall_clock_s,Ant\n0,0.1,90,1\n1,0.1,91,2\n")]), "a on Ant");
    assert_eq!(
        names(&[file("t.csv", "method,task,seed,score\nA,Ant,0,1\nA,Ant,1,2\nTotal,,,3\n")]),
        "A on Ant"
    );
}

#[test]
fn only_normalised_scores_have_an_optimality_gap() {
    let has_gap = |content: &str, answers: &SettingValues| {
        statistics(&[file("a.csv", content)], answers).aggregates[0].optimality_gap.is_some()
    };
    let (usual, raw) = (SettingValues::default().with("resamples", 100), "run,x\n0,100\n1,300\n");
    assert!(
        !has_gap(raw, &usual) && !has_gap("metric,0,1\nsolved_rate:a,1,0\ntest_returns:a,0.9,0\n", &usual)
    );
    assert!(
        has_gap("run,x\n0,0.1\n1,0.3\n", &usual) && has_gap(raw, &usual.clone().with("score-range", "0:400"))
    );
}

#[test]
fn a_result_file_that_is_cut_or_spoilt_is_refused() {
    for (content, cause) in [
        ("metric,0,1\ntest_returns:a,1,2\ntest_returns:b,1", "cut short"),
        ("metric,0,1\nsolved_rate:a,1,1\n", "cut short"),
        ("metric,0,1\ntest_returns:a,1,oops\n", "no score"),
    ] {
        let errors = episcope_records::open(&[file("r.csv", content)]).errors;
        assert!(errors[0].to_string().contains(cause), "{}", errors[0]);
    }
}

#[test]
fn scores_are_normalised_as_asked() {
    let files = [file("a.csv", "run,x,y\n0,100,-2\n1,300,-1\n")];
    let mean = |name: &str, value: &str| {
        statistics(&files, &SettingValues::default().with(name, value)).aggregates[0].mean.value
    };
    assert_eq!(mean("score-range", "0:400, y=-2:0"), 0.375);
    assert_eq!(mean("score-scale", "min-max"), 0.5);
    let partial = analyse(
        Vec::new(),
        &open_all(&files).scores,
        &SettingValues::default().with("score-range", "x=0:1"),
        is_solved_if_paid,
    );
    assert!(partial.error.unwrap().contains("no range for y") && partial.cells.len() == 2);
    assert!(statistics(&files, &SettingValues::default()).warnings[0].contains("not normalised"));
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_result_file_gives_back_its_numbers(task in "[a-z][a-z,;\" =é]{0,9}[a-z]", values in vec(proptest::num::f64::NORMAL, 1..9), by_run: bool) {
        let runs = (0..values.len()).filter(|_| by_run).map(|run| run.to_string()).collect();
        let rates = if by_run { vec![0.5; values.len()] } else { Vec::new() };
        let tables = [ScoreTable { method: "m".into(), file: "m.csv".into(), runs, tasks: vec![(task, values, rates)] }];
        let layout = if by_run { Accumulator::Mean } else { Accumulator::None };
        let written = result_csv::write(Vec::new(), &tables, &SettingValues::default(), layout, "agent", is_solved_if_paid).unwrap();
        prop_assert_eq!(open_all(&[file("m.csv", &written[0].text)]).scores, tables);
    }

    #[test]
    fn any_table_gives_statistics_or_a_message(content in "(metric,0,1|run,a,b|env,seed,score)(\n(test_returns:a|solved_rate:a|1|x)(,(1|-1e308|1e308|nan|inf|x|)){0,3}){0,4}") {
        let opened = episcope_records::open(&[file("t.csv", content)]);
        let analysis = analyse(Vec::new(), &opened.scores, &SettingValues::default().with("resamples", 100), is_solved_if_paid);
        prop_assert!(analysis.aggregates.iter().all(|all| !all.iqm.value.is_nan()));
    }
}
