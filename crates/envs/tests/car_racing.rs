//! CarRacing against recordings of Gymnasium: tracks, the car's motion, rewards and frames.

use std::path::Path;

use episcope_envs::car_racing::{SIDE, Track};
use episcope_envs::{Environment, find};
use episcope_testing::{assert_close, fixture, floats, items, numbers, png, read_json, reference, text};
use serde_json::Value;

/// The rows above the indicator bar.
const VIEW: usize = 84 * SIDE * 3;

fn check_tracks(folder: &Path) {
    for recorded in items(&read_json(&folder.join("tracks.json"))) {
        let Track { tiles } = Track::new(recorded["seed"].as_u64().expect("a seed"));
        let sections = tiles.iter().map(|tile| tile.section);
        let points: Vec<_> =
            sections.flat_map(|at| [at.bearing, at.heading, at.centre[0], at.centre[1]]).collect();
        assert_close(&points, &numbers(&recorded["points"]), 1e-6, "points");
        let kerbs: Vec<_> =
            (0..tiles.len() as u32).filter(|&index| tiles[index as usize].kerb.is_some()).collect();
        assert_close(&kerbs, &numbers(&recorded["kerb_tiles"]), 0.0, "kerbs");
    }
}

fn frame(lane: &dyn Environment) -> Vec<f32> {
    let mut pixels = vec![0.0; SIDE * SIDE * 3];
    lane.observe(&[true], &mut pixels);
    pixels
}

/// The mean error, and the share of values that are off by more than 16.
fn errors(actual: &[f32], expected: &[u8]) -> (f64, f64) {
    let errors = actual
        .iter()
        .zip(expected)
        .map(|(actual, expected)| (f64::from(*actual) - f64::from(*expected)).abs());
    let count = actual.len() as f64;
    (errors.clone().sum::<f64>() / count, errors.filter(|error| *error > 16.0).count() as f64 / count)
}

fn check_frame(actual: &[f32], path: &Path) {
    let expected = png(path);
    let (mean, far_off) = errors(&actual[..VIEW], &expected[..VIEW]);

    assert!(mean <= 3.0 && far_off <= 0.02, "{}: mean error {mean}, {far_off} far off", path.display());
    // The score, in the bar's first eleven columns, is in another font.
    let (mut score, rows) = (0.0, actual[VIEW..].chunks(SIDE * 3).zip(expected[VIEW..].chunks(SIDE * 3)));
    for (row, expected) in rows {
        score += errors(&row[..33], &expected[..33]).0 / 12.0;
        let (gauges, _) = errors(&row[33..], &expected[33..]);
        assert!(gauges <= 1.0, "{}: the gauges are off by {gauges}", path.display());
    }
    assert!(score <= 16.0, "{}: the score is off by {score}", path.display());
}

/// Replays a trace within the tolerances of a steady drive, and gives the number of frames compared.
fn check_trace(folder: &Path, name: &str) -> usize {
    let trace = read_json(&folder.join(format!("trace_{name}.json")));
    let mut lane = find(text(&trace["env"])).expect("an environment").lanes(1).expect("runnable");
    lane.reset(0, trace["seed"].as_u64().expect("a seed"));
    let mut frames = 0;
    for (step, recorded) in [&trace["after_reset"]].into_iter().chain(items(&trace["steps"])).enumerate() {
        let of = |keys: &[&str]| numbers(&keys.iter().map(|key| recorded[key].clone()).collect::<Value>());
        let what = format!("{name}, step {step}");
        if step > 0 {
            let (mut reward, mut terminated) = ([0.0], [false]);
            lane.step(&[true], &floats(&recorded["action"]), &mut reward, &mut terminated);
            assert_close(&reward, &of(&["reward"]), 1e-9, &what);
            assert_eq!(recorded["terminated"], terminated[0], "{what}");
        }
        let &[speed, tiles, steering, _, x, y, heading, ..] = lane.state(0) else { panic!("a state") };
        assert_close(&[x, y, speed, tiles], &of(&["x", "y", "speed", "tiles"]), 0.01, &what);
        assert_close(&[heading, steering], &of(&["angle", "steer_angle"]), 0.001, &what);

        let path = folder.join(format!("frames/{name}_{step:03}_rgb96.png"));
        if path.exists() {
            check_frame(&frame(&*lane), &path);
            frames += 1;
        }
    }

    frames
}

#[test]
fn tracks_traces_and_frames_match() {
    let folder = fixture("car_racing");
    check_tracks(&folder);
    assert_eq!(["discrete", "runaway"].map(|name| check_trace(&folder, name)), [2, 2]);
}

#[test]
fn conformance_of_tracks_traces_and_frames() {
    let Some(folder) = reference("car-racing") else { return };
    check_tracks(&folder);
    assert_eq!(["steady", "skid"].map(|name| check_trace(&folder, name)), [6, 6]);
}

#[test]
fn the_v0_camera_differs_only_in_a_slide() {
    let mut lanes = ["CarRacing-v3", "CarRacing-v3:camera=v0"]
        .map(|id| find(id).expect("an id").lanes(1).expect("runnable"));
    lanes.iter_mut().for_each(|lane| lane.reset(0, 3));
    assert_eq!(frame(&*lanes[0]), frame(&*lanes[1]));
    for step in 0..80 {
        let action = [if step < 60 { 0.0 } else { 1.0 }, 1.0, 0.0];
        lanes.iter_mut().for_each(|lane| lane.step(&[true], &action, &mut [0.0], &mut [false]));
    }
    assert_eq!(lanes[0].state(0), lanes[1].state(0));
    // The nose of the car is straight ahead of the pivot unless the camera has turned.
    let is_red = |pixels: &[f32]| pixels[(67 * SIDE + 48) * 3] > 2.0 * pixels[(67 * SIDE + 48) * 3 + 1];
    assert!(lanes[0].state(0)[7].abs() > 0.5, "{:?}", lanes[0].state(0));
    assert_eq!(lanes.map(|lane| is_red(&frame(&*lane))), [true, false]);
}
