//! Mounts folders and archives of Bevy's assets, and then starts the first map.

mod folder;

use crate::Objects;
use bevy_app::App;
use bevy_asset::io::Reader;
use bevy_asset::{
    Asset, AssetApp, AssetLoader, AssetPath, AssetServer, Assets, Handle, LoadContext, LoadState,
};
use bevy_ecs::prelude::*;
use bevy_reflect::TypePath;
use std::collections::VecDeque;
use uobject::content::ContentArchive;
use uobject::package::{Mount, RuntimePackages};
use uobject::world::RuntimeWorlds;

/// Triggered once, when the plugin's content is mounted and its map is playing. An archive takes some frames to arrive.
#[derive(Event, Debug)]
pub struct ContentMounted;

#[derive(Asset, TypePath)]
pub(crate) struct ArchiveAsset(ContentArchive);

#[derive(TypePath)]
struct ArchiveLoader;

impl AssetLoader for ArchiveLoader {
    type Asset = ArchiveAsset;
    type Settings = ();
    type Error = BevyError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        (): &(),
        context: &mut LoadContext<'_>,
    ) -> Result<ArchiveAsset> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        Ok(ArchiveAsset(ContentArchive::from_bytes(&context.path().to_string(), bytes)?))
    }
}

#[derive(Resource)]
pub(crate) struct Unmounted {
    /// An archive gets its handle when it starts to load.
    mounts: VecDeque<(String, AssetPath<'static>, Option<Handle<ArchiveAsset>>)>,
    map: Option<String>,
}

pub(crate) fn prepare(app: &mut App, mounts: &[(String, AssetPath<'static>)], map: Option<String>) {
    if !mounts.is_empty() {
        assert!(
            app.world().contains_resource::<AssetServer>(),
            "add the `UObjectPlugin` after Bevy's `AssetPlugin`"
        );
        app.init_asset::<ArchiveAsset>().register_asset_loader(ArchiveLoader);
    }
    let mounts = mounts.iter().cloned().map(|(point, path)| (point, path, None)).collect();
    app.insert_resource(Unmounted { mounts, map });
}

/// Runs for as long as something is not mounted.
pub(crate) fn mount(
    mut unmounted: If<ResMut<Unmounted>>,
    mut objects: ResMut<Objects>,
    (server, archives): (Option<Res<AssetServer>>, Option<Res<Assets<ArchiveAsset>>>),
    mut commands: Commands,
) -> Result {
    while let (Some((point, path, handle)), Some(server), Some(archives)) =
        (unmounted.mounts.front_mut(), &server, &archives)
    {
        let mount = if path.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("zip")) {
            let handle = handle.get_or_insert_with(|| server.load(path.clone()));
            match (archives.get(&*handle), server.load_state(&*handle)) {
                (Some(archive), _) => Ok(archive.0.clone().into()),
                (None, LoadState::Failed(error)) => Err(uobject::Error::other(error)),
                (None, _) => return Ok(()),
            }
        } else {
            folder::AssetFolder::new(server, path).map(Mount::source)
        };
        if let Err(error) = mount.and_then(|it| objects.mount(point, it)) {
            commands.remove_resource::<Unmounted>();
            return Err(error.into());
        }
        unmounted.mounts.pop_front();
    }
    Ok(())
}

/// Runs after the game's `Startup` systems, whether or not the content had to load.
pub(crate) fn start(
    unmounted: If<Res<Unmounted>>,
    mut objects: ResMut<Objects>,
    mut commands: Commands,
) -> Result {
    if !unmounted.mounts.is_empty() {
        return Ok(());
    }
    commands.remove_resource::<Unmounted>();
    if let Some(map) = &unmounted.map {
        let world = objects.load_world(map)?;
        // One actor's failing hook leaves the world playing, as in a tick.
        _ = objects.begin_play(world).inspect_err(|error| uobject_core::warn!("{error}"));
    }
    commands.trigger(ContentMounted);
    Ok(())
}
