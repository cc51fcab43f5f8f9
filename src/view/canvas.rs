//! Canvases that follow their element's size, the pixel ratio and the colour scheme.

pub use episcope_core::scene::source_variable;
use episcope_figures::Theme;
use episcope_figures::picture::Picture;
use episcope_figures::style::parse_hex;
use gloo::events::EventListener;
use gloo::utils::{document_element, window};
use leptos::html::Canvas;
use leptos::prelude::*;
use wasm_bindgen::Clamped;
use wasm_bindgen::prelude::*;
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement, ImageData, ResizeObserver};

/// Gives canvases the style sheet's colours, and notifies them when those change.
#[derive(Clone, Copy)]
pub struct Appearance(Trigger);

impl Appearance {
    pub fn watch() -> Self {
        let changed = Trigger::new();
        if let Ok(Some(query)) = window().match_media("(prefers-color-scheme: dark)") {
            EventListener::new(&query, "change", move |_| changed.notify()).forget();
        }
        // Zooming, and moving to another screen, change the pixel ratio.
        EventListener::new(&window(), "resize", move |_| changed.notify()).forget();
        Self(changed)
    }

    pub fn colour(self, variable: &str) -> String {
        self.0.track();
        let style = window().get_computed_style(&document_element()).ok().flatten();
        style.and_then(|style| style.get_property_value(variable).ok()).unwrap_or_default().trim().to_owned()
    }

    pub fn theme(self) -> Theme {
        Theme::of_variables(&|variable| parse_hex(&self.colour(variable)).unwrap_or([0x80; 3]))
    }
}

/// An element's size in CSS pixels; zero until it has been laid out.
pub fn watch_size(element: impl Fn() -> Option<web_sys::Element> + 'static) -> ReadSignal<(f64, f64)> {
    let (size, set_size) = signal((0.0, 0.0));
    let watcher = StoredValue::new_local(None::<(ResizeObserver, Closure<dyn Fn()>)>);
    Effect::new(move || {
        let Some(element) = element() else { return };
        let measured = element.clone();
        let measure = Closure::<dyn Fn()>::new(move || {
            set_size.try_set((f64::from(measured.client_width()), f64::from(measured.client_height())));
        });
        if let Ok(observer) = ResizeObserver::new(measure.as_ref().unchecked_ref()) {
            observer.observe(&element);
            watcher.set_value(Some((observer, measure)));
        }
    });
    on_cleanup(move || {
        watcher.try_with_value(|watcher| watcher.as_ref().map(|(observer, _)| observer.disconnect()));
    });
    size
}

#[derive(Clone, Copy)]
pub struct Surface {
    pub node: NodeRef<Canvas>,
    pub size: ReadSignal<(f64, f64)>,
}

impl Surface {
    pub fn new() -> Self {
        let node = NodeRef::<Canvas>::new();
        Self { node, size: watch_size(move || node.get().map(Into::into)) }
    }

    /// The cleared canvas, with `ratio` of its pixels to a CSS pixel.
    pub fn blank(self, ratio: f64) -> Option<(HtmlCanvasElement, CanvasRenderingContext2d)> {
        let (canvas, size) = (self.node.get()?, self.size.get());
        let (width, height) = ((size.0 * ratio).round() as u32, (size.1 * ratio).round() as u32);
        if (canvas.width(), canvas.height()) != (width, height) {
            canvas.set_width(width);
            canvas.set_height(height);
        }
        let context: CanvasRenderingContext2d = canvas.get_context("2d").ok()??.unchecked_into();
        context.reset_transform().ok()?;
        context.clear_rect(0.0, 0.0, width.into(), height.into());
        context.set_line_join("round");
        (width > 0 && height > 0).then_some((canvas, context))
    }
}

/// The canvas has the picture's own size; the style sheet enlarges it without smoothing.
pub fn paint_picture(canvas: &HtmlCanvasElement, picture: &Picture) -> Option<()> {
    let (width, height) = (picture.width as u32, picture.height as u32);
    if (canvas.width(), canvas.height()) != (width, height) {
        canvas.set_width(width);
        canvas.set_height(height);
    }
    let context: CanvasRenderingContext2d = canvas.get_context("2d").ok()??.unchecked_into();
    context
        .put_image_data(
            &ImageData::new_with_u8_clamped_array_and_sh(Clamped(&picture.rgba), width, height).ok()?,
            0.0,
            0.0,
        )
        .ok()
}

/// A canvas of its own, outside the page.
pub fn canvas_of(picture: &Picture) -> Option<HtmlCanvasElement> {
    let canvas = gloo::utils::document().create_element("canvas").ok()?.unchecked_into();
    paint_picture(&canvas, picture).map(|()| canvas)
}

pub fn stretch_picture(
    context: &CanvasRenderingContext2d,
    picture: &Picture,
    [x, y, width, height]: [f64; 4],
) {
    context.set_image_smoothing_enabled(false);
    if let Some(canvas) = canvas_of(picture) {
        context.draw_image_with_html_canvas_element_and_dw_and_dh(&canvas, x, y, width, height).ok();
    }
}
