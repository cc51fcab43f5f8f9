//! The studies of the ticked robots. They are kept among the settings of the views, under their policy's hash and
//! corrections, and shown only while those and the study's own settings still hold.

use std::cell::RefCell;
use std::sync::Arc;

use episcope_core::choice::Choice;
use episcope_core::episode::EpisodeTable;
use episcope_core::policy::{ARITHMETIC, PolicyOptions, Setup};
use episcope_core::protocol::{EngineReply, EngineRequest, PolicyRef};
use episcope_core::report::about;
use episcope_core::request::{Actions, Backend, RunSettings};
use episcope_core::robot::{Case, ROBOT_FLAGS, RobotReply, RobotRequest};
use episcope_core::setting::{Setting, SettingValues};
use episcope_envs::robot::{bare, is_robot};
use episcope_figures::suite::Content as Exhibited;
use episcope_saved::{Pairs, StoredResult};
use episcope_studies::PREFIX;
use episcope_studies::robot::{self, CONTRACT, FLAGS, Outcome, Picked, RobotStudy, Shown, VIEW, View};
use serde_json::{Value, json};

use crate::dispatch::{Batch, Dispatch};
use crate::tasks::Kind;
use crate::trial::Runnable;
use crate::{
    Content, Exhibit, Options, Origin, Policy, PolicyStatus, Result, RunResult, Source, Tab, Workspace,
    expect_reply, joined,
};

/// Before the name of a study, and of a setting among those of the other studies.
const STUDY: &str = "robot-study:";
const SETTING: &str = "robot-";

/// FNV-1a, which is the same on every machine.
fn checksum<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let bytes = texts.into_iter().flat_map(|text| text.bytes().chain([0]));
    format!(
        "{:08x}",
        bytes.fold(0x811c_9dc5, |sum: u32, byte| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193))
    )
}

fn checksum_of_pairs(pairs: &Pairs) -> String {
    // Restoring may pin the arithmetic, which changes no robot's fate.
    checksum(
        pairs
            .iter()
            .filter(|(name, _)| !name.ends_with(ARITHMETIC))
            .flat_map(|(name, value)| [&**name, value]),
    )
}

fn key(hash: &str, corrections: &PolicyOptions) -> String {
    format!("{STUDY}{hash:.8}{}:", checksum_of_pairs(&episcope_saved::from_options(corrections)))
}

/// How the names of a source's studies begin.
fn key_of(source: &Source) -> Option<String> {
    match &source.content {
        Content::Policy(policy) => Some(key(policy.hash.as_ref()?, &policy.options)),
        Content::Shared(shared) => {
            Some(key(shared.hash()?, &episcope_saved::to_options(&shared.stored.corrections)))
        }
        _ => None,
    }
}

fn is_of(study: &RobotStudy, setup: &Setup) -> bool {
    study.env == setup.env.value && study.stamp == checksum_of_pairs(&setup.made_with)
}

/// Takes from the stored settings of the views the studies of any but these sources.
pub(crate) fn keep_studies_of(options: &mut Pairs, sources: &[Source]) {
    let keys: Vec<_> = sources.iter().filter_map(key_of).collect();
    options.retain(|(name, _)| !name.contains(STUDY) || keys.iter().any(|key| name.contains(key)));
}

/// The episodes that a study wants next.
struct Round<'a> {
    workspace: &'a Workspace,
    name: &'a str,
    study: &'a RefCell<RobotStudy>,
    cells: Vec<(usize, Vec<Case>)>,
    cases: Vec<Case>,
    outcomes: RefCell<Vec<Option<Outcome>>>,
}

