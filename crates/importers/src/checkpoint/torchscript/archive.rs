//! The members of a TorchScript file: the tree of modules, its constants and its code.

use std::collections::HashMap;
use std::rc::Rc;

use episcope_containers::archive::Archive;
use episcope_containers::blob::Blob;
use episcope_containers::{Array, Value, torch};

use super::syntax::{self, Definition};
use crate::checkpoint::graph::{self, Tensor};
use episcope_policy::{Result, refusal};

const MOST_CODE_BYTES: u64 = 4 << 20;

pub struct Script {
    pub root: Value,
    pub constants: Value,
    /// The arguments with which `forward` was traced, if they were kept.
    pub examples: Vec<Value>,
    archive: Archive,
    folder: String,
    code_bytes: u64,
    sources: HashMap<String, Rc<str>>,
    definitions: HashMap<String, Rc<Definition>>,
    fields: HashMap<String, Vec<String>>,
    tensors: HashMap<String, Tensor>,
}

/// A list or dict, without the call that gives it a type.
pub fn untagged(value: &Value) -> &Value {
    match value {
        Value::Object(call) if call.class.starts_with("torch.jit._pickle.") => {
            call.arguments.first().unwrap_or(value)
        }
        _ => value,
    }
}

impl Script {
    pub fn open(file: &Blob) -> Result<Self> {
        let (root, archive) = (torch::load(file)?, Archive::open(file)?);
        let traced = torch::load_record(file, "traced_inputs").unwrap_or_default();
        let examples = untagged(&traced).get("forward").and_then(|own| untagged(own).as_list());
        Ok(Self {
            root,
            constants: torch::load_record(file, "constants")?,
            examples: examples.unwrap_or_default().into(),
            folder: torch::folder(&archive).unwrap_or_default(),
            archive,
            code_bytes: 0,
            sources: HashMap::new(),
            definitions: HashMap::new(),
            fields: HashMap::new(),
            tensors: HashMap::new(),
        })
    }

    /// The file that defines a class or function.
    fn source(&mut self, qualified: &str) -> Result<Rc<str>> {
        let module = qualified.rsplit_once('.').unwrap_or_default().0;
        let name = format!("{}/code/{}.py", self.folder, module.replace('.', "/"));
        if !self.sources.contains_key(&name) {
            if !self.archive.contains(&name) {
                return Err(refusal!("it lacks the code of '{qualified:.100}'"));
            }
            self.code_bytes = self.code_bytes.saturating_add(self.archive.member(&name)?.len());
            if self.code_bytes > MOST_CODE_BYTES {
                return Err(refusal!("its code exceeds the limit of {} MiB", MOST_CODE_BYTES >> 20));
            }
            let bytes = self.archive.verified_bytes(&name)?;
            self.sources.insert(name.clone(), String::from_utf8_lossy(&bytes).into());
        }
        Ok(self.sources[&name].clone())
    }

    /// A class's method, or without one, a function.
    pub fn definition(&mut self, qualified: &str, method: Option<&str>) -> Result<Rc<Definition>> {
        let key = format!("{qualified} {}", method.unwrap_or_default());
        if let Some(known) = self.definitions.get(&key) {
            return Ok(known.clone());
        }
        let (source, name) = (self.source(qualified)?, qualified.rsplit('.').next().unwrap_or_default());
        let lines: Vec<_> = source.lines().filter(|line| !line.trim().is_empty()).collect();
        let own = match method {
            None => syntax::section(&lines, &format!("def {name}(")),
            Some(method) => {
                let class = syntax::section(&lines, &format!("class {name}(")).unwrap_or_default();
                if class.iter().any(|line| line.starts_with("  __forward_") && !line.ends_with("[]")) {
                    return Err(refusal!(
                        "its module {name:.60} has hooks, which are not read; trace it instead"
                    ));
                }
                syntax::section(class, &format!("  def {method}("))
            }
        };
        let own = own.ok_or_else(|| match method {
            Some(method) => refusal!("its module {name:.60} has no '{method:.60}'"),
            None => refusal!("it uses '{name:.60}', which is not read; export it to ONNX"),
        })?;
        let definition = Rc::new(syntax::definition(own)?);
        self.definitions.insert(key, definition.clone());
        Ok(definition)
    }

    /// Empty unless it is a named tuple.
    pub fn fields(&mut self, qualified: &str) -> Result<Vec<String>> {
        if !self.fields.contains_key(qualified) {
            let (source, name) = (self.source(qualified)?, qualified.rsplit('.').next().unwrap_or_default());
            let lines: Vec<_> = source.lines().collect();
            let class = syntax::section(&lines, &format!("class {name}(NamedTuple)")).unwrap_or_default();
            let fields = class.iter().filter_map(|line| Some(line.split_once(" : ")?.0.trim().into()));
            self.fields.insert(qualified.into(), fields.collect());
        }
        Ok(self.fields[qualified].clone())
    }

    /// With the number of values that had to be read for it.
    pub fn tensor(&mut self, path: &str, array: &Array) -> Result<(Tensor, usize)> {
        if let Some(known) = self.tensors.get(path) {
            return Ok((known.clone(), 0));
        }
        let len = graph::count(array.shape())?;
        let mut tensor = Tensor::of(array.shape(), &array.to_f32()?)?;
        tensor.owner = Some(path.into());
        self.tensors.insert(path.into(), tensor.clone());
        Ok((tensor, len))
    }

    pub fn saved(&self, path: &str) -> Option<&Tensor> {
        self.tensors.get(path)
    }
}
