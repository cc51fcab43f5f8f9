//! Q-tables and networks on tasks with few states, against NumPy on Gymnasium.

use episcope_core::exact::Exact;
use episcope_core::question::Question;
use episcope_testing::{assert_close, fixture, items, numbers, read_json, text};
use episcope_workspace::{File, LinkContents, Options};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::support::*;

fn file(path: &str) -> File {
    named(&fixture("toy_text").join(path), episcope_core::text::file_name(path))
}

fn written(name: &str, content: &str) -> (tempfile::TempDir, File) {
    let folder = tempfile::tempdir().expect("a folder");
    std::fs::write(folder.path().join(name), content).expect("it is written");
    let file = named(&folder.path().join(name), name);
    (folder, file)
}

fn cases() -> Vec<Value> {
    items(&read_json(&fixture("toy_text/expected/policies.json"))["cases"]).into()
}

fn options_of(case: &Value) -> Options {
    let given =
        ["env", "bins", "lake", "activation"].map(|name| Some((name, case["options"][name].as_str()?)));
    let usual = Options::default().with("episodes", 20);
    given.into_iter().flatten().fold(usual, |all, (name, value)| all.with(name, value))
}

fn evaluate(tab: &Tab, options: &Options) -> Value {
    serde_json::to_value(block_on(tab.evaluate_with(options)).expect("it runs").report()).expect("JSON")
}

fn assert_exact(ours: &Value, theirs: &Value, tolerance: f64, what: &str) {
    for name in ["expected_return", "success_rate", "optimal_return", "optimal_success_rate", "state_count"] {
        assert_close(&numbers(&ours[name]), &numbers(&theirs[name]), tolerance, &format!("{what} {name}"));
    }
    assert_eq!(theirs["worse_count"], ours["worse"].as_array().expect("a list").len(), "{what}");
}

fn question(file: File) -> Question {
    let tab = Tab::with(vec![file]);
    let outcome = block_on(tab.evaluate()).expect("an outcome");
    assert!(outcome.results.is_empty());
    outcome.questions().first().unwrap_or_else(|| panic!("{:?}", outcome.errors())).1.clone()
}

#[test]
fn every_kind_of_table_and_network_gives_numpys_episodes_and_exact_values() {
    for case in cases() {
        let (name, tab) = (text(&case["file"]), Tab::with(vec![file(text(&case["file"]))]));
        let report = evaluate(&tab, &options_of(&case));
        let result = &report["results"][0];
        assert_eq!(result["env"], case["env"], "{name}: {report}");
        for key in ["returns", "lengths"] {
            assert_close(&numbers(&result[key]), &numbers(&case[key]), 0.0, name);
        }
        match &case["exact"] {
            Value::Null => assert!(result["exact"].is_null()),
            exact => assert_exact(&result["exact"], exact, 1e-8, name),
        }
        if !case["sampled"].is_null() {
            let report = evaluate(&tab, &options_of(&case).with("stochastic", true));
            assert_exact(&report["results"][0]["exact"], &case["sampled"], 1e-6, name);
        }
    }
}

#[test]
fn columns_that_name_their_actions_may_come_in_any_order() {
    let rows = std::fs::read_to_string(fixture("toy_text/q_indexed.csv")).expect("the table");
    let backwards = rows.lines().skip(1).map(|row| row.rsplit(',').collect::<Vec<_>>().join(",") + "\n");
    let (_folder, file) =
        written("q.csv", &format!("Up,Right,Down,Left,State\n{}", backwards.collect::<String>()));
    let (tab, case) = (Tab::with(vec![file]), &cases()[0]);
    assert_exact(
        &evaluate(&tab, &options_of(case))["results"][0]["exact"],
        &case["exact"],
        1e-8,
        "as dropped",
    );
    let report = evaluate(&Tab::with(vec![tab.file()]), &options_of(case));
    assert_exact(&report["results"][0]["exact"], &case["exact"], 1e-8, "as saved");
}

#[test]
fn what_changes_the_score_is_asked() {
    let forms = |id: &str| [format!("{id}:slippery=true"), format!("{id}:slippery=false")];
    for name in ["q_table.npy", "ppo_FrozenLake-v1.zip"] {
        assert_eq!(question(file(name)).values(), forms("FrozenLake-v1"), "{name}");
    }
    // A dict does not say how many states there are.
    assert_eq!(question(file("pairs.pkl")).values()[2..4], forms("FrozenLake8x8-v1"));
    let cliff = named(&fixture("toy_text/cliffwalking.npy"), "q.npy");
    assert_eq!(question(cliff).values(), ["CliffWalking-v1", "CliffWalkingSlippery-v1"]);
    for (name, option) in [("own_lake.npy", "lake"), ("mountain_car.pkl", "bins"), ("q_pole.pkl", "bins")] {
        assert_eq!(question(file(name)).option, option, "{name}");
    }

    let tab = Tab::with(vec![file("own_lake.npy")]);
    let report = evaluate(&tab, &Options::default().with("lake", "SFFFH/FHFFF/FFSHG"));
    assert_eq!(report["questions"][0]["choices"][1], forms("FrozenLake-v1:map=SFFFH/FHFFF/FFSHG")[1]);
}

