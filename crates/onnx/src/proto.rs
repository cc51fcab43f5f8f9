//! The model as saved, with its external weights put in, and the parts of it that tract is given.

use std::collections::HashSet;
use std::sync::Arc;

use episcope_containers::blob::{Blob, InputFile};
use episcope_core::text::file_name;
use episcope_policy::preprocess::settings::NAMES;
use episcope_policy::{PolicyError, Result, refusal};
use prost::Message;
use tract_onnx::pb::{GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto};
use tract_onnx::prelude::*;

use crate::inline;
use crate::lower::{self, Target, datum_type};
use crate::operators::is_standard;
use crate::signature::Port;

const LARGEST_FILE_BYTES: u64 = 512 << 20;
const OLDEST_OPSET: i64 = 7;
/// What may follow `episcope.` in the metadata, besides the settings of preprocessing.
const KEYS: [&str; 6] = ["env", "head", "scaling", "normalize", "observation", "image-scale"];

#[derive(Clone)]
pub struct Proto {
    /// The model without its graph.
    header: ModelProto,
    pub graph: GraphProto,
}

impl Proto {
    pub fn read(file: &Blob, parts: &[InputFile]) -> Result<Self> {
        if file.len() > LARGEST_FILE_BYTES {
            return Err(refusal!("an ONNX file may have at most 512 MiB"));
        }
        let mut header = ModelProto::decode(file.to_vec()?.as_slice())
            .map_err(|_| refusal!("the ONNX file is cut short or damaged"))?;
        let mut graph = header
            .graph
            .take()
            .ok_or_else(|| refusal!("the ONNX file holds no graph; it may be cut short"))?;
        if header.opset_import.is_empty() {
            return Err(refusal!("the ONNX file names no operator set; it may be cut short"));
        }
        inline::functions(&mut graph, &std::mem::take(&mut header.functions))?;
        complete_tensors(&mut graph, parts)?;
        // All else is dropped here, so that loading cannot read what saving would lose.
        header.metadata_props.retain(|entry| {
            entry
                .key
                .strip_prefix("episcope.")
                .is_some_and(|name| KEYS.contains(&name) || NAMES.contains(&name))
        });
        let proto = Self { header, graph };
        match proto.opset() {
            OLDEST_OPSET.. => Ok(proto),
            opset => {
                Err(refusal!("its operator set, {opset}, is older than {OLDEST_OPSET}; export it again"))
            }
        }
    }

