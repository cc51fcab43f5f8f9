use std::cell::Cell;
use std::rc::Rc;

use episcope_containers::blob::{Blob, ReadAt};
use episcope_core::rollout::{Boundaries, Ending, FrameLayout, Mapping, Meaning, Rewards, TimeAxis};
use episcope_records::{InputFile, open, open_with};
use episcope_testing::{assert_close, example, numbers};

use crate::support::*;

/// Among them: a structured `.npy`, NumPy 1's pickles, unknown classes, appended dumps, LZF with shuffle,
/// `is_first`, `episode_id`, Python reprs that span lines, and a pandas index.
#[test]
fn every_container_and_layout_gives_the_same_episodes() {
    let expected = &expected("rollouts")["same"];
    let opened = open_all(&fixtures("rollouts/same"));
    assert!(opened.logs.is_empty());
    assert_eq!(opened.rollouts.len(), 36);
    for rollout in &opened.rollouts {
        let (path, table) = (&rollout.info().path, rollout.table());
        assert_close(&table.returns, &numbers(&expected["returns"]), 1e-9, path);
        assert_close(&table.lengths, &numbers(&expected["lengths"]), 0.0, path);
        let trace = rollout.trace(2).unwrap();
        assert_close(&trace.actions[0].values, &numbers(&expected["last_actions"]), 1e-6, path);
        let rows = trace.states[0].values.len();
        let states: Vec<f64> =
            (0..rows).flat_map(|row| trace.states.iter().map(move |state| state.values[row])).collect();
        assert!(rows >= trace.steps(), "{path}");
        assert_close(&states, &numbers(&expected["last_obs"])[..rows * 3], 1e-6, path);
    }
}

#[test]
fn a_final_observation_is_kept_where_the_file_has_one() {
    for (name, rows) in [("flat.npz", 6), ("final_obs.npz", 7), ("padded_fortran.npz", 7), ("groups.hdf5", 7)]
    {
        let trace = only_rollout(&fixtures(&format!("rollouts/same/{name}"))).trace(2).unwrap();
        assert_eq!(trace.states[0].values.len(), rows, "{name}");
    }
}

#[test]
fn one_array_is_an_episode_if_the_user_says_so() {
    let steps = Mapping { rewards: Some(Rewards::Steps), ..Mapping::default() };
    let rollout = open_with(&fixtures("rollouts/one_array.npy"), &|_| steps.clone()).rollouts.remove(0);
    assert_close(
        &rollout.table().returns,
        &numbers(&expected("rollouts")["same"]["returns"][0]),
        1e-9,
        "return",
    );
}

#[test]
fn keys_with_unknown_names_can_be_mapped() {
    let mut rollout = only_rollout(&fixtures("rollouts/unnamed.npz"));
    assert!(!rollout.info().has_rewards && rollout.table().is_empty());
    let meanings = vec![("arr_1".into(), Meaning::Reward), ("arr_2".into(), Meaning::Done)];
    rollout.remap(Mapping { meanings, ..Mapping::default() }).unwrap();
    assert_close(
        &rollout.table().returns,
        &numbers(&expected("rollouts")["same"]["returns"]),
        1e-9,
        "returns",
    );
}

#[test]
fn reset_rows_of_a_vector_environment_are_dropped_unless_the_user_keeps_them() {
    let lengths = numbers(&expected("rollouts")["vector_env"]["lengths"]);
    let mut rollout = only_rollout(&fixtures("rollouts/vector_env.npz"));
    assert!(rollout.info().drop_reset_rows.value);
    assert_close(&rollout.table().lengths, &lengths, 0.0, "lengths");
    rollout.remap(Mapping { drop_reset_rows: Some(false), ..Mapping::default() }).unwrap();
    assert_eq!(rollout.info().steps, 140);
}

#[test]
fn rows_after_an_end_stay_when_other_rewards_are_zero_too() {
    let rollout = only_rollout(&[file("a.csv", "action,reward,done\n0,0,0\n0,1,1\n0,0,0\n0,1,1\n")]);
    assert_eq!(rollout.table().lengths, [2, 2]);
}

#[test]
fn the_time_axis_can_be_swapped() {
    let mut rollout = only_rollout(&fixtures("rollouts/vector_env.npz"));
    assert_eq!(rollout.info().time_axis.value, TimeAxis::First);
    let swapped = Mapping {
        time_axis: Some(TimeAxis::Second),
        boundaries: Some(Boundaries::Structure),
        ..Mapping::default()
    };
    rollout.remap(swapped).unwrap();
    assert_eq!(rollout.table().lengths, [2; 70]);
}

