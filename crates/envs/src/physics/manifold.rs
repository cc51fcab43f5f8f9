//! Where a body touches a piece of the ground: at most two points, against a face of one of the two.

use super::SKIN;
use super::plane::{Frame, Vector, lesser};
use super::shape::{Shape, farthest};

const SKINS: f32 = 2.0 * SKIN;

/// What made a point, by which it is known again at the next step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Feature {
    /// Of a corner or a side of each shape.
    indices: [u8; 2],
    /// Whether the first is a side and the second a corner, or the other way round.
    is_first_a_side: bool,
}

impl Feature {
    fn new(first: usize, second: usize, is_first_a_side: bool) -> Self {
        Self { indices: [first as u8, second as u8], is_first_a_side }
    }

    fn flipped(self) -> Self {
        Self { indices: [self.indices[1], self.indices[0]], is_first_a_side: !self.is_first_a_side }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Touch {
    /// In the coordinates of the shape that does not have the face.
    pub place: Vector,
    pub feature: Feature,
    pub normal_impulse: f32,
    pub friction_impulse: f32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Manifold {
    /// Otherwise it is the ground's.
    pub is_face_of_body: bool,
    /// Of the face, in its owner's coordinates.
    pub normal: Vector,
    pub anchor: Vector,
    pub touches: [Touch; 2],
    pub len: usize,
}

type Segment = [(Vector, Feature); 2];

/// The part of a segment that lies behind a line through a corner of the face.
#[inline(never)]
fn clip(ends: Segment, normal: Vector, offset: f32, corner: usize) -> Option<Segment> {
    let [(from, feature), (to, _)] = ends;
    let (first, second) = (normal.dot(from) - offset, normal.dot(to) - offset);
    if first <= 0.0 && second <= 0.0 {
        return Some(ends);
    }
    let crossing = from + first / (first - second) * (to - from);
    let feature = Feature::new(corner, feature.indices[1].into(), false);
    (first * second < 0.0).then_some([ends[usize::from(first > 0.0)], (crossing, feature)])
}

/// Of two ways to part the shapes, the ground's face is preferred, so that the choice does not flicker.
fn prefers_body(ground_separation: f32, body_separation: f32) -> bool {
    body_separation > 0.98 * ground_separation + 0.001
}

impl Manifold {
    pub fn between(ground: &Shape, body: &Shape, frame: &Frame) -> Self {
        if ground.is_edge() { on_edge(ground, body, frame) } else { on_polygon(ground, body, frame) }
            .unwrap_or_default()
    }

    /// `frame` is that of the shape that does not have the face.
    #[inline(never)]
    fn add(&mut self, (point, feature): (Vector, Feature), separation: f32, frame: &Frame) {
        if separation <= SKINS {
            let feature = if self.is_face_of_body { feature.flipped() } else { feature };
            self.touches[self.len] = Touch { place: frame.locate(point), feature, ..Touch::default() };
            self.len += 1;
        }
    }
}

fn on_edge(edge: &Shape, body: &Shape, frame: &Frame) -> Option<Manifold> {
    let (ends, placed) = (edge.side(0), body.placed(frame));
    let side = usize::from(edge.normals()[0].dot(placed.centroid - ends[0]) < 0.0);
    let normal = edge.normals()[side];
    let from_edge =
        placed.corners().iter().fold(f32::MAX, |least, corner| lesser(normal.dot(*corner - ends[0]), least));
    if from_edge > SKINS {
        return None;
    }
    let (mut face, mut from_body) = (0, f32::MIN);
    for (index, (corner, normal)) in placed.corners().iter().zip(placed.normals()).enumerate() {
        let separation = lesser(normal.dot(ends[0] - *corner), normal.dot(ends[1] - *corner));
        if separation > from_body {
            (face, from_body) = (index, separation);
        }
    }
    if from_body > SKINS {
        return None;
    }
    let is_face_of_body = prefers_body(from_edge, from_body);
    let (own, owner, face, other_frame, incident) = if is_face_of_body {
        let feature = Feature::new(0, face, false);
        (body, &placed, face, &Frame::FIXED, [(ends[0], feature), (ends[1], feature)])
    } else {
        (
            edge,
            edge,
            side,
            frame,
            incident_side(&placed, farthest(placed.normals(), -normal), 0, &Frame::FIXED),
        )
    };
    let (normal, [from, to]) = (owner.normals()[face], owner.side(face));
    let clipped = clip(incident, normal.right(), normal.right().dot(from), face)?;
    let clipped = clip(clipped, normal.left(), normal.left().dot(to), owner.after(face))?;
    let mut manifold = Manifold {
        is_face_of_body,
        normal: own.normals()[face],
        anchor: own.corners()[face],
        ..Manifold::default()
    };
    clipped.into_iter().for_each(|end| manifold.add(end, normal.dot(end.0 - from), other_frame));
    Some(manifold)
}

#[inline(never)]
fn incident_side(shape: &Shape, side: usize, face: usize, frame: &Frame) -> Segment {
    [side, shape.after(side)]
        .map(|index| (frame.place(shape.corners()[index]), Feature::new(face, index, true)))
}

type Placed<'a> = (&'a Shape, &'a Frame);

#[inline(never)]
fn separation((own, own_frame): Placed, face: usize, (other, other_frame): Placed) -> f32 {
    let normal = own_frame.rotation.apply(own.normals()[face]);
    let deepest = other.corners()[farthest(other.corners(), -other_frame.rotation.undo(normal))];
    (other_frame.place(deepest) - own_frame.place(own.corners()[face])).dot(normal)
}

/// The face with the greatest separation that is found by climbing from the one towards the other's centroid.
#[inline(never)]
fn best_face(own: Placed, other: Placed) -> (usize, f32) {
    let (shape, frame) = own;
    let towards = frame.rotation.undo(other.1.place(other.0.centroid) - frame.place(shape.centroid));
    let tried = |face: usize| (face, separation(own, face, other));
    let mut best = tried(farthest(shape.normals(), towards));
    let (before, after) = (tried(shape.before(best.0)), tried(shape.after(best.0)));
    let goes_back = before.1 > best.1 && before.1 > after.1;
    let mut next = if goes_back { before } else { after };
    while next.1 > best.1 {
        best = next;
        next = tried(if goes_back { shape.before(best.0) } else { shape.after(best.0) });
    }
    best
}

fn on_polygon(ground: &Shape, body: &Shape, frame: &Frame) -> Option<Manifold> {
    let (ground, body) = ((ground, &Frame::FIXED), (body, frame));
    let of_ground = Some(best_face(ground, body)).filter(|best| best.1 <= SKINS)?;
    let of_body = Some(best_face(body, ground)).filter(|best| best.1 <= SKINS)?;
    let is_face_of_body = prefers_body(of_ground.1, of_body.1);
    let ((own, own_frame), face, (other, other_frame)) =
        if is_face_of_body { (body, of_body.0, ground) } else { (ground, of_ground.0, body) };
    let against = -other_frame.rotation.undo(own_frame.rotation.apply(own.normals()[face]));
    let incident = incident_side(other, farthest(other.normals(), against), face, other_frame);

    let [from, to] = own.side(face);
    let along = (to - from).unit();
    let mut manifold =
        Manifold { is_face_of_body, normal: along.right(), anchor: 0.5 * (from + to), ..Manifold::default() };
    let (along, from, to) = (own_frame.rotation.apply(along), own_frame.place(from), own_frame.place(to));
    let clipped = clip(incident, -along, SKINS - along.dot(from), face)?;
    let clipped = clip(clipped, along, SKINS + along.dot(to), own.after(face))?;
    let normal = along.right();
    clipped.into_iter().for_each(|end| manifold.add(end, normal.dot(end.0) - normal.dot(from), other_frame));
    Some(manifold)
}
