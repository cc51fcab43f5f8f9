//! Follows `forward` once, with an observation that stands for all. Calls are inlined, and a branch or loop is
//! taken only if it does not depend on the observation.

use std::collections::HashMap;
use std::rc::Rc;

use episcope_containers::Value;

use super::archive::{Script, untagged};
use super::arguments::Arguments;
use super::item::Item;
use super::syntax::{Definition, Expression, Statement};
use super::{operators, plain};
use crate::checkpoint::contents::{child, last_part};
use crate::checkpoint::graph::{Draft, Tensor};
use episcope_policy::{PolicyError, Result, refusal};

/// Of expressions and blocks within each other, across calls.
const DEEPEST: usize = 100;
/// What a step counts as, in elements of tensors.
const WORK_PER_STEP: usize = 50;

type Variables = HashMap<String, Item>;

pub struct Walk<'a> {
    pub script: &'a mut Script,
    pub draft: Draft,
    /// The saved tensors that are state, as they are by now.
    pub state: Vec<(Rc<str>, Tensor)>,
    /// A further saved tensor that turned out to be written to, which ends the walk.
    pub written: Option<Rc<str>>,
    pub steps: usize,
    depth: usize,
}

pub fn depends_on_observation() -> PolicyError {
    refusal!("a branch, loop or index in its code depends on the observation; export it to ONNX")
}

impl<'a> Walk<'a> {
    pub fn new(script: &'a mut Script, draft: Draft) -> Self {
        Self { script, draft, state: Vec::new(), written: None, steps: 0, depth: 0 }
    }

    fn descend(&mut self) -> Result<()> {
        (self.steps, self.depth) = (self.steps + 1, self.depth + 1);
        if self.depth > DEEPEST {
            return Err(refusal!("the nesting of its calls exceeds the limit of {DEEPEST} levels"));
        }
        self.draft.spend(WORK_PER_STEP)
    }

    pub fn call(&mut self, definition: &Definition, arguments: Vec<(String, Item)>) -> Result<Item> {
        let mut variables = Variables::new();
        for (index, parameter) in definition.parameters.iter().enumerate() {
            let by_place = arguments.get(index).filter(|(keyword, _)| keyword.is_empty());
            let given = by_place.or_else(|| arguments.iter().find(|(keyword, _)| *keyword == parameter.name));
            let item = match (given, &parameter.default) {
                (Some((_, item)), _) => item.clone(),
                (None, Some(default)) => self.evaluate(default, &Variables::new())?,
                (None, None) => return Err(refusal!("a call in its code lacks '{:.60}'", parameter.name)),
            };
            variables.insert(parameter.name.clone(), item);
        }
        Ok(self.block(&definition.body, &mut variables)?.unwrap_or_default())
    }

    /// Gives what is returned.
    fn block(&mut self, statements: &[Statement], variables: &mut Variables) -> Result<Option<Item>> {
        self.descend()?;
        let mut returned = None;
        for statement in statements {
            returned = self.statement(statement, variables)?;
            if returned.is_some() {
                break;
            }
        }
        self.depth -= 1;
        Ok(returned)
    }

    fn statement(&mut self, statement: &Statement, variables: &mut Variables) -> Result<Option<Item>> {
        match statement {
            Statement::Evaluate(expression) => drop(self.evaluate(expression, variables)?),
            Statement::Assign(target, expression) => {
                let item = self.evaluate(expression, variables)?;
                self.assign(target, item, variables)?;
            }
            Statement::Return(expression) => return self.evaluate(expression, variables).map(Some),
            Statement::If(condition, then, otherwise) => {
                let truth =
                    self.evaluate(condition, variables)?.number().ok_or_else(depends_on_observation)?;
                return self.block(if truth != 0.0 { then } else { otherwise }, variables);
            }
            Statement::For(target, series, body) => {
                for item in self.evaluate(series, variables)?.items().ok_or_else(depends_on_observation)? {
                    self.assign(target, item, variables)?;
                    if let Some(returned) = self.block(body, variables)? {
                        return Ok(Some(returned));
                    }
                }
            }
            Statement::Unread(line) => {
                return Err(refusal!("its code has '{line}', which is not read; export it to ONNX"));
            }
        }
        Ok(None)
    }

