//! Noise: Threefry-2x32 (Salmon et al., 2011), keyed by the episode's seed and counted by step and
//! draw, so that a sample depends on nothing else. The shader computes the same stream.

/// The step number of draws that hold for a whole episode.
pub const WHOLE_EPISODE: u32 = u32::MAX;

/// What the noise is for. Each use counts its draws from a number of its own.
#[derive(Clone, Copy)]
pub enum Stream {
    Action = 0,
    Dynamics = 1 << 29,
    Observation = 1 << 30,
    ActionNoise = 3 << 29,
    Push = 1 << 28,
    Parameters = 3 << 28,
}

pub struct Noise<'a> {
    key: [u32; 2],
    step: u32,
    draws: u32,
    guide: &'a [f32],
}

/// Φ, which makes a uniform number of a standard normal one.
pub fn normal_share(normal: f64) -> f64 {
    0.5 * libm::erfc(-normal * std::f64::consts::FRAC_1_SQRT_2)
}

impl<'a> Noise<'a> {
    pub fn new(seed: u64, step: u32) -> Self {
        Self::of(Stream::Action, seed, step)
    }

    pub fn of(stream: Stream, seed: u64, step: u32) -> Self {
        Self { key: [seed as u32, (seed >> 32) as u32], step, draws: stream as u32, guide: &[] }
    }

    /// Its first numbers come from these standard normal ones, so that a search can move them.
    pub fn guided(self, normals: &'a [f32]) -> Self {
        Self { guide: normals, ..self }
    }

    /// A number strictly between 0 and 1.
    pub fn uniform(&mut self) -> f32 {
        match self.guide.split_off_first() {
            Some(&normal) => (normal_share(normal.into()) as f32).clamp(f32::MIN_POSITIVE, 1f32.next_down()),
            None => self.uniforms()[0],
        }
    }

    /// Two such numbers.
    pub fn uniforms(&mut self) -> [f32; 2] {
        if !self.guide.is_empty() {
            return [self.uniform(), self.uniform()];
        }
        self.draws += 1;
        threefry(self.key, [self.step, self.draws - 1])
            .map(|word| ((word >> 9) as f32 + 0.5) / (1 << 23) as f32)
    }

    pub fn normal(&mut self) -> f32 {
        if let Some(&normal) = self.guide.split_off_first() {
            return normal;
        }
        let [radius, turn] = self.uniforms();
        (-2.0 * libm::logf(radius)).sqrt() * libm::cosf(std::f32::consts::TAU * turn)
    }

    /// Both parameters must be positive and finite.
    pub fn beta(&mut self, alpha: f32, beta: f32) -> f32 {
        // In logarithms, because small parameters give variates that underflow.
        let (a, b) = (self.log_gamma_variate(alpha), self.log_gamma_variate(beta));
        1.0 / (1.0 + libm::expf(b - a))
    }

    /// Marsaglia and Tsang's method, which rejects under 5% of its attempts.
    fn log_gamma_variate(&mut self, shape: f32) -> f32 {
        let d = if shape < 1.0 { shape + 1.0 } else { shape } - 1.0 / 3.0;
        for _ in 0..16 {
            let normal = self.normal();
            let [accept, shrink] = self.uniforms();
            let root = 1.0 + normal / (9.0 * d).sqrt();
            let v = root * root * root;
            if v > 0.0 && libm::logf(accept) < 0.5 * normal * normal + d * (1.0 - v + libm::logf(v)) {
                return libm::logf(d * v) + if shape < 1.0 { libm::logf(shrink) / shape } else { 0.0 };
            }
        }
        libm::logf(d)
    }
}

fn threefry(key: [u32; 2], counter: [u32; 2]) -> [u32; 2] {
    const ROTATIONS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let keys = [key[0], key[1], key[0] ^ key[1] ^ 0x1bd1_1bda];
    let (mut a, mut b) = (counter[0].wrapping_add(keys[0]), counter[1].wrapping_add(keys[1]));
    for group in 0..5 {
        for rotation in ROTATIONS[group % 2] {
            a = a.wrapping_add(b);
            b = b.rotate_left(rotation) ^ a;
        }
        a = a.wrapping_add(keys[(group + 1) % 3]);
        b = b.wrapping_add(keys[(group + 2) % 3]).wrapping_add(group as u32 + 1);
    }
    [a, b]
}

#[cfg(test)]
mod tests {
    use super::threefry;

    #[test]
    fn matches_the_known_answers_of_random123() {
        assert_eq!(threefry([0, 0], [0, 0]), [0x6b20_0159, 0x99ba_4efe]);
        assert_eq!(threefry([u32::MAX; 2], [u32::MAX; 2]), [0x1cb9_96fc, 0xbb00_2be7]);
        assert_eq!(
            threefry([0x1319_8a2e, 0x0370_7344], [0x243f_6a88, 0x85a3_08d3]),
            [0xc492_3a9c, 0x483d_f7a0]
        );
    }
}
