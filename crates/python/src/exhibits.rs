//! What a notebook shows of a workspace file: the sentences, tables and figures of its report.

use episcope_figures::Theme;
use episcope_figures::suite::Content;
use episcope_figures::table::Cell;
use episcope_workspace::{Exhibit, Result, Workspace};
use serde_json::{Value, json};

pub async fn of(workspace: &Workspace) -> Result<Value> {
    let mut all = Vec::new();
    for Exhibit { name, title, note, content } in workspace.exhibits().await? {
        let mut exhibit = json!({ "name": name, "title": title, "note": note });
        match content {
            Content::Sentences(sentences) => exhibit["sentences"] = json!(sentences),
            Content::Table(table) => {
                let words = |(value, interval): (String, String)| value + &interval;
                let rows =
                    table.rows.iter().map(|row| Vec::from_iter(row.iter().map(Cell::shown).map(words)));
                let header = (0..table.header.len()).map(|column| table.shown_title(column));
                exhibit["header"] = json!(Vec::from_iter(header));
                exhibit["rows"] = json!(Vec::from_iter(rows));
            }
            Content::Figures(panels) => {
                let sheet = workspace.sheet(&panels, panels.len().min(2))?;
                exhibit["svg"] = json!(episcope_paper::svg(&sheet, &Theme::paper()));
            }
        }
        all.push(exhibit);
    }
    Ok(all.into())
}
