//! Keeps the manual's pages of options and of questions in step with the declarations.
#![allow(clippy::unwrap_used)]

use episcope_cli::arguments::declarations;
use episcope_core::policy::POLICY_FLAGS;
use episcope_core::reading::READING_FLAGS;
use episcope_core::setting::{Flag, FlagKind};
use episcope_core::suite::GROUPING_FLAG;
use episcope_testing::manual::{assert_current, code_list, prose, read, table};

const QUESTIONS: &str = "reference/questions.md";
const INTRODUCTION: &str = "\
# Commands and options

`make reference` writes this page from the program's own declarations, as `episcope COMMAND --help` prints them.
The page API takes the same options without the dashes, apart from those that write files or print.
[Scripting](scripting.md) describes the output, and gives the limits of the values.

## Commands

";

/// An option, and the commands that take it.
struct Entry {
    heading: &'static str,
    flag: &'static Flag,
    commands: Vec<&'static str>,
}

fn entries() -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    for (command, _, _, groups) in declarations() {
        for (heading, flag) in
            groups.into_iter().flat_map(|(heading, all)| all.iter().map(move |flag| (heading, flag)))
        {
            let mut namesakes = entries.iter().filter(|entry| entry.flag.name == flag.name);
            if namesakes.any(|entry| entry.commands.contains(&command)) {
                continue;
            }
            match entries
                .iter_mut()
                .find(|entry| (entry.flag.name, entry.flag.help) == (flag.name, flag.help))
            {
                Some(entry) => entry.commands.push(command),
                None => entries.push(Entry { heading, flag, commands: vec![command] }),
            }
        }
    }
    entries
}

/// A question is answered by a correction to a policy or a file, or by one of two other options.
fn askable() -> impl Iterator<Item = &'static str> {
    POLICY_FLAGS.iter().chain(READING_FLAGS).map(|flag| flag.name).chain(["env", GROUPING_FLAG.name])
}

fn row(Entry { flag, commands, .. }: &Entry, usual_commands: &[&str]) -> [String; 2] {
    let mut name = format!("`{}`", format!("--{} {}", flag.name, flag.value_name).trim_end());
    if askable().any(|option| option == flag.name) {
        name = format!("[{name}](questions.md#{})", flag.name);
    }
    let mut meaning = prose(flag.help);
    if let FlagKind::OneOf(choices) = flag.kind {
        meaning += &format!(". One of {}", code_list(choices().into_iter().map(|(value, _)| value)));
    }
    if commands != usual_commands {
        meaning += &format!(". For {}", code_list(commands));
    }
    [name, meaning]
}

fn section(heading: &str, all: &[Entry]) -> String {
    let entries = Vec::from_iter(all.iter().filter(|entry| entry.heading == heading));
    let sharers = |entry: &&&Entry| entries.iter().filter(|other| other.commands == entry.commands).count();
    let usual = &entries.iter().rev().max_by_key(sharers).unwrap().commands;
    let rows = table(["Option", "Meaning"], entries.iter().map(|entry| row(entry, usual)));
    let exceptions =
        if entries.iter().all(|entry| entry.commands == *usual) { "" } else { ", unless a row names others" };
    format!("\n## {heading}\n\nThese are options of {}{exceptions}.\n\n{rows}", code_list(usual))
}

#[test]
fn the_manual_lists_every_option() {
    let commands = declarations().into_iter().map(|(name, about, operands, _)| {
        let [operand, meaning] = operands.unwrap_or_default();
        [format!("`{}`", format!("episcope {name} {operand}").trim_end()), prose(about), prose(meaning)]
    });
    let mut page = INTRODUCTION.to_owned() + &table(["Command", "What it does", "What it takes"], commands);
    let entries = entries();
    for (place, Entry { heading, .. }) in entries.iter().enumerate() {
        if entries[..place].iter().all(|earlier| earlier.heading != *heading) {
            page += &section(heading, &entries);
        }
    }
    assert_current("reference/options.md", &page);
}

#[test]
fn every_option_that_can_be_asked_is_explained() {
    let page = read(QUESTIONS);
    let explained =
        Vec::from_iter(page.lines().filter_map(|line| line.strip_prefix("### `")?.strip_suffix('`')));
    let missing = Vec::from_iter(askable().filter(|option| !explained.contains(option)));
    assert!(missing.is_empty(), "docs/{QUESTIONS} has no heading for {missing:?}");
    let entries = entries();
    for option in explained {
        assert!(entries.iter().any(|entry| entry.flag.name == option), "'{option}' is no option");
    }
}
