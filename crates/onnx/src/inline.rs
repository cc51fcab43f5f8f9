//! Puts the body of a local function, a branch or a loop in the place of the node that holds it.

use std::collections::HashSet;

use episcope_policy::{Result, refusal};
use tract_onnx::pb::{FunctionProto, GraphProto, NodeProto};

use crate::draft::Draft;
use crate::operators::{attribute, input, unsupported};

const DEEPEST_CALL: usize = 32;
/// Of all the copies of functions' bodies together.
const MOST_BYTES: usize = 64 << 20;

pub fn functions(graph: &mut GraphProto, functions: &[FunctionProto]) -> Result<()> {
    expand(&mut graph.node, functions, 0, &mut 0)
}

fn expand(nodes: &mut Vec<NodeProto>, all: &[FunctionProto], depth: usize, bytes: &mut usize) -> Result<()> {
    for mut call in std::mem::take(nodes) {
        let mut called = all.iter().filter(|function| {
            function.name() == call.op_type && function.domain() == call.domain && !call.domain.is_empty()
        });
        // Overloads cannot be told apart, and so remain unknown operators.
        let (Some(function), None) = (called.next(), called.next()) else {
            for body in call.attribute.iter_mut().filter_map(|attribute| attribute.g.as_mut()) {
                expand(&mut body.node, all, depth + 1, bytes)?;
            }
            nodes.push(call);
            continue;
        };
        *bytes += prost::Message::encoded_len(function) + (1 << 10) * (1 + function.node.len());
        if depth > DEEPEST_CALL || *bytes > MOST_BYTES {
            return Err(refusal!("its function {:.60} is called too deeply or too often", call.op_type));
        }
        let prefix = format!("call {bytes}");
        let renamed = |name: &str| match function.input.iter().position(|formal| formal == name) {
            Some(position) => input(&call, position).to_owned(),
            None => format!("{prefix}/{name}"),
        };
        let mut body = function.node.clone();
        rename(&mut body, &renamed);
        pass_attributes(&mut body, &call, function, bytes)?;
        expand(&mut body, all, depth + 1, bytes)?;
        let results = Draft::new(&prefix);
        let named = function.output.iter().zip(&call.output).filter(|(_, name)| !name.is_empty());
        named.for_each(|(formal, name)| results.name(&renamed(formal), name));
        nodes.extend(body);
        nodes.extend(results.finish());
    }
    Ok(())
}

fn pass_attributes(
    body: &mut [NodeProto],
    call: &NodeProto,
    function: &FunctionProto,
    bytes: &mut usize,
) -> Result<()> {
    for node in body {
        for mut own in std::mem::take(&mut node.attribute) {
            if let Some(body) = &mut own.g {
                pass_attributes(&mut body.node, call, function, bytes)?;
            }
            match attribute(call, &own.ref_attr_name) {
                _ if own.ref_attr_name.is_empty() => node.attribute.push(own),
                Some(given) if *bytes <= MOST_BYTES => {
                    *bytes += prost::Message::encoded_len(given);
                    node.attribute.push(tract_onnx::pb::AttributeProto { name: own.name, ..given.clone() })
                }
                None if function.attribute.contains(&own.ref_attr_name) => {}
                _ => return Err(unsupported(call, &format!("a default for {:.60}", own.ref_attr_name))),
            }
        }
    }
    Ok(())
}

/// The nodes of a body, with `prefix` before every name of its own, and the names of its results.
pub fn body(body: &GraphProto, prefix: &str, inputs: &[String]) -> (Vec<NodeProto>, Vec<String>) {
    let constants = Draft::new("");
    for tensor in &body.initializer {
        constants.name(&constants.constant(tensor.clone()), &tensor.name);
    }
    let mut nodes = constants.finish();
    nodes.extend(body.node.iter().cloned());
    let own: HashSet<String> = nodes.iter().flat_map(|node| node.output.clone()).collect();
    let renamed = |name: &str| match body.input.iter().zip(inputs).find(|(formal, _)| formal.name == name) {
        Some((_, given)) => given.clone(),
        None if own.contains(name) => format!("{prefix}/{name}"),
        None => name.into(),
    };
    rename(&mut nodes, &renamed);
    (nodes, body.output.iter().map(|output| renamed(&output.name)).collect())
}

fn rename(nodes: &mut [NodeProto], renamed: &dyn Fn(&str) -> String) {
    for node in nodes {
        let mut names: Vec<_> = node.input.iter_mut().chain(&mut node.output).collect();
        for body in node.attribute.iter_mut().filter_map(|attribute| attribute.g.as_mut()) {
            rename(&mut body.node, renamed);
            names.extend(body.input.iter_mut().chain(&mut body.output).map(|port| &mut port.name));
            names.extend(body.initializer.iter_mut().map(|tensor| &mut tensor.name));
        }
        names.into_iter().filter(|name| !name.is_empty()).for_each(|name| *name = renamed(name));
    }
}
