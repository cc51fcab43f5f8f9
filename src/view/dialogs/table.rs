//! A table's columns and order, a preview of it, and its files. The workspace keeps whatever is set here.

use episcope_figures::table::{Cell, Table, TableStyle};
use leptos::prelude::*;

use crate::export::{Export, TableFormat};
use crate::view::controls::minus;
use crate::view::sorting::sort_header;
use crate::view::workspace;

/// The files have all.
const PREVIEWED_ROWS: usize = 100;

pub fn export_table(kind: &'static str, table: Table) -> AnyView {
    let (style, table) = (Memo::new(move |_| workspace().table_style(kind)), StoredValue::new(table));
    let styled = Memo::new(move |_| table.read_value().styled(&style.read()));
    let edit = move |change: &dyn Fn(&mut TableStyle)| {
        let mut style = style.get();
        change(&mut style);
        workspace().set_table_style(kind, &style);
    };
    let column = move |title: String| {
        let own = StoredValue::new(title.clone());
        let toggle = move |event| {
            edit(&|style| {
                style.hidden.retain(|other| *other != *own.read_value());
                style.hidden.extend((!event_target_checked(&event)).then(|| own.get_value()));
            })
        };
        let is_shown = move || !style.read().hidden.contains(&own.read_value());
        view! { <label class="check"><input type="checkbox" prop:checked=is_shown on:change=toggle /> {title}</label> }
    };
    let check = move |label: &'static str, place: fn(&mut TableStyle) -> &mut bool| {
        let changed = move |event| edit(&|style| *place(style) = event_target_checked(&event));
        view! { <label class="check"><input type="checkbox" prop:checked=move || *place(&mut style.get()) on:change=changed /> {label}</label> }
    };
    let resize = move |event| {
        let width = event_target_value(&event).parse().unwrap_or(TableStyle::default().width);
        edit(&|style| style.width = f64::max(width, episcope_figures::table::NARROWEST_PAGE));
    };
    // Apart from the rows, so that sorting leaves the focus on its button.
    let titles = Memo::new(move |_| {
        let table = styled.read();
        let title = |column: usize| {
            (table.header[column].clone(), table.shown_title(column), table.is_numeric(column))
        };
        (0..table.header.len()).map(title).collect::<Vec<_>>()
    });
    let head = move || {
        let header = |(column, label, is_numeric): (String, String, bool)| {
            sort_header(kind, &column, &label, "", is_numeric)
        };
        titles.get().into_iter().map(header).collect_view()
    };
    let cell = |cell: &Cell| match (cell, cell.shown()) {
        (Cell::Text(_), (text, _)) => view! { <td class="text">{text}</td> }.into_any(),
        (_, (value, interval)) => {
            let is_best = matches!(cell, Cell::Best(_));
            view! { <td><span class:best=is_best>{minus(value)}</span> {minus(interval)}</td> }.into_any()
        }
    };
    let rows = move || {
        let row = |row: &Vec<Cell>| view! { <tr>{row.iter().map(cell).collect_view()}</tr> };
        styled.read().rows.iter().take(PREVIEWED_ROWS).map(row).collect_view()
    };
    let save = move |label: &'static str, format: TableFormat| {
        view! {
            <button class:primary=matches!(format, TableFormat::Latex) disabled=move || titles.read().is_empty()
                on:click=move |_| Export::Table(kind, table.get_value(), format).start()>{label}</button>
        }
    };
    view! {
        <div class="options" role="group" aria-label="Columns">
            {table.read_value().styled(&TableStyle::default()).header.into_iter().map(column).collect_view()}
        </div>
        <div class="options">
            <label class="field"><span>"Widest (pt)"</span> <input type="number" step="any" prop:value=move || style.read().width.to_string() on:change=resize /></label>
            {check("Intervals", |style| &mut style.intervals)} {check("Best in bold", |style| &mut style.bold_best)}
        </div>
        <div class="scroller table-preview"><table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div>
        <div class="actions">
            <span class="muted">"The LaTeX needs no package. A table that is too wide goes on below itself."</span>
            {save("CSV", TableFormat::Csv)} {save("Markdown", TableFormat::Markdown)} {save("LaTeX", TableFormat::Latex)}
        </div>
    }
    .into_any()
}
