//! Hinged bodies on fixed ground, stepped by the rules of Box2D 2.3.0, which Gymnasium uses.
//!
//! Later versions solve limits and contacts in other ways, and so play other episodes. All is in single
//! precision, and the order of the operations matters: a walker magnifies a change in the last bit.
//!
//! A [`Linkage`] is bodies and hinges alone, which is all that a car needs. A [`World`] puts one on the ground.

mod body;
mod contact;
mod distance;
mod hinge;
mod impact;
mod linkage;
mod manifold;
mod plane;
mod shape;
mod world;

use std::f32::consts::PI;

pub use self::body::{Body, Mass};
pub use self::hinge::Hinge;
pub use self::linkage::Linkage;
pub use self::plane::{Rounding, Vector};
pub use self::shape::Shape;
pub use self::world::{Ground, World};

const STEP_SECONDS: f32 = 0.02;
const VELOCITY_PASSES: usize = 180;
const POSITION_PASSES: usize = 60;
/// The errors that position passes leave alone.
const LINEAR_SLOP: f32 = 0.005;
const ANGULAR_SLOP: f32 = 2.0 / 180.0 * PI;
/// Around every shape.
const SKIN: f32 = 2.0 * LINEAR_SLOP;
