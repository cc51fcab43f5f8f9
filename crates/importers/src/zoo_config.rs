//! What RL Zoo's `config.yml` and `args.yml` say of the environment in which a policy was trained.

mod change;
mod wrappers;

use episcope_core::choice::Choice;
use episcope_core::problem::Problem;
use episcope_core::setting::SettingValues;
use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, Yaml, YamlLoader};

pub use self::change::Change;

use crate::discover::Tree;
use crate::importer::{Candidate, Claim, Importer};

pub const LARGEST_BYTES: usize = 1 << 18;
const DEEPEST: usize = 64;
/// Each alias is loaded as a copy, and copies of copies multiply.
const MOST_ALIASES: usize = 12;

pub(crate) const NAMES: [&str; 2] = ["config.yml", "args.yml"];

pub(crate) struct Configs;

impl Importer for Configs {
    /// Even a broken one belongs to its policy, which must not run as if it were not there.
    fn claim(&self, file: &Candidate, _: &Tree) -> Option<Claim> {
        NAMES.contains(&file.name.as_str()).then_some(Claim::Config)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ZooConfig {
    pub env: Option<String>,
    pub normalizes_observations: Option<bool>,
    /// From the innermost outwards.
    pub changes: Vec<Change>,
}

impl ZooConfig {
    /// Takes each file's name and content. One that cannot be read is an unknown change.
    pub fn read<'a>(files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Self {
        let (mut config, mut settings) = (Self::default(), Vec::new());
        for (name, bytes) in files {
            match entries(bytes) {
                // The command line's arguments take the place of the configuration's.
                Ok(own) if name == "args.yml" => drop(settings.splice(..0, own)),
                Ok(own) => settings.extend(own),
                Err(why) => config.changes.push(Change::Unknown(format!("whatever {name} says ({why})"))),
            }
        }
        let get = |wanted: &str| {
            settings.iter().find(|(key, value)| key == wanted && !value.is_null()).map(|(_, value)| value)
        };
        let is_the_zoos = get("policy").is_some() && get("n_timesteps").is_some();
        config.env = get("env").and_then(Yaml::as_str).map(Into::into);
        config.normalizes_observations =
            get("normalize").map(normalizes_observations).or(is_the_zoos.then_some(false));
        config.changes.extend(get("env_kwargs").into_iter().flat_map(arguments));
        for wrapper in ["env_wrapper", "vec_env_wrapper"].into_iter().filter_map(get) {
            wrappers::add(wrapper, &mut config.changes);
        }
        if let Some(frames) = get("frame_stack").filter(|frames| frames.as_i64() != Some(0)) {
            wrappers::add_stack(frames, &mut config.changes);
        }
        config
    }

    /// Takes an id as `export` writes it for a changed environment: `Pendulum-v1 with g=14 MyWrapper`.
    /// Gives the id alone.
    pub fn add_stated<'a>(&mut self, stated: &'a str) -> &'a str {
        let (id, changes) = stated.split_once(" with ").unwrap_or((stated, ""));
        self.changes.extend(changes.split_whitespace().map(|word| match word.split_once('=') {
            Some(("max_steps", steps)) if steps.parse::<u32>().is_ok_and(|steps| steps > 0) => {
                Change::TimeLimit(steps.parse().unwrap_or(u32::MAX))
            }
            Some((name, value)) => argument(name, &Yaml::from_str(value)),
            None if word == "NormalizeObservation" => Change::Normalize,
            None => Change::unknown(word),
        }));
        id
    }

    pub fn has(&self, change: &Change) -> bool {
        self.changes.contains(change)
    }

    /// The preprocessing that its changes amount to.
    pub fn preprocessing(&self) -> SettingValues {
        let mut answers =
            self.changes.iter().fold(SettingValues::default(), |answers, change| match change {
                Change::Stack(frames, start) => {
                    answers.with("frame-stack", frames).with("stack-start", start.name())
                }
                Change::Grey(grey) => answers.with("grey", grey.name()),
                _ => answers,
            });
        let skip = change::skip(&self.changes);
        answers.set("frame-skip", (skip > 1 || answers.get("grey").is_some()).then(|| skip.to_string()));
        answers
    }
}

