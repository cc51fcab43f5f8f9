//! Convolutional networks: what an ONNX graph tells of its pictures, and graphs made from checkpoints.

use episcope_containers::blob::Blob;
use episcope_core::policy::Decided;
use episcope_core::setting::SettingValues;
use episcope_policy::Result;
use episcope_policy::convolution::Trunk;
use episcope_policy::model::{Inference, PIXEL_LANES};
use episcope_policy::noise::Noise;
use episcope_policy::preprocess::settings::NAMES;
use prost::Message;
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::tensor_shape_proto::{Dimension, dimension};
use tract_onnx::pb::*;
use tract_onnx::prelude::DatumType;

use crate::draft::attribute_of;
use crate::proto::Proto;
use crate::runner::Runner;
use crate::signature::Port;

/// What the metadata states, then what the first operations suggest.
pub fn preprocessing(proto: &Proto, observation: &Port) -> Vec<Decided<SettingValues>> {
    let mut stated = SettingValues::default();
    NAMES
        .iter()
        .for_each(|name| stated.set(name, proto.metadata(&format!("episcope.{name}")).map(Into::into)));
    let bytes = |reason: &str| Decided::new(SettingValues::default().with("pixel-scale", "bytes"), reason);
    let suggested = match () {
        () if observation.datum_type == DatumType::U8 => Some(bytes("the input takes bytes")),
        () => scales_down(proto, &observation.name).then(|| bytes("the graph scales its input down")),
    };
    [Some(Decided::new(stated, "stated in the file")), suggested].into_iter().flatten().collect()
}

/// Whether the first arithmetic on a value divides it by about 128 or 255.
fn scales_down<'a>(proto: &'a Proto, mut value: &'a str) -> bool {
    const MOST_STEPS: usize = 12;
    for _ in 0..MOST_STEPS {
        let reads =
            |node: &&NodeProto| node.op_type != "Shape" && node.input.iter().any(|input| input == value);
        let Some(node) = proto.graph.node.iter().find(reads) else { break };
        let factor = node.input.iter().find_map(|input| scalar(proto, input));
        match (node.op_type.as_str(), factor, node.output.first()) {
            ("Div", Some(divisor), _) => return divisor >= 32.0,
            ("Mul", Some(factor), _) => return factor > 0.0 && factor <= 1.0 / 32.0,
            (
                "Cast" | "Identity" | "Transpose" | "Reshape" | "Flatten" | "Squeeze" | "Unsqueeze" | "Sub",
                _,
                Some(next),
            ) => value = next,
            _ => break,
        }
    }
    false
}

fn scalar(proto: &Proto, name: &str) -> Option<f32> {
    let constant =
        || proto.producer_of(name).filter(|node| node.op_type == "Constant")?.attribute.first()?.t.as_ref();
    let tensor = proto.graph.initializer.iter().find(|tensor| tensor.name == name).or_else(constant)?;
    let raw = || tensor.raw_data[..].try_into().ok().map(f32::from_le_bytes);
    tensor.float_data.first().copied().or_else(raw).filter(|_| tensor.data_type == DataType::Float as i32)
}

/// Runs a checkpoint's trunk as any other graph is run.
pub fn trunk(trunk: &Trunk, lanes: usize) -> Result<Box<dyn Inference>> {
    let mut chain = Chain::new(trunk.input);
    chain.add("Div", &[(&[], &[trunk.divisor])], None);
    for layer in &trunk.convolutions {
        let strides = AttributeProto {
            ints: vec![layer.stride as i64; 2],
            ..attribute_of("strides", AttributeType::Ints)
        };
        chain.add("Conv", &[(&layer.shape, &layer.weights), (&layer.shape[..1], &layer.bias)], Some(strides));
        chain.add("Relu", &[], None);
    }
    chain.add("Flatten", &[], None);
    let shape = [trunk.features(), trunk.dense.weights.len() / trunk.features()];
    let transposed = AttributeProto { i: 1, ..attribute_of("transB", AttributeType::Int) };
    chain.add("Gemm", &[(&shape, &trunk.dense.weights), (&shape[..1], &trunk.dense.bias)], Some(transposed));
    chain.add("Relu", &[], None);
    crate::load(&Blob::from_bytes(chain.finish()), &[], &SettingValues::default())?.graph.tract(&[0], lanes)
}

/// A graph in which each node reads the one before.
struct Chain(GraphProto);

