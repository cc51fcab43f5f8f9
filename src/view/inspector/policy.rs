//! What was inferred about a policy and why, each with the means to correct it. The common ones come first.

use episcope_core::policy::{ARITHMETIC, ModelInfo, NORMALIZE, Pairing, PolicyFormat};
use episcope_core::setting::Setting;
use episcope_core::task::{ENV_TASK, TASK};
use episcope_core::text::sentence;
use episcope_envs::Env;
use episcope_workspace::{File, PolicyStatus};
use leptos::prelude::*;

use super::guess::{Guess, guess_field};
use crate::view::controls::{FileButton, folded};
use crate::view::dialogs::{Dialog, dialogs};
use crate::view::own_robot::{RobotPart, robot_part};
use crate::view::settings::SettingFields;
use crate::view::source_row::follow;
use crate::view::workspace;
use crate::work::Work;

pub fn details(id: u32) -> Option<AnyView> {
    let workspace = workspace();
    let policy = follow(workspace.statuses, move |policy| policy.id == id)?;
    let is_read = Memo::new(move |_| policy.read().info.is_some());
    if !is_read.get_untracked() {
        workspace.attempt(workspace.wait_for(Work::Describe(id).done()));
    }
    let fields = move || {
        let info = is_read.get().then(|| policy.read_untracked().info.clone()).flatten();
        info.map(|info| untrack(|| fields(policy, &info)))
    };
    Some(view! { {fields} {super::name_and_colour(id)} }.into_any())
}

fn own_settings(policy: Memo<PolicyStatus>) -> Vec<Setting> {
    policy.read().info.as_ref().map(|info| info.settings.clone()).unwrap_or_default()
}

fn is_seldom_set(name: &str, has_pixels: bool) -> bool {
    ["inputs", "time-feature", ARITHMETIC].contains(&name)
        || (!has_pixels && ["frame-skip", "frame-stack", "stack-start"].contains(&name))
}

/// While an option is being asked about, the question is its only control.
fn is_asked(policy: Memo<PolicyStatus>, option: &str) -> bool {
    let policy = policy.read();
    policy.selected && policy.questions.iter().any(|question| question.option == option)
}

fn unless_asked(policy: Memo<PolicyStatus>, option: &'static str, field: AnyView) -> AnyView {
    view! { <div class="guess" hidden=move || is_asked(policy, option)>{field}</div> }.into_any()
}

fn fields(policy: Memo<PolicyStatus>, info: &ModelInfo) -> AnyView {
    let (workspace, id) = (workspace(), policy.read().id);
    let attach = move |files: Vec<File>| {
        if let Some(file) = files.into_iter().next() {
            workspace.attach_statistics(id, file, Pairing::Certain);
            workspace.run_in_background();
        }
    };
    let [common, seldom] = [false, true].map(|wanted| {
        Signal::derive(move || {
            let mut all = own_settings(policy);
            let has_pixels = all.iter().any(|setting| setting.name == "resize");
            all.retain(|setting| {
                is_seldom_set(&setting.name, has_pixels) == wanted && !is_asked(policy, &setting.name)
            });
            all
        })
    });
    let answer = Callback::new(move |(name, value): (String, Option<String>)| {
        workspace.correct(id, |options| options.answers.set(&name, value));
        workspace.run_in_background();
    });
    let architecture = move || policy.read().info.as_ref().map(|info| info.architecture.clone());
    let notes = move || {
        let setup = (*policy.read().setup.clone()?).clone();
        let sampling = setup.sampling.map_or("It has nothing to sample.".into(), |how| {
            format!("When sampling, actions are drawn {how}.")
        });
        let gpu = setup.gpu_obstacle.map(|why| format!(" CPU only: {why}."));
        let input = setup.input.map(|input| format!("Its input: {input}. "));
        Some(view! { <p class="muted">{input} {sampling} {gpu}</p> })
    };
    // These files state what their output is.
    let is_stated = matches!(policy.read().files.format, PolicyFormat::Sb3Zip | PolicyFormat::Sb3Unpacked);
    let head = || unless_asked(policy, "head", guess_field(policy, Guess::head()));
    let statistics = view! {
        {guess_field(policy, Guess::normalisation())}
        <FileButton label="Choose statistics…" class="small" on_files=attach />
    };
    let has_robot = Memo::new(move |_| policy.read().has_robot());
    let more = view! {
        {is_stated.then(head)}
        {Guess::seldom_corrected(info).into_iter().map(|guess| guess_field(policy, guess)).collect_view()}
        <SettingFields settings=seldom on_change=answer stacked=true />
        {notes}
        <p class="muted">"SHA-256 " {info.hash.clone()} "…"</p>
    };
    view! {
        <p>{info.origin.clone()} <br /> <span class="muted">{architecture}</span></p>
        {move || has_robot.get().then(|| robot_part(RobotPart::Contract(id)))}
        <div class="guess" hidden=move || has_robot.get() || is_asked(policy, "env")>{environment(policy)}</div>
        <SettingFields settings=common on_change=answer stacked=true />
        {(!is_stated).then(head)}
        {unless_asked(policy, NORMALIZE, statistics.into_any())}
        {environment_settings(policy)}
        {folded("More", more.into_any())}
    }
    .into_any()
}

/// The toolbar chooses for all policies, so one is given an environment of its own only among several.
fn environment(policy: Memo<PolicyStatus>) -> AnyView {
    let (workspace, dialogs, id) = (workspace(), dialogs(), policy.read().id);
    let decided = move || policy.read().setup.as_ref().map(|setup| setup.env.clone());
    let is_alone = move || {
        policy.read().options.env.is_none()
            && workspace.statuses.read().iter().all(|other| other.selected == (other.id == id))
    };
    view! {
        <span>"Environment"</span>
        <p class="inline">
            <span>{move || decided().map_or("Undecided".into(), |env| episcope_envs::label(&env.value))}</span>
            <button class="small" hidden=is_alone on:click=move |_| dialogs.show(Dialog::Environments(vec![id]))>"Change…"</button>
        </p>
        <small>{move || decided().map(|env| sentence(&env.reason))}</small>
    }
    .into_any()
}

fn environment_settings(policy: Memo<PolicyStatus>) -> AnyView {
    let (workspace, id) = (workspace(), policy.read().id);
    let env = move || episcope_envs::find(&policy.read().setup.as_ref()?.env.value).ok();
    // Such a policy has its own control for the environment's task.
    let chooses_task = move || own_settings(policy).iter().any(|setting| setting.name == ENV_TASK);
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
    let fields = view! { <SettingFields settings=env_settings on_change=set_env stacked=true /> };
    view! { <div hidden=move || env_settings.read().is_empty()>{folded("Environment settings", fields.into_any())}</div> }.into_any()
}
