// `episcope_policy::head` for discrete actions. `act` returns RUNNING, or why there is no action.

fn share(index: u32, best: u32) -> f32 {
    return select(output[index], exp(max(output[index] - output[best], -100.0)), IS_LOGITS);
}

fn act(stochastic: bool) -> u32 {
    var best = 0u;
    for (var i = 0u; i < OUTPUT_LEN; i++) {
        if (is_nan(output[i])) { return NOT_FINITE; }
        if (IS_PROBABILITIES && output[i] < 0.0) { return NEGATIVE; }
        if (output[i] > output[best]) { best = i; }
    }
    if (!is_finite(output[best])) { return NOT_FINITE; }
    if (IS_INDEX) {
        action[0] = output[0];
        return select(NO_SUCH_ACTION, RUNNING, fract(output[0]) == 0.0 && output[0] >= 0.0 && output[0] < f32(CHOICES));
    }
    action[0] = f32(best);
    if (!stochastic) { return RUNNING; }

    let drawn = uniforms();
    if (IS_LOGITS || IS_PROBABILITIES) {
        var left = 0.0;
        for (var i = 0u; i < OUTPUT_LEN; i++) { left += share(i, best); }
        left *= drawn.x;
        for (var i = 0u; i < OUTPUT_LEN; i++) {
            left -= share(i, best);
            if (left < 0.0) {
                action[0] = f32(i);
                break;
            }
        }
    } else if (drawn.x < EPSILON) {
        action[0] = min(floor(drawn.y * f32(CHOICES)), f32(CHOICES) - 1.0);
    }
    return RUNNING;
}
