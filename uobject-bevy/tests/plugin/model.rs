//! Random steps on both sides of a server and its client, after each of which the entities match the objects.

use crate::support::*;
use uobject::net::{Client, Server};
use uobject::prelude::Travel;

fn step(app: &mut App, rng: &mut fastrand::Rng) -> Result<()> {
    let rt = objects(app);
    let world = rt.world().unwrap();
    let mut all = rt.actors::<Monster>(world);
    all.sort_by_key(|&it| rt.path_name(it).ok());
    let at = Vec3::new(rng.f32(), rng.f32(), rng.f32()) * 4.0;
    let (Some(&one), Some(&other)) = (rng.choice(&all), rng.choice(&all)) else {
        return rt.spawn_actor::<Dragon>(world).at(at).spawn().map(drop);
    };
    let (horn, entities) =
        (rt[one].horn.filter(|&it| rt.is_valid(it)), rt.entity_of(one).zip(rt.entity_of(other)));
    let may_attach = |rt: &Runtime| {
        let above = |it: &Obj| {
            rt.cast::<Actor>(*it).map_or_else(
                || rt.attach_parent(rt.cast::<SceneComponent>(*it)?),
                |it| rt.attach_parent(it),
            )
        };
        std::iter::successors(Some(other.erase()), above).all(|it| it != one.erase())
    };
    match (rng.u8(..17), horn, entities) {
        (0 | 1, ..) => _ = rt.spawn_actor::<Monster>(world).at(at).spawn()?,
        (2, ..) => rt.destroy_actor(one)?,
        (3, ..) => {
            rt[one].transform = uobject::world::Transform {
                rotation: uobject::glam::Quat::from_rotation_z(at.x),
                ..at.into()
            }
        }
        (4, ..) => rt.apply_edit(one, "color", rng.u8(..))?,
        (5, Some(horn), _) => _ = rt.attach(other, horn, Keep::World),
        (6, Some(horn), _) if rt[horn].is_registered() => rt.unregister_component(horn)?,
        (6, Some(horn), _) => rt.register_component(horn)?,
        (7, ..) => rt.delete_object(one)?,
        (8, ..) => _ = rt.undo(),
        (9, ..) => _ = rt.save_game("Quick", &SaveHeader::new("Quick"))?,
        (10, ..) => _ = rt.load_game("Quick")?,
        (11, ..) if rt[world].levels().len() > 1 => {
            let level = rt[world].levels()[1];
            rt.stream_out(level)?
        }
        (11, ..) => {
            _ = rt.stream_in(
                world,
                uobject::world::LevelSource::instance("/Game/Maps/Cave", "Den", Vec3::Z),
            )?
        }
        (12, _, Some((own, _))) => {
            app.world_mut().get_mut::<Transform>(own).unwrap().translation = at.to_array().into()
        }
        (13, _, Some((own, parent))) if may_attach(rt) => {
            _ = app.world_mut().entity_mut(own).insert(ChildOf(parent))
        }
        (14, _, Some((own, _))) => _ = app.world_mut().entity_mut(own).remove::<ChildOf>(),
        (15, _, Some((own, _))) => _ = app.world_mut().despawn(own),
        (16, ..) => {
            let is_in_field = rt.name(rt.package(world)?)? == "/Game/Field";
            rt.travel(
                world,
                Travel::to(if is_in_field { "/Game/Maps/Cave" } else { "/Game/Field" }).with([one]),
            )?
        }
        _ => {}
    }
    Ok(())
}

#[test]
fn entities_follow_loads_streaming_replication_and_undo() -> Result<()> {
    let content = content()?;
    for seed in 0..25 {
        let (mut host, mut guest, mut rng) =
            (app(&content), app(&content), fastrand::Rng::with_seed(seed));
        let [world, copy] =
            [&mut host, &mut guest].map(|app| objects(app).load_world("/Game/Field").unwrap());
        let (mut server, mut client) =
            (Server::new(objects(&mut host), world)?, Client::new(objects(&mut guest), copy)?);
        let id = server.connect();
        objects(&mut host).begin_play(world)?;
        objects(&mut host).save_game("Quick", &SaveHeader::new("Quick"))?;
        for _ in 0..80 {
            step(&mut host, &mut rng)?;
            update_and_check(&mut host);
            client.packets().iter().for_each(|it| server.receive(id, it));
            server.tick(objects(&mut host), 0.125)?;
            server.packets(id).iter().for_each(|it| client.receive(it));
            client.tick(objects(&mut guest), 0.125)?;
            update_and_check(&mut guest);
        }
        assert!(client.controller().is_some());
    }
    Ok(())
}
