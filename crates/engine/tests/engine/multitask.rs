//! HIU-SAC log directories, their tasks and their Q functions.

use std::path::Path;
use std::rc::Rc;

use episcope_containers::blob::InputFile;
use episcope_core::examination::StepQuery;
use episcope_core::policy::PolicyOptions;
use episcope_core::request::Job;
use episcope_core::setting::SettingValues;
use episcope_core::task;
use episcope_engine::{Agent, Examiner, Loaded};
use episcope_testing::{assert_close, fixture, floats, items, numbers, read_json, reference, text};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::examination::{ask, expected, loaded, typed};
use crate::support::{Runner, discover, file, try_agent};

fn tree(folder: &Path, prefix: &str) -> Vec<InputFile> {
    let within = |entry: std::fs::DirEntry| {
        let name = format!("{prefix}/{}", entry.file_name().display());
        std::fs::read(entry.path())
            .map_or_else(|_| tree(&entry.path(), &name), |bytes| vec![file(&name, bytes)])
    };
    std::fs::read_dir(folder).expect("a folder").flatten().flat_map(within).collect()
}

/// A log directory with just one of its iterations.
fn run(folder: &Path, iteration: &str) -> Vec<InputFile> {
    tree(folder, "run")
        .into_iter()
        .filter(|file| !file.path.contains("itr") || file.path.contains(iteration))
        .collect()
}

fn own(name: &str) -> Vec<InputFile> {
    run(&fixture("examination").join(name), "last_itr")
}

fn acting(name: &str) -> PolicyOptions {
    PolicyOptions {
        answers: SettingValues::default().with(task::POLICY_TASK, name),
        ..PolicyOptions::default()
    }
}

#[track_caller]
fn assert_near<T: Copy + Into<f64>>(actual: &[T], expected: &[f64], what: &str) {
    assert_eq!(actual.len(), expected.len(), "{what}");
    actual
        .iter()
        .zip(expected)
        .for_each(|(&ours, &theirs)| assert_close(&[ours], &[theirs], 1e-4 * (1.0 + theirs.abs()), what));
}

#[test]
fn conformance_of_policies_weights_and_q_functions() {
    let Some(folder) = reference("multitask") else { return };
    let expected = read_json(&folder.join("expected.json"));
    let probes = items(&expected["probe_obs"]);
    let runs = expected["runs"].as_object().expect("runs").iter();
    for (name, iteration, case) in runs.flat_map(|(name, all)| {
        all.as_object().expect("iterations").iter().map(move |(key, case)| (name, key, case))
    }) {
        let (loaded, what) = (loaded(&run(&folder.join(name), iteration)), format!("{name} {iteration}"));
        for (task, policy) in case["policy"].as_object().expect("tasks") {
            let agent = Rc::new(Agent::new(&loaded, &acting(task)).expect("it fits"));
            assert_eq!((agent.env.horizon, &agent.setup.warnings), (30, &Vec::new()));
            // A software adapter takes long to compile each of these networks.
            let gpu = (task == "main" && case.get("q_grid").is_some()).then(|| Runner::gpu(&agent));
            for mut runner in gpu.into_iter().chain([Runner::cpu(&agent)]) {
                let reply = runner.probe(probes.iter().map(floats).collect(), false, false);
                let rows = (0..probes.len())
                    .flat_map(|row| [&policy["mean"][row], &policy["std"][row]])
                    .flat_map(numbers);
                assert_near(&reply.outputs.concat(), &rows.collect::<Vec<_>>(), &what);
                assert_near(&reply.actions.concat(), &numbers(&policy["action"]), &what);
            }
        }
        let mut examiner = Examiner::new(&loaded, &acting("-1")).expect("it can be examined");
        let report = ask(&mut examiner, crate::examination::saved(&expected["probe_obs"], 0));
        let last_heads: Vec<_> =
            items(&case["q_at_main_action"]).iter().flat_map(|heads| numbers(heads).pop()).collect();
        assert_near(&report.course.value, &last_heads, &what);
        let weights = (0..probes.len())
            .flat_map(|row| report.course.weights.iter().map(move |channel| channel.values[row]));
        if loaded.model.info.sub_tasks > 0 {
            assert_near(&weights.collect::<Vec<_>>(), &numbers(&case["weights"]), &what);
        }
        let Some(grid) = case.get("q_grid") else { continue };
        let report = ask(&mut examiner, StepQuery::default());
        assert_near(&report.observation, &numbers(&grid["obs"]), "the usual observation");
        for (map, (title, head)) in report.q_maps.iter().zip([
            ("Compound Task", 2),
            ("Composable Task 1", 0),
            ("Composable Task 2", 1),
        ]) {
            assert_eq!((map.name.as_str(), map.samples.len(), report.q_maps.len()), (title, 100, 3));
            assert_near(&map.y.values, &numbers(&grid["axis"]), title);
            assert_near(&map.values, &numbers(&grid["values"][head]), title);
        }
        for rollout in items(&case["rollouts"]) {
            let agent = Rc::new(
                Agent::new(&loaded, &acting(&rollout["policy_task"].as_i64().unwrap_or(-1).to_string()))
                    .expect("it fits"),
            );
            let states =
                items(&rollout["states"]).iter().take(items(&rollout["actions"]).len()).map(floats).collect();
            assert_near(
                &Runner::cpu(&agent).probe(states, false, false).actions.concat(),
                &numbers(&rollout["actions"]),
                "a rollout",
            );
        }
    }
}