    /// The model as one file, without the documentation and metadata in which exporters leave stack traces.
    pub fn essentials(&self) -> Vec<u8> {
        let ModelProto { ir_version, opset_import, producer_name, producer_version, metadata_props, .. } =
            self.header.clone();
        let mut graph = self.graph.clone();
        drop_documentation(&mut graph);
        ModelProto {
            ir_version,
            opset_import,
            producer_name,
            producer_version,
            metadata_props,
            graph: Some(graph),
            ..Default::default()
        }
        .encode_to_vec()
    }

    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.header.metadata_props.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_str())
    }

    pub fn opset(&self) -> i64 {
        let standard = self.header.opset_import.iter().find(|set| is_standard(&set.domain));
        standard.map_or(0, |set| set.version)
    }

    pub fn origin(&self) -> String {
        let producer = format!("{} {}", self.header.producer_name, self.header.producer_version);
        match producer.trim() {
            "" => format!("ONNX, opset {}", self.opset()),
            producer => format!("ONNX, opset {}, from {producer:.40}", self.opset()),
        }
    }

    pub fn producer_of(&self, value: &str) -> Option<&NodeProto> {
        self.graph
            .node
            .iter()
            .find(|node| !value.is_empty() && node.output.iter().any(|output| output == value))
    }

    pub fn inputs(&self) -> impl Iterator<Item = &ValueInfoProto> {
        self.graph
            .input
            .iter()
            .filter(|input| self.graph.initializer.iter().all(|tensor| tensor.name != input.name))
    }

    pub fn reads(&self, value: &str) -> bool {
        self.graph.node.iter().flat_map(read_by).any(|name| name == value)
    }

    /// The nodes that `values` depend on, in order. A value head or log-probability that tract cannot run
    /// is thereby no obstacle.
    pub fn nodes_for(&self, values: &[&str]) -> Vec<&NodeProto> {
        needed(&self.graph.node, values)
    }

    /// The same model with only what computes `values`, in a form that is fit to be run at this batch size.
    pub fn lowered(&self, inputs: &[&Port], batch: usize, values: &[&str], target: Target) -> Result<Self> {
        let nodes = lower::nodes(self, inputs, batch, values, target)?;
        let declaration =
            |port: &&Port| self.graph.input.iter().find(|input| input.name == port.name).cloned();
        let graph = GraphProto {
            node: needed(&nodes, values).into_iter().cloned().collect(),
            initializer: self.graph.initializer.clone(),
            input: inputs.iter().filter_map(declaration).map(without_shape).collect(),
            output: values
                .iter()
                .map(|name| ValueInfoProto { name: (*name).into(), ..Default::default() })
                .collect(),
            ..Default::default()
        };
        Ok(Self { header: self.header.clone(), graph })
    }

    /// A plan from `inputs`, at this batch size, to `values`.
    pub fn plan(&self, inputs: &[&Port], batch: usize, values: &[&str], optimise: bool) -> Result<Plan> {
        let onnx = tract_onnx::onnx().with_ignore_output_shapes(true).with_ignore_output_types(true);
        let Self { header, graph } = self.lowered(inputs, batch, values, Target::Tract)?;
        let proto = ModelProto { graph: Some(graph), ..header };
        guarded(|| {
            let mut model = onnx.model_for_proto_model(&proto)?;
            for (index, port) in inputs.iter().enumerate() {
                model
                    .set_input_fact(index, InferenceFact::dt_shape(port.datum_type, port.shape_at(batch)))?;
            }
            let model = if optimise { model.into_optimized() } else { model.into_typed() }?;
            model.into_runnable_with_options(&RunOptions::default())
        })
    }
}

/// The values that a graph gives for inputs of zero, as it was saved.
pub fn at_zero(proto: &Proto, inputs: &[&Port], values: &[&str]) -> Result<TVec<TValue>> {
    let plan = proto.plan(inputs, 1, values, false)?;
    let zeros = inputs.iter().map(|port| port.tensor(1, &vec![0.0; port.row_len()]));
    guarded(|| plan.run(zeros.collect::<TractResult<_>>()?))
}

pub type Plan = Arc<TypedRunnableModel>;

/// Turns tract's errors, and natively its panics, into messages. In a browser a panic ends the worker,
/// which the page reports.
pub fn guarded<T>(work: impl FnOnce() -> TractResult<T>) -> Result<T> {
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)) {
        Ok(outcome) => outcome.map_err(explain),
        Err(_) => Err(refusal!("tract cannot run the graph, which may be damaged")),
    }
}

pub fn explain(error: TractError) -> PolicyError {
    let causes: Vec<_> = error.chain().map(|cause| format!("{:.160}", cause.to_string())).collect();
    let ends = if causes.len() > 2 { [&causes[..1], &causes[causes.len() - 1..]].concat() } else { causes };
    refusal!("tract cannot run the graph ({})", ends.join(": "))
}

fn without_shape(mut input: ValueInfoProto) -> ValueInfoProto {
    if let Some(tract_onnx::pb::type_proto::Value::TensorType(tensor)) =
        input.r#type.as_mut().and_then(|kind| kind.value.as_mut())
    {
        tensor.shape = None;
    }
    input
}

fn needed<'a>(all: &'a [NodeProto], values: &[&str]) -> Vec<&'a NodeProto> {
    let mut needed: HashSet<&str> = values.iter().copied().collect();
    let mut nodes = Vec::new();
    for node in all.iter().rev() {
        if node.output.iter().any(|output| !output.is_empty() && needed.contains(output.as_str())) {
            needed.extend(read_by(node));
            nodes.push(node);
        }
    }
    nodes.reverse();
    nodes
}

