//! WebCodecs, which `web-sys` offers only behind a compiler flag.

use std::cell::RefCell;
use std::rc::Rc;

use episcope_core::protocol::{ReaderReply, ReaderRequest, Video};
use js_sys::{JSON, Object, Promise, Reflect};
use serde_json::json;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::HtmlCanvasElement;

use super::replay::Film;
use episcope_workspace::expect_reply;

/// Also how often the encoder is waited for, which bounds the frames that it holds.
const KEY_FRAME_INTERVAL: usize = 50;

#[wasm_bindgen]
extern "C" {
    type VideoEncoder;
    #[wasm_bindgen(constructor, catch)]
    fn new(callbacks: &Object) -> Result<VideoEncoder, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn configure(this: &VideoEncoder, settings: &JsValue) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch)]
    fn encode(this: &VideoEncoder, frame: &VideoFrame, options: &JsValue) -> Result<(), JsValue>;
    #[wasm_bindgen(method)]
    fn flush(this: &VideoEncoder) -> Promise;
    #[wasm_bindgen(method, catch)]
    fn close(this: &VideoEncoder) -> Result<(), JsValue>;

    type VideoFrame;
    #[wasm_bindgen(constructor, catch)]
    fn new(canvas: &HtmlCanvasElement, timing: &JsValue) -> Result<VideoFrame, JsValue>;
    #[wasm_bindgen(method)]
    fn close(this: &VideoFrame);

    type Chunk;
    #[wasm_bindgen(method, getter, js_name = byteLength)]
    fn byte_length(this: &Chunk) -> usize;
    #[wasm_bindgen(method, getter, js_name = type)]
    fn kind(this: &Chunk) -> String;
    #[wasm_bindgen(method, js_name = copyTo)]
    fn copy_to(this: &Chunk, bytes: &mut [u8]);
}

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    H264,
    Vp9,
}

struct Encoder(VideoEncoder);

impl Drop for Encoder {
    fn drop(&mut self) {
        self.0.close().ok();
    }
}

pub async fn encode(
    film: &Film,
    codec: Codec,
    on_frame: &dyn Fn(usize),
) -> Result<(Vec<u8>, &'static str), JsValue> {
    let object = |value: serde_json::Value| JSON::parse(&value.to_string());
    let (frames, callbacks) = (Rc::new(RefCell::new(Vec::new())), Object::new());
    let received = frames.clone();
    let output = Closure::<dyn Fn(Chunk)>::new(move |chunk: Chunk| {
        let mut bytes = vec![0; chunk.byte_length()];
        chunk.copy_to(&mut bytes);
        received.borrow_mut().push((bytes, chunk.kind() == "key"));
    });
    Reflect::set(&callbacks, &"output".into(), &output.into_js_value())?;
    // A failure also rejects the next flush.
    Reflect::set(&callbacks, &"error".into(), &Closure::<dyn Fn()>::new(|| ()).into_js_value())?;

    let (encoder, size, frame_milliseconds) =
        (Encoder(VideoEncoder::new(&callbacks)?), film.size(), film.frame_milliseconds());
    // H.264's baseline profile never reorders frames.
    let name = if codec == Codec::H264 { "avc1.420028" } else { "vp09.00.40.08" };
    let (rate, microseconds) = (1000 / frame_milliseconds, u64::from(frame_milliseconds) * 1000);
    encoder.0.configure(&object(json!({ "codec": name, "width": size.0, "height": size.1, "framerate": rate, "bitrate": 3_000_000, "avc": { "format": "annexb" } }))?)?;
    for step in 0..film.frames() {
        film.paint(step).await.map_err(|problem| problem.cause)?;
        let frame = VideoFrame::new(
            &film.canvas,
            &object(json!({ "timestamp": step as u64 * microseconds, "duration": microseconds }))?,
        )?;
        let queued =
            encoder.0.encode(&frame, &object(json!({ "keyFrame": step % KEY_FRAME_INTERVAL == 0 }))?);
        frame.close();
        queued?;
        if (step + 1) % KEY_FRAME_INTERVAL == 0 || step + 1 == film.frames() {
            JsFuture::from(encoder.0.flush()).await?;
            on_frame(step);
        }
    }
    let video = Video { size, frame_milliseconds, frames: frames.take() };
    let (request, extension) = match codec {
        _ if video.frames.len() != film.frames() => return Err("the encoder dropped frames".into()),
        Codec::H264 => (ReaderRequest::Mp4(video), "mp4"),
        Codec::Vp9 => (ReaderRequest::WebM(video), "webm"),
    };
    Ok((
        expect_reply!(crate::page::Page.ask_reader(request).await, ReaderReply::Bytes(bytes) => bytes)
            .map_err(|problem| problem.cause)?,
        extension,
    ))
}
