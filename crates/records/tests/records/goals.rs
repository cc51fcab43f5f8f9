//! The measures of recorded episodes.

use std::collections::BTreeMap;

use episcope_core::rollout::Mapping;
use episcope_core::setting::SettingValues;
use episcope_records::{Rollout, export, inspect_some};
use episcope_testing::{assert_close, fixture, items, read_json, reference};
use serde_json::Value;

use crate::support::{assert_says, file, files_under, only_rollout};

fn metrics(rollout: &Rollout) -> BTreeMap<String, f64> {
    inspect_some([rollout], [], []).files.into_values().next().unwrap().metrics
}

fn rescore(rollout: &mut Rollout, answers: &[(&str, &str)]) {
    let scoring = answers.iter().fold(SettingValues::default(), |all, (name, value)| all.with(name, value));
    rollout.remap(Mapping { scoring, ..Mapping::default() }).unwrap();
}

/// As a workspace file holds it.
fn saved(rollout: &Rollout) -> Rollout {
    let (bytes, mapping) = export::rollout_npz(rollout, None).unwrap();
    let mut again = only_rollout(&[file("again.npz", bytes)]);
    again.remap(mapping).unwrap();
    again
}

#[test]
fn every_layout_gives_numpys_measures() {
    let expected = &read_json(&fixture("goals/expected.json"))["recorded"];
    for name in ["padded.npz", "transitions.npz", "transitions.csv", "episodes.pkl"] {
        let rollout = only_rollout(&files_under(&fixture("goals"), name));
        assert_eq!(rollout.info().warnings, [""; 0], "{name}");
        assert_eq!(rollout.episodes().all.measures.len(), expected.as_object().unwrap().len(), "{name}");
        for measure in &rollout.episodes().all.measures {
            let ours: Vec<_> =
                measure.values.iter().map(|value| if value.is_nan() { -1.0 } else { *value }).collect();
            let theirs: Vec<_> =
                items(&expected[&measure.name]).iter().map(|value| value.as_f64().unwrap_or(-1.0)).collect();
            assert_close(&ours, &theirs, 1e-12, &format!("{name} {}", measure.name));
        }
        assert_eq!(metrics(&saved(&saved(&rollout))), metrics(&rollout), "{name}");
    }
}

#[test]
fn settings_rescore_a_rollout_and_leave_its_returns() {
    let mut rollout = only_rollout(&files_under(&fixture("goals"), "padded.npz"));
    let (before, returns) = (metrics(&rollout), rollout.table().returns);
    rescore(&mut rollout, &[("radius", "100"), ("reward-offset", "3"), ("discount", "1")]);
    let after = metrics(&rollout);
    assert_close(
        &[after["Test/discounted_return"], after["success_rate"]],
        &[before["raw_return"] + 18.0, 1.0],
        1e-12,
        "rescored",
    );
    assert_eq!(rollout.table().returns, returns);

    rescore(&mut rollout, &[("goal-indices", "1"), ("goal", "0"), ("radius", "100"), ("horizon", "4")]);
    assert_eq!((metrics(&rollout)["undiscounted_return"], rollout.info().steps), (4.0, 16));
    assert_eq!(metrics(&saved(&rollout)), metrics(&rollout));

    rescore(&mut rollout, &[("goal-indices", "2"), ("goal", "0")]);
    assert_says(&rollout.info().warnings, "there are no metrics: 'goal-indices' must be");
    assert_eq!((metrics(&rollout).len(), rollout.table().returns), (0, returns));
}

#[test]
fn conformance_with_smore() {
    let Some(folder) = reference("mujoco/goal") else { return };
    let check = |rollout: &Rollout, expected: &Value| {
        for ours in [metrics(rollout), metrics(&saved(rollout))] {
            for (key, value) in expected.as_object().unwrap().iter().filter(|(_, value)| value.is_number()) {
                assert_close(&[ours[key.trim_start_matches("env_")]], &[value.as_f64().unwrap()], 1e-5, key);
            }
        }
    };
    let expected = read_json(&folder.join("expected.json"));
    for name in ["fetch_reach.npz", "fetch_reach_noisy.npz"] {
        let rollout = only_rollout(&files_under(&folder, name));
        ["compatible", "additional"].iter().for_each(|part| check(&rollout, &expected[name][part]));
    }
    let (name, mut rollout) =
        ("half_cheetah_speed.npz", only_rollout(&files_under(&folder, "half_cheetah_speed.npz")));
    check(&rollout, &expected[name]["compatible"]);
    rescore(&mut rollout, &[("compatible", "false")]);
    check(&rollout, &expected[name]["first_1000_steps"]);
}
