//! A maze agent takes its observation as a dictionary. Nodes put before its graph cut one flat row into
//! those inputs, so that the rest of this crate sees an ordinary policy.

use episcope_core::setting::Form;
use episcope_core::text::letters_and_digits;
use episcope_policy::{Result, refusal};
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::tensor_shape_proto::Dimension;
use tract_onnx::pb::tensor_shape_proto::dimension::Value as Size;
use tract_onnx::pb::{AttributeProto, NodeProto, TensorProto, ValueInfoProto, attribute_proto, type_proto};

use crate::proto::Proto;

const ROW: &str = "observation (all entries)";
const WIDEST_VIEW: i64 = 15;

episcope_core::choice! {
    ImageScale {
        Codes = "codes", "MiniGrid's codes";
        Tenths = "tenths", "The codes divided by 10";
    }
}

#[derive(Clone)]
pub struct Input {
    pub declaration: ValueInfoProto,
    pub element: i32,
    /// An open size is 0.
    pub sizes: Vec<i64>,
}

impl Input {
    fn find(proto: &Proto, is_meant: impl Fn(&str) -> bool) -> Option<Self> {
        Self::named(proto, &proto.inputs().find(|input| is_meant(&letters_and_digits(&input.name)))?.name)
    }

    pub fn named(proto: &Proto, name: &str) -> Option<Self> {
        let declaration = proto.inputs().find(|input| input.name == name)?.clone();
        let type_proto::Value::TensorType(tensor) = declaration.r#type.clone()?.value?;
        let size = |dim: &Dimension| if let Some(Size::DimValue(size)) = dim.value { size } else { 0 };
        Some(Self {
            sizes: tensor.shape?.dim.iter().map(size).collect(),
            element: tensor.elem_type,
            declaration,
        })
    }

    fn is_real(&self) -> bool {
        [DataType::Float, DataType::Double, DataType::Float16].iter().any(|kind| *kind as i32 == self.element)
    }

    /// Its shape for `Reshape`, in which −1 is the batch.
    fn shape(&self) -> Vec<i64> {
        let batch = self.sizes.iter().position(|&size| size <= 0);
        (0..)
            .zip(&self.sizes)
            .map(|(axis, &size)| if Some(axis) == batch { -1 } else { size.max(1) })
            .collect()
    }
}

#[derive(Default)]
pub struct Prelude {
    nodes: Vec<NodeProto>,
    constants: Vec<TensorProto>,
}

impl Prelude {
    fn constant(&mut self, tensor: TensorProto) -> String {
        let name = format!("{ROW} constant {}", self.constants.len());
        self.constants.push(TensorProto { name: name.clone(), ..tensor });
        name
    }

    fn integers(&mut self, values: Vec<i64>) -> String {
        let dims = vec![values.len() as i64];
        self.constant(TensorProto {
            dims,
            data_type: DataType::Int64 as i32,
            int64_data: values,
            ..Default::default()
        })
    }

    fn reals(&mut self, values: Vec<f32>) -> String {
        let dims = vec![values.len() as i64];
        self.constant(TensorProto {
            dims,
            data_type: DataType::Float as i32,
            float_data: values,
            ..Default::default()
        })
    }

    fn node(&mut self, operator: &str, inputs: &[&str], attribute: Option<(&str, i64)>) -> String {
        let (name, kind) =
            (format!("{ROW} step {}", self.nodes.len()), attribute_proto::AttributeType::Int as i32);
        let attribute = attribute.map(|(name, i)| AttributeProto {
            name: name.into(),
            r#type: kind,
            i,
            ..Default::default()
        });
        self.nodes.push(NodeProto {
            op_type: operator.into(),
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![name.clone()],
            attribute: attribute.into_iter().collect(),
            ..Default::default()
        });
        name
    }

    fn with_reals(&mut self, operator: &str, value: &str, operand: Vec<f32>) -> String {
        let operand = self.reals(operand);
        self.node(operator, &[value, &operand], None)
    }

    fn columns(&mut self, columns: Vec<i64>) -> String {
        let columns = self.integers(columns);
        self.node("Gather", &[ROW, &columns], Some(("axis", 1)))
    }

    pub fn slice(&mut self, start: i64, end: i64) -> String {
        let [start, end, axis] = [start, end, 1].map(|value| self.integers(vec![value]));
        self.node("Slice", &[ROW, &start, &end, &axis], None)
    }

    /// The graph with these nodes before it, and `row` in place of the inputs that they feed.
    pub fn before(self, proto: &Proto, row: ValueInfoProto, fed: &[Input]) -> Proto {
        let mut flat = proto.clone();
        flat.graph.input.retain(|input| fed.iter().all(|fed| fed.declaration.name != input.name));
        flat.graph.input.insert(0, row);
        flat.graph.node.splice(..0, self.nodes);
        flat.graph.initializer.extend(self.constants);
        flat
    }

    pub fn feed(&mut self, input: &Input, value: &str) {
        let shape = self.integers(input.shape());
        let shaped = self.node("Reshape", &[value, &shape], None);
        if input.element != DataType::Float as i32 {
            self.node("Cast", &[&shaped], Some(("to", input.element.into())));
        }
        self.nodes.last_mut().into_iter().for_each(|node| node.output = vec![input.declaration.name.clone()]);
    }
}

