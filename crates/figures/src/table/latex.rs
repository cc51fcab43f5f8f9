//! A `tabular` that needs no package and fits a given width. Long text wraps, and a table that is still too wide
//! or too long for a page goes on in further ones, which repeat its names and titles.

use super::latex_text::{Letter, letter};
use super::{Cell, Table};
use crate::style::ARTICLE_WIDTH;

/// In points. A table is not made narrower.
pub const NARROWEST_PAGE: f64 = 200.0;
/// An em of `\small`, for each 345 points of an article's width, in the largest of its three sizes.
const EM_POINTS: f64 = 9.7;
/// Between two columns. All widths are in ems.
const GAP: f64 = 1.0;
/// A column is not wrapped to less, unless the page is narrow.
const NARROWEST: f64 = 11.0;
const BOLD_WIDENING: f64 = 1.16;
const LINES_PER_PAGE: usize = 30;
/// A longer text is cut short, so that its row fits a page.
const WIDEST_TEXT: f64 = 130.0;

/// A cell's words.
struct Words(Vec<Vec<Letter>>);

fn width_of(word: &[Letter]) -> f64 {
    word.iter().map(|letter| letter.width).sum()
}

impl Words {
    fn of_text(text: &str) -> Self {
        let (mut words, mut word, mut width, mut previous) = (Vec::new(), Vec::new(), 0.0, ' ');
        for character in text.chars() {
            let mut own = letter(if width > WIDEST_TEXT { '…' } else { character });
            // TeX would join two of these into a dash or a quotation mark.
            if character == previous && "-',".contains(character) {
                own.tex.insert_str(0, "{}");
            }
            let is_last = width > WIDEST_TEXT;
            (width, previous) = (width + own.width, character);
            if own.tex == " " {
                words.push(std::mem::take(&mut word))
            } else {
                word.push(own)
            }
            if is_last {
                break;
            }
        }
        words.push(word);
        words.retain(|word| !word.is_empty());
        Self(words)
    }

    fn of(cell: &Cell) -> Self {
        let (value, interval) = cell.shown();
        let mut words = match cell.plain() {
            Cell::Text(_) => Self::of_text(&value),
            _ => Self((value + &interval).split_whitespace().map(|word| vec![number(word)]).collect()),
        };
        let bold = match cell {
            Cell::Best(_) if interval.is_empty() => &mut words.0[..],
            Cell::Best(_) => &mut words.0[..1],
            _ => &mut [],
        };
        for Letter { tex, width } in bold.iter_mut().flatten() {
            (*tex, *width) = (format!("\\textbf{{\\boldmath {tex}}}"), *width * BOLD_WIDENING);
        }
        words
    }

    fn width(&self) -> f64 {
        self.0.iter().map(|word| width_of(word) + 0.45).sum::<f64>() - 0.45
    }

    fn longest(&self) -> f64 {
        self.0.iter().map(|word| width_of(word)).fold(0.0, f64::max)
    }

    /// Its LaTeX in a column of this width, and at least the number of its lines.
    fn set(&self, room: f64, is_numeric: bool) -> (String, usize) {
        let word = |word: &Vec<Letter>| {
            let joint = |letters: &[Letter]| if width_of(letters) > room { "\\allowbreak{}" } else { "" };
            let piece = |letters: &[Letter]| {
                letters.iter().map(|letter| letter.tex.as_str()).collect::<Vec<_>>().join(joint(letters))
            };
            let pieces = word.split_inclusive(|letter| ["-", "\\_", "/"].contains(&letter.tex.as_str()));
            pieces.map(piece).collect::<Vec<_>>().join(joint(word))
        };
        let text = self.0.iter().map(word).collect::<Vec<_>>().join(" ");
        if self.width() <= room {
            return (text, 1);
        }
        let side = if is_numeric { "raggedleft" } else { "raggedright" };
        let lines = (2.0 * self.width() / room).ceil() as usize;
        (format!("\\parbox[t]{{{:.2}em}}{{\\{side} {text}\\strut}}", room + 0.005), lines)
    }
}

/// One number, with any bracket or comma beside it.
fn number(word: &str) -> Letter {
    let digits = word.trim_matches(['(', ')', ',']);
    let (before, after) = word.split_once(digits).unwrap_or_default();
    let (formula, more) = match digits.split_once('e') {
        Some((mantissa, power)) => (format!("{mantissa}{{\\times}}10^{{{power}}}"), 1.5),
        None => (digits.replace("inf", "\\infty"), 0.0),
    };
    let width = word.chars().map(|digit| if digit == '-' { 0.78 } else { letter(digit).width });
    Letter { tex: format!("{before}${formula}${after}"), width: width.sum::<f64>() + more }
}

