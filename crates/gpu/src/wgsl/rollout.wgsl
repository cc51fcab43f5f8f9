// One thread plays one episode, a bounded number of steps per dispatch. An episode that is still running
// then joins the back of a ring, so the next dispatch has no thread for one that has ended.

struct Settings {
    episodes: u32,
    steps: u32,
    horizon: u32,
    stochastic: u32,
    mode: u32,
    // Whether the environment may end an episode.
    stops: u32,
    // Negative outside a study.
    tolerance: f32,
    longest_delay: u32,
    // The places in the ring of this dispatch's first episode, and of the first that it puts back.
    front: u32,
    back: u32,
    ring_len: u32,
    // Those of each episode in `words`.
    word_count: u32,
    // For each component: its target, whether it has one, and whether it is an angle.
    goal: array<vec4f, STATE_LEN>,
}

struct Episode {
    seed_low: u32,
    seed_high: u32,
    length: u32,
    status: u32,
    last_away: u32,
    delay: u32,
    observation_noise: f32,
    action_noise: f32,
    push: f32,
    cause: u32,
    // Returns are summed in blocks, so that long episodes keep their precision. The last is the discounted one.
    totals: array<f32, REWARD_LEN + 1u>,
    recent: array<f32, REWARD_LEN + 1u>,
    state: array<f32, STATE_LEN>,
    parameters: array<f32, PARAMETER_LEN>,
    memory: array<f32, MEMORY_LEN>,
}

const RECORD = 1u;
const PROBE = 2u;

const RUNNING = 0u;
const NOT_FINITE = 1u;
const NO_SUCH_ACTION = 2u;
const NEGATIVE = 3u;
const UNSOLVED = 4u;
const TERMINATED = 5u;
const TRUNCATED = 6u;

@group(0) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(1) var<storage, read> constants: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> episodes: array<Episode>;
@group(0) @binding(3) var<storage, read_write> records: array<f32>;
// Episodes that ended, steps taken, and episodes put back, in this dispatch.
@group(0) @binding(4) var<storage, read_write> tally: array<atomic<u32>, 4>;
// For each episode, a ring of the actions that have yet to arrive.
@group(0) @binding(5) var<storage, read_write> queues: array<f32>;
@group(0) @binding(6) var<storage, read_write> ring: array<u32>;
// What the environment keeps of each episode in whole numbers, such as its map or its random generator.
@group(0) @binding(7) var<storage, read_write> words: array<u32>;

var<private> episode: Episode;
var<private> first_word: u32;
var<private> parameters: array<f32, PARAMETER_LEN>;
var<private> state: array<f32, STATE_LEN>;
var<private> observation: array<f32, OBSERVATION_LEN>;
// The policy's recurrent state.
var<private> memory: array<f32, MEMORY_LEN>;
var<private> unsolved: bool;
var<private> output: array<f32, OUTPUT_LEN>;
var<private> action: array<f32, ACTION_LEN>;
var<private> pushes: array<f32, ACTION_LEN>;
var<private> rewards: array<f32, REWARD_LEN>;
var<private> terminated: bool;

fn constant(index: u32) -> f32 {
    return constants[index / 4u][index % 4u];
}

fn datum(index: u32) -> f32 {
    return constant(DATA + index);
}

fn word(index: u32) -> u32 {
    return words[first_word + index];
}

fn set_word(index: u32, value: u32) {
    words[first_word + index] = value;
}

fn is_away() -> bool {
    var away = false;
    for (var i = 0u; i < STATE_LEN; i++) {
        let goal = settings.goal[i];
        var gap = state[i] - goal.x;
        if (goal.z != 0.0) { gap -= round(gap / 6.283185307) * 6.283185307; }
        away = away || (goal.y != 0.0 && abs(gap) > settings.tolerance);
    }
    return away;
}

// Until the first action arrives there is no input; a discrete one has no such value, and starts at once.
fn delay_action(thread: u32, delay: u32, step: u32) {
    let ring = thread * settings.longest_delay;
    for (var i = 0u; i < ACTION_LEN; i++) {
        let place = (ring + step % delay) * ACTION_LEN + i;
        let arrived = queues[place];
        queues[place] = action[i];
        action[i] = select(arrived, select(0.0, queues[ring * ACTION_LEN], CHOICES > 0u), step < delay);
    }
}

fn add_action_noise() {
    noise_counter = vec2u(episode.length, ACTION_NOISE_STREAM);
    for (var i = 0u; i < ACTION_LEN; i++) {
        let low = constant(LOWS + i);
        let high = constant(HIGHS + i);
        action[i] = clamp(clamp(action[i], low, high) + episode.action_noise * normal(), low, high);
    }
}

