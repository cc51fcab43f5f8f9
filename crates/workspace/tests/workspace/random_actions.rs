//! Whatever is done in whatever order, each number is that of its own trial, and restoring loses nothing.

use episcope_core::policy::{HeadKind, Scaling};
use episcope_core::request::{Actions, BackendChoice};
use episcope_workspace::{Content, File, Selection, Workspace};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

#[derive(Clone, Debug)]
enum Action {
    Open(usize),
    Correct(usize, usize),
    Set(usize),
    Tick(usize),
    Pin(usize),
    Remove(usize),
    Cancel,
    Clear,
    Undo,
    /// With what happens as its first episodes come back.
    Run(Option<Box<Action>>),
    Reload,
    Reopen,
}

fn instant() -> impl Strategy<Value = Action> {
    prop_oneof![
        3 => (0..9usize, 0..4usize).prop_map(|(which, how)| Action::Correct(which, how)),
        3 => (0..7usize).prop_map(Action::Set),
        2 => (0..9usize).prop_map(Action::Tick),
        1 => (0..9usize).prop_map(Action::Pin),
        1 => (0..9usize).prop_map(Action::Remove),
        1 => prop_oneof![Just(Action::Cancel), Just(Action::Clear), Just(Action::Undo), Just(Action::Undo)],
    ]
}

fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        4 => instant(),
        2 => (0..5usize).prop_map(Action::Open),
        4 => prop::option::weighted(0.4, instant().prop_map(Box::new)).prop_map(Action::Run),
        1 => prop_oneof![Just(Action::Reload), Just(Action::Reopen)],
    ]
}

fn files(which: usize) -> Vec<File> {
    match which {
        0 => vec![cartpole()],
        1 => vec![pendulum()],
        2 => vec![pendulum(), asking(), cartpole()],
        3 => shipped("rollout_cartpole.npz"),
        _ => vec![named(&episcope_testing::fixture("records/logs/sb3/progress.csv"), "progress.csv")],
    }
}

fn pick<T>(mut items: Vec<T>, which: usize) -> Option<T> {
    (!items.is_empty()).then(|| items.swap_remove(which % items.len()))
}

fn act(workspace: &Workspace, action: &Action) {
    let source = |which: &usize| pick(workspace.sources(), *which);
    match action {
        Action::Correct(which, how) => pick(workspace.policies(), *which).into_iter().for_each(|policy| {
            workspace.correct(policy.id, |options| match how {
                0 => options.normalize = Some(false),
                1 => options.scaling = Some(Scaling::Clip),
                2 => options.head = Some(HeadKind::QValues),
                _ => *options = Default::default(),
            })
        }),
        Action::Set(which) => {
            let settings = &mut *workspace.settings.write();
            match which {
                0 => settings.seed += 5,
                1 => settings.episodes = 2 + settings.episodes % 2,
                2 => settings.actions = Actions::Sampled,
                3 => settings.scoring.set("action-noise", Some("0.5".into())),
                4 => settings.scoring = Default::default(),
                5 => settings.env = ["CartPole-v0", "Pendulum-v1:g=5", "Pendulum-v1"].map(Into::into).into(),
                _ => settings.env.clear(),
            }
        }
        Action::Tick(which) => {
            source(which).iter().for_each(|source| workspace.set_selected(&[source.id], !source.selected))
        }
        Action::Pin(which) => pick(workspace.shown_results(), *which)
            .into_iter()
            .for_each(|run| workspace.toggle_pin(&Selection { run, episode: 1 })),
        Action::Remove(which) => source(which).iter().for_each(|source| workspace.remove(&[source.id])),
        Action::Cancel => workspace.cancel(),
        Action::Clear => workspace.clear(),
        _ => workspace.undo(),
    }
}

/// All that a user could see of it, as text.
pub fn contents(workspace: &Workspace) -> Vec<String> {
    let mut lines = Vec::new();
    for source in workspace.sources() {
        let own = match &source.content {
            Content::Policy(policy) => format!(
                "{:?} {:?}",
                policy.hash,
                episcope_core::policy::PolicyOptions {
                    answers: Default::default(),
                    ..policy.options.clone()
                }
            ),
            Content::Log(log) => format!("{} {}", log.group, log.info.digest),
            _ => String::new(),
        };
        lines.push(format!("{} {} {} {own}", source.name, source.colour, source.selected));
        for result in source.results() {
            let settings = result.trial.as_ref().map(|trial| &trial.settings);
            lines.push(format!(
                "{} {settings:?} {:?} {}",
                result.title(),
                result.table().returns,
                workspace.is_outdated(result)
            ));
        }
    }
    let place = |selection: Selection| format!("{} {}", selection.run.title(), selection.episode);
    lines.extend(workspace.selection().into_iter().chain(workspace.pinned()).map(place));
    if !workspace.is_empty() {
        lines.push(format!(
            "{:?} {:?} {:?}",
            workspace.settings.get(),
            workspace.view.get(),
            workspace.environments.get()
        ));
    }
    lines
}

fn check_each_number(tab: &Tab) {
    for result in tab.shown_results() {
        let (Some(trial), Some(policy)) = (&result.trial, tab.policy(result.source)) else { continue };
        assert_eq!(trial.corrections, policy.options, "{}", result.title());
        let original = files(2).into_iter().find(|file| result.source_name.starts_with(&file.path));
        let fresh = Tab::with(Vec::from_iter(original));
        fresh.correct(fresh.first(), |options| *options = trial.corrections.clone());
        fresh.settings.set(trial.settings.clone());
        fresh.press_run();
        let again = fresh.shown_results().remove(0);
        assert_eq!((again.table(), again.env_id()), (result.table(), result.env_id()), "{}", result.title());
        assert_eq!(
            result.name.contains("action noise"),
            trial.settings.scoring.get("action-noise").is_some()
        );
        // What is not marked as out of date is what Run would give now.
        let settings = tab.settings.get();
        let is_asked =
            trial.settings.env.first().map_or(settings.env.is_empty(), |env| settings.env.contains(env));
        let is_same = (settings.seed, settings.episodes, settings.actions, &settings.scoring)
            == (
                trial.settings.seed,
                trial.settings.episodes,
                trial.settings.actions,
                &trial.settings.scoring,
            );
        assert!(tab.is_outdated(&result) || (is_asked && is_same), "{}", result.title());
    }
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_number_is_its_trials_and_restoring_loses_nothing(actions in prop::collection::vec(action(), 4..14)) {
        let mut tab = Tab::with(files(2));
        for action in actions {
            let before = contents(&tab);
            match action {
                Action::Open(which) => drop(tab.drop_files(files(which))),
                Action::Run(meanwhile) => {
                    let mut settings = tab.settings.write();
                    (settings.episodes, settings.horizon, settings.backend) = (settings.episodes.min(3), Some(12), BackendChoice::Cpu);
                    drop(settings);
                    meanwhile.into_iter().for_each(|action| tab.as_the_run_ends(move |workspace| act(workspace, &action)));
                    tab.press_run();
                    tab.stop_interfering();
                }
                Action::Reload => {
                    tab = tab.reloaded();
                    prop_assert_eq!(contents(&tab), before);
                }
                Action::Reopen if !tab.is_empty() => {
                    tab = Tab::with(vec![tab.file()]);
                    prop_assert_eq!(contents(&tab), before);
                }
                Action::Reopen => {}
                instant => act(&tab, &instant),
            }
            check_each_number(&tab);
        }
        prop_assert_eq!(contents(&tab.reloaded()), contents(&tab));
    }
}
