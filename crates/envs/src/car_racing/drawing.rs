//! The player's drawings: the camera's view at any size, and a map of the track.

use std::sync::{Arc, Mutex, PoisonError};

use episcope_core::episode::Trace;
use episcope_core::scene::{Ink, Point, Scene};

use super::STEP_SECONDS;
use super::car::Pose;
use super::solver::ANCHORS;
use super::track::{HALF_WIDTH, Track};
use super::view::{BLACK, Camera, Canvas, Colour, HEIGHT, Instruments, View, WIDTH, rectangle};
use crate::{Moment, Overview, Paths};

/// Positions among the state's values.
const SPEED: usize = 0;
const POSITION: usize = 4;
const SPINS: usize = 8;
/// Box2D lets nothing move faster.
const TOP_SPEED: f64 = 100.0;

pub const OVERVIEW: Overview = Overview {
    title: "Track",
    description: "The line that the car took",
    quantity: "Speed",
    greatest: TOP_SPEED,
    draw: map,
};

/// The last few are kept, since each step of an episode draws the same one.
fn track(seed: u64) -> Arc<Track> {
    const KEPT: usize = 8;
    static TRACKS: Mutex<Vec<(u64, Arc<Track>)>> = Mutex::new(Vec::new());
    let mut tracks = TRACKS.lock().unwrap_or_else(PoisonError::into_inner);
    let place = tracks.iter().position(|(other, _)| *other == seed).unwrap_or_else(|| {
        tracks.truncate(KEPT - 1);
        tracks.insert(0, (seed, Arc::new(Track::new(seed))));
        0
    });
    tracks[place].1.clone()
}

fn ink([red, green, blue]: Colour) -> Ink {
    Ink::Rgba([red, green, blue, 255])
}

impl Canvas for Scene {
    fn fill(&mut self, colour: Colour, points: &[Point]) {
        self.polygon(ink(colour), points);
        // The outline closes the seams between tiles.
        self.line(ink(colour), 2.0, [points, &points[..1]].concat());
    }

    fn stroke(&mut self, colour: Colour, width: f64, points: &[Point]) {
        self.line(ink(colour), width, points);
    }
}

fn positions(trace: &Trace) -> impl Iterator<Item = Point> {
    let column = |index: usize| trace.states.get(index).map_or(&[][..], |channel| &channel.values);
    column(POSITION).iter().zip(column(POSITION + 1)).map(|(x, y)| [*x, *y])
}

/// Unlike the observation, it is zoomed in from the first step.
pub fn draw(camera: Camera, moment: &Moment) -> Scene {
    let mut scene = Scene::new([0.0; 2], [WIDTH, HEIGHT]);
    scene.is_cropped = true;
    let &[speed, _, steering, yaw_rate, x, y, heading, slip, a, b, c, d] = moment.state else { return scene };
    let so_far = |channels: &[episcope_core::episode::Channel], index: usize| {
        channels.get(index).map_or(0.0, |channel| channel.values.iter().take(moment.step).sum::<f64>())
    };
    let hull = Pose::new([x, y], heading);
    let wheel = |index: usize| {
        Pose::new(hull.place(ANCHORS[index].map(f64::from)), heading + if index < 2 { steering } else { 0.0 })
    };
    // Without its seed the track is unknown, and the car drives on grass.
    let track = moment.seed.map_or_else(|| Arc::new(Track { tiles: Vec::new() }), track);
    let score = so_far(&moment.trace.rewards, 0) + 0.1;
    scene.polygon(ink(BLACK), rectangle([0.0, WIDTH], [0.0, HEIGHT]));
    View {
        camera,
        track: &track,
        is_touched: &|tile| {
            let [x, y] = track.tiles[tile].section.centre;
            let is_on = |at: Point| (at[0] - x).powi(2) + (at[1] - y).powi(2) < HALF_WIDTH * HALF_WIDTH;
            positions(moment.trace).take(moment.step + 1).any(is_on)
        },
        seconds: 1.0,
        hull,
        wheels: std::array::from_fn(wheel),
        phases: std::array::from_fn(|index| so_far(&moment.trace.states, SPINS + index) * STEP_SECONDS),
        instruments: Instruments { speed, steering, yaw_rate, heading, slip, spins: [a, b, c, d], score },
    }
    .paint(&mut scene);
    scene
}

fn map(&Paths { seed, traces, own, step, shade }: &Paths) -> Scene {
    const MARGIN: f64 = 14.0;
    const STEPS_PER_STROKE: usize = 4;
    let track = track(seed);
    let road: Vec<Point> =
        track.tiles.iter().chain(&track.tiles[..1]).map(|tile| tile.section.centre).collect();
    let mut view = [road[0]; 2];
    for point in road.iter().copied().chain(traces.iter().flat_map(|trace| positions(trace))) {
        view[0] = [0, 1].map(|axis| view[0][axis].min(point[axis] - MARGIN));
        view[1] = [0, 1].map(|axis| view[1][axis].max(point[axis] + MARGIN));
    }
    let mut scene = Scene::new(view[0], view[1]);
    scene.line(Ink::Faint, 2.0 * HALF_WIDTH, road);
    scene.line(Ink::Solid, 1.5, &track.tiles[0].road[..2]);
    let path: Vec<Point> = positions(traces[own]).collect();
    let speeds = traces[own].states.get(SPEED).map_or(&[][..], |speeds| &speeds.values);
    for (start, speed) in (0..path.len()).zip(speeds).step_by(STEPS_PER_STROKE) {
        scene.line(shade(speed / TOP_SPEED), 4.5, &path[start..path.len().min(start + STEPS_PER_STROKE + 1)]);
    }
    let place = |trace: &&Trace| positions(trace).take(step + 1).last();
    traces.iter().filter_map(place).for_each(|place| scene.disc(Ink::Outline, place, 5.0));
    if let Some(place) = place(&traces[own]) {
        scene.disc(Ink::Solid, place, 8.0);
        scene.disc(Ink::Agent, place, 6.0);
    }
    scene
}

/// A track and a car, in the page's own colours.
pub fn postcard() -> Scene {
    let road: Vec<Point> =
        Track::new(1).tiles.iter().map(|tile| [-tile.section.centre[1], tile.section.centre[0]]).collect();
    let mut scene = Scene::new([-190.0, -170.0], [190.0, 250.0]);
    scene.line(Ink::Outline, 22.0, [&road[..], &road[..1]].concat());
    scene.disc(Ink::Agent, road[road.len() / 8], 20.0);
    scene
}
