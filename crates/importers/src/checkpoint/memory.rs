//! torch's `LSTM` and `GRU`, of any number of layers.

use super::assembly::Assembly;
use episcope_policy::network::{Builder, Id};
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

pub struct Memory {
    module: String,
    /// The gates and units of each layer. There are none if the module is absent.
    layers: Vec<(usize, usize)>,
}

impl Memory {
    pub fn find(weights: &Weights, module: &str) -> Result<Self> {
        let shapes = (0..).map_while(|layer| weights.shape(&format!("{module}.weight_hh_l{layer}")));
        let layer = |shape: &[usize]| match *shape {
            [rows, size @ (1..)] if rows.is_multiple_of(size) && [3, 4].contains(&(rows / size)) => {
                Ok((rows / size, size))
            }
            _ => {
                Err(refusal!("its recurrent weights, of shape {shape:?}, are neither an LSTM's nor a GRU's"))
            }
        };
        Ok(Self { module: module.into(), layers: shapes.map(layer).collect::<Result<_>>()? })
    }

    pub fn inputs(&self, weights: &Weights) -> Option<usize> {
        match weights.shape(&format!("{}.weight_ih_l0", self.module))? {
            &[(1..), inputs @ (1..)] => Some(inputs),
            _ => None,
        }
    }

    pub fn state_len(&self) -> usize {
        self.layers.iter().map(|&(gates, size)| if gates == 4 { 2 * size } else { size }).sum()
    }

    /// As it continues the description of a network.
    pub fn in_words(&self) -> String {
        let layer = |&(gates, size): &(usize, usize)| {
            format!(" → {} {size}", if gates == 4 { "LSTM" } else { "GRU" })
        };
        self.layers.iter().map(layer).collect()
    }

    /// The assembly's state must be this memory's alone.
    pub fn run(&self, assembly: &mut Assembly, mut x: Id) -> Result<Id> {
        let (module, mut offset) = (&self.module, 0);
        for (layer, &(gates, size)) in self.layers.iter().enumerate() {
            let hidden = assembly.builder.slice(Builder::STATE, offset, size);
            let mut project = |kind: &str, from| {
                let [weight, bias] =
                    ["weight", "bias"].map(|part| format!("{module}.{part}_{kind}_l{layer}"));
                assembly.affine(&weight, &bias, from)
            };
            let (from_input, from_hidden) = (project("ih", x)?, project("hh", hidden)?);
            let builder = &mut assembly.builder;
            if builder.width(from_input) != gates * size {
                return Err(refusal!("the two weights of '{module}' have different numbers of rows"));
            }
            let next: Vec<Id> = if gates == 4 {
                let cell = builder.slice(Builder::STATE, offset + size, size);
                <[Id; 2]>::from(builder.lstm(from_input, from_hidden, cell, [0, 1, 2, 3])).into()
            } else {
                // torch has the reset gate first.
                let [from_input, from_hidden] = [from_input, from_hidden].map(|projection| {
                    let blocks = [1, 0, 2].map(|block| builder.slice(projection, block * size, size));
                    builder.concat(&blocks)
                });
                vec![builder.gru(from_input, from_hidden, hidden)]
            };
            (x, offset) = (next[0], offset + next.len() * size);
            assembly.next_state.extend(next);
        }
        Ok(x)
    }
}
