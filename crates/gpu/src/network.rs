//! A [`Network`] as WGSL. Each node is an array of `vec4f`, padded with zeros.

use episcope_policy::network::{Binary, Id, Implicit, Linear, Network, Op, Reduce, Unary};

const USUAL_SWEEPS: usize = 16;

pub struct Generated {
    /// `fn network()`, from `observation` to `output`, which also advances `memory`.
    pub source: String,
    /// Turns of all its loops in one call.
    pub iterations: usize,
    /// Further turns that a slow solve may take.
    pub spare_iterations: usize,
}

/// Appends the weights to `constants`, the shader's one read-only buffer.
pub fn generate(network: &Network, constants: &mut Vec<f32>) -> Generated {
    let mut generator = Generator {
        network,
        constants,
        source: "fn network() {\n".into(),
        iterations: 0,
        spare_iterations: 0,
    };
    for index in 0..network.nodes.len() {
        generator.node(Id(index));
    }
    let output = network.output;
    generator.repeat(network.width(output), &format!("output[i] = {};", any_element(output)));
    if let Some(next) = network.next_state {
        generator.repeat(network.width(next), &format!("memory[i] = {};", any_element(next)));
    }
    Generated {
        source: generator.source + "}\n",
        iterations: generator.iterations,
        spare_iterations: generator.spare_iterations,
    }
}

struct Generator<'a> {
    network: &'a Network,
    constants: &'a mut Vec<f32>,
    source: String,
    iterations: usize,
    spare_iterations: usize,
}

fn element(id: Id, index: usize) -> String {
    format!("n{}[{}][{}]", id.0, index / 4, index % 4)
}

/// Element `i`, inside a loop.
fn any_element(id: Id) -> String {
    format!("n{}[i / 4u][i % 4u]", id.0)
}

impl Generator<'_> {
    fn line(&mut self, line: &str) {
        self.source += &format!("    {line}\n");
    }

    fn repeat(&mut self, count: usize, body: &str) {
        self.iterations += count + 1;
        self.line(&format!("for (var i = 0u; i < {count}u; i++) {{ {body} }}"));
    }

    /// The index of the first `vec4f` of the values.
    fn store(&mut self, values: impl Iterator<Item = f32>) -> usize {
        let first = self.constants.len() / 4;
        self.constants.extend(values);
        self.constants.resize(self.constants.len().next_multiple_of(4), 0.0);
        first
    }

    /// Vector `i` of an operand, or its only value repeated.
    fn operand(&self, id: Id) -> String {
        if self.network.width(id) == 1 {
            format!("vec4f({})", element(id, 0))
        } else {
            format!("n{}[i]", id.0)
        }
    }

    fn node(&mut self, id: Id) {
        let node = &self.network.nodes[id.0];
        self.line(&format!("var n{}: array<vec4f, {}>;", id.0, node.width.div_ceil(4)));
        match &node.op {
            Op::Input => self.repeat(node.width, &format!("{} = observation[i];", any_element(id))),
            Op::State => self.repeat(node.width, &format!("{} = memory[i];", any_element(id))),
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
            Op::Gather(elements) => {
                for (index, &(from, position)) in elements.iter().enumerate() {
                    self.line(&format!("{} = {};", element(id, index), element(from, position)));
                }
            }
            Op::Reduce(op, input) => self.reduce(id, *op, *input),
        }
    }

    fn elementwise(&mut self, id: Id, expression: &str) {
        let width = self.network.width(id);
        self.repeat(width.div_ceil(4), &format!("n{}[i] = {expression};", id.0));
        // Padding must stay finite, since a dense layer multiplies it by zero.
        for index in width..width.next_multiple_of(4) {
            self.line(&format!("{} = 0.0;", element(id, index)));
        }
    }

    /// Statements that add block `i` of the layer's product with `input` to `sum`.
    fn product(&mut self, input: Id, layer: &Linear) -> String {
        let (inputs, outputs) = (self.network.width(input), layer.bias.len());
        let (columns, blocks) = (inputs.next_multiple_of(4), outputs.div_ceil(4));
        let weight = |index: usize| {
            let (row, column) = (index / (4 * columns) * 4 + index % 4, index / 4 % columns);
            if row < outputs && column < inputs { layer.weights[row * inputs + column] } else { 0.0 }
        };

        let weights = self.store((0..blocks * columns * 4).map(weight));
        format!(
            "
        for (var j = 0u; j < {}u; j++) {{
            let x = n{}[j];
            let w = {weights}u + i * {columns}u + j * 4u;
            sum += constants[w] * x.x + constants[w + 1u] * x.y + constants[w + 2u] * x.z + constants[w + 3u] * x.w;
        }}",
            columns / 4,
            input.0
        )
    }

    fn dense(&mut self, id: Id, input: Id, layer: &Linear) {
        let (biases, blocks) = (self.store(layer.bias.iter().copied()), layer.bias.len().div_ceil(4));
        let product = self.product(input, layer);
        self.iterations += blocks * (self.network.width(input).div_ceil(4) + 1);
        self.repeat(blocks, &format!("var sum = constants[{biases}u + i]; {product} n{}[i] = sum;", id.0));
    }

    fn implicit(&mut self, id: Id, [drive, guess]: [Id; 2], layer: &Implicit) {
        let blocks = self.network.width(id).div_ceil(4);

        let blanks = [
            ("$Z", format!("n{}", id.0)),
            ("$DRIVE", format!("n{}", drive.0)),
            ("$GUESS", format!("n{}", guess.0)),
            ("$BLOCKS", format!("{blocks}u")),
            ("$PRODUCT", self.product(id, &layer.feedback)),
            ("$ACTIVATION", unary(layer.activation.function()).into()),
            ("$TOLERANCE", format!("{:e}f", Implicit::TOLERANCE)),
            ("$SMALLEST", format!("{:e}f", Implicit::SMALLEST)),
            ("$LARGEST", format!("{:e}f", Implicit::LARGEST)),
            ("$MOST_SWEEPS", format!("{}u", Implicit::MOST_SWEEPS)),
            ("$PATIENCE", format!("{}u", Implicit::PATIENCE.0)),
            ("$SHRINKAGE", format!("{:e}f", Implicit::PATIENCE.1)),
        ];
        let template = include_str!("wgsl/implicit.wgsl").to_owned();
        self.source += &blanks.iter().fold(template, |text, (blank, value)| text.replace(blank, value));
        let turns_per_sweep = blocks * (blocks + 2) + 2;
        self.iterations += USUAL_SWEEPS * turns_per_sweep;
        self.spare_iterations += (Implicit::MOST_SWEEPS - USUAL_SWEEPS) * turns_per_sweep;
    }

    fn reduce(&mut self, id: Id, op: Reduce, input: Id) {
        let (result, best, x) = (element(id, 0), format!("best{}", id.0), any_element(input));
        self.line(&format!("var {best} = {};", element(input, 0)));
        let body = match op {
            Reduce::Sum => format!("{result} += {x};"),
            Reduce::Max => format!("if ({x} > {best} || is_nan({x})) {{ {best} = {x}; }} {result} = {best};"),
            Reduce::ArgMax => format!(
                "if (is_nan({x})) {{ {result} = {x}; break; }} if ({x} > {best}) {{ {best} = {x}; {result} = f32(i); }}"
            ),
        };
        self.repeat(self.network.width(input), &body);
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