impl Batch for Round<'_> {
    fn len(&self) -> u32 {
        self.cases.len() as u32
    }

    fn request(&self, policy: PolicyRef, _: Backend, first: u32, count: u32) -> EngineRequest {
        let cases = self.cases[first as usize..][..count as usize].into();
        EngineRequest::Robot(policy, RobotRequest::Play(cases, self.study.borrow().horizon()))
    }

    fn record(&self, first: u32, _: u32, reply: EngineReply) -> Result<u64> {
        let table = expect_reply!(Ok(reply), EngineReply::Robot(RobotReply::Played(table)) => table)?;
        let (mut outcomes, mut study) = (self.outcomes.borrow_mut(), self.study.borrow_mut());
        outcomes[first as usize..]
            .iter_mut()
            .zip(Outcome::all_in(&table))
            .for_each(|(slot, own)| *slot = Some(own));
        let mut rest = outcomes.iter().copied();
        for (cell, cases) in &self.cells {
            let own: Vec<_> = rest.by_ref().take(cases.len()).flatten().collect();
            if own.len() == cases.len() {
                study.record(*cell, cases, &own);
            }
        }
        self.workspace.set_view(self.name, Some(study.encode()));
        Ok(table.steps())
    }

    fn reports_progress(&self) -> bool {
        false
    }
}

impl Workspace {
    fn robot_study_answers(&self) -> SettingValues {
        let all = self.study_settings().0.into_iter();
        SettingValues(
            all.filter_map(|(name, value)| Some((name.strip_prefix(SETTING)?.into(), value))).collect(),
        )
    }

    /// The view, and then its own.
    pub fn robot_study_settings(&self) -> Vec<Setting> {
        let played = self.shown_results().into_iter().map(|result| result.env_id().to_owned());
        let studied = self.robot_studies().into_iter().map(|own| own.study.env);
        let env = self.environments_in_use().into_iter().chain(played).chain(studied).find(|id| is_robot(id));
        env.map(|env| RobotStudy::settings(&env, &self.robot_study_answers())).unwrap_or_default()
    }

    pub fn change_robot_study(&self, name: &str, value: Option<String>) {
        if name == VIEW {
            self.player.guest.set(None);
        }
        // A range was meant for the quantity that it was given for.
        self.set_view(&format!("{PREFIX}{SETTING}{name}-range"), None);
        self.set_view(&format!("{PREFIX}{SETTING}{name}"), value);
    }

    /// Of the chosen view, as far as they have been played.
    pub fn robot_studies(&self) -> Vec<Shown> {
        self.robot_studies_under(&self.robot_study_answers())
    }

    fn robot_studies_under(&self, answers: &SettingValues) -> Vec<Shown> {
        let (statuses, view) = (self.selected_statuses(), self.view.read());
        let shown = |source: Source| {
            let (key, status) = (
                key_of(&source).filter(|_| source.selected)?,
                statuses.iter().find(|own| own.id == source.id),
            );
            // Of a policy that has not been read here, only the robot of its results is known.
            let holds = |study: &RobotStudy| match status.filter(|own| own.info.is_some()) {
                Some(own) => {
                    own.errors.is_empty() && own.setup.as_ref().is_some_and(|setup| is_of(study, setup))
                }
                None => {
                    source.results().next().is_none_or(|result| bare(result.env_id()) == bare(&study.env))
                }
            };
            let own = view.0.iter().filter(|(name, _)| name.starts_with(&key));
            let study = own
                .filter_map(|(_, text)| RobotStudy::decode(text))
                .find(|own| own.follows(answers) && holds(own))?;
            Some(Shown {
                source: source.id,
                name: source.label.unwrap_or(source.name),
                colour: source.colour,
                study,
            })
        };
        self.sources().into_iter().filter_map(shown).collect()
    }

    /// Studies are greedy, and have no disturbances but their own and the task's.
    fn for_robot_study(&self, source: &Source<Arc<Policy>>) -> Runnable {
        let RunSettings { env, mut scoring, .. } = self.settings.get();
        scoring.0.retain(|(name, _)| ROBOT_FLAGS.iter().any(|flag| flag.name == name));
        source.runnable(&RunSettings { env, scoring, ..RunSettings::default() })
    }

