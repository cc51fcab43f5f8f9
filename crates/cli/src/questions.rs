//! The questions that keep policies from running, each with the flags that answer it.

use episcope_core::policy::{NORMALIZE, PolicyFiles, PolicyOptions};
use episcope_core::question::{Asked, Question};
use episcope_core::text::brief;
use episcope_policy::refusal;

#[derive(Default)]
pub struct Questions(Vec<(String, Question)>);

impl Questions {
    pub fn add(&mut self, files: &PolicyFiles, options: &PolicyOptions, asked: &[Question]) {
        let is_new = |question: &&Question| {
            !self.0.iter().any(|(path, old)| *path == files.model && old.text == question.text)
        };
        let mut new: Vec<_> = asked.iter().filter(is_new).cloned().collect();
        let load =
            |options: &PolicyOptions| crate::inputs::load(files, options).map_err(|why| refusal!("{why}"));
        episcope_engine::try_answers(&mut new, options, &load);
        self.0.extend(new.into_iter().map(|question| (files.model.clone(), question)));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_json(&self) -> Vec<Asked> {
        self.0.iter().map(|(path, question)| Asked::new(path, question)).collect()
    }

    pub fn print(&self) {
        for (path, question) in &self.0 {
            eprintln!("question: {path}: {}", question.text);
            let answers = answers(question);
            let width = answers.iter().map(|(flag, _)| flag.chars().count()).max().unwrap_or(0);
            answers.iter().for_each(|(flag, meaning)| {
                eprintln!("{}", format!("  {flag:width$}  {meaning}").trim_end())
            });
            question.about_scores().iter().for_each(|text| eprintln!("  {text}"));
        }
    }
}

/// Flags, and what they mean.
fn answers(question: &Question) -> Vec<(String, String)> {
    let Question { option, choices, scores, .. } = question;
    let answer = |(index, (value, label)): (usize, &(String, String))| {
        let score = scores.get(index).map(|score| {
            score.map_or(": it cannot run so".into(), |score| format!(": scores {}", brief(score)))
        });
        let label = if label == value && score.is_none() { "" } else { label };
        (format!("--{option} {}", quoted(value)), format!("{label}{}", score.unwrap_or_default()))
    };
    let typed = match option.as_str() {
        NORMALIZE => Some(("--vecnormalize FILE".into(), "Use the statistics in this file".into())),
        "env" => Some(("--env ID".into(), "Any that `episcope envs` lists".into())),
        _ => choices.is_empty().then(|| (format!("--{option} …"), String::new())),
    };
    choices.iter().enumerate().map(answer).chain(typed).collect()
}

/// A value may come from the file, and is meant to be pasted into a shell.
fn quoted(value: &str) -> String {
    let is_plain = value.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.,:=/+".contains(letter));
    if is_plain { value.into() } else { format!("'{}'", value.replace('\'', r"'\''")) }
}
