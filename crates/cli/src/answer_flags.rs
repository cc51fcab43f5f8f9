//! Flags for the settings that travel as names and text.

use std::marker::PhantomData;

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use episcope_core::setting::{Flag, SettingValues};

pub trait FlagList {
    const FLAGS: &'static [Flag];
}

pub struct AnswerFlags<L> {
    pub answers: SettingValues,
    list: PhantomData<L>,
}

impl<L: FlagList> FromArgMatches for AnswerFlags<L> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut answers = SettingValues::default();
        L::FLAGS.iter().for_each(|flag| answers.set(flag.name, matches.get_one(flag.name).cloned()));
        Ok(Self { answers, list: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}

impl<L: FlagList> Args for AnswerFlags<L> {
    fn augment_args(command: Command) -> Command {
        command.args(L::FLAGS.iter().map(|flag| {
            let argument = Arg::new(flag.name).long(flag.name).value_name(flag.value_name).help(flag.help);
            argument.allow_hyphen_values(true)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}
