//! Gives each number in a printed line its label.

use super::tokens::Token;
use crate::{logs, names};

/// They stand between a label and its number, or before a label.
const FILLERS: &str =
    "a an and at is was were with of got has had the achieved received earned num number no";
const ENDINGS: &str = "finished ended done completed complete terminated lasted took survived";
/// The number after one of these comes before its label, as in `after 21 steps`.
const PREPOSITIONS: &str = "after in for";
/// The number after one of these belongs to the label, as in `last 100`.
const WINDOWS: &str = "last over past previous recent per top across";
const AVERAGES: &str = "avg average mean";
const PLAYERS: &str = "agent player";
const EPISODES: &str = "episode episodes ep epi game games";
const ROUNDS: &str = "iteration iter it itr epoch update generation gen round";
const LEVELS: &str = "info debug warning warn";
const EVALUATIONS: &str = "eval evaluation evaluating evaluate test testing validation validating";
/// The word after one of these says whose line it is, as in `Agent: DQN`.
const OWNERS: &str = "algo algorithm agent method model policy env environment mode phase";
const MOST_WORDS: usize = 7;

pub(super) fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|other| other.eq_ignore_ascii_case(word))
}

#[derive(Default)]
pub(super) struct Line {
    /// The one that counts episodes, rounds or steps.
    pub counter: Option<(String, f64)>,
    pub numbers: Vec<(String, f64)>,
    /// The words that tell it from other lines with the same labels, such as `eval`.
    pub marks: Vec<String>,
    /// How many numbers have no label.
    pub strays: usize,
}

/// Which of a line's numbers is its counter: the lowest. `None` for any other name.
pub(super) fn counter_rank(name: &str) -> Option<u8> {
    let last = name.rsplit([' ', '_']).find(|word| !is_among("num number no idx id index count", word))?;
    match () {
        () if name.split(' ').any(|word| is_among(WINDOWS, word) || is_among(AVERAGES, word)) => None,
        () if is_among(EPISODES, last) => Some(0),
        () if is_among(ROUNDS, last) => Some(1),
        () => (logs::is_step_name(name) || logs::is_step_name(last)).then_some(2),
    }
}

pub(super) fn is_of_evaluation(words: &[String]) -> bool {
    words.iter().flat_map(|text| names::words(text)).any(|word| is_among(EVALUATIONS, &word))
}

struct Parser<'a> {
    line: Line,
    label: Vec<String>,
    /// Whether a link has followed the label.
    is_linked: bool,
    /// Whether the last words named an owner.
    awaits_owner: bool,
    rest: &'a [Token<'a>],
}

pub(super) fn parse(tokens: &[Token]) -> Line {
    let mut parser = Parser {
        line: Line::default(),
        label: Vec::new(),
        is_linked: false,
        awaits_owner: false,
        rest: tokens,
    };
    let mut previous = Token::Break;
    while let Some(&token) = parser.rest.split_off_first() {
        match token {
            Token::Word(word) => {
                if parser.is_linked {
                    parser.set_label_aside();
                }
                parser.label.push(word.into());
            }
            Token::Number(number) => parser.number(number, previous),
            Token::Link => parser.is_linked = true,
            Token::Break => parser.set_label_aside(),
            // What stands before a logger's time is its date.
            Token::Clock if !parser.line.numbers.iter().any(|(name, _)| is_known(name)) => {
                (parser.line, parser.label) = Default::default();
            }
            Token::Clock => parser.set_label_aside(),
        }
        previous = token;
    }
    parser.set_label_aside();
    with_counter(parser.line)
}

fn is_known(name: &str) -> bool {
    counter_rank(name).is_some() || logs::return_rank(name).is_some()
}

