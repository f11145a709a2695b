//! The look of the editor.

use egui::{Color32, CornerRadius, Stroke, Style};

/// Gives a style the colours of the editor's own window, in which all text has a contrast of at least 4.5 to 1.
pub fn set_style(style: &mut Style) {
    style.visuals = egui::Visuals::dark();
    let (visuals, rgb) = (&mut style.visuals, Color32::from_rgb);
    (visuals.panel_fill, visuals.window_fill) = (rgb(31, 34, 41), rgb(39, 43, 52));
    (visuals.extreme_bg_color, visuals.faint_bg_color) = (rgb(17, 19, 24), rgb(43, 47, 57));
    (visuals.selection.bg_fill, visuals.selection.stroke.color) =
        (rgb(42, 98, 168), Color32::WHITE);
    (visuals.weak_text_color, visuals.hyperlink_color) =
        (Some(rgb(166, 175, 192)), rgb(122, 178, 255));
    (visuals.error_fg_color, visuals.warn_fg_color) = (rgb(255, 128, 120), crate::widgets::CHANGED);
    (visuals.slider_trailing_fill, visuals.disabled_alpha) = (true, 0.6);
    visuals.window_stroke = Stroke::new(1.0, rgb(70, 76, 92));
    let widgets = &mut visuals.widgets;
    (widgets.noninteractive.fg_stroke.color, widgets.noninteractive.bg_stroke.color) =
        (rgb(232, 235, 241), rgb(54, 59, 71));
    for (state, fill) in [
        (&mut widgets.inactive, rgb(56, 61, 74)),
        (&mut widgets.hovered, rgb(72, 79, 96)),
        (&mut widgets.active, rgb(84, 92, 112)),
        (&mut widgets.open, rgb(64, 70, 85)),
    ] {
        (state.weak_bg_fill, state.bg_fill, state.fg_stroke.color, state.corner_radius) =
            (fill, fill, rgb(244, 246, 250), CornerRadius::same(4));
    }
    style.spacing.button_padding = egui::vec2(8.0, 2.0);
    style.interaction.selectable_labels = false;
}
