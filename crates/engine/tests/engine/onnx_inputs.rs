//! ONNX policies with flags, masks and unnamed states, against ONNX Runtime in Gymnasium.

use episcope_core::policy::{PolicyOptions, Runtime};
use episcope_core::setting::SettingValues;
use episcope_testing::{assert_close, fixture, floats, items, numbers, read_json, text};

use crate::support::{Runner, agent, job, read, try_agent};

fn on_cartpole(answers: SettingValues) -> PolicyOptions {
    PolicyOptions { env: Some("CartPole-v1".into()), answers, ..PolicyOptions::default() }
}

#[test]
fn each_input_is_fed_rightly_on_every_runtime_or_is_asked_about() {
    for case in items(&read_json(&fixture("onnx_inputs/expected.json"))["cases"]) {
        let (name, mut answers) = (text(&case["path"]), SettingValues::default());
        let files = [read(&fixture("onnx_inputs").join(name))];
        for asked in case["questions"].as_array().expect("a list") {
            let model = episcope_onnx::load(&files[0].data, &[], &answers).expect(name);
            let [question] = &model.info.questions[..] else { panic!("{name}: {:?}", model.info.questions) };
            assert!(question.text.contains(text(&asked[0])), "{name}: {}", question.text);
            assert!(
                question.choices.iter().any(|(value, _)| value == text(&asked[1])),
                "{name}: {question:?}"
            );
            assert!(try_agent(&files, &on_cartpole(answers.clone())).is_err(), "{name}");
            answers = answers.with(&question.option, text(&asked[1]));
        }
        for runtime in [None, Some(Runtime::Tract)] {
            let agent = agent(&files, &PolicyOptions { runtime, ..on_cartpole(answers.clone()) });
            assert_eq!(
                agent.setup.gpu_obstacle.is_none(),
                runtime.is_none(),
                "{name}: {:?}",
                agent.setup.runtime
            );
            assert_eq!(agent.setup.warnings, [""; 0], "{name}");
            for mut runner in Runner::all(&agent) {
                let reply =
                    runner.probe(items(&case["observations"]).iter().map(floats).collect(), true, false);
                assert_close(&reply.outputs.concat(), &numbers(&case["logits"]), 1e-5, name);
                // The GPU's single precision parts ways with Gymnasium within a whole episode.
                if let Runner::Cpu(_) = runner {
                    let returns = runner.run(&job(&agent, 3)).expect(name).returns;
                    assert_close(&returns, &numbers(&case["returns"]), 0.0, name);
                }
                let (actions, expected) = (runner.replay(&job(&agent, 1)).actions, numbers(&case["actions"]));
                assert_close(&actions[0].values[..expected.len()], &expected, 0.0, name);
            }
        }
    }
}

#[test]
fn an_answer_that_cannot_hold_is_refused() {
    let files = [read(&fixture("onnx_inputs/gate.onnx"))];
    for (answer, words) in [
        ("gat=ones", "the inputs are obs, h_in, gate"),
        ("gate=twos", "not 'gate=twos'"),
        ("gate=logits", "its output 'logits' cannot feed 'gate'"),
        ("gate=observation,obs=observation", "one input for the observation"),
    ] {
        let why = try_agent(&files, &on_cartpole(SettingValues::default().with("feed", answer))).err();
        assert!(why.as_ref().is_some_and(|why| why.contains(words)), "{answer}: {why:?}");
    }
}

#[test]
fn an_output_ends_as_the_branch_that_a_flag_chooses() {
    let file = read(&fixture("onnx_inputs/deterministic.onnx"));
    let model = episcope_onnx::load(&file.data, &[], &SettingValues::default()).expect("it loads");
    assert_eq!(model.outputs[0].ending, episcope_policy::model::Ending::Tanh);
}
