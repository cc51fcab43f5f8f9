//! A policy runs as it was trained, or there is a question. The returns are Stable-Baselines3's own.

use std::rc::Rc;

use episcope_containers::blob::InputFile;
use episcope_core::policy::PolicyOptions;
use episcope_engine::{Agent, Loaded};
use episcope_importers::zoo_config::{Change, ZooConfig};
use episcope_testing::{assert_close, fixture, floats, items, numbers, read_json, text};
use proptest::prelude::*;
use serde_json::Value;

use crate::support::{Runner, answering, discover, file, job, policy_bytes};

fn named(name: &str, source: &str) -> InputFile {
    file(name, std::fs::read(fixture("training").join(source)).expect("a fixture"))
}

fn expected(kind: &str) -> Value {
    read_json(&fixture("training/expected.json"))[kind].clone()
}

/// The agent, or else each open question as `option: text`, or else the refusal. A packed copy must do the same.
fn fit(files: &[InputFile], options: &PolicyOptions) -> Result<Rc<Agent>, String> {
    let load = |files: &[InputFile]| Loaded::read(&discover(files).policies[0], files, &options.answers);
    let loaded = Rc::new(load(files).map_err(|why| why.to_string())?);
    let packed = Rc::new(load(&[file("packed", loaded.pack().expect("a policy"))]).expect("a packed policy"));
    let [original, packed] = [loaded, packed].map(|loaded| Agent::new(&loaded, options));
    let outline = |agent: &episcope_policy::Result<Agent>| match agent {
        Ok(agent) => Ok((
            agent.env.id.clone(),
            agent.normalizer.clone(),
            agent.setup.preprocessing,
            agent.head.clone(),
        )),
        Err(why) => Err(why.questions().iter().map(|question| question.option.clone()).collect::<Vec<_>>()),
    };
    assert_eq!(outline(&original), outline(&packed), "{}", files[0].path);
    original.map(Rc::new).map_err(|why| match why.questions() {
        [] => why.to_string(),
        asked => asked.iter().map(|question| format!("{}: {}", question.option, question.text)).collect(),
    })
}

#[track_caller]
fn check_returns(files: &[InputFile], options: &PolicyOptions, case: &Value) {
    let agent = fit(files, options).unwrap_or_else(|why| panic!("{}: {why}", case["name"]));
    assert_eq!(agent.setup.warnings, [""; 0]);
    let table = Runner::cpu(&agent).run(&job(&agent, 3)).expect("a run");
    assert_close(&table.returns, &numbers(&case["returns"]), 0.01, text(&case["name"]));
}

#[track_caller]
fn asked(files: &[InputFile]) -> String {
    fit(files, &PolicyOptions::default()).err().unwrap_or_else(|| panic!("{} runs", files[0].path))
}

#[test]
fn the_last_observations_show_whether_statistics_are_needed_and_which() {
    let usual = PolicyOptions::default();
    for case in items(&expected("normalised")) {
        let name = text(&case["name"]);
        let zip = named("model.zip", &format!("{name}.zip"));
        if case["normalised"] == false {
            check_returns(&[zip], &usual, case);
            continue;
        }
        let (own, other) = (format!("{name}.pkl"), format!("{name}.other.pkl"));
        assert!(asked(std::slice::from_ref(&zip)).starts_with("normalize: "), "{name}");
        check_returns(&[zip.clone(), named("vecnormalize.pkl", &own)], &usual, case);
        check_returns(&[zip.clone(), named("a.pkl", &other), named("b.pkl", &own)], &usual, case);
        let mixed_up = [zip, named("vecnormalize.pkl", &other)];
        assert!(asked(&mixed_up).contains("do not give its last observation"), "{name}");
        for normalize in [true, false] {
            let agent =
                fit(&mixed_up, &PolicyOptions { normalize: Some(normalize), ..usual.clone() }).expect(name);
            let is_labelled = agent.setup.made_with.contains(&("without".into(), "statistics".into()));
            assert_eq!((agent.normalizer.is_some(), is_labelled), (normalize, !normalize));
        }
    }
}

#[test]
fn statistics_are_not_applied_to_a_policy_that_shows_no_need_of_them() {
    let statistics = named("vecnormalize.pkl", "PPO_observations_CartPole-v1.pkl");
    let proven = [named("model.zip", "DQN_nothing_CartPole-v1.zip"), statistics.clone()];
    assert!(fit(&proven, &PolicyOptions::default()).is_ok_and(|agent| agent.normalizer.is_none()));
    let without_original = file("model.zip", policy_bytes("sb3/ppo_CartPole-v1.zip"));
    assert!(asked(&[without_original, statistics]).contains("trained without"));
}

#[test]
fn a_checkpoint_takes_the_statistics_that_were_saved_with_it() {
    for run in ["PPO", "SAC"] {
        let names = [format!("{run}_100_steps.zip"), format!("{run}_vecnormalize_100_steps.pkl")];
        let files = names.map(|name| named(&name, &format!("checkpoints/{name}")));
        assert!(
            fit(&files, &PolicyOptions::default()).is_ok_and(|agent| agent.normalizer.is_some()),
            "{run}"
        );
    }
}

