//! Operations that only move elements.

use episcope_policy::Result;

use tract_onnx::pb::NodeProto;
use tract_onnx::prelude::tract_ndarray::{Axis, Slice, concatenate};

use super::{Elements, Flat, Translator, attribute, from_start, input, integer, unsupported};

impl Translator<'_> {
    /// The elements of each output in C order, or `None` if the operation computes something.
    pub(super) fn movement(&mut self, node: &NodeProto) -> Result<Option<Vec<Flat>>> {
        let source = self.elements(input(node, 0))?;
        let result = self.tensor(node.output.first().map_or("", String::as_str))?;
        let (result_shape, result_is_real) = (result.shape().to_vec(), result.datum_type().is_float());
        let axis = Axis(from_start(integer(node, "axis", 0), source.ndim()));
        let moved: Vec<Elements> = match node.op_type.as_str() {
            "Identity" | "Flatten" | "Reshape" | "Squeeze" | "Unsqueeze" => vec![source],
            "Dropout" if input(node, 2).is_empty() || self.fixed_reals(input(node, 2))? == [0.0] => {
                vec![source]
            }
            "Cast" if result_is_real || !self.tensor(input(node, 0))?.datum_type().is_float() => vec![source],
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

    fn slice(&self, node: &NodeProto, mut elements: Elements) -> Result<Elements> {
        let list = |position: usize, name: &str| match input(node, position) {
            "" => Ok(attribute(node, name).map(|attribute| attribute.ints.clone()).unwrap_or_default()),
            given => self.fixed_integers(given),
        };
        let (starts, ends, axes, steps) =
            (list(1, "starts")?, list(2, "ends")?, list(3, "axes")?, list(4, "steps")?);
        for (index, (&start, &end)) in starts.iter().zip(&ends).enumerate() {
            let axis = Axis(axes.get(index).map_or(index, |&axis| from_start(axis, elements.ndim())));
            let (len, step) = (elements.len_of(axis), steps.get(index).copied().unwrap_or(1));
            if step < 1 {
                return Err(unsupported(node));
            }
            let positions: Vec<_> =
                (from_start(start, len)..from_start(end, len)).step_by(step as usize).collect();
            elements = elements.select(axis, &positions);
        }
        Ok(elements)
    }
}
