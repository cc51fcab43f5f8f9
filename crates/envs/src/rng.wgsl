// `NumpyRng`, in the episode's first words: four of state and four of increment, lowest first, then whether half
// of a draw is spare, and that half.

const INCREMENT = 4u;
const HAS_SPARE = 8u;
const SPARE = 9u;
const RNG_WORDS = 10u;

// The low and the high word.
fn whole_product(a: u32, b: u32) -> vec2u {
    let low = vec2u(a, b) & vec2u(0xffffu);
    let high = vec2u(a, b) >> vec2u(16u);
    let first = high.x * low.y + ((low.x * low.y) >> 16u);
    let second = low.x * high.y + (first & 0xffffu);
    return vec2u(a * b, high.x * high.y + (first >> 16u) + (second >> 16u));
}

fn next_bits() -> vec2u {
    var multiplier = array(0x9fccf645u, 0x4385df64u, 0x1fc65da4u, 0x2360ed05u);
    var sum = array(word(INCREMENT), word(INCREMENT + 1u), word(INCREMENT + 2u), word(INCREMENT + 3u));
    for (var i = 0u; i < 4u; i++) {
        var carry = 0u;
        for (var j = 0u; i + j < 4u; j++) {
            let product = whole_product(word(i), multiplier[j]);
            let partial = sum[i + j] + product.x;
            sum[i + j] = partial + carry;
            carry = product.y + u32(partial < product.x) + u32(sum[i + j] < partial);
        }
    }
    for (var i = 0u; i < 4u; i++) { set_word(i, sum[i]); }

    let folded = vec2u(sum[0] ^ sum[2], sum[1] ^ sum[3]);
    let halves = select(folded, folded.yx, sum[3] >> 31u == 1u);
    let rotation = (sum[3] >> 26u) & 31u;
    return (halves >> vec2u(rotation)) | ((halves.yx << vec2u(1u)) << vec2u(31u - rotation));
}

fn integer_below(count: u32) -> u32 {
    var product: vec2u;
    loop {
        var bits = word(SPARE);
        if (word(HAS_SPARE) == 0u) {
            let drawn = next_bits();
            bits = drawn.x;
            set_word(SPARE, drawn.y);
        }
        set_word(HAS_SPARE, 1u - word(HAS_SPARE));
        product = whole_product(bits, count);
        if (product.x >= (0u - count) % count) { break; }
    }
    return product.y;
}
