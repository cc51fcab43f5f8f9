//! The wrappers of Gymnasium, Stable-Baselines3 and the RL Zoo whose effect is known.

use episcope_core::preprocess::{Grey, StackStart};
use yaml_rust2::Yaml;

use super::change::{Change, skip};

/// A class of the same name from elsewhere may do anything. The Zoo's package was once called `utils`.
const LIBRARIES: [&str; 6] =
    ["gymnasium.", "gym.", "stable_baselines3.", "sb3_contrib.", "rl_zoo3.", "utils.wrappers."];

/// These record or check, do what is done here anyway, or change only the reward that training sees. The Zoo
/// scores with a `Monitor` inside them all. A new size shows in the policy's input.
const WITHOUT_EFFECT: [&str; 18] = [
    "Monitor",
    "VecMonitor",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "VecVideoRecorder",
    "RenderCollection",
    "HumanRendering",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "VecCheckNan",
    "VecTransposeImage",
    "ClipAction",
    "NormalizeReward",
    "ClipReward",
    "ClipRewardEnv",
    "DelayedRewardWrapper",
    "ResizeObservation",
    "YAMLCompatResizeObservation",
];

/// `wrappers` is one or a list. Each is a class, or a mapping from a class to its arguments.
pub fn add(wrappers: &Yaml, changes: &mut Vec<Change>) {
    for wrapper in wrappers.as_vec().map_or(std::slice::from_ref(wrappers), Vec::as_slice) {
        let sole_entry = wrapper.as_hash().filter(|entries| entries.len() == 1).and_then(|one| one.front());
        let (class, arguments) = sole_entry.unwrap_or((wrapper, &Yaml::Null));
        let class = class.as_str().unwrap_or_default();
        let is_from_library = LIBRARIES.iter().any(|library| class.starts_with(library));
        let name = class.rsplit('.').next().filter(|_| is_from_library).unwrap_or_default();
        if !WITHOUT_EFFECT.contains(&name) {
            changes.push(known(name, arguments, changes).unwrap_or_else(|| Change::unknown(class)));
        }
    }
}

pub fn add_stack(frames: &Yaml, changes: &mut Vec<Change>) {
    if frames.as_i64() != Some(1) {
        changes.push(
            stack(frames, StackStart::Zeros, changes).unwrap_or_else(|| Change::unknown("frame_stack")),
        );
    }
}

fn count(value: &Yaml) -> Option<u32> {
    let number = value.as_f64().or(value.as_i64().map(|number| number as f64))?;
    (number.fract() == 0.0 && (1.0..=1e6).contains(&number)).then_some(number as u32)
}

fn is_stacked(inner: &[Change]) -> bool {
    inner.iter().any(|change| matches!(change, Change::Stack(..)))
}

fn stack(frames: &Yaml, start: StackStart, inner: &[Change]) -> Option<Change> {
    count(frames).filter(|_| !is_stacked(inner)).map(|frames| Change::Stack(frames, start))
}

/// `None` also for arguments, or an order of wrappers, that would make it do something else.
fn known(name: &str, arguments: &Yaml, inner: &[Change]) -> Option<Change> {
    const MOST_SKIPPED: u32 = 64;
    Some(match name {
        "TimeLimit" => Change::TimeLimit(count(&arguments["max_episode_steps"])?.saturating_mul(skip(inner))),
        "FrameSkip" if !is_stacked(inner) => {
            let steps = if arguments["skip"].is_badvalue() { 4 } else { count(&arguments["skip"])? };
            Change::Skip(Some(steps).filter(|steps| steps.saturating_mul(skip(inner)) <= MOST_SKIPPED)?)
        }
        "VecFrameStack" => stack(&arguments["n_stack"], StackStart::Zeros, inner)?,
        "FrameStack" => stack(&arguments["num_stack"], StackStart::Repeat, inner)?,
        "FrameStackObservation" => match &arguments["padding_type"] {
            Yaml::String(kind) if kind == "zero" => {
                stack(&arguments["stack_size"], StackStart::Zeros, inner)?
            }
            kind if kind.is_badvalue() || kind.as_str() == Some("reset") => {
                stack(&arguments["stack_size"], StackStart::Repeat, inner)?
            }
            _ => return None,
        },
        // Gymnasium 1.0 changed the formula along with the spelling.
        "WarpFrame" | "GrayScaleObservation" => Change::Grey(Grey::OpenCv),
        "GrayscaleObservation" => Change::Grey(Grey::Gymnasium),
        "TimeFeatureWrapper"
            if skip(inner) == 1 && !is_stacked(inner) && arguments["test_mode"].as_bool() != Some(true) =>
        {
            Change::TimeFeature
        }
        "MaskVelocityWrapper" => Change::MaskVelocity,
        "RescaleAction" => Change::RescaleAction,
        "FlattenObservation" => Change::Flatten,
        "NormalizeObservation" => Change::Normalize,
        _ => return None,
    })
}
