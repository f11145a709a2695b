//! What belongs to the player rather than to one game.

use super::{SaveHeader, SaveStore, apply, encode, read_file, write_file};
use crate::format::PackageFile;
use crate::save::Scope;
use crate::{LoadOptions, SaveOptions, SaveReport};
use std::path::Path;
use uobject_core::extension::ObjectView;
use uobject_core::{Obj, ObjectFlags, Result, Runtime, UClass, bail, error};

/// The base of a class for settings, achievements and the like. No save game holds a profile or
/// what is inside it, and loading one leaves it alone. `save_profile` gives it a file of its own.
#[derive(UClass, Debug)]
#[uclass(module = "CoreUObject", name = "PlayerProfile", abstract)]
#[non_exhaustive]
pub struct Profile {}

#[inline]
pub(crate) fn is_profile(object: ObjectView<'_>) -> bool {
    object.cast::<Profile>().is_some()
}

pub(crate) fn save_profile(rt: &mut Runtime, profile: Obj, file: &Path) -> Result<SaveReport> {
    let own = rt.valid_view(profile)?;
    if crate::save::is_left_out_of_games(own) || !super::has_state(own) {
        bail!(Unsavable, "`{own}` is transient, or has no `save_game` property");
    }
    let saved =
        encode(rt, Scope::PartOfGame(profile), &SaveHeader::new("Profile"), SaveOptions::new())?;
    if let Some(&outside) = saved.links.first() {
        let fix = "create it with `.outer(profile)`";
        bail!(
            Unsavable,
            "the profile refers to `{}`, which is outside it: {fix}",
            rt.view(outside)
        );
    }
    write_file(&SaveStore::of(rt), file, &saved.bytes).map(|()| saved.report)
}

pub(crate) fn load_profile<T: UClass>(rt: &mut Runtime, path: &Path) -> Result<Obj<T>> {
    let existing = rt.iter::<T>().next().map(|it| it.0);
    let Some(bytes) = read_file(&SaveStore::of(rt), path)? else {
        let name = rt[rt.class::<T>()].name().clone();
        return existing.map_or_else(
            || rt.object::<T>().name(name).flags(ObjectFlags::STANDALONE).build(),
            Ok,
        );
    };
    let file = PackageFile::parse(&bytes, path)?;
    crate::load::finish_background(rt);
    rt.atomically(|rt| {
        existing.into_iter().for_each(|it| super::note_saved(rt, &[it.erase()]));
        let applied = apply::apply(rt, file.into(), &[], LoadOptions::new())?;
        let profile = applied.objects.first().copied().flatten().and_then(|it| rt.cast::<T>(it));
        let wrong =
            || error!(WrongClass, "it holds no `{}`", rt[rt.class::<T>()].path()).in_file(path);
        let profile = profile.ok_or_else(wrong)?;
        applied.report.unplaced.iter().for_each(|problem| uobject_core::warn!("{problem}"));
        rt.add_flags(profile, ObjectFlags::STANDALONE).map(|()| profile)
    })
}
