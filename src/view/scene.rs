//! Draws an environment.

use std::f64::consts::TAU;

use episcope_core::scene::{Ink, Point, Scene, Shape};
use js_sys::Array;
use leptos::prelude::*;
use web_sys::CanvasRenderingContext2d;

use super::canvas::{Appearance, Surface};

#[component]
pub fn SceneView(
    /// The drawing, and the colour of the source that acts in it.
    #[prop(into)]
    scene: Signal<Option<(Scene, usize)>>,
    #[prop(into)] label: String,
) -> impl IntoView {
    let (surface, appearance) = (Surface::new(), expect_context::<Appearance>());
    Effect::new(move || {
        let Some((canvas, context)) = surface.blank(gloo::utils::window().device_pixel_ratio()) else {
            return;
        };
        let Some((scene, colour)) = scene.get() else { return };
        paint_scene(&context, (canvas.width().into(), canvas.height().into()), &scene, colour, appearance);
    });
    view! { <div class="scene"><canvas node_ref=surface.node role="img" aria-label=label></canvas></div> }
}

pub fn paint_scene(
    context: &CanvasRenderingContext2d,
    (width, height): (f64, f64),
    scene: &Scene,
    colour: usize,
    appearance: Appearance,
) {
    let ([left, bottom], [right, top]) = (scene.view[0], scene.view[1]);

    let scale = (width / (right - left)).min(height / (top - bottom));
    context
        .set_transform(
            scale,
            0.0,
            0.0,
            -scale,
            (width - scale * (left + right)) / 2.0,
            (height + scale * (top + bottom)) / 2.0,
        )
        .ok();
    context.save();
    if scene.is_cropped {
        context.begin_path();
        context.rect(left, bottom, right - left, top - bottom);
        context.clip();
    }
    for (ink, shape) in &scene.shapes {
        let colour = css_colour(*ink, colour, appearance);
        context.set_fill_style_str(&colour);
        context.set_stroke_style_str(&colour);
        draw(context, shape);
    }
    context.restore();
}

fn css_colour(ink: Ink, source: usize, appearance: Appearance) -> String {
    let name = ink.css(source);
    if let Ink::Rgba(_) = ink { name } else { appearance.colour(&name) }
}

fn draw(context: &CanvasRenderingContext2d, shape: &Shape) {
    let trace = |points: &[Point]| points.iter().for_each(|[x, y]| context.line_to(*x, *y));
    context.begin_path();
    match shape {
        Shape::Polygon { points } => {
            trace(points);
            context.fill();
        }
        Shape::Disc { centre: [x, y], radius } => {
            context.arc(*x, *y, *radius, 0.0, TAU).ok();
            context.fill();
        }
        Shape::Text { centre: [x, y], height, text } => {
            // Browsers hint and round very small fonts, so the text is set large and scaled down.
            context.save();
            context.transform(height / 20.0, 0.0, 0.0, -height / 20.0, *x, *y).ok();
            context.set_font("20px system-ui, sans-serif");
            context.set_text_align("center");
            context.fill_text(text, 0.0, 7.0).ok();
            context.restore();
        }
        Shape::Line { points, width, dashed } => {
            trace(points);
            context.set_line_cap("round");
            context.set_line_width(*width);
            let dashes = if *dashed { Array::of1(&(width * 3.5).into()) } else { Array::new() };
            context.set_line_dash(&dashes).ok();
            context.stroke();
        }
    }
}
