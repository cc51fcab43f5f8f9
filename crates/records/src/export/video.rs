//! Puts the frames that a browser's encoder gives into a file.

mod mp4;

use episcope_core::protocol::Video;

pub use self::mp4::mp4;

/// The frames are VP9. Each key frame starts a cluster.
pub fn webm(video: &Video) -> Vec<u8> {
    let number = |id: u32, value: u64| element(id, &value.to_be_bytes());
    let group = |id: u32, parts: &[Vec<u8>]| element(id, &parts.concat());
    let header = group(0x1a45_dfa3, &[element(0x4282, b"webm"), number(0x4287, 2), number(0x4285, 2)]);
    let (step, mut time) = (u64::from(video.frame_milliseconds), 0);
    let duration = element(0x4489, &((step * video.frames.len() as u64) as f64).to_be_bytes());
    let info = group(
        0x1549_a966,
        &[number(0x2a_d7b1, 1_000_000), duration, element(0x4d80, b"Episcope"), element(0x5741, b"Episcope")],
    );
    let picture = group(0xe0, &[number(0xb0, video.size.0.into()), number(0xba, video.size.1.into())]);
    let track = [
        number(0xd7, 1),
        number(0x73c5, 1),
        number(0x83, 1),
        element(0x86, b"V_VP9"),
        number(0x23_e383, step * 1_000_000),
        picture,
    ];
    let mut segment = vec![info, group(0x1654_ae6b, &[group(0xae, &track)])];
    for frames in video.frames.chunk_by(|_, (_, is_key)| !is_key) {
        let block = |(index, (bytes, is_key)): (u64, &(Vec<u8>, bool))| {
            let [high, low] = ((index * step) as u16).to_be_bytes();
            element(0xa3, &[&[0x81, high, low, u8::from(*is_key) << 7][..], bytes].concat())
        };
        segment.push(group(
            0x1f43_b675,
            &std::iter::once(number(0xe7, time)).chain((0..).zip(frames).map(block)).collect::<Vec<_>>(),
        ));
        time += step * frames.len() as u64;
    }
    [header, group(0x1853_8067, &segment)].concat()
}

/// An EBML element, with its length in eight bytes.
fn element(id: u32, content: &[u8]) -> Vec<u8> {
    [
        &id.to_be_bytes()[id.leading_zeros() as usize / 8..],
        &(1 << 56 | content.len() as u64).to_be_bytes(),
        content,
    ]
    .concat()
}
