//! Policies in zips of runs, and companions beyond the files that were given.

use std::io::{Cursor, Write};
use std::path::Path;
use std::rc::Rc;

use episcope_containers::blob::InputFile;
use episcope_containers::tree::{Disk, Surroundings};
use episcope_core::policy::{Pairing, PolicyFiles, PolicyFormat};
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::Stray;
use episcope_core::request::Job;
use episcope_engine::{Agent, Loaded};
use episcope_testing::{assert_close, example, fixture, numbers, read_json};
use zip::write::SimpleFileOptions;

use crate::support::{Runner, answers, discover, file, job, policy_bytes, read};

fn zipped(path: &str, members: &[InputFile]) -> InputFile {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for member in members {
        archive.start_file(&member.path, SimpleFileOptions::default()).expect("a new name");
        archive.write_all(&member.data.to_vec().expect("bytes")).expect("memory");
    }
    file(path, archive.finish().expect("memory").into_inner())
}

fn at(path: &str, source: &Path) -> InputFile {
    InputFile { path: path.into(), ..read(source) }
}

/// The first is the Zoo's layout, whose returns Python gave.
fn runs() -> Vec<InputFile> {
    let examples = [
        "control/ren/params.json",
        "control/ren/ren.pt",
        "mazes/oracle_0/meta.json",
        "mazes/oracle_0/model.tar",
        "navigation/models/last_itr/policy.pt",
        "navigation/models/last_itr/qf1.pt",
        "navigation/variant.json",
    ];
    let mut files = vec![
        file("a/Pendulum-v1/config.yml", "normalize: true\n"),
        at("a/Pendulum-v1/vecnormalize.pkl", &fixture("companions/last_env.pkl")),
        at("a/best_model.zip", &fixture("companions/best_model.zip")),
        at("b/actor.pt", &fixture("companions/actor.pt")),
        at("b/obs_rms.npz", &fixture("companions/obs_rms.npz")),
        at("c/critic.onnx", &fixture("examination/sac_critic.onnx")),
        file("c/gaussian_pendulum.onnx", policy_bytes("onnx/gaussian_pendulum.onnx")),
        file("c/gaussian_pendulum.onnx.data", policy_bytes("onnx/gaussian_pendulum.onnx.data")),
    ];
    files.extend(examples.map(|path| at(path, &example(path))));
    files.push(at(
        "ren/checkpoint_9/checkpoint-9",
        &fixture("controllers/ren/checkpoint_000009/checkpoint-9"),
    ));
    files.push(at("ren/params.json", &fixture("controllers/ren/params.json")));
    files
}

fn hash_and_returns(policy: &PolicyFiles, inputs: &[InputFile]) -> (String, Vec<f64>) {
    let loaded = Rc::new(Loaded::read(policy, inputs, &answers("")).expect(&policy.model));
    let agent = Rc::new(Agent::new(&loaded, &Default::default()).expect(&policy.model));
    let job = job(&agent, 3);
    let table = Runner::cpu(&agent).run(&Job { horizon: job.horizon.min(200), ..job }).expect("it runs");
    (loaded.model.info.hash.clone(), table.returns)
}

#[test]
fn a_zip_of_runs_gives_what_its_folder_gives() {
    let renamed = |name: fn(&str) -> String| -> Vec<_> {
        runs().into_iter().map(|run| InputFile { path: name(&run.path), ..run }).collect()
    };
    let mut cluttered = renamed(|path| format!("runs/{path}"));
    cluttered.reverse();
    cluttered.push(file("__MACOSX/runs/c/._gaussian_pendulum.onnx", [0, 5, 22, 7].repeat(9)));
    cluttered.push(at("runs/a/.ipynb_checkpoints/model.zip", &example("ppo_CartPole-v1.zip")));
    let folder = renamed(|path| format!("folder/{path}"));
    let expected = discover(&folder);
    assert_eq!(expected.policies.len(), 7, "{expected:?}");
    let results: Vec<_> = expected.policies.iter().map(|policy| hash_and_returns(policy, &folder)).collect();
    let python = numbers(&read_json(&fixture("companions/expected.json"))["best_with_last"]);
    assert_close(&results[0].1, &python, 0.05, "the Zoo's run");

    for (root, archive) in [
        ("runs.zip", zipped("runs.zip", &runs())),
        ("runs.zip/runs", zipped("runs.zip", &cluttered)),
        ("model.zip/.", zipped("model.zip", &renamed(|path| format!("./{path}")))),
        ("checkpoints.pt", zipped("checkpoints.pt", &renamed(|path| path.replace('/', "\\")))),
        ("all.zip/old/runs.zip", zipped("all.zip", &[zipped("old/runs.zip", &runs())])),
    ] {
        let archive = [archive];
        let found = discover(&archive);
        assert_eq!(format!("{found:?}").replace(root, "folder"), format!("{expected:?}"));
        for (policy, result) in found.policies.iter().zip(&results) {
            assert_eq!(&hash_and_returns(policy, &archive), result, "{}", policy.model);
        }
    }
}

