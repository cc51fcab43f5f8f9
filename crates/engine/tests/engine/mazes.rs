//! Mazes against MiniGrid and MultiGrid, and their agents against torch.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use episcope_containers::blob::InputFile;
use episcope_core::policy::{PolicyOptions, Runtime};
use episcope_core::request::Job;
use episcope_core::setting::SettingValues;
use episcope_engine::{Loaded, Simulator, watch};
use episcope_envs::maze::{Map, Maze, Tile};
use episcope_policy::kernel::Kernel;
use episcope_policy::model::Inference;
use episcope_testing::{assert_close, fixture, floats, items, numbers, read_json, reference, text};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use crate::support::{Runner, agent, discover, file, job, read, try_agent};

const HEADINGS: [&str; 4] = ["east", "south", "west", "north"];

fn image(digits: &Value) -> Vec<f32> {
    text(digits).chars().map(|digit| digit.to_digit(16).expect("a digit") as f32).collect()
}

fn map_of(trace: &Value) -> Map {
    Map::parse(&trace["map"].to_string()).expect("a map")
}

fn check_trace(trace: &Value) {
    let (heading, view) = (HEADINGS[numbers(&trace["start"])[2] as usize], &trace["view"]);
    let id = format!(
        "{}:heading={heading}:view={view}:occlusion={}:limit={}",
        map_of(trace).id(),
        trace["occlusion"],
        trace["max_steps"]
    );
    let actions: Vec<_> = items(&trace["actions"]).iter().map(floats).collect();
    let played = watch::play(&episcope_envs::find(&id).expect("a maze"), 0, &actions, &[]).expect("actions");
    assert_close(&played.rewards, &numbers(&trace["rewards"]), 1e-6, &id);
    assert_eq!(played.states[0], numbers(&trace["start"]));
    let images = std::iter::once(&trace["image0"]).chain(items(&trace["images"]));
    for (step, (ours, theirs)) in
        played.observations.iter().zip(images).enumerate().filter(|(_, (_, theirs))| !theirs.is_null())
    {
        assert_eq!(ours[..ours.len() - 1], image(theirs), "{id} at {step}");
    }
    for (step, pose) in
        trace["poses"].as_array().into_iter().flatten().enumerate().filter(|(_, pose)| !pose.is_null())
    {
        assert_eq!(played.states[step + 1], numbers(pose));
        assert_eq!(played.observations[step + 1].last(), floats(&trace["directions"][step]).first());
    }
    if let Some(dones) = trace["dones"].as_array() {
        assert_eq!(dones.last().and_then(Value::as_bool), Some(played.terminated || played.truncated));
    }
}

#[test]
fn episodes_match_minigrid() {
    items(&read_json(&fixture("mazes/expected.json"))["traces"]).iter().for_each(check_trace);
}

#[test]
fn conformance_of_maze_traces() {
    let Some(path) = reference("mazes/traces.jsonl") else { return };
    let lines = std::fs::read_to_string(path).unwrap();
    let traces: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        (traces.len(), traces.iter().map(|trace| text(&trace["env"])).collect::<BTreeSet<_>>().len()),
        (53, 22)
    );
    for trace in &traces {
        check_trace(trace);
        let env = episcope_envs::find(text(&trace["env"])).unwrap();
        let setting = |name: &str| {
            env.settings.iter().find(|setting| setting.name == name).unwrap().value.clone().unwrap()
        };
        assert_eq!(
            ["view", "occlusion", "limit"].map(setting),
            ["view", "occlusion", "max_steps"].map(|key| trace[key].to_string())
        );
        // The recorded map is one that we draw too, where there are few enough to look through.
        let (maze, recorded) = (Maze::of(&env).unwrap(), map_of(trace));
        let is_small = maze.is_fixed() || recorded.width == 9;
        assert!(!is_small || (0..20_000).any(|seed| maze.map(seed) == recorded), "{}", env.id);
    }
}

#[test]
fn every_drawn_level_can_be_solved_and_every_goal_comes_up() {
    for env in episcope_envs::all().iter().filter(|env| Maze::of(env).is_some()) {
        let maze = Maze::of(env).unwrap();
        let maps: Vec<_> = (0..300).map(|seed| maze.map(seed)).collect();
        assert!(maps.iter().all(|map| map.check().is_ok() && map.is_solvable()), "{}", env.id);
        let goals: BTreeSet<_> = maps.iter().flat_map(|map| map.find(Tile::Goal)).collect();
        assert!(maze.outline().goals().all(|goal| goals.contains(&goal)), "{}", env.id);
    }
}

fn with_agent(name: &str) -> PolicyOptions {
    PolicyOptions { answers: SettingValues::default().with("agent", name), ..PolicyOptions::default() }
}

