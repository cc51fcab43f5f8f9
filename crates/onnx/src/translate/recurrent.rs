//! One step of an LSTM or GRU, in the forms that torch exports. Lowering has written out every other.

use episcope_policy::Result;
use episcope_policy::network::{Id, Linear};
use tract_onnx::pb::NodeProto;

use super::{Flat, Translator, input, integer, unsupported};

impl Translator<'_> {
    pub(super) fn recurrent(&mut self, node: &NodeProto) -> Result<Vec<Flat>> {
        let is_lstm = node.op_type == "LSTM";
        let size = integer(node, "hidden_size", 0).clamp(0, 1 << 20) as usize;
        let gates = size * if is_lstm { 4 } else { 3 };
        let x = self.vector(input(node, 0))?;
        let (input_weights, hidden_weights) =
            (self.fixed_reals(input(node, 1))?, self.fixed_reals(input(node, 2))?);
        let biases =
            if input(node, 3).is_empty() { vec![0.0; 2 * gates] } else { self.fixed_reals(input(node, 3))? };

        // These sizes hold only for one step in one direction.
        let is_one_step = size > 0
            && input_weights.len() == gates * self.builder.width(x)
            && hidden_weights.len() == gates * size
            && biases.len() == 2 * gates;
        if !is_one_step {
            return Err(unsupported(node));
        }

        let hidden = self.initial_state(node, 5, size)?;
        let from_input =
            self.builder.dense(x, Linear { weights: input_weights, bias: biases[..gates].to_vec() });
        let from_hidden =
            self.builder.dense(hidden, Linear { weights: hidden_weights, bias: biases[gates..].to_vec() });
        let results = if is_lstm {
            let cell = self.initial_state(node, 6, size)?;
            // ONNX orders the gates input, output, forget, cell.
            let (hidden, cell) = self.builder.lstm(from_input, from_hidden, cell, [0, 2, 3, 1]);
            vec![hidden, hidden, cell]
        } else {
            vec![self.builder.gru(from_input, from_hidden, hidden); 2]
        };
        Ok(results.into_iter().map(|id| self.builder.elements(id).collect()).collect())
    }

    fn initial_state(&mut self, node: &NodeProto, position: usize, size: usize) -> Result<Id> {
        let state = match input(node, position) {
            "" => self.builder.constant(vec![0.0; size]),
            name => self.vector(name)?,
        };
        if self.builder.width(state) == size { Ok(state) } else { Err(unsupported(node)) }
    }
}
