//! Named columns, filled a row at a time from text or from a list of records.

mod stretch;

use std::collections::HashMap;
use std::rc::Rc;

use episcope_containers::{ContainerError, Value};
use episcope_core::rollout::Meaning;
use episcope_core::text::counted;

use crate::error::{Result, over_limit};
use crate::notes::{Notes, quoted};
use crate::{goal_columns, limits, names, tensor};

/// A column with more different texts than this is not a set of labels.
const MOST_LABELS: usize = 1 << 17;

pub(crate) enum Cell<'a> {
    Gap,
    Number(f64),
    Text(&'a str),
    /// Several numbers: a list or an array.
    Vector(Value),
}

#[derive(Default)]
pub(crate) struct Column {
    pub name: String,
    /// Empty if the column has no numbers, and otherwise one per row, with NaN for any other cell.
    pub numbers: Vec<f64>,
    vectors: Vec<(usize, Value)>,
    /// In place of `vectors`, where they all have one shape: an array whose first axis is the row.
    pub whole: Option<Value>,
    /// The row of each text, and its code in `labels`.
    texts: Vec<(u32, u32)>,
    labels: HashMap<Rc<str>, u32>,
    /// That of the last of `texts`. Labels come in long stretches, which then need no hashing.
    last_label: String,
    text_count: usize,
}

#[derive(Default)]
pub(crate) struct Table {
    pub columns: Vec<Column>,
    pub rows: usize,
    index_of: HashMap<String, usize>,
    filled: usize,
    gaps: usize,
}

impl Table {
    /// The index of a column, which is added if it is new.
    pub fn column(&mut self, name: &str) -> Result<usize> {
        if let Some(&index) = self.index_of.get(name) {
            return Ok(index);
        }
        if self.columns.len() == limits::COLUMNS {
            return over_limit("the number of columns", limits::COLUMNS);
        }
        self.index_of.insert(name.to_owned(), self.columns.len());
        self.columns.push(Column::named(name));
        Ok(self.columns.len() - 1)
    }

    /// Sets a cell of the row that is being filled.
    #[inline]
    pub fn set(&mut self, column: usize, cell: Cell) -> Result<()> {
        let row = self.rows;
        match cell {
            Cell::Gap => return Ok(()),
            Cell::Number(number) => {
                if self.columns[column].numbers.len() != row {
                    self.pad(column)?;
                }
                self.columns[column].numbers.push(number);
            }
            Cell::Text(text) => self.columns[column].add_text(row, text),
            Cell::Vector(vector) => self.columns[column].vectors.push((row, vector)),
        }
        self.filled += 1;
        Ok(())
    }

    /// Adds whole rows of numbers, whose cells go to the columns in `targets`.
    pub fn add_rows(&mut self, targets: &[Option<usize>], numbers: &[f64]) -> Result<()> {
        let rows = numbers.chunks_exact(targets.len());
        for (position, &target) in targets.iter().enumerate() {
            let Some(column) = target else { continue };
            if self.columns[column].numbers.len() != self.rows {
                self.pad(column)?;
            }
            self.columns[column].numbers.extend(rows.clone().map(|row| row[position]));
            self.filled += rows.len();
        }
        self.rows += rows.len();
        self.check_cells()
    }

    /// Makes room in the columns that are full so far, which spares copying them as they grow.
    pub fn expect_rows(&mut self, count: usize) {
        let count = count.min(limits::CELLS / self.columns.len().max(1));
        for column in self.columns.iter_mut().filter(|column| column.numbers.len() == self.rows) {
            column.numbers.try_reserve_exact(count).ok();
        }
    }

    pub fn end_row(&mut self) -> Result<()> {
        self.rows += 1;
        self.check_cells()
    }

    #[inline]
    fn check_cells(&self) -> Result<()> {
        if self.filled + self.gaps > limits::CELLS {
            return over_limit("the number of cells", limits::CELLS);
        }
        Ok(())
    }

