//! Turns operations on tensors into the small form, for the files that hold a whole graph.
//!
//! The batch is one observation, so every shape is known. An element is a known number or a place in a node, and
//! only arithmetic on the latter adds nodes.

mod layers;
mod stored;
mod tensor;

use std::collections::HashMap;
use std::rc::Rc;

pub use self::layers::{Gates, Memory};
pub use self::stored::{Translation, build};
pub use self::tensor::{Cell, MOST_VALUES, Tensor, count};
use super::modules::Function;
use episcope_policy::kernel::Kernel;
use episcope_policy::model::{Ending, Inference};
use episcope_policy::network::{Activation, Binary, Builder, Id, Linear, Unary};
use episcope_policy::{PolicyError, Result, refusal};

const MOST_NODES: usize = 10_000;
/// Of a node, and so of the observation and the state.
const WIDEST: usize = 1 << 18;
/// Elements that a translation may touch.
const MOST_WORK: usize = 1 << 26;

/// Adds the nodes of an operation, given those of its operands.
pub type Rule<'a> = &'a dyn Fn(&mut Builder, &[Id]) -> Id;

pub struct Draft {
    builder: Builder,
    /// By node.
    endings: HashMap<usize, Ending>,
    state_len: usize,
    /// Goes on from one attempt to the next.
    pub work: usize,
    sizes: Vec<String>,
    labels: Vec<String>,
}

fn too_large() -> PolicyError {
    refusal!(
        "its graph exceeds the limit of {MOST_NODES} operations, {WIDEST} values in a layer or {MOST_WORK} in all"
    )
}

fn cells_of(id: Id, start: usize, len: usize) -> Vec<Cell> {
    (start..start + len).map(|index| Cell::Computed(id.0 as u32, index as u32)).collect()
}

impl Draft {
    /// With its input.
    pub fn new(shape: &[usize], work: usize) -> Result<(Self, Tensor)> {
        let len = Some(count(shape)?).filter(|len| *len <= WIDEST).ok_or_else(too_large)?;
        let draft = Self {
            // The length of the state is known only at the end.
            builder: Builder::new(len, WIDEST + 1),
            endings: HashMap::new(),
            state_len: 0,
            work: work + len,
            sizes: vec![len.to_string()],
            labels: Vec::new(),
        };
        Ok((draft, Tensor::new(shape, cells_of(Builder::INPUT, 0, len))?))
    }

    /// A further part of what the last step left. The next state must list its parts in the same order.
    pub fn state(&mut self, shape: &[usize]) -> Result<Tensor> {
        let (start, len) = (self.state_len, count(shape)?);
        self.state_len = Some(start + len).filter(|len| *len <= WIDEST).ok_or_else(too_large)?;
        self.spend(len)?;
        Tensor::new(shape, cells_of(Builder::STATE, start, len))
    }

    pub fn spend(&mut self, work: usize) -> Result<()> {
        self.work = self.work.saturating_add(work);
        if self.work > MOST_WORK { Err(too_large()) } else { Ok(()) }
    }

    /// Names an activation or the like in the architecture.
    pub fn label(&mut self, label: &str) {
        if !self.labels.iter().any(|other| other == label) {
            self.labels.push(label.into());
        }
    }

    pub fn read(&mut self, x: &Tensor) -> Result<Vec<Cell>> {
        self.spend(x.len())?;
        Ok(x.cells())
    }

    /// `None` if it depends on the observation.
    pub fn known(&mut self, x: &Tensor) -> Result<Option<Vec<f32>>> {
        Ok(Cell::all_known(&self.read(x)?))
    }

    pub fn copy(&mut self, x: &Tensor) -> Result<Tensor> {
        Tensor::new(&x.shape, self.read(x)?)
    }

    pub fn filled(&mut self, shape: &[usize], value: f32) -> Result<Tensor> {
        self.copy(&Tensor::scalar(value).expanded(shape)?)
    }

    /// One size may be −1.
    pub fn reshape(&mut self, x: &Tensor, sizes: &[i64]) -> Result<Tensor> {
        let given: Vec<_> = sizes.iter().map(|&size| usize::try_from(size).unwrap_or(1)).collect();
        let rest = x.len() / count(&given)?;
        let shape: Vec<_> = sizes.iter().map(|&size| usize::try_from(size).unwrap_or(rest)).collect();
        if count(&shape)? != x.len() {
            return Err(refusal!("a tensor of shape {:?} cannot be given the shape {sizes:?}", x.shape));
        }
        x.viewed(&shape).map_or_else(|| Tensor::new(&shape, self.read(x)?), Ok)
    }

