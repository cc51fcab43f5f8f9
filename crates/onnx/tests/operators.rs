//! Every operator and attribute that is accepted, against the outputs that `tools/fixtures/onnx_operators.py`
//! recorded from ONNX Runtime.

#![allow(clippy::unwrap_used)]

use std::collections::HashSet;
use std::rc::Rc;

use episcope_containers::blob::Blob;
use episcope_core::setting::SettingValues;
use episcope_policy::Result;
use episcope_policy::kernel::Kernel;
use episcope_policy::model::{Inference, Model};
use episcope_saved::packed::Weights;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use prost::Message;
use tract_onnx::pb::{
    AttributeProto, GraphProto, ModelProto, NodeProto, StringStringEntryProto, TensorProto,
};

const LANES: usize = 8;

/// Each of these has a case that must run on the kernels.
const ON_THE_KERNELS: &str = "Abs Add And ArgMax Cast Celu Clip Concat Div Dropout Elu Erf Exp Expand Flatten GRU Gather
    Gelu Gemm Greater HardSigmoid HardSwish If LSTM LayerNormalization LeakyRelu Less Log LogSoftmax MatMul Max Min
    Mish Mul Neg Not Or PRelu Pow RNN ReduceLogSumExp ReduceMax ReduceMean ReduceSum Relu Selu Sigmoid Slice Softmax
    Softplus Softsign Split Sqrt Squeeze Sub Swish Tanh Transpose Unsqueeze Where";

fn listing() -> GraphProto {
    GraphProto::decode(&std::fs::read(episcope_testing::fixture("onnx_operators/cases.pb")).unwrap()[..])
        .unwrap()
}

fn field<'a>(case: &'a NodeProto, name: &str) -> Option<&'a AttributeProto> {
    case.attribute.iter().find(|attribute| attribute.name == name)
}

fn saved(case: &NodeProto) -> ModelProto {
    ModelProto::decode(&field(case, "model").unwrap().s[..]).unwrap()
}

fn floats(tensor: &TensorProto) -> Vec<f32> {
    tensor.raw_data.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect()
}

fn load(bytes: Vec<u8>) -> Result<Model> {
    episcope_onnx::load(&Blob::from_bytes(bytes), &[], &SettingValues::default())
}

fn reloaded(model: &Model) -> Result<Model> {
    let Weights::Onnx(bytes) = model.graph.packed()? else { panic!("not ONNX") };
    load(bytes)
}

fn compare(inference: &mut dyn Inference, model: &Model, rows: &[f32], expected: &[f32]) -> Result<()> {
    let (count, width) = (rows.len() / model.input_len, model.outputs[0].width);
    if count * width != expected.len() {
        return Err(episcope_policy::refusal!("{width} outputs for {}", expected.len() / count));
    }
    let (mut inputs, mut outputs) = (rows.to_vec(), vec![0.0; LANES * width]);
    inputs.resize(LANES * model.input_len, 0.0);
    inference.run(&std::array::from_fn::<_, LANES, _>(|lane| lane < count), &inputs, &mut outputs)?;
    for (index, (ours, theirs)) in outputs.iter().zip(expected).enumerate() {
        // Sums of large inputs round by the order of their terms.
        let largest = rows[index / width * model.input_len..][..model.input_len]
            .iter()
            .fold(0.0, |a, b| b.abs().max(a));
        let is_close =
            theirs.is_finite() && (ours - theirs).abs() <= 2e-5 * (1.0 + theirs.abs()) + 2e-6 * largest;
        if !(is_close || ours == theirs || (ours.is_nan() && theirs.is_nan())) {
            return Err(episcope_policy::refusal!(
                "row {}, place {}: {ours} for {theirs}",
                index / width,
                index % width
            ));
        }
    }
    Ok(())
}

