//! Tables as CSV, Markdown and LaTeX. Whatever a name holds, it stays text.

use episcope_core::text::{fixed, spreadsheet_safe};

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Text(String),
    /// With the decimals that people should see; CSV keeps all. NaN is an empty cell.
    Number(f64, usize),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    fn lines(
        &self,
        text: impl Fn(&str) -> String,
        number: impl Fn(f64, usize) -> String,
    ) -> Vec<Vec<String>> {
        let cell = |cell: &Cell| match cell {
            Cell::Text(content) => text(content),
            Cell::Number(value, _) if value.is_nan() => String::new(),
            Cell::Number(value, decimals) => number(*value, *decimals),
        };
        let header = self.header.iter().map(|title| text(title)).collect();
        std::iter::once(header).chain(self.rows.iter().map(|row| row.iter().map(cell).collect())).collect()
    }

    fn is_numeric(&self) -> impl Iterator<Item = bool> {
        (0..self.header.len())
            .map(|column| self.rows.iter().any(|row| matches!(row[column], Cell::Number(..))))
    }

    pub fn csv(&self) -> String {
        let quoted = |text: &str| match spreadsheet_safe(text) {
            text if text.contains([',', ';', '"', '\n', '\r', '\t']) => {
                format!("\"{}\"", text.replace('"', "\"\""))
            }
            text => text,
        };
        self.lines(quoted, |value, _| value.to_string()).iter().map(|line| line.join(",") + "\n").collect()
    }

    pub fn markdown(&self) -> String {
        let escape = |letter: char| match letter {
            '<' => "&lt;".into(),
            '>' => "&gt;".into(),
            '&' => "&amp;".into(),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => format!("\\{letter}"),
            _ if letter.is_control() => " ".into(),
            _ => letter.to_string(),
        };
        let mut lines = self.lines(|text| text.chars().map(escape).collect(), fixed);
        lines.insert(
            1,
            self.is_numeric().map(|is_numeric| if is_numeric { "---:" } else { "---" }.into()).collect(),
        );
        lines.iter().map(|line| format!("| {} |\n", line.join(" | "))).collect()
    }

    /// A `tabular` that needs no package.
    pub fn latex(&self) -> String {
        let escape = |letter: char| match letter {
            '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{letter}"),
            '\\' => "\\textbackslash{}".into(),
            '~' => "\\textasciitilde{}".into(),
            '±' => "$\\pm$".into(),
            '^' => "\\textasciicircum{}".into(),
            '<' => "\\textless{}".into(),
            '>' => "\\textgreater{}".into(),
            '|' => "\\textbar{}".into(),
            // After a row's end, these would be read as its options.
            '[' | ']' | '*' => format!("{{{letter}}}"),
            _ if letter.is_control() => " ".into(),
            _ => letter.to_string(),
        };
        let lines = self.lines(
            |text| text.chars().map(escape).collect(),
            |value, decimals| format!("${}$", fixed(value, decimals)),
        );
        let rows: Vec<_> = lines.iter().map(|line| format!("{} \\\\\n", line.join(" & "))).collect();
        let columns: String =
            self.is_numeric().map(|is_numeric| if is_numeric { 'r' } else { 'l' }).collect();
        format!(
            "\\begin{{tabular}}{{{columns}}}\n\\hline\n{}\\hline\n{}\\hline\n\\end{{tabular}}\n",
            rows[0],
            rows[1..].concat()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text_and_numbers_stay_numbers() {
        let row = vec![Cell::Text("=a|b_<i>,\\c".into()), Cell::Number(-1.256, 1), Cell::Number(f64::NAN, 0)];
        let table = Table { header: ["name", "5%", "gap"].map(Into::into).into(), rows: vec![row] };
        assert_eq!(table.csv(), "name,5%,gap\n\"'=a|b_<i>,\\c\",-1.256,\n");
        assert!(table.markdown().ends_with("| =a\\|b\\_&lt;i&gt;,\\\\c | -1.3 |  |\n"));
        assert!(table.latex().contains("5\\% & gap \\\\\n\\hline\n=a\\textbar{}b\\_\\textless{}i\\textgreater{},\\textbackslash{}c & $-1.3$ & "));
    }
}
