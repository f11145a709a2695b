//! Draws a player's world, and the editor on the server's.

use crate::fighters::{Bolt, Fighter, Hero, standing};
use crate::level::{Pillar, RADIUS};
use crate::session::{Host, Player, TICK};
use std::path::PathBuf;
use uobject::editor::egui::{self, Color32, Key, Ui};
use uobject::editor::{Editor, eframe};
use uobject::prelude::*;
use uobject::{Error, Result};

struct Game {
    host: Option<Host>,
    player: Player,
    editor: Option<Editor>,
    save_file: PathBuf,
    /// The seconds that are yet to be played.
    lag: f32,
    status: String,
}

pub fn open(host: Option<Host>, player: Player, save_file: PathBuf) -> Result<()> {
    let game = Game { host, player, editor: None, save_file, lag: 0.0, status: String::new() };
    let viewport = egui::ViewportBuilder::default().with_inner_size([1600.0, 860.0]);
    let options = eframe::NativeOptions { viewport, ..Default::default() };
    eframe::run_native("Arena", options, Box::new(|_| Ok(Box::new(game)))).map_err(|cause| {
        Error::other(format!("cannot open a window: {cause}; `--headless` needs none"))
    })
}

impl Game {
    /// Gives where the pointer aims, while it is pressed.
    fn draw(&self, ui: &mut Ui) -> Vec3 {
        let (rt, own) = (&self.player.rt, self.player.hero());
        let (field, painter) = ui.allocate_painter(ui.available_size(), egui::Sense::drag());
        let scale = field.rect.size().min_elem() / RADIUS / 2.05;
        let spot = |at: Vec3| field.rect.center() + egui::vec2(at.x, -at.y) * scale;
        let disc =
            |at, radius: f32, color| _ = painter.circle_filled(spot(at), radius * scale, color);
        disc(Vec3::ZERO, RADIUS, Color32::from_rgb(38, 42, 50));
        rt.iter::<Pillar>().for_each(|(_, pillar)| {
            disc(pillar.transform.translation, pillar.radius, Color32::GRAY)
        });
        rt.iter::<Bolt>().for_each(|(_, bolt)| disc(bolt.tip(), 0.15, Color32::YELLOW));
        for (handle, fighter) in rt.iter::<Fighter>() {
            let color = match rt.cast::<Hero>(handle) {
                None => Color32::LIGHT_RED,
                hero if hero == own => Color32::LIGHT_GREEN,
                _ => Color32::LIGHT_BLUE,
            };
            let (at, points) = (
                fighter.transform.translation,
                fighter.health.map_or(0.0, |health| rt[health].points),
            );
            disc(at, fighter.radius, color);
            let bar = egui::Rect::from_center_size(
                spot(at + Vec3::Y * (fighter.radius + 0.3)),
                egui::vec2(points * scale / 80.0, 3.0),
            );
            painter.rect_filled(bar, 0.0, color);
        }
        let pointer = field.interact_pointer_pos().zip(own);
        let way = pointer.map_or(egui::Vec2::ZERO, |(pointer, hero)| {
            pointer - spot(rt[hero].transform.translation)
        });
        Vec3::new(way.x, -way.y, 0.0)
    }

    fn play(&mut self, ui: &Ui, aim: Vec3) -> Result<()> {
        let input = ui.input(Clone::clone);
        let is_held = |key| f32::from(input.key_down(key) && !ui.egui_wants_keyboard_input());
        let heading =
            Vec3::new(is_held(Key::D) - is_held(Key::A), is_held(Key::W) - is_held(Key::S), 0.0);
        if input.key_pressed(Key::F1) {
            self.editor = self.editor.is_none().then(Editor::new);
        }
        if let Some(host) = self.host.as_mut().filter(|_| input.key_pressed(Key::F5)) {
            host.save(&self.save_file)?;
            self.status = format!("Saved. Go on later with --resume {}", self.save_file.display());
        }
        self.lag = (self.lag + input.unstable_dt).min(0.25);
        while self.lag >= TICK {
            self.lag -= TICK;
            self.host.as_mut().map(Host::tick).transpose()?;
            self.player.tick(heading, aim)?;
        }
        Ok(())
    }
}

impl eframe::App for Game {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        if let (Some(editor), Some(host)) = (&mut self.editor, &mut self.host) {
            egui::Panel::right("editor")
                .default_size(1100.0)
                .show(ui, |ui| editor.ui(ui, &mut host.rt));
        }
        self.editor.take_if(|editor| editor.is_closed());
        egui::CentralPanel::default_margins().show(ui, |ui| {
            ui.heading(standing(&self.player.rt));
            ui.label(
                "WASD walks, and the mouse fires. The host has F1 to inspect, and F5 to save.",
            );
            ui.label(&self.status);
            let aim = self.draw(ui);
            self.play(ui, aim).unwrap_or_else(|error| self.status = error.to_string());
        });
        ui.ctx().request_repaint();
    }
}