fn run_files(folder: &Path) -> Vec<InputFile> {
    ["model.tar", "meta.json"].map(|name| read(&folder.join(name))).into()
}

/// For each observation in turn: the logits, the value, and the state after it.
fn outputs(files: &[InputFile], name: &str, observations: &[Vec<f32>]) -> Vec<Vec<f32>> {
    let loaded =
        Loaded::read(&discover(files).policies[0], files, &with_agent(name).answers).expect("an agent");
    let mut network = loaded.model.graph.network(&[0, 1]).expect("a network");
    let mut scores = Kernel::new(Rc::new(network.clone()), 1);
    network.output = network.next_state.unwrap_or(network.output);
    let (state_len, mut states) = (network.width(network.output), Kernel::new(Rc::new(network), 1));
    let step = |observation: &Vec<f32>| {
        let mut row = vec![0.0; 8 + state_len];
        scores
            .run(&[true], observation, &mut row[..8])
            .and(states.run(&[true], observation, &mut row[8..]))
            .expect("a step");
        row
    };
    observations.iter().map(step).collect()
}

#[test]
fn agents_match_torch_also_once_packed() {
    for case in items(&read_json(&fixture("mazes/expected.json"))["agents"]) {
        let (files, name) =
            (run_files(&fixture("mazes/runs").join(text(&case["run"]))), text(&case["agent"]));
        let packed = Loaded::read(&discover(&files).policies[0], &files, &SettingValues::default())
            .unwrap()
            .pack()
            .unwrap();
        assert!(!String::from_utf8_lossy(&packed).contains("not-a-real"));
        for files in [files, vec![file("packed", packed)]] {
            let rows =
                outputs(&files, name, &items(&case["observations"]).iter().map(floats).collect::<Vec<_>>());
            assert_close(
                &rows.iter().flat_map(|row| row[..7].to_vec()).collect::<Vec<_>>(),
                &numbers(&case["logits"]),
                1e-5,
                name,
            );
            assert_close(
                &rows.iter().map(|row| row[7]).collect::<Vec<_>>(),
                &numbers(&case["values"]),
                1e-5,
                name,
            );
        }
    }
}

#[test]
fn exports_with_dictionary_inputs_match_torch() {
    let case = &read_json(&fixture("mazes/expected.json"))["agents"][0];
    for name in ["raw.onnx", "scaled.onnx"] {
        for runtime in [None, Some(Runtime::Tract)] {
            let agent = agent(
                &[read(&fixture("mazes").join(name))],
                &PolicyOptions { runtime, ..Default::default() },
            );
            assert_eq!((agent.env.id.as_str(), agent.setup.warnings.len()), ("MultiGrid-Labyrinth-v0", 0));
            let reply = Runner::cpu(&agent).probe(
                items(&case["observations"]).iter().map(floats).collect(),
                true,
                false,
            );
            assert_close(&reply.outputs.concat(), &numbers(&case["logits"]), 1e-5, name);
        }
    }
}

#[test]
fn an_image_scale_that_the_file_does_not_state_is_a_question() {
    let case = &read_json(&fixture("mazes/expected.json"))["agents"][0];
    let mut bytes = std::fs::read(fixture("mazes/scaled.onnx")).expect("a fixture");
    let key = bytes.windows(9).position(|window| window == b"episcope.").expect("metadata");
    bytes[key] = b'_';
    let files = [crate::support::file("scaled.onnx", bytes)];
    let unanswered = crate::support::try_agent(&files, &PolicyOptions::default());
    assert!(unanswered.is_err_and(|why| why.contains("how its image is scaled")));
    let observations = items(&case["observations"]).iter().map(floats).collect();
    let reply = Runner::cpu(&agent(&files, &crate::support::answering("image-scale=tenths"))).probe(
        observations,
        true,
        false,
    );
    assert_close(&reply.outputs.concat(), &numbers(&case["logits"]), 1e-5, "answered");
}

