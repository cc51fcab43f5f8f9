//! Runs a network over any number of rows.

use std::rc::Rc;

use episcope_policy::Result;
use episcope_policy::kernel::Kernel;
use episcope_policy::model::{Inference, LANES, Model};

use crate::Agent;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// Each row is the first step of an episode of its own.
    Apart,
    /// The rows are an episode's first steps, for a network with memory.
    Beginning,
    /// They follow the rows of the last call.
    Continuing,
}

pub struct Pass {
    inference: Box<dyn Inference>,
    lanes: usize,
    pub input_len: usize,
    pub width: usize,
}

impl Pass {
    pub fn of(model: &Model, agent: Option<&Agent>, outputs: &[usize]) -> Result<Self> {
        let lanes = agent.map_or(LANES, |agent| agent.setup.lanes);
        let inference: Box<dyn Inference> = match agent {
            Some(agent) => agent.inference_of(outputs, lanes)?,
            None => Box::new(Kernel::new(Rc::new(model.graph.network(outputs)?), lanes)),
        };
        let width = outputs.iter().map(|&index| model.outputs[index].width).sum();
        Ok(Self { inference, lanes, input_len: model.input_len, width })
    }

    pub fn run(&mut self, inputs: &[f32], order: Order) -> Result<Vec<f32>> {
        run(self.inference.as_mut(), self.lanes, inputs, (self.input_len, self.width), order)
    }
}

pub fn run(
    inference: &mut dyn Inference,
    lanes: usize,
    inputs: &[f32],
    (input_len, width): (usize, usize),
    order: Order,
) -> Result<Vec<f32>> {
    let (mut batch, mut results) = (vec![0.0; lanes * input_len], vec![0.0; lanes * width]);
    let (at_once, mut outputs) = (if order == Order::Apart { lanes } else { 1 }, Vec::new());
    if order == Order::Beginning {
        inference.reset(0);
    }
    for rows in inputs.chunks(at_once * input_len) {
        let count = rows.len() / input_len;
        (0..count).filter(|_| order == Order::Apart).for_each(|lane| inference.reset(lane));
        batch[..rows.len()].copy_from_slice(rows);
        inference.run(&(0..lanes).map(|lane| lane < count).collect::<Vec<_>>(), &batch, &mut results)?;
        outputs.extend_from_slice(&results[..count * width]);
    }
    Ok(outputs)
}
