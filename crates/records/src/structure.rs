//! Finds the steps of a rollout, or the rows of a log, in a tree of Python values.

use episcope_containers::Value;
use episcope_core::rollout::Meaning;

use crate::error::{Result, not_records, over_limit, unclear};
use crate::limits::{self, Budget, KEY_BYTES};
use crate::notes::{Notes, listed};
use crate::policies::{self, refuse_weights};
use crate::table::{Cell, Table};
use crate::{buffers, names, tensor};

/// The values of one stored episode, or of a whole file, under their keys. Nested keys are joined with `/`.
pub(crate) type Fields = Vec<(String, Value)>;

/// Among the fields of a part, the keys that it was found under.
pub(crate) const PART_NAME: &str = "(name)";
/// Marks a part that was stored a step at a time.
pub(crate) const BY_STEP: &str = "(by step)";

const USUAL_ACTION_COMPONENTS: usize = 64;
/// A longer list of `rewards` in each record is taken as an episode, wherever its flags are.
const USUAL_ENVIRONMENTS: usize = 16;
/// Shorter lists under unknown names are more likely settings, such as the sizes of layers.
const FEWEST_UNNAMED_STEPS: usize = 8;

pub(crate) enum Content {
    Rollout(Vec<Fields>),
    Log(Table),
    /// Logged lists that make no table, for each run.
    Lists(Vec<Fields>),
    /// Stable-Baselines3's `evaluations.npz`, with a mean per evaluation.
    Evaluations(Table),
}

pub(crate) fn interpret(value: &Value, budget: &Budget, notes: &mut Notes) -> Result<Content> {
    if let Some(records) = transitions(value, budget)? {
        return interpret(&records, budget, notes);
    }
    if let Some(records) = split_table(value, budget)? {
        return interpret(&records, budget, notes);
    }
    if value.class_name().is_some_and(|class| class.starts_with("pandas.")) {
        return unclear("a pickled pandas table cannot be read; save it with to_csv");
    }
    if let Some(table) = evaluations(value, budget)? {
        return Ok(Content::Evaluations(table));
    }
    if let Some(parts) = find_parts(value, budget, notes)? {
        return Ok(Content::Rollout(parts));
    }
    match value {
        Value::List(items) if items.first().is_some_and(is_record) => {
            let table = records_table(items, budget)?;
            refuse_weights(
                table.columns.iter().filter(|column| column.has_vectors()).map(|column| &column.name),
            )?;
            Ok(Content::Log(table))
        }
        Value::List(_) => bare_list(value, budget),
        _ if is_logged_row(value) => Ok(Content::Log(records_table(std::slice::from_ref(value), budget)?)),
        _ => without_rewards(fields(value, budget)?, budget),
    }
}

/// The records of a replay buffer of tuples or named tuples, whose field names a pickle does not keep.
fn transitions(value: &Value, budget: &Budget) -> Result<Option<Value>> {
    let mut keys = ["state", "action", "reward", "next_state", "done"].map(|key| Value::Str(key.into()));
    let (reward_at, next_at) = if has_next_state_third(value) { (3, 2) } else { (2, 3) };
    keys.swap(2, reward_at);
    let record = |tuple: &Value| {
        let items @ [state, _, _, _, Value::Bool(_)] = members(tuple)? else { return None };
        let (reward, next_state) = (&items[reward_at], &items[next_at]);
        let fits = tensor::shape(reward).is_some_and(|shape| tensor::count(&shape) == 1)
            && (tensor::shape(state) == tensor::shape(next_state) || matches!(next_state, Value::None));
        fits.then(|| Value::Dict(keys.iter().cloned().zip(items.iter().cloned()).collect()))
    };
    let Some(tuples) = value.as_list().filter(|tuples| tuples.first().and_then(record).is_some()) else {
        return Ok(None);
    };
    budget.visit(tuples.len().saturating_mul(keys.len()))?;
    Ok(tuples.iter().map(record).collect::<Option<_>>().map(Value::List))
}

