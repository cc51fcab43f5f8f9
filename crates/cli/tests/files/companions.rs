//! What a policy needs, and its own file or one beside it shows. The returns are those of Python.

use episcope_testing::{assert_close, fixture, numbers, read_json};

use crate::Folder;

fn holding(names: &[&str]) -> Folder {
    let folder = Folder::with_policies(&[]);
    for name in names {
        folder.copy(&fixture("companions").join(name), &format!("run/{name}"));
    }
    folder
}

#[track_caller]
fn check_returns(folder: &Folder, arguments: &str, case: &str) {
    let outcome = folder.run(&format!("episcope eval {arguments} --episodes 3 --json"));
    assert_eq!(outcome.stderr(), "");
    let expected = numbers(&read_json(&fixture("companions/expected.json"))[case]);
    assert_close(&numbers(&outcome.json()["results"][0]["returns"]), &expected, 0.05, case);
}

#[test]
fn statistics_saved_by_numpy_or_torch_are_used() {
    for name in ["obs_rms.npz", "normalizer.pt"] {
        check_returns(&holding(&["actor.pt", name]), "run", "module");
        holding(&["actor.pt", name]).run("episcope eval run/actor.pt").fails_with("--normalize true");
    }
    check_returns(&holding(&["actor.pt", "obs_mean.npy", "obs_rms.npz"]), "run", "module");
}

#[test]
fn a_mean_in_a_file_of_its_own_is_a_question() {
    for path in ["run", "run/actor.pt"] {
        let outcome = holding(&["actor.pt", "obs_mean.npy"]).run(&format!("episcope eval {path}"));
        outcome.fails_with("obs_mean.npy cannot be used").fails_with("--normalize false");
    }
}

#[test]
fn the_best_model_takes_the_statistics_of_its_step_under_any_name() {
    check_returns(&holding(&["best_model.zip", "best_env.pkl"]), "run/best_model.zip", "best");
    holding(&["best_model.zip", "last_env.pkl"])
        .run("episcope eval run/best_model.zip")
        .fails_with("do not give its last observation");
}

#[test]
fn saved_bounds_show_a_stack() {
    check_returns(&holding(&["vec_stack.zip"]), "run", "vec_stack");
    check_returns(&holding(&["trained_stack.zip"]), "run", "trained_stack");
    holding(&["row_stack.zip"]).run("episcope eval run").fails_with("--stack-start repeat");
    check_returns(&holding(&["row_stack.zip"]), "run --stack-start repeat", "row_stack");
}

#[test]
fn a_zoo_checkpoint_from_the_last_steps_takes_the_runs_statistics() {
    let folder = holding(&["best_model.zip"]);
    folder.copy(&fixture("companions/last_env.pkl"), "run/Pendulum-v1/vecnormalize.pkl");
    folder.write("run/Pendulum-v1/config.yml", "normalize: true\n");
    check_returns(&folder, "run/best_model.zip", "best_with_last");
}