    fn assign(&mut self, target: &Expression, item: Item, variables: &mut Variables) -> Result<()> {
        let unread = || refusal!("its code has an assignment that is not read; export it to ONNX");
        match target {
            Expression::Name(name) => drop(variables.insert(name.clone(), item)),
            Expression::List(targets) => {
                let items = item.items().filter(|items| items.len() == targets.len()).ok_or_else(unread)?;
                for (target, item) in targets.iter().zip(items) {
                    self.assign(target, item, variables)?;
                }
            }
            Expression::Attribute(owner, name) => {
                let owner = self.evaluate(owner, variables)?;
                let Item::Module(path, _) = &owner else { return Err(unread()) };
                let old = self.attribute(&owner, name)?;
                self.replace(&child(path, name), old, item)?;
            }
            _ => return Err(unread()),
        }
        Ok(())
    }

    fn replace(&mut self, path: &str, old: Item, new: Item) -> Result<()> {
        match (old, new) {
            (Item::Tensor(old), Item::Tensor(new)) if old.len() == new.len() => {
                match self.state.iter_mut().find(|(own, _)| **own == *path) {
                    Some((_, tensor)) => *tensor = new,
                    None => return Err(self.found_state(path.into())),
                }
            }
            (Item::List(old), Item::List(new)) if old.items().len() == new.items().len() => {
                for (index, (old, new)) in old.items().into_iter().zip(new.items()).enumerate() {
                    self.replace(&child(path, &index.to_string()), old, new)?;
                }
            }
            _ => return Err(changes(path)),
        }
        Ok(())
    }

    fn found_state(&mut self, path: Rc<str>) -> PolicyError {
        changes(self.written.insert(path))
    }

    /// Gives the target.
    pub fn overwrite(&mut self, target: Tensor, source: &Tensor) -> Result<Item> {
        if let Some(path) = &target.owner {
            return Err(self.found_state(path.clone()));
        }
        target.overwrite(self.draft.read(&source.expanded(&target.shape)?)?);
        Ok(Item::Tensor(target))
    }

    fn evaluate(&mut self, expression: &Expression, variables: &Variables) -> Result<Item> {
        self.descend()?;
        let item = match expression {
            Expression::Int(number) => Item::Int(*number),
            Expression::Float(number) => Item::Float(*number),
            Expression::Text(text) => Item::Text(text.as_str().into()),
            Expression::Name(name) => variables.get(name).cloned().unwrap_or_else(|| plain::global(name)),
            Expression::Attribute(owner, name) => {
                let owner = self.evaluate(owner, variables)?;
                self.attribute(&owner, name)?
            }
            Expression::Call(callee, arguments) => self.invoke(callee, arguments, variables)?,
            Expression::Index(list, key) => {
                plain::index(&self.evaluate(list, variables)?, &self.evaluate(key, variables)?)?
            }
            Expression::List(items) => {
                Item::list(items.iter().map(|item| self.evaluate(item, variables)).collect::<Result<_>>()?)?
            }
            Expression::Dict(entries) => self.dict(entries, variables)?,
        };
        if let Item::List(_) = item {
            self.draft.spend(4 * item.leaves().len())?;
        }
        self.depth -= 1;
        Ok(item)
    }

    fn dict(&mut self, entries: &[(Expression, Expression)], variables: &Variables) -> Result<Item> {
        let (mut names, mut items) = (Vec::new(), Vec::new());
        for (key, item) in entries {
            let Item::Text(name) = self.evaluate(key, variables)? else {
                return Err(refusal!("its code has a dict whose keys are not text; export it to ONNX"));
            };
            names.push(name.to_string());
            items.push(self.evaluate(item, variables)?);
        }
        Item::named(items, names)
    }

    fn attribute(&mut self, owner: &Item, name: &str) -> Result<Item> {
        let missing = || refusal!("its code reads '{name:.60}', which the file does not hold");
        match owner {
            // Whatever mode it was saved in, a policy is evaluated.
            Item::Module(..) if name == "training" => Ok(Item::Bool(false)),
            Item::Module(path, module) => {
                self.saved(&child(path, name), module.get(name).ok_or_else(missing)?)
            }
            Item::Global(path) if &**path == "CONSTANTS" => {
                let index = name.strip_prefix('c').and_then(|index| index.parse::<usize>().ok());
                let constant = index.and_then(|index| self.script.constants.as_list()?.get(index).cloned());
                self.saved(&child(path, name), &constant.ok_or_else(missing)?)
            }
            Item::Global(path) => Ok(Item::Global(format!("{path:.400}.{name}").into())),
            Item::List(list) => list.get(&Item::Text(name.into())).ok_or_else(missing),
            _ => Err(missing()),
        }
    }

