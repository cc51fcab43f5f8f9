//! The search for rare failures, from its options to its links.

use episcope_core::episode::Trace;
use episcope_workspace::{LinkContents, Options};
use serde_json::Value;

use crate::support::{Tab, block_on, cartpole, options, pendulum, shipped};

const RARE: &str = "push=9 horizon=30 budget=1500";

fn search_with(tab: &Tab, options: &Options) -> Value {
    let mut report = block_on(tab.search_with(options)).expect("it runs").json();
    report["searches"].as_array_mut().into_iter().flatten().for_each(|search| search["seconds"] = 0.into());
    report
}

fn search(tab: &Tab, given: &'static str) -> Value {
    search_with(tab, &options(given))
}

/// Of the first search: the likeliest failure and its twin, as the player gets them.
fn play(tab: &Tab) -> Result<[Trace; 2], String> {
    let shown = tab.shown_searches().remove(0);
    block_on(tab.play_failure(&shown, &shown.search.failures[0].ending)).map_err(|why| why.cause)?;
    let both = [tab.selection().expect("the failure"), tab.pinned().remove(0)];
    Ok(both.map(|selection| block_on(tab.replay(selection)).expect("its steps").trace.clone()))
}

fn visit(tab: &Tab, contents: LinkContents) -> Tab {
    let other = Tab::new();
    block_on(other.open_link(&block_on(tab.link("site", contents)).expect("a link"))).expect("it opens");
    other
}

#[test]
fn neither_the_workers_nor_giving_its_trial_back_change_the_answer() {
    let tab = Tab::with(vec![cartpole()]);
    let alone = search(&tab, RARE);
    let found = &alone["searches"][0];
    assert!(found["method"] == "splitting" && found["probability"].as_f64() < Some(0.02), "{found}");
    assert!(found["episodes"].as_u64() <= Some(1_500));
    assert_eq!(search_with(&tab, &options(RARE).with("workers", 3)), alone);
    assert_ne!(search_with(&tab, &options(RARE).with("seed", 1))["searches"][0]["ci95"], found["ci95"]);

    let text = |value: &Value| match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().filter_map(Value::as_str)).join(","),
        other => other.to_string(),
    };
    let trial = found["trial"].as_object().expect("options").iter();
    let again =
        trial.fold(Options::default(), |all, (name, value)| all.with(name.clone().leak(), text(value)));
    assert_eq!(search_with(&Tab::with(vec![cartpole()]), &again)["searches"][0]["ci95"], found["ci95"]);
}

#[test]
fn a_failure_replays_exactly_from_whatever_it_was_saved_in() {
    let tab = Tab::with(vec![cartpole()]);
    search(
        &tab,
        "push=9 horizon=30 budget=1500 observation-noise=0.01 vary=pole-mass=0.1:0.3 stochastic=true",
    );
    let (played, sentence) = (play(&tab).expect("it plays"), tab.shown_searches()[0].sentence());
    let [failure, twin] = &played;
    assert!(
        sentence.ends_with("under pushes of 9 N, observation noise of 0.01 and pole-mass from 0.1 to 0.3."),
        "{sentence}"
    );
    assert_eq!(failure.state_at(0), twin.state_at(0));
    assert_eq!((failure.disturbances.len(), twin.disturbances.len(), twin.total_return), (5, 0, 30.0));

    let report = block_on(tab.html_report(&|_| Box::pin(async { Ok(None) }))).expect("a report");
    assert!(report.contains(&sentence) && report.contains("The likeliest failures"));
    let folder = tempfile::tempdir().expect("a folder");
    std::fs::write(folder.path().join("report.html"), report).expect("it is written");
    let of_report = Tab::with(vec![crate::support::named(&folder.path().join("report.html"), "report.html")]);
    let with_episode = visit(&tab, LinkContents { episode: true, ..LinkContents::default() });
    let with_policy = visit(&tab, LinkContents { policies: true, ..LinkContents::default() });
    let summary = visit(&tab, LinkContents::default());
    assert!(play(&summary).is_err_and(|why| why.contains("Drop the policy")));
    summary.drop_files(vec![cartpole()]);
    for copy in tab.copies().into_iter().chain([of_report, with_episode, with_policy, summary]) {
        assert_eq!(copy.shown_searches()[0].sentence(), sentence);
        assert_eq!(play(&copy).as_ref(), Ok(&played));
    }
}

