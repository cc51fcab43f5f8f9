//! Branches and loops, written out so that their bodies are checked like any other nodes.

use episcope_policy::Result;
use tract_onnx::pb::NodeProto;
use tract_onnx::pb::tensor_proto::DataType;

use super::{Lowering, varies};
use crate::draft::Draft;
use crate::inline;
use crate::operators::{attribute, input, unsupported};

impl Lowering<'_> {
    /// Adds one of the node's bodies, and gives the names of its results.
    fn enter(
        &mut self,
        node: &NodeProto,
        name: &str,
        prefix: &str,
        inputs: &[String],
    ) -> Result<Vec<String>> {
        let body = attribute(node, name).and_then(|attribute| attribute.g.as_ref());
        let body = body.ok_or_else(|| unsupported(node, &format!("no {name}")))?;
        let (nodes, results) = inline::body(body, &format!("{prefix} {name}"), inputs);
        self.add_all(nodes).map(|()| results)
    }

    /// The branch that is always taken, or else both.
    pub(super) fn choose(&mut self, node: &NodeProto, prefix: &str, draft: &Draft) -> Result<Vec<String>> {
        if let Ok(condition) = self.scalar(input(node, 0), node) {
            return self.enter(
                node,
                if condition == 0.0 { "else_branch" } else { "then_branch" },
                prefix,
                &[],
            );
        }
        let if_true = self.enter(node, "then_branch", prefix, &[])?;
        let if_false = self.enter(node, "else_branch", prefix, &[])?;
        let condition = draft.reshape(input(node, 0), Vec::new());
        let select = |(one, other): (&String, &String)| {
            if self.get(one)?.shape != self.get(other)?.shape {
                return Err(varies(node));
            }
            Ok(draft.op("Where", &[&condition, one, other]))
        };
        if_true.iter().zip(&if_false).map(select).collect()
    }

    /// Each turn of a loop. The limit on operations ends an endless one.
    pub(super) fn repeat(&mut self, node: &NodeProto, prefix: &str, draft: &Draft) -> Result<Vec<String>> {
        let known = |own: &Self, name: &str, absent: f64| match name {
            "" => Ok(absent),
            _ => own
                .scalar(name, node)
                .map_err(|_| unsupported(node, "a length that depends on the observation")),
        };
        let turns = known(self, input(node, 0), f64::INFINITY)?;
        let (mut condition, mut carried) =
            (input(node, 1).to_owned(), node.input.iter().skip(2).cloned().collect::<Vec<_>>());
        let mut collected = vec![Vec::new(); node.output.len().saturating_sub(carried.len())];
        let mut turn = 0;
        while (turn as f64) < turns && known(self, &condition, 1.0)? != 0.0 {
            let prefix = format!("{prefix} turn {turn}");
            let counters = Draft::new(&prefix);
            let goes_on = counters.op_with(
                "Cast",
                &[&counters.integers_shaped(Vec::new(), vec![1])],
                "to",
                DataType::Bool as i64,
            );
            let inputs =
                [vec![counters.integers_shaped(Vec::new(), vec![turn]), goes_on], carried.clone()].concat();
            self.add_all(counters.finish())?;
            let mut results = self.enter(node, "body", &prefix, &inputs)?.into_iter();
            condition = results.next().unwrap_or_default();
            carried.iter_mut().zip(&mut results).for_each(|(value, next)| *value = next);
            for (all, value) in collected.iter_mut().zip(results) {
                all.push(draft.reshape(&value, [&[1], &self.get(&value)?.shape[..]].concat()));
            }
            turn += 1;
        }
        Ok(carried.into_iter().chain(collected.iter().map(|all| draft.concat(all, 0))).collect())
    }
}
