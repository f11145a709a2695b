//! Ties the runtime's types to those of a file.
//!
//! A file lists members and variants by name, so that the order of declaration never reaches it.

use crate::format::{ClassSchema, Definition, FileType, Members, Schema};
use std::ops::Range;
use uobject_core::reflect::{Field, Kind, Plan, ReferenceKind, Scalar, Type};
use uobject_core::{Class, Name, PropertyFlags, Runtime};

pub(crate) const NOT_SAVED: PropertyFlags =
    PropertyFlags::TRANSIENT.union(PropertyFlags::DEPRECATED);
/// Ends the key of a class that an unversioned file does not declare.
pub(crate) const UNDECLARED: &str = "|unversioned";

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Codec(usize);

/// A member's position in the runtime's type, and its codec.
pub(crate) type Member = (usize, Codec);

pub(crate) enum Shape {
    Leaf,
    /// A range of [`Codecs::members`], in the file's order.
    Members(Range<usize>),
    /// A range of [`Codecs::variants`].
    Variants(Range<usize>),
    /// The codec of an element and itself again, or those of a key and its value.
    Inner([Codec; 2]),
}

impl Shape {
    #[inline(always)]
    pub(crate) fn range(&self) -> Range<usize> {
        let (Self::Members(range) | Self::Variants(range)) = self else {
            unreachable!("it has members")
        };
        range.clone()
    }

    #[inline(always)]
    pub(crate) fn inner(&self) -> [Codec; 2] {
        if let Self::Inner(codecs) = self { *codecs } else { unreachable!("it is a container") }
    }
}

/// A property, or a member of a struct in one, as a file lays it out over its class's leaves.
pub(crate) struct Part {
    pub(crate) name: Name,
    pub(crate) leaves: Range<usize>,
    pub(crate) codec: Codec,
    /// In the file's order. `None` for a leaf.
    pub(crate) members: Option<Vec<Part>>,
}

#[derive(Clone)]
pub(crate) struct VariantCodec {
    /// Of the variant that the file has at this position.
    pub(crate) own_position: usize,
    pub(crate) members: Range<usize>,
    /// Of the variant that the runtime has at this position.
    pub(crate) file_position: usize,
}

pub(crate) struct Node {
    pub(crate) ty: Type,
    pub(crate) stored_as: FileType,
    pub(crate) shape: Shape,
    pub(crate) holds_handles: bool,
}

#[derive(Default)]
pub(crate) struct Codecs {
    pub(crate) schema: Schema,
    nodes: Vec<Node>,
    pub(crate) members: Vec<Member>,
    pub(crate) variants: Vec<VariantCodec>,
    named: foldhash::HashMap<Name, Vec<Codec>>,
}

impl std::ops::Index<Codec> for Codecs {
    type Output = Node;

