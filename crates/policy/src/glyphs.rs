//! The first layers of a NetHack agent: glyphs are embedded, and convolved over the whole map and around the hero.
//! The small form takes over from their features.

use std::rc::Rc;

use episcope_core::policy::Arithmetic;

use crate::kernel::Kernel;
use crate::kernel::convolution::add_products;
use crate::model::{Graph, Inference, Model};
use crate::network::Network;
use crate::weights::Weights;
use crate::{Result, refusal};

pub const ROWS: usize = 21;
pub const COLUMNS: usize = 79;
const MOST_CHANNELS: usize = 256;
const MOST_LAYERS: usize = 16;

/// Of 3 × 3 cells, padded with zeros and followed by an ELU.
struct Convolution {
    /// By column and row of the kernel, then input channel, then output channel.
    weights: Vec<f32>,
    bias: Vec<f32>,
}

struct Tower {
    columns: usize,
    rows: usize,
    layers: Vec<Convolution>,
}

/// Its input is the map row by row, and then the hero's statistics, which start with column and row.
pub struct Encoder {
    embeddings: Vec<f32>,
    channels: usize,
    statistics: usize,
    crop: Tower,
    map: Tower,
}

impl Tower {
    fn read(
        weights: &mut Weights,
        module: &str,
        mut inputs: usize,
        (columns, rows): (usize, usize),
    ) -> Result<Self> {
        let (names, mut layers) = (weights.layers(module)?, Vec::new());
        if !(1..=MOST_LAYERS).contains(&names.len()) {
            return Err(refusal!("'{module}' does not have from 1 to {MOST_LAYERS} convolutions"));
        }
        for name in names {
            let (weight, bias) = (format!("{name}.weight"), format!("{name}.bias"));
            let outputs = match (weights.shape(&weight), weights.shape(&bias)) {
                (Some(&[outputs @ 1..=MOST_CHANNELS, own, 3, 3]), Some(biases))
                    if own == inputs && biases == [outputs] =>
                {
                    outputs
                }
                _ => return Err(refusal!("'{name}' is not a 3 × 3 convolution of {inputs} channels")),
            };
            let saved = weights.take(&weight)?;
            let at = |index: usize| {
                let (place, input, output) =
                    (index / (inputs * outputs), index / outputs % inputs, index % outputs);
                saved[(output * inputs + input) * 9 + place]
            };
            layers.push(Convolution {
                weights: (0..saved.len()).map(at).collect(),
                bias: weights.take(&bias)?,
            });
            inputs = outputs;
        }
        Ok(Self { columns, rows, layers })
    }

    fn cells(&self) -> usize {
        self.columns * self.rows
    }

    fn features(&self) -> usize {
        self.cells() * self.layers.last().map_or(0, |layer| layer.bias.len())
    }

    /// The cells about one, each with its place in the kernel. Cells are numbered column by column.
    fn around(&self, cell: usize) -> impl Iterator<Item = (usize, usize)> {
        (0..9).filter_map(move |place| {
            let column =
                (cell / self.rows + place / 3).checked_sub(1).filter(|column| *column < self.columns)?;
            let row = (cell % self.rows + place % 3).checked_sub(1).filter(|row| *row < self.rows)?;
            Some((place, column * self.rows + row))
        })
    }
}

impl Encoder {
    /// `prefix` starts the name of each tensor.
    pub fn read(weights: &mut Weights, prefix: &str, statistics: usize) -> Result<Self> {
        let key = |name: &str| format!("{prefix}{name}");
        let (
            Some(&[(1..), channels @ 1..=MOST_CHANNELS]),
            Some(&[rows @ 1..=ROWS, columns @ 1..=COLUMNS]),
            2..,
        ) = (weights.shape(&key("embed.weight")), weights.shape(&key("crop.width_grid")), statistics)
        else {
            return Err(refusal!("its embedding, its crop or its statistics do not have the usual shapes"));
        };
        weights.discard(&key("crop."));
        Ok(Self {
            embeddings: weights.take(&key("embed.weight"))?,
            channels,
            statistics,
            crop: Tower::read(weights, &key("extract_crop_representation"), channels, (columns, rows))?,
            map: Tower::read(weights, &key("extract_representation"), channels, (COLUMNS, ROWS))?,
        })
    }

    /// The statistics as they are, then the crop's features, then the map's.
    pub fn features(&self) -> usize {
        self.statistics + self.crop.features() + self.map.features()
    }

    fn input_len(&self) -> usize {
        ROWS * COLUMNS + self.statistics
    }

    fn encode(&self, input: &[f32], [crop, map]: &mut [View; 2], features: &mut [f32]) -> Result<()> {
        let (glyphs, statistics) = input.split_at(ROWS * COLUMNS);
        let (own, rest) = features.split_at_mut(self.statistics);
        let (near, whole) = rest.split_at_mut(self.crop.features());
        own.copy_from_slice(statistics);
        // The crop reaches one cell farther to the left and up than an odd size suggests, and is 0 beyond the map.
        let Tower { columns, rows, .. } = self.crop;
        let cropped = |cell: usize| {
            let column =
                (statistics[0] as usize).saturating_add(cell / rows).checked_sub(columns.div_ceil(2))?;
            let row = (statistics[1] as usize).saturating_add(cell % rows).checked_sub(rows.div_ceil(2))?;
            (column < COLUMNS && row < ROWS).then(|| glyphs[row * COLUMNS + column])
        };
        crop.update(self, &self.crop, &|cell| cropped(cell).unwrap_or(0.0), near)?;
        map.update(self, &self.map, &|cell| glyphs[cell % ROWS * COLUMNS + cell / ROWS], whole)
    }
}

