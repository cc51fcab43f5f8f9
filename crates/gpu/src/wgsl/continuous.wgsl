// `episcope_policy::head` for continuous actions. `act` returns RUNNING, or why there is no action.

// The episode's matrix is drawn again at each step, which is cheaper than keeping it.
fn state_dependent_noise(component: u32) -> f32 {
    var sum = 0.0;
    for (var i = ACTION_LEN; i < OUTPUT_LEN; i++) {
        let entry = (i - ACTION_LEN) * ACTION_LEN + component;
        noise_counter = vec2u(WHOLE_EPISODE, entry);
        sum += output[i] * (constant(NOISE_SCALES + entry) * normal());
    }
    return sum;
}

// A mixture's part is drawn even for a greedy action.
fn mixed(component: u32, stochastic: bool) -> f32 {
    let block = PARTS * ACTION_LEN;
    var total = 0.0;
    for (var at = component; at < block; at += ACTION_LEN) { total += output[2u * block + at]; }
    var left = uniforms().x * total;
    var chosen = component;
    for (var at = component; at < block && left >= 0.0; at += ACTION_LEN) {
        chosen = at;
        left -= output[2u * block + at];
    }
    if (stochastic) { return output[chosen] + output[block + chosen] * normal(); }
    return output[chosen];
}

fn act(stochastic: bool) -> u32 {
    for (var i = 0u; i < ACTION_LEN; i++) {
        var value = output[i];
        let second = output[min(i + ACTION_LEN, OUTPUT_LEN - 1u)];
        if (IS_BETA) {
            if (!is_finite(value + second)) { return NOT_FINITE; }
            if (value <= 0.0 || second <= 0.0) { return NEGATIVE; }
            if (stochastic) { value = beta_variate(value, second); } else { value /= value + second; }
        } else if (PARTS > 0u) {
            value = mixed(i, stochastic);
        } else if (stochastic) {
            if (HAS_STD && second < 0.0) { return NEGATIVE; }
            if (HAS_STD) { value += second * normal(); }
            if (HAS_LOG_STD) { value += exp(second) * normal(); }
            if (HAS_FEATURES) { value += state_dependent_noise(i); }
        }
        if (!is_finite(value)) { return NOT_FINITE; }
        if (SQUASHES) { value = fitted_tanh(vec4f(value)).x; }
        if (RESCALES) {
            let low = constant(LOWS + i);
            let high = constant(HIGHS + i);
            let usual = low + select(0.5 * (value + 1.0), value, IS_BETA) * (high - low);
            value = select(usual, 0.5 * (low + high) + 0.5 * (high - low) * value, KEEPS_TINY_ACTIONS);
        }
        action[i] = value;
    }
    return RUNNING;
}
