//! Turns tags into values, and gathers from them the types that our own files would declare.

use crate::native::{Native, Part};
use crate::package::object_name;
use crate::types::{Content, Node, Tag, Ty, leaf};
use std::collections::BTreeMap;
use uobject_core::reflect::{ReferenceKind, Scalar};
use uobject_core::support::check_package_name;
use uobject_core::{Error, Name, Value, error};
use uobject_serialize::support::{CHANGES, Definition, FileType, Members, Schema};

const OBJECT: &str = "/Script/CoreUObject.Object";
pub(crate) const MODULE: &str = uobject_serialize::support::FOREIGN_MODULE;
/// uobject has these too, with other members and rules.
const SHADOWED: [&str; 10] = [
    "/Script/CoreUObject.Package",
    "/Script/CoreUObject.Transform",
    "/Script/Engine.Actor",
    "/Script/Engine.ActorComponent",
    "/Script/Engine.Controller",
    "/Script/Engine.Level",
    "/Script/Engine.Pawn",
    "/Script/Engine.SceneComponent",
    "/Script/Engine.World",
    "/Script/CoreUObject.Object",
];

/// Every enum's first variant. Unreal leaves out a value that is the default, so a file may never name that.
pub(crate) const UNNAMED: &str = "Unnamed";

pub(crate) fn is_shadowed(path: &str) -> bool {
    SHADOWED.iter().any(|shadowed| shadowed.eq_ignore_ascii_case(path))
}

/// The path under which a class, struct or enum is known here.
pub(crate) fn type_path(path: &str) -> Name {
    let is_kept = |package: &&str| check_package_name(package).is_ok() && !is_shadowed(path);
    format!(
        "{}.{}",
        path.split_once('.').map(|split| split.0).filter(is_kept).unwrap_or(MODULE),
        object_name(leaf(path))
    )
    .into()
}

/// `Common` for `ERarity::Common`.
pub(crate) fn variant_name(stored: &str) -> &str {
    stored
        .rsplit("::")
        .next()
        .filter(|name| !name.is_empty() && !name.starts_with('#'))
        .unwrap_or("None")
}

/// Rows hold paths, which outlast a missing package. This added property loads what they refer to.
pub(crate) const ROW_IMPORTS: &str = "RowImports";

/// A member, and the class or struct that has it.
type Place = (Name, Name);

#[derive(Default)]
pub(crate) struct Describer<'a> {
    bytes: &'a [u8],
    is_save: bool,
    /// While a table's rows are described, the objects that they refer to.
    row_imports: Option<std::collections::BTreeSet<Name>>,
    pub(crate) schema: Schema,
    /// For each member that has been declared, its keys and their types.
    declared: foldhash::HashMap<(bool, Place), Vec<(Name, FileType)>>,
    variants: foldhash::HashSet<Place>,
    /// Whether every object that a member refers to is part of the engine or the game's code, and so only a path here.
    pub(crate) refers_to_code: foldhash::HashMap<Place, bool>,
    /// What was not read, or read by a guess.
    pub(crate) notes: Vec<Error>,
}

fn named(path: &str) -> FileType {
    FileType::Named(path.into())
}

impl<'a> Describer<'a> {
    pub(crate) fn new(
        bytes: &'a [u8],
        is_save: bool,
        refers_to_code: foldhash::HashMap<Place, bool>,
    ) -> Self {
        Self { bytes, is_save, refers_to_code, ..Self::default() }
    }

    /// The key of the member, which has a suffix if it has had another type before.
    fn declare(&mut self, is_class: bool, (owner, name): Place, ty: FileType) -> Name {
        let known = self.declared.entry((is_class, (owner.clone(), name.clone()))).or_default();
        if let Some(same) = known.iter().find(|known| known.1 == ty) {
            return same.0.clone();
        }
        let key =
            if known.is_empty() { name } else { format!("{name}|{}", known.len() + 1).into() };
        known.push((key.clone(), ty.clone()));
        self.members_of(is_class, owner).push((key.clone(), ty));
        key
    }

    fn members_of(&mut self, is_class: bool, owner: Name) -> &mut Members {
        if is_class {
            return &mut self.schema.classes.entry(owner).or_default().properties;
        }
        match self
            .schema
            .types
            .entry(owner)
            .or_insert(Definition::Struct { version: 0, members: Vec::new() })
        {
            Definition::Struct { members, .. } => members,
            _ => unreachable!("`key_of` keeps structs and enums apart"),
        }
    }

