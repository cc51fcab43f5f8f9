//! Products with weight matrices. Every read of a weight is a `vec4f`: four outputs' weights for one input.

use episcope_policy::network::{Id, Implicit, Linear};

use super::{Generator, WORKGROUP_SIZE, unary};

const USUAL_SWEEPS: usize = 16;

impl Generator<'_> {
    /// `place` gives the block of outputs and the input of each vector in turn.
    fn store_weights(&mut self, input: Id, layer: &Linear, place: impl Fn(usize) -> (usize, usize)) -> usize {
        let (inputs, outputs) = (self.network.width(input), layer.bias.len());
        let weight = |index: usize| {
            let (block, column) = place(index / 4);
            let row = 4 * block + index % 4;
            if row < outputs && column < inputs { layer.weights[row * inputs + column] } else { 0.0 }
        };
        self.store((0..inputs.next_multiple_of(4) * outputs.next_multiple_of(4)).map(weight))
    }

    /// Statements that add block `i` of the layer's product with `input` to `sum`. All threads read the same
    /// address at once, and the next follows it in memory.
    fn product(&mut self, input: Id, layer: &Linear) -> String {
        let columns = 4 * self.blocks(input);
        let weights = self.store_weights(input, layer, |index| (index / columns, index % columns));
        format!(
            "
        for (var j = 0u; j < {}u; j++) {{
            let x = {};
            let w = {weights}u + i * {columns}u + j * 4u;
            sum += constants[w] * x.x + constants[w + 1u] * x.y + constants[w + 2u] * x.z + constants[w + 3u] * x.w;
        }}",
            columns / 4,
            self.vector(input, "j")
        )
    }

    pub(super) fn dense(&mut self, id: Id, input: Id, layer: &Linear) {
        let (biases, blocks) = (self.store(layer.bias.iter().copied()), self.blocks(id));
        if let Some(seats) = self.tile.as_ref().map(|tile| tile.seats) {
            return self.tiled_dense(id, input, layer, biases, seats);
        }
        let product = self.product(input, layer);
        self.iterations += blocks * (self.blocks(input) + 1);
        self.for_vectors(
            blocks,
            &format!("var sum = constants[{biases}u + i]; {product} {} = sum;", self.vector(id, "i")),
        );
    }

    /// A thread computes one block of outputs for several episodes, in registers, so each weight that it reads
    /// serves them all. Neighbouring threads read neighbouring weights. The sums are in [`Self::product`]'s order.
    fn tiled_dense(&mut self, id: Id, input: Id, layer: &Linear, biases: usize, seats: usize) {
        let (blocks, turns) = (self.blocks(id), self.blocks(input));
        let weights = self.store_weights(input, layer, |index| (index % blocks, index / blocks));
        // A narrow layer would leave threads idle, so they also share out the episodes.
        let groups = (1 << (WORKGROUP_SIZE / blocks).max(1).ilog2()).min(seats);
        let each =
            |statement: &dyn Fn(usize) -> String| (0..seats / groups).map(statement).collect::<String>();
        let (x, y) = (self.vector(input, "j"), self.vector(id, "i"));
        let start = each(&|seat| format!("var sum{seat} = bias; "));
        let add = each(&|seat| {
            format!(
                "{{ let e = first + {seat}u; let x = {x}; sum{seat} += a * x.x + b * x.y + c * x.z + d * x.w; }}\n"
            )
        });
        let keep = each(&|seat| format!("{{ let e = first + {seat}u; {y} = sum{seat}; }}\n"));
        let body = format!(
            "
        let i = k % {blocks}u;
        let first = k / {blocks}u * {}u;
        let bias = constants[{biases}u + i];
        {start}
        for (var j = 0u; j < {turns}u; j++) {{
            let w = {weights}u + j * 4u * {blocks}u + i;
            let a = constants[w];
            let b = constants[w + {blocks}u];
            let c = constants[w + 2u * {blocks}u];
            let d = constants[w + 3u * {blocks}u];
            {add}
        }}
        {keep}",
            seats / groups
        );
        self.iterations += (blocks * groups).div_ceil(WORKGROUP_SIZE) * (turns + 1);
        self.shared(blocks * groups, &body);
    }

    /// Its sweeps differ in number between episodes, so it is never in a tile.
    pub(super) fn implicit(&mut self, id: Id, [drive, guess]: [Id; 2], layer: &Implicit) {
        let blocks = self.blocks(id);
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
        let template = include_str!("../wgsl/implicit.wgsl").to_owned();
        self.source += &blanks.iter().fold(template, |text, (blank, value)| text.replace(blank, value));
        let turns_per_sweep = blocks * (blocks + 2) + 2;
        self.iterations += USUAL_SWEEPS * turns_per_sweep;
        self.spare_iterations += (Implicit::MOST_SWEEPS - USUAL_SWEEPS) * turns_per_sweep;
    }
}
