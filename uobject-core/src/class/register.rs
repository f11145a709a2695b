//! Adding native classes to a runtime.

use super::{Class, ClassId, Declared, Object, Package};
use crate::hooks::CONFIGURE_SUBOBJECTS;
use crate::linked::{self, Entry};
use crate::raw::{ClassInfo, MethodImpl, ObjectLayout};
use crate::{ClassFlags, Name, Result, Runtime, UClass, bail};

type MethodsByClass = foldhash::HashMap<usize, Vec<MethodImpl>>;

impl Runtime {
    /// Adds the native class `T` and any of its bases that are missing, and builds their default
    /// objects. This is for `#[uclass(manual)]` classes, and those that the builder left out.
    pub fn register_class<T: UClass>(&mut self) -> Result<ClassId> {
        self.register_natives(vec![T::info()])?;
        self.native_class(T::info())
    }

    pub(crate) fn linked_classes() -> impl Iterator<Item = &'static ClassInfo> {
        linked::entries()
            .filter_map(|entry| if let Entry::Class(info) = entry { Some(info()) } else { None })
            .filter(|info| !info.details.manual)
    }

    pub(crate) fn register_natives(&mut self, mut infos: Vec<&'static ClassInfo>) -> Result<()> {
        // The linker's order is not defined.
        infos.sort_by_key(|info| (info.path, info.details.file, info.details.line));
        let mut methods = MethodsByClass::default();
        for entry in linked::entries() {
            if let Entry::Methods(class, implemented) = entry {
                methods
                    .entry(class().native().index)
                    .or_default()
                    .extend(implemented.iter().flatten());
            }
        }
        self.atomically(|rt| {
            let first = rt.classes.all.len();
            rt.forget_new_classes_on_rollback();
            for info in [Object::info(), Package::info()].into_iter().chain(infos) {
                rt.link_native(info, &methods)?;
            }
            if first == 0 {
                rt.create_transient_package();
            }
            (first..rt.classes.all.len())
                .try_for_each(|index| rt.ensure_default_object(rt.classes.all[index].id).map(drop))
        })
    }

    fn link_native(
        &mut self,
        info: &'static ClassInfo,
        methods: &MethodsByClass,
    ) -> Result<ClassId> {
        if let Some(class) = self.classes.native(info) {
            return Ok(class);
        }
        let parent = info.base().map(|base| self.link_native(base, methods)).transpose()?;
        let (native, details) = (info.native(), &info.details);
        let declared = Declared {
            native: Some(native),
            flags: ClassFlags::from_bits_retain(details.flags),
            config_category: details.config.map(Name::from_static),
            within: details
                .within
                .map(|within| within())
                .filter(|within| !Object::is(within))
                .map(|within| Name::from_static(within.path)),
            meta: details.meta.to_vec(),
            properties: native.fields()[parent.map_or(0, |parent| self[parent].properties.len())..]
                .to_vec(),
            methods: methods.get(&native.index).cloned().unwrap_or_default(),
            subobjects: Vec::new(),
        };
        self.add_class(Name::from_static(info.path), parent, declared)
    }

    pub(super) fn add_class(
        &mut self,
        path: Name,
        parent: Option<ClassId>,
        declared: Declared,
    ) -> Result<ClassId> {
        if let Some(taken) = self.classes.at_path(&path) {
            match (
                self[taken].source_location(),
                declared.native.map(|native| &native.info.details),
            ) {
                (Some((file, line)), Some(second)) => bail!(
                    NameTaken,
                    "two classes have the path `{path}`, at {file}:{line} and {}:{}; give one of them `#[uclass(name = \"…\")]`",
                    second.file,
                    second.line
                ),
                (Some(_), None) => bail!(NameTaken, "`{path}` is a native class"),
                (None, _) => bail!(
                    NameTaken,
                    "the class `{path}` exists already; `redefine_class` changes it"
                ),
            }
        }
        let id = ClassId { index: self.classes.all.len() as u32, runtime: self.id };
        let mut class = Class::derive(id, path, parent.map(|parent| &self[parent]), declared)?;
        for configure in
            class.declared.methods.iter().filter_map(|method| CONFIGURE_SUBOBJECTS.function(method))
        {
            configure(&mut class.subobject_choices);
        }
        let layout = ObjectLayout {
            class: id.index,
            native: class.native,
            added: class.added_properties()?,
        };
        self.table.add_class(layout, class.name.clone());
        self.classes.push(class);
        Ok(id)
    }

    pub(super) fn forget_new_classes_on_rollback(&mut self) {
        let count = self.classes.all.len();
        self.on_rollback(move |rt| {
            rt.classes.all.truncate(count);
            rt.classes.reindex();
            rt.table.truncate_classes(count);
            rt.construction.first_values.forget_classes_from(count);
        });
    }
}
