//! What a class offers to scripts, as text for their authors.

use crate::access::{is_callable, may_override};
use crate::{builtins, hooks};
use uobject_core::support::Printable;
use uobject_core::{Class, ClassFlags, PropertyFlags, Runtime};

/// A declaration with its docs above it, and a note behind it.
fn entry(docs: Option<&str>, declaration: &str, note: &str) -> String {
    let docs = docs
        .into_iter()
        .flat_map(str::lines)
        .map(|line| format!("/// {}\n", Printable(line.trim())));
    let note = if note.is_empty() { String::new() } else { format!("  // {note}") };
    docs.chain([format!("{}{note}\n", Printable(declaration))]).collect()
}

pub(crate) fn of(rt: &Runtime, class: &Class) -> String {
    let is_open = class.flags().contains(ClassFlags::BLUEPRINTABLE);
    let is_interface = class.flags().contains(ClassFlags::INTERFACE);
    let keyword = if is_interface { "implements" } else { "extends" };
    let head = entry(
        class.metadata().tooltip(),
        &format!("{keyword} {};", class.path()),
        if is_open { "" } else { "not blueprintable" },
    );
    let interfaces = class
        .interfaces()
        .iter()
        .map(|&interface| entry(None, &format!("implements {};", rt[interface].name()), "already"));

    let values = rt.properties(class.default_object()).into_iter().flatten();
    let variables = values.filter_map(|(field, value)| {
        let note = match field.flags() {
            flags if flags.contains(PropertyFlags::BLUEPRINT_WRITE) => "",
            flags if flags.contains(PropertyFlags::BLUEPRINT_READ) => "read only",
            flags if flags.contains(PropertyFlags::EDIT_DEFAULTS) => "only for `default`",
            _ => return None,
        };
        let default = field
            .ty()
            .delegate_parameters()
            .map_or_else(|| format!(" = {}", rt.to_literal(&value.to_value())), |_| String::new());
        Some(entry(field.metadata().tooltip(), &format!("var {field:?}{default};"), note))
    });
    let functions = class.functions().iter().filter_map(|function| {
        let note = match (is_callable(function), may_override(rt, class, function)) {
            (true, true) => "can be overridden",
            (true, false) => "",
            (false, true) => "can only be overridden",
            (false, false) => return None,
        };
        Some(entry(function.metadata().tooltip(), &format!("fn {function}"), note))
    });
    let hooks = hooks::of(rt, class.id())
        .filter(|_| is_open && !is_interface)
        .map(|hook| entry(None, &format!("fn {}({})", hook.name, hook.parameter), "hook"));
    let builtins = builtins::METHODS
        .iter()
        .map(|method| entry(Some(method.docs), &format!("fn {}", method.usage), "built in"));
    let sections: [String; 5] = [
        [head].into_iter().chain(interfaces).collect(),
        variables.collect(),
        functions.collect(),
        hooks.collect(),
        builtins.collect(),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}
