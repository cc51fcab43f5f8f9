//! The same content is one source.

use episcope_core::curves::ChartRequest;
use episcope_testing::{example, fixture};
use episcope_workspace::{File, LinkContents};

use crate::support::*;

fn everything() -> Vec<File> {
    [vec![cartpole()], shipped("rollout_cartpole.npz"), shipped("logs.zip")].concat()
}

#[test]
fn reopening_a_workspace_or_its_files_counts_nothing_twice() {
    let tab = Tab::with(everything());
    tab.run("");
    let chart =
        |tab: &Tab| block_on(tab.chart(&tab.selected_logs(), ChartRequest::default())).expect("a chart");
    let (bands, count, file) = (chart(&tab), tab.sources().len(), tab.file());
    let restored = Tab::with(vec![file.clone()]);
    let copied: Vec<_> = everything().into_iter().map(|file| File { stamp: 1, ..file }).collect();
    for (tab, files) in
        [(&tab, vec![file.clone()]), (&tab, copied.clone()), (&restored, vec![file]), (&restored, copied)]
    {
        tab.drop_files(files);
        assert_eq!(
            (tab.sources().len(), tab.names()),
            (count, vec!["ppo_CartPole-v1.zip".into(), "rollout_cartpole.npz".into()])
        );
        let spreads = |chart: &episcope_core::curves::Chart| {
            chart.lines.iter().map(|line| line.band.clone()).collect::<Vec<_>>()
        };
        assert_eq!(spreads(&chart(tab)), spreads(&bands));
    }
}

#[test]
fn a_link_that_is_opened_twice_is_one_source() {
    let (sender, recipient) = (Tab::with(vec![cartpole()]), Tab::new());
    sender.run("");
    let link = block_on(sender.link("", LinkContents::default())).expect("a link");
    (0..2).for_each(|_| block_on(recipient.open_link(&link)).expect("it opens"));
    assert_eq!(recipient.names(), ["ppo_CartPole-v1.zip"]);
    assert_eq!(recipient.sources().len(), 1);
}

#[test]
fn namesakes_with_other_content_stay_apart() {
    let tab = Tab::with(vec![named(&example("ppo_CartPole-v1.zip"), "model.zip")]);
    tab.drop_files(vec![named(&example("ppo_Acrobot-v1.zip"), "model.zip")]);
    assert_eq!(
        tab.sources().iter().map(|source| source.name.clone()).collect::<Vec<_>>(),
        ["model.zip", "model.zip (2)"]
    );

    let tab = Tab::with(vec![asking(), sb3("ppo_normalized_Pendulum-v1_vecnormalize.pkl")]);
    tab.run("");
    tab.drop_files(vec![asking()]);
    assert_eq!(tab.statuses().iter().map(|policy| policy.questions.len()).collect::<Vec<_>>(), [0, 1]);

    let tab = Tab::with(vec![named(&fixture("records/logs/sb3/progress.csv"), "progress.csv")]);
    tab.drop_files(vec![named(&example("navigation/progress.csv"), "progress.csv")]);
    let groups: Vec<_> = tab.logs().iter().map(|log| log.group.clone()).collect();
    assert!(groups.len() == 2 && groups[0] != groups[1]);
}

#[test]
fn a_workspace_that_is_dropped_with_its_own_files_counts_them_once() {
    let first = Tab::with(vec![cartpole(), pendulum()]);
    first.run("");
    let together = Tab::with(vec![first.file(), cartpole()]);
    let mut names = together.names();
    names.sort();
    assert_eq!((together.policies().len(), names), (2, first.names()));
}

#[test]
fn a_note_is_not_lost_to_that_of_a_workspace() {
    let (theirs, ours) = (Tab::with(vec![cartpole()]), Tab::with(vec![pendulum()]));
    theirs.set_cover(&options("title=B note=Theirs")).expect("short");
    ours.set_cover(&options("title=A note=Ours")).expect("short");
    (0..2).for_each(|_| drop(ours.drop_files(vec![theirs.file()])));
    assert_eq!((ours.title(), ours.note()), (Some("A".into()), Some("Ours\n\nTheirs".into())));
}
