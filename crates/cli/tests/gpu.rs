//! `episcope gpu`, on whatever adapter there is.

use std::process::Command;

#[test]
fn the_program_checks_and_times_the_gpu_without_any_file() {
    let output =
        Command::new(env!("CARGO_BIN_EXE_episcope")).arg("gpu").current_dir(std::env::temp_dir()).output();
    let output = output.expect("it starts");
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    let (checks, timings) = printed.split_once("CPU, steps/s").expect("two tables");
    for name in ["CartPole", "Crossing", "FrozenLake", "Taxi", "Blackjack"] {
        assert!(checks.lines().any(|line| line.contains(name) && line.contains("passed")), "{printed}");
    }
    assert_eq!(timings.matches("passed").count(), 4, "{printed}");
}
