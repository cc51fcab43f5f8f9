//! The checkpoints of other libraries, against what those libraries make of them.
#![allow(clippy::unwrap_used)]

use std::path::{Path, PathBuf};
use std::rc::Rc;

use episcope_containers::blob::InputFile;
use episcope_core::policy::{Arithmetic, PolicyOptions};
use episcope_engine::{Examiner, Loaded};
use episcope_policy::glyphs::{COLUMNS, ROWS};
use episcope_testing::{assert_close, fixture, floats, items, numbers, read_json, reference, text};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};

use crate::examination::{ask, saved};
use crate::support::{Runner, agent, asked, discover, file, job, read, try_agent};

fn within(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// A file, or all those in a folder.
fn tree(root: &Path, path: &str) -> Vec<InputFile> {
    let whole = root.join(path);
    if whole.is_file() {
        return vec![file(path, std::fs::read(whole).unwrap())];
    }
    let below = |own: &PathBuf| tree(root, &format!("{path}/{}", own.file_name().unwrap().to_str().unwrap()));
    within(&whole).iter().flat_map(below).collect()
}

fn options(env: &Json, answers: &[&Json], left_out: &str) -> PolicyOptions {
    let mut options = PolicyOptions { env: Some(text(env).into()), ..PolicyOptions::default() };
    for (name, value) in
        answers.iter().filter_map(|own| own.as_object()).flatten().filter(|(name, _)| *name != left_out)
    {
        options.set(name, Some(text(value))).unwrap();
    }
    options
}

/// The policy whose path starts with `model`, as a link holds it before any question is answered.
fn packed(files: &[InputFile], model: &str) -> [InputFile; 1] {
    let discovery = discover(files);
    let policy = discovery.policies.iter().find(|policy| policy.model.starts_with(model));
    let policy = policy.unwrap_or_else(|| panic!("{model}: {:?}", discovery.others));
    let bytes = Loaded::read(policy, files, &Default::default()).and_then(|loaded| loaded.pack());
    [file("packed", bytes.unwrap_or_else(|error| panic!("{model}: {error}")))]
}

struct Case {
    name: String,
    files: Vec<InputFile>,
    observations: Json,
    expected: Json,
}

impl Case {
    fn options(&self, left_out: &str) -> PolicyOptions {
        options(&self.expected["env"], &[&self.expected["answers"]], left_out)
    }

    fn forms(&self) -> [Vec<InputFile>; 2] {
        [self.files.clone(), packed(&self.files, "").into()]
    }

    fn rows(&self) -> Vec<Vec<f32>> {
        items(&self.observations).iter().map(floats).collect()
    }
}

fn cases() -> Vec<Case> {
    let of_library = |folder: PathBuf| {
        let all = read_json(&folder.join("expected.json"));
        let case = |expected: &Json| Case {
            name: format!("{}/{}", folder.file_name().unwrap().display(), text(&expected["path"])),
            files: tree(&folder, text(&expected["path"])),
            observations: all["observations"][text(&expected["env"])].clone(),
            expected: expected.clone(),
        };
        items(&all["cases"]).iter().map(case).collect::<Vec<_>>()
    };
    within(&fixture("trainers")).into_iter().flat_map(of_library).collect()
}

/// Within `share` of each expected number, or of 1.
#[track_caller]
fn assert_near<T: Copy + Into<f64>>(actual: &[T], expected: &[f64], share: f64, what: &str) {
    assert_eq!(actual.len(), expected.len(), "{what}: lengths differ");
    for (actual, expected) in actual.iter().zip(expected) {
        assert_close(&[*actual], &[*expected], share * expected.abs().max(1.0), what);
    }
}

/// Runs every check, and then names all that failed.
fn check_each<T>(cases: impl IntoIterator<Item = T>, check: impl Fn(&T)) {
    let fails = |case: &T| std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(case))).is_err();
    assert_eq!(cases.into_iter().filter(fails).count(), 0, "cases failed; see above");
}

