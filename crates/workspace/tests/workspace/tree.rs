//! Methods, runs, checkpoints and logs: how usual layouts are grouped, and what editing the tree keeps.

use episcope_core::curves::ChartRequest;
use episcope_core::suite::{Analysis, analyse};
use episcope_testing::{assert_close, example, fixture, numbers, read_json, reference};
use episcope_workspace::{File, Labels, LinkContents};

use crate::support::*;

pub fn under(folder: &std::path::Path, name: &str) -> Vec<File> {
    let Ok(entries) = folder.read_dir() else { return vec![named(folder, name)] };
    let mut entries: Vec<_> = entries.flatten().collect();
    entries.sort_by_key(std::fs::DirEntry::file_name);
    entries
        .iter()
        .flat_map(|entry| under(&entry.path(), &format!("{name}/{}", entry.file_name().display())))
        .collect()
}

/// Two learning rates and two seeds, as Stable-Baselines3's callbacks and loggers left them.
fn experiment() -> Vec<File> {
    under(&fixture("experiment"), "runs")
}

fn trained(rate: &str, seed: u32, name: &str) -> File {
    named(&fixture(&format!("experiment/lr_{rate}/seed_{seed}/final_model.zip")), name)
}

/// Each of the four runs, under a name made from its rate, its seed and its position.
fn four(files: impl Fn(&str, u32, usize) -> Vec<File>) -> Vec<File> {
    let runs = [("0.001", 0), ("0.001", 1), ("0.01", 0), ("0.01", 1)];
    runs.iter().enumerate().flat_map(|(at, (rate, seed))| files(rate, *seed, at)).collect()
}

/// It says nothing of its training.
fn onnx(name: &str) -> File {
    named(&example("sac_Pendulum-v1.onnx"), name)
}

pub fn written(name: &str, text: &str) -> File {
    episcope_workspace::Host::file_of(&episcope_native::Native::default(), name, text.as_bytes())
        .expect("a file")
}

fn log(name: &str, last: usize) -> File {
    written(name, &format!("step,episode_return\n0,0\n100,{last}\n"))
}

/// Each method with its runs, and how many checkpoints and logs those have.
pub fn outline(tab: &Tab) -> Vec<String> {
    let run =
        |run: &episcope_workspace::Run| format!("{} {}+{}", run.label, run.checkpoints.len(), run.logs.len());
    let methods = tab.methods();
    methods
        .iter()
        .map(|method| {
            format!("{}: {}", method.name, method.runs.iter().map(run).collect::<Vec<_>>().join(", "))
        })
        .collect()
}

fn statistics(tab: &Tab) -> Analysis {
    let (suite, _) = tab.suite(Labels::IfTheyDiffer);
    analyse(suite.scores, &suite.tables, &suite.answers, |_| false)
}

fn run_counts(tab: &Tab) -> Vec<(String, usize)> {
    statistics(tab).cells.into_iter().map(|cell| (cell.method, cell.runs.len())).collect()
}

/// The name, colour and number of runs of each line.
fn lines(tab: &Tab) -> Vec<(String, usize, usize)> {
    let logs = tab.selected_logs();
    let chart = block_on(tab.chart(&logs, ChartRequest::default())).expect("a chart");
    chart
        .lines
        .into_iter()
        .map(|line| (line.name, logs[line.runs[0] as usize].colour, line.runs.len()))
        .collect()
}

fn shown(tab: &Tab) -> Vec<String> {
    tab.shown_results()
        .iter()
        .map(|own| format!("{} in {} {}", own.name, own.place.method, own.colour))
        .collect()
}

