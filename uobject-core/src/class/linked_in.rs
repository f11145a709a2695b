//! The classes that are compiled into the program, and their code.
//!
//! The derives submit constant entries to `inventory`, which hands them out in no defined order.
//! They are sorted once for the process, so that every runtime numbers its classes alike.

use super::{Function, MethodImpl};
use crate::reflect::{ClassInfo, Native};
use once_cell::sync::Lazy;

type Info = fn() -> &'static ClassInfo;

/// What the macros submit to `inventory` for a class.
#[doc(hidden)]
pub enum ClassEntry {
    Class(Info),
    /// The hooks of one trait that the class implements.
    Methods(Info, &'static [Option<MethodImpl>]),
    /// The functions of one impl.
    Functions(Info, &'static [Function]),
    /// The names of the methods in a `#[umethods]` impl that are not reflected.
    Unreflected(Info, &'static [&'static str]),
    /// An interface that the class implements.
    Interface(Info, Info),
    /// Nothing refers to this entry, so if it is there, the linker has kept them all.
    Linked,
}

inventory::collect!(ClassEntry);

/// What the `#[umethods]` impls of a class give it.
#[derive(Clone, Default)]
pub(crate) struct Code {
    pub(crate) methods: Vec<MethodImpl>,
    pub(crate) functions: Vec<Function>,
    pub(crate) interfaces: Vec<&'static ClassInfo>,
    pub(crate) unreflected: Vec<&'static str>,
}

#[derive(Default)]
pub(crate) struct LinkedIn {
    /// All but the `manual` ones.
    pub(crate) classes: Vec<&'static ClassInfo>,
    code: foldhash::HashMap<usize, Code>,
    is_whole: bool,
}

pub(crate) static LINKED_IN: Lazy<LinkedIn> = Lazy::new(|| {
    let mut all = LinkedIn::default();
    for entry in crate::reflect::submitted::<ClassEntry>() {
        match *entry {
            ClassEntry::Class(class) => {
                all.classes.extend(Some(class()).filter(|info| !info.details.manual))
            }
            ClassEntry::Methods(class, methods) => {
                all.code_mut(class).methods.extend(methods.iter().flatten())
            }
            ClassEntry::Functions(class, functions) => {
                all.code_mut(class).functions.extend_from_slice(functions)
            }
            ClassEntry::Linked => all.is_whole = true,
            ClassEntry::Unreflected(class, names) => all.code_mut(class).unreflected.extend(names),
            ClassEntry::Interface(class, interface) => {
                all.code_mut(class).interfaces.push(interface())
            }
        }
    }
    for code in all.code.values_mut() {
        code.functions.sort_by(|a, b| a.name().cmp(b.name()));
        code.interfaces.sort_by_key(|interface| interface.path);
    }
    all
});

impl LinkedIn {
    /// Fails if the linker may have dropped classes or hooks of the program that has this class.
    pub(crate) fn require_whole(&self, class: &ClassInfo) -> crate::Result<()> {
        if class.details.expects_link_mark && !self.is_whole {
            crate::bail!(
                InvalidOperation,
                "the linker has dropped classes and hooks from a static library: link all of it, with `-force_load` on Apple's platforms, `/WHOLEARCHIVE` with MSVC, and `--whole-archive` elsewhere"
            );
        }
        Ok(())
    }
    fn code_mut(&mut self, class: Info) -> &mut Code {
        self.code.entry(class().native().index).or_default()
    }

    pub(crate) fn code(&self, class: &Native) -> Code {
        self.code.get(&class.index).cloned().unwrap_or_default()
    }
}
