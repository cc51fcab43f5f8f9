//! A scalar that writes down each operation as a line of WGSL.

use std::cell::RefCell;
use std::fmt;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub};

use crate::analytic::Analytic;
use crate::real::Real;

thread_local! {
    // Operators take no context, so the lines collect here.
    static LINES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// The name of a `let` in the function being written, holding a number or a truth value.
#[derive(Clone, Copy, Debug)]
pub struct Traced(usize);

impl fmt::Display for Traced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "t{}", self.0)
    }
}

fn emit(expression: String) -> Traced {
    LINES.with_borrow_mut(|lines| {
        let name = Traced(lines.len());
        lines.push(format!("    let {name} = {expression};\n"));
        name
    })
}

/// Writes `env_step` and `env_observe`, which work on the shader's `state`, `action`, `observation`,
/// `reward` and `terminated`, and call its `parameter`, `sine` and `cosine`.
pub(crate) fn functions<E: Analytic>() -> String {
    let inputs = |count: usize, name: fn(usize) -> String| (0..count).map(name).map(emit).collect::<Vec<_>>();
    let stores = |array: &str, values: &[Traced]| -> String {
        values.iter().enumerate().map(|(index, value)| format!("    {array}[{index}] = {value};\n")).collect()
    };

    let parameters = inputs(E::PARAMETERS.len(), |index| format!("parameter({index}u)"));
    let mut state = inputs(E::STATE.len(), |index| format!("state[{index}]"));
    let action = inputs(E::ACTIONS.len(), |index| format!("action[{index}]"));
    let outcome = E::step(&parameters, &mut state, &action);
    let step = format!(
        "fn env_step() {{\n{}{}    reward = {};\n    terminated = {};\n}}\n",
        LINES.take().concat(),
        stores("state", &state),
        outcome.reward,
        outcome.terminated
    );

    let state = inputs(E::STATE.len(), |index| format!("state[{index}]"));
    let mut observation = vec![Traced::from(0.0); E::observation_space().flat_len()];
    E::observe(&state, &mut observation);
    format!(
        "{step}\nfn env_observe() {{\n{}{}}}\n",
        LINES.take().concat(),
        stores("observation", &observation)
    )
}

impl From<f64> for Traced {
    fn from(value: f64) -> Self {
        emit(format!("{:e}f", value as f32))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $symbol:literal),+) => {$(
        impl<Rhs: Into<Traced>> $trait<Rhs> for Traced {
            type Output = Traced;

            fn $method(self, other: Rhs) -> Traced {
                emit(format!("{self} {} {}", $symbol, other.into()))
            }
        }
    )+};
}

operators!(Add add "+", Sub sub "-", Mul mul "*", Div div "/", BitAnd bitand "&&", BitOr bitor "||");

impl Neg for Traced {
    type Output = Self;

    fn neg(self) -> Self {
        emit(format!("-{self}"))
    }
}

impl Real for Traced {
    type Bool = Self;

    fn sine(self) -> Self {
        emit(format!("sine({self})"))
    }

    fn cosine(self) -> Self {
        emit(format!("cosine({self})"))
    }

    fn rounded_down(self) -> Self {
        emit(format!("floor({self})"))
    }

    fn single(self) -> Self {
        self
    }

    fn above(self, other: Self) -> Self {
        emit(format!("{self} > {other}"))
    }

    fn at_least(self, other: Self) -> Self {
        emit(format!("{self} >= {other}"))
    }

    fn select(condition: Self, if_true: Self, if_false: Self) -> Self {
        emit(format!("select({if_false}, {if_true}, {condition})"))
    }
}
