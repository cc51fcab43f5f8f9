//! The app's end of the 3D player, which is `public/robots/player.js`.

use episcope_core::setting::Form;
use episcope_envs::{Footage, Pose};
use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{HtmlCanvasElement, HtmlDivElement};

use super::canvas::{Appearance, source_variable};
use super::stage::Shown;
use super::workspace;
use episcope_workspace::Replay;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = showRobot)]
    fn show(host: &HtmlDivElement, model: &str, joints: &[f64], goal: &[f64], colour: &str);
    #[wasm_bindgen(js_name = filmRobot)]
    fn film(
        canvas: &HtmlCanvasElement,
        model: &str,
        joints: &[f64],
        goal: &[f64],
        colour: &str,
    ) -> js_sys::Promise;
}

/// Absent unless the episode holds the joint positions of a known robot.
pub fn footage<'a>(replay: &'a Replay, form: &mut Form) -> Option<Footage<'a>> {
    let run = &replay.selection.run;
    // An evaluated run is named after its policy, which says nothing of where it ran.
    let file = if run.job().is_none() { run.name.as_str() } else { "" };
    Footage::find(&replay.trace, &replay.extras, &[run.env_id(), file], form)
}

pub fn pose(replay: &Replay, step: usize) -> Option<Pose> {
    Some(footage(replay, &mut Form::new(&workspace().view.read()))?.pose(step))
}

pub fn film_robot(
    canvas: &HtmlCanvasElement,
    pose: &Pose,
    colour: usize,
    appearance: Appearance,
) -> js_sys::Promise {
    film(canvas, pose.model, &pose.joints, &pose.goal, &appearance.colour(&source_variable(colour)))
}

pub fn robot_view(shown: Shown, step: Signal<usize>) -> AnyView {
    let (host, appearance) = (NodeRef::<Div>::new(), expect_context::<Appearance>());
    Effect::new(move || {
        if let (Some(host), Some((replay, colour))) = (host.get(), shown.get())
            && let Some(Pose { model, joints, goal }) = pose(&replay, step.get())
        {
            show(&host, model, &joints, &goal, &appearance.colour(&source_variable(colour)));
        }
    });
    view! { <div class="scene robot" node_ref=host></div> }.into_any()
}