fn configured(name: &str) -> [InputFile; 2] {
    ["model.zip", "config.yml"].map(|own| named(own, &format!("{name}/{own}")))
}

#[test]
fn the_zoos_arguments_and_wrappers_are_applied() {
    for case in items(&expected("configured")) {
        for env in [None, Some("Pendulum-v1".into())] {
            check_returns(
                &configured(text(&case["name"])),
                &PolicyOptions { env, ..PolicyOptions::default() },
                case,
            );
        }
    }
    let plain = fit(&configured("masked"), &answering("wrappers=none")).expect("an agent");
    assert_eq!(plain.env.id, "Pendulum-v1");
    assert!(plain.setup.made_with.iter().any(|(name, _)| name == "without"));
    let env = episcope_envs::requested("pendulum-v1:gravity=10.0").ok();
    let overruled = fit(&configured("arguments"), &PolicyOptions { env, ..PolicyOptions::default() });
    assert_eq!(overruled.expect("an agent").env.id, "Pendulum-v1:max-horizon=250");
    for id in ["Pendulum-v1:max-horizon=250", "Pendulum-v1:gravity=3:max-horizon=250"] {
        let env = Some(episcope_envs::exactly(id));
        let again = fit(&configured("arguments"), &PolicyOptions { env, ..PolicyOptions::default() });
        assert_eq!(again.expect("an agent").env.id, id);
    }
}

#[test]
fn an_unknown_change_is_a_question_and_hides_no_known_one() {
    let [zip, _] = configured("arguments");
    for (config, unknown) in [
        ("env_wrapper:\n- secret.project.Shaping\n- rl_zoo3.wrappers.FrameSkip\n", "with Shaping,"),
        ("env_wrapper: [mine.FrameSkip, rl_zoo3.wrappers.FrameSkip]", "with FrameSkip,"),
        (
            "env_wrapper: rl_zoo3.wrappers.FrameSkip\nenv_kwargs: {wind: 2, map: /scratch/me}",
            "with wind=2, map,",
        ),
        ("env_wrapper: rl_zoo3.wrappers.FrameSkip\nframe_stack: 4", "a stack of 4 frames"),
    ] {
        let files = [zip.clone(), file("config.yml", config)];
        assert!(
            asked(&files).starts_with("wrappers: ") && asked(&files).contains(unknown),
            "{}",
            asked(&files)
        );
        let setup = fit(&files, &answering("wrappers=known")).expect(config).setup.clone();
        assert_eq!(setup.preprocessing.skip, 4);
        assert!(setup.made_with.iter().any(|(name, _)| name == "without"));
    }
    assert!(asked(&[zip.clone(), file("config.yml", "")]).contains("holds no settings"));
    let loaded = [zip.clone(), file("vecnormalize.pkl", "")];
    assert!(fit(&loaded, &PolicyOptions::default()).is_err_and(|why| why.starts_with("vecnormalize.pkl: ")));
    assert!(asked(&[zip, file("config.yml", "env_kwargs: {g: 1\n")]).contains("is not valid YAML"));
}

#[test]
fn other_action_bounds_are_a_question_unless_the_wrapper_is_known() {
    let [zip, _] = configured("rescaled");
    assert!(asked(std::slice::from_ref(&zip)).starts_with("action-bounds: "));
    let action = |answer: &str| {
        let agent = fit(std::slice::from_ref(&zip), &answering(answer)).expect("an agent");
        Runner::cpu(&agent).probe(vec![vec![0.6, 0.8, -1.0]], false, false).actions[0][0]
    };
    assert_close(
        &[action("action-bounds=rescale")],
        &[f64::from(action("action-bounds=keep")) * 4.0 - 2.0],
        1e-6,
        "action",
    );
}

#[test]
fn a_named_environment_is_never_swapped_for_one_of_the_same_shapes() {
    let zip = |path: &str| [file(path, policy_bytes("sb3/ppo_CartPole-v1.zip"))];
    for path in [
        "ppo_CartPoleSwingUp-v0.zip",
        "MyCartPole-v1/model.zip",
        "lunar_lander/best.zip",
        "Acrobot-v1.zip",
        "CartPole-v2.zip",
    ] {
        assert!(asked(&zip(path)).starts_with("env: "), "{path}: {}", asked(&zip(path)));
    }
    for (path, env, horizon) in [
        ("PPOCartPole-v0.zip", "CartPole-v0", 200),
        ("runs/cartpole_v0/model-v2.zip", "CartPole-v0", 200),
        ("Model-v3/cartpole_v2.zip", "CartPole-v1", 500),
        ("Acrobot-v1/CartPole-v1_1/model.zip", "CartPole-v1", 500),
    ] {
        let agent = fit(&zip(path), &PolicyOptions::default()).expect(path);
        assert_eq!((agent.env.id.as_str(), agent.env.horizon), (env, horizon), "{path}");
    }
    assert!(
        asked(&[zip("model.zip")[0].clone(), file("args.yml", "env: Balance-v0")]).contains("Balance-v0")
    );
}

