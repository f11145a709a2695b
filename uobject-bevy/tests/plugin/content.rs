//! Content from Bevy's asset sources, and Bevy's types as properties.

use crate::support::*;
use bevy_asset::io::AssetSourceBuilder;
use bevy_asset::io::memory::{Dir, MemoryAssetReader};
use bevy_asset::prelude::*;
use uobject::package::FileSource;

#[derive(Asset, bevy_reflect::TypePath)]
struct Picture;

#[derive(UClass)]
struct Poster {
    #[uproperty(default = "walls/wolf.png")]
    picture: AssetRef<Picture>,
    #[uproperty]
    corners: (bevy_math::Vec3, bevy_math::Quat, bevy_math::Mat4),
    #[uproperty]
    middle: Vec3,
}

fn app_on(folder: &std::path::Path, memory: Dir, plugin: UObjectPlugin) -> App {
    let mut app = App::new();
    let source =
        AssetSourceBuilder::new(move || Box::new(MemoryAssetReader { root: memory.clone() }));
    let assets = AssetPlugin { file_path: folder.display().to_string(), ..Default::default() };
    app.register_asset_source("mods", source)
        .add_plugins((TaskPoolPlugin::default(), assets))
        .init_asset::<Picture>();
    app_with(plugin, app)
}

#[test]
fn a_folder_is_read_in_any_letter_case_listed_and_written() -> Result<()> {
    let (folder, content) = (tempfile::tempdir()?, content()?);
    std::fs::create_dir_all(folder.path().join("Content/MAPS"))?;
    std::fs::write(
        folder.path().join("Content/MAPS/cave.uobj"),
        content.get("Maps/Cave").unwrap(),
    )?;
    let start = || {
        app_on(
            folder.path(),
            Dir::default(),
            UObjectPlugin::default().mount("/Game", "Content").play("/Game/Maps/Cave"),
        )
    };
    let mut app = start();
    update_and_check(&mut app);
    let rt = objects(&mut app);
    let package = rt.create_package("/Game/Art/Poster")?;
    let poster = rt
        .object::<Poster>()
        .outer(package)
        .name("Poster")
        .flags(uobject::ObjectFlags::PUBLIC)
        .build()?;
    rt.import_text(poster, "corners.0", "(x=1,y=2,z=3)")?;
    rt[poster].corners.1 = bevy_math::Quat::from_rotation_y(1.0);
    rt[poster].corners.2.w_axis.z = 7.0;
    (rt[poster].middle, rt[poster].picture) = (Vec3::Y, "walls/bear.png".into());
    let corners = rt[poster].corners;
    rt.save_package(package)?;

    let mut app = start();
    app.update();
    let server = app.world().resource::<AssetServer>().clone();
    let rt = objects(&mut app);
    assert_eq!(rt.assets()?.packages().count(), 2);
    let poster = rt.load_object::<Poster>("/Game/Art/Poster.Poster")?;
    assert_eq!((rt[poster].corners, corners.0.z, rt[poster].middle), (corners, 3.0, Vec3::Y));
    assert_eq!(rt[poster].picture.load(&server).path().unwrap().to_string(), "walls/bear.png");
    assert_eq!(AssetRef::<Picture>::from("half#").load(&server), Handle::default());
    Ok(())
}

#[test]
fn an_archive_arrives_in_the_background_and_a_mod_lies_over_it() -> Result<()> {
    #[derive(Resource)]
    struct IsReady;

    let (folder, content, mods) = (tempfile::tempdir()?, content()?, Dir::default());
    let mut rt = Runtime::builder().mount("/Game", &content).build()?;
    uobject::content::Pack::new().root("/Game/").write(&rt, folder.path().join("Game.zip"))?;
    let world = rt.load_world("/Game/Field")?;
    rt.spawn_actor::<Dragon>(world).spawn()?;
    rt.save_package(rt.package(world)?)?;
    mods.insert_asset(
        "More/Field.uobj".as_ref(),
        content.read(&content.find("Field.uobj")?.unwrap(), u64::MAX)?,
    );

    let plugin = UObjectPlugin::default()
        .mount("/Game", "Game.zip")
        .mount("/Game", "mods://More")
        .play("/Game/Field");
    let mut app = app_on(folder.path(), mods, plugin);
    app.add_observer(|_: On<ContentMounted>, mut commands: Commands| {
        commands.insert_resource(IsReady)
    });
    let frames = (0..10_000).take_while(|_| {
        update_and_check(&mut app);
        std::thread::sleep(std::time::Duration::from_millis(1));
        !app.world().contains_resource::<IsReady>()
    });
    assert!(frames.count() < 10_000);
    let rt = objects(&mut app);
    let world = rt.world().unwrap();
    rt.stream_in(world, "/Game/Maps/Cave")?;
    assert_eq!(rt.actors::<Dragon>(world).len(), 3);
    Ok(())
}

#[test]
#[should_panic(expected = "Absent.zip")]
fn a_missing_archive_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let mut app = app_on(
        folder.path(),
        Dir::default(),
        UObjectPlugin::default().mount("/Game", "Absent.zip"),
    );
    for _ in 0..10_000 {
        app.update();
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}
