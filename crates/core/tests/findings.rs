//! Findings appear where a pattern was planted, and nowhere else.

use episcope_core::episode::{Channel, End, EpisodeTable, Success, TIME_LIMIT, Trace};
use episcope_core::findings::{Diagnosis, Evidence, Expectations, Finding, compare, diagnose};
use episcope_core::noise::Noise;
use episcope_core::statistics::Summary;

const CAUSES: [&str; 2] = ["fell left", "fell right"];

struct Draws(Noise<'static>);

impl Draws {
    fn new(seed: u64) -> Self {
        Self(Noise::new(seed, 0))
    }

    fn uniform(&mut self) -> f64 {
        self.0.uniforms()[0].into()
    }

    fn normal(&mut self) -> f64 {
        self.0.normal().into()
    }

    /// Components from −1 to 1.
    fn starts(&mut self, components: usize, episodes: usize) -> Vec<Channel> {
        let values = |draws: &mut Self| (0..episodes).map(|_| 2.0 * draws.uniform() - 1.0).collect();
        (0..components).map(|index| channel(&format!("x{index}"), values(self))).collect()
    }
}

fn channel(name: &str, values: Vec<f64>) -> Channel {
    Channel { name: name.into(), unit: "m".into(), values }
}

fn of_returns(returns: Vec<f64>) -> EpisodeTable {
    EpisodeTable {
        lengths: vec![200; returns.len()],
        returns: returns.clone(),
        ..EpisodeTable::blank(returns.len(), 1)
    }
}

fn of_causes(causes: Vec<Option<u8>>) -> EpisodeTable {
    let mut table =
        of_returns(causes.iter().map(|cause| if cause.is_some() { 50.0 } else { 200.0 }).collect());
    for (row, cause) in causes.into_iter().enumerate().filter_map(|(row, cause)| Some((row, cause?))) {
        table.ends[row] = End::Terminated;
        table.set_cause(row, &CAUSES, cause);
    }
    table
}

/// Lasting to the end counts as a success, if any episode did not.
fn found(table: &EpisodeTable, change: impl FnOnce(&mut Evidence)) -> Diagnosis {
    let success = table.ends.contains(&End::Terminated).then_some(Success::Ends(End::Truncated));
    let mut evidence = Evidence {
        table,
        rows: (0..table.len() as u32).collect(),
        summary: &Summary::of(table, success).expect("episodes"),
        ending: &|row| table.cause(row as usize).unwrap_or(TIME_LIMIT),
        success,
        solved_at: None,
        course_mark: None,
        own_horizon: None,
        starts: Vec::new(),
        sample: Vec::new(),
        bounds: Vec::new(),
        is_sampled: false,
        expectations: None,
    };
    change(&mut evidence);
    diagnose(&evidence)
}

fn kinds(diagnosis: &Diagnosis) -> Vec<&str> {
    diagnosis.findings.iter().map(|finding| finding.kind.as_str()).collect()
}

fn rows(table: &EpisodeTable, finding: &Finding) -> Vec<usize> {
    let ending = |row: u32| table.cause(row as usize).unwrap_or(TIME_LIMIT);
    (0..table.len()).filter(|&row| finding.episodes.keeps(table, row as u32, &ending)).collect()
}

#[test]
fn failures_that_are_pure_noise_have_no_rule() {
    for seed in 0..120 {
        let (mut draws, episodes) = (Draws::new(seed), [120, 300, 1000][seed as usize % 3]);
        let rate = [0.2, 0.5, 0.8, 0.35][seed as usize % 4];
        let table = of_causes((0..episodes).map(|_| (draws.uniform() < rate).then_some(0)).collect());
        let diagnosis = found(&table, |evidence| evidence.starts = draws.starts(8, episodes));
        assert_eq!(
            (kinds(&diagnosis), &diagnosis.plot),
            (vec!["failures", "no-pattern"], &None),
            "seed {seed}"
        );
    }
}

#[test]
fn returns_that_are_pure_noise_get_one_sentence() {
    for seed in 0..160 {
        let (mut draws, episodes) = (Draws::new(seed), [30, 50, 100, 1000, 400][seed as usize % 5]);
        let draw = |_| match seed % 4 {
            0 => draws.normal(),
            1 => 100.0 * draws.uniform(),
            2 => draws.uniform().ln(),
            _ => (0.7 * draws.normal()).round(),
        };
        let table = of_returns((0..episodes).map(draw).collect());
        let diagnosis = found(&table, |evidence| evidence.starts = draws.starts(8, episodes));
        assert_eq!(kinds(&diagnosis), ["summary"], "seed {seed}");
    }
}

#[test]
fn a_planted_rule_is_found_and_opens_exactly_its_episodes() {
    let starts = Draws::new(1).starts(4, 1000);
    let leans = starts[2].values.clone();
    let cause = |(row, lean): (usize, &f64)| (*lean < -0.5).then_some(0).or((row % 25 == 0).then_some(1));
    let causes: Vec<_> = leans.iter().enumerate().map(cause).collect();
    let table = of_causes(causes.clone());
    let diagnosis = found(&table, |evidence| evidence.starts = starts);
    assert_eq!(kinds(&diagnosis), ["failures", "starts"]);

    let left: Vec<_> = (0..1000).filter(|&row| leans[row] < -0.5).collect();
    let [failures, rule] = [0, 1].map(|index| &diagnosis.findings[index]);
    assert!(
        failures.text.starts_with(&format!("{} of 1,000 episodes failed", causes.iter().flatten().count()))
    );
    assert!(failures.text.ends_with(&format!("in {} of them: fell left.", left.len())), "{}", failures.text);
    assert!(
        rule.text.starts_with("100% of the starts with x2 below −0.5 m failed, against"),
        "{}",
        rule.text
    );
    assert_eq!([failures, rule].map(|finding| rows(&table, finding)), [left.clone(), left.clone()]);
    assert_eq!(diagnosis.endings[1], ("fell left".into(), left.len() as u32));

    let plot = diagnosis.plot.expect("a plot");
    for (bin, (edges, (episodes, _))) in plot.edges.windows(2).zip(&plot.counts).enumerate() {
        let within: Vec<_> =
            (0..1000).filter(|&row| (edges[0]..edges[1]).contains(&leans[row as usize])).collect();
        assert_eq!(within.len(), *episodes as usize);
        assert_eq!(plot.episodes(bin).and_then(|filter| filter.rows), Some(within));
    }
}

#[test]
fn a_rule_that_holds_only_where_it_was_found_is_not_reported() {
    let mut draws = Draws::new(2);
    let starts = draws.starts(1, 1000);
    let fails = |(row, x): (usize, &f64)| if row % 2 == 0 { *x > 0.0 } else { draws.uniform() < 0.5 };
    let table =
        of_causes(starts[0].values.iter().enumerate().map(fails).map(|fails| fails.then_some(0)).collect());
    assert_eq!(kinds(&found(&table, |evidence| evidence.starts = starts)), ["failures", "no-pattern"]);
}

#[test]
fn without_success_low_returns_are_explained_from_both_ends() {
    let starts = Draws::new(3).starts(3, 1000);
    let table = of_returns(starts[1].values.iter().map(|x| -300.0 * x.abs()).collect());
    let diagnosis = found(&table, |evidence| evidence.starts = starts);
    assert_eq!(kinds(&diagnosis), ["summary", "starts"]);
    let text = &diagnosis.findings[1].text;
    assert!(
        text.contains("% of the starts with x1 below −0.")
            && text.contains(" m or more returned less than −2"),
        "{text}"
    );
}

#[test]
fn two_clusters_are_named_and_three_are_not_called_two() {
    let mut draws = Draws::new(4);
    let two =
        of_returns((0..200).map(|row| if row % 4 == 0 { 10.0 } else { 100.0 } + draws.normal()).collect());
    let diagnosis = found(&two, |_| ());
    assert_eq!(kinds(&diagnosis), ["clusters"]);
    assert_eq!(rows(&two, &diagnosis.findings[0]), (0..200).step_by(4).collect::<Vec<_>>());
    let three = of_returns((0..300).map(|row| f64::from(row % 3) * 100.0 + draws.normal()).collect());
    assert_eq!(kinds(&found(&three, |_| ())), ["summary"]);
}

#[test]
fn the_mark_is_reached_only_with_the_whole_interval() {
    let table = of_returns((0..20).map(|row| f64::from(90 + row)).collect());
    for (mark, words, opened) in [(90.0, "reaches", 20), (99.0, "too near", 9), (105.0, "falls short", 15)] {
        let diagnosis = found(&table, |evidence| evidence.solved_at = Some(mark));
        assert_eq!(kinds(&diagnosis), ["solved"]);
        assert!(diagnosis.findings[0].text.contains(words), "{mark}");
        assert_eq!(rows(&table, &diagnosis.findings[0]).len(), opened);
    }
}

#[test]
fn the_course_takes_numpys_deviation_from_the_mean() {
    // Of two returns, that is the lower.
    for (returns, words) in [
        (vec![210.0, 290.0], Some("is 210.0, which reaches the 200 ")),
        (vec![200.0, 300.0], Some("is 200.0, which reaches")),
        (vec![199.99, 300.0], Some("is 199.9, which falls short")),
        (vec![-50.0, 550.0], Some("is −50.0, which falls short")),
        (vec![250.0], None),
    ] {
        let diagnosis = found(&of_returns(returns), |evidence| evidence.course_mark = Some(200.0));
        let text =
            diagnosis.findings.iter().find(|finding| finding.kind == "course").map(|found| &found.text);
        assert_eq!(text.is_some(), words.is_some());
        assert!(text.zip(words).is_none_or(|(text, words)| text.contains(words)), "{text:?}");
    }
}

/// Six equal episodes that pay 1 for each step.
fn sample(steps: usize, end: End, action: fn(usize) -> f64) -> Vec<(u32, Trace)> {
    let (rewards, actions) =
        (channel("reward", vec![1.0; steps]), channel("torque", (0..steps).map(action).collect()));
    (0..6)
        .map(|row| {
            (
                row,
                Trace {
                    end,
                    rewards: vec![rewards.clone()],
                    actions: vec![actions.clone()],
                    ..Trace::blank()
                },
            )
        })
        .collect()
}

#[test]
fn only_continuous_actions_saturate_and_only_greedy_ones_chatter() {
    let table = of_returns(vec![200.0; 6]);
    let more = |action: fn(usize) -> f64, bounds: Option<(f64, f64)>, is_sampled: bool| {
        let diagnosis = found(&table, |evidence| {
            (evidence.sample, evidence.bounds) = (sample(200, End::Truncated, action), vec![bounds]);
            evidence.is_sampled = is_sampled;
        });
        kinds(&diagnosis)[1..].join(" ")
    };
    let (unit, alternating) = (Some((-1.0, 1.0)), |step: usize| (step % 2) as f64 - 0.5);
    assert_eq!(more(|step| (step as f64 / 20.0).sin() / 2.0, unit, false), "");
    assert_eq!(more(|_| 3.0, unit, false), "saturation");
    assert_eq!(more(|_| 0.0, Some((0.0, 1.0)), false), "", "a brake at rest");
    assert_eq!(more(alternating, unit, false), "chatter");
    assert_eq!(more(|step| (step / 4 % 2) as f64 - 0.5, unit, false), "chatter", "under frame skip");
    assert_eq!(more(alternating, unit, true), "");
    assert_eq!(more(|step| (step % 2) as f64, None, false), "");
}

#[test]
fn a_critic_is_judged_by_its_own_discount_and_not_on_an_episode_that_was_cut_short() {
    let table = of_returns(vec![200.0; 6]);
    let is_off = |steps: usize, end: End, discount: f64, skip: u32, value: f64| {
        let diagnosis = found(&table, |evidence| {
            evidence.sample = sample(steps, end, |_| 0.0);
            evidence.expectations = Some(Expectations { discount, skip, values: vec![value; 6] });
        });
        kinds(&diagnosis).contains(&"critic")
    };
    // A reward of 1 for ever is worth 1 / (1 − discount).
    assert!(!is_off(500, End::Truncated, 0.99, 1, 100.0) && is_off(500, End::Truncated, 0.99, 1, 20.0));
    assert!(!is_off(500, End::Truncated, 0.9, 1, 10.0) && is_off(500, End::Truncated, 0.9, 1, 100.0));
    assert!(!is_off(500, End::Truncated, 0.9, 4, 40.0));
    assert!(!is_off(20, End::Truncated, 0.99, 1, 100.0) && is_off(20, End::Terminated, 0.99, 1, 100.0));
}

#[test]
fn a_comparison_puts_the_better_first_and_admits_a_tie() {
    // The differences are 10, 20, 30 and 40, for which Student's interval is 25 ± 3.182 × 6.455.
    let (low, high) = ([0.0; 4], [10.0, 20.0, 30.0, 40.0]);
    let finding = compare([("a2c", &low), ("sac", &high)]);
    assert_eq!(
        finding.text,
        "sac scores 25 more than a2c (4 to 46), and is ahead on 100% of the same 4 starts."
    );
    let finding = compare([("a", &[1.0, -1.0, 2.0, 0.0]), ("b", &low)]);
    assert!(
        finding.text.starts_with("a and b cannot be told apart") && finding.text.ends_with("behind on 25%.")
    );
    assert_eq!(finding.episodes.rows, Some(vec![0, 2]));
    assert_eq!(compare([("a", &low), ("b", &low)]).text, "a and b have equal returns on the same 4 starts.");
}
