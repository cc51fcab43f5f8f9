//! Which MuJoCo task a policy is given. The tasks themselves are tested in `episcope-mujoco` and in the page.

use episcope_containers::blob::InputFile;
use episcope_core::episode::{Channel, Trace};
use episcope_core::policy::PolicyOptions;
use episcope_core::setting::{Form, SettingValues};
use episcope_engine::Simulator;
use episcope_envs::Footage;
use episcope_envs::rng::NumpyRng;
use episcope_testing::{assert_close, fixture, items, numbers, read_json, text};

use crate::support::{agent, file};

/// The agent in a fixture's folder, under another name.
fn named(folder: &str, name: &str) -> Vec<InputFile> {
    let bytes = |own: &str| std::fs::read(fixture("robots").join(folder).join(own)).expect("a fixture");
    vec![file(name, bytes("model.zip")), file("vecnormalize.pkl", bytes("vecnormalize.pkl"))]
}

#[test]
fn normal_draws_are_numpys() {
    let expected = read_json(&fixture("robots/normals.json"));
    let mut rng = NumpyRng::new(expected["seed"].as_u64().expect("a seed"));
    let draws: Vec<f64> = (0..100_000).map(|_| rng.standard_normal()).collect();
    for pair in items(&expected["draws"]).iter().map(numbers) {
        assert_close(&[draws[pair[0] as usize]], &pair[1..], 1e-14, "a draw");
    }
}

#[test]
fn names_and_statistics_decide_the_task_and_its_version() {
    for (folder, name, chosen, env, warning) in [
        ("upright", "model.zip", None, "Walker2d-v5", ""),
        ("prone", "model.zip", None, "HalfCheetah-v5", ""),
        ("prone", "ppo_HalfCheetah-v4.zip", None, "HalfCheetah-v4", ""),
        ("prone", "half_cheetah_v3.zip", None, "HalfCheetah-v5", "HalfCheetah-v3, on mujoco-py"),
        ("prone", "HalfCheetah-v4.zip", Some("HalfCheetah-v5"), "HalfCheetah-v5", "made for HalfCheetah-v4"),
        ("upright", "Walker2d-v3.zip", None, "Walker2d-v4", "on mujoco-py"),
        ("numb", "model.zip", None, "Ant-v3", "saw only zeros"),
        ("numb", "model.zip", Some("Ant-v5"), "Ant-v3", "cannot take the observations of Ant-v5"),
        ("feeling", "Ant-v3.zip", None, "Ant-v3:contact-forces=true", "on mujoco-py"),
    ] {
        let options = PolicyOptions { env: chosen.map(Into::into), ..PolicyOptions::default() };
        let agent = agent(&named(folder, name), &options);
        let warnings = agent.setup.warnings.join(" ");
        assert_eq!(agent.env.id, env, "{name}");
        assert!(
            warnings.contains(warning) && warning.is_empty() == warnings.is_empty(),
            "{name}: {warnings}"
        );
    }
}

#[test]
fn observations_give_back_the_joints() {
    for episode in items(&read_json(&fixture("robots/observed.json"))["episodes"]) {
        let (env, rows) =
            (text(&episode["env"]), items(&episode["observations"]).iter().map(numbers).collect::<Vec<_>>());
        let channel = |index: usize| Channel {
            values: rows.iter().map(|row| row[index]).collect(),
            ..Channel::default()
        };
        let trace = Trace { states: (0..rows[0].len()).map(channel).collect(), ..Trace::blank() };
        let find =
            |name: &str| Footage::find(&trace, &[], &[name], &mut Form::new(&SettingValues::default()));
        assert!(find("a plant").is_none());
        let (joints, mut expected) = (find(env).expect("a robot").pose(4).joints, numbers(&episode["qpos"]));
        let unseen = match env {
            "Hopper-v4" | "Walker2d-v4" | "HalfCheetah-v4" => 1,
            "Ant-v4" | "Swimmer-v4" | "Humanoid-v5" | "HumanoidStandup-v4" => 2,
            _ => 0,
        };
        expected
            .iter_mut()
            .zip(numbers(&episode["start"]))
            .take(unseen)
            .for_each(|(end, start)| *end -= start);
        assert_close(&joints[..unseen], &expected[..unseen], 0.02, env);
        assert_close(&joints[unseen..], &expected[unseen..], 1e-5, env);
    }
}

#[test]
fn without_physics_a_run_is_refused() {
    let refusal = Simulator::of(agent(&named("upright", "model.zip"), &PolicyOptions::default())).err();
    assert!(refusal.expect("no physics").to_string().contains("has not been loaded"));
}