/// Some libraries clip an action to Pendulum's bounds themselves, and others leave that to it.
fn clipped(actions: impl IntoIterator<Item = impl Into<f64>>) -> Vec<f64> {
    actions.into_iter().map(|action| action.into().clamp(-2.0, 2.0)).collect()
}

#[test]
fn greedy_actions_are_the_librarys_also_after_packing() {
    check_each(cases(), |case| {
        let Case { name, expected, .. } = case;
        let discovery = discover(&case.files);
        assert!(
            discovery.policies.len() == 1 && discovery.others.is_empty(),
            "{name}: {:?}",
            discovery.others
        );
        for files in case.forms() {
            let agent = try_agent(&files, &case.options("")).unwrap_or_else(|why| panic!("{name}: {why}"));
            assert!(
                agent.setup.warnings.is_empty() && agent.setup.gpu_obstacle.is_none(),
                "{name}: {:?}",
                agent.setup
            );
            let reply = Runner::cpu(&agent).probe(case.rows(), expected["recurrent"] == true, false);
            assert_near(
                &clipped(reply.actions.concat()),
                &clipped(numbers(&expected["actions"])),
                1e-4,
                name,
            );
            if !expected["outputs"].is_null() {
                assert_near(&reply.outputs.concat(), &numbers(&expected["outputs"]), 1e-4, name);
            }
        }
    });
}

#[test]
fn the_gpu_runs_each_kind_of_layer() {
    let wanted = ["rsl_rl_6/student_gru", "rl_games/isaac", "tianshou_2/rainbow.pth", "crossq/crossq.zip"];
    let cases: Vec<_> = cases().into_iter().filter(|case| wanted.contains(&case.name.as_str())).collect();
    assert_eq!(cases.len(), wanted.len());
    for case in cases {
        let mut runner = Runner::gpu(&agent(&case.files, &case.options("")));
        let reply = runner.probe(case.rows(), case.expected["recurrent"] == true, false);
        assert_near(
            &clipped(reply.actions.concat()),
            &clipped(numbers(&case.expected["actions"])),
            1e-3,
            &case.name,
        );
    }
}

#[test]
fn what_a_checkpoint_does_not_record_is_asked() {
    check_each(cases(), |case| {
        let [_, packed] = case.forms();
        for option in case.expected["answers"].as_object().unwrap().keys() {
            let asked = asked(&packed, &case.options(option));
            assert!(asked.contains(option), "{}: {option}, {asked:?}", case.name);
        }
    });
}

#[test]
fn sampled_actions_follow_the_librarys_distribution() {
    const DRAWS: usize = 1_000;
    check_each(cases().into_iter().filter(|case| !case.expected["drawn"].is_null()), |case| {
        let Case { name, expected, files, .. } = case;
        let open = agent(files, &case.options("")).setup.sampling_questions.len();
        assert_eq!(open, expected["sampling"].as_object().map_or(0, |answers| answers.len()), "{name}");
        let agent =
            agent(files, &options(&expected["env"], &[&expected["answers"], &expected["sampling"]], ""));
        assert!(agent.setup.sampling_questions.is_empty(), "{name}");
        let drawn = clipped(
            Runner::cpu(&agent).probe(vec![case.rows().remove(0); DRAWS], false, true).actions.concat(),
        );
        let mean = drawn.iter().sum::<f64>() / DRAWS as f64;
        let deviation =
            (drawn.iter().map(|action| (action - mean).powi(2)).sum::<f64>() / DRAWS as f64).sqrt();
        // Over three standard errors.
        let theirs = numbers(&expected["drawn"]);
        assert_close(&[mean, deviation], &theirs, 0.12 * theirs[1], name);
    });
}

#[test]
fn critics_give_the_librarys_values_after_packing() {
    check_each(cases().into_iter().filter(|case| !case.expected["values"].is_null()), |case| {
        let ([_, files], options) = (case.forms(), case.options(""));
        let loaded = Loaded::read(&discover(&files).policies[0], &files, &options.answers).unwrap();
        let report =
            ask(&mut Examiner::new(&Rc::new(loaded), &options).unwrap(), saved(&case.observations, 0));
        let what = format!("{}: {:?}", case.name, report.notes);
        assert_near(&report.course.value, &numbers(&case.expected["values"]), 1e-3, &what);
    });
}

