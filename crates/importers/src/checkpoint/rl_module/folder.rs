//! The files around an RLModule's weights: its own arguments, the algorithm's, and the connectors with their state.
//! They hold their author's paths and code, so only plain facts are taken from them.

use base64::Engine;
use episcope_containers::blob::InputFile;
use episcope_containers::{Value, inflate, numpy, pickle};
use episcope_core::choice::Choice;
use episcope_core::setting::SettingValues;

use crate::checkpoint::contents::{ACTIVATION, last_part};
use crate::checkpoint::trainer;
use crate::discover::Tree;
use episcope_policy::{PolicyError, Result, refusal};

/// Tensors that are kept beside the module's own.
pub const FILTER: &str = "filter";
pub const CHOICES: &str = "action_space.choices";
pub const LOW: &str = "action_space.low";
pub const HIGH: &str = "action_space.high";
/// Facts. The two truths are absent if no file tells.
pub const IS_FILTERED: &str = "filtered";
pub const IS_SCALED: &str = "scaled";
pub const CLIP: &str = "filter-clip";
pub const HEAD_ACTIVATION: &str = "head-activation";
pub const FUSION_ACTIVATION: &str = "fusion-activation";
pub const CUSTOM_CLASS: &str = "custom-class";

const ARGUMENTS: &str = "class_and_ctor_args.pkl";
const MARK: &str = "rllib_checkpoint.json";
/// How many folders above a module's that of its checkpoint lies.
const DEPTH: usize = 4;
const LARGEST_BYTES: u64 = 16 << 20;
/// Those that are not read belong to the policy all the same, and are no logs.
const FILES: [&str; 4] = [ARGUMENTS, "metadata.json", "state.pkl", "module_state.pkl"];
const LEARNER_PARTS: [&str; 4] =
    ["", "learner_group/", "learner_group/learner/", "learner_group/learner/rl_module/"];
const RUNNER_PARTS: [&str; 4] =
    ["", "env_to_module_connector/", "env_to_module_connector/MeanStdFilter/", "module_to_env_connector/"];
/// They move data about, or do what the environment's fit does here.
const HARMLESS_CONNECTORS: &str = "AddObservationsFromEpisodesToBatch AddTimeDimToBatchAndZeroPad \
    AddStatesFromEpisodesToBatch AgentToModuleMapping BatchIndividualItems NumpyToTensor FlattenObservations GetActions \
    TensorToNumpy UnBatchToIndividualItems ModuleToAgentUnmapping RemoveSingleTsTimeRankFromBatch ListifyDataForVectorEnv";

/// The module's own arguments come first.
pub fn companions(model: &str, tree: &Tree) -> Vec<String> {
    let mut found: Vec<_> = FILES[..2].iter().filter_map(|name| tree.find(model, 0, name)).collect();
    let Some(mark) = tree.find(model, DEPTH, MARK) else { return found };
    found.push(mark);
    let runners = ["env_runner/", "eval_env_runner/"]
        .iter()
        .flat_map(|runner| RUNNER_PARTS.map(|part| [*runner, part].concat()));
    for part in runners.chain(LEARNER_PARTS.map(String::from)) {
        found.extend(FILES.iter().filter_map(|name| tree.find(model, DEPTH, &format!("{part}{name}"))));
    }
    found.extend(tree.find(model, DEPTH, "algorithm_state.pkl"));
    found
}

/// `name` is what messages call the file.
fn load(file: &InputFile, name: &str) -> Result<Value> {
    if file.data.len() > LARGEST_BYTES {
        return Err(refusal!("{name} has over 16 MiB, far more than RLlib writes there"));
    }
    pickle::load(&file.data).map_err(|why| refusal!("{name}: {why}"))
}

/// The arguments of a constructor: 0 for those by position, and 1 for those by name.
fn arguments(saved: &Value, kind: usize) -> Option<&Value> {
    saved.get("ctor_args_and_kwargs")?.as_list()?.get(kind)
}