struct Column {
    title: Words,
    cells: Vec<Words>,
    is_numeric: bool,
}

impl Column {
    /// With text wrapped at `limit`, and the title over as many lines as it has words. No number is broken.
    fn width(&self, limit: f64) -> f64 {
        let widest = |width: fn(&Words) -> f64| self.cells.iter().map(width).fold(0.0, f64::max);
        let title = if limit.is_finite() {
            self.title.longest().max(self.title.width() / 3.0)
        } else {
            self.title.width()
        };
        let unbroken = self.cells.iter().flat_map(|cell| cell.0.iter().flatten()).map(|letter| letter.width);
        unbroken.fold(widest(Words::width).max(title).min(limit), f64::max)
    }
}

impl Table {
    /// For the text of an `article`.
    pub fn latex(&self) -> String {
        self.latex_within(ARTICLE_WIDTH)
    }

    /// `points` are TeX's, as `\the\linewidth` prints them.
    pub fn latex_within(&self, points: f64) -> String {
        let room = points.clamp(NARROWEST_PAGE, 5_000.0) / EM_POINTS + GAP;
        let column = |index: usize| Column {
            title: Words::of_text(&self.shown_title(index)),
            cells: self.rows.iter().map(|row| Words::of(&row[index])).collect(),
            is_numeric: self.is_numeric(index),
        };
        let columns: Vec<_> = (0..self.header.len()).map(column).collect();
        let total = |widths: &[f64]| widths.iter().map(|width| width + GAP).sum::<f64>();
        let within = |limit: f64| columns.iter().map(|column| column.width(limit)).collect::<Vec<_>>();
        let narrowest = NARROWEST.min(room / 3.0 - GAP);
        let limits = (narrowest as usize + 1..room as usize).rev().map(|limit| limit as f64);
        let mut choices = std::iter::once(f64::INFINITY).chain(limits).map(within);
        let widths = choices.find(|widths| total(widths) <= room).unwrap_or_else(|| within(narrowest));

        let names = columns.iter().take(2).take_while(|column| !column.is_numeric).count();
        let mut parts: Vec<Vec<usize>> = vec![(0..names).collect()];
        let mut used = total(&widths[..names]);
        for (index, width) in widths.iter().enumerate().skip(names) {
            if used + width + GAP > room + 1e-9 && index > names {
                parts.push((0..names).collect());
                used = total(&widths[..names]);
            }
            parts.last_mut().into_iter().for_each(|part| part.push(index));
            used += width + GAP;
        }
        let part = |part: &Vec<usize>| {
            tabulars(&part.iter().map(|&index| (&columns[index], widths[index])).collect::<Vec<_>>())
        };
        let tabulars: Vec<_> = parts.iter().filter(|part| !part.is_empty()).flat_map(part).collect();
        format!(
            "{{\\small\\setlength{{\\tabcolsep}}{{{}em}}\\renewcommand{{\\arraystretch}}{{1.15}}%\n{}\\par}}\n",
            GAP / 2.0,
            tabulars.join("\\par\\medskip\n")
        )
    }
}

/// One for each page that the rows need.
fn tabulars(columns: &[(&Column, f64)]) -> Vec<String> {
    let line = |words: &dyn Fn(&Column) -> &Words| {
        let set = columns.iter().map(|(column, width)| words(column).set(*width, column.is_numeric));
        let (cells, lines): (Vec<_>, Vec<_>) = set.unzip();
        (format!("{} \\\\\n", cells.join(" & ")), lines.into_iter().max().unwrap_or(1))
    };
    let (titles, title_lines) = line(&|column| &column.title);
    let (mut pages, mut page, mut used) = (Vec::new(), String::new(), title_lines);
    for (row, lines) in (0..columns[0].0.cells.len()).map(|row| line(&|column| &column.cells[row])) {
        if used + lines > LINES_PER_PAGE && !page.is_empty() {
            pages.push(std::mem::take(&mut page));
            used = title_lines;
        }
        page += &row;
        used += lines;
    }
    pages.push(page);
    let sides: String = columns.iter().map(|(column, _)| if column.is_numeric { 'r' } else { 'l' }).collect();
    let tabular = |rows: &String| {
        format!(
            "\\noindent\\begin{{tabular}}{{@{{}}{sides}@{{}}}}\n\\hline\n{titles}\\hline\n{rows}\\hline\n\\end{{tabular}}"
        )
    };
    pages.iter().map(tabular).collect()
}