#[test]
fn what_cannot_be_run_is_refused_by_name() {
    check_each(within(&fixture("trainers")), |folder| {
        for (path, cause) in read_json(&folder.join("expected.json"))["refusals"].as_object().unwrap() {
            let why = try_agent(&tree(folder, path), &PolicyOptions::default()).err();
            assert!(why.as_ref().is_some_and(|why| why.contains(text(cause))), "{path}: {why:?}");
        }
    });
}

#[test]
fn settings_that_are_missing_broken_or_anothers_give_questions() {
    let run = |path: &str| tree(&fixture("trainers"), path);
    let on_pendulum = options(&json!("Pendulum-v1"), &[], "");
    let [checkpoint, settings] = &run("rl_games/shared")[..] else { panic!("two files") };
    let own = String::from_utf8(settings.data.to_vec().unwrap()).unwrap();
    for text in [own.replace("- 6", "- 7"), "params: [".into(), own.repeat(1_000), String::new()] {
        let files = [checkpoint.clone(), file(&settings.path, text)];
        assert_eq!(asked(&files, &on_pendulum), ["activation", "scaling"]);
    }
    let renamed =
        [checkpoint.clone(), file("ppo_pendulum.yaml", format!("\u{feff}{}", own.replace('\n', "\r\n")))];
    assert!(asked(&renamed, &on_pendulum).is_empty());
    let changed = own.replace("    env_name:", "    env_config: {g: 3}\n    env_name:");
    assert_eq!(
        asked(&[checkpoint.clone(), file(&settings.path, changed)], &PolicyOptions::default()),
        ["env"]
    );

    let without = |path: &str, part: &str| -> Vec<_> {
        run(path).into_iter().filter(|own| !own.path.contains(part)).collect()
    };
    assert_eq!(asked(&without("rllib/filtered", "MeanStdFilter"), &on_pendulum), ["normalize"]);
    assert_eq!(asked(&without("rllib/filtered", "rllib_checkpoint"), &on_pendulum), ["normalize", "scaling"]);
    assert_eq!(asked(&without("skrl_2/apart", "observation_preprocessor"), &on_pendulum), ["normalize"]);
    let why = try_agent(&without("rllib/filtered", "default_policy/class"), &on_pendulum).err().unwrap();
    assert!(why.contains("whole folder"), "{why}");
}

fn check_minihack(folder: &Path) {
    const STONE: f32 = 2359.0;
    let files = [read(&folder.join("model.tar"))];
    let why = try_agent(&files, &PolicyOptions::default()).err().unwrap();
    assert!(why.contains("episcope-bridge MiniHack"), "{why}");
    let files = packed(&files, "");
    let model = Loaded::read(&discover(&files).policies[0], &files, &Default::default()).unwrap().model;
    let mut inference = model.graph.encoded().unwrap().inference(&[0, 1], 1, Arithmetic::Plain).unwrap();
    let (steps, mut rounds) = (read_json(&folder.join("minihack.json")), Vec::new());
    for _ in 0..2 {
        let (mut glyphs, mut all) = (vec![STONE; ROWS * COLUMNS], Vec::new());
        inference.reset(0);
        for step in items(&steps["steps"]) {
            floats(&step["changes"]).chunks(2).for_each(|change| glyphs[change[0] as usize] = change[1]);
            let (input, mut outputs) = ([glyphs.clone(), floats(&step["blstats"])].concat(), [0.0; 11]);
            inference.run(&[true], &input, &mut outputs).unwrap();
            assert_near(&outputs, &numbers(&step["outputs"]), 1e-4, "logits and value");
            all.push(outputs);
        }
        rounds.push(all);
    }
    assert_eq!(rounds[0], rounds[1], "what a lane saw before changes no bit");
    let unknown = inference.run(&[true], &vec![6_000.0; model.input_len], &mut [0.0; 11]).unwrap_err();
    assert!(unknown.to_string().contains("glyph 6000"));
}

