//! Operators that pick or place elements, of which tract knows only the simplest forms.

use episcope_policy::Result;
use tract_onnx::pb::NodeProto;
use tract_onnx::pb::tensor_proto::DataType;

use super::{Lowering, MOST_FOLLOWED, too_large};
use crate::draft::Draft;
use crate::operators::{attribute, from_start, input, integer, unsupported};

impl Lowering<'_> {
    /// The name of the result, or `None` if the node is to be kept, perhaps with simpler inputs.
    pub(super) fn index(&self, node: &mut NodeProto, draft: &Draft) -> Result<Option<String>> {
        let shape = &self.get(input(node, 0))?.shape;
        match node.op_type.as_str() {
            "Slice" => return self.slice(node, shape, draft),
            "OneHot" => return self.one_hot(node, shape, draft).map(Some),
            "NonZero" => {
                let places: Vec<_> =
                    (0..).zip(self.fixed(input(node, 0), node)?).filter(|(_, value)| *value != 0.0).collect();
                let along = |axis: usize| {
                    let stride: i64 = shape[axis + 1..].iter().product();
                    places.iter().map(move |(place, _)| place / stride % shape[axis])
                };
                let dims = vec![shape.len() as i64, places.len() as i64];
                return Ok(Some(draft.integers_shaped(dims, (0..shape.len()).flat_map(along).collect())));
            }
            // A negative index counts from the end.
            "GatherND" | "ScatterND" => {
                let indices = input(node, 1);
                let depth = self.get(indices)?.shape.last().map_or(0, |&depth| depth as usize);
                let sizes = shape.iter().skip(integer(node, "batch_dims", 0) as usize).take(depth);
                let wrapped = draft.op("Add", &[indices, &draft.integers(sizes.copied().collect())]);
                node.input[1] =
                    draft.op("Where", &[&draft.with_number("Less", indices, 0.0), &wrapped, indices]);
            }
            "Pad" => self.pad(node, shape, draft)?,
            "Einsum" => self.spell_out(node)?,
            _ => {}
        }
        Ok(None)
    }

    /// Whole numbers that older operator sets give as an attribute, and newer ones as an input.
    pub(super) fn list(&self, node: &NodeProto, name: &str, position: usize) -> Result<Vec<i64>> {
        if input(node, position).is_empty() {
            return Ok(attribute(node, name).map(|list| list.ints.clone()).unwrap_or_default());
        }
        Ok(self.fixed(input(node, position), node)?.into_iter().map(|value| value as i64).collect())
    }

    fn slice(&self, node: &mut NodeProto, shape: &[i64], draft: &Draft) -> Result<Option<String>> {
        let (starts, ends) = (self.list(node, "starts", 1)?, self.list(node, "ends", 2)?);
        let (axes, steps) = (self.list(node, "axes", 3)?, self.list(node, "steps", 4)?);
        let is_simple = node.input.len() > 2 && steps.iter().all(|step| *step == 1);
        let (mut result, mut bounds) = (input(node, 0).to_owned(), [Vec::new(), Vec::new(), Vec::new()]);
        for (index, (&start, &end)) in starts.iter().zip(&ends).enumerate() {
            let axis = axes.get(index).map_or(index, |&axis| from_start(axis, shape.len()));
            let (Some(&size @ 1..), step @ (..=-1 | 1..)) =
                (shape.get(axis), *steps.get(index).unwrap_or(&1))
            else {
                return Err(unsupported(node, "such axes or steps"));
            };
            let [start, end] = [start, end].map(|place| if place < 0 { place + size } else { place });
            let (first, last) = (start.clamp(0, size), end.clamp(0, size));
            if is_simple {
                let values = [first.min(last), last, axis as i64];
                bounds.iter_mut().zip(values).for_each(|(list, value)| list.push(value));
                continue;
            }
            if size > 16 * MOST_FOLLOWED {
                return Err(too_large(node));
            }
            let stride = step.unsigned_abs().min(size as u64) as usize;
            let positions = match step {
                1.. => (first..last).step_by(stride).collect(),
                _ => (end.clamp(-1, size - 1) + 1..=first.min(size - 1)).rev().step_by(stride).collect(),
            };
            result = draft.gather(&result, axis as i64, positions);
        }
        if is_simple {
            node.input.splice(1.., bounds.map(|list| draft.integers(list)));
        }
        Ok((!is_simple).then_some(result))
    }

    /// Gives it pads for every axis.
    fn pad(&self, node: &mut NodeProto, shape: &[i64], draft: &Draft) -> Result<()> {
        let (given, axes, rank) = (self.list(node, "pads", 1)?, self.list(node, "axes", 3)?, shape.len());
        let reflects = attribute(node, "mode").is_some_and(|mode| mode.s == b"reflect");
        let mut pads = vec![0; 2 * rank];
        for (index, &pad) in given.iter().enumerate() {
            let (side, own) = (2 * index / given.len(), index % given.len().div_ceil(2));
            let axis = axes.get(own).map_or(own, |&axis| from_start(axis, rank));
            if axis >= rank || pad < 0 || (reflects && pad >= shape[axis]) {
                return Err(unsupported(node, "pads that are negative or do not fit"));
            }
            pads[side * rank + axis] = pad;
        }
        if node.input.len() > 1 {
            node.input.truncate(if input(node, 2).is_empty() { 2 } else { 3 });
            node.input[1] = draft.integers(pads);
        }
        Ok(())
    }

    /// Writes letters for an equation's dots, and its result if that is implied.
    fn spell_out(&self, node: &mut NodeProto) -> Result<()> {
        let text = attribute(node, "equation").map(|equation| String::from_utf8_lossy(&equation.s));
        let text = text.unwrap_or_default().replace(' ', "");
        let (operands, result) =
            text.split_once("->").map_or((&*text, None), |(left, right)| (left, Some(right)));
        let letters = || ('A'..='Z').chain('a'..='z');
        let spare: String = letters().filter(|letter| !text.contains(*letter)).collect();
        let dots = |count: usize| &spare[spare.len().saturating_sub(count)..];
        let (mut terms, mut most) = (Vec::new(), 0);
        for (position, term) in operands.split(',').enumerate() {
            let count = (self.get(input(node, position))?.shape.len() + 3).saturating_sub(term.len());
            most = if term.contains("...") { count.max(most) } else { most };
            let term = term.replace("...", dots(count));
            if term.chars().any(|letter| !letter.is_ascii_alphabetic() || term.matches(letter).count() > 1) {
                return Err(unsupported(node, &format!("the equation {text:.60}")));
            }
            terms.push(term);
        }
        let once: String = letters().filter(|letter| operands.matches(*letter).count() == 1).collect();
        let result = result.unwrap_or(&format!("...{once}")).replace("...", dots(most));
        let equation = format!("{}->{result}", terms.join(","));
        node.attribute.iter_mut().for_each(|attribute| attribute.s = equation.clone().into());
        Ok(())
    }

    /// tract's fails on an index that is negative or too large.
    fn one_hot(&self, node: &NodeProto, shape: &[i64], draft: &Draft) -> Result<String> {
        let (depth, mut shape) = (self.scalar(input(node, 1), node)? as i64, shape.to_vec());
        if !(1..=MOST_FOLLOWED).contains(&depth) {
            return Err(too_large(node));
        }
        let axis = from_start(integer(node, "axis", -1), shape.len() + 1).min(shape.len());
        shape.insert(axis, 1);
        let dims: Vec<_> = (0..shape.len()).map(|own| if own == axis { depth } else { 1 }).collect();
        let indices =
            draft.op_with("Cast", &[&draft.reshape(input(node, 0), shape)], "to", DataType::Int64 as i64);
        let [forwards, backwards] = [0..depth, -depth..0].map(|places| {
            draft.op("Equal", &[&indices, &draft.integers_shaped(dims.clone(), places.collect())])
        });
        let (off, on) = (draft.entry(input(node, 2), 0), draft.entry(input(node, 2), 1));
        Ok(draft.op("Where", &[&draft.op("Or", &[&forwards, &backwards]), &on, &off]))
    }
}
