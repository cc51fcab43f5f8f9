//! A figure's style, a preview of it, and its files. The workspace keeps whatever is set here.

use std::sync::Arc;

use base64::Engine;
use episcope_core::choice::Choice;
use episcope_core::problem::Problem;
use episcope_core::setting::choices;
use episcope_figures::export::Sheet;
use episcope_figures::style::{
    AxisStyle, FigureStyle, SeriesStyle, Subject, has_raw_line, hex, parse_hex, subjects,
};
use episcope_figures::{Panel, Stroke, Theme};
use episcope_workspace::{PRINTED_WIDTH, TrainingChart};
use leptos::html::Canvas;
use leptos::prelude::*;
use plotters_canvas::CanvasBackend;
use wasm_bindgen::JsCast;
use web_sys::HtmlCanvasElement;

use super::failure;
use crate::export::{Export, figure_name, offer_bytes};
use crate::latest::latest;
use crate::view::canvas::stretch_picture;
use crate::view::controls::Select;
use crate::view::{Appearance, workspace};

/// A PNG's pixels to a point: about 300 to an inch.
const PNG_RATIO: u32 = 4;
/// No legend that can be read has more.
const MOST_SERIES: usize = 40;
const WIDTHS: [(&str, &str); 4] = [
    ("234", "One of two columns"),
    ("345", "LaTeX article"),
    ("397", "NeurIPS, ICLR"),
    ("487", "Two columns"),
];

type Place<T> = Arc<dyn Fn(&mut FigureStyle) -> &mut Option<T> + Send + Sync>;
type Axis = fn(&mut FigureStyle) -> &mut AxisStyle;

/// The panels as they are drawn on the screen, and the style that is stored for them.
#[derive(Clone, Copy)]
struct Editor {
    panels: RwSignal<Vec<Panel>>,
    style: Memo<FigureStyle>,
}

impl Editor {
    fn edit(self, change: &dyn Fn(&mut FigureStyle)) {
        let mut style = self.style.get();
        change(&mut style);
        workspace().set_figure_style(&self.panels.read(), style);
    }

    /// Text that is as the figure has it is not stored.
    fn text(self, label: &'static str, own: String, place: Place<String>) -> AnyView {
        let (read, usual) = (place.clone(), own.clone());
        let value = move || read(&mut self.style.get()).take().unwrap_or_else(|| usual.clone());
        let typed = move |event| {
            let text = event_target_value(&event);
            self.edit(&|style| *place(style) = Some(text.clone()).filter(|text| *text != own));
        };
        view! { <label class="field grow"><span>{label}</span> <input type="text" prop:value=value on:input=typed /></label> }.into_any()
    }

    fn number(self, label: &'static str, blank: &'static str, place: Place<f64>) -> AnyView {
        let read = place.clone();
        let value = move || read(&mut self.style.get()).map(|number| number.to_string()).unwrap_or_default();
        let changed = move |event| {
            let number = event_target_value(&event).parse().ok();
            self.edit(&|style| *place(style) = number);
        };
        view! { <label class="field"><span>{label}</span> <input type="number" step="any" placeholder=blank prop:value=value on:change=changed /></label> }
            .into_any()
    }

    /// Ticked while the style's flag is not set.
    fn check(self, label: &'static str, place: fn(&mut FigureStyle) -> &mut bool) -> AnyView {
        let changed = move |event| self.edit(&|style| *place(style) = !event_target_checked(&event));
        view! { <label class="check"><input type="checkbox" prop:checked=move || !*place(&mut self.style.get()) on:change=changed /> {label}</label> }
            .into_any()
    }

