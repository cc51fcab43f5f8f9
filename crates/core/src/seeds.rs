//! Guesses, from their names, which runs differ only by seed.

/// A number after one of these counts repeats. After any other word it may be a setting, as in `batch_64`.
const COUNTED_WORDS: &[&str] = &[
    "run",
    "trial",
    "rep",
    "repeat",
    "exp",
    "version",
    "log",
    "a2c",
    "ars",
    "crossq",
    "ddpg",
    "dqn",
    "her",
    "impala",
    "maskableppo",
    "ppo",
    "qrdqn",
    "recurrentppo",
    "sac",
    "td3",
    "tqc",
    "trpo",
];

/// A run's name without its seed and date. Runs for which this is equal form a group.
pub fn group_name(run_name: &str) -> String {
    let pieces = split(run_name);
    let mut dropped = vec![false; pieces.len()];
    let numbers = || (0..pieces.len()).filter(|&index| is_number(pieces[index]));
    for index in numbers() {
        drop_date(&pieces, index, &mut dropped);
    }
    let explicit = |word: &str| word == "seed" || word == "s";
    let counted = |word: &str| COUNTED_WORDS.contains(&word);
    let mut has_seed = false;
    for is_marker in [&explicit as &dyn Fn(&str) -> bool, &counted] {
        if has_seed {
            break;
        }
        for index in numbers() {
            if !dropped[index]
                && !is_in_fraction(&pieces, index)
                && let Some(start) = seed_start(&pieces, index, is_marker)
            {
                dropped[start..=index].fill(true);
                has_seed = true;
            }
        }
    }
    if !has_seed
        && let Some(index) = numbers().rfind(|&index| !dropped[index] && stands_alone(&pieces, index))
    {
        dropped[index] = true;
    }
    let name = join(&pieces, &dropped);
    if name.is_empty() { "runs".into() } else { name }
}

/// Splits into stretches of letters, of digits and of anything else.
fn split(name: &str) -> Vec<&str> {
    let class = |letter: char| (letter.is_ascii_digit(), letter.is_alphabetic());
    let (mut pieces, mut rest) = (Vec::new(), name);
    while let Some(first) = rest.chars().next() {
        let (piece, tail) =
            rest.split_at(rest.find(|next| class(next) != class(first)).unwrap_or(rest.len()));
        pieces.push(piece);
        rest = tail;
    }
    pieces
}

fn is_number(piece: &str) -> bool {
    piece.starts_with(|letter: char| letter.is_ascii_digit())
}

fn is_gap(piece: &str) -> bool {
    !piece.starts_with(char::is_alphanumeric)
}

/// Whether the number goes on, as in `0.5`, `3e-4` or `10k`.
fn is_in_fraction(pieces: &[&str], index: usize) -> bool {
    match pieces[index + 1..] {
        [".", next, ..] => is_number(next),
        [next, ..] => !is_gap(next),
        [] => false,
    }
}

/// As in TensorBoard's `Dec20_11-08-23`, which must stay whole for the host after it to be recognised.
fn is_day_of_month(pieces: &[&str], index: usize) -> bool {
    pieces[index].len() == 2 && pieces[..index].last().is_some_and(|before| !is_gap(before))
}

/// Drops a Unix time, or a date with its time of day.
fn drop_date(pieces: &[&str], index: usize, dropped: &mut [bool]) {
    let first = pieces[index];
    if first.len() == 10 && first.starts_with('1') && !first.ends_with("00000") {
        dropped[index] = true;
    } else if first.starts_with("20") && !is_day_of_month(pieces, index) {
        let (mut digits, mut end) = (first.len(), index);
        while let [gap, next, ..] = pieces[end + 1..]
            && digits < 14
            && ["-", "_", ":", "T", " ", "."].contains(&gap)
            && is_number(next)
            && next.len() % 2 == 0
        {
            (digits, end) = (digits + next.len(), end + 2);
        }
        if [8, 12, 14].contains(&digits) && !first.ends_with("0000") {
            dropped[index..=end].fill(true);
        }
    }
}

/// Where the seed that ends with the number at `index` starts, if a marking word comes before it.
fn seed_start(pieces: &[&str], index: usize, is_marker: &dyn Fn(&str) -> bool) -> Option<usize> {
    let has_gap = is_gap(pieces[index.checked_sub(1)?]);
    let end = index - usize::from(has_gap);
    let start = pieces[..end].iter().rposition(|piece| is_gap(piece)).map_or(0, |gap| gap + 1);
    let word = pieces[start..end].concat().to_lowercase();
    // Runs may be numbered after the environment's version.
    let is_version = has_gap && end - start == 2 && pieces[start] == "v" && is_marker("version");
    match word.as_str() {
        _ if is_version => Some(index),
        "s" if has_gap => None,
        "seed" | "s" | "run" | "trial" | "rep" if is_marker(&word) => Some(start),
        _ => (has_gap && is_marker(&word)).then_some(index),
    }
}

/// A folder that is only a number, or CleanRL's `env__algorithm__seed__time`.
fn stands_alone(pieces: &[&str], index: usize) -> bool {
    let is_edge = |piece: Option<&&str>| piece.is_none_or(|piece| ["/", "__"].contains(piece));
    is_edge(pieces[..index].last()) && is_edge(pieces.get(index + 1))
}

/// Joins what is kept, with one gap where something was dropped.
fn join(pieces: &[&str], dropped: &[bool]) -> String {
    let (mut name, mut gap) = (String::new(), "");
    for (&piece, _) in pieces.iter().zip(dropped).filter(|(_, dropped)| !**dropped) {
        if !is_gap(piece) {
            name.extend([if name.is_empty() { "" } else { gap }, piece]);
            gap = "";
        } else if gap.is_empty() || piece.contains('/') {
            gap = piece;
        }
    }
    // A last sign can be what tells two methods apart, as in `ppo+`.
    name + gap.trim_matches(['_', '-', '/', ' ', '=', ',', '.'])
}

#[cfg(test)]
mod tests {
    use super::group_name;

    #[test]
    fn seeds_and_dates_are_dropped() {
        for (name, group) in [
            ("logs/ppo/seed_3", "logs/ppo"),
            ("ppo_seed12_lr0.001", "ppo_lr0.001"),
            ("tb/PPO_2", "tb/PPO"),
            ("tb/A2C_2", "tb/A2C"),
            ("2024-01-31_10-22-03_ppo_s10", "ppo"),
            ("ppo/CartPole-v1_4", "ppo/CartPole-v1"),
            ("CartPole-v1__ppo__2__1700001234", "CartPole-v1__ppo"),
            ("sac/7/tb", "sac/tb"),
            ("run_0", "runs"),
            ("ppo_64/seed=1", "ppo_64"),
        ] {
            assert_eq!(group_name(name), group);
        }
    }

    #[test]
    fn settings_are_kept() {
        for name in
            ["batch_64", "ppo_0.5", "ppo_3e-4", "CartPole-v1", "td3", "ppo_10k", "steps_2000000", "ppo+"]
        {
            assert_eq!(group_name(name), name);
        }
    }
}
