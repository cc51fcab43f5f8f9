//! One page of vector shapes and real text. It holds no date, so the same figure gives the same bytes.

use episcope_core::problem::Problem;
use episcope_figures::export::{Sheet, TEX_POINT};
use episcope_figures::picture::Picture;
use episcope_figures::shapes::{Ink, Shape};
use pdf_writer::types::LineJoinStyle;
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Rect, Ref, Str};

use crate::deflated;
use crate::font::Font;

/// Shapes have whole coordinates, this many to a point.
const FINENESS: f64 = 11.0;
const FONT: Name = Name(b"F");
/// From the middle of a line of text down to its baseline, in ems.
const BASELINE: f32 = 0.33;
/// The length of the handles with which four Bézier curves make a unit circle.
const HANDLE: f32 = 0.552_285;

struct Page {
    content: Content,
    font: Font,
    ink: Option<Ink>,
    opacities: Vec<f64>,
    pictures: Vec<Picture>,
}

/// Always in the paper style. It fails if the font lacks a character.
pub fn pdf(sheet: &Sheet) -> Result<Vec<u8>, Problem> {
    let mut page = Page {
        content: Content::new(),
        font: Font::new()?,
        ink: None,
        opacities: Vec::new(),
        pictures: Vec::new(),
    };
    let [width, height] = [sheet.size.0, sheet.size.1].map(|side| (f64::from(side) * TEX_POINT) as f32);
    let unit = (TEX_POINT / FINENESS) as f32;
    page.content.transform([unit, 0.0, 0.0, -unit, 0.0, height]).set_line_join(LineJoinStyle::RoundJoin);
    sheet.shapes(FINENESS).into_iter().try_for_each(|shape| page.draw(shape))?;

    let (mut pdf, mut next) = (Pdf::new(), Ref::new(1));
    // The oldest with transparency. pdflatex warns of any that is newer than its own.
    pdf.set_version(1, 4);
    let [catalogue, tree, leaf, content] = [(); 4].map(|()| next.bump());
    pdf.catalog(catalogue).pages(tree);
    pdf.pages(tree).kids([leaf]).count(1);
    let font = page.font.embed(&mut pdf, &mut next)?;
    let pictures: Vec<_> = page.pictures.iter().map(|picture| embed(picture, &mut pdf, &mut next)).collect();
    let mut leaf = pdf.page(leaf);
    leaf.parent(tree).media_box(Rect::new(0.0, 0.0, width, height)).contents(content);
    let mut resources = leaf.resources();
    resources.fonts().pair(FONT, font);
    let mut objects = resources.x_objects();
    for (index, picture) in pictures.into_iter().enumerate() {
        objects.pair(Name(format!("P{index}").as_bytes()), picture);
    }
    objects.finish();
    let mut states = resources.ext_g_states();
    for (index, &opacity) in page.opacities.iter().enumerate() {
        let mut state = states.insert(Name(format!("O{index}").as_bytes())).dict();
        state.pair(Name(b"CA"), opacity as f32).pair(Name(b"ca"), opacity as f32);
    }
    states.finish();
    resources.finish();
    leaf.finish();
    pdf.stream(content, &deflated(&page.content.finish())).filter(Filter::FlateDecode);
    Ok(pdf.finish())
}

fn embed(picture: &Picture, pdf: &mut Pdf, next: &mut Ref) -> Ref {
    // Pictures lie on the white of the page, so they need no mask.
    let on_white = |&[red, green, blue, alpha]: &[u8; 4]| {
        [red, green, blue].map(|level| 255 - (u16::from(255 - level) * u16::from(alpha) / 255) as u8)
    };
    let levels: Vec<_> = picture.rgba.as_chunks().0.iter().flat_map(on_white).collect();
    let (id, data) = (next.bump(), deflated(&levels));
    let mut image = pdf.image_xobject(id, &data);
    image.width(picture.width as i32).height(picture.height as i32).bits_per_component(8);
    image.color_space().device_rgb();
    image.filter(Filter::FlateDecode);
    id
}

impl Page {
    fn dip(&mut self, ink: Ink) {
        if self.ink.replace(ink) == Some(ink) {
            return;
        }
        let ([red, green, blue], opacity) = (ink.0.map(|level| f32::from(level) / 255.0), ink.1);
        let state = self.opacities.iter().position(|known| *known == opacity).unwrap_or_else(|| {
            self.opacities.push(opacity);
            self.opacities.len() - 1
        });
        self.content.set_fill_rgb(red, green, blue).set_stroke_rgb(red, green, blue);
        self.content.set_parameters(Name(format!("O{state}").as_bytes()));
    }

    fn trace(&mut self, points: &[(i32, i32)], ink: Ink) -> &mut Content {
        self.dip(ink);
        self.content.move_to(points[0].0 as f32, points[0].1 as f32);
        points[1..].iter().fold(&mut self.content, |content, &(x, y)| content.line_to(x as f32, y as f32))
    }

    fn draw(&mut self, shape: Shape) -> Result<(), Problem> {
        match shape {
            Shape::Line { points, .. } | Shape::Polygon { points, .. } if points.len() < 2 => {}
            Shape::Line { points, width, ink } => {
                self.content.set_line_width(width as f32);
                self.trace(&points, ink).stroke();
            }
            Shape::Polygon { points, ink } => {
                self.trace(&points, ink).fill_nonzero();
            }
            Shape::Disc { centre, radius, ink } => {
                let (x, y) = (centre.0 as f32, centre.1 as f32);
                let (mut across, mut down) = (radius as f32, 0.0);
                self.dip(ink);
                self.content.move_to(x + across, y);
                for _ in 0..4 {
                    let (first_x, first_y) = (x + across - HANDLE * down, y + down + HANDLE * across);
                    let (second_x, second_y) = (x - down + HANDLE * across, y + across + HANDLE * down);
                    (across, down) = (-down, across);
                    self.content.cubic_to(first_x, first_y, second_x, second_y, x + across, y + down);
                }
                self.content.fill_nonzero();
            }
            Shape::Text { text, .. } if text.is_empty() => {}
            Shape::Text { text, at, anchor, size, upright, ink } => {
                let ((codes, ems), size) = (self.font.set(&text)?, size as f32);
                let (x, y, before, below) =
                    (at.0 as f32, at.1 as f32, anchor as f32 * ems * size, BASELINE * size);
                let matrix = match upright {
                    true => [0.0, -1.0, -1.0, 0.0, x + below, y + before],
                    false => [1.0, 0.0, 0.0, -1.0, x - before, y + below],
                };
                self.dip(ink);
                self.content
                    .begin_text()
                    .set_font(FONT, size)
                    .set_text_matrix(matrix)
                    .show(Str(&codes))
                    .end_text();
            }
            Shape::Picture(picture, _) if picture.rgba.is_empty() => {}
            Shape::Picture(picture, place) => {
                let [left, top, width, height] = place.map(|length| length as f32);
                self.dip(([0; 3], 1.0));
                self.content.save_state().transform([width, 0.0, 0.0, -height, left, top + height]);
                self.content.x_object(Name(format!("P{}", self.pictures.len()).as_bytes())).restore_state();
                self.pictures.push(picture);
            }
        }
        Ok(())
    }
}
