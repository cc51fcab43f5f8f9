//! What a training script printed, such as `Episode 3, Reward: 21`. Each kind of line makes a table.

mod line;
mod tokens;

use std::collections::HashMap;
use std::io::BufRead;

use episcope_containers::ContainerError;
use episcope_containers::blob::Blob;
use episcope_core::text::file_name;

use self::line::{Line, counter_rank, is_among, is_of_evaluation};
use super::decode;
use crate::error::Result;
use crate::notes::Notes;
use crate::table::{Cell, Table};
use crate::{logs, names};

/// Code, prose and settings also have labelled numbers.
const OTHER_EXTENSIONS: &str = "cfg html ini ipynb js md mtl obj py rst sh stl tex toml urdf xml yaml yml";
const LINES_SAMPLED: usize = 2_000;
/// So many rows of bare numbers make a file a table.
const MOST_BARE_LINES: usize = 50;
const LONGEST_LINE: usize = 2_000;
const MOST_KINDS: usize = 2_000;
/// Lines in an unknown language must be this many, and count up.
const FEWEST_UNKNOWN_LINES: usize = 5;

/// The lines that have the same marks and the same counter.
#[derive(Default)]
struct Kind {
    marks: Vec<String>,
    table: Table,
    /// How many numbers the last row has.
    width: usize,
    has_counter: bool,
    lines_with_strays: usize,
}

#[derive(Default)]
struct Reader {
    has_decimal_commas: bool,
    kinds: Vec<Kind>,
    position_of: HashMap<String, usize>,
    lines: usize,
    /// The last counter, with the marks of its line. Lines that have none are counted by it.
    current: Option<((String, f64), Vec<String>)>,
    /// From a line such as `Seed 3`.
    seed: Option<(String, f64)>,
    /// Whether the last remark was one such as `Testing the agent`.
    is_test_announced: bool,
    /// While a test numbers its episodes anew, the number that training had reached.
    paused_at: Option<f64>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Likeness {
    None,
    /// Some numbers have no label, so it may be a table with words in it.
    Partial,
    Full,
}

pub(super) fn likeness(path: &str, head: &[u8]) -> Likeness {
    if file_name(path).rsplit_once('.').is_some_and(|(_, extension)| is_among(OTHER_EXTENSIONS, extension)) {
        return Likeness::None;
    }
    let head = decode(head);
    let lines = || head.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).take(LINES_SAMPLED);
    let is_bare = |line: &&str| !line.contains(|letter: char| letter.is_alphabetic() && letter != 'e');
    let bare =
        lines().take(2 * MOST_BARE_LINES).filter(is_bare).filter(|line| line.contains(char::is_numeric));
    if bare.count() > MOST_BARE_LINES {
        return Likeness::None;
    }
    let mut reader = Reader::new(&head);
    let is_read = lines().all(|line| reader.add(line, true).is_ok());
    match reader.main().filter(|_| is_read).map(|position| &reader.kinds[position]) {
        Some(main) if main.lines_with_strays * 10 <= main.table.rows => Likeness::Full,
        Some(_) => Likeness::Partial,
        None => Likeness::None,
    }
}

/// The main table comes first. A name that an earlier table has is told apart by the marks of its lines.
pub(super) fn read(text: &Blob, head: &[u8], notes: &mut Notes) -> Result<Vec<Table>> {
    let (mut reader, mut source, mut bytes) = (Reader::new(&decode(head)), text.reader(), Vec::new());
    while source.read_until(b'\n', &mut bytes).map_err(ContainerError::from)? > 0 {
        let line = decode(&bytes);
        let mut drawn = line.split('\r').filter(|text| !text.trim().is_empty()).peekable();
        let mut last = "";
        while let Some(text) = drawn.next().map(str::trim_end) {
            // A line that is overwritten in place is often printed again, to stay.
            if std::mem::replace(&mut last, text) != text {
                reader.add(text, drawn.peek().is_some() || line.ends_with(['\n', '\r']))?;
            }
        }
        bytes.clear();
    }
    let main =
        reader.main().or_else(|| (0..reader.kinds.len()).max_by_key(|&at| reader.kinds[at].table.rows));
    let Reader { mut kinds, lines, .. } = reader;
    let Some(main) = main.map(|position| kinds.remove(position)) else { return Ok(Vec::new()) };
    // A line that holds only a counter has been used by those below it.
    let counting: usize =
        kinds.iter().filter(|kind| kind.series().next().is_none()).map(|kind| kind.table.rows).sum();
    kinds.retain(|kind| kind.table.rows > 1 && kind.series().any(is_of_training));
    kinds.insert(0, main);
    let used: usize = kinds.iter().map(|kind| kind.table.rows).sum();
    (used + counting..lines).for_each(|_| notes.skip("line", "unlike the others", None));
    (0..kinds.iter().map(|kind| kind.lines_with_strays).sum())
        .for_each(|_: usize| notes.skip("number", "with no label", None));
    tell_apart(&mut kinds);
    kinds.into_iter().map(|kind| kind.table.finish()).collect()
}