#[test]
fn conformance_of_the_experiment() {
    let Some(folder) = reference("experiment") else { return };
    let (tab, expected) =
        (Tab::with(under(&folder.join("runs"), "runs")), read_json(&folder.join("expected.json")));
    tab.run("episodes=100 horizon=500");
    let cells = statistics(&tab).cells;
    assert_eq!(cells.len(), 2);
    for cell in cells {
        assert_close(&cell.returns, &numbers(&expected["final_means"][&cell.method]), 0.005, &cell.method);
    }
    let methods: Vec<_> = tab.methods().into_iter().map(|method| (method.name, method.colour, 3)).collect();
    assert!(lines(&tab).len() == 2 && lines(&tab).iter().all(|line| methods.contains(line)));
}

#[test]
fn a_run_counts_once_whatever_its_checkpoints_and_logs_are_called() {
    let tab = Tab::with(experiment());
    assert_eq!(outline(&tab), ["lr_0.001: seed 0 3+2, seed 1 3+2", "lr_0.01: seed 0 3+2, seed 1 3+2"]);
    assert!(tab.run("").iter().all(|result| result.place.checkpoint == "final_model"));
    assert_eq!(
        tab.names(),
        ["lr_0.001 · seed 0", "lr_0.001 · seed 1", "lr_0.01 · seed 0", "lr_0.01 · seed 1"]
    );
    assert_eq!(lines(&tab), [("lr_0.001".into(), 0, 2), ("lr_0.01".into(), 1, 2)]);
    assert_eq!(tab.differences().settings, [("learning_rate".into(), vec!["0.001".into(), "0.01".into()])]);
    assert_eq!(tab.unread(), []);
    assert_eq!(tab.run("checkpoint=all").len(), 12);
    assert_eq!(run_counts(&tab), [("lr_0.001".into(), 2), ("lr_0.01".into(), 2)]);

    let names = ["ppo_1/model.onnx", "ppo_1/final_model.onnx", "ppo_1/latest.onnx", "ppo_2/model.onnx"];
    let tab = Tab::with(names.map(onnx).into());
    assert_eq!(tab.run("checkpoint=all").len(), 4);
    assert_eq!(run_counts(&tab), [("ppo".into(), 2)]);
}

#[test]
fn usual_layouts_are_grouped_by_their_settings() {
    let by_rate = |prefix: &str, files: &str| {
        ["0.001", "0.01"].map(|rate| format!("{prefix}lr={rate}: seed 0 {files}, seed 1 {files}"))
    };
    let zoo = four(|rate, seed, at| {
        let run = format!("logs/ppo/CartPole-v1_{}", at + 1);
        let arguments = format!(
            "!!python/object/apply:collections.OrderedDict\n- - - algo\n    - ppo\n  - - seed\n    - {seed}\n  - - uuid\n    - x{at}\n"
        );
        vec![
            trained(rate, seed, &format!("{run}/CartPole-v1.zip")),
            trained(rate, seed, &format!("{run}/best_model.zip")),
            written(&format!("{run}/CartPole-v1/args.yml"), &arguments),
            written(&format!("{run}/0.monitor.csv"), &format!("#{{\"t_start\": 1.0}}\nr,l,t\n{at},5,0.1\n")),
        ]
    });
    assert_eq!(outline(&Tab::with(zoo)), by_rate("CartPole-v1 ", "2+1"));

    let hydra = four(|rate, seed, at| {
        let run = format!("outputs/2024-03-0{}/10-2{at}-03", 1 + at % 2);
        let config =
            format!("seed: {seed}\nagent:\n  lr: {rate}\nsave_dir: /data/{at}\nlabel: misty-lake-{at}7\n");
        vec![
            onnx(&format!("{run}/policy.onnx")),
            written(&format!("{run}/.hydra/config.yaml"), &config),
            written(&format!("{run}/.hydra/hydra.yaml"), "hydra:\n  job:\n    name: train\n"),
            log(&format!("{run}/tb/progress.csv"), at),
        ]
    });
    assert_eq!(outline(&Tab::with(hydra.clone())), by_rate("", "1+1"));
    let logs = hydra.into_iter().filter(|file| !file.path.ends_with(".onnx")).collect();
    assert_eq!(outline(&Tab::with(logs)), by_rate("", "0+1"));

    let cleanrl = four(|rate, seed, at| {
        let run = format!("runs/Pendulum-v1__sac__{seed}__170000123{at}");
        let events = fixture(&format!("experiment_events/lr_{rate}_seed_{seed}"));
        vec![onnx(&format!("{run}/sac.onnx")), named(&events, &format!("{run}/events.out.tfevents.{at}"))]
    });
    assert_eq!(outline(&Tab::with(cleanrl)), by_rate("Pendulum-v1__sac ", "1+1"));

    let flat = four(|rate, seed, at| {
        let run = format!("{}_seed{seed}", if rate == "0.01" { "fast" } else { "slow" });
        vec![
            trained(rate, seed, &format!("all/models/{run}.zip")),
            log(&format!("all/tb/{run}_1/progress.csv"), at),
        ]
    });
    assert_eq!(outline(&Tab::with(flat)), ["fast: seed 0 1+1, seed 1 1+1", "slow: seed 0 1+1, seed 1 1+1"]);

    for names in [
        ["x/ant.zip", "x/bee.zip", "x/cat.zip", "x/dog.zip"],
        ["x/run_1.zip", "x/run_2.zip", "x/run_3.zip", "x/run_4.zip"],
    ] {
        assert_eq!(
            outline(&Tab::with(four(|rate, seed, at| vec![trained(rate, seed, names[at])]))),
            by_rate("", "1+0")
        );
    }
}

