//! Decides a policy's preprocessing and action mapping: from the user's answers, then from what its files
//! state, then from the shape of its input. What none of these settles gives a warning.

use episcope_core::choice::Choice;
use episcope_core::policy::Decided;
use episcope_core::preprocess::{
    ActionMapping, ChannelOrder, Grey, PixelScale, Pixels, Preprocessing, StackStart,
};
use episcope_core::setting::{Answers, Form};
use episcope_core::space::Space;

use crate::model::Model;
use crate::{Result, refusal};

/// The settings that a file can state.
pub const NAMES: [&str; 8] = [
    "grey",
    "resize",
    "frame-skip",
    "frame-stack",
    "stack-start",
    "pixel-scale",
    "channel-order",
    "action-mapping",
];
const MOST_FRAMES: u32 = 64;
const LONGEST_SIDE: usize = 1024;

/// An input that is a picture or a stack of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImageInput {
    pub height: usize,
    pub width: usize,
    /// Frames times colours.
    pub planes: usize,
    pub order: ChannelOrder,
}

impl ImageInput {
    /// A smaller grid, such as a maze's, is no camera picture.
    const SHORTEST_SIDE: usize = 24;

    pub fn of(shape: &[usize]) -> Option<Self> {
        let sizes: Vec<usize> = shape.iter().copied().filter(|size| *size != 1).collect();
        let (height, width, planes, order) = match sizes[..] {
            [height, width] => (height, width, 1, ChannelOrder::First),
            [planes, height, width] if planes <= width => (height, width, planes, ChannelOrder::First),
            [height, width, planes] => (height, width, planes, ChannelOrder::Last),
            [frames, 3, height, width] => (height, width, frames.checked_mul(3)?, ChannelOrder::First),
            [frames, height, width, 3] => (height, width, frames.checked_mul(3)?, ChannelOrder::Frames),
            _ => return None,
        };
        (height.min(width) >= Self::SHORTEST_SIDE).then_some(Self { height, width, planes, order })
    }
}

#[derive(Clone, Debug)]
pub struct Adaptation {
    pub preprocessing: Preprocessing,
    pub action_mapping: ActionMapping,
    pub warning: Option<String>,
}

struct Decider<'a, 'b> {
    form: &'a mut Form<'b>,
    answers: &'a Answers,
    stated: &'a [Decided<Answers>],
    /// The labels of settings that are only guessed, and could change a score.
    guessed: Vec<String>,
}

impl Decider<'_, '_> {
    fn stated<T: std::str::FromStr>(&self, name: &str) -> Option<Decided<T>> {
        let from = |source: &Decided<Answers>| {
            Some(Decided::new(source.value.get(name)?.parse().ok()?, &source.reason))
        };
        self.stated.iter().find_map(from)
    }

    /// A `reason` of `None` makes `usual` a guess.
    fn choice<T: Choice + std::str::FromStr>(
        &mut self,
        name: &str,
        label: &str,
        usual: T,
        reason: Option<&str>,
    ) -> T {
        let known = self.stated(name).or(reason.map(|reason| Decided::new(usual, reason)));
        if known.is_none() && self.answers.get(name).is_none() {
            self.guessed.push(format!("{} '{}'", name, usual.name()));
        }
        let default = known.unwrap_or_else(|| Decided::new(usual, "a guess: the file does not say"));
        let value = self.form.choice(name, label, default.value);
        self.form.because(&default.reason);
        value
    }

    fn count(&mut self, name: &str, label: &str, usual: usize, reason: &str) -> u32 {
        let stated = self.stated(name).filter(|count| (1..=MOST_FRAMES).contains(&count.value));
        let default =
            stated.unwrap_or_else(|| Decided::new(usual.clamp(1, MOST_FRAMES as usize) as u32, reason));
        let value = self.form.count(name, label, default.value, 1..=MOST_FRAMES);
        self.form.because(&default.reason);
        value
    }

