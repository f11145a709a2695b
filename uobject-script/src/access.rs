//! A script's way to properties, functions and delegates, and the rules of what it may reach.

use crate::builtins;
use crate::convert::{Handle, from_script, to_script};
use crate::frame::with_runtime;
use rhai::{Dynamic, Engine, NativeCallContext, Position};
use smallvec::SmallVec;
use std::any::TypeId;
use std::cell::RefCell;
use uobject_core::reflect::{Field, Type, View, ViewMut};
use uobject_core::{
    Class, ClassFlags, Function, FunctionFlags, Name, Obj, PropertyFlags, Result, Runtime, Value,
    bail, error,
};

const MOST_ARGUMENTS: usize = 8;

/// A dynamic delegate of an object.
#[derive(Clone)]
pub(crate) struct DelegateRef(Obj, Name);

/// An object, with its functions as this Blueprint inherits them.
#[derive(Clone)]
pub(crate) struct Parent(pub(crate) Obj);

/// A property that is unknown to scripts is unknown to the error's suggestion too.
#[inline]
pub(crate) fn readable<'a>(class: &'a Class, name: &str) -> Result<(usize, &'a Field)> {
    let is_marked = |field: &Field| field.flags().contains(PropertyFlags::BLUEPRINT_READ);
    match class.find_property(name).map(|position| (position, &class.properties()[position])) {
        Some(found) if is_marked(found.1) => Ok(found),
        Some(_) => bail!(
            UnknownProperty,
            "`{}.{name}` is neither `blueprint_read_only` nor `blueprint_read_write`",
            class.name()
        ),
        None => {
            let known = class.properties().iter().filter(|field| is_marked(field)).map(Field::name);
            Err(error!(UnknownProperty, "`{}` has no property `{name}`", class.name())
                .suggest(name, known))
        }
    }
}

fn require_writable(class: &Class, field: &Field) -> Result<()> {
    if !field.flags().contains(PropertyFlags::BLUEPRINT_WRITE) {
        bail!(InvalidOperation, "`{}.{}` is `blueprint_read_only`", class.name(), field.name());
    }
    Ok(())
}

pub(crate) fn is_callable(function: &Function) -> bool {
    function.flags().contains(FunctionFlags::BLUEPRINT_CALLABLE)
}

#[inline]
pub(crate) fn callable<'a>(class: &'a Class, name: &str) -> Result<&'a Function> {
    match class.find_function(name) {
        Some(function) if is_callable(function) => Ok(function),
        Some(_) => bail!(UnknownFunction, "`{}.{name}` is not `blueprint_callable`", class.name()),
        None => {
            let known = class
                .functions()
                .iter()
                .filter(|function| is_callable(function))
                .map(|function| function.name().as_str());
            Err(error!(UnknownFunction, "`{}` has no function `{name}`", class.name())
                .suggest(name, known.chain(builtins::method_names())))
        }
    }
}

pub(crate) fn may_override(rt: &Runtime, class: &Class, function: &Function) -> bool {
    let mut interfaces = class.interfaces().iter().map(|&interface| &rt[interface]).chain([class]);
    let open = ClassFlags::INTERFACE | ClassFlags::BLUEPRINTABLE;
    function.flags().contains(FunctionFlags::OVERRIDABLE)
        && (is_callable(function)
            || interfaces.any(|interface| {
                interface.flags().contains(open)
                    && interface.find_function(function.name()).is_some()
            }))
}

/// The class of an object that a script may touch.
#[inline]
pub(crate) fn living(rt: &Runtime, object: Obj) -> Result<&Class> {
    if !rt.is_valid(object) {
        let what = rt.path_name(object).map_or("the object".into(), |path| format!("`{path}`"));
        bail!(StaleHandle, "{what} has been destroyed: test it with `is_valid`");
    }
    Ok(rt.view(object).class())
}

/// A change to a default object would reach every later instance, also those that Rust makes.
#[inline]
pub(crate) fn require_instance(rt: &Runtime, object: Obj) -> Result<()> {
    if rt.view(object).is_template() {
        bail!(
            InvalidOperation,
            "a script can only read `{}`, which holds a class's defaults",
            rt.view(object).path()
        );
    }
    Ok(())
}

/// After `this.target.die()`, Rhai writes what it read from `target` back, although `die` may have
/// changed that. So each read of a value with objects in it is kept, by its place in the file.
#[derive(Default)]
struct Reads {
    all: Vec<(Position, Obj, Value)>,
    /// Where those of the innermost run start.
    start: usize,
}

thread_local!(static READS: RefCell<Reads> = RefCell::default());

