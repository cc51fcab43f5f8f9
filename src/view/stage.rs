//! One step of one episode: its recorded picture, or else a drawing of its environment.

use std::sync::Arc;

use episcope_core::rollout::FrameSource;
use episcope_core::setting::Form;
use episcope_core::text::brief;
use episcope_figures::picture::{Picture, Planes};
use leptos::html::Canvas;
use leptos::prelude::*;

use super::canvas::paint_picture;
use super::controls::{ChoiceField, Select, minus};
use super::robot::{footage, robot_view, shows_robot};
use super::scene::SceneView;
use super::settings::SettingFields;
use super::workspace;
use crate::latest::latest;
use episcope_workspace::Replay;
use episcope_workspace::RunResult;

/// An episode, and the colour in which it is drawn.
pub type Shown = Memo<Option<(Arc<Replay>, usize)>>;

pub fn can_be_seen(replay: &Replay) -> bool {
    !replay.selection.run.pictures().is_empty() || replay.drawing(0).is_some() || shows_robot(replay)
}

/// The position of the chosen key among a run's pictures.
pub fn picture_source(run: &RunResult, key: &str) -> usize {
    run.pictures().iter().position(|source| source.key == key).unwrap_or(0)
}

#[component]
pub fn Stage(
    shown: Shown,
    /// An episode that has ended stays at its last step.
    #[prop(into)]
    step: Signal<usize>,
    /// Shows one picture of a stack, even if all are asked for.
    #[prop(optional)]
    small: bool,
) -> impl IntoView {
    let kind = Memo::new(move |_| shown.get().map_or(Kind::Drawing, |(replay, _)| Kind::of(&replay, small)));
    let scene = Signal::derive(move || {
        shown.get().and_then(|(replay, colour)| Some((replay.drawing(step.get())?, colour)))
    });
    move || {
        match kind.get() {
        Kind::Drawing => view! { <SceneView scene label="The environment at this step" /> }.into_any(),
        Kind::DrawingAndSight => view! {
            <div class="with-sight">
                <SceneView scene label="The environment at this step" />
                <Sight shown step />
            </div>
        }.into_any(),
        Kind::Robot => robot_view(shown, step),
        Kind::RobotAndSight => view! { <div class="with-sight">{robot_view(shown, step)} <Sight shown step /></div> }.into_any(),
        Kind::Pictures => view! { <FrameView shown step small columns=4 /> }.into_any(),
        Kind::Nothing => view! { <p class="note">"This episode has no pictures. Its values are plotted in the Episodes tab."</p> }.into_any(),
    }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Drawing,
    DrawingAndSight,
    Robot,
    RobotAndSight,
    Pictures,
    Nothing,
}

impl Kind {
    fn of(replay: &Replay, is_small: bool) -> Self {
        let run = &replay.selection.run;
        match (run.pictures().is_empty(), shows_robot(replay)) {
            (true, true) => Self::Robot,
            (true, false) if can_be_seen(replay) => Self::Drawing,
            (true, false) => Self::Nothing,
            (false, _) if run.remote_env().is_some() => Self::Pictures,
            (false, true) if !is_small => Self::RobotAndSight,
            (false, false) if !is_small && run.job().is_some() => Self::DrawingAndSight,
            (false, _) => Self::Pictures,
        }
    }
}

/// The pictures of an evaluated episode, which stand beside its sharp view.
#[component]
fn Sight(shown: Shown, step: Signal<usize>) -> impl IntoView {
    let viewing = workspace().viewing;
    let caption = move || {
        let run = shown.get()?.0.selection.run.clone();
        let FrameSource { key, size, .. } =
            run.pictures().get(picture_source(&run, &viewing.pictures.read()))?;
        let planes = if viewing.planes.get() == Planes::All { size.planes } else { 1 };
        let stack = if planes > 1 { format!(" × {planes}, oldest first") } else { String::new() };
        Some(format!("{key}: {} × {}{stack}", size.height, size.width))
    };
    view! {
        <figure>
            <FrameView shown step small=false columns=2 />
            <figcaption>{caption}</figcaption>
        </figure>
    }
}

#[component]
fn FrameView(shown: Shown, step: Signal<usize>, small: bool, columns: usize) -> impl IntoView {
    let (viewing, node) = (workspace().viewing, NodeRef::<Canvas>::new());
    let frame = latest(move || {
        let (shown, step, key) = (shown.get(), step.get(), viewing.pictures.get());
        async move {
            let (replay, _) = shown?;
            let (run, step) = (&replay.selection.run, step.min(replay.trace.steps()));
            Some(crate::playback::frame(&replay, picture_source(run, &key), step).await.map(Arc::new))
        }
    });
    let frame = move || frame.get();
    Effect::new(move || {
        let planes =
            if small && viewing.planes.get() == Planes::All { Planes::Last } else { viewing.planes.get() };
        if let (Some(canvas), Some(Ok(frame))) = (node.get(), frame()) {
            paint_picture(&canvas, &Picture::in_rows(&frame, planes, viewing.colour_map.get(), columns));
        }
    });
    let failure = move || frame()?.err().map(|problem| problem.sentence());
    let range = move || {
        frame()?
            .ok()
            .map(|frame| minus(format!("Values from {} to {}", brief(frame.range.0), brief(frame.range.1))))
    };
    view! {
        <div class="scene">
            <canvas class="frame" node_ref=node role="img" aria-label="The picture at this step" title=range hidden=move || failure().is_some()></canvas>
            {move || failure().map(|error| view! { <p class="message error" role="alert">{error}</p> })}
        </div>
    }
}

/// Offers only the settings that matter to the selected rollout's pictures.
#[component]
pub fn FrameControls() -> impl IntoView {
    let (playback, viewing) = (workspace().playback, workspace().viewing);
    let run = Memo::new(move |_| playback.selection.get().map(|selection| selection.run));
    let source = Memo::new(move |_| {
        run.get().and_then(|run| run.pictures().get(picture_source(&run, &viewing.pictures.read())).cloned())
    });
    let keys = Memo::new(move |_| {
        run.get()
            .iter()
            .flat_map(|run| run.pictures())
            .map(|source| (source.key.clone(), source.key.clone()))
            .collect::<Vec<_>>()
    });
    let robots = Signal::derive(move || {
        let answers = crate::page::Page.view.get();
        let mut form = Form::new(&answers);
        playback.current().inspect(|replay| drop(footage(replay, &mut form)));
        form.settings
    });
    let has_several = move || keys.read().len() > 1;
    let is_stack = move || source.get().is_some_and(|source| source.size.planes > 1);
    let is_grey = move || source.get().is_some_and(|source| source.size.channels == 1);
    view! {
        <SettingFields settings=robots on_change=viewing.on_answer() />
        <div class="options" hidden=move || !(has_several() || is_stack() || is_grey())>
            <label class="field" hidden=move || !has_several()>
                <span>"Pictures"</span>
                <Select label="Pictures" options=keys value=Signal::derive(move || source.get().map(|source| source.key).unwrap_or_default())
                    on_change=move |key: String| viewing.pictures.set(key) />
            </label>
            <Show when=is_stack><ChoiceField label="Stack" value=viewing.planes /></Show>
            <Show when=is_grey><ChoiceField label="Colour map" value=viewing.colour_map /></Show>
        </div>
    }
}
