//! The tag for a property that the file does not have yet.

use super::output::Output;
use crate::types::{Head, NUMBERS, Ty, TypeName, leaf};
use crate::{native, tags, values};
use heck::ToUpperCamelCase;
use uobject_core::reflect::{Field, Kind, ReferenceKind, Scalar, Type};
use uobject_core::{Result, bail};

/// Unreal's struct for each of glam's.
const GLAM: [(&str, &str); 11] = [
    ("Vec2", "Vector2D"),
    ("DVec2", "Vector2D"),
    ("Vec3", "Vector"),
    ("Vec3A", "Vector"),
    ("DVec3", "Vector"),
    ("Vec4", "Vector4"),
    ("DVec4", "Vector4"),
    ("Quat", "Quat"),
    ("DQuat", "Quat"),
    ("IVec2", "IntPoint"),
    ("IVec3", "IntVector"),
];

/// A name with a capital is Unreal's already. Another is spelt as C++ code would have it.
pub(super) fn name_of(field: &Field) -> String {
    let stated = std::iter::once(field.name())
        .chain(field.metadata().aliases())
        .filter(|name| name.contains(char::is_uppercase));
    match (stated.last(), field.ty().is::<bool>()) {
        (Some(name), _) => name.to_string(),
        (None, true) => format!("b{}", field.name().to_upper_camel_case()),
        (None, false) => field.name().to_upper_camel_case(),
    }
}

fn named(path: &str) -> TypeName {
    let glam = path
        .strip_prefix("/Script/glam.")
        .and_then(|name| GLAM.iter().find(|known| known.0 == name));
    let package = match path.split('.').next() {
        Some(package) if glam.is_none() && native::find(leaf(path)).is_none() => package,
        _ => "/Script/CoreUObject",
    };
    TypeName::new(glam.map_or(leaf(path), |known| known.1), [TypeName::new(package, [])])
}

fn type_name(ty: &Type) -> Result<TypeName> {
    let (plain, path) = (|name: &str| TypeName::new(name, []), ty.path().map_or("", |path| path));
    Ok(match ty.kind() {
        Kind::Scalar(Scalar::Bool) => plain("BoolProperty"),
        Kind::Scalar(Scalar::String) => plain("StrProperty"),
        Kind::Scalar(Scalar::Name) => plain("NameProperty"),
        Kind::Scalar(Scalar::Text) => plain("TextProperty"),
        Kind::Scalar(Scalar::Guid) => {
            TypeName::new("StructProperty", [named("/Script/CoreUObject.Guid")])
        }
        Kind::Scalar(scalar)
            if let Some(number) = NUMBERS.iter().find(|number| number.1 == *scalar) =>
        {
            plain(number.0)
        }
        Kind::Reference(reference) => plain(match reference.kind() {
            ReferenceKind::Soft => "SoftObjectProperty",
            ReferenceKind::Lazy => "LazyObjectProperty",
            _ => "ObjectProperty",
        }),
        Kind::Enum(own) if own.variants().iter().all(|variant| variant.fields().is_empty()) => {
            TypeName::new("EnumProperty", [named(path), plain("ByteProperty")])
        }
        Kind::Struct(_) => TypeName::new("StructProperty", [named(path)]),
        Kind::List(inner) | Kind::Set(inner) | Kind::Map(_, inner)
            if matches!(
                inner.ty().unboxed().kind(),
                Kind::List(_) | Kind::Set(_) | Kind::Map(..)
            ) =>
        {
            bail!(
                Unsavable,
                "Unreal has no containers directly inside containers, such as a `{ty}`"
            )
        }
        Kind::List(inner) => TypeName::new("ArrayProperty", [type_name(inner.ty())?]),
        Kind::Set(inner) => TypeName::new("SetProperty", [type_name(inner.ty())?]),
        Kind::Map(key, value) => {
            TypeName::new("MapProperty", [type_name(key.ty())?, type_name(value.ty())?])
        }
        Kind::Option(inner) | Kind::Boxed(inner) | Kind::Proxy(inner) => type_name(inner.ty())?,
        _ => bail!(Unsavable, "Unreal has no property type for a `{ty}`"),
    })
}

fn has_native_struct(ty: &Ty) -> bool {
    match ty {
        Ty::Array(inner) | Ty::Set(inner) => has_native_struct(inner),
        Ty::Map(key, value) => has_native_struct(key) || has_native_struct(value),
        ty => matches!(ty, Ty::Native(..) | Ty::Guid),
    }
}

impl Output<'_> {
    fn type_tree(&mut self, ty: &TypeName) -> Result<()> {
        self.name(&ty.name).and_then(|()| self.count(ty.parameters.len()))?;
        ty.parameters.iter().try_for_each(|parameter| self.type_tree(parameter))
    }

    /// Writes a tag whose size is yet to be filled in. Gives where its parts are, and the layout of its value.
    pub(super) fn new_head(&mut self, name: &str, index: u32, ty: &Type) -> Result<(Head, Ty)> {
        let (start, declared) = (self.bytes.len(), type_name(ty)?);
        let layout = values::readings(&declared.to_ty(), self.version, true).swap_remove(0);
        self.name(name)?;
        if self.version.has_type_trees() {
            self.type_tree(&declared)
        } else {
            self.name(&declared.name)
        }?;
        let size_at = self.bytes.len();
        self.count(0)?;
        let mut bool_at = (self.bytes.len(), tags::IS_TRUE);
        if self.version.has_type_trees() {
            self.bytes.push(
                if index > 0 { tags::HAS_INDEX } else { 0 }
                    | if has_native_struct(&layout) { tags::IS_NATIVE } else { 0 },
            );
            self.bytes.extend((index > 0).then_some(index.to_le_bytes()).into_iter().flatten());
        } else {
            self.bytes.extend(index.to_le_bytes());
            bool_at = (self.bytes.len(), 1);
            let count = if declared.name == "MapProperty" { 2 } else { 1 };
            declared
                .parameters
                .iter()
                .take(count)
                .try_for_each(|parameter| self.name(&parameter.name))?;
            match declared.name.as_str() {
                "StructProperty" => self.bytes.extend([0; 16]),
                "BoolProperty" => self.bytes.push(0),
                "ByteProperty" => self.name("None")?,
                _ => {}
            }
            self.bytes.extend(
                [self.version.has_tag_guids(), self.version.has_extensions()]
                    .into_iter()
                    .filter(|&is_there| is_there)
                    .map(|_| 0),
            );
        }
        Ok((
            Head {
                span: start..self.bytes.len(),
                size_at,
                bool_at: (declared.name == "BoolProperty").then_some(bool_at),
            },
            layout,
        ))
    }
}