    fn saved(&mut self, path: &str, value: &Value) -> Result<Item> {
        self.descend()?;
        let item = match untagged(value) {
            Value::None => Item::None,
            Value::Bool(flag) => Item::Bool(*flag),
            Value::Int(number) => Item::Int(*number),
            Value::Float(number) => Item::Float(*number),
            Value::Str(text) => Item::Text(text.clone()),
            Value::Array(array) => match self.state.iter().find(|(own, _)| **own == *path) {
                Some((_, tensor)) => Item::Tensor(tensor.clone()),
                None => {
                    let (tensor, work) = self.script.tensor(path, array)?;
                    self.draft.spend(work)?;
                    Item::Tensor(tensor)
                }
            },
            Value::List(values) => {
                let item =
                    |(index, value): (usize, &Value)| self.saved(&child(path, &index.to_string()), value);
                Item::list(values.iter().enumerate().map(item).collect::<Result<_>>()?)?
            }
            dict @ Value::Dict(_) => {
                let entries = dict.entries();
                let items = entries.iter().map(|(name, value)| self.saved(&child(path, name), value));
                Item::named(
                    items.collect::<Result<_>>()?,
                    entries.iter().map(|(name, _)| (*name).into()).collect(),
                )?
            }
            Value::Object(object) if &*object.class == "torch.device" => Item::None,
            module @ Value::Object(_) => Item::Module(path.into(), module.clone()),
            _ => return Err(refusal!("its attribute '{path:.100}' cannot be read")),
        };
        self.depth -= 1;
        Ok(item)
    }

    fn invoke(
        &mut self,
        callee: &Expression,
        given: &[(String, Expression)],
        variables: &Variables,
    ) -> Result<Item> {
        // Their first argument is a type.
        if matches!(callee, Expression::Name(name) if ["annotate", "unchecked_cast", "uninitialized"].contains(&&**name))
        {
            return given.get(1).map_or(Ok(Item::None), |(_, item)| self.evaluate(item, variables));
        }
        let (owner, method) = match callee {
            Expression::Attribute(owner, method) => (self.evaluate(owner, variables)?, Some(method.as_str())),
            other => (self.evaluate(other, variables)?, None),
        };
        let mut arguments = Vec::new();
        for (keyword, argument) in given {
            arguments.push((keyword.clone(), self.evaluate(argument, variables)?));
        }
        match &owner {
            Item::Module(_, module) => {
                let definition = self.script.definition(module.class_name().unwrap_or_default(), method)?;
                arguments.insert(0, (String::new(), owner.clone()));
                self.call(&definition, arguments)
            }
            Item::Global(path) => self.function(&child(path, method.unwrap_or_default()), arguments),
            _ => Err(refusal!("its code calls '{:.60}', which is not read", method.unwrap_or("a value"))),
        }
    }

    fn function(&mut self, path: &str, arguments: Vec<(String, Item)>) -> Result<Item> {
        if path.starts_with("__torch__.torch.autograd.grad_mode.") {
            return Ok(Item::Global(path.into()));
        }
        if path.starts_with("__torch__.") {
            let fields = self.script.fields(path)?;
            if !fields.is_empty() {
                return Item::named(arguments.into_iter().map(|(_, item)| item).collect(), fields);
            }
            let definition = self.script.definition(path, None)?;
            return self.call(&definition, arguments);
        }
        if let ("getattr", [(_, owner), (_, Item::Text(name))]) = (path, &arguments[..]) {
            return self.attribute(owner, name);
        }
        let name = ["torch.", "ops.aten.", "ops.prim."].iter().find_map(|prefix| path.strip_prefix(prefix));
        self.operate(Arguments::new(name.unwrap_or(path), arguments)?)
    }

    fn operate(&mut self, mut arguments: Arguments) -> Result<Item> {
        if let Some(item) = plain::apply(&arguments)? {
            return Ok(item);
        }
        let Some(name) = arguments.name.strip_suffix('_').filter(|name| !name.ends_with('_')) else {
            return operators::apply(&mut self.draft, &arguments);
        };
        arguments.name = name;
        let result = match name {
            "copy" | "fill" => arguments.tensor(1)?,
            "zero" => Tensor::scalar(0.0),
            // These would change the shape under every name that the tensor has.
            "squeeze" | "unsqueeze" | "t" | "transpose" => return Err(arguments.unread()),
            _ => {
                operators::apply(&mut self.draft, &arguments)?.tensor().ok_or_else(|| arguments.misused())?
            }
        };
        let target = arguments.tensor(0)?;
        self.overwrite(target, &result)
    }
}

pub fn changes(path: &str) -> PolicyError {
    refusal!(
        "it changes '{:.60}' as it acts, and that is not a state that starts at zero; export it to ONNX",
        last_part(path)
    )
}
