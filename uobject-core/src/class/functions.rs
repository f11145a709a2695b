//! The functions of one class, with its overrides in place.

use super::{AnyFn, Body, Function};
use crate::base::{ClassId, FunctionFlags, Name, Result, have_same_letters};
use crate::reflect::{Field, check_field_names};
use crate::{bail, error};
use hashbrown::HashTable;

/// A hash of a function's name, which a typed call has at compile time.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct FunctionKey(u64);

impl FunctionKey {
    #[inline]
    pub(crate) const fn of(name: &str) -> Self {
        let (mut hash, mut rest) = (0xcbf2_9ce4_8422_2325_u64, name.as_bytes());
        while let [byte, after @ ..] = rest {
            hash = (hash ^ byte.to_ascii_lowercase() as u64).wrapping_mul(0x100_0000_01b3);
            rest = after;
        }
        Self(hash)
    }
}

/// What a typed call reads of a function.
#[derive(Clone)]
struct Entry {
    key: FunctionKey,
    shim: Option<AnyFn>,
}

impl Entry {
    fn of(function: &Function) -> Self {
        // A remote call takes the slow way, where it is routed.
        let shim = match function.body {
            Body::Native(shim, _) if !function.flags.is_remote() => Some(shim),
            _ => None,
        };
        Self { key: FunctionKey::of(&function.name), shim }
    }
}

/// A function has the same position in every subclass.
#[derive(Clone, Default)]
pub(crate) struct Functions {
    all: Vec<Function>,
    entries: Vec<Entry>,
    positions: HashTable<(FunctionKey, usize)>,
}

impl Functions {
    pub(crate) fn all(&self) -> &[Function] {
        &self.all
    }

    #[inline]
    pub(crate) fn position(&self, key: FunctionKey) -> Option<usize> {
        self.positions.find(key.0, |own| own.0 == key).map(|own| own.1)
    }

    /// The function's native body, if it has exactly the type `F`. It is looked for at `guess` first.
    #[inline(always)]
    pub(crate) fn shim<F: Copy + 'static>(
        &self,
        key: FunctionKey,
        guess: Option<usize>,
    ) -> Option<F> {
        let entry = match guess.and_then(|guess| self.entries.get(guess)) {
            Some(entry) if entry.key == key => entry,
            _ => &self.entries[self.position(key)?],
        };
        entry.shim.as_ref()?.get()
    }

    #[inline]
    pub(crate) fn find(&self, name: &str) -> Option<&Function> {
        let own = self.position(FunctionKey::of(name)).map(|position| &self.all[position]);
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

    pub(crate) fn add(&mut self, function: Function) -> Result<()> {
        let entry = Entry::of(&function);
        if let Some(taken) = self.position(entry.key).map(|position| &self.all[position]) {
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
        self.positions.insert_unique(entry.key.0, (entry.key, self.all.len()), |own| own.0.0);
        self.entries.push(entry);
        self.all.push(function);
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
            self.position(FunctionKey::of(&inherited.name)).expect("every function is indexed");
        (self.all[position].body, self.all[position].class) = (function.body.clone(), Some(class));
        self.entries[position] = Entry::of(&self.all[position]);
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

    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> {
        self.all.iter().map(Function::name)
    }
}
