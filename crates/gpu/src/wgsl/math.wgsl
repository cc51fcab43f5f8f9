// WGSL's own sin, cos and tanh are too coarse or overflow, and its min and max may drop NaN.

fn is_nan(x: f32) -> bool {
    return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u;
}

fn is_finite(x: f32) -> bool {
    return (bitcast<u32>(x) & 0x7fffffffu) < 0x7f800000u;
}

fn nan_lanes(x: vec4f) -> vec4<bool> {
    return (bitcast<vec4u>(x) & vec4u(0x7fffffffu)) > vec4u(0x7f800000u);
}

fn lower(a: vec4f, b: vec4f) -> vec4f {
    return select(select(min(a, b), a, nan_lanes(a)), b, nan_lanes(b));
}

fn higher(a: vec4f, b: vec4f) -> vec4f {
    return select(select(max(a, b), a, nan_lanes(a)), b, nan_lanes(b));
}

fn relu(x: vec4f) -> vec4f {
    return select(max(x, vec4f(0.0)), x, nan_lanes(x));
}

fn fitted_tanh(unbounded: vec4f) -> vec4f {
    let x = clamp(unbounded, vec4f(-TANH_RANGE), vec4f(TANH_RANGE));
    let z = x * x;
    let numerator = (((z * TANH_P.w + TANH_P.z) * z + TANH_P.y) * z + TANH_P.x) * z + 1.0;
    let denominator = (((z * TANH_Q.w + TANH_Q.z) * z + TANH_Q.y) * z + TANH_Q.x) * z + 1.0;
    return select(clamp(x * numerator / denominator, vec4f(-1.0), vec4f(1.0)), unbounded, nan_lanes(unbounded));
}

fn recentred_tanh(x: vec4f) -> vec4f {
    return 2.0 * fitted_tanh(x) - x;
}

fn sigmoid(x: vec4f) -> vec4f {
    return fitted_tanh(x * 0.5) * 0.5 + 0.5;
}

fn softplus(x: vec4f) -> vec4f {
    let small = exp(-abs(x));
    return relu(x) + select(log(1.0 + small), small * (1.0 - 0.5 * small), small < vec4f(1e-3));
}

// Abramowitz and Stegun, formula 7.1.26.
fn erf(x: vec4f) -> vec4f {
    let t = 1.0 / (1.0 + 0.3275911 * abs(x));
    let series = ((((1.061405429 * t - 1.453152027) * t + 1.421413741) * t - 0.284496736) * t + 0.254829592) * t;
    return sign(x) * (1.0 - series * exp(-x * x));
}

// The sine of x plus some quarter turns. π/2 is taken away in three parts, of which the first two are exact.
fn shifted_sine(x: f32, quarters: i32) -> f32 {
    let turns = round(x * 0.6366197724);
    let r = ((x - turns * 1.5703125) - turns * 4.837512969970703e-4) - turns * 7.549789954891886e-8;
    let z = r * r;
    let odd = r + r * z * (-1.0 / 6.0 + z * (1.0 / 120.0 + z * (-1.0 / 5040.0 + z / 362880.0)));
    let even = 1.0 + z * (-0.5 + z * (1.0 / 24.0 + z * (-1.0 / 720.0 + z * (1.0 / 40320.0 - z / 3628800.0))));
    let quadrant = i32(turns) + quarters;
    let value = select(odd, even, (quadrant & 1) != 0);
    return select(value, -value, (quadrant & 2) != 0);
}

fn sine(x: f32) -> f32 {
    return shifted_sine(x, 0);
}

fn cosine(x: f32) -> f32 {
    return shifted_sine(x, 1);
}
