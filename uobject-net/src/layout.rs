//! What a class replicates, worked out once.

use foldhash::HashMap;
use std::fmt::Write;
use std::sync::Arc;
use uobject_core::reflect::{Field, Kind, Meta, Metadata, ReferenceKind, Type};
use uobject_core::{
    Class, ClassId, Error, Function, FunctionFlags, Name, Obj, PropertyFlags, Result, Runtime,
    bail, error,
};
use uobject_world::{Actor, Component, SceneComponent};

/// The step to which floats are rounded.
pub(crate) type Step = Option<f64>;

pub(crate) fn step_of(field: &Field, around: Step) -> Step {
    let own = field
        .metadata()
        .iter()
        .find_map(|meta| if let Meta::Quantize(step) = meta { Some(*step) } else { None });
    own.filter(|step| step.is_normal()).or(around)
}

pub(crate) struct Replicated {
    pub(crate) position: usize,
    pub(crate) ty: Type,
    pub(crate) flags: PropertyFlags,
    pub(crate) step: Step,
    pub(crate) notify: Option<Name>,
    pub(crate) condition: Option<Name>,
}

pub(crate) struct Remote {
    pub(crate) name: Name,
    pub(crate) flags: FunctionFlags,
    pub(crate) parameters: Vec<Type>,
    pub(crate) validation: Option<Name>,
}

/// Both lists are in the order of their names, which other members of the class do not disturb.
pub(crate) struct Layout {
    pub(crate) class: ClassId,
    pub(crate) properties: Vec<Replicated>,
    pub(crate) functions: Vec<Remote>,
    /// Equal on two sides that can understand each other.
    pub(crate) signature: u64,
    /// Which of the properties are the transform and the attachment.
    pub(crate) place: Option<[usize; 2]>,
    /// Which of them are the game's own, and may hold objects.
    pub(crate) holders: Vec<usize>,
}

/// FNV-1a, which is the same in every program.
pub(crate) fn hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte.to_ascii_lowercase())).wrapping_mul(0x100_0000_01b3)
    })
}

pub(crate) fn mismatch(class: &Class) -> Error {
    error!(
        TypeMismatch,
        "`{}` has other replicated properties or remote functions on the server than on the client",
        class.path()
    )
}

/// Writes down all that decides a value's bytes. A type that is open already is only numbered.
fn describe<'a>(text: &mut String, ty: &'a Type, open: &mut Vec<&'a Type>) {
    let ty = ty.unboxed();
    if let Some(depth) = open.iter().position(|&outer| {
        ty.path().is_some() && outer.path() == ty.path() && outer.to_string() == ty.to_string()
    }) {
        return write!(text, "^{depth}").expect("a string grows");
    }
    let fields = |text: &mut String, fields: &'a [Field], open: &mut Vec<&'a Type>| {
        fields.iter().for_each(|field| describe_field(text, field, open));
    };
    open.push(ty);
    let (label, inner) = match ty.kind() {
        Kind::Scalar(scalar) => (format!("{scalar:?}"), vec![]),
        Kind::Reference(reference)
            if reference.kind().is_strong() || reference.kind() == ReferenceKind::Weak =>
        {
            ("object".into(), vec![])
        }
        Kind::Reference(reference) => (format!("{:?}", reference.kind()), vec![]),
        Kind::Struct(structure) | Kind::Tuple(structure) => {
            fields(text, structure.fields(), open);
            (crate::tree::is_vector(ty).to_string(), vec![])
        }
        Kind::Enum(all) => {
            for variant in all.variants() {
                text.extend(["|", variant.name()]);
                fields(text, variant.fields(), open);
            }
            ("enum".into(), vec![])
        }
        Kind::Flags(flags) => (format!("{:?}", flags.flags()), vec![]),
        Kind::Option(inner) => ("option".into(), vec![inner]),
        Kind::Proxy(inner) => ("proxy".into(), vec![inner]),
        Kind::Array(inner, length) => (length.to_string(), vec![inner]),
        Kind::List(inner) => ("list".into(), vec![inner]),
        Kind::Set(inner) => ("set".into(), vec![inner]),
        Kind::Map(key, value) => ("map".into(), vec![key, value]),
        _ => ("instanced".into(), vec![]),
    };
    inner.into_iter().for_each(|inner| describe(text, inner.ty(), open));
    open.pop();
    text.extend([label.as_str(), if ty.keeps_order() { " in order)" } else { ")" }]);
}

fn describe_field<'a>(text: &mut String, field: &'a Field, open: &mut Vec<&'a Type>) {
    write!(text, "({}:{:?}", field.name(), step_of(field, None)).expect("a string grows");
    describe(text, field.ty(), open);
}

/// The function that some metadata names, checked against the signature that it will be called with.
fn named(
    class: &Class,
    metadata: Metadata<'_>,
    pick: fn(&Meta) -> Option<&Name>,
    parameters: &[Type],
    output: Type,
) -> Result<Option<Name>> {
    let Some(name) = metadata.iter().find_map(pick) else { return Ok(None) };
    if !class
        .find_function(name)
        .is_some_and(|function| function.has_signature(parameters.iter(), &output))
    {
        let parameters: Vec<_> = parameters.iter().map(Type::to_string).collect();
        bail!(
            UnknownFunction,
            "`{}` needs a function `{name}({}) -> {output}`",
            class.path(),
            parameters.join(", ")
        );
    }
    Ok(Some(name.clone()))
}

