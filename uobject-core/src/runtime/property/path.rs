//! Follows a path such as `target.loot[0].count` to the value that it names.

use crate::base::{Result, Slot};
use crate::reflect::{
    Field, Kind, LeafSet, OwnedValue, ValueMut, ValueRef, View, ViewMut, find_field,
};
use crate::runtime::Runtime;
use crate::{bail, error};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub(super) enum Segment<'a> {
    Member(&'a str),
    /// What stands between the brackets.
    Element(&'a str),
}

/// Splits a path into the property's name and what follows it.
pub(super) fn parse(path: &str) -> Result<(&str, SmallVec<[Segment<'_>; 4]>)> {
    fn name(text: &str) -> Option<(&str, &str)> {
        Some(text.split_at(text.find(['.', '[']).unwrap_or(text.len())))
            .filter(|(name, _)| !name.is_empty())
    }
    let malformed = || error!(Syntax, "this is not a path such as `loot[0].count`");
    let (first, mut rest) = name(path).ok_or_else(malformed)?;
    let mut segments = SmallVec::new();
    while !rest.is_empty() {
        let (segment, after) = match (rest.strip_prefix('.'), rest.strip_prefix('[')) {
            (Some(rest), _) => name(rest).map(|(name, after)| (Segment::Member(name), after)),
            (_, Some(rest)) => closing_bracket(rest)
                .map(|end| (Segment::Element(rest[..end].trim()), &rest[end + 1..])),
            _ => None,
        }
        .ok_or_else(malformed)?;
        segments.push(segment);
        rest = after;
    }
    Ok((first, segments))
}

fn closing_bracket(text: &str) -> Option<usize> {
    let (mut quoted, mut escaped) = (false, false);
    text.bytes().position(|byte| {
        let closes = byte == b']' && !quoted;
        quoted ^= byte == b'"' && !escaped;
        escaped = quoted && byte == b'\\' && !escaped;
        closes
    })
}

/// A list of these, such as a table's rows, is indexed by name too.
fn name_of_pair(element: ValueRef<'_>) -> Option<&crate::base::Name> {
    let is_pair =
        matches!(element.ty().kind(), Kind::Tuple(_)) && element.member_fields().len() == 2;
    element.member_at(0).filter(|_| is_pair)?.get()
}

enum Step {
    StructMember(usize),
    VariantMember(usize),
    /// Into an option or an instanced struct.
    Inner,
    Index(usize),
    Key(OwnedValue),
}

/// Where a path leads. It holds until the property changes.
pub(crate) struct Place<'a> {
    pub(super) root: Slot,
    pub(super) path: &'a str,
    /// The last object on the way.
    pub(crate) slot: Slot,
    pub(crate) property: usize,
    steps: SmallVec<[Step; 4]>,
    /// The clamp of the nearest field.
    pub(crate) bounds: (Option<f64>, Option<f64>),
}

impl Step {
    fn follow<'a>(&self, value: ValueRef<'a>) -> Option<ValueRef<'a>> {
        match (self, value.view()) {
            (Self::StructMember(index) | Self::VariantMember(index), _) => value.member_at(*index),
            (Self::Inner, View::Option(inner)) => inner,
            (Self::Inner, View::Instanced(instanced)) => instanced.value(),
            (Self::Index(index), View::List(list)) => list.get(*index),
            (Self::Key(key), View::Map(map)) => map.get(key.as_ref()),
            _ => None,
        }
    }

    fn follow_mut<'a>(&self, value: ValueMut<'a>) -> Option<ValueMut<'a>> {
        if let Self::StructMember(index) | Self::VariantMember(index) = self {
            return value.member_at(*index);
        }
        match (self, value.view()) {
            (Self::Inner, ViewMut::Option(option)) => option.into_inner(),
            (Self::Inner, ViewMut::Instanced(instanced)) => instanced.value_mut(),
            (Self::Index(index), ViewMut::List(list)) => list.0.get_mut(*index),
            (Self::Key(key), ViewMut::Map(map)) => map.0.get_mut(key.as_ref()),
            _ => None,
        }
    }
}

impl Place<'_> {
    pub(crate) fn value<'r>(&self, rt: &'r Runtime) -> ValueRef<'r> {
        self.steps.iter().fold(rt.table.store.value(self.slot, self.property), |value, step| {
            step.follow(value).expect("located before")
        })
    }

    /// Follows the steps from the property's value, or from a copy of it.
    pub(crate) fn descend<'v>(&self, value: ValueMut<'v>) -> ValueMut<'v> {
        self.steps.iter().fold(value, |value, step| step.follow_mut(value).expect("located before"))
    }

    /// The leaves of the value, or the one leaf that it is inside.
    pub(crate) fn leaves(&self, rt: &Runtime) -> LeafSet {
        rt.class_at(self.slot).plan().leaves_of(self.property, &self.members()).collect()
    }

    /// As `leaves`, but an error if the way goes on into a value that is overridden as a whole.
    pub(crate) fn whole_leaves(&self, rt: &Runtime) -> Result<LeafSet> {
        let leaves = self.leaves(rt);
        if let Some(leaf) = leaves.iter().next().filter(|_| self.members().len() < self.steps.len())
        {
            let whole = rt.class_at(self.slot).plan().path_of(leaf);
            bail!(
                InvalidOperation,
                "`{whole}` is overridden as a whole, so `{}` cannot be reset or pinned alone",
                self.path
            );
        }
        Ok(leaves)
    }

    /// Visits each member on the way, as the value that has it and its position there.
    pub(crate) fn visit_members<'r>(
        &self,
        rt: &'r Runtime,
        mut visit: impl FnMut(ValueRef<'r>, usize) -> Result<()>,
    ) -> Result<()> {
        let mut value = rt.table.store.value(self.slot, self.property);
        for step in &self.steps {
            if let Step::StructMember(index) | Step::VariantMember(index) = step {
                visit(value, *index)?;
            }
            value = step.follow(value).expect("located before");
        }
        Ok(())
    }

    /// The part of the way that leads through structs alone.
    pub(crate) fn members(&self) -> Vec<usize> {
        self.steps
            .iter()
            .map_while(
                |step| if let Step::StructMember(index) = step { Some(*index) } else { None },
            )
            .collect()
    }
}

