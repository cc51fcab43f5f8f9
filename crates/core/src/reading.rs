//! The flags and page options that correct how a rollout, log or table is read.

use glob::Pattern;

use crate::choice::Choice;
use crate::problem::Problem;
use crate::rollout::Mapping;
use crate::setting::Flag;

pub const READING_FLAGS: &[Flag] = &[
    Flag::new("rewards", "KIND", "What the rewards are: totals, one for each episode, or steps"),
    Flag::new("time-axis", "AXIS", "first: [steps, environments]; second: [episodes, steps]; or single"),
    Flag::new("boundaries", "RULE", "What divides episodes: structure, episode-number, lengths or flags"),
    Flag::new("drop-reset-rows", "BOOL", "Whether the row after each end is a vector environment's reset"),
    Flag::new("time-limit", "STEPS", "Where an episode with no end flag was cut off, or none"),
    Flag::new("meaning", "KEY=MEANING,...", "What keys hold, as in arr_1=reward,terminals=other"),
    Flag::new(
        "picture-layout",
        "KEY=LAYOUT,...",
        "The axes of pictures: colour-last, colour-first, grey-last or grey-first",
    ),
    Flag::new("decimal-mark", "MARK", "point or comma, in a table whose numbers do not show which"),
];

pub const CURVE_FLAGS: &[Flag] = &[
    Flag::new("x-axis", "AXIS", "What curves are drawn against: steps, seconds, index or a series"),
    Flag::new("groups", "NAME=PATTERN,...", "A grouping of training runs, as in PPO=*ppo*,SAC=*sac*"),
    crate::suite::GROUPING_FLAG,
];

impl Mapping {
    /// Applies one of [`READING_FLAGS`]. `None` takes it back.
    pub fn correct(&mut self, name: &str, text: Option<&str>) -> Result<(), Problem> {
        self.try_correct(name, text.map(str::trim))
            .map_err(|why| why.worded(|why| format!("the option '{name}': {why}")))
    }

    fn try_correct(&mut self, name: &str, text: Option<&str>) -> Result<(), Problem> {
        match name {
            "rewards" => self.rewards = text.map(Choice::parse).transpose()?,
            "time-axis" => self.time_axis = text.map(Choice::parse).transpose()?,
            "boundaries" => self.boundaries = text.map(Choice::parse).transpose()?,
            "decimal-mark" => self.decimal_mark = text.map(Choice::parse).transpose()?,
            "drop-reset-rows" => {
                let flag = text.map(|text| text.to_lowercase().parse());
                self.drop_reset_rows = flag.transpose().or(Err("it must be true or false"))?;
            }
            "time-limit" => {
                let steps = text.map(|text| if text == "none" { Ok(0) } else { text.parse() });
                self.time_limit = steps.transpose().or(Err("it must be a number of steps, or none"))?;
            }
            "meaning" if text.is_none() => self.meanings.clear(),
            "meaning" => {
                for (key, meaning) in assignments(text.unwrap_or_default())? {
                    self.set_meaning(key, Choice::parse(meaning)?);
                }
            }
            "picture-layout" if text.is_none() => self.frame_layouts.clear(),
            "picture-layout" => {
                for (key, layout) in assignments(text.unwrap_or_default())? {
                    self.set_frame_layout(key, Choice::parse(layout)?);
                }
            }
            _ => return Err("there is no such option".into()),
        }
        Ok(())
    }
}

fn assignments(text: &str) -> Result<Vec<(&str, &str)>, Problem> {
    let items = text.split(',').filter(|item| !item.trim().is_empty());
    items
        .map(|item| {
            let (name, value) = item.rsplit_once('=').ok_or_else(|| format!("'{item:.60}' lacks an ="))?;
            Ok((name.trim(), value.trim()))
        })
        .collect()
}

/// The group that the option `groups` gives a run. A pattern may match its name or any folder in it.
pub fn chosen_group<'a>(rules: &'a str, run: &str) -> Result<Option<&'a str>, Problem> {
    let explain = |why: Problem| why.worded(|why| format!("the option 'groups': {why}"));
    for (group, pattern) in assignments(rules).map_err(explain)? {
        let pattern = Pattern::new(pattern).map_err(|error| explain(error.msg.into()))?;
        if pattern.matches(run) || run.split('/').any(|part| pattern.matches(part)) {
            return Ok(Some(group));
        }
    }
    Ok(None)
}

/// The option `x-axis` as a workspace stores it.
pub fn stored_x_axis(text: &str) -> String {
    match text {
        "steps" => String::new(),
        "seconds" | "index" => text.into(),
        series => format!("series:{series}"),
    }
}