/// Gives what `forget_reads_from` needs at the end of the run.
pub(crate) fn begin_reads() -> usize {
    READS.with_borrow_mut(|reads| std::mem::replace(&mut reads.start, reads.all.len()))
}

pub(crate) fn forget_reads_from(outer_start: usize) {
    READS.with_borrow_mut(|reads| {
        reads.all.truncate(std::mem::replace(&mut reads.start, outer_start))
    });
}

fn take_read(position: Position) -> Option<(Position, Obj, Value)> {
    READS.with_borrow_mut(|Reads { all, start }| {
        Some(all.swap_remove(*start + all[*start..].iter().position(|read| read.0 == position)?))
    })
}

#[inline]
fn get(rt: &Runtime, object: Obj, name: &Name, position: Position) -> Result<Dynamic> {
    let (property, field) = readable(living(rt, object)?, name)?;
    let value = rt.view(object).value(property);
    match value.view() {
        View::F32(number) => return Ok(f64::from(number).into()),
        View::Bool(truth) => return Ok(truth.into()),
        _ if field.ty().delegate_parameters().is_some() => {
            return Ok(Dynamic::from(DelegateRef(object, name.clone())));
        }
        _ => {}
    }
    let shown = to_script(rt, value, field.ty()).map_err(|error| error.in_member(name))?;
    // What the script sees may be less than there is, such as of a text. Unchanged, it is not written.
    if !shown.is_int()
        && let Ok(as_seen) = from_script(rt, &shown, field.ty())
    {
        take_read(position);
        READS.with_borrow_mut(|reads| reads.all.push((position, object, as_seen)));
    }
    Ok(shown)
}

#[inline]
fn set(
    rt: &mut Runtime,
    object: Obj,
    name: &Name,
    new: &Dynamic,
    position: Position,
) -> Result<()> {
    if new
        .read_lock::<DelegateRef>()
        .is_some_and(|delegate| delegate.0 == object && delegate.1 == *name)
    {
        return Ok(());
    }
    let class = rt.class_of(object).or_else(|_| living(rt, object))?;
    let (property, field) = readable(class, name)?;
    if let Ok(number) = new.as_float()
        && field.ty().is::<f32>()
        && field.flags().contains(PropertyFlags::BLUEPRINT_WRITE)
        && rt.is_valid(object)
        && !rt.view(object).is_template()
        && (number as f32).is_finite()
    {
        if let ViewMut::F32(own) = rt.view_mut(object).value(property).view() {
            *own = number as f32;
        }
        return Ok(());
    }
    let value = from_script(rt, new, field.ty()).map_err(|error| error.in_member(name))?;
    if take_read(position).is_some_and(|(_, owner, read)| owner == object && read == value) {
        return Ok(());
    }
    let current = rt.view(object).value(property);
    let mut staged = current.to_owned();
    rt.assign_value(staged.as_mut(), &value).map_err(|error| error.in_member(name))?;
    living(rt, object)?;
    if staged.as_ref() != current {
        require_writable(class, field)?;
        require_instance(rt, object)?;
        crate::memory::add(staged.as_ref().heap_bytes() as i64 - current.heap_bytes() as i64)?;
        rt.view_mut(object).value(property).copy_from(staged.as_ref());
    }
    Ok(())
}

pub(crate) fn register_property(engine: &mut Engine, name: &str) {
    let [for_get, for_set] = [(); 2].map(|()| Name::new(name));
    engine.register_get(name, move |context: NativeCallContext<'_>, this: &mut Handle| {
        with_runtime(|rt| {
            get(rt, this.0, &for_get, context.call_position())
                .map_err(|error| rt.blame(this.0, error))
        })
    });
    engine.register_set(
        name,
        move |context: NativeCallContext<'_>, this: &mut Handle, new: Dynamic| {
            with_runtime(|rt| {
                set(rt, this.0, &for_set, &new, context.call_position())
                    .map_err(|error| rt.blame(this.0, error))
            })
        },
    );
}

/// A wrong count is left for the runtime to report, with the signature.
#[inline]
fn arguments<'a>(
    rt: &Runtime,
    given: &[&mut Dynamic],
    types: impl Iterator<Item = &'a Type>,
) -> Result<SmallVec<[Value; 4]>> {
    let (mut values, mut types) = (SmallVec::new(), types);
    for (position, argument) in given.iter().enumerate() {
        let value = types.next().map_or(Ok(().into()), |ty| from_script(rt, argument, ty));
        values.push(
            value.map_err(|error| error.while_doing(format_args!("argument {}", position + 1)))?,
        );
    }
    Ok(values)
}

