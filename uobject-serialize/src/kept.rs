//! What a file held that the code has no place for. It is preserved as side data, and saved again.

use crate::format::{FileType, Schema};
use std::sync::Arc;
use uobject_core::extension::{ObjectView, SideData};
use uobject_core::{Name, Obj, Runtime, UClass, Value};

/// Stands in for an object whose class is missing, so that saving its package loses nothing.
#[derive(UClass, Debug)]
#[uclass(module = "CoreUObject")]
#[non_exhaustive]
pub struct UnknownObject {}

/// Starts the name of a field that a `serialize` hook wrote.
pub(crate) const ARCHIVED: char = '@';

/// How the file described a value.
pub(crate) struct Origin {
    pub(crate) ty: FileType,
    pub(crate) schema: Arc<Schema>,
    /// It goes back into the kind of file that it came from.
    pub(crate) is_from_save_game: bool,
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// A stored value that no property took, or not whole.
#[derive(Clone, PartialEq)]
pub(crate) struct Unknown {
    pub(crate) name: Name,
    pub(crate) value: Value,
    /// What its property held after the load, if that took a part of it.
    pub(crate) placed: Option<Value>,
    pub(crate) origin: Arc<Origin>,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Kept {
    pub(crate) values: Vec<Unknown>,
    /// The path of its class, if that is missing.
    pub(crate) class: Option<Name>,
    /// The path of its template, if that is missing.
    pub(crate) template: Option<Name>,
    /// The inners that must stay alive and saved, although what refers to them is missing.
    pub(crate) inners: Vec<Obj>,
    /// The versions of its classes that are newer than this build's.
    pub(crate) versions: Vec<(Name, u32)>,
}

impl SideData for Kept {
    fn visit_handles(&self, visit: &mut dyn FnMut(&str, Obj)) {
        for Unknown { name, value, .. } in &self.values {
            value.walk(&mut |part| {
                part.as_object().into_iter().for_each(|target| visit(name, target))
            });
        }
        self.inners.iter().for_each(|&inner| visit("#inners", inner));
    }

    fn map_handles(&mut self, map: &mut dyn FnMut(Obj) -> Option<Obj>) {
        let mut map_part = |part: &mut Value| {
            if let Value::Object(target) = part {
                *target = target.and_then(&mut *map);
            }
        };
        for Unknown { value, placed, .. } in &mut self.values {
            placed.iter_mut().chain([value]).for_each(|value| value.walk_mut(&mut map_part));
        }
        self.inners = self.inners.iter().filter_map(|&inner| map(inner)).collect();
    }

    fn describe(&self, show: &mut dyn FnMut(&str, &Value)) {
        self.class.iter().for_each(|path| show("#class", &Value::Class(path.clone())));
        self.template.iter().for_each(|path| show("#template", &Value::SoftPath(path.clone())));
        self.values.iter().for_each(|unknown| show(&unknown.name, &unknown.value));
    }
}

/// The stored values that this build has no place for, each with its name.
pub fn unknown_values(object: ObjectView<'_>) -> impl Iterator<Item = (&Name, &Value)> {
    Kept::of(object).into_iter().flat_map(|kept| &kept.values).map(|it| (&it.name, &it.value))
}

impl Kept {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    #[inline]
    pub(crate) fn of(object: ObjectView<'_>) -> Option<&Self> {
        object.side_data()
    }

    pub(crate) fn of_mut(rt: &mut Runtime, object: Obj) -> &mut Self {
        rt.view_mut(object).side_data()
    }

    /// The object's unknown values that belong in a save game, or else those that belong in a package.
    pub(crate) fn values(object: ObjectView<'_>, of_game: bool) -> impl Iterator<Item = &Unknown> {
        let all = Self::of(object).into_iter().flat_map(|kept| &kept.values);
        all.filter(move |unknown| unknown.origin.is_from_save_game == of_game)
    }
}
