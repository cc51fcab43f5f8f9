//! One panel for each task: the reward for standing still, the goal, and the path so far.

use std::f64::consts::TAU;

use episcope_core::scene::{Ink, Point, Scene, arc, towards};
use episcope_core::task;
use episcope_core::text::{decimals_for, fixed};

use super::Navigation;
use crate::Moment;

const REACH: f64 = 7.7;
const PITCH: f64 = 2.0 * REACH + 0.7;
const CONTOURS: usize = 20;
/// Bands of colour between two contours.
const SHADES: usize = 2;
const RED: Ink = Ink::Rgba([220, 30, 30, 255]);
const WHITE: Ink = Ink::Rgba([255; 4]);
const BLACK: Ink = Ink::Rgba([0, 0, 0, 255]);

pub fn draw(navigation: &Navigation, moment: &Moment) -> Scene {
    let mut scene = Scene::new([-REACH - 0.2, -REACH - 1.9], [2.0 * PITCH + REACH + 0.2, REACH + 1.9]);
    let path: Vec<Point> = moment.trail(0).iter().zip(moment.trail(1)).map(|(&x, &y)| [x, y]).collect();
    for (task, name) in task::names(2).enumerate() {
        let centre = task as f64 * PITCH;
        let place = |[x, y]: Point| [centre + x.clamp(-REACH, REACH), y.clamp(-REACH, REACH)];
        landscape(&mut scene, navigation, task, &place);
        let [x, y] = navigation.goal;
        scene.line(RED, 0.07, [[x, -REACH], [x, REACH]].map(place));
        scene.line(RED, 0.07, [[-REACH, y], [REACH, y]].map(place));
        scene.polygon(
            RED,
            arc(navigation.goal, navigation.threshold, 0.0, TAU).into_iter().map(place).collect::<Vec<_>>(),
        );
        let robot = place([moment.state[0], moment.state[1]]);
        for (ink, width) in [(BLACK, 0.28), (WHITE, 0.16)] {
            scene.line(ink, width, path.iter().copied().map(place).collect::<Vec<_>>());
        }
        scene.disc(WHITE, robot, 0.45);
        scene.disc(Ink::Agent, robot, 0.33);
        let scored = if task == navigation.scored { " (scored)" } else { "" };
        scene.text(Ink::Solid, [centre, REACH + 0.9], 1.05, task::label(&name) + scored);
    }
    scene.text(Ink::Solid, [PITCH, -REACH - 1.0], 1.0, format!("step {}", moment.step));
    scene
}

/// The reward depends on the distance alone, so its contours are circles or pairs of lines.
fn landscape(scene: &mut Scene, navigation: &Navigation, task: usize, place: &dyn Fn(Point) -> Point) {
    let [x, y] = navigation.goal;
    let farthest = navigation.distances(&[-REACH.copysign(x), -REACH.copysign(y)])[task];
    let outline = |gap: f64| -> Vec<Point> {
        let [across, up] = if task == 1 { [gap, 1e12] } else { [1e12, gap] };
        let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0]];
        let band = corners.map(|[side, end]| [x + side * across, y + end * up]);
        if task == 0 { arc(navigation.goal, gap, 0.0, TAU) } else { band.into() }
            .into_iter()
            .map(place)
            .collect()
    };
    let (worst, bands) = (navigation.cost_of_distance(farthest), (CONTOURS + 1) * SHADES);
    let gap_at = |band: usize| {
        let cost = worst * band as f64 / bands as f64;
        let narrow = |(near, far): (f64, f64), _| {
            let middle = (near + far) / 2.0;
            if navigation.cost_of_distance(middle) <= cost { (middle, far) } else { (near, middle) }
        };
        (0..20).fold((0.0, farthest), narrow).1
    };
    for band in (1..=bands).rev() {
        let colour = colorous::VIRIDIS.eval_rational(bands - band, bands);
        let gap = if band == bands { 2.0 * farthest } else { gap_at(band) };
        scene.polygon(Ink::Rgba([colour.r, colour.g, colour.b, 255]), outline(gap));
    }
    let mut labelled: Vec<Point> = Vec::new();
    for contour in (1..=CONTOURS).rev() {
        let gap = gap_at(contour * SHADES);
        scene.line(Ink::Rgba([255, 255, 255, 70]), 0.04, outline(gap));
        // Each label takes the first free place along its contour, starting away from the usual path.
        let spots = (0..40).map(f64::from).map(|turn| match task {
            0 => towards(navigation.goal, (-y).atan2(-x) - 0.16 * (turn + 1.0), gap),
            1 => [x - gap * x.signum(), 0.5 * turn - REACH],
            _ => [0.5 * turn - REACH, y - gap * y.signum()],
        });
        let is_free = |spot: &Point| {
            spot[0].abs() < REACH - 1.1
                && spot[1].abs() < REACH - 0.4
                && labelled
                    .iter()
                    .all(|other| (spot[0] - other[0]).abs() > 2.3 || (spot[1] - other[1]).abs() > 0.8)
        };
        if let Some(spot) = { spots }.find(is_free).filter(|_| gap > 1.0) {
            let reward = -navigation.cost_of_distance(gap) - navigation.goal_reward;
            scene.text(WHITE, place(spot), 0.72, fixed(reward, decimals_for(worst, 3)).replace('-', "−"));
            labelled.push(spot);
        }
    }
}
