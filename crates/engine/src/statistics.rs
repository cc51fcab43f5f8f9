//! Whether a policy's observations are normalised, and with which statistics. What is not known is asked.

mod need;

use episcope_core::goal::OBSERVATION;
use episcope_core::policy::{Decided, NORMALIZE, Pairing, PolicyOptions};
use episcope_core::preprocess::Preprocessing;
use episcope_core::question::Question;
use episcope_core::space::Space;
use episcope_core::text::{counted, file_name, folder, stem};
use episcope_envs::EnvSpec;
use episcope_importers::is_named_after;
use episcope_policy::normalizer::Normalizer;
use episcope_policy::normalizer::evidence::Match;
use episcope_policy::{Result, refusal};

use self::need::Need;
pub(crate) use self::need::is_unbounded;
use crate::Loaded;
use crate::arrange::Arrangement;
use crate::doubts::Doubts;

const WITHOUT: (&str, &str) = ("false", "Run without statistics");

pub(crate) fn decide(
    loaded: &Loaded,
    options: &PolicyOptions,
    env: Option<&EnvSpec>,
    arrangement: Option<&Arrangement>,
    doubts: &mut Doubts,
) -> Result<Decided<Option<Normalizer>>> {
    let (need, inside) = (Need::of(loaded, env), &loaded.model.declared.statistics);
    if options.normalize == Some(false) {
        doubts.left_out.extend((need.is_open() || inside.is_some()).then_some("statistics"));
        return Ok(Decided::by_user(None));
    }
    let file = loaded.files.statistics.as_ref().zip(loaded.statistics.as_ref());
    let file = file.filter(|((_, pairing), _)| inside.is_none() || *pairing == Pairing::Certain);
    let Some(((path, pairing), read)) = file else { return without_file(loaded, need, "", options, doubts) };
    let (name, is_meant) = (file_name(path), *pairing == Pairing::Certain || options.normalize.is_some());
    let fitted = read.clone().and_then(|read| read.map(|own| fitted(own, loaded, arrangement)).transpose());
    let normalizer = match fitted {
        Ok(Some(normalizer)) => normalizer,
        Ok(None) if is_meant && !matches!(need, Need::Yes(_)) => {
            return Ok(Decided::new(None, format!("{name} scaled only rewards")));
        }
        Ok(None) => {
            return without_file(
                loaded,
                need,
                &format!(" {name} has none for observations."),
                options,
                doubts,
            );
        }
        Err(why) if is_meant => return Err(refusal!("{name}: {why}")),
        Err(why) if read.is_err() && matches!(need, Need::NoSign) => {
            let need = Need::Perhaps("A file beside it seems to hold observation statistics.");
            return without_file(loaded, need, &format!(" {name} cannot be used: {why}."), options, doubts);
        }
        Err(_) => return without_file(loaded, need, &format!(" {name} does not fit it."), options, doubts),
    };
    let doubt = match (compare(loaded), need) {
        _ if options.normalize.is_some() => {
            return Ok(Decided::new(Some(normalizer), format!("from {name}, as you chose")));
        }
        (Match::Proven, _) => {
            return Ok(Decided::new(
                Some(normalizer),
                format!("from {name}, which gives its last observation"),
            ));
        }
        (found, Need::No(why)) if !is_meant || found != Match::Unknown => {
            return Ok(Decided::new(None, format!("{why}; {name} is left unused")));
        }
        _ if inside.is_some() => format!("It has statistics of its own, and {name} has others."),
        (_, Need::No(why)) => format!("{name} came with it, but {why}."),
        _ if judged_pairing(loaded) == Pairing::Certain => {
            return Ok(Decided::new(Some(normalizer), format!("from {name}")));
        }
        (Match::Differs | Match::OtherStep, _) => {
            format!(
                "The statistics in {name} do not give its last observation, so they are of another run, or were saved at another step."
            )
        }
        _ => format!("{name} lies near it, but nothing shows that these are its normalisation statistics."),
    };
    let question = Question::new(NORMALIZE, format!("{doubt} Normalise its observations with {name}?"));
    doubts.questions.push(question.or("true", format!("Use {name}")).or(WITHOUT.0, WITHOUT.1));
    Ok(Decided::new(None, "not known yet"))
}

