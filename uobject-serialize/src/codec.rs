//! Ties the runtime's types to those of a file.
//!
//! A file lists members and variants by name, so that the order of declaration never reaches it.

use crate::format::{ClassSchema, Definition, FileType, Members, Schema};
use crate::steps::Parts;
use once_cell::sync::OnceCell;
use std::ops::Range;
use uobject_core::reflect::{Field, Inner, Kind, Plan, ReferenceKind, Scalar, Type};
use uobject_core::{Class, Name, PropertyFlags, Runtime};

pub(crate) const NOT_SAVED: PropertyFlags =
    PropertyFlags::TRANSIENT.union(PropertyFlags::DEPRECATED);
/// Ends the key of a class that an unversioned file does not declare.
pub(crate) const UNDECLARED: &str = "|unversioned";

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Codec(u32);

/// A property, or a member of a struct or variant.
#[derive(Clone, Default)]
pub(crate) struct Member {
    /// Its position in the runtime's class or type.
    pub(crate) index: usize,
    pub(crate) codec: Codec,
    /// Its leaves, once [`Codecs::lay_out`] has placed it in a class.
    pub(crate) leaves: Range<usize>,
    /// Then also its own members, unless it is a leaf.
    pub(crate) members: Option<Box<[Member]>>,
}

#[derive(Clone)]
pub(crate) struct VariantCodec {
    /// Of the variant that the file has at this position.
    pub(crate) own_position: usize,
    pub(crate) members: Vec<Member>,
    /// Of the variant that the runtime has at this position.
    pub(crate) file_position: usize,
}

#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) ty: Type,
    pub(crate) stored_as: FileType,
    pub(crate) holds_handles: bool,
    /// A struct's or tuple's, in the file's order.
    pub(crate) members: Vec<Member>,
    pub(crate) variants: Vec<VariantCodec>,
    /// The codec of an element and itself again, or those of a key and its value.
    pub(crate) inner: [Codec; 2],
    /// With tags, and unversioned.
    pub(crate) parts: [OnceCell<Parts>; 2],
}

#[derive(Clone, Default)]
pub(crate) struct Codecs {
    pub(crate) schema: Schema,
    nodes: Vec<Node>,
    named: foldhash::HashMap<Name, Vec<Codec>>,
}

impl std::ops::Index<Codec> for Codecs {
    type Output = Node;

    #[inline]
    fn index(&self, codec: Codec) -> &Node {
        &self.nodes[codec.0 as usize]
    }
}

pub(crate) fn versions_of(rt: &Runtime, class: &Class) -> Vec<(Name, u32)> {
    class
        .chain()
        .iter()
        .map(|&ancestor| (rt[ancestor].path().clone(), rt[ancestor].metadata().version()))
        .filter(|entry| entry.1 > 0)
        .collect()
}

impl Codecs {
    /// The saved ones among `fields` that have all of `required`.
    fn fields(
        &mut self,
        fields: &[Field],
        required: PropertyFlags,
        is_sorted: bool,
    ) -> (Members, Vec<Member>) {
        let is_saved = |own: PropertyFlags| !own.intersects(NOT_SAVED) && own.contains(required);
        let mut saved: Vec<_> = (0..).zip(fields).filter(|it| is_saved(it.1.flags())).collect();
        if is_sorted {
            saved.sort_by_key(|(_, field)| field.name());
        }
        let describe = |(index, field): (usize, &Field)| {
            let codec = self.of(field.ty());
            let declared = (field.name().clone(), self[codec].stored_as.clone());
            (declared, Member { index, codec, ..Member::default() })
        };
        saved.into_iter().map(describe).unzip()
    }

    /// Gives the class's saved properties, in the file's order.
    pub(crate) fn declare_class(
        &mut self,
        key: Name,
        class: &Class,
        versions: Vec<(Name, u32)>,
        required: PropertyFlags,
    ) -> Vec<Member> {
        let (properties, members) = self.fields(class.properties(), required, true);
        self.schema.classes.insert(key, ClassSchema { versions, properties });
        members.iter().map(|it| self.lay_out(class.plan(), &[it.index], it.codec)).collect()
    }

    /// Places the member at the end of `path`, which starts with a property, among a class's leaves.
    pub(crate) fn lay_out(&self, plan: &Plan, path: &[usize], codec: Codec) -> Member {
        let leaves = plan.leaves_of(path[0], &path[1..]);
        let first = plan.leaves()[leaves.clone()].first();
        let inner = |it: &Member| self.lay_out(plan, &[path, &[it.index]].concat(), it.codec);
        let is_struct = first.is_none_or(|first| first.members() != &path[1..]);
        let members = is_struct.then(|| self[codec].members.iter().map(inner).collect());
        Member { index: path[path.len() - 1], codec, leaves, members }
    }

