//! The editor in a window of its own.

use crate::Editor;
use egui::{Color32, ViewportCommand};
use uobject_core::{Result, Runtime, error};

struct Window<'a> {
    editor: Editor,
    rt: &'a mut Runtime,
}

impl eframe::App for Window<'_> {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        if ui.input(|input| input.viewport().close_requested()) && !self.editor.is_closed() {
            ui.ctx().send_viewport_cmd(ViewportCommand::CancelClose);
            self.editor.request_close();
        }
        self.editor.ui(ui, self.rt);
        if self.editor.is_closed() {
            ui.ctx().send_viewport_cmd(ViewportCommand::Close);
        }
    }
}

fn set_style(style: &mut egui::Style) {
    let visuals = &mut style.visuals;
    (visuals.panel_fill, visuals.window_fill) =
        (Color32::from_rgb(30, 32, 36), Color32::from_rgb(38, 40, 46));
    (visuals.extreme_bg_color, visuals.faint_bg_color) =
        (Color32::from_rgb(18, 19, 22), Color32::from_rgb(41, 44, 50));
    visuals.selection.bg_fill = Color32::from_rgb(38, 86, 140);
    visuals.selection.stroke.color = Color32::WHITE;
    visuals.slider_trailing_fill = true;
    visuals.widgets.noninteractive.fg_stroke.color = Color32::from_gray(200);
    visuals.widgets.inactive.fg_stroke.color = Color32::from_gray(220);
    visuals.widgets.inactive.weak_bg_fill = Color32::from_rgb(52, 55, 63);
    visuals.widgets.inactive.bg_fill = Color32::from_rgb(52, 55, 63);
    style.spacing.button_padding = egui::vec2(7.0, 2.0);
    style.interaction.selectable_labels = false;
}

impl Editor {
    /// Shows this editor in a window, and returns when that is closed. Call it on the main thread.
    pub fn open(self, rt: &mut Runtime) -> Result<()> {
        let viewport = egui::ViewportBuilder::default()
            .with_inner_size([1360.0, 860.0])
            .with_min_inner_size([800.0, 500.0]);
        let create = |context: &eframe::CreationContext<'_>| {
            context.egui_ctx.set_theme(egui::Theme::Dark);
            context.egui_ctx.all_styles_mut(set_style);
            Ok(Box::new(Window { editor: self, rt }) as Box<dyn eframe::App>)
        };
        eframe::run_native(
            "uobject",
            eframe::NativeOptions { viewport, ..Default::default() },
            Box::new(create),
        )
        .map_err(|cause| error!(Io, "cannot open a window: {cause}"))
    }
}

/// Opens the editor on a runtime, and returns when its window is closed. Call it on the main thread.
pub fn open(rt: &mut Runtime) -> Result<()> {
    Editor::new().open(rt)
}
