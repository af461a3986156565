//! Results as SVG pictures.

use std::path::Path;

use plotters::prelude::*;

use crate::{Result, Summary, Timings};

const SIZE: (u32, u32) = (800, 480);
const CAPTION: (&str, u32) = ("sans-serif", 20);
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(90, 90, 90),
    RGBColor(230, 159, 0),
];

/// Draws each contestant's quartiles after warm-up, with whiskers to its extremes.
pub fn box_plot(path: &Path, title: &str, results: &[Timings]) -> Result<()> {
    let canvas = SVGBackend::new(path, SIZE).into_drawing_area();
    canvas.fill(&WHITE)?;
    let top = axis_top(results.iter().map(|timings| timings.summary().quartiles[4]));
    let mut chart = ChartBuilder::on(&canvas)
        .caption(title, CAPTION)
        .margin(16)
        .x_label_area_size(32)
        .y_label_area_size(64)
        .build_cartesian_2d(-0.5..results.len() as f64 - 0.5, 0.0..top)?;
    let name_at = |x: &f64| if x.fract() == 0.0 { results[*x as usize].name } else { "" }.into();
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .x_labels(2 * results.len() + 1)
        .x_label_formatter(&name_at)
        .y_desc("ms for one iteration")
        .draw()?;
    for (index, (timings, colour)) in results.iter().zip(COLOURS.iter().cycle()).enumerate() {
        let x = index as f64;
        let [min, q1, median, q3, max] = timings.summary().quartiles;
        let across = |y, reach: f64| [(x - reach, y), (x + reach, y)];
        let body = [(x - 0.25, q1), (x + 0.25, q3)];
        let lines =
            [[(x, min), (x, max)], across(min, 0.1), across(median, 0.25), across(max, 0.1)];
        chart.draw_series([Rectangle::new(body, colour.mix(0.35).filled())])?;
        chart.draw_series(lines.map(|line| PathElement::new(line, colour.stroke_width(2))))?;
    }
    Ok(canvas.present()?)
}

/// Draws each contestant's time against the iteration's number, as the median over the rounds.
pub fn warm_up_plot(path: &Path, title: &str, results: &[Timings]) -> Result<()> {
    let curves: Vec<_> = results.iter().map(median_of_each_iteration).collect();
    let canvas = SVGBackend::new(path, SIZE).into_drawing_area();
    canvas.fill(&WHITE)?;
    let top = axis_top(curves.iter().flatten().copied());
    let mut chart = ChartBuilder::on(&canvas)
        .caption(title, CAPTION)
        .margin(16)
        .x_label_area_size(40)
        .y_label_area_size(64)
        .build_cartesian_2d(1..curves[0].len().max(2), 0.0..top)?;
    chart.configure_mesh().max_light_lines(1).x_desc("iteration").y_desc("ms").draw()?;
    for ((timings, curve), colour) in results.iter().zip(curves).zip(COLOURS.iter().cycle()) {
        let style = colour.stroke_width(2);
        chart
            .draw_series(LineSeries::new((1..).zip(curve), style).point_size(2))?
            .label(timings.name)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::LowerRight).background_style(WHITE.mix(0.8)).draw()?;
    Ok(canvas.present()?)
}

/// Draws a bar for each named ratio, from 1, on a logarithmic scale.
pub fn ratio_plot(path: &Path, title: &str, ratios: &[(&str, f64)]) -> Result<()> {
    let canvas =
        SVGBackend::new(path, (SIZE.0, 100 + 18 * ratios.len() as u32)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let (least, most) =
        ratios.iter().fold((0.5_f64, 2.0_f64), |(low, high), it| (low.min(it.1), high.max(it.1)));
    let mut chart = ChartBuilder::on(&canvas)
        .caption(title, CAPTION)
        .margin(16)
        .x_label_area_size(24)
        .y_label_area_size(160)
        .build_cartesian_2d(
            (0.9 * least..1.1 * most).log_scale().base(2.0),
            (0..ratios.len().max(2) - 1).into_segmented(),
        )?;
    let name_at = |y: &SegmentValue<usize>| match y {
        SegmentValue::CenterOf(row) => ratios.iter().rev().nth(*row).map_or("", |it| it.0).into(),
        _ => String::new(),
    };
    chart
        .configure_mesh()
        .disable_y_mesh()
        .y_labels(ratios.len())
        .y_label_formatter(&name_at)
        .draw()?;
    chart.draw_series(ratios.iter().rev().enumerate().map(|(row, it)| {
        let mut bar = Rectangle::new(
            [(1.0, SegmentValue::Exact(row)), (it.1, SegmentValue::Exact(row + 1))],
            COLOURS[usize::from(it.1 > 1.0)].filled(),
        );
        bar.set_margin(3, 3, 0, 0);
        bar
    }))?;
    Ok(canvas.present()?)
}

fn median_of_each_iteration(timings: &Timings) -> Vec<f64> {
    let across_rounds =
        |at: usize| timings.rounds.iter().map(|round| round[at]).collect::<Vec<_>>();
    (0..timings.rounds[0].len()).map(|at| Summary::of(&across_rounds(at)).median()).collect()
}

fn axis_top(times: impl Iterator<Item = f64>) -> f64 {
    1.1 * times.fold(1.0, f64::max)
}