    fn push(&mut self, ty: &Type, stored_as: FileType, inner: [Codec; 2]) -> Codec {
        let (holds_handles, members, variants) = (ty.holds_handles(), Vec::new(), Vec::new());
        self.nodes.push(Node {
            ty: ty.clone(),
            stored_as,
            holds_handles,
            members,
            variants,
            inner,
            parts: Default::default(),
        });
        Codec(self.nodes.len() as u32 - 1)
    }

    pub(crate) fn of(&mut self, ty: &Type) -> Codec {
        let mut inner = [Codec::default(); 2];
        let mut part = |at: usize, ty: &Inner| {
            let codec = self.of(ty.ty());
            inner[at..].fill(codec);
            Box::new(self[codec].stored_as.clone())
        };
        let stored_as = match ty.kind() {
            Kind::Scalar(Scalar::Isize) => FileType::Scalar(Scalar::I64),
            Kind::Scalar(Scalar::Usize) => FileType::Scalar(Scalar::U64),
            Kind::Scalar(scalar) => FileType::Scalar(*scalar),
            Kind::Reference(it) => {
                let kind = if it.kind().is_strong() { ReferenceKind::Strong } else { it.kind() };
                FileType::Reference(kind, it.class_path().into())
            }
            Kind::Option(inner) => FileType::Option(part(0, inner)),
            Kind::List(inner) | Kind::Array(inner, _) => FileType::List(part(0, inner)),
            Kind::Set(inner) => FileType::Set(part(0, inner)),
            Kind::Map(key, value) => FileType::Map(part(0, key), part(1, value)),
            Kind::Proxy(inner) => *part(0, inner),
            Kind::Boxed(inner) => return self.of(inner.ty()),
            Kind::Instanced => FileType::Instanced,
            Kind::Tuple(tuple) => {
                let (declared, members) =
                    self.fields(tuple.fields(), PropertyFlags::empty(), false);
                let codec = self.push(ty, FileType::Tuple(declared), inner);
                self.nodes[codec.0 as usize].members = members;
                return codec;
            }
            _ => return self.find_named(ty).unwrap_or_else(|| self.add_named(ty)),
        };
        self.push(ty, stored_as, inner)
    }

    /// The codec of a struct, enum or flags type, if it has one yet.
    pub(crate) fn find_named(&self, ty: &Type) -> Option<Codec> {
        self.named.get(ty.path()?)?.iter().copied().find(|&known| self[known].ty.is_same(ty))
    }

    fn add_named(&mut self, ty: &Type) -> Codec {
        let path = ty.path().expect("every other kind of type has a path");
        // It is entered before its members, which may lead back to it.
        let key = self.schema.free_type_key(path);
        self.schema.types.insert(key.clone(), Definition::Flags);
        let codec = self.push(ty, FileType::Named(key.clone()), Default::default());
        self.named.entry(path.clone()).or_default().push(codec);
        let definition = match ty.kind() {
            Kind::Struct(_) => {
                let (members, codecs) = self.fields(ty.fields(), PropertyFlags::empty(), true);
                self.nodes[codec.0 as usize].members = codecs;
                Definition::Struct { version: ty.metadata().version(), members }
            }
            Kind::Enum(enumeration) => {
                let mut sorted: Vec<_> = enumeration.variants().iter().enumerate().collect();
                sorted.sort_by_key(|(_, variant)| variant.name());
                let (mut declared, mut variants) = (Vec::new(), Vec::new());
                for &(own_position, own) in &sorted {
                    let (fields, members) = self.fields(own.fields(), PropertyFlags::empty(), true);
                    declared.push((own.name().clone(), fields));
                    variants.push(VariantCodec { own_position, members, file_position: 0 });
                }
                sorted.iter().zip(0..).for_each(|(own, at)| variants[own.0].file_position = at);
                self.nodes[codec.0 as usize].variants = variants;
                Definition::Enum(declared)
            }
            _ => Definition::Flags,
        };
        self.schema.types.insert(key, definition);
        codec
    }
}

/// What an unversioned file keeps of a schema: enough to tell that the code's is another.
pub(crate) fn schema_hash(describe: impl FnOnce(&mut Codecs)) -> u64 {
    let mut codecs = Codecs::default();
    describe(&mut codecs);
    let bytes = crate::format::Writer::new(0)
        .finish(&Default::default(), &codecs.schema, &[], false)
        .unwrap_or_default();
    // FNV-1a, which is the same in every build.
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