/// Gives the graph that takes a flat row, and any warning; `None` if it is no maze agent.
pub fn flatten(proto: &Proto, form: &mut Form) -> Result<Option<(Proto, Option<String>)>> {
    let Some(image) = Input::find(proto, |name| name.contains("image") || name.contains("img")) else {
        return Ok(None);
    };
    let (side, channels_first) = match image.sizes[..] {
        [.., columns @ 3..=WIDEST_VIEW, rows, 3] if columns == rows && columns != 3 => (columns, false),
        [.., 3, columns @ 3..=WIDEST_VIEW, rows] if columns == rows => (columns, true),
        _ => return Ok(None),
    };
    if image.sizes[..image.sizes.len() - 3].iter().any(|&size| size > 1) {
        return Err(refusal!(
            "its batch size is fixed above 1; export it with a dynamic batch, or a batch of 1"
        ));
    }
    let direction = Input::find(proto, |name| name.contains("dir") || name.contains("heading"));
    let mask = Input::find(proto, |name| name.contains("mask"));

    let scales_itself = scales_itself(proto, &image.declaration.name);
    let is_certain = scales_itself || !image.is_real();
    let usual = if !is_certain && channels_first { ImageScale::Tenths } else { ImageScale::Codes };
    let is_stated = form.is_answered("image-scale");
    let scale = form.choice("image-scale", "Its image input takes", usual);
    form.because(match (scales_itself, is_certain) {
        (true, _) => "the graph scales the image itself",
        (_, true) => "it takes whole numbers",
        _ => "a guess from the order of its axes",
    });
    let warning = (!is_certain && !is_stated).then(|| {
        let given = episcope_core::choice::Choice::label(scale).replacen("The", "the", 1);
        format!("The file does not say how its image is scaled; it is given {given}. Set 'image-scale' to be sure.")
    });

    let (mut prelude, cells) = (Prelude::default(), side * side);
    let order = (0..3 * cells).map(|at| if channels_first { at % cells * 3 + at / cells } else { at });
    let mut codes = prelude.columns(order.collect());
    if scale == ImageScale::Tenths {
        codes = prelude.with_reals("Div", &codes, vec![10.0]);
    }
    prelude.feed(&image, &codes);
    if let Some(direction) = &direction {
        let heading = prelude.columns(vec![3 * cells]);
        let heading = if direction.sizes.last() == Some(&4) {
            one_hot(&mut prelude, &heading)
        } else {
            bounded(&mut prelude, &heading)
        };
        prelude.feed(direction, &heading);
    }
    // The state is zeroed at the start of an episode, which is all that a mask is for.
    if let Some(mask) = &mask {
        let any = prelude.columns(vec![0]);
        let zero = prelude.with_reals("Mul", &any, vec![0.0]);
        let one = prelude.with_reals("Add", &zero, vec![1.0]);
        prelude.feed(mask, &one);
    }

    let row = row_declaration(&image, 3 * cells + i64::from(direction.is_some()));
    let fed: Vec<_> = [Some(image), direction, mask].into_iter().flatten().collect();
    Ok(Some((prelude.before(proto, row, &fed), warning)))
}

/// 1 − |heading − k|, but not below 0.
fn one_hot(prelude: &mut Prelude, heading: &str) -> String {
    let offsets = prelude.with_reals("Sub", heading, vec![0.0, 1.0, 2.0, 3.0]);
    let distances = prelude.node("Abs", &[&offsets], None);
    let one = prelude.reals(vec![1.0]);
    let closeness = prelude.node("Sub", &[&one, &distances], None);
    prelude.node("Relu", &[&closeness], None)
}

/// The graph is also tried on random rows, and may use the heading as an index.
fn bounded(prelude: &mut Prelude, heading: &str) -> String {
    let raised = prelude.node("Relu", &[heading], None);
    prelude.with_reals("Min", &raised, vec![3.0])
}

/// Whether the first arithmetic on the image multiplies or divides it.
fn scales_itself(proto: &Proto, image: &str) -> bool {
    let mut value = image;
    for node in proto.graph.node.iter().filter(|node| node.op_type != "Shape") {
        match (node.input.iter().any(|input| input == value), node.op_type.as_str(), node.output.first()) {
            (false, ..) => {}
            (_, "Cast" | "Transpose" | "Reshape" | "Identity" | "Squeeze" | "Unsqueeze", Some(output)) => {
                value = output
            }
            (_, operator, _) => return matches!(operator, "Div" | "Mul"),
        }
    }
    false
}

pub fn row_declaration(image: &Input, len: i64) -> ValueInfoProto {
    let mut row = ValueInfoProto { name: ROW.into(), ..image.declaration.clone() };
    if let Some(type_proto::Value::TensorType(tensor)) =
        row.r#type.as_mut().and_then(|kind| kind.value.as_mut())
    {
        let batch = if image.sizes.iter().any(|&size| size <= 0) {
            Size::DimParam("batch".into())
        } else {
            Size::DimValue(1)
        };
        let dim =
            [batch, Size::DimValue(len)].map(|size| Dimension { value: Some(size), ..Default::default() });
        tensor.elem_type = DataType::Float as i32;
        tensor.shape.iter_mut().for_each(|shape| shape.dim = dim.to_vec());
    }
    row
}
