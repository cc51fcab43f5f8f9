//! Links tell the truth, and nothing else.
#![allow(clippy::unwrap_used)]

use episcope_core::curves::{Chart, ChartRequest, Curve, Spread, chart, sampled_chart};
use episcope_core::log::{self, Block, Series};
use episcope_core::policy::{Pairing, PolicyFiles, PolicyFormat};
use episcope_core::request::RunSettings;
use episcope_core::seeds::group_name;
use episcope_core::suite::places;
use episcope_saved::{Bundle, Content, Curves, SavedError, Snapshot, Source, StoredResult, link, scrub};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SITE: &str = "https://someone.github.io/episcope/";

fn run(name: &str, points: impl Iterator<Item = (f64, f64)>) -> log::TrainingRun {
    let (steps, returns) = points.unzip();
    let series = |name: &str, values| Series { name: name.into(), values };
    let block =
        Block { steps: Some(series("step", steps)), seconds: None, series: vec![series("r", returns)] };
    let (group, return_series) = (group_name(name), Some("r".into()));
    log::TrainingRun { name: name.into(), group, return_series, blocks: vec![block], ..Default::default() }
}

fn curves(runs: &[log::TrainingRun], spread: Spread) -> Option<Curves> {
    let request = ChartRequest { width_pixels: 40, spread, ..Default::default() };
    Curves::of(&sampled_chart(&Vec::from_iter(runs), &request), &[], "return".into(), String::new())
}

/// The least and the greatest value of a line between two steps.
fn reach(curve: &Curve, (from, to): (f64, f64)) -> (f64, f64) {
    let inside = curve.points().filter(|(x, _)| (from..=to).contains(x)).map(|(_, y)| y);
    let values = inside.chain([from, to].into_iter().filter_map(|x| at(curve, x)));
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), y| (low.min(y), high.max(y)))
}

fn at(curve: &Curve, x: f64) -> Option<f64> {
    let after = curve.x.iter().skip(1).position(|&step| step >= x).filter(|_| curve.x[0] <= x)? + 1;
    let share = (x - curve.x[after - 1]) / (curve.x[after] - curve.x[after - 1]).max(f64::MIN_POSITIVE);
    Some(curve.y[after - 1] + share * (curve.y[after] - curve.y[after - 1]))
}

fn band(chart: &Chart, line: usize) -> &(Curve, Curve) {
    chart.lines[line].band.as_ref().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    /// Two methods share their ups and downs, which dwarf the gap between them. One stops earlier.
    #[test]
    fn a_band_keeps_its_width_and_methods_stay_apart(
        common in vec(-50.0..50.0f64, 8..900), share in 0.3..1.0f64, width in 1.0..8.0f64, gap in 1.0..5.0f64, padding in 0..40usize,
    ) {
        let method = |name: &'static str, offset: f64, len: usize| {
            let common = &common;
            (0..3).map(move |seed| {
                let point = |step: usize| (step as f64, common[step] + step as f64 / 5.0 + offset + width * f64::from(seed) / 2.0);
                run(&format!("{name}/seed_{seed}"), (0..len).map(point))
            })
        };
        let short = (share * common.len() as f64) as usize;
        let runs: Vec<_> = method("low", 0.0, common.len()).chain(method("high", width + gap, short)).collect();
        let exact = chart(&Vec::from_iter(&runs), &ChartRequest { width_pixels: 1 << 20, spread: Spread::Range, ..Default::default() });
        // Other sources take room, so that the curves are thinned further.
        let source = |index: usize| {
            let hash = format!("{:x}", common[index % common.len()].to_bits());
            Source::new(&hash.clone(), index, true, Content::Policy { hash })
        };
        let snapshot = Snapshot { curves: curves(&runs, Spread::Range), sources: (0..padding * 3).map(source).collect(), ..Default::default() };
        let received = link::decode(&link::summary(SITE, snapshot).unwrap()).unwrap().0.curves.unwrap().chart().0;

        // Coordinates are kept to a thousandth of their range.
        let (span, rounding) = (common.len() as f64 - 1.0, (125.0 + common.len() as f64 / 5.0) / 1000.0);
        for line in 0..2 {
            let ((low, high), (true_low, _)) = (band(&received, line), band(&exact, line));
            prop_assert!((low.x[low.len() - 1] - true_low.x[true_low.len() - 1]).abs() <= span / 1000.0);
            for ((x, low), (_, high)) in low.points().zip(high.points()) {
                prop_assert!((high - low - width).abs() <= rounding, "{} for {width}", high - low);
                let (least, most) = reach(true_low, (x - span / 1999.0, x + span / 1999.0));
                prop_assert!((least - rounding..=most + rounding).contains(&low));
            }
        }
        for x in (0..500).map(|index| span * f64::from(index) / 500.0) {
            if let Some((above, below)) = at(&band(&received, 1).0, x).zip(at(&band(&received, 0).1, x)) {
                prop_assert!((above - below - gap).abs() <= rounding, "{} for {gap} at {x}", above - below);
            }
        }
    }
}

