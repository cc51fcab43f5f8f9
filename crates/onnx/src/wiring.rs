//! What each input of a graph gets, by the user's answer, its name, or what the graph does with it. Where none of
//! these tells, it is a question.

mod evidence;
mod supply;

use episcope_core::choice::Choice;
use episcope_core::question::Question;
use episcope_core::setting::Form;
use episcope_core::text::letters_and_digits;
use episcope_policy::{PolicyError, Result, refusal};

use crate::dictionary::ROW;
use crate::proto::{Proto, at_zero};
use crate::signature::Port;

const OPTION: &str = "feed";
const MOST_INPUTS: usize = 128;
const MOST_ELEMENTS: usize = 1 << 23;

episcope_core::choice! {
    Given {
        Observation = "observation", "The observation";
        Start = "episode-start", "1 in an episode's first step, then 0";
        Continues = "episode-continues", "0 in an episode's first step, then 1";
        Step = "step", "The steps that the episode has taken";
        Action = "previous-action", "The previous action";
        Reward = "previous-reward", "The previous reward";
        Zeros = "zeros", "Always 0";
        Ones = "ones", "Always 1";
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Given(Given),
    /// What this output held in the step before.
    Output(String),
}

impl Source {
    fn choice(&self) -> (&str, String) {
        match self {
            Self::Given(given) => (given.name(), given.label().into()),
            Self::Output(name) => (name, format!("What the output '{name:.60}' held in the step before")),
        }
    }
}

pub struct Wiring {
    pub observation: Port,
    /// Each other input that is left, with what it gets and the value that it holds in the next step.
    pub states: Vec<(Port, Source, String)>,
    /// The inputs that have become constants.
    pub constants: Vec<(Port, Given)>,
    /// Less those that feed a state.
    pub outputs: Vec<Port>,
    /// An input for the legal actions, which is told that all are.
    pub action_mask: Option<String>,
}

struct Wires {
    ports: Vec<Port>,
    sources: Vec<Option<Source>>,
    outputs: Vec<Port>,
    /// The first question, and its answers with the input that each is about.
    doubt: Option<(String, Vec<(usize, Source)>)>,
}

/// Rewrites the graph so that it makes constants and flags itself.
pub fn decide(proto: &mut Proto, form: &mut Form) -> Result<Wiring> {
    let ports: Vec<Port> = proto.inputs().map(Port::declared).collect::<Result<_>>()?;
    if ports.is_empty() || proto.graph.output.is_empty() {
        return Err(refusal!("the graph has no input, or no output"));
    }
    if ports.len() > MOST_INPUTS || ports.iter().map(Port::row_len).sum::<usize>() > MOST_ELEMENTS {
        return Err(refusal!("a graph may have {MOST_INPUTS} inputs, with eight million elements together"));
    }
    let mut wires = Wires { sources: vec![None; ports.len()], ports, outputs: Vec::new(), doubt: None };
    let (mut answer, mut action_mask) = (String::new(), None);
    if wires.ports.len() > 1 {
        answer = form.text(OPTION, "Its inputs get", None).unwrap_or_default();
        form.because("input=source, with commas between them");
        form.if_blank("inferred");
        wires.read(&answer, proto)?;
        for index in wires.open() {
            let name = &wires.ports[index].name;
            wires.sources[index] = evidence::named(name).map(Source::Given);
            action_mask = action_mask.or(evidence::is_action_mask(name).then(|| name.clone()));
        }
    }
    // Before the graph is first run, since a constant may choose a branch.
    let mut constants = wires.fix_constants(proto);
    let failure;
    (wires.outputs, failure) = computable_outputs(proto, &wires.ports)?;
    wires.pair_by_evidence(proto);
    wires.find_observation(proto)?;
    wires.pair_by_shape();
    for index in wires.open() {
        let port = &wires.ports[index];
        let reset = evidence::resets(proto, &wires.ports, &wires.sources, &wires.outputs, index);
        let source = match reset {
            Some(given) if evidence::is_flag(&port.name) => Source::Given(given),
            _ if !proto.reads(&port.name) && wires.fitting(index).is_empty() => Source::Given(Given::Zeros),
            _ if let Some(failure) = &failure => return Err(refusal!("{failure}")),
            _ => wires.ask(index, reset),
        };
        wires.sources[index] = Some(source);
    }
    if let Some((text, answers)) = &wires.doubt {
        let offer = |question: Question, (index, source): &(usize, Source)| {
            let (name, (value, label)) = (&wires.ports[*index].name, source.choice());
            let label = if *source == Source::Given(Given::Observation) { name.clone() } else { label };
            question.or(format!("{answer},{name}={value}").trim_start_matches(','), label)
        };
        form.questions.push(answers.iter().fold(Question::new(OPTION, text), offer));
    }
    constants.extend(wires.fix_constants(proto));

    let outputs: Vec<_> = wires.outputs.iter().filter(|output| wires.is_free(output)).cloned().collect();
    let (mut observations, mut states) = (Vec::new(), Vec::new());
    for (mut port, source) in wires.ports.into_iter().zip(wires.sources.into_iter().flatten()) {
        let next = match &source {
            Source::Given(Given::Observation) => {
                observations.push(port);
                continue;
            }
            Source::Given(Given::Action | Given::Reward) => port.name.clone(),
            Source::Given(given) => supply::from_steps(proto, &mut port, *given),
            Source::Output(name) => {
                if !wires.outputs.iter().any(|output| output.name == *name && output.shape == port.shape) {
                    return Err(refusal!("its output '{name:.60}' cannot feed '{:.60}'", port.name));
                }
                name.clone()
            }
        };
        states.push((port, source, next));
    }
    if outputs.is_empty() {
        return Err(failure.unwrap_or_else(|| refusal!("the graph has no output besides its state")));
    }
    let [observation] = <[Port; 1]>::try_from(observations)
        .map_err(|_| refusal!("'{OPTION}' must leave one input for the observation"))?;
    Ok(Wiring { observation, states, constants, outputs, action_mask })
}

impl Wires {
    fn read(&mut self, answer: &str, proto: &Proto) -> Result<()> {
        for pair in answer.split(',').filter(|pair| !pair.trim().is_empty()) {
            let (name, value) = pair.rsplit_once('=').unwrap_or((pair, ""));
            let output = proto.graph.output.iter().find(|output| output.name == value.trim());
            let output = output.map(|output| Source::Output(output.name.clone()));
            let source = output.or(Given::parse(value.trim()).ok().map(Source::Given));
            let (Some(index), Some(_)) =
                (self.ports.iter().position(|port| port.name == name.trim()), &source)
            else {
                let inputs: Vec<_> = self.ports.iter().map(|port| port.name.as_str()).collect();
                let sources: Vec<_> = Given::ALL.iter().map(|given| given.name()).collect();
                return Err(refusal!(
                    "'{OPTION}' must be INPUT=SOURCE, not '{pair:.60}'; the inputs are {}, and a source is an output or one of {}",
                    inputs.join(", "),
                    sources.join(", ")
                ));
            };
            self.sources[index] = source;
        }
        Ok(())
    }

    /// The inputs that have no source yet.
    fn open(&self) -> Vec<usize> {
        (0..self.ports.len()).filter(|&index| self.sources[index].is_none()).collect()
    }

    fn is_free(&self, output: &Port) -> bool {
        !self.sources.contains(&Some(Source::Output(output.name.clone())))
    }

    /// The outputs that could feed an input.
    fn fitting(&self, index: usize) -> Vec<&Port> {
        let port = &self.ports[index];
        let fits = |output: &&Port| {
            output.shape == port.shape && output.datum_type == port.datum_type && self.is_free(output)
        };
        self.outputs.iter().filter(fits).collect()
    }

    fn fix_constants(&mut self, proto: &mut Proto) -> Vec<(Port, Given)> {
        let mut constants = Vec::new();
        for index in (0..self.ports.len()).rev() {
            if let Some(Source::Given(given @ (Given::Zeros | Given::Ones))) = self.sources[index] {
                supply::constant(proto, &self.ports[index], f32::from(given == Given::Ones));
                self.sources.remove(index);
                constants.push((self.ports.remove(index), given));
            }
        }
        constants
    }

    /// Pairs each input with the one output that `belongs` with it, and with no other.
    fn pair(&mut self, belongs: &dyn Fn(&Port, &Port) -> bool) {
        for index in self.open() {
            let mut found = self.fitting(index);
            found.retain(|output| belongs(&self.ports[index], output));
            let is_rival = |other: usize| {
                other != index
                    && self.ports[other].shape == found[0].shape
                    && belongs(&self.ports[other], found[0])
            };
            if found.len() == 1 && !self.open().into_iter().any(is_rival) {
                self.sources[index] = Some(Source::Output(found[0].name.clone()));
            }
        }
    }

    fn pair_by_evidence(&mut self, proto: &Proto) {
        if self.ports.len() == 1 {
            return;
        }
        let may_be_state = |input: &Port| !evidence::is_observation(&input.name);
        self.pair(&|input, output| {
            may_be_state(input) && evidence::share_a_cell(proto, &input.name, &output.name)
        });
        for keeps_number in [true, false] {
            self.pair(&|input, output| {
                let root = evidence::root(&input.name, keeps_number);
                may_be_state(input) && root.is_some() && root == evidence::root(&output.name, keeps_number)
            });
        }
    }

    fn pair_by_shape(&mut self) {
        let first = self.outputs[0].clone();
        self.pair(&|input, output| {
            // The first output is the action, unless its name says otherwise, and one number may be a value.
            let may_be_head =
                output.shape == first.shape && !evidence::is_head(&first.name) || output.row_len() == 1;
            let is_head =
                evidence::is_head(&output.name) || (may_be_head && !evidence::is_state(&output.name));
            let is_state = evidence::is_state(&input.name)
                || (evidence::is_unnamed(&input.name) && output.shape != first.shape);
            is_state && !is_head && !evidence::is_flag(&input.name)
        });
    }

    fn find_observation(&mut self, proto: &Proto) -> Result<()> {
        let observation = Source::Given(Given::Observation);
        if self.sources.contains(&Some(observation.clone())) {
            return Ok(());
        }
        let name = |index: usize| self.ports[index].name.as_str();
        let mut candidates = self.open();
        let signs: [&dyn Fn(usize) -> bool; 6] = [
            &|index| name(index) == ROW,
            &|index| proto.reads(name(index)) && !evidence::is_flag(name(index)),
            &|index| evidence::is_observation(name(index)),
            &|index| name(index).to_lowercase().contains("obs"),
            &|index| letters_and_digits(name(index)).starts_with("state") || !evidence::is_state(name(index)),
            &|index| self.fitting(index).is_empty(),
        ];
        for sign in signs {
            if candidates.iter().any(|&index| sign(index)) {
                candidates.retain(|&index| sign(index));
            }
        }
        let first = *candidates.first().ok_or_else(|| {
            refusal!("none of its inputs seems to be the observation; set '{OPTION}' to INPUT=observation")
        })?;
        if candidates.len() > 1 {
            let text = "The graph has several inputs that could be the observation. Which one is it?";
            let answers = candidates.iter().map(|&index| (index, observation.clone())).collect();
            self.doubt = Some((text.into(), answers));
        }
        self.sources[first] = Some(observation);
        Ok(())
    }

    /// Gives the likeliest source, which stands in until the question is answered.
    fn ask(&mut self, index: usize, reset: Option<Given>) -> Source {
        let (port, fitting) = (&self.ports[index], self.fitting(index));
        let (heads, states): (Vec<&Port>, Vec<_>) = fitting.into_iter().partition(|output| {
            evidence::is_head(&output.name) || output.name == self.outputs[0].name || port.row_len() == 1
        });
        let output = |output: &&Port| Source::Output(output.name.clone());
        let usual = if port.name.to_lowercase().contains("mask") { Given::Ones } else { Given::Zeros };
        let others = Given::ALL[1..].iter().copied().filter(|given| *given != usual && Some(*given) != reset);
        let mut sources: Vec<_> =
            reset.map(Source::Given).into_iter().chain(states.iter().map(output)).collect();
        sources.extend([usual].into_iter().chain(others).map(Source::Given).chain(heads.iter().map(output)));
        let why =
            if states.len() > 1 { "Several outputs could feed" } else { "The file does not say what feeds" };
        let text = format!("{why} the graph's input '{:.60}'. What does it get?", port.name);
        self.doubt.get_or_insert((text, sources.iter().map(|source| (index, source.clone())).collect()));
        sources.swap_remove(0)
    }
}

/// The outputs that tract can compute, and why another could not be. The first is never left out, since a
/// value estimate might then be taken for the action.
fn computable_outputs(proto: &Proto, inputs: &[Port]) -> Result<(Vec<Port>, Option<PolicyError>)> {
    let inputs: Vec<_> = inputs.iter().collect();
    let compute = |names: &[&str]| -> Result<Vec<Port>> {
        let tensors = at_zero(proto, &inputs, names)?;
        let port = |(name, tensor): (&&str, tract_onnx::prelude::TValue)| Port {
            name: (*name).into(),
            datum_type: tensor.datum_type(),
            shape: tensor.shape().to_vec(),
            batch_axis: None,
        };
        Ok(names.iter().zip(tensors).map(port).collect())
    };
    let names: Vec<_> = proto.graph.output.iter().map(|output| output.name.as_str()).collect();
    let whole = match compute(&names) {
        Ok(all) => return Ok((all, None)),
        Err(error) => error,
    };
    let (mut outputs, mut failure) = (compute(&names[..1])?, None);
    for name in &names[1..] {
        match compute(&[name]) {
            Ok(ports) => outputs.extend(ports),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    // What is left out may then be the action.
    if evidence::is_value(names[0]) && outputs.iter().all(|output| !evidence::is_action(&output.name)) {
        return Err(whole);
    }
    Ok((outputs, failure))
}