    /// An older set or map does not name its types, so they are named after it.
    fn key_of(&mut self, name: &str, is_enum: bool, (owner, member): &Place) -> Name {
        let key = if name.is_empty() {
            type_path(&format!("{}_{}", leaf(owner), object_name(member)))
        } else {
            type_path(name)
        };
        let blank = if is_enum {
            Definition::Enum(vec![(Name::from_static(UNNAMED), Vec::new())])
        } else {
            Definition::Struct { version: 0, members: Vec::new() }
        };
        match self.schema.types.entry(key.clone()).or_insert(blank) {
            known if matches!(known, Definition::Enum(_)) == is_enum => key,
            _ => self.key_of(
                &format!("{key}{}", if is_enum { "_Enum" } else { "_Struct" }),
                is_enum,
                &Place::default(),
            ),
        }
    }

    fn structure(&mut self, name: &str, members: Vec<(&'static str, FileType)>) -> FileType {
        let mut key = self.key_of(name, false, &Place::default());
        // The same native struct in another width.
        if members.iter().any(|(member, ty)| {
            self.declared
                .get(&(false, (key.clone(), Name::from_static(member))))
                .is_some_and(|known| known[0].1 != *ty)
        }) {
            key = self.key_of(&format!("{name}_Other"), false, &Place::default());
        }
        members.into_iter().for_each(|(member, ty)| {
            _ = self.declare(false, (key.clone(), Name::from_static(member)), ty)
        });
        FileType::Named(key)
    }

    fn part(&mut self, part: Part, has_doubles: bool) -> FileType {
        match part {
            Part::Number(scalar) => FileType::Scalar(scalar),
            Part::Real => FileType::Scalar(Part::real(has_doubles)),
            Part::Bool(_) => FileType::Scalar(Scalar::Bool),
            Part::Name => FileType::Scalar(Scalar::Name),
            Part::Object => FileType::Reference(ReferenceKind::Soft, OBJECT.into()),
            Part::Struct(native) => self.native(native, has_doubles),
            Part::List(part) => FileType::List(self.part(*part, has_doubles).into()),
            Part::ByName(part) => FileType::Map(
                FileType::Scalar(Scalar::Name).into(),
                self.part(*part, has_doubles).into(),
            ),
        }
    }

    fn native(&mut self, native: &Native, has_doubles: bool) -> FileType {
        if let Some(part) = native.only_part() {
            return self.part(part, has_doubles);
        }
        let members = native
            .members
            .iter()
            .map(|&(name, part)| (name, self.part(part, has_doubles)))
            .collect();
        self.structure(&format!("/Script/CoreUObject.{}", native.name), members)
    }

    fn is_only_a_path(&self, place: &Place) -> bool {
        self.is_save || self.row_imports.is_some() || self.refers_to_code.get(place) == Some(&true)
    }

    fn file_type(&mut self, ty: &Ty, place: &Place) -> FileType {
        let reference = |kind| FileType::Reference(kind, OBJECT.into());
        match ty {
            Ty::Bool => FileType::Scalar(Scalar::Bool),
            Ty::Number(scalar) => FileType::Scalar(*scalar),
            Ty::String | Ty::Utf8 => FileType::Scalar(Scalar::String),
            Ty::Name | Ty::ByteOrEnum | Ty::Unknown(_) => FileType::Scalar(Scalar::Name),
            Ty::Text => FileType::Scalar(Scalar::Text),
            Ty::Guid | Ty::Opaque(16) => FileType::Scalar(Scalar::Guid),
            Ty::Opaque(_) => FileType::List(FileType::Scalar(Scalar::U8).into()),
            Ty::Object if !self.is_only_a_path(place) => reference(ReferenceKind::Strong),
            Ty::Weak if !self.is_only_a_path(place) => reference(ReferenceKind::Weak),
            Ty::Object | Ty::Weak | Ty::Soft | Ty::SoftString => reference(ReferenceKind::Soft),
            Ty::Enum(name) => named(&self.key_of(name, true, place)),
            Ty::Struct(name) => named(&self.key_of(name, false, place)),
            Ty::Native(native, has_doubles) => self.native(native, *has_doubles),
            Ty::Instanced => FileType::Instanced,
            Ty::Array(inner) => FileType::List(self.file_type(inner, place).into()),
            Ty::Set(inner) => FileType::Set(self.file_type(inner, place).into()),
            Ty::Optional(inner) => FileType::Option(self.file_type(inner, place).into()),
            Ty::Map(key, value) => FileType::Map(
                self.file_type(key, &key_place(place)).into(),
                self.file_type(value, place).into(),
            ),
        }
    }

    fn plain(&mut self, ty: &Ty, value: &Value, place: &Place) -> Value {
        match (ty, value) {
            (Ty::Enum(name), Value::Name(stored)) => {
                let key = self.key_of(name, true, place);
                let variant = Name::new(variant_name(stored));
                if variant != UNNAMED
                    && self.variants.insert((key.clone(), variant.clone()))
                    && let Some(Definition::Enum(variants)) = self.schema.types.get_mut(&key)
                {
                    variants.push((variant.clone(), Vec::new()));
                }
                Value::Enum(variant, Vec::new())
            }
            (Ty::Object | Ty::Weak | Ty::SoftString, Value::Object(None))
                if self.is_only_a_path(place) =>
            {
                Value::SoftPath(Name::default())
            }
            (Ty::Object | Ty::Weak, Value::SoftPath(path))
                if let Some(imports) = &mut self.row_imports =>
            {
                imports.extend((!path.starts_with("/Script/")).then(|| path.clone()));
                value.clone()
            }
            (Ty::Object | Ty::Weak, Value::SoftPath(path)) => {
                *self.refers_to_code.entry(place.clone()).or_insert(true) &=
                    path.starts_with("/Script/");
                value.clone()
            }
            (Ty::Opaque(16), Value::List(bytes)) => {
                let byte = |at| if let Value::Int(byte) = bytes[at] { byte as u8 } else { 0 };
                crate::input::guid_from_bytes(std::array::from_fn(byte)).into()
            }
            _ => value.clone(),
        }
    }

    pub(crate) fn value(&mut self, ty: &Ty, node: &Node, place: &Place) -> Value {
        match (ty, &node.content) {
            (Ty::Struct(name), Content::Tags(tags)) => {
                let key = self.key_of(name, false, place);
                Value::Struct(self.members(false, &key, tags))
            }
            (Ty::Array(inner), Content::Array(elements, _)) => Value::List(
                elements.iter().map(|element| self.value(inner, element, place)).collect(),
            ),
            (Ty::Set(key), Content::Entries { added, .. }) => {
                Value::List(added.iter().map(|entry| self.value(key, &entry.0, place)).collect())
            }
            (Ty::Map(key, value), Content::Entries { added, .. }) => {
                let of_key = key_place(place);
                let entries = added.iter().filter_map(|entry| Some((&entry.0, entry.1.as_ref()?)));
                Value::Map(
                    entries
                        .map(|entry| {
                            (self.value(key, entry.0, &of_key), self.value(value, entry.1, place))
                        })
                        .collect(),
                )
            }
            (Ty::Optional(ty), Content::Optional(inner)) => {
                Value::Option(inner.as_ref().map(|inner| self.value(ty, inner, place).into()))
            }
            (_, Content::Instanced(Some(inner))) => match self.file_type(&inner.1, place) {
                FileType::Named(key) => {
                    Value::Instanced(Some((key, self.value(&inner.1, &inner.2, place).into())))
                }
                _ => {
                    self.notes.push(
                        error!(Unsupported, "an instanced `{}` is left out", inner.0)
                            .in_member(&place.1),
                    );
                    Value::Instanced(None)
                }
            },
            (_, Content::Plain(value)) => self.plain(ty, value, place),
            _ => Value::Instanced(None),
        }
    }

    fn tag(&mut self, tag: &Tag, place: &Place) -> (FileType, Value) {
        let text = || FileType::Scalar(Scalar::String);
        if let Content::Unread(why) = &tag.node.content {
            self.notes.push(
                error!(Unsupported, "{} bytes are not read, since {why}", tag.node.span.len())
                    .in_member(&tag.name),
            );
            let digits = |byte: &u8| {
                [byte >> 4, byte & 15]
                    .map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)]))
            };
            let bytes: String = self.bytes[tag.node.span.clone()].iter().flat_map(digits).collect();
            return (
                self.structure("UnreadValue", vec![("UnreadBytes", text())]),
                Value::Struct(vec![("UnreadBytes".into(), bytes.into())]),
            );
        }
        if tag.name == "Rows" && tag.head.span.is_empty() {
            self.row_imports = Some(Default::default());
        }
        let (ty, value) = (self.file_type(&tag.ty, place), self.value(&tag.ty, &tag.node, place));
        let (Ty::Set(key) | Ty::Map(key, _), Content::Entries { removed, .. }) =
            (&tag.ty, &tag.node.content)
        else {
            return (ty, value);
        };
        if matches!(**key, Ty::Opaque(_))
            || matches!(&tag.ty, Ty::Map(_, value) if matches!(**value, Ty::Opaque(_)))
        {
            let guess = "the file does not name its struct: one of 16 bytes is given as a GUID, and any other as bytes";
            self.notes.push(error!(Unsupported, "{guess}").in_member(&tag.name));
        }
        if removed.as_ref().is_some_and(Vec::is_empty) {
            return (ty, value);
        }
        let of_key = if matches!(tag.ty, Ty::Map(..)) { key_place(place) } else { place.clone() };
        let keys = removed.as_ref().map(|keys| {
            Value::List(keys.iter().map(|removed| self.value(key, removed, &of_key)).collect())
                .into()
        });
        let key_list = FileType::Option(FileType::List(self.file_type(key, &of_key).into()).into());
        let owner =
            self.key_of("", false, &(place.0.clone(), format!("{}_Changes", place.1).into()));
        let members = CHANGES.into_iter().zip([(key_list, Value::Option(keys)), (ty, value)]);
        let members = members
            .map(|(name, (ty, value))| {
                (self.declare(false, (owner.clone(), name.into()), ty), value)
            })
            .collect();
        (FileType::Named(owner), Value::Struct(members))
    }

    /// The elements of an array of fixed length come together, as a map from their positions.
    pub(crate) fn members(
        &mut self,
        is_class: bool,
        owner: &Name,
        tags: &[Tag],
    ) -> Vec<(Name, Value)> {
        self.members_of(is_class, owner.clone());
        let mut positions = foldhash::HashMap::default();
        let mut groups = Vec::<(Name, BTreeMap<u32, &Tag>)>::new();
        for tag in tags {
            let name = Name::from(tag.name.replace(['#', '|'], "_"));
            let position = *positions.entry(name.clone()).or_insert(groups.len());
            groups.resize_with(groups.len().max(position + 1), || (name.clone(), BTreeMap::new()));
            // As in Unreal, the later of two tags wins.
            groups[position].1.insert(tag.index, tag);
        }
        let member = |(name, elements): (Name, BTreeMap<u32, &Tag>)| {
            let place = (owner.clone(), name);
            let mut read: Vec<_> =
                elements.into_iter().map(|(index, tag)| (index, self.tag(tag, &place))).collect();
            let ty = read[0].1.0.clone();
            let (ty, value) = match read[..] {
                [(0, _)] => read.remove(0).1,
                _ => {
                    let (alike, odd): (Vec<_>, Vec<_>) =
                        read.into_iter().partition(|element| element.1.0 == ty);
                    self.notes.extend(odd.iter().map(|(index, _)| {
                        error!(Unsupported, "it is left out, being of another type than the first")
                            .in_element(index)
                            .in_member(&place.1)
                    }));
                    (
                        FileType::Map(FileType::Scalar(Scalar::U32).into(), ty.into()),
                        Value::Map(
                            alike
                                .into_iter()
                                .map(|(index, (_, value))| (index.into(), value))
                                .collect(),
                        ),
                    )
                }
            };
            (self.declare(is_class, place, ty), value)
        };
        let mut members: Vec<_> = groups.into_iter().map(member).collect();
        if let Some(imports) =
            self.row_imports.take_if(|_| is_class).filter(|imports| !imports.is_empty())
        {
            let ty =
                FileType::List(FileType::Reference(ReferenceKind::Strong, OBJECT.into()).into());
            let key = self.declare(true, (owner.clone(), ROW_IMPORTS.into()), ty);
            members.push((key, Value::List(imports.into_iter().map(Value::SoftPath).collect())));
        }
        members
    }
}

fn key_place((owner, member): &Place) -> Place {
    (owner.clone(), format!("{member}_Key").into())
}
