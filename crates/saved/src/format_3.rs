//! The frozen postcard layouts of formats 1 to 3. Format 1 reads as 2, and 3 added the fields marked `Since3`.
//!
//! Each comment names the parts in order. They are data rather than structs, whose decoders every visitor would
//! download.

use crate::migration::Layout::{self, Bytes, List, Named, Optional, Record, Since3, Tuple, Variants, Varint};

const BYTE: Layout = Bytes(1);
const F64: Layout = Bytes(8);
const RANGE: Layout = Bytes(16);
const TEXT: Layout = List(&BYTE);
const TEXTS: Layout = List(&TEXT);
const PAIRS: Layout = List(&Tuple(&[TEXT, TEXT]));
const F32S: Layout = List(&Bytes(4));
const F64S: Layout = List(&F64);
const POINTS: Layout = List(&Tuple(&[Varint, Varint]));
/// A name and its values.
const SERIES: Layout = Record(&[Tuple(&[TEXT, F64S])]);

/// Settings, view, sources, bundles, curves.
pub const SNAPSHOT: Layout = Record(&[SETTINGS, VIEW, List(&SOURCE), List(&BUNDLE), Optional(&CURVES)]);
/// Environments, (episodes, seed, actions, horizon, backend), scoring. Format 1's actions were a boolean.
const SETTINGS: Layout = Record(&[
    TEXTS,
    Tuple(&[Varint, Varint, BYTE, Optional(&Varint), Named(&["auto", "cpu", "gpu"])]),
    Since3(&PAIRS),
]);
/// The selection (source, run, episode, step), options.
const VIEW: Layout = Record(&[Optional(&Record(&[Tuple(&[Varint; 4])])), PAIRS]);
/// Key, paths with lengths.
const BUNDLE: Layout = Record(&[TEXT, List(&Tuple(&[TEXT, Varint]))]);
/// (Two labels, note, two ranges), lines.
const CURVES: Layout = Record(&[Tuple(&[TEXT, TEXT, TEXT, RANGE, RANGE]), List(&LINE)]);
/// (Name, colour, runs, centre, band).
const LINE: Layout = Record(&[Tuple(&[TEXT, Varint, Varint, POINTS, Optional(&Tuple(&[POINTS; 2]))])]);

/// (Name, colour, selected, content), bundle, corrections, warnings, results.
const SOURCE: Layout =
    Record(&[Tuple(&[TEXT, Varint, BYTE, CONTENT]), Optional(&Varint), PAIRS, TEXTS, List(&RESULT)]);
/// A policy's hash, a rollout's path, a log's run and group, or scores.
const CONTENT: Layout = Variants(&[TEXT, TEXT, Tuple(&[TEXT, TEXT]), SCORES]);
/// Method, file, runs, tasks with their values and rates.
const SCORES: Layout = Record(&[TEXT, TEXT, TEXTS, List(&Tuple(&[TEXT, F64S, F64S]))]);

/// Environment, job with backend, summary, bins, table, episodes with traces, scoring, what it was made with.
const RESULT: Layout = Record(&[
    TEXT,
    Optional(&Tuple(&[JOB, Named(&["cpu", "gpu"])])),
    Optional(&SUMMARY),
    Optional(&Tuple(&[RANGE, List(&Varint)])),
    Optional(&TABLE),
    List(&Tuple(&[Varint, TRACE])),
    Since3(&PAIRS),
    Since3(&PAIRS),
]);
/// (First seed, episodes, horizon, stochastic).
const JOB: Layout = Record(&[Tuple(&[Varint, Varint, Varint, BYTE])]);
/// (Episodes, mean, interval, nine more figures), success rate with interval, failed, measures.
const SUMMARY: Layout = Record(&[
    Tuple(&[Varint, F64, Optional(&RANGE), Bytes(9 * 8)]),
    Optional(&Tuple(&[F64, RANGE])),
    Since3(&Varint),
    Since3(&List(&MEASURE_SUMMARY)),
]);
/// (Name, episodes, mean, interval in single precision).
const MEASURE_SUMMARY: Layout = Record(&[Tuple(&[TEXT, Varint, F64, Optional(&Bytes(2 * 4))])]);
/// Returns, lengths, ends, components' returns, measures, approaches.
const TABLE: Layout = Record(&[
    F64S,
    List(&Varint),
    List(&BYTE),
    List(&F64S),
    Since3(&List(&SERIES)),
    Since3(&List(&APPROACH)),
]);
/// (Goal, thinning, distances).
const APPROACH: Layout = Record(&[Tuple(&[F32S, BYTE, F32S])]);
/// (Return, end), rewards, actions, states.
const TRACE: Layout = Record(&[Tuple(&[F64, BYTE]), CHANNELS, CHANNELS, CHANNELS]);
/// (Name, unit, values).
const CHANNELS: Layout = List(&Record(&[Tuple(&[TEXT, TEXT, F64S])]));

/// Hash, name hints, weights, statistics, (environment, normalised, changed settings).
pub const POLICY: Layout =
    Record(&[TEXT, TEXT, WEIGHTS, Optional(&STATISTICS), Tuple(&[Optional(&TEXT), Optional(&BYTE), TEXTS])]);
/// An ONNX file, SB3's (data, version, tensors), another (family, facts, tensors), or (sealed policy, critic).
const WEIGHTS: Layout = Variants(&[
    List(&BYTE),
    Tuple(&[TEXT, TEXT, TENSORS]),
    Tuple(&[TEXT, PAIRS, TENSORS]),
    Tuple(&[List(&BYTE), List(&BYTE)]),
]);
/// (Name, shape, values).
const TENSORS: Layout = List(&Record(&[Tuple(&[TEXT, List(&Varint), F32S])]));
/// Name, pairing, (means, deviations, clip limit).
const STATISTICS: Layout = Record(&[TEXT, BYTE, Optional(&Tuple(&[F64S, F64S, F64]))]);

/// Name, group, files, writer, return series, blocks, warnings.
pub const LOG: Layout = Record(&[TEXT, TEXT, TEXTS, TEXT, Optional(&TEXT), List(&BLOCK), TEXTS]);
/// Steps, seconds, series.
const BLOCK: Layout = Record(&[Optional(&SERIES), Optional(&F64S), List(&SERIES)]);
