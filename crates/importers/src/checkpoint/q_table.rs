//! A Q-table: a value for each action in each state, or in each bin of the observation.

mod bins;
mod cells;
mod find;
mod text;

use std::rc::Rc;

use episcope_containers::Value;
use episcope_containers::blob::InputFile;
use episcope_core::policy::{HeadKind, ModelInfo};
use episcope_core::setting::{Form, SettingValues};
use episcope_core::space::Space;
use episcope_core::text::letters_and_digits;
use episcope_policy::model::{Declared, Ending, Graph, Model, Output};
use episcope_policy::network::Network;
use episcope_policy::table::{Binning, Table};
use episcope_policy::weights::state_dict;
use episcope_policy::{Result, refusal};
use episcope_saved::packed::{Tensor, Weights};

use self::cells::Shape;
pub(crate) use self::find::Tables;
pub(super) use self::find::find;
pub use self::find::{TableLogs, holds_table_and_log};
use super::{Checkpoint, Layout};

const TABLE: &str = "q_table";
const COLUMNS: &str = "columns";
const ENV: &str = "env";
const SPARSE: &str = "sparse";
const DISCOUNT: &str = "discount";

/// Names count as well as content, so [`Tables`] finds them.
pub(super) const LAYOUT: Layout = Layout::single(|_| false);

/// `root` is what [`find`] gave: the table, and what was saved beside it.
pub fn extract(root: &Value, _: &[InputFile]) -> Result<(SettingValues, Value)> {
    let missing = || refusal!("it holds no Q-table");
    let table = root.get(TABLE).ok_or_else(missing)?;
    let shape = Shape::of(table).ok_or_else(missing)?;
    let values = shape.values(table)?;
    let mut facts = SettingValues::default();
    facts.set(SPARSE, shape.is_sparse.then(|| "true".into()));
    // A title above the rows could name anything, and is not kept.
    let are_actions = |names: &&str| names.contains(',') && names.split(',').all(|name| name.len() <= 12);
    facts.set(COLUMNS, root.get(COLUMNS).and_then(Value::as_str).filter(are_actions).map(Into::into));
    facts.set(ENV, stated_env(root));
    let discount = fact(root, &["gamma", "discount", "discountfactor"]).and_then(Value::as_f64);
    facts.set(DISCOUNT, discount.map(|discount| discount.to_string()));
    let shape = shape.lens.iter().map(|&len| len as u64).collect();
    Ok((facts, state_dict(vec![Tensor { name: TABLE.into(), shape, values }])?))
}

fn fact<'a>(root: &'a Value, names: &[&str]) -> Option<&'a Value> {
    let found = root.entries().into_iter().find(|(key, _)| names.contains(&&*letters_and_digits(key)));
    found.map(|(_, value)| value).filter(|value| !matches!(value, Value::None))
}

/// As [`crate::zoo_config::ZooConfig::add_stated`] takes it. The id may be empty.
fn stated_env(root: &Value) -> Option<String> {
    let is_plain = |text: &&str| {
        text.len() < 60 && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    let id = fact(root, &["envid", "envname", "env"]).and_then(Value::as_str).filter(is_plain);
    let name = fact(root, &["mapname"]).and_then(Value::as_str).filter(is_plain);
    // A map that cannot be read must not give way to the usual one, so it stays as one that is refused.
    let rows = fact(root, &["desc"]).filter(|desc| desc.as_str().is_none()).map(|desc| {
        let row = |row: &Value| match row.as_list() {
            Some(cells) => cells.iter().map(|cell| cell.as_str().unwrap_or("X")).collect(),
            None => row.as_str().unwrap_or("X").to_owned(),
        };
        let rows =
            desc.as_list().map_or("X".into(), |rows| rows.iter().map(row).collect::<Vec<_>>().join("/"));
        rows.replace(|letter| !"SFHG/".contains(letter), "X")
    });
    let mut stated = match rows.as_deref().or(name) {
        Some(map) if id.is_none_or(|id| id.starts_with("FrozenLake")) => {
            format!(
                "FrozenLake{}-v1:map={map}",
                if id.is_some_and(|id| id.contains("8x8")) { "8x8" } else { "" }
            )
        }
        _ => id.unwrap_or_default().into(),
    };
    stated += " with ";
    // With a map's name, the Hugging Face course writes `slippery` unless it was.
    let is_the_courses = name.is_some() && root.get("n_eval_episodes").is_some();
    let flag = |name| fact(root, &[name]).and_then(Value::as_bool);
    let flags = [
        ("is_slippery", flag("isslippery").or(flag("slippery")).or(is_the_courses.then_some(true))),
        ("is_rainy", flag("israiny")),
        ("fickle_passenger", flag("ficklepassenger")),
        ("natural", flag("natural")),
        ("sab", flag("sab")),
    ];
    stated.extend(flags.iter().filter_map(|(name, value)| Some(format!("{name}={} ", (*value)?))));
    stated
        .extend(fact(root, &["maxsteps"]).and_then(Value::as_f64).map(|steps| format!("max_steps={steps}")));
    Some(stated).filter(|stated| stated != " with ")
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let damaged = || refusal!("the saved table is damaged");
    let array = checkpoint.state_dict.get(TABLE).and_then(Value::as_array).ok_or_else(damaged)?;
    let Some((&actions, lens @ [_, ..])) = array.shape().split_last().filter(|_| array.count() > 0) else {
        return Err(damaged());
    };
    let (facts, is_sparse) = (&checkpoint.facts, checkpoint.facts.get(SPARSE).is_some());
    let is_of_hands = cells::is_of_blackjack(array.shape(), is_sparse);
    let observation_space = match *lens {
        _ if form.is_answered(bins::OPTION) && lens.len() > 1 => None,
        [n] => Some(Space::Discrete { n }),
        _ => is_of_hands.then(|| Space::MultiDiscrete(lens.into())),
    };
    let axes = match observation_space {
        Some(_) => lens.iter().map(|&len| (Binning::Index, len)).collect(),
        None => bins::ask(lens, is_sparse, form)?,
    };
    let sizes: Vec<_> = lens.iter().map(usize::to_string).collect();
    let architecture = format!(
        "{} states × {actions} actions{}",
        sizes.join(" × "),
        if is_sparse { "; what the file leaves out is 0" } else { "" }
    );
    let columns = facts.get(COLUMNS).into_iter().flat_map(|names| names.split(',')).map(Into::into).collect();
    let output = Output { name: "q_values".into(), width: actions, ending: Ending::Unbounded };
    Ok(Model {
        info: ModelInfo {
            origin: "Q-table".into(),
            architecture,
            output_names: vec![output.name.clone()],
            ..ModelInfo::default()
        },
        input_len: axes.len(),
        outputs: vec![output],
        recurrent: false,
        declared: Declared {
            env: facts.get(ENV).map(Into::into),
            discount: facts
                .get(DISCOUNT)
                .and_then(|text| text.parse().ok())
                .filter(|own| (0.0..=1.0).contains(own)),
            observation_space,
            head: Some(HeadKind::QValues),
            trained_with_statistics: Some(false),
            table: Some(Rc::new(Table { axes, actions, columns, values: array.to_f32()?, is_sparse })),
            ..Declared::default()
        },
        graph: Box::new(Stored(checkpoint.clone())),
    })
}

struct Stored(Rc<Checkpoint>);

impl Graph for Stored {
    fn network(&self, _: &[usize]) -> Result<Network> {
        Err(refusal!("it is a table"))
    }

    fn packed(&self) -> Result<Weights> {
        self.0.packed()
    }
}
