//! The retest of each run's best checkpoint.

use episcope_core::suite::{Analysis, analyse};
use episcope_figures::Colour;
use episcope_figures::suite::{Content, exhibits};
use episcope_workspace::{Labels, LinkContents};

use crate::support::*;

fn analysis(tab: &Tab) -> Analysis {
    let (suite, _) = tab.suite(Labels::Always);
    analyse(suite.scores, &suite.tables, &suite.answers.with("resamples", 100), |_| false)
}

fn one_run() -> Tab {
    let folder = episcope_testing::fixture("mazes/runs/tiny_0");
    let names =
        folder.read_dir().expect("the run").flatten().map(|entry| entry.file_name().display().to_string());
    Tab::with(names.map(|name| named(&folder.join(&name), &format!("tiny_0/{name}"))).collect())
}

#[test]
fn a_retest_is_the_best_checkpoints_score_on_the_next_seeds_and_is_kept_apart() {
    let tab = one_run();
    tab.run("env=MultiGrid-MiniMaze-v0 episodes=40 horizon=72 seed=5 checkpoint=all");
    let before = analysis(&tab);
    block_on(tab.retest_best()).expect("it is retested");
    let after = analysis(&tab);
    assert_eq!((&after.cells, &after.curves), (&before.cells, &before.curves));
    let best = &after.best[0].runs[0];
    assert!(
        tab.shown_results()
            .iter()
            .all(|result| result.summary().is_some_and(|own| own.mean <= best.picked_at))
    );

    let later = one_run().run("env=MultiGrid-MiniMaze-v0 episodes=40 horizon=72 seed=45 checkpoint=all");
    let same = later.iter().find(|result| result.place.checkpoint == best.checkpoint);
    let (retest, summary) =
        (best.retest.expect("a retest"), same.and_then(|same| same.summary()).expect("a result"));
    assert_eq!((retest.first_seed, retest.mean, retest.ci95), (45, summary.mean, summary.ci95));

    let linked = Tab::new();
    let link = block_on(tab.link("http://localhost/", LinkContents::default())).expect("a link");
    block_on(linked.open_link(&link)).expect("it opens");
    for copy in tab.copies().iter().chain([&linked]) {
        assert_eq!(analysis(copy).best, after.best);
    }
    let listed = exhibits(&after, &|_| Colour::Muted, str::to_owned);
    let table =
        listed.iter().find(|exhibit| exhibit.name == "best-checkpoints").map(|exhibit| &exhibit.content);
    assert!(matches!(table, Some(Content::Table(table)) if table.csv().contains(&retest.mean.to_string())));

    tab.press_run();
    assert!(!analysis(&tab).has_retests());
}

#[test]
fn the_option_runs_all_checkpoints_and_one_alone_has_no_best() {
    let tab = one_run();
    assert!(tab.run("env=MultiGrid-MiniMaze-v0 retest=true").len() > 1 && analysis(&tab).has_retests());
    tab.run("env=MultiGrid-MiniMaze-v0 checkpoint=last");
    assert!(block_on(tab.retest_best()).is_err_and(|why| why.cause.contains("no best to retest")));
}
