//! Format 4 gives back every field, can grow, and refuses lengths that lie.
#![allow(clippy::unwrap_used)]

use episcope_core::choice::Choice;
use episcope_core::episode::{Channel, End, EpisodeTable, Trace};
use episcope_core::findings::{Diagnosis, Filter, Finding, StartPlot};
use episcope_core::goal::Approach;
use episcope_core::log::{Block, Series, TrainingRun};
use episcope_core::measure::{Measure, MeasureSummary};
use episcope_core::policy::{Pairing, PolicyFiles, PolicyFormat};
use episcope_core::request::{Actions, Backend, BackendChoice, Job, RunSettings};
use episcope_core::setting::SettingValues;
use episcope_core::statistics::{Rate, Summary};
use episcope_core::suite::ScoreTable;
use episcope_saved::envelope::{HEADER_BYTES, WORKSPACE, seal, unseal_snapshot};
use episcope_saved::packed::{self, Policy, Statistics, Tensor, Weights};
use episcope_saved::{
    Bins, Bundle, Content, Pairs, SavedError, Selection, Snapshot, Source, StoredResult, VERSION, View, link,
};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const TEXT: &str = "\\PC{0,9}";
const ENDS: &[End] = &[End::Terminated, End::Truncated, End::Failed];
const PAIRINGS: &[Pairing] = &[Pairing::Certain, Pairing::Nearby, Pairing::Unlikely];

fn number() -> impl Strategy<Value = f64> {
    prop_oneof![select(&[0.0, -0.0, f64::NAN, f64::INFINITY][..]), any::<u64>().prop_map(f64::from_bits)]
}

fn numbers() -> impl Strategy<Value = Vec<f64>> {
    vec(number(), 0..30)
}

fn texts() -> impl Strategy<Value = Vec<String>> {
    vec(TEXT, 0..3)
}

fn pairs() -> impl Strategy<Value = Pairs> {
    vec((TEXT, TEXT), 0..3)
}

prop_compose! {
    fn settings()(
        env in vec(TEXT, 0..2), episodes in 1..10_000_000u32, seed in 0..1u64 << 50, sampled: Option<bool>,
        horizon in option::of(1..1_000u32), backend in select(BackendChoice::ALL), scoring in pairs(),
    ) -> RunSettings {
        RunSettings { env, episodes, seed, actions: Actions::of(sampled), horizon, backend, scoring: SettingValues(scoring) }
    }
}

prop_compose! {
    fn summary()(
        figures in vec(number(), 10), ci95 in option::of((number(), number())), episodes: usize, failed: usize,
        success in option::of((number(), (number(), number()))), measures in vec((TEXT, any::<usize>(), number(), any::<Option<(f32, f32)>>()), 0..3),
    ) -> Summary {
        let [mean, std, min, q1, median, q3, max, iqm, worst_5_percent, mean_length] = figures.try_into().unwrap();
        let success = success.map(|(rate, ci95)| Rate { rate, ci95 });
        let measures = measures.into_iter().map(|(name, episodes, mean, ci95)| MeasureSummary { name, episodes, mean, ci95 }).collect();
        Summary { episodes, mean, ci95, std, min, q1, median, q3, max, iqm, worst_5_percent, mean_length, success, failed, measures }
    }
}

prop_compose! {
    fn table()(
        rows in vec(((number(), any::<u32>()), (select(ENDS), number())), 1..30), names in texts(),
        component_returns in vec(numbers(), 0..2), approach: Option<(Vec<f32>, u8, Vec<f32>)>, cause: Option<u8>, cause_names in texts(),
    ) -> EpisodeTable {
        let ((returns, lengths), (ends, values)): (_, (_, Vec<_>)) = rows.into_iter().unzip();
        let measures = names.into_iter().map(|name| Measure { name, values: values.clone() }).collect();
        let approaches = Vec::from_iter(approach.map(|(goal, thinning, distances)| Approach { goal, thinning, distances }));
        let causes = cause.map(|cause| vec![cause; values.len()]).unwrap_or_default();
        EpisodeTable { returns, lengths, ends, causes, cause_names, component_returns, measures, approaches }
    }
}

