//! Training charts, tables and their styles, without a screen.

use episcope_figures::style::{FigureStyle, SeriesStyle, subjects};
use episcope_figures::table::TableStyle;
use episcope_figures::{Panel, Stroke};
use episcope_testing::fixture;
use episcope_workspace::{
    LinkContents, PRINTED_WIDTH, SUMMARY_TABLE, chart_setting, episodes_csv, summary_table,
};

use crate::support::*;

const EPISODES: u32 = 3_000;

/// Monitor files of two methods with three seeds. An episode's return is its number plus the seed.
fn experiment(root: &str) -> Tab {
    // It stays, since the files are read again when the workspace is saved.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a folder").keep();
    let monitor = |(method, length, seed): (&str, u32, u32)| {
        let rows: String =
            (0..EPISODES).map(|episode| format!("{},{length},{episode}.5\n", episode + seed)).collect();
        let path = folder.join(format!("{method}{seed}.csv"));
        std::fs::write(&path, format!("#{{\"t_start\": 1.0}}\nr,l,t\n{rows}")).expect("it is written");
        named(&path, &format!("{root}/{method}/seed_{seed}/monitor.csv"))
    };
    let runs = [("fast", 10), ("slow", 20)]
        .into_iter()
        .flat_map(|(method, length)| (0..3).map(move |seed| (method, length, seed)));
    Tab::with(runs.map(monitor).collect())
}

fn panels(tab: &Tab) -> Vec<Panel> {
    let panel = |chart| block_on(tab.training_panel(chart, PRINTED_WIDTH)).expect("a figure");
    tab.training_charts().iter().map(panel).collect()
}

fn linked(tab: &Tab) -> Tab {
    let recipient = Tab::new();
    let link = block_on(tab.link("", LinkContents::default())).expect("a link");
    block_on(recipient.open_link(&link)).expect("it opens");
    recipient
}

#[test]
fn charts_have_titles_and_settings_of_their_own_which_are_kept() {
    let tab = experiment("runs");
    let id = tab.add_training_chart(None).expect("a second chart");
    tab.set_view(&chart_setting(id, "band"), Some("range".into()));
    tab.set_view(&chart_setting(id, "log-scale"), Some("true".into()));
    let described = |panels: Vec<Panel>| {
        let words = |Panel { figure, .. }| {
            format!("{} by {}, {}. {}", figure.y.label, figure.x.label, figure.y.log, figure.caption)
        };
        panels
            .into_iter()
            .map(words)
            .map(|words| words.replace(" Reduced for a link.", ""))
            .collect::<Vec<_>>()
    };
    let expected = [
        "Episode return by Environment steps, false. Mean of 3 runs. Band: 95% CI of the mean.",
        "Episode length by Environment steps, true. Mean of 3 runs. Band: full range.",
    ];
    assert_eq!(described(panels(&tab)), expected);
    tab.copies().iter().for_each(|copy| assert_eq!(described(panels(copy)), expected));
    assert_eq!(described(linked(&tab).shared_training_panels()), expected);

    [0, id].into_iter().for_each(|id| tab.remove_training_chart(id));
    assert_eq!(described(panels(&tab.reloaded())), expected[1..]);
}

#[test]
fn a_workspace_from_before_there_were_several_has_one_chart() {
    let tab = Tab::with(vec![named(&fixture("saved/v3/workspace.episcope"), "workspace.episcope")]);
    assert_eq!(tab.training_chart_ids(), [0]);
    let tab = experiment("runs");
    [("search", "l"), ("smoothing", "0.5")]
        .into_iter()
        .for_each(|(name, value)| tab.set_view(name, Some(value.into())));
    let request = &tab.training_charts()[0].request;
    assert_eq!((request.series.as_deref(), request.smoothing), (Some("l"), 0.5));
}

#[test]
fn single_seeds_differ_in_shade_and_line() {
    let tab = experiment("runs");
    tab.set_view("grouped", Some("false".into()));
    let seeds = subjects(&panels(&tab));
    assert_eq!(seeds.len(), 6);
    for (a, b) in [(0, 1), (0, 2), (1, 2)] {
        assert!(seeds[a].colour != seeds[b].colour && seeds[a].stroke != seeds[b].stroke);
    }
}