#[test]
fn a_policy_that_cannot_fail_gets_a_bound() {
    let tab = Tab::with(vec![cartpole()]);
    // No pole can fall in three steps, and no return is under 0.
    for given in ["horizon=3 budget=1000", "horizon=3 push=0.5 budget=1000", "push=30 below=0 budget=1000"] {
        let found = &search(&tab, given)["searches"][0];
        assert!(found["probability"].is_null() && found["ci95"][0].is_null(), "{found}");
        assert!(found["ci95"][1].as_f64().is_some_and(|bound| bound > 0.0 && bound < 0.03), "{found}");
        assert_eq!(found["failures"], serde_json::json!([]));
    }
}

#[test]
fn common_failures_are_sampled_plainly_and_agree_with_an_evaluation() {
    let tab = Tab::with(vec![cartpole()]);
    let found = &search(&tab, "push=25 horizon=30 budget=1500")["searches"][0];
    let result = tab.run("push=25 horizon=30 episodes=1500").remove(0);
    let rate = 1.0 - result.summary().and_then(|summary| summary.success).expect("a rate").rate;
    assert_eq!((result.name.as_str(), &found["method"]), ("ppo_CartPole-v1.zip (push 25)", &"plain".into()));
    assert!(found["probability"].as_f64().is_some_and(|ours| (ours - rate).abs() < 0.06), "{found}, {rate}");
    let replay = block_on(tab.replay(tab.selection().expect("an episode"))).expect("its steps");
    assert_eq!(replay.trace.pushes().map(|pushes| pushes.values.len()).sum::<usize>(), replay.trace.steps());
}

#[test]
fn a_task_without_a_success_asks_a_script_and_suggests_on_the_screen() {
    let tab = Tab::with(vec![pendulum()]);
    let report = search(&tab, "push=1 budget=200");
    assert_eq!(
        (&report["questions"][0]["option"], &report["searches"]),
        (&"below".into(), &serde_json::json!([]))
    );
    let worst = tab.run("episodes=20").remove(0).summary().expect("a summary").min;
    block_on(tab.find_failures()).and_then(|searched| searched.check()).expect("it runs");
    let shown = tab.shown_searches().remove(0);
    assert!(shown.search.terms.below.is_some_and(|below| below < worst) && shown.search.curve.len() > 1);
    assert!(!tab.is_search_outdated(&shown));
    tab.change_search("size", Some("3".into()));
    assert!(tab.is_search_outdated(&shown));
}

#[test]
fn a_search_is_hidden_while_its_policy_is_corrected() {
    let tab = Tab::with(vec![cartpole()]);
    search(&tab, "push=25 budget=100");
    tab.correct(tab.first(), |options| options.env = Some("CartPole-v0".into()));
    assert_eq!(tab.shown_searches(), []);
    tab.correct(tab.first(), |options| options.env = None);
    assert_eq!(tab.shown_searches().len(), 1);
}

#[test]
fn a_lander_keeps_its_ground_and_fails_for_a_named_cause() {
    let tab = Tab::with(shipped("ppo_LunarLander-v3.zip"));
    let report = search(&tab, "observation-noise=0.5 vary=main-engine-power=4:6 horizon=120 budget=100");
    assert_eq!(report["searches"][0]["failures"][0]["ending"], "crashed", "{report}");
    let played = play(&tab).expect("it plays");
    assert_eq!(play(&visit(&tab, LinkContents { policies: true, ..LinkContents::default() })), Ok(played));
}
