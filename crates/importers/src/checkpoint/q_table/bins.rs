//! How the user's code turned an observation into a table's indices, which no file says.

use episcope_core::setting::Form;
use episcope_policy::table::Binning;
use episcope_policy::{Result, refusal};

pub const OPTION: &str = "bins";
const MOST_BINS: f64 = 100_000.0;
const RULES: &str = "one rule for each number of the observation, parted by ';': floor(LOW,HIGH,N) for N equal bins; round(LOW,HIGH,N) for the nearest of N points; linspace(LOW,HIGH,N) or edges(A,B,…) for np.digitize, with -1 after it if you subtracted 1; or skip";

fn parse(rule: &str) -> Option<Binning> {
    if rule == "skip" {
        return Some(Binning::Skip);
    }
    let (rule, shift) = rule.strip_suffix("-1").map_or((rule, 0), |rule| (rule, 1));
    let (name, numbers) = rule.strip_suffix(')')?.split_once('(')?;
    let numbers = numbers.trim_matches(['[', ']']).split(',').map(|number| number.parse().ok());
    let numbers: Vec<f64> = numbers.collect::<Option<_>>()?;
    if name == "edges" {
        let rises = numbers.windows(2).all(|pair| pair[0] < pair[1]) && !numbers[0].is_nan();
        return rises.then_some(Binning::Digitize { edges: numbers, shift });
    }
    let [low, high, count] = numbers[..] else { return None };
    let is_sound =
        low < high && (high - low).is_finite() && count.fract() == 0.0 && (1.0..=MOST_BINS).contains(&count);
    let count = is_sound.then_some(count as usize)?;
    match (name.trim_start_matches("np."), shift) {
        ("floor", 0) => Some(Binning::Floor { low, high, count }),
        ("round", 0) => Some(Binning::Round { low, high, count }),
        ("linspace", _) => {
            // As NumPy rounds them, since a start at rest may lie on an edge.
            let step = (high - low) / (count - 1).max(1) as f64;
            let edge =
                |index: usize| if index > 0 && index == count - 1 { high } else { index as f64 * step + low };
            Some(Binning::Digitize { edges: (0..count).map(edge).collect(), shift })
        }
        _ => None,
    }
}

/// The rule for each number of the observation, with the length of its axis.
pub fn ask(lens: &[usize], is_sparse: bool, form: &mut Form) -> Result<Vec<(Binning, usize)>> {
    let answer = form.text(OPTION, "Bins", None);
    form.because(RULES);
    let Some(answer) = answer else {
        form.question(&format!(
            "The table has {} axes of bins, and its file does not say where they lie. Give {RULES}. An example is floor(-1.2,0.6,20); floor(-0.07,0.07,20). What were they?",
            lens.len()
        ));
        return Ok(lens.iter().map(|&len| (Binning::Skip, len)).collect());
    };
    let answer = answer.to_lowercase().replace(char::is_whitespace, "").replace('−', "-");
    let (mut axes, mut left) = (Vec::new(), lens.iter());
    let mismatch = || refusal!("'{OPTION}' must have {} rules besides 'skip', one for each axis", lens.len());
    for rule in answer.split(';').filter(|rule| !rule.is_empty()) {
        let binning =
            parse(rule).ok_or_else(|| refusal!("'{rule:.60}' is no rule for bins; give {RULES}"))?;
        let len = if binning == Binning::Skip { 1 } else { *left.next().ok_or_else(mismatch)? };
        // A table need not have the bins beyond the outer edges, and a dict lacks those that were never seen.
        let (fewest, most) = match &binning {
            Binning::Floor { count, .. } | Binning::Round { count, .. } => (*count, *count),
            Binning::Digitize { edges, shift } => (edges.len() - shift, edges.len() + 1),
            _ => (1, 1),
        };
        if len > most || (len < fewest && !is_sparse) {
            return Err(refusal!("'{rule:.60}' does not give the {len} bins of its axis of the table"));
        }
        axes.push((binning, len));
    }
    left.next().map_or(Ok(axes), |_| Err(mismatch()))
}
