//! Finds the objects and functions that a line names.

use uobject_core::{
    Class, ClassId, Function, FunctionFlags, Obj, Object, Result, Runtime, bail, error,
};

/// Every object but packages and default objects.
pub(super) fn instances(rt: &Runtime) -> impl Iterator<Item = Obj> {
    rt.objects_of(rt.class::<Object>()).filter(|&object| matches!(rt.outer(object), Ok(Some(_))))
}

fn some_paths(rt: &Runtime, objects: &[Obj]) -> String {
    let paths: Vec<_> =
        objects.iter().take(3).map(|&object| format!("`{}`", rt.view(object).path())).collect();
    paths.join(", ") + if objects.len() > paths.len() { ", …" } else { "" }
}

/// A path name, a name that only one object has, or a class for its default object.
pub(super) fn object_in_memory(rt: &Runtime, word: &str) -> Result<Obj> {
    let default = |class: ClassId| rt[class].default_object();
    if word.starts_with('/') {
        return rt
            .find_path(word)
            .or_else(|missing| rt.find_class(word).map(default).map_err(|_| missing));
    }
    let (name, inside) = word.split_at(word.find(['.', ':']).unwrap_or(word.len()));
    let outers: foldhash::HashSet<_> =
        instances(rt).filter_map(|object| Some(rt.view(object).outer()?.handle())).collect();
    let mut named: Vec<_> =
        outers.into_iter().filter_map(|outer| rt.find_inner::<Object>(outer, name)).collect();
    named.sort();
    let top = match (&named[..], rt.find_class(name.strip_prefix("Default__").unwrap_or(name))) {
        (&[object], _) => object,
        ([], Ok(class)) => default(class),
        ([], Err(_)) => {
            let objects = instances(rt).take(10_000).filter_map(|object| rt.name(object).ok());
            let known = objects.chain(rt.classes().map(|class| class.name().clone()));
            return Err(
                error!(NotFound, "no object or class is named `{name}`").suggest(name, known)
            );
        }
        (several, _) => {
            bail!(NotFound, "`{name}` could be {}: give its path", some_paths(rt, several))
        }
    };
    if inside.is_empty() {
        Ok(top)
    } else {
        rt.find_path(&format!("{}{inside}", rt.view(top).path()))
    }
}

/// As `object_in_memory`, but a path's package is loaded if need be.
pub(super) fn object(rt: &mut Runtime, word: &str) -> Result<Obj> {
    object_in_memory(rt, word).or_else(|missing| {
        match word.starts_with('/') && !word.starts_with("/Script/") {
            true => rt.find_or_load(word),
            false => Err(missing),
        }
    })
}

/// Each `exec` function, with the first class that has it.
pub(super) fn exec_functions(rt: &Runtime) -> impl Iterator<Item = (&Class, &Function)> {
    rt.classes().flat_map(move |class| {
        let is_own = move |function: &&Function| {
            let mut above = class.parent().into_iter().chain(class.interfaces().iter().copied());
            function.flags().contains(FunctionFlags::EXEC)
                && above.all(|above| rt[above].find_function(function.name()).is_none())
        };
        class.functions().iter().filter(is_own).map(move |function| (class, function))
    })
}

/// The one object that an `exec` function of this name can run on. `None` if there is no such function.
pub(super) fn exec_target(rt: &Runtime, name: &str) -> Option<Result<Obj>> {
    let is_named = |(class, function): &(&Class, &Function)| {
        class.find_function(name).is_some_and(|found| found.name() == function.name())
    };
    let found: Vec<_> = exec_functions(rt).filter(is_named).collect();
    let targets = found.iter().flat_map(|(class, function)| {
        match function.flags().contains(FunctionFlags::STATIC) {
            true => vec![class.default_object()],
            false => rt.objects_of(class.id()).collect(),
        }
    });
    let class = found.first()?.0.name();
    Some(match &targets.collect::<Vec<_>>()[..] {
        &[target] => Ok(target),
        [] => Err(error!(NotFound, "`{name}` runs on a `{class}`, and there is none")),
        several => Err(error!(
            NotFound,
            "`{name}` could run on {}: write `call OBJECT {name}`",
            some_paths(rt, several)
        )),
    })
}
