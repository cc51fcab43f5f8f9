use episcope_core::curves::{Chart, ChartRequest, Curve, Line};
use episcope_figures::export::Sheet;
use episcope_figures::picture::Picture;
use episcope_figures::style::{AxisStyle, FigureStyle, SeriesStyle};
use episcope_figures::{Axis, Figure, Panel, Theme, training};
use episcope_paper::{pdf, svg};
use tempfile::TempDir;

use crate::{compiled, run};

fn curves(names: &[String]) -> [Panel; 1] {
    let line = |(index, name): (u32, &String)| {
        let curve = |shift: f64| -> Curve {
            (0..=10).map(|x| (1e3 * f64::from(x), f64::from(x * (index + 1)) + shift)).collect()
        };
        let (raw, band) = (Some(curve(0.5)), Some((curve(-1.0), curve(1.0))));
        Line { name: name.clone(), runs: vec![index; 3], curve: curve(0.0), raw, band, ..Line::default() }
    };
    let chart = Chart {
        x_label: "timesteps".into(),
        lines: (0..).zip(names).map(line).collect(),
        ..Chart::default()
    };
    let figure = training::curves(&chart, Axis::new("Episode return", ""), &Vec::from_iter(0..names.len()));
    [Panel::new("", Figure { caption: training::caption(&chart, &ChartRequest::default()), ..figure })]
}

fn written(panels: &[Panel], style: &FigureStyle) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("figure.pdf"), pdf(&Sheet::new(panels, 1, style).unwrap()).unwrap())
        .unwrap();
    folder
}

/// The colour of each pixel, as Poppler draws them.
fn pixels(folder: &TempDir) -> Vec<[u8; 3]> {
    run(folder.path(), "pdftoppm", &["-r", "200", "-singlefile", "figure.pdf", "figure"]);
    let file = std::fs::read(folder.path().join("figure.ppm")).unwrap();
    file.splitn(4, |byte| *byte == b'\n').last().unwrap().as_chunks().0.to_vec()
}

#[test]
fn a_pdf_has_real_text_in_an_embedded_subset_and_fills_its_column() {
    let renamed = SeriesStyle { name: Some("λ=0.95".into()), colour: Some([255, 0, 0]), stroke: None };
    let style =
        FigureStyle { width: Some(229.5), series: vec![("a".into(), renamed)], ..FigureStyle::default() };
    let folder = written(&curves(&["a".into(), "Größe α≤β".into()]), &style);
    let fonts = run(folder.path(), "pdffonts", &["figure.pdf"]);
    let fonts: Vec<_> = fonts.lines().skip(2).collect();
    assert!(
        fonts.len() == 1 && fonts[0].contains("+DejaVuSerif") && fonts[0].contains("yes yes yes"),
        "{fonts:?}"
    );
    assert!(folder.path().join("figure.pdf").metadata().unwrap().len() < 20_000);
    assert!(pixels(&folder).contains(&[255, 0, 0]));
    let preamble = "\\documentclass[twocolumn]{article}\\usepackage{graphicx}";
    compiled(folder.path(), preamble, "\\noindent\\includegraphics{figure.pdf}");
    let text = run(folder.path(), "pdftotext", &["paper.pdf", "-"]);
    for wanted in
        ["λ=0.95 (3 runs)", "Größe α≤β", "Episode return", "Environment steps", "Band: 95% CI of the mean"]
    {
        assert!(text.contains(wanted), "{wanted} is not in {text}");
    }
}

#[test]
fn no_text_runs_off_the_page() {
    let names = |word: &str, length: usize, count: usize| {
        (0..count).map(|index| format!("{}{index}", word.repeat(length))).collect::<Vec<_>>()
    };
    for (names, width, height) in [
        (names("learning_rate=0.001/", 9, 4), 160.0, None),
        (names("W", 90, 3), 234.0, Some(150.0)),
        (names("ψω", 30, 3), 345.0, None),
        (names("ppo ", 1, 300), 345.0, None),
    ] {
        let long = AxisStyle { label: Some(names[0].repeat(3)), ..AxisStyle::default() };
        let style = FigureStyle {
            title: names[0].repeat(5),
            x: long.clone(),
            y: long,
            width: Some(width),
            height,
            ..FigureStyle::default()
        };
        let boxes = run(written(&curves(&names), &style).path(), "pdftotext", &["-bbox", "figure.pdf", "-"]);
        let all = |name: &str| -> Vec<f64> {
            let start = format!(" {name}=\"");
            boxes.split(&start).skip(1).map(|rest| rest.split('"').next().unwrap().parse().unwrap()).collect()
        };
        for (low, high, side) in [("xMin", "xMax", "width"), ("yMin", "yMax", "height")] {
            let side = all(side)[0];
            assert!(all(low).iter().all(|&at| at > 0.0) && all(high).iter().all(|&at| at < side), "{boxes}");
        }
        assert!(boxes.contains(">Band:<") && (names.len() < 300 || boxes.contains(">more<")));
    }
}

#[test]
fn a_character_that_the_font_lacks_is_named_and_svg_takes_it() {
    let sheet = Sheet::new(&curves(&["ppo".into(), "学习 <b>".into()]), 1, &FigureStyle::default()).unwrap();
    assert!(pdf(&sheet).unwrap_err().cause.contains("no '学' (U+5B66), which is in '学习 <b>"));
    assert!(svg(&sheet, &Theme::paper()).contains("学习 &lt;b&gt;"));
}

#[test]
fn a_picture_stands_the_right_way_up() {
    let picture = Picture { width: 1, height: 2, rgba: vec![255, 0, 0, 255, 0, 0, 255, 255] };
    let panels = [Panel::new("", Figure::of_picture(picture))];
    let pixels = pixels(&written(&panels, &FigureStyle { width: Some(72.0), ..FigureStyle::default() }));
    let first = |colour: [u8; 3]| pixels.iter().position(|pixel| *pixel == colour).unwrap();
    assert!(first([255, 0, 0]) < first([0, 0, 255]));
    let sheet = Sheet::new(&panels, 1, &FigureStyle::default()).unwrap();
    assert!(svg(&sheet, &Theme::paper()).contains("href=\"data:image/png;base64,iVBOR"));
}

#[test]
fn a_style_sets_limits_and_drops_the_raw_line_or_says_why_not() {
    let styled = |min, max| {
        let y = AxisStyle { min, max, label: None };
        Sheet::new(
            &curves(&["a".into()]),
            1,
            &FigureStyle { y, hides_raw_line: true, ..FigureStyle::default() },
        )
    };
    let sheet = styled(Some(2.0), Some(5.0)).unwrap();
    assert_eq!(sheet.panels[0].figure.y.range, Some((2.0, 5.0)));
    assert!(sheet.csv().contains("\na (3 runs),10000,10,") && !sheet.csv().contains("unsmoothed"));
    assert!(styled(Some(99.0), None).unwrap_err().cause.contains("y axis must start below its end"));
}
