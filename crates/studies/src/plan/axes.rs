//! What is varied: two components of the start, or one or two properties of the environment.

use episcope_core::disturbance::{self, LONGEST_DELAY};
use episcope_core::problem::Problem;
use episcope_core::setting::Form;
use episcope_core::study::{Span, Varied};
use episcope_envs::analytic::Dynamics;
use episcope_envs::{EnvSpec, Quantity};

use super::numbers::{numbers, parse, range};
use super::{AREA, Area, Plan, View};

const MOST_EXTRA_STARTS: usize = 100;
/// How many times wider than the task's own starts a map near them is.
const NEAR: f64 = 3.0;
const NOISE: Quantity = Quantity::new("observation noise", "standard deviation");
const ACTION_NOISE: Quantity = Quantity::new("action noise", "standard deviation");
const PUSH: Quantity = Quantity::new("push", "standard deviation");
const DELAY: Quantity = Quantity::new("action delay", "steps");

#[derive(Default)]
pub struct Axes {
    pub spans: Vec<Span>,
    pub extra_cells: Vec<[f64; 2]>,
    pub start: Option<Vec<f64>>,
    pub window: [(f64, f64); 2],
}

/// The position of the chosen one.
fn pick(form: &mut Form, name: &str, label: &str, choices: &[(String, String)], default: usize) -> usize {
    let chosen = form.among(name, label, choices.into(), Some(&choices[default].0));
    choices.iter().position(|(key, _)| Some(key) == chosen.as_ref()).unwrap_or(default)
}

fn choice(quantity: &Quantity) -> (String, String) {
    (quantity.key(), Quantity { unit: "", ..quantity.clone() }.label())
}

/// Within the view. A component that always starts at one value gets a fifth of that.
fn near((low, high): (f64, f64), view: (f64, f64)) -> (f64, f64) {
    let reach = if low < high { NEAR * (high - low) / 2.0 } else { (view.1 - view.0) / 10.0 };
    let middle = (low + high) / 2.0;
    ((middle - reach).max(view.0), (middle + reach).min(view.1))
}

pub fn plane(env: &EnvSpec, dynamics: &Dynamics, view: View, form: &mut Form) -> Result<Axes, Problem> {
    if env.state.len() < 2 {
        return Err(
            "a plane needs two state components, and this plant has one; try the comparison or the sweep"
                .into(),
        );
    }
    let (region, choices) = (&dynamics.region, env.state.iter().map(choice).collect::<Vec<_>>());
    let mut axes = Axes::default();
    let mut taken = None;
    let is_near = view == View::Map
        && !region.starts.is_empty()
        && form.choice(AREA, "Starts", Area::Near) == Area::Near;
    for (side, (name, label, range_label)) in
        [("x", "x axis", "x range"), ("y", "y axis", "y range")].into_iter().enumerate()
    {
        let usual = if taken == Some(region.plane[side]) { region.plane[0] } else { region.plane[side] };
        let component = pick(form, name, label, &choices, usual);
        if taken.replace(component) == Some(component) {
            form.refuse("another component than 'x'");
        }
        let shown = region.view[component];
        let usual = match is_near {
            true => near(region.starts[component], shown),
            false => (shown.0 * region.spread, shown.1 * region.spread),
        };
        let range = range(form, name, range_label, usual, (-1e30, 1e30));
        let (low, high) = if range == usual { shown } else { range };
        let margin = if (low, high) == range { 0.03 * (high - low) } else { 0.0 };
        axes.window[side] = (low - margin, high + margin);
        axes.spans.push(Span { varied: Varied::State(component), range, points: 0 });
    }
    let points = match view {
        View::Portrait => form.count("grid", "Grid", 7, 1..=256),
        _ => form.count("resolution", "Resolution", 256, 2..=1024),
    };
    axes.spans.iter_mut().for_each(|span| span.points = points);

    let usual = if is_near { &region.starts } else { &region.view };
    let mut start: Vec<_> = usual.iter().map(|(low, high)| (low + high) / 2.0).collect();
    if start.len() > 2 {
        start = numbers(form, "others", "Starting state", &start, false);
        form.because("a whole state, of which the two components on the axes are replaced");
    }
    axes.start = Some(start);
    if view == View::Portrait {
        let text = form.text("starts", "Added starts", None).unwrap_or_default();
        form.because("click the portrait, or type x, y; x, y");
        for pair in text.split(';').filter(|pair| !pair.trim().is_empty()) {
            match parse(pair).as_deref() {
                Some(&[x, y]) if !(x + y).is_nan() && axes.extra_cells.len() < MOST_EXTRA_STARTS => {
                    axes.extra_cells.push([x, y])
                }
                _ => form.refuse("up to 100 pairs of numbers, apart by semicolons"),
            }
        }
    }
    Ok(axes)
}

