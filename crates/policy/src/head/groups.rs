//! A multi-discrete action: several independent choices, whose scores lie side by side in the output.

use episcope_core::policy::HeadKind;
use episcope_core::space::Space;

use super::{BadOutput, Draws, Head};

impl Head {
    pub fn is_discrete(&self) -> bool {
        self.choices.is_some() || !self.groups.is_empty()
    }

    /// For each choice, the number of its options and its part of the output.
    fn parts<'a>(&'a self, mut output: &'a [f32]) -> impl Iterator<Item = (usize, &'a [f32])> {
        self.groups.iter().map(move |&options| {
            let part;
            (part, output) = output.split_at(if self.kind == HeadKind::Action { 1 } else { options });
            (options, part)
        })
    }

    pub(super) fn choose_each(
        &self,
        output: &[f32],
        mut draws: Option<Draws>,
        action: &mut [f32],
    ) -> Result<(), BadOutput> {
        for (action, (options, part)) in action.iter_mut().zip(self.parts(output)) {
            *action = self.choose(options, part, draws.as_mut())? as f32;
        }
        Ok(())
    }

    /// Each choice as a discrete head of its own, with its part of the output.
    pub fn split<'a>(&'a self, output: &'a [f32]) -> impl Iterator<Item = (Self, &'a [f32])> {
        self.parts(output).map(|(n, part)| {
            (
                Self::new(self.kind, self.sampler.clone(), self.scaling, &Space::Discrete { n }, part.len()),
                part,
            )
        })
    }
}