#[test]
fn numbers_that_may_be_settings_are_not_pooled_until_the_user_says_so() {
    let widths = || {
        let tab = Tab::with(
            ["sac_5000", "sac_10000", "sac_50000"].map(|run| onnx(&format!("widths/{run}.onnx"))).into(),
        );
        tab.run("");
        tab
    };
    let tab = widths();
    assert_eq!(run_counts(&tab).len(), 3);
    for tab in tab.copies().iter().chain([&tab]) {
        let (_, question) = tab.grouping_question().expect("a question");
        assert_eq!(question.values(), ["methods", "seeds", "checkpoints"]);
    }
    for (answer, counts, curves) in
        [("methods", vec![1, 1, 1], 0), ("seeds", vec![3], 0), ("checkpoints", vec![1], 1)]
    {
        let tab = widths();
        tab.answer_grouping(answer).expect("an answer");
        for tab in tab.copies().iter().chain([&tab]) {
            let found: Vec<_> = run_counts(tab).iter().map(|(_, count)| *count).collect();
            assert_eq!(
                (&found, statistics(tab).curves.len(), tab.grouping_question()),
                (&counts, curves, None)
            );
        }
    }
    assert!(tab.answer_grouping("widths").is_err());
    assert_eq!(Tab::with(vec![onnx("x/sac_1.onnx"), onnx("x/sac_4.onnx")]).methods().len(), 1);
    let seeded = vec![trained("0.01", 0, "x/ppo_42.zip"), trained("0.01", 1, "x/ppo_123.zip")];
    assert_eq!(outline(&Tab::with(seeded)), ["ppo: seed 0 1+0, seed 1 1+0"]);
}

#[test]
fn what_is_opened_later_joins_a_method_only_if_it_is_more_of_the_same() {
    let seeds = |folder: &str, rate| {
        [0, 1].map(|seed| trained(rate, seed, &format!("{folder}seed_{seed}/model.zip"))).into()
    };
    let tab = Tab::with(seeds("follower/", "0.001"));
    tab.drop_files(seeds("oracle/", "0.01"));
    assert_eq!(outline(&tab), ["follower: seed 0 1+0, seed 1 1+0", "oracle: seed 0 1+0, seed 1 1+0"]);
    tab.methods().iter().for_each(|method| tab.select_runs(&method.runs, true));
    tab.run("");
    assert_eq!(run_counts(&tab), [("follower".into(), 2), ("oracle".into(), 2)]);

    let tab = Tab::with(seeds("", "0.001"));
    tab.drop_files(seeds("", "0.01"));
    assert_eq!(tab.methods().len(), 2);

    let tab = Tab::with(vec![trained("0.01", 0, "ppo_1/model.zip")]);
    tab.drop_files(vec![trained("0.01", 1, "ppo_2/model.zip")]);
    tab.drop_files(vec![trained("0.001", 0, "ppo_3/model.zip")]);
    assert_eq!(outline(&tab), ["ppo: seed 0 1+0, seed 1 1+0", "ppo (2): seed 0 1+0"]);
}

