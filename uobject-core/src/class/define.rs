//! Classes that are made at run time.

use super::{ClassId, Declared, check_function, check_property};
use crate::{
    ClassFlags, Field, Function, Meta, Name, Obj, Property, PropertyFlags, ReferenceKind, Result,
    Runtime, Type, Value, bail,
};

#[derive(Clone, Debug)]
pub(crate) enum DefaultValue {
    Value(Value),
    Text(String),
}

/// Describes a class for [`Runtime::define_class`] or [`Runtime::redefine_class`].
#[derive(Clone)]
#[must_use]
pub struct ClassBuilder {
    pub(super) path: Name,
    pub(super) parent: ClassId,
    declared: Declared,
    pub(super) defaults: Vec<(String, DefaultValue)>,
}

impl ClassBuilder {
    /// A class at `path`, such as `/Game/Monsters.Goblin`. A bare name goes into `/Script/Dynamic`.
    pub fn new(path: &str, parent: ClassId) -> Self {
        let path = if path.starts_with('/') {
            path.into()
        } else {
            format!("/Script/Dynamic.{path}").into()
        };
        Self { path, parent, declared: Declared::default(), defaults: Vec::new() }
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
    #[doc(hidden)]
    pub fn hook(mut self, hook: crate::raw::MethodImpl) -> Self {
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

    pub(super) fn declared(&self, rt: &Runtime) -> Result<Declared> {
        let is_interface = |class| {
            rt.checked_class(class).map(|class| class.flags().contains(ClassFlags::INTERFACE))
        };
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
                bail!(WrongClass, "`{}` is not an interface", rt[*interface].path());
            }
            *functions = rt[*interface].functions().to_vec();
        }
        for (name, class) in &self.declared.subobjects {
            let ty = Type::new_reference(ReferenceKind::Strong, rt.checked_class(*class)?.path());
            let flags = PropertyFlags::INSTANCED
                | PropertyFlags::VISIBLE_DEFAULTS
                | PropertyFlags::VISIBLE_INSTANCE
                | PropertyFlags::BLUEPRINT_READ;
            declared.properties.push(Field::new(name, ty).with_flags(flags));
        }
        Ok(declared)
    }
}

/// Classes made at run time.
impl Runtime {
    /// Adds a class, and builds its default object. Its objects are used through a handle of its
    /// nearest native class, and its own properties by name.
    pub fn define_class(&mut self, definition: ClassBuilder) -> Result<ClassId> {
        let declared = definition.declared(self)?;
        self.atomically(|rt| {
            rt.forget_new_classes_on_rollback();
            let class = rt.add_class(definition.path, Some(definition.parent), declared)?;
            rt.build_default_object(class, &definition.defaults)?;
            Ok(class)
        })
    }

    /// Writes a definition's defaults into its default object.
    pub(crate) fn apply_class_defaults(
        &mut self,
        default_object: Obj,
        defaults: &[(String, DefaultValue)],
    ) -> Result<()> {
        for (path, default) in defaults {
            let place = self.locate(default_object.slot(), path)?;
            if place.slot != default_object.slot()
                && self.table.outers(place.slot).all(|outer| outer != default_object.slot())
            {
                bail!(
                    InvalidOperation,
                    "the default for `{path}` would change `{}`, which is not part of the class",
                    self.path_at(place.slot)
                );
            }
            let staged = self.stage(&place, |rt, target| match default {
                DefaultValue::Value(value) => rt.assign_value(target, value),
                DefaultValue::Text(text) => rt.import_literal(target, text),
            })?;
            self.write_revertibly(place.slot, place.property, staged.as_ref());
            // A stated default stays when the parent's changes, even if the two agree now.
            self.pin_where_equal(place.slot, place.property, &place.members());
        }
        Ok(())
    }
}
