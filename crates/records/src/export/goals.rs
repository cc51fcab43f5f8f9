//! What an exported rollout needs to give the same measures again.

use episcope_core::protocol::ExportedEpisode;
use episcope_core::rollout::{Mapping, Meaning};

use super::Archive;
use crate::Rollout;
use crate::error::Result;
use crate::tensor::Matrix;

/// The goals in force are written out, with the state after each last step where the file has them all.
pub(super) fn add(
    archive: &mut Archive,
    mapping: &mut Mapping,
    rollout: &Rollout,
    episodes: &[ExportedEpisode],
) -> Result<()> {
    let (scoring, stds) = rollout.scoring();
    mapping.scoring =
        scoring.answers.clone().with("protocol", episcope_core::choice::Choice::name(scoring.protocol));
    ["goal", "goal-indices", "horizon"].iter().for_each(|name| mapping.scoring.set(name, None));
    if rollout.episodes().all.measures.is_empty() {
        mapping.scoring = Default::default();
        return Ok(());
    }
    let pursuits: Vec<_> = episodes
        .iter()
        .map(|episode| rollout.pursuit(episode.number as usize, scoring))
        .collect::<Result<_>>()?;
    let all = || pursuits.iter().zip(episodes.iter().map(|episode| episode.trace.steps()));
    let has_finals =
        all().all(|(pursuit, steps)| pursuit.achieved.as_ref().is_some_and(|goals| goals.rows() > steps));
    let mut write = |key: &str, width: usize, values: Vec<f64>| {
        mapping.set_meaning(key, Meaning::Other);
        let shape = [values.len() / width.max(1), width];
        archive.array(
            key,
            "<f8",
            &shape[..if width > 1 { 2 } else { 1 }],
            values.into_iter().flat_map(f64::to_le_bytes),
        )
    };
    for (key, is_desired) in [("achieved_goal", false), ("desired_goal", true)] {
        let (mut values, mut width) = (Vec::new(), 0);
        for (pursuit, steps) in all() {
            let goals: Option<&Matrix> =
                if is_desired { pursuit.desired.as_ref() } else { pursuit.achieved.as_ref() };
            if let Some(goals) = goals {
                width = goals.width;
                values.extend(
                    (0..steps + usize::from(has_finals)).flat_map(|row| goals.row(row.min(goals.rows() - 1))),
                );
            }
        }
        if width > 0 {
            write(key, width, values)?;
        }
    }
    if scoring.reports_success {
        let flags = pursuits.iter().flat_map(|pursuit| &pursuit.successes);
        write("is_success", 1, flags.map(|flag| flag.map_or(f64::NAN, f64::from)).collect())?;
    }
    if !stds.is_empty() {
        write(crate::rollout::APPLIED_GOAL_STD, 1, stds.to_vec())?;
    }
    Ok(())
}
