//! The walker from the side, with its rays, in a view that follows it.

use episcope_core::scene::{Ink, Point, Scene};

use super::terrain::{FINISH, LEVEL, STRIDE, Terrain};
use super::{BODY_STATE, FIRST_RAY, HIP, HULL, LEG_STATE, LIMB_LENGTH, LIMB_WIDTHS, STANCE, Walker, ray};
use crate::Moment;
use crate::box2d::placed;
use crate::rng::NumpyRng;

/// From the hull, to the left and right; the view's bottom and top.
const VIEW: [Point; 2] = [[-4.5, -3.9], [9.5, 3.6]];
const RAY: Ink = Ink::Rgba([225, 70, 70, 90]);
const WINDOW: Ink = Ink::Rgba([255, 255, 255, 215]);

/// Without its seed the ground is unknown, and only the rays show where it is.
pub fn draw(walker: &Walker, moment: &Moment) -> Option<Scene> {
    let (&[x, y, angle, ..], rays) = moment.state.split_at_checked(FIRST_RAY)? else { return None };
    // Stairs can lead far up or down.
    let middle = (LEVEL + 1.6).clamp(y - 1.4, y + 0.8);
    let [lower_left, upper_right] = VIEW.map(|[right, up]| [x + right, middle + up]);
    let mut scene = Scene::new(lower_left, upper_right);
    scene.is_cropped = true;
    if let Some(seed) = moment.seed {
        add_terrain(&mut scene, Terrain::new(&mut NumpyRng::new(seed), walker.is_hardcore));
    }
    for (index, share) in rays.iter().enumerate() {
        let [right, up] = ray(index);
        let end = [x + share * right, y + share * up];
        scene.line(RAY, 0.02, [[x, y], end]);
        if *share < 1.0 {
            scene.disc(Ink::Limit, end, 0.045);
        }
    }
    let on_hull = |point: Point| placed([x, y], angle, point);
    let add_leg = |scene: &mut Scene, leg: usize, ink: Ink| {
        let values = &moment.state[BODY_STATE.len() + leg * LEG_STATE.len()..];
        let (mut top, mut turn) = (on_hull(HIP), angle + STANCE[leg]);
        for (width, bend) in LIMB_WIDTHS.into_iter().zip([values[0], values[2] - 1.0]) {
            turn += bend;
            let (half, end) = (width / 2.0, -LIMB_LENGTH);
            scene.polygon(
                ink,
                [[-half, 0.0], [half, 0.0], [half, end], [-half, end]].map(|at| placed(top, turn, at)),
            );
            scene.disc(ink, top, 0.17);
            scene.disc(Ink::Faint, top, 0.06);
            top = placed(top, turn, [0.0, end]);
        }
        if values[4] > 0.0 {
            scene.disc(Ink::Goal, top, 0.14);
        }
    };
    add_leg(&mut scene, 1, Ink::Outline);
    scene.polygon(Ink::Agent, HULL.map(on_hull));
    scene.disc(WINDOW, on_hull([0.62, -0.03]), 0.1);
    add_leg(&mut scene, 0, Ink::Solid);
    Some(scene)
}

fn add_terrain(scene: &mut Scene, Terrain { surface, boxes }: Terrain) {
    const DEPTH: f64 = -30.0;
    let [[left, _], [right, _]] = scene.view;
    let is_in_view = |x: f64| (left - 5.0 * STRIDE..right + STRIDE).contains(&x);
    scene.polygon(
        Ink::Faint,
        [&surface[..], &[[surface[surface.len() - 1][0], DEPTH], [0.0, DEPTH]]].concat(),
    );
    scene.line(Ink::Outline, 0.05, &surface[..]);
    for corners in boxes.into_iter().filter(|corners| is_in_view(corners[3][0])) {
        scene.polygon(Ink::Outline, corners);
    }
    // On flat ground only these marks show that it moves.
    for mark in (0..FINISH as usize).step_by(5).filter(|mark| is_in_view(*mark as f64)) {
        let nearest = (mark as f64 / STRIDE) as usize;
        let lowest =
            surface[nearest.saturating_sub(3)..nearest + 4].iter().fold(f64::MAX, |low, at| low.min(at[1]));
        scene.text(Ink::Outline, [mark as f64, lowest - 0.8], 0.4, mark.to_string());
    }
    let [x, y] = surface[(FINISH / STRIDE).round() as usize];
    scene.line(Ink::Solid, 0.05, [[x, y], [x, y + 3.4]]);
    scene.polygon(Ink::Goal, [[x, y + 3.4], [x + 1.0, y + 3.1], [x, y + 2.8]]);
}
