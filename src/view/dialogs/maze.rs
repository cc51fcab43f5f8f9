//! Draw or paste a maze, and run the selected agents on it.

use episcope_core::setting::{Form, SettingValues};
use episcope_core::text::sentence;
use episcope_envs::maze::{CUSTOM_ID, Cell, LARGEST_SIDE, Map, Maze, Tile};
use leptos::ev::PointerEvent;
use leptos::prelude::*;

use super::dialogs;
use crate::view::scene::SceneView;
use crate::view::settings::SettingFields;
use crate::view::workspace;
use crate::viewing::kept_text;

episcope_core::choice! {
    Brush {
        Wall = "wall", "Wall";
        Lava = "lava", "Lava";
        Start = "start", "Start";
        Goal = "goal", "Goal";
    }
}

/// The maze on show, or else the usual one to start from.
fn first_map() -> Option<Map> {
    let shown = workspace().playback.selection.get_untracked();
    let own = shown.and_then(|shown| Some(Maze::of(shown.run.env()?)?.map(shown.run.number(shown.episode))));
    own.or_else(|| Some(Maze::of(&*episcope_envs::find(CUSTOM_ID).ok()?)?.outline()))
}

#[component]
pub fn MazeEditor() -> impl IntoView {
    let (workspace, dialogs) = (workspace(), dialogs());
    // A drawing outlasts the dialog, until it is run.
    let (draft, first) = (kept_text("maze-draft"), StoredValue::new(first_map()?.text("\n")));
    let (typed, answers) = (RwSignal::new(false), RwSignal::new(SettingValues::default()));
    let text = Signal::derive(move || {
        Some(draft.get())
            .filter(|draft| !draft.is_empty() || typed.get())
            .unwrap_or_else(|| first.get_value())
    });
    let map = move || Map::parse(&text.read());
    let tools = move || {
        let (answers, size) = (answers.get(), map().map_or([9, 9], |map| [map.width, map.height()]));
        let mut form = Form::new(&answers);
        let brush = form.choice("brush", "Draw", Brush::Wall);
        form.count("columns", "Columns", size[0] as u32, 3..=LARGEST_SIDE as u32);
        form.count("rows", "Rows", size[1] as u32, 3..=LARGEST_SIDE as u32);
        ([Tile::Wall, Tile::Lava, Tile::Start, Tile::Goal][brush as usize], form.settings)
    };
    let on_change = Callback::new(move |(name, value): (String, Option<String>)| {
        let side = value
            .as_ref()
            .and_then(|text| text.trim().parse::<usize>().ok())
            .map(|side| side.clamp(3, LARGEST_SIDE));
        match (name.as_str(), side, map()) {
            ("columns", Some(side), Ok(map)) => draft.set(map.resized(side, map.height()).text("\n")),
            ("rows", Some(side), Ok(map)) => draft.set(map.resized(map.width, side).text("\n")),
            _ => answers.write().set(&name, value.filter(|_| name == "brush")),
        }
    });
    // A stroke that starts on what the brush would draw rubs it out.
    let stroke = StoredValue::new(None::<(Tile, Cell)>);
    let paint = move |event: PointerEvent| {
        let (Ok(mut map), canvas, 1) = (map(), event_target::<web_sys::Element>(&event), event.buttons())
        else {
            return stroke.set_value(None);
        };
        let (width, height) = (f64::from(canvas.client_width()), f64::from(canvas.client_height()));
        let scale = (width / map.width as f64).min(height / map.height() as f64);
        let along = |offset: i32, size: f64, cells: usize| {
            ((f64::from(offset) - size / 2.0) / scale + cells as f64 / 2.0).floor() as i32
        };
        let (cell, brush) = (
            (along(event.offset_x(), width, map.width), along(event.offset_y(), height, map.height())),
            tools().0,
        );
        if event.type_() == "pointerdown" {
            canvas.set_pointer_capture(event.pointer_id()).ok();
            let rubs_out = map.at(cell) == brush && matches!(brush, Tile::Wall | Tile::Lava);
            stroke.set_value(Some((if rubs_out { Tile::Floor } else { brush }, cell)));
        }
        // A quick pointer passes several cells between two events.
        let Some((tile, last)) = stroke.get_value() else { return };
        map.stroke(last, cell, tile);
        stroke.set_value(Some((tile, cell)));
        draft.set(map.text("\n"));
    };
    let scene = Signal::derive(move || {
        let map = map().ok()?;
        let mut scene = map.scene();
        map.find(Tile::Start)
            .for_each(|(x, y)| scene.disc(episcope_core::scene::Ink::Agent, [x.into(), (-y).into()], 0.36));
        Some((scene, 0))
    });
    let checked = move || map().and_then(|map| map.check().map(|()| map));
    let verdict = move || match checked() {
        Ok(map) if map.is_solvable() => "Click or drag to draw; a second stroke rubs out.".into(),
        Ok(_) => "The goal cannot be reached.".into(),
        Err(why) => sentence(&why.to_string()),
    };
    let run = move |_| {
        let Ok(env) = checked().and_then(|map| episcope_envs::find(&map.id())) else { return };
        workspace.use_own_environment(&env.id);
        workspace.set_view("maze-draft", None);
        workspace.run_in_background();
        dialogs.close();
    };
    Some(view! {
        <SettingFields settings=Signal::derive(move || tools().1) on_change />
        <div class="maze-editor">
            <div on:pointerdown=paint on:pointermove=paint><SceneView scene label="The maze" /></div>
            <label class="field">
                <span>"Or type or paste: # wall, . floor, S start, G goal, L lava"</span>
                <textarea spellcheck="false" wrap="off" prop:value=text on:input=move |event| { typed.set(true); draft.set(event_target_value(&event)) }></textarea>
            </label>
        </div>
        <div class="actions">
            <span class="muted" role="status">{verdict}</span>
            <button class="primary" disabled=move || checked().is_err() on:click=run>"Run on this maze"</button>
        </div>
    })
}
