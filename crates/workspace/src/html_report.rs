//! One HTML file that opens without a server, and that opens again here as a workspace.
//!
//! It holds what a link would, and is drawn from that rather than from the workspace itself, so it can show no more.

mod animation;
mod markup;

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use episcope_core::problem::Problem;
use episcope_figures::suite::Content as Shown;
use episcope_figures::{Axis, Colour, Figure, Mark, Panel, Series};
use episcope_saved::Snapshot;

use self::markup::Markup;
use crate::save::{Draft, Purpose, seal};
use crate::{File, LinkContents, Pending, Replay, Result, Selection, Workspace, push_new};

/// Users' text cannot imitate it, since their quotation marks are escaped.
const BEFORE_WORKSPACE: &str = r#"id="episcope-workspace">"#;
const MOST_BYTES: u64 = 256 << 20;
/// Beyond this many episodes in all, a report keeps only their statistics and histograms.
const MOST_RETURNS: usize = 200_000;
const MOST_PLAYED: usize = 6;
const MOST_PLAYED_STEPS: u32 = 20_000;

/// Makes a video of an episode that has no drawing, if the front end can: its bytes, and their media type.
pub type Film<'a> = &'a dyn Fn(Arc<Replay>) -> Pending<'a, Option<(Vec<u8>, &'static str)>>;

impl Workspace {
    /// Of the ticked sources.
    pub async fn html_report(&self, film: Film<'_>) -> Result<String> {
        self.html_report_of(self.draft(Purpose::Link(LinkContents::default()), &|_| ()).await?, film).await
    }

    pub(crate) async fn html_report_of(&self, draft: Draft, film: Film<'_>) -> Result<String> {
        let snapshot = self.with_worst_episodes(draft).await?;
        let sealed = seal(&snapshot)?;
        let copy = Self::new(self.host.clone());
        copy.restore(snapshot, Vec::new(), true).await;
        let exhibits = copy.exhibits().await?;
        exhibits
            .first()
            .ok_or("There is nothing to report yet. Run a policy, or open a rollout or a log.")?;

        let mut page = Markup::new(&copy.title().unwrap_or_else(|| "Evaluation report".into()), copy.note());
        copy.report_warnings().iter().for_each(|warning| page.warning(warning));
        for section in exhibits
            .chunk_by(|one, next| one.title == next.title || one.name == "findings" && one.note == next.note)
        {
            page.section(&section[0].title);
            for exhibit in section {
                match &exhibit.content {
                    Shown::Sentences(sentences) => page.findings(sentences),
                    Shown::Table(table) => page.table(table),
                    Shown::Figures(panels) => page.figure(panels, copy.figure_style(panels))?,
                }
            }
            page.note(&section[0].note);
        }
        copy.add_episodes(&mut page, "The likeliest failures", copy.first_failures(), film).await?;
        let first_trace =
            |run: Arc<crate::RunResult>| Some(Selection { episode: run.stored()?.traces.first()?.0, run });
        let worst = copy.shown_results().into_iter().filter_map(first_trace).collect();
        copy.add_episodes(&mut page, "The worst episodes", worst, film).await?;
        let trials = copy.trials_table();
        if !trials.rows.is_empty() {
            page.section("How each result was made");
            page.table(&trials);
            page.note("Each episode starts from reset(seed). Drop a policy with that hash beside this report to run it again.");
        }
        Ok(page.finish(&format!("{BEFORE_WORKSPACE}{}", STANDARD.encode(sealed))))
    }

