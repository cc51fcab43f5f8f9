//! The Episodes tab: what happened?

use leptos::prelude::*;

use super::contact_sheet::ContactSheet;
use super::episode_list::EpisodeList;
use super::episode_plots::EpisodePlots;
use super::player::Player;
use super::results::NoResults;
use super::side_by_side::{MixingWeights, SideBySide};
use super::track_maps::TrackMaps;
use super::visits::Visits;
use super::workspace;

#[component]
pub fn Episodes() -> impl IntoView {
    let runs = Memo::new(|_| workspace().listed_results());
    let is_listed = move || runs.read().iter().any(|run| !run.table().is_empty());
    view! {
        <Show when=move || !runs.read().is_empty() fallback=|| view! { <NoResults /> }>
            <div class:episodes=is_listed>
                <Show when=is_listed><EpisodeList /></Show>
                <div class="stack"><Player full=true /> <TrackMaps /> <Visits /> <EpisodePlots /> <MixingWeights /> <SideBySide /> <ContactSheet /></div>
            </div>
        </Show>
    }
}