    /// Brings every column of numbers to full length.
    pub fn finish(mut self) -> Result<Self> {
        for column in 0..self.columns.len() {
            if !self.columns[column].numbers.is_empty() {
                self.pad(column)?;
            }
        }
        Ok(self)
    }

    fn pad(&mut self, column: usize) -> Result<()> {
        self.gaps += self.rows.saturating_sub(self.columns[column].numbers.len());
        self.check_cells()?;
        if self.gaps > 1 << 22 && self.gaps / limits::SPARSENESS > self.filled {
            return over_limit("the share of empty cells", format!("{} to 1", limits::SPARSENESS));
        }
        self.columns[column].numbers.resize(self.rows, f64::NAN);
        Ok(())
    }

    /// Of columns that were filled one at a time.
    pub fn of(mut columns: Vec<Column>, rows: usize) -> Self {
        for column in columns.iter_mut().filter(|column| !column.numbers.is_empty()) {
            column.numbers.resize(rows, f64::NAN);
        }
        Self { columns, rows, ..Self::default() }
    }

    pub fn from_columns(columns: Vec<(String, Vec<f64>)>) -> Self {
        let rows = columns.first().map_or(0, |(_, numbers)| numbers.len());
        let columns =
            columns.into_iter().map(|(name, numbers)| Column { name, numbers, ..Column::default() });
        Self { columns: columns.collect(), rows, ..Self::default() }
    }

    /// Whether it has a reward and an action or observation.
    pub fn is_rollout(&self) -> bool {
        let has = |wanted: Meaning, is_usable: &dyn Fn(&Column) -> bool| {
            self.columns
                .iter()
                .any(|column| is_usable(column) && names::meaning(&column.name) == Some(wanted))
        };
        let has_values = |column: &Column| !column.numbers.is_empty() || column.has_vectors();
        has(Meaning::Reward, &has_values)
            && (has(Meaning::Action, &|column| has_values(column) || column.is_text())
                || has(Meaning::Observation, &has_values)
                || self.columns.iter().any(|column| names::is_joint_positions(&column.name))
                // A column of plain numbers named "frames" counts steps.
                || has(Meaning::Frames, &Column::has_vectors))
    }

    /// A column that would make this a rollout if it held numbers, and its first text.
    pub fn unreadable_rewards(&self) -> Option<(&str, &str)> {
        let with = |wanted| self.columns.iter().find(|column| names::meaning(&column.name) == Some(wanted));
        let rewards =
            with(Meaning::Reward).filter(|column| column.is_text() && with(Meaning::Action).is_some())?;
        Some((&rewards.name, rewards.first_text()))
    }

    /// Says which columns of numbers also hold text, which was left out.
    pub fn note_stray_text(&self, notes: &mut Notes) {
        for column in self.columns.iter().filter(|column| column.text_count > 0 && !column.is_text()) {
            notes.say(format!(
                "skipped {} of text among the numbers of {}, such as {}",
                counted(column.text_count, "cell"),
                quoted(&column.name),
                quoted(column.first_text())
            ));
        }
    }

    /// Each column as one value with a row per step. Labels become their codes where they have a meaning.
    pub fn into_fields(mut self) -> Result<Vec<(String, Value)>> {
        let (goals, mut fields) = (goal_columns::join(&mut self.columns, self.rows), Vec::new());
        for column in self.columns {
            let has_labels = matches!(
                names::meaning(&column.name),
                Some(Meaning::Action | Meaning::Episode | Meaning::Environment)
            );
            let value = if let Some(array) = &column.whole {
                array.clone()
            } else if column.has_vectors() {
                Value::List(column.values(self.rows).into())
            } else if column.is_text() && has_labels {
                tensor::from_numbers(
                    &column.categories(self.rows)?.0.iter().map(|&code| code.into()).collect::<Vec<_>>(),
                )?
            } else if !column.numbers.is_empty() {
                tensor::from_numbers(&column.numbers)?
            } else {
                continue;
            };
            fields.push((column.name, value));
        }
        for goal in goals {
            fields.push((goal.name, tensor::from_rows(&goal.values, goal.width)?));
        }
        Ok(fields)
    }
}

