//! What each command does.

use super::{lookup, words};
use crate::RuntimeEditor;
use crate::saving::Work;
use uobject_core::reflect::OwnedValue;
use uobject_core::{Obj, Result, Runtime, bail, error};
use uobject_gc::{Link, RuntimeGc};

/// Rows past these are only counted.
const MOST_ROWS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Parameter {
    Object,
    Property,
    Function,
    /// All the rest of the line.
    Value,
    /// The ones from here on may be left out.
    Arguments,
    Class,
    Package,
    Command,
}

pub(super) struct Command {
    pub(super) name: &'static str,
    pub(super) parameters: &'static [Parameter],
    help: &'static str,
    run: fn(&mut Runtime, &[&str]) -> Result<String>,
}

pub(super) const COMMANDS: &[Command] = {
    use Parameter::*;
    const fn command(
        name: &'static str,
        parameters: &'static [Parameter],
        help: &'static str,
        run: fn(&mut Runtime, &[&str]) -> Result<String>,
    ) -> self::Command {
        self::Command { name, parameters, help, run }
    }
    &[
        command(
            "obj list",
            &[Class],
            "Counts each class's objects and their memory, or lists those of one",
            list,
        ),
        command(
            "obj dump",
            &[Object],
            "Shows an object's properties, with * before those that it overrides",
            |rt, words| lookup::object(rt, words[0]).and_then(|object| rt.dump(object)),
        ),
        command(
            "obj refs",
            &[Object],
            "Shows what keeps an object alive, and what refers to it",
            references,
        ),
        command("obj gc", &[], "Collects garbage", |rt, _| {
            rt.collect_garbage().map(|report| report.to_string())
        }),
        command("stat gc", &[], "Shows the collector's state and its last cycle", statistics),
        command("get", &[Object, Property], "Shows a value", |rt, words| {
            lookup::object(rt, words[0]).and_then(|object| rt.export_text(object, words[1]))
        }),
        command(
            "set",
            &[Object, Property, Value],
            "Edits a value. A class stands for its defaults",
            set,
        ),
        command("call", &[Object, Function, Arguments], "Calls a function", |rt, words| {
            lookup::object(rt, words[0])
                .and_then(|object| call(rt, object, words[1], words.get(2).unwrap_or(&"")))
        }),
        command("save", &[Package], "Saves a package, or all that is unsaved", save),
        command("undo", &[], "Undoes the last step", |rt, _| {
            Ok(rt.undo()?.map_or("nothing to undo".into(), |label| format!("undone: {label}")))
        }),
        command("redo", &[], "Does the last undone step again", |rt, _| {
            Ok(rt.redo()?.map_or("nothing to redo".into(), |label| format!("redone: {label}")))
        }),
        command("help", &[Command], "Lists the commands and the `exec` functions", help),
    ]
};

impl Parameter {
    fn usage(self) -> &'static str {
        match self {
            Self::Object => " OBJECT",
            Self::Property => " PROPERTY",
            Self::Function => " FUNCTION",
            Self::Value => " VALUE",
            Self::Arguments => " [ARGUMENT...]",
            Self::Class => " [CLASS]",
            Self::Package => " [PACKAGE]",
            Self::Command => " [COMMAND]",
        }
    }
}

impl Command {
    fn usage(&self) -> String {
        std::iter::once(self.name)
            .chain(self.parameters.iter().map(|parameter| parameter.usage()))
            .collect()
    }

    /// What follows its name, if the line starts with that.
    pub(super) fn strip_from<'a>(&self, line: &'a str) -> Option<&'a str> {
        self.name.split(' ').try_fold(line, |rest, own| {
            Some(words::first(rest))
                .filter(|(word, _)| word.eq_ignore_ascii_case(own))
                .map(|split| split.1)
        })
    }

    fn arguments<'a>(&self, mut rest: &'a str) -> Result<Vec<&'a str>> {
        let mut arguments = Vec::new();
        for parameter in self.parameters {
            let word;
            (word, rest) = match parameter {
                Parameter::Value | Parameter::Arguments | Parameter::Command => (rest, ""),
                _ => words::first(rest),
            };
            match word {
                "" if parameter.usage().contains('[') => {}
                "" => bail!(
                    Syntax,
                    "{} is missing: write `{}`",
                    parameter.usage().trim(),
                    self.usage()
                ),
                _ => arguments.push(word),
            }
        }
        if !rest.is_empty() {
            bail!(Syntax, "unexpected `{rest}`: write `{}`", self.usage());
        }
        Ok(arguments)
    }
}

pub(super) fn run(rt: &mut Runtime, line: &str) -> Result<String> {
    if let Some((command, rest)) =
        COMMANDS.iter().find_map(|command| Some((command, command.strip_from(line)?)))
    {
        return (command.run)(rt, &command.arguments(rest)?);
    }
    let (name, rest) = words::first(line);
    match lookup::exec_target(rt, name) {
        _ if name.is_empty() => Ok(String::new()),
        Some(target) => call(rt, target?, name, rest),
        None => {
            let is_family = COMMANDS.iter().any(|command| {
                command.name.split_once(' ').is_some_and(|name_| name_.0.eq_ignore_ascii_case(name))
            });
            let given =
                if is_family { format!("{name} {}", words::first(rest).0) } else { name.into() };
            let known = COMMANDS
                .iter()
                .map(|command| command.name)
                .chain(lookup::exec_functions(rt).map(|exec| exec.1.name().as_str()));
            Err(error!(Syntax, "`{}` is not a command that `help` lists", given.trim())
                .suggest(&given, known))
        }
    }
}

