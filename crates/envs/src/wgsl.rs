//! An environment as WGSL. An analytic one is traced, by a scalar that writes down each operation as a line.

use std::cell::RefCell;
use std::fmt;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub};

use crate::analytic::{self, Analytic, Step};
use crate::real::Real;
use crate::{EnvSpec, maze, toy_text};

thread_local! {
    // Operators take no context, so the lines collect here.
    static LINES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    static DATA: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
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

pub struct Wgsl {
    /// `env_step`, `env_pushed_step` and `env_observe`, which work on the shader's `parameters`, `state`, `action`,
    /// `pushes`, `observation`, `rewards` and `terminated`, and call its `datum`, `word`, `set_word`, `normal`, `sine`,
    /// `cosine` and `fitted_tanh`. Where the state does not tell why an episode ended, they set `episode.cause`.
    pub source: String,
    /// What `datum` must give.
    pub data: Vec<f64>,
    /// The most turns of their own loops in one step.
    pub iterations: usize,
}

impl Wgsl {
    pub(crate) fn unpushed(source: String, data: Vec<f64>, iterations: usize) -> Self {
        Self { source: source + "\nfn env_pushed_step() {}\n", data, iterations }
    }
}

impl EnvSpec {
    pub fn runs_on_gpu(&self) -> bool {
        self.dynamics.is_some() || self.is_tabular() || maze::Maze::of(self).is_some()
    }

    /// Present if it [`Self::runs_on_gpu`].
    pub fn wgsl(&self) -> Option<Wgsl> {
        analytic::wgsl(self).or_else(|| maze::wgsl(self)).or_else(|| toy_text::wgsl(self))
    }
}

pub(crate) fn functions<E: Analytic>(env: &EnvSpec) -> Wgsl {
    let inputs = |array: &str, count: usize| {
        (0..count).map(|index| emit(format!("{array}[{index}]"))).collect::<Vec<_>>()
    };
    let stores = |array: &str, values: &[Traced]| -> String {
        values.iter().enumerate().map(|(index, value)| format!("    {array}[{index}] = {value};\n")).collect()
    };
    let equations = env.data::<E>();

    let step = |push_count: usize| {
        let parameters = &inputs("parameters", env.dynamics.as_ref().map_or(0, |own| own.parameters.len()));
        let (state, action) =
            (&mut inputs("state", env.state.len()), &mut inputs("action", env.actions.len()));
        let pushes = &inputs("pushes", push_count);
        let noise = &(0..E::NOISES).map(|_| emit("normal()".into())).collect::<Vec<_>>();
        let rewards = &mut vec![Traced::from(0.0); env.rewards.len()];
        let terminated = equations.step(Step { parameters, state, action, pushes, noise, rewards });
        let ending = format!("    terminated = {terminated};\n");
        [LINES.take().concat(), stores("state", state), stores("rewards", rewards), ending].concat()
    };
    let (step, pushed) = (step(0), step(env.actions.len()));

    let state = inputs("state", env.state.len());
    let mut observation = vec![Traced::from(0.0); env.observation_space.flat_len()];
    equations.observe(&state, &mut observation);
    let observe = LINES.take().concat() + &stores("observation", &observation);
    Wgsl {
        source: format!(
            "fn env_step() {{\n{step}}}\n\nfn env_pushed_step() {{\n{pushed}}}\n\nfn env_observe() {{\n{observe}}}\n"
        ),
        data: DATA.take(),
        iterations: 8 * E::NOISES,
    }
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

    fn hyperbolic_tangent(self) -> Self {
        emit(format!("fitted_tanh(vec4f({self})).x"))
    }

    fn root(self) -> Self {
        emit(format!("sqrt({self})"))
    }

    fn logarithm(self) -> Self {
        emit(format!("log({self})"))
    }

    fn datum(value: f64) -> Self {
        DATA.with_borrow_mut(|data| {
            data.push(value);
            emit(format!("datum({}u)", data.len() - 1))
        })
    }

    fn quick_sine(self) -> Self {
        self.sine()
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
