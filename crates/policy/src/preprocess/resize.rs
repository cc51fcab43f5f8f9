//! Resizing by area, rounded to whole levels: OpenCV's `INTER_AREA`.

/// A new row or column, an old one, and the share of the new one that it covers.
type Tap = (usize, usize, f32);

#[derive(Default)]
pub struct Resizer {
    /// The old and new height and width that the taps are for, and the colours.
    sizes: ([usize; 2], [usize; 2], usize),
    rows: Vec<Tap>,
    /// Between single values, so that colours need no loop of their own.
    columns: Vec<Tap>,
    shortened: Vec<f32>,
    result: Vec<f32>,
}

fn taps(old: usize, new: usize) -> impl Iterator<Item = Tap> {
    (0..new).flat_map(move |to| {
        let (start, end) = (to * old, (to + 1) * old);
        let overlap = move |from: usize| end.min((from + 1) * new) - start.max(from * new);
        (start / new..end.div_ceil(new)).map(move |from| (to, from, overlap(from) as f32 / old as f32))
    })
}

impl Resizer {
    #[inline]
    pub fn resize<'a>(&'a mut self, levels: &'a [f32], old: [usize; 2], new: [usize; 2]) -> &'a [f32] {
        if old == new {
            return levels;
        }
        let colours = levels.len() / (old[0] * old[1]);
        if self.sizes != (old, new, colours) {
            self.sizes = (old, new, colours);
            self.rows = taps(old[0], new[0]).collect();
            let each_colour = |(to, from, share): Tap| {
                (0..colours).map(move |colour| (to * colours + colour, from * colours + colour, share))
            };
            self.columns = taps(old[1], new[1]).flat_map(each_colour).collect();
        }
        let (old_len, new_len) = (old[1] * colours, new[1] * colours);
        self.shortened.clear();
        self.shortened.resize(new[0] * old_len, 0.0);
        for &(to, from, share) in &self.rows {
            let pairs = self.shortened[to * old_len..].iter_mut().zip(&levels[from * old_len..][..old_len]);
            pairs.for_each(|(sum, level)| *sum += share * level);
        }
        self.result.clear();
        self.result.resize(new[0] * new_len, 0.0);
        for (sums, row) in self.result.chunks_exact_mut(new_len).zip(self.shortened.chunks_exact(old_len)) {
            self.columns.iter().for_each(|&(to, from, share)| sums[to] += share * row[from]);
        }
        // Adding 2²³ leaves no room for a fraction, and so rounds to even. Only when halving does OpenCV round up.
        const WHOLE: f32 = 8_388_608.0;
        let nudge = if old == new.map(|side| 2 * side) { 0.125 } else { 0.0 };
        self.result.iter_mut().for_each(|sum| *sum = *sum + nudge + WHOLE - WHOLE);
        &self.result
    }
}
