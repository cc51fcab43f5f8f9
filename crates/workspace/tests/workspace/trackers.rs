//! Trackers' runs in the tree of methods, and what their copies hold.

use episcope_testing::{fixture, reference};
use episcope_workspace::{File, LinkContents};

use crate::support::*;
use crate::tree::{outline, under, written};

fn tracked(name: &str) -> Vec<File> {
    under(&fixture("records/trackers").join(name), name)
}

fn digests(tab: &Tab) -> Vec<u64> {
    tab.logs().iter().map(|log| log.info.digest).collect()
}

/// The text in a snapshot or a packed log, which are compressed, or else in the bytes themselves.
fn readable(bytes: &[u8]) -> String {
    let (snapshot, log) =
        (episcope_saved::envelope::unseal_snapshot(bytes), episcope_saved::packed::unseal_log(bytes));
    format!("{snapshot:?} {log:?} {}", String::from_utf8_lossy(bytes))
}

#[track_caller]
fn assert_kept_without(tab: &Tab, secrets: &[&str]) {
    for copy in tab.copies() {
        assert_eq!((outline(&copy), digests(&copy)), (outline(tab), digests(tab)));
    }
    let link = block_on(tab.link("", LinkContents::default())).expect("a link");
    let mut texts = vec![format!("{:?}", episcope_saved::link::decode(&link).expect("a link").0)];
    let files = block_on(tab.save()).expect("a workspace").parts;
    let bytes = |file: &File| episcope_native::content(file).expect("a file").to_vec().expect("its bytes");
    texts.extend(files.iter().map(bytes).chain(tab.stored()).map(|bytes| readable(&bytes)));
    assert!(texts.iter().filter(|text| text.contains("Ok(TrainingRun")).count() >= 2, "logs are packed");
    for secret in secrets {
        assert!(texts.iter().all(|text| !text.contains(secret)), "{secret}");
    }
}

#[test]
fn configurations_make_the_methods_and_nothing_private_is_kept() {
    for name in ["wandb", "mlflow.db.gz", "mlruns.zip", "trackio"] {
        let tab = Tab::with(tracked(name));
        let mut methods: Vec<_> =
            tab.methods().iter().map(|method| (method.name.clone(), method.runs.len())).collect();
        methods.sort();
        assert_eq!(methods, [("lr=0.001".into(), 2), ("lr=0.01".into(), 2)], "{name}");
        assert_eq!(tab.policies().len(), 0, "a metric called q_values is no Q-table");
        assert_kept_without(&tab, &["lovelace", "difference-engine", "not-a-real", "/tmp", "/home"]);
    }
}

#[test]
fn other_logs_keep_nothing_private_either() {
    let printed =
        "ada@engine:~$ python /home/ada/train.py --key hunter2\nEpisode 1, Reward: 3\nEpisode 2, Reward: 5\n";
    assert_kept_without(&Tab::with(vec![written("train.log", printed)]), &["ada@", "/ada", "hunter2"]);
    for name in ["axes.wandb.gz", "parquet/logs/none.parquet"] {
        assert_kept_without(&Tab::with(tracked(name)), &["lovelace", "difference-engine", "not-a-real"]);
    }
    let Some(root) = reference("trackers") else { return };
    for name in [
        "wandb",
        "mlflow/mlflow.db",
        "mlflow/mlruns",
        "trackio/open",
        "trackio/closed",
        "parquet/progress.parquet",
    ] {
        assert_kept_without(
            &Tab::with(under(&root.join(name), name)),
            &["laptop", "/home", "track.py", "\"user\""],
        );
    }
}

#[test]
fn a_rollout_in_parquet_comes_back_whole() {
    let tab = Tab::with(tracked("parquet/rollouts/shards"));
    let facts = |tab: &Tab| {
        let info = tab.rollouts()[0].info.clone();
        (info.episodes, info.steps, info.frames.len())
    };
    for copy in tab.copies() {
        assert_eq!([facts(&tab), facts(&copy)], [(3, 15, 1); 2]);
    }
}

#[test]
fn a_run_s_checkpoint_finds_its_tracked_log_by_name() {
    let checkpoint = |name: &str| named(&fixture("policies/sb3/sac_sde_Pendulum-v1.zip"), name);
    let tab = Tab::with(
        [
            tracked("mlflow.db.gz"),
            vec![
                checkpoint("models/dry-wind/model.zip"),
                named(&fixture("experiment/lr_0.01/seed_0/final_model.zip"), "models/keen-owl/model.zip"),
            ],
        ]
        .concat(),
    );
    let runs: Vec<_> = tab.methods().iter().flat_map(|method| method.runs.clone()).collect();
    assert_eq!(runs.len(), 4);
    assert_eq!(runs.iter().filter(|run| (run.checkpoints.len(), run.logs.len()) == (1, 1)).count(), 2);
}