#[test]
fn homes_and_hosts_go_and_the_rest_stays() {
    let absolute = |parts: &[&str]| format!("/{}", parts.join("/"));
    assert_eq!(scrub(&absolute(&["home", "ada", "runs", "ppo.zip"])), "runs/ppo.zip");
    assert_eq!(scrub("C:\\Users\\Ada Byron\\ppo.zip"), "ppo.zip");
    assert_eq!(
        scrub(&absolute(&["root", "a", "events.out.tfevents.17.node7.example.3"])),
        "a/events.out.tfevents"
    );
    assert_eq!(scrub("See '/lustre/ada/x.pkl', or ../ada/y.pkl."), "See 'x.pkl', or y.pkl.");
    assert_eq!(scrub("Level-v0:folder=/scratch/ada"), "Level-v0:folder=…");
    assert_eq!(scrub("runs/Dec31_11-08-23_node7/x is short."), "runs/Dec31_11-08-23/x is short.");
    for text in ["home/model.zip", "a\\b & c", "1 / 2 (m/s)/s", "CustomMaze-v0:layout=../Sg/g."] {
        assert_eq!(scrub(text), text);
    }
}

/// As the page names what it is given.
fn opened(policies: &[String], logs: &[String]) -> Snapshot {
    let paths: Vec<_> = policies.iter().map(String::as_str).collect();
    let mut snapshot = Snapshot::default();
    for (path, place) in paths.iter().zip(places(&paths)) {
        let mut source =
            Source::new(&place.name(path, &paths), 0, true, Content::Policy { hash: String::new() });
        source.set_place(&place);
        snapshot.sources.push(source);
    }
    let runs: Vec<_> = logs.iter().map(|name| run(name, [(0.0, 1.0), (1.0, 2.0)].into_iter())).collect();
    let log = |run: &log::TrainingRun| {
        Source::new(&run.name, 0, true, Content::Log { run: String::new(), group: run.group.clone() })
    };
    snapshot.sources.extend(runs.iter().map(log));
    snapshot.curves = curves(&runs, Spread::Ci95);
    snapshot.make_private(&policies.iter().chain(logs).map(String::as_str).collect::<Vec<_>>());
    snapshot
}

#[test]
fn no_user_or_host_is_left_and_names_stay_distinct() {
    for root in [
        "/scratch/lovelace",
        "/lustre/fs1/lovelace/2024-01-31/exp",
        "C:/Users/lovelace/Documents",
        "D:/lovelace",
        "../../lovelace",
        "logs.zip/scratch/lovelace",
        "logs.zip/home/lovelace",
    ] {
        let within = |names: &[&str]| names.iter().map(|name| format!("{root}/{name}")).collect::<Vec<_>>();
        let logs = [
            "ppo/seed_1",
            "ppo/seed_2",
            "sac/seed_1",
            "sac/seed_2",
            "Dec20_11-08-23_babbage1",
            "Dec20_11-08-23_babbage2",
        ];
        let mut snapshot =
            opened(&within(&["ppo/seed_1/model.zip", "sac/seed_1/model.zip", "best.zip"]), &within(&logs));
        let text = format!("{snapshot:?}");
        assert!(!["lovelace", "babbage", "../"].iter().any(|secret| text.contains(secret)), "{root}: {text}");
        let mut names: Vec<_> = snapshot.sources.iter().map(|source| &source.name).collect();
        names.sort();
        names.dedup();
        assert_eq!(names.len(), 9);
        let lines = snapshot.curves.as_ref().unwrap().chart().0.lines;
        assert!(
            lines[0].name.ends_with("ppo")
                && lines[1].name.ends_with("sac")
                && lines[2].name != lines[3].name
        );
        assert!(snapshot.sources[0].place().method.ends_with("ppo"));

        let once = snapshot.clone();
        snapshot.make_private(&[]);
        assert_eq!(snapshot, once);
    }
}

