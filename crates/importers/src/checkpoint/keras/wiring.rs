//! How the layers of a Sequential or Functional model are joined, and where their variables lie.

use std::collections::HashMap;

use episcope_containers::Value;
use episcope_core::setting::SettingValues;
use serde_json::Value as Json;

use super::hdf5::Saved;
use super::layers::{Call, constant};
use crate::checkpoint::graph::{Draft, Tensor, Translation};
use episcope_policy::{PolicyError, Result, refusal};

/// Of layers, nested ones included.
const MOST_CALLS: usize = 1_000;
/// Keywords that hold further operands, in their order.
const OPERANDS: [&str; 4] = ["y", "x2", "clip_value_min", "clip_value_max"];

pub struct Translator<'a> {
    pub draft: Draft,
    pub next_state: Vec<Tensor>,
    saved: &'a Saved,
    calls: usize,
}

/// Where a layer's variables lie.
#[derive(Clone, Default)]
struct Place {
    /// In the newer format. It ends in a slash, unless it is the root.
    group: String,
    /// In the older format: the outermost layer that holds it, or is it.
    outermost: Option<String>,
}

enum Operand<'a> {
    /// A layer, one of its calls, and one of that call's results.
    Result(&'a str, usize, usize),
    Constant(&'a Json),
}

#[derive(Default)]
struct Node<'a> {
    operands: Vec<Operand<'a>>,
    keywords: Option<&'a Json>,
}

fn unsound() -> PolicyError {
    refusal!("its configuration does not describe a whole model")
}

fn class(layer: &Json) -> &str {
    layer["class_name"].as_str().unwrap_or_default()
}

fn name(layer: &Json) -> &str {
    layer["name"].as_str().or(layer["config"]["name"].as_str()).unwrap_or_default()
}

