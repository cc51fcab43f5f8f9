//! H.264 in an MP4 file: one track, one chunk, and a sample for each frame, however many slices it has.

use episcope_core::protocol::Video;

const SEQUENCE_PARAMETERS: u8 = 7;
const PICTURE_PARAMETERS: u8 = 8;
const SLICES: [u8; 2] = [1, 5];
const MILLISECONDS: u32 = 1000;
/// 1 in 16.16 fixed point.
const ONE: u32 = 1 << 16;
const UNIT_MATRIX: [u32; 9] = [ONE, 0, 0, 0, ONE, 0, 0, 0, 1 << 30];
/// Lengths and offsets have 32 bits.
const MOST_BYTES: usize = 1 << 30;

/// The frames are in Annex B form, in the order in which they are shown.
pub fn mp4(video: &Video) -> Result<Vec<u8>, &'static str> {
    if video.frames.iter().map(|(bytes, _)| bytes.len()).sum::<usize>() > MOST_BYTES {
        return Err("the video is larger than 1 GiB");
    }
    let (mut samples, mut sizes) = (Vec::new(), Vec::new());
    for (frame, _) in &video.frames {
        let (start, units) = (samples.len(), units(frame));
        if !units.iter().any(|unit| SLICES.contains(&kind(unit))) {
            return Err("the encoder gave a frame without a picture");
        }
        // Parameter sets stay in the stream too, since an encoder may renumber them at each key frame.
        for unit in units {
            samples.extend((unit.len() as u32).to_be_bytes());
            samples.extend(unit);
        }
        sizes.push((samples.len() - start) as u32);
    }
    let description = description(video).ok_or("the encoder did not describe its video")?;
    let brands = atom(b"ftyp", &[b"isom", &words(&[0]), b"isomavc1mp41"]);
    // The index comes first, so that a player can start before the rest has arrived.
    let index = |offset: usize| movie(video, &description, &sizes, offset as u32);
    let offset = brands.len() + index(0).len() + atom(b"mdat", &[]).len();
    Ok([brands, index(offset), atom(b"mdat", &[&samples])].concat())
}

/// What lies between the start codes, without the zeros that may pad it.
fn units(stream: &[u8]) -> Vec<&[u8]> {
    let starts: Vec<_> = (0..stream.len()).filter(|&at| stream[at..].starts_with(&[0, 0, 1])).collect();
    let ends = starts.iter().skip(1).copied().chain([stream.len()]);
    let padded = starts.iter().zip(ends).map(|(start, end)| &stream[start + 3..end]);
    padded.filter_map(|unit| Some(&unit[..=unit.iter().rposition(|&byte| byte != 0)?])).collect()
}

fn kind(unit: &[u8]) -> u8 {
    unit[0] & 0x1f
}

/// The sample entry, with the parameter sets of the first frame.
fn description(video: &Video) -> Option<Vec<u8>> {
    let first = units(&video.frames.first()?.0);
    let find = |wanted: u8| first.iter().copied().find(|unit| kind(unit) == wanted);
    let (sequence, picture) = (find(SEQUENCE_PARAMETERS)?, find(PICTURE_PARAMETERS)?);
    let short = |value: usize| u16::try_from(value).ok().map(u16::to_be_bytes);
    // The version, the profile and level, lengths of four bytes, and one set of each kind.
    let configuration = atom(
        b"avcC",
        &[
            &[1],
            sequence.get(1..4)?,
            &[0xff, 0xe1],
            &short(sequence.len())?,
            sequence,
            &[1],
            &short(picture.len())?,
            picture,
        ],
    );
    let size = [short(video.size.0 as usize)?, short(video.size.1 as usize)?].concat();
    // 72 dots an inch, one frame a sample, no compressor's name, and 24 bits without a palette.
    let picture_format =
        [&words(&[72 * ONE, 72 * ONE, 0])[..], &[0, 1], &[0; 32], &[0, 24, 0xff, 0xff]].concat();
    Some(atom(b"avc1", &[&words(&[0, 1, 0, 0, 0, 0]), &size, &picture_format, &configuration]))
}

/// In most atoms the first word holds a version and flags.
fn movie(video: &Video, description: &[u8], sizes: &[u32], offset: u32) -> Vec<u8> {
    let (count, (width, height)) = (sizes.len() as u32, video.size);
    let (duration, matrix) = (count.saturating_mul(video.frame_milliseconds), words(&UNIT_MATRIX));
    let keys: Vec<u32> =
        (1..).zip(&video.frames).filter(|(_, frame)| frame.1).map(|(number, _)| number).collect();
    let table = atom(
        b"stbl",
        &[
            &atom(b"stsd", &[&words(&[0, 1]), description]),
            &atom(b"stts", &[&words(&[0, 1, count, video.frame_milliseconds])]),
            &atom(b"stss", &[&words(&[0, keys.len() as u32]), &words(&keys)]),
            &atom(b"stsc", &[&words(&[0, 1, 1, count, 1])]),
            &atom(b"stsz", &[&words(&[0, 0, count]), &words(sizes)]),
            &atom(b"stco", &[&words(&[0, 1, offset])]),
        ],
    );
    let in_this_file = atom(b"dref", &[&words(&[0, 1]), &atom(b"url ", &[&words(&[1])])]);
    let no_language = 0x55c4 << 16;
    let media = atom(
        b"mdia",
        &[
            &atom(b"mdhd", &[&words(&[0, 0, 0, MILLISECONDS, duration, no_language])]),
            &atom(b"hdlr", &[&words(&[0, 0]), b"vide", &[0; 13]]),
            &atom(
                b"minf",
                &[&atom(b"vmhd", &[&words(&[1, 0, 0])]), &atom(b"dinf", &[&in_this_file]), &table],
            ),
        ],
    );
    let track_header = atom(
        b"tkhd",
        &[&words(&[3, 0, 0, 1, 0, duration, 0, 0, 0, 0]), &matrix, &words(&[width * ONE, height * ONE])],
    );
    let header = atom(
        b"mvhd",
        &[&words(&[0, 0, 0, MILLISECONDS, duration, ONE, 1 << 24, 0, 0]), &matrix, &[0; 24], &words(&[2])],
    );
    atom(b"moov", &[&header, &atom(b"trak", &[&track_header, &media])])
}

fn atom(name: &[u8; 4], parts: &[&[u8]]) -> Vec<u8> {
    let len = 8 + parts.iter().map(|part| part.len()).sum::<usize>();
    [&[&(len as u32).to_be_bytes()[..], name], parts].concat().concat()
}

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}
