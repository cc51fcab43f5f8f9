//! Links and workspace files name nothing above what was opened.

use episcope_saved::{Content, Snapshot, envelope, link};
use episcope_testing::{example, fixture, text};

use crate::Folder;

const USER: &str = "cluster/lovelace";
const TENSORBOARD: [&str; 2] = ["Dec31_11-08-23_babbage7.example.org", "Dec20_11-08-23_babbage7"];

#[track_caller]
fn assert_private(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    for secret in ["lovelace", "cluster", "babbage", "../", "/tmp"] {
        assert_eq!(text.find(secret).map(|at| text[at..].chars().take(60).collect::<String>()), None);
    }
}

#[track_caller]
fn saved(folder: &Folder) -> Snapshot {
    assert_private(&folder.read("w"));
    envelope::unseal_snapshot(&folder.read("w")).unwrap()
}

/// The name, run and method of each policy, in the link and the file alike.
#[track_caller]
fn stored(folder: &Folder, line: &str) -> Vec<String> {
    let flags = format!("--episodes 2 --json --link --save {}", folder.path("w").display());
    let report = folder.run(&format!("{line} {flags}")).succeeds().json();
    let linked = link::decode(text(&report["link"])).unwrap().0;
    assert_private(format!("{linked:?}").as_bytes());
    assert_eq!(policies(&linked), policies(&saved(folder)));
    policies(&linked)
}

fn policies(snapshot: &Snapshot) -> Vec<String> {
    let places = snapshot.sources.iter().map(|source| (&source.name, source.place()));
    places.map(|(name, place)| format!("{name} {} {}", place.run, place.method)).collect()
}

#[test]
fn policies_are_named_within_what_was_opened() {
    let runs =
        ["runs/ppo/seed_1/model.zip", "runs/ppo/seed_2/model.zip", "runs/sac/seed_1/model.zip", "model.zip"];
    let folder =
        Folder::with_policies(&runs.map(|run| format!("{USER}/{run}")).each_ref().map(String::as_str));
    folder.copy(&example("ppo_CartPole-v1.zip"), "other/best.zip");
    let wanted = [
        "ppo/seed_1/model.zip ppo/seed_1 ppo",
        "ppo/seed_2/model.zip ppo/seed_2 ppo",
        "sac/seed_1/model.zip sac/seed_1 sac",
    ];
    for line in [
        format!("episcope eval $PWD/{USER}/runs"),
        format!("episcope eval {USER}/runs/*/*/model.zip"),
        format!("cd other; episcope eval ../{USER}/runs/"),
    ] {
        assert_eq!(stored(&folder, &line), wanted);
    }
    let apart = stored(&folder, &format!("episcope eval $PWD/{USER}/runs/ppo $PWD/other/best.zip"));
    assert_eq!(apart[..2], wanted[..2]);
    assert_eq!(stored(&folder, &format!("episcope eval {USER}/model.zip")), ["model.zip model model"]);
    assert_eq!(stored(&folder, &format!("export USER=lovelace; episcope eval {USER}")).len(), 4);

    let whole = folder.run(&format!("episcope eval $PWD/{USER}/runs other --episodes 2 --json | tee piece"));
    assert!(whole.column("results", "policy")[0].contains(USER));
    folder.run("episcope merge piece --save w").succeeds();
    assert_eq!(saved(&folder).sources.len(), 4);
}

#[test]
fn the_comparison_and_the_methods_follow_the_new_names() {
    let folder = Folder::with_policies(&[&format!("{USER}/a.zip"), "other/b.zip"]);
    let line = format!("episcope eval {USER}/a.zip other/b.zip --methods 'A=*lovelace*,B=*' --compare b.zip");
    assert_eq!(stored(&folder, &line), ["a.zip a A", "b.zip b B"]);
    assert_eq!(saved(&folder).view.options, [("set:compare".into(), "b.zip".into())]);
}

#[test]
fn a_policy_keeps_its_environment_but_not_the_folder_that_named_it() {
    let folder = Folder::new();
    folder.copy(
        &example("sac_Pendulum-v1.onnx"),
        &format!("lovelace_Pendulum-v1_cluster/{}/sac.onnx", TENSORBOARD[0]),
    );
    stored(&folder, "episcope eval $PWD/lovelace*/Dec*");
    let report = folder.run("episcope eval w --episodes 1 --json").succeeds();
    assert_eq!(
        (report.column("results", "env"), report.stderr()),
        (vec!["Pendulum-v1".into()], String::new())
    );
    let link =
        folder.run("episcope portrait $PWD/lovelace*/Dec* --grid 2 --link --json").succeeds().json()["link"]
            .take();
    assert_private(format!("{:?}", link::decode(text(&link)).unwrap()).as_bytes());
}

#[test]
fn logs_rollouts_and_tables_are_named_within_what_was_opened() {
    let folder = Folder::new();
    let (events, progress) =
        (fixture("records/logs/sb3/events.out.tfevents.0"), fixture("records/logs/sb3/progress.csv"));
    for run in TENSORBOARD.into_iter().chain(["Dec31_11-08-23_babbage8"]) {
        folder.copy(&events, &format!("{USER}/tb/{run}/events.out.tfevents.1.babbage7.2.0"));
    }
    for run in ["", "/runs/ppo/seed_1", "/runs/ppo/seed_2", "/runs/sac/seed_3"] {
        folder.copy(&progress, &format!("{USER}{run}/progress.csv"));
    }
    folder.copy(&example("rollout_cartpole.npz"), &format!("{USER}/rollout.npz"));
    folder.write(format!("{USER}/scores.csv"), "run,a,b\n0,1,2\n1,3,4\n");
    let inspect = |paths: &str| {
        folder.run(&format!("(cd {USER}; episcope inspect {paths} --save ../../w)")).succeeds();
        let name = |source: &episcope_saved::Source| match &source.content {
            Content::Log { group, .. } => format!("{} in {group}", source.name),
            _ => source.name.clone(),
        };
        saved(&folder).sources.iter().map(name).collect::<Vec<_>>()
    };
    let runs = ["ppo/seed_1 in ppo", "ppo/seed_2 in ppo", "sac/seed_3 in sac"];
    assert_eq!(inspect("$PWD/runs/*"), runs);
    assert_eq!(inspect("$PWD/runs/*/*/progress.csv"), runs);
    assert_eq!(inspect("../../cluster/lovelace/runs")[0], "runs/ppo/seed_1 in runs/ppo");
    assert_eq!(inspect("$PWD/runs/sac --groups 'Ours=*'"), ["sac/seed_3 in Ours"]);
    assert_eq!(inspect("$PWD/*.*"), ["rollout.npz", "progress in progress", "scores"]);
    let names = ["tb/Dec20_11-08-23", "tb/Dec31_11-08-23", "tb/Dec31_11-08-23 (2)"];
    assert_eq!(inspect("$PWD/tb"), names.map(|name| format!("{name} in {name}")));
}