    /// What the last operations tell of all its elements.
    pub fn ending(&self, x: &Tensor) -> Ending {
        let of = |cell: &Cell| match cell {
            Cell::Computed(node, _) => self.endings.get(&(*node as usize)).copied(),
            Cell::Known(_) => None,
        };
        let cells = x.cells();
        of(&cells[0])
            .filter(|first| cells.iter().all(|cell| of(cell) == Some(*first)))
            .unwrap_or(Ending::Unbounded)
    }

    fn node(&mut self, cells: &[Cell]) -> Id {
        let known = cells.iter().filter_map(|cell| cell.known()).map(|value| value.clamp(f32::MIN, f32::MAX));
        let known: Vec<_> = known.collect();
        let constant = if known.is_empty() { Builder::INPUT } else { self.builder.constant(known) };
        let mut places = 0..;
        let element = |cell: &Cell| match *cell {
            Cell::Computed(node, index) => (Id(node as usize), index as usize),
            Cell::Known(_) => (constant, places.next().unwrap_or_default()),
        };
        self.builder.gather(cells.iter().map(element).collect())
    }

    fn compute(&mut self, operands: &[&[Cell]], ending: Ending, rule: Rule) -> Result<Vec<Cell>> {
        if operands.iter().any(|cells| cells.len() > WIDEST) {
            return Err(too_large());
        }
        if let Some(known) = operands.iter().map(|cells| Cell::all_known(cells)).collect() {
            return self.fold(known, rule);
        }
        let ids: Vec<_> = operands.iter().map(|cells| self.node(cells)).collect();
        let id = rule(&mut self.builder, &ids);
        if id.0 > MOST_NODES || self.builder.width(id) > WIDEST {
            return Err(too_large());
        }
        if !ids.contains(&id) {
            self.endings.insert(id.0, ending);
        }
        Ok(cells_of(id, 0, self.builder.width(id)))
    }

    /// Works out now what does not depend on the observation, with the kernels that would do so later.
    fn fold(&mut self, operands: Vec<Vec<f32>>, rule: Rule) -> Result<Vec<Cell>> {
        const WORK_PER_NODE: usize = 100;
        let mut builder = Builder::new(1, 0);
        let ids: Vec<_> = operands.into_iter().map(|values| builder.constant(values)).collect();
        let id = rule(&mut builder, &ids);
        let network = builder.finish(&[id], &[]);
        self.spend(network.nodes.iter().map(|node| 4 * node.width + WORK_PER_NODE).sum())?;
        let mut values = vec![0.0; network.width(network.output)];
        Kernel::new(Rc::new(network), 1).run(&[true], &[0.0], &mut values)?;
        Ok(values.into_iter().map(Cell::Known).collect())
    }

    /// The operands are broadcast against each other.
    pub fn each(&mut self, operands: &[&Tensor], ending: Ending, rule: Rule) -> Result<Tensor> {
        let shape = Tensor::common_shape(operands)?;
        let mut cells = Vec::new();
        for x in operands {
            cells.push(if x.len() == 1 { x.cells() } else { self.read(&x.expanded(&shape)?)? });
        }
        let cells: Vec<_> = cells.iter().map(Vec::as_slice).collect();
        Tensor::new(&shape, self.compute(&cells, ending, rule)?)
    }

    pub fn unary(&mut self, op: Unary, x: &Tensor) -> Result<Tensor> {
        self.function(Function::Activate(Activation::Plain(op)), x)
    }

    /// One that takes each element by itself.
    pub fn function(&mut self, function: Function, x: &Tensor) -> Result<Tensor> {
        let ending = match function {
            Function::Activate(Activation::Plain(Unary::Exp | Unary::Softplus))
            | Function::Stretched(Activation::Plain(Unary::Softplus), 0.0..) => Ending::Positive,
            Function::Activate(Activation::Clamp(..)) if self.ending(x) == Ending::Tanh => Ending::Tanh,
            other => other.ending(),
        };
        self.each(&[x], ending, &|builder, ids| function.apply(builder, ids[0]))
    }

