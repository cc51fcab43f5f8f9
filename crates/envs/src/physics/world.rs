//! A linkage on the ground: which shapes are near each other, which touch, and impacts within a step.
//!
//! Box2D keeps its contacts newest first, and the order changes results. Here they are oldest first, and are
//! read backwards.

use episcope_core::scene::Point;

use super::STEP_SECONDS;
use super::body::Body;
use super::contact::Support;
use super::impact::Sweep;
use super::linkage::Linkage;
use super::manifold::Manifold;
use super::plane::{Frame, Rotation, Rounding, Vector, lesser};
use super::shape::{Bounds, Shape};

/// Around the bounds of a shape, so that they need seldom change.
const PADDING: f32 = 0.1;
/// Of one contact in one step.
const MOST_IMPACTS: u8 = 9;
/// More than a lander or a walker ever has, so that a step allocates nothing.
const USUAL_CONTACTS: usize = 64;

/// What Box2D makes of the ground. An impact moves the clock of a whole body, so that the two differ in rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ground {
    OneBody,
    BodyForEachPiece,
}

#[derive(Clone, Debug)]
struct Piece {
    shape: Shape,
    friction: f32,
    /// See [`Sweep::time`].
    time: f32,
}

/// What the world knows of a body of the linkage.
#[derive(Clone, Debug)]
pub struct Part {
    /// Set when any contact begins and cleared when any ends, even while another lasts.
    pub is_down: bool,
    pub has_been_down: bool,
    pub is_awake: bool,
    shape: Shape,
    friction: f32,
    frame: Frame,
    sweep: Sweep,
    bounds: Bounds,
    has_new_bounds: bool,
}

impl Part {
    pub fn origin(&self) -> Vector {
        self.frame.origin
    }

    /// Makes its bounds hold the whole of its sweep.
    #[inline(never)]
    fn follow(&mut self, body: &Body) {
        self.frame = body.frame();
        let start = body.mass.frame(self.sweep.centre, self.sweep.angle);
        let swept = self.shape.bounds(&start).joined(self.shape.bounds(&self.frame));
        if self.bounds.joined(swept) != self.bounds {
            self.bounds = swept.padded(PADDING).stretched(2.0 * (self.frame.origin - start.origin));
            self.has_new_bounds = true;
        }
    }
}

/// A piece and a part whose bounds overlap.
#[derive(Clone, Copy, Debug, Default)]
struct Contact {
    piece: usize,
    part: usize,
    manifold: Manifold,
    /// As a share of the step, once it is known: 1 if there is none.
    next_impact: Option<f32>,
    impacts: u8,
    /// An impact that was found did not touch.
    is_missed: bool,
}

#[derive(Clone, Debug)]
pub struct World {
    pub linkage: Linkage,
    /// One for each of its bodies.
    pub parts: Vec<Part>,
    /// The bodies in the order in which Box2D meets them. See [`Linkage::hinges`].
    order: &'static [usize],
    ground: Ground,
    pieces: Vec<Piece>,
    /// Apart from the pieces, for a quick scan.
    piece_bounds: Vec<Bounds>,
    contacts: Vec<Contact>,
    supports: Vec<Support>,
}

impl World {
    pub fn new(gravity: f64, ground: Ground, order: &'static [usize]) -> Self {
        Self {
            linkage: Linkage::new(gravity as f32, Rounding::Glibc),
            parts: Vec::new(),
            order,
            ground,
            pieces: Vec::new(),
            piece_bounds: Vec::new(),
            contacts: Vec::with_capacity(USUAL_CONTACTS),
            supports: Vec::with_capacity(USUAL_CONTACTS / 4),
        }
    }

    /// An edge or a polygon, as [`Shape::new`] takes them.
    #[inline(never)]
    pub fn add_ground(&mut self, corners: &[Point], friction: f32) {
        let shape = Shape::new(corners);
        self.piece_bounds.push(shape.bounds(&Frame::FIXED).padded(PADDING));
        self.pieces.push(Piece { shape, friction, time: 0.0 });
    }

