//! Classes as a runtime knows them.

mod define;
// The derive's output counts as our own code here, and as a dependency's in every other crate.
#[allow(unsafe_code)]
mod object;
mod redefine;
mod register;
mod registry;
mod rules;

pub use define::ClassBuilder;
pub(crate) use define::DefaultValue;
pub use object::{IsA, Object, ObjectType, Package};
pub(crate) use registry::Classes;
pub use registry::find_native_type;
pub use rules::{check_function, check_property};

use crate::construct::SubobjectChoices;
use crate::function::{Function, Functions};
use crate::hooks::{CONSTRUCT, POST_INIT_PROPERTIES};
use crate::name::{Caseless, NameMap};
use crate::raw::{Method, MethodImpl, Native};
use crate::types::{check_field_names, find_field};
use crate::{ClassFlags, Field, Meta, Metadata, Name, Obj, Result, Type, bail, error};
use std::fmt;

/// Identifies a class in one runtime. `rt[class]` borrows the [`Class`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClassId {
    pub(crate) index: u32,
    pub(crate) runtime: u32,
}

impl ClassId {
    #[doc(hidden)]
    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// A class, native or made at run time.
#[derive(Clone)]
pub struct Class {
    id: ClassId,
    path: Name,
    name: Name,
    /// From `Object` down to this class.
    chain: Vec<ClassId>,
    /// This class and all that derive from it or implement it.
    family: Vec<ClassId>,
    /// The nearest native class.
    pub(crate) native: &'static Native,
    declared: Declared,
    flags: ClassFlags,
    config_category: Name,
    pub(crate) within: Option<Name>,
    properties: Vec<Field>,
    inherited_count: usize,
    by_name: NameMap<u32>,
    /// No hook, subobject or config takes part in making an object of it.
    pub(crate) is_only_copied: bool,
    /// It has instances, and any object can be their outer.
    pub(crate) can_be_anywhere: bool,
    /// The positions of the properties that can hold a handle.
    pub(crate) with_handles: Vec<usize>,
    /// For each method, its implementations, base first.
    methods: Vec<Vec<MethodImpl>>,
    run_time_hooks: Vec<usize>,
    pub(crate) functions: Functions,
    interfaces: Vec<ClassId>,
    pub(crate) subobject_choices: SubobjectChoices,
    /// Those of every run-time class in the chain, base first.
    pub(crate) added_subobjects: Vec<(Name, ClassId)>,
    pub(crate) default_object: Option<Obj>,
}

/// What one class adds to its parent.
#[derive(Clone, Default)]
struct Declared {
    native: Option<&'static Native>,
    flags: ClassFlags,
    config_category: Option<Name>,
    within: Option<Name>,
    meta: Vec<Meta>,
    properties: Vec<Field>,
    methods: Vec<MethodImpl>,
    functions: Vec<Function>,
    /// Each with the functions that it declares.
    interfaces: Vec<(ClassId, Vec<Function>)>,
    subobjects: Vec<(Name, ClassId)>,
}

/// Splits `/Script/Module.Name` into its package and name.
pub(crate) fn split_class_path(path: &str) -> Result<(&str, &str)> {
    let Some((package, name)) = path.split_once('.') else {
        bail!(InvalidName, "`{path}` is not a path such as `/Game/Monsters.Goblin`");
    };
    crate::runtime::check_package_name(package)?;
    crate::runtime::check_object_name(name)?;
    Ok((package, name))
}

impl Class {
    fn derive(id: ClassId, path: Name, parent: Option<&Class>, declared: Declared) -> Result<Self> {
        fn inherit<T: Clone + Default>(
            parent: Option<&Class>,
            part: impl FnOnce(&Class) -> &T,
        ) -> T {
            parent.map(part).cloned().unwrap_or_default()
        }
        let name = split_class_path(&path)?.1.into();
        let mut properties = inherit(parent, |parent| &parent.properties);
        let inherited_count = properties.len();
        properties.extend_from_slice(&declared.properties);
        check_field_names(properties.iter().map(Field::name))
            .map_err(|error| error.in_object(&path))?;
        let mut methods = inherit(parent, |parent| &parent.methods);
        let mut run_time_hooks = inherit(parent, |parent| &parent.run_time_hooks);
        for method in &declared.methods {
            methods.resize(methods.len().max(method.method_index() + 1), Vec::new());
            // The hook of a run-time class serves all of them in the chain.
            if declared.native.is_some() || !run_time_hooks.contains(&method.method_index()) {
                methods[method.method_index()].push(*method);
                run_time_hooks.extend(declared.native.is_none().then(|| method.method_index()));
            }
        }
        let mut interfaces = inherit(parent, |parent| &parent.interfaces);
        let mut functions = inherit(parent, |parent| &parent.functions);
        let mut link_functions = || {
            for (interface, theirs) in &declared.interfaces {
                if !interfaces.contains(interface) {
                    interfaces.push(*interface);
                    theirs.iter().try_for_each(|function| functions.add(function.clone()))?;
                }
            }
            declared.functions.iter().try_for_each(|function| functions.declare(id, function))?;
            if declared.flags.contains(ClassFlags::ABSTRACT) {
                Ok(())
            } else {
                functions.require_bodies()
            }
        };
        link_functions().map_err(|error| error.in_object(&path))?;

        let mut class = Self {
            id,
            is_only_copied: false,
            can_be_anywhere: false,
            functions,
            interfaces,
            name,
            chain: [inherit(parent, |parent| &parent.chain), vec![id]].concat(),
            family: vec![id],
            native: declared
                .native
                .or(parent.map(|parent| parent.native))
                .expect("the root class is native"),
            flags: declared.flags
                | inherit(parent, |parent| &parent.flags) & ClassFlags::PER_OBJECT_CONFIG,
            config_category: declared
                .config_category
                .clone()
                .unwrap_or_else(|| inherit(parent, |parent| &parent.config_category)),
            within: declared.within.clone().or_else(|| inherit(parent, |parent| &parent.within)),
            inherited_count,
            by_name: properties
                .iter()
                .enumerate()
                .map(|(index, field)| (field.name().clone(), index as u32))
                .collect(),
            with_handles: (0..properties.len())
                .filter(|&index| properties[index].ty().holds_handles())
                .collect(),
            properties,
            methods,
            run_time_hooks,
            subobject_choices: inherit(parent, |parent| &parent.subobject_choices),
            added_subobjects: [
                inherit(parent, |parent| &parent.added_subobjects),
                declared.subobjects.clone(),
            ]
            .concat(),
            default_object: None,
            declared,
            path,
        };
        class.is_only_copied = [&CONSTRUCT, &POST_INIT_PROPERTIES]
            .iter()
            .all(|hook| class.implementations(hook).is_empty())
            && class.added_subobjects.is_empty()
            && !class.flags.contains(ClassFlags::PER_OBJECT_CONFIG);
        class.can_be_anywhere = !class.flags.contains(ClassFlags::ABSTRACT)
            && class.within.is_none()
            && !std::ptr::eq(class.native.info, <Package as crate::UClass>::info());
        Ok(class)
    }

