//! What a search found, in sentences.

use episcope_core::disturbance::{self, ACTION_NOISE, DELAY, OBSERVATION_NOISE, PUSH};
use episcope_core::episode::End;
use episcope_core::search::{Estimate, Failure, Search};
use episcope_core::statistics::Summary;
use episcope_core::text::{brief, counted, decimals_for, fixed, grouped};
use episcope_envs::EnvSpec;

use super::{Shown, rounded};

pub(super) fn noun(option: &str) -> &'static str {
    match option {
        PUSH => "pushes",
        ACTION_NOISE => "action noise",
        _ => "observation noise",
    }
}

/// `7,000`, or `43 million`.
fn roughly(count: f64) -> String {
    let count = rounded(count);
    match [(1e12, "trillion"), (1e9, "billion"), (1e6, "million")]
        .into_iter()
        .find(|(scale, _)| count >= *scale)
    {
        Some((scale, word)) => format!("{} {word}", brief(count / scale)),
        None if count < 10.0 => brief(count),
        None => grouped(count as u64),
    }
}

fn signed(value: f64) -> String {
    brief(value).replace('-', "−")
}

/// In whole per cent, which is as much as a search can tell.
pub fn share(share: f64) -> String {
    match share {
        ..0.01 => "<1%".into(),
        0.99..1.0 => ">99%".into(),
        _ => format!("{:.0}%", 100.0 * share),
    }
}

/// Such as "under pushes of 7 N", or nothing.
pub(super) fn disturbances(search: &Search, except: &str) -> String {
    let unit = episcope_envs::find(&search.env).map_or("", |env| env.push_unit());
    let mut parts = Vec::new();
    for (name, value) in disturbance::named_in(&search.settings.scoring) {
        match name {
            _ if name == except => {}
            PUSH => parts.push(format!("pushes of {value} {unit}").trim_end().into()),
            ACTION_NOISE | OBSERVATION_NOISE => parts.push(format!("{} of {value}", noun(name))),
            DELAY => parts.push(format!("a delay of {value} step{}", if value == "1" { "" } else { "s" })),
            _ => parts
                .extend(value.split(',').map(|part| part.trim().replace('=', " from ").replace(':', " to "))),
        }
    }
    match &parts[..] {
        [] => String::new(),
        [only] => format!("under {only}"),
        [others @ .., last] => format!("under {} and {last}", others.join(", ")),
    }
}

impl Shown {
    /// The answer.
    pub fn sentence(&self) -> String {
        let Self { name, search, .. } = self;
        let under = Some(disturbances(search, "")).filter(|under| !under.is_empty());
        let under = under.unwrap_or_else(|| "when nothing disturbs it".into());
        let fails =
            search.terms.below.map_or("fails".into(), |below| format!("returns less than {}", signed(below)));
        let Estimate { probability, ci95: (low, high), .. } = search.estimate;
        match probability {
            Some(probability @ 0.05..) => {
                let percent = |share: f64| fixed(100.0 * share, decimals_for(100.0 * (high - low), 1).min(2));
                let [share, low, high] = [probability, low, high].map(percent);
                format!("{name} {fails} in {share}% of episodes ({low}% to {high}%) {under}.")
            }
            Some(probability) => {
                let [once, fewest, most] = [probability, high, low].map(|chance| roughly(1.0 / chance));
                format!("{name} {fails} about once in {once} episodes ({fewest} to {most}) {under}.")
            }
            None => {
                let once = roughly(1.0 / high);
                format!(
                    "No failure was found: the chance that {name} {fails} {under} is below about 1 in {once}."
                )
            }
        }
    }

    /// What must be said with the answer.
    pub fn caveat(&self) -> Option<String> {
        let Search { estimate, is_complete, settings, episodes, .. } = &*self.search;
        let bound = (estimate.probability.is_none() && !estimate.is_plain).then(|| {
            let (sampled, once) = (grouped(estimate.sampled.into()), roughly(f64::from(estimate.sampled) / 3.0));
            format!("That is an estimate, from how near the search came; its {sampled} plain episodes alone show only that it is below 1 in {once}.")
        });
        let unfinished = (!is_complete).then(|| {
            format!(
                "This is from the first {} of {}.",
                grouped((*episodes).into()),
                counted(settings.episodes as usize, "episode")
            )
        });
        Some(Vec::from_iter(bound.into_iter().chain(unfinished)).join(" ")).filter(|text| !text.is_empty())
    }

