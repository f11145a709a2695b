//! What a project sets for the editor.

use std::time::Duration;
use uobject_core::{Runtime, UClass, UEnum};

/// The axis that points to the sky.
#[derive(UEnum, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[uenum(module = "CoreUObject")]
pub enum UpAxis {
    /// As in Bevy and Godot.
    Y,
    /// As in Unreal and Blender.
    #[default]
    Z,
}

/// The settings of the editor, in `[/Script/CoreUObject.EditorSettings]` of the `Editor` config.
#[derive(UClass, Clone, Debug)]
#[uclass(module = "CoreUObject", config = "Editor", abstract)]
#[non_exhaustive]
pub struct EditorSettings {
    /// The axis that points to the sky.
    #[uproperty(config, edit_defaults_only)]
    pub up_axis: UpAxis,
    /// How large an actor is drawn, unless its class says.
    #[uproperty(config, edit_defaults_only, default = 1.0, clamp = 0.001..)]
    pub actor_size: f32,
    /// The step of a move, while snapping is on.
    #[uproperty(config, edit_defaults_only, default = 0.5, clamp = 0.001..)]
    pub snap_distance: f32,
    /// The step of a rotation.
    #[uproperty(config, edit_defaults_only, default = 15.0, clamp = 0.1..=180.0)]
    pub snap_degrees: f32,
    /// The step of a change of scale.
    #[uproperty(config, edit_defaults_only, default = 0.25, clamp = 0.001..)]
    pub snap_scale: f32,
    /// How often unsaved work is copied aside, to be offered after a crash.
    #[uproperty(config, edit_defaults_only, default = Some(Duration::from_secs(30)))]
    pub recovery_interval: Option<Duration>,
}

impl EditorSettings {
    pub(super) fn of(rt: &Runtime) -> &Self {
        &rt[rt.default_object::<Self>()]
    }
}