    /// A struct of the properties that are not native.
    fn added_properties(&self) -> Result<Option<Type>> {
        let added = &self.properties[self.native.fields().len()..];
        (!added.is_empty()).then(|| Type::new_struct(&self.path, added.iter().cloned())).transpose()
    }

    /// Its id.
    #[inline]
    pub fn id(&self) -> ClassId {
        self.id
    }

    /// Its path, such as `/Script/Dungeon.Boss`.
    pub fn path(&self) -> &Name {
        &self.path
    }

    /// Its short name, such as `Boss`.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// The class that it derives from. Only `Object` has none.
    pub fn parent(&self) -> Option<ClassId> {
        self.chain.iter().rev().nth(1).copied()
    }

    /// Every class from `Object` down to this one.
    pub fn chain(&self) -> &[ClassId] {
        &self.chain
    }

    /// The classes that derive from it, directly or not. Those of an interface implement it.
    pub fn subclasses(&self) -> &[ClassId] {
        &self.family[1..]
    }

    pub(crate) fn family(&self) -> &[ClassId] {
        &self.family
    }

    /// Whether it is `base` or derives from it.
    #[inline]
    pub fn derives_from(&self, base: &Class) -> bool {
        self.chain.get(base.chain.len() - 1) == Some(&base.id)
    }