#[test]
fn tract_and_the_kernels_give_onnx_runtimes_outputs() {
    let (listing, mut faults, mut translated) = (listing(), Vec::new(), HashSet::new());
    let rows = floats(&listing.initializer[0]);
    for (number, case) in listing.node.iter().enumerate() {
        let Some(expected) = field(case, "expected").and_then(|outputs| outputs.t.as_ref()).map(floats)
        else {
            continue;
        };
        let mut note = |stage: &str, outcome: Result<()>| {
            faults.extend(outcome.err().map(|why| format!("{number} {}, {stage}: {why}", case.op_type)))
        };
        let model = match load(field(case, "model").unwrap().s.clone()).and_then(|model| reloaded(&model)) {
            Ok(model) => model,
            Err(why) => {
                note("loading", Err(why));
                continue;
            }
        };
        let tract = model.graph.tract(&[0], LANES);
        note("tract", tract.and_then(|mut tract| compare(&mut *tract, &model, &rows, &expected)));
        match model.graph.network(&[0]) {
            Ok(network) => {
                translated.extend(case.op_type.split(' '));
                note("kernels", compare(&mut Kernel::new(Rc::new(network), LANES), &model, &rows, &expected));
            }
            Err(why) if why.to_string().contains("tract") => note("translation", Err(why)),
            Err(_) => {}
        }
    }
    let untranslated = ON_THE_KERNELS.split_whitespace().filter(|operator| !translated.contains(operator));
    faults.extend(untranslated.map(|operator| format!("{operator} never ran on the kernels")));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_accepted_operator_attribute_and_value_has_a_case() {
    let mut seen = HashSet::new();
    for case in listing().node.iter().filter(|case| field(case, "expected").is_some()) {
        for NodeProto { op_type, attribute, .. } in saved(case).graph.unwrap().node {
            for AttributeProto { name, i, s, .. } in attribute {
                let value = if s.is_empty() { i.to_string() } else { String::from_utf8(s).unwrap() };
                seen.extend([format!("{op_type} {name}"), format!("{op_type} {name}={value}")]);
            }
            seen.insert(op_type);
        }
    }
    let mut wanted = Vec::new();
    for (operator, entries) in episcope_onnx::accepted() {
        wanted.push(operator.to_owned());
        for entry in entries {
            match entry.split_once('=') {
                Some((name, values)) => {
                    wanted.extend(values.split('|').map(|value| format!("{operator} {name}={value}")))
                }
                None => wanted.push(format!("{operator} {entry}")),
            }
        }
    }
    assert!(wanted.len() > 100);
    wanted.retain(|entry| !seen.contains(entry));
    assert!(wanted.is_empty(), "no case has {wanted:?}");
}

#[test]
fn other_operators_and_huge_tensors_are_refused_by_name() {
    let listing = listing();
    let cases: Vec<_> =
        listing.node.iter().filter_map(|case| Some((case, field(case, "refusal")?))).collect();
    assert!(cases.len() > 20);
    for (case, words) in cases {
        let why = load(field(case, "model").unwrap().s.clone()).err().map(|why| why.to_string());
        let words = String::from_utf8_lossy(&words.s);
        assert!(why.as_ref().is_some_and(|why| why.contains(&*words)), "{why:?} lacks '{words}'");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 800, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_graph_runs_or_is_refused(case: Index, place: Index, byte in prop_oneof![0..9u8, any::<u8>()]) {
        static CASES: std::sync::LazyLock<GraphProto> = std::sync::LazyLock::new(listing);
        let mut bytes = field(case.get(&CASES.node), "model").unwrap().s.clone();
        *place.get_mut(&mut bytes) = byte;
        match load(bytes) {
            Ok(model) => {
                let width = model.graph.network(&[0]).map(|network| network.width(network.output));
                prop_assert!(width.ok().is_none_or(|width| width == model.outputs[0].width));
            }
            Err(why) => prop_assert!(!why.to_string().is_empty()),
        }
    }
}

fn with_metadata(entries: &[(&str, &str)]) -> Result<Model> {
    let mut model = saved(&listing().node[0]);
    model.graph.as_mut().unwrap().input[0].name = "obs.position".into();
    model.graph.as_mut().unwrap().node[0].input[0] = "obs.position".into();
    let entry =
        |(key, value): &(&str, &str)| StringStringEntryProto { key: (*key).into(), value: (*value).into() };
    model.metadata_props = entries.iter().map(entry).collect();
    load(model.encode_to_vec())
}

#[test]
fn saving_keeps_the_metadata_that_loading_reads_and_no_other() {
    let model = with_metadata(&[
        ("episcope.env", "Pendulum-v1"),
        ("episcope.head", "action"),
        ("episcope.scaling", "rescale"),
        ("episcope.normalize", "required"),
        ("episcope.observation", "obs.position"),
        ("episcope.frame-skip", "3"),
        ("episcope.note", "private"),
        ("author", "private"),
    ])
    .unwrap();
    let again = reloaded(&model).unwrap().declared;
    assert_eq!(again.observation_space.as_ref().and_then(|space| space.entry("position")), Some(0..24));
    assert_eq!(format!("{again:?}"), format!("{:?}", model.declared));
    let Ok(Weights::Onnx(bytes)) = model.graph.packed() else { panic!("not ONNX") };
    assert_eq!(ModelProto::decode(&bytes[..]).unwrap().metadata_props.len(), 6);
}

#[test]
fn metadata_says_whether_statistics_are_needed() {
    let needs = |value| {
        with_metadata(&[("episcope.normalize", value)]).map(|model| model.declared.trained_with_statistics)
    };
    assert_eq!(
        ["required", "inside", "none"].map(|value| needs(value).unwrap()),
        [Some(true), Some(false), Some(false)]
    );
    assert_eq!(with_metadata(&[]).unwrap().declared.trained_with_statistics, None);
    assert!(
        needs("yes").is_err_and(|why| why.to_string().contains("episcope.normalize: 'yes' is not one of"))
    );
}
