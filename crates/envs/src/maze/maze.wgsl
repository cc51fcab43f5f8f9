// `lanes.rs` and `sight.rs`. The episode's words hold its map, with two bits to a tile. The data are the map's width
// and height, the step limit, and whether walls hide what is behind them.

const FLOOR = 0u;
const WALL = 1u;
const LAVA = 2u;
const GOAL = 3u;
const HIDDEN = 4u;

fn tile_at(cell: vec2i) -> u32 {
    let size = vec2i(vec2f(datum(0u), datum(1u)));
    if (any(cell < vec2i(0)) || any(cell >= size)) { return WALL; }
    let index = u32(cell.y * size.x + cell.x);
    return (word(index / 16u) >> (2u * (index % 16u))) & 3u;
}

fn own_cell() -> vec2i {
    return vec2i(vec2f(state[0], state[1]));
}

fn forward() -> vec2i {
    let heading = i32(state[2]);
    return vec2i(i32(heading == 0) - i32(heading == 2), i32(heading == 1) - i32(heading == 3));
}

fn tile_in_view(column: u32, row: u32) -> u32 {
    let ahead = i32(SIDE - 1u - row);
    let right = i32(column) - i32(SIDE / 2u);
    if (ahead == 0 && right == 0) { return FLOOR; }
    let way = forward();
    return tile_at(own_cell() + ahead * way + right * vec2i(-way.y, way.x));
}

fn env_observe() {
    let all_columns = (1u << SIDE) - 1u;
    // MiniGrid's kind and colour, with four bits for each of the tiles above. Its state is always 0.
    let codes = vec2u(0x08921u, 0x01050u);
    // One bit for each column.
    var visible = 1u << (SIDE / 2u);
    for (var nearness = 0u; nearness < SIDE; nearness++) {
        let row = SIDE - 1u - nearness;
        var clear = 0u;
        for (var column = 0u; column < SIDE; column++) { clear |= u32(tile_in_view(column, row) != WALL) << column; }
        // Sight passes sideways through what is clear, and from there on to the three cells beyond.
        var beyond = 0u;
        for (var turn = 0u; turn < SIDE; turn++) {
            let open = visible & clear;
            beyond = (open | (open << 1u) | (open >> 1u)) & all_columns;
            visible |= beyond;
        }
        for (var column = 0u; column < SIDE; column++) {
            let is_seen = datum(3u) == 0.0 || ((visible >> column) & 1u) == 1u;
            let code = vec2f((codes >> vec2u(4u * select(HIDDEN, tile_in_view(column, row), is_seen))) & vec2u(15u));
            let at = 3u * (column * SIDE + row);
            observation[at] = code.x;
            observation[at + 1u] = code.y;
            observation[at + 2u] = 0.0;
        }
        visible = beyond;
    }
    if (OBSERVATION_LEN > 3u * SIDE * SIDE) { observation[OBSERVATION_LEN - 1u] = state[2]; }
}

fn env_step() {
    let choice = u32(action[0]);
    let ahead = own_cell() + forward();
    if (choice < 2u) {
        state[2] = f32((u32(state[2]) + select(1u, 3u, choice == 0u)) % 4u);
    } else if (choice == 2u && tile_at(ahead) != WALL) {
        state[0] = f32(ahead.x);
        state[1] = f32(ahead.y);
    }
    let tile = tile_at(own_cell());
    let limit = 10.0 * datum(2u);
    rewards[0] = select(0.0, (limit - 9.0 * f32(episode.length + 1u)) / limit, tile == GOAL);
    terminated = tile == GOAL || tile == LAVA;
    episode.cause = u32(tile == LAVA);
}