    /// The worst episode of each method on each environment, as far as there is room.
    async fn with_worst_episodes(&self, Draft { mut snapshot, sources, .. }: Draft) -> Result<Snapshot> {
        let mut worst: Vec<((usize, usize), Selection)> = Vec::new();
        for (source, own) in sources.iter().enumerate() {
            for (index, run) in own.results().enumerate().filter(|(_, run)| !run.table().is_empty()) {
                let new = Selection { episode: run.worst_episode(None), run: run.clone() };
                let lowest = |own: &Selection| own.run.table().returns[own.episode as usize];
                let is_rival = |old: &Selection| {
                    (&old.run.place.method, old.run.env_id()) == (&run.place.method, run.env_id())
                };
                match worst.iter_mut().find(|(_, old)| is_rival(old)) {
                    Some(old) if lowest(&new) < lowest(&old.1) => *old = ((source, index), new),
                    Some(_) => {}
                    None => worst.push(((source, index), new)),
                }
            }
        }
        worst.retain(|(_, own)| own.run.table().lengths[own.episode as usize] <= MOST_PLAYED_STEPS);
        for ((source, index), Selection { run, episode }) in worst.into_iter().take(MOST_PLAYED) {
            // A result from a link may lack both the episode and the policy to play it.
            if let Ok((trace, extras)) = self.trace(&run, episode).await {
                snapshot.sources[source].runs[index].traces =
                    vec![(episode, episcope_envs::stow(trace, &extras))];
            }
        }
        let with_episode = Some(LinkContents { episode: true, ..LinkContents::default() });
        for (stored, source) in snapshot
            .sources
            .iter_mut()
            .zip(&sources)
            .filter(|(own, _)| !own.searches.is_empty())
            .take(MOST_PLAYED)
        {
            for (search, whole) in
                stored.searches.iter_mut().zip(self.stored_searches(source.id, with_episode))
            {
                search.failures = whole.failures;
            }
        }
        let played = snapshot.sources.iter().enumerate().find_map(|(source, own)| {
            let run = own.runs.iter().position(|run| !run.traces.is_empty())?;
            Some(episcope_saved::Selection { source, run, episode: own.runs[run].traces[0].0, step: 0 })
        });
        snapshot.view.selection = played;
        self.add_likenesses(&mut snapshot, episcope_core::robot::Detail::Fine).await;
        snapshot.add_histograms();
        if snapshot.runs_mut().flat_map(|run| &run.table).map(|table| table.len()).sum::<usize>()
            > MOST_RETURNS
        {
            snapshot.runs_mut().for_each(episcope_saved::StoredResult::forget_episodes);
        }
        Ok(snapshot)
    }

    fn report_warnings(&self) -> Vec<String> {
        let mut all = Vec::new();
        for shared in self.shared() {
            let named =
                shared.stored.warnings.iter().map(|text| episcope_core::report::about(&shared.name, text));
            named.for_each(|warning| push_new(&mut all, warning));
        }
        all
    }

    async fn add_episodes(
        &self,
        page: &mut Markup,
        title: &str,
        played: Vec<Selection>,
        film: Film<'_>,
    ) -> Result<()> {
        if played.is_empty() {
            return Ok(());
        }
        page.section(title);
        page.start_episodes();
        for selection in played {
            let replay = self.replay(selection).await?;
            let (Selection { run, episode }, trace) = (&replay.selection, &replay.trace);
            let (total, steps) = (
                episcope_core::text::brief(trace.total_return),
                episcope_core::text::counted(trace.steps(), "step"),
            );
            let caption = match run.heading.map(str::to_lowercase) {
                Some(heading) => format!("{}, {heading}: return {total}, {}", run.title(), replay.ending()),
                None => format!("{}, {}: return {total} in {steps}", run.title(), run.label(*episode)),
            };
            if let Some(drawings) = animation::of(&replay) {
                page.animation(&caption, &drawings);
            } else if let Some((video, media_type)) = film(replay.clone()).await? {
                page.video(&caption, media_type, &STANDARD.encode(video));
            } else {
                page.plotted_episode(&caption, collected_reward(&replay))?;
            }
        }
        page.end_episodes();
        Ok(())
    }

    /// The workspace file within a report. Absent for any other file.
    pub(crate) async fn workspace_in_report(&self, file: &File) -> Option<Result<File>> {
        let name = file.path.to_lowercase();
        ((name.ends_with(".html") || name.ends_with(".htm")) && file.len <= MOST_BYTES).then_some(())?;
        let bytes = self.host.read(file).await.ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let (encoded, _) =
            text.rsplit_once(BEFORE_WORKSPACE).map(|(_, rest)| rest.split_once('<').unwrap_or((rest, "")))?;
        let sealed = STANDARD.decode(encoded.split_ascii_whitespace().collect::<String>());
        let damaged = |_| Problem::from("this report is damaged or cut short").about(&file.path);
        Some(sealed.map_err(damaged).and_then(|sealed| self.host.file_of(&file.path, &sealed)))
    }
}

fn collected_reward(replay: &Replay) -> Panel {
    let points = replay.cumulative_rewards.iter().enumerate().map(|(step, sum)| [step as f64, *sum]);
    let series = Series::new("", Colour::Source(replay.selection.run.colour), Mark::Line(points.collect()));
    Panel::new("", Figure::new(Axis::counting("step"), Axis::new("reward so far", ""), vec![series]))
}