#[test]
fn the_user_can_choose_the_flags() {
    let mut rollout = only_rollout(&fixtures("rollouts/repeated_terminals.npz"));
    assert_eq!(rollout.table().lengths, [3, 2, 8, 6]);
    let mut mapping = Mapping::default();
    mapping.set_meaning("terminals", Meaning::Other);
    rollout.remap(mapping).unwrap();
    assert_eq!(rollout.table().lengths, [5, 8, 6]);
    assert_eq!(rollout.episodes().endings, [Ending::Truncated; 3]);
}

#[test]
fn a_mapping_that_does_not_fit_changes_nothing() {
    let mut rollout = only_rollout(&fixtures("rollouts/same/flat.npz"));
    let before = rollout.info().clone();
    let error =
        rollout.remap(Mapping { boundaries: Some(Boundaries::Lengths), ..Mapping::default() }).unwrap_err();
    assert_eq!(error.to_string(), "no key is marked as the episode lengths");
    assert_eq!(*rollout.info(), before);
}

#[test]
fn an_unfinished_episode_is_shown_but_not_scored() {
    let rollout = only_rollout(&[file("a.csv", "action,reward,done\n0,1,False\n0,2,True\n0,4,False\n")]);
    assert_eq!(rollout.episodes().all.returns, [3.0, 4.0]);
    assert_eq!(rollout.episodes().endings, [Ending::Ended, Ending::Unfinished]);
    assert_eq!(rollout.table().returns, [3.0]);
}

#[test]
fn start_flags_alone_leave_both_ends_in_doubt() {
    let rollout = only_rollout(&[file("a.csv", "action,reward,is_first\n0,1,0\n0,2,1\n0,4,0\n0,8,1\n")]);
    assert_eq!(rollout.episodes().all.returns, [1.0, 6.0, 8.0]);
    assert_eq!(rollout.episodes().scored_rows(), [1]);
}

#[test]
fn environments_that_share_a_table_are_told_apart() {
    let text = "env,action,reward,done\n0,left,1,0\n1,right,10,0\n0,left,2,1\n1,left,20,1\n";
    assert_eq!(only_rollout(&[file("a.csv", text)]).table().returns, [3.0, 30.0]);
    let positions = "agent,action,reward\n0.5,0,1\n0.7,0,2\n0.5,0,4\n0.7,0,8\n";
    assert_eq!(only_rollout(&[file("a.csv", positions)]).table().returns, [15.0]);
}

#[test]
fn a_vector_reward_is_not_a_batch_of_episodes() {
    let text = r#"{"action": [0, 1, 0], "reward": [[1, 10], [2, 20], [3, 30]], "done": [0, 0, 1]}"#;
    let table = only_rollout(&[file("a.json", text)]).table();
    assert_eq!((table.returns, table.component_returns), (vec![6.0], vec![vec![60.0]]));
}

#[test]
fn steps_of_a_vector_environment_are_not_episodes() {
    let step = |done: &str| format!("{{\"action\": [0, 0], \"reward\": [1, 10], \"done\": {done}}}\n");
    let rollout = only_rollout(&[file("a.jsonl", ["[0, 0]", "[1, 0]", "[1, 1]"].map(step).concat())]);
    assert_eq!(rollout.table().returns, [2.0, 1.0, 30.0]);
}

#[test]
fn a_mask_cuts_the_padding() {
    let text = r#"{"reward": [[1, 2, 9], [4, 9, 9]], "mask": [[1, 1, 0], [1, 0, 0]]}"#;
    assert_eq!(only_rollout(&[file("a.json", text)]).table().returns, [3.0, 4.0]);
}

#[test]
fn the_totals_of_episodes_are_not_summed_as_steps() {
    let text = r#"[{"actions": [0, 1], "reward": 2}, {"actions": [0, 1, 1], "reward": 3}]"#;
    assert_eq!(return_points(&only_run(&[file("a.json", text)])), [(0.0, 2.0), (1.0, 3.0)]);
}

#[test]
fn missing_rewards_are_counted() {
    let rollout = only_rollout(&[file("a.csv", "action,reward\n0,1\n0,nan\n0,2\n")]);
    assert_eq!(rollout.table().returns, [3.0]);
    assert_says(&rollout.info().warnings, "leave out 1 reward");
    assert!(error_of(&[file("a.csv", "action,reward\n0,$1\n0,$2\n")]).contains("\"$1\", not numbers"));
}