#[test]
fn what_is_no_policy_is_typed_in_a_zip_as_in_a_folder() {
    let members = [
        file("empty/model.zip", ""),
        file("lfs/model.zip", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"),
        file("notes.txt", "nothing"),
    ];
    let found = discover(&[zipped("runs.zip", &members), zipped("notes.zip", &members[2..])]);
    let kinds: Vec<_> = found.others.iter().map(|(path, problem)| (path.as_str(), &problem.kind)).collect();
    let (invalid, foreign) = (&ProblemKind::Invalid, &ProblemKind::Foreign);
    assert_eq!(
        kinds,
        [
            ("runs.zip/empty/model.zip", invalid),
            ("runs.zip/lfs/model.zip", invalid),
            ("runs.zip/notes.txt", foreign),
            ("notes.zip", foreign),
            ("notes.zip/notes.txt", foreign)
        ]
    );
    let files = runs();
    let strays = discover(&[1, 5, 7].map(|index| files[index].clone())).strays;
    assert!(strays.iter().map(|(_, stray)| *stray).eq([Stray::Statistics, Stray::Critic, Stray::Weights]));
}

#[test]
fn a_zip_past_a_limit_is_reported() {
    let policy = at("model.zip", &example("ppo_CartPole-v1.zip"));
    let nested = |levels| (0..levels).fold(policy.clone(), |inner, _| zipped("runs.zip", &[inner]));
    assert_eq!(discover(&[nested(4)]).policies[0].format, PolicyFormat::Sb3Zip);
    let found = discover(&[nested(5)]);
    let ([], [(path, problem)]) = (&found.policies[..], &found.others[..]) else { panic!("{found:?}") };
    assert_eq!((path.as_str(), &problem.kind), ("runs.zip", &ProblemKind::Invalid));
    assert!(problem.cause.contains("4 levels"), "{problem}");
}

#[test]
fn missing_weights_are_asked_for_by_name() {
    let archive = [zipped("runs.zip", &runs()[6..7])];
    let error =
        Loaded::read(&discover(&archive).policies[0], &archive, &answers("")).err().expect("no weights");
    assert_eq!(Problem::from(error).kind, ProblemKind::Lacks("gaussian_pendulum.onnx.data".into()));
}

#[test]
fn a_policy_that_is_named_alone_finds_its_companions_on_the_disk() {
    let alone = |model: &Path| {
        let path = model.to_str().expect("text").to_owned();
        let given = InputFile { data: Disk.open(&path).expect("a file"), path: path.clone() };
        let policy = episcope_importers::discover(&[given], &[path], &Disk).policies.remove(0);
        let folder = format!("{}/", model.parent().expect("a folder").display());
        let others = policy.paths().skip(1).map(|path| path.replace(&folder, ""));
        (others.collect::<Vec<_>>().join(" "), policy.statistics.map(|(_, pairing)| pairing))
    };
    for (model, others, pairing) in [
        (fixture("controllers/ren/checkpoint_000010/checkpoint-10"), "../params.json", None),
        (example("navigation/models/itr_025/policy.pt"), "qf1.pt ../../variant.json", None),
        (example("mazes/oracle_0/model.tar"), "meta.json", None),
        (example("hopper/ppo_Hopper-v5.zip"), "vecnormalize.pkl", Some(Pairing::Unlikely)),
    ] {
        assert_eq!(alone(&model), (others.into(), pairing));
    }
}

#[test]
fn a_pickle_is_a_policy_by_its_structure() {
    let text = |text: &str| [&[b'X'][..], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let dict = |entries: &[Vec<u8>]| [&b"\x80\x03}("[..], &entries.concat(), b"u."].concat();
    let list = |len| [&b"]("[..], &b"K\x01".repeat(len), b"e"].concat();
    let policies = |bytes: Vec<u8>| discover(&[file("saved.pkl", bytes)]).policies.len();
    let worker = [text("worker"), b"C\x02N.".to_vec()].concat();
    assert_eq!(policies(dict(&[text("note"), text(&"long ".repeat(99)), worker.clone()])), 1);
    assert_eq!(policies(dict(&[worker, text("replay"), list(50_000)])), 1);
    assert_eq!(policies(dict(&[text("worker"), list(9), text("log_stds"), list(9)])), 0);
}
