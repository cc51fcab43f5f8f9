//! A packed policy is the same policy.

use std::path::Path;

use episcope_containers::blob::InputFile;
use episcope_core::policy::{HeadKind, PolicyOptions};
use episcope_core::request::Job;
use episcope_engine::Loaded;
use episcope_testing::{fixture, items, read_json, reference, text};

use crate::support::{Runner, agent, discover, file, files};

fn check(files: &[InputFile], head: Option<HeadKind>) {
    let (name, options) = (&files[0].path, PolicyOptions { head, ..PolicyOptions::default() });
    let packed = Loaded::read(&discover(files).policies[0], files, &Default::default())
        .and_then(|loaded| loaded.pack())
        .expect(name);
    let as_text = String::from_utf8_lossy(&packed);
    assert!(
        ["/home/", "site-packages", "tensorboard", "_target"].iter().all(|word| !as_text.contains(word)),
        "{name}"
    );
    let (original, unpacked) = (agent(files, &options), agent(&[file("renamed", packed)], &options));
    assert_eq!(
        (&unpacked.env.id, &unpacked.head, &unpacked.setup.warnings),
        (&original.env.id, &original.head, &original.setup.warnings),
        "{name}"
    );
    let job = Job { first_seed: 0, episodes: 3, horizon: 40, stochastic: true };
    assert_eq!(Runner::cpu(&unpacked).run(&job), Runner::cpu(&original).run(&job), "{name}");
}

fn check_listed(folder: &Path, list: &str, key: &str, statistics_folder: &Path) {
    for case in items(&read_json(&folder.join("expected.json"))[list]) {
        let statistics = case["vecnormalize"].as_str().map(|path| statistics_folder.join(path));
        let head = (case["head"] == "squashed-gaussian").then_some(HeadKind::SquashedGaussian);
        check(&files(&folder.join(text(&case[key])), statistics.as_deref()), head);
    }
}

#[test]
fn every_kind_of_policy_survives_packing() {
    let (zips, exports) = (fixture("policies/sb3"), fixture("policies/onnx"));
    check_listed(&zips, "agents", "path", &zips);
    check_listed(&exports, "policies", "file", &exports);
}

#[test]
fn conformance_of_packed_policies() {
    let (Some(onnx), Some(zoo)) = (reference("onnx"), reference("zoo")) else { return };
    check_listed(&zoo, "agents", "path", &zoo);
    check_listed(&onnx, "policies", "file", &zoo);
}
