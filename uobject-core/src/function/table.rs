//! The functions of one class, with its overrides in place.

use super::{Body, Function, Shim, Signature};
use crate::name::have_same_letters;
use crate::raw::AnyFn;
use crate::types::check_field_names;
use crate::{ClassId, Field, FunctionFlags, Name, Result, bail, error};
use hashbrown::HashTable;

/// A hash of a function's name, which a typed call has at compile time.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Key(u64);

impl Key {
    #[inline]
    pub(super) const fn of(name: &str) -> Self {
        let (mut hash, mut rest) = (0xcbf2_9ce4_8422_2325_u64, name.as_bytes());
        while let [byte, after @ ..] = rest {
            hash = (hash ^ byte.to_ascii_lowercase() as u64).wrapping_mul(0x100_0000_01b3);
            rest = after;
        }
        Self(hash)
    }
}

#[derive(Clone)]
struct Entry {
    key: Key,
    position: usize,
    shim: Option<AnyFn>,
}

#[derive(Clone, Default)]
pub(crate) struct Functions {
    all: Vec<Function>,
    by_key: HashTable<Entry>,
}

impl Functions {
    pub(crate) fn all(&self) -> &[Function] {
        &self.all
    }

    #[inline]
    fn entry(&self, key: Key) -> Option<&Entry> {
        self.by_key.find(key.0, |entry| entry.key == key)
    }

    /// The function's native body, if it has exactly the signature `S`.
    #[inline]
    pub(super) fn shim<S: Signature>(&self, key: Key) -> Option<Shim<S>> {
        self.entry(key)?.shim.as_ref()?.get()
    }

    #[inline]
    pub(crate) fn find(&self, name: &str) -> Option<&Function> {
        let own = self.entry(Key::of(name)).map(|entry| &self.all[entry.position]);
        own.filter(|function| function.name == name).or_else(|| {
            self.all.iter().find(|function| {
                function
                    .metadata()
                    .aliases()
                    .chain([&function.name])
                    .any(|known| have_same_letters(known, name))
            })
        })
    }

    fn index(&mut self, position: usize) {
        let function = &self.all[position];
        // A remote call takes the slow way, where it is routed.
        let shim = match function.body {
            Body::Native(shim, _) if !function.flags.is_remote() => Some(shim),
            _ => None,
        };
        let key = Key::of(&function.name);
        self.by_key.entry(key.0, |entry| entry.key == key, |entry| entry.key.0).insert(Entry {
            key,
            position,
            shim,
        });
    }

    pub(crate) fn add(&mut self, function: Function) -> Result<()> {
        if let Some(taken) =
            self.entry(Key::of(&function.name)).map(|entry| &self.all[entry.position])
        {
            let fix = if taken.flags.contains(FunctionFlags::OVERRIDABLE) {
                "override it, or rename one"
            } else {
                "rename one"
            };
            bail!(
                NameTaken,
                "`{function}` has the name of `{taken}`, which the class has already: {fix}"
            );
        }
        self.all.push(function);
        self.index(self.all.len() - 1);
        Ok(())
    }

    /// Adds one of the class's own functions, or puts its body in place of the inherited one.
    pub(crate) fn declare(&mut self, class: ClassId, function: &Function) -> Result<()> {
        if !function.is_override {
            check_field_names([&function.name])?;
            check_field_names(function.parameters.iter().map(Field::name))?;
            return self.add(Function { class: Some(class), ..function.clone() });
        }
        let name = &function.name;
        let inherited = self.find(name).ok_or_else(|| {
            error!(UnknownFunction, "there is no function `{name}` to override")
                .suggest(name, self.names())
        })?;
        if inherited.class == Some(class) {
            bail!(NameTaken, "`{inherited}` is defined twice");
        }
        if !inherited.flags.contains(FunctionFlags::OVERRIDABLE) {
            bail!(InvalidOperation, "`{inherited}` is not `overridable`");
        }
        let states_signature = matches!(function.body, Body::Native(..))
            || !function.parameters.is_empty()
            || !function.output.is::<()>();
        if states_signature
            && !inherited.has_signature(function.parameters.iter().map(Field::ty), &function.output)
        {
            bail!(TypeMismatch, "`{function}` cannot override `{inherited}`");
        }
        let position =
            self.entry(Key::of(&inherited.name)).expect("every function is indexed").position;
        (self.all[position].body, self.all[position].class) = (function.body.clone(), Some(class));
        self.index(position);
        Ok(())
    }

    pub(crate) fn require_bodies(&self) -> Result<()> {
        match self.all.iter().find(|function| matches!(function.body, Body::Missing)) {
            Some(function) => bail!(
                InvalidOperation,
                "it must override `{function}`, which its interface gives no default"
            ),
            None => Ok(()),
        }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &Name> {
        self.all.iter().map(Function::name)
    }
}
