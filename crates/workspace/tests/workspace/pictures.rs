//! What the Robustness tab says of real policies, and how sources are told apart.

use episcope_studies::panels::Picked;
use episcope_testing::{example, fixture};
use episcope_workspace::{LinkContents, Options};

use crate::support::*;

fn view(given: &'static str) -> Options {
    let pairs = given.split(' ').filter_map(|pair| pair.split_once('='));
    pairs.fold(Options::default().with("backend", "cpu"), |all, (name, value)| all.with(name, value))
}

#[test]
fn an_opened_trial_says_whether_it_succeeds() {
    let tab = Tab::with(vec![cartpole()]);
    block_on(tab.portrait_with(&view("grid=3 length=20"))).expect("a portrait");
    // The pole is past its limit after one step from the second place.
    for (place, verdict) in [
        ([0.0, 0.0], "This episode succeeds: it ends after 20 steps."),
        ([0.2, 3.0], "This episode fails: it ends after 1 step."),
    ] {
        block_on(tab.open_trial(Picked { summary: 0, place, cell: Some(0), episode: None }))
            .expect("it plays");
        assert_eq!(tab.board.read().verdict.as_deref(), Some(verdict));
    }
}

#[test]
fn a_link_keeps_the_axes_of_a_map() {
    let tab = Tab::with(vec![cartpole()]);
    for given in ["view=map resolution=4 length=2", "view=map resolution=4 length=2 area=all"] {
        block_on(tab.portrait_with(&view(given))).expect("a map");
        let recipient = Tab::new();
        let link = block_on(tab.link("", LinkContents::default())).expect("a link");
        block_on(recipient.open_link(&link)).expect("it opens");
        assert_eq!(
            recipient.study_summaries()[0].plan.study.spans,
            tab.study_summaries()[0].plan.study.spans
        );
    }
}

#[test]
fn environments_without_equations_get_one_sentence() {
    let tab = Tab::with(shipped("mazes"));
    let envs = ["MultiGrid-Maze-v0", "MultiGrid-Maze2-v0", "MultiGrid-Labyrinth-v0"].map(String::from);
    tab.settings.write().env = envs.into();
    block_on(tab.study()).expect("it ends");
    let errors = &tab.board.read().errors;
    assert_eq!(errors.len(), 1);
    assert!(errors[0].ends_with("not for MultiGrid-Maze-v0, MultiGrid-Maze2-v0 and 1 other."), "{errors:?}");
}

#[test]
fn namesakes_that_come_one_by_one_are_named_by_folder_or_algorithm() {
    let tab = Tab::new();
    for (file, path) in [
        (example("ppo_CartPole-v1.zip"), "CartPole-v1_1/CartPole-v1.zip"),
        (fixture("policies/sb3/dqn_CartPole-v1.zip"), "CartPole-v1_1/CartPole-v1.zip"),
        (fixture("policies/sb3/ppo_CartPole-v1.zip"), "tuned/CartPole-v1_1/CartPole-v1.zip"),
    ] {
        tab.drop_files(vec![named(&file, path)]);
    }
    let names: Vec<_> = tab.sources().iter().map(|source| source.name.clone()).collect();
    assert_eq!(names, ["CartPole-v1.zip", "DQN/CartPole-v1.zip", "tuned/CartPole-v1.zip"]);
}
