//! How a figure is to look on a page.

/// The text of LaTeX's `article`, in TeX's points.
pub const ARTICLE_WIDTH: f64 = 345.0;
