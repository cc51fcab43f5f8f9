//! Moves values between the lanes and a tile, which has a row for each element and a column for each episode.

#[inline(always)]
pub(crate) fn to_columns(rows: &[f32], lanes: &[usize], tile: &mut [f32], columns: usize) {
    let width = tile.len() / columns;
    for (column, lane) in lanes.iter().take(columns).enumerate() {
        let row = &rows[lane * width..][..width];
        tile.chunks_exact_mut(columns).zip(row).for_each(|(values, value)| values[column] = *value);
    }
}

#[inline(always)]
pub(crate) fn to_rows(tile: &[f32], rows: &mut [f32], lanes: &[usize], columns: usize) {
    let width = tile.len() / columns;
    for (column, lane) in lanes.iter().take(columns).enumerate() {
        let row = &mut rows[lane * width..][..width];
        tile.chunks_exact(columns).zip(row).for_each(|(values, value)| *value = values[column]);
    }
}

/// Every lane's recurrent state, kept as tiles so that a tile of neighbours is a plain copy.
pub(crate) struct States {
    values: Vec<f32>,
    len: usize,
    columns: usize,
}

impl States {
    pub fn new(len: usize, lanes: usize, columns: usize) -> Self {
        Self { values: vec![0.0; lanes.next_multiple_of(columns) * len], len, columns }
    }

    #[inline(always)]
    pub fn of(&mut self, lane: usize) -> impl Iterator<Item = &mut f32> {
        let column = lane % self.columns;
        let tile = &mut self.values[(lane - column) * self.len..][..self.len * self.columns];
        tile.chunks_exact_mut(self.columns).map(move |values| &mut values[column])
    }

    /// `lanes` are in rising order.
    #[inline(always)]
    fn whole_tile(&mut self, lanes: &[usize], columns: usize) -> Option<&mut [f32]> {
        let is_whole =
            lanes[0].is_multiple_of(columns) && lanes.get(columns - 1) == Some(&(lanes[0] + columns - 1));
        is_whole.then(|| &mut self.values[lanes[0] * self.len..][..self.len * columns])
    }

    #[inline(always)]
    pub fn load(&mut self, lanes: &[usize], tile: &mut [f32], columns: usize) {
        if let Some(own) = self.whole_tile(lanes, columns) {
            return tile.copy_from_slice(own);
        }
        for (column, &lane) in lanes.iter().enumerate() {
            tile.chunks_exact_mut(columns).zip(self.of(lane)).for_each(|(values, own)| values[column] = *own);
        }
    }

    #[inline(always)]
    pub fn store(&mut self, lanes: &[usize], tile: &[f32], columns: usize) {
        if let Some(own) = self.whole_tile(lanes, columns) {
            return own.copy_from_slice(tile);
        }
        for (column, &lane) in lanes.iter().enumerate() {
            tile.chunks_exact(columns).zip(self.of(lane)).for_each(|(values, own)| *own = values[column]);
        }
    }
}
