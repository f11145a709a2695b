//! Finding classes, structs and enums.

use super::{Class, ClassId};
use crate::bytes::Shortcuts;
use crate::linked::{self, Entry};
use crate::name::{Caseless, NameMap};
use crate::raw::ClassInfo;
use crate::types::{ClassLink, ReferenceType};
use crate::{Error, Kind, Name, Obj, ObjectType, Result, Runtime, Slot, Type, UClass, bail, error};
use smallvec::SmallVec;
use std::ops::Index;
use std::sync::OnceLock;

#[derive(Default)]
pub(crate) struct Classes {
    pub(crate) all: Vec<Class>,
    /// By path and by short name, each of which may also be an alias.
    by_name: NameMap<SmallVec<[ClassId; 1]>>,
    by_alias: NameMap<SmallVec<[ClassId; 1]>>,
    /// The short names that only one class has.
    shortcuts: Shortcuts<ClassId>,
    by_native_index: Vec<Option<ClassId>>,
    types: NameMap<Type>,
}

/// The path and short name that each of `aliases` stands for, beside the given path.
fn alias_names<'a>(
    path: &'a str,
    aliases: impl Iterator<Item = &'a Name>,
) -> impl Iterator<Item = Name> {
    let package = path.split('.').next().unwrap_or(path);
    aliases.flat_map(move |alias| match alias.rsplit_once('.') {
        Some((_, name)) => [alias.clone(), name.into()],
        None => [format!("{package}.{alias}").into(), alias.clone()],
    })
}

impl Classes {
    pub(super) fn push(&mut self, class: Class) {
        self.all.push(class);
        self.index(self.all.len() - 1);
        let newest = &self.all[self.all.len() - 1];
        match self.by_name[&newest.name].len() {
            1 if self.shortcuts.has_room_for(self.all.len()) => {
                self.shortcuts.insert(&newest.name, newest.id)
            }
            1 | 2 => self.renew_shortcuts(),
            _ => {}
        }
    }

    fn renew_shortcuts(&mut self) {
        self.shortcuts =
            Shortcuts::with_room_for(self.all.len() * 2, ClassId { index: 0, runtime: 0 });
        for class in self.all.iter().filter(|class| self.by_name[&class.name].len() == 1) {
            self.shortcuts.insert(&class.name, class.id);
        }
    }

    fn index(&mut self, index: usize) {
        let Class { id, chain, interfaces, .. } = &self.all[index];
        let (id, above) = (*id, [&chain[..chain.len() - 1], interfaces].concat());
        above.into_iter().for_each(|above| self.all[above.index()].family.push(id));
        let class = &self.all[index];
        for name in [&class.path, &class.name] {
            self.by_name.entry(name.clone()).or_default().push(class.id);
        }
        for alias in alias_names(&class.path, class.metadata().aliases()) {
            self.by_alias.entry(alias).or_default().push(class.id);
        }
        if let Some(native) = class.declared.native {
            self.by_native_index.resize(self.by_native_index.len().max(native.index + 1), None);
            self.by_native_index[native.index] = Some(class.id);
        }
    }

    /// Recomputes all that is derived from the list, after classes have left it or changed.
    pub(super) fn reindex(&mut self) {
        (self.by_name, self.by_alias, self.by_native_index) = Default::default();
        self.all.iter_mut().for_each(|class| class.family.truncate(1));
        (0..self.all.len()).for_each(|index| self.index(index));
        self.renew_shortcuts();
    }

    #[inline]
    pub(crate) fn native(&self, info: &'static ClassInfo) -> Option<ClassId> {
        *self.by_native_index.get(info.native().index)?
    }

    pub(super) fn at_path(&self, path: &str) -> Option<ClassId> {
        self.by_name.get(&Caseless(path)).map(|found| found[0])
    }
}

/// Every struct and enum in the program that has a path, by that path, its short name and its aliases.
fn native_types() -> &'static NameMap<Vec<&'static Type>> {
    static TYPES: OnceLock<NameMap<Vec<&'static Type>>> = OnceLock::new();
    TYPES.get_or_init(|| {
        let mut types = NameMap::<Vec<_>>::default();
        for ty in linked::entries()
            .filter_map(|entry| if let Entry::Type(ty) = entry { Some(ty()) } else { None })
        {
            let Some(path) = ty.path() else { continue };
            for name in alias_names(path, ty.metadata().aliases().chain([path])) {
                let known = types.entry(name).or_default();
                if !known.iter().any(|known: &&Type| known.is_same(ty)) {
                    known.push(ty);
                }
            }
        }
        types
    })
}

