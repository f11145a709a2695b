//! The console as a panel.

use crate::Console;
use crate::widgets::Named;
use crate::widgets::one_line;
use egui::{Key, Modifiers, RichText, TextEdit, Ui};
use std::collections::VecDeque;
use uobject_core::Runtime;

const MOST_LINES: usize = 10_000;
const MOST_CANDIDATES: usize = 24;

#[derive(Clone, Copy)]
enum Source {
    Typed,
    Output,
    Error,
}

#[derive(Default)]
pub(super) struct ConsolePanel {
    console: Console,
    input: String,
    lines: VecDeque<(Source, String)>,
    /// How far back in the history the input is.
    recalled: usize,
}

impl ConsolePanel {
    fn print(&mut self, source: Source, text: &str, columns: usize) {
        for line in text.lines() {
            let characters: Vec<_> = one_line(line).chars().collect();
            self.lines
                .extend(characters.chunks(columns).map(|part| (source, part.iter().collect())));
        }
        self.lines.drain(..self.lines.len().saturating_sub(MOST_LINES));
    }

    fn complete(&mut self, rt: &Runtime, columns: usize) {
        let (start, candidates) = self.console.complete(rt, &self.input);
        let Some(first) = candidates.first() else { return };
        let shared = |other: &String| {
            first.bytes().zip(other.bytes()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count()
        };
        let common = first.floor_char_boundary(candidates.iter().map(shared).min().unwrap_or(0));
        self.input.replace_range(start.., &first[..common]);
        if candidates.len() > 1 {
            let more = if candidates.len() > MOST_CANDIDATES { "  …" } else { "" };
            self.print(
                Source::Output,
                &(candidates[..candidates.len().min(MOST_CANDIDATES)].join("  ") + more),
                columns,
            );
        }
    }

    /// Says whether the input was replaced.
    fn keys(&mut self, ui: &Ui, rt: &Runtime, columns: usize) -> bool {
        let [tab, up, down] = [Key::Tab, Key::ArrowUp, Key::ArrowDown]
            .map(|key| ui.input_mut(|input| input.consume_key(Modifiers::NONE, key)));
        if tab {
            self.complete(rt, columns);
        } else if up || down {
            let history = self.console.history();
            self.recalled =
                (self.recalled + usize::from(up)).saturating_sub(down.into()).min(history.len());
            self.input = history.get(history.len() - self.recalled).cloned().unwrap_or_default();
        }
        tab || up || down
    }

    pub(super) fn ui(&mut self, ui: &mut Ui, rt: &mut Runtime) {
        let (id, font) = (ui.id().with("input"), egui::TextStyle::Monospace);
        let width = ui.fonts_mut(|fonts| fonts.glyph_width(&font.resolve(ui.style()), 'm'));
        let columns = ((ui.available_width() - 12.0) / width).max(20.0) as usize;
        if ui.memory(|memory| memory.has_focus(id)) && self.keys(ui, rt, columns) {
            let mut state = TextEdit::load_state(ui.ctx(), id).unwrap_or_default();
            state.cursor.set_char_range(Some(egui::text::CCursorRange::one(
                egui::text::CCursor::new(self.input.chars().count()),
            )));
            state.store(ui.ctx(), id);
        }
        egui::Panel::bottom("input")
            .frame(egui::Frame::NONE.inner_margin(egui::vec2(0.0, 4.0)))
            .show_separator_line(false)
            .show(ui, |ui| {
                let field = TextEdit::singleline(&mut self.input)
                    .id(id)
                    .font(font.clone())
                    .lock_focus(true)
                    .desired_width(f32::INFINITY);
                let field = ui
                    .add(field.hint_text("Console: type help, or press Tab"))
                    .accessible_name("Console");
                if field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
                    let line = std::mem::take(&mut self.input);
                    self.print(Source::Typed, &format!("> {line}"), columns);
                    match self.console.run(rt, &line) {
                        Ok(output) => self.print(Source::Output, &output, columns),
                        Err(error) => self.print(Source::Error, &error.to_string(), columns),
                    }
                    self.recalled = 0;
                    field.request_focus();
                    ui.ctx().request_repaint();
                }
            });
        ui.add_space(4.0);
        ui.spacing_mut().item_spacing.y = 1.0;
        let area = egui::ScrollArea::vertical()
            .min_scrolled_height(0.0)
            .id_salt("output")
            .auto_shrink(false)
            .stick_to_bottom(true);
        area.show_rows(ui, ui.text_style_height(&font), self.lines.len(), |ui, range| {
            for (source, line) in self.lines.range(range) {
                let color = match source {
                    Source::Typed => ui.visuals().hyperlink_color,
                    Source::Output => ui.visuals().text_color(),
                    Source::Error => ui.visuals().error_fg_color,
                };
                ui.add(
                    egui::Label::new(RichText::new(line).monospace().color(color))
                        .truncate()
                        .selectable(true),
                );
            }
        });
    }
}
