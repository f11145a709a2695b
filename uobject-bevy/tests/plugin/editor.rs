//! The editor, drawn by bevy_egui without a window.

use crate::support::*;
use bevy_egui::{EguiContext, EguiPrimaryContextPass, PrimaryEguiContext, egui};

#[test]
fn f12_shows_the_editor_and_its_delete_key_despawns_an_entity() -> Result<()> {
    let mut app = app(&content()?);
    app.add_plugins(EditorPlugin);
    let screen = app.world_mut().spawn((EguiContext::default(), PrimaryEguiContext)).id();
    let context = app.world_mut().get_mut::<EguiContext>(screen).unwrap().get_mut().clone();
    let world = objects(&mut app).load_world("/Game/Field")?;
    let dragon = objects(&mut app).actors::<Dragon>(world)[0];
    app.world_mut().resource_mut::<InGameEditor>().editor.select([dragon]);
    for (key, count) in
        [(egui::Key::Delete, 4), (egui::Key::F12, 4), (egui::Key::A, 4), (egui::Key::Delete, 2)]
    {
        let press = |pressed| egui::Event::Key {
            key,
            physical_key: None,
            pressed,
            repeat: false,
            modifiers: Default::default(),
        };
        let input =
            egui::RawInput { events: vec![press(true), press(false)], ..Default::default() };
        context
            .run_ui(input, |_| app.world_mut().run_schedule(EguiPrimaryContextPass))
            .textures_delta
            .clear();
        update_and_check(&mut app);
        assert_eq!(app.world_mut().query::<&ObjectLink>().iter(app.world()).count(), count);
    }
    Ok(())
}