impl Runtime {
    pub(crate) fn locate<'a>(&self, root: Slot, path: &'a str) -> Result<Place<'a>> {
        let located =
            parse(path).and_then(|(first, segments)| self.follow(root, path, first, &segments));
        located.map_err(|error| self.at_path(error, self.table.handle(root), path))
    }

    fn follow<'a>(
        &self,
        root: Slot,
        path: &'a str,
        first: &str,
        segments: &[Segment<'_>],
    ) -> Result<Place<'a>> {
        let enter = |slot, name| -> Result<Place<'a>> {
            let class = self.class_at(slot);
            let property = class.require_property(name)?;
            Ok(Place {
                root,
                path,
                slot,
                property,
                steps: SmallVec::new(),
                bounds: class.properties()[property].metadata().clamp(),
            })
        };
        let mut place = enter(root, first)?;
        let mut value = place.value(self);
        let mut segments = segments.iter().peekable();
        while let Some(&&segment) = segments.peek() {
            let step = match (value.view(), segment) {
                (View::Option(Some(_)), _) => Step::Inner,
                (View::Instanced(instanced), _) if instanced.value().is_some() => Step::Inner,
                (
                    View::Option(None) | View::Instanced(_) | View::Object(None),
                    Segment::Member(next) | Segment::Element(next),
                ) => {
                    bail!(NotFound, "the `{}` before `{next}` is `None`", value.ty())
                }
                (View::Object(Some(target)), Segment::Member(name)) => {
                    place = enter(self.slot(target)?, name)?;
                    value = place.value(self);
                    segments.next();
                    continue;
                }
                (view @ (View::Struct(_) | View::Enum(_)), Segment::Member(name)) => {
                    let fields = value.member_fields();
                    let missing = || {
                        error!(UnknownProperty, "this `{}` has no member `{name}`", value.ty())
                            .suggest(name, fields.iter().map(Field::name))
                    };
                    let index = find_field(fields, name).ok_or_else(missing)?;
                    place.bounds = fields[index].metadata().clamp();
                    if matches!(view, View::Struct(_)) {
                        Step::StructMember(index)
                    } else {
                        Step::VariantMember(index)
                    }
                }
                (View::List(list), Segment::Element(index)) => match index.parse() {
                    Ok(index) if index < list.len() => Step::Index(index),
                    Err(_) if list.get(0).and_then(name_of_pair).is_some() => {
                        let (name, names) =
                            (index.trim_matches('"'), || list.iter().filter_map(name_of_pair));
                        let Some(index) = names().position(|it| it == name) else {
                            return Err(error!(UnknownProperty, "there is no element `{name}`")
                                .suggest(name, names().take(10_000)));
                        };
                        value = list.get(index).expect("just found");
                        place.steps.push(Step::Index(index));
                        Step::StructMember(1)
                    }
                    _ => bail!(
                        UnknownProperty,
                        "there is no element `{index}`: the length is {}",
                        list.len()
                    ),
                },
                (View::Map(map), Segment::Element(text)) => {
                    let Kind::Map(key, _) = value.unboxed().ty().kind() else {
                        unreachable!("viewed as a map")
                    };
                    let mut key = OwnedValue::default_of(key.ty());
                    self.import_literal_in_memory(key.as_mut(), text)?;
                    if map.get(key.as_ref()).is_none() {
                        let known = map.iter().take(10_000).map(|(key, _)| {
                            self.to_literal(&key.to_value()).trim_matches('"').to_owned()
                        });
                        return Err(error!(UnknownProperty, "the map has no key `{text}`")
                            .suggest(text.trim_matches('"'), known));
                    }
                    Step::Key(key)
                }
                (_, Segment::Member(name)) => {
                    bail!(UnknownProperty, "a `{}` has no member `{name}`", value.ty())
                }
                (_, Segment::Element(_)) => {
                    bail!(UnknownProperty, "a `{}` cannot be indexed", value.ty())
                }
            };
            if !matches!(step, Step::Inner) {
                segments.next();
            }
            value = step.follow(value).expect("checked above");
            place.steps.push(step);
        }
        Ok(place)
    }
}
