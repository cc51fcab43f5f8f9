//! Puts the shader together from its fixed parts, the network and the environment's dynamics.

use episcope_core::noise::Stream;
use episcope_core::policy::{HeadKind, Scaling, Spread};
use episcope_core::scoring::Scoring;
use episcope_envs::Env;
use episcope_envs::wgsl::Wgsl;
use episcope_policy::feed::Feedback;
use episcope_policy::head::{Head, Sampler};
use episcope_policy::kernel::{TANH_DENOMINATOR, TANH_NUMERATOR, TANH_RANGE};
use episcope_policy::network::Network;
use episcope_policy::normalizer::Normalizer;

/// A policy on an environment.
pub struct Task<'a> {
    pub env: Env,
    pub normalizer: Option<&'a Normalizer>,
    pub outputs: Outputs<'a>,
    pub head: &'a Head,
    pub feeds: &'a [(usize, Feedback)],
    /// Without a goal.
    pub scoring: &'a Scoring,
}

/// Where the policy's outputs come from.
#[derive(Clone, Copy)]
pub enum Outputs<'a> {
    Network(&'a Network),
    /// A row for each of the environment's few observations, with the last choice counting fastest.
    Listed(&'a [f32]),
}

impl Outputs<'_> {
    pub(crate) fn state_len(self) -> usize {
        if let Self::Network(network) = self { network.state_len() } else { 0 }
    }
}

pub struct Shader {
    pub source: String,
    pub constants: Vec<f32>,
    /// The episodes of one workgroup.
    pub seats: usize,
    /// The turns of all loops in one step, and how many more a slow implicit layer may take.
    pub iterations_per_step: usize,
    pub spare_iterations: usize,
}

