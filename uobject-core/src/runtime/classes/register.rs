//! Adding native classes to a runtime.

use crate::bail;
use crate::base::{ClassFlags, ClassId, FunctionFlags, Name, Object, Result};
use crate::class::{Class, Code, Declared, Function, LINKED_IN, Package};
use crate::reflect::{ClassInfo, ObjectType, UClass};
use crate::runtime::Runtime;

impl Runtime {
    /// Adds the native class or interface `T` and any of its bases that are missing, and builds their default
    /// objects. This is for `#[uclass(manual)]` classes, and those that the builder left out.
    pub fn register_class<T: ObjectType + ?Sized>(&mut self) -> Result<ClassId> {
        self.register_natives(vec![T::class_info()])?;
        self.native_class(T::class_info())
    }

    pub(crate) fn register_natives(&mut self, mut infos: Vec<&'static ClassInfo>) -> Result<()> {
        // The linker's order is not defined.
        infos.sort_by_key(|info| (info.path, info.details.file, info.details.line));

        self.atomically(|rt| {
            let first = rt.classes.all.len();
            rt.forget_new_classes_on_rollback();
            for info in [Object::info(), Package::info()].into_iter().chain(infos) {
                rt.link_native(info)?;
            }
            if first == 0 {
                rt.create_transient_package()?;
            }
            (first..rt.classes.all.len())
                .try_for_each(|index| rt.ensure_default_object(rt.classes.all[index].id).map(drop))
        })
    }

    fn link_native(&mut self, info: &'static ClassInfo) -> Result<ClassId> {
        if let Some(class) = self.classes.native(info) {
            return Ok(class);
        }
        let parent = info.base().map(|base| self.link_native(base)).transpose()?;
        let (native, details) = (info.native(), &info.details);
        let Code { methods, functions, interfaces, unreflected } = LINKED_IN.code(native);
        let inherited = parent.into_iter().flat_map(|parent| self[parent].functions());
        let is_hidden = |function: &&Function| {
            function.flags().contains(FunctionFlags::OVERRIDABLE)
                && unreflected.iter().any(|name| function.name() == name)
        };
        if let Some(hidden) = { inherited }.find(is_hidden) {
            bail!(
                NameTaken,
                "`{}` has a plain method that hides `{hidden}`: mark it `#[ufunction(override)]`, or rename it",
                info.path
            );
        }
        let interfaces = interfaces.into_iter().map(|interface| {
            self.link_native(interface)
                .map(|interface| (interface, self[interface].functions().to_vec()))
        });
        let declared = Declared {
            interfaces: interfaces.collect::<Result<_>>()?,
            native: Some(native),
            flags: ClassFlags::from_bits_retain(details.flags),
            config_category: details.config.map(Name::from_static),
            within: details
                .within
                .map(|within| within())
                .filter(|within| !Object::is(within))
                .map(|within| Name::from_static(within.path)),
            meta: details.meta.to_vec(),
            properties: native.fields()
                [parent.map_or(0, |parent| self[parent].properties().len())..]
                .to_vec(),
            methods,
            functions,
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
        let class = Class::derive(id, path, parent.map(|parent| &self[parent]), declared)?;
        self.table.add_class(class.layout.clone(), class.name.clone());
        self.classes.push(class);
        Ok(id)
    }

    pub(super) fn forget_new_classes_on_rollback(&mut self) {
        let count = self.classes.all.len();
        self.on_rollback(move |rt| {
            rt.classes.all.truncate(count);
            rt.classes.reindex();
            rt.table.truncate_classes(count);
            rt.construction.fresh_values.forget_classes_from(count);
        });
    }
}
