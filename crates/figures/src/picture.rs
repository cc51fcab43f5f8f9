//! A frame as pixels for the screen.

use episcope_core::rollout::Frame;

episcope_core::choice! {
    /// For grey pictures.
    #[derive(Default)]
    ColourMap {
        #[default]
        Grey = "grey", "Grey";
        Viridis = "viridis", "Viridis";
        Magma = "magma", "Magma";
        Cividis = "cividis", "Cividis";
        Turbo = "turbo", "Turbo";
    }
}

episcope_core::choice! {
    /// Which pictures of a stack to show.
    #[derive(Default)]
    Planes {
        #[default]
        All = "all", "All, side by side";
        Last = "last", "The last";
        First = "first", "The first";
    }
}

impl ColourMap {
    pub fn colour(self, level: u8) -> [u8; 4] {
        let gradient = match self {
            Self::Grey => return [level, level, level, 255],
            Self::Viridis => colorous::VIRIDIS,
            Self::Magma => colorous::MAGMA,
            Self::Cividis => colorous::CIVIDIS,
            Self::Turbo => colorous::TURBO,
        };
        let colour = gradient.eval_rational(level.into(), 256);
        [colour.r, colour.g, colour.b, 255]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    pub rgba: Vec<u8>,
}

impl Picture {
    /// The planes of a stack lie in rows of up to four, a transparent pixel apart.
    pub fn of(frame: &Frame, planes: Planes, map: ColourMap) -> Self {
        Self::in_rows(frame, planes, map, 4)
    }

    /// A row holds `usual_columns` planes, or as many more as keep a large stack square.
    pub fn in_rows(frame: &Frame, planes: Planes, map: ColourMap, usual_columns: usize) -> Self {
        let size = frame.size;
        let shown = match planes {
            Planes::All => 0..size.planes,
            Planes::Last => size.planes.saturating_sub(1)..size.planes,
            Planes::First => 0..1,
        };
        let columns = shown.len().clamp(1, usual_columns.max(shown.len().isqrt()));
        let (width, height) =
            (columns * (size.width + 1) - 1, shown.len().div_ceil(columns).max(1) * (size.height + 1) - 1);
        let palette: [[u8; 4]; 256] = std::array::from_fn(|level| map.colour(level as u8));
        let mut pixels = vec![[0; 4]; width * height];
        for (place, plane) in shown.filter_map(|index| frame.plane(index)).enumerate() {
            let corner = place / columns * (size.height + 1) * width + place % columns * (size.width + 1);
            for (row, values) in plane.chunks_exact((size.width * size.channels).max(1)).enumerate() {
                for (to, from) in
                    pixels[corner + row * width..].iter_mut().zip(values.chunks_exact(size.channels))
                {
                    *to = if let [red, green, blue] = *from {
                        [red, green, blue, 255]
                    } else {
                        palette[usize::from(from[0])]
                    };
                }
            }
        }
        Self { width, height, rgba: pixels.into_flattened() }
    }
}

#[cfg(test)]
mod tests {
    use episcope_core::rollout::FrameSize;

    use super::*;

    #[test]
    fn a_stack_is_laid_out_and_coloured() {
        let size = FrameSize { width: 1, height: 1, channels: 1, planes: 2 };
        let frame = Frame { size, pixels: vec![0, 255], range: (0.0, 255.0) };
        // The two ends of Matplotlib's viridis.
        assert_eq!(
            Picture::of(&frame, Planes::All, ColourMap::Viridis).rgba,
            [68, 1, 84, 255, 0, 0, 0, 0, 253, 231, 37, 255]
        );
        assert_eq!(Picture::of(&frame, Planes::Last, ColourMap::Grey).rgba, [255; 4]);
    }
}