prop_compose! {
    fn diagnosis()(
        (kind, text, label) in (TEXT, TEXT, TEXT), ending in option::of(TEXT), returns in option::of((number(), number())),
        rows: Option<Vec<u32>>, endings in vec((TEXT, any::<u32>()), 0..3), bar: Option<((u32, u32), Vec<u8>)>,
    ) -> Diagnosis {
        let plot = bar.map(|(count, bins)| StartPlot {
            quantity: text.clone(), unit: kind.clone(), outcome: label.clone(),
            edges: vec![-0.5, 0.25], counts: vec![count], rule: Vec::from_iter(returns), bins,
        });
        Diagnosis { findings: vec![Finding { kind, text, episodes: Filter { label, ending, returns, rows } }], endings, plot }
    }
}

fn trace() -> impl Strategy<Value = Trace> {
    let channels =
        || vec((TEXT, TEXT, numbers()).prop_map(|(name, unit, values)| Channel { name, unit, values }), 0..2);
    (number(), select(ENDS), channels(), channels(), channels()).prop_map(
        |(total_return, end, rewards, actions, states)| Trace {
            total_return,
            end,
            rewards,
            disturbances: actions.clone(),
            actions,
            states,
        },
    )
}

prop_compose! {
    fn result()(
        env in TEXT, job in option::of((0..1u64 << 50, 1..u32::MAX, 1..1_000u32, any::<bool>(), select(Backend::ALL))),
        summary in option::of(summary()), counts in option::of(vec(any::<u32>(), 1..9)), table in option::of(table()),
        traces in vec((any::<u32>(), trace()), 0..2), scoring in pairs(), made_with in pairs(), settings in option::of(settings()),
        diagnosis in option::of(diagnosis().boxed()),
    ) -> StoredResult {
        let job = job.map(|(first_seed, episodes, horizon, stochastic, backend)| (Job { first_seed, episodes, horizon, stochastic }, backend));
        let bins = counts.map(|counts| Bins { range: (-0.0, 2.5), counts });
        StoredResult { env, job, summary, bins, table, traces, scoring: SettingValues(scoring), made_with, settings, retest: None, diagnosis, likeness: None }
    }
}

fn content() -> impl Strategy<Value = Content> {
    use PolicyFormat::{Checkpoint, Onnx, Packed, Sb3Unpacked, Sb3Zip};
    let format = select(vec![Sb3Zip, Sb3Unpacked, Onnx, Checkpoint, Packed]);
    prop_oneof![
        TEXT.prop_map(|hash| Content::Policy { hash }),
        TEXT.prop_map(|path| Content::Rollout { path }),
        (TEXT, TEXT).prop_map(|(run, group)| Content::Log { run, group }),
        (TEXT, TEXT, texts(), vec((TEXT, numbers(), numbers()), 0..3)).prop_map(
            |(method, file, runs, tasks)| Content::Scores(ScoreTable { method, file, runs, tasks })
        ),
        (format, TEXT, texts(), option::of((TEXT, select(PAIRINGS))), texts()).prop_map(
            |(format, model, parts, statistics, configs)| {
                Content::PolicyFiles(PolicyFiles {
                    format,
                    model,
                    parts,
                    statistics,
                    configs,
                    robot: Vec::new(),
                })
            }
        ),
    ]
}

prop_compose! {
    fn source()(
        name in TEXT, colour: usize, selected: bool, content in content().boxed(), bundle in option::of(Just(0)),
        corrections in pairs(), warnings in texts(), runs in vec(result().boxed(), 1..3),
    ) -> Source {
        Source { name, colour, selected, content, bundle, robot: None, corrections, warnings, runs, searches: Vec::new() }
    }
}

