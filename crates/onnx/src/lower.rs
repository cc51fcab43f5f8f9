//! Makes a graph fit to be run. Node by node, it refuses what is not accepted, writes in plainer operators what
//! tract gets wrong, and learns the size of each result before anything of that size is made.

mod cell;
mod control;
mod indexing;
mod rewrite;

use std::collections::{HashMap, HashSet};

use episcope_policy::{PolicyError, Result, refusal};
use tract_onnx::model::ParsingContext;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::{ModelProto, NodeProto};
use tract_onnx::prelude::*;
use tract_onnx::tract_hir::infer::Factoid;

use crate::draft::Draft;
use crate::operators::{check, input, unsupported};
use crate::proto::{Proto, explain, guarded};
use crate::signature::Port;

/// In one result, unless it is no larger than an operand.
const MOST_ELEMENTS: i64 = 1 << 24;
const MOST_NODES: usize = 50_000;
const MOST_AXES: usize = 16;
/// Larger constants say nothing about shapes, so their values are not followed.
const MOST_FOLLOWED: i64 = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Tract,
    /// They keep the operators that they compute well themselves.
    Kernels,
}

#[derive(Clone)]
struct Known {
    datum_type: DatumType,
    shape: Vec<i64>,
    /// If it is small, and the same for every observation.
    value: Option<Arc<Tensor>>,
}

struct Lowering<'a> {
    context: ParsingContext<'a>,
    target: Target,
    known: HashMap<String, Known>,
    nodes: Vec<NodeProto>,
    /// The values whose last bit may decide a whole number.
    rounded: HashSet<String>,
    drafts: usize,
    /// The elements that all further results may have together.
    room: i64,
}

/// The nodes that compute `values` from `inputs` at this batch size. Every value keeps its name.
pub fn nodes(
    proto: &Proto,
    inputs: &[&Port],
    batch: usize,
    values: &[&str],
    target: Target,
) -> Result<Vec<NodeProto>> {
    let (framework, model) = (tract_onnx::onnx(), ModelProto::default());
    let context = ParsingContext {
        onnx_operator_set_version: proto.opset(),
        framework: &framework,
        model: &model,
        parent_graphs: Vec::new(),
        model_dir: None,
        template: InferenceModel::default(),
    };
    // The translator holds every result at once, and in a larger form.
    let room = if target == Target::Kernels { MOST_ELEMENTS / 2 } else { 8 * MOST_ELEMENTS };
    // Weights may be moved about a few times, however large they are.
    let room = room + 2 * prost::Message::encoded_len(&proto.graph) as i64;
    let mut known = HashMap::new();
    for tensor in &proto.graph.initializer {
        let datum_type = datum_type(tensor.data_type)
            .ok_or_else(|| refusal!("the tensor '{:.60}' is of an unsupported type", tensor.name))?;
        let is_followed = volume(&tensor.dims) <= MOST_FOLLOWED;
        let value = is_followed.then(|| guarded(|| context.load_tensor(tensor))).transpose()?.map(Arc::new);
        known.insert(tensor.name.clone(), Known { datum_type, shape: tensor.dims.clone(), value });
    }
    for port in inputs {
        let shape = port.shape_at(batch).into_iter().map(|size| size as i64).collect();
        known.insert(port.name.clone(), Known { datum_type: port.datum_type, shape, value: None });
    }
    let rounds = |node: &&NodeProto| matches!(&*node.op_type, "Floor" | "Ceil" | "Round" | "Cast" | "Equal");
    let rounded = proto.graph.node.iter().filter(rounds).flat_map(|node| node.input.clone()).collect();
    let mut lowering = Lowering { context, target, known, rounded, nodes: Vec::new(), drafts: 0, room };
    lowering.add_all(proto.nodes_for(values).into_iter().cloned().collect())?;
    values.iter().try_for_each(|name| lowering.get(name).map(drop))?;
    Ok(lowering.nodes)
}

