//! The views of a user's own robot, which are a download of their own.

mod contract;
mod drive;
mod facts;
mod form;
mod stick;
mod studies;
mod toolbar;
mod tracking;

use episcope_core::robot::ROBOT_FLAGS;
use episcope_envs::robot::is_robot;
use leptos::prelude::*;

use super::dialogs::framed;
use super::parts::{Builders, once_loaded};
use super::workspace;

#[derive(Clone)]
pub enum RobotPart {
    Contract(u32),
    Drive,
    /// For these policies.
    Form(Vec<u32>),
    Studies,
    Toolbar,
    Tracking,
}

pub type BuildRobotPart = fn(RobotPart) -> AnyView;

pub fn build_robot_part(part: RobotPart) -> AnyView {
    match part {
        RobotPart::Contract(id) => contract::contract(id),
        RobotPart::Drive => framed("Drive the robot", drive::drive()),
        RobotPart::Form(ids) => framed("Describe the task", form::form(ids)),
        RobotPart::Studies => studies::studies(),
        RobotPart::Toolbar => toolbar::toolbar(),
        RobotPart::Tracking => tracking::tracking(),
    }
}

pub fn robot_part(part: RobotPart) -> AnyView {
    once_loaded(expect_context::<Builders>().robots, crate::on_demand::load_robots(), part)
}

/// Whether a run would play a user's robot.
pub fn runs_robot() -> Memo<bool> {
    Memo::new(|_| workspace().environments_in_use().iter().any(|id| is_robot(id)))
}

pub fn shows_robot() -> bool {
    workspace().shown_runs.read().iter().any(|run| is_robot(run.env_id()))
}

/// These have a row of their own in the toolbar.
pub fn is_robot_setting(name: &str) -> bool {
    ROBOT_FLAGS.iter().any(|flag| flag.name == name)
}
