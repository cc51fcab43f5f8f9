//! An on-screen stick, which springs back when it is let go.

use leptos::ev::PointerEvent;
use leptos::prelude::*;
use wasm_bindgen::JsCast;

/// How far the knob travels, as a share of the pad's width.
const TRAVEL: f64 = 0.3;

/// Both positions are right and up, from −1 to 1. `shown` also follows the keys.
pub fn stick(
    label: &'static str,
    is_level: bool,
    held: RwSignal<[f64; 2]>,
    shown: Signal<[f64; 2]>,
) -> AnyView {
    let pad = |event: &PointerEvent| event.current_target().map(JsCast::unchecked_into::<web_sys::Element>);
    let follow = move |event: PointerEvent| {
        let Some(pad) = pad(&event).filter(|pad| pad.has_pointer_capture(event.pointer_id())) else { return };
        let area = pad.get_bounding_client_rect();
        let right = f64::from(event.client_x()) - area.left() - area.width() / 2.0;
        let up = if is_level { 0.0 } else { area.top() + area.height() / 2.0 - f64::from(event.client_y()) };
        let reach = right.hypot(up).max(TRAVEL * area.width());
        held.set([right / reach, up / reach]);
    };
    let grip = move |event: PointerEvent| {
        pad(&event).and_then(|pad| pad.set_pointer_capture(event.pointer_id()).ok());
        follow(event);
    };
    let place = move |axis: usize, sign: f64| {
        move || format!("{}%", 50.0 + sign * 100.0 * TRAVEL * shown.get()[axis])
    };
    view! {
        <figure class="stick" class:level=is_level>
            <div class="pad" role="img" aria-label=format!("{label} stick") on:pointerdown=grip on:pointermove=follow
                on:lostpointercapture=move |_| held.set([0.0; 2])>
                <i style:left=place(0, 1.0) style:top=place(1, -1.0)></i>
            </div>
            <figcaption>{label}</figcaption>
        </figure>
    }
    .into_any()
}
