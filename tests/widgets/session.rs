//! An editor that a test clicks and types into.

use crate::classes::*;
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use uobject::editor::Editor;
use uobject::editor::egui::{self, Key, Modifiers};

pub struct Session(pub Harness<'static, (Editor, Runtime)>);

impl Session {
    pub fn with(mut editor: Editor, rt: Runtime, selected: &[Obj]) -> Self {
        editor.select(selected.iter().copied());
        let draw = |ui: &mut egui::Ui, (editor, rt): &mut (Editor, Runtime)| editor.ui(ui, rt);
        let mut session =
            Self(Harness::builder().with_size([1400.0, 1100.0]).build_ui_state(draw, (editor, rt)));
        session.settle();
        session
    }

    pub fn on(rt: Runtime, selected: &[Obj<Knight>]) -> Self {
        Self::with(
            Editor::new(),
            rt,
            &selected.iter().map(|knight| knight.erase()).collect::<Vec<_>>(),
        )
    }

    pub fn rt(&mut self) -> &mut Runtime {
        &mut self.0.state_mut().1
    }

    pub fn settle(&mut self) -> &mut Self {
        self.0.run_steps(3);
        self
    }

    pub fn has(&self, label: &str) -> bool {
        self.0.query_all_by_label(label).next().is_some()
    }

    pub fn says(&self, part: &str) -> bool {
        self.0.query_all_by_label_contains(part).next().is_some()
    }

    #[track_caller]
    pub fn click(&mut self, label: &str) -> &mut Self {
        self.0.get_all_by_label(label).last().unwrap().click();
        self.settle()
    }

    pub fn press(&mut self, modifiers: Modifiers, key: Key) -> &mut Self {
        self.0.key_press_modifiers(modifiers, key);
        self.settle()
    }

    /// Replaces a field's text, a key at a time.
    #[track_caller]
    pub fn write(&mut self, label: &str, text: &str) -> &mut Self {
        self.click(label).press(Modifiers::COMMAND, Key::A);
        text.chars().for_each(|key| self.0.event(egui::Event::Text(key.into())));
        self.settle()
    }

    #[track_caller]
    pub fn enter(&mut self, label: &str, text: &str) -> &mut Self {
        self.write(label, text).press(Modifiers::NONE, Key::Enter)
    }

    pub fn drag(
        &mut self,
        from: &str,
        to: impl FnOnce(&Self, egui::Pos2) -> egui::Pos2,
    ) -> &mut Self {
        let start = self.0.get_by_label(from).rect().center();
        let end = to(self, start);
        self.0.hover_at(start);
        self.0.drag_at(start);
        (1..=5).for_each(|step| self.0.hover_at(start.lerp(end, step as f32 / 5.0)));
        self.0.drop_at(end);
        self.settle()
    }
}
