use base64::Engine;
use episcope_figures::Panel;
use episcope_figures::export::Sheet;
use leptos::html::Canvas;
use leptos::prelude::*;
use plotters_canvas::CanvasBackend;
use wasm_bindgen::JsCast;
use web_sys::HtmlCanvasElement;

use super::failure;
use crate::export::{file_stem, offer_bytes};
use crate::view::Appearance;
use crate::view::canvas::{canvas_of, stretch_picture};
use crate::view::controls::{Checkbox, NumberInput};

/// A PNG has this many pixels to one of the size given.
const PNG_RATIO: f64 = 2.0;

#[component]
pub fn ExportFigure(panels: Vec<Panel>, columns: usize) -> impl IntoView {
    let (appearance, preview, error) =
        (expect_context::<Appearance>(), NodeRef::<Canvas>::new(), RwSignal::new(None));
    let first = panels.first().cloned().unwrap_or_default().figure;
    let [title, x_label, y_label] =
        [String::new(), first.x.label.clone(), first.y.label.clone()].map(RwSignal::new);
    let blank = Sheet { panels, columns, ..Sheet::default() };
    let (rows, is_alone) = (blank.places().1 as f64, blank.panels.len() == 1);
    let size = if is_alone {
        [720.0, 440.0]
    } else {
        [(420.0 * columns as f64).clamp(720.0, 1500.0), (rows * 340.0).clamp(400.0, 1200.0)]
    };
    let ([width, height], paper) = (size.map(|size| RwSignal::new(Some(size))), RwSignal::new(false));
    let sheet = Memo::new(move |_| {
        let side = |value: RwSignal<Option<f64>>| value.get().unwrap_or(0.0).clamp(200.0, 3000.0) as u32;
        let mut sheet = Sheet {
            title: title.get(),
            size: (side(width), side(height)),
            paper: paper.get(),
            ..blank.clone()
        };
        // A new label replaces the first panel's wherever that stands.
        for figure in sheet.panels.iter_mut().map(|panel| &mut panel.figure) {
            for (label, old, new) in [
                (&mut figure.x.label, &first.x.label, x_label),
                (&mut figure.y.label, &first.y.label, y_label),
            ] {
                if label == old {
                    *label = new.get();
                }
            }
        }
        sheet
    });
    Effect::new(move |_| {
        let (canvas, sheet): (HtmlCanvasElement, _) = (preview.get()?, sheet.read());
        canvas.set_width(sheet.size.0 * PNG_RATIO as u32);
        canvas.set_height(sheet.size.1 * PNG_RATIO as u32);
        let context = canvas.get_context("2d").ok()??.unchecked_into();
        let mut pictures = |picture: &_, place| stretch_picture(&context, picture, place);
        sheet.draw(CanvasBackend::with_canvas_object(canvas)?, &mut pictures, &appearance.theme(), PNG_RATIO);
        Some(())
    });
    let address =
        |picture: &_| canvas_of(picture).and_then(|canvas| canvas.to_data_url().ok()).unwrap_or_default();
    let png = move || {
        let address = preview.get()?.to_data_url().ok()?;
        base64::engine::general_purpose::STANDARD.decode(address.split_once(',')?.1).ok()
    };
    let save = move |extension: &str, bytes: Option<Vec<u8>>| {
        let name = file_stem(
            &[title.get(), y_label.get(), "figure".into()]
                .into_iter()
                .find(|text| !file_stem(text).is_empty())
                .unwrap_or_default(),
        );
        let bytes = bytes.ok_or_else(|| "the browser could not make the picture; try a smaller size".into());
        error.set(bytes.and_then(|bytes| offer_bytes(&format!("{name}.{extension}"), &bytes)).err());
    };
    let text_field = |label: &'static str, value: RwSignal<String>| {
        view! { <label class="field"><span>{label}</span> <input type="text" prop:value=value on:input=move |event| value.set(event_target_value(&event)) /></label> }
    };
    view! {
        <div class="options">
            {text_field("Title", title)} {text_field("X label", x_label)} {text_field("Y label", y_label)}
            <NumberInput label="Width" value=width />
            <NumberInput label="Height" value=height />
            <Checkbox label="Paper style" value=paper />
        </div>
        <canvas class="preview" node_ref=preview role="img" aria-label="Preview"></canvas>
        {move || failure(error.get())}
        <div class="actions">
            <span class="muted">"The CSV holds the points as drawn; a long log is reduced to a few per pixel."</span>
            <button on:click=move |_| save("csv", Some(sheet.read().csv().into()))>"CSV"</button>
            <button on:click=move |_| save("svg", Some(sheet.read().svg(&appearance.theme(), &address).into()))>"SVG"</button>
            <button class="primary" on:click=move |_| save("png", png())>"PNG"</button>
        </div>
    }
}
