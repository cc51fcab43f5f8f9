//! From observations to what the network reads: preprocessing and normalisation, for several lanes.

use episcope_core::rollout::Frame;
use episcope_core::space::Space;
use episcope_policy::Result;
use episcope_policy::normalizer::Normalizer;
use episcope_policy::preprocess::Preprocessor;

use crate::Agent;
use crate::arrange::Arrangement;

pub struct InputPipeline {
    preprocessor: Preprocessor,
    /// The height and width of an observation, if the policy takes it as a picture.
    picture: Option<[usize; 2]>,
    input_len: usize,
    /// The RL Zoo normalises each observation and then stacks; others normalise the whole input.
    before_stacking: Option<Normalizer>,
    after_stacking: Option<Normalizer>,
    /// The places that the statistics leave alone.
    exempt: Vec<usize>,
    arrangement: Option<Arrangement>,
    arranged: Vec<f32>,
    /// The steps that each lane's episode has taken, and how many pass between observations.
    steps: Vec<u32>,
    skip: u32,
    stacks: Vec<f32>,
    normalised: Vec<f32>,
}

impl InputPipeline {
    pub fn new(agent: &Agent, lanes: usize) -> Self {
        let (plan, input_len) = (agent.setup.preprocessing, agent.input_len());
        let picture = match agent.env.observation_space {
            Space::Image { height, width, .. } => plan.pixels.and(Some([height, width])),
            _ => None,
        };
        let normalizer =
            |is_whole: bool| agent.normalizer.clone().filter(|own| (own.mean.len() == input_len) == is_whole);
        Self {
            preprocessor: Preprocessor::new(plan),
            picture,
            input_len,
            before_stacking: normalizer(false),
            after_stacking: normalizer(true),
            exempt: normalizer(true).iter().flat_map(Normalizer::exempt).collect(),
            arrangement: agent.arrangement.clone(),
            arranged: Vec::new(),
            steps: vec![0; lanes],
            skip: plan.skip,
            stacks: vec![0.0; lanes * input_len],
            normalised: Vec::new(),
        }
    }

    /// Gives a lane the observation on which its policy acts next.
    pub fn push(&mut self, lane: usize, observation: &[f32], is_first: bool) {
        let observation = match &self.arrangement {
            Some(arrangement) => {
                self.steps[lane] = if is_first { 0 } else { self.steps[lane] + self.skip };
                arrangement.write(observation, self.steps[lane], &mut self.arranged);
                &self.arranged
            }
            None => observation,
        };
        let input = &mut self.stacks[lane * self.input_len..][..self.input_len];
        match (self.picture, &self.before_stacking) {
            (Some(size), _) => self.preprocessor.push_picture(observation, size, input, is_first),
            (None, None) => self.preprocessor.push_vector(observation, input, is_first),
            (None, Some(normalizer)) => {
                let mut observation = observation.to_vec();
                normalizer.apply(&mut observation);
                self.preprocessor.push_vector(&observation, input, is_first);
            }
        }
    }

    /// Gives a lane a saved picture, or a whole stack of them.
    pub fn show(&mut self, lane: usize, frame: &Frame, is_first: bool) -> Result<()> {
        self.preprocessor.push_frame(
            frame,
            &mut self.stacks[lane * self.input_len..][..self.input_len],
            is_first,
        )
    }

    /// Gives a lane an input that has been prepared elsewhere.
    pub fn set(&mut self, lane: usize, input: &[f32]) {
        self.stacks[lane * self.input_len..][..self.input_len].copy_from_slice(input);
    }

    /// One row for each lane.
    pub fn inputs(&mut self) -> &[f32] {
        let Some(normalizer) = &self.after_stacking else { return &self.stacks };
        self.normalised.clone_from(&self.stacks);
        normalizer.apply(&mut self.normalised);
        for start in (0..self.stacks.len()).step_by(self.input_len) {
            self.exempt.iter().for_each(|place| self.normalised[start + place] = self.stacks[start + place]);
        }
        &self.normalised
    }

    /// What a lane's policy sees, if that is a picture.
    pub fn frame(&self, lane: usize) -> Option<Frame> {
        self.preprocessor.frame(&self.stacks[lane * self.input_len..][..self.input_len])
    }
}