#[inline]
fn call(rt: &mut Runtime, object: Obj, name: &str, given: &[&mut Dynamic]) -> Result<Dynamic> {
    let function = match living(rt, object).and_then(|class| callable(class, name)) {
        Ok(function) => function,
        Err(error) => return builtins::call_method(rt, object, name, given).unwrap_or(Err(error)),
    };
    if !function.flags().intersects(FunctionFlags::CONST | FunctionFlags::STATIC) {
        require_instance(rt, object)?;
    }
    let values = arguments(rt, given, function.parameters().iter().map(Field::ty));
    let values = values.map_err(|error| error.while_doing(format_args!("`{function}`")))?;
    let output = function.output().clone();
    let result = rt.call_by_name(object, name, &values)?;
    to_script(rt, &result, &output)
}

fn call_inherited(
    rt: &mut Runtime,
    blueprint: &str,
    object: Obj,
    name: &str,
    given: &[&mut Dynamic],
) -> Result<Dynamic> {
    let class = &rt[rt.find_class(blueprint)?];
    living(rt, object).and_then(|_| require_instance(rt, object))?;
    if !living(rt, object)?.derives_from(class) {
        bail!(WrongClass, "`parent()` is for objects of `{}`", class.name());
    }
    let function = class
        .find_function(name)
        .filter(|function| may_override(rt, class, function))
        .map_or_else(|| callable(class, name), Ok)?;
    let values = arguments(rt, given, function.parameters().iter().map(Field::ty))?;
    let output = function.output().clone();
    let class = class.id();
    let result = rt.try_view_mut(object)?.call_inherited(class, name, &values)?;
    to_script(rt, &result, &output)
}

fn use_delegate(
    rt: &mut Runtime,
    DelegateRef(sender, delegate): &DelegateRef,
    name: &str,
    given: &[&mut Dynamic],
) -> Result<Dynamic> {
    let (sender, class) = (*sender, living(rt, *sender)?);
    let field = readable(class, delegate)?.1;
    require_instance(rt, sender)?;
    match (name, given) {
        ("bind" | "unbind", [listener, function])
            if let (Some(listener), Ok(function)) =
                (listener.read_lock::<Handle>(), function.as_immutable_string_ref()) =>
        {
            callable(living(rt, listener.0)?, &function)?;
            require_instance(rt, listener.0)?;
            match name {
                "bind" => {
                    rt.bind_by_name(sender, delegate, listener.0, &function).map(|()| Dynamic::UNIT)
                }
                _ => rt.unbind_by_name(sender, delegate, listener.0, &function).map(Dynamic::from),
            }
        }
        ("broadcast" | "execute", _) => {
            require_writable(class, field)?;
            let values =
                arguments(rt, given, field.ty().delegate_parameters().into_iter().flatten())?;
            let output = field.ty().delegate_output().cloned();
            match rt.broadcast_by_name(sender, delegate, &values)?.zip(output) {
                Some((result, output)) => to_script(rt, &result, &output),
                None => Ok(Dynamic::UNIT),
            }
        }
        _ => bail!(
            UnknownFunction,
            "a delegate has `bind(object, \"function\")`, `unbind` with the same, and `broadcast` or `execute`"
        ),
    }
}

/// Has `value.name(…)` reach objects, their parents' functions and their delegates.
pub(crate) fn register_method(engine: &mut Engine, name: &str, blueprint: &str) {
    fn register<T: Clone + Send + Sync + 'static>(
        engine: &mut Engine,
        name: &str,
        method: impl Fn(&mut Runtime, &T, &[&mut Dynamic]) -> Result<Dynamic>
        + Clone
        + Send
        + Sync
        + 'static,
    ) {
        for count in 0..=MOST_ARGUMENTS {
            let types = [vec![TypeId::of::<T>()], vec![TypeId::of::<Dynamic>(); count]].concat();
            let method = method.clone();
            engine.register_raw_fn(name, types, move |_, all: &mut [&mut Dynamic]| {
                let receiver = all[0].read_lock::<T>().expect("registered for this type").clone();
                with_runtime(|rt| method(rt, &receiver, &all[1..]))
            });
        }
    }

    let ([for_object, for_parent, for_delegate], blueprint) =
        ([(); 3].map(|()| Name::new(name)), Name::new(blueprint));
    register(engine, name, move |rt, this: &Handle, given| call(rt, this.0, &for_object, given));
    register(engine, name, move |rt, this: &Parent, given| {
        call_inherited(rt, &blueprint, this.0, &for_parent, given)
    });
    register(engine, name, move |rt, this, given| use_delegate(rt, this, &for_delegate, given));
}