prop_compose! {
    fn snapshot()(
        settings in settings(), sources in vec(source().boxed(), 1..4), options in pairs(), environments in texts(),
        key in TEXT, file in (TEXT, any::<u64>()), episodes in vec(any::<(u32, usize)>(), 0..4),
    ) -> Snapshot {
        let (source, bundles) = (sources.len() - 1, vec![Bundle { key, files: vec![file] }]);
        let mut selections = episodes.into_iter().map(|(episode, step)| Selection { source, run: 0, episode, step });
        let view = View { selection: selections.next(), options, pinned: selections.collect() };
        Snapshot { settings, view, sources, bundles, environments, ..Snapshot::default() }
    }
}

fn weights() -> impl Strategy<Value = Weights> {
    let tensors = || {
        vec(
            (TEXT, any::<(Vec<u64>, Vec<f32>)>()).prop_map(|(name, (shape, values))| Tensor {
                name,
                shape,
                values,
            }),
            0..3,
        )
    };
    prop_oneof![
        any::<Vec<u8>>().prop_map(Weights::Onnx),
        (TEXT, TEXT, tensors()).prop_map(|(data, version, tensors)| Weights::Sb3 { data, version, tensors }),
        (TEXT, pairs(), tensors()).prop_map(|(family, facts, tensors)| Weights::Checkpoint {
            family,
            facts,
            tensors
        }),
        any::<(Vec<u8>, Vec<u8>)>().prop_map(|(policy, critic)| Weights::WithCritic { policy, critic }),
    ]
}

/// Unlike `==`, this takes NaN as itself and tells the zeros apart.
fn shown(value: &impl std::fmt::Debug) -> String {
    format!("{value:?}")
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_field_comes_back_bit_for_bit(snapshot in snapshot(), file: Vec<u8>) {
        let attachments = vec![vec![file]];
        let (linked, files) = link::decode(&link::encode("", &snapshot, &attachments).unwrap()).unwrap();
        prop_assert_eq!(files, attachments);
        let bits = |mut snapshot: Snapshot| {
            let of_run = |run: &mut StoredResult| {
                let returns = run.table.iter().flat_map(|table| &table.returns);
                returns.chain(run.summary.iter().map(|summary| &summary.mean)).map(|value| value.to_bits()).collect::<Vec<_>>()
            };
            snapshot.runs_mut().flat_map(of_run).collect::<Vec<_>>()
        };
        for copy in [linked, unseal_snapshot(&seal(WORKSPACE, &snapshot).unwrap()).unwrap()] {
            prop_assert_eq!(shown(&copy), shown(&snapshot));
            prop_assert_eq!(bits(copy), bits(snapshot.clone()));
        }
    }

    #[test]
    fn policies_come_back_equal(
        (hash, name_hints) in (TEXT, TEXT), weights in weights(), config in (option::of(TEXT), any::<Option<bool>>(), texts()),
        statistics in option::of((TEXT, select(PAIRINGS), option::of((numbers(), numbers(), number())))), keys in vec((TEXT, any::<usize>()), 0..3),
    ) {
        let statistics = statistics.map(|(name, pairing, values)| Statistics { name, pairing, values });
        let policy = Policy { hash, name_hints, weights, statistics, config };
        let copy = packed::unseal_policy(&packed::seal_policy(&policy, &keys).unwrap()).unwrap();
        prop_assert_eq!(shown(&copy), shown(&(policy, keys)));
    }

    #[test]
    fn logs_come_back_equal((name, group, writer) in (TEXT, TEXT, TEXT), return_series in option::of(TEXT), names in texts(), values in numbers(), is_timed: bool) {
        let mut series: Vec<_> = names.into_iter().map(|name| Series { name, values: values.clone() }).collect();
        let blocks = vec![Block { steps: series.pop(), seconds: is_timed.then_some(values), series }];
        let run = TrainingRun { name, group, writer, return_series, blocks, ..Default::default() };
        let copy = packed::unseal_log(&packed::seal_log(&run, &run.name, &run.group).unwrap()).unwrap();
        prop_assert_eq!(shown(&copy), shown(&run));
    }
}

