//! A maze agent takes its observation as a dictionary. Nodes put before its graph cut one flat row into
//! those inputs, so that the rest of this crate sees an ordinary policy.

use episcope_core::setting::Form;
use episcope_core::text::letters_and_digits;
use episcope_policy::{Result, refusal};
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::tensor_shape_proto::Dimension;
use tract_onnx::pb::tensor_shape_proto::dimension::Value as Size;
use tract_onnx::pb::{ValueInfoProto, type_proto};

use crate::draft::Draft;
use crate::proto::Proto;

pub const ROW: &str = "observation (all entries)";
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

    pub fn feed(&self, draft: &Draft, value: &str) {
        let shaped = draft.reshape(value, self.shape());
        draft.name(&draft.op_with("Cast", &[&shaped], "to", self.element.into()), &self.declaration.name);
    }
}

/// The graph with the draft's nodes before it, and `row` in place of the inputs that they feed.
pub fn with_row(proto: &Proto, draft: Draft, row: ValueInfoProto, fed: &[Input]) -> Proto {
    let mut flat = proto.clone();
    flat.graph.input.retain(|input| fed.iter().all(|fed| fed.declaration.name != input.name));
    flat.graph.input.insert(0, row);
    flat.graph.node.splice(..0, draft.finish());
    flat
}

/// Gives the graph that takes a flat row; `None` if it is no maze agent.
pub fn flatten(proto: &Proto, form: &mut Form) -> Result<Option<Proto>> {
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

    let scale = image_scale(proto, &image, channels_first, form)?;

    let (draft, cells) = (Draft::new(ROW), side * side);
    let order = (0..3 * cells).map(|at| if channels_first { at % cells * 3 + at / cells } else { at });
    let mut codes = draft.gather(ROW, 1, order.collect());
    if scale == ImageScale::Tenths {
        codes = draft.with_number("Div", &codes, 10.0);
    }
    image.feed(&draft, &codes);
    if let Some(direction) = &direction {
        let heading = draft.gather(ROW, 1, vec![3 * cells]);
        // The graph is also tried on random rows, and may use the heading as an index.
        let is_one_hot = direction.sizes.last() == Some(&4);
        direction.feed(
            &draft,
            &if is_one_hot { one_hot(&draft, &heading) } else { draft.clamp(&heading, 0.0, 3.0) },
        );
    }

    let row = row_declaration(&image, 3 * cells + i64::from(direction.is_some()));
    let fed: Vec<_> = [Some(image), direction].into_iter().flatten().collect();
    Ok(Some(with_row(proto, draft, row, &fed)))
}

fn image_scale(proto: &Proto, image: &Input, channels_first: bool, form: &mut Form) -> Result<ImageScale> {
    let known = match crate::declared_choice(proto, "episcope.image-scale")? {
        Some(stated) => Some((stated, "stated in the file")),
        None if !image.is_real() => Some((ImageScale::Codes, "it takes whole numbers")),
        None => scales_itself(proto, &image.declaration.name)
            .then_some((ImageScale::Codes, "the graph scales the image itself")),
    };
    // The trainer's wrapper both moves the channels and divides.
    let likeliest = if channels_first { ImageScale::Tenths } else { ImageScale::Codes };
    let scale =
        form.choice("image-scale", "Its image input takes", known.map_or(likeliest, |(scale, _)| scale));
    match known {
        Some((_, reason)) => form.because(reason),
        None => {
            let question = form
                .question("The file does not say how its image is scaled. What does its image input take?");
            question.into_iter().for_each(|question| question.is_worth_trying = true);
        }
    }
    Ok(scale)
}

/// 1 − |heading − k|, but not below 0.
fn one_hot(draft: &Draft, heading: &str) -> String {
    let offsets = draft.op("Sub", &[heading, &draft.reals_shaped(vec![4], vec![0.0, 1.0, 2.0, 3.0])]);
    let closeness = draft.op("Sub", &[&draft.number(1.0, heading), &draft.op("Abs", &[&offsets])]);
    draft.op("Relu", &[&closeness])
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