fn gap_or_float(number: f64) -> Value {
    if number.is_nan() { Value::None } else { Value::Float(number) }
}

impl Column {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// For a column that is filled alone, in the order of its rows.
    pub fn set(&mut self, row: usize, cell: Cell) {
        match cell {
            Cell::Gap => {}
            Cell::Number(number) => {
                self.numbers.resize(row, f64::NAN);
                self.numbers.push(number);
            }
            Cell::Text(text) => self.add_text(row, text),
            Cell::Vector(vector) => self.vectors.push((row, vector)),
        }
    }

    /// Its number or vector in each row.
    pub fn values(&self, rows: usize) -> Vec<Value> {
        let mut items: Vec<Value> = self.numbers.iter().map(|&number| gap_or_float(number)).collect();
        items.resize(rows, Value::None);
        for (row, vector) in &self.vectors {
            items[*row] = vector.clone();
        }
        items
    }

    fn add_text(&mut self, row: usize, text: &str) {
        self.text_count += 1;
        let next = self.labels.len();
        if let Some(&(_, code)) = self.texts.last().filter(|_| self.last_label == text) {
            return self.texts.push((row as u32, code));
        }
        if let Some(&code) = self.labels.get(text) {
            text.clone_into(&mut self.last_label);
            self.texts.push((row as u32, code));
        } else if next < MOST_LABELS && (text.len() <= 256 || next == 0) {
            self.labels.insert(text.into(), next as u32);
            text.clone_into(&mut self.last_label);
            self.texts.push((row as u32, next as u32));
        }
    }

    fn first_text(&self) -> &str {
        self.labels.iter().find(|(_, code)| **code == 0).map_or("", |(text, _)| text)
    }

    pub fn has_vectors(&self) -> bool {
        !self.vectors.is_empty() || self.whole.is_some()
    }

    /// Whether it is mostly text. An id such as `12e45678` can look like a number by chance.
    pub fn is_text(&self) -> bool {
        self.text_count > 0
            && self.text_count
                > self.vectors.len() + self.numbers.iter().filter(|number| !number.is_nan()).count()
    }

    /// Reads numbers and texts alike as labels: a code per row, and the label of each code.
    pub fn categories(&self, rows: usize) -> Result<(Vec<u32>, Vec<String>)> {
        if self.texts.len() < self.text_count {
            let what = format!("the number or length of the labels in {}", quoted(&self.name));
            return Err(ContainerError::over_limit(what, format!("{MOST_LABELS} of 256 bytes")).into());
        }
        let mut labels = vec![String::new(); self.labels.len()];
        for (text, &code) in &self.labels {
            labels[code as usize] = text.to_string();
        }
        let (mut code_of, mut texts) = (HashMap::new(), self.texts.iter().peekable());
        let mut codes = Vec::with_capacity(rows);
        for row in 0..rows {
            let mut code = None;
            while let Some(&(_, next)) = texts.next_if(|(at, _)| *at as usize == row) {
                code = Some(next);
            }
            let number = self.numbers.get(row).copied().filter(|number| !number.is_nan());
            let is_repeated = row > 0 && number.is_some() && number == Some(self.numbers[row - 1]);
            let code = code.or(codes.last().copied().filter(|_| is_repeated));
            codes.push(code.unwrap_or_else(|| {
                *code_of.entry(number.map(f64::to_bits)).or_insert_with(|| {
                    labels.push(number.map_or("none".into(), |number| number.to_string()));
                    labels.len() as u32 - 1
                })
            }));
        }
        Ok((codes, labels))
    }
}
