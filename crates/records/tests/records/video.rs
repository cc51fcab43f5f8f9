//! Videos, as ffmpeg decodes them.

use std::process::Command;

use episcope_core::protocol::Video;
use episcope_records::export::video::mp4;

const FRAMES: usize = 12;
const DELIMITER: [u8; 5] = [0, 0, 0, 1, 9];

fn run(program: &str, arguments: &str) -> Vec<u8> {
    let mut command = Command::new(program);
    command.current_dir(env!("CARGO_TARGET_TMPDIR")).args(["-v", "error"]).args(arguments.split(' '));
    let output = command.output().expect("ffmpeg is installed");
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

/// A moving test picture, cut into frames as a browser's encoder gives them.
fn encoded(name: &str, side: u32, slices: u32) -> Video {
    let source = format!("-f lavfi -i testsrc2=size={side}x{side} -frames:v {FRAMES} -pix_fmt yuv420p");
    let codec =
        format!("-c:v libx264 -profile:v baseline -x264-params slices={slices}:aud=1:keyint=5:scenecut=0");
    run("ffmpeg", &format!("-y {source} {codec} {name}.h264"));
    let stream = std::fs::read(format!("{}/{name}.h264", env!("CARGO_TARGET_TMPDIR"))).unwrap();
    let mut starts: Vec<_> = (0..stream.len()).filter(|&at| stream[at..].starts_with(&DELIMITER)).collect();
    starts.push(stream.len());
    let frames =
        (0..).zip(starts.windows(2)).map(|(index, ends)| (stream[ends[0]..ends[1]].into(), index % 5 == 0));
    Video { size: (side, side), frame_milliseconds: 50, frames: frames.collect() }
}

#[test]
fn an_mp4_decodes_to_the_frames_that_were_encoded_however_they_are_sliced() {
    for (side, slices) in [(64, 1), (576, 4), (640, 8)] {
        let name = format!("sliced_{slices}");
        let file = mp4(&encoded(&name, side, slices)).unwrap();
        std::fs::write(format!("{}/{name}.mp4", env!("CARGO_TARGET_TMPDIR")), file).unwrap();
        let [ours, theirs] =
            ["mp4", "h264"].map(|kind| run("ffmpeg", &format!("-i {name}.{kind} -vsync 0 -f rawvideo -")));
        assert_eq!(ours.len(), FRAMES * (side * side * 3 / 2) as usize);
        assert!(ours == theirs, "{name} shows other pictures");
        let fields = "stream=width,height,duration,nb_frames";
        let stream = run("ffprobe", &format!("-show_entries {fields} -of csv=p=0 {name}.mp4"));
        assert_eq!(String::from_utf8_lossy(&stream).trim(), format!("{side},{side},0.600000,{FRAMES}"));
    }
}

#[test]
fn a_stream_without_pictures_or_parameters_is_refused() {
    let whole = encoded("incomplete", 64, 1);
    for frames in
        [Vec::new(), whole.frames[1..].into(), vec![whole.frames[0].clone(), (vec![0, 0, 1], false)]]
    {
        assert!(mp4(&Video { frames, ..whole.clone() }).is_err());
    }
}
