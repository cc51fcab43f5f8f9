//! Bodies that hinges hold together, which are solved as one and fall asleep as one.

use super::body::Body;
use super::contact::Support;
use super::hinge::Hinge;
use super::plane::{Rounding, Vector, lesser};
use super::{ANGULAR_SLOP, LINEAR_SLOP, POSITION_PASSES, STEP_SECONDS, VELOCITY_PASSES};

#[derive(Clone, Debug)]
pub struct Linkage {
    pub bodies: Vec<Body>,
    /// In the order in which Box2D meets them: depth first from the newest body, the newest hinge first.
    pub hinges: Vec<Hinge>,
    gravity: Vector,
    rounding: Rounding,
    seconds_at_rest: f32,
    /// The velocities and impulses that the last round of passes left.
    trail: Vec<[f32; 4]>,
}

fn pair(bodies: &mut [Body], places: [usize; 2]) -> [&mut Body; 2] {
    bodies.get_disjoint_mut(places).expect("a hinge joins two bodies of its linkage")
}

impl Linkage {
    /// Gravity is negative downwards.
    pub fn new(gravity: f32, rounding: Rounding) -> Self {
        let (bodies, hinges, trail) = Default::default();
        Self { bodies, hinges, gravity: Vector::new(0.0, gravity), rounding, seconds_at_rest: 0.0, trail }
    }

    /// A step in which it touches nothing.
    pub fn step(&mut self) {
        self.step_on(&mut []);
    }

    /// Tells whether it has fallen asleep. The next step wakes it.
    pub(super) fn step_on(&mut self, supports: &mut [Support]) -> bool {
        for body in &mut self.bodies {
            body.velocity += STEP_SECONDS * (self.gravity + body.mass.linear * body.force);
            body.turn_rate += STEP_SECONDS * body.mass.angular * body.torque;
            (body.force, body.torque) = Default::default();
        }
        for support in &mut *supports {
            support.prepare(&self.bodies[support.body]);
            support.warm_start(&mut self.bodies[support.body]);
        }
        for hinge in &mut self.hinges {
            hinge.warm_start(pair(&mut self.bodies, hinge.bodies), self.rounding);
        }
        match_velocities(&mut self.bodies, &mut self.hinges, supports, &mut self.trail);
        self.bodies.iter_mut().for_each(|body| body.advance(STEP_SECONDS));
        let is_settled = (0..POSITION_PASSES).any(|_| {
            let mut fits = separate(&mut self.bodies, supports, 0.2) >= -3.0 * LINEAR_SLOP;
            for hinge in &self.hinges {
                fits &= hinge.match_positions(pair(&mut self.bodies, hinge.bodies), self.rounding);
            }
            fits
        });
        self.doze(is_settled)
    }

    /// Lifts a body that has hit the ground out of it, and takes away its speed into it. Hinges play no part.
    pub(super) fn resolve_impact(&mut self, supports: &mut [Support]) {
        for _ in 0..20 {
            if separate(&mut self.bodies, supports, 0.75) >= -1.5 * LINEAR_SLOP {
                break;
            }
        }
        supports.iter_mut().for_each(|support| support.prepare(&self.bodies[support.body]));
        match_velocities(&mut self.bodies, &mut [], supports, &mut self.trail);
    }

    /// What has hardly moved for half a second is stopped altogether.
    fn doze(&mut self, is_settled: bool) -> bool {
        let rests = |body: &Body| {
            body.velocity.dot(body.velocity) <= 0.01 * 0.01 && body.turn_rate.abs() <= ANGULAR_SLOP
        };
        self.seconds_at_rest =
            if self.bodies.iter().all(rests) { self.seconds_at_rest + STEP_SECONDS } else { 0.0 };
        let sleeps = is_settled && self.seconds_at_rest >= 0.5;
        if sleeps {
            self.seconds_at_rest = 0.0;
            self.bodies.iter_mut().for_each(|body| (body.velocity, body.turn_rate) = Default::default());
        }
        sleeps
    }
}

/// One position pass over the contacts. Gives the least separation that it found, if that is negative.
#[inline(never)]
fn separate(bodies: &mut [Body], supports: &[Support], rate: f32) -> f32 {
    supports
        .iter()
        .fold(0.0, |least, support| lesser(least, support.separate(&mut bodies[support.body], rate)))
}

/// The passes often settle into a short cycle, and whole cycles can be left out without changing a bit.
#[inline(never)]
fn match_velocities(
    bodies: &mut [Body],
    hinges: &mut [Hinge],
    supports: &mut [Support],
    trail: &mut Vec<[f32; 4]>,
) {
    const PASSES_IN_ROUND: usize = 6;
    const { assert!(VELOCITY_PASSES.is_multiple_of(PASSES_IN_ROUND)) };
    trail.clear();
    trail.resize(bodies.len() + hinges.len() + supports.len(), [f32::NAN; 4]);
    for _ in 0..VELOCITY_PASSES / PASSES_IN_ROUND {
        for _ in 0..PASSES_IN_ROUND {
            for hinge in &mut *hinges {
                hinge.match_velocities(pair(bodies, hinge.bodies));
            }
            for support in &mut *supports {
                support.match_velocity(&mut bodies[support.body]);
            }
        }
        let motions = bodies.iter().map(|body| [body.velocity.x, body.velocity.y, body.turn_rate, 0.0]);
        let values =
            motions.chain(hinges.iter().map(Hinge::impulses)).chain(supports.iter().map(Support::impulses));
        let changes = trail.iter_mut().zip(values).map(|(before, now)| std::mem::replace(before, now) != now);
        if changes.filter(|has_changed| *has_changed).count() == 0 {
            break;
        }
    }
}