#[doc(hidden)]
pub fn find_native_type(name: &str) -> Result<Type> {
    match native_types().get(&Caseless(name)).map(Vec::as_slice) {
        Some(&[ty]) => Ok(ty.clone()),
        _ => bail!(UnknownClass, "unknown struct or enum `{name}`"),
    }
}

impl Index<ClassId> for Runtime {
    type Output = Class;

    #[inline]
    #[track_caller]
    fn index(&self, class: ClassId) -> &Class {
        assert!(class.runtime == self.id, "the class id belongs to another runtime");
        &self.classes.all[class.index()]
    }
}

/// Classes and types.
impl Runtime {
    /// Every class, each after its parent.
    pub fn classes(&self) -> impl Iterator<Item = &Class> {
        let mut classes: Vec<_> = self.classes.all.iter().collect();
        classes.sort_by_key(|class| class.chain.len());
        classes.into_iter()
    }

    /// The native class or interface `T`.
    ///
    /// # Panics
    /// If `T` is not registered in this runtime.
    #[inline]
    #[track_caller]
    pub fn class<T: ObjectType + ?Sized>(&self) -> ClassId {
        match self.native_class(T::class_info()) {
            Ok(class) => class,
            Err(error) => panic!("{error}"),
        }
    }

    #[doc(hidden)]
    pub fn registered_class<T: ObjectType + ?Sized>(&self) -> Option<ClassId> {
        self.classes.native(T::class_info())
    }

    #[inline]
    pub(crate) fn native_class(&self, info: &'static ClassInfo) -> Result<ClassId> {
        let fix = "pass it to `RuntimeBuilder::class` or `Runtime::register_class`";
        self.classes.native(info).ok_or_else(|| {
            error!(
                UnknownClass,
                "the class `{}` is not registered in this runtime: {fix}", info.path
            )
        })
    }

    /// The class with this path, short name or alias.
    #[inline]
    pub fn find_class(&self, name: &str) -> Result<ClassId> {
        self.classes.shortcuts.get(name).copied().map_or_else(|| self.search_class(name), Ok)
    }

    fn search_class(&self, name: &str) -> Result<ClassId> {
        let found = self
            .classes
            .by_name
            .get(&Caseless(name))
            .or_else(|| self.classes.by_alias.get(&Caseless(name)));
        match found.map(SmallVec::as_slice) {
            Some(&[class]) => Ok(class),
            found => Err(self.class_not_found(name, found.unwrap_or_default())),
        }
    }

    #[cold]
    fn class_not_found(&self, name: &str, candidates: &[ClassId]) -> Error {
        if !candidates.is_empty() {
            let paths: Vec<_> =
                candidates.iter().map(|&class| format!("`{}`", self[class].path)).collect();
            return error!(
                UnknownClass,
                "`{name}` could be {}: give the whole path",
                paths.join(" or ")
            );
        }
        let leaf = name.rsplit('.').next().unwrap_or(name);
        let nearest = crate::error::nearest(leaf, self.classes.all.iter().map(Class::name));
        match nearest.and_then(|nearest| self.classes.at_path(&nearest)).map(|class| &self[class]) {
            Some(class) => error!(UnknownClass, "unknown class `{name}`")
                .with_suggestion(if leaf == name { &class.name } else { &class.path }),
            None => error!(
                UnknownClass,
                "unknown class `{name}`; if its crate is a dependency that the program never names, the linker has dropped it: add `use that_crate as _;`"
            ),
        }
    }

    /// The class of an object.
    #[inline]
    pub fn class_of<T: ?Sized>(&self, object: Obj<T>) -> Result<&Class> {
        self.slot(object).map(|slot| self.class_at(slot))
    }

    #[doc(hidden)]
    #[inline]
    pub fn class_at(&self, slot: Slot) -> &Class {
        &self.classes.all[self.table.class_index(slot) as usize]
    }

    /// The default object of the native class `T`.
    ///
    /// # Panics
    /// If `T` is not registered in this runtime.
    #[track_caller]
    pub fn default_object<T: UClass>(&self) -> Obj<T> {
        self[self.class::<T>()].default_object().retype()
    }

    #[inline]
    pub(crate) fn checked_class(&self, class: ClassId) -> Result<&Class> {
        let found = self.classes.all.get(class.index()).filter(|_| class.runtime == self.id);
        found.ok_or_else(|| error!(ForeignHandle, "the class id belongs to another runtime"))
    }

    #[inline]
    pub(crate) fn require_subclass<T: UClass>(&self, class: ClassId) -> Result<()> {
        let class = self.checked_class(class)?;
        if class.native.offset_of(T::info(), T::DEPTH).is_none() {
            bail!(WrongClass, "`{}` does not derive from `{}`", class.path, T::info().path);
        }
        Ok(())
    }

