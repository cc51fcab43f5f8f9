//! One episode: a car on a track, and its score.

use std::f64::consts::TAU;
use std::rc::Rc;

use super::car::{Car, Controls, HULL, WHEEL};
use super::contact::touch;
use super::raster::Raster;
use super::track::Track;
use super::view::{Camera, Instruments, View};
use super::{FIELD, STATE, STEP_SECONDS};

#[derive(Clone, Debug)]
pub struct Race {
    pub track: Rc<Track>,
    car: Car,
    /// By a wheel, which pays.
    visited: Vec<bool>,
    /// By any part of the car, which changes a tile's shade.
    touched: Vec<bool>,
    seconds: f64,
    score: f64,
    /// The score as the bar shows it, without the last step's cost.
    shown_score: f64,
    paid: f64,
    closed_lap: bool,
}

impl Race {
    pub fn new(seed: u64) -> Self {
        let track = Rc::new(Track::new(seed));
        let (start, untouched) = (track.tiles[0].section, vec![false; track.tiles.len()]);
        let mut race = Self {
            track,
            car: Car::new(start.centre, start.heading),
            visited: untouched.clone(),
            touched: untouched,
            seconds: 0.0,
            score: 0.0,
            shown_score: 0.0,
            paid: 0.0,
            closed_lap: false,
        };
        race.advance(Controls::default());
        race
    }

    /// The reward, and whether the episode has ended.
    pub fn step(&mut self, controls: Controls) -> (f64, bool) {
        self.advance(controls);
        self.score -= 0.1;
        let reward = self.score - std::mem::replace(&mut self.paid, self.score);
        if self.is_off_field() {
            return (-100.0, true);
        }
        (reward, self.closed_lap || self.visits() == self.visited.len())
    }

    pub(super) fn is_off_field(&self) -> bool {
        self.car.chassis.origin().iter().any(|place| f64::from(place.abs()) > FIELD)
    }

    /// Box2D looks for contacts after the tyres have pushed and before the car moves, so grip lags a step.
    fn advance(&mut self, controls: Controls) {
        let on_road = self.find_contacts();
        self.car.step(controls);
        self.car.on_road = on_road;
        self.seconds += STEP_SECONDS;
        self.shown_score = self.score;
    }

    fn visits(&self) -> usize {
        self.visited.iter().filter(|visited| **visited).count()
    }

    fn find_contacts(&mut self) -> [bool; 4] {
        /// From the car's origin to the middle of a tile's far end, beyond the tile's own length.
        const REACH: f64 = 10.0;
        let (hull, track) = (self.car.hull_pose(), self.track.clone());
        let wheels = self.car.wheel_poses().map(|pose| WHEEL.map(|corner| pose.place(corner)));
        let mut on_road = [false; 4];
        for (index, tile) in track.tiles.iter().enumerate() {
            // The tile that closes the lap can be of any length.
            let is_near = |axis: usize| (tile.section.centre[axis] - hull.origin[axis]).abs() < REACH + 3.5;
            if index > 0 && !(is_near(0) && is_near(1)) {
                continue;
            }
            let mut is_visited = false;
            for (wheel, is_on_road) in wheels.iter().zip(&mut on_road) {
                if !(*is_on_road && self.visited[index]) && touch(wheel, &tile.road) {
                    (*is_on_road, is_visited) = (true, true);
                }
            }
            if !self.touched[index] {
                let road = tile.road.map(|corner| hull.locate(corner));
                self.touched[index] = is_visited || HULL.iter().any(|part| touch(part, &road));
            }
            if is_visited && !std::mem::replace(&mut self.visited[index], true) {
                self.score += 1000.0 / track.tiles.len() as f64;
                self.closed_lap |= index == 0 && self.visits() as f64 / track.tiles.len() as f64 > 0.95;
            }
        }
        on_road
    }

    fn instruments(&self) -> Instruments {
        let hull = self.car.chassis.hull();
        let ([x, y], heading) = (hull.velocity.point(), f64::from(hull.angle));
        let (speed, slip) = ((x * x + y * y).sqrt(), libm::atan2(-x, y) - heading);
        Instruments {
            speed,
            steering: self.car.chassis.steering(0).into(),
            yaw_rate: hull.turn_rate.into(),
            heading,
            slip: if speed > 0.5 { slip - (slip / TAU).round() * TAU } else { 0.0 },
            spins: self.car.spins,
            score: self.shown_score,
        }
    }

    pub fn state(&self) -> [f64; STATE.len()] {
        let Instruments { speed, steering, yaw_rate, heading, slip, spins: [a, b, c, d], .. } =
            self.instruments();
        let [x, y] = self.car.chassis.origin().map(f64::from);
        [speed, self.visits() as f64, steering, yaw_rate, x, y, heading, slip, a, b, c, d]
    }

    /// The observation, by rows of RGB pixels.
    pub fn render<'a>(&self, camera: Camera, raster: &'a mut Raster) -> &'a [u8] {
        let view = View {
            camera,
            track: &self.track,
            is_touched: &|tile| self.touched[tile],
            seconds: self.seconds,
            hull: self.car.hull_pose(),
            wheels: self.car.wheel_poses(),
            phases: self.car.phases,
            instruments: self.instruments(),
        };
        raster.clear();
        view.paint(raster);
        raster.reduce()
    }
}