impl Chain {
    fn new(shape: [usize; 3]) -> Self {
        let sizes = shape.map(|size| dimension::Value::DimValue(size as i64));
        let sizes = [dimension::Value::DimParam("batch".into())].into_iter().chain(sizes);
        let dim = sizes.map(|size| Dimension { value: Some(size), ..Default::default() }).collect();
        let tensor =
            type_proto::Tensor { elem_type: DataType::Float as i32, shape: Some(TensorShapeProto { dim }) };
        let kind = TypeProto { value: Some(type_proto::Value::TensorType(tensor)), ..Default::default() };
        let input = ValueInfoProto { name: "x0".into(), r#type: Some(kind), ..Default::default() };
        Self(GraphProto { input: vec![input], ..Default::default() })
    }

    fn add(&mut self, operator: &str, constants: &[(&[usize], &[f32])], attribute: Option<AttributeProto>) {
        let count = self.0.node.len();
        let mut input = vec![format!("x{count}")];
        for (shape, values) in constants {
            let name = format!("w{}", self.0.initializer.len());
            input.push(name.clone());
            self.0.initializer.push(TensorProto {
                name,
                dims: shape.iter().map(|size| *size as i64).collect(),
                data_type: DataType::Float as i32,
                float_data: values.to_vec(),
                ..Default::default()
            });
        }
        let (op_type, output) = (operator.into(), vec![format!("x{}", count + 1)]);
        self.0.node.push(NodeProto {
            op_type,
            input,
            output,
            attribute: Vec::from_iter(attribute),
            ..Default::default()
        });
    }

    fn finish(mut self) -> Vec<u8> {
        self.0.output.push(ValueInfoProto { name: format!("x{}", self.0.node.len()), ..Default::default() });
        let opset_import = vec![OperatorSetIdProto { domain: String::new(), version: 17 }];
        ModelProto { ir_version: 8, opset_import, graph: Some(self.0), ..Default::default() }.encode_to_vec()
    }
}

/// The same graph for a batch of [`PIXEL_LANES`], with each convolution applied to one picture at a time.
/// tract convolves a lone picture in place, but first copies out every patch of a batch, which is twice as slow.
pub fn convolving_by_picture(proto: &Proto) -> Proto {
    let mut rewritten = proto.clone();
    for node in std::mem::take(&mut rewritten.graph.node) {
        let ("Conv", [picture, weights @ ..], [result]) =
            (&node.op_type[..], &node.input[..], &node.output[..])
        else {
            rewritten.graph.node.push(node);
            continue;
        };
        let names =
            |part: &str| (0..PIXEL_LANES).map(|lane| format!("{result}/{part}{lane}")).collect::<Vec<_>>();
        let along_batch = |operator: &str, input: Vec<String>, output: Vec<String>| {
            let attribute = vec![attribute_of("axis", AttributeType::Int)];
            NodeProto { op_type: operator.into(), input, output, attribute, ..Default::default() }
        };
        rewritten.graph.node.push(along_batch("Split", vec![picture.clone()], names("picture")));
        for (picture, result) in names("picture").into_iter().zip(names("result")) {
            let input = [&[picture], weights].concat();
            rewritten.graph.node.push(NodeProto { input, output: vec![result], ..node.clone() });
        }
        rewritten.graph.node.push(along_batch("Concat", names("result"), vec![result.clone()]));
    }
    rewritten
}

/// Runs full batches together and the lanes left over one by one, so that a replay pays for no padding.
pub struct Unpadded {
    single: Runner,
    batched: Runner,
}

impl Unpadded {
    /// tract picks its kernels by shape, so both ways are used only if they agree to the bit. Otherwise
    /// every picture goes alone.
    pub fn or_single(
        mut single: Runner,
        mut batched: Runner,
        input_len: usize,
        width: usize,
    ) -> Box<dyn Inference> {
        let mut noise = Noise::new(0, 0);
        let mut agrees = |brightest: f32| {
            let inputs: Vec<f32> =
                (0..PIXEL_LANES * input_len).map(|_| brightest * noise.uniforms()[0]).collect();
            let [one, other] = [&mut single, &mut batched].map(|runner| {
                let mut outputs = vec![0.0; PIXEL_LANES * width];
                runner.run(&[true; PIXEL_LANES], &inputs, &mut outputs).map(|()| outputs).ok()
            });
            one.is_some() && one == other
        };
        if agrees(1.0) && agrees(255.0) { Box::new(Self { single, batched }) } else { Box::new(single) }
    }
}

impl Inference for Unpadded {
    fn reset(&mut self, _: usize) {}

    fn run(&mut self, active: &[bool], inputs: &[f32], outputs: &mut [f32]) -> Result<()> {
        let is_full = active.iter().filter(|active| **active).count().is_multiple_of(PIXEL_LANES);
        if is_full { &mut self.batched } else { &mut self.single }.run(active, inputs, outputs)
    }
}