#[test]
fn a_task_that_is_not_built_in_is_named_with_its_bridge_command() {
    for (path, target) in [
        ("ppo/HopperBulletEnv-v0_1/model.zip", "pybullet_envs_gymnasium:HopperBulletEnv-v0"),
        ("dqn-PongNoFrameskip-v4.zip", "ale_py:PongNoFrameskip-v4"),
        ("dqn-ALE-Tetris-v5.zip", "ALE/Tetris-v5"),
        ("sac_AntMaze_UMaze-v5.zip", "gymnasium_robotics:AntMaze_UMaze-v5"),
        ("Balance-v0.zip", "Balance-v0"),
    ] {
        let question = asked(&[file(path, policy_bytes("sb3/ppo_CartPole-v1.zip"))]);
        assert!(question.contains(&format!("`episcope-bridge {target}`")), "{path}: {question}");
    }
}

#[test]
fn a_small_picture_is_turned_and_scaled_as_sb3_does() {
    let case = expected("small_pictures");
    let options = PolicyOptions { env: Some("MultiGrid-Maze-v0".into()), ..PolicyOptions::default() };
    let agent = fit(&[named("model.zip", "small_pictures.zip")], &options).expect("an agent");
    let reply =
        Runner::cpu(&agent).probe(items(&case["observations"]).iter().map(floats).collect(), false, false);
    for (logits, expected) in reply.outputs.iter().zip(items(&case["log_probabilities"])) {
        let total = logits.iter().map(|logit| logit.exp()).sum::<f32>().ln();
        assert_close(
            &logits.iter().map(|logit| logit - total).collect::<Vec<_>>(),
            &numbers(expected),
            1e-5,
            "logits",
        );
    }
    assert!(asked(&[named("MiniGrid-Empty-Random-6x6-v0.zip", "small_pictures.zip")]).starts_with("env: "));
}

#[test]
fn a_policy_class_with_its_own_way_of_acting_does_not_run_as_the_standard_one() {
    assert!(asked(&[named("model.zip", "maskable.zip")]).contains("action_masks()"));
    let custom = [named("model.zip", "custom_class.zip")];
    assert!(asked(&custom).starts_with("policy-class: "));
    assert!(fit(&custom, &answering("policy-class=standard")).is_ok());
}

#[test]
fn the_changes_that_an_export_states_are_read() {
    let mut config = ZooConfig::default();
    assert_eq!(config.add_stated("Pendulum-v1 with g=14.0 NormalizeObservation Shaping"), "Pendulum-v1");
    assert_eq!(
        config.changes,
        [Change::Argument("g".into(), "14".into()), Change::Normalize, Change::Unknown("Shaping".into())]
    );
}

#[test]
fn a_configuration_is_read_however_it_was_saved() {
    let pairs = "!!python/object/apply:collections.OrderedDict\n- - - env_wrapper\n    - my.Wrapper\n  - - normalize\n    - '{''norm_obs'': False}'\n";
    let mapping = "\u{feff}normalize: dict(norm_obs=False)  # rewards only\r\nenv_wrapper:\r\n  - my.Wrapper\r\nenv_kwargs: null\r\n";
    for text in [pairs, mapping, "{normalize: {norm_obs: false}, env_wrapper: [my.Wrapper]}"] {
        let config = ZooConfig::read([("config.yml", text.as_bytes())]);
        assert_eq!(
            (config.normalizes_observations, config.changes),
            (Some(false), vec![Change::Unknown("Wrapper".into())])
        );
    }
    let laughs: String =
        (0..40).map(|level| format!("k{level}: &a{} [*a{level}, *a{level}]\n", level + 1)).collect();
    for text in [format!("first: &a0 x\n{laughs}"), "- ".repeat(50_000)] {
        assert!(matches!(
            &ZooConfig::read([("config.yml", text.as_bytes())]).changes[..],
            [Change::Unknown(_)]
        ));
    }
}

#[test]
fn the_changes_in_a_policy_of_format_3_keep_their_meaning() {
    let racing = "env_wrapper: FrameSkip: skip: 2 YAMLCompatResizeObservation: shape: [64, 64] GrayscaleObservation: keep_dim: true";
    let changes = [racing, "frame_stack: 2"].into_iter().flat_map(Change::unpack).collect();
    let expected = answering("frame-skip=2 grey=gymnasium frame-stack=2 stack-start=zeros").answers;
    assert_eq!(ZooConfig { changes, ..ZooConfig::default() }.preprocessing(), expected);
    assert_eq!(Change::unpack("env_kwargs"), [Change::Unknown("env_kwargs".into())]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..ProptestConfig::default() })]

    #[test]
    fn any_configuration_is_read_and_packed(
        parts in prop::collection::vec("env_wrapper|env_kwargs|frame_stack|rl_zoo3.wrappers.FrameSkip|gym.TimeLimit|skip|: |\n|  |- |[\\[\\]{},]|-?[0-9]{1,12}|&a|\\*a|\\PC", 0..40)
    ) {
        let config = ZooConfig::read([("config.yml", parts.concat().as_bytes())]);
        config.preprocessing();
        for change in config.changes {
            prop_assert_eq!(Change::unpack(&change.pack().expect("text")), [change]);
        }
    }
}
