//! Episodes as video or GIF, one frame for each step.

use std::ops::Range;
use std::sync::Arc;

use episcope_core::problem::Problem;
use episcope_core::protocol::{GifFrame, ReaderReply, ReaderRequest};
use episcope_core::task;
use episcope_figures::picture::{Picture, Planes};
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement};

use super::video::{self, Codec};
use super::{file_stem, offer_bytes};
use crate::page::Page;
use crate::view::{Appearance, film_robot, paint_picture, paint_scene, picture_source, pose};
use crate::viewing::Viewing;
use episcope_workspace::Replay;
use episcope_workspace::RunResult;
use episcope_workspace::Selection;
use episcope_workspace::expect_reply;

const SCENE_SIZE: (u32, u32) = (640, 400);

#[derive(Clone, Copy, PartialEq)]
pub enum ReplayFormat {
    Video,
    Gif,
}

/// Paints the steps of one episode on a canvas of its own.
pub struct Film {
    pub canvas: HtmlCanvasElement,
    context: CanvasRenderingContext2d,
    replay: Arc<Replay>,
    workspace: Page,
    appearance: Appearance,
}

fn new_canvas((width, height): (u32, u32)) -> Result<(HtmlCanvasElement, CanvasRenderingContext2d), Problem> {
    let canvas: HtmlCanvasElement =
        gloo::utils::document().create_element("canvas").map_err(crate::files::problem)?.unchecked_into();
    canvas.set_width(width);
    canvas.set_height(height);
    let context = canvas.get_context("2d").ok().flatten().ok_or("a canvas of this size cannot be made")?;
    Ok((canvas, context.unchecked_into()))
}

impl Film {
    async fn new(replay: Arc<Replay>, workspace: Page, appearance: Appearance) -> Result<Self, Problem> {
        let cropped = replay.drawing(0).filter(|scene| scene.is_cropped).map(|scene| scene.view);
        let scene_size = cropped.map_or(SCENE_SIZE, |[[left, bottom], [right, top]]| {
            let width = f64::from(SCENE_SIZE.1) * (right - left) / (top - bottom);
            ((width as u32).next_multiple_of(2), SCENE_SIZE.1)
        });
        // Pictures are enlarged by a whole factor, and codecs need even sides.
        let size = picture(&replay, 0, workspace).await?.map_or(scene_size, |picture| {
            let scale = (SCENE_SIZE.0 as usize / picture.width.max(picture.height)).max(1);
            (
                (picture.width * scale).next_multiple_of(2) as u32,
                (picture.height * scale).next_multiple_of(2) as u32,
            )
        });
        let (canvas, context) = new_canvas(size)?;
        Ok(Self { canvas, context, replay, workspace, appearance })
    }

    pub fn size(&self) -> (u32, u32) {
        (self.canvas.width(), self.canvas.height())
    }

    /// A drawing also shows the state after the last step.
    pub fn frames(&self) -> usize {
        self.replay.trace.steps() + usize::from(is_drawn(&self.replay.selection.run))
    }

    pub fn frame_milliseconds(&self) -> u32 {
        (self.replay.selection.run.step_seconds() * 1000.0).round() as u32
    }

    pub async fn paint(&self, step: usize) -> Result<(), Problem> {
        let (picture, context) = (picture(&self.replay, step, self.workspace).await?, &self.context);
        let (width, height) = (f64::from(self.size().0), f64::from(self.size().1));
        context.reset_transform().ok();
        context.set_fill_style_str(&untrack(|| self.appearance.colour("--surface")));
        context.fill_rect(0.0, 0.0, width, height);
        let Some(picture) = picture else {
            if let Some(pose) = untrack(|| pose(&self.replay, step)) {
                return film_robot(&self.canvas, &pose, self.replay.selection.run.colour, self.appearance)
                    .await;
            }
            let scene = self.replay.drawing(step).ok_or("this rollout has no pictures to make a video of")?;
            untrack(|| {
                paint_scene(
                    context,
                    (width, height),
                    &scene,
                    self.replay.selection.run.colour,
                    self.appearance,
                )
            });
            return Ok(());
        };
        let (small, _) = new_canvas((1, 1))?;
        paint_picture(&small, &picture);
        context.set_image_smoothing_enabled(false);
        context
            .draw_image_with_html_canvas_element_and_dw_and_dh(&small, 0.0, 0.0, width, height)
            .map_err(crate::files::problem)
    }

    async fn pixels(&self, step: usize) -> Result<Vec<u8>, Problem> {
        self.paint(step).await?;
        let pixels = self.context.get_image_data(0.0, 0.0, self.size().0.into(), self.size().1.into());
        Ok(pixels.map_err(crate::files::problem)?.data().0)
    }

    async fn gif(&self, on_frame: &dyn Fn(usize)) -> Result<Vec<u8>, Problem> {
        let ((width, height), mut file) = (self.size(), Vec::new());
        for step in 0..self.frames() {
            let rgba = self.pixels(step).await?;
            // Browsers play anything shorter than two hundredths slowly.
            let centiseconds = ((self.frame_milliseconds() + 5) / 10).max(2) as u16;
            let size = (u16::try_from(width).ok())
                .zip(u16::try_from(height).ok())
                .ok_or("the pictures are too large for a GIF")?;
            let frame = GifFrame {
                size,
                rgba,
                centiseconds,
                is_first: step == 0,
                is_last: step + 1 == self.frames(),
            };
            file.extend(expect_reply!(crate::page::Page.ask_reader(ReaderRequest::Gif(frame)).await, ReaderReply::Bytes(bytes) => bytes)?);
            on_frame(step);
        }
        Ok(file)
    }

