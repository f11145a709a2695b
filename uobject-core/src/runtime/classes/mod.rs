//! Finding classes, structs and enums, and adding them to a runtime.

mod define;
mod migrate;
mod redefine;
mod register;
mod removed_parts;

use crate::base::{Caseless, ClassId, Obj, Result, Slot};
use crate::class::Class;
use crate::reflect::{ClassInfo, Kind, NATIVE_TYPES, ObjectType, Type, UClass};
use crate::runtime::Runtime;
use crate::{bail, error};
use std::ops::Index;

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
    #[doc(alias("StaticClass"))]
    #[inline]
    #[track_caller]
    pub fn class<T: ObjectType + ?Sized>(&self) -> ClassId {
        match self.native_class(T::class_info()) {
            Ok(class) => class,
            Err(error) => panic!("{error}"),
        }
    }

    /// As [`class`](Self::class), but `None` if `T` is not registered.
    pub fn registered_class<T: ObjectType + ?Sized>(&self) -> Option<ClassId> {
        self.classes.native(T::class_info())
    }

    /// Like [`class`](Self::class), with an error if `T` is not registered.
    pub fn try_class<T: ObjectType + ?Sized>(&self) -> Result<ClassId> {
        self.native_class(T::class_info())
    }

    #[inline]
    pub(crate) fn native_class(&self, info: &'static ClassInfo) -> Result<ClassId> {
        let fix = "pass it to `RuntimeBuilder::class` or `Runtime::register_class`";
        self.classes.native(info).ok_or_else(|| {
            if let Err(cause) = crate::class::LINKED_IN.require_whole(info) {
                return cause;
            }
            error!(
                UnknownClass,
                "the class `{}` is not registered in this runtime: {fix}", info.path
            )
        })
    }

    /// The class with this path, short name or alias.
    #[inline]
    pub fn find_class(&self, name: &str) -> Result<ClassId> {
        self.classes.find(name)
    }

    /// The class of an object.
    #[inline]
    pub fn class_of<T: ?Sized>(&self, object: Obj<T>) -> Result<&Class> {
        self.slot(object).map(|slot| self.class_at(slot))
    }

    #[inline]
    pub(crate) fn class_at(&self, slot: Slot) -> &Class {
        &self.classes.all[self.table.class_index(slot) as usize]
    }

    /// The default object of the native class `T`.
    ///
    /// # Panics
    /// If `T` is not registered in this runtime.
    #[doc(alias("GetDefault", "CDO"))]
    #[track_caller]
    pub fn default_object<T: UClass>(&self) -> Obj<T> {
        self[self.class::<T>()].default_object().retype()
    }

    #[inline]
    pub(crate) fn require_subclass<T: UClass>(&self, class: ClassId) -> Result<()> {
        let class = self.classes.get(class)?;
        if class.layout.native.offset_of(T::info(), T::DEPTH).is_none() {
            bail!(WrongClass, "`{}` does not derive from `{}`", class.path, T::info().path);
        }
        Ok(())
    }

    /// Makes a struct or enum that was made at run time known by its path, in place of any earlier one.
    pub fn register_type(&mut self, ty: Type) -> Result<()> {
        let (Kind::Struct(_) | Kind::Enum(_), Some(path)) = (ty.kind(), ty.path()) else {
            bail!(InvalidOperation, "`{ty}` is not a struct or enum");
        };
        if NATIVE_TYPES.contains_key(path) {
            bail!(NameTaken, "`{path}` is a native type");
        }
        self.classes.types.insert(path.clone(), ty);
        Ok(())
    }

    /// Every struct that has a path, in the order of those.
    pub fn struct_types(&self) -> Vec<&Type> {
        let all = NATIVE_TYPES.values().flatten().copied().chain(self.classes.types.values());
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
        let native = NATIVE_TYPES.get(&Caseless(name)).into_iter().flatten().copied();
        let added = self.classes.types.iter().filter(|(path, _)| {
            path.rsplit('.').next().is_some_and(|leaf| leaf.eq_ignore_ascii_case(name))
        });
        match native.chain(added.map(|(_, ty)| ty)).collect::<Vec<_>>()[..] {
            [ty] => Ok(ty.clone()),
            [] => Err(error!(UnknownClass, "unknown struct or enum `{name}`")
                .suggest(name, NATIVE_TYPES.keys().chain(self.classes.types.keys()))),
            _ => bail!(
                UnknownClass,
                "several types are named `{name}`: give the whole path, or set `name` or `module` on one of them"
            ),
        }
    }
}
