//! TorchScript, Keras, SBX, Brax and CleanRL's JAX agents against their own libraries.
#![allow(clippy::unwrap_used)]

use std::io::{Cursor, Write};
use std::path::Path;
use std::rc::Rc;

use episcope_containers::archive::Archive;
use episcope_containers::blob::InputFile;
use episcope_core::policy::PolicyOptions;
use episcope_engine::{Agent, Loaded};
use episcope_policy::critic::Reads;
use episcope_policy::interpret::value_output;
use episcope_policy::model::LANES;
use episcope_saved::packed::{Weights, seal_policy, unseal_policy};
use episcope_testing::{assert_close, fixture, floats, items, numbers, read_json, reference, text};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value as Json;
use zip::write::SimpleFileOptions;

use crate::support::{Runner, agent, asked, discover, file, job, try_agent};

const FOLDERS: [&str; 4] = ["torchscript", "keras_2", "keras_3", "jax"];
const TOLERANCE: f64 = 2e-5;

/// A file, or all in a folder.
fn files_at(root: &Path, path: &str) -> Vec<InputFile> {
    match std::fs::read_dir(root.join(path)) {
        Ok(entries) => {
            let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
            names.flat_map(|name| files_at(root, &format!("{path}/{name}"))).collect()
        }
        Err(_) => vec![file(path, std::fs::read(root.join(path)).unwrap())],
    }
}

fn saved(path: &str) -> Vec<InputFile> {
    files_at(&fixture("graphs"), path)
}

fn load(files: &[InputFile], options: &PolicyOptions) -> Loaded {
    let discovery = discover(files);
    assert_eq!((discovery.policies.len(), &discovery.others), (1, &Vec::new()), "{}", files[0].path);
    Loaded::read(&discovery.policies[0], files, &options.answers)
        .unwrap_or_else(|error| panic!("{}: {error}", files[0].path))
}

struct Case {
    name: String,
    expected: Json,
    observations: Vec<Vec<f32>>,
    /// As it was saved, and as a link holds it before any question is answered.
    forms: [Vec<InputFile>; 2],
}

impl Case {
    fn all(folder: &str) -> Vec<Self> {
        let document = read_json(&fixture(&format!("graphs/{folder}/expected.json")));
        let case = |expected: &Json| {
            let name = format!("{folder}/{}", text(&expected["file"]));
            let files = saved(&name);
            let packed = load(&files, &PolicyOptions::default()).pack().unwrap();
            let observations =
                items(&document["observations"][text(&expected["env"])]).iter().map(floats).collect();
            Self {
                name,
                expected: expected.clone(),
                observations,
                forms: [files, vec![file("packed", packed)]],
            }
        };
        items(&document["cases"]).iter().map(case).collect()
    }

    fn answers(&self) -> impl Iterator<Item = (&String, &Json)> {
        self.expected["answers"].as_object().unwrap().iter()
    }

    fn options(&self, left_out: &str) -> PolicyOptions {
        let mut options =
            PolicyOptions { env: Some(text(&self.expected["env"]).into()), ..Default::default() };
        for (name, value) in self.answers().filter(|(name, _)| *name != left_out) {
            options.set(name, Some(text(value))).unwrap();
        }
        options
    }

    fn check_actions(&self, mut runner: Runner) {
        let reply = runner.probe(self.observations.clone(), true, false);
        if !self.expected["outputs"].is_null() {
            assert_close(&reply.outputs.concat(), &numbers(&self.expected["outputs"]), TOLERANCE, &self.name);
        }
        assert_close(&reply.actions.concat(), &numbers(&self.expected["actions"]), TOLERANCE, &self.name);
    }

    fn check_values(&self, loaded: &Loaded, agent: &Agent) {
        let (mut inference, reads) = match loaded.model.graph.critic().unwrap() {
            Some(critic) => (critic.inference, critic.reads),
            None => (
                agent.inference_of(&[value_output(&loaded.model).expect(&self.name)], LANES).unwrap(),
                Reads::Nothing,
            ),
        };
        for (index, observation) in self.observations.iter().enumerate() {
            let (mut input, expected) = (observation.clone(), numbers(&self.expected["values"][index]));
            agent.normalizer.iter().for_each(|normalizer| normalizer.apply(&mut input));
            let scale = if reads == Reads::UnitAction { agent.head.bounds[0].1 } else { 1.0 };
            let action = floats(&self.expected["actions"][index]);
            input.extend(action.iter().map(|part| part / scale).filter(|_| reads != Reads::Nothing));
            let mut values = vec![0.0; LANES * expected.len()];
            inference.run(&[true; LANES], &input.repeat(LANES), &mut values).unwrap();
            assert_close(&values[..expected.len()], &expected, TOLERANCE, &self.name);
        }
    }
}

