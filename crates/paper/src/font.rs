//! DejaVu Serif Condensed, of which a PDF embeds the glyphs that it uses.

use episcope_core::problem::Problem;
use pdf_writer::types::{CidFontType, FontFlags, SystemInfo, UnicodeCmap};
use pdf_writer::{Filter, Finish, Name, Pdf, Rect, Ref, Str};
use subsetter::GlyphRemapper;
use ttf_parser::{Face, GlyphId};

use crate::deflated;

const NAME: &str = "DejaVuSerifCondensed";
const IDENTITY: SystemInfo =
    SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };

pub struct Font {
    face: Face<'static>,
    used: GlyphRemapper,
    /// What each glyph of the subset stands for, from the second on: the first is for what is missing.
    letters: Vec<char>,
}

fn damaged(error: impl std::fmt::Display) -> Problem {
    format!("the PDF's font could not be read: {error}").into()
}

impl Font {
    pub fn new() -> Result<Self, Problem> {
        let face = Face::parse(dejavu::serif_condensed::regular(), 0).map_err(damaged)?;
        Ok(Self { face, used: GlyphRemapper::new(), letters: Vec::new() })
    }

    /// In thousandths of the type's size.
    fn scaled(&self, units: impl Into<f32>) -> f32 {
        1_000.0 * units.into() / f32::from(self.face.units_per_em())
    }

    fn advance(&self, glyph: u16) -> f32 {
        self.scaled(self.face.glyph_hor_advance(GlyphId(glyph)).unwrap_or(0))
    }

    /// The text's glyphs as a PDF string, and its width in ems.
    pub fn set(&mut self, text: &str) -> Result<(Vec<u8>, f32), Problem> {
        let (mut codes, mut width) = (Vec::new(), 0.0);
        for letter in text.chars() {
            let GlyphId(glyph) = self.face.glyph_index(letter).ok_or_else(|| {
                format!(
                    "the PDF's font has no '{letter}' (U+{:04X}), which is in '{text}'; change that text, or export SVG or PNG",
                    u32::from(letter)
                )
            })?;
            let code = self.used.remap(glyph);
            self.letters.extend((usize::from(code) > self.letters.len()).then_some(letter));
            codes.extend(code.to_be_bytes());
            width += self.advance(glyph) / 1_000.0;
        }
        Ok((codes, width))
    }

    /// A subset's name starts with six capitals that tell it from other subsets in the same paper.
    fn subset_name(&self) -> String {
        let hash = self
            .used
            .remapped_gids()
            .fold(0u32, |hash, glyph| (hash ^ u32::from(glyph)).wrapping_mul(16_777_619));
        let tag: String =
            (0..6).map(|place| char::from(b'A' + (hash / 26u32.pow(place) % 26) as u8)).collect();
        format!("{tag}+{NAME}")
    }

    pub fn embed(&self, pdf: &mut Pdf, next: &mut Ref) -> Result<Ref, Problem> {
        let [font, glyphs, descriptor, file, meanings] = [(); 5].map(|()| next.bump());
        let name = self.subset_name();
        let name = Name(name.as_bytes());
        pdf.type0_font(font)
            .base_font(name)
            .encoding_predefined(Name(b"Identity-H"))
            .descendant_font(glyphs)
            .to_unicode(meanings);
        let mut glyphs = pdf.cid_font(glyphs);
        glyphs
            .subtype(CidFontType::Type2)
            .base_font(name)
            .system_info(IDENTITY)
            .font_descriptor(descriptor)
            .cid_to_gid_map_predefined(Name(b"Identity"));
        glyphs.widths().consecutive(0, self.used.remapped_gids().map(|glyph| self.advance(glyph)));
        glyphs.finish();

        let bounds = self.face.global_bounding_box();
        let [left, bottom, right, top] =
            [bounds.x_min, bounds.y_min, bounds.x_max, bounds.y_max].map(|units| self.scaled(units));
        pdf.font_descriptor(descriptor)
            .name(name)
            .flags(FontFlags::SERIF | FontFlags::SYMBOLIC)
            .bbox(Rect::new(left, bottom, right, top))
            .italic_angle(0.0)
            .ascent(self.scaled(self.face.ascender()))
            .descent(self.scaled(self.face.descender()))
            .cap_height(self.scaled(self.face.capital_height().unwrap_or(self.face.ascender())))
            .stem_v(80.0)
            .font_file2(file);
        let subset = subsetter::subset(self.face.raw_face().data, 0, &self.used).map_err(damaged)?;
        pdf.stream(file, &deflated(&subset))
            .filter(Filter::FlateDecode)
            .pair(Name(b"Length1"), subset.len() as i32);

        let mut map = UnicodeCmap::new(Name(b"Letters"), IDENTITY);
        (1u16..).zip(&self.letters).for_each(|(code, &letter)| map.pair(code, letter));
        pdf.cmap(meanings, &map.finish());
        Ok(font)
    }
}
