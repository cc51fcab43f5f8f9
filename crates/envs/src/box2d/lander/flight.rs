//! One episode of the lander.

use std::f64::consts::PI;

use episcope_core::scene::Point;

use super::{BODY, HINGE, LEG, Lander, REST, SPLAY, STATE, surface, throttles};
use crate::box2d::lanes::Episode;
use crate::box2d::{HEIGHT, SCALE, STEPS_PER_SECOND, WIDTH};
use crate::physics::{Ground, Hinge, Shape, Vector, World};
use crate::rng::NumpyRng;

/// Among the terminations.
const LANDED: u8 = 0;
const CRASHED: u8 = 1;
const OUT_OF_BOUNDS: u8 = 2;

/// A push that wanders without ever repeating.
#[derive(Clone)]
struct Gust {
    power: f64,
    phase: f64,
}

impl Gust {
    #[inline(never)]
    fn blow(&mut self) -> f32 {
        let strength = libm::tanh(libm::sin(0.02 * self.phase) + libm::sin(PI * 0.01 * self.phase));
        self.phase += 1.0;
        (strength * self.power) as f32
    }
}

#[derive(Clone)]
pub struct Flight {
    /// The body, the right leg and the left leg.
    world: World,
    rng: NumpyRng,
    ground: [Point; 11],
    /// A force and a torque.
    wind: Option<[Gust; 2]>,
    main_power: f64,
    side_power: f64,
    state: [f64; STATE.len()],
    shaping: f64,
}

impl Episode for Flight {
    type Task = Lander;

    #[inline(never)]
    fn new(lander: &Lander, parameters: &[f64], seed: u64) -> Self {
        let [gravity, wind_power, turbulence_power, main_power, side_power] =
            crate::analytic::unpack(parameters);
        let (mut rng, mut world) = (NumpyRng::new(seed), World::new(gravity, Ground::OneBody, &[2, 0, 1]));
        world.add_ground(&[[0.0, 0.0], [WIDTH, 0.0]], 0.2);
        let ground = surface(&mut rng);
        ground.windows(2).for_each(|edge| world.add_ground(edge, 0.1));
        world.add_body(Shape::new(&BODY), 5.0, 0.1, [WIDTH / 2.0, HEIGHT], 0.0);
        world.linkage.bodies[0].force = Vector::rounded([0; 2].map(|_| rng.uniform(-1000.0, 1000.0)));
        let wind = (lander.has_wind || wind_power != 0.0 || turbulence_power != 0.0).then(|| {
            [wind_power, turbulence_power].map(|power| Gust { power, phase: rng.integer(-9999, 9999).into() })
        });
        for (leg, sign) in [(1, -1.0), (2, 1.0)] {
            let angle = (0.05 * sign) as f32;
            world.add_body(Shape::rectangle(LEG), 1.0, 0.2, [WIDTH / 2.0 - sign * HINGE[0], HEIGHT], angle);
            let anchors = [Vector::ZERO, Vector::rounded([sign * HINGE[0], HINGE[1]])];
            let limits = if sign < 0.0 { SPLAY } else { [-SPLAY[1], -SPLAY[0]] };
            let mut hinge = Hinge::new([0, leg], anchors, angle, limits.map(|limit| limit as f32));
            (hinge.motor_speed, hinge.motor_torque) = ((0.3 * sign) as f32, 40.0);
            world.linkage.hinges.insert(0, hinge);
        }
        let mut flight = Self {
            world,
            rng,
            ground,
            wind,
            main_power,
            side_power,
            state: Default::default(),
            shaping: 0.0,
        };
        flight.step(&[]);
        flight
    }