/// The name of a class, and whether it is RLlib's own. A script's class is saved as a call that has its name.
fn class(value: &Value) -> (String, bool) {
    let (name, is_own) = match value {
        Value::Global(name) => {
            (Some(last_part(name)), name.starts_with("ray.rllib.") && !name.contains(".examples."))
        }
        Value::Object(call) => (call.arguments.iter().find_map(Value::as_str), false),
        _ => (None, false),
    };
    (name.unwrap_or("unnamed").chars().filter(|letter| letter.is_alphanumeric()).take(60).collect(), is_own)
}

/// Adds the action space and any statistics to the tensors.
pub fn read(companions: &[InputFile], tensors: &mut Vec<(String, Value)>) -> Result<SettingValues> {
    let own = companions.first().filter(|file| file.path.ends_with(ARGUMENTS)).ok_or_else(|| {
        let why = format!("the {ARGUMENTS} beside it is missing; open the checkpoint's whole folder");
        PolicyError::Lacks(why, ARGUMENTS.into())
    })?;
    let mut facts = read_module(&load(own, ARGUMENTS)?, tensors)?;
    let Some(root) = companions.iter().find_map(|file| file.path.strip_suffix(MARK)) else {
        return Ok(facts);
    };
    let open = |name: &str| {
        let file = companions.iter().find(|file| file.path.strip_prefix(root) == Some(name));
        file.map(|file| load(file, name)).transpose()
    };
    let algorithm = open(ARGUMENTS)?.unwrap_or_default();
    if let Some(config) = arguments(&algorithm, 0).and_then(|all| all.as_list()?.first()) {
        let names = config.get("env_config").map(Value::entries).unwrap_or_default();
        let names: Vec<_> = names.iter().map(|(name, _)| *name).collect();
        trainer::state_env(&mut facts, config.get("env").and_then(Value::as_str), &names);
        facts.set(
            "algorithm",
            algorithm.get("class").map(class).filter(|(_, is_own)| *is_own).map(|(name, _)| name),
        );
        facts.set("gamma", config.get("gamma").and_then(Value::as_f64).map(|gamma| gamma.to_string()));
        facts.set(
            IS_SCALED,
            config.get("normalize_actions").and_then(Value::as_bool).map(|truth| truth.to_string()),
        );
    }
    for pipeline in ["env_to_module_connector", "module_to_env_connector"] {
        let saved = open(&format!("env_runner/{pipeline}/{ARGUMENTS}"))?.unwrap_or_default();
        if let Some(connectors) = arguments(&saved, 1).and_then(|named| named.get("connectors")?.as_list()) {
            facts.set(
                IS_FILTERED,
                facts.get(IS_FILTERED).or(pipeline.starts_with("env").then_some("false")).map(Into::into),
            );
            read_connectors(connectors, &mut facts)?;
        }
    }
    let filters = open("env_runner/env_to_module_connector/MeanStdFilter/state.pkl")?.unwrap_or_default();
    // With several agents there is a filter for each, and no file says whose this module is.
    if let Some((_, filter)) = filters.pairs().find(|(agent, _)| matches!(agent, Value::None)) {
        read_filter(filter, &mut facts, tensors)?;
    }
    Ok(facts)
}

