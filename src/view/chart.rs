//! A figure on a canvas, with a legend, hover values, drag to zoom and a cursor. All works by keyboard too.

use episcope_figures::{Colour, Figure, Glyph, Hover, Layout, Panel, Pick, Stroke, Symbol};
use gloo::timers::callback::Timeout;
use leptos::ev::{KeyboardEvent, PointerEvent};
use leptos::prelude::*;
use plotters_canvas::CanvasBackend;

use super::canvas::{Appearance, Surface, source_variable, stretch_picture};
use super::controls::minus;
use super::dialogs::{Dialog, dialogs};

/// A shorter drag is a click.
const SHORTEST_DRAG: f64 = 6.0;
/// How far an arrow key moves the pointer, in pixels; ten times as far with Shift.
const KEY_STEP: f64 = 3.0;

type Point = (f64, f64);
pub type Zoom = RwSignal<Option<(f64, f64)>>;

#[component]
pub fn Chart(
    #[prop(into)] figure: Signal<Figure>,
    /// The range of x in view. Charts that share it zoom together.
    #[prop(optional)]
    zoom: Zoom,
    /// The x of a vertical line.
    #[prop(optional, into)]
    cursor: Option<Signal<f64>>,
    #[prop(optional, into)] on_pick: Option<Callback<Pick>>,
    /// Takes the place of exporting what is drawn.
    #[prop(optional, into)]
    on_export: Option<Callback<()>>,
) -> impl IntoView {
    let (surface, appearance, y_zoom) = (Surface::new(), expect_context::<Appearance>(), Zoom::default());
    let shown = Memo::new(move |_| {
        let mut figure = figure.get();
        figure.x.range = zoom.get().or(figure.x.range);
        figure.y.range = zoom.get().and(y_zoom.get()).or(figure.y.range);
        let layout = Layout::new(&figure, surface.size.get(), false);
        (figure, layout)
    });
    let layout = move || shown.read().1;
    let pending = StoredValue::new_local(None::<Timeout>);
    Effect::new(move || {
        // plotters has only whole coordinates, so a coarse screen gets a finer canvas.
        let native = gloo::utils::window().device_pixel_ratio();
        let (ratio, theme) = (if native < 2.0 { 2.0 * native } else { native }, appearance.theme());
        shown.with(|_| ());
        let draw = move || {
            let ((canvas, context), shown) = (untrack(|| surface.blank(ratio))?, shown.try_read_untracked()?);
            let backend = CanvasBackend::with_canvas_object(canvas)?;
            let mut pictures = |picture: &_, place| stretch_picture(&context, picture, place);
            episcope_figures::draw(backend, &mut pictures, &shown.0, &shown.1, &theme, ratio);
            Some(())
        };
        // Each chart is drawn in a task of its own, so that a screen full of them does not block the page.
        pending.set_value(Some(Timeout::new(0, move || draw().unwrap_or_default())));
    });

    let (pointer, pressed) = (RwSignal::new(None::<Point>), RwSignal::new(None::<Point>));
    let is_planar = move || shown.read().0.is_planar();
    let zoom_to = move |from: Point, to: Point| {
        let Layout { x, y, .. } = layout();
        let across = (x.value(from.0.min(to.0)), x.value(from.0.max(to.0)));
        let up = (y.value(from.1.max(to.1)), y.value(from.1.min(to.1)));
        y_zoom.set((is_planar() && (to.1 - from.1).abs() >= SHORTEST_DRAG && up.0 != up.1).then_some(up));
        zoom.update(|zoom| *zoom = Some(across).filter(|(low, high)| low < high).or(*zoom));
    };
    let pick = move |place: Point| {
        let pick = shown.with(|(figure, layout)| figure.pick(layout, place));
        on_pick.iter().for_each(|on_pick| on_pick.run(pick));
    };
    let place = |event: &PointerEvent| (f64::from(event.offset_x()), f64::from(event.offset_y()));
    let release = move |event: PointerEvent| match (pressed.write().take(), place(&event)) {
        (Some(from), to) if (to.0 - from.0).abs() >= SHORTEST_DRAG => zoom_to(from, to),
        (Some(_), to) => pick(to),
        (None, _) => {}
    };
    let press = move |event: PointerEvent| {
        event_target::<web_sys::Element>(&event).set_pointer_capture(event.pointer_id()).ok();
        pressed.set((event.button() == 0).then(|| place(&event)));
    };
    let on_key = move |event: KeyboardEvent| {
        let ((left, right), (bottom, top)) = (layout().x.pixels, layout().y.pixels);
        let (x, y) = pointer.get().unwrap_or(((left + right) / 2.0, (top + bottom) / 2.0));
        let step = KEY_STEP * if event.shift_key() { 10.0 } else { 1.0 };
        let go = |across: f64, down: f64| {
            pointer.set(Some(((x + across).clamp(left, right), (y + down).clamp(top, bottom))))
        };
        match event.key().as_str() {
            // Along an episode, these keys move the player's cursor instead.
            "ArrowLeft" if cursor.is_none() => go(-step, 0.0),
            "ArrowRight" if cursor.is_none() => go(step, 0.0),
            "ArrowUp" if is_planar() => go(0.0, -step),
            "ArrowDown" if is_planar() => go(0.0, step),
            "Enter" => pick((x, y)),
            "+" | "=" => {
                zoom_to(((left + x) / 2.0, (top + y) / 2.0), ((right + x) / 2.0, (bottom + y) / 2.0))
            }
            "-" => zoom.set(None),
            _ => return,
        }
        event.prevent_default();
        event.stop_propagation();
    };
    let overlays = move || {
        let (figure, layout) = &*shown.read();
        let ((left, right), (bottom, top)) = (layout.x.pixels, layout.y.pixels);
        let at = cursor.map(|x| layout.x.pixel(x.get())).filter(|x| (left..=right).contains(x));
        let drag = pressed.get().zip(pointer.get()).map(|(from, to)| match figure.is_planar() {
            true => overlay("drag", from, to),
            false => overlay("drag", (from.0, top), (to.0, bottom)),
        });
        let hover =
            pointer.get().and_then(|place| Some(tooltip(figure.hover(layout, place)?, place, layout.size.0)));
        (
            at.map(|x| overlay("cursor", (x, top), (x, bottom))),
            drag,
            pointer.get().map(|at| overlay("aim", at, at)),
            hover,
        )
    };
    let dialogs = dialogs();
    let export = move |_| match on_export {
        Some(on_export) => on_export.run(()),
        None => dialogs.show(Dialog::Figure(vec![Panel::new("", shown.get().0)], 1)),
    };
    let label = move || figure.with(|figure| format!("{} by {}", figure.y.label, figure.x.label));

    view! {
        <figure class="chart">
            <div class="plot">
                <canvas
                    node_ref=surface.node
                    role="img"
                    tabindex="0"
                    aria-label=label
                    on:pointerdown=press
                    on:pointerup=release
                    on:pointermove=move |event| pointer.set(Some(place(&event)))
                    on:pointerleave=move |_| pointer.set(None)
                    on:blur=move |_| pointer.set(None)
                    on:pointercancel=move |_| pressed.set(None)
                    on:dblclick=move |_| zoom.set(None)
                    on:keydown=on_key
                ></canvas>
                {overlays}
                <div class="tools">
                    <button class="small" hidden=move || zoom.get().is_none() on:click=move |_| zoom.set(None)>"Reset zoom"</button>
                    <button class="small export" on:click=export>"Export figure"</button>
                </div>
            </div>
            {move || legend(&figure.read())}
        </figure>
    }
}

