//! Writes arrays, sets and maps again, element by element.

use super::{Rewriter, Stored, Versions};
use crate::describe::Describer;
use crate::save::origins::{fingerprint, origins, unplaced_bytes};
use crate::types::{Content, Node, Ty};
use uobject_core::reflect::{Kind, MapRef, OwnedValue, Type, ValueRef, View};
use uobject_core::{Result, Value, bail};
use uobject_serialize::support::assign_foreign;

impl<'a> Rewriter<'a> {
    pub(super) fn array(
        &mut self,
        name: &str,
        ty: &Ty,
        stored: Stored<'a>,
        value: Versions<'_>,
    ) -> Result<()> {
        let parts = |node: Option<&'a Node>| match node.map(|node| &node.content) {
            Some(Content::Array(elements, head)) => (&elements[..], head.as_ref()),
            _ => (&[][..], None),
        };
        let ((nodes, _), (similar, inner_head)) = (parts(stored.own), parts(stored.similar));
        let elements =
            |list| ValueRef::elements_from(list, 0).map(|element| element.0).collect::<Vec<_>>();
        let old = value.old.filter(|_| !nodes.is_empty()).map(elements).unwrap_or_default();
        let new = elements(value.new);
        let stored_len = if let Some(Content::Plain(Value::List(numbers))) =
            stored.own.map(|own| &own.content)
        {
            numbers.len()
        } else {
            nodes.len()
        };
        if stored_len > 0 && value.old.map(ValueRef::element_count) != Some(stored_len) {
            bail!(
                Unsavable,
                "some of its elements did not fit when it was loaded, and would be lost"
            );
        }
        let unplaced: Vec<_> = nodes
            .iter()
            .zip(&old)
            .map(|(node, &old)| unplaced_bytes(self.source, node, old))
            .collect();
        let origins = origins(&old, &new, unplaced.windows(2).any(|pair| pair[0] != pair[1]))?;
        self.out.count(new.len())?;
        let is_struct = matches!(ty, Ty::Struct(_) | Ty::Native(..) | Ty::Guid)
            && stored.similar.is_none()
            && self.out.version.has_inner_tags();
        let head = match (inner_head, value.new.unboxed().ty().kind()) {
            (Some(head), _) => Some(self.copy_head(head)),
            (None, Kind::List(element) | Kind::Set(element)) if is_struct => {
                Some(self.out.new_head(name, 0, element.ty())?.0)
            }
            _ => None,
        };
        for (index, (&new, origin)) in new.iter().zip(origins).enumerate() {
            let stored =
                Stored { own: origin.map(|origin| &nodes[origin]), similar: similar.first() };
            self.value(name, ty, stored, Versions { old: origin.map(|origin| old[origin]), new })
                .map_err(|error| error.in_element(index))?;
        }
        head.map_or(Ok(()), |head| self.fill_in_size(&head))
    }

    /// The key that the load has made of `node`, if it fitted.
    fn loaded_key(&self, ty: &Ty, node: &Node, key_type: &Type) -> Option<OwnedValue> {
        let mut key = OwnedValue::default_of(key_type);
        let value = Describer::new(self.source, true, Default::default()).value(
            ty,
            node,
            &Default::default(),
        );
        assign_foreign(self.out.rt, key.as_mut(), value).ok().map(|()| key)
    }

    /// The file has a set or map as its differences from the default, and so goes on to.
    pub(super) fn entries(
        &mut self,
        (key_ty, value_ty): (&Ty, Option<&Ty>),
        stored: Stored<'a>,
        old: Option<ValueRef<'_>>,
        new: MapRef<'_>,
    ) -> Result<()> {
        let parts = |node: Option<&'a Node>| match node.map(|node| &node.content) {
            Some(Content::Entries { removed, added }) => (removed.as_deref(), &added[..]),
            _ => (Some(&[][..]), &[][..]),
        };
        let ((removed, added), sample) = (parts(stored.own), parts(stored.similar).1.first());
        let key_sample = Stored { own: None, similar: sample.map(|sample| &sample.0) };
        let value_sample = sample.and_then(|sample| sample.1.as_ref());
        let old = old.and_then(|old| {
            if let View::Set(old) | View::Map(old) = old.view() { Some(old) } else { None }
        });
        let key_type = new
            .iter()
            .chain(old.into_iter().flat_map(MapRef::iter))
            .next()
            .map(|entry| entry.0.ty());
        let loaded = |this: &Self, node| this.loaded_key(key_ty, node, key_type?);
        let in_file: Vec<_> = added
            .iter()
            .map(|entry| {
                loaded(self, &entry.0)
                    .filter(|key| old.is_some_and(|old| old.get(key.as_ref()).is_some()))
            })
            .collect();
        let listed: foldhash::HashSet<_> =
            in_file.iter().flatten().map(|key| fingerprint(key.as_ref())).collect();
        let is_unlisted = |key: ValueRef<'_>| !listed.contains(&fingerprint(key));
        if let Some(removed) = removed {
            let still: Vec<_> = removed
                .iter()
                .filter(|node| loaded(self, node).is_none_or(|key| new.get(key.as_ref()).is_none()))
                .collect();
            // A key that was not in the file came from the default. One that was may be in the default too.
            let is_gone = |key: &ValueRef<'_>| {
                new.get(*key).is_none() && (is_unlisted(*key) || value_ty.is_some())
            };
            let gone: Vec<_> = old
                .into_iter()
                .flat_map(MapRef::sorted)
                .map(|entry| entry.0)
                .filter(is_gone)
                .collect();
            self.out.count(still.len() + gone.len())?;
            still.into_iter().for_each(|node| self.copy(node.span.clone()));
            gone.into_iter().try_for_each(|new| {
                self.value("", key_ty, key_sample, Versions { old: None, new })
            })?;
        } else {
            self.out.bytes.extend((-1_i32).to_le_bytes());
        }
        let kept: Vec<_> = added
            .iter()
            .zip(&in_file)
            .filter(|(_, key)| key.as_ref().is_none_or(|key| new.get(key.as_ref()).is_some()))
            .collect();
        let mut fresh = new.sorted();
        fresh.retain(|&(key, value)| {
            is_unlisted(key) && old.and_then(|old| old.get(key)) != Some(value)
        });
        self.out.count(kept.len() + fresh.len())?;
        for ((key_node, value_node), key) in kept {
            self.copy(key_node.span.clone());
            match (
                value_ty,
                value_node,
                key.as_ref().and_then(|key| Some((old?.get(key.as_ref()), new.get(key.as_ref())?))),
            ) {
                (Some(ty), own, Some((old, new))) => self.value(
                    "",
                    ty,
                    Stored { own: own.as_ref(), similar: value_sample },
                    Versions { old, new },
                )?,
                (_, own, _) => own.iter().for_each(|own| self.copy(own.span.clone())),
            }
        }
        for (key, new) in fresh {
            self.value("", key_ty, key_sample, Versions { old: None, new: key })?;
            value_ty.map_or(Ok(()), |ty| {
                self.value(
                    "",
                    ty,
                    Stored { own: None, similar: value_sample },
                    Versions { old: None, new },
                )
            })?;
        }
        Ok(())
    }
}

/// A list of keys, or of pairs, as the set or map that the file has in its place.
pub(super) fn as_entries(ty: &Ty, list: ValueRef<'_>) -> Result<OwnedValue> {
    let (Kind::List(element) | Kind::Array(element, _)) = list.unboxed().ty().kind() else {
        unreachable!("viewed as a list")
    };
    let mut entries = OwnedValue::default_of(&match (ty, element.ty().kind()) {
        (Ty::Set(_), _) => Type::new_set(element.ty().clone()),
        (_, Kind::Tuple(pair)) if let [key, value] = pair.fields() => {
            Type::new_map(key.ty().clone(), value.ty().clone())
        }
        _ => bail!(TypeMismatch, "the file has a map there"),
    });
    let mut map = entries.as_mut().into_map()?;
    for (element, _) in list.elements_from(0) {
        map.insert_with(|key, value| {
            match (ty, element.member_at(0).zip(element.member_at(1))) {
                (Ty::Map(..), Some(pair)) => (key.copy_from(pair.0), value.copy_from(pair.1)).0,
                _ => key.copy_from(element),
            }
            Ok(())
        })?;
    }
    Ok(entries)
}
