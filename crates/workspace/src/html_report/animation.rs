//! An episode's drawings as the JSON that `public/report/player.js` plays.

use std::collections::HashMap;

use episcope_core::scene::{Ink, Point, Scene, Shape};
use serde_json::{Value, json};

use crate::Replay;

/// Beyond either, steps are left out evenly.
const MOST_FRAMES: usize = 1_001;
const MOST_BYTES: usize = 1 << 20;
/// Of the width of the view.
const PRECISION: f64 = 5e-4;

/// Absent if the episode has no drawing.
pub fn of(replay: &Replay) -> Option<String> {
    let mut stride = (replay.trace.steps() + 1).div_ceil(MOST_FRAMES);
    loop {
        let text = with_stride(replay, stride)?;
        if text.len() <= MOST_BYTES || stride >= replay.trace.steps() {
            return Some(text);
        }
        stride *= text.len().div_ceil(MOST_BYTES);
    }
}

/// Most shapes stand still, so each is listed once, and a frame names those that it shows.
fn with_stride(replay: &Replay, stride: usize) -> Option<String> {
    let (run, last) = (&replay.selection.run, replay.trace.steps());
    let (mut shapes, mut known, mut frames, mut is_cropped) = (Vec::new(), HashMap::new(), Vec::new(), false);
    for step in (0..last).step_by(stride).chain([last]) {
        let scene = replay.drawing(step)?;
        let index = |(ink, shape): &(Ink, Shape)| {
            *known.entry(shape_json(&scene, ink.css(run.colour), shape).to_string()).or_insert_with_key(
                |text| {
                    shapes.push(text.clone());
                    shapes.len() - 1
                },
            )
        };
        let shown: Vec<_> = scene.shapes.iter().map(index).collect();
        frames.push(json!([step, scene.view.as_flattened(), shown]));
        is_cropped = scene.is_cropped;
    }
    Some(format!(
        r#"{{"stepSeconds":{},"isCropped":{is_cropped},"shapes":[{}],"frames":{}}}"#,
        run.step_seconds(),
        shapes.join(","),
        Value::from(frames)
    ))
}

fn shape_json(scene: &Scene, colour: String, shape: &Shape) -> Value {
    let scale = 10f64.powf(-((scene.view[1][0] - scene.view[0][0]) * PRECISION).log10().floor());
    let round = |value: &f64| (value * scale).round() / scale;
    let flat = |points: &[Point]| points.as_flattened().iter().map(round).collect::<Vec<_>>();
    match shape {
        Shape::Polygon { points } => json!(["polygon", colour, flat(points)]),
        Shape::Line { points, width, dashed } => {
            json!([if *dashed { "dashes" } else { "line" }, colour, flat(points), width])
        }
        Shape::Disc { centre, radius } => json!(["disc", colour, flat(&[*centre]), radius]),
        Shape::Text { centre, height, text } => json!(["text", colour, flat(&[*centre]), height, text]),
    }
}