    /// A browser can claim a codec and then fail, so each is simply tried. Gives the file's extension too.
    async fn encode(
        &self,
        format: ReplayFormat,
        on_frame: &dyn Fn(usize),
    ) -> Result<(Vec<u8>, &'static str), Problem> {
        for codec in [Codec::H264, Codec::Vp9].into_iter().filter(|_| format == ReplayFormat::Video) {
            if let Ok(file) = video::encode(self, codec, on_frame).await {
                return Ok(file);
            }
        }
        Ok((self.gif(on_frame).await?, "gif"))
    }
}

/// An evaluated episode is filmed in its sharp view, even if it has pictures too.
fn is_drawn(run: &RunResult) -> bool {
    (run.job().is_some() && run.remote_env().is_none()) || run.pictures().is_empty()
}

async fn picture(replay: &Replay, step: usize, workspace: Page) -> Result<Option<Picture>, Problem> {
    let (run, viewing) = (&replay.selection.run, workspace.viewing);
    if is_drawn(run) {
        return Ok(None);
    }
    let frame =
        crate::playback::frame(replay, picture_source(run, &viewing.pictures.get_untracked()), step).await?;
    Ok(Some(Picture::of(&frame, viewing.planes.get_untracked(), viewing.colour_map.get_untracked())))
}

/// One frame for a figure: of a stack, just one plane. Absent if the episode is drawn instead.
pub async fn still(replay: &Replay, step: usize, viewing: Viewing) -> Result<Option<Picture>, Problem> {
    let run = &replay.selection.run;
    if run.pictures().is_empty() {
        return Ok(None);
    }
    let frame =
        crate::playback::frame(replay, picture_source(run, &viewing.pictures.get_untracked()), step).await?;
    let planes = if viewing.planes.get_untracked() == Planes::First { Planes::First } else { Planes::Last };
    let stretches = crate::page::Page.view.read().get("stretch") == Some("true");
    Ok(Some(Picture::of(&frame.stretched_if(stretches), planes, viewing.colour_map.get_untracked())))
}

/// The frames or drawings of some steps.
pub async fn stills(
    workspace: Page,
    appearance: Appearance,
    replay: Arc<Replay>,
    steps: Range<usize>,
) -> Result<Vec<Picture>, Problem> {
    let (film, mut pictures) = (Film::new(replay, workspace, appearance).await?, Vec::new());
    for step in steps {
        pictures.push(match still(&film.replay, step, workspace.viewing).await? {
            Some(picture) => picture,
            None => Picture {
                width: film.size().0 as usize,
                height: film.size().1 as usize,
                rgba: film.pixels(step).await?,
            },
        });
    }
    Ok(pictures)
}

/// With its media type. Absent unless the episode shows a robot.
pub async fn robot_video(
    replay: Arc<Replay>,
    appearance: Appearance,
) -> Result<Option<(Vec<u8>, &'static str)>, Problem> {
    if untrack(|| pose(&replay, 0)).is_none() {
        return Ok(None);
    }
    let (bytes, extension) =
        Film::new(replay, Page, appearance).await?.encode(ReplayFormat::Video, &drop).await?;
    let media_type = ["video/mp4", "video/webm"].into_iter().find(|name| name.ends_with(extension));
    Ok(Some((bytes, media_type.unwrap_or("image/gif"))))
}

/// A policy from an HIU-SAC log names its videos as that trainer's evaluator does.
fn video_stem(run: &RunResult, episode: u32, position: usize) -> String {
    let from_log = || {
        let policy = Page.statuses().into_iter().find(|policy| policy.id == run.source)?;
        let (env_name, seed) = policy.info.as_ref()?.training_run.clone()?;
        let number = |name: &str| if name == task::MAIN { "-1".into() } else { file_stem(name) };
        let (acting, scored) = (number(task::acting(&policy.options.answers)), number(run.env()?.task()));
        let iteration = file_stem(&policy.place.checkpoint);
        Some(format!(
            "videos/{}/{iteration}_s{seed:03}_task{acting}_envtask{scored}_rollout{position:02}",
            file_stem(&env_name)
        ))
    };
    from_log().unwrap_or_else(|| format!("{}_{}", file_stem(&run.name), file_stem(&run.label(episode))))
}

/// Several episodes come as one zip.
pub async fn replays(
    workspace: Page,
    appearance: Appearance,
    run: &Arc<RunResult>,
    episodes: &[u32],
    format: ReplayFormat,
    on_progress: &dyn Fn(f64),
) -> Result<(), Problem> {
    let mut files = Vec::new();
    for &episode in episodes {
        let replay = workspace.replay(Selection { run: run.clone(), episode }).await?;
        let (film, done) = (Film::new(replay, workspace, appearance).await?, files.len() as f64);
        let (bytes, extension) = film
            .encode(format, &|step| {
                on_progress((done + step as f64 / film.frames() as f64) / episodes.len() as f64)
            })
            .await?;
        files.push((format!("{}.{extension}", video_stem(run, episode, files.len())), bytes));
    }
    if let [(name, bytes)] = &files[..] {
        return offer_bytes(episcope_core::text::file_name(name), bytes);
    }
    let zip = expect_reply!(crate::page::Page.ask_reader(ReaderRequest::Zip(files)).await, ReaderReply::Bytes(bytes) => bytes)?;
    offer_bytes(&format!("{}_replays.zip", file_stem(&run.name)), &zip)
}
