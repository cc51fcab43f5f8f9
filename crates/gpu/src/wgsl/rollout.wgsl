// One thread plays one episode, a bounded number of steps per dispatch.

struct Settings {
    episodes: u32,
    steps: u32,
    horizon: u32,
    stochastic: u32,
    mode: u32,
}

struct Episode {
    seed_low: u32,
    seed_high: u32,
    length: u32,
    status: u32,
    // The return is summed in blocks, so that long episodes keep their precision.
    total: f32,
    recent: f32,
    state: array<f32, STATE_LEN>,
}

const RECORD = 1u;
const PROBE = 2u;

const RUNNING = 0u;
const NOT_FINITE = 1u;
const NO_SUCH_ACTION = 2u;
const NEGATIVE = 3u;
const TERMINATED = 4u;
const TRUNCATED = 5u;

@group(0) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(1) var<storage, read> constants: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> episodes: array<Episode>;
@group(0) @binding(3) var<storage, read_write> records: array<f32>;
// Episodes that ended, and steps taken, in this dispatch.
@group(0) @binding(4) var<storage, read_write> tally: array<atomic<u32>, 4>;

var<private> state: array<f32, STATE_LEN>;
var<private> observation: array<f32, OBSERVATION_LEN>;
var<private> output: array<f32, OUTPUT_LEN>;
var<private> action: array<f32, ACTION_LEN>;
var<private> reward: f32;
var<private> terminated: bool;

fn constant(index: u32) -> f32 {
    return constants[index / 4u][index % 4u];
}

fn parameter(index: u32) -> f32 {
    return constant(PARAMETERS + index);
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) thread: vec3u) {
    if (thread.x >= settings.episodes) { return; }
    var episode = episodes[thread.x];
    if (episode.status != RUNNING) { return; }
    let length_before = episode.length;
    let probe_row = thread.x * (OBSERVATION_LEN + OUTPUT_LEN + ACTION_LEN);
    state = episode.state;
    noise_key = vec2u(episode.seed_low, episode.seed_high);

    for (var turn = 0u; turn < settings.steps && episode.status == RUNNING; turn++) {
        env_observe();
        for (var i = 0u; i < OBSERVATION_LEN; i++) {
            var raw = observation[i] * constant(VISIBLE + i);
            if (settings.mode == PROBE) { raw = records[probe_row + i]; }
            observation[i] = clamp((raw - constant(MEANS + i)) / constant(DEVIATIONS + i), -OBSERVATION_CLIP, OBSERVATION_CLIP);
        }
        network();
        noise_counter = vec2u(episode.length, 0u);
        episode.status = act(settings.stochastic != 0u);
        if (episode.status != RUNNING) { break; }

        let step_row = episode.length * (STATE_LEN + ACTION_LEN + 1u);
        if (settings.mode == RECORD) {
            for (var i = 0u; i < STATE_LEN; i++) { records[step_row + i] = state[i]; }
            for (var i = 0u; i < ACTION_LEN; i++) { records[step_row + STATE_LEN + i] = action[i]; }
        }
        for (var i = 0u; i < ACTION_LEN; i++) {
            action[i] = clamp(action[i], constant(LOWS + i), constant(HIGHS + i));
        }
        env_step();
        if (settings.mode == RECORD) { records[step_row + STATE_LEN + ACTION_LEN] = reward; }

        episode.length++;
        episode.recent += reward;
        if (episode.length % 256u == 0u) {
            episode.total += episode.recent;
            episode.recent = 0.0;
        }
        if (episode.length >= settings.horizon) { episode.status = TRUNCATED; }
        if (terminated) { episode.status = TERMINATED; }
    }

    if (settings.mode == PROBE) {
        for (var i = 0u; i < OUTPUT_LEN; i++) { records[probe_row + OBSERVATION_LEN + i] = output[i]; }
        for (var i = 0u; i < ACTION_LEN; i++) { records[probe_row + OBSERVATION_LEN + OUTPUT_LEN + i] = action[i]; }
    }
    episode.state = state;
    episodes[thread.x] = episode;
    atomicAdd(&tally[0], u32(episode.status != RUNNING));
    atomicAdd(&tally[1], episode.length - length_before);
}
