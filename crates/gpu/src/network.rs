//! A [`Network`] as WGSL. Each node is a row of `vec4f`, padded with zeros: in a thread's own memory, or for
//! a wide network in its workgroup's, which then computes it for a [`Tile`] of episodes together.

mod dense;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod portability;
mod tile;

use episcope_policy::network::{Binary, Id, Network, Op, Reduce, Unary};

use self::tile::Tile;
pub use self::tile::fits;

pub const WORKGROUP_SIZE: usize = 64;

const ALONE: &str = "fn any_running(seat: u32, is_running: bool) -> bool { return is_running; }\n";

pub struct Generated {
    /// `fn network`, from `observation` to `output`, which also advances `memory`, and `fn any_running`.
    pub source: String,
    /// The episodes of one workgroup.
    pub seats: usize,
    /// Turns of all of one thread's loops in one call.
    pub iterations: usize,
    /// Further turns that a slow solve may take.
    pub spare_iterations: usize,
}

/// Appends the weights to `constants`, the shader's one read-only buffer.
pub fn generate(network: &Network, constants: &mut Vec<f32>) -> Generated {
    let tile = Tile::of(network);
    let source = match &tile {
        Some(tile) => {
            format!("const POOL_LEN = {}u;\n{}", tile.len * tile.seats, include_str!("wgsl/tile.wgsl"))
        }
        None => ALONE.into(),
    };
    let seats = tile.as_ref().map_or(WORKGROUP_SIZE, |tile| tile.seats);
    let source = format!("const SEATS = {seats}u;\n{source}\nfn network(seat: u32) {{\n");
    let mut generator =
        Generator { network, constants, tile, source, iterations: seats.min(16), spare_iterations: 0 };
    for index in 0..network.nodes.len() {
        generator.node(Id(index));
    }
    let mut results = String::new();
    for (name, id) in [("output", Some(network.output)), ("memory", network.next_state)] {
        results.extend(id.map(|id| {
            generator.repeat(network.width(id), &format!("{name}[i] = {};", generator.any_element(id)))
        }));
    }
    generator.alone(&results);
    let Generator { source, iterations, spare_iterations, .. } = generator;
    Generated { source: source + "}\n", seats, iterations, spare_iterations }
}

/// The same for outputs that are listed. `options` are those of each choice in the observation.
pub fn look_up(rows: &[f32], options: &[usize], constants: &mut Vec<f32>) -> Generated {
    let place = |row: String, (index, count): (usize, &usize)| {
        format!("({row} * {count}u + min(u32(round(observation[{index}])), {count}u - 1u))")
    };
    let (first, row) = (constants.len(), options.iter().enumerate().fold("0u".into(), place));
    constants.extend(rows);
    constants.resize(constants.len().next_multiple_of(4), 0.0);
    let source = format!(
        "const SEATS = {WORKGROUP_SIZE}u;\n{ALONE}
fn network(seat: u32) {{
    for (var i = 0u; i < OUTPUT_LEN; i++) {{ output[i] = constant({first}u + {row} * OUTPUT_LEN + i); }}
}}\n"
    );
    let iterations = rows.len() / options.iter().product::<usize>() + 1;
    Generated { source, seats: WORKGROUP_SIZE, iterations, spare_iterations: 0 }
}

struct Generator<'a> {
    network: &'a Network,
    constants: &'a mut Vec<f32>,
    tile: Option<Tile>,
    source: String,
    iterations: usize,
    spare_iterations: usize,
}

