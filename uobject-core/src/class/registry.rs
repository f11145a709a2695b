//! The classes of one runtime, and the structs and enums that were made in it.

use super::Class;
use crate::base::{Caseless, ClassId, Error, NameCache, NameMap, Result, alias_names, nearest};
use crate::error;
use crate::reflect::{ClassInfo, ClassLink, ReferenceType, Type};
use smallvec::SmallVec;

#[derive(Default)]
pub(crate) struct Classes {
    /// The id of the runtime, which every [`ClassId`] carries.
    pub(crate) runtime: u32,
    pub(crate) all: Vec<Class>,
    /// By path and by short name, each of which may also be an alias.
    by_name: NameMap<SmallVec<[ClassId; 1]>>,
    by_alias: NameMap<SmallVec<[ClassId; 1]>>,
    /// The short names that only one class has.
    name_cache: NameCache<ClassId>,
    by_native_index: Vec<Option<ClassId>>,
    pub(crate) types: NameMap<Type>,
    pub(crate) redefinitions: u64,
    /// Whether any class replaces or suppresses a subobject.
    pub(crate) has_subobject_choices: bool,
}

impl Classes {
    pub(crate) fn push(&mut self, class: Class) {
        self.all.push(class);
        self.index(self.all.len() - 1);
        let newest = &self.all[self.all.len() - 1];
        match self.by_name[&newest.name].len() {
            1 if self.name_cache.has_room_for(self.all.len()) => {
                self.name_cache.insert(&newest.name, newest.id)
            }
            1 | 2 => self.rebuild_name_cache(),
            _ => {}
        }
    }

    fn rebuild_name_cache(&mut self) {
        self.name_cache =
            NameCache::with_room_for(self.all.len() * 2, ClassId { index: 0, runtime: 0 });
        for class in self.all.iter().filter(|class| self.by_name[&class.name].len() == 1) {
            self.name_cache.insert(&class.name, class.id);
        }
    }

    fn index(&mut self, index: usize) {
        let class @ Class { id, chain, .. } = &self.all[index];
        let (id, above) = (*id, [&chain[..chain.len() - 1], class.interfaces()].concat());
        above.into_iter().for_each(|above| self.all[above.index()].family.push(id));
        let class = &self.all[index];
        self.has_subobject_choices |= !class.subobject_choices.is_empty();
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
    pub(crate) fn reindex(&mut self) {
        (self.by_name, self.by_alias, self.by_native_index) = Default::default();
        self.all.iter_mut().for_each(|class| class.family.truncate(1));
        (0..self.all.len()).for_each(|index| self.index(index));
        self.rebuild_name_cache();
    }

    #[inline]
    pub(crate) fn native(&self, info: &'static ClassInfo) -> Option<ClassId> {
        *self.by_native_index.get(info.native().index)?
    }

    pub(crate) fn at_path(&self, path: &str) -> Option<ClassId> {
        self.by_name.get(&Caseless(path)).map(|found| found[0])
    }

    #[inline]
    pub(crate) fn get(&self, class: ClassId) -> Result<&Class> {
        let found = self.all.get(class.index()).filter(|_| class.runtime == self.runtime);
        found.ok_or_else(|| error!(ForeignHandle, "the class id belongs to another runtime"))
    }

    /// Whether a reference of this type may point at an object of `class`.
    #[inline(always)]
    pub(crate) fn fits(&self, class: &Class, reference: &ReferenceType) -> bool {
        matches!(reference.class, ClassLink::Native(info) if std::ptr::eq(info(), class.layout.native.info))
            || self.fits_as_subclass(class, reference)
    }

    fn fits_as_subclass(&self, class: &Class, reference: &ReferenceType) -> bool {
        let required = match &reference.class {
            ClassLink::Native(info) => self.native(info()),
            ClassLink::Path(_) if class.is_stand_in() => return true,
            ClassLink::Path(path) => self.find(path).ok(),
        };
        required.is_some_and(|required| class.is_a(&self.all[required.index()]))
    }

    #[inline]
    pub(crate) fn find(&self, name: &str) -> Result<ClassId> {
        self.name_cache.get(name).copied().map_or_else(|| self.search_class(name), Ok)
    }

    fn search_class(&self, name: &str) -> Result<ClassId> {
        let found =
            self.by_name.get(&Caseless(name)).or_else(|| self.by_alias.get(&Caseless(name)));
        match found.map(SmallVec::as_slice) {
            Some(&[class]) => Ok(class),
            // One that has moved keeps its old place as an alias.
            Some(all)
                if name.starts_with('/')
                    && let Some(&own) = all.iter().find(|it| self.all[it.index()].is_at(name)) =>
            {
                Ok(own)
            }
            found => Err(self.class_not_found(name, found.unwrap_or_default())),
        }
    }

    #[cold]
    fn class_not_found(&self, name: &str, candidates: &[ClassId]) -> Error {
        if !candidates.is_empty() {
            let paths: Vec<_> = candidates
                .iter()
                .map(|&class| format!("`{}`", self.all[class.index()].path))
                .collect();
            return error!(
                UnknownClass,
                "`{name}` could be {}: give the whole path",
                paths.join(" or ")
            );
        }
        let leaf = name.rsplit('.').next().unwrap_or(name);
        let nearest = nearest(leaf, self.all.iter().map(Class::name));
        match nearest
            .and_then(|nearest| self.at_path(&nearest))
            .map(|class| &self.all[class.index()])
        {
            Some(class) => error!(UnknownClass, "unknown class `{name}`")
                .with_suggestion(if leaf == name { &class.name } else { &class.path }),
            None if name.starts_with('/') && !name.starts_with("/Script/") => error!(
                UnknownClass,
                "unknown class `{name}`: no loaded Blueprint or package defines it, and it may have been deleted or be in a mod that is not mounted"
            ),
            None => error!(
                UnknownClass,
                "unknown class `{name}`: this program does not have it. If it is in a dependency that the program never names, add `use that_crate as _;`"
            ),
        }
    }
}
