//! Which columns of a table are printed, and how.

use std::cmp::Ordering;

use episcope_core::text::natural_order;

use super::{Cell, Table};
use crate::style::ARTICLE_WIDTH;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sort {
    /// A column's title.
    pub column: String,
    pub descending: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableStyle {
    /// The titles of the columns that are left out.
    pub hidden: Vec<String>,
    pub intervals: bool,
    pub bold_best: bool,
    pub sort: Option<Sort>,
    /// The most that LaTeX may take, in TeX's points.
    pub width: f64,
}

impl Default for TableStyle {
    fn default() -> Self {
        Self { hidden: Vec::new(), intervals: true, bold_best: true, sort: None, width: ARTICLE_WIDTH }
    }
}

impl Table {
    /// The rows' positions in sorted order. Equal rows keep theirs, and empty cells come last either way.
    pub fn order(&self, sort: Option<&Sort>) -> Vec<usize> {
        let column = sort.and_then(|sort| self.header.iter().position(|title| *title == sort.column));
        let Some((sort, column)) = sort.zip(column) else { return (0..self.rows.len()).collect() };
        let directed = |order: Ordering| if sort.descending { order.reverse() } else { order };
        let compare = |a: &Cell, b: &Cell| match (a.plain(), b.plain(), a.value().partial_cmp(&b.value())) {
            (Cell::Text(a), Cell::Text(b), _) => directed(natural_order(a, b)),
            (.., Some(order)) => directed(order),
            _ => a.value().is_nan().cmp(&b.value().is_nan()),
        };
        // By insertion, since each use of the library's sort adds kilobytes to the first download.
        let mut order: Vec<usize> = Vec::new();
        for (index, row) in self.rows.iter().enumerate() {
            let place =
                order.partition_point(|&other| compare(&self.rows[other][column], &row[column]).is_le());
            order.insert(place, index);
        }
        order
    }

    /// Columns without a value are left out too.
    pub fn styled(&self, style: &TableStyle) -> Self {
        let is_printed = |&column: &usize| {
            !style.hidden.contains(&self.header[column])
                && self.has(column, |cell| !cell.shown().0.is_empty())
        };
        let columns: Vec<_> = (0..self.header.len()).filter(is_printed).collect();
        let cell = |cell: &Cell| {
            let plain = match cell.plain() {
                &Cell::Estimate(value, _, decimals) if !style.intervals => Cell::Number(value, decimals),
                plain => plain.clone(),
            };
            if style.bold_best && matches!(cell, Cell::Best(_)) { Cell::Best(Box::new(plain)) } else { plain }
        };
        let row = |index: usize| columns.iter().map(|&column| cell(&self.rows[index][column])).collect();
        Self {
            header: columns.iter().map(|&column| self.header[column].clone()).collect(),
            rows: self.order(style.sort.as_ref()).into_iter().map(row).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_sort_by_value_or_as_people_order_names() {
        let rows = [("run_10", 2.0), ("run_2", f64::NAN), ("run_1", 10.0), ("run_3", 2.0)]
            .map(|(name, mean)| vec![Cell::Text(name.into()), Cell::Number(mean, 0)]);
        let table = Table { header: vec!["Run".into(), "Mean".into()], rows: rows.into() };
        let order = |column: &str, descending| table.order(Some(&Sort { column: column.into(), descending }));
        assert_eq!(order("Run", false), [2, 1, 3, 0]);
        assert_eq!(order("Mean", false), [0, 3, 2, 1]);
        assert_eq!(order("Mean", true), [2, 0, 3, 1]);
        assert_eq!(order("Gone", true), [0, 1, 2, 3]);
    }
}
