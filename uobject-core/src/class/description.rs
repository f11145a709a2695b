//! The description of a class, with all that it inherits.

use super::{
    CONFIGURE_SUBOBJECTS, Function, Functions, Method, MethodImpl, Package, SubobjectChoices,
};
use crate::base::{Caseless, ClassFlags, ClassId, Name, NameMap, Obj, Result, split_class_path};
use crate::error;
use crate::reflect::UClass;
use crate::reflect::{Field, Meta, Metadata, Native, Plan, Type, check_field_names, find_field};
use crate::store::ObjectLayout;
use std::fmt;

/// A class, native or made at run time.
#[doc(alias("UClass"))]
#[derive(Clone)]
pub struct Class {
    pub(crate) id: ClassId,
    pub(crate) path: Name,
    pub(crate) name: Name,
    /// From `Object` down to this class.
    pub(crate) chain: Vec<ClassId>,
    /// The number of properties that each class in the chain has.
    property_counts: Vec<usize>,
    /// This class and all that derive from it or implement it.
    pub(crate) family: Vec<ClassId>,
    /// The nearest native class, and the plan.
    pub(crate) layout: ObjectLayout,
    pub(crate) declared: Declared,
    flags: ClassFlags,
    has_stand_in_chain: bool,
    config_category: Name,
    pub(crate) within: Option<Name>,
    by_name: NameMap<u32>,
    /// It has instances, and any object can be their outer.
    pub(crate) can_be_anywhere: bool,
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
pub(crate) struct Declared {
    pub(crate) native: Option<&'static Native>,
    pub(crate) flags: ClassFlags,
    pub(crate) config_category: Option<Name>,
    pub(crate) within: Option<Name>,
    pub(crate) meta: Vec<Meta>,
    pub(crate) properties: Vec<Field>,
    pub(crate) methods: Vec<MethodImpl>,
    pub(crate) functions: Vec<Function>,
    /// Each with the functions that it declares.
    pub(crate) interfaces: Vec<(ClassId, Vec<Function>)>,
    pub(crate) subobjects: Vec<(Name, ClassId)>,
}

impl Class {
    pub(crate) fn derive(
        id: ClassId,
        path: Name,
        parent: Option<&Class>,
        declared: Declared,
    ) -> Result<Self> {
        fn inherit<T: Clone + Default>(
            parent: Option<&Class>,
            part: impl FnOnce(&Class) -> &T,
        ) -> T {
            parent.map(part).cloned().unwrap_or_default()
        }
        let name = split_class_path(&path)?.1.into();
        let properties = [parent.map_or(&[][..], Class::properties), &declared.properties].concat();
        check_field_names(properties.iter().map(Field::name))
            .map_err(|error| error.in_object(&path))?;
        let native = declared
            .native
            .or(parent.map(|parent| parent.layout.native))
            .expect("the root class is native");
        let added = &properties[native.fields().len()..];
        let added = (!added.is_empty())
            .then(|| Type::new_struct(&path, added.iter().cloned()))
            .transpose()?;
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

        let flags = declared.flags
            | inherit(parent, |parent| &parent.flags) & ClassFlags::PER_OBJECT_CONFIG;
        let within = declared.within.clone().or_else(|| inherit(parent, |parent| &parent.within));
        let mut subobject_choices = inherit(parent, |parent| &parent.subobject_choices);
        for configure in
            declared.methods.iter().filter_map(|method| CONFIGURE_SUBOBJECTS.function(method))
        {
            configure(&mut subobject_choices);
        }
        Ok(Self {
            id,
            name,
            chain: [inherit(parent, |parent| &parent.chain), vec![id]].concat(),
            property_counts: [
                inherit(parent, |parent| &parent.property_counts),
                vec![properties.len()],
            ]
            .concat(),
            family: vec![id],
            layout: ObjectLayout::new(id.index, native, added),
            flags,
            has_stand_in_chain: flags.contains(ClassFlags::STAND_IN)
                || parent.is_some_and(Class::is_stand_in),
            config_category: (declared.config_category.clone())
                .unwrap_or_else(|| inherit(parent, |parent| &parent.config_category)),
            can_be_anywhere: !flags.contains(ClassFlags::ABSTRACT)
                && within.is_none()
                && !std::ptr::eq(native.info, Package::info()),
            within,
            by_name: properties.iter().map(|field| field.name().clone()).zip(0..).collect(),
            methods,
            run_time_hooks,
            functions,
            interfaces,
            subobject_choices,
            added_subobjects: [
                inherit(parent, |parent| &parent.added_subobjects),
                declared.subobjects.clone(),
            ]
            .concat(),
            default_object: None,
            declared,
            path,
        })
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
    pub fn has_own_code(&self) -> bool {
        !(self.declared.functions.is_empty() && self.declared.interfaces.is_empty())
    }

    /// Whether it comes from `#[derive(UClass)]`.
    #[inline]
    pub fn is_native(&self) -> bool {
        self.declared.native.is_some()
    }

    /// Whether it is a [stand-in](ClassFlags::STAND_IN), or derives from one.
    pub fn is_stand_in(&self) -> bool {
        self.has_stand_in_chain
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
        self.plan().properties()
    }

    /// Its properties, compiled.
    #[inline]
    pub fn plan(&self) -> &Plan {
        self.layout.plan()
    }

    /// The properties that it does not inherit.
    pub fn own_properties(&self) -> &[Field] {
        &self.properties()[self.property_counts.iter().rev().nth(1).map_or(0, |&count| count)..]
    }

    /// The class in its chain that declares the property at this position.
    pub fn declaring_class(&self, property: usize) -> ClassId {
        self.chain[self.property_counts.partition_point(|&count| count <= property)]
    }

    /// The number of leading properties that the two classes have from a common ancestor.
    #[inline]
    pub(crate) fn shared_property_count(&self, other: &Class) -> usize {
        if self.id == other.id {
            return self.properties().len();
        }
        let common = self.chain.iter().zip(&other.chain).take_while(|(a, b)| a == b).count();
        self.property_counts[common - 1]
    }

    /// The position of a property, found by its name, an alias, or Unreal's spelling of either.
    #[inline]
    pub fn find_property(&self, name: &str) -> Option<usize> {
        let by_name = || self.by_name.get(&Caseless(name)).map(|&index| index as usize);
        self.layout
            .native
            .name_cache
            .get(name)
            .map(|field| field.position as usize)
            .or_else(by_name)
            .or_else(|| find_field(self.properties(), name))
    }

    /// As [`find_property`](Self::find_property), with an error that suggests a name.
    pub fn require_property(&self, name: &str) -> Result<usize> {
        let known = self.properties().iter().map(Field::name);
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
    pub fn own_subobjects(&self) -> &[(Name, ClassId)] {
        &self.declared.subobjects
    }

    /// The present name of the added subobject that has `name` as an alias.
    pub fn renamed_subobject(&self, name: &str) -> Option<&Name> {
        let has_alias = |own: &&Name| {
            let field = self.find_property(own).map(|it| &self.properties()[it]);
            field.is_some_and(|it| it.metadata().aliases().any(|alias| alias == name))
        };
        let all = || self.added_subobjects.iter().map(|it| &it.0);
        all().find(has_alias).filter(|_| all().all(|own| own != name))
    }

    /// Its default object, or `None` while that is yet to be built.
    pub fn built_default_object(&self) -> Option<Obj> {
        self.default_object
    }

    /// Whether this is its path, or the name of its package.
    pub(crate) fn is_at(&self, name: &str) -> bool {
        self.path == name
            || self.path.split_once('.').is_some_and(|it| it.0.eq_ignore_ascii_case(name))
    }

    /// The implementations of a method, base first.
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
            .field("properties", &self.properties())
            .finish_non_exhaustive()
    }
}
