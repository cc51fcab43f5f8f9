//! The games on the GPU. It draws what Gymnasium draws, so its episodes are the CPU's.

use super::{Game, Outcome};
use crate::EnvSpec;
use crate::wgsl::Wgsl;

const RNG: &str = include_str!("../rng.wgsl");
/// The turns of the loops of one draw.
const DRAW_ITERATIONS: usize = 32;
/// Three parts of the running total of chances, the next state, the reward, and the cause or else −1.
const OUTCOME_LEN: usize = 6;

pub(crate) fn wgsl(env: &EnvSpec) -> Option<Wgsl> {
    let game: &Game = env.data_if()?;
    if let Game::Blackjack(rules) = game {
        let (source, data) = rules.wgsl();
        return Some(Wgsl::unpushed([RNG, &source].concat(), data, 16 * DRAW_ITERATIONS));
    }
    let actions = env.action_labels.len();
    let listed = |pair: usize| {
        let mut outcomes = Vec::new();
        game.outcomes(pair / actions, pair % actions, &mut outcomes);
        outcomes
    };
    let lists: Vec<_> = (0..game.starts().len() * actions).map(listed).collect();
    let most = lists.iter().map(Vec::len).max()?;
    let mut data = vec![0.0; lists.len() * most * OUTCOME_LEN];
    for (outcomes, rows) in lists.iter().zip(data.chunks_exact_mut(most * OUTCOME_LEN)) {
        let mut total = 0.0;
        for (&Outcome { chance, next, reward, cause }, row) in outcomes.iter().zip(rows.as_chunks_mut().0) {
            total += chance;
            let bits = (total * (1u64 << 53) as f64).ceil() as u64;
            let [high, middle, low] =
                [bits >> 35, bits >> 17 & 0x3_ffff, bits & 0x1_ffff].map(|part| part as f64);
            *row = [high, middle, low, next as f64, reward, cause.map_or(-1.0, f64::from)];
        }
    }
    let sizes = format!("const OUTCOMES = {most}u;\nconst OUTCOME_LEN = {OUTCOME_LEN}u;\n");
    Some(Wgsl::unpushed([RNG, &sizes, include_str!("listed.wgsl")].concat(), data, 3 * DRAW_ITERATIONS))
}
