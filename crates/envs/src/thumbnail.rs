//! A small picture of each environment, for menus.

use episcope_core::scene::{Ink, Scene, Shape};

use crate::EnvSpec;

/// Lines on a board of 40 × 30, whose floor is at height 2.
type Limbs = &'static [&'static [[u8; 2]]];

/// Robots are otherwise drawn only in 3D. The first name that begins an id counts.
const ROBOTS: &[(&str, Limbs)] = &[
    ("Hopper", &[&[[21, 28], [20, 20], [21, 12], [18, 4]], &[[16, 4], [24, 4]]]),
    ("Walker", &[&[[20, 28], [20, 18], [25, 12], [24, 4], [28, 4]], &[[20, 18], [18, 11], [13, 5], [16, 3]]]),
    (
        "HalfCheetah",
        &[&[[7, 4], [5, 10], [11, 13], [9, 19], [29, 19], [35, 24]], &[[29, 19], [27, 12], [32, 4]]],
    ),
    (
        "Ant",
        &[&[[4, 4], [9, 15], [20, 17], [31, 15], [36, 4]], &[[14, 4], [15, 12], [20, 17], [25, 12], [26, 4]]],
    ),
    ("Swimmer", &[&[[4, 12], [15, 19], [25, 11], [36, 17]]]),
    ("Reacher", &[&[[12, 4], [14, 17], [28, 22]]]),
    ("Pusher", &[&[[8, 4], [8, 22], [20, 20], [27, 9]], &[[31, 5], [32, 5]]]),
    ("HumanoidStandup", &[&[[8, 15], [15, 5], [24, 11], [32, 4]], &[[10, 12], [6, 4]]]),
    (
        "Humanoid",
        &[
            &[[15, 4], [17, 10], [20, 15], [24, 10], [25, 4]],
            &[[20, 15], [20, 28]],
            &[[13, 17], [20, 23], [27, 18]],
        ],
    ),
    ("InvertedDouble", &[&[[15, 4], [25, 4]], &[[20, 4], [23, 16], [18, 27]]]),
    ("Inverted", &[&[[15, 4], [25, 4]], &[[20, 4], [24, 24]]]),
    (
        "Fetch",
        &[
            &[[6, 4], [13, 4], [9, 4], [9, 22], [18, 27], [28, 24], [28, 16]],
            &[[25, 12], [25, 16], [31, 16], [31, 12]],
        ],
    ),
];

impl EnvSpec {
    pub fn thumbnail(&self) -> Option<Scene> {
        if self.family.physics_model().is_some() {
            return ROBOTS.iter().find(|(name, _)| self.id.starts_with(name)).map(|(_, limbs)| figure(limbs));
        }
        // An agent outside the floor plan is not drawn, which leaves the maze alone.
        let state = vec![if self.family.floor_plan().is_some() { -1.0 } else { 0.0 }; self.state.len()];
        let mut scene = self.family.postcard().or_else(|| self.picture(&state, None))?;
        scene.shapes.retain(|(_, shape)| !matches!(shape, Shape::Text { .. }));
        Some(scene)
    }
}

fn figure(limbs: Limbs) -> Scene {
    let mut scene = Scene::new([0.0, 0.0], [40.0, 30.0]);
    scene.line(Ink::Outline, 0.6, [[0.0, 2.0], [40.0, 2.0]]);
    for limb in limbs {
        scene.line(Ink::Agent, 2.4, limb.iter().map(|point| point.map(f64::from)).collect::<Vec<_>>());
    }
    scene
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_environment_in_the_menu_has_a_picture() {
        for env in crate::all().iter().filter(|env| env.is_offered) {
            assert!(env.thumbnail().is_some_and(|scene| !scene.shapes.is_empty()), "{}", env.id);
        }
    }
}
