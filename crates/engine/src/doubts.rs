//! What comes up while a policy is fitted to an environment.

use episcope_core::question::Question;

#[derive(Default)]
pub(crate) struct Doubts {
    /// Facts worth knowing, none of which puts the score in doubt.
    pub warnings: Vec<String>,
    /// What does put it in doubt.
    pub questions: Vec<Question>,
    /// What training had and the user chose to go without. It labels the result.
    pub left_out: Vec<&'static str>,
}
