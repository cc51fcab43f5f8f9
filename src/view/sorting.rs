//! Column titles that sort their table.

use leptos::prelude::*;

use super::workspace;

/// `kind` names the table in the workspace. Numbers sort from the highest first.
pub fn sort_header(
    kind: &'static str,
    column: &str,
    label: &str,
    hint: &'static str,
    is_numeric: bool,
) -> AnyView {
    header("col", kind, column, label, hint, is_numeric)
}

/// For a table that the screen shows turned, so that one of its columns is a row.
pub fn sort_row_header(kind: &'static str, column: &str, hint: &'static str) -> AnyView {
    header("row", kind, column, column, hint, true)
}

fn header(
    scope: &'static str,
    kind: &'static str,
    column: &str,
    label: &str,
    hint: &'static str,
    is_numeric: bool,
) -> AnyView {
    let column = StoredValue::new(column.to_owned());
    let direction = move || {
        let sort = workspace().table_sort(kind).filter(|sort| sort.column == *column.read_value())?;
        Some(if sort.descending { "descending" } else { "ascending" })
    };
    view! {
        <th scope=scope class="sortable" class:text=!is_numeric aria-sort=direction title=(!hint.is_empty()).then_some(hint)>
            <button on:click=move |_| workspace().sort_table(kind, &column.get_value(), is_numeric)>{label.to_owned()}</button>
        </th>
    }
    .into_any()
}
