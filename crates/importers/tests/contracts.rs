//! The readers of a robot's contract, on text as people save it and on damaged text.
#![allow(clippy::unwrap_used)]

use episcope_containers::blob::Blob;
use episcope_core::problem::Problem;
use episcope_envs::mujoco::{Actuator, Drive, Integrator, Joint, JointKind, Model};
use episcope_envs::robot::Task;
use episcope_envs::robot::task::{Push, Signal, Term, UNBOUNDED};
use episcope_importers::robot::{Contract, task_file};
use episcope_testing::fixture;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use proptest::{collection::vec, option::of as maybe};

const TASK: &str = "task/task.json";
const LAB: &str = "lab/params/deploy.yaml";
const GYM: &str = "gym/stool.yaml";
const MJLAB: &str = "mjlab/policy.onnx";

/// As much of the fixtures' robot as a reader looks at.
fn model() -> Model {
    let joint = |name: &str| Joint {
        name: name.into(),
        kind: JointKind::Hinge,
        body: 0,
        position: 0,
        velocity: 0,
        range: None,
        force_range: None,
    };
    let actuator = |at| Actuator {
        name: String::new(),
        joint: Some(at),
        control: at,
        gear: 1.0,
        drive: Drive::Motor { gain: 1.0 },
        control_range: None,
        force_range: None,
    };
    Model {
        positions: 0,
        velocities: 0,
        controls: 4,
        activations: 0,
        rest: Vec::new(),
        timestep: 0.004,
        integrator: Integrator::Euler,
        gravity: [0.0; 3],
        bodies: Vec::new(),
        joints: ["fl", "fr", "hl", "hr"].map(joint).into(),
        actuators: (0..4).map(actuator).collect(),
        sensors: Vec::new(),
        sites: Vec::new(),
        keyframes: Vec::new(),
    }
}

fn bytes_of(name: &str) -> Vec<u8> {
    std::fs::read(fixture("own_robot").join(name)).unwrap()
}

fn read(name: &str, bytes: Vec<u8>) -> Result<Task, Problem> {
    let data = Blob::from_bytes(bytes);
    let contract = if name == MJLAB {
        Contract::of_onnx(&data).ok_or("no metadata")?
    } else {
        Contract::of_file(name, &data)
    };
    contract.task(&model())
}

#[test]
fn windows_line_ends_and_byte_order_marks_change_nothing() {
    for name in [TASK, LAB, GYM] {
        let text = format!("\u{feff}{}", String::from_utf8(bytes_of(name)).unwrap().replace('\n', "\r\n"));
        let wide = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.into_bytes(), wide] {
            assert_eq!(read(name, bytes).unwrap(), read(name, bytes_of(name)).unwrap());
        }
    }
}

#[test]
fn what_cannot_be_followed_is_named() {
    for (name, old, new, cause) in [
        (TASK, "\"decimation\": 5,", "", "'decimation' is missing"),
        (TASK, "\"seconds\"", "\"camera\"", "the field 'camera' is not known"),
        (TASK, "\"history\": 2", "\"history\": 0", "'observation[1].history' must be a whole number from 1"),
        (TASK, "[0, 0.6]", "[0.6, 0]", "'command.vx' must be [low, high]"),
        (LAB, "gait_phase", "height_scan", "the term 'height_scan' is not known"),
        (LAB, "JointPositionAction", "JointEffortAction", "'actions.JointEffortAction' is not known"),
        (LAB, "offset: *pose", "offset: [0, 0, 0, 0]", "'offset' must equal 'default_joint_pos'"),
        (LAB, "joint_ids: null", "joint_ids: [0, 1]", "joint_ids' must be all the joints"),
        (
            LAB,
            "joint_ids: null",
            "joint_ids: !!python/object/apply:builtins.slice [0, 2, null]",
            "must be all the joints",
        ),
        (LAB, "[2, 0, 3, 1]", "[2, 0, 3, 4]", "actuator 4 is named, but the model has 4 actuators"),
        (LAB, "12.0, 13.0]", "12.0]", "'stiffness' has 3 values, so none for actuator 3"),
        (
            GYM,
            "num_obs: 23",
            "num_obs: 26",
            "'num_obs' must be 23, which the terms of Unitree's script come to, not 26",
        ),
        (GYM, "cmd_init", "lin_vel_scale", "'lin_vel_scale' is not known"),
        (MJLAB, "projected_gravity", "height_scan_front", "the term 'height_scan_front' is not known"),
        (MJLAB, "0.100;inf,", "0.100;inf;", "'observation_terms_clip' has 6 values for 7 terms"),
    ] {
        let mut bytes = bytes_of(name);
        let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
        bytes.splice(at..at + old.len(), new.bytes());
        let problem = read(name, bytes).unwrap_err();
        assert!(problem.cause.contains(cause), "{problem}");
    }
}

