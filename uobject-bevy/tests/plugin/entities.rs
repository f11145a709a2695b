//! What each side does to the other.

use crate::support::*;
use bevy_ecs::system::RunSystemOnce;

fn playing() -> Result<(App, Obj<Monster>, Obj<Dragon>)> {
    let mut app = app(&content()?);
    let rt = objects(&mut app);
    let world = rt.load_world("/Game/Field")?;
    rt.begin_play(world)?;
    let dragon = rt.actors::<Dragon>(world)[0];
    let monster =
        rt.actors::<Monster>(world).into_iter().find(|it| it.erase() != dragon.erase()).unwrap();
    update_and_check(&mut app);
    Ok((app, monster, dragon))
}

#[test]
fn moves_parents_and_despawns_go_both_ways() -> Result<()> {
    let (mut app, monster, dragon) = playing()?;
    let (own, rider) = (entity(&app, monster), entity(&app, dragon));
    objects(&mut app)[monster].velocity = bevy_math::Vec3::Z * 8.0;
    app.world_mut().get_mut::<Transform>(own).unwrap().translation.x = 5.0;
    update_and_check(&mut app);
    assert_eq!(objects(&mut app).world_transform(dragon)?.translation, Vec3::new(5.0, 1.0, 1.0));

    app.world_mut().entity_mut(rider).remove::<ChildOf>();
    app.world_mut().entity_mut(own).insert(ChildOf(rider));
    update_and_check(&mut app);
    assert_eq!(
        (objects(&mut app).attach_parent(monster), objects(&mut app).attach_parent(dragon)),
        (Some(dragon.erase()), None)
    );

    let glow = app.world_mut().spawn(ChildOf(rider)).id();
    objects(&mut app).destroy_actor(dragon)?;
    update_and_check(&mut app);
    assert!(app.world().get_entity(glow).is_err() && entity(&app, monster) == own);
    app.world_mut().despawn(own);
    update_and_check(&mut app);
    assert!(!objects(&mut app).is_valid(monster));
    Ok(())
}

#[test]
fn changes_on_both_sides_in_one_frame_lose_no_place() -> Result<()> {
    let (mut app, monster, dragon) = playing()?;
    let (own, rider, bone) = (
        entity(&app, monster),
        entity(&app, dragon),
        app.world_mut().spawn(Transform::from_xyz(4.0, 0.0, 0.0)).id(),
    );
    objects(&mut app).detach(dragon, Keep::World)?;
    app.world_mut().get_mut::<Transform>(rider).unwrap().rotate_z(1.0);
    objects(&mut app)[monster].transform.translation.z = 2.0;
    app.world_mut().get_mut::<Transform>(own).unwrap().scale.x = 3.0;
    update_and_check(&mut app);
    app.world_mut().entity_mut(rider).insert(ChildOf(bone));
    update_and_check(&mut app);
    let rt = objects(&mut app);
    assert_eq!(
        (
            rt[dragon].transform.translation,
            rt[monster].transform.translation.z,
            rt[monster].transform.scale.x
        ),
        (Vec3::new(1.0, 1.0, 0.0), 2.0, 3.0)
    );

    let late = move |mut all: Query<&mut Transform>| all.get_mut(own).unwrap().translation.y = 7.0;
    app.add_systems(
        PostUpdate,
        late.run_if(run_once).after(UObjectSystems::Tick).before(UObjectSystems::Push),
    );
    app.update();
    update_and_check(&mut app);
    assert_eq!(objects(&mut app)[monster].transform.translation.y, 7.0);
    Ok(())
}

#[test]
fn an_idle_frame_writes_to_neither_side() -> Result<()> {
    let mut app = app(&content()?);
    objects(&mut app).load_world("/Game/Field")?;
    objects(&mut app).unsaved_work();
    let moved = app
        .register_system(|moved: Query<(), (Changed<Transform>, With<ObjectLink>)>| moved.count());
    for expected in [4, 0, 0] {
        update_and_check(&mut app);
        assert_eq!(app.world_mut().run_system(moved).unwrap(), expected);
    }
    assert!(objects(&mut app).unsaved_work().is_empty());
    Ok(())
}

#[test]
fn queries_find_the_objects_in_play_and_readers_do_not_conflict() -> Result<()> {
    let (mut app, monster, dragon) = playing()?;
    objects(&mut app).load_package("/Game/Maps/Cave")?;
    let own = entity(&app, monster);
    let write = |mut all: ObjectQueryMut<Monster>| all.for_each_mut(|_, it| it.color += 1);
    app.world_mut().run_system_once(write).unwrap();
    let read = move |monsters: ObjectQuery<Monster>, dragons: ObjectQuery<Dragon>| {
        assert_eq!(
            (monsters.iter().count(), Vec::from_iter(dragons.iter().map(|it| it.0))),
            (2, vec![dragon])
        );
        assert!(monsters.get(own).is_some_and(|it| it.color == 4) && dragons.get(own).is_none());
    };
    app.world_mut().run_system_once(read).unwrap();
    let [first, second] =
        [(); 2].map(|()| IntoSystem::into_system(read).initialize(app.world_mut()));
    assert!(first.is_compatible(&second));
    Ok(())
}

#[test]
fn no_broadcast_is_lost_or_doubled() -> Result<()> {
    #[derive(EntityEvent)]
    struct Roared(#[event_target] Entity, u8);
    #[derive(Resource, Default)]
    struct Heard(Vec<(u8, bool)>);

    let (mut app, monster, _) = playing()?;
    app.init_resource::<Heard>()
        .forward_delegate(
            |it: &mut Monster| &mut it.on_roar,
            |entity, (volume,)| Roared(entity, volume),
        )
        .add_observer(|roar: On<Roared>, painted: Query<&Paint>, mut heard: ResMut<Heard>| {
            heard.0.push((roar.1, painted.contains(roar.0)))
        });
    let rt = objects(&mut app);
    rt.delete_object(monster)?;
    rt.undo()?;
    rt.broadcast(monster, |it| &mut it.on_roar, (9,))?;
    let brief = rt.spawn_actor::<Monster>(monster).spawn()?;
    rt.destroy_actor(brief)?;
    rt.spawn_actor::<Dragon>(monster).spawn()?;
    rt.destroy_actor(monster)?;
    rt.trigger(Roared(Entity::PLACEHOLDER, 7));
    update_and_check(&mut app);
    assert_eq!(
        app.world().resource::<Heard>().0,
        [(3, true), (9, true), (0, false), (0, true), (7, false)]
    );
    Ok(())
}