    /// Whether it is `other`, derives from it or implements it.
    #[inline]
    pub fn is_a(&self, other: &Class) -> bool {
        self.derives_from(other) || self.interfaces.contains(&other.id)
    }

    /// The interfaces that it implements, the inherited ones first.
    pub fn interfaces(&self) -> &[ClassId] {
        &self.interfaces
    }

    /// Its functions, the inherited ones first.
    pub fn functions(&self) -> &[Function] {
        self.functions.all()
    }

    /// A function, found by its name, an alias, or Unreal's spelling of either.
    #[inline]
    pub fn find_function(&self, name: &str) -> Option<&Function> {
        self.functions.find(name)
    }

    /// Whether it adds or overrides a function, or adds an interface.
    #[doc(hidden)]
    pub fn has_own_code(&self) -> bool {
        !(self.declared.functions.is_empty() && self.declared.interfaces.is_empty())
    }

    /// Whether it comes from `#[derive(UClass)]`.
    #[inline]
    pub fn is_native(&self) -> bool {
        self.declared.native.is_some()
    }

    /// Its specifiers.
    #[inline]
    pub fn flags(&self) -> ClassFlags {
        self.flags
    }

    /// The config files that it reads, such as `Game` for `DefaultGame.ini`.
    pub fn config_category(&self) -> &Name {
        &self.config_category
    }

    /// Its docs, aliases and other metadata.
    pub fn metadata(&self) -> Metadata<'_> {
        Metadata(&self.declared.meta)
    }

    /// The file and line that declare a native class.
    pub fn source_location(&self) -> Option<(&'static str, u32)> {
        self.declared.native.map(|native| (native.info.details.file, native.info.details.line))
    }

    /// Its properties, the inherited ones first.
    #[inline]
    pub fn properties(&self) -> &[Field] {
        &self.properties
    }

    /// The properties that it does not inherit.
    pub fn own_properties(&self) -> &[Field] {
        &self.properties[self.inherited_count..]
    }

    /// The position of a property, found by its name, an alias, or Unreal's spelling of either.
    #[inline]
    pub fn find_property(&self, name: &str) -> Option<usize> {
        let by_name = || self.by_name.get(&Caseless(name)).map(|&index| index as usize);
        self.native
            .shortcuts
            .get(name)
            .map(|field| field.position as usize)
            .or_else(by_name)
            .or_else(|| find_field(&self.properties, name))
    }

    #[doc(hidden)]
    pub fn require_property(&self, name: &str) -> Result<usize> {
        let known = self.properties.iter().map(Field::name);
        self.find_property(name).ok_or_else(|| {
            error!(UnknownProperty, "`{}` has no property `{name}`", self.name).suggest(name, known)
        })
    }

    /// Its default object.
    ///
    /// # Panics
    /// In a constructor that runs before that object is built.
    #[inline]
    pub fn default_object(&self) -> Obj {
        let unbuilt = || {
            panic!(
                "the default object of `{}` is not built yet: in a constructor, ask `init.default_object()`",
                self.path
            )
        };
        self.default_object.unwrap_or_else(unbuilt)
    }

    /// The subobjects that a run-time class adds to its parent's. Their properties come last.
    #[doc(hidden)]
    pub fn own_subobjects(&self) -> &[(Name, ClassId)] {
        &self.declared.subobjects
    }

    /// `None` while it is yet to be built.
    #[doc(hidden)]
    pub fn built_default_object(&self) -> Option<Obj> {
        self.default_object
    }

    #[doc(hidden)]
    pub fn properties_with_handles(&self) -> &[usize] {
        &self.with_handles
    }

    /// The implementations of a method, base first.
    #[doc(hidden)]
    #[inline]
    pub fn implementations<F: Copy + Send + Sync + 'static>(
        &self,
        method: &Method<F>,
    ) -> &[MethodImpl] {
        self.methods.get(method.index()).map_or(&[], Vec::as_slice)
    }
}

impl fmt::Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Class")
            .field("path", &self.path)
            .field("properties", &self.properties)
            .finish_non_exhaustive()
    }
}
