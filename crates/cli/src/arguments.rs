//! The commands and their flags. Those that the workspace declares are also options of the page.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use episcope_core::rollout::DecimalMark;
use episcope_core::setting::FlagKind::{self, OneOf, Switch};
use episcope_core::setting::{Flag, choices};
use episcope_core::suite::result_csv::Accumulator;
use episcope_workspace::flags::{self, Group};
use episcope_workspace::{OptionValue, Options};

const IN_PYTHON: &str =
    "As the Python package installs it, the command also has `view PATH...`, which opens the page on files,
and --env takes any Python environment: Id-v0, module:Id-v0, module:make or file.py:make.";
pub const USUAL_SITE: &str = "http://localhost:8080/";
const OUTPUT: &str = "Output";
const JSON: Group =
    (OUTPUT, &[Flag::new("json", "", "Print JSON, with every episode's return, instead of text").of(Switch)]);
const CSV: Group =
    (OUTPUT, &[Flag::new("csv", "FILE", "Write one row for each episode to this file").of(FlagKind::File)]);
const SAVE: Group =
    (OUTPUT, &[Flag::new("save", "FILE", "Write a workspace file, which the page opens").of(FlagKind::File)]);
const OUT: Group = (
    OUTPUT,
    &[Flag::new("out", "FOLDER", "Where to write; an earlier report there is replaced").of(FlagKind::File)],
);
const FAILURES: Group = (
    OUTPUT,
    &[Flag::new("out", "FOLDER", "Write the files that reproduce the failures in Python").of(FlagKind::File)],
);
const MARKDOWN: Group = (
    OUTPUT,
    &[Flag::new("markdown", "FILE", "Write a summary for a pull request to this file").of(FlagKind::File)],
);
const LINK: Group = (
    OUTPUT,
    &[
        Flag::new("link", "", "Print a link to the summary; with --json it is the field \"link\"").of(Switch),
        Flag::new(
            "site",
            "URL",
            "The address of the page that the link opens [default: http://localhost:8080/]",
        ),
    ],
);
const RESULTS: Group = (
    OUTPUT,
    &[
        Flag::new(
            "results",
            "FOLDER",
            "Write a result CSV for each method into this folder; no file is overwritten",
        )
        .of(FlagKind::File),
        Flag::new(
            "accumulator",
            "KIND",
            "Their layout: mean, the default, has a column for each run, none one for each episode",
        )
        .of(OneOf(choices::<Accumulator>)),
    ],
);
const SHARD: Group = (
    flags::EPISODES.0,
    &[Flag::new(
        "shard",
        "I/N",
        "Run only part I (from 0) of N of the episodes; `merge` joins the parts' JSON",
    )],
);
const DECIMAL_MARK: Group = (
    flags::STATISTICS.0,
    &[Flag::new("decimal-mark", "MARK", "Needed only if a table's numbers do not show which it is")
        .of(OneOf(choices::<DecimalMark>))],
);