    /// All else that made it.
    pub fn conditions(&self) -> String {
        let Search { env, terms, estimate, episodes, .. } = &*self.search;
        let parts = [
            episcope_envs::label(env),
            format!("horizon {}", grouped(terms.horizon.into())),
            if terms.stochastic { "sampled" } else { "greedy" }.into(),
            format!("seed {}", terms.seed),
            format!(
                "{} by {}",
                counted(*episodes as usize, "episode"),
                if estimate.is_plain { "plain sampling" } else { "splitting" }
            ),
            "95% interval".into(),
        ];
        parts.join(" · ")
    }
}

/// Of each set of like searches, the two that fail least.
pub fn comparisons(all: &[Shown]) -> Vec<String> {
    let are_alike = |a: &Shown, b: &Shown| {
        let (a, b) = (&a.search, &b.search);
        let terms = |own: &Search| (own.terms.horizon, own.terms.below);
        a.env == b.env && terms(a) == terms(b) && disturbances(a, "") == disturbances(b, "")
    };
    let rate = |own: &Shown| own.search.estimate.probability.unwrap_or(own.search.estimate.ci95.1);
    let comparison = |(index, first): (usize, &Shown)| {
        all[..index].iter().all(|earlier| !are_alike(earlier, first)).then_some(())?;
        let mut like = Vec::from_iter(all.iter().filter(|own| are_alike(own, first)));
        like.sort_by(|a, b| rate(a).total_cmp(&rate(b)));
        let [best, next, ..] = like[..] else { return None };
        let (ours, theirs) = (best.search.estimate, next.search.estimate);
        let of_all = if like.len() > 2 {
            format!(" These are the best two of {}.", like.len())
        } else {
            String::new()
        };
        Some(if theirs.probability.is_none() || ours.ci95.1 >= theirs.ci95.0 {
            format!("This search cannot tell {} from {}.{of_all}", best.name, next.name)
        } else {
            let about = if ours.probability.is_some() { "about" } else { "more than about" };
            format!(
                "{} fails {about} {} times as often as {}.{of_all}",
                next.name,
                roughly(rate(next) / rate(best)),
                best.name
            )
        })
    };
    all.iter().enumerate().filter_map(comparison).collect()
}

pub fn about_failure(search: &Search, failure: &Failure) -> String {
    let mut text = format!(
        "The likeliest such failure that was found takes {}.",
        counted(failure.steps as usize, "step")
    );
    if let (Some(played), Ok(env)) = (&failure.played, episcope_envs::find(&search.env)) {
        let drawn =
            env.parameters().into_iter().zip(&played.parameters).filter(|(own, value)| own.value != **value);
        let drawn = Vec::from_iter(drawn.map(|(own, value)| {
            format!("{} {} {}", own.quantity.name, signed(*value), own.quantity.unit).trim_end().to_owned()
        }));
        text.extend((!drawn.is_empty()).then(|| format!(" It has {}.", drawn.join(", "))));
    }
    text.extend(failure.saved_until.map(|step| {
        format!(
            " Had the disturbance stopped at step {step}, it would not have failed. One step later was too late."
        )
    }));
    text
}

/// How little it shows that no episode of a run failed. Absent if one did, or if the task has no failures.
pub fn all_succeeded(env: &EnvSpec, summary: &Summary, ends: &[End]) -> Option<String> {
    let has_no_fall =
        env.family.can_fall() && !ends.is_empty() && ends.iter().all(|&end| end == End::Truncated);
    let episodes = summary.episodes;
    summary.success.map_or(has_no_fall, |success| success.rate == 1.0).then(|| {
        let bound = 1.0 - 0.05f64.powf(1.0 / episodes as f64);
        let often = if bound < 0.2 { format!("1 in {}", roughly(1.0 / bound)) } else { share(bound) };
        format!("No failure in {} proves little: {often} could still fail.", counted(episodes, "episode"))
    })
}
