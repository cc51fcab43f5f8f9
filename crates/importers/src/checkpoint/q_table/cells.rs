//! The numbers of a table, however it nests arrays, lists, and dicts with indices or tuples of them as keys.

use episcope_containers::Value;
use episcope_policy::{Result, refusal};

const MOST_VALUES: usize = 1 << 24;
const MOST_AXES: usize = 10;
const MOST_ACTIONS: usize = 64;

pub struct Shape {
    /// The last counts the actions.
    pub lens: Vec<usize>,
    /// It has a dict, which may leave entries out.
    pub is_sparse: bool,
}

/// The player's sum, the dealer's card, the usable ace and the action, each as its own index.
pub fn is_of_blackjack(lens: &[usize], is_sparse: bool) -> bool {
    matches!(lens, [22..=32, 11, 2, 2]) || (is_sparse && matches!(lens, [13..=32, 11, 1..=2, 2]))
}

/// Adds a key's indices. JSON has keys as Python prints them: `3`, `(14, 10, False)` or `(np.int64(3), 1)`.
fn push_key(key: &Value, index: &mut Vec<usize>) -> Option<()> {
    match key {
        _ if index.len() > MOST_AXES => return None,
        Value::List(parts) if !parts.is_empty() => parts.iter().try_for_each(|part| push_key(part, index))?,
        Value::Str(text) if text.len() < 200 => {
            let words = text.split([' ', ',', '(', ')', '[', ']']);
            for word in words.filter(|word| !word.is_empty() && !word.starts_with("np.int")) {
                let truth = ["False", "True", "false", "true", "np.False_", "np.True_"]
                    .iter()
                    .position(|own| *own == word);
                index
                    .push(truth.map(|place| place % 2).or_else(|| word.trim_end_matches(".0").parse().ok())?);
            }
        }
        _ => index.push(key.as_f64().filter(|own| own.fract() == 0.0 && *own >= 0.0)? as usize),
    }
    Some(())
}

/// Shows each number or array with its index.
struct Walk<'a> {
    index: Vec<usize>,
    /// Parts of a pickle can be shared.
    budget: usize,
    has_dict: bool,
    /// The length of the lists at each depth.
    lens: [Option<usize>; MOST_AXES + 1],
    visit: &'a mut dyn FnMut(&[usize], &Value) -> Option<()>,
}

impl Walk<'_> {
    /// Whether there was a dict.
    fn over(table: &Value, visit: &mut dyn FnMut(&[usize], &Value) -> Option<()>) -> Option<bool> {
        let mut walk =
            Walk { index: Vec::new(), budget: 2 * MOST_VALUES, has_dict: false, lens: [None; _], visit };
        walk.enter(table).map(|()| walk.has_dict)
    }

    fn enter(&mut self, value: &Value) -> Option<()> {
        let (depth, size) = (self.index.len(), value.as_array().map_or(1, |array| array.count().max(1)));
        // An array that is too large for a table is still named as one.
        self.budget =
            self.budget.checked_sub(size.min(MOST_VALUES as u64) as usize).filter(|_| depth <= MOST_AXES)?;
        match value {
            Value::List(items) if *self.lens[depth].get_or_insert(items.len()) == items.len() => {
                for (position, item) in items.iter().enumerate() {
                    self.index.push(position);
                    self.enter(item)?;
                    self.index.pop();
                }
            }
            Value::Dict(pairs) => {
                self.has_dict = true;
                for (key, item) in pairs.iter() {
                    push_key(key, &mut self.index)?;
                    self.enter(item)?;
                    self.index.truncate(depth);
                }
            }
            // JSON's NaN reads as nothing.
            Value::Array(_) | Value::Float(_) | Value::Int(_) | Value::None => {
                (self.visit)(&self.index, value)?
            }
            _ => return None,
        }
        Some(())
    }
}

impl Shape {
    /// Absent unless it is rows of a few numbers. No array is read.
    pub fn of(table: &Value) -> Option<Self> {
        let (mut outer, mut inner) = (Vec::new(), None);
        let is_sparse = Walk::over(table, &mut |index, leaf| {
            let own = leaf.as_array().map_or(&[][..], |array| array.shape());
            if inner.is_none() {
                (outer, inner) = (vec![0; index.len()], Some(own.to_vec()));
            }
            outer
                .iter_mut()
                .zip(index)
                .for_each(|(len, &at): (&mut usize, _)| *len = at.saturating_add(1).max(*len));
            (outer.len() == index.len() && inner.as_deref() == Some(own)).then_some(())
        })?;
        let lens = [outer, inner?].concat();
        matches!(lens[..], [_, .., 2..=MOST_ACTIONS] if !lens.contains(&0))
            .then_some(Self { lens, is_sparse })
    }

    /// In single precision, with the greedy actions that `numpy.argmax` finds in double.
    pub fn values(&self, table: &Value) -> Result<Vec<f32>> {
        let count = self.lens.iter().fold(1usize, |count, len| count.saturating_mul(*len));
        if count > MOST_VALUES {
            return Err(refusal!("a Q-table may have at most 16,777,216 values, not {:?}", self.lens));
        }
        let (mut values, mut failure) = (vec![0.0; count], None);
        Walk::over(table, &mut |index, leaf| {
            let first = index.iter().zip(&self.lens).fold(0, |first, (at, len)| first * len + at);
            match leaf.as_array().map(|array| array.to_f64()) {
                Some(Ok(own)) => values[first * own.len()..][..own.len()].copy_from_slice(&own),
                Some(Err(error)) => failure = Some(error),
                None => values[first] = leaf.as_f64().unwrap_or(f64::NAN),
            }
            Some(())
        });
        failure.map_or(Ok(()), Err)?;
        if values.iter().any(|value| value.is_nan()) {
            return Err(refusal!("the Q-table has gaps or NaN values; training may have diverged"));
        }
        let mut narrowed = Vec::with_capacity(count);
        for row in values.chunks_exact(self.lens[self.lens.len() - 1]) {
            // An infinite value masks an action.
            let narrow = |value: f64| value.clamp(-1e38, 1e38) as f32;
            let best = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let below = narrow(best).next_down();
            narrowed
                .extend(row.iter().map(|&own| if own < best { narrow(own).min(below) } else { narrow(own) }));
        }
        Ok(narrowed)
    }
}
