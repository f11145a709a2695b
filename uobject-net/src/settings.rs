//! The budgets and limits of connections.

use std::time::Duration;
use uobject_core::{Runtime, UClass};

/// The settings of the network, in `[/Script/Engine.NetSettings]` of the `Engine` config. A server or
/// client reads them when it is made.
#[derive(UClass, Clone, Debug)]
#[uclass(module = "Engine", config = "Engine", abstract)]
#[non_exhaustive]
pub struct NetSettings {
    /// The bytes of updates that each client gets in a second.
    #[uproperty(config, edit_defaults_only, default = 256 << 10, clamp = 1..)]
    pub bandwidth: u32,
    /// The bytes that a client may send in a second.
    #[uproperty(config, edit_defaults_only, default = 128 << 10)]
    pub max_incoming_bytes: u32,
    /// The calls that a client may make in a second.
    #[uproperty(config, edit_defaults_only, default = 1000)]
    pub max_incoming_calls: u32,
    /// The most bytes in one of a client's calls.
    #[uproperty(config, edit_defaults_only, default = 16 << 10, clamp = 64..=131_072)]
    pub max_call_size: u32,
    /// The most connections.
    #[uproperty(config, edit_defaults_only, default = 64, clamp = 1..=1024)]
    pub max_connections: u32,
    /// How long the other side may be silent.
    #[uproperty(config, edit_defaults_only, default = Duration::from_secs(10))]
    pub timeout: Duration,
    /// How long an actor stays on a client to which it is no longer relevant.
    #[uproperty(config, edit_defaults_only, default = Duration::from_secs(5))]
    pub irrelevant_lifetime: Duration,
    /// How far in the past a client draws other actors, at least. `None` draws them where they are.
    #[uproperty(config, edit_defaults_only, default = Some(Duration::from_millis(100)))]
    pub interpolation_delay: Option<Duration>,
    /// An actor that moves further than this at once is drawn at its new place at once.
    #[uproperty(config, edit_defaults_only, default = 150.0, clamp = 0.0..)]
    pub snap_distance: f32,
}

impl NetSettings {
    pub(crate) fn of(rt: &Runtime) -> Self {
        rt[rt.default_object::<Self>()].clone()
    }
}
