//! The editor as a window inside the game.

use crate::{Objects, UObjectSystems};
use bevy_app::{App, Plugin, PostUpdate};
use bevy_ecs::prelude::*;
use bevy_egui::{EguiContexts, EguiPostUpdateSet, EguiPrimaryContextPass, egui};
use uobject::editor::Editor;

/// Draws the editor with bevy_egui, whose `EguiPlugin` you add too. F12 shows and hides it.
#[derive(Default)]
pub struct EditorPlugin;

/// The editor that [`EditorPlugin`] draws. Insert your own to give it shapes and widgets.
#[derive(Resource, Default)]
pub struct InGameEditor {
    /// The editor.
    pub editor: Editor,
    /// Whether its window is shown.
    pub is_open: bool,
}

impl Plugin for EditorPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<InGameEditor>()
            .configure_sets(
                PostUpdate,
                EguiPostUpdateSet::EndPass.after(UObjectSystems::Tick).before(UObjectSystems::Push),
            )
            .add_systems(EguiPrimaryContextPass, draw);
    }
}

fn draw(
    mut contexts: EguiContexts,
    mut own: ResMut<InGameEditor>,
    mut objects: ResMut<Objects>,
) -> Result {
    let (context, InGameEditor { editor, is_open }) = (contexts.ctx_mut()?, &mut *own);
    *is_open ^= context.input(|it| it.key_pressed(egui::Key::F12));
    if *is_open {
        let (screen, games_style) = (context.content_rect(), context.global_style());
        let lower = screen.split_top_bottom_at_fraction(0.4).1.shrink(8.0);
        context.global_style_mut(uobject::editor::set_style);
        egui::Window::new("Editor")
            .default_rect(lower)
            .open(is_open)
            .show(context, |ui| editor.ui(ui, &mut objects));
        context.set_global_style(games_style);
        *is_open &= !editor.is_closed();
    }
    objects.played_by_editor = editor.played_world();
    // Only the window can stop its play.
    *is_open |= objects.played_by_editor.is_some();
    Ok(())
}
