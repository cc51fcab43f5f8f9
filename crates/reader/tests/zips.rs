//! A zip of runs holds policies and records side by side.

use episcope_containers::blob::{Blob, InputFile};
use episcope_core::protocol::Reading;
use episcope_reader::{Datasets, Nothing};
use episcope_testing::{example, fixture};

#[test]
fn each_member_is_a_policy_or_a_record_and_none_is_skipped() {
    let members = [
        ("maze/meta.json", example("mazes/oracle_0/meta.json")),
        ("maze/model.tar", example("mazes/oracle_0/model.tar")),
        ("ppo_1/best_model.zip", fixture("companions/best_model.zip")),
        ("ppo_1/progress.csv", fixture("records/logs/sb3/progress.csv")),
        ("ppo_1/rollout.npz", example("rollout_cartpole.npz")),
        ("ppo_1/vecnormalize.pkl", fixture("companions/best_env.pkl")),
        ("sac_1/policy.onnx", example("sac_Pendulum-v1.onnx")),
    ];
    let members = members.map(|(name, path)| (name.to_owned(), std::fs::read(path).expect("a fixture")));
    let data = Blob::from_bytes(episcope_records::export::zip(&members).expect("a zip"));
    let open = |only| {
        let reading = Reading { only, ..Reading::default() };
        Datasets::default()
            .open(0, &[InputFile { path: "runs.zip".into(), data: data.clone() }], &reading, &Nothing)
            .expect("it opens")
    };

    let (discovery, records) = open(None);
    let models: Vec<_> = discovery.policies.iter().map(|policy| &policy.model).collect();
    assert_eq!(
        models,
        ["runs.zip/maze/model.tar", "runs.zip/ppo_1/best_model.zip", "runs.zip/sac_1/policy.onnx"]
    );
    assert_eq!((records.logs.len(), records.rollouts.len()), (1, 1));
    assert_eq!(records.unread, []);
    assert!(records.has_secrets, "meta.json may hold a trainer's environment variables");

    let (_, only) = open(Some("runs.zip/ppo_1/rollout.npz".into()));
    assert_eq!((only.logs.len(), only.rollouts), (0, records.rollouts));
}
