//! What each class looks like, from above.

use bevy::camera::ScalingMode;
use bevy::prelude::*;
use rpg::{Chest, Elder, Hero, Monster, Portal, Wall};
use uobject_bevy::prelude::*;

#[derive(Event)]
struct Struck(Vec2);

/// It shrinks until it is gone.
#[derive(Component)]
struct Spark;

fn shape(
    world: &mut World,
    shape: impl Into<Mesh>,
    [red, green, blue]: [u8; 3],
) -> (Mesh2d, MeshMaterial2d<ColorMaterial>) {
    (
        Mesh2d(world.add_asset(shape)),
        MeshMaterial2d(world.add_asset(Color::srgb_u8(red, green, blue))),
    )
}

pub fn plugin(app: &mut App) {
    let scaling_mode = ScalingMode::AutoMin { min_width: 26.0, min_height: 20.0 };
    app.world_mut().spawn((
        Camera2d,
        Projection::Orthographic(OrthographicProjection {
            scaling_mode,
            ..OrthographicProjection::default_2d()
        }),
    ));
    app.insert_resource(ClearColor(Color::srgb_u8(30, 41, 36)))
        .class_bundle::<Hero, _>(|world| shape(world, Circle::new(0.4), [77, 163, 255]))
        .class_bundle::<Elder, _>(|world| shape(world, RegularPolygon::new(0.55, 5), [92, 184, 92]))
        .class_bundle::<Portal, _>(|world| shape(world, Annulus::new(0.5, 0.8), [166, 107, 224]))
        .class_bundle_by(
            |it: &Monster| it.radius,
            |radius, world| shape(world, Circle::new(radius), [217, 83, 79]),
        )
        .class_bundle_by(
            |it: &Wall| it.size,
            |size, world| shape(world, Rectangle::new(size.x, size.y), [110, 118, 135]),
        )
        .class_bundle_by(
            |it: &Chest| it.loot.is_empty(),
            |is_empty, world| {
                shape(
                    world,
                    Rectangle::new(0.9, 0.6),
                    if is_empty { [92, 74, 44] } else { [217, 164, 65] },
                )
            },
        )
        .forward_delegate(
            |it: &mut Hero| &mut it.on_strike,
            |_, (at,)| Struck(Vec2::new(at.x, at.y)),
        )
        .add_observer(spawn_spark)
        .add_systems(Update, (shrink_sparks, make_room_for_editor));
}

fn make_room_for_editor(mut projection: Single<&mut Projection>, editor: Res<InGameEditor>) {
    if let Projection::Orthographic(view) = &mut **projection {
        (view.scale, view.viewport_origin) =
            if editor.is_open { (1.9, Vec2::new(0.62, 0.8)) } else { (1.0, Vec2::splat(0.5)) };
    }
}

fn spawn_spark(struck: On<Struck>, mut commands: Commands) {
    commands.spawn((
        Spark,
        Sprite::from_color(Color::WHITE, Vec2::splat(0.6)),
        Transform::from_translation(struck.0.extend(1.0)),
    ));
}

fn shrink_sparks(
    sparks: Query<(Entity, &mut Transform), With<Spark>>,
    time: Res<Time>,
    mut commands: Commands,
) {
    for (entity, mut transform) in sparks {
        transform.scale -= 4.0 * time.delta_secs();
        if transform.scale.x <= 0.0 {
            commands.entity(entity).despawn();
        }
    }
}
