//! Compiles a class's leaves to the stencils that saving and loading run.
//!
//! The tags of an export depend only on which leaves it has, so they are worked out once for a set
//! of leaves, and an export only has its values put between them. What is inside a container is
//! always stored whole, and so is compiled once for each type.

use crate::codec::{Codec, Codecs, Member};
use crate::format::Tags;
use std::convert::Infallible;
use std::sync::Arc;
use uobject_core::reflect::{
    Kind, LeafSet, PartStencils, Plan, SparseMember, Stencil, StencilLeaf, ValueStencil,
};

/// Values that lie deeper are left to the encoder and decoder, which know the limit on nesting.
const DEEPEST_STENCIL: usize = 32;

/// The stencils for the parts of a container or enum, and how far below it the deepest lies.
pub(crate) type Parts = Option<(Arc<PartStencils<Codec>>, usize)>;

/// Writes the tags of the members that have any of `leaves`, or else of all, and lets `write` add
/// each leaf's value.
pub(crate) fn write_tags<'m, O: AsMut<Vec<u8>>, E>(
    out: &mut O,
    (members, depth): (&'m [Member], usize),
    (leaves, is_unversioned): (Option<&LeafSet>, bool),
    write: &mut impl FnMut(&mut O, &'m Member, usize) -> Result<(), E>,
) -> Result<(), E> {
    let tags = Tags::begin(out.as_mut(), is_unversioned, members.len());
    for (position, own) in members.iter().enumerate() {
        if leaves.is_none_or(|it| it.contains_any(own.leaves.clone())) {
            tags.add(out.as_mut(), position);
            match &own.members {
                Some(inner) => {
                    write_tags(out, (inner, depth + 1), (leaves, is_unversioned), write)?
                }
                None => write(out, own, depth)?,
            }
        }
    }
    tags.end(out.as_mut());
    Ok(())
}

/// The tags of some members, and where among them each leaf's value goes.
#[derive(Default)]
struct Tagging<'a> {
    tags: Vec<u8>,
    /// Each with the length that `tags` had then, and its depth.
    values: Vec<(usize, &'a Member, usize)>,
}

impl<'a> Tagging<'a> {
    fn add(&mut self, members: (&'a [Member], usize), which: (Option<&LeafSet>, bool)) {
        let Ok(()) = write_tags(&mut self.tags, members, which, &mut |tags, own, depth| {
            self.values.push((tags.len(), own, depth));
            Ok::<_, Infallible>(())
        });
    }
}

struct Compiler<'a> {
    codecs: &'a Codecs,
    is_unversioned: bool,
    /// The containers and enums that are being compiled, since a type can hold itself.
    open: Vec<Codec>,
    /// How deep the deepest leaf lies, in what has been compiled of the innermost of those.
    deepest: usize,
}

impl Compiler<'_> {
    fn stencil(&mut self, plan: &Plan, Tagging { tags, values }: Tagging<'_>) -> Stencil<Codec> {
        let (mut stencil, mut start) = (Stencil::new(plan), 0);
        for (end, member, depth) in values {
            stencil.push_bytes(&tags[std::mem::replace(&mut start, end)..end]);
            stencil.push_leaf(plan, self.leaf(member, depth));
        }
        stencil.push_bytes(&tags[start..]);
        stencil
    }

    fn leaf(&mut self, member: &Member, depth: usize) -> StencilLeaf<Codec> {
        let (codec, codecs) = (member.codec, self.codecs);
        let parts = (!self.open.contains(&codec)).then(|| {
            codecs[codec].parts[usize::from(self.is_unversioned)].get_or_init(|| self.parts(codec))
        });
        let parts = parts.and_then(Option::as_ref).filter(|it| depth + it.1 <= DEEPEST_STENCIL);
        self.deepest = self.deepest.max(depth + parts.map_or(0, |it| it.1));
        StencilLeaf {
            position: member.leaves.start,
            depth,
            codec,
            parts: parts.map(|it| it.0.clone()),
        }
    }

    fn parts(&mut self, codec: Codec) -> Parts {
        let node = &self.codecs[codec];
        let mut inner = Compiler { open: [&self.open[..], &[codec]].concat(), deepest: 0, ..*self };
        let [first, second] = node.inner;
        let parts = match node.ty.kind() {
            _ if inner.open.len() > DEEPEST_STENCIL => return None,
            // The encoder orders such keys by their paths.
            Kind::Set(_) | Kind::Map(..)
                if self.codecs[first].holds_handles && !node.ty.keeps_order() =>
            {
                return None;
            }
            Kind::Option(_) | Kind::List(_) | Kind::Array(..) | Kind::Set(_) => {
                PartStencils::Inner(inner.value(first, &[], &[]))
            }
            Kind::Map(..) => {
                PartStencils::Entries(inner.value(first, &[], &[]), inner.value(second, &[], &[]))
            }
            Kind::Enum(_) => PartStencils::Variants {
                numbers: node.variants.iter().map(|it| it.file_position).collect(),
                stored: node
                    .variants
                    .iter()
                    .map(|it| (it.own_position, inner.variant(&it.members)))
                    .collect(),
            },
            _ => return None,
        };
        Some((parts.into(), inner.deepest + 1))
    }

    /// For a whole value between these tags.
    fn value(&mut self, codec: Codec, before: &[u8], after: &[u8]) -> ValueStencil<Codec> {
        ValueStencil::new(&self.codecs[codec].ty, |plan| {
            let (own, is_unversioned) =
                (self.codecs.lay_out(plan, &[0], codec), self.is_unversioned);
            let mut tagging = Tagging { tags: before.into(), values: Vec::new() };
            match &own.members {
                Some(inner) => tagging.add((inner, 1), (None, is_unversioned)),
                None => tagging.values.push((before.len(), &own, 0)),
            }
            tagging.tags.extend(after);
            self.stencil(plan, tagging)
        })
    }

    fn variant(&mut self, members: &[Member]) -> Vec<(usize, ValueStencil<Codec>)> {
        let (mut all, mut starts) = (Vec::new(), vec![0]);
        let tags = Tags::begin(&mut all, self.is_unversioned, members.len());
        for position in 0..members.len() {
            tags.add(&mut all, position);
            starts.push(all.len());
        }
        tags.end(&mut all);
        let compile = |(position, own): (usize, &Member)| {
            let (before, after) =
                all[starts[position]..].split_at(starts[position + 1] - starts[position]);
            let is_last = position + 1 == members.len();
            (own.index, self.value(own.codec, before, if is_last { after } else { &[] }))
        };
        members.iter().enumerate().map(compile).collect()
    }
}