/// The values that a node reads, also within its branches.
fn read_by(node: &NodeProto) -> Vec<&str> {
    let mut names: Vec<_> = node.input.iter().map(String::as_str).collect();
    for body in node.attribute.iter().filter_map(|attribute| attribute.g.as_ref()) {
        names.extend(body.node.iter().flat_map(read_by));
        names.extend(body.output.iter().map(|output| output.name.as_str()));
    }
    names
}

fn drop_documentation(graph: &mut GraphProto) {
    (graph.name, graph.doc_string, graph.value_info) = Default::default();
    graph.input.iter_mut().chain(&mut graph.output).for_each(|port| port.doc_string.clear());
    let mut tensors: Vec<_> = graph.initializer.iter_mut().collect();
    for node in &mut graph.node {
        (node.name, node.doc_string) = Default::default();
        for attribute in &mut node.attribute {
            attribute.doc_string.clear();
            attribute.g.iter_mut().for_each(drop_documentation);
            tensors.extend(&mut attribute.t);
        }
    }
    tensors.into_iter().for_each(|tensor| (tensor.doc_string, tensor.external_data) = Default::default());
}

fn complete_tensors(graph: &mut GraphProto, parts: &[InputFile]) -> Result<()> {
    for tensor in &mut graph.initializer {
        complete(tensor, parts)?;
    }
    for attribute in graph.node.iter_mut().flat_map(|node| &mut node.attribute) {
        if let Some(tensor) = &mut attribute.t {
            complete(tensor, parts)?;
        }
        if let Some(body) = &mut attribute.g {
            complete_tensors(body, parts)?;
        }
    }
    Ok(())
}

fn complete(tensor: &mut TensorProto, parts: &[InputFile]) -> Result<()> {
    const EXTERNAL: i32 = 1;
    const FLOAT: i32 = 1;
    if tensor.data_location == Some(EXTERNAL) {
        tensor.raw_data = external_bytes(tensor, parts)?;
        tensor.data_location = None;
    }
    let count =
        tensor.dims.iter().try_fold(1u64, |count, &size| count.checked_mul(u64::try_from(size).ok()?));
    let listed = tensor.float_data.len() + tensor.double_data.len() + tensor.uint64_data.len();
    let listed = listed + tensor.int32_data.len() + tensor.int64_data.len();
    let is_short = |count: u64| match (datum_type(tensor.data_type), tensor.raw_data.len() as u64) {
        (None, _) => false,
        (_, 0) => listed as u64 != count,
        (Some(kind), bytes) => bytes != kind.size_of() as u64 * count,
    };
    if count.is_none_or(|count| count > LARGEST_FILE_BYTES || is_short(count)) {
        return Err(refusal!(
            "the tensor '{}' does not hold the values that its shape promises",
            tensor.name
        ));
    }
    let mut values = tensor
        .raw_data
        .as_chunks()
        .0
        .iter()
        .map(|bytes| f32::from_le_bytes(*bytes))
        .chain(tensor.float_data.iter().copied());
    if tensor.data_type == FLOAT && count > Some(1) && values.any(f32::is_nan) {
        return Err(refusal!("the weights in '{}' hold NaN; training probably diverged", tensor.name));
    }
    Ok(())
}

fn external_bytes(tensor: &TensorProto, parts: &[InputFile]) -> Result<Vec<u8>> {
    let entry = |key: &str| {
        tensor.external_data.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_str())
    };
    let location = entry("location").unwrap_or_default().replace('\\', "/");
    let name = file_name(&location);
    let part = parts.iter().find(|part| file_name(&part.path) == name);
    let why = || format!("its weights are in '{name}', which is missing; add that file beside it");
    let part = part.ok_or_else(|| PolicyError::Lacks(why(), name.into()))?;
    let number = |key: &str| {
        entry(key).map(str::parse::<u64>).transpose().map_err(|_| refusal!("the ONNX file is damaged"))
    };
    let offset = number("offset")?.unwrap_or(0);
    let len = number("length")?.unwrap_or(part.data.len().saturating_sub(offset));
    let window = part
        .data
        .slice(offset, len)
        .map_err(|_| refusal!("'{name}' is cut short, or belongs to another model"))?;
    Ok(window.to_vec()?)
}
