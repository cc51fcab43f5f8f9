//! A user's linear plant as JSON, which becomes the id of an environment.

use episcope_containers::blob::Blob;
use episcope_core::problem::Problem;
use episcope_envs::plants::{LINEAR, Matrix};
use serde_json::Value as Json;

use episcope_containers::sniff::Kind;
use episcope_policy::controller::algebra::{Algebra, beside, stacked};

use crate::discover::Tree;
use crate::importer::{Candidate, Claim, Importer};

const LARGEST_BYTES: u64 = 1 << 20;
const MOST_ROWS: usize = 32;
const KEYS: &str =
    "A, B, C, D, dt, continuous, x_max, u_max, reset, steps, T, states, inputs, name, description";

/// A small document that describes a controller or a plant.
pub(crate) fn json(file: &Blob) -> Result<Json, Problem> {
    Ok(episcope_containers::json::parse(&text(file)?).map_err(|error| error.to_string())?)
}

fn text(file: &Blob) -> Result<String, Problem> {
    if file.len() > LARGEST_BYTES {
        return Err("it is larger than 1 MiB".into());
    }
    Ok(episcope_policy::text::decode(&file.to_vec().map_err(|error| error.to_string())?).to_string())
}

/// A plant that was typed wrongly is still a plant, so that it is reported and no other runs in its place.
fn resembles_plant(text: &str) -> bool {
    let squeezed: String =
        text.chars().filter(|letter| !letter.is_whitespace() && !"\"'“”".contains(*letter)).collect();
    let count = |key: &str| {
        ["{", ",", "]"].iter().map(|mark| squeezed.matches(&format!("{mark}{key}:")).count()).sum::<usize>()
    };
    // A log of JSON lines repeats its keys.
    squeezed.matches("A:[").count() == 1
        && ["B", "dt", "x_max", "u_max", "limits"].iter().filter(|key| count(key) == 1).count() >= 2
}

pub(crate) struct Plants;

impl Importer for Plants {
    fn claim(&self, file: &Candidate, _: &Tree) -> Option<Claim> {
        let is_json = file.kind == Some(Kind::Text) && file.name.ends_with(".json");
        (is_json && recognises(file.data, &file.name)).then(|| Claim::Plant(read(file.data)))
    }
}

fn recognises(file: &Blob, name: &str) -> bool {
    // Logs and rollouts may have columns A and B too.
    let is_plant = |plant: Json| {
        let is_matrix = plant["A"][0].is_array()
            && plant["A"].as_array().map(Vec::len) == plant["A"][0].as_array().map(Vec::len);
        plant.get("A").is_some()
            && (["x_max", "u_max", "limits"].iter().any(|key| plant.get(key).is_some())
                || (is_matrix && plant["dt"].is_number()))
    };
    json(file).map_or_else(
        |_| name == "plant.json" || text(file).is_ok_and(|text| resembles_plant(&text)),
        is_plant,
    )
}

/// A flat list is one row.
fn matrix(value: &Json, name: &str) -> Result<Option<Matrix>, Problem> {
    if value.is_null() {
        return Ok(None);
    }
    let text = value.to_string().replace("],", ";").replace(['[', ']', ','], " ");
    let matrix =
        Matrix::parse(&text).ok_or_else(|| format!("'{name}' must be equal rows of finite numbers"))?;
    if matrix.rows.max(matrix.columns) > MOST_ROWS {
        return Err(format!("'{name}' may have at most {MOST_ROWS} rows and columns").into());
    }
    Ok(Some(matrix))
}

/// The id is not yet checked; finding it does that.
pub fn read(file: &Blob) -> Result<String, Problem> {
    let Json::Object(mut fields) = json(file)? else { return Err("a plant is a JSON object".into()) };
    if let Some(Json::Object(limits)) = fields.get("limits").cloned() {
        fields.remove("limits");
        fields.extend(limits);
    }
    if let Some(key) = fields.keys().find(|key| KEYS.split(", ").all(|known| known != *key)) {
        return Err(format!("a plant has no field '{key:.40}', only {KEYS}").into());
    }
    let plant = Json::Object(fields);
    let optional = |name: &str| matrix(&plant[name], name);
    let required =
        |name: &str| optional(name)?.ok_or_else(|| Problem::from(format!("a plant needs '{name}'")));
    let (mut a, mut b) = (required("A")?, required("B")?);
    if b.rows == 1 && b.columns == a.rows {
        b = b.transposed();
    }
    if a.rows != a.columns || b.rows != a.rows {
        return Err("'A' must be square, and 'B' must have as many rows".into());
    }
    if optional("D")?.is_some_and(|d| d.values.iter().any(|value| *value != 0.0)) {
        return Err("'D' must be zero: the observation cannot depend on the input".into());
    }
    let dt = plant["dt"]
        .as_f64()
        .filter(|dt| *dt > 0.0)
        .ok_or("a plant needs 'dt', its step in seconds, above 0")?;
    if !plant["continuous"].is_null()
        && plant["continuous"].as_bool().ok_or("'continuous' must be true or false")?
    {
        // A zero-order hold.
        let (states, size) = (a.rows, a.rows + b.columns);
        let held = stacked(&[&beside(&[&a, &b]), &Matrix::zeros(b.columns, size)]).scaled(dt).exponential();
        (a, b) = (held.block(0..states, 0..states), held.block(0..states, states..size));
    }

    let mut id =
        format!("{LINEAR}:A={a}:B={b}:dt={dt}:x_max={}:u_max={}", required("x_max")?, required("u_max")?);
    for name in ["C", "reset"] {
        id.extend(optional(name)?.map(|matrix| format!(":{name}={matrix}")));
    }
    // T is the number of the last step, counting from 0.
    for (name, extra) in [("T", 1.0), ("steps", 0.0)].into_iter().filter(|(name, _)| !plant[name].is_null()) {
        id += &format!(
            ":steps={}",
            plant[name].as_f64().ok_or_else(|| format!("'{name}' must be a number"))? + extra
        );
    }
    for name in ["states", "inputs"].into_iter().filter(|name| !plant[name].is_null()) {
        let clean = |name: &Json| Some(name.as_str()?.replace([':', ';', ',', '='], " "));
        let names: Option<Vec<_>> =
            plant[name].as_array().and_then(|names| names.iter().map(clean).collect());
        id += &format!(
            ":{name}={}",
            names.ok_or_else(|| format!("'{name}' must be a list of names"))?.join(";")
        );
    }
    Ok(id)
}