#[test]
fn pictures_are_read_in_every_layout() {
    let expected = &expected("rollouts")["pictures"];
    let mut rollout = only_rollout(&fixtures("rollouts/pictures.npz"));
    let kinds = ["colour", "colour", "colour_stack", "grey", "grey_stack", "grey_stack"];
    assert_eq!(rollout.info().frames.len(), kinds.len());
    for (source, kind) in kinds.into_iter().enumerate() {
        let frame = rollout.frame(source, 0, 1).unwrap();
        assert_eq!((frame.size.width, frame.size.height), (7, 6));
        assert_close(&frame.pixels, &numbers(&expected[kind]), 0.0, &rollout.info().frames[source].key);
    }
    assert_eq!(rollout.frame(0, 0, 2), rollout.frame(0, 0, 1));
    assert!(
        rollout.frame(0, 0, 3).is_err() && rollout.frame(0, 1, 0).is_err() && rollout.frame(9, 0, 0).is_err()
    );
    let mut mapping = Mapping::default();
    mapping.set_frame_layout("pixels", FrameLayout::GreyFirst);
    rollout.remap(mapping).unwrap();
    assert_eq!(rollout.frame(1, 0, 0).unwrap().size.planes, 3);
}

/// A header, then zeros that exist nowhere. It counts the bytes that are asked for.
struct HugeFile {
    header: Vec<u8>,
    bytes_read: Rc<Cell<usize>>,
}

impl ReadAt for HugeFile {
    fn size(&self) -> u64 {
        self.header.len() as u64 + 100_000 * 100 * 100 * 3
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> std::io::Result<()> {
        self.bytes_read.set(self.bytes_read.get() + buffer.len());
        for (position, byte) in (offset as usize..).zip(buffer) {
            *byte = self.header.get(position).copied().unwrap_or(0);
        }
        Ok(())
    }
}

#[test]
fn pictures_stay_in_the_file_until_they_are_shown() {
    let bytes_read = Rc::new(Cell::new(0));
    let header = crate::hostile::npy_header("|u1", "(100000, 100, 100, 3)");
    let data = Blob::uncached(HugeFile { header, bytes_read: Rc::clone(&bytes_read) });
    let rollout = only_rollout(&[InputFile { path: "frames.npy".into(), data }]);
    assert_eq!(rollout.frame(0, 0, 99_999).unwrap().pixels.len(), 30_000);
    assert!(bytes_read.get() < 100_000);
}

#[test]
fn minari_storage_that_cannot_be_read_is_named() {
    let rollout = only_rollout(&fixtures("rollouts/jpeg.hdf5"));
    assert_eq!(rollout.table().lengths, [5]);
    assert_says(&rollout.info().warnings, "JPEG");
    assert!(error_of(&[file("part-0.arrow", b"ARROW1\0\0\xff\xff")]).contains("data_format=\"hdf5\""));
}

#[test]
fn minari_metadata_gives_the_environment_and_bounds() {
    let text = r#"{"action_space": "{\"low\": [-2.0], \"high\": [Infinity]}", "env_spec": "{\"id\": \"Pendulum-v1\"}"}"#;
    let files =
        [fixtures("rollouts/same/groups.hdf5"), vec![file("rollouts/same/metadata.json", text)]].concat();
    let info = only_rollout(&files).info().clone();
    assert_eq!((info.env.as_deref(), info.action_bounds), (Some("Pendulum-v1"), vec![(-2.0, f64::INFINITY)]));
}

#[test]
fn policies_are_passed_over() {
    let opened = open(&[fixtures("rollouts/weights.pt"), fixtures("logs/policy.zip")].concat());
    let causes: Vec<_> = opened.skipped.iter().map(|file| file.cause.to_string()).collect();
    assert_eq!(causes, ["it holds the weights of a network", "it is a policy"]);
}

#[test]
fn the_example_rollout_has_pictures_and_needs_no_warning() {
    let rollout = only_rollout(&files_under(&example(""), "rollout_cartpole.npz"));
    assert_eq!(rollout.info().warnings, [""; 0]);
    assert_eq!(rollout.info().env.as_deref(), Some("CartPole-v1"));
    assert_eq!(rollout.frame(0, 2, 0).unwrap().size.channels, 3);
}
