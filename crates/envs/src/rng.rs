//! The generator behind `numpy.random.default_rng(seed)`, which Gymnasium's `reset(seed)` builds.

use rand_pcg::Pcg64;
use rand_pcg::rand_core::Rng;

pub struct NumpyRng(Pcg64);

impl NumpyRng {
    pub fn new(seed: u64) -> Self {
        let [a, b, c, d] = seed_sequence(seed).map(u128::from);
        Self(Pcg64::new(a << 64 | b, c << 64 | d))
    }

    /// Uniform from 0 up to 1.
    pub fn random(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.random()
    }
}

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
