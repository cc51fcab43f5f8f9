//! No number is shown under settings that did not make it.

use episcope_core::policy::Scaling;
use episcope_core::protocol::Suite;
use episcope_core::suite::analyse;
use episcope_studies::panels::Picked;
use episcope_workspace::{Labels, LinkContents, OptionValue, Options};

use crate::support::*;

#[test]
fn a_noisy_result_keeps_its_label_and_is_out_of_date_once_the_field_is_cleared() {
    let tab = Tab::with(vec![pendulum()]);
    let noisy = tab.run("action-noise=0.5").remove(0);
    assert!(!tab.is_outdated(&noisy));
    tab.change_scoring("action-noise", None);
    for copy in tab.copies() {
        let [shown] = &copy.shown_results()[..] else { panic!("one result") };
        assert_eq!(
            (shown.name.as_str(), shown.table()),
            ("sac_sde_Pendulum-v1.zip (action noise 0.5)", noisy.table())
        );
        assert!(copy.is_outdated(shown));
        copy.press_run();
        let clean = &copy.shown_results()[0];
        assert!(
            clean.name == "sac_sde_Pendulum-v1.zip"
                && clean.table() != noisy.table()
                && !copy.is_outdated(clean)
        );
    }
}

#[test]
fn noisy_and_clean_results_are_never_paired() {
    let tab = Tab::with(vec![pendulum(), asking()]);
    let pairs = |labels| {
        let (Suite { scores, answers, .. }, _) = tab.suite(labels);
        analyse(scores, &[], &answers, |_| false).paired.len()
    };
    tab.run("normalize=false");
    assert_eq!(pairs(Labels::Always), 1);
    tab.set_selected(&[tab.first()], false);
    tab.run("action-noise=0.5");
    tab.set_selected(&[tab.first()], true);
    assert_eq!((tab.shown_results().len(), pairs(Labels::Always), pairs(Labels::IfTheyDiffer)), (2, 0, 0));
}

#[test]
fn a_correction_just_as_the_run_ends_hides_the_old_number_until_it_is_taken_back() {
    let tab = Tab::with(vec![pendulum()]);
    let (id, before) = (tab.first(), tab.run(""));
    tab.as_the_run_ends(move |workspace| {
        workspace.correct(id, |options| options.scaling = Some(Scaling::Clip))
    });
    tab.press_run();
    assert_eq!((tab.shown_results(), tab.selection()), (Vec::new(), None));
    assert!(tab.reloaded().shown_results().is_empty());
    tab.correct(id, |options| options.scaling = None);
    assert_eq!(tab.shown_results()[0].table(), before[0].table());
}

#[test]
fn a_discount_that_only_one_task_has_by_default_is_not_shown_as_everyones() {
    let tab = Tab::with([shipped("fetch_reach"), shipped("hopper")].concat());
    let discount =
        || tab.scoring_settings().into_iter().find(|setting| setting.name == "discount").expect("the field");
    assert_eq!((discount().value, discount().default), (None, None));
    tab.change_scoring("discount", Some("0.99".into()));
    assert_eq!(discount().value.as_deref(), Some("0.99"));
    block_on(tab.refresh());
    let in_force = tab.statuses().into_iter().map(|policy| policy.setup.expect("a setup").scoring.discount);
    assert_eq!(in_force.collect::<Vec<_>>(), [Some(0.99); 2]);
}

#[test]
fn each_policys_own_environment_is_named_again_after_a_run_on_another() {
    let tab = Tab::with(vec![cartpole()]);
    let other = tab.run("env=CartPole-v0").remove(0);
    tab.settings.write().env.clear();
    assert!(
        tab.environments_in_use().is_empty() && tab.statuses()[0].setup.is_none() && tab.is_outdated(&other)
    );
    block_on(tab.refresh());
    assert_eq!(tab.environments_in_use(), ["CartPole-v1"]);
    assert_eq!(tab.shown_results()[0].title(), "ppo_CartPole-v1.zip on CartPole-v0");
}

#[test]
fn a_sub_policys_number_bears_its_name_and_a_ring_is_scored_on_its_own_task() {
    let tab = Tab::with(shipped("navigation"));
    let id = tab.selected_policies()[0].id;
    tab.run("");
    tab.choose_tasks(id, "0", Some("1"));
    tab.press_run();
    for copy in tab.copies() {
        let shown = copy.shown_results().remove(0);
        assert_eq!(
            (shown.name.as_str(), shown.env_id()),
            ("navigation/last_itr (sub-task 0)", tab.shown_results()[0].env_id())
        );
        assert!(copy.suite(Labels::Always).0.scores[0].task.ends_with(":policy-task=0"));
        let table = block_on(copy.task_matrix_of(&copy.results_with_tasks()[0])).expect("the table");
        assert_eq!(Some(table.returns[1][2][0]), shown.summary().map(|summary| summary.mean));
    }
    tab.choose_checkpoint(id, "main");
    tab.press_run();
    let shown = tab.shown_results().remove(0);
    assert_eq!(
        (shown.name.as_str(), shown.env().map(|env| env.task())),
        ("navigation/last_itr", Some("main"))
    );
}

