//! The frozen fixtures still open, and the codecs survive whatever they are given.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use episcope_core::episode::EpisodeTable;
use episcope_core::measure::Measure;
use episcope_core::request::{Backend, Job, RunSettings};
use episcope_core::statistics::Summary;
use episcope_saved::envelope::{self, WORKSPACE};
use episcope_saved::{Bins, Content, SavedError, Snapshot, Source, StoredResult, VERSION, link};
use episcope_testing::fixture;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

fn frozen_link() -> String {
    std::fs::read_to_string(fixture("saved/v1/link.txt")).expect("a frozen link")
}

/// A link with a right checksum around any content.
fn forged(version: u32, plain: &[u8]) -> String {
    let deflated = miniz_oxide::deflate::compress_to_vec(plain, 1);
    let checked = [&crc32fast::hash(&deflated).to_le_bytes()[..], &deflated].concat();
    format!("#e{version}.{}", URL_SAFE_NO_PAD.encode(checked))
}

#[test]
fn format_1_opens_with_the_settings_that_it_was_made_with() {
    let file = std::fs::read(fixture("saved/v1/workspace.episcope")).unwrap();
    let (from_file, (from_link, _)) =
        (envelope::unseal_snapshot(&file).unwrap(), link::decode(&frozen_link()).unwrap());
    assert!(
        envelope::places(&from_file, envelope::sealed_len(WORKSPACE, &file).unwrap(), file.len() as u64)
            .is_ok()
    );
    for snapshot in [from_file, from_link] {
        let run = &snapshot.sources[1].runs[0];
        assert_eq!(
            (snapshot.sources[1].name.as_str(), run.env.as_str()),
            ("beta_pendulum.onnx", "Pendulum-v1")
        );
        assert_eq!(
            run.job,
            Some((Job { first_seed: 3, episodes: 12, horizon: 25, stochastic: true }, Backend::Cpu))
        );
        assert_eq!(run.table.as_ref().unwrap().lengths, [25; 12]);
    }
}

#[test]
fn format_2_opens_with_the_figures_that_it_showed() {
    let file = std::fs::read(fixture("saved/v2/workspace.episcope")).unwrap();
    let link = std::fs::read_to_string(fixture("saved/v2/link.txt")).unwrap();
    let shown =
        episcope_testing::read_json(&fixture("saved/v2/shown.json"))["numbers"].to_string().replace('−', "-");
    for mut snapshot in [envelope::unseal_snapshot(&file).unwrap(), link::decode(&link).unwrap().0] {
        assert_eq!((snapshot.settings.episodes, snapshot.settings.horizon), (12, Some(25)));
        let runs: Vec<_> = snapshot.runs_mut().filter(|run| run.job.is_some()).collect();
        assert_eq!(runs.len(), 4);
        for StoredResult { summary, table, .. } in runs {
            let (summary, table) = (summary.as_ref().unwrap(), table.as_ref().unwrap());
            let [std, iqm, worst] = [summary.std, summary.iqm, summary.worst_5_percent]
                .map(|value| episcope_core::text::fixed(value, summary.decimals()));
            assert!(
                shown.contains(&format!("| {std} |")) && shown.contains(&format!("| {iqm} | {worst} |")),
                "{std} {iqm}"
            );
            assert_eq!((summary.failed, summary.measures.len(), table.len()), (0, 0, 12));
        }
    }
}

#[test]
fn frozen_links_lose_nothing_when_shared_again_and_stay_about_as_short() {
    let views = episcope_testing::read_json(&fixture("saved/v3/views.json"));
    for view in episcope_testing::items(&views) {
        let frozen = episcope_testing::text(&view["fragment"]);
        let (mut snapshot, attachments) = link::decode(frozen).unwrap();
        let again = link::encode("", &snapshot, &attachments).unwrap();
        assert_eq!(format!("{:?}", link::decode(&again).unwrap().0), format!("{snapshot:?}"));
        assert!(again.len() < frozen.len() + 150, "{} for {}", again.len(), frozen.len());

        let asked = snapshot.settings.clone();
        for run in snapshot.runs_mut() {
            assert_eq!(
                run.settings.replace(RunSettings { env: vec![run.env.clone()], ..asked.clone() }),
                None
            );
        }
        let most = again.len() + 16 + 8 * snapshot.runs_mut().count();
        assert!(link::encode("", &snapshot, &attachments).unwrap().len() <= most);
    }
}