impl Generator<'_> {
    fn blocks(&self, id: Id) -> usize {
        self.network.width(id).div_ceil(4)
    }

    /// In a tile, that of the episode in seat `e`.
    fn vector(&self, id: Id, index: &str) -> String {
        match &self.tile {
            Some(tile) => format!("pool[({}u + {index}) * SEATS + e]", tile.offsets[id.0]),
            None => format!("n{}[{index}]", id.0),
        }
    }

    fn element(&self, id: Id, index: usize) -> String {
        format!("{}[{}]", self.vector(id, &format!("{}u", index / 4)), index % 4)
    }

    /// Element `i`, inside a loop, for reading.
    fn any_element(&self, id: Id) -> String {
        format!("{}[i % 4u]", self.vector(id, "i / 4u"))
    }

    /// Vector `i` of an operand, or its only value repeated.
    fn operand(&self, id: Id) -> String {
        if self.network.width(id) == 1 {
            format!("vec4f({})", self.element(id, 0))
        } else {
            self.vector(id, "i")
        }
    }

    fn repeat(&mut self, count: usize, body: &str) -> String {
        self.iterations += count + 1;
        format!("for (var i = 0u; i < {count}u; i++) {{ {body} }}\n")
    }

    /// Statements that each episode's own thread runs.
    fn alone(&mut self, statements: &str) {
        self.source += &match self.tile {
            Some(_) => format!("if (seat < SEATS) {{ let e = seat;\n{statements} }}\nworkgroupBarrier();\n"),
            None => format!("{statements}\n"),
        };
    }

    /// Statements for each `k` below `count`, which the threads of a tile share out.
    fn shared(&mut self, count: usize, body: &str) {
        self.iterations += count.div_ceil(WORKGROUP_SIZE) + 1;
        self.source += &format!(
            "for (var k = seat; k < {count}u; k += {WORKGROUP_SIZE}u) {{ {body} }}\nworkgroupBarrier();\n"
        );
    }

    /// Statements for each `i` below `count`, in any order.
    fn for_vectors(&mut self, count: usize, body: &str) {
        match self.tile.as_ref().map(|tile| tile.seats) {
            Some(seats) => {
                self.shared(count * seats, &format!("let i = k / SEATS; let e = k % SEATS; {body}"))
            }
            None => {
                let statements = self.repeat(count, body);
                self.source += &statements;
            }
        }
    }

    /// The index of the first `vec4f` of the values.
    fn store(&mut self, values: impl Iterator<Item = f32>) -> usize {
        let first = self.constants.len() / 4;
        self.constants.extend(values);
        self.constants.resize(self.constants.len().next_multiple_of(4), 0.0);
        first
    }

    /// For a node that is written an element at a time: a tile's memory held other nodes before.
    fn cleared_padding(&self, id: Id) -> String {
        let last = format!("{}u", self.blocks(id).saturating_sub(1));
        if self.network.width(id).is_multiple_of(4) {
            String::new()
        } else {
            format!("{} = vec4f(0.0);\n", self.vector(id, &last))
        }
    }

    fn node(&mut self, id: Id) {
        let node = &self.network.nodes[id.0];
        if self.tile.is_none() {
            self.source += &format!("var n{}: array<vec4f, {}>;\n", id.0, self.blocks(id));
        }
        match &node.op {
            Op::Input => self.copy(id, "observation"),
            Op::State => self.copy(id, "memory"),
            Op::Implicit(drive, guess, layer) => self.implicit(id, [*drive, *guess], layer),
            Op::Constant(values) => {
                let first = self.store(values.iter().copied());
                self.elementwise(id, &format!("constants[{first}u + i]"));
            }
            Op::Dense(input, layer) => self.dense(id, *input, layer),
            Op::Unary(op, input) => {
                self.elementwise(id, &format!("{}({})", unary(*op), self.operand(*input)))
            }
            Op::Binary(op, left, right) => {
                self.elementwise(id, &binary(*op, &self.operand(*left), &self.operand(*right)))
            }
            Op::Select(condition, if_true, if_false) => {
                let [condition, if_true, if_false] =
                    [condition, if_true, if_false].map(|id| self.operand(*id));
                self.elementwise(id, &format!("select({if_false}, {if_true}, {condition} != vec4f(0.0))"));
            }
            Op::Gather(elements) => self.gather(id, elements),
            Op::Reduce(op, input) => self.reduce(id, *op, *input),
        }
    }

    /// Whole vectors at a time, since Direct3D's FXC cannot write to a component that a variable picks.
    fn copy(&mut self, id: Id, array: &str) {
        let width = self.network.width(id);
        let whole = format!(
            "{} = vec4f({array}[4u * i], {array}[4u * i + 1u], {array}[4u * i + 2u], {array}[4u * i + 3u]);",
            self.vector(id, "i")
        );
        let mut statements = self.cleared_padding(id) + &self.repeat(width / 4, &whole);
        for index in width / 4 * 4..width {
            statements += &format!("{} = {array}[{index}];\n", self.element(id, index));
        }
        self.alone(&statements);
    }

    fn elementwise(&mut self, id: Id, expression: &str) {
        // Padding must stay finite, since a dense layer multiplies it by zero.
        let value = match self.network.width(id) {
            width if width.is_multiple_of(4) => expression.into(),
            width => {
                format!("select(vec4f(0.0), {expression}, vec4u(0u, 1u, 2u, 3u) + 4u * i < vec4u({width}u))")
            }
        };
        self.for_vectors(self.blocks(id), &format!("{} = {value};", self.vector(id, "i")));
    }

    /// Runs of whole vectors, such as an LSTM's gates, are copied as such.
    fn gather(&mut self, id: Id, elements: &[(Id, usize)]) {
        let (mut singles, mut index) = (self.cleared_padding(id), 0);
        while let Some(&(from, position)) = elements.get(index) {
            let run =
                elements[index..].iter().zip(position..).take_while(|(own, next)| **own == (from, *next));
            let vectors = if index % 4 == 0 && position % 4 == 0 { run.count() / 4 } else { 0 };
            if vectors > 0 {
                let [to, from] = [(id, index), (from, position)]
                    .map(|(id, at)| self.vector(id, &format!("{}u + i", at / 4)));
                self.for_vectors(vectors, &format!("{to} = {from};"));
            } else {
                singles += &format!("{} = {};\n", self.element(id, index), self.element(from, position));
            }
            index += (4 * vectors).max(1);
        }
        self.alone(&singles);
    }

    fn reduce(&mut self, id: Id, op: Reduce, input: Id) {
        let (result, best, x) = (self.element(id, 0), format!("best{}", id.0), self.any_element(input));
        let body = match op {
            Reduce::Sum => format!("{result} += {x};"),
            Reduce::Max => format!("if ({x} > {best} || is_nan({x})) {{ {best} = {x}; }} {result} = {best};"),
            Reduce::ArgMax => format!(
                "if (is_nan({x})) {{ {result} = {x}; break; }} if ({x} > {best}) {{ {best} = {x}; {result} = f32(i); }}"
            ),
        };
        let turns = self.repeat(self.network.width(input), &body);
        self.alone(&format!("{}var {best} = {};\n{turns}", self.cleared_padding(id), self.element(input, 0)));
    }
}

fn unary(op: Unary) -> &'static str {
    match op {
        Unary::Tanh => "fitted_tanh",
        Unary::Sigmoid => "sigmoid",
        Unary::Relu => "relu",
        Unary::Exp => "exp",
        Unary::Log => "log",
        Unary::Sqrt => "sqrt",
        Unary::Abs => "abs",
        Unary::Softplus => "softplus",
        Unary::Erf => "erf",
        Unary::RecentredTanh => "recentred_tanh",
    }
}

fn binary(op: Binary, left: &str, right: &str) -> String {
    match op {
        Binary::Add => format!("{left} + {right}"),
        Binary::Sub => format!("{left} - {right}"),
        Binary::Mul => format!("{left} * {right}"),
        Binary::Div => format!("{left} / {right}"),
        Binary::Min => format!("lower({left}, {right})"),
        Binary::Max => format!("higher({left}, {right})"),
        Binary::Greater => format!("vec4f({left} > {right})"),
    }
}
