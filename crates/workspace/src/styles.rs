//! The styles of exported figures and tables. They are settings of the view, so whatever is saved keeps them.

use episcope_core::choice::Choice;
use episcope_figures::export::Sheet;
use episcope_figures::style::{AxisStyle, FigureStyle, SeriesStyle, hex, parse_hex, subjects};
use episcope_figures::table::{Sort, Table, TableStyle};
use episcope_figures::{Panel, Theme};

use crate::{Result, SUMMARY_TABLE, Workspace};

/// What a paper seldom wants of the summary.
const HIDDEN_OF_SUMMARY: &str = "Actions\nBackend\nQ1\nMedian\nQ3\nIQM\nWorst 5%\nLength";

/// Figures are of one kind if their first panels have the same labels. Those may hold paths, so only a hash is kept.
fn figure_setting(panels: &[Panel], name: &str) -> String {
    let labels =
        panels.iter().take(1).flat_map(|first| [&first.title, &first.figure.x.label, &first.figure.y.label]);
    let bytes = labels.flat_map(|label| label.bytes().chain([0]));
    let kind = bytes.fold(0x811c_9dc5u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("figure-{kind:x}:{name}")
}

fn table_setting(kind: &str, name: &str) -> String {
    format!("table-{kind}:{name}")
}

fn usually_hidden(kind: &str) -> &'static str {
    if kind == SUMMARY_TABLE { HIDDEN_OF_SUMMARY } else { "" }
}

fn flag(is_set: bool) -> Option<String> {
    is_set.then(|| "true".into())
}

fn number(value: Option<f64>) -> Option<String> {
    value.map(|value| value.to_string())
}

impl Workspace {
    /// The same in every figure that has a series of this name.
    pub fn series_style(&self, name: &str) -> SeriesStyle {
        let text = |field: &str| self.viewed::<String>(&format!("series-{field}:{name}"));
        SeriesStyle {
            name: text("name"),
            colour: text("colour").and_then(|text| parse_hex(&text)),
            stroke: text("line").and_then(|text| text.parse().ok()),
        }
    }

    /// A method has one name and colour everywhere, so it is renamed, and takes any colour of the palette as its own.
    /// Gives what has changed in that way. The rest is kept for exports.
    pub fn set_series_style(&self, name: &str, mut style: SeriesStyle) -> Result<SeriesStyle> {
        let mut changed = SeriesStyle::default();
        if self.methods().iter().any(|method| method.name == name) {
            let place =
                Theme::paper().sources.iter().position(|own| Some([own.0, own.1, own.2]) == style.colour);
            if let Some(place) = place {
                self.recolour_method(name, place)?;
                changed.colour = style.colour.take();
            }
            if let Some(new) = style.name.take() {
                self.rename_method(name, &new)?;
                changed.name = Some(new.trim().into());
            }
        }
        self.store_series_style(changed.name.as_deref().unwrap_or(name), style);
        Ok(changed)
    }

    /// What the user has just given a method counts in exports too.
    pub(crate) fn follow_method(&self, old: &str, new: &str, is_recoloured: bool) {
        let style = self.series_style(old);
        self.store_series_style(old, SeriesStyle::default());
        self.store_series_style(
            new,
            SeriesStyle { name: None, colour: style.colour.filter(|_| !is_recoloured), ..style },
        );
    }

    fn store_series_style(&self, name: &str, style: SeriesStyle) {
        let set = |field: &str, value| self.set_view(&format!("series-{field}:{name}"), value);
        set("name", style.name.filter(|new| new != name && !new.trim().is_empty()));
        set("colour", style.colour.map(hex));
        set("line", style.stroke.map(|stroke| stroke.name().into()));
    }