#[test]
fn names_colours_and_moves_hold_everywhere_and_are_kept() {
    let tab = Tab::with(experiment());
    tab.run("");
    let (name, runs_before) = ("λ = 0.95 / <b>, 50%", tab.engine_runs());
    tab.rename_method("lr_0.001", name).expect("a name");
    tab.recolour_method(name, 5).expect("a colour");
    assert!(tab.rename_method(name, "lr_0.01").is_err() && tab.rename_method(name, " ").is_err());
    tab.move_runs(&tab.methods()[1].runs[1].logs[..1], name).expect("a move");
    assert_eq!(run_counts(&tab), [(name.into(), 3), ("lr_0.01".into(), 1)]);
    assert_eq!(lines(&tab), [(name.into(), 5, 3), ("lr_0.01".into(), 1, 1)]);
    assert_eq!(
        (&shown(&tab)[0], tab.engine_runs()),
        (&format!("{name} · lr_0.001/seed_0 in {name} 5"), runs_before)
    );

    let all = |tab: &Tab| (outline(tab), shown(tab), lines(tab), tab.differences());
    for copy in tab.copies() {
        assert_eq!(all(&copy), all(&tab));
        copy.drop_files(experiment());
        copy.run("");
        assert_eq!((run_counts(&copy), lines(&copy)), (run_counts(&tab), lines(&tab)));
    }
    let recipient = Tab::new();
    block_on(recipient.open_link(&block_on(tab.link("", LinkContents::default())).expect("a link")))
        .expect("it opens");
    assert_eq!(shown(&recipient), shown(&tab));
    recipient.drop_files(experiment());
    assert_eq!(lines(&recipient), lines(&tab));

    let before = outline(&tab);
    tab.drop_files(experiment());
    assert_eq!(outline(&tab), before);
}

#[test]
fn free_text_in_settings_parts_methods_but_stays_out_of_links_and_files() {
    let tab = Tab::with(four(|rate, seed, at| {
        let partner = if rate == "0.01" { "lovelace" } else { "babbage" };
        let config = format!(
            r#"{{"seed": {seed}, "partner": "{partner}", "wandb": {{"key": "hunter{at}"}}, "pin_password": 987654, "data": "/home/lovelace/{at}", "gamma": 0.123456}}"#
        );
        vec![
            onnx(&format!("runs/run_{at}/model.onnx")),
            written(&format!("runs/run_{at}/config.json"), &config),
        ]
    }));
    assert_eq!(outline(&tab), ["partner=#1: seed 0 1+0, seed 1 1+0", "partner=#2: seed 0 1+0, seed 1 1+0"]);
    tab.run("");
    let link = block_on(tab.link("", LinkContents::default())).expect("a link");
    let linked = format!("{:?}", episcope_saved::link::decode(&link).expect("a link").0);
    let bytes = episcope_native::content(&tab.file()).expect("a file").to_vec().expect("its bytes");
    let saved = format!("{:?}", episcope_saved::envelope::unseal_snapshot(&bytes).expect("a workspace"));
    for secret in ["lovelace", "babbage", "hunter", "\"987654"] {
        assert!(!linked.contains(secret) && !saved.contains(secret), "{secret}");
    }
    assert!(!linked.contains("gamma") && saved.contains("gamma"));
}