fn is_of_training(name: &str) -> bool {
    logs::return_rank(name).is_some()
        || names::is_of_training(name)
        || names::words(name).any(|word| is_among("sps fps success entropy kl mean eval evaluation", &word))
}

fn tell_apart(kinds: &mut [Kind]) {
    let (usual, mut taken) = (kinds[0].marks.clone(), std::collections::HashSet::new());
    for (position, kind) in kinds.iter_mut().enumerate() {
        let own: Vec<_> =
            kind.marks.iter().filter(|mark| !usual.contains(mark)).map(String::as_str).collect();
        let own = if own.is_empty() { format!("lines of kind {}", position + 1) } else { own.join(" ") };
        for column in kind.table.columns.iter_mut().skip(usize::from(kind.has_counter)) {
            if !is_seed(&column.name) && !taken.insert(column.name.clone()) {
                column.name = format!("{} ({own})", column.name);
                if !taken.insert(column.name.clone()) {
                    column.name = format!("{} {}", column.name, position + 1);
                }
            }
        }
    }
}

fn is_seed(name: &str) -> bool {
    is_among("seed run trial", name)
}

fn is_step(name: &str) -> bool {
    is_among("step timestep", name)
}

impl Kind {
    fn series(&self) -> impl Iterator<Item = &str> {
        let names = self.table.columns.iter().map(|column| column.name.as_str());
        names.skip(usize::from(self.has_counter)).filter(|name| !is_seed(name))
    }

    fn has_return(&self) -> bool {
        self.series().any(|name| logs::return_rank(name).is_some() || name == "length")
    }

    fn counts_up(&self) -> bool {
        let first = self.table.columns.first().map_or(&[][..], |column| &column.numbers);
        first.iter().all(|number| number.fract() == 0.0) && first.is_sorted_by(|a, b| a < b)
    }
}

impl Reader {
    fn new(head: &str) -> Self {
        let is_fraction = |mark: u8, window: &[u8]| {
            window[0].is_ascii_digit() && window[1] == mark && window[2].is_ascii_digit()
        };
        let is_no_thousand =
            |window: &[u8]| is_fraction(b',', window) && !window[3..].iter().all(u8::is_ascii_digit);
        let has_decimal_commas = head.as_bytes().windows(5).any(is_no_thousand)
            && !head.as_bytes().windows(3).any(|window| is_fraction(b'.', window));
        Self { has_decimal_commas, ..Self::default() }
    }

    /// The kind that makes the text a log, if any does. One that is printed at each step has more rows, but says less.
    fn main(&self) -> Option<usize> {
        let is_log =
            |kind: &Kind| match (kind.has_return(), kind.has_counter && kind.series().next().is_some()) {
                (true, true) => kind.table.rows > 1 || self.lines == 1,
                (true, false) => kind.table.rows > 2,
                (false, true) => kind.table.rows > 2 && kind.table.rows * 10 > self.lines,
                (false, false) => {
                    let is_most = kind.table.rows >= FEWEST_UNKNOWN_LINES && kind.table.rows * 2 > self.lines;
                    is_most && kind.table.columns.len() > 1 && kind.counts_up()
                }
            };
        let logs = self.kinds.iter().enumerate().rev().filter(|(_, kind)| is_log(kind));
        let is_by_step = |kind: &Kind| {
            kind.table.columns.iter().any(|column| is_step(&column.name) && !column.numbers.is_sorted())
        };
        let rank = |kind: &Kind| {
            (kind.has_return(), !is_of_evaluation(&kind.marks), !is_by_step(kind), kind.table.rows)
        };
        logs.max_by_key(|(_, kind)| rank(kind)).map(|(position, _)| position)
    }

