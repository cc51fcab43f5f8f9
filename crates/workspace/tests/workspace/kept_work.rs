//! Nothing that was loaded or set is lost.

use episcope_core::policy::HeadKind;
use episcope_testing::fixture;
use episcope_workspace::{Keeping, Selection};

use crate::support::*;

#[test]
fn no_tab_destroys_anothers_work() {
    let older = Tab::with(vec![cartpole()]);
    older.run("");
    let newer = older.reloaded();
    newer.set_view("smoothing", Some("0.5".into()));
    block_on(newer.keep());
    older.run("seed=1");
    assert_eq!(older.reloaded().sources().len(), 1, "looking is no work");
    assert_eq!(older.keeping.get(), Keeping::Kept(Vec::new()));

    let works: [fn(&Tab); 3] = [
        |tab| drop(tab.drop_files(shipped("logs.zip"))),
        |tab| tab.correct(tab.first(), |options| options.head = Some(HeadKind::QValues)),
        |tab| tab.use_own_environment("CustomMaze-v0:layout=S.G"),
    ];
    for work in works {
        older.replace_stored();
        let newer = older.reloaded();
        work(&newer);
        let stored = crate::random_actions::contents(&newer.reloaded());
        older.set_view("tab", Some("episodes".into()));
        assert_eq!(crate::random_actions::contents(&older.reloaded()), stored);
        assert!(matches!(older.keeping.get(), Keeping::Suspended(_)));
    }
    older.clear();
    assert!(!older.reloaded().is_empty());
}

#[test]
fn pins_view_settings_drawn_mazes_and_open_questions_are_kept() {
    let tab = Tab::with([vec![cartpole(), asking()], shipped("rollout_cartpole.npz")].concat());
    tab.run("");
    for run in tab.shown_results() {
        tab.toggle_pin(&Selection { run, episode: 1 });
    }
    tab.set_view("sheet-columns", Some("3".into()));
    tab.set_view("maze-draft", Some("S.\n.G".into()));
    let mazes = ["CustomMaze-v0:layout=S.G", "CustomMaze-v0:layout=G.S"];
    mazes.iter().for_each(|id| tab.use_own_environment(id));
    assert_eq!(tab.settings.read().env, mazes);
    tab.settings.write().env.clear();
    for copy in tab.copies() {
        let mut pinned: Vec<_> =
            copy.pinned().into_iter().map(|pin| (pin.run.name.clone(), pin.episode)).collect();
        pinned.sort();
        assert_eq!(pinned, [("ppo_CartPole-v1.zip".into(), 1), ("rollout_cartpole.npz".into(), 1)]);
        assert_eq!(
            (copy.view.get(), copy.environments.get()),
            (tab.view.get(), mazes.map(String::from).into())
        );
        block_on(copy.refresh());
        assert_eq!(copy.statuses()[1].questions[0].option, "normalize");
        assert_eq!(copy.engine_runs(), 0, "nothing was run again");
    }
}

#[test]
fn checkpoints_that_were_never_read_are_kept() {
    let tab = Tab::with(shipped("navigation"));
    let first =
        block_on(tab.evaluate_with(&options("checkpoint=itr_000"))).expect("it runs").results.remove(0);
    let fresh = Tab::with(shipped("navigation"));
    assert_eq!(fresh.policies().iter().filter(|policy| policy.is_spare && policy.hash.is_none()).count(), 3);
    for copy in fresh.copies() {
        assert_eq!((copy.policies().len(), copy.selected_policies().len()), (4, 1));
        assert_eq!(copy.run("checkpoint=itr_000")[0].table(), first.table());
    }
}

#[test]
fn a_policy_with_a_mistyped_correction_is_kept() {
    let tab = Tab::with(shipped("navigation"));
    tab.correct(tab.selected_policies()[0].id, |options| {
        options.answers.set("arithmetic", Some("exact".into()))
    });
    block_on(tab.refresh());
    for copy in tab.copies() {
        assert_eq!(copy.selected_policies()[0].options.answers.get("arithmetic"), Some("exact"));
        assert_eq!(copy.run("arithmetic=plain").len(), 1);
    }
}

#[test]
fn what_cannot_be_kept_is_named() {
    let mut huge = shipped("logs.zip");
    let tab = Tab::new();
    let padding = std::env::temp_dir().join(format!("episcope-padding-{}", std::process::id()));
    std::fs::File::create(&padding).and_then(|file| file.set_len(257 << 20)).expect("a sparse file");
    huge.push(named(&padding, "padding.bin"));
    tab.drop_files(huge);
    block_on(tab.keep());
    std::fs::remove_file(padding).ok();
    let Keeping::Kept(left_out) = tab.keeping.get() else { panic!("it is kept") };
    let names: Vec<_> = left_out
        .iter()
        .filter(|problem| problem.cause == "over 256 MiB")
        .flat_map(|problem| problem.source.clone())
        .collect();
    assert_eq!(names, tab.logs().iter().map(|log| log.name.clone()).collect::<Vec<_>>());

    let broken = Tab::new();
    block_on(broken.open_dropped(vec![named(&fixture("examples.json"), "model.onnx")])).ok();
    assert_eq!(block_on(broken.save()).expect("a file").left_out.len(), broken.policies().len());
}

#[test]
fn a_run_that_fails_or_is_cancelled_leaves_the_earlier_results() {
    let tab = Tab::with(vec![cartpole()]);
    let before = tab.run("");
    assert!(block_on(tab.evaluate_with(&options("env=Pendulum-v1"))).expect("it tries").check().is_err());
    assert_eq!(tab.shown_results(), before);
    tab.settings.write().env.clear();
    tab.settings.write().episodes = 200;
    tab.as_the_run_ends(|workspace| workspace.cancel());
    assert!(block_on(tab.evaluate()).is_err() && !tab.is_evaluating());
    assert_eq!(tab.shown_results(), before);
}

#[test]
fn dropping_logs_lets_a_run_finish_and_removing_a_policy_ends_its_part() {
    let tab = Tab::with(vec![cartpole(), pendulum()]);
    tab.as_the_run_ends(|workspace| drop(block_on(workspace.open_dropped(shipped("logs.zip")))));
    assert_eq!((tab.run("").len(), tab.logs().len()), (2, 6));

    let ids: Vec<_> = tab.policies().iter().map(|policy| policy.id).collect();
    tab.set_selected(&ids, true);
    let before = tab.engine_runs();
    tab.as_the_run_ends(move |workspace| workspace.remove(&ids[..1]));
    let results = tab.run("episodes=65 horizon=2");
    assert_eq!(
        results.iter().map(|result| result.name.as_str()).collect::<Vec<_>>(),
        ["sac_sde_Pendulum-v1.zip"]
    );
    assert_eq!(tab.engine_runs() - before, 3, "one chunk of the first, and two of the second");
}

#[test]
fn removal_and_clearing_can_be_undone() {
    let tab = Tab::with([vec![cartpole(), pendulum()], shipped("logs.zip")].concat());
    tab.run("discount=0.9");
    let before = crate::random_actions::contents(&tab);
    tab.remove(&[tab.policies()[0].id]);
    assert_eq!(tab.last_removal().as_deref(), Some("Removed ppo_CartPole-v1.zip."));
    tab.clear();
    assert!(tab.reloaded().is_empty());
    (0..2).for_each(|_| tab.undo());
    assert_eq!((crate::random_actions::contents(&tab), tab.last_removal()), (before, None));

    tab.clear();
    tab.drop_files(shipped("logs.zip"));
    tab.undo();
    assert_eq!((tab.policies().len(), tab.logs().len()), (2, 6));
}
