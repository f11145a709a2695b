//! Writes a save game again: what is unchanged as its old bytes, and the rest from the object.

mod containers;

use super::fresh::name_of;
use super::output::Output;
use crate::input::Version;
use crate::types::{Content, Head, Node, Tag, Ty};
use containers::as_entries;
use std::ops::Range;
use uobject_core::reflect::{Field, Kind, OwnedValue, ValueRef, View, find_field};
use uobject_core::{Name, Obj, PropertyFlags, Result, Runtime, bail};

/// A value as it was loaded, if it was, and as it is now.
#[derive(Clone, Copy)]
struct Versions<'v> {
    old: Option<ValueRef<'v>>,
    new: ValueRef<'v>,
}

/// What the file has in a value's place, and what it has in a place of the same type.
#[derive(Clone, Copy, Default)]
struct Stored<'a> {
    own: Option<&'a Node>,
    similar: Option<&'a Node>,
}

pub(super) struct Rewriter<'a> {
    pub(super) out: Output<'a>,
    source: &'a [u8],
    /// For each struct that the file names, a tag of each of its members.
    samples: foldhash::HashMap<Name, Vec<&'a Tag>>,
}

fn is_saved(field: &Field) -> bool {
    !field.flags().intersects(PropertyFlags::TRANSIENT | PropertyFlags::DEPRECATED)
}

impl<'a> Rewriter<'a> {
    pub(super) fn new(
        rt: &'a Runtime,
        source: &'a [u8],
        version: Version,
        tags: &'a [Tag],
    ) -> Self {
        let mut samples = foldhash::HashMap::<_, Vec<_>>::default();
        let mut seen = foldhash::HashSet::default();
        let mut next: Vec<_> = tags.iter().map(|tag| (&tag.ty, &tag.node)).collect();
        while let Some((ty, node)) = next.pop() {
            match (ty, &node.content) {
                (Ty::Struct(name), Content::Tags(tags)) => {
                    let is_new = |tag: &&Tag| {
                        !name.is_empty()
                            && tag.index == 0
                            && seen.insert((name.clone(), tag.name.clone()))
                    };
                    samples.entry(name.clone()).or_default().extend(tags.iter().filter(is_new));
                    next.extend(tags.iter().map(|tag| (&tag.ty, &tag.node)));
                }
                (Ty::Array(inner), Content::Array(elements, _)) => {
                    next.extend(elements.iter().map(|element| (&**inner, element)))
                }
                (Ty::Map(_, inner), Content::Entries { added, .. }) => next
                    .extend(added.iter().flat_map(|entry| &entry.1).map(|value| (&**inner, value))),
                _ => {}
            }
        }
        Self {
            out: Output { rt, version, bytes: Vec::with_capacity(source.len()) },
            source,
            samples,
        }
    }

    fn copy(&mut self, span: Range<usize>) {
        self.out.bytes.extend_from_slice(&self.source[span]);
    }

    /// Gives where the copy's parts are.
    fn copy_head(&mut self, head: &Head) -> Head {
        let (start, moved) = (self.out.bytes.len(), |at: usize| at - head.span.start);
        self.copy(head.span.clone());
        Head {
            span: start..self.out.bytes.len(),
            size_at: start + moved(head.size_at),
            bool_at: head.bool_at.map(|(at, bit)| (start + moved(at), bit)),
        }
    }

    fn fill_in_size(&mut self, head: &Head) -> Result<()> {
        let end = self.out.bytes.len();
        self.out.count(end - head.span.end)?;
        self.out.bytes.copy_within(end.., head.size_at);
        self.out.bytes.truncate(end);
        Ok(())
    }

    /// Writes the value after a head that has just been written.
    fn tagged(
        &mut self,
        head: Head,
        (name, ty): (&str, &Ty),
        stored: Stored<'a>,
        value: Versions<'_>,
    ) -> Result<()> {
        if let Some((at, bit)) = head.bool_at {
            let is_set = self.out.convert::<bool>(&value.new.to_value())?;
            self.out.bytes[at] = if is_set {
                self.out.bytes[at] | bit
            } else if bit == 1 {
                0
            } else {
                self.out.bytes[at] & !bit
            };
            return Ok(());
        }
        self.value(name, ty, stored, value).and_then(|()| self.fill_in_size(&head))
    }

    /// An option is a property that may be absent, unless the file has an optional one.
    fn is_absent(ty: Option<&Ty>, value: ValueRef<'_>) -> bool {
        match value.view() {
            View::Option(None) => !matches!(ty, Some(Ty::Optional(_))),
            View::Enum(own) => own.variant().name() == crate::describe::UNNAMED,
            _ => false,
        }
    }

