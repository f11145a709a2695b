//! Checks a Blueprint against its parent, and makes it a class.

use crate::access::{may_override, readable};
use crate::frame::{self, Code};
use crate::specifiers::{self, Declared, Specifiers};
use crate::syntax::{self, Blueprint, Head, body_name};
use crate::{builtins, convert, engine, hooks, types};
use std::path::Path;
use std::sync::Arc;
use uobject_core::reflect::{Field, Kind, Meta, Metadata, ReferenceKind, Type};
use uobject_core::support::{check_function, check_property};
use uobject_core::{
    Call, Class, ClassBuilder, ClassFlags, ClassId, Error, Function, FunctionFlags, PropertyFlags,
    Result, Runtime, bail, error,
};

use uobject_serialize::support::Source;

/// Runs a check of one declaration, whose line any error gets.
fn at<T>(head: &Head, check: impl FnOnce() -> Result<T>) -> Result<T> {
    check().map_err(|error| error.at_line(head.line))
}

pub(crate) fn load_blueprintable(rt: &mut Runtime, name: &str) -> Result<ClassId> {
    let class = rt.load_class(name)?;
    if !rt[class].flags().contains(ClassFlags::BLUEPRINTABLE) {
        bail!(InvalidOperation, "`{}` is not `blueprintable`", rt[class].path());
    }
    Ok(class)
}

/// A class that a declaration names. A mistake in that one's own file keeps its place.
fn class_at(rt: &mut Runtime, head: &Head, name: &str, file: &Path) -> Result<ClassId> {
    load_blueprintable(rt, name).map_err(|error| match error.line() {
        Some(_) => error,
        None => {
            let own = Error::new(error.kind(), error.message()).in_file(file).at_line(head.line);
            error.suggestion().into_iter().fold(own, Error::with_suggestion)
        }
    })
}