macro_rules! pick {
    ($variant:ident) => {
        |meta| if let Meta::$variant(name) = meta { Some(name) } else { None }
    };
}

impl Layout {
    fn of(rt: &Runtime, class: &Class) -> Result<Self> {
        let marked = class
            .properties()
            .iter()
            .enumerate()
            .filter(|(_, field)| field.flags().contains(PropertyFlags::REPLICATED));
        let mut fields: Vec<_> = marked.collect();
        let mut remotes: Vec<&Function> =
            class.functions().iter().filter(|function| function.flags().is_remote()).collect();
        fields.sort_by_key(|(_, field)| field.name().to_ascii_lowercase());
        remotes.sort_by_key(|function| function.name().to_ascii_lowercase());

        let (mut text, mut properties, mut functions) = (String::new(), Vec::new(), Vec::new());
        for (position, field) in fields {
            describe_field(&mut text, field, &mut Vec::new());
            let (ty, metadata) = (field.ty().clone(), field.metadata());
            let notify = named(
                class,
                metadata,
                pick!(ReplicatedUsing),
                std::slice::from_ref(&ty),
                Type::of::<()>(),
            )?;
            let condition = named(class, metadata, pick!(ReplicatedIf), &[], Type::of::<bool>())?;
            properties.push(Replicated {
                position,
                ty,
                flags: field.flags(),
                step: step_of(field, None),
                notify,
                condition,
            });
        }
        for function in remotes {
            let flags = function.flags()
                & (FunctionFlags::SERVER
                    | FunctionFlags::CLIENT
                    | FunctionFlags::MULTICAST
                    | FunctionFlags::PREDICTED
                    | FunctionFlags::RELIABLE);
            write!(text, ";{}:{}", function.name(), flags.bits()).expect("a string grows");
            let parameters: Vec<_> =
                function.parameters().iter().map(|field| field.ty().clone()).collect();
            parameters.iter().for_each(|ty| describe(&mut text, ty, &mut Vec::new()));
            let validation = named(
                class,
                function.metadata(),
                pick!(Validate),
                &parameters,
                Type::of::<bool>(),
            )?;
            functions.push(Remote { name: function.name().clone(), flags, parameters, validation });
        }
        let bases = [rt.registered_class::<Actor>(), rt.registered_class::<SceneComponent>()];
        let base = bases.into_iter().flatten().map(|it| &rt[it]).find(|it| class.derives_from(it));
        let find = |name| {
            let position = base?.find_property(name)?;
            properties.iter().position(|it| it.position == position)
        };
        let place = find("transform").zip(find("attached_to")).map(Into::into);
        let is_holder = |it: &Replicated| {
            it.ty.may_hold_handles() && it.position >= base.map_or(0, |it| it.properties().len())
        };
        let holders = (0..properties.len()).filter(|&it| is_holder(&properties[it])).collect();
        Ok(Self {
            class: class.id(),
            properties,
            functions,
            signature: hash(&text),
            place,
            holders,
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.properties.len() + self.functions.len()
    }
}

#[derive(Default)]
pub(crate) struct Layouts {
    by_class: HashMap<ClassId, Arc<Layout>>,
    redefinitions: u64,
}

impl Layouts {
    pub(crate) fn get(&mut self, rt: &Runtime, class: ClassId) -> Result<&Arc<Layout>> {
        use std::collections::hash_map::Entry;
        Ok(match self.by_class.entry(class) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Layout::of(rt, &rt[class])?.into()),
        })
    }

    /// Forgets all if a class has been redefined, and says whether it did.
    pub(crate) fn expire(&mut self, rt: &Runtime) -> bool {
        let is_old = std::mem::replace(&mut self.redefinitions, rt.redefinition_count())
            != self.redefinitions;
        if is_old {
            self.by_class.clear();
        }
        is_old
    }

    pub(crate) fn is_replicated(&mut self, rt: &Runtime, actor: Obj<Actor>) -> Result<bool> {
        match rt[actor].replication.enabled {
            Some(is_enabled) => Ok(is_enabled),
            None => Ok(self.get(rt, rt.class_of(actor)?.id())?.len()
                > self.get(rt, rt.class::<Actor>())?.len()),
        }
    }

    /// The hash of the path, the signature and the id of each class that could be replicated.
    pub(crate) fn all(&mut self, rt: &Runtime) -> Result<Vec<(u64, u64, ClassId)>> {
        let mut all = Vec::new();
        for class in rt.classes() {
            let layout = self.get(rt, class.id())?;
            if layout.len() > 0 || class.derives_from(&rt[rt.class::<Component>()]) {
                all.push((hash(class.path()), layout.signature, class.id()));
            }
        }
        Ok(all)
    }
}