fn members(tuple: &Value) -> Option<&[Value]> {
    if let Value::Object(named) = tuple { Some(&named.arguments) } else { tuple.as_list() }
}

/// The next state is the member that the following tuple starts with. Where states are numbers, shapes cannot tell.
fn has_next_state_third(tuples: &Value) -> bool {
    let budget = Budget::for_file(0);
    let member = |tuple: &Value, index: usize| tensor::numbers(members(tuple)?.get(index)?, &budget).ok();
    let follows = |index: usize| {
        let pairs = tuples.as_list().unwrap_or_default().windows(2).take(64);
        pairs
            .filter(|pair| member(&pair[0], index).is_some_and(|next| Some(next) == member(&pair[1], 0)))
            .count()
    };
    follows(2) > follows(3)
}

/// The records of `{"columns": […], "data": [[…], …]}`, as pandas and Weights & Biases write a table.
fn split_table(value: &Value, budget: &Budget) -> Result<Option<Value>> {
    let list = |key| value.get(key).and_then(Value::as_list);
    let (Some(columns), Some(rows)) = (list("columns"), list("data")) else { return Ok(None) };
    budget.visit(rows.len().saturating_mul(columns.len()))?;
    let record = |row: &Value| {
        Some(Value::Dict(columns.iter().cloned().zip(row.as_list()?.iter().cloned()).collect()))
    };
    Ok(rows.iter().map(record).collect::<Option<_>>().map(Value::List))
}

/// The only line of a run that has just begun looks like a settings file, but for its keys.
fn is_logged_row(record: &Value) -> bool {
    let is_number = |key| matches!(record.get(key), Some(Value::Float(_)));
    is_number("time/total_timesteps") || is_number("training_iteration")
}

fn is_record(value: &Value) -> bool {
    value.pairs().next().is_some()
}

fn is_container(value: &Value) -> bool {
    is_record(value) || value.as_list().and_then(<[Value]>::first).is_some_and(is_container)
}

