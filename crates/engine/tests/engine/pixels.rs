//! Policies that see pictures: preprocessing, convolutional networks and action mapping.

use std::path::Path;
use std::rc::Rc;

use episcope_containers::blob::InputFile;
use episcope_core::policy::{HeadKind, PolicyOptions, Runtime};
use episcope_core::preprocess::Sight;
use episcope_core::request::Job;
use episcope_core::rollout::{Frame, FrameSize};
use episcope_core::setting::SettingValues;
use episcope_engine::{Agent, InputPipeline, Loaded, Retrace, Sights, Simulator};
use episcope_testing::{assert_close, example, fixture, items, numbers, png, read_json, reference, text};

use crate::support::{Runner, agent, discover, file, fixture_agent, read, try_agent};

fn answering(pairs: &[(&str, &str)]) -> PolicyOptions {
    let answers = pairs.iter().fold(SettingValues::default(), |all, (name, value)| all.with(name, value));
    PolicyOptions { answers, ..PolicyOptions::default() }
}

fn levels(path: &Path) -> Vec<f32> {
    png(path).into_iter().map(f32::from).collect()
}

fn racer(name: &str, answers: &[(&str, &str)]) -> Rc<Agent> {
    agent(&[read(&fixture("car_racing").join(name))], &answering(answers))
}

fn load(files: &[InputFile]) -> Loaded {
    Loaded::read(&discover(files).policies[0], files, &SettingValues::default()).expect("a policy")
}

/// An output for the input that a pipeline holds.
fn output(files: &[InputFile], agent: &Agent, name: &str, pipeline: &mut InputPipeline) -> Vec<f32> {
    let outputs = load(files).model.outputs;
    let index = outputs.iter().position(|output| output.name == name).expect(name);
    let (mut inference, mut values) =
        (agent.inference_of(&[index], 1).expect(name), vec![0.0; outputs[index].width]);
    inference.run(&[true], pipeline.inputs(), &mut values).expect(name);
    values
}

#[test]
fn pixel_policies_act_as_in_python_behind_the_real_wrappers() {
    let folder = fixture("car_racing");
    let frames = ["000", "120"].map(|step| levels(&folder.join(format!("frames/discrete_{step}_rgb96.png"))));
    for case in items(&read_json(&folder.join("policies.json"))["cases"]) {
        let name = text(&case["file"]);
        let answers =
            case["answers"].as_object().into_iter().flatten().map(|(key, value)| (&key[..], text(value)));
        let (original, options) = ([read(&folder.join(name))], answering(&answers.collect::<Vec<_>>()));
        let packed = [file("policy", load(&original).pack().expect(name))];
        for files in [original, packed] {
            let agent = agent(&files, &options);
            let actions = Runner::cpu(&agent).probe(frames.to_vec(), true, false).actions.concat();

            assert_close(&actions, &numbers(&case["actions"]), 2e-4, name);
            let on_tract = PolicyOptions { runtime: Some(Runtime::Tract), ..options.clone() };
            let theirs =
                Runner::cpu(&crate::support::agent(&files, &on_tract)).probe(frames.to_vec(), true, false);
            assert_close(&theirs.actions.concat(), &numbers(&case["actions"]), 2e-4, name);
            let mut pipeline = InputPipeline::new(&agent, 1);
            for (step, frame) in frames.iter().enumerate() {
                pipeline.push(0, frame, step == 0);
                for (key, expected) in case["named"][step].as_object().into_iter().flatten() {
                    assert_close(&output(&files, &agent, key, &mut pipeline), &numbers(expected), 2e-4, key);
                }
            }
        }
    }
}

#[test]
fn the_contents_settle_what_they_can_and_the_rest_is_asked() {
    let study = &racer("CarRacing-v0_d=normal.pt", &[]).setup;
    assert_eq!((study.head.value, &study.env.value[..]), (HeadKind::Beta, "CarRacing-v3:camera=v0"));
    assert!(
        matches!(&study.warnings[..], [only] if only.contains("made for CarRacing-v0")),
        "{:?}",
        study.warnings
    );
    assert_eq!(racer("dqn.zip", &[("grey", "opencv")]).setup.env.value, "CarRacing-v3:continuous=false");
    let asked = try_agent(&[read(&fixture("car_racing/sac.zip"))], &PolicyOptions::default()).err();
    assert!(asked.is_some_and(|text| text.ends_with("Set 'grey' to 'opencv' or 'gymnasium'.")));
}