pub fn generate(task: &Task, equations: &Wgsl) -> Shader {
    let Task { env, normalizer, outputs, head, feeds, scoring } = task;
    let observation_len = env.observation_space.flat_len();
    let (means, deviations, clip) = match normalizer {
        Some(normalizer) => (normalizer.mean.clone(), normalizer.deviation.clone(), normalizer.clip),
        None => (vec![0.0; observation_len], vec![1.0; observation_len], f64::INFINITY),
    };
    let single = |values: &[f64]| values.iter().map(|&value| value as f32).collect::<Vec<_>>();
    let noise_scales =
        if let Sampler::StateDependent(scales) = &head.sampler { scales.clone() } else { Vec::new() };
    let tables = [
        ("DATA", single(&equations.data)),
        (
            "VISIBLE",
            (0..observation_len).map(|index| if env.hidden.contains(&index) { 0.0 } else { 1.0 }).collect(),
        ),
        ("MEANS", single(&means)),
        ("DEVIATIONS", single(&deviations)),
        ("LOWS", head.bounds.iter().map(|bounds| bounds.0).collect()),
        ("HIGHS", head.bounds.iter().map(|bounds| bounds.1).collect()),
        ("NOISE_SCALES", noise_scales),
        ("LOG2_DISCOUNT", vec![scoring.discount.unwrap_or(1.0).log2().max(-120.0) as f32]),
    ];
    let (mut source, mut constants) = (String::new(), Vec::new());
    for (name, values) in tables {
        source += &format!("const {name} = {}u;\n", constants.len());
        constants.extend(values);
    }
    constants.resize(constants.len().next_multiple_of(4), 0.0);

    let vector =
        |values: &[f32]| format!("vec4f({:e}, {:e}, {:e}, {:e})", values[1], values[2], values[3], values[4]);
    let epsilon = if let Sampler::Epsilon(rate) = head.sampler { rate } else { 0.0 };
    let definitions = [
        ("STATE_LEN", format!("{}u", env.state.len())),
        ("PARAMETER_LEN", format!("{}u", env.dynamics.as_ref().map_or(0, |own| own.parameters.len()).max(1))),
        ("MEMORY_LEN", format!("{}u", outputs.state_len().max(1))),
        ("REWARD_LEN", format!("{}u", env.rewards.len())),
        ("DYNAMICS_STREAM", format!("{}u", Stream::Dynamics as u32)),
        ("OBSERVATION_STREAM", format!("{}u", Stream::Observation as u32)),
        ("ACTION_NOISE_STREAM", format!("{}u", Stream::ActionNoise as u32)),
        ("PUSH_STREAM", format!("{}u", Stream::Push as u32)),
        ("OBSERVATION_LEN", format!("{observation_len}u")),
        ("OUTPUT_LEN", format!("{}u", head.width)),
        ("ACTION_LEN", format!("{}u", head.bounds.len())),
        ("CHOICES", format!("{}u", head.choices.unwrap_or(0))),
        ("OBSERVATION_CLIP", format!("{:e}f", clip.min(1e38) as f32)),
        ("EPSILON", format!("{epsilon:e}f")),
        ("TANH_RANGE", format!("{TANH_RANGE:e}f")),
        ("TANH_P", vector(&TANH_NUMERATOR)),
        ("TANH_Q", vector(&TANH_DENOMINATOR)),
        ("DISCOUNTS", scoring.discount.is_some().to_string()),
        ("IS_INDEX", (head.kind == HeadKind::Action).to_string()),
        ("IS_LOGITS", (head.kind == HeadKind::Logits).to_string()),
        ("IS_PROBABILITIES", (head.kind == HeadKind::Probabilities).to_string()),
        ("IS_BETA", (head.kind == HeadKind::Beta).to_string()),
        ("SQUASHES", (head.kind == HeadKind::SquashedGaussian).to_string()),
        ("RESCALES", (head.scaling == Scaling::Rescale).to_string()),
        ("KEEPS_TINY_ACTIONS", (head.keeps_tiny_actions && head.kind != HeadKind::Beta).to_string()),
        ("HAS_LOG_STD", (head.sampler == Sampler::Normal(Spread::LogStd)).to_string()),
        ("HAS_STD", (head.sampler == Sampler::Normal(Spread::Std)).to_string()),
        ("PARTS", format!("{}u", if let Sampler::Mixture(parts) = head.sampler { parts } else { 0 })),
        ("HAS_FEATURES", matches!(head.sampler, Sampler::StateDependent(_)).to_string()),
    ];
    for (name, value) in definitions {
        source += &format!("const {name} = {value};\n");
    }

    let generated = match outputs {
        Outputs::Network(network) => crate::network::generate(network, &mut constants),
        Outputs::Listed(rows) => {
            crate::network::look_up(rows, env.observation_space.options(), &mut constants)
        }
    };
    let head_source = if head.choices.is_some() {
        include_str!("wgsl/discrete.wgsl")
    } else {
        include_str!("wgsl/continuous.wgsl")
    };
    let fixed = [
        include_str!("wgsl/rollout.wgsl"),
        include_str!("wgsl/math.wgsl"),
        include_str!("wgsl/noise.wgsl"),
        head_source,
    ];
    source += &[&fixed.concat(), generated.source.as_str(), &equations.source, &feeding(feeds)].concat();

    // A draw loops up to six times, and a Beta sample takes up to 64 draws.
    let head_iterations =
        8 * head.bounds.len() * (head.width + if head.kind == HeadKind::Beta { 64 } else { 2 });
    let env_iterations = 8 * (observation_len + 2 * env.actions.len())
        + equations.iterations
        + 2 * env.state.len()
        + 2 * env.rewards.len();
    Shader {
        source,
        constants,
        seats: generated.seats,
        iterations_per_step: generated.iterations + head_iterations + env_iterations + 32,
        spare_iterations: generated.spare_iterations,
    }
}

/// `feed_action` and `feed_reward`, which write to the policy's state.
fn feeding(feeds: &[(usize, Feedback)]) -> String {
    let (mut actions, mut rewards) = (String::new(), String::new());
    for (place, feed) in feeds {
        let (body, value) = match *feed {
            Feedback::Action { component, scale, offset, bounds: (low, high) } => {
                let [low, high] = [low, high].map(|end| end.clamp(-1e38, 1e38));
                (
                    &mut actions,
                    format!("clamp(action[{component}] * {scale:e}f + {offset:e}f, {low:e}f, {high:e}f)"),
                )
            }
            Feedback::Chose(choice) => (&mut actions, format!("f32(action[0] == {choice}.0)")),
            Feedback::Reward => (&mut rewards, "rewards[0]".into()),
        };
        *body += &format!("    memory[{place}] = {value};\n");
    }
    format!("fn feed_action() {{\n{actions}}}\n\nfn feed_reward() {{\n{rewards}}}\n")
}