fn key_text(key: &Value) -> Option<String> {
    match key {
        Value::Str(text) => Some(text.to_string()),
        Value::Int(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The value under a key that has this meaning, one level down.
fn own_field(record: &Value, is_wanted: impl Fn(Meaning) -> bool) -> Option<(&str, &Value)> {
    let mut entries = record.pairs().filter_map(|(key, value)| Some((key.as_str()?, value)));
    entries.find(|(key, _)| names::exact_meaning(key).is_some_and(&is_wanted))
}

/// An episode can have its total under `reward` beside its `rewards`, so the shape with most axes counts.
fn reward_shape(record: &Value) -> Option<Vec<usize>> {
    let is_reward = |key: &Value| key.as_str().and_then(names::exact_meaning) == Some(Meaning::Reward);
    record
        .pairs()
        .filter(|(key, _)| is_reward(key))
        .filter_map(|(_, value)| tensor::shape(value))
        .max_by_key(Vec::len)
}

/// Whether a line of JSON could be a whole episode rather than one row.
pub(crate) fn may_hold_steps(record: &Value) -> bool {
    let has_steps =
        |value: &Value| value.as_list().and_then(<[Value]>::first).and_then(reward_shape).is_some();
    reward_shape(record).is_some_and(|shape| !shape.is_empty())
        || record.pairs().any(|(_, value)| has_steps(value))
}

/// Calls `visit` with each value that is not itself a record.
fn walk(
    value: &Value,
    path: &mut String,
    budget: &Budget,
    visit: &mut dyn FnMut(&str, &Value) -> Result<()>,
) -> Result<()> {
    let start = path.len();
    for (key, child) in value.pairs() {
        budget.visit(4)?;
        match key {
            Value::Str(text) => path.push_str(text),
            other => path.push_str(&key_text(other).unwrap_or_else(|| "?".into())),
        }
        match child {
            _ if path.len() > KEY_BYTES => {
                return over_limit("the length of a key", format!("{KEY_BYTES} bytes"));
            }
            // An object may well point back at its owner.
            Value::Cycle if matches!(value, Value::Dict(_)) && start == 0 => return tensor::cyclic(),
            // RLlib repeats its settings in every row.
            _ if path == "config" => {}
            _ if is_record(child) => match indexed_column(child, budget)? {
                Some(column) => visit(path, &column)?,
                None => {
                    path.push('/');
                    walk(child, path, budget, visit)?;
                }
            },
            _ => visit(path, child)?,
        }
        path.truncate(start);
    }
    Ok(())
}

/// pandas writes a column to JSON as `{"0": …, "1": …}`. Sorting those keys as text shuffles the rows.
fn indexed_column(value: &Value, budget: &Budget) -> Result<Option<Value>> {
    let numbered = value.pairs().map_while(|(key, cell)| Some((key.as_str()?.parse::<usize>().ok()?, cell)));
    let mut rows: Vec<_> = numbered.take_while(|(_, cell)| !is_record(cell)).collect();
    budget.visit(rows.len())?;
    rows.sort_by_key(|(row, _)| *row);
    let is_whole =
        value.pairs().nth(rows.len()).is_none() && rows.iter().map(|(row, _)| *row).eq(0..rows.len());
    Ok((is_whole && rows.len() > 1)
        .then(|| Value::List(rows.into_iter().map(|(_, cell)| cell.clone()).collect())))
}

pub(crate) fn add_record(table: &mut Table, record: &Value, budget: &Budget) -> Result<()> {
    if matches!(record, Value::Cycle) {
        return tensor::cyclic();
    }
    budget.visit(1)?;
    walk(record, &mut String::new(), budget, &mut |key, value| {
        let cell = match (value, tensor::shape(value).map(|shape| tensor::count(&shape))) {
            (Value::Float(number), _) => Cell::Number(*number),
            (Value::Str(text), _) => Cell::Text(text),
            (Value::None, _) | (_, None | Some(0)) => return Ok(()),
            (_, Some(1)) => {
                Cell::Number(tensor::numbers(value, budget)?.first().copied().unwrap_or(f64::NAN))
            }
            _ => Cell::Vector(value.clone()),
        };
        let column = table.column(key)?;
        table.set(column, cell)
    })?;
    table.end_row()
}

fn records_table(records: &[Value], budget: &Budget) -> Result<Table> {
    let mut table = Table::default();
    for record in records {
        add_record(&mut table, record, budget)?;
    }
    table.finish()
}

/// A list of records among the values, such as `infos`, becomes one field per key.
pub(crate) fn fields(record: &Value, budget: &Budget) -> Result<Fields> {
    let mut found = Fields::new();
    walk(record, &mut String::new(), budget, &mut |key, value| {
        match value.as_list().filter(|items| items.iter().take(1024).any(is_record)) {
            Some(records) => {
                let columns = records_table(records, budget)?.into_fields()?;
                found.extend(columns.into_iter().map(|(name, column)| (format!("{key}/{name}"), column)));
            }
            None => found.push((key.to_owned(), value.clone())),
        }
        if found.len() > limits::COLUMNS {
            return over_limit("the number of keys", limits::COLUMNS);
        }
        Ok(())
    })?;
    Ok(found)
}

/// The stored parts of a rollout that has rewards, wherever in the tree they are.
fn find_parts(value: &Value, budget: &Budget, notes: &mut Notes) -> Result<Option<Vec<Fields>>> {
    budget.visit(8)?;
    match value {
        Value::Cycle => tensor::cyclic(),
        Value::List(items) if are_steps(items, budget)? => {
            let table = records_table(items, budget)?;
            Ok(if table.is_rollout() { Some(vec![steps_of(table)?]) } else { None })
        }
        Value::List(items) if is_container(value) => {
            parts_of_each(items.iter().map(|item| ("", item)), budget, notes)
        }
        Value::List(items) if matches!(items.first(), Some(Value::Cycle)) => tensor::cyclic(),
        _ => parts_of_record(value, budget, notes),
    }
}

pub(crate) fn steps_of(table: Table) -> Result<Fields> {
    Ok([table.into_fields()?, vec![(BY_STEP.into(), Value::Bool(true))]].concat())
}

/// Whether each record of a list is one step, rather than one episode.
fn are_steps(records: &[Value], budget: &Budget) -> Result<bool> {
    let Some(first) = records.first() else { return Ok(false) };
    budget.visit(records.len().saturating_mul(1 + first.pairs().count()))?;
    let has_reward = |record: &Value| {
        record.pairs().any(|(key, _)| key.as_str().and_then(names::meaning) == Some(Meaning::Reward))
    };
    // The record of a reset has no reward yet.
    let Some(sample) = records.iter().take(2).find(|record| has_reward(record)) else { return Ok(false) };
    let is_steps = |value: &Value| value.as_list().and_then(<[Value]>::first).is_some_and(has_reward);
    if sample.pairs().any(|(_, value)| is_steps(value)) {
        return Ok(false);
    }
    let shape = reward_shape(sample).unwrap_or_default();
    let is_alike =
        |record: &Value| reward_shape(record).is_none_or(|other| other.is_empty() || other == shape);
    if shape.is_empty() || !records.iter().all(is_alike) {
        return Ok(shape.is_empty() && !are_episode_totals(records));
    }
    // Equal lists of rewards are episodes of one length, or steps of several environments or objectives.
    // Only steps have a single flag, or set their flags before the last position.
    let is_singular =
        own_field(sample, |meaning| meaning == Meaning::Reward).is_some_and(|(key, _)| !key.ends_with('s'));
    let width = tensor::count(&shape);
    if width == 1 || (!is_singular && width > USUAL_ENVIRONMENTS) || records.len() <= width {
        return Ok(width == 1);
    }
    for (_, flags) in records.iter().filter_map(|record| own_field(record, names::is_end_flag)) {
        let flags = tensor::numbers(flags, budget).unwrap_or_default();
        if flags.iter().rev().skip(1).any(|&flag| flag != 0.0) || flags == [0.0] {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether each record has all the actions of an episode, so that its one reward is the return.
fn are_episode_totals(records: &[Value]) -> bool {
    let actions = |record| own_field(record, |meaning| meaning == Meaning::Action);
    let lengths = || records.iter().take(1024).filter_map(|record| tensor::len(actions(record)?.1));
    let is_plural = records.first().and_then(actions).is_some_and(|(key, _)| key.ends_with('s'));
    is_plural && (lengths().min() != lengths().max() || lengths().min() > Some(USUAL_ACTION_COMPONENTS))
}

fn parts_of_each<'a>(
    items: impl Iterator<Item = (&'a str, &'a Value)>,
    budget: &Budget,
    notes: &mut Notes,
) -> Result<Option<Vec<Fields>>> {
    let (mut parts, mut lacking) = (Vec::new(), 0);
    for (key, item) in items {
        match find_parts(item, budget, notes)? {
            Some(found) => parts.extend(named(found, key)),
            None => lacking += 1,
        }
    }
    if parts.is_empty() {
        return Ok(None);
    }
    (0..lacking).for_each(|_| notes.skip("stored item", "with no rewards", None));
    Ok(Some(parts))
}

fn parts_of_record(record: &Value, budget: &Budget, notes: &mut Notes) -> Result<Option<Vec<Fields>>> {
    if let Some(parts) = buffers::parts(record, budget)? {
        return Ok(Some(parts));
    }
    // d3rlpy's buffer also lists each episode once for each of its steps.
    if let Some(episodes) = record.get("_buffer").unwrap_or(record).get("_episodes") {
        return find_parts(episodes, budget, notes).map(|parts| parts.map(|parts| named(parts, "episodes")));
    }
    let mut children = Vec::new();
    let mut has_rewards = false;
    for (key, child) in record.pairs() {
        budget.visit(4)?;
        let Some(key) = key_text(key) else { continue };
        let is_reward = names::meaning(&key) == Some(Meaning::Reward);
        has_rewards |= is_reward && (tensor::len(child).is_some() || is_record(child));
        has_rewards |= key == "next" && reward_shape(child).is_some();
        if is_container(child) {
            children.push((key, child));
        }
    }
    if has_rewards {
        let fields = fields(record, budget)?;
        return Ok((!is_log(&fields)).then(|| vec![fields]));
    }
    let is_numbered = |(key, _): &(String, &Value)| names::trailing_number(key).is_some();
    if children.iter().any(is_numbered) {
        let (mut numbered, rest): (Vec<_>, Vec<_>) = children.into_iter().partition(is_numbered);
        numbered.sort_by_key(|(key, _)| names::trailing_number(key));
        if let Some(parts) =
            parts_of_each(numbered.iter().map(|(key, child)| (key.as_str(), *child)), budget, notes)?
        {
            return Ok(Some(parts));
        }
        children = rest;
    }
    let (mut keys, mut parts) = (Vec::new(), Vec::new());
    for (key, child) in children {
        if let Some(found) = find_parts(child, budget, notes)? {
            parts.extend(named(found, &key));
            keys.push(key);
        }
    }
    if keys.len() > 1 {
        notes.say(format!("the episodes under {} are pooled, in that order", listed(&keys)));
    }
    Ok((!parts.is_empty()).then_some(parts))
}

fn named(mut parts: Vec<Fields>, key: &str) -> Vec<Fields> {
    for part in parts.iter_mut().filter(|_| !key.is_empty()) {
        let inner = part.pop_if(|(own, _)| own == PART_NAME);
        let inner = inner.as_ref().and_then(|(_, name)| name.as_str());
        let name = inner.map_or(key.to_owned(), |inner| format!("{key}/{inner}"));
        part.push((PART_NAME.into(), Value::Str(name.into())));
    }
    parts
}

/// Rewards beside a count of steps, with nothing that only a rollout has.
fn is_log(fields: &Fields) -> bool {
    let is_of_steps = |meaning| {
        names::is_end_flag(meaning)
            || matches!(meaning, Meaning::Observation | Meaning::Frames | Meaning::Action | Meaning::Start)
    };
    let arrays = || fields.iter().filter(|(_, value)| tensor::len(value).is_some());
    let is_progress = |key: &str| crate::logs::is_step_name(key) || key.to_lowercase().contains("loss");
    let is_one_row = fields
        .iter()
        .any(|(key, _)| ["step", "global_step", "epoch", "iteration", "loss"].contains(&key.as_str()));
    (is_one_row || arrays().any(|(key, _)| is_progress(key)))
        && !arrays().any(|(key, _)| names::meaning(key).is_some_and(is_of_steps))
}

fn evaluations(value: &Value, budget: &Budget) -> Result<Option<Table>> {
    let (Some(steps), Some(_)) = (value.get("timesteps").and_then(tensor::len), value.get("results")) else {
        return Ok(None);
    };
    let mut columns = Vec::new();
    for (key, rows) in value.entries().into_iter().filter(|(_, rows)| tensor::len(rows) == Some(steps)) {
        let mut means = Vec::new();
        for row in 0..steps {
            budget.visit(1)?;
            let episodes = tensor::numbers(&tensor::select(rows, 0, row)?, budget)?;
            means.push(episodes.iter().sum::<f64>() / episodes.len() as f64);
        }
        columns.push((key.to_owned(), means));
    }
    Ok(Some(Table::from_columns(columns)))
}

/// A list of numbers, or TensorBoard's JSON export, whose rows are a time, a step and a value.
fn bare_list(list: &Value, budget: &Budget) -> Result<Content> {
    let names: &[&str] = match tensor::squeezed_shape(list).as_deref() {
        Some(&[len]) if len > 0 => &["value"],
        Some([_, 3]) if tensor::rows(list, 0, 1, budget)?.at(0, 0) > 1e9 => &["Wall time", "Step", "Value"],
        _ => {
            return not_records(
                "it is a list whose items have no names; save dicts with keys such as obs, action and reward",
            );
        }
    };
    let rows = tensor::rows(list, 0, tensor::len(list).unwrap_or(0), budget)?;
    let column = |(index, name): (usize, &&str)| {
        (name.to_string(), (0..rows.rows()).map(|row| rows.at(row, index)).collect())
    };
    Ok(Content::Log(Table::from_columns(names.iter().enumerate().map(column).collect())))
}

/// Observations or actions still make a rollout. Other lists of numbers make a log.
fn without_rewards(fields: Fields, budget: &Budget) -> Result<Content> {
    refuse_weights(fields.iter().filter(|(_, value)| value.as_array().is_some()).map(|(key, _)| key))?;
    let is_of_steps = |(key, value): &(String, Value)| match (names::meaning(key), tensor::shape(value)) {
        (Some(Meaning::Observation | Meaning::Action), Some(shape)) => !shape.is_empty(),
        (Some(Meaning::Frames), Some(shape)) => shape.len() > 2,
        (None, Some(shape)) => shape.len() > 1 && names::is_joint_positions(key),
        _ => false,
    };
    if fields.iter().any(is_of_steps) {
        return Ok(Content::Rollout(vec![fields]));
    }
    let has_returns = fields
        .iter()
        .any(|(key, value)| crate::logs::return_rank(key).is_some() && tensor::len(value) > Some(1));
    if !has_returns
        && fields.iter().any(|(key, value)| names::is_q_table(key) && tensor::len(value).is_some())
    {
        return policies::q_table();
    }
    let length =
        |value: &Value| tensor::squeezed_shape(value).filter(|shape| shape.len() == 1).map(|shape| shape[0]);
    let of_steps =
        fields.iter().filter(|(key, _)| crate::logs::is_step_name(key)).find_map(|(_, value)| length(value));
    let rows = of_steps.or_else(|| fields.iter().filter_map(|(_, value)| length(value)).max()).unwrap_or(0);
    let is_logged = |key: &str| {
        crate::logs::is_step_name(key)
            || crate::logs::return_rank(key).is_some()
            || key.contains("loss")
            || (fields.len() == 1 && names::is_of_training(key))
    };
    let is_log = rows > 1 && fields.iter().any(|(key, value)| length(value) > Some(1) && is_logged(key));
    // Lists of one length under unknown names are opened, so that the user can say what they mean.
    let are_steps = |value: &Value| {
        rows >= FEWEST_UNNAMED_STEPS && tensor::shape(value).is_some_and(|shape| shape.first() == Some(&rows))
    };
    if !is_log && fields.iter().filter(|(_, value)| are_steps(value)).count() > 1 {
        return Ok(Content::Rollout(vec![fields]));
    }
    if !is_log {
        let keys: Vec<_> = fields.iter().map(|(key, _)| key).collect();
        let found = if keys.is_empty() { String::new() } else { format!("; its keys are {}", listed(&keys)) };
        return not_records(format!("it holds no rewards and no logged series{found}"));
    }
    let lists =
        || fields.iter().filter(|(_, value)| tensor::shape(value).is_some_and(|shape| !shape.is_empty()));
    if lists().any(|(_, value)| length(value) != Some(rows)) {
        return Ok(Content::Lists(vec![fields]));
    }
    let column =
        |(key, value): &(String, Value)| Ok((key.clone(), tensor::rows(value, 0, rows, budget)?.values));
    Ok(Content::Log(Table::from_columns(lists().map(column).collect::<Result<_>>()?)))
}