#[test]
fn settings_that_do_not_fit_are_refused() {
    let files = [read(&fixture("car_racing/sac.zip"))];
    for (answer, message) in [
        (("resize", "84"), "give 84 × 84 × 1 values, but the network takes 64 × 64 × 2"),
        (("resize", "0x9"), "'resize' must be a size"),
        (("frame-stack", "3"), "give 64 × 64 × 3 values"),
        (("frame-skip", "0"), "'frame-skip' must be a whole number"),
        (("action-mapping", "merged"), "the policy's action is 3 numbers"),
    ] {
        let error = try_agent(&files, &answering(&[answer])).err().unwrap_or_default();
        assert!(error.contains(message), "{answer:?}: {error}");
    }
}

#[test]
fn the_zoos_wrappers_become_settings_and_survive_packing() {
    let config = "env_wrapper:\n  - rl_zoo3.wrappers.FrameSkip:\n      skip: 2\n  - rl_zoo3.wrappers.YAMLCompatResizeObservation:\n      shape: [64, 64]\n  - gymnasium.wrappers.transform_observation.GrayscaleObservation:\n      keep_dim: true\nframe_stack: 2\n";
    let files = [read(&fixture("car_racing/sac.zip")), file("config.yml", config)];
    let by_hand = &racer("sac.zip", &[("grey", "gymnasium"), ("frame-skip", "2")]).setup;
    for files in [&files[..], &[file("policy", load(&files).pack().expect("a policy"))]] {
        let setup = &agent(files, &PolicyOptions::default()).setup;
        assert_eq!((setup.preprocessing, &setup.warnings), (by_hand.preprocessing, &by_hand.warnings));
    }
}

#[test]
fn vectors_are_normalised_and_then_stacked_as_in_the_zoo() {
    let paths =
        ["stacked_CartPole-v1.zip", "stacked_statistics.json"].map(|name| fixture("car_racing").join(name));
    let agent = agent(
        &[read(&paths[0]), read(&paths[1]), file("config.yml", "normalize: true\nframe_stack: 3\n")],
        &PolicyOptions::default(),
    );
    assert_eq!(agent.setup.warnings, [""; 0]);
    let trace =
        Runner::cpu(&agent).replay(&Job { first_seed: 0, episodes: 1, horizon: 100, stochastic: false });
    assert_close(&trace.actions[0].values, &numbers(&read_json(&paths[1])["actions"]), 0.0, "actions");
}

fn run(agent: &Rc<Agent>, lanes: usize, job: &Job) -> Vec<f64> {
    Simulator::new(agent.clone(), lanes)
        .and_then(|mut lanes| lanes.run(job, &mut drop))
        .expect("a run")
        .returns
}

#[test]
fn a_skipped_frame_holds_the_action_whatever_the_lanes() {
    let job = Job { first_seed: 0, episodes: 20, horizon: 500, stochastic: true };
    let agent = fixture_agent("sb3/ppo_lstm_CartPoleNoVel-v1.zip", &answering(&[("frame-skip", "3")]));
    let returns = run(&agent, 1, &job);
    assert_eq!(returns, run(&agent, 8, &job));
    assert!(returns.iter().any(|steps| steps % 3.0 != 0.0), "episodes also end while an action is held");
    let actions = &Runner::cpu(&agent).replay(&job).actions[0].values;
    assert!(actions.chunks(3).all(|held| held.iter().all(|action| *action == held[0])));
    assert!(agent.setup.gpu_obstacle.is_some());
}

#[test]
fn what_is_shown_is_what_the_policy_acted_on() {
    let job = Job { first_seed: 5, episodes: 5, horizon: 61, stochastic: false };
    let agent = agent(
        &[read(&example("beta_CarRacing-v3.onnx"))],
        &answering(&[("frame-skip", "2"), ("stack-start", "zeros")]),
    );
    let (mut runner, mut sights) = (Runner::cpu(&agent), Sights::default());
    let trace = runner.replay(&job);
    assert_eq!(run(&agent, 4, &job)[0].to_bits(), trace.total_return.to_bits());
    for step in [60, 0, 27, 3, 51] {
        let (env, preprocessing) = (agent.env.id.clone(), Some(agent.setup.preprocessing));
        let frame = sights
            .frame(Sight { env, seed: 5, actions: trace.action_rows(), step, preprocessing })
            .expect("a frame");
        let input = frame.pixels.into_iter().map(f32::from).collect();
        let chosen: Vec<_> = trace.actions.iter().map(|channel| channel.values[step]).collect();
        assert_close(&runner.probe(vec![input], false, false).actions[0], &chosen, 0.0, "the action");
    }
}

