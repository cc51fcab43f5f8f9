//! Whether two shapes touch. Each is the convex hull of its points, as Box2D makes it.

use episcope_core::scene::Point;

/// Box2D gives every polygon a skin of 0.01.
const SKINS: f64 = 0.02;

pub fn touch(one: &[Point], other: &[Point]) -> bool {
    let gap = widest_gap(one, one, other).max(widest_gap(other, one, other));
    gap <= 0.0 || (gap <= SKINS && (has_corner_near(one, other) || has_corner_near(other, one)))
}

/// Every pair of points, so that the sides are among them however the points are ordered.
fn chords(points: &[Point]) -> impl Iterator<Item = (Point, Point)> {
    let from = move |(index, start): (usize, &Point)| {
        let start = *start;
        points[..index].iter().map(move |end| (start, [end[0] - start[0], end[1] - start[1]]))
    };
    points.iter().enumerate().flat_map(from)
}

fn dot(a: Point, b: Point) -> f64 {
    a[0] * b[0] + a[1] * b[1]
}

/// The largest distance between the shapes' shadows, across the chords of `axes`.
fn widest_gap(axes: &[Point], one: &[Point], other: &[Point]) -> f64 {
    let gap = |(_, [x, y]): (Point, Point)| {
        let shadow = |points: &[Point]| {
            let places = points.iter().map(|point| dot(*point, [-y, x]));
            places.fold((f64::MAX, f64::MIN), |(low, high), place| (low.min(place), high.max(place)))
        };
        let (a, b) = (shadow(one), shadow(other));
        (a.0 - b.1).max(b.0 - a.1) / dot([x, y], [x, y]).sqrt()
    };
    chords(axes).map(gap).fold(f64::MIN, f64::max)
}

fn has_corner_near(corners: &[Point], shape: &[Point]) -> bool {
    chords(shape).any(|(start, along)| {
        corners.iter().any(|corner| {
            let offset = [corner[0] - start[0], corner[1] - start[1]];
            let share = (dot(offset, along) / dot(along, along)).clamp(0.0, 1.0);
            let apart = [offset[0] - share * along[0], offset[1] - share * along[1]];
            dot(apart, apart) <= SKINS * SKINS
        })
    })
}
