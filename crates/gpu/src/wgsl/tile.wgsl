// The nodes of a wide network, for the episodes in a workgroup's first SEATS threads. The episodes are
// interleaved, so that a product reads neighbouring places.
var<workgroup> pool: array<vec4f, POOL_LEN>;

// Every thread gets the same answer, as the barriers in `network` require.
fn any_running(seat: u32, is_running: bool) -> bool {
    if (seat < SEATS) { pool[seat] = vec4f(f32(is_running)); }
    workgroupBarrier();
    if (seat == 0u) {
        for (var e = 1u; e < SEATS; e++) { pool[0] += pool[e]; }
    }
    return workgroupUniformLoad(&pool[0]).x > 0.0;
}