#[test]
fn a_links_settings_are_those_of_its_numbers() {
    let (sender, recipient) = (Tab::with(vec![cartpole()]), Tab::new());
    let sent = sender.run("seed=7 horizon=300").remove(0);
    sender.settings.write().episodes = 9;
    let link = block_on(sender.link("", LinkContents { policies: true, ..LinkContents::default() }))
        .expect("a link");
    block_on(recipient.open_link(&link)).expect("it opens");
    recipient.press_run();
    let again = recipient.shown_results().remove(0);
    assert_eq!(again.table(), sent.table());
    assert!(again.evaluated().and_then(|own| own.reproduction.as_ref()).is_some_and(|(is_same, _)| *is_same));
}

#[test]
fn the_options_of_a_results_trial_give_that_result_again() {
    let cases = [
        (vec![pendulum()], "stochastic=true seed=4 action-noise=0.1 discount=0.9 env=Pendulum-v1:gravity=8"),
        (vec![asking()], "normalize=false"),
        (shipped("navigation"), "policy-task=1"),
        (shipped("mazes/oracle_0"), "env=MultiGrid-Maze-v0"),
        (shipped("control/ren"), ""),
    ];
    for (files, given) in cases {
        let entry = |options: &Options| {
            let outcome = block_on(Tab::with(files.clone()).evaluate_with(options)).expect("it runs");
            let mut report = serde_json::to_value(outcome.report()).expect("JSON");
            assert_eq!(report["errors"], serde_json::json!([]), "{given}");
            report["results"][0]["seconds"].take();
            report["results"][0].take()
        };
        let first = entry(&options(given));
        let text = |value: &serde_json::Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let value = |value: &serde_json::Value| {
            value.as_array().map_or(OptionValue::Text(text(value)), |items| {
                OptionValue::List(items.iter().map(text).collect())
            })
        };
        let trial = first["trial"]
            .as_object()
            .expect("a trial")
            .iter()
            .map(|(name, own)| (&*name.clone().leak(), value(own)));
        assert_eq!(entry(&Options(trial.collect())), first, "{given}");
    }
}

fn map_of_both_controllers() -> Tab {
    let tab = Tab::with(shipped("control"));
    let small =
        Options::default().with("view", "map").with("resolution", 2).with("length", 5).with("backend", "cpu");
    assert_eq!(block_on(tab.portrait_with(&small)).expect("a map").studies.len(), 2);
    tab
}

#[test]
fn a_clicked_cell_is_listed_under_its_own_controller_and_goes_with_it() {
    let tab = map_of_both_controllers();
    tab.run("");
    block_on(tab.open_trial(Picked { summary: 1, place: [0.1, 0.1], cell: Some(0), episode: None }))
        .expect("it plays");
    let (second, selected) = (&tab.policies()[1], tab.selection().expect("an episode").run);
    assert!(
        selected.source == second.id
            && selected.name.starts_with(&second.name)
            && tab.listed_results().contains(&selected)
    );
    tab.remove(&[second.id]);
    assert!(tab.guest().is_none() && tab.study_summaries().is_empty());
}

#[test]
fn a_range_goes_with_the_quantity_that_it_was_for() {
    let tab = map_of_both_controllers();
    for (name, value) in [("view", "sweep"), ("sweep", "noise"), ("sweep-range", "0, 3"), ("points", "2")] {
        tab.change_study(name, Some(value.into()));
    }
    assert_eq!(tab.study_settings().get("sweep-range"), Some("0, 3"));
    tab.change_study("sweep", Some("delay".into()));
    assert_eq!(
        (tab.study_settings().get("sweep-range"), tab.study_settings().get("points")),
        (None, Some("2"))
    );
}

#[test]
fn metrics_go_with_the_policies_that_they_were_set_for() {
    let tab = Tab::with(vec![pendulum()]);
    tab.run("action-noise=0.5");
    tab.drop_files(vec![cartpole()]);
    assert_eq!(tab.settings.read().scoring, Default::default());
    tab.run("discount=0.5");
    tab.clear();
    assert_eq!(tab.settings.get(), Default::default());
}

#[test]
fn an_error_goes_with_its_cause() {
    let tab = Tab::with(vec![cartpole()]);
    for (given, mend) in [("env=Pendulum-v1", "env"), ("discount=7", "discount"), ("head=beta", "head")] {
        assert!(block_on(tab.evaluate_with(&options(given))).expect("it tries").results.is_empty());
        assert_eq!(tab.statuses()[0].errors.len(), 1, "{given}");
        match mend {
            "env" => tab.settings.write().env.clear(),
            "discount" => tab.change_scoring(mend, None),
            _ => tab.correct(tab.first(), |options| options.head = None),
        }
        assert_eq!(tab.statuses()[0].errors, [], "{given}");
    }
    tab.notify("The step must be a whole number.".into());
    assert_eq!(tab.notices().0.len(), 1);
    tab.settings.write().seed = 1;
    assert_eq!(tab.notices().0, []);
}
