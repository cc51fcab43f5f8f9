//! FrozenLake and CliffWalking: cross a grid to the goal.
//!
//! - Observation: row × columns + column.
//! - Reward: on the lake, 1 at the goal. By the cliff, −1 a step, and −100 for a fall, which leads back to the start.
//! - End: the goal, or a hole in the lake.

use episcope_core::episode::{End, Success};
use episcope_core::problem::Problem;
use episcope_core::setting::Form;

use super::{Game, Outcome, chance};
use crate::EnvSpec;
use crate::fit::Argument::Sets;

pub(super) const LAKE: &str = "FrozenLake-v1";
pub(super) const MAP: &str = "map";
pub(super) const SLIPPERY: &str = "slippery";
const SMALL: &str = "SFFF/FHFH/FFFH/HFFG";
const LARGE: &str = "SFFFFFFF/FFFFFFFF/FFFHFFFF/FFFFFHFF/FFFHFFFF/FHHFFFHF/FHFFHFHF/FFFHFFFG";
const CLIFF: &str = "FFFFFFFFFFFF/FFFFFFFFFFFF/FFFFFFFFFFFF/SHHHHHHHHHHG";
const MOST_CELLS: usize = 4096;
const USUAL_REWARDS: [f64; 3] = [1.0, 0.0, 0.0];

#[derive(Clone, Debug)]
pub(super) struct Walk {
    /// `S`, `F`, `H` or `G`, row by row.
    pub tiles: Vec<u8>,
    pub columns: usize,
    pub is_cliff: bool,
    /// If it is slippery, the chances of going as meant, and to each side.
    slip: Option<[f64; 2]>,
    /// For the goal, a hole and any other cell.
    rewards: [f64; 3],
}

pub(super) fn specs() -> Vec<EnvSpec> {
    let lakes = [LAKE, "FrozenLake8x8-v1"]
        .map(|id| lake(id, &mut Form::new(&Default::default())).expect("a known map"));
    let cliffs = ["CliffWalking-v1", "CliffWalkingSlippery-v1"].map(|id| cliff(id, false));
    let lakes = lakes.map(|env| env.with_settings(|usual, form| lake(&usual.id, form)));
    let cliffs = cliffs.map(|env| {
        env.with_settings(|usual, form| {
            Ok(cliff(&usual.id, form.flag(SLIPPERY, "Slippery", usual.id.contains("Slippery"))))
        })
    });
    lakes.into_iter().chain(cliffs).collect()
}

/// The cells and the length of a row. Anything but a letter parts rows, so Python's list can be pasted.
fn parse(map: &str) -> Option<(Vec<u8>, usize)> {
    let (mut tiles, mut columns) = (Vec::new(), 0);
    for row in map.split(|letter: char| !letter.is_alphanumeric()).filter(|row| !row.is_empty()) {
        if columns > 0 && row.len() != columns {
            return None;
        }
        columns = row.len();
        tiles.extend(row.to_ascii_uppercase().bytes());
    }
    let is_sound = tiles.iter().all(|tile| b"SFHG".contains(tile)) && tiles.contains(&b'S');
    (is_sound && tiles.len() <= MOST_CELLS).then_some((tiles, columns))
}

fn lake(id: &str, form: &mut Form) -> Result<EnvSpec, Problem> {
    let (usual, horizon, mark) = if id == LAKE { ("4x4", 100, 0.7) } else { ("8x8", 200, 0.85) };
    let typed = form.text(MAP, "Map", Some(usual)).unwrap_or_default();
    form.because("4x4, 8x8, or rows such as SFF/FHF/FFG");
    let rows = match &*typed {
        "4x4" => SMALL,
        "8x8" => LARGE,
        rows => rows,
    };
    let (tiles, columns) = parse(rows).ok_or(
        "a map is 4x4, 8x8, or equal rows of S, F, H and G such as SFF/FHF/FFG, with a start and at most 4,096 cells",
    )?;
    // One map has one spelling, and so one id.
    let rows = String::from_utf8_lossy(&tiles.chunks(columns).collect::<Vec<_>>().join(&b'/')).into_owned();
    let name = match &*rows {
        SMALL => "4x4",
        LARGE => "8x8",
        rows => rows,
    };
    form.settings.last_mut().into_iter().for_each(|setting| setting.value = Some(name.into()));
    let is_slippery = form.flag(SLIPPERY, "Slippery", true);
    let ahead = chance(form, "success-rate", "Chance of not slipping", 1.0 / 3.0);
    let mut reward = |name, label, usual| form.number(name, label, usual, -1e9..=1e9);
    let rewards = [
        reward("goal-reward", "Reward at the goal", 1.0),
        reward("hole-reward", "Reward in a hole", 0.0),
        reward("step-reward", "Reward elsewhere", 0.0),
    ];
    let (states, slip) = (tiles.len(), is_slippery.then_some([ahead, (1.0 - ahead) / 2.0]));
    let walk = Walk { tiles, columns, is_cliff: false, slip, rewards };
    Ok(EnvSpec {
        horizon,
        arguments: &[
            Sets("is_slippery", SLIPPERY),
            Sets("success_rate", "success-rate"),
            Sets("map_name", MAP),
        ],
        terminations: &["reached goal", "fell into a hole"],
        success: Some(if rewards == USUAL_REWARDS { Success::Solved } else { Success::Reported }),
        solved_at: (name == usual && rewards == USUAL_REWARDS).then_some(mark),
        ..super::spec(id, Game::Walk(walk), states, &["left", "down", "right", "up"])
    })
}

/// Gymnasium sets no step limit, so it has the usual one.
fn cliff(id: &str, is_slippery: bool) -> EnvSpec {
    let (tiles, columns) = parse(CLIFF).expect("a known map");
    let slip = is_slippery.then_some([1.0 / 3.0; 2]);
    let walk = Walk { tiles, columns, is_cliff: true, slip, rewards: [-1.0, -100.0, -1.0] };
    EnvSpec {
        arguments: &[Sets("is_slippery", SLIPPERY)],
        terminations: &["reached goal"],
        success: Some(Success::Ends(End::Terminated)),
        ..super::spec(id, Game::Walk(walk), 48, &["up", "right", "down", "left"])
    }
}

impl Walk {
    /// To the right and down.
    pub fn direction(&self, action: usize) -> [isize; 2] {
        let lake = [[-1, 0], [0, 1], [1, 0], [0, -1]];
        lake[if self.is_cliff { 3 - action % 4 } else { action % 4 }]
    }

    pub fn is_start(&self, state: usize) -> bool {
        self.tiles[state] == b'S'
    }

    /// In the order of Gymnasium's `P`, on which its draws depend.
    pub fn outcomes(&self, state: usize, action: usize, outcomes: &mut Vec<Outcome>) {
        let mut go = |action: usize, chance: f64| {
            let ([right, down], columns) = (self.direction(action), self.columns);
            let column = (state % columns).saturating_add_signed(right).min(columns - 1);
            let row = (state / columns).saturating_add_signed(down).min(self.tiles.len() / columns - 1);
            let next = row * columns + column;
            let (next, reward, cause) = match self.tiles[next] {
                b'G' => (next, self.rewards[0], Some(0)),
                b'H' if self.is_cliff => (3 * columns, self.rewards[1], None),
                b'H' => (next, self.rewards[1], Some(1)),
                _ => (next, self.rewards[2], None),
            };
            outcomes.push(Outcome { chance, next, reward, cause });
        };
        match self.slip {
            Some([ahead, aside]) => {
                go(action + 3, aside);
                go(action, ahead);
                go(action + 1, aside);
            }
            None => go(action, 1.0),
        }
    }
}