/// Defines or redefines the class of `package`. The caller rolls back.
pub(crate) fn define(
    rt: &mut Runtime,
    package: &str,
    source: &Source,
    blueprint: &Blueprint,
) -> Result<(ClassId, Arc<Code>)> {
    let (path, file) = (types::class_path(package), &source.file);
    let parent = class_at(rt, &blueprint.parent, &blueprint.parent.name, file)?;
    if let Some(own) =
        rt[parent].chain().iter().position(|&class| *rt[class].path() == path.as_str())
    {
        let subclasses =
            rt[parent].chain()[own..].iter().rev().map(|&class| rt[class].path().as_str());
        let circle = subclasses.fold(path.clone(), |circle, next| format!("{circle} -> {next}"));
        return Err(error!(InvalidOperation, "Blueprints cannot derive from each other: {circle}")
            .at_line(blueprint.parent.line));
    }
    let former_names = uobject_serialize::support::former_names_of_source(rt, package);
    let former_paths = former_names.iter().flat_map(|it| [it.to_string(), types::class_path(it)]);
    let aliases = [package, package.rsplit('/').next().unwrap_or(package)].map(String::from);
    let aliases = aliases.into_iter().chain(former_paths).map(|alias| Meta::Alias(alias.into()));
    let meta = at(&blueprint.parent, || specifiers::read(&blueprint.parent, Declared::Class))?.meta;
    let mut builder = meta.into_iter().chain(aliases).fold(
        ClassBuilder::new(&path, parent).flags(ClassFlags::BLUEPRINTABLE),
        ClassBuilder::meta,
    );

    let mut inherited = vec![parent];
    for head in &blueprint.interfaces {
        let interface = class_at(rt, head, &head.name, file)?;
        if !rt[interface].flags().contains(ClassFlags::INTERFACE) {
            return Err(
                error!(WrongClass, "`{}` is not an interface", head.name).at_line(head.line)
            );
        }
        builder = builder.interface(interface);
        inherited.push(interface);
    }
    require_distinct_names(&rt[parent], blueprint)?;
    require_reachable_functions(blueprint)?;
    for (head, ty, literal) in &blueprint.variables {
        builder = builder.property(at(head, || variable(rt, head, ty, literal.is_some()))?);
        builder = literal
            .iter()
            .fold(builder, |builder, literal| builder.default_text(&head.name, literal));
    }
    let mut components = Vec::new();
    for (head, class) in &blueprint.components {
        let component = class_at(rt, head, class, file)?;
        if rt[component].derives_from(&rt[rt.class::<uobject_world::Actor>()]) {
            return Err(error!(
                WrongClass,
                "`{class}` is an actor, so it cannot be a component: spawn it"
            )
            .at_line(head.line));
        }
        builder = builder.subobject(&head.name, component);
        for meta in at(head, || specifiers::read(head, Declared::Class))?.meta {
            match meta {
                Meta::Alias(alias) => builder = builder.subobject_alias(&head.name, alias),
                Meta::Tooltip(_) => {}
                _ => {
                    return Err(error!(Syntax, "a component takes only `alias`").at_line(head.line));
                }
            }
        }
        components.push((head.name.as_str(), component));
    }
    for (head, literal) in &blueprint.defaults {
        at(head, || require_settable(rt, parent, &components, &head.name))?;
        builder = builder.default_text(&head.name, literal);
    }

    let code = Arc::new(engine::compile(rt, &path, file, blueprint)?);
    for own in blueprint.functions.iter().filter(|function| !function.is_private) {
        builder = at(&own.head, || match hooks::find(rt, parent, &own.head.name) {
            Some(_) if own.head.specifiers.is_some() => bail!(Syntax, "a hook takes no specifiers"),
            Some(hook) => hook.check(own).map(|hook| builder.hook(hook)),
            None => require_no_misspelt_hook(rt, &inherited, own, blueprint)
                .and_then(|()| function(rt, &inherited, own, &code))
                .map(|function| builder.function(function)),
        })?;
    }

    let exists = rt.find_class(&path).is_ok_and(|class| *rt[class].path() == path.as_str());
    let defined = if exists { rt.redefine_class(builder) } else { rt.define_class(builder) };
    let class = defined.map_err(|error| {
        let line = line_of(&error, blueprint);
        error.at_line(line)
    })?;
    blueprint
        .functions
        .iter()
        .try_for_each(|function| require_members(rt, &rt[class], function))?;
    let defined = &rt[class];
    for (head, ..) in &blueprint.variables {
        let field = &defined.properties()[defined.require_property(&head.name)?];
        at(head, || {
            require_named_functions(defined, field.metadata(), std::slice::from_ref(field))
        })?;
    }
    for head in
        blueprint.functions.iter().map(|own| &own.head).filter(|head| head.specifiers.is_some())
    {
        let own = crate::access::callable(defined, &head.name)?;
        at(head, || require_named_functions(defined, own.metadata(), own.parameters()))?;
    }
    Ok((class, code))
}

/// Whether each `default` of a class that is defined already still names something that it may set.
pub(crate) fn check_defaults(rt: &mut Runtime, file: &Path, blueprint: &Blueprint) -> Result<()> {
    let parent = class_at(rt, &blueprint.parent, &blueprint.parent.name, file)?;
    let components = blueprint
        .components
        .iter()
        .map(|(head, class)| Ok((head.name.as_str(), class_at(rt, head, class, file)?)));
    let components = components.collect::<Result<Vec<_>>>()?;
    blueprint.defaults.iter().try_for_each(|(head, _)| {
        at(head, || require_settable(rt, parent, &components, &head.name))
    })
}