    #[inline(never)]
    pub fn add_body(&mut self, shape: Shape, density: f32, friction: f32, origin: Point, angle: f32) {
        let (frame, mass) =
            (Frame { origin: Vector::rounded(origin), rotation: Rotation::new(angle) }, shape.mass(density));
        self.linkage.bodies.push(Body { mass, centre: frame.place(mass.centre), angle, ..Body::default() });
        self.parts.push(Part {
            is_down: false,
            has_been_down: false,
            is_awake: true,
            shape,
            friction,
            frame,
            sweep: Sweep::default(),
            bounds: shape.bounds(&frame).padded(PADDING),
            has_new_bounds: true,
        });
    }

    #[inline(never)]
    pub fn step(&mut self) {
        self.find_contacts();
        for index in (0..self.contacts.len()).rev() {
            let Contact { piece, part, manifold, .. } = &self.contacts[index];
            if self.piece_bounds[*piece].overlaps(&self.parts[*part].bounds) {
                self.update(index);
            } else {
                self.parts[*part].is_down &= manifold.len == 0;
                self.contacts.remove(index);
            }
        }
        self.supports.clear();
        for &part in self.order {
            let Body { centre, angle, .. } = self.linkage.bodies[part];
            self.parts[part].sweep = Sweep { centre, angle, time: 0.0 };
            for index in (0..self.contacts.len()).rev() {
                if self.contacts[index].part == part {
                    self.add_support(index);
                }
            }
        }
        let sleeps = self.linkage.step_on(&mut self.supports);
        self.supports.iter().for_each(|support| self.contacts[support.contact].manifold = support.manifold);
        for (part, body) in self.parts.iter_mut().zip(&self.linkage.bodies) {
            part.is_awake = !sleeps;
            part.follow(body);
        }
        self.find_contacts();
        while let Some((index, time)) = self.first_impact() {
            self.strike(index, time);
        }
        for index in 0..self.contacts.len() {
            *self.clock(index) = 0.0;
            let contact = &mut self.contacts[index];
            (contact.next_impact, contact.impacts) = (None, 0);
        }
    }

    /// For each of the `ends`, the share of the way to it at which a ray from `start` meets the ground, or 1.
    pub fn cast_rays<const N: usize>(&self, start: Vector, ends: [Vector; N]) -> [f32; N] {
        let fan = ends.iter().fold(Bounds::at(start), |fan, end| fan.joined(Bounds::at(*end)));
        let mut shares = [1.0; N];
        for (piece, _) in
            self.pieces.iter().zip(&self.piece_bounds).filter(|(_, bounds)| bounds.overlaps(&fan))
        {
            for (share, end) in shares.iter_mut().zip(ends) {
                *share = piece.shape.hit(start, end - start).map_or(*share, |hit| lesser(hit, *share));
            }
        }
        shares
    }

    #[inline(never)]
    fn find_contacts(&mut self) {
        let moved = self.parts.iter().filter(|part| part.has_new_bounds).map(|part| part.bounds);
        let Some(around) = moved.reduce(Bounds::joined) else { return };
        for (piece, bounds) in
            self.piece_bounds.iter().enumerate().filter(|(_, bounds)| bounds.overlaps(&around))
        {
            for (part, own) in self.parts.iter_mut().enumerate() {
                let is_known = |contact: &Contact| (contact.piece, contact.part) == (piece, part);
                if own.has_new_bounds && own.bounds.overlaps(bounds) && !self.contacts.iter().any(is_known) {
                    self.contacts.push(Contact { piece, part, ..Contact::default() });
                    own.is_awake = true;
                }
            }
        }
        self.parts.iter_mut().for_each(|part| part.has_new_bounds = false);
    }

