//! Mutates every fixture and reads all that comes out. Anything but a panic is a pass.
//!
//! `EPISCOPE_FUZZ_ROUNDS` sets the number of mutants of each file.

use std::panic::{AssertUnwindSafe, catch_unwind};

use episcope_containers::archive::Archive;
use episcope_containers::checksum::masked_crc32c;
use episcope_core::choice::Choice;
use episcope_core::curves::{ChartRequest, chart};
use episcope_core::rollout::{Boundaries, FrameLayout, Mapping, Meaning, TimeAxis};
use episcope_records::{InputFile, Rollout, inspect, open};

use crate::support::{file, fixtures};
use crate::trackers::tracked;

const TOKENS: &[&[u8]] = &[
    b"\xff\xff\xff\xff",
    b"\0\0\0\0",
    b"\xff\xff\xff\x7f",
    b"\n",
    b",",
    b";",
    b"\"",
    b"[",
    b"]",
    b"{",
    b"}",
    b"(",
    b"NaN",
    b"-",
    b"1e308",
    b"0",
    b"99999999999",
    b"#",
    b"null",
    b"[]",
    "é".as_bytes(),
    b"h\x01",
    b"\x85",
    b"N",
];

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit.max(1) as u64) as usize
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }
}

fn mutate(original: &[u8], random: &mut Random) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..=random.below(3) {
        let start = random.below(bytes.len());
        let end = (start + 1 + random.below(16)).min(bytes.len());
        let token = random.pick(TOKENS);
        match random.below(12) {
            _ if bytes.is_empty() => {}
            0 => bytes.truncate(start),
            1 => drop(bytes.drain(start..end)),
            2 => drop(bytes.splice(start..start, bytes[start..end].to_vec())),
            3 | 4 => drop(bytes.splice(start..start, token.to_vec())),
            5 | 6 => bytes[start..].iter_mut().zip(token).for_each(|(byte, new)| *byte = *new),
            7 | 8 => bytes[start] = random.below(256) as u8,
            _ => bytes[start] ^= 1 << random.below(8),
        }
    }
    bytes
}

/// Checksums would stop nearly every mutant before the parser behind them.
fn repair_event_checksums(bytes: &mut [u8]) -> Option<()> {
    let length = usize::try_from(u64::from_le_bytes(*bytes.first_chunk()?)).ok()?;
    let (payload, rest) = bytes.get_mut(12..)?.split_at_mut_checked(length)?;
    *rest.first_chunk_mut()? = masked_crc32c(payload).to_le_bytes();
    repair_event_checksums(&mut rest[4..])
}

/// For the records in the first block.
fn repair_wandb_checksums(bytes: &mut [u8]) -> Option<()> {
    let length = usize::from(u16::from_le_bytes(*bytes.get(4..)?.first_chunk()?));
    let (fragment, rest) = bytes.split_at_mut_checked(7 + length)?;
    let mut checksum = flate2::Crc::new();
    checksum.update(&fragment[6..]);
    fragment[..4].copy_from_slice(&checksum.sum().to_le_bytes());
    repair_wandb_checksums(rest)
}

/// Each fixture, and the arrays and pickles inside the zips, out of reach of their checksums.
fn corpus() -> Vec<InputFile> {
    let is_slow = |file: &InputFile| {
        ["shared.pkl", "bomb.zip", "expected.json"].iter().any(|end| file.path.ends_with(end))
    };
    let mut files = [fixtures("rollouts"), fixtures("logs"), fixtures("trackers/parquet")].concat();
    files.retain(|file| !is_slow(file));
    for outer in [fixtures("rollouts/same/ragged.npz"), fixtures("rollouts/pictures.npz")].concat() {
        let archive = Archive::open(&outer.data).unwrap();
        files.extend(
            archive.names().into_iter().map(|path| InputFile { data: archive.member(&path).unwrap(), path }),
        );
    }
    files
}

