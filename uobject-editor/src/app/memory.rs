//! Plots of the table's memory and of the collector's pauses.

use super::Request;
use egui::{Color32, Ui};
use egui_plot::{Bar, BarChart, Line, Plot};
use std::collections::VecDeque;
use uobject_core::Runtime;
use uobject_gc::{CollectionReport, RuntimeGc};

/// In seconds.
const SPAN: f64 = 60.0;
const SAMPLE_EVERY: f64 = 0.5;
const MOST_PAUSES: usize = 40;

#[derive(Default)]
pub(super) struct Memory {
    /// Seconds, and mebibytes.
    samples: VecDeque<[f64; 2]>,
    /// The longest step of each cycle, in milliseconds.
    pauses: VecDeque<f64>,
    last: Option<CollectionReport>,
}

fn plot(name: &'static str, most: f64) -> Plot<'static> {
    let plot = Plot::new(name)
        .height(76.0)
        .allow_zoom(false)
        .allow_drag(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false);
    plot.show_axes(false).show_grid(false).show_x(false).include_y(0.0).include_y(most * 1.25)
}

impl Memory {
    pub(super) fn ui(&mut self, ui: &mut Ui, rt: &Runtime, requests: &mut Vec<Request>) {
        let now = ui.input(|input| input.time);
        let mebibytes = rt.reserved_bytes() as f64 / f64::from(1 << 20);
        if self.samples.back().is_none_or(|last| now - last[0] >= SAMPLE_EVERY) {
            self.samples.push_back([now, mebibytes]);
            while self.samples.get(1).is_some_and(|second| now - second[0] > SPAN) {
                self.samples.pop_front();
            }
        }
        if let Some(report) =
            rt.last_collection().filter(|&report| self.last.as_ref() != Some(report))
        {
            self.pauses.drain(..self.pauses.len().saturating_sub(MOST_PAUSES - 1));
            self.pauses.push_back(report.longest_step.as_secs_f64() * 1e3);
            self.last = Some(report.clone());
        }
        ui.add_space(4.0);
        ui.horizontal(|ui| {
            ui.strong("Memory");
            ui.weak(format!("{} objects, {mebibytes:.2} MiB", rt.object_count()))
                .on_hover_text("The object table, without what properties hold on the heap");
        });
        let points: Vec<_> = self
            .samples
            .iter()
            .map(|&[time, size]| [(time - now).max(-SPAN), size])
            .chain([[0.0, mebibytes]])
            .collect();
        let most = points.iter().map(|point| point[1]).fold(0.0, f64::max);
        plot("memory", most).set_margin_fraction(egui::Vec2::ZERO).show(ui, |plot| {
            plot.line(
                Line::new("MiB", points)
                    .color(Color32::from_rgb(100, 156, 236))
                    .fill(0.0)
                    .fill_alpha(0.2),
            );
        });
        ui.horizontal(|ui| {
            ui.strong("Pauses");
            let longest = self.pauses.iter().copied().reduce(f64::max);
            ui.weak(
                longest
                    .map_or("no collection yet".into(), |longest| format!("up to {longest:.2} ms")),
            )
            .on_hover_text("The longest step of each cycle");
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                requests.extend(ui.button("Collect").clicked().then_some(Request::Collect))
            });
        });
        let bars = self
            .pauses
            .iter()
            .enumerate()
            .map(|(index, &pause)| Bar::new(index as f64, pause).width(0.7))
            .collect();
        plot("pauses", self.pauses.iter().copied().fold(0.01, f64::max))
            .include_x(-0.5)
            .include_x(MOST_PAUSES as f64 / 2.0)
            .show(ui, |plot| {
                plot.bar_chart(BarChart::new("ms", bars).color(Color32::from_rgb(130, 196, 96)));
            });
        ui.add_space(6.0);
    }
}
