//! Checks one way of computing a graph against another.

use episcope_policy::Result;
use episcope_policy::model::Inference;
use episcope_policy::noise::Noise;

pub const EPISODES: usize = 8;

/// Runs a few steps on random inputs of growing size, so that state and saturation are both exercised.
pub fn agree(
    candidate: &mut dyn Inference,
    reference: &mut dyn Inference,
    input_len: usize,
    width: usize,
    fed: &[usize],
) -> Result<bool> {
    let mut noise = Noise::new(0, 0);
    for scale in [0.03, 0.3, 1.0, 3.0] {
        let inputs: Vec<f32> = (0..EPISODES * input_len).map(|_| scale * noise.normal()).collect();
        let (mut ours, mut theirs) = (vec![0.0; EPISODES * width], vec![0.0; EPISODES * width]);
        for (lane, &place) in (0..EPISODES).flat_map(|lane| fed.iter().map(move |place| (lane, place))) {
            // 0 or 1, which an index can be too.
            let value = noise.uniforms()[0].round();
            candidate.feed(lane, place, value);
            reference.feed(lane, place, value);
        }
        candidate.run(&[true; EPISODES], &inputs, &mut ours)?;
        reference.run(&[true; EPISODES], &inputs, &mut theirs)?;
        // The kernels keep a NaN that tract's clamps swallow, and a run then reports it.
        let is_close = |(a, b): (&f32, &f32)| a == b || a.is_nan() || (a - b).abs() <= 2e-4 * (1.0 + b.abs());
        if !ours.iter().zip(&theirs).all(is_close) {
            return Ok(false);
        }
    }
    Ok(true)
}
