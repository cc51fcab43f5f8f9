//! What was inferred about a policy and why, each with the means to correct it.

use episcope_core::choice::Choice;
use episcope_core::policy::{ARITHMETIC, Decided, ModelInfo, NORMALIZE, Pairing, PolicyOptions, Setup};
use episcope_core::setting::{Setting, choices};
use episcope_core::task::{ENV_TASK, TASK};
use episcope_envs::Env;
use leptos::prelude::*;

use super::controls::{Correctable, FileButton};
use super::settings::SettingFields;
use super::workspace;
use episcope_workspace::File;
use episcope_workspace::PolicyStatus;

type Reader<From, To> = Box<dyn Fn(&From) -> Option<To> + Send + Sync>;
type Writer = Box<dyn Fn(&mut PolicyOptions, Option<String>) + Send + Sync>;

/// One correctable guess. Values travel as their names.
struct Guess {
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

    fn environment() -> Self {
        Self {
            label: "Environment",
            choices: episcope_envs::all().iter().map(|env| (env.id.clone(), env.id.clone())).collect(),
            in_force: Box::new(|setup| {
                Some(Decided::new(setup.env.value.split(':').next()?.into(), &setup.env.reason))
            }),
            corrected: Box::new(|options| options.env.clone()),
            correct: Box::new(|options, id| options.env = id),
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

    fn normalisation() -> Self {
        Self {
            label: "Observations",
            choices: vec![("true".into(), "Normalised".into()), ("false".into(), "Not normalised".into())],
            in_force: Box::new(|setup| {
                let is_open = setup.questions.iter().any(|question| question.option == NORMALIZE);
                let value = if is_open { String::new() } else { setup.normalize.value.to_string() };
                Some(Decided::new(value, &setup.normalize.reason))
            }),
            corrected: Box::new(|options| options.normalize.map(|normalize| normalize.to_string())),
            correct: Box::new(|options, value| options.normalize = value.map(|value| value == "true")),
        }
    }

    fn all(info: &ModelInfo) -> Vec<Self> {
        let guesses = [
            Some(Self::environment()),
            Some(Self::among("Output", |setup| Some(&setup.head), |options| &mut options.head)),
            (info.has_tract && info.output_names.len() > 1).then(|| Self::outputs(&info.output_names)),
            Some(Self::among("Action", |setup| setup.scaling.as_ref(), |options| &mut options.scaling)),
            info.has_tract
                .then(|| Self::among("Spread", |setup| setup.spread.as_ref(), |options| &mut options.spread)),
            info.has_tract.then(|| {
                Self::among("Computed by", |setup| Some(&setup.runtime), |options| &mut options.runtime)
            }),
            Some(Self::normalisation()),
        ];
        guesses.into_iter().flatten().collect()
    }
}

/// These come after the environment and the head, which every policy needs checked.
fn is_seldom_set(name: &str, has_pixels: bool) -> bool {
    ["inputs", "time-feature", ARITHMETIC].contains(&name)
        || (!has_pixels && ["frame-skip", "frame-stack", "stack-start"].contains(&name))
}

#[component]
pub fn PolicyDetails(policy: Memo<PolicyStatus>) -> impl IntoView {
    let (workspace, id) = (workspace(), policy.read_untracked().id);
    let info = policy.read_untracked().info.clone()?;
    let attach = move |files: Vec<File>| {
        if let Some(file) = files.into_iter().next() {
            workspace.attach_statistics(id, file, Pairing::Certain);
            workspace.run_in_background();
        }
    };
    let settings = Signal::derive(move || {
        policy.read().info.as_ref().map(|info| info.settings.clone()).unwrap_or_default()
    });
    let [leading, trailing] = [false, true].map(|wanted| {
        Signal::derive(move || {
            let mut all = settings.get();
            let has_pixels = all.iter().any(|setting| setting.name == "resize");
            all.retain(|setting| is_seldom_set(&setting.name, has_pixels) == wanted);
            all
        })
    });
    let answer = Callback::new(move |(name, value): (String, Option<String>)| {
        workspace.correct(id, |options| options.answers.set(&name, value));
        workspace.run_in_background();
    });
    let env = move || episcope_envs::find(&policy.read().setup.as_ref()?.env.value).ok();
    // Such a policy has its own control for the environment's task.
    let chooses_task = move || settings.read().iter().any(|setting| setting.name == ENV_TASK);
    // A matrix or a maze is too long for a field.
    let env_settings = Signal::derive(move || {
        let is_short = |setting: &Setting| setting.value.as_ref().is_none_or(|value| value.len() < 40);
        let is_own = |setting: &Setting| setting.name != TASK || !chooses_task();
        env().iter().flat_map(|env| env.settings.clone()).filter(is_short).filter(is_own).collect::<Vec<_>>()
    });
    let set_env = Callback::new(move |(name, value): (String, Option<String>)| {
        let untasked = |env: Env| {
            if chooses_task() { episcope_envs::find(&env.id_with(TASK, None)).ok() } else { Some(env) }
        };
        // A default is named too, or the value of training would come back.
        let changed = |env: Env| {
            let default =
                env.settings.iter().find(|setting| setting.name == name).and_then(|own| own.default.clone());
            episcope_envs::requested(&env.id_with(&name, value.or(default).as_deref()))
        };
        match env().and_then(untasked).map(changed) {
            Some(Ok(env)) => {
                workspace.choose_environment(id, Some(env));
                workspace.run_in_background();
            }
            Some(Err(error)) => workspace.notify(error),
            None => {}
        }
    });
    let architecture = move || policy.read().info.as_ref().map(|info| info.architecture.clone());
    let mut guesses = Guess::all(&info).into_iter().map(|guess| view! { <GuessField policy guess /> });
    let notes = move || {
        let setup = (*policy.read().setup.clone()?).clone();
        let sampling = setup.sampling.map_or("It has nothing to sample.".into(), |how| {
            format!("When sampling, actions are drawn {how}.")
        });
        let gpu = setup.gpu_obstacle.map(|why| format!(" CPU only: {why}."));
        let input = setup.input.map(|input| format!("Its input: {input}. "));
        Some(view! { <p class="muted">{input} {sampling} {gpu}</p> })
    };
    Some(view! {
        <div class="details">
            <p>{info.origin.clone()} <br /> <span class="muted">{architecture} <br /> "SHA-256 " {info.hash.clone()} "…"</span></p>
            <SettingFields settings=leading on_change=answer stacked=true />
            {guesses.next()}
            <SettingFields settings=env_settings on_change=set_env stacked=true />
            {guesses.collect_view()}
            <FileButton label="Choose statistics…" class="small" on_files=attach />
            <SettingFields settings=trailing on_change=answer stacked=true />
            {notes}
        </div>
    })
}

#[component]
fn GuessField(policy: Memo<PolicyStatus>, guess: Guess) -> impl IntoView {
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
        if label == Guess::environment().label {
            // The toolbar's environments would otherwise override this choice.
            workspace.settings.write().env.clear();
        }
        workspace.correct(id, |options| correct(options, Some(name).filter(|name| !name.is_empty())));
        workspace.run_in_background();
    });
    let reason = Signal::derive(move || in_force.get().map(|decided| decided.reason).unwrap_or_default());
    view! {
        <Show when=move || policy.read().setup.is_none() || in_force.read().is_some()>
            <Correctable label options value reason on_change />
        </Show>
    }
}