    fn axis(self, [label, from, to]: [&'static str; 3], own: String, axis: Axis) -> AnyView {
        view! {
            <div class="options">
                {self.text(label, own, Arc::new(move |style| &mut axis(style).label))}
                {self.number(from, "auto", Arc::new(move |style| &mut axis(style).min))}
                {self.number(to, "auto", Arc::new(move |style| &mut axis(style).max))}
            </div>
        }
        .into_any()
    }

    fn size(self) -> AnyView {
        let width =
            Signal::derive(move || self.style.read().width.map_or("345".into(), |width| width.to_string()));
        let options = Signal::derive(move || {
            let is_other = WIDTHS.iter().all(|(points, _)| *points != width.get());
            let other = is_other.then(|| (width.get(), "Other".into()));
            WIDTHS.iter().map(|&(points, name)| (points.into(), name.into())).chain(other).collect::<Vec<_>>()
        });
        let on_change = move |points: String| self.edit(&|style| style.width = points.parse().ok());
        view! {
            <div class="options">
                <label class="field grow"><span>"Fits"</span> <Select label="Fits" options value=width on_change /></label>
                {self.number("Width (pt)", "345", Arc::new(|style| &mut style.width))}
                {self.number("Height (pt)", "auto", Arc::new(|style| &mut style.height))}
            </div>
        }
        .into_any()
    }

    fn series(self, index: usize, subjects: Memo<Vec<Subject>>, error: RwSignal<Option<Problem>>) -> AnyView {
        let subject = move || subjects.read().get(index).cloned();
        let name = move || subject().map(|subject| subject.name).unwrap_or_default();
        let style = move || self.style.read().of_series(&name());
        let edit = move |change: &dyn Fn(&mut SeriesStyle)| {
            let mut own = style();
            change(&mut own);
            // The panels are from before any method was renamed or recoloured.
            let panels = workspace().set_series_style(&name(), own).and_then(|changed| {
                FigureStyle { series: vec![(name(), changed)], ..FigureStyle::default() }
                    .applied(&self.panels.read())
            });
            error.set(panels.map(|panels| self.panels.set(panels)).err());
        };
        let colour = move || {
            let own = Theme::paper().colour(subject()?.colour);
            Some(hex(style().colour.unwrap_or([own.0, own.1, own.2])))
        };
        let label = |what: &str| format!("{what} of series {}", index + 1);
        let stroke = untrack(subject).and_then(|subject| subject.stroke).map(|usual| {
            let value = Signal::derive(move || style().stroke.unwrap_or(usual).name().to_owned());
            let on_change = move |chosen: String| edit(&|own| own.stroke = chosen.parse().ok());
            view! { <Select label=label("Line style") options={choices::<Stroke>()} value on_change /> }
        });
        view! {
            <div class="series">
                <input type="color" list="palette" aria-label=label("Colour") prop:value=move || colour().unwrap_or_default()
                    on:change=move |event| edit(&|own| own.colour = parse_hex(&event_target_value(&event))) />
                <input type="text" aria-label=label("Name") prop:value=move || style().name.unwrap_or_else(name)
                    on:change=move |event| edit(&|own| own.name = Some(event_target_value(&event))) />
                {stroke}
            </div>
        }
        .into_any()
    }
}

/// Drawn again at a width that does not depend on the screen's, so that the command line gives the same file.
pub fn export_training_figure(chart: TrainingChart) -> AnyView {
    let own = chart.clone();
    let panel = latest(move || {
        let chart = own.clone();
        async move { Some(crate::page::Page.training_panel(&chart, PRINTED_WIDTH).await) }
    });
    let content = move || match panel.get()? {
        Ok(panel) => Some(untrack(|| export_figure(vec![panel], 1, Some(chart.clone())))),
        Err(problem) => Some(failure(Some(problem)).into_any()),
    };
    content.into_any()
}

pub fn export_figure(panels: Vec<Panel>, columns: usize, chart: Option<TrainingChart>) -> AnyView {
    let (appearance, preview, error) =
        (expect_context::<Appearance>(), NodeRef::<Canvas>::new(), RwSignal::new(None));
    let first = panels.first().cloned().unwrap_or_default().figure;
    let (has_raw_line, explanation) = (has_raw_line(&panels), first.explanation());
    let panels = RwSignal::new(panels);
    let editor = Editor { panels, style: Memo::new(move |_| workspace().figure_style(&panels.read())) };
    let sheet = Memo::new(move |_| Sheet::new(&panels.read(), columns, &editor.style.read()));
    Effect::new(move |_| {
        let (canvas, sheet): (HtmlCanvasElement, _) = (preview.get()?, sheet.get().ok()?);
        canvas.set_width(sheet.size.0 * PNG_RATIO);
        canvas.set_height(sheet.size.1 * PNG_RATIO);
        let context: web_sys::CanvasRenderingContext2d = canvas.get_context("2d").ok()??.unchecked_into();
        context.set_line_join("round");
        let mut pictures = |picture: &_, place| stretch_picture(&context, picture, place);
        sheet.draw(
            CanvasBackend::with_canvas_object(canvas)?,
            &mut pictures,
            &appearance.theme(),
            PNG_RATIO.into(),
        );
        Some(())
    });
    let save = move |export: &dyn Fn(Sheet) -> Export| {
        let Ok(export) = sheet.get().map(export) else { return };
        leptos::task::spawn_local(async move {
            error.try_set(export.done().await.err());
        });
    };
    let csv = move |_| save(&|sheet| chart.clone().map_or(Export::FigureCsv(sheet), Export::TrainingCsv));
    let png = move |_| {
        let Ok(sheet) = sheet.get() else { return };
        let address = preview.get().and_then(|canvas| canvas.to_data_url().ok()).unwrap_or_default();
        let bytes = address
            .split_once(',')
            .and_then(|(_, text)| base64::engine::general_purpose::STANDARD.decode(text).ok());
        let bytes = bytes.filter(|bytes| !bytes.is_empty());
        let bytes = bytes.ok_or_else(|| "the browser could not make the picture; try a smaller size".into());
        error.set(bytes.and_then(|bytes| offer_bytes(&figure_name(&sheet, "png"), &bytes)).err());
    };
    let subjects = Memo::new(move |_| subjects(&panels.read()));
    let series = (0..subjects.get().len().min(MOST_SERIES))
        .map(|index| editor.series(index, subjects, error))
        .collect_view();
    let swatch =
        |own: &plotters::style::RGBColor| view! { <option value=hex([own.0, own.1, own.2])></option> };
    let retitle = move |event| editor.edit(&|style| style.title = event_target_value(&event));
    let is_unfit = move || sheet.read().is_err();
    view! {
        <div class="figure-editor">
            <div class="figure-fields">
                <label class="field"><span>"Title"</span> <input type="text" prop:value=move || editor.style.read().title.clone() on:input=retitle /></label>
                {(!first.bare).then(|| (
                    editor.axis(["X label", "X from", "X to"], first.x.label, |style| &mut style.x),
                    editor.axis(["Y label", "Y from", "Y to"], first.y.label, |style| &mut style.y),
                ))}
                {(!explanation.is_empty()).then(|| editor.text("Under the legend", explanation, Arc::new(|style| &mut style.caption)))}
                {editor.size()}
                <div class="series-list">{series}</div>
                <datalist id="palette">{Theme::paper().sources.iter().map(swatch).collect_view()}</datalist>
                <div class="options">
                    {editor.check("Paper style", |style| &mut style.as_on_screen)}
                    {has_raw_line.then(|| editor.check("Unsmoothed line", |style| &mut style.hides_raw_line))}
                </div>
            </div>
            <canvas class="preview" node_ref=preview role="img" aria-label="Preview"></canvas>
        </div>
        {move || failure(sheet.read().as_ref().err().cloned().or(error.get()))}
        <div class="actions">
            <span class="muted">"Type is 8 pt at the width given. The CSV has every point."</span>
            <button disabled=is_unfit on:click=csv>"CSV"</button>
            <button disabled=is_unfit on:click=png>"PNG"</button>
            <button disabled=is_unfit on:click=move |_| save(&|sheet| Export::Svg(sheet, appearance.theme()))>"SVG"</button>
            <button class="primary" disabled=is_unfit on:click=move |_| save(&Export::Pdf)>"PDF"</button>
        </div>
    }
    .into_any()
}