    async fn selected_robots(&self) -> Vec<PolicyStatus> {
        self.describe_selected().await;
        self.selected_statuses().into_iter().filter(|own| own.has_robot()).collect()
    }

    /// Plays what the chosen view lacks. One robot's failure does not stop the others.
    pub async fn study_robots(&self) -> Result<()> {
        let errors = self.task(Kind::Study, Box::pin(self.study_each_robot())).await?;
        if errors.is_empty() { Ok(()) } else { Err(joined(errors)) }
    }

    async fn study_each_robot(&self) -> Result<Vec<String>> {
        let (robots, mut errors) = (self.selected_robots().await, Vec::new());
        self.begin_activity(Kind::Study, robots.iter().map(|own| own.name.clone()).collect(), &[None]);
        for (at, own) in robots.iter().enumerate() {
            self.update_activity(&Kind::Study, &|activity| activity.cell = at);
            errors.extend(self.study_robot(own).await.err().map(|problem| about(&own.files.model, problem)));
        }
        Ok(errors)
    }

    async fn study_robot(&self, source: &Source<Arc<Policy>>) -> Result<()> {
        let setup = source.description.as_ref().ok_or("it has not been read")?.settled()?;
        let blank = RobotStudy::new(
            &setup.env.value,
            &checksum_of_pairs(&setup.made_with),
            &self.robot_study_answers(),
        )?;
        let key = key(source.hash.as_deref().unwrap_or_default(), &source.options);
        let name = &format!("{key}{}:{}", blank.view().name(), checksum([bare(&blank.env)]));
        let earlier = self.robot_studies().into_iter().find(|own| own.source == source.id);
        let study = &RefCell::new(earlier.map_or(blank, |own| own.study));
        let dispatch = Dispatch::new(self.for_robot_study(source), setup, Actions::Greedy, Kind::Study)?;
        loop {
            let (cells, horizon) = (study.borrow().wanted(), study.borrow().horizon());
            let cases: Vec<_> = cells.iter().flat_map(|(_, cases)| cases.clone()).collect();
            if cases.is_empty() {
                return Ok(());
            }
            let outcomes = RefCell::new(vec![None; cases.len()]);
            self.play(&dispatch, horizon, &Round { workspace: self, name, study, cells, cases, outcomes })
                .await?;
        }
    }

    /// Plays one episode of a study again, and selects it.
    pub async fn open_robot_trial(&self, Picked { source, case, horizon, label }: Picked) -> Result<()> {
        let absent = "The link holds only the picture. Drop the robot's folder to watch its episodes.";
        let own = self.robot_studies().into_iter().find(|own| own.source == source);
        let (Shown { name, study, .. }, source) = own.zip(self.policy(source)).ok_or(absent)?;
        let policy = self.for_robot_study(&source);
        let answer = self.ask_robot(&policy, RobotRequest::Replay(case, horizon)).await;
        let trace =
            expect_reply!(answer, RobotReply::Replayed(trace) => trace).map_err(|why| why.about(&name))?;
        let (returns, lengths, ends) =
            (vec![trace.total_return], vec![trace.steps() as u32], vec![trace.end]);
        let table = Some(EpisodeTable { returns, lengths, ends, ..EpisodeTable::default() });
        let stored =
            StoredResult { env: study.env, table, traces: vec![(0, trace)], ..StoredResult::default() };
        let trial = source.trials(&RunSettings::default()).pop();
        let mut result = RunResult::new(
            self.next_id(),
            &source,
            source.place.clone(),
            trial,
            Origin::Stored(Arc::new(stored)),
        );
        (result.name, result.study_seed) = (format!("{name}, {label}"), Some(case.seed));
        let result = Arc::new(result.playable(policy, Vec::new()));
        self.player.guest.set(Some(result.clone()));
        self.select(&result, 0);
        Ok(())
    }

