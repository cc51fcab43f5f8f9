//! Tables in JSON, and as rows of text from NumPy, pandas or a spreadsheet.

use episcope_containers::{Value, json};
use episcope_core::text::letters_and_digits;
use episcope_policy::Result;
use serde_json::Value as Json;

/// Leaves in `columns` the names that a header gives the actions, parted by commas.
pub fn read(text: &str, columns: &mut String) -> Result<Value> {
    if text.trim_start().starts_with(['[', '{']) {
        // Minus infinity masks an action.
        Ok(from_json(json::parse(&text.replace("-Infinity", "-1e300"))?))
    } else {
        Ok(from_rows(text, columns).unwrap_or_default())
    }
}

fn from_json(json: Json) -> Value {
    match json {
        Json::Null => Value::None,
        Json::Bool(flag) => Value::Bool(flag),
        Json::Number(number) => number.as_f64().map_or(Value::None, Value::Float),
        Json::String(text) => Value::Str(text.into()),
        Json::Array(items) => Value::List(items.into_iter().map(from_json).collect()),
        Json::Object(entries) => Value::dict(entries.into_iter().map(|(key, value)| (key, from_json(value)))),
    }
}

fn cells(line: &str, separator: char) -> Vec<&str> {
    let mut is_quoted = false;
    let parts = line.split(|letter| {
        is_quoted ^= letter == '"';
        letter == separator && !is_quoted
    });
    let parts = parts.map(|cell| cell.trim().trim_matches('"').trim());
    let mut cells: Vec<_> = parts.filter(|cell| separator != ' ' || !cell.is_empty()).collect();
    while cells.pop_if(|last| last.is_empty()).is_some() {}
    cells
}

/// One row for each state, or for each state and action, after any header. The first columns may hold their indices.
fn from_rows(text: &str, columns: &mut String) -> Option<Value> {
    let lines = || text.split(['\n', '\r']).filter(|line| line.contains(char::is_alphanumeric));
    let last = lines().rfind(|line| !line.starts_with('#'))?;
    let separator =
        ['\t', ';', '|', ','].into_iter().find(|&mark| cells(last, mark).len() > 1).unwrap_or(' ');
    let number = |cell: &str| {
        let cell = if separator == ',' { cell.into() } else { cell.replace(',', ".") };
        cell.replace('−', "-").parse::<f64>().ok()
    };
    let rows: Vec<_> = lines().map(|line| (line.starts_with('#'), cells(line, separator))).collect();
    let is_data = |(is_comment, row): &(bool, Vec<&str>)| {
        !is_comment && row.len() > 1 && !row[0].is_empty() && number(row[row.len() - 1]).is_some()
    };
    let counts_up =
        |cells: &mut dyn Iterator<Item = &str>| cells.enumerate().all(|(at, cell)| cell.parse() == Ok(at));
    let mut first = rows.iter().position(is_data)?;
    // pandas numbers the columns that have no names.
    let own = &rows[first].1;
    let has_fractions = text.contains('.') || (separator != ',' && text.contains(','));
    let labels = usize::from(own[0].starts_with(char::is_alphabetic));
    first += usize::from((has_fractions || labels > 0) && counts_up(&mut own[labels..].iter().copied()));
    let mut header = first
        .checked_sub(1)
        .map_or(Vec::new(), |above| rows[above].1.iter().map(|name| letters_and_digits(name)).collect());
    let is_of_a_log =
        |name: &String| ["step", "episode", "epoch", "reward", "time"].iter().any(|word| name.contains(word));
    let mut rows: Vec<_> =
        rows[first..].iter().filter(|(is_comment, _)| !is_comment).map(|(_, row)| row.clone()).collect();
    let width = rows.first()?.len();
    if (header.len() == width && header.iter().any(is_of_a_log)) || rows.iter().any(|row| row.len() != width)
    {
        return None;
    }
    if let Some(states) = header.iter().position(|name| name == "state").filter(|_| header.len() == width) {
        header[..=states].rotate_right(1);
        rows.iter_mut().for_each(|row| row[..=states].rotate_right(1));
    }
    let is_in_order = counts_up(&mut rows.iter().map(|row| row[0]));
    let is_long = header.len() == width && width > 2 && ["action", "a"].contains(&&*header[width - 2]);
    let is_keyed = header.len() == width && ["", "state", "s", "index"].contains(&&*header[0]);
    let keys = if is_long { width - 1 } else { usize::from(is_in_order || is_keyed) };
    *columns = header[header.len().saturating_sub(width - keys)..].join(",");
    let mut pairs = Vec::new();
    for row in rows {
        let values: Vec<_> =
            row[keys..].iter().map(|cell| number(cell).map(Value::Float)).collect::<Option<_>>()?;
        let value = if is_long { values[0].clone() } else { Value::List(values.into()) };
        pairs.push((Value::Str(row[..keys].join(",").into()), value));
    }
    Some(match keys == 0 || is_in_order {
        true => Value::List(pairs.into_iter().map(|(_, row)| row).collect()),
        false => Value::Dict(pairs.into()),
    })
}
