// A game whose outcomes are listed in the data, OUTCOMES for each state and action.

const IS_FICKLE = RNG_WORDS;
const ABOARD = 4u;

fn env_observe() {
    observation[0] = state[0];
}

// The first whose running total of chances exceeds a draw. Both have 53 bits, in three parts that floats hold.
fn drawn_outcome(first: u32) -> u32 {
    let bits = next_bits();
    let drawn = vec3f(vec3u(bits.y >> 14u, ((bits.y & 0x3fffu) << 4u) | (bits.x >> 28u), (bits.x >> 11u) & 0x1ffffu));
    for (var i = 0u; i < OUTCOMES; i++) {
        let at = first + i * OUTCOME_LEN;
        let lead = sign(vec3f(datum(at), datum(at + 1u), datum(at + 2u)) - drawn);
        if (4.0 * lead.x + 2.0 * lead.y + lead.z > 0.0) { return at; }
    }
    return first;
}

fn env_step() {
    let before = u32(state[0]);
    let at = drawn_outcome((before * CHOICES + u32(action[0])) * OUTCOMES * OUTCOME_LEN);
    var after = u32(datum(at + 3u));
    // A taxi's state is (cell × 5 + passenger) × 4 + destination.
    if (word(IS_FICKLE) == 1u && before / 4u % 5u == ABOARD && before / 20u != after / 20u) {
        let other = integer_below(3u);
        after = after / 4u * 4u + other + u32(other >= before % 4u);
        set_word(IS_FICKLE, 0u);
    }
    state[0] = f32(after);
    rewards[0] = datum(at + 4u);
    terminated = datum(at + 5u) >= 0.0;
    episode.cause = u32(max(datum(at + 5u), 0.0));
}
