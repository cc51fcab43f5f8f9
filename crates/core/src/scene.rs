//! A drawing of an environment, in its own units with y upwards. The viewer picks the colours.

pub type Point = [f64; 2];

/// The part that a shape plays, which decides its colour in a light or a dark theme.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ink {
    /// The thing that is controlled, in the colour of its policy.
    Agent,
    /// Joints, wheels and other solid parts.
    Solid,
    /// Rails and outlines of the ground.
    Outline,
    /// Filled ground and faint guides.
    Faint,
    Goal,
    /// Limits that end an episode.
    Limit,
    /// The force or torque being applied.
    Force,
    /// A colour of its own in either theme: red, green, blue and opacity.
    Rgba([u8; 4]),
}

/// The number of `--source-N` colours in the style sheet.
pub const PALETTE_SIZE: usize = 8;

/// The style sheet's name for a source's colour.
pub fn source_variable(colour: usize) -> String {
    format!("--source-{}", colour % PALETTE_SIZE)
}

impl Ink {
    /// A variable of the style sheet, or else a colour as CSS writes it.
    pub fn css(self, source: usize) -> String {
        match self {
            Self::Rgba(bytes) => format!("#{:08x}", u32::from_be_bytes(bytes)),
            Self::Agent => source_variable(source),
            Self::Solid | Self::Force => "--text".into(),
            Self::Outline => "--outline".into(),
            Self::Faint => "--grid".into(),
            Self::Goal => "--goal".into(),
            Self::Limit => "--error".into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Polygon {
        points: Vec<Point>,
    },
    /// A line with round ends.
    Line {
        points: Vec<Point>,
        width: f64,
        dashed: bool,
    },
    Disc {
        centre: Point,
        radius: f64,
    },
    /// Centred on a point.
    Text {
        centre: Point,
        height: f64,
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scene {
    /// The lower left and upper right corners of what must be visible.
    pub view: [Point; 2],
    /// Drawn in order.
    pub shapes: Vec<(Ink, Shape)>,
    /// Whether nothing is drawn outside the view.
    pub is_cropped: bool,
}

impl Scene {
    pub fn new(lower_left: Point, upper_right: Point) -> Self {
        Self { view: [lower_left, upper_right], shapes: Vec::new(), is_cropped: false }
    }

    pub fn polygon(&mut self, ink: Ink, points: impl Into<Vec<Point>>) {
        self.shapes.push((ink, Shape::Polygon { points: points.into() }));
    }

    pub fn line(&mut self, ink: Ink, width: f64, points: impl Into<Vec<Point>>) {
        self.shapes.push((ink, Shape::Line { points: points.into(), width, dashed: false }));
    }

    pub fn dashed(&mut self, ink: Ink, width: f64, points: impl Into<Vec<Point>>) {
        self.shapes.push((ink, Shape::Line { points: points.into(), width, dashed: true }));
    }

    pub fn disc(&mut self, ink: Ink, centre: Point, radius: f64) {
        self.shapes.push((ink, Shape::Disc { centre, radius }));
    }

    pub fn text(&mut self, ink: Ink, centre: Point, height: f64, text: String) {
        self.shapes.push((ink, Shape::Text { centre, height, text }));
    }

    /// A force along a path, with a head at its end. A path without length draws nothing.
    pub fn arrow(&mut self, width: f64, points: impl Into<Vec<Point>>) {
        let points = points.into();
        let [.., before, end] = points[..] else { return };
        if before == end {
            return;
        }
        let heading = (end[1] - before[1]).atan2(end[0] - before[0]);
        let corner = |turn: f64, reach: f64| towards(end, heading + turn, reach * width);
        let quarter = std::f64::consts::FRAC_PI_2;
        self.polygon(Ink::Force, [corner(0.0, 3.2), corner(quarter, 1.9), corner(-quarter, 1.9)]);
        self.line(Ink::Force, width, points);
    }

    /// A torque about `centre`: an arc from `start` through `sweep` radians, anticlockwise if positive.
    pub fn torque(&mut self, width: f64, centre: Point, radius: f64, start: f64, sweep: f64) {
        if sweep.abs() > 0.02 {
            self.arrow(width, arc(centre, radius, start, sweep));
        }
    }
}

/// The point `distance` away from `origin`, at `angle` anticlockwise from the x axis.
pub fn towards(origin: Point, angle: f64, distance: f64) -> Point {
    [origin[0] + distance * angle.cos(), origin[1] + distance * angle.sin()]
}

pub fn arc(centre: Point, radius: f64, start: f64, sweep: f64) -> Vec<Point> {
    (0..=64).map(|step| towards(centre, start + sweep * f64::from(step) / 64.0, radius)).collect()
}