    fn members(
        &mut self,
        tags: &'a [Tag],
        samples: &[&'a Tag],
        fields: &[Field],
        values: &[Versions<'_>],
    ) -> Result<()> {
        let element =
            |value: Versions<'_>, index: usize| -> Option<(Option<OwnedValue>, OwnedValue)> {
                let at = |value: ValueRef<'_>| {
                    if let View::List(list) = value.view() {
                        list.get(index).map(ValueRef::to_owned)
                    } else {
                        None
                    }
                };
                Some((value.old.and_then(at), at(value.new)?))
            };
        let is_fixed = |position: usize, tag: Option<&Tag>| {
            matches!(fields[position].ty().kind(), Kind::Array(..))
                && !tag.is_some_and(|tag| matches!(tag.ty, Ty::Array(_)))
        };
        let mut written = foldhash::HashSet::default();
        for tag in tags {
            let position =
                find_field(fields, &tag.name).filter(|&position| is_saved(&fields[position]));
            let owned = position
                .filter(|&position| is_fixed(position, Some(tag)))
                .map(|position| element(values[position], tag.index as usize));
            let value = match (&owned, position) {
                (Some(owned), _) => owned.as_ref().map(|(old, new)| Versions {
                    old: old.as_ref().map(OwnedValue::as_ref),
                    new: new.as_ref(),
                }),
                (None, position) => position.map(|position| values[position]),
            };
            written.extend(
                position.map(|position| (position, owned.is_some().then_some(tag.index as usize))),
            );
            match value.filter(|value| value.old != Some(value.new)) {
                None => self.copy(tag.head.span.start..tag.node.span.end),
                Some(value) if Self::is_absent(Some(&tag.ty), value.new) => {}
                Some(_)
                    if owned.is_none()
                        && tags.iter().any(|other| other.name == tag.name && other.index > 0) =>
                {
                    bail!(
                        TypeMismatch,
                        "`{}` is an array of fixed length: to change it, load it into a Rust array",
                        tag.name
                    )
                }
                Some(value) => {
                    let head = self.copy_head(&tag.head);
                    let stored = Stored { own: Some(&tag.node), similar: Some(&tag.node) };
                    self.tagged(head, (&tag.name, &tag.ty), stored, value)
                        .map_err(|error| error.in_member(&tag.name))?
                }
            }
        }
        for (position, (field, &value)) in fields.iter().zip(values).enumerate() {
            if !is_saved(field)
                || value.old == Some(value.new)
                || written.contains(&(position, None))
            {
                continue;
            }
            let sample = tags
                .iter()
                .chain(samples.iter().copied())
                .find(|tag| find_field(fields, &tag.name) == Some(position));
            let name = sample.map_or_else(|| name_of(field), |sample| sample.name.to_string());
            let added = match is_fixed(position, sample) {
                true => (0..value.new.element_count())
                    .filter(|&index| !written.contains(&(position, Some(index))))
                    .try_for_each(|index| match element(value, index) {
                        Some((old, new)) if old.as_ref() != Some(&new) => {
                            self.add(&name, index, None, Versions { old: None, new: new.as_ref() })
                        }
                        _ => Ok(()),
                    }),
                false => self.add(&name, 0, sample, value),
            };
            added.map_err(|error| error.in_member(field.name()))?;
        }
        Ok(())
    }

    fn add(
        &mut self,
        name: &str,
        index: usize,
        sample: Option<&'a Tag>,
        value: Versions<'_>,
    ) -> Result<()> {
        match sample.filter(|sample| !matches!(sample.node.content, Content::Unread(_))) {
            _ if Self::is_absent(sample.map(|sample| &sample.ty), value.new) => Ok(()),
            Some(sample) => {
                let head = self.copy_head(&sample.head);
                self.tagged(
                    head,
                    (name, &sample.ty),
                    Stored { own: None, similar: Some(&sample.node) },
                    value,
                )
            }
            None => {
                let (head, ty) = self.out.new_head(name, index as u32, value.new.ty())?;
                self.tagged(head, (name, &ty), Stored::default(), value)
            }
        }
    }

    pub(super) fn object(
        &mut self,
        object: Obj,
        tags: &'a [Tag],
        loaded: &[(Name, OwnedValue)],
    ) -> Result<()> {
        let rt = self.out.rt;
        let (class, defaults) = (rt.class_of(object)?, rt.class_of(object)?.default_object());
        // A stand-in gains members when another file is loaded, so the old values are brought to its present types.
        let old = rt.properties(defaults)?.map(|(field, default)| {
            match loaded.iter().find(|old| old.0 == *field.name()) {
                Some((_, old)) if old.ty().is_same(field.ty()) => old.clone(),
                old => {
                    let mut converted = default.to_owned();
                    _ = old
                        .map(|old| rt.assign_value(converted.as_mut(), &old.1.as_ref().to_value()));
                    converted
                }
            }
        });
        let old: Vec<_> = old.collect();
        let values: Vec<_> = rt
            .properties(object)?
            .zip(&old)
            .map(|((_, new), old)| Versions { old: Some(old.as_ref()), new })
            .collect();
        self.members(tags, &[], class.properties(), &values)
    }