fn list(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Empty unless it is a model. The first Sequential's configuration was a bare list.
fn members(model: &Json) -> &[Json] {
    match class(model) {
        "Sequential" | "Functional" | "Model" => {
            list(model["config"].get("layers").unwrap_or(&model["config"]))
        }
        _ => &[],
    }
}

pub fn translate(model: &Json, saved: &Saved, origin: &str) -> Result<(SettingValues, Value)> {
    if members(model).is_empty() {
        return Err(refusal!(
            "its class, {:.60}, is a custom one, whose code is not in the file; save its weights with save_weights, or export it to ONNX",
            class(model)
        ));
    }
    let (draft, observation) = Draft::new(&input_shape(model)?, 0)?;
    let mut translator = Translator { draft, next_state: Vec::new(), saved, calls: 0 };
    let outputs = translator.model(model, &Place::default(), vec![observation])?;
    let Translator { draft, next_state, .. } = translator;
    draft.store(Translation { origin: origin.into(), outputs, next_state, rescales: false })
}

/// For a batch of one.
fn input_shape(model: &Json) -> Result<Vec<usize>> {
    let first = members(model).iter().find(|layer| class(layer) == "InputLayer").or(members(model).first());
    let first = &first.ok_or_else(unsound)?["config"];
    let stated = [&first["batch_shape"], &first["batch_input_shape"], &model["config"]["build_input_shape"]];
    let shape = stated
        .into_iter()
        .chain([&model["build_config"]["input_shape"]])
        .map(list)
        .find(|shape| shape.len() > 1);
    let sizes = shape.and_then(|shape| {
        shape[1..].iter().map(|size| size.as_u64()?.try_into().ok()).collect::<Option<Vec<_>>>()
    });
    let sizes = sizes.ok_or_else(|| {
        refusal!("it does not state the whole shape of its input; give the model a keras.Input")
    })?;
    Ok([vec![1], sizes].concat())
}

/// As Keras names a group after a class: `PReLU` gives `p_re_lu`.
fn snake_case(class: &str) -> String {
    let letters: Vec<_> = class.chars().take(100).collect();
    let mut name = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let is_lower = |at: usize| letters.get(at).is_some_and(char::is_ascii_lowercase);
        if index > 0 && letter.is_ascii_uppercase() && (is_lower(index - 1) || is_lower(index + 1)) {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

impl Place {
    /// Groups are numbered by class, in the order of the list.
    fn of_members(&self, layers: &[Json]) -> Vec<Self> {
        let place = |(index, layer): (usize, &Json)| {
            let earlier = layers[..index].iter().filter(|other| class(other) == class(layer)).count();
            let number = if earlier > 0 { format!("_{earlier}") } else { String::new() };
            Self {
                group: format!("{}layers/{}{number}/", self.group, snake_case(class(layer))),
                outermost: self.outermost.clone().or_else(|| Some(name(layer).into())),
            }
        };
        layers.iter().enumerate().map(place).collect()
    }
}

impl<'a> Node<'a> {
    fn of(value: &'a Json) -> Result<Self> {
        let mut node = Self::default();
        node.add(value).map(|()| node)
    }

    /// Keras 3 writes arguments and keywords. Keras 2 writes lists of a layer, a call, a result and keywords.
    fn add(&mut self, value: &'a Json) -> Result<()> {
        let index =
            |number: &Json| number.as_u64().and_then(|number| number.try_into().ok()).ok_or_else(unsound);
        match (value, list(value)) {
            (_, [Json::String(layer), call, result, keywords @ ..]) => {
                self.operands.push(match layer.as_str() {
                    "_CONSTANT_VALUE" => Operand::Constant(result),
                    _ => Operand::Result(layer, index(call)?, index(result)?),
                });
                keywords.iter().try_for_each(|keywords| self.add_keywords(keywords))?;
            }
            (Json::Number(_), _) | (_, [Json::Number(_), ..]) => self.operands.push(Operand::Constant(value)),
            (Json::Object(entries), _) => match class(value) {
                "__keras_tensor__" => self.add(&value["config"]["keras_history"])?,
                "__tuple__" => self.add(&value["config"]["value"])?,
                "__tensor__" | "__numpy__" => {
                    self.operands.push(Operand::Constant(&value["config"]["value"]))
                }
                _ if entries.contains_key("args") => {
                    self.add(&value["args"]).and_then(|()| self.add_keywords(&value["kwargs"]))?
                }
                _ => entries.values().try_for_each(|entry| self.add(entry))?,
            },
            (_, items) => items.iter().try_for_each(|item| self.add(item))?,
        }
        Ok(())
    }

    fn add_keywords(&mut self, keywords: &'a Json) -> Result<()> {
        for (keyword, value) in keywords.as_object().into_iter().flatten() {
            let is_known = OPERANDS.iter().chain(&["name", "axis", "keepdims"]).any(|known| known == keyword);
            if !is_known && !value.is_null() && *value != false {
                return Err(refusal!(
                    "a layer is called with '{keyword:.60}', which is not read; export the model to ONNX"
                ));
            }
        }
        self.keywords = Some(keywords);
        OPERANDS.iter().try_for_each(|keyword| self.add(&keywords[keyword]))
    }
}

/// The results of each call so far, by its layer's name.
struct Results<'a> {
    done: HashMap<(&'a str, usize), Vec<Tensor>>,
    /// The layers that are called once. A nested model's call may be numbered from 1.
    single: Vec<&'a str>,
}

impl<'a> Results<'a> {
    /// `None` while one of them is still to come.
    fn operands(&self, node: &Node<'a>) -> Option<Result<Vec<Tensor>>> {
        let operand = |operand: &Operand<'a>| match *operand {
            Operand::Constant(value) => Some(constant(value)),
            Operand::Result(layer, call, result) => {
                let call = if self.single.binary_search(&layer).is_ok() { 0 } else { call };
                Some(self.done.get(&(layer, call))?.get(result).cloned().ok_or_else(unsound))
            }
        };
        node.operands.iter().map(operand).collect()
    }
}

impl Translator<'_> {
    fn model(&mut self, model: &Json, place: &Place, inputs: Vec<Tensor>) -> Result<Vec<(String, Tensor)>> {
        let layers = members(model);
        self.calls += layers.iter().map(|layer| list(&layer["inbound_nodes"]).len().max(1)).sum::<usize>();
        if self.calls > MOST_CALLS {
            return Err(refusal!("it exceeds the limit of {MOST_CALLS} layers"));
        }
        let places = place.of_members(layers);
        if class(model) != "Sequential" {
            return self.functional(model, &places, inputs);
        }
        let call = |x: Vec<Tensor>, (layer, place): (&Json, &Place)| self.call(layer, place, x, None);
        Ok(layers
            .iter()
            .zip(&places)
            .try_fold(inputs, call)?
            .into_iter()
            .map(|x| (String::new(), x))
            .collect())
    }

    fn functional(
        &mut self,
        model: &Json,
        places: &[Place],
        inputs: Vec<Tensor>,
    ) -> Result<Vec<(String, Tensor)>> {
        let (layers, config) = (members(model), &model["config"]);
        let entrances = Node::of(&config["input_layers"])?.operands;
        if entrances.len() != inputs.len() {
            return Err(refusal!(
                "it takes {} inputs, as a critic may, and a policy takes only the observation; export it to ONNX",
                entrances.len()
            ));
        }
        let (mut results, mut waiting) = (Results { done: HashMap::new(), single: Vec::new() }, Vec::new());
        for (entrance, input) in entrances.iter().zip(inputs) {
            let &Operand::Result(layer, ..) = entrance else { return Err(unsound()) };
            results.done.insert((layer, 0), vec![input]);
        }
        for (layer, place) in layers.iter().zip(places) {
            let nodes = list(&layer["inbound_nodes"]);
            if nodes.len() <= 1 {
                results.single.push(name(layer));
            } else if !members(layer).is_empty() {
                return Err(refusal!(
                    "it calls the model '{:.60}' more than once, which is not read",
                    name(layer)
                ));
            }
            for (call, node) in nodes.iter().enumerate() {
                waiting.push((layer, place, call, Node::of(node)?));
            }
        }
        results.single.sort_unstable();
        while !waiting.is_empty() {
            let ready = waiting
                .iter()
                .enumerate()
                .find_map(|(index, (.., node))| Some((index, results.operands(node)?)));
            let (index, operands) = ready.ok_or_else(unsound)?;
            let (layer, place, call, node) = waiting.remove(index);
            results.done.insert((name(layer), call), self.call(layer, place, operands?, node.keywords)?);
        }
        let exits = Node::of(&config["output_layers"])?;
        let mut keys = config["output_layers"].as_object().into_iter().flat_map(|named| named.keys());
        let names = exits.operands.iter().map(|exit| match (keys.next(), exit) {
            (Some(key), _) => key.clone(),
            // A name that Keras made up says nothing.
            (_, Operand::Result(layer, ..)) if !layer.starts_with("dense") => (*layer).into(),
            _ => String::new(),
        });
        Ok(names.zip(results.operands(&exits).ok_or_else(unsound)??).collect())
    }

    fn call(
        &mut self,
        layer: &Json,
        place: &Place,
        operands: Vec<Tensor>,
        keywords: Option<&Json>,
    ) -> Result<Vec<Tensor>> {
        if !members(layer).is_empty() {
            return Ok(self.model(layer, place, operands)?.into_iter().map(|(_, x)| x).collect());
        }
        let variables = self.variables(name(layer), place)?;
        self.apply(&Call { layer, keywords: keywords.unwrap_or(&Json::Null), operands, variables })
    }

    fn variables(&mut self, name: &str, Place { group, outermost }: &Place) -> Result<Vec<Tensor>> {
        let (saved, outermost) = (self.saved, outermost.as_deref().unwrap_or_default());
        let mut found = saved.listed(&format!("model_weights/{outermost}"));
        found.retain(|own| name == outermost || own.name.split('/').any(|part| part == name));
        // A recurrent layer's own group holds no weights.
        let cell = saved.numbered(&format!("{group}cell/vars"));
        found.extend(if cell.is_empty() { saved.numbered(&format!("{group}vars")) } else { cell });
        self.draft.spend(found.iter().map(|own| own.values.len()).sum())?;
        let shape = |sizes: &[u64]| -> Vec<_> { sizes.iter().map(|&size| size as usize).collect() };
        found.iter().map(|own| Tensor::of(&shape(&own.shape), &own.values)).collect()
    }
}