#[test]
fn conformance_of_maze_agents() {
    let Some(folder) = reference("mazes") else { return };
    let expected = read_json(&folder.join("network-expected.json"));
    let observation = |(digits, direction): (&Value, &Value)| [image(digits), floats(direction)].concat();
    let observations: Vec<_> =
        items(&expected["images"]).iter().zip(items(&expected["directions"])).map(observation).collect();
    assert_eq!(expected["expected"].as_object().unwrap().len(), 4);
    for (key, steps) in expected["expected"].as_object().unwrap() {
        let (run, name) = key.split_once('/').unwrap();
        for (ours, theirs) in outputs(&run_files(&folder.join("experiments").join(run)), name, &observations)
            .iter()
            .zip(items(steps))
        {
            let parts = ["logits", "value", "h", "c"].iter().filter_map(|part| theirs.get(part));
            assert_close(ours, &parts.flat_map(numbers).collect::<Vec<_>>(), 1e-4, key);
        }
    }

    let files = run_files(&folder.join("experiments/demo_0"));
    for line in
        std::fs::read_to_string(folder.join("results/deterministic-demo_0.csv")).unwrap().lines().skip(1)
    {
        let cells: Vec<_> = line.split(',').collect();
        let env = Some(format!("{}:heading={}", cells[0], HEADINGS[cells[1].parse::<usize>().unwrap()]));
        let agent = agent(&files, &PolicyOptions { env, ..Default::default() });
        for mut runner in [Runner::cpu(&agent), Runner::gpu(&agent)] {
            let table = runner.run(&job(&agent, 1)).unwrap();
            assert_eq!(table.lengths[0].to_string(), cells[2], "{line}");
            assert_close(&table.returns, &[cells[3].parse().unwrap()], 1e-6, line);
        }
    }
}

#[test]
fn results_depend_on_no_batch_and_visits_count_every_step() {
    let env = Some("MiniGrid-LavaCrossingS9N1-v0".into());
    let agent =
        agent(&run_files(&fixture("mazes/runs/tiny_0")), &PolicyOptions { env, ..Default::default() });
    assert_eq!(agent.env.id, "MiniGrid-LavaCrossingS9N1-v0:view=5:direction=true");
    assert!(agent.setup.warnings[0].contains("usual view"));
    let job = Job { stochastic: true, ..job(&agent, 100) };
    let [one, many] =
        [1, 37].map(|lanes| Simulator::new(agent.clone(), lanes).unwrap().run(&job, &mut drop).unwrap());
    assert_eq!(one, many);
    assert_eq!(
        watch::visits(agent, &job).unwrap().iter().map(|&count| u64::from(count)).sum::<u64>(),
        one.steps()
    );
}

#[test]
fn what_cannot_be_evaluated_is_explained() {
    let files = run_files(&fixture("mazes/runs/tiny_1"));
    let refusal = |options: PolicyOptions| try_agent(&files, &options).err().unwrap();
    let on = |id: &str| refusal(PolicyOptions { env: Some(id.into()), ..Default::default() });
    assert!(refusal(with_agent("adversary_env")).contains("designs mazes"));
    assert!(refusal(with_agent("adversary_agent")).contains("one of agent"));
    assert!(on("MultiGrid-GoalLastAdversarial-v0").contains("empty room"));
    assert!(on("MultiGrid-Maze-v0:view=4").contains("odd"));
    assert!(on("MultiGrid-Maze-v0:veiw=5").contains("no setting 'veiw'"));
    assert!(on("CustomMaze-v0:layout=S./.").contains("row 2"));
    let (maze, job) = (
        &episcope_envs::find("MultiGrid-Maze-v0").unwrap(),
        Job { first_seed: 0, episodes: 9, horizon: 450, stochastic: false },
    );
    assert!(maze.check(&job).unwrap().unwrap().contains("4 distinct episodes"));
    assert_eq!(maze.check(&Job { stochastic: true, ..job }), Ok(None));
    assert!(maze.check(&Job { horizon: 451, ..job }).unwrap_err().cause.contains("limit=451"));
}

#[test]
fn a_maze_reads_the_same_however_it_is_pasted() {
    let plain = Map::parse("#####\n#S.L#\n#..G#").unwrap();
    for pasted in [
        "\u{feff}  #####\r\n  #S L#\r\n  #  G#\r\n\r\n",
        "['#####',\n '#S.L#',\n '#..G#']",
        "# # # # #\n# S . L #\n# . . G #",
        "1,1,1,1,1\n1,S,0,L,1\n1,0,0,G,1",
        "Mine-v0 5 30\n#####\n#S.L#\n#..G#",
    ] {
        assert_eq!(Map::parse(pasted).as_ref(), Ok(&plain), "{pasted}");
    }
    assert!(Map::parse(&"#".repeat(65)).unwrap_err().cause.contains("at most 64"));
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_is_a_maze_that_survives_its_id_or_is_refused(text in "([#.LSGg ,'é]{0,4}\n){0,4}|S[#.L]{2}\n[#.L]{2}G") {
        if let Some(map) = Map::parse(&text).ok().filter(|map| map.check().is_ok()) {
            let env = episcope_envs::find(&map.id()).unwrap();
            prop_assert_eq!(Maze::of(&env).unwrap().outline(), map);
            prop_assert!(watch::play(&env, 0, &vec![vec![2.0]; 5], &[]).is_ok());
        }
    }
}
