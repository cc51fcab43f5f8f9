//! The list of environments, with a picture of each and a search.

use episcope_core::text::letters_and_digits;
use episcope_envs::{EnvSpec, label};
use leptos::prelude::*;

use super::dialogs::{Dialog, dialogs, framed};
use super::scene::SceneView;
use super::workspace;
use crate::latest::latest;
use crate::work::Work;

const OWN_GROUP: &str = "With your settings";

struct Group {
    title: &'static str,
    ids: Vec<String>,
}

/// The user's own come first, and then the family in use.
fn groups() -> Vec<Group> {
    let workspace = workspace();
    let (used, mut own) = (workspace.environments_in_use(), workspace.environments.get());
    let in_use = used.first().and_then(|id| episcope_envs::find(id).ok()).map(|env| env.group);
    let configured: Vec<_> = used.into_iter().filter(|id| id.contains(':') && !own.contains(id)).collect();
    own.extend(configured);
    let group = |family: &[EnvSpec]| Group {
        title: family[0].group,
        ids: family.iter().filter(|env| env.is_offered).map(|env| env.id.clone()).collect(),
    };
    let families = episcope_envs::all().chunk_by(|a, b| a.group == b.group).map(group);
    let (first, rest): (Vec<_>, Vec<_>) = families.partition(|group| Some(group.title) == in_use);
    std::iter::once(Group { title: OWN_GROUP, ids: own }).chain(first).chain(rest).collect()
}

fn is_found(search: &str, group: &str, id: &str) -> bool {
    let text = letters_and_digits(&format!("{}{group}", label(id)));
    search.split_whitespace().all(|word| text.contains(&letters_and_digits(word)))
}

/// Without `policies` it chooses for the whole run, and then takes several.
pub fn environment_menu(policies: Vec<u32>) -> AnyView {
    let (workspace, dialogs, search) = (workspace(), dialogs(), RwSignal::new(String::new()));
    let (takes_several, groups) = (policies.is_empty(), StoredValue::new(groups()));
    // It follows the settings even when they come to the same, so that a box that cannot be cleared is ticked again.
    let in_use = Memo::new_with_compare(move |_| workspace.environments_in_use(), |_, _| true);
    let choose = Callback::new(move |id: Option<String>| {
        let policies = policies.clone();
        match id {
            id if takes_several => workspace.settings.write().env = Vec::from_iter(id),
            Some(id) => workspace.attempt(async move {
                workspace.answer(&policies, "env", &id).await?;
                Work::Evaluate.done().await
            }),
            None => {
                policies.iter().for_each(|&policy| workspace.choose_environment(policy, None));
                workspace.run_in_background();
            }
        }
        dialogs.close();
    });
    let first_found = move || {
        groups
            .read_value()
            .iter()
            .find_map(|group| group.ids.iter().find(|id| is_found(&search.read(), group.title, id)).cloned())
    };
    let take_first = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        first_found()
            .filter(|_| !search.read().trim().is_empty())
            .into_iter()
            .for_each(|id| choose.run(Some(id)));
    };
    // Some drawings are a download of their own. Without it the list still works.
    let drawings = latest(|| async { crate::on_demand::install_drawings().await.ok() });
    let entry = move |title: &'static str, id: String| {
        let env = episcope_envs::find(&id).ok();
        let scene = Signal::derive(move || {
            drawings.track();
            Some((env.as_ref()?.thumbnail()?, 0))
        });
        let (name, own) = (label(&id), id.clone());
        let tick = takes_several.then(|| tick_box(name.clone(), vec![id.clone()], in_use));
        view! {
            <li hidden=move || !is_found(&search.read(), title, &own)>
                <button on:click=move |_| choose.run(Some(id.clone()))>
                    <span aria-hidden="true"><SceneView scene label=name.clone() /></span>
                    <span>{name}</span>
                </button>
                {tick}
            </li>
        }
    };
    let section = move |Group { title, ids }: &Group| {
        let (title, own) = (*title, ids.clone());
        view! {
            <section hidden=move || !own.iter().any(|id| is_found(&search.read(), title, id))>
                <h3>{title} {takes_several.then(|| tick_box(format!("All of {title}"), ids.clone(), in_use))}</h3>
                <ul>{ids.iter().map(|id| entry(title, id.clone())).collect_view()}</ul>
            </section>
        }
        .into_any()
    };
    let hint = takes_several.then_some("Click one, or tick several.");
    let contents = view! {
        <form on:submit=take_first>
            <input type="search" autofocus aria-label="Find an environment" placeholder="Find an environment"
                on:input=move |event| search.set(event_target_value(&event)) />
        </form>
        <div class="environments">
            {groups.read_value().iter().map(section).collect_view()}
            <p class="empty" hidden=move || first_found().is_some()>
                "No such environment is built in. Any Gymnasium environment runs through "
                <a href="manual/guides/own-environment.html" target="_blank">"the Python bridge"</a> "."
            </p>
        </div>
        <div class="actions">
            <span class="muted">{hint}</span>
            <button hidden=!takes_several on:click=move |_| dialogs.show(Dialog::Maze)>"Draw or paste a maze…"</button>
            <button on:click=move |_| choose.run(None)>{if takes_several { "Each policy's own" } else { "Infer it again" }}</button>
            <button class="primary" hidden=!takes_several on:click=move |_| dialogs.close()>"Done"</button>
        </div>
    };
    framed("Environments", contents.into_any())
}

/// One box stands for an environment, or for a whole family. Ticking one keeps those that were in use.
fn tick_box(name: String, ids: Vec<String>, in_use: Memo<Vec<String>>) -> AnyView {
    let (workspace, own) = (workspace(), ids.clone());
    let toggle = move |event| {
        let mut chosen = in_use.get();
        chosen.retain(|id| !ids.contains(id));
        chosen.extend(ids.iter().filter(|_| event_target_checked(&event)).cloned());
        workspace.settings.write().env = chosen;
    };
    let is_ticked = move || own.iter().all(|id| in_use.read().contains(id));
    view! { <input type="checkbox" aria-label=name prop:checked=is_ticked on:change=toggle /> }.into_any()
}