pub fn swept(env: &EnvSpec, form: &mut Form) -> Axes {
    let parameters = env.parameters();
    let mut choices: Vec<_> = parameters.iter().map(|parameter| choice(&parameter.quantity)).collect();
    let count = choices.len();
    choices.extend([("noise".into(), choice(&NOISE).1), ("delay".into(), choice(&DELAY).1)]);
    let mut others = env.usual_disturbances();
    others.retain(|(name, _)| *name != disturbance::OBSERVATION_NOISE);
    let other = |name: &str| {
        if name == disturbance::PUSH { (Varied::Push, PUSH) } else { (Varied::ActionNoise, ACTION_NOISE) }
    };
    choices.extend(others.iter().map(|(name, _)| choice(&other(name).1)));
    let mut axes = Axes::default();
    for (name, label, range_label, usual) in
        [("sweep", "Vary", "Range", 0), ("versus", "And also", "Second range", choices.len())]
    {
        let chosen = pick(form, name, label, &choices, usual);
        let (varied, usual, limits) = match parameters.get(chosen) {
            Some(parameter) => (Varied::Parameter(chosen), parameter.usual, parameter.limits),
            None if chosen == count => (Varied::Noise, (0.0, 0.3), (0.0, 1e9)),
            None if chosen == count + 1 => (Varied::Delay, (0.0, 10.0), (0.0, LONGEST_DELAY.into())),
            None => match others.get(chosen - count - 2) {
                Some((name, size)) => (other(name).0, (0.0, 3.0 * size), (0.0, 1e9)),
                None => break,
            },
        };
        if axes.spans.iter().any(|span| span.varied == varied) {
            form.refuse("something else than 'sweep'");
        }
        axes.spans.push(Span { varied, range: range(form, name, range_label, usual, limits), points: 0 });
        choices.push(("none".into(), "Nothing".into()));
    }
    let points = form.count("points", "Points", 16, 2..=256);
    for span in &mut axes.spans {
        span.points = points;
        if span.varied == Varied::Delay {
            // Whole steps, evenly spaced.
            let (low, width) = (span.range.0.floor(), span.range.1.ceil() - span.range.0.floor());
            let stride = (width / f64::from(points - 1)).ceil().max(1.0);
            span.points = (width / stride) as u32 + 1;
            span.range = (low, low + stride * f64::from(span.points - 1));
        }
    }
    axes
}

impl Plan {
    pub fn quantity(&self, span: &Span) -> Quantity {
        match span.varied {
            Varied::State(index) => self.env.state[index].clone(),
            Varied::Parameter(index) => self.env.parameters().swap_remove(index).quantity,
            Varied::Delay => DELAY,
            Varied::Noise => NOISE,
            Varied::ActionNoise => ACTION_NOISE,
            Varied::Push => PUSH,
        }
    }

    /// The value that holds when nothing is varied.
    pub fn nominal(&self, span: &Span) -> f64 {
        match span.varied {
            Varied::Parameter(index) => self.env.parameters()[index].value,
            _ => 0.0,
        }
    }
}
