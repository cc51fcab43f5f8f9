//! A few short episodes with each answer to a question, to help the user choose.

use std::rc::Rc;

use episcope_core::policy::PolicyOptions;
use episcope_core::question::{Question, TRIED_EPISODES, TRIED_STEPS};
use episcope_core::request::Job;
use episcope_policy::Result;

use crate::{Agent, Loaded, Simulator};

/// Fills in the scores of the questions that are worth trying. Each is tried with the best answers to those
/// before it, since a wrong scale would hide the effect of all else.
pub fn try_answers(
    questions: &mut [Question],
    options: &PolicyOptions,
    load: &dyn Fn(&PolicyOptions) -> Result<Loaded>,
) {
    let score = |options: &PolicyOptions| {
        let agent = Agent::provisional(&Rc::new(load(options).ok()?), options).ok()?;
        let job = Job {
            first_seed: 0,
            episodes: TRIED_EPISODES,
            horizon: agent.env.horizon.min(TRIED_STEPS),
            stochastic: agent.setup.usually_sampled && agent.setup.sampling.is_some(),
        };
        let table = Simulator::of(Rc::new(agent)).and_then(|mut lanes| lanes.run(&job, &mut drop)).ok()?;
        Some(table.returns.iter().sum::<f64>() / f64::from(TRIED_EPISODES))
    };
    let mut best = options.clone();
    for question in questions.iter_mut().filter(|question| question.is_worth_trying) {
        let answered = |value: &String| {
            let mut answered = best.clone();
            answered.set(&question.option, Some(value)).ok();
            (score(&answered), answered)
        };
        let tried: Vec<_> = question.values().iter().map(answered).collect();
        if tried.iter().any(|(score, _)| score.is_some()) {
            question.scores = tried.iter().map(|(score, _)| *score).collect();
        }
        let better =
            |first: (Option<f64>, _), next: (Option<f64>, _)| if next.0 > first.0 { next } else { first };
        best = tried.into_iter().reduce(better).map_or(best, |(_, options)| options);
    }
}