#[test]
fn names_within_a_dropped_folder_stay() {
    let logs = ["runs/scratch/seed_1/tb", "runs/scratch/seed_2/tb", "scratch/ppo/a", "scratch/sac/a"]
        .map(String::from);
    assert!(opened(&[], &logs).sources.iter().map(|source| &source.name).eq(&logs));
}

#[test]
fn names_that_are_shortened_to_fit_stay_distinct() {
    let source = |index: u32| {
        let name = format!("{:x}/{}/model.zip", crc32fast::hash(&index.to_le_bytes()), "long".repeat(20));
        Source::new(&name, 0, true, Content::Policy { hash: name.clone() })
    };
    let text =
        link::summary(SITE, Snapshot { sources: (0..200).map(source).collect(), ..Default::default() })
            .unwrap();
    let names: std::collections::BTreeSet<_> =
        link::decode(&text).unwrap().0.sources.into_iter().map(|source| source.name).collect();
    assert!(names.len() == 200 && names.iter().all(|name| name.starts_with('…')));
}

#[test]
fn the_whole_address_fits_firefox_and_longer_links_still_open() {
    let noise = |len: u32| {
        (0..len / 4)
            .flat_map(|index| crc32fast::hash(&(f64::from(index).sqrt()).to_le_bytes()).to_le_bytes())
            .collect::<Vec<_>>()
    };
    let snapshot = Snapshot {
        bundles: vec![Bundle { key: String::new(), files: vec![Default::default()] }],
        ..Default::default()
    };
    let attachments = vec![vec![noise(780_000)]];
    let room = 1_048_576 - link::encode("", &snapshot, &attachments).unwrap().len();
    assert_eq!(link::encode(&"a".repeat(room), &snapshot, &attachments).unwrap().len(), 1_048_576);
    assert!(matches!(
        link::encode(&"a".repeat(room + 1), &snapshot, &attachments),
        Err(SavedError::TooLarge(..))
    ));

    let attachments = vec![vec![noise(1_400_000)]];
    // The same snapshot in format 3: settings, view, sources, bundles and curves, with 0 for what is empty.
    let old = ((0u8, 1_000u32, 0u8, 2u8, 0u8, "auto", 0u8), [0u8; 2], 0u8, vec![("", vec![("", 0u8)])], 0u8);
    let deflated =
        miniz_oxide::deflate::compress_to_vec(&postcard::to_stdvec(&(old, &attachments)).unwrap(), 1);
    let checked = [&crc32fast::hash(&deflated).to_le_bytes()[..], &deflated].concat();
    let old = format!(
        "{SITE}#e3.{}",
        base64::Engine::encode(&base64::engine::general_purpose::URL_SAFE_NO_PAD, checked)
    );
    assert!(old.len() > 1_800_000 && link::decode(&old).unwrap() == (snapshot, attachments));
}

#[test]
fn made_environments_asked_settings_and_dropped_files_are_private_too() {
    let within = |name: &str| format!("/scratch/lovelace/runs/{name}");
    let env = vec![format!("Level-v0:folder={}", within("levels"))];
    let files = PolicyFiles {
        format: PolicyFormat::Onnx,
        model: within("a.onnx"),
        parts: vec![within("a.onnx.data")],
        statistics: Some((within("a.pkl"), Pairing::Certain)),
        configs: vec![within("args.yml")],
        robot: vec![within("scene.xml")],
    };
    let bundle = Bundle { key: String::new(), files: files.paths().map(|path| (path.clone(), 1)).collect() };
    let mut source = Source::new("a.onnx", 0, true, Content::PolicyFiles(files));
    let settings = Some(RunSettings { env: env.clone(), ..Default::default() });
    source.runs.push(StoredResult { settings, ..Default::default() });
    let mut snapshot =
        Snapshot { sources: vec![source], bundles: vec![bundle], environments: env, ..Default::default() };
    snapshot.make_private(&[]);
    assert!(!format!("{snapshot:?}").contains("lovelace"), "{snapshot:?}");
    assert_eq!(snapshot.environments, ["Level-v0:folder=levels"]);
    let Content::PolicyFiles(files) = &snapshot.sources[0].content else { panic!("another kind") };
    assert!(files.paths().eq(snapshot.bundles[0].files.iter().map(|(path, _)| path)));
    assert!(link::decode(&link::summary(SITE, snapshot).unwrap()).unwrap().0.environments.is_empty());
}