    /// That of the figure's kind, with those of its series.
    pub fn figure_style(&self, panels: &[Panel]) -> FigureStyle {
        let text = |name: &str| self.viewed::<String>(&figure_setting(panels, name));
        let number = |name: &str| text(name)?.parse().ok();
        let axis = |axis: &str| AxisStyle {
            label: text(&format!("{axis}-label")),
            min: number(&format!("{axis}-min")),
            max: number(&format!("{axis}-max")),
        };
        let styled = |name: String| (name.clone(), self.series_style(&name));
        FigureStyle {
            title: text("title").unwrap_or_default(),
            caption: text("caption"),
            x: axis("x"),
            y: axis("y"),
            width: number("width"),
            height: number("height"),
            hides_raw_line: text("hides-raw-line").is_some(),
            as_on_screen: text("as-on-screen").is_some(),
            series: subjects(panels).into_iter().map(|subject| styled(subject.name)).collect(),
        }
    }

    /// All but the styles of its series, which [`Self::set_series_style`] sets.
    pub fn set_figure_style(&self, panels: &[Panel], style: FigureStyle) {
        let set = |name: &str, value| self.set_view(&figure_setting(panels, name), value);
        set("title", Some(style.title).filter(|title| !title.is_empty()));
        set("caption", style.caption);
        for (axis, own) in [("x", style.x), ("y", style.y)] {
            set(&format!("{axis}-label"), own.label);
            set(&format!("{axis}-min"), number(own.min));
            set(&format!("{axis}-max"), number(own.max));
        }
        set("width", number(style.width));
        set("height", number(style.height));
        set("hides-raw-line", flag(style.hides_raw_line));
        set("as-on-screen", flag(style.as_on_screen));
    }

    /// The panels in their stored style, ready to be written.
    pub fn sheet(&self, panels: &[Panel], columns: usize) -> Result<Sheet> {
        Sheet::new(panels, columns, &self.figure_style(panels))
    }

    /// How a table is sorted, on the screen and in its exports.
    pub fn table_sort(&self, kind: &str) -> Option<Sort> {
        let view = self.view.read();
        let (direction, column) = view.get(&table_setting(kind, "sort"))?.split_once(' ')?;
        Some(Sort { column: column.into(), descending: direction == "descending" })
    }

    /// Each call goes on to the next of: in the first direction, in the other, and unsorted.
    pub fn sort_table(&self, kind: &str, column: &str, descending_first: bool) {
        let descending = match self.table_sort(kind).filter(|sort| sort.column == column) {
            None => Some(descending_first),
            Some(sort) => (sort.descending == descending_first).then_some(!descending_first),
        };
        let text = |descending| format!("{} {column}", if descending { "descending" } else { "ascending" });
        self.set_view(&table_setting(kind, "sort"), descending.map(text));
    }

    pub fn table_style(&self, kind: &str) -> TableStyle {
        let text = |name: &str| self.viewed::<String>(&table_setting(kind, name));
        let hidden = text("hidden").unwrap_or_else(|| usually_hidden(kind).into());
        TableStyle {
            hidden: hidden.lines().map(Into::into).collect(),
            intervals: text("no-intervals").is_none(),
            bold_best: text("no-bold").is_none(),
            sort: self.table_sort(kind),
            width: text("width").and_then(|width| width.parse().ok()).unwrap_or(TableStyle::default().width),
        }
    }

    /// All but its sorting, which [`Self::sort_table`] sets.
    pub fn set_table_style(&self, kind: &str, style: &TableStyle) {
        let set = |name: &str, value| self.set_view(&table_setting(kind, name), value);
        set("hidden", Some(style.hidden.join("\n")).filter(|hidden| hidden != usually_hidden(kind)));
        set("no-intervals", flag(!style.intervals));
        set("no-bold", flag(!style.bold_best));
        set("width", number(Some(style.width).filter(|width| *width != TableStyle::default().width)));
    }

    /// A table in the stored style of its kind.
    pub fn latex(&self, kind: &str, table: &Table) -> String {
        let style = self.table_style(kind);
        table.styled(&style).latex_within(style.width)
    }
}
