//! Drawings that the page fetches on first use, so that they are no part of its first download.
//!
//! A family that is listed here draws through [`draw`]. In a browser that gives nothing until [`install`] is called.

use std::any::Any;
use std::sync::OnceLock;

use episcope_core::scene::Scene;

use crate::{Moment, box2d, car_racing, maze, navigation, toy_text};

pub type Table = fn(&dyn Any, &Moment) -> Option<Scene>;

static INSTALLED: OnceLock<Table> = OnceLock::new();

pub fn table(family: &dyn Any, moment: &Moment) -> Option<Scene> {
    None.or_else(|| Some(car_racing::draw(*family.downcast_ref()?, moment)))
        .or_else(|| box2d::lander::draw(family.downcast_ref()?, moment))
        .or_else(|| box2d::walker::draw(family.downcast_ref()?, moment))
        .or_else(|| Some(maze::draw::draw(family.downcast_ref()?, moment)))
        .or_else(|| Some(navigation::drawing::draw(family.downcast_ref()?, moment)))
        .or_else(|| toy_text::draw_if_own(family, moment))
}

/// Takes [`table`] from the caller, since naming it here would link it.
pub fn install(table: Table) {
    INSTALLED.get_or_init(|| table);
}

pub(crate) fn draw(family: &dyn Any, moment: &Moment) -> Option<Scene> {
    if cfg!(target_arch = "wasm32") { INSTALLED.get()?(family, moment) } else { table(family, moment) }
}