/// The line of the default that an error is about, or else that of the parent.
fn line_of(error: &Error, blueprint: &Blueprint) -> usize {
    let variables = blueprint.variables.iter().map(|variable| &variable.0);
    let heads = variables.chain(blueprint.defaults.iter().map(|default| &default.0));
    let is_about = |head: &&Head| {
        let rest = error.property().and_then(|path| path.strip_prefix(&head.name));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    heads.filter(is_about).max_by_key(|head| head.name.len()).unwrap_or(&blueprint.parent).line
}

fn require_distinct_names(parent: &Class, blueprint: &Blueprint) -> Result<()> {
    let variables = blueprint.variables.iter().map(|variable| &variable.0);
    let properties: Vec<_> =
        variables.chain(blueprint.components.iter().map(|component| &component.0)).collect();
    if let Some(head) = properties.iter().find(|head| parent.find_property(&head.name).is_some()) {
        let advice = format!("choose another name, or write `default {} = …;`", head.name);
        return Err(error!(NameTaken, "`{}` has `{}` already: {advice}", parent.name(), head.name)
            .at_line(head.line));
    }
    let functions = blueprint.functions.iter().map(|function| &function.head).collect();
    for heads in
        [properties, functions, blueprint.defaults.iter().map(|default| &default.0).collect()]
    {
        let mut seen = foldhash::HashSet::default();
        if let Some(second) =
            heads.into_iter().find(|head| !seen.insert(head.name.to_ascii_lowercase()))
        {
            return Err(error!(NameTaken, "`{}` is given twice", second.name).at_line(second.line));
        }
    }
    Ok(())
}

/// A function that has specifiers, or that the file mentions, is meant as it is.
fn require_no_misspelt_hook(
    rt: &Runtime,
    inherited: &[ClassId],
    own: &syntax::Function,
    blueprint: &Blueprint,
) -> Result<()> {
    let name = &own.head.name;
    let is_meant = own.head.specifiers.is_some()
        || inherited.iter().any(|&it| rt[it].find_function(name).is_some())
        || blueprint.functions.iter().any(|it| {
            it.body.split(|it: char| !it.is_alphanumeric() && it != '_').any(|word| word == name)
        });
    hooks::near_miss(rt, inherited[0], own).filter(|_| !is_meant).map_or(Ok(()), |hook| {
        Err(error!(UnknownFunction, "`{name}` is no hook, and would never run: rename it")
            .with_suggestion(hook))
    })
}

/// Rhai would run something else for these, without a word.
fn require_reachable_functions(blueprint: &Blueprint) -> Result<()> {
    let calls = || {
        blueprint
            .functions
            .iter()
            .flat_map(|function| &function.members)
            .filter(|member| member.is_call)
    };
    for syntax::Function { head: Head { name, line, .. }, is_private, .. } in &blueprint.functions {
        if matches!(name.as_str(), "call" | "type_of" | "curry" | "is_shared") {
            return Err(
                error!(NameTaken, "`{name}` is Rhai's own: choose another name").at_line(*line)
            );
        }
        if let Some(call) = calls().find(|call| *is_private && call.name == *name) {
            let advice = format!("write `{name}(this)` and give it a parameter, or rename it");
            return Err(error!(
                NameTaken,
                "`{name}` is a private function, which has no object: {advice}"
            )
            .at_line(call.line));
        }
    }
    Ok(())
}

fn variable(
    rt: &mut Runtime,
    head: &Head,
    ty: &syntax::TypeName,
    has_default: bool,
) -> Result<Field> {
    let (ty, Specifiers { property: flags, meta, .. }) =
        (types::resolve(rt, ty)?, specifiers::read(head, Declared::Variable)?);
    if has_default && types::holds_delegates(&ty) {
        bail!(InvalidOperation, "a delegate has no default: bind it in a hook");
    }
    // A variable's object may be destroyed, so it can always be empty.
    let is_bare = matches!(ty.kind(), Kind::Reference(reference) if reference.kind() == ReferenceKind::Element);
    let field =
        Field::new(&head.name, if is_bare { Type::new_option(ty) } else { ty }).with_flags(flags);
    let field = meta.into_iter().fold(field, Field::with_meta);
    check_property(&field).map(|()| field)
}

/// A default may set what an editor or a script could, through subobjects that either can see.
fn require_settable(
    rt: &Runtime,
    parent: ClassId,
    components: &[(&str, ClassId)],
    path: &str,
) -> Result<()> {
    let mut names = path.split('.').map(|part| part.split('[').next().unwrap_or(part)).peekable();
    let own = names.peek().and_then(|first| {
        components.iter().find(|component| component.0.eq_ignore_ascii_case(first))
    });
    let mut object = own
        .inspect(|_| _ = names.next())
        .map_or(rt[parent].default_object(), |component| rt[component.1].default_object());
    while let Some(name) = names.next() {
        let class = rt.class_of(object)?;
        let field = &class.properties()[class.require_property(name)?];
        let target = rt.get_value(object, name).ok().filter(|_| names.peek().is_some());
        let needed = match target {
            Some(uobject_core::Value::Object(Some(target))) => {
                object = target;
                PropertyFlags::BLUEPRINT_READ | PropertyFlags::VISIBLE_DEFAULTS
            }
            // Any further object would be reached past these checks.
            _ if names.peek().is_some() && field.ty().holds_handles() && path.contains('[') => {
                PropertyFlags::empty()
            }
            _ => {
                names.by_ref().for_each(drop);
                PropertyFlags::BLUEPRINT_WRITE | PropertyFlags::EDIT_DEFAULTS
            }
        };
        if !field.flags().intersects(needed) || types::holds_delegates(field.ty()) {
            let rule = "a default is for a property that is `blueprint_read_write` or editable, and no delegate";
            bail!(InvalidOperation, "`{}.{}` cannot be set: {rule}", class.name(), field.name());
        }
    }
    Ok(())
}

fn function(
    rt: &mut Runtime,
    inherited: &[ClassId],
    own: &syntax::Function,
    code: &Arc<Code>,
) -> Result<Function> {
    const MOST_PARAMETERS: usize = 8;
    let name = &own.head.name;
    if own.parameters.len() > MOST_PARAMETERS {
        bail!(LimitExceeded, "`{name}` has more than {MOST_PARAMETERS} parameters: pass a struct");
    }
    let resolve = |rt: &mut Runtime, ty: &Option<syntax::TypeName>| {
        ty.as_ref().map(|ty| types::resolve(rt, ty)).transpose()
    };
    let stated = own
        .parameters
        .iter()
        .map(|parameter| resolve(rt, &parameter.1))
        .collect::<Result<Vec<_>>>()?;
    let output = resolve(rt, &own.output)?;
    let overridden =
        inherited.iter().find_map(|&class| Some((&rt[class], rt[class].find_function(name)?)));
    if let Some((class, theirs)) = overridden {
        if own.head.specifiers.is_some() {
            bail!(Syntax, "an override has the specifiers of `{theirs}`, and takes no others");
        }
        if !may_override(rt, class, theirs) {
            bail!(
                InvalidOperation,
                "`{}` has `{theirs}`, which is not both `overridable` and `blueprint_callable`",
                class.name()
            );
        }
        let parameters: Vec<_> =
            theirs.parameters().iter().map(|field| field.ty().clone()).collect();
        let given = stated
            .iter()
            .zip(&parameters)
            .map(|(stated, theirs)| stated.as_ref().unwrap_or(theirs));
        if stated.len() != parameters.len()
            || !theirs.has_signature(given, output.as_ref().unwrap_or(theirs.output()))
        {
            bail!(
                TypeMismatch,
                "this does not have the signature of `{theirs}`, which it overrides"
            );
        }
        return Ok(Function::overriding(
            theirs.name(),
            body(code, own, parameters, theirs.output().clone()),
        ));
    }

    let Some(parameters) = stated.into_iter().collect::<Option<Vec<_>>>() else {
        let known = inherited
            .iter()
            .flat_map(|&class| rt[class].functions())
            .map(|function| function.name().as_str());
        let error = error!(
            Syntax,
            "`{name}` overrides nothing, so its parameters need types, or write `private fn`"
        );
        return Err(error.suggest(name, known.chain(hooks::names(rt, inherited[0]))));
    };
    let output = output.unwrap_or(Type::of::<()>());
    let Specifiers { function: flags, meta, .. } = specifiers::read(&own.head, Declared::Function)?;
    let function = Function::new(name, body(code, own, parameters.clone(), output.clone()))
        .with_flags(flags | FunctionFlags::OVERRIDABLE | FunctionFlags::BLUEPRINT_CALLABLE)
        .with_output(output);
    let fields = own.parameters.iter().zip(parameters).map(|((name, _), ty)| Field::new(name, ty));
    let function =
        meta.into_iter().fold(fields.fold(function, Function::with_parameter), Function::with_meta);
    check_function(&function).map(|()| function)
}

fn body(
    code: &Arc<Code>,
    own: &syntax::Function,
    parameters: Vec<Type>,
    output: Type,
) -> impl Fn(Call<'_>) -> Result<uobject_core::Value> + use<> {
    let (code, name, line) = (code.clone(), body_name(&own.head.name), own.head.line);
    move |mut call| {
        let in_file = |error: Error| error.in_file(&code.file).at_line(line);
        crate::texts::forget_between_runs();
        let arguments = call
            .arguments()
            .iter()
            .zip(&parameters)
            .map(|(value, ty)| convert::to_script(call.rt(), value, ty));
        let arguments = arguments.collect::<Result<_>>().map_err(in_file)?;
        let object = call.object();
        let result = frame::run(call.rt_mut(), &code, &name, object, arguments)?;
        // The last statement of a function without a result may have any value.
        if output.is::<()>() {
            return Ok(().into());
        }
        let value = convert::from_script(call.rt(), &result, &output)
            .and_then(|value| call.rt().converted(&output, &value));
        value.map_err(|error| in_file(error.while_doing("the result")))
    }
}

/// Each function that a declaration names must be open to scripts, and take the declaration's `values`.
fn require_named_functions(class: &Class, metadata: Metadata<'_>, values: &[Field]) -> Result<()> {
    for meta in metadata.iter() {
        let (name, parameters, output) = match meta {
            Meta::ReplicatedUsing(name) => (name, values, Type::of::<()>()),
            Meta::ReplicatedIf(name) => (name, &[][..], Type::of::<bool>()),
            Meta::Validate(name) => (name, values, Type::of::<bool>()),
            _ => continue,
        };
        if !crate::access::callable(class, name)?
            .has_signature(parameters.iter().map(Field::ty), &output)
        {
            let is_old = matches!(meta, Meta::ReplicatedUsing(_));
            let parameters = parameters.iter().map(|field| {
                format!("{}: {}", if is_old { "old" } else { field.name() }, field.ty())
            });
            bail!(
                TypeMismatch,
                "write `fn {name}({}) -> {output}`",
                parameters.collect::<Vec<_>>().join(", ")
            );
        }
    }
    Ok(())
}

/// Finds a misspelt `this.name` before it is reached.
fn require_members(rt: &Runtime, class: &Class, function: &syntax::Function) -> Result<()> {
    // In a private function or a closure, `this` can be anything.
    if function.is_private || function.body.contains("(|") {
        return Ok(());
    }
    for pair in function
        .members
        .windows(2)
        .filter(|pair| pair[0].is_of_this && pair[0].name == "parent" && pair[1].is_call)
    {
        let mut above = class.parent().into_iter().chain(class.interfaces().iter().copied());
        if pair[0].line == pair[1].line
            && class.find_function(&pair[1].name).is_some()
            && !above.any(|above| rt[above].find_function(&pair[1].name).is_some())
        {
            return Err(error!(UnknownFunction, "no parent has a function `{}`", pair[1].name)
                .at_line(pair[1].line));
        }
    }
    for member in function.members.iter().filter(|member| member.is_of_this) {
        let found = match member.is_call {
            true if builtins::is_method(&member.name) => Ok(()),
            true => crate::access::callable(class, &member.name).map(drop),
            false => readable(class, &member.name).map(drop),
        };
        found.map_err(|error| error.at_line(member.line))?;
    }
    Ok(())
}