    pub fn binary(&mut self, op: Binary, left: &Tensor, right: &Tensor) -> Result<Tensor> {
        let ending = match (op, self.ending(left)) {
            (Binary::Greater, _) => Ending::Integer,
            (Binary::Min | Binary::Max, kept @ (Ending::Tanh | Ending::Positive))
            | (Binary::Add, kept @ Ending::Positive) => kept,
            (Binary::Min | Binary::Max, _) => Ending::Bounded,
            _ => Ending::Unbounded,
        };
        self.each(&[left, right], ending, &|builder, ids| builder.binary(op, ids[0], ids[1]))
    }

    pub fn with_scalar(&mut self, op: Binary, left: &Tensor, right: f32) -> Result<Tensor> {
        self.binary(op, left, &Tensor::scalar(right))
    }

    /// Applies a rule to the elements along `axes`. One that `reduces` gives one value, and leaves those axes a size of 1.
    pub fn along(
        &mut self,
        x: &Tensor,
        axes: &[usize],
        reduces: bool,
        ending: Ending,
        rule: Rule,
    ) -> Result<Tensor> {
        let rank = x.shape.len();
        let (inner, outer): (Vec<_>, Vec<_>) = (0..rank).partition(|axis| axes.contains(axis));
        let (order, mut results) = ([outer, inner.clone()].concat(), Vec::new());
        let len: usize = inner.iter().map(|&axis| x.shape[axis]).product();
        for row in self.read(&x.permuted(&order)?)?.chunks(len) {
            results.extend(self.compute(&[row], ending, rule)?);
        }
        let size = |axis: &usize| if reduces && inner.contains(axis) { 1 } else { x.shape[*axis] };
        let mut back: Vec<_> = (0..rank).collect();
        back.sort_by_key(|&place| order[place]);
        Tensor::new(&order.iter().map(size).collect::<Vec<_>>(), results)?.permuted(&back)
    }

    /// The weight is `[outputs, inputs]`.
    pub fn linear(&mut self, x: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        let y = self.project(x, weight, bias)?;
        self.sizes.push(weight.shape[0].to_string());
        Ok(y)
    }

    fn project(&mut self, x: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        let (outputs, inputs, rest) = match (&weight.shape[..], x.shape.split_last()) {
            (&[outputs, inputs], Some((&len, rest))) if len == inputs => (outputs, inputs, rest),
            _ => {
                return Err(refusal!(
                    "a layer of shape {:?} gets values of shape {:?}",
                    weight.shape,
                    x.shape
                ));
            }
        };
        let bias = bias.cloned().unwrap_or(Tensor::scalar(0.0)).expanded(&[1, outputs])?;
        let (Some(weights), Some(bias)) = (self.known(weight)?, self.known(&bias)?) else {
            return Err(refusal!(
                "it multiplies two matrices that both depend on the observation, as attention does; export it to ONNX"
            ));
        };
        let (layer, mut results) = (Linear { weights, bias }, Vec::new());
        self.spend((x.len() / inputs - 1).saturating_mul(weight.len()))?;
        for row in self.read(x)?.chunks(inputs) {
            let rule: Rule = &|builder, ids| builder.dense(ids[0], layer.clone());
            results.extend(self.compute(&[row], Ending::Unbounded, rule)?);
        }
        Tensor::new(&[rest, &[outputs]].concat(), results)
    }

    pub fn concat(&mut self, parts: &[Tensor], axis: i64) -> Result<Tensor> {
        let first = parts.first().ok_or_else(|| refusal!("it joins an empty list of tensors"))?;
        let axis = first.axis(axis)?;
        let (mut shape, mut cells) = (first.swapped(0, axis).shape, Vec::new());
        shape[0] = 0;
        for part in parts {
            if part.shape.len() != shape.len() || part.swapped(0, axis).shape[1..] != shape[1..] {
                return Err(refusal!("it joins tensors of shapes {:?} and {:?}", first.shape, part.shape));
            }
            shape[0] += part.shape[axis];
            cells.extend(self.read(&part.swapped(0, axis))?);
        }
        Ok(Tensor::new(&shape, cells)?.swapped(0, axis))
    }

    pub fn stack(&mut self, parts: &[Tensor], axis: i64) -> Result<Tensor> {
        let parts: Vec<_> = parts.iter().map(|part| part.unsqueezed(axis)).collect::<Result<_>>()?;
        self.concat(&parts, axis)
    }
}
