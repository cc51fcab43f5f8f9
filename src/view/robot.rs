//! The app's end of the 3D player, which is `public/robots/player.js`.

use std::cell::RefCell;
use std::sync::Arc;

use episcope_core::robot::Detail;
use episcope_core::setting::{Form, SettingValues};
use episcope_envs::robot::{self, bare, is_robot};
use episcope_envs::{Footage, Pose};
use futures::FutureExt;
use futures::future::{LocalBoxFuture, Shared};
use leptos::html::Div;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{HtmlCanvasElement, HtmlDivElement};

use super::canvas::{Appearance, source_variable};
use super::stage::Shown;
use super::workspace;
use crate::latest::latest;
use episcope_workspace::{Replay, Result};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = showRobot)]
    pub fn show(host: &HtmlDivElement, model: &str, joints: &[f64], goal: &[f64], colour: &str);
    #[wasm_bindgen(js_name = filmRobot)]
    fn film(
        canvas: &HtmlCanvasElement,
        model: &str,
        joints: &[f64],
        goal: &[f64],
        colour: &str,
    ) -> js_sys::Promise;
    #[wasm_bindgen(js_namespace = robotLikenesses, js_name = set)]
    fn set_likeness(model: &str, likeness: &str);
}

/// A model, whether its files were here, and the handing over of its likeness.
type Fetched = (String, bool, Shared<LocalBoxFuture<'static, Result<()>>>);

thread_local! {
    static LIKENESSES: RefCell<Vec<Fetched>> = RefCell::default();
}

/// Gives the player a user's robot, once for all views. Any other model it fetches by itself.
pub async fn fetch_likeness(model: &str) -> Result<()> {
    if !is_robot(model) {
        return Ok(());
    }
    let (model, has_files) = (model.to_owned(), untrack(|| workspace().has_robot_of(model)));
    let fetched = LIKENESSES.with_borrow_mut(|all| {
        all.retain(|(.., fetched)| fetched.peek().is_none_or(Result::is_ok));
        // A link's is rough, so it gives way once the files are here.
        let known = all.iter().find(|(other, had_files, _)| *other == model && (*had_files || !has_files));
        known.map(|(.., fetched)| fetched.clone()).unwrap_or_else(|| {
            let name = model.clone();
            let fetch = async move {
                workspace().likeness(&name, Detail::Fine).await.map(|text| set_likeness(&name, &text))
            };
            let fetched = fetch.boxed_local().shared();
            all.push((model, has_files, fetched.clone()));
            fetched
        })
    });
    fetched.await
}

/// The model of an episode that a user's robot played.
fn own_model(replay: &Replay) -> Option<&str> {
    let run = &replay.selection.run;
    run.env().filter(|env| env.is_robot() && run.imported().is_none()).map(|_| bare(run.env_id()))
}

pub fn shows_robot(replay: &Replay) -> bool {
    own_model(replay).is_some() || footage(replay, &mut Form::new(&SettingValues::default())).is_some()
}

/// Absent unless the episode holds the joint positions of a known robot.
pub fn footage<'a>(replay: &'a Replay, form: &mut Form) -> Option<Footage<'a>> {
    let run = &replay.selection.run;
    if is_robot(run.env_id()) {
        return None;
    }
    // An evaluated run is named after its policy, which says nothing of where it ran.
    let file = if run.job().is_none() { run.name.as_str() } else { "" };
    Footage::find(&replay.trace, &replay.extras, &[run.env_id(), file], form)
}

pub fn pose(replay: &Replay, step: usize) -> Option<Pose<'_>> {
    match own_model(replay) {
        Some(model) => Some(robot::pose(model, &replay.trace, step)),
        None => Some(footage(replay, &mut Form::new(&workspace().view.read()))?.pose(step)),
    }
}

pub async fn film_robot(
    canvas: &HtmlCanvasElement,
    pose: &Pose<'_>,
    colour: usize,
    appearance: Appearance,
) -> Result<()> {
    fetch_likeness(pose.model).await?;
    let colour = untrack(|| appearance.colour(&source_variable(colour)));
    let painted = film(canvas, pose.model, &pose.joints, &pose.goal, &colour);
    JsFuture::from(painted).await.map(drop).map_err(crate::files::problem)
}

pub fn robot_view(shown: Shown, step: Signal<usize>) -> AnyView {
    let (host, appearance) = (NodeRef::<Div>::new(), expect_context::<Appearance>());
    let fetched = latest(move || {
        let replay: Option<Arc<Replay>> = shown.get().map(|(replay, _)| replay);
        async move {
            let model = own_model(replay.as_ref()?)?.to_owned();
            Some((fetch_likeness(&model).await, model))
        }
    });
    let is_here = move |model: &str| {
        !is_robot(model) || matches!(&*fetched.read(), Some((Ok(()), own)) if own == model)
    };
    Effect::new(move || {
        if let (Some(host), Some((replay, colour))) = (host.get(), shown.get())
            && let Some(Pose { model, joints, goal }) = pose(&replay, step.get())
            && is_here(model)
        {
            show(&host, model, &joints, &goal, &appearance.colour(&source_variable(colour)));
        }
    });
    let failure = Memo::new(move |_| Some(fetched.get()?.0.err()?.sentence()));
    (move || match failure.get() {
        Some(cause) => view! { <p class="empty" role="alert">{cause}</p> }.into_any(),
        None => view! { <div class="scene robot" node_ref=host></div> }.into_any(),
    })
    .into_any()
}