#[test]
fn a_choice_overrules_the_file_and_its_trial_repeats_it() {
    let tab = Tab::with(vec![file("q-learning.pkl")]);
    let first = evaluate(&tab, &Options::default().with("env", "FrozenLake-v1:slippery=true"));
    assert_eq!(first["results"][0]["env"], "FrozenLake-v1:max-horizon=99");
    let again =
        evaluate(&tab, &Options::default().with("env", text(&first["results"][0]["trial"]["env"][0])));
    assert_eq!(again["results"][0]["exact"], first["results"][0]["exact"]);
}

#[test]
fn bad_bins_and_bad_tables_are_refused_with_the_cause() {
    for (bins, cause) in [
        ("floor(-1.2,0.6,12)", "must have 2 rules"),
        ("floor(-1.2,0.6,20);floor(-0.07,0.07,12)", "does not give the 12 bins"),
        ("floor(0.6,-1.2,12);skip", "is no rule"),
    ] {
        let report =
            evaluate(&Tab::with(vec![file("mountain_car.pkl")]), &Options::default().with("bins", bins));
        assert!(report["results"][0].is_null() && report["errors"].to_string().contains(cause), "{report}");
    }
    for (content, cause) in [("[[1, NaN], [0, 1]]", "NaN"), (r#"{"99999999": [1, 2]}"#, "at most 16,777,216")]
    {
        let (_folder, file) = written("q_table.json", content);
        let problem = block_on(Tab::new().open_dropped(vec![file])).map(drop).expect_err("it is refused");
        assert!(problem.cause.contains(cause), "{problem}");
    }
}

#[test]
fn rollouts_and_logs_are_no_tables_and_a_table_may_bring_a_log() {
    let counts = |name: &str| {
        let tab = Tab::new();
        block_on(tab.open_dropped(vec![file(name)])).ok();
        [tab.policy_paths().len(), tab.rollouts().len() + tab.logs().len() + tab.waiting().len()]
    };
    for name in ["frozenlake_rollout.npz", "arm.pkl", "q_table_training.csv"] {
        assert_eq!(counts(&format!("lookalikes/{name}")), [0, 1], "{name}");
    }
    // A curve for each column.
    assert_eq!(counts("lookalikes/frozenlake_returns.npy"), [0, 4]);
    assert_eq!(
        [counts("q_indexed.csv"), counts("q-learning.pkl"), counts("with_rewards.npz")],
        [[1, 0], [1, 0], [1, 1]]
    );
}

#[test]
fn a_table_survives_a_reload_a_file_and_a_link() {
    let kept =
        ["q-learning.pkl", "q_close.npy", "own_lake.npy", "hands.pkl", "q_pole.pkl", "with_rewards.npz"];
    for case in cases().iter().filter(|case| kept.contains(&text(&case["file"]))) {
        let (tab, linked) = (Tab::with(vec![file(text(&case["file"]))]), Tab::new());
        evaluate(&tab, &options_of(case));
        let seen = |tab: &Tab| -> (String, Vec<u32>, Option<Exact>) {
            let result = &tab.shown_results()[0];
            let exact = block_on(tab.exact_of(result)).expect("it is solved");
            (result.env_id().into(), result.table().lengths.clone(), exact)
        };
        let (first, [reloaded, reopened]) = (seen(&tab), tab.copies());
        let link = block_on(tab.link("", LinkContents { policies: true, returns: true, episode: false }));
        block_on(linked.open_link(&link.expect("a link"))).expect("it opens");
        for copy in [&reloaded, &reopened] {
            assert_eq!(
                (seen(copy), copy.logs().len()),
                (first.clone(), tab.logs().len()),
                "{}",
                case["file"]
            );
        }
        for copy in [reloaded, reopened, linked] {
            let outcome = block_on(copy.evaluate()).and_then(|outcome| outcome.check());
            assert_eq!(outcome.expect("it runs").results.len(), 1);
            assert_eq!(seen(&copy), first, "{}", case["file"]);
        }
    }
}

#[test]
fn the_policy_tab_has_each_states_greedy_action_and_value() {
    let tab = Tab::with(vec![file("q_rows.json")]);
    tab.run("env=FrozenLake-v1");
    let report = block_on(tab.examine_with(&Options::default())).expect("it is examined");
    let (table, values) = (read_json(&fixture("toy_text/q_rows.json")), &report.results[0].states.values);
    assert_eq!(values.len(), 11);
    for state in values {
        let row = numbers(&table[state.observation[0] as usize]);
        assert!(row.iter().all(|value| *value <= row[state.greedy]));
        assert_close(state.estimate.as_slice(), &[row[state.greedy]], 1e-7, "the value");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_in_a_table_or_its_bins_gives_a_result_or_a_cause(
        content in r#"(state,action,q\n)?(("?\(?[0-9]{0,2}[.,;) ]{1,2}"?){1,5}é?\n){1,6}|\{"\(?[0-9](, [0-9]){0,2}\)?": \[\[?1, 2\]?\]\}"#,
        bins in r"((floor|round|linspace|edges)\((-?[0-9],){0,2}[0-3]\)(-1)?;|skip;){0,4}",
    ) {
        let ((_folder, file), tab) = (written("q_table.csv", &content), Tab::new());
        if block_on(tab.open_dropped(vec![file])).is_ok() && tab.has_selected_policy() {
            let outcome = block_on(tab.evaluate_with(&options("").with("bins", bins))).expect("an outcome");
            prop_assert!(outcome.results.len() + outcome.problems.len() > 0);
        }
    }
}
