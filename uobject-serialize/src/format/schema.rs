//! Types as a file describes them: completely, and by name alone.

use std::collections::BTreeMap;
use std::fmt;
use uobject_core::reflect::{Literal, ReferenceKind, Scalar, Shape};
use uobject_core::{Name, Result, Value, bail, error};

pub type Members = Vec<(Name, FileType)>;

#[derive(Clone, Debug, PartialEq)]
pub enum FileType {
    Scalar(Scalar),
    /// A bare `Obj` is stored as a strong reference.
    Reference(ReferenceKind, Name),
    /// A struct, enum or flags type, by its key in [`Schema::types`].
    Named(Name),
    Tuple(Members),
    Option(Box<FileType>),
    /// Also an array.
    List(Box<FileType>),
    Set(Box<FileType>),
    Map(Box<FileType>, Box<FileType>),
    Instanced,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    Struct { version: u32, members: Members },
    Enum(Vec<(Name, Members)>),
    Flags,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClassSchema {
    /// Each class in the chain that has a version.
    pub(crate) versions: Vec<(Name, u32)>,
    pub properties: Members,
}

/// A key is a path. Two different things with one path, or two properties with one name, are told
/// apart by a suffix such as `|2`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schema {
    pub types: BTreeMap<Name, Definition>,
    pub classes: BTreeMap<Name, ClassSchema>,
}

pub fn unsuffixed(key: &str) -> &str {
    key.split('|').next().unwrap_or(key)
}

/// `base`, then `base|2`, `base|3` and so on.
fn keys_for(base: &str) -> impl Iterator<Item = Name> {
    (1..).map(
        move |number| if number == 1 { base.into() } else { format!("{base}|{number}").into() },
    )
}

const SCALARS: [Scalar; 20] = {
    use Scalar::*;
    [
        Bool, I8, I16, I32, I64, I128, U8, U16, U32, U64, U128, F32, F64, Char, String, Name, Text,
        Duration, Path, Guid,
    ]
};

const REFERENCES: [(&str, ReferenceKind); 5] = [
    ("Obj", ReferenceKind::Strong),
    ("Weak", ReferenceKind::Weak),
    ("Soft", ReferenceKind::Soft),
    ("Lazy", ReferenceKind::Lazy),
    ("Class", ReferenceKind::Class),
];

impl fmt::Display for FileType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => scalar.fmt(f),
            Self::Reference(kind, class) => write!(
                f,
                "{}({class})",
                REFERENCES.iter().find(|known| known.1 == *kind).map_or("Obj", |known| known.0)
            ),
            Self::Named(key) => key.fmt(f),
            Self::Tuple(members) => write!(
                f,
                "Tuple({})",
                members.iter().map(|member| member.1.to_string()).collect::<Vec<_>>().join(",")
            ),
            Self::Option(inner) => write!(f, "Option({inner})"),
            Self::List(inner) => write!(f, "List({inner})"),
            Self::Set(inner) => write!(f, "Set({inner})"),
            Self::Map(key, value) => write!(f, "Map({key},{value})"),
            Self::Instanced => f.write_str("Instanced"),
        }
    }
}

impl FileType {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        Self::from_literal(&Literal::parse(text)?)
    }

    fn from_literal(literal: &Literal<'_>) -> Result<Self> {
        let unknown = || {
            error!(Syntax, "`{}` is not a type", literal.raw)
                .suggest(literal.raw, SCALARS.map(|scalar| scalar.to_string()))
        };
        let (head, items) = match &literal.shape {
            Shape::Group(head, items) if items.iter().all(|item| item.key.is_none()) => {
                (*head, items)
            }
            Shape::Bare if literal.raw.starts_with('/') => {
                return Ok(Self::Named(literal.raw.into()));
            }
            Shape::Bare if literal.raw.eq_ignore_ascii_case("Instanced") => {
                return Ok(Self::Instanced);
            }
            _ => {
                return SCALARS
                    .into_iter()
                    .find(|scalar| scalar.to_string().eq_ignore_ascii_case(literal.raw))
                    .map(Self::Scalar)
                    .ok_or_else(unknown);
            }
        };
        if let (Some((_, kind)), [class]) =
            (REFERENCES.iter().find(|known| known.0.eq_ignore_ascii_case(head)), &items[..])
        {
            return matches!(class.value.shape, Shape::Bare)
                .then(|| Self::Reference(*kind, class.value.raw.into()))
                .filter(|_| !class.value.raw.is_empty())
                .ok_or_else(unknown);
        }
        let mut inner =
            items.iter().map(|item| Self::from_literal(&item.value)).collect::<Result<Vec<_>>>()?;
        Ok(match (head.to_ascii_lowercase().as_str(), inner.len()) {
            ("tuple", _) => Self::Tuple(
                inner
                    .into_iter()
                    .enumerate()
                    .map(|(index, ty)| (index.to_string().into(), ty))
                    .collect(),
            ),
            ("option", 1) => Self::Option(inner.remove(0).into()),
            ("list", 1) => Self::List(inner.remove(0).into()),
            ("set", 1) => Self::Set(inner.remove(0).into()),
            ("map", 2) => Self::Map(inner.remove(0).into(), inner.remove(0).into()),
            _ => return Err(unknown()),
        })
    }

    /// The types directly inside, without following names.
    pub fn inner(&self) -> Vec<&FileType> {
        match self {
            Self::Tuple(members) => members.iter().map(|member| &member.1).collect(),
            Self::Option(inner) | Self::List(inner) | Self::Set(inner) => vec![inner],
            Self::Map(key, value) => vec![key, value],
            Self::Scalar(_) | Self::Reference(..) | Self::Named(_) | Self::Instanced => Vec::new(),
        }
    }

    fn rename(&self, rename: &mut impl FnMut(&Name) -> Name) -> Self {
        match self {
            Self::Named(key) => Self::Named(rename(key)),
            Self::Tuple(members) => Self::Tuple(
                members.iter().map(|(name, ty)| (name.clone(), ty.rename(rename))).collect(),
            ),
            Self::Option(inner) => Self::Option(inner.rename(rename).into()),
            Self::List(inner) => Self::List(inner.rename(rename).into()),
            Self::Set(inner) => Self::Set(inner.rename(rename).into()),
            Self::Map(key, value) => {
                Self::Map(key.rename(rename).into(), value.rename(rename).into())
            }
            Self::Scalar(_) | Self::Reference(..) | Self::Instanced => self.clone(),
        }
    }
}

