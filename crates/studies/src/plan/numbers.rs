//! Lists of numbers as settings.

use episcope_core::setting::Form;
use episcope_core::text::{brief, counted};

/// `any` reads as NaN.
pub fn parse(text: &str) -> Option<Vec<f64>> {
    let number = |word: &str| match word {
        "any" => Some(f64::NAN),
        _ => word.replace('−', "-").parse().ok().filter(|number: &f64| number.abs() < 1e30),
    };
    text.split([',', ' ']).filter(|word| !word.is_empty()).map(number).collect()
}

/// As many as `default` has. The default is shown rounded, but used exactly.
pub fn numbers(form: &mut Form, name: &str, label: &str, default: &[f64], allows_any: bool) -> Vec<f64> {
    let word = |value: &f64| {
        if value.is_nan() { "any".into() } else { brief(*value).replace(',', "").replace(".00e", "e") }
    };
    let shown = default.iter().map(word).collect::<Vec<_>>().join(", ");
    let Some(text) = form.text(name, label, Some(&shown)).filter(|text| *text != shown) else {
        return default.into();
    };
    let fits = |values: &Vec<f64>| {
        values.len() == default.len() && (allows_any || !values.iter().any(|value| value.is_nan()))
    };
    parse(&text).filter(fits).unwrap_or_else(|| {
        form.refuse(&counted(default.len(), "number"));
        default.into()
    })
}

pub fn range(
    form: &mut Form,
    name: &str,
    label: &str,
    default: (f64, f64),
    limits: (f64, f64),
) -> (f64, f64) {
    let ends = numbers(form, &format!("{name}-range"), label, &[default.0, default.1], false);
    if ends[0] >= ends[1] {
        form.refuse("a lower number, then a higher one");
    } else if ends[0] < limits.0 || ends[1] > limits.1 {
        form.refuse(&format!("within {} and {}", brief(limits.0), brief(limits.1)));
    }
    (ends[0], ends[1])
}
