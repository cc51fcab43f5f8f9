//! The few settings in RL Zoo's `config.yml` and `args.yml` that change a score.
//!
//! These files are ordered dicts under Python tags, which YAML libraries refuse, so they are read by line.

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