/// `aside` says why a file that is there does not serve.
fn without_file(
    loaded: &Loaded,
    need: Need,
    aside: &str,
    options: &PolicyOptions,
    doubts: &mut Doubts,
) -> Result<Decided<Option<Normalizer>>> {
    let reason = match need {
        _ if loaded.model.declared.statistics.is_some() => {
            return Ok(Decided::new(loaded.model.declared.statistics.clone(), "saved in the checkpoint"));
        }
        _ if options.normalize.is_some() => {
            return Err(refusal!("there are no statistics to normalise with; add vecnormalize.pkl"));
        }
        Need::Yes(why) | Need::Perhaps(why) => {
            let text =
                format!("{why}{aside} Add its statistics, such as vecnormalize.pkl, or run it without?");
            doubts.questions.push(Question::new(NORMALIZE, text).or(WITHOUT.0, WITHOUT.1));
            "the statistics are missing"
        }
        Need::No(why) => why,
        Need::NoSign => "assumed: nothing in the file suggests that it needs statistics",
    };
    Ok(Decided::new(None, reason))
}

fn compare(loaded: &Loaded) -> Match {
    match (&loaded.model.declared.last_steps, &loaded.statistics, &loaded.statistics_moment) {
        (Some(last_steps), Some(Ok(Some(normalizer))), Some(moment)) => {
            last_steps.compare(normalizer, moment)
        }
        _ => Match::Unknown,
    }
}

/// How sure it is that the file is the policy's, by its content as well as by where it lay.
pub(crate) fn judged_pairing(loaded: &Loaded) -> Pairing {
    let Some((path, pairing)) = &loaded.files.statistics else { return Pairing::Unlikely };
    let last_steps = loaded.model.declared.last_steps.as_ref();
    let steps = last_steps.and_then(|last_steps| last_steps.steps);
    let count = loaded.statistics_moment.as_ref().and_then(|moment| moment.count);
    let name = stem(&loaded.files.model);
    let is_best = name == "best_model";
    // The Zoo keeps one file for a run, its last, and plays all the run's checkpoints with it.
    let is_the_zoos = || {
        let is_later = |(count, steps): (f64, f64)| {
            count > if is_best || name.ends_with("_steps") { steps } else { steps * 1.001 + 64.0 }
        };
        loaded.files.configs.iter().any(|config| folder(config) == folder(path))
            && folder(path) != folder(&loaded.files.model)
            && count.zip(steps).is_some_and(is_later)
    };
    // `CheckpointCallback` saves both in the middle of a step, under one name.
    let is_its_twin = || is_named_after(path, &loaded.files.model) && file_name(path).contains("_steps");
    // So does `EvalCallback` on a new best. The statistics have then counted each step, and each environment's first reset.
    let is_of_its_best = || {
        let envs = last_steps.and_then(|last| last.seen.first()).map_or(0, |seen| seen.rows().count());
        is_best
            && folder(path) == folder(&loaded.files.model)
            && count.zip(steps).is_some_and(|(count, steps)| (count - steps - envs as f64).abs() < 0.5)
    };
    match compare(loaded) {
        Match::Proven => Pairing::Certain,
        Match::Unknown if !is_the_zoos() => *pairing,
        Match::OtherStep if is_its_twin() || is_of_its_best() => Pairing::Certain,
        _ if is_the_zoos() => Pairing::Certain,
        _ => Pairing::Nearby,
    }
}

fn fitted(normalizer: Normalizer, loaded: &Loaded, arrangement: Option<&Arrangement>) -> Result<Normalizer> {
    let (model, Preprocessing { stack, pixels, .. }) = (&loaded.model, loaded.adaptation.preprocessing);
    let normalizer = match (arrangement, &model.declared.observation_space) {
        _ if normalizer.entries.is_empty() => normalizer,
        (Some(arrangement), _) => normalizer.for_input(&arrangement.entries)?,
        (None, Some(Space::Dict(entries))) => normalizer.for_input(
            &entries.iter().map(|(key, space)| (key.clone(), space.flat_len())).collect::<Vec<_>>(),
        )?,
        _ => normalizer.for_input(&[(OBSERVATION.into(), model.input_len)])?,
    };
    let len = normalizer.mean.len();
    if len == model.input_len || (pixels.is_none() && len * stack == model.input_len) {
        return Ok(normalizer);
    }
    Err(refusal!(
        "it holds statistics for observations of {}, but the policy takes {}",
        counted(len, "number"),
        model.input_len
    ))
}
