//! Following the references that need a runtime to find their target.

use super::Runtime;
use crate::bail;
use crate::base::{ClassId, Guid, Name, Obj, Result};
use crate::reflect::{
    LazyObj, Lookup, ObjectType, ReferenceType, Resolver, SoftObj, SubclassOf, Type, UClass,
    WeakObj,
};

impl<T: ObjectType + ?Sized> WeakObj<T> {
    /// The object, unless it is destroyed or marked as garbage.
    #[inline]
    pub fn get(self, rt: &Runtime) -> Option<Obj<T>> {
        self.0.filter(|&object| rt.is_valid(object))
    }
}

impl<T: ObjectType + ?Sized> SoftObj<T> {
    /// A reference to `object`. In a property, it follows the object through renames and moves.
    pub fn to(rt: &Runtime, object: Obj<T>) -> Result<Self> {
        rt.path_name(object).map(Self::new)
    }

    /// The object, if it is in memory.
    pub fn get(&self, rt: &Runtime) -> Option<Obj<T>> {
        rt.cast(rt.find_soft_target(&self.0)?)
    }

    /// The object, loaded if need be.
    pub fn load(&self, rt: &mut Runtime) -> Result<Obj<T>> {
        if self.0.is_empty() {
            bail!(NotFound, "the soft reference is empty");
        }
        let object = rt.find_or_load(&self.0)?;
        rt.try_cast(object)
    }
}

impl<T: ObjectType + ?Sized> LazyObj<T> {
    /// A reference to `object`, which gets a GUID if it has none. Save its package to keep that.
    pub fn to(rt: &mut Runtime, object: Obj<T>) -> Result<Self> {
        let slot = rt.slot(object)?;
        let guid = rt.table.guid(slot).unwrap_or_else(Guid::random);
        rt.table.set_guid(slot, guid);
        Ok(Self(guid, std::marker::PhantomData))
    }

    /// The object, if it is in memory.
    pub fn get(self, rt: &Runtime) -> Option<Obj<T>> {
        rt.cast(rt.find_by_guid(self.0)?)
    }
}

impl<T: UClass> SubclassOf<T> {
    /// Names `class`, which must derive from `T`.
    pub fn new(rt: &Runtime, class: ClassId) -> Result<Self> {
        rt.require_subclass::<T>(class)?;
        Ok(Self(rt[class].path().clone(), std::marker::PhantomData))
    }

    /// The class, loaded if need be.
    pub fn load(&self, rt: &mut Runtime) -> Result<ClassId> {
        let class = rt.load_class(&self.0)?;
        rt.require_subclass::<T>(class).map(|()| class)
    }

    /// The class, if it is in memory.
    pub fn resolve(&self, rt: &Runtime) -> Result<ClassId> {
        let class = rt.find_class(&self.0)?;
        rt.require_subclass::<T>(class).map(|()| class)
    }
}

impl Resolver for Runtime {
    fn path_of(&self, object: Obj) -> Result<String> {
        self.path_name(object)
    }

    fn object_at(&self, path: &str) -> Result<Obj> {
        if path.split_once('.').is_some_and(|(package, _)| self.find_package(package).is_none()) {
            crate::bail!(
                NotFound,
                "`{path}` is missing: its package was deleted, or is not mounted or loaded"
            );
        }
        self.find_path(path)
    }

    #[inline]
    fn check_target(&self, target: Obj, reference: &ReferenceType) -> Result<()> {
        let class = self.class_of(target)?;
        if !self.classes.fits(class, reference) {
            let path = self.path_at(target.slot());
            bail!(
                WrongClass,
                "`{path}` is a `{}`, not a `{}`",
                class.path(),
                reference.class_path()
            );
        }
        Ok(())
    }

    /// A path outside `/Script` is taken as it is, since its class may be defined later.
    fn class_path(&self, name: &str, reference: &ReferenceType) -> Result<Name> {
        let class = match self.find_class(name) {
            Err(_) if name.starts_with('/') && !name.starts_with("/Script/") => {
                return Ok(name.into());
            }
            found => &self[found?],
        };
        if !self.classes.fits(class, reference) {
            bail!(
                WrongClass,
                "`{}` does not derive from `{}`",
                class.path(),
                reference.class_path()
            );
        }
        Ok(class.path().clone())
    }

    fn type_named(&self, name: &str) -> Result<Type> {
        self.find_type(name)
    }
}

impl Lookup for &Runtime {
    fn resolver(&self) -> &dyn Resolver {
        *self
    }
    fn object(&mut self, path: &str) -> Result<Obj> {
        self.find_path(path)
    }
}

impl Lookup for &mut Runtime {
    fn resolver(&self) -> &dyn Resolver {
        *self
    }
    fn object(&mut self, path: &str) -> Result<Obj> {
        self.find_or_load(path)
    }
}
