//! Takes a table apart into a [`Stretch`], and adds one to another table.

use episcope_core::protocol::{Stretch, StretchColumn};

use super::{Column, Table};
use crate::error::Result;

impl Column {
    /// Absent if it has dropped labels.
    fn into_stretch(self) -> Option<StretchColumn> {
        let mut labels = vec![String::new(); self.labels.len()];
        self.labels.iter().for_each(|(text, &code)| labels[code as usize] = text.to_string());
        let runs = self.texts.chunk_by(|a, b| (a.0 + 1, a.1) == *b);
        let runs = runs.map(|run| (run[0].0..run[0].0 + run.len() as u32, run[0].1)).collect();
        (self.texts.len() == self.text_count).then_some(StretchColumn { numbers: self.numbers, labels, runs })
    }
}

impl Table {
    /// The caller says where in which file it lies.
    pub fn into_stretch(self) -> Option<Stretch> {
        let columns = self.columns.into_iter().map(Column::into_stretch).collect::<Option<_>>()?;
        Some(Stretch { rows: self.rows, filled: self.filled, gaps: self.gaps, columns, ..Stretch::default() })
    }

    /// Does nothing if it would put text among numbers, since that may be a row of totals. Tells whether it did.
    pub fn append(&mut self, stretch: &Stretch) -> Result<bool> {
        let mut pairs = self.columns.iter().zip(&stretch.columns);
        if pairs.any(|(own, more)| !own.numbers.is_empty() && !more.runs.is_empty()) {
            return Ok(false);
        }
        self.filled += stretch.filled;
        for (index, more) in stretch.columns.iter().enumerate() {
            if !more.numbers.is_empty() {
                self.pad(index)?;
                self.columns[index].numbers.extend_from_slice(&more.numbers);
            }
            for (rows, code) in &more.runs {
                let label = &more.labels[*code as usize];
                rows.clone().for_each(|row| self.columns[index].add_text(self.rows + row as usize, label));
            }
        }
        self.gaps += stretch.gaps;
        self.rows += stretch.rows;
        self.check_cells().map(|()| true)
    }
}