    /// Whether a reference of this type may point at an object of `class`.
    #[doc(hidden)]
    #[inline]
    pub fn class_fits(&self, class: &Class, reference: &ReferenceType) -> bool {
        let required = match &reference.class {
            ClassLink::Native(info) => self.classes.native(info()),
            ClassLink::Path(path) => self.find_class(path).ok(),
        };
        required.is_some_and(|required| class.is_a(&self[required]))
            || matches!(reference.class, ClassLink::Path(_)) && self.is_stand_in(class)
    }

    #[doc(hidden)]
    #[inline]
    pub fn require_target(&self, target: Obj, reference: &ReferenceType) -> Result<()> {
        let class = self.class_of(target)?;
        if !self.class_fits(class, reference) {
            bail!(
                WrongClass,
                "`{}` is a `{}`, not a `{}`",
                self.path_at(target.slot()),
                class.path,
                reference.class_path()
            );
        }
        Ok(())
    }

    /// Whether the class is a stand-in, or derives from one.
    #[doc(hidden)]
    pub fn is_stand_in(&self, class: &Class) -> bool {
        class.chain.iter().any(|&above| self[above].flags.contains(crate::ClassFlags::STAND_IN))
    }

    /// What a `SubclassOf` stores for the class `name`. A path outside `/Script` may be defined later.
    #[doc(hidden)]
    pub fn class_path_for(&self, name: &str, reference: &ReferenceType) -> Result<Name> {
        let class = match self.find_class(name) {
            Err(_) if name.starts_with('/') && !name.starts_with("/Script/") => {
                return Ok(name.into());
            }
            found => &self[found?],
        };
        if !self.class_fits(class, reference) {
            bail!(WrongClass, "`{}` does not derive from `{}`", class.path, reference.class_path());
        }
        Ok(class.path.clone())
    }

    /// The class in the chain of `class` that declares the property at this position.
    #[doc(hidden)]
    pub fn declaring_class(&self, class: &Class, property: usize) -> &Class {
        let mut chain = class.chain.iter().map(|&ancestor| &self[ancestor]);
        chain
            .find(|ancestor| property < ancestor.properties.len())
            .expect("the class has the property")
    }

    /// The number of leading properties that two classes have from a common ancestor.
    #[doc(hidden)]
    #[inline]
    pub fn shared_property_count(&self, a: &Class, b: &Class) -> usize {
        if a.id == b.id {
            return a.properties.len();
        }
        let common = a.chain.iter().zip(&b.chain).take_while(|(a, b)| a == b).last();
        common.map_or(0, |(&class, _)| self[class].properties.len())
    }

    /// Makes a struct or enum that was made at run time known by its path, in place of any earlier one.
    pub fn register_type(&mut self, ty: Type) -> Result<()> {
        let (Kind::Struct(_) | Kind::Enum(_), Some(path)) = (ty.kind(), ty.path()) else {
            bail!(InvalidOperation, "`{ty}` is not a struct or enum");
        };
        if native_types().contains_key(path) {
            bail!(NameTaken, "`{path}` is a native type");
        }
        self.classes.types.insert(path.clone(), ty);
        Ok(())
    }

    /// Every struct that has a path, in the order of those.
    #[doc(hidden)]
    pub fn struct_types(&self) -> Vec<&Type> {
        let all = native_types().values().flatten().copied().chain(self.classes.types.values());
        let mut structs: Vec<_> = all.filter(|ty| matches!(ty.kind(), Kind::Struct(_))).collect();
        structs.sort_by_key(|ty| ty.path());
        structs.dedup_by_key(|ty| ty.path());
        structs
    }

    /// The struct or enum with this path, short name or alias. Native ones need no registration.
    pub fn find_type(&self, name: &str) -> Result<Type> {
        if let Some(ty) = self.classes.types.get(&Caseless(name)) {
            return Ok(ty.clone());
        }
        let native = native_types().get(&Caseless(name)).into_iter().flatten().copied();
        let added = self.classes.types.iter().filter(|(path, _)| {
            path.rsplit('.').next().is_some_and(|leaf| leaf.eq_ignore_ascii_case(name))
        });
        match native.chain(added.map(|(_, ty)| ty)).collect::<Vec<_>>()[..] {
            [ty] => Ok(ty.clone()),
            [] => Err(error!(UnknownClass, "unknown struct or enum `{name}`")
                .suggest(name, native_types().keys().chain(self.classes.types.keys()))),
            _ => bail!(
                UnknownClass,
                "several types are named `{name}`: give the whole path, or set `name` or `module` on one of them"
            ),
        }
    }
}