#[test]
fn every_intention_and_head_matches_torch_before_and_after_packing() {
    for case in items(&expected()["runs"]) {
        let (name, original) = (text(&case["run"]), loaded(&own(text(&case["run"]))));
        for loaded in [loaded(&[file("packed", original.pack().expect("it packs"))]), original] {
            let count = loaded.model.info.sub_tasks;
            for (position, task) in
                (0..count).map(|index| index.to_string()).chain([task::MAIN.into()]).enumerate()
            {
                let report =
                    ask(&mut Examiner::new(&loaded, &acting(&task)).expect(name), typed(&case["obs"][1]));
                let at =
                    |key: &str, part: usize, component: usize| numbers(&case[key][1][part][component])[0];
                for (index, component) in report.components.iter().enumerate() {
                    let theirs: Vec<_> = match component.family.as_str() {
                        "mixture" => (0..count)
                            .flat_map(|part| ["weights", "means", "stds"].map(|key| at(key, part, index)))
                            .collect(),
                        _ => vec![at("means", position, index), at("stds", position, index)],
                    };
                    assert_near(&component.parameters, &theirs, name);
                }
                assert_eq!(report.q_maps.len(), count + 1, "{:?}", report.notes);
                if position == 0 {
                    assert_near(
                        &[report.value.expect("a critic")],
                        &numbers(&case["q_at_first_intention"][1][0]),
                        name,
                    );
                }
            }
        }
    }
}

#[test]
fn the_variant_sets_the_environment_and_the_matrix_crosses_the_tasks() {
    let (loaded, expected) = (loaded(&own("three")), expected());
    let env_of = |options: &PolicyOptions| {
        Agent::new(&loaded, options).map(|agent| format!("{} {}", agent.env.task(), agent.env.horizon))
    };
    assert_eq!([env_of(&acting("main")), env_of(&acting("0"))], [Ok("1 12".into()), Ok("0 12".into())]);
    let crossed =
        PolicyOptions { answers: acting("0").answers.with(task::ENV_TASK, -1), ..PolicyOptions::default() };
    assert_eq!(env_of(&crossed), Ok("main 12".into()));
    assert!(
        env_of(&acting("3"))
            .is_err_and(|why| why.to_string() == "'policy-task' must be one of main, 0, 1, 2, not '3'")
    );

    let job = Job { first_seed: 0, episodes: 2, horizon: 12, stochastic: false };
    let mean = |(acting_task, scored): (&String, &String)| {
        let options = PolicyOptions {
            answers: acting(acting_task).answers.with(task::ENV_TASK, scored),
            ..PolicyOptions::default()
        };
        let agent = std::rc::Rc::new(Agent::new(&loaded, &options).expect("it has tasks"));
        episcope_core::statistics::mean(&Runner::cpu(&agent).run(&job).expect("it runs").returns)
    };
    let names: Vec<_> = task::names(3).collect();
    let means: Vec<_> = names
        .iter()
        .flat_map(|acting| names[..3].iter().map(move |scored| (acting, scored)))
        .map(mean)
        .collect();
    assert_near(&means, &numbers(&expected["runs"][0]["returns"]), "the matrix");
}