#[test]
fn a_link_that_inflates_past_the_limit_is_refused() {
    assert!(matches!(link::decode(&forged(VERSION, &vec![0; 17 << 20])), Err(SavedError::TooLarge(..))));
}

prop_compose! {
    fn policy()(name in "\\PC{1,200}", hash in "[0-9a-f]{16}", warnings in vec("\\PC{0,300}", 0..6), returns in vec(-1e4..1e4f64, 2..40), counts in vec(0..10_000_000u32, 52)) -> Source {
        let measures = vec![Measure { name: "discounted_return".into(), values: returns.iter().map(|value| value / 3.0).collect() }];
        let table = EpisodeTable { returns: returns.clone(), measures, ..EpisodeTable::blank(returns.len(), 1) };
        let run = StoredResult {
            env: "MountainCarContinuousNoVel-v0".into(),
            job: Some((Job { first_seed: 1 << 50, episodes: 10_000_000, horizon: 999, stochastic: true }, Backend::Gpu)),
            summary: Summary::of(&table, Some(episcope_core::episode::Success::Solved)),
            bins: Some(Bins { range: (-1e4, 1e4), counts }),
            table: Some(table),
            ..StoredResult::default()
        };
        Source { name, colour: 0, selected: true, content: Content::Policy { hash }, bundle: None, robot: None, corrections: Vec::new(), warnings, runs: vec![run], searches: Vec::new() }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn three_policies_always_fit_with_exact_statistics(sources in vec(policy(), 3)) {
        let text = link::summary("https://someone.github.io/episcope/", Snapshot { sources: sources.clone(), ..Snapshot::default() }).unwrap();
        prop_assert!(text.len() <= link::SHORT_CHARACTERS, "{}", text.len());
        for (ours, theirs) in link::decode(&text).unwrap().0.sources.iter().zip(&sources) {
            prop_assert_eq!(&ours.runs[0].summary, &theirs.runs[0].summary);
            prop_assert_eq!(ours.warnings.is_empty(), theirs.warnings.is_empty());
        }
    }

    #[test]
    fn a_cut_or_altered_link_is_refused(place: Index, letter in "[A-Za-z0-9_-]") {
        let whole = frozen_link().trim().to_owned();
        let at = place.index(whole.len() - 4) + 4;
        let altered = format!("{}{letter}{}", &whole[..at], &whole[at + 1..]);
        prop_assert!(link::decode(&whole[..at]).is_err());
        prop_assert_eq!(link::decode(&altered).is_ok(), altered == whole);
    }

    #[test]
    fn forged_content_is_refused_or_usable(version in 1..=VERSION, changes in vec(any::<(Index, u8)>(), 1..5)) {
        let text = std::fs::read_to_string(fixture(&format!("saved/v{version}/link.txt"))).unwrap();
        let (_, attachments) = link::decode(&text).unwrap();
        let checked = URL_SAFE_NO_PAD.decode(text.trim().split_once('.').unwrap().1).unwrap();
        let mut plain = miniz_oxide::inflate::decompress_to_vec(&checked[4..]).unwrap();
        let snapshot_len = plain.len() - attachments.concat().concat().len();
        changes.iter().for_each(|(place, byte)| plain[place.index(snapshot_len)] = *byte);
        if let Ok((snapshot, attachments)) = link::decode(&forged(version, &plain)) {
            prop_assert!(snapshot.sources.iter().flat_map(|source| source.bundle).all(|bundle| !attachments[bundle].is_empty()));
        }
    }
}
