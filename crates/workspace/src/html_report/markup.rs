//! The HTML of a report. Every text passes through [`escaped`].

use episcope_core::scene::{PALETTE_SIZE, source_variable};
use episcope_figures::export::Sheet;
use episcope_figures::style::FigureStyle;
use episcope_figures::table::{Cell, Table};
use episcope_figures::{Panel, Theme};

use crate::Result;

const STYLE: [&str; 2] = [
    include_str!("../../../../public/styles/base.css"),
    include_str!("../../../../public/report/report.css"),
];
const PLAYER: &str = include_str!("../../../../public/report/player.js");
const NO_NETWORK: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; media-src data:";
/// In points. Each figure is drawn twice, so that its type can be read on a phone too.
const WIDTHS: [(&str, f64); 2] = [("wide", 520.0), ("narrow", 240.0)];

pub struct Markup(String);

impl Markup {
    pub fn new(title: &str, note: Option<String>) -> Self {
        let (title, style) = (escaped(title), STYLE.concat());
        let note =
            note.map(|note| format!("<p class=\"own-note\">{}</p>\n", escaped(&note))).unwrap_or_default();
        Self(format!(
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{NO_NETWORK}\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta name=\"color-scheme\" content=\"light dark\">\n\
             <title>{title}</title>\n<style>\n{style}</style>\n</head>\n<body>\n<main>\n<h1>{title}</h1>\n{note}"
        ))
    }

    fn element(&mut self, tag: &str, class: &str, text: &str) {
        self.0 += &format!("<{tag} class=\"{class}\">{}</{tag}>\n", escaped(text));
    }

    pub fn section(&mut self, title: &str) {
        self.element("h2", "section", title);
    }

    pub fn warning(&mut self, text: &str) {
        self.element("p", "message warning", text);
    }

    pub fn note(&mut self, text: &str) {
        if !text.is_empty() {
            self.element("p", "note", text);
        }
    }

    pub fn findings(&mut self, sentences: &[String]) {
        sentences.iter().for_each(|sentence| self.element("p", "finding", sentence));
    }

    pub fn table(&mut self, table: &Table) {
        let kind = |column| if table.is_numeric(column) { "number" } else { "text" };
        let classes: Vec<_> = (0..table.header.len()).map(kind).collect();
        self.0 += "<div class=\"table\" tabindex=\"0\"><table>\n<thead><tr>";
        classes
            .iter()
            .enumerate()
            .for_each(|(column, class)| self.element("th", class, &table.shown_title(column)));
        self.0 += "</tr></thead>\n<tbody>\n";
        for row in &table.rows {
            self.0 += "<tr>";
            for (cell, class) in row.iter().zip(&classes) {
                let [value, interval] = <[String; 2]>::from(cell.shown()).map(|text| match *class {
                    "number" => escaped(&text).replace('-', "−"),
                    _ => escaped(&text),
                });
                let value = if let Cell::Best(_) = cell { format!("<b>{value}</b>") } else { value };
                self.0 +=
                    &format!("<td class=\"{class}\">{value}<span class=\"muted\">{interval}</span></td>");
            }
            self.0 += "</tr>\n";
        }
        self.0 += "</tbody></table></div>\n";
    }

    /// The size in its style was meant for a paper, and is not used.
    pub fn figure(&mut self, panels: &[Panel], style: FigureStyle) -> Result<()> {
        for (class, width) in WIDTHS {
            self.0 += &format!("<figure class=\"{class}\">{}</figure>\n", svg(panels, width, style.clone())?);
        }
        Ok(())
    }

    pub fn start_episodes(&mut self) {
        self.0 += "<div class=\"episodes\">\n";
    }

    pub fn end_episodes(&mut self) {
        self.0 += "</div>\n";
    }

    fn episode(&mut self, attributes: &str, content: &str, caption: &str) {
        self.0 +=
            &format!("<figure{attributes}>{content}<figcaption>{}</figcaption></figure>\n", escaped(caption));
    }

    pub fn animation(&mut self, caption: &str, drawings: &str) {
        let controls = "<canvas role=\"img\" aria-label=\"The episode at this step\"></canvas>\
             <div class=\"controls\"><button>Play</button><input type=\"range\" aria-label=\"Step\" value=\"0\"><output aria-live=\"off\"></output></div>";
        self.episode(&format!(" data-episode=\"{}\"", escaped(drawings)), controls, caption);
    }

    pub fn video(&mut self, caption: &str, media_type: &str, base64: &str) {
        let source = format!("src=\"data:{media_type};base64,{base64}\"");
        let element = match media_type.starts_with("image") {
            true => format!("<img alt=\"The episode\" {source}>"),
            false => format!("<video controls autoplay muted loop playsinline {source}></video>"),
        };
        self.episode("", &element, caption);
    }

    pub fn plotted_episode(&mut self, caption: &str, panel: Panel) -> Result<()> {
        self.episode("", &svg(&[panel], WIDTHS[1].1, FigureStyle::default())?, caption);
        Ok(())
    }

    /// `workspace` ends the opening tag of the element that holds it.
    pub fn finish(self, workspace: &str) -> String {
        format!(
            "{}<p class=\"note last\">Made with Episcope. Drop this file on its page to open these results as a workspace.</p>\n\
             </main>\n<script type=\"module\">\n{PLAYER}</script>\n\
             <script type=\"application/octet-stream\" {workspace}</script>\n</body>\n</html>\n",
            self.0
        )
    }
}

/// It is drawn in stand-in colours, which then give way to the style sheet's variables.
fn svg(panels: &[Panel], width: f64, style: FigureStyle) -> Result<String> {
    let style = FigureStyle { width: Some(width), height: None, as_on_screen: true, ..style };
    let fixed = ["--surface", "--text", "--muted", "--grid"].map(String::from);
    let variables: Vec<_> = fixed.into_iter().chain((0..PALETTE_SIZE).map(source_variable)).collect();
    let theme = Theme::of_variables(&|name| {
        [1, 2, variables.iter().position(|other| other == name).unwrap_or(0) as u8]
    });
    let drawn = Sheet::new(panels, panels.len().min(2), &style)?.svg(&theme, &|_| String::new());
    Ok(variables.iter().enumerate().fold(drawn, |text, (index, name)| {
        text.replace(&format!("=\"#0102{index:02X}\""), &format!("=\"var({name})\""))
    }))
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