#[test]
fn a_seed_gives_one_stochastic_episode_on_both_backends() {
    for (name, stochastic) in [("three", true), ("mixture", true), ("mixture", false)] {
        let options =
            PolicyOptions { env: Some("navigation2d:horizon=5".into()), ..PolicyOptions::default() };
        let (agent, job) = (
            try_agent(&own(name), &options).expect(name),
            Job { first_seed: 610, episodes: 20, horizon: 30, stochastic },
        );
        let [mut cpu, mut gpu] = [Runner::cpu(&agent), Runner::gpu(&agent)];
        let (table, on_gpu) = (cpu.run(&job).expect(name), gpu.run(&job).expect(name));
        assert_eq!((&table.lengths, &on_gpu.lengths), (&vec![6; 20], &vec![6; 20]));
        assert_near(&on_gpu.returns, &table.returns, name);
        assert_near(&on_gpu.component_returns.concat(), &table.component_returns.concat(), name);
        assert_eq!(cpu.replay(&job.part(7, 1)).total_return, table.returns[7]);
        assert_ne!(table.returns[7], table.returns[8]);
    }
}

#[test]
fn a_mixture_draws_its_part_even_when_greedy() {
    let case = &expected()["runs"][1];
    let agent = try_agent(&own("mixture"), &PolicyOptions::default()).expect("it fits");
    let actions = Runner::cpu(&agent).probe(vec![floats(&case["obs"][0]); 4_000], false, false).actions;
    for part in 0..2 {
        let (mean, weight) = (numbers(&case["means"][0][part])[1], numbers(&case["weights"][0][part])[1]);
        let share = actions.iter().filter(|action| (f64::from(action[1]) - mean.tanh()).abs() < 1e-5).count()
            as f64
            / 4_000.0;
        assert_close(&[share], &[weight], 0.025, "a part's share");
    }
}

#[test]
fn a_folder_gives_each_iteration_once_and_what_is_missing_is_named() {
    let files = tree(&fixture("examination/three"), "run");
    let discovery = discover(&files);
    assert_eq!((discovery.policies.len(), discovery.others.len()), (2, 1), "{discovery:?}");

    let early = loaded(
        &run(&fixture("examination/three"), "itr_000")
            .into_iter()
            .filter(|file| file.path != "run/models/policy.pt")
            .collect::<Vec<_>>(),
    );
    let report =
        ask(&mut Examiner::new(&early, &PolicyOptions::default()).expect("it runs"), StepQuery::default());
    assert!(
        report.components.len() == 2 && report.notes[0].contains("there is no qf1.pt"),
        "{:?}",
        report.notes
    );
    assert!(
        try_agent(&own("reacher"), &PolicyOptions::default())
            .is_err_and(|why| why.contains("needs the PyBullet simulator"))
    );

    let with_variant = |text: &str| {
        let mut files = own("three");
        files.retain(|file| !file.path.ends_with("variant.json"));
        files.extend((!text.is_empty()).then(|| file("run/variant.json", text)));
        try_agent(&files, &PolicyOptions::default()).map(|agent| agent.setup.warnings.concat())
    };
    assert!(
        with_variant("")
            .is_err_and(|why| why.contains("There is no variant.json") && why.contains("Set 'env'"))
    );
    let variant = |parameters: &str| {
        with_variant(&format!(r#"{{"env_name": "Navigation2D", "env_params": {{{parameters}}}}}"#))
    };
    assert!(variant(r#""wind": 3"#).is_err_and(|why| why.contains("wind") && why.contains("Set 'unused'")));
    assert!(
        variant(r#""goal_position": [1]"#)
            .is_err_and(|why| why.contains("'goal_position' must be a list of two numbers"))
    );
    assert!(variant(r#""subtask": 5"#).is_err_and(|why| why.contains("'task' must be one of")));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_log_directory_is_handled(victim in select(&["last_itr/policy.pt", "qf1.pt", "variant.json"]), changes in proptest::collection::vec(any::<(Index, u8)>(), 1..4)) {
        let mut files = own("mixture");
        for own in files.iter_mut().filter(|own| own.path.ends_with(victim)) {
            *own = file(&own.path, crate::properties::damaged(own.data.to_vec().unwrap(), &changes));
        }
        for policy in discover(&files).policies {
            let question = StepQuery { answers: SettingValues::default().with("samples", 20).with("q-step", 0.5), ..StepQuery::default() };
            let examiner = Loaded::read(&policy, &files, &SettingValues::default()).and_then(|loaded| Examiner::new(&Rc::new(loaded), &PolicyOptions::default()));
            if let Err(why) = examiner.and_then(|mut examiner| examiner.examine(&question)) {
                prop_assert!(!why.to_string().is_empty());
            }
        }
    }
}
