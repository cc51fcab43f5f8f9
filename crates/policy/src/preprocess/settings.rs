//! Decides a policy's preprocessing and action mapping: from the user's answers, then from what its files
//! state, then from the shape of its input. What none of these settles is a question.

use episcope_core::choice::Choice;
use episcope_core::policy::Decided;
use episcope_core::preprocess::{
    ActionMapping, ChannelOrder, Grey, PixelScale, Pixels, Preprocessing, StackStart,
};
use episcope_core::setting::{Form, SettingValues};
use episcope_core::space::Space;

use self::Otherwise::{Ask, Assume};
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
    /// Of pictures that an environment gives in the policy's own size.
    pub ready_scale: PixelScale,
}

struct Decider<'a, 'b> {
    form: &'a mut Form<'b>,
    answers: &'a SettingValues,
    stated: &'a [Decided<SettingValues>],
}

/// What to do about a setting that no file states.
enum Otherwise<'a> {
    Assume(&'a str),
    Ask(&'a str),
}

const SCALE_QUESTION: Otherwise =
    Ask("The file does not say how its pictures were scaled. In which range were the pixel values?");

impl Decider<'_, '_> {
    fn stated<T: std::str::FromStr>(&self, name: &str) -> Option<Decided<T>> {
        let from = |source: &Decided<SettingValues>| {
            Some(Decided::new(source.value.get(name)?.parse().ok()?, &source.reason))
        };
        self.stated.iter().find_map(from)
    }

    fn choice<T: Choice + std::str::FromStr>(
        &mut self,
        name: &str,
        label: &str,
        usual: T,
        otherwise: Otherwise,
    ) -> T {
        let stated = self.stated::<T>(name);
        let value = self.form.choice(name, label, stated.as_ref().map_or(usual, |stated| stated.value));
        match (stated, otherwise) {
            (Some(stated), _) => self.form.because(&stated.reason),
            (None, Assume(reason)) => self.form.because(reason),
            (None, Ask(text)) => {
                self.form.because("the file does not say");
                self.form.question(text).into_iter().for_each(|question| question.is_worth_trying = true);
            }
        }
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
        let scale = self.choice("pixel-scale", "Pixel values", PixelScale::Unit, SCALE_QUESTION);
        let ask_grey = Ask(
            "The file does not say how its pictures were made grey, and the formulas differ. Which was used?",
        );
        let grey = match is_colour {
            true if planes == 3
                || frames.is_some()
                || image.is_some_and(|image| image.order == ChannelOrder::Frames) =>
            {
                self.choice("grey", "Grey", Grey::No, Assume("each frame has three channels"))
            }
            true => self.choice(
                "grey",
                "Grey",
                Grey::No,
                Ask(
                    "Its input could be a few frames in colour, or three times as many in grey. Which is it?",
                ),
            ),
            false => {
                let grey = self.choice("grey", "Grey", Grey::OpenCv, ask_grey);
                let asked = self.form.questions.last_mut().filter(|question| question.option == "grey");
                asked
                    .into_iter()
                    .for_each(|question| question.choices.retain(|(value, _)| value != Grey::No.name()));
                grey
            }
        };
        let (order, otherwise) = match image {
            Some(image) => (image.order, Assume("from the input's shape")),
            None if planes == 1 => (ChannelOrder::Last, Assume("there is only one channel")),
            None => (
                ChannelOrder::Last,
                Ask("Its input is a flat row of pixels. Where do the channels lie in it?"),
            ),
        };
        let order = self.choice("channel-order", "Channel order", order, otherwise);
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
            2 => self.choice(name, label, ActionMapping::Merged, Assume("the action has two components")),
            _ => self.choice(
                name,
                label,
                ActionMapping::Unmerged,
                Assume("the action does not have two components"),
            ),
        }
    }
}

/// `stated` holds what files say, most trusted first. `answers` are those of the form.
pub fn decide(
    model: &Model,
    stated: &[Decided<SettingValues>],
    answers: &SettingValues,
    form: &mut Form,
) -> Result<Adaptation> {
    let mut decider = Decider { form, answers, stated };
    let is_resized = answers.get("resize").is_some() || decider.stated::<String>("resize").is_some();
    // An answer meant for the pixel policies in a folder must not spoil the others.
    let is_large = model.input_len >= ImageInput::SHORTEST_SIDE.pow(2);
    let pixels = (model.declared.image.is_some() || (is_resized && is_large)).then(|| decider.pixels(model));
    let frame_len = pixels.map(|pixels| pixels.height * pixels.width * pixels.channels());

    let skip = decider.count(
        "frame-skip",
        "Frame skip",
        1,
        "the steps for which an action is held; 1 is assumed unless a file says otherwise",
    );
    let stack = match frame_len {
        Some(len) => {
            decider.count("frame-stack", "Frame stack", model.input_len / len, "from the input's shape")
        }
        None => decider.count("frame-stack", "Frame stack", 1, "the observations in one input"),
    } as usize;
    let usual_start = if pixels.is_some() { StackStart::Repeat } else { StackStart::Zeros };
    let start = if stack > 1 {
        let ask = Ask(
            "The file does not say how a stack of observations begins. What does it hold at an episode's first step?",
        );
        // Gymnasium's wrapper keeps a row for each frame, and can begin either way.
        let has_rows = |space: &Space| matches!(space, Space::Box { shape, .. } if shape.len() == 2 && shape[0] == stack);
        let is_vec_frame_stack = pixels.is_none()
            && model.declared.observation_space.as_ref().is_some_and(|space| !has_rows(space));
        decider.choice(
            "stack-start",
            "Stack starts as",
            usual_start,
            if is_vec_frame_stack { Assume("as VecFrameStack does") } else { ask },
        )
    } else {
        usual_start
    };
    let action_mapping =
        if pixels.is_some() { decider.action_mapping(model) } else { ActionMapping::Unmerged };
    let ready_scale = match model.declared.ready_pictures {
        Some(_) => decider.choice("pixel-scale", "Pixel values", PixelScale::Bytes, SCALE_QUESTION),
        None => PixelScale::Bytes,
    };
    form.check().map_err(crate::PolicyError::from)?;
    if let Some(pixels) = pixels {
        check_fit(model, pixels, stack)?;
    }
    Ok(Adaptation {
        preprocessing: Preprocessing { skip, stack, start, pixels },
        action_mapping,
        ready_scale,
    })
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