    fn size(&mut self, image: Option<ImageInput>) -> Option<[usize; 2]> {
        let usual = image.map(|image| format!("{}x{}", image.height, image.width));
        let usual = usual.or(self.stated("resize").map(|size| size.value));
        let text = self.form.text("resize", "Resized to", usual.as_deref())?;
        self.form.because("height x width, by area");
        let (height, width) = text.split_once(['x', 'X', '×']).unwrap_or((&text, &text));
        let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=LONGEST_SIDE).contains(side));
        let size = side(height).zip(side(width)).map(<[usize; 2]>::from);
        if size.is_none() {
            self.form.refuse("a size such as 84x84, with sides of at most 1,024");
        }
        size
    }

    fn pixels(&mut self, model: &Model) -> Pixels {
        let image = model.declared.image;
        let [height, width] = self.size(image).unwrap_or([1, 1]);
        let planes = model.input_len / (height * width);
        let frames = self.answers.get("frame-stack").and_then(|count| count.trim().parse().ok());
        let frames = frames.or(self.stated("frame-stack").map(|count| count.value));
        let is_colour = frames.map_or(planes.is_multiple_of(3), |frames: usize| planes / 3 == frames);
        let grey = match is_colour {
            true => {
                self.choice("grey", "Grey", Grey::No, (planes == 3).then_some("the input has three channels"))
            }
            false => self.choice("grey", "Grey", Grey::OpenCv, None),
        };
        let scale = self.choice("pixel-scale", "Pixel values", PixelScale::Unit, None);
        let order = image.map_or(ChannelOrder::Last, |image| image.order);
        let order =
            self.choice("channel-order", "Channel order", order, image.map(|_| "from the input's shape"));
        Pixels { grey, height, width, scale, order }
    }

    fn action_mapping(&mut self, model: &Model) -> ActionMapping {
        let (name, label) = ("action-mapping", "Action mapping");
        let has_width = |width: usize| model.outputs.iter().any(|output| output.width == width);
        let components = match &model.declared.action_space {
            Some(Space::Discrete { .. }) => return ActionMapping::Unmerged,
            Some(space) => space.flat_len(),
            None if !has_width(3) && (has_width(2) || has_width(4)) => 2,
            None => 3,
        };
        match components {
            2 => self.choice(name, label, ActionMapping::Merged, None),
            _ => self.choice(
                name,
                label,
                ActionMapping::Unmerged,
                Some("the action does not have two components"),
            ),
        }
    }
}

/// `stated` holds what files say, most trusted first. `answers` are those of the form.
pub fn decide(
    model: &Model,
    stated: &[Decided<Answers>],
    answers: &Answers,
    form: &mut Form,
) -> Result<Adaptation> {
    let mut decider = Decider { form, answers, stated, guessed: Vec::new() };
    let is_resized = answers.get("resize").is_some() || decider.stated::<String>("resize").is_some();
    // An answer meant for the pixel policies in a folder must not spoil the others.
    let is_large = model.input_len >= ImageInput::SHORTEST_SIDE.pow(2);
    let pixels = (model.declared.image.is_some() || (is_resized && is_large)).then(|| decider.pixels(model));
    let frame_len = pixels.map(|pixels| pixels.height * pixels.width * pixels.channels());

    let skip = decider.count("frame-skip", "Frame skip", 1, "the steps for which an action is held");
    let stack = match frame_len {
        Some(len) => {
            decider.count("frame-stack", "Frame stack", model.input_len / len, "from the input's shape")
        }
        None => decider.count("frame-stack", "Frame stack", 1, "the observations in one input"),
    } as usize;
    let usual_start = if pixels.is_some() { StackStart::Repeat } else { StackStart::Zeros };
    let start = if stack > 1 {
        decider.choice("stack-start", "Stack starts as", usual_start, None)
    } else {
        usual_start
    };
    let action_mapping =
        if pixels.is_some() { decider.action_mapping(model) } else { ActionMapping::Unmerged };
    let is_skip_open = decider.stated::<u32>("frame-skip").is_none() && answers.get("frame-skip").is_none();
    if is_skip_open && pixels.is_some() && (stack > 1 || !decider.guessed.is_empty()) {
        decider.guessed.push("no frame-skip".into());
    }
    let warning = (!decider.guessed.is_empty()).then(|| {
        format!(
            "The file does not say how the environment was wrapped, so these are guesses: {}. If training differed, correct them, or the score is wrong.",
            decider.guessed.join(", ")
        )
    });
    form.check().map_err(crate::PolicyError::Refused)?;
    if let Some(pixels) = pixels {
        check_fit(model, pixels, stack)?;
    }
    Ok(Adaptation { preprocessing: Preprocessing { skip, stack, start, pixels }, action_mapping, warning })
}

fn check_fit(model: &Model, pixels: Pixels, stack: usize) -> Result<()> {
    let given = [pixels.height, pixels.width, pixels.channels() * stack];
    let describe = |[height, width, planes]: [usize; 3]| format!("{height} × {width} × {planes}");
    let taken = match model.declared.image.map(|image| [image.height, image.width, image.planes]) {
        Some(taken) if taken != given => describe(taken),
        None if model.input_len != given.iter().product::<usize>() => model.input_len.to_string(),
        _ => return Ok(()),
    };
    Err(refusal!(
        "grey, resize and frame-stack give {} values, but the network takes {taken}",
        describe(given)
    ))
}