impl Codecs {
    fn compiler(&self, is_unversioned: bool) -> Compiler<'_> {
        Compiler { codecs: self, is_unversioned, open: Vec::new(), deepest: 0 }
    }

    /// For these leaves of an export.
    pub(crate) fn stencil(
        &self,
        plan: &Plan,
        properties: &[Member],
        leaves: &LeafSet,
        is_unversioned: bool,
    ) -> Stencil<Codec> {
        let mut tagging = Tagging::default();
        tagging.add((properties, 0), (Some(leaves), is_unversioned));
        self.compiler(is_unversioned).stencil(plan, tagging)
    }

    /// For one leaf, which lies at this depth, without any tags.
    pub(crate) fn leaf_stencil(
        &self,
        plan: &Plan,
        (own, depth): (&Member, usize),
        is_unversioned: bool,
    ) -> Stencil<Codec> {
        let mut stencil = Stencil::new(plan);
        stencil.push_leaf(plan, self.compiler(is_unversioned).leaf(own, depth));
        stencil
    }

    /// For reading any leaves of a property. Unless it `has_parts`, containers are left to the decoder.
    pub(crate) fn sparse(
        &self,
        (own, depth): (&Member, usize),
        is_unversioned: bool,
        has_parts: bool,
    ) -> SparseMember<Codec> {
        let inner = |it| self.sparse((it, depth + 1), is_unversioned, has_parts);
        match &own.members {
            Some(members) => SparseMember::Struct(members.iter().map(inner).collect()),
            None if has_parts => SparseMember::Leaf(self.compiler(is_unversioned).leaf(own, depth)),
            None => SparseMember::Leaf(StencilLeaf {
                position: own.leaves.start,
                depth,
                codec: own.codec,
                parts: None,
            }),
        }
    }
}