/// A name, what it does, the name and meaning of its operands, and its flags.
pub type Declaration = (&'static str, &'static str, Option<[&'static str; 2]>, Vec<Group>);

pub fn declarations() -> [Declaration; 14] {
    let policies =
        Some(["PATH", "Policy files, folders or zips; statistics and weights beside a policy are found too"]);
    let run = |more: &[Group]| [&[flags::EPISODES, SHARD], &flags::POLICIES[..], more].concat();
    let evaluation =
        [flags::STATISTICS, flags::RETEST, flags::FINDINGS, JSON, CSV, SAVE, LINK, flags::COVER, RESULTS];
    [
        ("eval", "Run policies, or folders of training runs, for many episodes", policies, run(&evaluation)),
        (
            "check",
            "Run policies, and fail unless they meet requirements and are no worse than a baseline",
            policies,
            [run(&evaluation), vec![flags::GATE, MARKDOWN, OUT]].concat(),
        ),
        (
            "report",
            "Write the tables, the figures and an HTML report of an experiment into a folder",
            Some([
                "PATH",
                "Folders of runs, policies, logs, tables of scores, or a workspace with its names and styles",
            ]),
            [
                &[flags::EPISODES],
                &flags::POLICIES[..],
                &[flags::STATISTICS, flags::RETEST, OUT, flags::COVER],
            ]
            .concat(),
        ),
        (
            "merge",
            "Join the JSON of runs over ranges of seeds into the whole run's result",
            Some(["PIECE", "What `eval --json` printed, for ranges of seeds or for different runs"]),
            vec![flags::STATISTICS, JSON, SAVE, flags::COVER, RESULTS],
        ),
        (
            "stats",
            "Compute statistics over runs from result files and tables of scores",
            Some(["PATH", "Files or folders; each table is one method"]),
            vec![flags::STATISTICS, DECIMAL_MARK, JSON, RESULTS],
        ),
        (
            "examine",
            "Show what policies would do at one step: action distributions, values and Q maps",
            policies,
            [&flags::EXAMINATION[..], &run(&[JSON])].concat(),
        ),
        (
            "tasks",
            "Run every task of a multi-task policy on every task of its environment",
            policies,
            run(&[JSON]),
        ),
        (
            "portrait",
            "Show from where a controller converges: a phase portrait, outcome map, comparison or sweep",
            Some([
                "PATH",
                "Run folders, checkpoints or other policies, and perhaps a linear plant's JSON file",
            ]),
            [&flags::STUDY[..], &flags::POLICIES, &[JSON, LINK, flags::COVER]].concat(),
        ),
        (
            "stress",
            "Estimate how rarely a policy fails under disturbances, and find its likeliest failures",
            Some(["PATH", "Policy files, folders or zips, and perhaps a linear plant's JSON file"]),
            [&flags::SEARCH[..], &flags::POLICIES, &[JSON, FAILURES, SAVE, LINK, flags::COVER]].concat(),
        ),
        (
            "robot",
            "Test a robot of your own: tracking over commands, toppling pushes and sweeps; or show its contract",
            Some(["PATH", "Folders with a robot's model, its policies and their contract"]),
            [&[flags::ROBOT_STUDY], &flags::POLICIES[..], &[JSON, SAVE, LINK, flags::COVER]].concat(),
        ),
        (
            "inspect",
            "Summarise saved rollouts and training logs",
            Some(["PATH", "Files, folders or zips"]),
            [&flags::INSPECTION[..], &[JSON, SAVE, flags::COVER]].concat(),
        ),
        (
            "show",
            "Print the results, rollouts and logs in a workspace file or a link",
            Some(["FILE|LINK", ""]),
            vec![JSON],
        ),
        ("gpu", "Check this machine's GPU against its CPU, and time both", None, Vec::new()),
        ("envs", "List the environments", None, Vec::new()),
    ]
}

fn argument(heading: &'static str, flag: &Flag) -> Arg {
    let bare = Arg::new(flag.name).long(flag.name).help(flag.help).help_heading(heading);
    let valued = bare.clone().value_name(flag.value_name);
    match flag.kind {
        Switch => bare.action(ArgAction::Set).num_args(0).default_missing_value("true"),
        FlagKind::Text => valued.allow_hyphen_values(true),
        FlagKind::Truth => valued.value_parser(["true", "false"]),
        FlagKind::Count => {
            valued.value_parser(|text: &str| text.parse::<u64>().map(|count| count.to_string()))
        }
        FlagKind::Names => valued.value_delimiter(',').action(ArgAction::Append),
        // A head is spelled in many ways, all of which the workspace takes.
        OneOf(choices) if flag.name == "head" => {
            let names: Vec<_> = choices().into_iter().map(|(name, _)| name).collect();
            valued.help(format!("{}: {}", flag.help, names.join(", ")))
        }
        OneOf(choices) => valued
            .value_parser(PossibleValuesParser::new(choices().into_iter().map(|(name, _)| &*name.leak()))),
        FlagKind::File => valued.value_parser(value_parser!(PathBuf)),
    }
}

pub struct Arguments {
    pub command: &'static str,
    pub paths: Vec<PathBuf>,
    /// Without those that name files.
    pub options: Options,
    matches: ArgMatches,
}

impl Arguments {
    /// `words` lack the program's name. A request for help or the version is an error too.
    pub fn parse(words: Vec<OsString>) -> Result<Self, clap::Error> {
        let about = "Evaluate reinforcement-learning policies, and inspect rollouts and training logs";
        let mut program = Command::new("episcope")
            .version(env!("CARGO_PKG_VERSION"))
            .about(about)
            .after_help(IN_PYTHON)
            .subcommand_required(true)
            .arg_required_else_help(true);
        for (name, about, operands, groups) in declarations() {
            let paths = operands.map(|[value_name, help]| {
                let paths = Arg::new("paths")
                    .required(true)
                    .value_name(value_name)
                    .help(help)
                    .value_parser(value_parser!(PathBuf));
                if name == "show" { paths } else { paths.action(ArgAction::Append) }
            });
            let mut command = Command::new(name).about(about).args(paths);
            for (heading, flag) in
                groups.iter().flat_map(|(heading, flags)| flags.iter().map(|flag| (*heading, flag)))
            {
                if command.get_arguments().all(|other| other.get_id() != flag.name) {
                    command = command.arg(argument(heading, flag));
                }
            }
            program = program.subcommand(command);
        }
        let mut matches = program.try_get_matches_from(std::iter::once("episcope".into()).chain(words))?;
        let (name, matches) = matches.remove_subcommand().expect("one is required");
        let (command, _, _, groups) =
            declarations().into_iter().find(|(own, ..)| *own == name).expect("it was declared");
        let value = |flag: &Flag| {
            let mut values: Vec<String> = matches.try_get_many(flag.name).ok()??.cloned().collect();
            Some((
                flag.name,
                if matches!(flag.kind, FlagKind::Names) {
                    OptionValue::List(values)
                } else {
                    OptionValue::Text(values.pop()?)
                },
            ))
        };
        let options = Options(groups.iter().flat_map(|(_, flags)| *flags).filter_map(value).collect());
        let given = matches.try_get_many::<PathBuf>("paths").ok().flatten().into_iter().flatten();
        let paths = given
            .map(|path| if path.as_os_str() == "-" { "/dev/stdin".into() } else { path.clone() })
            .collect();
        Ok(Self { command, paths, options, matches })
    }

    pub fn file(&self, flag: &str) -> Option<&PathBuf> {
        self.matches.try_get_one(flag).ok()?
    }

    pub fn has(&self, switch: &str) -> bool {
        self.options.get(switch).is_some()
    }

    /// The address that a link is to have, if one is asked for.
    pub fn site(&self) -> Option<String> {
        self.has("link").then(|| self.options.text("site").unwrap_or_else(|| USUAL_SITE.into()))
    }
}
