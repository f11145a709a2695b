//! Dynamic delegates whose signatures are known only at run time.

use crate::base::{Name, Obj, Result};
use crate::reflect::{Field, Kind, Meta, Type, Value};
use crate::runtime::{Binding, DynamicMulticast, Runtime};
use crate::{bail, error};

impl Type {
    /// A [`DynamicMulticast`] that passes these types.
    pub fn new_multicast(parameters: impl IntoIterator<Item = Type>) -> Self {
        let parameters = Meta::ParameterList(parameters.into_iter().collect());
        Type::described::<DynamicMulticast<fn()>>()
            .with_meta(parameters)
            .expect("its one field is valid")
    }

    fn is_multicast(&self) -> bool {
        matches!(self.kind(), Kind::Struct(members) if members.fields().iter().map(Field::ty).all(Type::is::<Vec<Binding>>))
    }
}

fn bindings(sender: Obj, property: usize) -> impl Fn(&mut Runtime) -> Result<&mut Vec<Binding>> {
    move |rt| {
        let slot = rt.slot(sender)?;
        Ok(rt
            .table
            .store
            .value_mut(slot, property)
            .member_at(0)
            .and_then(|list| list.get_mut())
            .expect("a multicast"))
    }
}

fn binding(rt: &mut Runtime, sender: Obj, property: usize) -> &mut Option<Binding> {
    rt.table
        .store
        .value_mut(sender.slot(), property)
        .member_at(0)
        .and_then(|one| one.get_mut())
        .expect("a single delegate")
}

/// Dynamic delegates by name.
impl Runtime {
    /// The property's position, its type and its parameters.
    fn delegate(&self, sender: Obj, name: &str) -> Result<(usize, &Type, &[Type])> {
        let class = self.class_of(sender)?;
        let property = class.require_property(name).map_err(|error| self.blame(sender, error))?;
        let ty = class.properties()[property].ty();
        let refuse = || {
            self.blame(sender, error!(TypeMismatch, "`{name}` is a `{ty}`, not a dynamic delegate"))
        };
        Ok((property, ty, ty.delegate_parameters().ok_or_else(refuse)?))
    }

    /// Binds a function of `listener`, which must take what the delegate passes.
    pub fn bind_by_name<T: ?Sized, U: ?Sized>(
        &mut self,
        sender: Obj<T>,
        delegate: &str,
        listener: Obj<U>,
        function: &str,
    ) -> Result<()> {
        let (sender, (property, ty, parameters)) =
            (sender.erase(), self.delegate(sender.erase(), delegate)?);
        let function = self.require_function(self.class_of(listener)?, function)?;
        if !ty
            .delegate_output()
            .is_some_and(|output| function.has_signature(parameters.iter(), output))
        {
            bail!(TypeMismatch, "`{function}` cannot listen to `{delegate}`, which is a `{ty}`");
        }
        let new = Binding::new(listener, function.name());
        if !ty.is_multicast() {
            *binding(self, sender, property) = Some(new);
        } else if let Some(all) =
            Some(bindings(sender, property)(self)?).filter(|all| !all.contains(&new))
        {
            all.push(new);
        }
        Ok(())
    }

    /// Unbinds a function of `listener`, and says whether it was bound.
    pub fn unbind_by_name<T: ?Sized, U: ?Sized>(
        &mut self,
        sender: Obj<T>,
        delegate: &str,
        listener: Obj<U>,
        function: &str,
    ) -> Result<bool> {
        let (sender, (property, ty, _)) =
            (sender.erase(), self.delegate(sender.erase(), delegate)?);
        let old = Binding::new(
            listener,
            self.require_function(self.class_of(listener)?, function)?.name(),
        );
        Ok(match ty.is_multicast() {
            true => {
                bindings(sender, property)(self)?.extract_if(.., |bound| *bound == old).count() > 0
            }
            false => binding(self, sender, property).take_if(|bound| *bound == old).is_some(),
        })
    }

    /// As [`broadcast`](Self::broadcast) or [`execute`](Self::execute), whichever fits the delegate.
    pub fn broadcast_by_name<T: ?Sized>(
        &mut self,
        sender: Obj<T>,
        delegate: &str,
        arguments: &[Value],
    ) -> Result<Option<Value>> {
        let (sender, (property, ty, parameters)) =
            (sender.erase(), self.delegate(sender.erase(), delegate)?);
        if arguments.len() != parameters.len() {
            let (wanted, given) = (parameters.len(), arguments.len());
            return Err(self.blame(
                sender,
                error!(TypeMismatch, "`{delegate}` passes {wanted} arguments, not {given}"),
            ));
        }
        let arguments = parameters
            .iter()
            .zip(arguments)
            .map(|(ty, value)| self.converted(ty, value))
            .collect::<Result<Vec<_>>>();
        let arguments = arguments.map_err(|error| self.blame(sender, error.in_member(delegate)))?;
        let is_multicast = ty.is_multicast();
        self.nested(sender, |rt| {
            if is_multicast {
                let call = |rt: &mut Self, listener, function: Name| {
                    rt.call_by_name(listener, &function, &arguments).map(drop)
                };
                return Binding::call_each(rt, bindings(sender, property), call).map(|()| None);
            }
            let listener =
                binding(rt, sender, property).clone().and_then(|bound| bound.resolve(rt));
            listener
                .map(|(listener, function)| rt.call_by_name(listener, &function, &arguments))
                .transpose()
        })
    }
}