    /// Finds where it touches now. Points that last keep their impulses.
    #[inline(never)]
    fn update(&mut self, index: usize) {
        let contact = &mut self.contacts[index];
        let (part, before) = (&mut self.parts[contact.part], contact.manifold);
        contact.manifold = Manifold::between(&self.pieces[contact.piece].shape, &part.shape, &part.frame);
        contact.is_missed = false;
        let Manifold { touches, len, .. } = &mut contact.manifold;
        for touch in &mut touches[..*len] {
            if let Some(same) = before.touches[..before.len].iter().find(|old| old.feature == touch.feature) {
                (touch.normal_impulse, touch.friction_impulse) = (same.normal_impulse, same.friction_impulse);
            }
        }
        if (*len > 0) != (before.len > 0) {
            part.is_down = *len > 0;
            part.has_been_down = true;
        }
    }

    /// Tells whether it touches, and so was added.
    #[inline(never)]
    fn add_support(&mut self, index: usize) -> bool {
        let Contact { piece, part, manifold, .. } = &self.contacts[index];
        if manifold.len > 0 {
            let friction = (self.pieces[*piece].friction * self.parts[*part].friction).sqrt();
            self.supports.push(Support::new(*part, index, *manifold, friction));
        }
        manifold.len > 0
    }

    /// The time up to which a contact's ground has been followed.
    fn clock(&mut self, index: usize) -> &mut f32 {
        &mut self.pieces[if self.ground == Ground::OneBody { 0 } else { self.contacts[index].piece }].time
    }

    fn first_impact(&mut self) -> Option<(usize, f32)> {
        let (mut first, mut earliest) = (0, 1.0);
        for index in (0..self.contacts.len()).rev() {
            let Contact { part, next_impact, impacts, is_missed, .. } = self.contacts[index];
            if !is_missed && impacts < MOST_IMPACTS && self.parts[part].is_awake {
                let time = next_impact.unwrap_or_else(|| self.time_of_impact(index));
                self.contacts[index].next_impact = Some(time);
                if time < earliest {
                    (first, earliest) = (index, time);
                }
            }
        }
        (earliest <= 1.0 - 10.0 * f32::EPSILON).then_some((first, earliest))
    }

    fn time_of_impact(&mut self, index: usize) -> f32 {
        let (ground_time, Contact { piece, part, .. }) = (*self.clock(index), self.contacts[index]);
        let (body, Part { shape, sweep, .. }) = (self.linkage.bodies[part], &mut self.parts[part]);
        if sweep.time < ground_time {
            sweep.advance(&body, ground_time);
        }
        let (start, share) = (sweep.time, sweep.impact(body, [&self.pieces[piece].shape, shape]));
        *self.clock(index) = start;
        share.map_or(1.0, |share| lesser(start + (1.0 - start) * share, 1.0))
    }

    /// Takes one body back to an impact, and from there through the rest of the step.
    fn strike(&mut self, index: usize, time: f32) {
        let struck = self.contacts[index].part;
        let (part, body) = (&mut self.parts[struck], self.linkage.bodies[struck]);
        let (mut sweep, frame_at_end) = (part.sweep, part.frame);
        sweep.advance(&body, time);
        part.frame = body.mass.frame(sweep.centre, sweep.angle);
        self.supports.clear();
        self.contacts[index].impacts += 1;
        self.contacts[index].next_impact = None;
        let others = (0..self.contacts.len()).rev().filter(|&other| other != index);
        for contact in std::iter::once(index).chain(others) {
            if self.contacts[contact].part != struck {
                continue;
            }
            self.update(contact);
            if self.add_support(contact) {
                *self.clock(contact) = time;
            } else if contact == index {
                (self.contacts[index].is_missed, self.parts[struck].frame) = (true, frame_at_end);
                return;
            }
            self.contacts[contact].next_impact = None;
        }
        for touch in self.supports.iter_mut().flat_map(|support| &mut support.manifold.touches) {
            (touch.normal_impulse, touch.friction_impulse) = (0.0, 0.0);
        }
        self.linkage.bodies[struck] = Body { centre: sweep.centre, angle: sweep.angle, ..body };
        self.linkage.resolve_impact(&mut self.supports);
        let (part, body) = (&mut self.parts[struck], &mut self.linkage.bodies[struck]);
        part.sweep = Sweep { centre: body.centre, angle: body.angle, time };
        body.advance((1.0 - time) * STEP_SECONDS);
        part.follow(body);
        self.find_contacts();
    }
}