impl Definition {
    pub fn member_lists(&self) -> Vec<&Members> {
        match self {
            Self::Struct { members, .. } => vec![members],
            Self::Enum(variants) => variants.iter().map(|variant| &variant.1).collect(),
            Self::Flags => Vec::new(),
        }
    }

    pub(crate) fn member_lists_mut(&mut self) -> Vec<&mut Members> {
        match self {
            Self::Struct { members, .. } => vec![members],
            Self::Enum(variants) => variants.iter_mut().map(|variant| &mut variant.1).collect(),
            Self::Flags => Vec::new(),
        }
    }

    /// Whether the two agree in all but the types of their members.
    fn has_outline_of(&self, other: &Self) -> bool {
        let same_kind = match (self, other) {
            (Self::Struct { version, .. }, Self::Struct { version: theirs, .. }) => {
                version == theirs
            }
            (Self::Enum(mine), Self::Enum(theirs)) => {
                mine.iter().map(|variant| &variant.0).eq(theirs.iter().map(|variant| &variant.0))
            }
            (mine, theirs) => mine == theirs,
        };
        let same_names = |(mine, theirs): (&Members, &Members)| {
            mine.iter().map(|member| &member.0).eq(theirs.iter().map(|member| &member.0))
        };
        same_kind && self.member_lists().into_iter().zip(other.member_lists()).all(same_names)
    }
}

fn require_distinct<'a>(names: impl Iterator<Item = &'a Name>) -> Result<()> {
    let mut seen = foldhash::HashSet::default();
    names.into_iter().try_for_each(|name| {
        if seen.insert(name) && !name.starts_with('#') {
            Ok(())
        } else {
            bail!(Corrupt, "the member `{name}` is declared twice, or has a reserved name")
        }
    })
}

impl Schema {
    pub(crate) fn definition(&self, key: &Name) -> Result<&Definition> {
        self.types.get(key).ok_or_else(|| {
            error!(Corrupt, "the type `{key}` is not declared").suggest(key, self.types.keys())
        })
    }

    pub(crate) fn class(&self, key: &Name) -> Result<&ClassSchema> {
        self.classes.get(key).ok_or_else(|| {
            error!(Corrupt, "the class `{key}` is not declared").suggest(key, self.classes.keys())
        })
    }

    pub(crate) fn type_of(&self, class: &Name, property: &Name) -> Option<&FileType> {
        self.classes.get(class)?.properties.iter().find(|it| it.0 == *property).map(|it| &it.1)
    }

    /// Checks that every name that is used is declared, and none twice.
    pub(crate) fn validate(&self) -> Result<()> {
        let lists = self
            .types
            .values()
            .flat_map(Definition::member_lists)
            .chain(self.classes.values().map(|class| &class.properties));
        for members in lists {
            require_distinct(members.iter().map(|member| &member.0))?;
            let mut types: Vec<_> = members.iter().map(|member| &member.1).collect();
            while let Some(ty) = types.pop() {
                if let FileType::Named(key) = ty {
                    self.definition(key)?;
                }
                types.extend(ty.inner());
            }
        }
        self.types.values().try_for_each(|definition| match definition {
            Definition::Enum(variants) => {
                require_distinct(variants.iter().map(|variant| &variant.0))
            }
            _ => Ok(()),
        })
    }