/// What a tower last computed in one lane. Few glyphs change in a step, so only the cells within their reach are
/// computed again, which gives the same bits as computing all.
struct View {
    glyphs: Vec<f32>,
    /// The embeddings, and each layer's output, cell by cell.
    levels: Vec<Vec<f32>>,
}

impl View {
    fn of(encoder: &Encoder, tower: &Tower) -> Self {
        let widths =
            std::iter::once(encoder.channels).chain(tower.layers.iter().map(|layer| layer.bias.len()));
        Self {
            glyphs: vec![f32::NAN; tower.cells()],
            levels: widths.map(|width| vec![0.0; width * tower.cells()]).collect(),
        }
    }

    fn update(
        &mut self,
        encoder: &Encoder,
        tower: &Tower,
        glyph_at: &dyn Fn(usize) -> f32,
        features: &mut [f32],
    ) -> Result<()> {
        let (cells, mut inputs) = (tower.cells(), encoder.channels);
        let known = 0.0..(encoder.embeddings.len() / inputs) as f32;
        if let Some(glyph) = (0..cells).map(glyph_at).find(|glyph| !known.contains(glyph)) {
            return Err(refusal!("the agent has no embedding for the glyph {glyph}"));
        }
        let mut changed: Vec<usize> =
            (0..cells).filter(|&cell| glyph_at(cell) != self.glyphs[cell]).collect();
        for &cell in &changed {
            self.glyphs[cell] = glyph_at(cell);
            let embedding = &encoder.embeddings[self.glyphs[cell] as usize * inputs..][..inputs];
            self.levels[0][cell * inputs..][..inputs].copy_from_slice(embedding);
        }
        for (level, layer) in tower.layers.iter().enumerate() {
            let mut is_reached = vec![false; cells];
            changed.iter().flat_map(|&cell| tower.around(cell)).for_each(|(_, cell)| is_reached[cell] = true);
            changed = (0..cells).filter(|&cell| is_reached[cell]).collect();
            let ((below, above), outputs) = (self.levels.split_at_mut(level + 1), layer.bias.len());
            for &cell in &changed {
                let sums = &mut above[0][cell * outputs..][..outputs];
                sums.copy_from_slice(&layer.bias);
                for (place, other) in tower.around(cell) {
                    add_products(
                        sums,
                        &below[level][other * inputs..][..inputs],
                        &layer.weights[place * inputs * outputs..],
                    );
                }
                sums.iter_mut().filter(|sum| **sum < 0.0).for_each(|sum| *sum = libm::expm1f(*sum));
            }
            inputs = outputs;
        }
        for (cell, values) in self.levels[tower.layers.len()].chunks_exact(inputs).enumerate() {
            values.iter().enumerate().for_each(|(channel, value)| features[channel * cells + cell] = *value);
        }
        Ok(())
    }
}

/// A graph whose small form reads the features of an encoder.
pub struct Encoded {
    encoder: Rc<Encoder>,
    rest: Box<dyn Graph>,
}

impl Encoded {
    pub fn inference(
        &self,
        outputs: &[usize],
        lanes: usize,
        arithmetic: Arithmetic,
    ) -> Result<Box<dyn Inference>> {
        Ok(Box::new(Running {
            encoder: self.encoder.clone(),
            views: (0..lanes).map(|_| None).collect(),
            features: vec![0.0; lanes * self.encoder.features()],
            rest: Kernel::with_arithmetic(Rc::new(self.rest.network(outputs)?), lanes, arithmetic),
        }))
    }
}

impl Graph for Encoded {
    fn network(&self, _: &[usize]) -> Result<Network> {
        Err(refusal!("it is convolutional"))
    }

    fn encoded(&self) -> Option<&Encoded> {
        Some(self)
    }

    fn packed(&self) -> Result<episcope_saved::packed::Weights> {
        self.rest.packed()
    }
}

struct Running {
    encoder: Rc<Encoder>,
    /// Made when a lane is first used.
    views: Vec<Option<[View; 2]>>,
    features: Vec<f32>,
    rest: Kernel,
}

impl Inference for Running {
    fn reset(&mut self, lane: usize) {
        self.rest.reset(lane);
    }

    fn run(&mut self, active: &[bool], inputs: &[f32], outputs: &mut [f32]) -> Result<()> {
        let encoder = &*self.encoder;
        let (input_len, features_len) = (encoder.input_len(), encoder.features());
        for lane in (0..active.len()).filter(|&lane| active[lane]) {
            let views = self.views[lane]
                .get_or_insert_with(|| [&encoder.crop, &encoder.map].map(|tower| View::of(encoder, tower)));
            let features = &mut self.features[lane * features_len..][..features_len];
            encoder.encode(&inputs[lane * input_len..][..input_len], views, features)?;
        }
        self.rest.run(active, &self.features, outputs)
    }
}

impl Model {
    /// Puts an encoder before a model that takes its features.
    pub fn behind_glyphs(self, encoder: Encoder) -> Self {
        let input_len = encoder.input_len();
        Self { input_len, graph: Box::new(Encoded { encoder: Rc::new(encoder), rest: self.graph }), ..self }
    }
}
