//! The few settings in RL Zoo's `config.yml` and `args.yml` that change a score.
//!
//! These files are ordered dicts under Python tags, which YAML libraries refuse, so they are read by line.

use episcope_core::setting::Answers;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ZooConfig {
    pub env: Option<String>,
    pub normalizes_observations: Option<bool>,
    /// Wrappers and constructor arguments of training, as `key: value`.
    pub env_changes: Vec<String>,
}

impl ZooConfig {
    /// Adds what one file says.
    pub fn read(&mut self, bytes: &[u8]) {
        for (key, value) in entries(&crate::text::decode(bytes)) {
            let plain = value.to_lowercase().replace([' ', '\'', '"'], "");
            let is_set = !["", "null", "none", "false", "{}", "[]"].contains(&plain.as_str());
            match key.as_str() {
                "env" if is_set => self.env = Some(value.trim_matches(['\'', '"']).to_owned()),
                "normalize" => {
                    let rewards_only = plain.contains("norm_obs=false") || plain.contains("norm_obs:false");
                    self.normalizes_observations = Some(is_set && !rewards_only);
                }
                "env_wrapper" | "vec_env_wrapper" | "frame_stack" | "env_kwargs" if is_set => {
                    self.env_changes.push(format!("{key}: {value}"));
                }
                _ => {}
            }
        }
    }
}

impl ZooConfig {
    pub fn has_time_feature(&self) -> bool {
        self.env_changes.iter().any(|change| change.contains(TIME_FEATURE))
    }

    /// The preprocessing that its frame stack and wrappers amount to.
    pub fn preprocessing(&self) -> Answers {
        self.env_changes
            .iter()
            .filter_map(|change| as_preprocessing(change))
            .fold(Answers::default(), |all, own| all.or(&own))
    }
}

pub const TIME_FEATURE: &str = "TimeFeatureWrapper";

/// Whether a change is the time feature at its defaults, and nothing else.
pub fn is_time_feature(change: &str) -> bool {
    change.strip_prefix("env_wrapper:").is_some_and(|value| matches!(value.split_whitespace().collect::<Vec<_>>()[..], [only] if only.ends_with(TIME_FEATURE)))
}

/// What a change to the environment means, if preprocessing can do all of it.
pub fn as_preprocessing(change: &str) -> Option<Answers> {
    let (key, value) = change.split_once(':')?;
    let answers = Answers::default();
    match key {
        "frame_stack" => {
            Some(answers.with("frame-stack", value.trim().parse::<u32>().ok()?).with("stack-start", "zeros"))
        }
        "env_wrapper" => {
            let mut words =
                value.split(|character: char| !character.is_alphanumeric() && !"._".contains(character));
            let mut answers = answers.with("frame-skip", 1);
            while let Some(word) = words.next() {
                answers =
                    match word.rsplit('.').next()?.to_lowercase().as_str() {
                        "frameskip" => answers.with("frame-skip", 4),
                        "skip" => answers
                            .with("frame-skip", words.find(|word| !word.is_empty())?.parse::<u32>().ok()?),
                        "warpframe" => answers.with("grey", "opencv"),
                        // Gymnasium 1.0 changed the formula along with the spelling.
                        "grayscaleobservation" => answers
                            .with("grey", if word.contains("GrayScale") { "opencv" } else { "gymnasium" }),
                        "resizeobservation" | "yamlcompatresizeobservation" => answers,
                        "" | "shape" | "width" | "height" | "keep_dim" | "true" | "false" => answers,
                        number => number.parse::<u32>().ok().map(|_| answers)?,
                    };
            }
            answers.0.iter().any(|(name, value)| name == "grey" || value != "1").then_some(answers)
        }
        _ => None,
    }
}

/// Top-level keys with their values on one line, from a list of pairs or a plain mapping.
fn entries(text: &str) -> Vec<(String, String)> {
    let mut entries: Vec<(String, String)> = Vec::new();
    for line in text.lines().map(|line| line.split(" #").next().unwrap_or(line).trim_end()) {
        let pair_key = line.strip_prefix("- - - ").or_else(|| line.strip_prefix("  - - "));
        let mapping = line.split_once(':').filter(|_| line.starts_with(char::is_alphabetic));
        match (pair_key, mapping, entries.last_mut()) {
            _ if line.trim_start().starts_with('#') || line == "..." => {}
            (Some(key), _, _) => entries.push((key.to_owned(), String::new())),
            (_, Some((key, value)), _) => entries.push((key.to_owned(), value.trim().to_owned())),
            (_, _, Some((_, value))) => {
                if !value.is_empty() && !line.is_empty() {
                    value.push(' ');
                }
                value.push_str(line.trim_start_matches([' ', '-']));
            }
            _ => {}
        }
    }
    entries
}