    /// Whether values of the two types are the same bytes with the same meaning.
    pub(crate) fn is_same_type(&self, mine: &FileType, other: &Schema, theirs: &FileType) -> bool {
        let (mut assumed, mut pairs) = (foldhash::HashSet::default(), vec![(mine, theirs)]);
        while let Some(pair) = pairs.pop() {
            match pair {
                (FileType::Named(a), FileType::Named(b)) if assumed.insert((a, b)) => {
                    match (self.types.get(a), other.types.get(b)) {
                        (Some(a), Some(b)) if a.has_outline_of(b) => {
                            let members = a
                                .member_lists()
                                .into_iter()
                                .flatten()
                                .zip(b.member_lists().into_iter().flatten());
                            pairs.extend(members.map(|(a, b)| (&a.1, &b.1)));
                        }
                        _ => return false,
                    }
                }
                (FileType::Scalar(a), FileType::Scalar(b)) if a != b => return false,
                (FileType::Reference(a, _), FileType::Reference(b, _)) if a != b => return false,
                (a, b)
                    if std::mem::discriminant(a) != std::mem::discriminant(b)
                        || a.inner().len() != b.inner().len() =>
                {
                    return false;
                }
                (a, b) => pairs.extend(a.inner().into_iter().zip(b.inner())),
            }
        }
        true
    }

    pub(crate) fn free_type_key(&self, path: &str) -> Name {
        keys_for(path).find(|key| !self.types.contains_key(key)).expect("the suffixes never end")
    }

    pub(crate) fn free_class_key(&self, path: &str) -> Name {
        keys_for(path).find(|key| !self.classes.contains_key(key)).expect("the suffixes never end")
    }

    /// Makes a type of another schema one of this schema.
    pub(crate) fn adopt_type(&mut self, ty: &FileType, from: &Schema) -> FileType {
        let (mut keys, mut copied) = (BTreeMap::<Name, Name>::new(), Vec::<Name>::new());
        let mut key_for = |schema: &mut Self, copied: &mut Vec<Name>, theirs: &Name| {
            let own = keys.entry(theirs.clone()).or_insert_with(|| {
                let named = FileType::Named(theirs.clone());
                let is_same = |key: &Name| {
                    !copied.contains(key)
                        && schema.is_same_type(&FileType::Named(key.clone()), from, &named)
                };
                let own = keys_for(unsuffixed(theirs))
                    .find(|key| !schema.types.contains_key(key) || is_same(key))
                    .expect("the suffixes never end");
                schema.types.entry(own.clone()).or_insert_with(|| {
                    copied.push(own.clone());
                    from.types.get(theirs).cloned().unwrap_or(Definition::Flags)
                });
                own
            });
            own.clone()
        };
        let adopted = ty.rename(&mut |key| key_for(self, &mut copied, key));
        let mut done = 0;
        while let Some(key) = copied.get(done).cloned() {
            let mut definition = self.types[&key].clone();
            for member in definition.member_lists_mut().into_iter().flatten() {
                member.1 = member.1.rename(&mut |key| key_for(self, &mut copied, key));
            }
            self.types.insert(key, definition);
            done += 1;
        }
        adopted
    }

    /// Declares a property of another schema in one of our classes, and gives its position there.
    /// The types that instanced structs in `value` name are adopted too.
    pub(crate) fn adopt_property(
        &mut self,
        class: &Name,
        name: &str,
        (ty, from): (&FileType, &Schema),
        value: &mut Value,
        is_free: impl Fn(usize) -> bool,
    ) -> usize {
        value.walk_mut(&mut |value| {
            if let Value::Instanced(Some((key, _))) = value
                && let Some(theirs) = from
                    .types
                    .get_key_value(key)
                    .or_else(|| from.types.iter().find(|(other, _)| *key == unsuffixed(other)))
                && let FileType::Named(own) =
                    self.adopt_type(&FileType::Named(theirs.0.clone()), from)
            {
                *key = own;
            }
        });
        let ty = self.adopt_type(ty, from);
        self.declare_property(class, name, ty, is_free)
    }

    /// The position of a property with this name and type, which is added if there is no free one.
    pub(crate) fn declare_property(
        &mut self,
        class: &Name,
        name: &str,
        ty: FileType,
        is_free: impl Fn(usize) -> bool,
    ) -> usize {
        let properties = &mut self.classes.entry(class.clone()).or_default().properties;
        for key in keys_for(unsuffixed(name)) {
            match properties.iter().position(|property| property.0 == key) {
                Some(position) if properties[position].1 == ty && is_free(position) => {
                    return position;
                }
                Some(_) => {}
                None => {
                    properties.push((key, ty));
                    break;
                }
            }
        }
        properties.len() - 1
    }
}