fn range() -> impl Strategy<Value = [f64; 2]> + Clone {
    (0.0..50.0, 0.0..50.0).prop_map(|(low, width): (f64, f64)| [low, low + width])
}

fn clip() -> impl Strategy<Value = [f64; 2]> {
    prop_oneof![Just(UNBOUNDED), range(), range().prop_map(|[low, _]| [low, f64::INFINITY])]
}

fn term() -> impl Strategy<Value = Term> {
    let signal = prop_oneof![
        prop::sample::select(vec![
            Signal::LinearVelocity,
            Signal::AngularVelocity,
            Signal::JointPositions,
            Signal::JointVelocities,
            Signal::LastAction,
            Signal::Command
        ]),
        maybe("\\PC{0,9}").prop_map(Signal::Gravity),
        "\\PC{0,9}".prop_map(Signal::Sensor),
        (0.1..9.0, vec(0.0..1.0, 1..4)).prop_map(|(period, phases)| Signal::Clock { period, phases }),
    ];
    (signal, clip(), vec(-9.0..9.0, 1..4), 1..9usize).prop_map(|(signal, clip, scale, history)| Term {
        signal,
        clip,
        scale,
        history,
    })
}

prop_compose! {
    fn task()(
        (observation, decimation, timestep) in (vec(term(), 1..6), 1..50u32, maybe(1e-4..0.1)),
        (joints, start) in (maybe(vec("\\PC{1,9}", 1..4)), maybe("\\PC{1,9}")),
        (rest, scale, kp, kd) in (maybe(vec(-3.0..3.0, 1..4)), vec(-3.0..3.0, 1..4), maybe(vec(0.0..99.0, 1..4)), maybe(vec(0.0..9.0, 1..4))),
        (first_clip, more_clips) in (clip(), vec(range(), 0..3)),
        (is_by_frame, scales_first) in any::<(bool, bool)>(),
        (command, seconds, fall_degrees, fall_height) in ([range(), range(), range()], 0.1..99.0, 0.0..180.0, maybe(0.0..2.0)),
        push in maybe((0.1..9.0, range(), range())),
    ) -> Task {
        let (push, clip) = (push.map(|(every, speed, degrees)| Push { every, speed, degrees }), [vec![first_clip], more_clips].concat());
        let usual = Task::new("task.json", decimation, observation);
        Task { timestep, joints, start, rest, scale, kp, kd, clip, is_by_frame, scales_first, command, seconds, fall_degrees, fall_height, push, ..usual }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(22), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_task_reads_back_as_it_was_written(task in task()) {
        prop_assert_eq!(read(TASK, task_file::text(&task_file::write(&task)).into_bytes()), Ok(task));
    }

    #[test]
    fn a_damaged_contract_is_refused_or_gives_a_task_that_can_be_written(
        name in prop::sample::select(vec![TASK, LAB, GYM, MJLAB]),
        edits in vec((0..600usize, prop::sample::select(&b"0123456789-.,;:[]{}\" \nex"[..])), 1..4),
    ) {
        let mut bytes = bytes_of(name);
        // An ONNX file has its metadata at the end.
        let last = bytes.len() - 1;
        edits.into_iter().for_each(|(back, byte)| bytes[last - back % last] = byte);
        match read(name, bytes) {
            Ok(task) => {
                let written = task_file::write(&task);
                let again = read(TASK, task_file::text(&written).into_bytes());
                prop_assert_eq!(again.map(|own| task_file::write(&own)), Ok(written));
            }
            Err(problem) => prop_assert!(problem.cause.starts_with("in ") || problem.cause == "no metadata"),
        }
    }
}
