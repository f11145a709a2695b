//! Draws each of our figures against its reference, as bars on a scale of powers of two.

use std::fmt::Write;

const ROW: f64 = 18.0;
const AXIS: f64 = 400.0;
/// The width of a doubling.
const OCTAVE: f64 = 44.0;

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

/// Each workload that has a reference, with the reference's subject and how many times better we are.
fn ratios(figures: &str) -> Vec<(&str, &str, f64)> {
    let lines = figures.lines().filter_map(|line| {
        let mut parts = line.split('\t');
        Some((parts.next()?, parts.next()?, parts.next()?.parse::<f64>().ok()?))
    });
    let lines: Vec<_> = lines.collect();
    let ratios = lines.chunk_by(|a, b| a.0 == b.0).filter_map(|lines| {
        let (ours, (reference, others)) =
            (lines.iter().find(|line| line.1 == "uobject")?, lines.split_last()?);
        let peer = others
            .iter()
            .rev()
            .find(|line| line.2 == reference.2)
            .map_or("the limit", |line| line.1);
        (reference.1 == "reference").then_some((ours.0, peer, reference.2 / ours.2))
    });
    ratios.collect()
}

pub fn draw(figures: &str) -> String {
    let ratios = ratios(figures);
    let height = ROW * (ratios.len() + 2) as f64;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 800 {height}' font-family='sans-serif' font-size='12'>\n\
         <rect width='800' height='{height}' fill='white'/>\n\
         <text x='{}' y='16' text-anchor='end'>← the reference is better</text><text x='{}' y='16'>uobject is better →</text>\n",
        AXIS - 8.0,
        AXIS + 8.0,
    );
    for (row, (workload, peer, ratio)) in ratios.into_iter().enumerate() {
        let (y, length) = (ROW * (row as f64 + 1.5), ratio.log2() * OCTAVE);
        let (colour, times, anchor) = if ratio >= 1.0 {
            ("#2a7ab0", ratio, "start")
        } else {
            ("#d9822b", 1.0 / ratio, "end")
        };
        let (left, label, baseline) =
            (AXIS + length.min(0.0), AXIS + length + 4_f64.copysign(length), y + 11.0);
        writeln!(
            svg,
            "<text x='8' y='{baseline}'>{} <tspan fill='#777'>beside {}</tspan></text>\
             <rect x='{left:.1}' y='{y}' width='{:.1}' height='14' fill='{colour}'/>\
             <text x='{label:.1}' y='{baseline}' text-anchor='{anchor}'>{times:.1}×</text>",
            escaped(workload),
            escaped(peer),
            length.abs(),
        )
        .unwrap();
    }
    format!("{svg}<path d='M{AXIS} 4V{height}' stroke='black'/>\n</svg>\n")
}
