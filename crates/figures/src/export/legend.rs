//! A panel's legend and explanation, wrapped to its width.

use plotters::style::text_anchor::HPos;

use crate::lettering::{text_width, wrapped};
use crate::pen::{Pen, Type};
use crate::{Colour, Figure, Glyph};

const ROW: f64 = 14.0;
/// Before a name, and after it.
const GLYPH: f64 = 25.0;
const GAP: f64 = 10.0;
const LINES_OF_A_NAME: usize = 3;
/// An explanation is set smaller, by this much.
const SMALL: f64 = 0.88;

/// One line of a name, with the glyph if it is the first.
struct Piece {
    key: Option<(Colour, Glyph)>,
    text: String,
    left: f64,
    row: usize,
}

#[derive(Default)]
pub(super) struct Legend {
    pieces: Vec<Piece>,
    explanation: Vec<String>,
    width: f64,
}

impl Legend {
    /// Names that find no room within `most_height` are counted instead.
    pub fn new(figure: &Figure, explanation: &str, width: f64, most_height: f64) -> Self {
        let explanation = wrapped(explanation, width / SMALL, 4);
        let most_rows = ((most_height / ROW) as usize).saturating_sub(explanation.len()).max(2);
        let (entries, mut pieces) = (figure.legend(), Vec::<Piece>::new());
        let (mut left, mut row) = (0.0, 0);
        for (index, &(name, colour, glyph)) in entries.iter().enumerate() {
            let lines = wrapped(name, width - GLYPH, LINES_OF_A_NAME);
            let extent = if lines.len() > 1 { width } else { GLYPH + text_width(name).min(width - GLYPH) };
            if left > 0.0 && left + extent > width {
                (left, row) = (0.0, row + 1);
            }
            if row + lines.len() > most_rows {
                let last_row = row.min(most_rows - 1);
                let dropped =
                    pieces.iter().filter(|piece| piece.row >= last_row && piece.key.is_some()).count();
                pieces.retain(|piece| piece.row < last_row);
                let text = format!("and {} more", entries.len() - index + dropped);
                pieces.push(Piece { key: None, text, left: 0.0, row: last_row });
                break;
            }
            for (line, text) in lines.into_iter().enumerate() {
                row += usize::from(line > 0);
                pieces.push(Piece { key: (line == 0).then_some((colour, glyph)), text, left, row });
            }
            left += extent + GAP;
        }
        Self { pieces, explanation, width }
    }

    fn rows(&self) -> usize {
        self.pieces.last().map_or(0, |piece| piece.row + 1)
    }

    pub fn height(&self) -> f64 {
        ROW * (self.rows() + self.explanation.len()) as f64
    }

    /// Centred on `middle`, as far as its width allows.
    pub fn draw(&self, pen: &mut Pen, middle: f64, top: f64) {
        let (colour, centre_of) = (pen.theme.text, |row: usize| top + (row as f64 + 0.6) * ROW);
        let start = |extent: f64| (middle - extent / 2.0).min(self.width - extent).max(0.0);
        let ends = self.pieces.iter().map(|piece| piece.left + GLYPH + text_width(&piece.text));
        let shift = start(ends.fold(0.0, f64::max));
        for Piece { key, text, left, row } in &self.pieces {
            let (x, y) = (shift + left, centre_of(*row));
            match key.map(|(colour, glyph)| (pen.theme.colour(colour).into(), glyph)) {
                Some((ink, Glyph::Symbol(symbol))) => pen.symbol(symbol, (x + GLYPH - 9.0, y), ink),
                Some((ink, Glyph::Line(stroke))) => {
                    pen.line(&[(x, y), (x + GLYPH - 5.0, y)], stroke, ink, 1.5)
                }
                None => {}
            }
            pen.text(text, (x + GLYPH, y), HPos::Left, colour);
        }
        let usual = Type::new(HPos::Center, pen.theme.muted);
        let extent = self.explanation.iter().map(|line| text_width(line) * SMALL).fold(0.0, f64::max);
        for (row, line) in (self.rows()..).zip(&self.explanation) {
            let at = (start(extent) + extent / 2.0, centre_of(row));
            pen.styled_text(line, at, Type { size: usual.size * SMALL, ..usual });
        }
    }
}
