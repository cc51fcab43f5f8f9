//! Operations that only move elements.

use episcope_policy::Result;

use tract_onnx::pb::NodeProto;
use tract_onnx::prelude::DatumType;
use tract_onnx::prelude::tract_ndarray::{Axis, Slice, concatenate};

use super::{Elements, Flat, Translator, attribute, from_start, input, integer, unsupported};

/// The kernels hold whole numbers, and truth as 0 or 1, in real numbers.
fn keeps_values(from: DatumType, to: DatumType) -> bool {
    use DatumType::{Bool, F32, F64, I32, I64};
    from == to || from == Bool || matches!(to, F32 | F64) || (from.is_integer() && matches!(to, I32 | I64))
}

impl Translator<'_> {
    /// The elements of each output in C order, or `None` if the operation computes something.
    pub(super) fn movement(&mut self, node: &NodeProto) -> Result<Option<Vec<Flat>>> {
        let source = self.elements(input(node, 0))?;
        let result = self.tensor(node.output.first().map_or("", String::as_str))?;
        let (result_shape, to) = (result.shape().to_vec(), result.datum_type());
        let from = self.tensor(input(node, 0))?.datum_type();
        let axis = Axis(from_start(integer(node, "axis", 0), source.ndim()));
        let moved: Vec<Elements> = match node.op_type.as_str() {
            "Identity" | "Flatten" | "Reshape" | "Squeeze" | "Unsqueeze" => vec![source],
            "Cast" | "CastLike" if keeps_values(from, to) => vec![source],
            "Expand" => vec![source.broadcast(result_shape).ok_or_else(|| unsupported(node))?.to_owned()],
            "Transpose" => match attribute(node, "perm") {
                Some(order) => vec![
                    source.permuted_axes(order.ints.iter().map(|&axis| axis as usize).collect::<Vec<_>>()),
                ],
                None => vec![source.reversed_axes()],
            },
            "Gather" => {
                let len = source.len_of(axis);
                let positions: Vec<_> = self
                    .fixed_integers(input(node, 1))?
                    .iter()
                    .map(|&index| from_start(index, len))
                    .collect();
                if positions.contains(&len) {
                    return Err(unsupported(node));
                }
                vec![source.select(axis, &positions)]
            }
            "Concat" => {
                let parts: Vec<_> =
                    node.input.iter().map(|name| self.elements(name)).collect::<Result<_>>()?;
                let views: Vec<_> = parts.iter().map(|part| part.view()).collect();
                vec![concatenate(axis, &views).map_err(|_| unsupported(node))?]
            }
            "Split" => {
                let mut end = 0;
                let part = |name: &String| {
                    let start = end;
                    end += self.tensor(name)?.shape()[axis.0];
                    Ok(source.slice_axis(axis, Slice::from(start..end)).to_owned())
                };
                node.output.iter().map(part).collect::<Result<_>>()?
            }
            "Slice" => vec![self.slice(node, source)?],
            _ => return Ok(None),
        };
        Ok(Some(moved.iter().map(|elements| elements.iter().copied().collect()).collect()))
    }

    /// Lowering has left only steps of 1, between bounds that lie within the axes.
    fn slice(&self, node: &NodeProto, mut elements: Elements) -> Result<Elements> {
        let list = |position: usize| self.fixed_integers(input(node, position));
        for ((start, end), axis) in list(1)?.into_iter().zip(list(2)?).zip(list(3)?) {
            elements.slice_axis_inplace(Axis(axis as usize), Slice::from(start as usize..end as usize));
        }
        Ok(elements)
    }
}