    /// What `episcope robot` prints. What is left out takes its default.
    pub async fn robot_with(&self, options: &Options) -> Result<Value> {
        let (answers, settings) = (options.among(FLAGS), options.run_settings()?);
        if settings.actions == Actions::Sampled {
            return Err("A robot's studies take greedy actions.".into());
        }
        // The episodes and seed of the other tabs are not this one's.
        let RunSettings { episodes, seed, horizon, .. } = self.settings.get();
        let lacking = self.apply_with(options, RunSettings { episodes, seed, horizon, ..settings }).await?;
        let (robots, mut warnings, mut errors) =
            (self.selected_robots().await, Vec::from_iter(lacking), Vec::new());
        robots
            .first()
            .ok_or("Open or select a robot's folder first: its model, its policy and its contract.")?;
        robots
            .iter()
            .for_each(|own| warnings.extend(own.warnings.iter().map(|text| about(&own.files.model, text))));
        let mut entries = Vec::new();
        if answers.get(VIEW) == Some(CONTRACT) {
            for own in &robots {
                match self
                    .robot_facts(own.id, None)
                    .await
                    .map(|text| serde_json::from_str::<Value>(&text).unwrap_or_default())
                {
                    Ok(mut facts) => {
                        errors.extend(
                            facts["problem"].as_str().map(|problem| about(&own.files.model, problem)),
                        );
                        facts["policy"]["path"] = own.files.model.as_str().into();
                        entries.push(facts);
                    }
                    Err(problem) => errors.push(about(&own.files.model, problem)),
                }
            }
            return Ok(json!({ "robots": entries, "warnings": warnings, "errors": errors }));
        }
        // The settings of the other views stay, and so do their studies.
        for setup in robots.iter().flat_map(|own| &own.setup) {
            for name in settings_taking(&setup.env.value, &answers)? {
                self.set_view(&format!("{PREFIX}{SETTING}{name}"), answers.get(&name).map(Into::into));
            }
        }
        self.player.guest.set(None);
        self.set_tab(Tab::Dynamics);
        errors = self.task(Kind::Study, Box::pin(self.study_each_robot())).await?;
        let entry = |own: &Shown| Some(robot::json(&self.policy(own.source)?.files.model, own));
        entries.extend(self.robot_studies().iter().filter(|own| own.study.is_done()).filter_map(entry));
        Ok(json!({ "studies": entries, "warnings": warnings, "errors": errors }))
    }

    /// Each view of which a study is finished.
    pub(crate) fn exhibits_of_robots(&self) -> Vec<Exhibit> {
        let (answers, mut all) = (self.robot_study_answers(), Vec::new());
        for view in View::ALL {
            let mut shown = self.robot_studies_under(&answers.clone().with(VIEW, view.name()));
            shown.retain(|own| own.study.is_done());
            let (name, title) = (format!("robot-{}", view.name()), view.label());
            let both = [
                (format!("{name}-findings"), Exhibited::Sentences(robot::sentences(&shown))),
                (name, Exhibited::Figures(robot::panels(&shown))),
            ];
            let exhibit =
                |(name, content)| Exhibit { name, title: title.into(), note: String::new(), content };
            all.extend(both.into_iter().filter(|_| !shown.is_empty()).map(exhibit));
        }
        all
    }
}

/// The names of the view's settings. An answer to any other is refused, since it would have no effect.
fn settings_taking(env: &str, answers: &SettingValues) -> Result<Vec<String>> {
    let view = RobotStudy::new(env, "", answers)?.view();
    let names: Vec<_> = RobotStudy::settings(env, answers).into_iter().map(|setting| setting.name).collect();
    match answers.0.iter().find(|(name, _)| !names.contains(name)) {
        Some((name, _)) => Err(format!(
            "'{name}' has no effect on the view '{}', which takes {}",
            view.name(),
            names[1..].join(", ")
        )
        .into()),
        None => Ok(names),
    }
}
