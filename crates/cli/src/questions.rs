//! The questions that keep policies from running, each with the flags that answer it.

use episcope_core::policy::NORMALIZE;
use episcope_core::question::Question;
use episcope_core::text::brief;

pub fn print(path: &str, question: &Question) {
    crate::console::record(|transcript| transcript.questions.push((path.into(), question.clone())));
    tell!("question: {path}: {}", question.text);
    let answers = answers(question);
    let width = answers.iter().map(|(flag, _)| flag.chars().count()).max().unwrap_or(0);
    answers.iter().for_each(|(flag, meaning)| tell!("{}", format!("  {flag:width$}  {meaning}").trim_end()));
    question.about_scores().iter().for_each(|text| tell!("  {text}"));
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
        "env" => Some((
            "--env ID".into(),
            "Any that `episcope envs` lists, or with the Python package any in Python".into(),
        )),
        _ => choices.is_empty().then(|| (format!("--{option} …"), String::new())),
    };
    choices.iter().enumerate().map(answer).chain(typed).collect()
}

/// A value may come from the file, and is meant to be pasted into a shell.
fn quoted(value: &str) -> String {
    let is_plain = value.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.,:=/+".contains(letter));
    if is_plain { value.into() } else { format!("'{}'", value.replace('\'', r"'\''")) }
}
