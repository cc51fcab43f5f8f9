//! Tables as CSV, Markdown and LaTeX. Whatever a name holds, it stays text.

mod latex;
mod latex_text;
mod style;

use episcope_core::text::{fixed, spreadsheet_safe};

pub use self::latex::NARROWEST_PAGE;
pub use self::style::{Sort, TableStyle};

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Text(String),
    /// With the decimals that people should see; CSV keeps all. NaN is an empty cell.
    Number(f64, usize),
    /// A number with its 95% interval, which its column's title then names. CSV gives it three columns.
    Estimate(f64, Option<(f64, f64)>, usize),
    /// Printed in bold; see [`Table::mark_best`].
    Best(Box<Cell>),
}

impl Cell {
    fn plain(&self) -> &Self {
        if let Self::Best(cell) = self { cell.plain() } else { self }
    }

    /// NaN for text.
    pub fn value(&self) -> f64 {
        match self.plain() {
            Self::Number(value, _) | Self::Estimate(value, ..) => *value,
            _ => f64::NAN,
        }
    }

    /// What people read: the text or number, and any interval after it.
    pub fn shown(&self) -> (String, String) {
        match self.plain() {
            Self::Text(text) => (text.clone(), String::new()),
            _ if self.value().is_nan() => Default::default(),
            &Self::Estimate(value, Some((low, high)), decimals) => {
                (fixed(value, decimals), format!(" ({}, {})", fixed(low, decimals), fixed(high, decimals)))
            }
            &Self::Estimate(value, _, decimals) | &Self::Number(value, decimals) => {
                (fixed(value, decimals), String::new())
            }
            Self::Best(_) => Default::default(),
        }
    }
}

/// Every row has a cell for each title.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    fn has(&self, column: usize, is: fn(&Cell) -> bool) -> bool {
        self.rows.iter().any(|row| is(row[column].plain()))
    }

    pub fn is_numeric(&self, column: usize) -> bool {
        self.has(column, |cell| !matches!(cell, Cell::Text(_)))
    }

    pub fn shown_title(&self, column: usize) -> String {
        let has_intervals = self.has(column, |cell| matches!(cell, Cell::Estimate(_, Some(_), _)));
        self.header[column].clone() + if has_intervals { " (95% CI)" } else { "" }
    }

    /// Marks the highest numbers of a column, among the rows that agree in the column `within`, such as the task.
    /// Numbers that print alike are all marked, and none if nothing is lower.
    pub fn mark_best(&mut self, column: usize, within: Option<usize>) {
        let group = |row: &[Cell]| within.map(|within| row[within].shown().0);
        let printed = |row: &[Cell]| row[column].shown().0;
        let mut groups: Vec<(Option<String>, usize, bool)> = Vec::new();
        let value = |index: usize| self.rows[index][column].value();
        for (index, row) in self.rows.iter().enumerate().filter(|(index, _)| !value(*index).is_nan()) {
            let own = group(row);
            match groups.iter_mut().find(|(other, ..)| *other == own) {
                Some((_, best, differs)) => {
                    *differs |= printed(row) != printed(&self.rows[*best]);
                    *best = if value(index) > value(*best) { index } else { *best };
                }
                None => groups.push((own, index, false)),
            }
        }
        let contested = groups.into_iter().filter(|(.., differs)| *differs);
        let best: Vec<_> = contested.map(|(group, best, _)| (group, printed(&self.rows[best]))).collect();
        for row in self.rows.iter_mut().filter(|row| best.contains(&(group(row), printed(row)))) {
            row[column] = Cell::Best(Box::new(row[column].plain().clone()));
        }
    }

    pub fn csv(&self) -> String {
        let is_estimate = |column| self.has(column, |cell| matches!(cell, Cell::Estimate(..)));
        let estimates: Vec<_> = (0..self.header.len()).map(is_estimate).collect();
        let mut titles = Vec::new();
        for (title, &is_estimate) in self.header.iter().zip(&estimates) {
            titles.push(csv_text(title));
            let own = if title == "Mean" { String::new() } else { format!("{title} ") };
            let ends = ["low", "high"].iter().filter(|_| is_estimate);
            titles.extend(ends.map(|end| csv_text(&format!("{own}95% CI {end}"))));
        }
        let line = |row: &Vec<Cell>| {
            let mut fields = Vec::new();
            for (cell, &is_estimate) in row.iter().map(Cell::plain).zip(&estimates) {
                fields.push(if let Cell::Text(text) = cell {
                    csv_text(text)
                } else {
                    csv_number(cell.value())
                });
                let ends = if let Cell::Estimate(_, ends, _) = cell { *ends } else { None };
                let (low, high) = ends.unwrap_or((f64::NAN, f64::NAN));
                fields.extend([low, high].into_iter().filter(|_| is_estimate).map(csv_number));
            }
            fields.join(",") + "\n"
        };
        std::iter::once(titles.join(",") + "\n").chain(self.rows.iter().map(line)).collect()
    }

    pub fn markdown(&self) -> String {
        let text = markdown_text;
        let cell = |cell: &Cell| match (cell, cell.shown()) {
            (Cell::Best(_), (value, interval)) => format!("**{}**{interval}", text(&value)),
            (_, (value, interval)) => text(&value) + &interval,
        };
        let columns = || 0..self.header.len();
        let head: [Vec<String>; 2] = [
            columns().map(|column| text(&self.shown_title(column))).collect(),
            columns().map(|column| if self.is_numeric(column) { "---:" } else { "---" }.into()).collect(),
        ];
        let lines = head.into_iter().chain(self.rows.iter().map(|row| row.iter().map(cell).collect()));
        lines.map(|line| format!("| {} |\n", line.join(" | "))).collect()
    }
}

pub fn markdown_text(text: &str) -> String {
    let escape = |letter: char| match letter {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => format!("\\{letter}"),
        _ if letter.is_control() => " ".into(),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}

pub fn csv_text(text: &str) -> String {
    match spreadsheet_safe(text) {
        text if text.contains([',', ';', '"', '\n', '\r', '\t']) => {
            format!("\"{}\"", text.replace('"', "\"\""))
        }
        text => text,
    }
}

pub fn csv_number(value: f64) -> String {
    if value.is_nan() { String::new() } else { value.to_string() }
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

    #[test]
    fn the_best_of_each_task_is_bold_unless_it_has_no_rival() {
        let rows = [("a", 1.0), ("a", 2.04), ("a", 2.01), ("b", -3.0), ("b", -4.0), ("c", 9.0)]
            .map(|(task, mean)| vec![Cell::Text(task.into()), Cell::Estimate(mean, Some((-5.0, 9.5)), 1)]);
        let mut table = Table { header: vec!["Task".into(), "Mean".into()], rows: rows.into() };
        table.mark_best(1, Some(0));
        let bold: Vec<_> = table.rows.iter().map(|row| matches!(row[1], Cell::Best(_))).collect();
        assert_eq!(bold, [false, true, true, true, false, false]);
        assert!(table.markdown().contains("| b | **-3.0** (-5.0, 9.5) |"));
        assert!(table.csv().starts_with("Task,Mean,95% CI low,95% CI high\na,1,-5,9.5\na,2.04,"));
    }
}
