//! What must be known before a policy has a score, and that its files do not say.

use serde::{Deserialize, Serialize};

/// It is answered by setting `option`, as a flag, a page option or a button.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub option: String,
    /// Whole sentences: what is unknown, and then the question. Links may carry it, so it holds no path.
    pub text: String,
    /// Values and their labels, the likeliest first. Without any, the answer is typed.
    pub choices: Vec<(String, String)>,
    /// Whether a few episodes with each answer would help to choose.
    pub is_worth_trying: bool,
    /// The mean return of those episodes for each choice, once they have been played.
    pub scores: Vec<Option<f64>>,
}

pub const TRIED_EPISODES: u32 = 4;
pub const TRIED_STEPS: u32 = 250;

impl Question {
    pub fn new(option: &str, text: impl Into<String>) -> Self {
        Self { option: option.into(), text: text.into(), ..Self::default() }
    }

    pub fn or(mut self, value: impl Into<String>, label: impl Into<String>) -> Self {
        self.choices.push((value.into(), label.into()));
        self
    }

    pub fn values(&self) -> Vec<String> {
        self.choices.iter().map(|(value, _)| value.clone()).collect()
    }

    /// What its [`Self::scores`] are.
    pub fn about_scores(&self) -> Option<String> {
        let text = format!("Scores are means of {TRIED_EPISODES} episodes, cut at {TRIED_STEPS} steps.");
        (!self.scores.is_empty()).then_some(text)
    }
}

/// For a message where there are neither buttons nor flags to show.
pub fn in_words(questions: &[Question]) -> String {
    let one = |question: &Question| {
        let values = question.values().join("' or '");
        let values = if values.is_empty() { values } else { format!(" to '{values}'") };
        format!("{} Set '{}'{values}.", question.text, question.option)
    };
    questions.iter().map(one).collect::<Vec<_>>().join(" ")
}

/// A question as the JSON has it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Asked {
    pub policy: String,
    pub option: String,
    pub text: String,
    pub choices: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scores: Vec<Option<f64>>,
}

impl Asked {
    pub fn new(policy: &str, question: &Question) -> Self {
        let Question { option, text, scores, .. } = question.clone();
        Self { policy: policy.into(), option, text, choices: question.values(), scores }
    }
}
