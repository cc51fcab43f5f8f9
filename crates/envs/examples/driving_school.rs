//! Serves CarRacing and a scripted driver over a pipe, for `tools/train_drivers.py`.
//!
//! `driving_school CARS FIRST_SEED` writes, for each car, its frame and four little-endian `f32`: the
//! driver's steer and pedal, the last reward, and 1 if an episode has just begun. It then reads a steer and
//! a pedal for each car, and so on. A positive pedal is gas and a negative one brake.

use std::error::Error;
use std::io::{BufWriter, Read, Write};

use episcope_envs::car_racing::{Camera, Controls, Race, Raster};

const HORIZON: u32 = 1000;
/// From the middle of the road. A car further off learns nothing more, and starts again.
const LOST: f64 = 22.0;

struct Pupil {
    race: Race,
    /// The nearest tile.
    tile: usize,
    step: u32,
    reward: f64,
}

impl Pupil {
    fn new(seed: u64) -> Self {
        Self { race: Race::new(seed), tile: 0, step: 0, reward: 0.0 }
    }

    /// A tile's centre, to the right and ahead of the car.
    fn sight(&self, tile: usize) -> [f64; 2] {
        let ([_, _, _, _, x, y, heading, ..], tiles) = (self.race.state(), &self.race.track.tiles);
        let [east, north] = tiles[tile % tiles.len()].section.centre;
        let (sine, cosine) = heading.sin_cos();
        [cosine * (east - x) + sine * (north - y), cosine * (north - y) - sine * (east - x)]
    }

    fn distance(&self, tile: usize) -> f64 {
        let [right, ahead] = self.sight(tile);
        right.hypot(ahead)
    }

    /// Steers for a point ahead, and slows as the road in view bends away. It uses only what a frame shows.
    fn advice(&self) -> [f64; 2] {
        let [speed, _, _, yaw_rate, ..] = self.race.state();
        let bearing = |tiles_ahead: usize| {
            let [right, ahead] = self.sight(self.tile + tiles_ahead);
            right.atan2(ahead)
        };
        let steer = (0.8 * (bearing(4) + bearing(5)) / 2.0 + 0.03 * yaw_rate).clamp(-0.8, 0.8);
        let bend = bearing(10).abs().max(bearing(5).abs());
        let wanted = (80.0 - 50.0 * bend).max(45.0);
        let most_gas = (1.0 - 4.0 * steer.abs()).max(if speed < 25.0 { 0.3 } else { 0.05 });
        [steer, ((wanted - speed) * 0.06).clamp(-0.5, most_gas)]
    }

    /// Whether the episode goes on.
    fn drive(&mut self, steer: f64, pedal: f64) -> bool {
        let (reward, has_ended) = self.race.step(Controls { steer, gas: pedal, brake: -pedal });
        (self.reward, self.step) = (reward, self.step + 1);
        while self.distance(self.tile + 1) < self.distance(self.tile) {
            self.tile += 1;
        }
        !has_ended && self.step < HORIZON && self.distance(self.tile) < LOST
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let numbers: Vec<u64> = std::env::args().skip(1).map(|word| word.parse()).collect::<Result<_, _>>()?;
    let [cars, first_seed] = numbers[..] else { return Err("usage: driving_school CARS FIRST_SEED".into()) };
    let mut seeds = first_seed..;
    let mut pupils: Vec<_> = seeds.by_ref().take(cars as usize).map(Pupil::new).collect();
    let (mut input, mut output) =
        (std::io::stdin().lock(), BufWriter::with_capacity(1 << 20, std::io::stdout().lock()));
    let (mut raster, mut actions) = (Raster::default(), vec![[[0; 4]; 2]; pupils.len()]);
    loop {
        for pupil in &pupils {
            output.write_all(pupil.race.render(Camera::Hull, &mut raster))?;
            let [steer, pedal] = pupil.advice();
            let facts = [steer, pedal, pupil.reward, f64::from(pupil.step == 0)];
            output.write_all(facts.map(|value| (value as f32).to_le_bytes()).as_flattened())?;
        }
        output.flush()?;
        if input.read_exact(actions.as_flattened_mut().as_flattened_mut()).is_err() {
            return Ok(());
        }
        for (pupil, action) in pupils.iter_mut().zip(&actions) {
            let [steer, pedal] = action.map(|bytes| f64::from(f32::from_le_bytes(bytes)));
            if !pupil.drive(steer, pedal) {
                *pupil = Pupil { reward: pupil.reward, ..Pupil::new(seeds.next().unwrap_or_default()) };
            }
        }
    }
}