fn check_folder(folder: &str) {
    for case in Case::all(folder) {
        for files in &case.forms {
            let options = case.options("");
            let loaded = Rc::new(load(files, &options));
            let agent =
                Rc::new(Agent::new(&loaded, &options).unwrap_or_else(|why| panic!("{}: {why}", case.name)));
            assert_eq!(
                (&agent.setup.warnings, &agent.setup.gpu_obstacle),
                (&Vec::new(), &None),
                "{}",
                case.name
            );
            case.check_actions(Runner::cpu(&agent));
            if !case.expected["values"].is_null() {
                case.check_values(&loaded, &agent);
            }
            for (option, _) in case.answers() {
                assert!(asked(files, &case.options(option)).contains(option), "{}: {option}", case.name);
            }
        }
    }
}

#[test]
fn torchscript_acts_as_in_torch() {
    check_folder("torchscript");
}

#[test]
fn models_of_keras_2_act_as_in_it() {
    check_folder("keras_2");
}

#[test]
fn models_of_keras_3_act_as_in_it() {
    check_folder("keras_3");
}

#[test]
fn jax_agents_act_as_in_their_libraries() {
    check_folder("jax");
}

#[test]
fn the_gpu_agrees() {
    let chosen = ["lstm_scripted.pt", "activations_traced.pt", "greedy.pt", "recurrent.keras", "orbax_ppo"];
    let cases = ["torchscript", "keras_3", "jax"].into_iter().flat_map(Case::all);
    let cases: Vec<_> = cases.filter(|case| chosen.contains(&text(&case.expected["file"]))).collect();
    assert_eq!(cases.len(), chosen.len());
    for case in cases {
        case.check_actions(Runner::gpu(&agent(&case.forms[0], &case.options(""))));
    }
}

#[test]
fn conformance_of_the_walking_policys_hidden_state() {
    let Some(folder) = reference("robots/h1-rl-gym") else { return };
    let model = load(&files_at(&folder, "motion.pt"), &PolicyOptions::default()).model;
    assert_eq!(model.info.architecture, "41 → LSTM 64 → 32 → 10, elu");
    assert_eq!(model.graph.network(&[0]).unwrap().state_len(), 128);
}

fn refusal(files: &[InputFile]) -> String {
    try_agent(files, &PolicyOptions::default()).err().unwrap_or_else(|| panic!("{} runs", files[0].path))
}

#[test]
fn what_cannot_be_run_is_refused_by_name() {
    for folder in FOLDERS {
        let document = read_json(&fixture(&format!("graphs/{folder}/expected.json")));
        for (name, cause) in document["refusals"].as_object().unwrap() {
            let why = refusal(&saved(&format!("{folder}/{name}")));
            assert!(why.contains(text(cause)), "{folder}/{name}: {why}");
        }
    }
}

#[test]
fn a_file_that_is_cut_short_says_so() {
    for name in [
        "torchscript/lstm_scripted.pt",
        "keras_3/actor.keras",
        "keras_3/actor.h5",
        "keras_3/actor.weights.h5",
        "jax/sbx_SAC.zip",
        "jax/brax_ppo",
        "jax/dqn_jax.cleanrl_model",
        "jax/orbax_ppo",
    ] {
        let cut = |own: &InputFile| file(&own.path, own.data.head(own.data.len() as usize * 2 / 3).unwrap());
        let why = refusal(&saved(name).iter().map(cut).collect::<Vec<_>>());
        assert!(why.contains("cut short"), "{name}: {why}");
    }
    let mut partial = saved("jax/orbax_ppo");
    partial.retain(|own| !own.path.contains("ocdbt.process_0"));
    assert!(refusal(&partial).contains("whole folder"));
}

/// A zip, with a change to each member whose name ends so.
fn rezipped(name: &str, ending: &str, change: impl Fn(Vec<u8>) -> Vec<u8>) -> Vec<InputFile> {
    let (archive, mut zip) =
        (Archive::open(&saved(name)[0].data).unwrap(), zip::ZipWriter::new(Cursor::new(Vec::new())));
    for member in archive.names() {
        let bytes = archive.verified_bytes(&member).unwrap();
        zip.start_file(
            &*member,
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored),
        )
        .unwrap();
        zip.write_all(&if member.ends_with(ending) { change(bytes) } else { bytes }).unwrap();
    }
    vec![file(name, zip.finish().unwrap().into_inner())]
}

