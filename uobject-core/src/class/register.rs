//! Adding native classes to a runtime.

use super::{Class, ClassId, Declared, Object, Package};
use crate::hooks::CONFIGURE_SUBOBJECTS;
use crate::linked::{self, Entry};
use crate::raw::{ClassInfo, MethodImpl, ObjectLayout};
use crate::{ClassFlags, Function, Name, ObjectType, Result, Runtime, UClass, bail};

/// What the `#[umethods]` impls of a class give it.
#[derive(Clone, Default)]
struct Code {
    methods: Vec<MethodImpl>,
    functions: Vec<Function>,
    interfaces: Vec<&'static ClassInfo>,
    unreflected: Vec<&'static str>,
}

type CodeByClass = foldhash::HashMap<usize, Code>;

fn linked_code() -> CodeByClass {
    let mut all = CodeByClass::default();
    for entry in linked::entries() {
        let (Entry::Methods(class, _)
        | Entry::Functions(class, _)
        | Entry::Interface(class, _)
        | Entry::Unreflected(class, _)) = entry
        else {
            continue;
        };
        let code = all.entry(class().native().index).or_default();
        match entry {
            Entry::Methods(_, methods) => code.methods.extend(methods.iter().flatten()),
            Entry::Functions(_, functions) => code.functions.extend_from_slice(functions),
            Entry::Interface(_, interface) => code.interfaces.push(interface()),
            Entry::Unreflected(_, names) => code.unreflected.extend(*names),
            Entry::Class(_) | Entry::Type(_) => {}
        }
    }
    for code in all.values_mut() {
        code.functions.sort_by(|a, b| a.name().cmp(b.name()));
        code.interfaces.sort_by_key(|interface| interface.path);
    }
    all
}

impl Runtime {
    /// Adds the native class or interface `T` and any of its bases that are missing, and builds their default
    /// objects. This is for `#[uclass(manual)]` classes, and those that the builder left out.
    pub fn register_class<T: ObjectType + ?Sized>(&mut self) -> Result<ClassId> {
        self.register_natives(vec![T::class_info()])?;
        self.native_class(T::class_info())
    }

    pub(crate) fn linked_classes() -> impl Iterator<Item = &'static ClassInfo> {
        linked::entries()
            .filter_map(|entry| if let Entry::Class(info) = entry { Some(info()) } else { None })
            .filter(|info| !info.details.manual)
    }

    pub(crate) fn register_natives(&mut self, mut infos: Vec<&'static ClassInfo>) -> Result<()> {
        // The linker's order is not defined.
        infos.sort_by_key(|info| (info.path, info.details.file, info.details.line));
        let code = linked_code();
        self.atomically(|rt| {
            let first = rt.classes.all.len();
            rt.forget_new_classes_on_rollback();
            for info in [Object::info(), Package::info()].into_iter().chain(infos) {
                rt.link_native(info, &code)?;
            }
            if first == 0 {
                rt.create_transient_package();
            }
            (first..rt.classes.all.len())
                .try_for_each(|index| rt.ensure_default_object(rt.classes.all[index].id).map(drop))
        })
    }

    fn link_native(&mut self, info: &'static ClassInfo, code: &CodeByClass) -> Result<ClassId> {
        if let Some(class) = self.classes.native(info) {
            return Ok(class);
        }
        let parent = info.base().map(|base| self.link_native(base, code)).transpose()?;
        let (native, details) = (info.native(), &info.details);
        let Code { methods, functions, interfaces, unreflected } =
            code.get(&native.index).cloned().unwrap_or_default();
        let inherited = parent.into_iter().flat_map(|parent| self[parent].functions());
        let is_hidden = |function: &&Function| {
            function.flags().contains(crate::FunctionFlags::OVERRIDABLE)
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
            self.link_native(interface, code)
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
            properties: native.fields()[parent.map_or(0, |parent| self[parent].properties.len())..]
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
