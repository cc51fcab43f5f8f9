//! A figure on a canvas, with a legend, hover values, drag to zoom and a cursor.

use episcope_core::text::brief;
use episcope_figures::{Colour, Figure, Layout, Reading};
use gloo::timers::callback::Timeout;
use leptos::ev::PointerEvent;
use leptos::prelude::*;
use plotters_canvas::CanvasBackend;

use super::canvas::{Appearance, Surface};
use super::controls::{Swatch, minus};
use super::dialogs::{Dialog, dialogs};

/// A shorter drag is a click.
const SHORTEST_DRAG: f64 = 6.0;

pub type Zoom = RwSignal<Option<(f64, f64)>>;

#[component]
pub fn Chart(
    #[prop(into)] figure: Signal<Figure>,
    /// Charts that share it zoom together.
    #[prop(optional)]
    zoom: Zoom,
    /// The x of a vertical line.
    #[prop(optional, into)]
    cursor: Option<Signal<f64>>,
    /// Called with the x and y of a click.
    #[prop(optional, into)]
    on_pick: Option<Callback<(f64, f64)>>,
) -> impl IntoView {
    let (surface, appearance) = (Surface::new(), expect_context::<Appearance>());
    let layout = Memo::new(move |_| Layout::of(&figure.read(), surface.size.get(), zoom.get()));
    let pending = StoredValue::new_local(None::<Timeout>);
    Effect::new(move || {
        // plotters has only whole coordinates, so a coarse screen gets a finer canvas.
        let native = gloo::utils::window().device_pixel_ratio();
        let (ratio, theme, layout) =
            (if native < 2.0 { 2.0 * native } else { native }, appearance.theme(), layout.get());
        figure.track();
        let draw = move || {
            if let Some(backend) = untrack(|| surface.blank(ratio))
                .and_then(|(canvas, _)| CanvasBackend::with_canvas_object(canvas))
            {
                episcope_figures::draw(backend, &figure.read_untracked(), &layout, &theme, ratio).ok();
            }
        };
        // Each chart is drawn in a task of its own, so that a screen full of them does not block the page.
        pending.set_value(Some(Timeout::new(0, draw)));
    });

    let (pointer, pressed) = (RwSignal::new(None::<f64>), RwSignal::new(None::<f64>));
    let release = move |event: PointerEvent| {
        let (Some(from), to, layout) = (pressed.get(), f64::from(event.offset_x()), layout.get()) else {
            return;
        };
        pressed.set(None);
        let range = (layout.x.value(from.min(to)), layout.x.value(from.max(to)));
        if (to - from).abs() >= SHORTEST_DRAG && range.0 < range.1 {
            zoom.set(Some(range));
        } else if let Some(on_pick) = on_pick {
            on_pick.run((layout.x.value(to), layout.y.value(event.offset_y().into())));
        }
    };
    let press = move |event: PointerEvent| {
        event_target::<web_sys::Element>(&event).set_pointer_capture(event.pointer_id()).ok();
        pressed.set((event.button() == 0).then(|| event.offset_x().into()));
    };
    let pixels = |value: Option<f64>| value.map(|value| format!("{value:.1}px"));
    let cursor_at = move || {
        let (x, scale) = (cursor?.get(), layout.get().x);
        (scale.values.0..=scale.values.1).contains(&x).then(|| scale.pixel(x))
    };
    let drag = move || pressed.get().zip(pointer.get());
    let dialogs = dialogs();
    let label = move || figure.with(|figure| format!("{} by {}", figure.y.label, figure.x.label));

    view! {
        <figure class="chart">
            <div class="plot">
                <canvas
                    node_ref=surface.node
                    role="img"
                    aria-label=label
                    on:pointerdown=press
                    on:pointerup=release
                    on:pointermove=move |event| pointer.set(Some(event.offset_x().into()))
                    on:pointerleave=move |_| pointer.set(None)
                    on:pointercancel=move |_| pressed.set(None)
                    on:dblclick=move |_| zoom.set(None)
                ></canvas>
                <div class="cursor" hidden=move || cursor_at().is_none() style:left=move || pixels(cursor_at())></div>
                <div class="drag" hidden=move || drag().is_none() style:left=move || pixels(drag().map(|(from, to)| from.min(to)))
                    style:width=move || pixels(drag().map(|(from, to)| (to - from).abs()))></div>
                {move || pointer.get().and_then(|pixel| tooltip(&figure.read(), &layout.get(), pixel))}
                <div class="tools">
                    <button class="small" hidden=move || zoom.get().is_none() on:click=move |_| zoom.set(None)>"Reset zoom"</button>
                    <button class="small export" on:click=move |_| dialogs.show(Dialog::Figure(Box::new(figure.get()), zoom.get()))>"Export figure"</button>
                </div>
            </div>
            {move || legend(&figure.read())}
        </figure>
    }
}

fn swatch(colour: Colour) -> Option<impl IntoView> {
    if let Colour::Source(colour) = colour { Some(view! { <Swatch colour /> }) } else { None }
}

fn legend(figure: &Figure) -> Option<impl IntoView + use<>> {
    let entries: Vec<_> = figure
        .legend()
        .iter()
        .map(|series| view! { <span>{swatch(series.colour)} {series.name.clone()}</span> })
        .collect();
    (!entries.is_empty()).then(|| view! { <figcaption class="legend">{entries}</figcaption> })
}

fn tooltip(figure: &Figure, layout: &Layout, pixel: f64) -> Option<impl IntoView + use<>> {
    let readings = figure.read(layout.x.value(pixel));
    let (low, high) = readings.first()?.span;
    let place = if low == high { brief(low) } else { format!("{} to {}", brief(low), brief(high)) };
    let row = |reading: &Reading| {
        let series = &figure.series[reading.series];
        view! { <div>{swatch(series.colour)} <span>{series.name.clone()}</span> <b>{minus(figure.y.describe(reading.value))}</b></div> }
    };
    let is_left = pixel < layout.size.0 / 2.0;
    let (left, right) = (
        is_left.then(|| format!("{}px", pixel + 12.0)),
        (!is_left).then(|| format!("{}px", layout.size.0 - pixel + 12.0)),
    );
    let rows: Vec<_> = readings.iter().take(10).map(row).collect();
    Some(
        view! { <div class="tooltip" style:left=left style:right=right><div class="muted">{figure.x.label.clone()} " " {minus(place)}</div> {rows}</div> },
    )
}