#[test]
fn the_csv_of_a_chart_has_every_point_whatever_the_zoom() {
    let tab = experiment("runs");
    tab.set_view("zoom", Some("0 100".into()));
    let panel = block_on(tab.whole_training_panel(&tab.training_chart(0))).expect("a figure");
    let csv = tab.sheet(&[panel], 1).expect("a sheet").csv();
    let means = csv.lines().filter(|line| line.contains("slow (3 runs)")).map(|line| line.split(',').nth(2));
    let means: Vec<u32> = means.filter_map(|mean| mean?.parse().ok()).collect();
    assert_eq!(means, Vec::from_iter(1..=EPISODES));
    assert_eq!(csv.lines().filter(|line| line.contains("slow, band")).count(), EPISODES as usize);
}

#[test]
fn styles_are_kept_and_follow_names_that_lose_their_folders() {
    let tab = experiment("/home/alice/runs");
    let shown = panels(&tab);
    let line = SeriesStyle { stroke: Some(Stroke::Dotted), colour: Some([1, 2, 3]), name: None };
    tab.set_series_style(&subjects(&shown)[0].name, line.clone()).expect("it is set");
    tab.set_figure_style(
        &shown,
        FigureStyle { title: "λ".into(), width: Some(234.0), ..FigureStyle::default() },
    );
    let table = TableStyle { hidden: Vec::new(), intervals: false, ..TableStyle::default() };
    tab.set_table_style(SUMMARY_TABLE, &table);
    for copy in tab.copies() {
        let style = copy.figure_style(&panels(&copy));
        assert_eq!((&*style.title, style.width, &style.series[0].1), ("λ", Some(234.0), &line));
        assert_eq!(copy.table_style(SUMMARY_TABLE), table);
    }
    let recipient = linked(&tab);
    let style = recipient.figure_style(&recipient.shared_training_panels());
    assert_eq!((&*style.title, style.width, &style.series[0].1), ("λ", Some(234.0), &line));
    assert!(!format!("{:?}", recipient.view.read()).contains("alice"));
}

#[test]
fn a_method_that_is_renamed_for_a_figure_is_renamed_everywhere() {
    let tab = experiment("runs");
    let (green, stroke) = (Some([0x00, 0x9e, 0x73]), Some(Stroke::Dashed));
    let style = SeriesStyle { name: Some("λ=0.95".into()), colour: green, stroke };
    tab.set_series_style(&tab.methods()[0].name, style.clone()).expect("it is set");
    assert_eq!((&*tab.methods()[0].name, tab.methods()[0].colour), ("λ=0.95", 2));
    assert!(tab.set_series_style(&tab.methods()[1].name, style).is_err());
    tab.rename_method("λ=0.95", "ours").expect("it is renamed");
    assert_eq!(
        tab.figure_style(&panels(&tab)).of_series("ours"),
        SeriesStyle { stroke, ..SeriesStyle::default() }
    );
}

#[test]
fn each_episode_names_its_method_run_step_success_and_ending() {
    let policy = episcope_testing::example("ppo_CartPole-v1.zip");
    let tab = Tab::with(vec![named(&policy, "ppo/seed_1/checkpoints/ppo_4096_steps.zip")]);
    let results = tab.run("");
    let csv: String = episodes_csv(&results).collect();
    let (lines, place) = (csv.lines().collect::<Vec<_>>(), &results[0].place);
    assert_eq!(lines[0], "source,env,seed_or_episode,return,length,end,method,run,step,success,ending");
    assert!(
        lines[3]
            .ends_with(&format!(",2,12,12,time limit,{},{},4096,true,time limit", place.method, place.run)),
        "{csv}"
    );
    let latex = tab.latex(SUMMARY_TABLE, &summary_table(&results));
    assert!(latex.contains("Success") && !latex.contains("Backend"), "{latex}");
}
