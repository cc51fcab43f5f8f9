//! The generator behind `numpy.random.default_rng(seed)`, which Gymnasium's `reset(seed)` builds.

use std::sync::LazyLock;

use episcope_core::noise::normal_share;

/// PCG64, whose state a shader can carry on from.
#[derive(Clone, Debug)]
struct Pcg64 {
    state: u128,
    increment: u128,
}

impl Pcg64 {
    const MULTIPLIER: u128 = 0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645;

    fn new(seed: u128, stream: u128) -> Self {
        let increment = stream << 1 | 1;
        let mut generator = Self { state: seed.wrapping_add(increment), increment };
        generator.next_u64();
        generator
    }

    #[inline]
    fn next_u64(&mut self) -> u64 {
        self.state = self.state.wrapping_mul(Self::MULTIPLIER).wrapping_add(self.increment);
        ((self.state >> 64) as u64 ^ self.state as u64).rotate_right((self.state >> 122) as u32)
    }
}

#[derive(Clone, Debug)]
pub struct NumpyRng {
    words: Pcg64,
    /// The high half of a word whose low half made an integer.
    spare: Option<u32>,
    /// Standard normal numbers that stand in for the next draws, the last first.
    guide: Vec<f32>,
}

impl NumpyRng {
    pub fn new(seed: u64) -> Self {
        let [a, b, c, d] = seed_sequence(seed).map(u128::from);
        Self { words: Pcg64::new(a << 64 | b, c << 64 | d), spare: None, guide: Vec::new() }
    }

    /// Its first real numbers come from these standard normal ones, through Φ where they are to be uniform.
    pub fn guided(seed: u64, normals: &[f32]) -> Self {
        Self { guide: normals.iter().rev().copied().collect(), ..Self::new(seed) }
    }

    /// As `rng.wgsl` keeps it.
    pub(crate) fn shader_words(&self) -> Vec<u32> {
        let limbs = |number: u128| [0, 32, 64, 96].map(|shift| (number >> shift) as u32);
        let spare = [self.spare.is_some().into(), self.spare.unwrap_or(0)];
        [&limbs(self.words.state)[..], &limbs(self.words.increment), &spare].concat()
    }

    /// Uniform from 0 up to 1.
    pub fn random(&mut self) -> f64 {
        if let Some(normal) = self.guide.pop() {
            return normal_share(normal.into()).min(1f64.next_down());
        }
        (self.words.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.random()
    }

    /// From `low` up to but without `high`, by Lemire's method. A single choice draws nothing.
    pub fn integer(&mut self, low: i32, high: i32) -> i32 {
        let count = high.abs_diff(low);
        if count <= 1 {
            return low;
        }
        loop {
            let bits = self.spare.take().unwrap_or_else(|| {
                let word = self.words.next_u64();
                self.spare = Some((word >> 32) as u32);
                word as u32
            });
            let product = u64::from(bits) * u64::from(count);
            if product as u32 >= count.wrapping_neg() % count {
                return low.wrapping_add_unsigned((product >> 32) as u32);
            }
        }
    }

    /// By the ziggurat method, using the bits of each word as NumPy does, so that the streams stay in step.
    pub fn standard_normal(&mut self) -> f64 {
        if let Some(normal) = self.guide.pop() {
            return normal.into();
        }
        let widths = &*LAYER_WIDTHS;
        loop {
            let word = self.words.next_u64();
            let (layer, fraction) = (word as u8 as usize, word >> 9 & ((1 << 52) - 1));
            let size = fraction as f64 / (1u64 << 52) as f64 * widths[layer];
            let signed = |size: f64, bits: u64| if bits >> 8 & 1 == 1 { -size } else { size };
            let covered = match layer {
                0 => TAIL_START,
                1 => 0.0,
                _ => widths[layer - 1],
            };
            if size < covered {
                return signed(size, word);
            }
            if layer == 0 {
                return signed(self.tail(), fraction);
            }
            let (top, bottom) = (bell(covered), bell(widths[layer]));
            if (top - bottom) * self.random() + bottom < bell(size) {
                return signed(size, word);
            }
        }
    }

    fn tail(&mut self) -> f64 {
        loop {
            let [beyond, height] = [TAIL_START, 1.0].map(|rate| -libm::log1p(-self.random()) / rate);
            if 2.0 * height > beyond * beyond {
                return TAIL_START + beyond;
            }
        }
    }
}

const TAIL_START: f64 = 3.654_152_885_361_009;
const LAYER_AREA: f64 = 0.004_928_673_233_974_655;

fn bell(x: f64) -> f64 {
    libm::exp(-0.5 * x * x)
}

/// Of 256 layers with equal areas: the base, which holds the tail, and then the others from the top down.
/// They are within 10⁻¹⁴ of NumPy's table.
static LAYER_WIDTHS: LazyLock<[f64; 256]> = LazyLock::new(|| {
    let mut widths = [TAIL_START; 256];
    widths[0] = LAYER_AREA / bell(TAIL_START);
    for layer in (1..255).rev() {
        let below = widths[layer + 1];
        widths[layer] = (-2.0 * libm::log(LAYER_AREA / below + bell(below))).sqrt();
    }
    widths
});

/// `SeedSequence(seed).generate_state(4, uint64)`.
fn seed_sequence(seed: u64) -> [u64; 4] {
    let mut hash = running_hash(0x43b0_d7e5, 0x931e_8875);
    let mut pool = [seed as u32, (seed >> 32) as u32, 0, 0].map(&mut hash);
    for source in 0..4 {
        for target in (0..4).filter(|&target| target != source) {
            let mixed = pool[target]
                .wrapping_mul(0xca01_f9dd)
                .wrapping_sub(hash(pool[source]).wrapping_mul(0x4973_f715));
            pool[target] = fold(mixed);
        }
    }
    let mut hash = running_hash(0x8b51_f9dd, 0x58f3_8ded);
    [0, 2, 0, 2].map(|index| u64::from(hash(pool[index])) | u64::from(hash(pool[index + 1])) << 32)
}

fn running_hash(mut key: u32, multiplier: u32) -> impl FnMut(u32) -> u32 {
    move |word| {
        let keyed = word ^ key;
        key = key.wrapping_mul(multiplier);
        fold(keyed.wrapping_mul(key))
    }
}

fn fold(word: u32) -> u32 {
    word ^ word >> 16
}