fn pixels(value: f64) -> String {
    format!("{value:.1}px")
}

fn overlay(class: &'static str, from: Point, to: Point) -> AnyView {
    let [left, top, width, height] =
        [from.0.min(to.0), from.1.min(to.1), (to.0 - from.0).abs(), (to.1 - from.1).abs()].map(pixels);
    view! { <div class=class style:left=left style:top=top style:width=width style:height=height></div> }
        .into_any()
}

fn key(colour: Colour, glyph: Glyph) -> AnyView {
    let colour = match colour {
        Colour::Source(source) => format!("var({})", source_variable(source)),
        Colour::Shade(source, share) => {
            let mixed = if share < 0 { "black" } else { "white" };
            format!("color-mix(in srgb, var({}), {mixed} {}%)", source_variable(source), share.unsigned_abs())
        }
        Colour::Muted => "var(--muted)".into(),
        Colour::Text => "var(--text)".into(),
        Colour::Rgb([red, green, blue]) => format!("rgb({red} {green} {blue})"),
    };
    let class = match glyph {
        Glyph::Symbol(Symbol::Dot) => "swatch",
        Glyph::Symbol(Symbol::Ring) => "swatch ring",
        Glyph::Symbol(Symbol::Cross) => "swatch cross",
        Glyph::Symbol(Symbol::Star) => "swatch star",
        Glyph::Line(Stroke::Solid) => "swatch line",
        Glyph::Line(Stroke::Dashed) => "swatch line dashes",
        Glyph::Line(Stroke::Dotted) => "swatch line dots",
        Glyph::Line(Stroke::DashDot) => "swatch line dash-dot",
    };
    view! { <i class=class style:background=colour></i> }.into_any()
}

fn legend(figure: &Figure) -> Option<AnyView> {
    let entry =
        |(name, colour, glyph): (&str, _, _)| view! { <span>{key(colour, glyph)} {name.to_owned()}</span> };
    let entries: Vec<_> = figure.legend().into_iter().map(entry).collect();
    let explanation = Some(figure.explanation())
        .filter(|text| !text.is_empty())
        .map(|text| view! { <p class="muted">{text}</p> });
    (!entries.is_empty() || explanation.is_some())
        .then(|| view! { <figcaption class="legend">{entries} {explanation}</figcaption> }.into_any())
}

fn tooltip(Hover { heading, rows }: Hover, (x, _): Point, width: f64) -> AnyView {
    let row = |(colour, name, value)| {
        view! { <div>{key(colour, Glyph::Symbol(Symbol::Dot))} <span>{name}</span> <b>{minus(value)}</b></div> }
    };
    let rows: Vec<_> = rows.into_iter().map(row).collect();
    let (left, right) = if x < width / 2.0 {
        (pixels(x + 12.0), "auto".into())
    } else {
        ("auto".into(), pixels(width - x + 12.0))
    };
    view! { <div class="tooltip" role="status" style:left=left style:right=right><div class="muted">{heading.replace(" -", " −")}</div> {rows}</div> }
        .into_any()
}
