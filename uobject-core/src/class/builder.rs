//! The definition of a class that is made at run time.

use super::{Classes, Declared, Function, MethodImpl, check_function, check_property};
use crate::bail;
use crate::base::{ClassFlags, ClassId, Name, PropertyFlags, Result};
use crate::reflect::{Field, Meta, Property, ReferenceKind, Type, Value};

#[derive(Clone, Debug)]
pub(crate) enum DefaultValue {
    Value(Value),
    Text(String),
}

crate::reflect::debug_by_name!(ClassBuilder);

/// Describes a class for [`define_class`](crate::Runtime::define_class) or
/// [`redefine_class`](crate::Runtime::redefine_class).
#[derive(Clone)]
#[must_use]
pub struct ClassBuilder {
    pub(crate) path: Name,
    pub(crate) parent: ClassId,
    declared: Declared,
    pub(crate) defaults: Vec<(String, DefaultValue)>,
    /// Each subobject's name with a former one.
    subobject_aliases: Vec<(Name, Name)>,
    /// The subobjects that get no property.
    bare_subobjects: Vec<Name>,
}

impl ClassBuilder {
    /// A class at `path`, such as `/Game/Monsters.Goblin`. A bare name goes into `/Script/Dynamic`.
    pub fn new(path: &str, parent: ClassId) -> Self {
        let path = if path.starts_with('/') {
            path.into()
        } else {
            format!("/Script/Dynamic.{path}").into()
        };
        let (declared, defaults, subobject_aliases, bare_subobjects) = Default::default();
        Self { path, parent, declared, defaults, subobject_aliases, bare_subobjects }
    }

    /// Adds a property.
    pub fn property(mut self, field: Field) -> Self {
        self.declared.properties.push(field);
        self
    }

    /// Adds a default subobject, and a property of the same name that refers to it.
    pub fn subobject(mut self, name: impl Into<Name>, class: ClassId) -> Self {
        self.declared.subobjects.push((name.into(), class));
        self
    }

    /// Adds a default subobject as a constructor does, which leaves it to the class's properties to refer to it.
    #[doc(hidden)]
    pub fn subobject_without_property(mut self, name: impl Into<Name>, class: ClassId) -> Self {
        let name = name.into();
        self.bare_subobjects.push(name.clone());
        self.subobject(name, class)
    }

    /// Says that the subobject `name` was once called `alias`, so that it keeps its overrides.
    pub fn subobject_alias(mut self, name: impl Into<Name>, alias: impl Into<Name>) -> Self {
        self.subobject_aliases.push((name.into(), alias.into()));
        self
    }

    /// Sets the default of the property at `path`, which may lead into a subobject.
    pub fn default<T: Property>(self, path: &str, value: T) -> Self {
        self.default_value(path, Value::of(&value))
    }

    /// As [`default`](Self::default), with a dynamic value.
    pub fn default_value(mut self, path: &str, value: Value) -> Self {
        self.defaults.push((path.into(), DefaultValue::Value(value)));
        self
    }

    /// As [`default`](Self::default), with a literal such as `(item="Gold",count=3)`.
    pub fn default_text(mut self, path: &str, literal: &str) -> Self {
        self.defaults.push((path.into(), DefaultValue::Text(literal.into())));
        self
    }

    /// Adds a function, or with [`Function::overriding`] replaces an inherited one.
    pub fn function(mut self, function: Function) -> Self {
        self.declared.functions.push(function);
        self
    }

    /// Implements an interface. Override each of its functions that has no default.
    pub fn interface(mut self, interface: ClassId) -> Self {
        self.declared.interfaces.push((interface, Vec::new()));
        self
    }

    /// Adds a hook, which runs once however many run-time classes in a chain add it.
    pub fn hook(mut self, hook: MethodImpl) -> Self {
        self.declared.methods.push(hook);
        self
    }

    /// Adds specifiers.
    pub fn flags(mut self, flags: ClassFlags) -> Self {
        self.declared.flags |= flags;
        self
    }

    /// Reads this category of config files rather than the parent's.
    pub fn config_category(mut self, category: impl Into<Name>) -> Self {
        self.declared.config_category = Some(category.into());
        self
    }

    /// Adds a piece of metadata.
    pub fn meta(mut self, meta: Meta) -> Self {
        self.declared.meta.push(meta);
        self
    }

    pub(crate) fn declared(&self, classes: &Classes) -> Result<Declared> {
        let is_interface =
            |class| classes.get(class).map(|class| class.flags().contains(ClassFlags::INTERFACE));
        if is_interface(self.parent)? || self.declared.flags.contains(ClassFlags::INTERFACE) {
            bail!(
                InvalidOperation,
                "`{}` can implement an interface, but neither be one nor derive from one",
                self.path
            );
        }
        let properties = self.declared.properties.iter().map(check_property);
        (properties.chain(self.declared.functions.iter().map(check_function)))
            .collect::<Result<()>>()
            .map_err(|error| error.while_doing(format!("defining `{}`", self.path)))?;
        let mut declared = self.declared.clone();
        for (interface, functions) in &mut declared.interfaces {
            if !is_interface(*interface)? {
                bail!(WrongClass, "`{}` is not an interface", classes.get(*interface)?.path());
            }
            *functions = classes.get(*interface)?.functions().to_vec();
        }
        for (name, class) in
            self.declared.subobjects.iter().filter(|it| !self.bare_subobjects.contains(&it.0))
        {
            let ty = Type::new_reference(ReferenceKind::Strong, classes.get(*class)?.path());
            let flags = PropertyFlags::INSTANCED
                | PropertyFlags::VISIBLE_DEFAULTS
                | PropertyFlags::VISIBLE_INSTANCE
                | PropertyFlags::BLUEPRINT_READ;
            let aliases = self.subobject_aliases.iter().filter(|it| it.0 == *name);
            let aliases = aliases.map(|it| Meta::Alias(it.1.clone()));
            declared
                .properties
                .push(aliases.fold(Field::new(name, ty).with_flags(flags), Field::with_meta));
        }
        Ok(declared)
    }
}
