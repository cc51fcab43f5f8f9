//! ONNX graphs on a task with few states. The workspace's tests have the policies that need no tract.

use episcope_core::policy::PolicyOptions;
use episcope_testing::{assert_close, fixture, items, numbers, read_json, text};

use crate::support::*;

#[test]
fn a_graph_may_take_the_state_as_a_whole_number() {
    for case in items(&read_json(&fixture("toy_text/expected/policies.json"))["onnx"]) {
        let options = PolicyOptions { env: Some(text(&case["env"]).into()), ..PolicyOptions::default() };
        let agent = agent(&files(&fixture("toy_text").join(text(&case["file"])), None), &options);
        let mut simulator = episcope_engine::Simulator::of(agent.clone()).expect("it runs");
        let table = simulator.run(&job(&agent, 20), &mut drop).expect("it runs");
        assert_close(&table.lengths, &numbers(&case["lengths"]), 0.0, text(&case["file"]));
    }
}
