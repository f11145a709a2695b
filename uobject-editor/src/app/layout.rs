//! The editor's panels, which the user can dock anywhere.

use super::{Editor, Request, undo_list};
use crate::widgets::Named;
use egui::{Color32, Stroke, Ui, Visuals};
use egui_tiles::{
    Behavior, Linear, LinearDir, SimplificationOptions, TabState, Tile, TileId, Tiles, Tree,
    UiResponse,
};
use uobject_content::DataTable;
use uobject_core::{Obj, Runtime};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pane {
    Outliner,
    Classes,
    Content,
    Viewport,
    Table,
    Details,
    Console,
    History,
    References,
    Memory,
}

pub(super) struct Layout {
    tree: Tree<Pane>,
    /// The table that was selected in the last frame.
    table: Option<Obj<DataTable>>,
}

impl Default for Layout {
    fn default() -> Self {
        let mut tiles = Tiles::default();
        let [browsers, content, main, tools, details] = [
            &[Pane::Outliner, Pane::Classes][..],
            &[Pane::Content],
            &[Pane::Viewport, Pane::Table],
            &[Pane::Console, Pane::History, Pane::References, Pane::Memory],
            &[Pane::Details],
        ]
        .map(|panes| {
            let panes = panes.iter().map(|&it| tiles.insert_pane(it)).collect();
            tiles.insert_tab_tile(panes)
        });
        let left = tiles.insert_container(Linear::new_binary(
            LinearDir::Vertical,
            [browsers, content],
            0.58,
        ));
        let middle =
            tiles.insert_container(Linear::new_binary(LinearDir::Vertical, [main, tools], 0.8));
        let mut columns = Linear::new(LinearDir::Horizontal, vec![left, middle, details]);
        [(left, 0.57), (middle, 1.55), (details, 0.88)]
            .into_iter()
            .for_each(|it| columns.shares.set_share(it.0, it.1));
        let root = tiles.insert_container(columns);
        Self { tree: Tree::new("panels", root, tiles), table: None }
    }
}

impl Layout {
    /// Brings a panel to the front of its tabs.
    pub(super) fn show(&mut self, pane: Pane) {
        self.tree.make_active(|_, tile| matches!(tile, Tile::Pane(own) if *own == pane));
    }
}

struct Panels<'a> {
    editor: &'a mut Editor,
    rt: &'a mut Runtime,
    unsaved: &'a [String],
    requests: &'a mut Vec<Request>,
    table: Option<Obj<DataTable>>,
}

impl Panels<'_> {
    fn contents(&mut self, ui: &mut Ui, pane: Pane) {
        let Self { editor, rt, unsaved, requests, table } = self;
        editor.selection.retain(|&object| rt.is_valid(object));
        let (selected, is_free) = (editor.selection.first().copied(), editor.dialog.is_none());
        match pane {
            Pane::Outliner => {
                editor.outliner.ui(ui, rt, &mut editor.selection, unsaved, is_free, requests)
            }
            Pane::Classes => editor.classes.ui(ui, rt, &mut editor.selection, requests),
            Pane::Content => editor.content.ui(ui, rt, unsaved, requests),
            Pane::Viewport if let Some(world) = editor.world => {
                ui.add_enabled_ui(is_free, |ui| {
                    editor.viewport.ui(ui, rt, world, &mut editor.selection, requests)
                });
                if editor.selection.first().copied() != selected {
                    editor.outliner.to_reveal = editor.selection.first().copied();
                }
            }
            Pane::Viewport => {
                _ = ui.centered_and_justified(|ui| {
                    ui.weak("Open a level under Content, or make one in the File menu.")
                })
            }
            Pane::Table => table.iter().for_each(|&it| editor.details.table_ui(ui, rt, it)),
            Pane::Details => editor.inspector(ui, rt, requests),
            Pane::Console => editor.console.ui(ui, rt),
            Pane::History => undo_list::ui(ui, rt, requests),
            Pane::References => editor.references.ui(ui, rt, selected, requests),
            Pane::Memory => {
                _ = egui::ScrollArea::vertical()
                    .auto_shrink(false)
                    .show(ui, |ui| editor.memory.ui(ui, rt, requests))
            }
        }
    }
}

impl Behavior<Pane> for Panels<'_> {
    fn pane_ui(&mut self, ui: &mut Ui, _: TileId, pane: &mut Pane) -> UiResponse {
        let (rect, margin) = (ui.max_rect(), if *pane == Pane::Viewport { 0.0 } else { 6.0 });
        ui.painter().rect_filled(rect, 0.0, ui.visuals().panel_fill);
        let mut ui = ui.new_child(egui::UiBuilder::new().max_rect(rect.shrink(margin)));
        ui.shrink_clip_rect(rect);
        self.contents(&mut ui, *pane);
        UiResponse::None
    }

    fn tab_title_for_pane(&mut self, pane: &Pane) -> egui::WidgetText {
        format!("{pane:?}").into()
    }

    fn on_tab_button(
        &mut self,
        tiles: &mut Tiles<Pane>,
        tile: TileId,
        button: egui::Response,
    ) -> egui::Response {
        tiles
            .get_pane(&tile)
            .into_iter()
            .fold(button, |button, pane| button.accessible_name(format!("Show {pane:?}")))
    }

    fn simplification_options(&self) -> SimplificationOptions {
        SimplificationOptions { all_panes_must_have_tabs: true, ..Default::default() }
    }

    fn gap_width(&self, _: &egui::Style) -> f32 {
        3.0
    }

    fn tab_outline_stroke(&self, _: &Visuals, _: &Tiles<Pane>, _: TileId, _: &TabState) -> Stroke {
        Stroke::NONE
    }

    fn tab_bar_hline_stroke(&self, _: &Visuals) -> Stroke {
        Stroke::NONE
    }

    fn tab_text_color(
        &self,
        visuals: &Visuals,
        _: &Tiles<Pane>,
        _: TileId,
        state: &TabState,
    ) -> Color32 {
        if state.active { visuals.strong_text_color() } else { visuals.weak_text_color() }
    }
}

impl Editor {
    pub(super) fn panels(
        &mut self,
        ui: &mut Ui,
        rt: &mut Runtime,
        unsaved: &[String],
        requests: &mut Vec<Request>,
    ) {
        // A table stays open while something else is selected, behind the viewport.
        let selected = self
            .selection
            .first()
            .and_then(|&it| rt.cast::<DataTable>(it))
            .filter(|&it| !rt.view(it).is_template());
        self.table = selected.or(self.table).filter(|&it| rt.is_valid(it));
        let layout = &mut self.layout;
        layout
            .tree
            .tiles
            .find_pane(&Pane::Table)
            .into_iter()
            .for_each(|it| layout.tree.set_visible(it, self.table.is_some()));
        if std::mem::replace(&mut layout.table, selected) != selected {
            layout.show(if selected.is_some() { Pane::Table } else { Pane::Viewport });
        }
        let mut tree = std::mem::replace(&mut layout.tree, Tree::empty("panels"));
        tree.ui(&mut Panels { table: self.table, editor: self, rt, unsaved, requests }, ui);
        self.layout.tree = tree;
    }
}
