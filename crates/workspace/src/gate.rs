//! A gate for CI: whether results meet requirements, and are no worse than a baseline.

mod baseline;
mod figures;
mod requirement;
mod verdict;

use episcope_core::setting::{Flag, FlagKind};

pub use self::baseline::Baseline;
use self::figures::Figure;
use self::requirement::{Amount, Requirement};
use self::verdict::Checked;
pub use self::verdict::{MARKDOWN_HEADING, Status, Verdict};
use crate::{Options, Outcome, Result, RunResult, Workspace};

pub(crate) const GATE_FLAGS: &[Flag] = &[
    Flag::new(
        "require",
        "CONDITION",
        "Such as \"mean >= 200\" or \"success_rate.low > 90%\"; it may be repeated",
    )
    .of(FlagKind::Names),
    Flag::new(
        "baseline",
        "FILE",
        "A policy, a workspace or the JSON of `eval`, to compare with on the same seeds",
    )
    .of(FlagKind::File),
    Flag::new(
        "baseline-vecnormalize",
        "FILE",
        "That policy's observation statistics, if they are not beside it",
    )
    .of(FlagKind::File),
    Flag::new(
        "tolerance",
        "T",
        "The loss that is allowed: in return, or as 5% of the baseline's mean [default: 0]",
    ),
];

pub struct Gate {
    requirements: Vec<Requirement>,
    tolerance: Amount,
}

impl Gate {
    /// Called before the run, so that a slip costs no time.
    pub fn read(options: &Options, has_baseline: bool) -> Result<Self> {
        let requirements: Vec<_> =
            options.names("require").iter().map(|text| Requirement::parse(text)).collect::<Result<_>>()?;
        if requirements.is_empty() && !has_baseline {
            return Err("there is nothing to check; give --require or --baseline".into());
        }
        let tolerance = match options.text("tolerance") {
            None => Amount::default(),
            Some(_) if !has_baseline => return Err("--tolerance needs a --baseline".into()),
            Some(text) => Amount::parse(&text)
                .filter(|amount| amount.value >= 0.0)
                .ok_or("--tolerance takes a loss that is not below 0, such as 10 or 5%")?,
        };
        Ok(Self { requirements, tolerance })
    }

    /// `options` are those of the run. `is_whole` tells whether all that was asked for has run.
    pub async fn judge(
        &self,
        outcome: &Outcome,
        is_whole: bool,
        baseline: Option<&Baseline>,
        options: &Options,
    ) -> Verdict {
        let mut verdict = Verdict::default();
        if !is_whole || outcome.results.is_empty() || outcome.is_interrupted || !outcome.problems.is_empty() {
            verdict.refuse("not all that was asked for could be run".into());
        }
        let baseline = baseline.filter(|_| !outcome.is_interrupted && !outcome.results.is_empty());
        if let Some(baseline) = baseline {
            baseline.complete(&outcome.results, options, &mut verdict).await;
        }
        for result in &outcome.results {
            let mut figures = figures::of(result);
            match baseline.map(|baseline| baseline.compare(result, self.tolerance)) {
                Some(Ok(compared)) => {
                    figures.push(Figure::difference(compared.difference, compared.ci95));
                    verdict.comparisons.push(compared);
                }
                Some(Err(why)) => verdict.refuse(why.about(&result.title())),
                None => {}
            }
            for requirement in &self.requirements {
                match check(requirement, &figures, result) {
                    Ok(checked) => verdict.requirements.push(checked),
                    Err(why) => verdict.refuse(why.about(&result.title())),
                }
            }
        }
        verdict.results = outcome.results.clone();
        verdict
    }
}

fn check(requirement: &Requirement, figures: &[Figure], result: &RunResult) -> Result<Checked> {
    let (figure, value) = figures::find(figures, &requirement.figure)?;
    figure.check_bound(requirement.bound)?;
    Ok(Checked {
        policy: result.name.clone(),
        env: result.env_id().into(),
        requirement: requirement.to_string(),
        figure: requirement.figure.clone(),
        value,
        bound: requirement.bound.value,
        holds: requirement.holds(value),
    })
}

impl Workspace {
    /// Puts the verdict, and the baseline's results, into a report or a link that is made after this.
    pub fn show_verdict(&self, verdict: &Verdict) {
        let parts = self.note().into_iter().chain([verdict.sentences().join("\n")]);
        let note = parts.collect::<Vec<_>>().join("\n\n");
        self.set_view(crate::NOTE, Some(note.chars().take(crate::MOST_NOTE_LETTERS).collect()));
        baseline::add_results(self, &verdict.comparisons);
    }
}
