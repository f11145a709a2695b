//! The editor in a window of its own.

use crate::Editor;
use egui::ViewportCommand;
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

impl Editor {
    /// Shows this editor in a window, and returns when that is closed. Call it on the main thread.
    pub fn open(self, rt: &mut Runtime) -> Result<()> {
        let viewport = egui::ViewportBuilder::default()
            .with_inner_size([1440.0, 900.0])
            .with_min_inner_size([800.0, 500.0]);
        let create = |context: &eframe::CreationContext<'_>| {
            context.egui_ctx.set_theme(egui::Theme::Dark);
            context.egui_ctx.all_styles_mut(crate::set_style);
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