#[test]
fn the_examples_drive_as_they_do_in_gymnasium() {
    let scores = read_json(&fixture("car_racing/scores.json"));
    for name in ["gaussian_CarRacing-v3.onnx", "beta_CarRacing-v3.onnx"] {
        let agent = agent(&[read(&example(name))], &PolicyOptions::default());
        assert_eq!(agent.setup.warnings, [""; 0]);
        let returns = run(&agent, 1, &Job { first_seed: 0, episodes: 2, horizon: 1000, stochastic: false });
        assert_close(&returns, &numbers(&scores[name])[..2], 10.0, name);
    }
}

#[test]
fn conformance_of_grey_frames() {
    let Some(folder) = reference("car-racing") else { return };
    let agent = agent(&[read(&folder.join("policy_beta_random.pt"))], &PolicyOptions::default());
    let (mut pipeline, mut count) = (InputPipeline::new(&agent, 1), 0);
    for entry in std::fs::read_dir(folder.join("frames")).expect("frames").flatten() {
        let Some(stem) =
            entry.path().to_str().and_then(|path| path.strip_suffix("rgb96.png")).map(String::from)
        else {
            continue;
        };
        pipeline.push(0, &levels(&entry.path()), true);
        let expected: Vec<_> =
            png(Path::new(&format!("{stem}grey84.png"))).into_iter().map(f64::from).collect();
        assert_close(pipeline.inputs(), &expected.repeat(4), 1.0, &stem);
        count += 1;
    }
    assert_eq!(count, 12);
}

#[test]
fn conformance_of_the_studys_networks() {
    let Some(folder) = reference("car-racing") else { return };
    let rollout =
        episcope_containers::torch::load(&read(&folder.join("rollout_beta_101.pt")).data).expect("a rollout");
    let stacks = rollout.get("obs_pth").and_then(|stacks| stacks.as_list()).expect("stacks");
    let expected = read_json(&folder.join("expected.json"));
    for (name, keys) in [
        ("policy_normal_random", ["value", "mean"].as_slice()),
        ("policy_beta_random", &["value", "alpha", "beta"]),
    ] {
        let files = [read(&folder.join(format!("{name}.pt")))];
        let agent = agent(&files, &PolicyOptions::default());
        for case in items(&expected[name]) {
            let stack = stacks[numbers(&case["obs_pth_index"])[0] as usize]
                .as_array()
                .and_then(|stack| stack.to_f32().ok())
                .expect("a stack");
            let (size, mut pipeline) =
                (FrameSize { width: 84, height: 84, channels: 1, planes: 4 }, InputPipeline::new(&agent, 1));
            let frame =
                Frame { size, pixels: stack.iter().map(|level| *level as u8).collect(), range: (0.0, 255.0) };
            pipeline.show(0, &frame, false).expect("a stack");
            keys.iter().for_each(|key| {
                assert_close(&output(&files, &agent, key, &mut pipeline), &numbers(&case[key]), 1e-4, key)
            });

            let (reply, mut own) =
                (Runner::cpu(&agent).probe(vec![stack], false, false), numbers(&case["deterministic"]));
            if agent.head.kind == HeadKind::Beta {
                own.iter_mut().for_each(|mean| *mean = 2.0 * *mean - 1.0);
            } else {
                assert_close(
                    &[2, 3].map(|index| reply.outputs[0][index].exp()),
                    &numbers(&case["std"]),
                    1e-4,
                    "std",
                );
            }
            assert_close(&reply.actions[0], &[own[0], own[1].max(0.0), (-own[1]).max(0.0)], 1e-4, name);
        }
    }
}

#[test]
fn any_step_can_be_retraced_in_any_order() {
    for (id, action) in [("CarRacing-v3", &[0.1, 2.0, 0.0][..]), ("Pendulum-v1", &[3.0])] {
        let fresh =
            || Retrace::new(episcope_envs::find(id).expect("an id"), 1, action.repeat(80)).expect("runnable");
        let mut kept = fresh();
        for step in [79, 24, 25, 26, 500, 0, 50] {
            assert!(kept.observation(step) == fresh().observation(step), "{id}, step {step}");
        }
        assert!(kept.observation(1) != kept.observation(2));
    }
}
