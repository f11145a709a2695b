//! Lantern Vale in a window or a browser. Bevy draws it and reads the keys, and the crate `rpg` has the rules.
//!
//! `--listen ADDRESS` lets others `--join ADDRESS`. `--mount PATH` lays a folder or an archive of `assets` over the content.

mod looks;

use bevy::prelude::*;
use bevy_egui::{EguiContexts, EguiPlugin, EguiPrimaryContextPass, egui};
use rpg::{Input, Session};
use uobject::prelude::RuntimeTranslations;
use uobject_bevy::prelude::*;

#[derive(Resource, Deref, DerefMut)]
struct Game(Session);

fn arguments(flag: &str) -> Vec<String> {
    let all: Vec<_> = std::env::args().collect();
    all.windows(2).filter(|it| it[0] == flag).map(|it| it[1].clone()).collect()
}

#[cfg(target_family = "wasm")]
fn objects() -> UObjectPlugin {
    let store = uobject::package::LocalStorage::new("Lantern Vale");
    UObjectPlugin::new(Runtime::builder().save_store(store)).mount("/Game", "Game.zip")
}

#[cfg(not(target_family = "wasm"))]
fn objects() -> UObjectPlugin {
    UObjectPlugin::new(Runtime::builder().saved_config_dir("Saves")).mount("/Game", "Content")
}

fn main() -> AppExit {
    let window = Window { title: "Lantern Vale".into(), fit_canvas_to_parent: true, ..default() };
    let assets = AssetPlugin {
        file_path: if cfg!(target_family = "wasm") {
            "assets"
        } else {
            concat!(env!("CARGO_MANIFEST_DIR"), "/../assets")
        }
        .into(),
        meta_check: bevy::asset::AssetMetaCheck::Never,
        ..default()
    };
    App::new()
        .add_plugins(
            DefaultPlugins
                .set(WindowPlugin { primary_window: Some(window), ..default() })
                .set(assets),
        )
        .add_plugins(
            arguments("--mount")
                .into_iter()
                .fold(objects(), |plugin, path| plugin.mount("/Game", path)),
        )
        .add_plugins((EguiPlugin::default(), EditorPlugin, looks::plugin))
        .add_observer(start)
        .add_systems(Update, (steer, use_keys))
        .add_systems(PostUpdate, end_frame.after(UObjectSystems::Tick).before(UObjectSystems::Push))
        .add_systems(EguiPrimaryContextPass, show_status)
        .run()
}

fn start(_: On<ContentMounted>, mut objects: ResMut<Objects>, mut commands: Commands) -> Result {
    let mut session = match arguments("--join").pop() {
        Some(host) => Session::join(&mut objects, host.parse()?)?,
        None => Session::start(&mut objects)?,
    };
    if let Some(address) = arguments("--listen").pop() {
        session.listen(&mut objects, address.parse()?)?;
    }
    info!("Playing: {}", session.status(&objects)?.join(" "));
    commands.insert_resource(Game(session));
    Ok(())
}

fn steer(
    game: If<Res<Game>>,
    mut objects: ResMut<Objects>,
    keys: Res<ButtonInput<KeyCode>>,
    time: Res<Time>,
    editor: Res<InGameEditor>,
) -> Result {
    let is_down = |key| keys.pressed(key) && !editor.is_open;
    let axis = |less, more| f32::from(is_down(more)) - f32::from(is_down(less));
    let direction = [
        axis(KeyCode::ArrowLeft, KeyCode::ArrowRight),
        axis(KeyCode::ArrowDown, KeyCode::ArrowUp),
        0.0,
    ];
    let input = Input { direction: direction.into(), is_acting: is_down(KeyCode::Space) };
    Ok(game.steer(&mut objects, input, time.delta_secs())?)
}

fn use_keys(
    game: If<Res<Game>>,
    mut objects: ResMut<Objects>,
    keys: Res<ButtonInput<KeyCode>>,
    editor: Res<InGameEditor>,
) {
    for key in keys.get_just_pressed().filter(|_| !editor.is_open) {
        let result = match key {
            KeyCode::KeyS if !game.is_guest() => game.quick_save(&mut objects),
            KeyCode::KeyL if !game.is_guest() => game.quick_load(&mut objects),
            KeyCode::KeyT => switch_language(&mut objects),
            _ => Ok(()),
        };
        _ = result.inspect_err(|error| warn!("{error}"));
    }
}

fn switch_language(rt: &mut Runtime) -> uobject::Result<()> {
    use uobject::prelude::RuntimeConfig;
    let settings = rt.default_object::<uobject::content::LanguageSettings>();
    rt.set_language(if rt[settings].language == "de" { "en" } else { "de" })?;
    rt.save_config(settings)
}

fn end_frame(
    mut game: If<ResMut<Game>>,
    mut objects: ResMut<Objects>,
    time: Res<Time>,
    mut exit: MessageWriter<AppExit>,
) {
    if let Err(error) = game.end_frame(&mut objects, time.delta_secs()) {
        error!("{error}");
        // A guest's error means that its host is gone.
        if game.is_guest() {
            exit.write(AppExit::error());
        }
    }
}

fn show_status(mut contexts: EguiContexts, game: If<Res<Game>>, objects: Res<Objects>) -> Result {
    let keys = uobject::Text::new(
        "Status",
        "Keys",
        "Arrows: walk   Space: act   S: save   L: load   T: language   F12: editor",
    );
    let lines = game.status(&objects)?;
    egui::Area::new("status".into()).fixed_pos([16.0, 12.0]).order(egui::Order::Background).show(
        contexts.ctx_mut()?,
        |ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            lines.into_iter().for_each(|line| {
                _ = ui.label(egui::RichText::new(line).size(18.0).color(egui::Color32::WHITE))
            });
            ui.colored_label(egui::Color32::LIGHT_GRAY, objects.translate(&keys).to_string());
        },
    );
    Ok(())
}