    #[inline(never)]
    fn step(&mut self, action: &[f32]) -> (f64, Option<u8>) {
        let [main, side] = match *action {
            [main, side] => throttles(&[main.into(), side.into()]),
            [choice] => throttles(&[choice.into()]),
            _ => [0.0; 2],
        };
        let is_down = self.world.parts[1..].iter().any(|leg| leg.is_down);
        if let Some([force, torque]) = self.wind.as_mut().filter(|_| !is_down) {
            let body = &mut self.world.linkage.bodies[0];
            body.force.x += force.blow();
            body.torque += torque.blow();
        }
        self.fire(main, side);
        self.world.step();

        let seen = self.observation();
        let [x, y, x_velocity, y_velocity, angle, _, right, left] = seen;
        let size = |x: f64, y: f64| (x * x + y * y).sqrt();
        let shaping = -100.0 * size(x, y) - 100.0 * size(x_velocity, y_velocity) - 100.0 * angle.abs()
            + 10.0 * right
            + 10.0 * left;
        let gain = shaping - std::mem::replace(&mut self.shaping, shaping);
        self.state = seen.map(|value| (value as f32).into());
        match &self.world.parts[0] {
            body if !body.is_awake => (100.0, Some(LANDED)),
            body if body.has_been_down => (-100.0, Some(CRASHED)),
            _ if x.abs() >= 1.0 => (-100.0, Some(OUT_OF_BOUNDS)),
            _ => (gain - main * 0.3 - side.abs() * 0.03, None),
        }
    }

    fn state(&self) -> &[f64] {
        &self.state
    }

    /// The gap under the body's lowest corner, against that of a lander at rest, or the way left to a side.
    fn margin(&self) -> f64 {
        const GAP_AT_REST: f64 = 0.25;
        let ([x, y], angle) = (self.world.parts[0].origin().point(), self.state[4]);
        let (sine, cosine) = (libm::sin(angle), libm::cos(angle));
        let gap = |&[right, up]: &Point| {
            let place = ((x + cosine * right - sine * up) / 2.0).clamp(0.0, 9.999);
            let [left, next] = [0, 1].map(|offset| self.ground[place as usize + offset][1]);
            y + sine * right + cosine * up - (left + (next - left) * place.fract())
        };
        (BODY.iter().map(gap).fold(f64::INFINITY, f64::min) / GAP_AT_REST)
            .min(1.5 * (1.0 - self.state[0].abs()))
    }
}

impl Flight {
    /// An engine pushes against the offset at which it sits, which is scattered at every step.
    fn fire(&mut self, main: f64, side: f64) {
        let scatter = [0; 2].map(|_| self.rng.uniform(-1.0, 1.0) / SCALE);
        let ([x, y], body) = (self.world.parts[0].origin().point(), &mut self.world.linkage.bodies[0]);
        let (sine, cosine) = (libm::sin(body.angle.into()), libm::cos(body.angle.into()));
        let mut push = |down: f64, left: f64, power: f64, throttle: f64, shift: [f64; 2]| {
            let offset = [sine * down - cosine * left, -cosine * down - sine * left];
            let impulse = Vector::rounded(offset.map(|part| -part * power * throttle));
            body.strike(impulse, Vector::rounded([x + offset[0] + shift[0], y + offset[1] + shift[1]]));
        };
        if main != 0.0 {
            push(4.0 / SCALE + 2.0 * scatter[0], scatter[1], self.main_power, main, [0.0; 2]);
        }
        if side != 0.0 {
            let shift = [-sine * 17.0 / SCALE, cosine * 14.0 / SCALE];
            push(
                scatter[0],
                3.0 * scatter[1] + side.signum() * 12.0 / SCALE,
                self.side_power,
                side.abs(),
                shift,
            );
        }
    }

    fn observation(&self) -> [f64; STATE.len()] {
        let (parts, body) = (&self.world.parts, &self.world.linkage.bodies[0]);
        let ([x, y], [x_velocity, y_velocity]) = (parts[0].origin().point(), body.velocity.point());
        [
            (x - REST[0]) / (WIDTH / 2.0),
            (y - REST[1]) / (HEIGHT / 2.0),
            x_velocity * (WIDTH / 2.0) / STEPS_PER_SECOND,
            y_velocity * (HEIGHT / 2.0) / STEPS_PER_SECOND,
            body.angle.into(),
            20.0 * f64::from(body.turn_rate) / STEPS_PER_SECOND,
            parts[1].is_down.into(),
            parts[2].is_down.into(),
        ]
    }
}
