//! Keeping Bevy's entities in step with the actors.

use crate::measure::{Bench, Target, Unit, time};
use bevy::prelude::*;
use uobject_bevy::prelude::*;

/// Times the frames of an app in which one actor in `stride` moves, a different one each time.
fn frames(count: usize, stride: usize) -> impl FnMut() -> f64 {
    let mut app = App::new();
    app.add_plugins((bevy::time::TimePlugin, UObjectPlugin::default()));
    app.class_bundle_by(|actor: &Actor| actor.tags.len(), |_, _| Name::new("Actor"));
    let mut rt = app.world_mut().resource_mut::<Objects>();
    let world = rt.create_world("/Game/Field").unwrap();
    let actors: Vec<_> =
        (0..count).map(|_| rt.spawn_actor::<Actor>(world).spawn().unwrap()).collect();
    app.update();
    let mut frame = 0;
    move || {
        const FRAMES: usize = 10;
        let mut total = 0.0;
        for _ in 0..FRAMES {
            frame += 1;
            let (mut rt, first) = (app.world_mut().resource_mut::<Objects>(), frame * 7 % stride);
            actors[first..]
                .iter()
                .step_by(stride)
                .for_each(|&it| rt[it].transform.translation.x = frame as f32);
            let entity = rt.entity_of(actors[first]).unwrap();
            total += time(|| app.update()).0;
            assert_eq!(app.world().get::<Transform>(entity).unwrap().translation.x, frame as f32);
        }
        total / FRAMES as f64
    }
}

pub fn run(bench: &Bench) {
    if bench.wants(&["bevy_sync"]) {
        let count = 100_000 * bench.scale;
        bench.compare(
            "bevy_sync",
            Unit::Milliseconds,
            Target::Faster(20.0, "all moving"),
            &mut [("uobject", &mut frames(count, 100)), ("all moving", &mut frames(count, 1))],
        );
    }
}
