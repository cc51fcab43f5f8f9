//! Causes and findings of real policies, and where they travel.

use episcope_core::findings::{Diagnosis, SAMPLING};
use episcope_testing::{fixture, items, read_json, text};
use episcope_workspace::{LinkContents, RunResult, Tab as View};

use crate::support::{Tab, block_on, cartpole, shipped};

const WHOLE_EPISODES: &str = "episodes=60 horizon=500";

fn diagnosis(tab: &Tab, result: &RunResult) -> Diagnosis {
    block_on(tab.diagnosis(result)).expect("it is here").expect("there are episodes")
}

fn texts(diagnosis: &Diagnosis) -> Vec<&str> {
    diagnosis.findings.iter().map(|finding| finding.text.as_str()).collect()
}

fn following(tab: &Tab, contents: LinkContents) -> Tab {
    let copy = Tab::new();
    block_on(copy.open_link(&block_on(tab.link("", contents)).expect("a link"))).expect("it opens");
    copy
}

#[test]
fn the_causes_are_gymnasiums_and_the_first_finding_opens_the_most_common() {
    let recorded = read_json(&fixture("endings.json"));
    let expected: Vec<_> = items(&recorded["example"]).iter().map(text).collect();
    let tab = Tab::with(vec![cartpole()]);
    let result = tab.run(WHOLE_EPISODES).remove(0);
    assert_eq!(result.endings(), expected);

    let (found, failures) = (diagnosis(&tab, &result), expected.iter().filter(|own| **own != "time limit"));
    let count = |ending: &str| expected.iter().filter(|own| **own == ending).count();
    let commonest = failures.clone().max_by_key(|own| count(own)).expect("some fail");
    let first = &found.findings[0];
    assert!(first.text.starts_with(&format!("{} of 60 episodes failed", failures.count())), "{}", first.text);
    assert!(first.text.ends_with(&format!(": {commonest}.")), "{}", first.text);
    assert!(found.endings.iter().all(|(ending, own)| count(ending) == *own as usize));

    tab.open_filtered(&result, &first.episodes);
    let behind: Vec<u32> = (0..60).filter(|&row| expected[row as usize] == *commonest).collect();
    let selection = tab.selection().expect("an episode");
    assert!(tab.tab() == View::Episodes && behind.contains(&selection.episode));
    assert_eq!(*tab.subset(&result).expect("a filter").episodes, *behind);
    assert_eq!(block_on(tab.replay(selection)).expect("it plays").ending(), *commonest);
    tab.list_all_episodes();
    assert_eq!(tab.subset(&result), None);

    let with_returns = following(&tab, LinkContents { returns: true, ..LinkContents::default() });
    for copy in tab.copies().into_iter().chain([with_returns]) {
        let stored = copy.shown_results().remove(0);
        assert_eq!((stored.endings(), stored.known_diagnosis()), (expected.clone(), Some(found.clone())));
    }
    let short =
        following(&tab, LinkContents::default()).shown_results()[0].known_diagnosis().expect("findings");
    assert_eq!((texts(&short), &short.endings), (texts(&found), &found.endings));
    let report = block_on(tab.html_report(&|_| Box::pin(async { Ok(None) }))).expect("a report");
    assert!(report.contains(&first.text));
}

#[test]
fn the_mark_for_solved_is_only_for_the_usual_task() {
    let tab = Tab::with(vec![cartpole()]);
    let names_the_mark = |given| texts(&diagnosis(&tab, &tab.run(given)[0])).concat().contains("solved, 475");
    assert!(names_the_mark("horizon=500"));
    assert!(!names_the_mark("horizon=100"));
    assert!(!names_the_mark("horizon=500 env=CartPole-v1:gravity=20"));
}

#[test]
fn greedy_is_compared_with_sampled_on_the_same_seeds_and_that_is_kept() {
    let tab = Tab::with(vec![cartpole()]);
    let sampled = tab.run("episodes=8 horizon=500 stochastic=true").remove(0);
    let greedy = tab.run("episodes=8 horizon=500 stochastic=false").remove(0);
    assert!(tab.can_compare_actions(&greedy));
    block_on(tab.compare_actions(&greedy)).expect("it can sample");
    let finding = diagnosis(&tab, &greedy).findings.pop().expect("a finding");
    let is_ahead = |row: &u32| greedy.table().returns[*row as usize] > sampled.table().returns[*row as usize];
    assert!(finding.kind == SAMPLING && finding.text.starts_with("Greedy play"), "{}", finding.text);
    assert_eq!(greedy.episodes_in(&finding.episodes), (0..8).filter(is_ahead).collect::<Vec<_>>());
    assert_eq!(tab.shown_results(), std::slice::from_ref(&greedy));

    let copy = tab.reloaded();
    let stored = copy.shown_results().remove(0);
    assert_eq!(diagnosis(&copy, &stored).findings.last(), Some(&finding));
    assert!(!tab.can_compare_actions(&greedy) && !copy.can_compare_actions(&stored));
}

#[test]
fn two_policies_are_compared_first_and_a_change_of_result_keeps_the_seed() {
    let tab = Tab::with([shipped("sac_early_Pendulum-v1.onnx"), shipped("sac_Pendulum-v1.onnx")].concat());
    let results = tab.run("episodes=12 horizon=200 seed=5");
    let findings = block_on(tab.findings_of(&results)).expect("findings");
    assert!(findings[0].text.starts_with("sac_Pendulum-v1.onnx scores "), "{}", findings[0].text);
    assert_eq!(results[1].counterpart(&results[0], 7), 7);
    let later = tab.run("episodes=4 seed=10").remove(0);
    assert_eq!(later.counterpart(&results[0], 7), 2);
    assert_eq!(later.counterpart(&results[0], 1), later.worst_episode(None));
}

#[test]
fn a_rollout_has_findings_too() {
    let tab = Tab::with(shipped("rollout_cartpole.npz"));
    let result = tab.shown_results().remove(0);
    let found = diagnosis(&tab, &result);
    assert_eq!(found.endings.iter().map(|(_, count)| count).sum::<u32>(), 6);
    assert!(!found.findings.is_empty() && !texts(&found).concat().contains("action"), "{found:?}");
}