    fn value(
        &mut self,
        name: &str,
        ty: &Ty,
        stored: Stored<'a>,
        value: Versions<'_>,
    ) -> Result<()> {
        let own = stored.own.map(|node| &node.content);
        let similar = stored.similar.map(|node| &node.content);
        let inner = |value| match ValueRef::view(value) {
            View::Option(inner) => inner,
            View::Instanced(instanced) => instanced.value(),
            _ => None,
        };
        match (ty, value.new.view()) {
            _ if let Some(own) = stored.own.filter(|_| value.old == Some(value.new)) => {
                self.copy(own.span.clone())
            }
            _ if let Some(Content::Unread(why)) = own => {
                bail!(Unsupported, "it cannot be changed, since {why}")
            }
            (_, View::Proxy(proxy)) => {
                let old = value.old.and_then(|old| {
                    if let View::Proxy(old) = old.view() { Some(old.to_repr()) } else { None }
                });
                self.value(
                    name,
                    ty,
                    stored,
                    Versions {
                        old: old.as_ref().map(OwnedValue::as_ref),
                        new: proxy.to_repr().as_ref(),
                    },
                )?
            }
            (Ty::Optional(ty), View::Option(new)) => {
                let [own, similar] = [own, similar].map(|content| {
                    if let Some(Content::Optional(inner)) = content {
                        inner.as_deref()
                    } else {
                        None
                    }
                });
                self.out.count(new.is_some().into())?;
                new.map_or(Ok(()), |new| {
                    self.value(
                        name,
                        ty,
                        Stored { own, similar },
                        Versions { old: value.old.and_then(inner), new },
                    )
                })?
            }
            (_, View::Option(Some(new))) => {
                self.value(name, ty, stored, Versions { old: value.old.and_then(inner), new })?
            }
            (Ty::Instanced, View::Instanced(new)) => {
                self.instanced(name, own, value.old.and_then(inner), new.value())?
            }
            (Ty::Struct(struct_name), View::Struct(new)) => {
                let tags = |content: Option<&'a Content>| {
                    if let Some(Content::Tags(tags)) = content { &tags[..] } else { &[] }
                };
                let samples: Vec<_> = tags(similar)
                    .iter()
                    .chain(self.samples.get(struct_name).into_iter().flatten().copied())
                    .collect();
                let members = new.iter().enumerate().map(|(index, (_, new))| Versions {
                    old: value.old.and_then(|old| old.member_at(index)),
                    new,
                });
                self.members(tags(own), &samples, new.fields(), &members.collect::<Vec<_>>())?;
                self.out.name("None")?;
            }
            (Ty::Array(ty), View::List(_) | View::Set(_)) => self.array(name, ty, stored, value)?,
            (Ty::Set(key), View::Set(new)) => self.entries((key, None), stored, value.old, new)?,
            (Ty::Map(key, ty), View::Map(new)) => {
                self.entries((key, Some(ty)), stored, value.old, new)?
            }
            (Ty::Set(_) | Ty::Map(..), View::List(_)) => {
                let [old, new] = [value.old, Some(value.new)]
                    .map(|list| list.map(|list| as_entries(ty, list)).transpose());
                let (old, new) = (old?, new?.expect("given"));
                self.value(
                    name,
                    ty,
                    stored,
                    Versions { old: old.as_ref().map(OwnedValue::as_ref), new: new.as_ref() },
                )?
            }
            _ => {
                let stored = if matches!(ty, Ty::Enum(_)) { own.or(similar) } else { own };
                self.out.plain(
                    ty,
                    value.new,
                    if let Some(Content::Plain(stored)) = stored { Some(stored) } else { None },
                )?
            }
        }
        Ok(())
    }

    fn instanced(
        &mut self,
        name: &str,
        own: Option<&'a Content>,
        old: Option<ValueRef<'_>>,
        new: Option<ValueRef<'_>>,
    ) -> Result<()> {
        let old = old.filter(|old| new.is_some_and(|new| new.ty().is_same(old.ty())));
        let own = if let (Some(Content::Instanced(Some(own))), Some(_)) = (own, old) {
            Some(&**own)
        } else {
            None
        };
        let path = own
            .map(|own| &own.0)
            .or(new.and_then(|new| new.ty().path()))
            .cloned()
            .unwrap_or_default();
        self.out.name(&path)?;
        let size_at = self.out.bytes.len();
        self.out.count(0)?;
        if let Some(new) = new {
            let ty = own.map_or_else(
                || {
                    crate::values::readings(&Ty::Struct(path), self.out.version, true)
                        .swap_remove(0)
                },
                |own| own.1.clone(),
            );
            let own = own.map(|own| &own.2);
            self.value(name, &ty, Stored { own, similar: own }, Versions { old, new })?;
        }
        self.fill_in_size(&Head { span: size_at..size_at + 4, size_at, bool_at: None })
    }
}