#[test]
fn a_minihack_agent_gives_torchs_logits_and_value() {
    check_minihack(&fixture("bridge"));
}

#[test]
fn conformance_of_every_reference_checkpoint() {
    let Some(root) = reference("checkpoints") else { return };
    let (all, needs) =
        (read_json(&root.join("expected.json")), read_json(&fixture("reference_checkpoints.json")));
    check_each(items(&all["checkpoints"]), |case| {
        let (name, path) = (text(&case["name"]), text(&case["file"]));
        let mut files = tree(&root, path.split('/').next().unwrap());
        let others: Vec<_> =
            discover(&files).policies.into_iter().filter(|own| !own.model.starts_with(path)).collect();
        files.retain(|file| others.iter().all(|other| other.model != file.path));
        let packed = packed(&files, path);
        let bytes = packed[0].data.to_vec().unwrap();
        assert!(!bytes.windows(5).any(|window| window == b"/home"), "{name} leaks a path");

        let with_answers = |left_out: &str| {
            options(&case["env_id"], &[&needs["answers"][name], &needs["corrections"][name]], left_out)
        };
        for option in needs["answers"][name].as_object().into_iter().flat_map(|answers| answers.keys()) {
            assert!(asked(&packed, &with_answers(option)).contains(option), "{name}: {option}");
        }
        let [saved, packed] = [&files[..], &packed]
            .map(|files| try_agent(files, &with_answers("")).unwrap_or_else(|why| panic!("{name}: {why}")));
        assert!(saved.setup.warnings.is_empty(), "{name}: {:?}", saved.setup.warnings);
        let rows: Vec<_> = items(&all["observations"][text(&case["env_id"])]).iter().map(floats).collect();
        for (mut runner, share) in
            [(Runner::cpu(&saved), 1e-5), (Runner::cpu(&packed), 1e-5), (Runner::gpu(&saved), 1e-3)]
        {
            let reply = runner.probe(rows.clone(), case["recurrent"] == true, false);
            assert_near(&reply.actions.concat(), &clipped(numbers(&case["actions"])), share, name);
            // A raw deviation is no output here, and an action is rescaled only after the network.
            let compared = match text(&case["output_is"]) {
                "rescaled action" => 0,
                "mean, then raw deviation" => 1,
                _ => items(&case["outputs"][0]).len(),
            };
            for (ours, theirs) in reply.outputs.iter().zip(items(&case["outputs"])) {
                assert_near(&ours[..compared], &numbers(theirs)[..compared], share, name);
            }
        }
    });
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_cut_or_damaged_file_runs_or_is_refused(
        path in proptest::sample::select(&[
            "trainers/rsl_rl_2/lstm", "trainers/rsl_rl_6/squashed", "trainers/rl_games/separate", "trainers/skrl_2/separate",
            "trainers/tianshou_2/rainbow.pth", "trainers/tianshou_2/ppo.pth", "trainers/rllib/filtered", "trainers/rllib/atoms",
            "trainers/by_hand/rainbow.pt", "trainers/by_hand/shared_whole.pt", "bridge/model.tar",
        ][..]),
        (which, place) in any::<(Index, Index)>(),
        byte in proptest::option::weighted(0.8, prop_oneof![0..9u8, any::<u8>()]),
    ) {
        let mut files = tree(&fixture(""), path);
        let damaged = which.index(files.len());
        let mut bytes = files[damaged].data.to_vec().unwrap();
        // Names and shapes come first.
        let place = place.index(bytes.len().min(2_500));
        match byte {
            Some(byte) => bytes[place] = byte,
            None => bytes.truncate(place),
        }
        files[damaged] = file(&files[damaged].path, bytes);
        match try_agent(&files, &crate::support::answering("activation=relu last=none")) {
            Ok(agent) => drop(Runner::cpu(&agent).run(&episcope_core::request::Job { horizon: 3, ..job(&agent, 1) })),
            Err(message) => prop_assert!(!message.is_empty()),
        }
    }
}