fn take_step() {
    let is_pushed = episode.push > 0.0;
    if (is_pushed) {
        noise_counter = vec2u(episode.length, PUSH_STREAM);
        for (var i = 0u; i < ACTION_LEN; i++) { pushes[i] = episode.push * normal(); }
    }
    noise_counter = vec2u(episode.length, DYNAMICS_STREAM);
    if (is_pushed) { env_pushed_step(); } else { env_step(); }
}

fn observe(number: u32) {
    let moment = number * settings.horizon + episode.length;
    let probe_row = moment * (OBSERVATION_LEN + OUTPUT_LEN + ACTION_LEN);
    if (settings.tolerance >= 0.0 && is_away()) { episode.last_away = episode.length + 1u; }

    env_observe();
    noise_counter = vec2u(episode.length, OBSERVATION_STREAM);
    for (var i = 0u; i < OBSERVATION_LEN; i++) {
        var raw = observation[i];
        if (episode.observation_noise > 0.0) { raw += episode.observation_noise * normal(); }
        raw *= constant(VISIBLE + i);
        if (settings.mode == PROBE) { raw = records[probe_row + i]; }
        observation[i] = clamp((raw - constant(MEANS + i)) / constant(DEVIATIONS + i), -OBSERVATION_CLIP, OBSERVATION_CLIP);
    }
}

fn advance(number: u32) {
    let moment = number * settings.horizon + episode.length;
    let probe_row = moment * (OBSERVATION_LEN + OUTPUT_LEN + ACTION_LEN);
    let step_row = moment * (STATE_LEN + ACTION_LEN + REWARD_LEN);
    noise_counter = vec2u(episode.length, 0u);
    episode.status = select(act(settings.stochastic != 0u), UNSOLVED, unsolved);
    if (episode.status != RUNNING) { return; }
    feed_action();
    if (episode.action_noise > 0.0) { add_action_noise(); }
    if (episode.delay > 0u) { delay_action(number, episode.delay, episode.length); }

    if (settings.mode == RECORD) {
        for (var i = 0u; i < STATE_LEN; i++) { records[step_row + i] = state[i]; }
        for (var i = 0u; i < ACTION_LEN; i++) { records[step_row + STATE_LEN + i] = action[i]; }
    }
    for (var i = 0u; i < ACTION_LEN; i++) {
        action[i] = clamp(action[i], constant(LOWS + i), constant(HIGHS + i));
    }
    if (settings.mode == PROBE) {
        for (var i = 0u; i < OUTPUT_LEN; i++) { records[probe_row + OBSERVATION_LEN + i] = output[i]; }
        for (var i = 0u; i < ACTION_LEN; i++) { records[probe_row + OBSERVATION_LEN + OUTPUT_LEN + i] = action[i]; }
    } else {
        take_step();
        feed_reward();
    }

    if (DISCOUNTS) {
        episode.recent[REWARD_LEN] += exp2(max(f32(episode.length) * constant(LOG2_DISCOUNT), -120.0)) * rewards[0];
    }
    episode.length++;
    for (var i = 0u; i < REWARD_LEN; i++) {
        if (settings.mode == RECORD) { records[step_row + STATE_LEN + ACTION_LEN + i] = rewards[i]; }
        episode.recent[i] += rewards[i];
    }
    if (episode.length % 256u == 0u) {
        for (var i = 0u; i <= REWARD_LEN; i++) {
            episode.totals[i] += episode.recent[i];
            episode.recent[i] = 0.0;
        }
    }
    if (episode.length >= settings.horizon) { episode.status = TRUNCATED; }
    if (terminated && settings.stops != 0u) { episode.status = TERMINATED; }
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) seat: u32) {
    let place = group.x * SEATS + seat;
    let has_episode = seat < SEATS && place < settings.episodes;
    var number = 0u;
    if (has_episode) {
        number = ring[(settings.front + place) % settings.ring_len];
        episode = episodes[number];
        // Naming the buffer keeps it among the bindings of an environment that has no words.
        first_word = min(number * settings.word_count, arrayLength(&words));
        state = episode.state;
        parameters = episode.parameters;
        memory = episode.memory;
        noise_key = vec2u(episode.seed_low, episode.seed_high);
    }
    let length_before = episode.length;

    for (var turn = 0u; turn < settings.steps; turn++) {
        let is_running = has_episode && episode.status == RUNNING;
        if (!any_running(seat, is_running)) { break; }
        if (is_running) { observe(number); }
        network(seat);
        if (is_running) { advance(number); }
    }

    if (!has_episode) { return; }
    episode.state = state;
    episode.memory = memory;
    episodes[number] = episode;
    atomicAdd(&tally[1], episode.length - length_before);
    if (episode.status == RUNNING) {
        ring[(settings.back + atomicAdd(&tally[2], 1u)) % settings.ring_len] = number;
    } else {
        atomicAdd(&tally[0], 1u);
    }
}
