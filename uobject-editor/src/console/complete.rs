//! What the word that is being typed could become.

use super::commands::{COMMANDS, Parameter};
use super::{lookup, words};
use uobject_core::extension::ObjectView;
use uobject_core::reflect::{Field, Kind, ValueRef, View};
use uobject_core::{Obj, Runtime};

const MOST_CANDIDATES: usize = 1000;

type Candidates<'a> = Box<dyn Iterator<Item = String> + 'a>;

pub(super) fn complete(rt: &Runtime, line: &str) -> (usize, Vec<String>) {
    let typed = words::all(line).pop().filter(|last| line.ends_with(last)).unwrap_or_default();
    let before = &line[..line.len() - typed.len()];
    let fits = |candidate: &String| {
        candidate.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed))
            && !candidate.contains(char::is_control)
    };
    let mut found: Vec<_> = candidates(rt, before, typed)
        .into_iter()
        .flatten()
        .filter(fits)
        .take(MOST_CANDIDATES)
        .collect();
    found.sort();
    found.dedup();
    (before.len(), found)
}

fn first_words(rt: &Runtime) -> Candidates<'_> {
    let commands = COMMANDS.iter().map(|command| words::first(command.name).0.to_owned());
    Box::new(commands.chain(lookup::exec_functions(rt).map(|exec| exec.1.name().to_string())))
}

fn candidates<'a>(rt: &'a Runtime, before: &'a str, typed: &'a str) -> Option<Candidates<'a>> {
    let Some((command, rest)) =
        COMMANDS.iter().find_map(|command| Some((command, command.strip_from(before)?)))
    else {
        let second_words = COMMANDS.iter().filter_map(|command| command.name.split_once(' '));
        return Some(match before.trim() {
            "" => first_words(rt),
            family => Box::new(
                second_words
                    .filter(move |name| name.0.eq_ignore_ascii_case(family))
                    .map(|name| name.1.into()),
            ),
        });
    };
    let given = words::all(rest);
    let object = || lookup::object_in_memory(rt, given[0]).ok();
    let classes = || rt.classes().map(|class| class.name().to_string());
    Some(match command.parameters.get(given.len())? {
        Parameter::Object | Parameter::Package
            if typed.starts_with('/') || typed.is_empty() && command.name == "save" =>
        {
            paths(rt, typed)?
        }
        Parameter::Object => Box::new(
            classes().chain(lookup::instances(rt).map(|object| rt.view(object).name().to_string())),
        ),
        Parameter::Class => Box::new(classes()),
        Parameter::Command => first_words(rt),
        Parameter::Property => properties(rt, object()?, typed)?,
        Parameter::Function => Box::new(
            rt.class_of(object()?)
                .ok()?
                .functions()
                .iter()
                .map(|function| function.name().to_string()),
        ),
        Parameter::Value => values(rt, rt.property(object()?, given[1]).ok()?, typed)?,
        Parameter::Package | Parameter::Arguments => return None,
    })
}

/// One part of a path at a time.
fn paths<'a>(rt: &'a Runtime, typed: &str) -> Option<Candidates<'a>> {
    Some(match typed.rfind(['.', ':']) {
        Some(end) => {
            Box::new(rt.view(rt.find_path(&typed[..end]).ok()?).inners().map(ObjectView::path))
        }
        None => Box::new(rt.packages().map(ObjectView::path)),
    })
}

fn properties<'a>(rt: &'a Runtime, object: Obj, typed: &'a str) -> Option<Candidates<'a>> {
    fn members<'a>(rt: &'a Runtime, value: ValueRef<'a>) -> Option<&'a [Field]> {
        match value.view() {
            View::Object(target) => Some(rt.class_of(target?).ok()?.properties()),
            View::Option(inner) => members(rt, inner?),
            View::Instanced(inner) => members(rt, inner.value()?),
            _ => Some(value.member_fields()),
        }
    }
    let (start, fields) = match typed.rfind('.') {
        Some(dot) => (&typed[..=dot], members(rt, rt.property(object, &typed[..dot]).ok()?)?),
        None => ("", rt.class_of(object).ok()?.properties()),
    };
    Some(Box::new(fields.iter().map(move |field| format!("{start}{}", field.name()))))
}

fn values<'a>(rt: &'a Runtime, value: ValueRef<'a>, typed: &str) -> Option<Candidates<'a>> {
    Some(match (value.view(), value.unboxed().ty().kind()) {
        (View::Bool(_), _) => Box::new(["True", "False"].map(String::from).into_iter()),
        (_, Kind::Enum(ty)) => {
            Box::new(ty.variants().iter().map(|variant| variant.name().to_string()))
        }
        (View::Object(_) | View::SoftPath(_), _) => {
            Box::new(paths(rt, typed)?.chain(["None".into()]))
        }
        _ => return None,
    })
}
