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
}

impl Question {
    pub fn new(option: &str, text: impl Into<String>) -> Self {
        Self { option: option.into(), text: text.into(), ..Self::default() }
    }

    pub fn or(mut self, value: impl Into<String>, label: impl Into<String>) -> Self {
        self.choices.push((value.into(), label.into()));
        self
    }
}