fn sealed(version: u32, body: &[u8]) -> Vec<u8> {
    let (len, checksum) = ((body.len() as u64).to_le_bytes(), crc32fast::hash(body).to_le_bytes());
    [WORKSPACE, &version.to_le_bytes()[..], &len, &checksum, body].concat()
}

fn field(tag: u8, value: &[u8]) -> Vec<u8> {
    postcard::to_stdvec(&(tag, value)).unwrap()
}

/// A snapshot with the default settings, and then these fields.
fn opened(fields: &[Vec<u8>]) -> Result<Snapshot, SavedError> {
    let blank = seal(WORKSPACE, &Snapshot::default()).unwrap();
    unseal_snapshot(&sealed(4, &[&blank[HEADER_BYTES..blank.len() - 1], &fields.concat(), &[0]].concat()))
}

#[test]
fn unknown_tags_are_skipped_and_missing_ones_are_empty() {
    let (unknown, log) = (field(77, &[0xff; 300]), field(1, b"\x01a\x05\x01\x02\x01r\x01g"));
    let sources = field(3, &[&[1][..], &log, &unknown, &[0]].concat());
    let source = Source::new("a", 5, true, Content::Log { run: "r".into(), group: "g".into() });
    assert_eq!(opened(&[sources, unknown]), Ok(Snapshot { sources: vec![source], ..Default::default() }));
}

#[test]
fn a_newer_version_is_refused() {
    let newer = VERSION + 1;
    assert_eq!(unseal_snapshot(&sealed(newer, &[0])), Err(SavedError::Newer("file", newer)));
    assert_eq!(link::decode(&format!("#e{newer}.AAAA")), Err(SavedError::Newer("link", newer)));
}

#[test]
fn lengths_that_lie_and_floods_of_empty_records_are_refused() {
    let (damaged, huge) = (Err(SavedError::Damaged("file")), postcard::to_stdvec(&u64::MAX).unwrap());
    let empty_records = |count| postcard::to_stdvec(&vec![0u8; count]).unwrap();
    assert_eq!(opened(&[field(3, &empty_records(9))]).unwrap().sources.len(), 9);
    assert_eq!(opened(&[field(3, &empty_records(1 << 20))]), damaged);
    assert_eq!(opened(&[field(3, &huge)]), damaged);
    assert_eq!(opened(&[vec![3], huge.clone()]), damaged);
    assert_eq!(opened(&[field(6, &[0]), field(3, &[0])]), damaged);
    (1..=4).for_each(|version| assert_eq!(unseal_snapshot(&sealed(version, &huge)), damaged));
}

#[test]
fn selections_and_settings_that_do_not_hold_are_refused() {
    let opens = |content: Content, results: &[RunSettings], (source, run)| {
        let result =
            |settings: &RunSettings| StoredResult { settings: Some(settings.clone()), ..Default::default() };
        let sources =
            vec![Source { runs: results.iter().map(result).collect(), ..Source::new("", 0, true, content) }];
        let view = View { pinned: vec![Selection { source, run, episode: 0, step: 0 }], ..View::default() };
        unseal_snapshot(&seal(WORKSPACE, &Snapshot { sources, view, ..Default::default() }).unwrap()).is_ok()
    };
    let (policy, usual) = (|| Content::Policy { hash: String::new() }, RunSettings::default);
    assert!(
        opens(policy(), &[usual()], (0, 0)) && opens(Content::Rollout { path: String::new() }, &[], (0, 0))
    );
    assert!(!opens(policy(), &[usual()], (1, 0)) && !opens(policy(), &[usual()], (0, 1)));
    assert!(!opens(policy(), &[RunSettings { episodes: 0, ..usual() }], (0, 0)));
    assert!(!opens(policy(), &[RunSettings { env: vec![String::new(); 2], ..usual() }], (0, 0)));
}
