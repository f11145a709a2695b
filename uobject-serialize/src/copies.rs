//! Packages that are copies of others. A copy counts as loaded, so a save game holds only what has
//! happened in it since, and a restore copies its source anew.

use crate::load;
use crate::state::{PackageState, set_state, state};
use uobject_core::internal::Slot;
use uobject_core::reflect::{Kind, ReferenceKind};
use uobject_core::{Name, Obj, Object, Package, Result, Runtime, Value, bail};

/// What a package was copied from.
#[derive(Clone, Debug, PartialEq)]
pub struct CopyOrigin {
    /// The source's name.
    pub source: Name,
    /// Copies of one family refer to each other where their sources do.
    pub family: Name,
}

/// What the package was copied from, if it is a copy.
pub fn origin_of(rt: &Runtime, package: Obj<Package>) -> Option<&CopyOrigin> {
    state(rt, package.erase())?.copy_of.as_ref()
}

/// Every copy in memory, by its name.
pub(crate) fn all(rt: &Runtime) -> impl Iterator<Item = (Name, &CopyOrigin)> {
    let packages = rt.table.inners(Slot::NONE).filter(|&slot| rt.table.is_living(slot));
    packages.filter_map(|slot| {
        Some((rt.table.name(slot).to_name(), origin_of(rt, rt.table.handle(slot).retype())?))
    })
}

/// Makes each package, as a copy. A source that is not in memory is loaded for the while.
pub fn copy_packages(rt: &mut Runtime, copies: &[(Name, CopyOrigin)]) -> Result<()> {
    let borrowed: Vec<_> = copies
        .iter()
        .map(|copy| &copy.1.source)
        .filter(|source| rt.find_package(source).is_none())
        .collect();
    rt.atomically(|rt| {
        let (mut tops, mut packages) = (Vec::new(), Vec::new());
        for (name, origin) in copies {
            if rt.find_package(name).is_some_and(|package| rt.inners(package).next().is_some()) {
                bail!(NameTaken, "`{name}` is in memory already: choose another name");
            }
            let (source, package) =
                (load::load_unreported(rt, &origin.source)?, rt.create_package(name)?);
            for top in rt.inners(source).filter(|top| !rt.table.is_in_defaults(top.slot())) {
                tops.push((top, package.erase(), rt.name(top)?));
            }
            let own = PackageState {
                file_name: name.clone(),
                copy_of: Some(origin.clone()),
                ..PackageState::default()
            };
            set_state(rt, package.erase(), own);
            packages.push((package, origin));
        }
        rt.duplicate_together(
            &tops
                .iter()
                .map(|(top, package, name)| (*top, *package, Some(name.as_str())))
                .collect::<Vec<_>>(),
        )?;
        for (package, origin) in packages {
            let family: Vec<_> = all(rt)
                .filter(|copy| copy.1.family == origin.family)
                .map(|(name, origin)| (origin.source.clone(), name))
                .collect();
            for member in rt.descendants(package).collect::<Vec<_>>() {
                rt.table.mark_loaded(member.slot());
                keep_in_family(rt, member.slot(), &family)?;
            }
        }
        let borrowed: Vec<_> =
            borrowed.into_iter().filter_map(|source| rt.find_package(source)).collect();
        rt.on_commit(|rt| borrowed.into_iter().for_each(|source| _ = load::unload(rt, source)));
        Ok(())
    })
}

/// Turns what still leads to a source, by path or from an earlier copy, to that source's copy.
fn keep_in_family(rt: &mut Runtime, slot: Slot, family: &[(Name, Name)]) -> Result<()> {
    let in_copy = |path: &str| {
        let (package, rest) = path.split_once('.')?;
        family
            .iter()
            .find(|(source, _)| source == package)
            .map(|(_, copy)| format!("{copy}.{rest}"))
    };
    for property in 0..rt.class_at(slot).properties().len() {
        let value = rt.table.store.value(slot, property);
        let has_paths = !matches!(value.ty().kind(), Kind::Scalar(_))
            && value.ty().contains(&|ty| match ty.kind() {
                Kind::Reference(reference) => reference.kind() == ReferenceKind::Soft,
                kind => matches!(kind, Kind::Instanced),
            });
        let is_source = |target: Obj| {
            let package = rt.package(target).and_then(|package| rt.name(package));
            package.is_ok_and(|package| family.iter().any(|(source, _)| *source == package))
                && !rt.table.is_in_defaults(target.slot())
        };
        if !has_paths && !value.any_handle(Default::default(), |edge| is_source(edge.target)) {
            continue;
        }
        let (mut tree, mut staged, mut is_changed) = (value.to_value(), value.to_owned(), false);
        tree.walk_mut(&mut |part| {
            let turned = match &*part {
                Value::SoftPath(path) => in_copy(path).map(|path| Value::SoftPath(path.into())),
                &Value::Object(Some(target)) if is_source(target) => {
                    in_copy(&rt.path_at(target.slot()))
                        .map(|path| Value::Object(rt.find_object::<Object>(&path)))
                }
                _ => None,
            };
            is_changed |= turned.map(|turned| *part = turned).is_some();
        });
        if is_changed {
            let mut stale = Vec::new();
            uobject_core::internal::Assignment::lenient(rt, &mut stale)
                .assign(staged.as_mut(), &tree)?;
            rt.table.store.value_mut(slot, property).copy_from(staged.as_ref());
        }
    }
    Ok(())
}
