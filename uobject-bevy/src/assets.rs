//! A property that names one of Bevy's assets.

use bevy_asset::{Asset, AssetServer, Handle};
use std::marker::PhantomData;
use uobject::UStruct;

/// The path of an asset of the type `A`, such as `models/wolf.glb#Scene0`. It is empty by default.
#[derive(UStruct)]
#[ustruct(module = "Bevy")]
pub struct AssetRef<A: Asset> {
    /// What `AssetServer::load` takes.
    #[uproperty(edit_anywhere)]
    pub path: String,
    asset: PhantomData<fn() -> A>,
}

impl<A: Asset> AssetRef<A> {
    /// Starts to load the asset. An empty path gives the default handle.
    pub fn load(&self, server: &AssetServer) -> Handle<A> {
        match bevy_asset::AssetPath::try_parse(&self.path) {
            Ok(_) if self.path.is_empty() => Handle::default(),
            Ok(path) => server.load(path.into_owned()),
            // Bevy panics at such a path, and a designer may be halfway through typing it.
            Err(error) => {
                uobject_core::warn!("`{}` is not the path of an asset: {error}", self.path);
                Handle::default()
            }
        }
    }
}

impl<A: Asset> From<&str> for AssetRef<A> {
    fn from(path: &str) -> Self {
        Self { path: path.into(), asset: PhantomData }
    }
}

// Derived ones would ask the same of `A`.
impl<A: Asset> Default for AssetRef<A> {
    fn default() -> Self {
        "".into()
    }
}

impl<A: Asset> Clone for AssetRef<A> {
    fn clone(&self) -> Self {
        self.path.as_str().into()
    }
}

impl<A: Asset> PartialEq for AssetRef<A> {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

impl<A: Asset> std::fmt::Debug for AssetRef<A> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("AssetRef").field(&self.path).finish()
    }
}

impl<A: Asset> uobject_core::reflect::FromText for AssetRef<A> {
    fn from_text(path: &'static str) -> Self {
        path.into()
    }
}