fn read_module(saved: &Value, tensors: &mut Vec<(String, Value)>) -> Result<SettingValues> {
    let unreadable = || refusal!("{ARGUMENTS} does not describe a module");
    let named = arguments(saved, 1).ok_or_else(unreadable)?;
    let (config, space) = named.get("model_config").zip(named.get("action_space")).ok_or_else(unreadable)?;
    // A plain dict lists only what differs from the defaults.
    let mut facts = SettingValues::default().with(ACTIVATION, "tanh");
    for (fact, key) in [
        (ACTIVATION, "fcnet_activation"),
        (HEAD_ACTIVATION, "head_fcnet_activation"),
        (FUSION_ACTIVATION, "fusionnet_activation"),
    ] {
        let name = config.get(key).map(|value| match value {
            Value::Str(name) => name.to_string(),
            Value::None => String::new(),
            Value::Global(name) if name.starts_with("torch.nn.") => last_part(name).into(),
            other => format!("the custom {}", class(other).0),
        });
        if let Some(name) = name {
            facts.set(fact, Some(trainer::named(&name)?.name().into()));
        }
    }
    for key in ["num_atoms", "v_min", "v_max"] {
        facts.set(key, config.get(key).and_then(Value::as_f64).map(|number| number.to_string()));
    }
    let classes = [saved.get("class"), named.get("catalog_class")].into_iter().flatten();
    let mut classes = classes.filter(|value| !matches!(value, Value::None)).map(class);
    facts.set(CUSTOM_CLASS, classes.find(|(_, is_own)| !is_own).map(|(name, _)| name));

    let field = |key: &str| space.get(key).cloned().unwrap_or_default();
    let starts = field("start").as_array().and_then(|starts| starts.to_f32().ok());
    let starts_at_zero = field("start").as_f64().is_none_or(|start| start == 0.0)
        && starts.iter().flatten().all(|start| *start == 0.0);
    match space.class_name().map_or("", last_part) {
        "Box" => tensors.extend([(LOW.into(), field("low")), (HIGH.into(), field("high"))]),
        "Discrete" if starts_at_zero => {
            tensors.push((CHOICES.into(), trainer::vector(field("n").as_f64().map(|count| count as f32))?));
        }
        "MultiDiscrete" if starts_at_zero => tensors.push((CHOICES.into(), field("nvec"))),
        other => {
            return Err(refusal!(
                "its action space, a {other:.40}, is neither a Box nor choices that start at 0"
            ));
        }
    }
    Ok(facts)
}

/// Each is a class with its arguments.
fn read_connectors(connectors: &[Value], facts: &mut SettingValues) -> Result<()> {
    for connector in connectors {
        let parts = connector.as_list().unwrap_or_default();
        let (name, is_own) = class(parts.first().unwrap_or(connector));
        match name.as_str() {
            "MeanStdFilter" if is_own => facts.set(IS_FILTERED, Some("true".into())),
            "NormalizeAndClipActions" if is_own => {
                let is_scaled = parts.get(2).and_then(|named| named.get("normalize_actions")?.as_bool());
                is_scaled.into_iter().for_each(|truth| facts.set(IS_SCALED, Some(truth.to_string())));
            }
            _ if is_own && HARMLESS_CONNECTORS.split(' ').any(|known| known == name) => {}
            _ => {
                return Err(refusal!(
                    "its connector {name} may change observations or actions, and cannot be run here; export the policy to ONNX"
                ));
            }
        }
    }
    Ok(())
}

fn read_filter(filter: &Value, facts: &mut SettingValues, tensors: &mut Vec<(String, Value)>) -> Result<()> {
    let unreadable = || refusal!("the statistics in MeanStdFilter/state.pkl cannot be read");
    let Some([running]) = filter.get("running_stats").and_then(Value::as_list) else {
        return Err(unreadable());
    };
    // An array is base64 of zlib of an npy file.
    let array = |key: &str| {
        let packed = base64::engine::general_purpose::STANDARD.decode(running.get(key)?.as_str()?).ok()?;
        numpy::load_npy(&inflate::zlib(&packed, LARGEST_BYTES).ok()?).ok()?.as_array()?.to_f64().ok()
    };
    let (means, squares) = array("mean_array").zip(array("sum_sq_diff_array")).ok_or_else(unreadable)?;
    let count = running.get("num_pushes").and_then(Value::as_f64).ok_or_else(unreadable)?;
    let is_on = |key: &str| filter.get(key).and_then(Value::as_bool).ok_or_else(unreadable);
    let (centres, divides) = (is_on("de_mean_to_zero")?, is_on("de_std_to_one")?);
    let deviation = |squares: f64| match divides {
        true if count > 1.0 => (squares / (count - 1.0)).max(0.0).sqrt() + 1e-6,
        true => 1e-6,
        false => 1.0,
    };
    let means = means.into_iter().map(|mean| if centres { mean as f32 } else { 0.0 });
    tensors.push((format!("{FILTER}.mean"), trainer::vector(means)?));
    tensors.push((
        format!("{FILTER}.deviation"),
        trainer::vector(squares.into_iter().map(|own| deviation(own) as f32))?,
    ));
    facts.set(
        CLIP,
        filter
            .get("clip_by_value")
            .and_then(Value::as_f64)
            .filter(|clip| *clip > 0.0)
            .map(|clip| clip.to_string()),
    );
    Ok(())
}