fn read_everything(rollout: &Rollout) {
    for episode in [0, rollout.info().episodes - 1] {
        drop((rollout.trace(episode), rollout.extras(episode), rollout.table()));
        (0..rollout.info().frames.len()).for_each(|source| drop(rollout.frame(source, episode, 0)));
    }
}

fn random_mapping(rollout: &Rollout, random: &mut Random) -> Mapping {
    let keys: Vec<&str> = rollout.info().keys.iter().map(|key| key.key.as_str()).collect();
    Mapping {
        time_limit: random.pick(&[None, Some(0), Some(2)]),
        rewards: None,
        decimal_mark: None,
        meanings: (0..random.below(3))
            .map(|_| (random.pick(&keys).into(), random.pick(Meaning::ALL)))
            .collect(),
        time_axis: TimeAxis::ALL.get(random.below(6)).copied(),
        boundaries: Boundaries::ALL.get(random.below(8)).copied(),
        drop_reset_rows: random.pick(&[None, Some(true), Some(false)]),
        frame_layouts: vec![(random.pick(&keys).into(), random.pick(FrameLayout::ALL))],
        scoring: (0..random.below(4)).fold(Default::default(), |all, _| {
            let (name, value) = random.pick(&[
                ("discount", "0.9"),
                ("goal-indices", "0"),
                ("goal", "1"),
                ("horizon", "2"),
                ("protocol", "goal"),
            ]);
            episcope_core::setting::SettingValues::with(all, name, value)
        }),
    }
}

fn exercise(files: &[InputFile], random: &mut Random) {
    let mut opened = open(files);
    inspect(&opened);
    chart(
        &opened.logs.iter().collect::<Vec<_>>(),
        &ChartRequest { smoothing: 0.5, ..ChartRequest::default() },
    );
    for rollout in &mut opened.rollouts {
        read_everything(rollout);
        if rollout.remap(random_mapping(rollout, random)).is_ok() {
            read_everything(rollout);
        }
    }
}

fn rounds() -> u64 {
    std::env::var("EPISCOPE_FUZZ_ROUNDS").map_or(40, |rounds| rounds.parse().unwrap())
}

#[test]
fn no_mutant_or_mapping_causes_a_panic() {
    let mut failures = Vec::new();
    for InputFile { path, data } in corpus() {
        let original = data.to_vec().unwrap();
        for seed in 0..rounds() {
            let mut random = Random(seed);
            let mut bytes = mutate(&original, &mut random);
            if path.contains("tfevents") {
                repair_event_checksums(&mut bytes);
            }
            if catch_unwind(AssertUnwindSafe(|| exercise(&[file(&path, &bytes)], &mut random))).is_err() {
                failures.push((path.clone(), seed));
            }
        }
    }
    assert_eq!(failures, []);
}

/// These are large and mostly empty or unread, so a mutant has many changes, each in place.
#[test]
fn no_mutant_of_a_tracker_s_files_causes_a_panic() {
    let mut failures = Vec::new();
    for name in ["wandb", "mlflow.db.gz", "mlruns.zip", "trackio"] {
        let originals = tracked(name);
        for seed in 0..2 * rounds() {
            let (mut random, mut files) = (Random(seed), originals.clone());
            for _ in 0..files.len().div_ceil(8) {
                let victim = &mut files[random.below(originals.len())];
                let mut bytes = victim.data.to_vec().unwrap();
                // The start of a page says where its rows are.
                for page in bytes.chunks_mut(4096) {
                    let part = if random.below(2) == 0 { page.len().min(64) } else { page.len() };
                    if random.below(if name == "wandb" { 2 } else { 12 }) == 0 || page.len() < 4096 {
                        let mutant = mutate(&page[..part], &mut random);
                        page.iter_mut().zip(mutant).take(part).for_each(|(byte, new)| *byte = new);
                    }
                }
                if name == "wandb" {
                    repair_wandb_checksums(&mut bytes[7..]);
                }
                *victim = file(&victim.path, bytes);
            }
            if catch_unwind(AssertUnwindSafe(|| exercise(&files, &mut random))).is_err() {
                failures.push((name, seed));
            }
        }
    }
    assert_eq!(failures, []);
}