pub fn datum_type(element: i32) -> Option<DatumType> {
    let datum_type = DatumType::try_from(DataType::try_from(element).ok()?).ok()?;
    (datum_type.is_number() || datum_type == DatumType::Bool).then_some(datum_type)
}

/// An empty axis counts as 1, so that it hides no huge one.
fn volume(shape: &[i64]) -> i64 {
    shape.iter().fold(1, |count, size| count.saturating_mul(size.saturating_abs().max(1)))
}

fn too_large(node: &NodeProto) -> PolicyError {
    refusal!(
        "the graph's {} operation makes too large a tensor: one may have 16 million elements, and all together 130 million",
        node.op_type
    )
}

fn varies(node: &NodeProto) -> PolicyError {
    unsupported(node, "a result whose size may change with the observation")
}

impl Lowering<'_> {
    fn get(&self, name: &str) -> Result<&Known> {
        self.known.get(name).ok_or_else(|| refusal!("the graph never computes '{name:.60}'"))
    }

    /// The numbers in a value that `node` needs to be the same for every observation.
    fn fixed(&self, name: &str, node: &NodeProto) -> Result<Vec<f64>> {
        let value = self.get(name)?.value.as_ref().ok_or_else(|| varies(node))?;
        let values = value.cast_to::<f64>().map_err(explain)?;
        Ok(values.to_plain_array_view::<f64>().map_err(explain)?.iter().copied().collect())
    }

    fn scalar(&self, name: &str, node: &NodeProto) -> Result<f64> {
        self.fixed(name, node)?.first().copied().ok_or_else(|| varies(node))
    }

    fn add_all(&mut self, nodes: Vec<NodeProto>) -> Result<()> {
        nodes.into_iter().try_for_each(|node| self.add(node))
    }

    fn add(&mut self, mut node: NodeProto) -> Result<()> {
        check(&node)?;
        self.drafts += 1;
        if self.drafts > MOST_NODES {
            return Err(refusal!("the graph has over {MOST_NODES} operations"));
        }
        while node.input.last().is_some_and(String::is_empty) {
            node.input.pop();
        }
        let first = node.output.iter().find(|name| !name.is_empty()).map_or("", String::as_str);
        let prefix = format!("{first:.40} #{}", self.drafts);
        let draft = Draft::new(&prefix);
        let results = match node.op_type.as_str() {
            "If" => Some(self.choose(&node, &prefix, &draft)?),
            "Loop" => Some(self.repeat(&node, &prefix, &draft)?),
            "LSTM" | "GRU" | "RNN" => self.unroll(&node, &draft)?,
            _ => self.rewrite(&mut node, &draft)?.map(|result| vec![result]),
        };
        let Some(results) = results else {
            self.add_all(draft.finish())?;
            return self.keep(node);
        };
        let named = results.iter().zip(&node.output).filter(|(_, name)| !name.is_empty());
        named.for_each(|(result, name)| draft.name(result, name));
        self.add_all(draft.finish())
    }

    /// Numbers that tract would multiply, or make tables of, before any size is known.
    fn check_sizes(&self, node: &NodeProto) -> Result<()> {
        let sizes = match node.op_type.as_str() {
            "ConstantOfShape" => self.fixed(input(node, 0), node)?,
            "Expand" | "Tile" | "Reshape" | "Pad" | "TopK" if node.input.len() > 1 => {
                self.fixed(input(node, 1), node)?
            }
            _ => Vec::new(),
        };
        let is_window =
            |name: &str| matches!(name, "kernel_shape" | "dilations" | "pads" | "strides" | "blocksize");
        let mut windows = node.attribute.iter().filter(|attribute| is_window(&attribute.name));
        let is_wide = |attribute: &tract_onnx::pb::AttributeProto| {
            attribute.ints.iter().chain([&attribute.i]).any(|size| size.unsigned_abs() > 1 << 12)
                || (attribute.name == "kernel_shape" && volume(&attribute.ints) > 1 << 20)
        };
        let is_huge = |size: &f64| size.abs() > 8.0 * MOST_ELEMENTS as f64;
        if sizes.len() > MOST_AXES || sizes.iter().any(is_huge) || windows.any(is_wide) {
            return Err(too_large(node));
        }
        Ok(())
    }

    /// Passes a node on as it is.
    fn keep(&mut self, mut node: NodeProto) -> Result<()> {
        self.check_sizes(&node)?;
        // Names may repeat in a file, but not in tract.
        node.name.clear();
        let names = node.input.iter().filter(|name| !name.is_empty());
        let operands: Vec<&Known> = names.map(|name| self.get(name)).collect::<Result<_>>()?;
        let fact = |known: &&Known| {
            let shape: Vec<_> = known.shape.iter().map(|&size| size as usize).collect();
            let mut fact = InferenceFact::dt_shape(known.datum_type, shape);
            known.value.iter().for_each(|value| fact.value = value.clone().into());
            fact
        };
        let inputs: Vec<_> = operands.iter().map(fact).collect();
        let names: Vec<_> = node.output.iter().filter(|name| !name.is_empty()).collect();
        let blank = InferenceFact::default();
        let build = self.context.framework.op_register.0.get(&node.op_type);
        let build = build.ok_or_else(|| unsupported(&node, "a form"))?;
        let failed = |why: PolicyError| refusal!("at its {} operation, {why}", node.op_type);
        let (op, mut facts) = guarded(|| {
            let mut op = build(&self.context, &node)?.0;
            let facts = op.infer_facts(inputs.iter().collect(), tvec![&blank; names.len()], tvec![])?.1;
            Ok((op, facts))
        })
        .map_err(failed)?;

        let is_weight = node.op_type == "Constant";
        let most = operands.iter().map(|known| volume(&known.shape)).fold(MOST_ELEMENTS, i64::max);
        // A convolution copies out the patch behind each place of its result.
        let patch = match &operands[..] {
            [_, weights, ..] if node.op_type == "Conv" => {
                volume(&weights.shape) / weights.shape.first().map_or(1, |&count| volume(&[count, count]))
            }
            _ => 1,
        };
        let (mut results, mut room) = (Vec::new(), self.room);
        for fact in facts.drain(..) {
            let dims = fact.shape.concretize().ok_or_else(|| varies(&node))?;
            let shape: Option<Vec<i64>> =
                dims.iter().map(|size| size.as_i64().filter(|size| *size >= 0)).collect();
            let (shape, datum_type) = shape.zip(fact.datum_type.concretize()).ok_or_else(|| varies(&node))?;
            let count = volume(&shape);
            room = room.saturating_sub(if is_weight { 4 * count } else { count });
            let is_large = count > most || count.saturating_mul(patch) > 8 * MOST_ELEMENTS;
            if (is_large && !is_weight) || room < 0 || shape.len() > MOST_AXES {
                return Err(too_large(&node));
            }
            let value = fact.value.concretize().filter(|_| is_weight && count <= MOST_FOLLOWED);
            results.push(Known { datum_type, shape, value });
        }
        let values: Option<TVec<_>> =
            operands.iter().map(|known| known.value.clone().map(IntoTValue::into_tvalue)).collect();
        let is_small = results.iter().all(|known| volume(&known.shape) <= MOST_FOLLOWED);
        if let Some(values) = values.filter(|_| is_small && !is_weight) {
            let values = guarded(|| op.eval_out_of_plan(values)).map_err(failed)?.unwrap_or_default();
            results
                .iter_mut()
                .zip(values)
                .for_each(|(known, value)| known.value = Some(value.into_arc_tensor()));
        }
        self.room = room;
        for (name, known) in names.into_iter().zip(results) {
            if self.known.insert(name.clone(), known).is_some() {
                return Err(refusal!("the graph computes '{name:.60}' twice"));
            }
        }
        self.nodes.push(node);
        Ok(())
    }
}
