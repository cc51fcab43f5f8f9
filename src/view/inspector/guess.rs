//! A guess about a policy, as a menu that corrects it.

use episcope_core::choice::Choice;
use episcope_core::policy::{Decided, ModelInfo, PolicyOptions, Setup};
use episcope_core::setting::choices;
use episcope_workspace::PolicyStatus;
use leptos::prelude::*;

use crate::view::controls::Correctable;
use crate::view::workspace;

type Reader<From, To> = Box<dyn Fn(&From) -> Option<To> + Send + Sync>;
type Writer = Box<dyn Fn(&mut PolicyOptions, Option<String>) + Send + Sync>;

/// One correctable guess. Values travel as their names.
pub struct Guess {
    label: &'static str,
    choices: Vec<(String, String)>,
    in_force: Reader<Setup, Decided<String>>,
    corrected: Reader<PolicyOptions, String>,
    correct: Writer,
}

impl Guess {
    fn among<T: Choice>(
        label: &'static str,
        decided: fn(&Setup) -> Option<&Decided<T>>,
        option: fn(&mut PolicyOptions) -> &mut Option<T>,
    ) -> Self {
        Self {
            label,
            choices: choices::<T>(),
            in_force: Box::new(move |setup| {
                decided(setup).map(|decided| Decided::new(decided.value.name().into(), &decided.reason))
            }),
            corrected: Box::new(move |options| option(&mut options.clone()).map(|value| value.name().into())),
            correct: Box::new(move |options, name| {
                *option(options) = name.and_then(|name| T::parse(&name).ok())
            }),
        }
    }

    fn outputs(names: &[String]) -> Self {
        let pairs = names.iter().flat_map(|first| {
            names
                .iter()
                .filter(move |second| *second != first)
                .map(move |second| format!("{first}, {second}"))
        });
        Self {
            label: "Outputs used",
            choices: names.iter().cloned().chain(pairs).map(|names| (names.clone(), names)).collect(),
            in_force: Box::new(|setup| Some(Decided::new(setup.outputs.join(", "), ""))),
            corrected: Box::new(|options| options.outputs.as_ref().map(|names| names.join(", "))),
            correct: Box::new(|options, names| {
                options.outputs = names.map(|names| names.split(", ").map(Into::into).collect())
            }),
        }
    }

    pub fn normalisation() -> Self {
        Self {
            label: "Observations",
            choices: vec![("true".into(), "Normalised".into()), ("false".into(), "Not normalised".into())],
            in_force: Box::new(|setup| {
                Some(Decided::new(setup.normalize.value.to_string(), &setup.normalize.reason))
            }),
            corrected: Box::new(|options| options.normalize.map(|normalize| normalize.to_string())),
            correct: Box::new(|options, value| options.normalize = value.map(|value| value == "true")),
        }
    }

    pub fn head() -> Self {
        Self::among("Output", |setup| Some(&setup.head), |options| &mut options.head)
    }

    /// Those that are hardly ever wrong.
    pub fn seldom_corrected(info: &ModelInfo) -> Vec<Self> {
        let guesses = [
            (info.has_tract && info.output_names.len() > 1).then(|| Self::outputs(&info.output_names)),
            Some(Self::among("Action", |setup| setup.scaling.as_ref(), |options| &mut options.scaling)),
            info.has_tract
                .then(|| Self::among("Spread", |setup| setup.spread.as_ref(), |options| &mut options.spread)),
            info.has_tract.then(|| {
                Self::among("Computed by", |setup| Some(&setup.runtime), |options| &mut options.runtime)
            }),
        ];
        guesses.into_iter().flatten().collect()
    }
}

pub fn guess_field(policy: Memo<PolicyStatus>, guess: Guess) -> AnyView {
    let (workspace, id) = (workspace(), policy.read_untracked().id);
    let Guess { label, choices, in_force, corrected, correct } = guess;
    let in_force = Memo::new(move |_| policy.read().setup.as_ref().and_then(|setup| in_force(setup)));
    let corrected = Memo::new(move |_| corrected(&policy.read().options));
    let value = Signal::derive(move || {
        in_force.get().map(|decided| decided.value).or(corrected.get()).unwrap_or_default()
    });
    let options = Signal::derive(move || {
        let undecided = value.read().is_empty().then(|| (String::new(), "Undecided".to_owned()));
        let undo = corrected.read().is_some().then(|| (String::new(), "Infer it again".to_owned()));
        undecided.or(undo).into_iter().chain(choices.clone()).collect::<Vec<_>>()
    });
    let on_change = Callback::new(move |(name,): (String,)| {
        workspace.correct(id, |options| correct(options, Some(name).filter(|name| !name.is_empty())));
        workspace.run_in_background();
    });
    let reason = Signal::derive(move || in_force.get().map(|decided| decided.reason).unwrap_or_default());
    view! {
        <Show when=move || policy.read().setup.is_none() || in_force.read().is_some()>
            <Correctable label options value reason on_change />
        </Show>
    }
    .into_any()
}