fn capped(mut rows: impl Iterator<Item = String>) -> String {
    let mut lines: Vec<_> = rows.by_ref().take(MOST_ROWS).collect();
    lines.extend(
        Some(rows.count()).filter(|&more| more > 0).map(|more| format!("… and {more} more")),
    );
    lines.join("\n")
}

fn list(rt: &mut Runtime, words: &[&str]) -> Result<String> {
    if let [class] = words {
        let class = rt.find_class(class.split_once('=').map_or(class, |(_, class)| class))?;
        let rows = rt
            .objects_of(class)
            .map(|object| format!("{} {}", rt.view(object).class().name(), rt.view(object).path()));
        return Ok(Some(capped(rows))
            .filter(|rows| !rows.is_empty())
            .unwrap_or_else(|| format!("there is no `{}`", rt[class].name())));
    }
    let classes = rt.memory_by_class();
    let (count, bytes) = classes
        .iter()
        .fold((0, 0), |all, class| (all.0 + class.count, all.1 + class.bytes.total()));
    let row = |name: &str, count: &dyn std::fmt::Display, bytes: &dyn std::fmt::Display| {
        format!("{count:>9} {bytes:>12}  {name}")
    };
    // Every class has its default object.
    let rows = classes
        .iter()
        .filter(|class| class.count > 1)
        .map(|class| row(rt[class.class].name(), &class.count, &class.bytes.total()));
    Ok([
        row("class", &"objects", &"bytes"),
        capped(rows),
        row("in all, with default objects", &count, &bytes),
    ]
    .join("\n"))
}

fn references(rt: &mut Runtime, words: &[&str]) -> Result<String> {
    let object = lookup::object(rt, words[0])?;
    let chain = rt
        .reference_chain(object)?
        .map_or("nothing keeps it alive".into(), |chain| chain.to_string());
    let mut referencers = rt.referencers(object)?;
    referencers.retain(|reference| reference.link != Link::Outer);
    let rows = referencers
        .iter()
        .map(|reference| format!("  {}  {}", rt.view(reference.from).path(), reference.link));
    Ok(if referencers.is_empty() {
        format!("{chain}\nnothing refers to it")
    } else {
        format!("{chain}\nreferred to by\n{}", capped(rows))
    })
}

fn statistics(rt: &mut Runtime, _: &[&str]) -> Result<String> {
    let last = rt
        .last_collection()
        .map_or("no cycle has ended yet".into(), |report| format!("the last cycle:\n{report}"));
    Ok(format!(
        "{:?}, {} objects, {} KiB reserved\n{last}",
        rt.gc_phase(),
        rt.object_count(),
        rt.reserved_bytes() / 1024
    ))
}

fn set(rt: &mut Runtime, words: &[&str]) -> Result<String> {
    let object = lookup::object(rt, words[0])?;
    rt.apply_edit_text(object, words[1], words[2])?;
    Ok(rt
        .export_text(object, words[1])
        .map(|value| format!("{} = {value}", words[1]))
        .unwrap_or_default())
}

fn call(rt: &mut Runtime, object: Obj, name: &str, arguments: &str) -> Result<String> {
    let function = rt.require_function(rt.class_of(object)?, name)?.clone();
    let mut given = words::all(arguments);
    // A last argument that is text needs no quotes.
    if let Some(last) = function.parameters().len().checked_sub(1)
        && given.len() > last + 1
        && function.parameters()[last].ty().is::<String>()
    {
        given.truncate(last);
        given.push((0..last).fold(arguments, |rest, _| words::first(rest).1));
    }
    if given.len() != function.parameters().len() {
        bail!(
            TypeMismatch,
            "`{function}` takes {} arguments, not {}",
            function.parameters().len(),
            given.len()
        );
    }
    let mut values = Vec::new();
    for (parameter, word) in function.parameters().iter().zip(given) {
        let mut value = OwnedValue::default_of(parameter.ty());
        let is_name = parameter.ty().holds_handles()
            && !word.starts_with(['/', '('])
            && !word.eq_ignore_ascii_case("None");
        let literal =
            if is_name { rt.path_name(lookup::object_in_memory(rt, word)?)? } else { word.into() };
        rt.import_literal(value.as_mut(), &literal).map_err(|error| {
            error.while_doing(format_args!("the argument `{}`", parameter.name()))
        })?;
        values.push(value.as_ref().to_value());
    }
    let output = rt.transaction(&format!("Call {}", function.name()), |rt| {
        rt.call_by_name(object, name, &values)
    })?;
    Ok(if function.output().is::<()>() { String::new() } else { rt.to_literal(&output) })
}

fn save(rt: &mut Runtime, words: &[&str]) -> Result<String> {
    let saved = match words {
        [name] => vec![Work::Package(rt.package(lookup::object_in_memory(rt, name)?)?).save(rt)?],
        _ => rt.save_all()?,
    };
    Ok(if saved.is_empty() {
        "nothing is unsaved".into()
    } else {
        format!("saved {}", saved.join(", "))
    })
}

fn help(rt: &mut Runtime, words: &[&str]) -> Result<String> {
    let execs = lookup::exec_functions(rt).map(|(_, function)| {
        (
            function.to_string(),
            function.metadata().tooltip().unwrap_or_default().lines().next().unwrap_or_default(),
        )
    });
    let mut rows: Vec<_> =
        COMMANDS.iter().map(|command| (command.usage(), command.help)).chain(execs).collect();
    if let [wanted] = words {
        rows.retain(|row| row.0.to_lowercase().starts_with(&wanted.to_lowercase()));
    }
    let Some(width) = rows.iter().map(|row| row.0.chars().count()).max() else {
        bail!(NotFound, "no command starts with `{}`", words[0])
    };
    Ok(capped(rows.iter().map(|(usage, help)| format!("{usage:width$}  {help}").trim_end().into())))
}