/// The top-level settings, from a mapping or from the list of pairs in which an ordered dict is saved.
pub(crate) fn entries(bytes: &[u8]) -> Entries {
    YamlParser::get()?(bytes)
}

type Entries = Result<Vec<(String, Yaml)>, Problem>;

episcope_core::part!(YamlParser, "the YAML reader", parse as fn(&[u8]) -> Entries);

fn parse(bytes: &[u8]) -> Entries {
    if bytes.len() > LARGEST_BYTES {
        return Err("it has over 256 KiB".into());
    }
    let text = episcope_policy::text::decode(bytes);
    let broken = |error: yaml_rust2::ScanError| format!("line {} is not valid YAML", error.marker().line());
    let (mut parser, mut depth, mut aliases) = (Parser::new_from_str(&text), 0, 0);
    while depth <= DEEPEST && aliases <= MOST_ALIASES {
        match parser.next_token().map_err(broken)?.0 {
            Event::SequenceStart(..) | Event::MappingStart(..) => depth += 1,
            Event::SequenceEnd | Event::MappingEnd => depth -= 1,
            Event::Alias(_) => aliases += 1,
            Event::StreamEnd => {
                let documents = YamlLoader::load_from_str(&text).map_err(broken)?;
                let settings = documents.first().filter(|first| first.is_hash() || first.is_array());
                return settings.map(pairs).ok_or_else(|| "it holds no settings".into());
            }
            _ => {}
        }
    }
    Err(format!("it is nested over {DEEPEST} deep, or has over {MOST_ALIASES} aliases").into())
}

pub(crate) fn pairs(dictionary: &Yaml) -> Vec<(String, Yaml)> {
    let named = |(key, value): (&Yaml, &Yaml)| Some((key.as_str()?.to_owned(), value.clone()));
    match dictionary {
        Yaml::Hash(pairs) => pairs.iter().filter_map(named).collect(),
        _ => dictionary[0]
            .as_vec()
            .into_iter()
            .flatten()
            .filter_map(|pair| named((&pair[0], &pair[1])))
            .collect(),
    }
}

/// `normalize` is a truth value, or the arguments of `VecNormalize` as a mapping or in Python.
fn normalizes_observations(value: &Yaml) -> bool {
    match value {
        Yaml::String(python) => {
            let plain = python.to_lowercase().replace([' ', '\'', '"'], "").replace('=', ":");
            !plain.contains("norm_obs:false") && !["", "false", "no", "off", "none"].contains(&&*plain)
        }
        Yaml::Hash(_) => value["norm_obs"].as_bool() != Some(false),
        other => other.as_bool().unwrap_or(other.as_i64() != Some(0)),
    }
}

fn arguments(all: &Yaml) -> Vec<Change> {
    match all {
        Yaml::Hash(_) | Yaml::Array(_) => {
            let is_change =
                |(name, _): &&(String, Yaml)| !["render_mode", "disable_env_checker"].contains(&&**name);
            pairs(all).iter().filter(is_change).map(|(name, value)| argument(name, value)).collect()
        }
        _ => vec![Change::unknown("env_kwargs")],
    }
}

/// Changes travel in links, so a value that could hold a path is left out.
fn argument(name: &str, value: &Yaml) -> Change {
    let plain = match value {
        Yaml::Real(_) => value.as_f64().map(|number| number.to_string()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(flag) => Some(flag.to_string()),
        Yaml::Null => Some("null".into()),
        Yaml::String(word) if ["dense", "sparse", "4x4", "8x8"].contains(&&**word) => Some(word.clone()),
        _ => None,
    };
    plain.map_or_else(|| Change::unknown(name), |value| Change::Argument(change::plain_name(name), value))
}