    fn add(&mut self, text: &str, is_ended: bool) -> Result<()> {
        self.lines += 1;
        if text.len() > LONGEST_LINE {
            return Ok(());
        }
        let mut line = line::parse(&tokens::tokens(&tokens::plain(text), self.has_decimal_commas));
        match (&line.counter, &line.numbers[..]) {
            (None, []) if line.marks.is_empty() => self.lines -= usize::from(line.strays == 0),
            (None, []) => self.is_test_announced = is_of_evaluation(&line.marks),
            (None, [(name, seed)]) if name.rsplit(' ').next().is_some_and(is_seed) => {
                self.seed = name.rsplit(' ').next().map(|name| (name.to_lowercase(), *seed));
                (self.current, self.paused_at, self.lines) = (None, None, self.lines - 1);
            }
            _ => {
                let is_counted_above = self.place(&mut line);
                return self.add_row(line, is_counted_above, is_ended);
            }
        }
        Ok(())
    }

    /// Settles a line's counter and marks by the lines above it. Tells whether the counter is one of theirs.
    fn place(&mut self, line: &mut Line) -> bool {
        let counts_rounds = |(name, _): &(String, f64)| counter_rank(name) < Some(2);
        let is_within_round = self.current.as_ref().is_some_and(|(counter, _)| counts_rounds(counter));
        if let Some((name, _)) = line.counter.as_ref().filter(|own| is_within_round && !counts_rounds(own)) {
            // Below `Episode 3`, `Steps: 21` is that episode's length, but `Step 1, Reward: 1` is one of its steps.
            if !name.ends_with('s') && !line.numbers.is_empty() {
                return false;
            }
            line.numbers.splice(..0, line.counter.take());
        }
        let Some(counter) = line.counter.clone() else {
            if let Some((counter, marks)) = self.current.clone() {
                line.counter = Some(counter);
                line.marks.splice(..0, marks);
            }
            return true;
        };
        if let Some(((_, last), _)) = self.current.as_ref().filter(|((name, _), _)| *name == counter.0) {
            match self.paused_at {
                None if self.is_test_announced && counter.1 < *last => self.paused_at = Some(*last),
                Some(paused) if counter.1 > paused.max(last + 1.0) => self.paused_at = None,
                Some(_) if counter.1 < *last && !self.is_test_announced => self.paused_at = None,
                _ => {}
            }
        }
        self.is_test_announced = false;
        if self.paused_at.is_some() && !is_of_evaluation(&line.marks) {
            line.marks.push("test".into());
        }
        self.current = Some((counter, line.marks.clone()));
        false
    }

    fn add_row(&mut self, line: Line, is_counted_above: bool, is_ended: bool) -> Result<()> {
        let Line { counter, mut numbers, marks, strays } = line;
        let mut key = marks.clone();
        key.extend(counter.iter().map(|(name, _)| name.clone()));
        key.extend(numbers.first().filter(|_| is_counted_above).map(|(name, _)| name.clone()));
        key.extend(numbers.iter().map(|(name, _)| name).filter(|name| is_step(name)).cloned());
        let key = key.join("\n").to_lowercase();
        if self.kinds.len() == MOST_KINDS && !self.position_of.contains_key(&key) {
            return Ok(());
        }
        let position = *self.position_of.entry(key).or_insert(self.kinds.len());
        if position == self.kinds.len() {
            self.kinds.push(Kind { marks, has_counter: counter.is_some(), ..Kind::default() });
        }
        let kind = &mut self.kinds[position];
        let has_seed = numbers.iter().any(|(name, _)| is_seed(name));
        numbers.extend(self.seed.clone().filter(|_| !has_seed));
        numbers.splice(..0, counter);
        if !is_ended && numbers.len() < kind.width {
            return Ok(());
        }
        kind.lines_with_strays += usize::from(strays > 0);
        let mut filled = Vec::new();
        for (name, number) in &numbers {
            let known =
                kind.table.columns.iter().take(64).position(|column| column.name.eq_ignore_ascii_case(name));
            let column = known.map_or_else(|| kind.table.column(name), Ok)?;
            if !filled.contains(&column) {
                filled.push(column);
                kind.table.set(column, Cell::Number(*number))?;
            }
        }
        kind.width = numbers.len();
        kind.table.end_row()
    }
}
