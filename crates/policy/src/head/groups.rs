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

#[cfg(test)]
mod tests {
    use episcope_core::policy::Scaling;

    use super::*;
    use crate::head::Sampler;
    use crate::noise::Noise;

    #[test]
    fn the_choices_are_drawn_independently() {
        let space = Space::MultiDiscrete(vec![2, 3]);
        let head = Head::new(HeadKind::Logits, Sampler::Distribution, Scaling::Clip, &space, 5);
        let shares = [0.25f32, 0.75, 0.5, 0.2, 0.3];
        let (logits, mut action, mut counts) = (shares.map(f32::ln), [0.0; 2], [[0.0f32; 3]; 2]);
        head.act(&logits, None, &mut action).expect("finite");
        assert_eq!(action, [1.0, 0.0]);
        for step in 0..20_000 {
            let draws = Draws { noise: Noise::new(0, step), episode: &[], is_greedy: false };
            head.act(&logits, Some(draws), &mut action).expect("finite");
            counts[action[0] as usize][action[1] as usize] += 1.0 / 20_000.0;
        }
        for (first, second) in (0..2).flat_map(|first| (0..3).map(move |second| (first, second))) {
            assert!((counts[first][second] - shares[first] * shares[2 + second]).abs() < 0.01);
        }
        let entropy: f32 = shares.iter().map(|share| -share * share.ln()).sum();
        assert!(
            head.entropy(&logits)
                .is_ok_and(|ours| ours.is_some_and(|ours| (ours as f32 - entropy).abs() < 1e-5))
        );
    }
}