impl Parser<'_> {
    /// For words that label no number. Later ones are mostly remarks, such as `new best!`.
    fn set_label_aside(&mut self) {
        let words = std::mem::take(&mut self.label);
        self.is_linked = false;
        let Some(last) = words.last() else { return };
        let is_owner = std::mem::replace(&mut self.awaits_owner, is_among(OWNERS, last));
        if is_owner || is_of_evaluation(&words) || !self.line.numbers.iter().any(|(name, _)| is_known(name)) {
            self.line.marks.extend(words.into_iter().filter(|word| !is_among(LEVELS, word)));
        }
    }

    fn last_is_among(&self, list: &str) -> bool {
        !self.is_linked && self.label.last().is_some_and(|word| is_among(list, word))
    }

    fn number(&mut self, number: f64, previous: Token) {
        let words = self.rest.iter().take_while(|token| matches!(token, Token::Word(_))).count();
        let next_word = if let Some(&Token::Word(word)) = self.rest.first() { word } else { "" };
        let is_linked_later = matches!(self.rest[words..], [Token::Link, Token::Number(_), ..]);
        let counts_episodes = is_among(EPISODES, next_word);
        let starts_label = self.label.is_empty() && !self.line.numbers.is_empty() && previous == Token::Break;
        // As in `last 100`, `Avg 100: 3`, `Agent 1 reward: 3` and `100 episode average: 3`.
        let is_in_label = self.last_is_among(WINDOWS)
            || (is_linked_later && self.last_is_among(AVERAGES) && (words == 0 || counts_episodes))
            || (is_linked_later && self.last_is_among(PLAYERS) && !counts_episodes)
            || (is_linked_later && starts_label && counts_episodes);
        if is_in_label && number.fract() == 0.0 && self.rest.first().is_some_and(|next| *next != Token::Break)
        {
            return self.label.push(number.to_string());
        }
        let has_ended = self.label.iter().any(|word| is_among(ENDINGS, word));
        let labels_next_number = is_linked_later && words == 1 && self.label.is_empty();
        let is_unit_next = words > 0 && !labels_next_number;
        let precedes_label = self.last_is_among(PREPOSITIONS) || self.last_is_among(ENDINGS);
        let mut label = without_fillers(&self.label);
        let is_first = self.line.numbers.is_empty() && self.line.strays == 0;
        let stands_alone =
            label.is_empty() && words == 1 && !matches!(self.rest.get(1), Some(Token::Number(_)));
        let name = if is_unit_next && (precedes_label || (stands_alone && !is_first)) {
            self.rest = &self.rest[1..];
            self.label
                .retain(|word| ![PREPOSITIONS, ENDINGS, EPISODES].iter().any(|list| is_among(list, word)));
            self.set_label_aside();
            // Without a count of episodes beside it, it would be taken for the progress of training.
            if has_ended && is_first && counter_rank(next_word) == Some(2) {
                "length".into()
            } else {
                next_word.into()
            }
        } else if !label.is_empty() {
            label.drain(..label.len().saturating_sub(MOST_WORDS));
            label.join(" ")
        } else if is_first
            && number.fract() == 0.0
            && !matches!(self.rest, [] | [Token::Number(_), ..] | [Token::Break, Token::Number(_), ..])
        {
            // As in `[3/500] reward 21`.
            "iteration".into()
        } else if let [(counter, _)] = &mut self.line.numbers[..]
            && previous != Token::Break
            && counter_rank(counter).is_some()
        {
            // As in `Episode 3: 21` and `Reward for episode 3 is 21`.
            let subject =
                [" for ", " in ", " of ", " at ", " on "].iter().find_map(|link| counter.rsplit_once(link));
            let (name, rest) = subject.unwrap_or(("value", counter.as_str()));
            let (name, rest) = (name.to_owned(), rest.to_owned());
            *counter = rest;
            name
        } else {
            self.line.strays += 1;
            // In `time 12:34` and `train.py:42: 7`, the first was only a part.
            if previous == Token::Link {
                self.line.numbers.pop();
            }
            return self.set_label_aside();
        };
        self.label.clear();
        (self.is_linked, self.awaits_owner) = (false, false);
        let is_taken = self.line.numbers.iter().any(|(other, _)| *other == name);
        let name = match self.line.numbers.last() {
            // As in `reward 21 (avg 15), length 30 (avg 25)`.
            Some((before, _)) if is_taken => format!("{before} {name}"),
            _ => name,
        };
        self.line.numbers.push((name, number));
    }
}

fn without_fillers(words: &[String]) -> Vec<&str> {
    let is_telling = |word: &String| ![FILLERS, ENDINGS, LEVELS].iter().any(|list| is_among(list, word));
    match words.iter().position(is_telling).zip(words.iter().rposition(is_telling)) {
        Some((first, last)) => words[first..=last].iter().map(String::as_str).collect(),
        None => Vec::new(),
    }
}

/// Takes the counter out of the numbers, under a name that the readers of tables know as one.
fn with_counter(mut line: Line) -> Line {
    let ranked =
        line.numbers.iter().enumerate().filter_map(|(index, (name, _))| Some((counter_rank(name)?, index)));
    let Some((rank, index)) = ranked.min() else { return line };
    let (name, number) = line.numbers.remove(index);
    let (before, last) = name.rsplit_once(' ').unwrap_or(("", &name));
    let own = match () {
        () if logs::is_step_name(&name) => name.as_str(),
        () if logs::is_step_name(last) => last,
        () => ["episode", "iteration", "step"][usize::from(rank)],
    };
    if own != name {
        line.marks.extend(before.split_whitespace().map(Into::into));
    }
    line.counter = Some((own.into(), number));
    line
}