fn replaced(name: &str, ending: &str, old: &str, new: &str) -> Vec<InputFile> {
    rezipped(name, ending, |bytes| String::from_utf8(bytes).unwrap().replace(old, new).into())
}

#[test]
fn what_is_too_large_is_refused_with_the_limit() {
    let (script, model) = ("torchscript/dueling_scripted.pt", "keras_3/sequential.keras");
    for files in [
        replaced(script, ".py", "range(2)", "range(1000000000)"),
        replaced(script, ".py", "torch.clone(x)", "torch.zeros([100000, 100000])"),
        replaced(script, ".py", "torch.clone(x)", "(self).forward(x, )"),
        replaced(script, "__torch__.py", "torch.clone(x)", &" ".repeat(5 << 20)),
        rezipped(model, "config.json", |_| vec![b' '; 5 << 20]),
        replaced(model, "config.json", "[null, 1, 4]", "[null, 100000, 100000]"),
    ] {
        let why = refusal(&files);
        assert!(why.contains("exceeds the limit of"), "{why}");
    }
}

#[test]
fn links_hold_no_code_path_or_name() {
    for name in [
        "torchscript/sb3_PPO_CartPole-v1.pt",
        "jax/sbx_SAC.zip",
        "jax/orbax_ppo",
        "jax/c51_jax.cleanrl_model",
    ] {
        let (policy, _) =
            unseal_policy(&load(&saved(name), &PolicyOptions::default()).pack().unwrap()).unwrap();
        let held = format!("{:?}", policy.weights);
        for private in ["__torch__", "def ", "-----", ".py", "commit", "someone", ":serialized:"] {
            assert!(!held.contains(private), "{name}: {private}");
        }
    }
}

fn runs_or_is_refused(files: &[InputFile]) -> Result<(), TestCaseError> {
    match try_agent(files, &PolicyOptions::default()) {
        Ok(agent) => {
            drop(Runner::cpu(&agent).run(&episcope_core::request::Job { horizon: 3, ..job(&agent, 1) }))
        }
        Err(message) => prop_assert!(!message.is_empty()),
    }
    Ok(())
}

/// Puts one of the text's words in another's place, which leaves most of it readable.
fn reworded(bytes: Vec<u8>, from: Index, to: Index) -> Vec<u8> {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let mut words: Vec<_> = bytes.chunk_by(|one, next| is_part(one) == is_part(next)).collect();
    let (from, to) = (from.index(words.len()), to.index(words.len()));
    words[to] = words[from];
    words.concat()
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn reworded_code_runs_or_is_refused(
        (name, member) in select(&[
            ("torchscript/dueling_scripted.pt", "__torch__.py"),
            ("torchscript/lstm_scripted.pt", "rnn.py"),
            ("torchscript/sb3_PPO_CartPole-v1_frozen.pt", ".py"),
            ("keras_2/actor.keras", "config.json"),
            ("keras_3/actor.keras", "config.json"),
            ("keras_3/recurrent.keras", "config.json"),
        ][..]),
        from in any::<Index>(),
        to in any::<Index>(),
    ) {
        runs_or_is_refused(&rezipped(name, member, |bytes| reworded(bytes, from, to)))?;
    }

    #[test]
    fn a_damaged_file_runs_or_is_refused(
        name in select(&["keras_2/actor.h5", "keras_3/actor.weights.h5", "jax/brax_ppo", "jax/orbax_ppo", "jax/c51_jax.cleanrl_model"][..]),
        member in any::<Index>(),
        place in any::<Index>(),
        byte in prop_oneof![0..9u8, any::<u8>()],
    ) {
        let mut files = saved(name);
        files.sort_by(|one, other| one.path.cmp(&other.path));
        let damaged = member.get_mut(&mut files);
        let mut bytes = damaged.data.to_vec().unwrap();
        *place.get_mut(&mut bytes) = byte;
        *damaged = file(&damaged.path, bytes);
        runs_or_is_refused(&files)?;
    }

    #[test]
    fn a_damaged_graph_in_a_link_runs_or_is_refused(from in any::<Index>(), to in any::<Index>()) {
        let packed = load(&saved("keras_3/recurrent.keras"), &PolicyOptions::default()).pack().unwrap();
        let (mut policy, keys) = unseal_policy(&packed).unwrap();
        let Weights::Checkpoint { facts, .. } = &mut policy.weights else { panic!("it is no checkpoint") };
        let (_, graph) = facts.iter_mut().find(|(name, _)| name == "graph").unwrap();
        *graph = String::from_utf8(reworded(graph.clone().into(), from, to)).unwrap();
        runs_or_is_refused(&[file("packed", seal_policy(&policy, &keys).unwrap())])?;
    }
}
