// The stream of `episcope_core::noise`.

var<private> noise_key: vec2u;
// The step, and the draws made in it.
var<private> noise_counter: vec2u;

const WHOLE_EPISODE = 0xffffffffu;

fn threefry_round(words: vec2u, rotation: u32) -> vec2u {
    let sum = words.x + words.y;
    return vec2u(sum, ((words.y << rotation) | (words.y >> (32u - rotation))) ^ sum);
}

fn uniforms() -> vec2f {
    var keys = vec3u(noise_key, noise_key.x ^ noise_key.y ^ 0x1bd11bdau);
    var words = noise_counter + noise_key;
    noise_counter.y++;
    for (var group = 1u; group <= 5u; group++) {
        let by = select(vec4u(17u, 29u, 16u, 24u), vec4u(13u, 15u, 26u, 6u), group % 2u == 1u);
        words = threefry_round(threefry_round(threefry_round(threefry_round(words, by.x), by.y), by.z), by.w);
        keys = keys.yzx;
        words += vec2u(keys.x, keys.y + group);
    }
    return (vec2f(words >> vec2u(9u)) + 0.5) / 8388608.0;
}

fn normal() -> f32 {
    let drawn = uniforms();
    return sqrt(max(-2.0 * log(drawn.x), 0.0)) * cosine(6.283185307 * drawn.y);
}

fn log_gamma_variate(shape: f32) -> f32 {
    let d = select(shape, shape + 1.0, shape < 1.0) - 1.0 / 3.0;
    for (var attempt = 0; attempt < 16; attempt++) {
        let x = normal();
        let drawn = uniforms();
        let root = 1.0 + x / sqrt(9.0 * d);
        let v = root * root * root;
        if (v > 0.0 && log(drawn.x) < 0.5 * x * x + d * (1.0 - v + log(v))) {
            return log(d * v) + select(0.0, log(drawn.y) / shape, shape < 1.0);
        }
    }
    return log(d);
}

fn beta_variate(alpha: f32, beta: f32) -> f32 {
    let a = log_gamma_variate(alpha);
    let b = log_gamma_variate(beta);
    return 1.0 / (1.0 + exp(min(b - a, 80.0)));
}