    #[inline]
    fn index(&self, codec: Codec) -> &Node {
        &self.nodes[codec.0]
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
    pub(crate) fn fields(
        &mut self,
        fields: &[Field],
        required: PropertyFlags,
        is_sorted: bool,
    ) -> (Members, Range<usize>) {
        let mut saved: Vec<_> = fields
            .iter()
            .enumerate()
            .filter(|(_, field)| {
                !field.flags().intersects(NOT_SAVED) && field.flags().contains(required)
            })
            .collect();
        if is_sorted {
            saved.sort_by_key(|(_, field)| field.name());
        }
        let members: Vec<_> =
            saved.iter().map(|(position, field)| (*position, self.of(field.ty()))).collect();
        let declared = saved
            .iter()
            .zip(&members)
            .map(|((_, field), member)| (field.name().clone(), self[member.1].stored_as.clone()))
            .collect();
        self.members.extend(members);
        (declared, self.members.len() - saved.len()..self.members.len())
    }

    pub(crate) fn declare_class(
        &mut self,
        key: Name,
        class: &Class,
        versions: Vec<(Name, u32)>,
        required: PropertyFlags,
    ) -> Range<usize> {
        let (properties, members) = self.fields(class.properties(), required, true);
        self.schema.classes.insert(key, ClassSchema { versions, properties });
        members
    }

    /// Compiles a property that has this codec.
    pub(crate) fn part(&self, plan: &Plan, property: usize, codec: Codec) -> Part {
        self.part_at(plan, (property, &[]), &plan.properties()[property], codec)
    }

    fn part_at(
        &self,
        plan: &Plan,
        (property, path): (usize, &[usize]),
        field: &Field,
        codec: Codec,
    ) -> Part {
        let leaves = plan.leaves_of(property, path);
        let is_leaf = plan.leaves()[leaves.clone()].first().is_some_and(|it| it.members() == path);
        let member = |&(index, codec): &Member| {
            let field = &field.ty().unboxed().fields()[index];
            self.part_at(plan, (property, &[path, &[index]].concat()), field, codec)
        };
        let members = (!is_leaf)
            .then(|| self.members[self[codec].shape.range()].iter().map(member).collect());
        Part { name: field.name().clone(), leaves, codec, members }
    }

    fn push(&mut self, ty: &Type, stored_as: FileType, shape: Shape) -> Codec {
        self.nodes.push(Node {
            ty: ty.clone(),
            stored_as,
            shape,
            holds_handles: ty.holds_handles(),
        });
        Codec(self.nodes.len() - 1)
    }

    pub(crate) fn of(&mut self, ty: &Type) -> Codec {
        let mut wrap = |inner: &Type, wrapper: fn(Box<FileType>) -> FileType| {
            let inner = self.of(inner);
            (wrapper(self[inner].stored_as.clone().into()), Shape::Inner([inner; 2]))
        };
        let (stored_as, shape) = match ty.kind() {
            Kind::Scalar(Scalar::Isize) => (FileType::Scalar(Scalar::I64), Shape::Leaf),
            Kind::Scalar(Scalar::Usize) => (FileType::Scalar(Scalar::U64), Shape::Leaf),
            Kind::Scalar(scalar) => (FileType::Scalar(*scalar), Shape::Leaf),
            Kind::Reference(reference) => {
                let kind = if reference.kind().is_strong() {
                    ReferenceKind::Strong
                } else {
                    reference.kind()
                };
                (FileType::Reference(kind, reference.class_path().into()), Shape::Leaf)
            }
            Kind::Option(inner) => wrap(inner.ty(), FileType::Option),
            Kind::List(inner) | Kind::Array(inner, _) => wrap(inner.ty(), FileType::List),
            Kind::Set(inner) => wrap(inner.ty(), FileType::Set),
            Kind::Proxy(inner) => wrap(inner.ty(), |repr| *repr),
            Kind::Boxed(inner) => return self.of(inner.ty()),
            Kind::Map(key, value) => {
                let (key, value) = (self.of(key.ty()), self.of(value.ty()));
                let [keys, values] = [key, value].map(|codec| self[codec].stored_as.clone().into());
                (FileType::Map(keys, values), Shape::Inner([key, value]))
            }
            Kind::Tuple(tuple) => {
                let (declared, members) =
                    self.fields(tuple.fields(), PropertyFlags::empty(), false);
                (FileType::Tuple(declared), Shape::Members(members))
            }
            Kind::Instanced => (FileType::Instanced, Shape::Leaf),
            _ => return self.of_named(ty),
        };
        self.push(ty, stored_as, shape)
    }

    fn of_named(&mut self, ty: &Type) -> Codec {
        let path = ty.path().expect("every other kind of type has a path");
        if let Some(&known) =
            self.named.get(path).into_iter().flatten().find(|&&known| self[known].ty.is_same(ty))
        {
            return known;
        }
        // It is entered before its members, which may lead back to it.
        let key = self.schema.free_type_key(path);
        self.schema.types.insert(key.clone(), Definition::Flags);
        let codec = self.push(ty, FileType::Named(key.clone()), Shape::Leaf);
        self.named.entry(path.clone()).or_default().push(codec);
        let (definition, shape) = match ty.kind() {
            Kind::Struct(structure) => {
                let (declared, members) =
                    self.fields(structure.fields(), PropertyFlags::empty(), true);
                (
                    Definition::Struct { version: ty.metadata().version(), members: declared },
                    Shape::Members(members),
                )
            }
            Kind::Enum(enumeration) => {
                let mut sorted: Vec<_> = enumeration.variants().iter().enumerate().collect();
                sorted.sort_by_key(|(_, variant)| variant.name());
                let (mut declared, mut variants) = (Vec::new(), Vec::new());
                for &(own_position, variant) in &sorted {
                    let (fields, members) =
                        self.fields(variant.fields(), PropertyFlags::empty(), true);
                    declared.push((variant.name().clone(), fields));
                    variants.push(VariantCodec { own_position, members, file_position: 0 });
                }
                sorted.iter().enumerate().for_each(|(file_position, (own, _))| {
                    variants[*own].file_position = file_position
                });
                self.variants.extend(variants);
                (
                    Definition::Enum(declared),
                    Shape::Variants(self.variants.len() - sorted.len()..self.variants.len()),
                )
            }
            _ => (Definition::Flags, Shape::Leaf),
        };
        self.schema.types.insert(key, definition);
        self.nodes[codec.0].shape = shape;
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
