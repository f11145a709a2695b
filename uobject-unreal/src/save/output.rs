//! Writes single values as a save game stores them.

use crate::input::Version;
use crate::native::{Native, Part};
use crate::text;
use crate::types::{Ty, leaf};
use uobject_core::reflect::{OwnedValue, Scalar, Type, ValueRef, View};
use uobject_core::support::is_unreal_spelling;
use uobject_core::{Guid, Name, Property, Result, Runtime, Text, Value, bail, error};

pub(super) struct Output<'a> {
    pub(super) rt: &'a Runtime,
    pub(super) version: Version,
    pub(super) bytes: Vec<u8>,
}

impl Output<'_> {
    pub(super) fn count(&mut self, count: usize) -> Result<()> {
        let count =
            i32::try_from(count).map_err(|_| error!(LimitExceeded, "it is larger than 2 GiB"))?;
        self.bytes.extend(count.to_le_bytes());
        Ok(())
    }

    pub(super) fn string(&mut self, text: &str) -> Result<()> {
        if text.is_empty() {
            return self.count(0);
        }
        if text.is_ascii() {
            self.count(text.len() + 1)?;
            self.bytes.extend(text.bytes().chain([0]));
        } else {
            let units = text.encode_utf16().chain([0]);
            let count = i32::try_from(units.clone().count())
                .map_err(|_| error!(LimitExceeded, "it is larger than 2 GiB"))?;
            self.bytes
                .extend((-count).to_le_bytes().into_iter().chain(units.flat_map(u16::to_le_bytes)));
        }
        Ok(())
    }

    pub(super) fn name(&mut self, name: &str) -> Result<()> {
        if name.chars().count() >= crate::input::LONGEST_NAME {
            bail!(
                LimitExceeded,
                "a name has at most {} characters",
                crate::input::LONGEST_NAME - 1
            );
        }
        self.string(if name.is_empty() { "None" } else { name })
    }

    fn guid(&mut self, guid: Guid) {
        self.bytes
            .extend(uobject_serialize::support::swap_guid_bytes(guid.to_u128().to_be_bytes()));
    }

    pub(super) fn convert<T: Property>(&self, value: &Value) -> Result<T> {
        let mut converted = OwnedValue::default_of(&Type::of::<T>());
        self.rt.assign_value(converted.as_mut(), value)?;
        converted.as_ref().to()
    }

    fn number(&mut self, scalar: Scalar, value: &Value) -> Result<()> {
        macro_rules! each {
            ($($scalar:ident $type:ty),*) => {
                match scalar {
                    $(Scalar::$scalar => self.bytes.extend(self.convert::<$type>(value)?.to_le_bytes()),)*
                    _ => self.bytes.extend(self.convert::<f64>(value)?.to_le_bytes()),
                }
            };
        }
        each!(I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F32 f32);
        Ok(())
    }

    fn path(&self, value: &Value) -> Result<Name> {
        match value {
            Value::Object(target) => Ok(target
                .and_then(|target| self.rt.path_name(target).ok())
                .unwrap_or_default()
                .into()),
            _ => self.convert(value),
        }
    }

    fn soft_path(&mut self, path: &str) -> Result<()> {
        let (asset, inside) = path.split_once(':').unwrap_or((path, ""));
        match asset.split_once('.').unwrap_or((asset, "")) {
            (package, name) if self.version.has_split_asset_paths() => {
                self.name(package).and_then(|()| self.name(name))?
            }
            _ => self.name(asset)?,
        }
        self.string(inside)
    }

    fn text(&mut self, text: &Text) -> Result<()> {
        let (flags, kind) = match text {
            _ if text.is_invariant() && text.source.is_empty() => (0, text::NO_HISTORY),
            _ if text.is_invariant() && self.version.ue4 > 517 => {
                (text::CULTURE_INVARIANT, text::NO_HISTORY)
            }
            _ if text.is_invariant() => (text::CULTURE_INVARIANT, text::BASE),
            _ if text.source.is_empty() && text.namespace.starts_with('/') => {
                (0, text::STRING_TABLE)
            }
            _ => (0, text::BASE),
        };
        // 4.21 to 4.23 disagree about text without a history, and share a version.
        let kind =
            if kind == text::NO_HISTORY && self.version.ue4 == 517 { text::BASE } else { kind };
        self.bytes.extend(flags.to_le_bytes().into_iter().chain(kind.to_le_bytes()));
        match kind {
            text::NO_HISTORY if !text::has_invariant_strings(self.version) => Ok(()),
            text::NO_HISTORY if text.source.is_empty() => self.count(0),
            text::NO_HISTORY => self.count(1).and_then(|()| self.string(&text.source)),
            text::STRING_TABLE => self.name(&text.namespace).and_then(|()| self.string(&text.key)),
            _ => [&text.namespace, &text.key, &text.source]
                .into_iter()
                .try_for_each(|part| self.string(part)),
        }
    }

    /// A member that `value` lacks keeps what it has in `stored`.
    fn part(
        &mut self,
        part: Part,
        has_doubles: bool,
        value: &Value,
        stored: Option<&Value>,
    ) -> Result<()> {
        match (part, value) {
            (Part::Number(scalar), _) => self.number(scalar, value),
            (Part::Real, _) => self.number(Part::real(has_doubles), value),
            (Part::Bool(size), _) => self
                .convert(value)
                .map(|is_set: bool| self.bytes.extend(&u32::from(is_set).to_le_bytes()[..size])),
            (Part::Name, _) => self.name(&self.convert::<Name>(value)?),
            (Part::Object, _) => self.name(&self.path(value)?),
            (Part::Struct(native), _) => self.native(native, has_doubles, value, stored),
            (Part::List(part), Value::List(elements)) => {
                self.count(elements.len())?;
                elements.iter().try_for_each(|element| self.part(*part, has_doubles, element, None))
            }
            (Part::ByName(part), Value::Map(entries)) => {
                self.count(entries.len())?;
                entries.iter().try_for_each(|(name, value)| {
                    self.part(Part::Name, false, name, None)
                        .and_then(|()| self.part(*part, has_doubles, value, None))
                })
            }
            _ => bail!(TypeMismatch, "the file has a container there"),
        }
    }

    fn native(
        &mut self,
        native: &Native,
        has_doubles: bool,
        value: &Value,
        stored: Option<&Value>,
    ) -> Result<()> {
        if let Some(part) = native.only_part() {
            return self.part(part, has_doubles, value, stored);
        }
        let Value::Struct(own) = value else {
            bail!(TypeMismatch, "the file has a `{}` there", native.name)
        };
        for &(name, part) in native.members {
            let own = own
                .iter()
                .find(|own| is_unreal_spelling(name, &own.0, matches!(part, Part::Bool(_))));
            let stored = stored.and_then(|stored| stored.member(name));
            // A double that was rounded on its way in, and not changed since, keeps its digits.
            let is_rounded = |own: &&Value| matches!((own, stored), (Value::F32(own), Some(Value::F64(stored))) if *own == *stored as f32);
            let member = own.map(|own| &own.1).filter(|own| !is_rounded(own)).or(stored);
            self.part(
                part,
                has_doubles,
                member.ok_or_else(|| {
                    error!(TypeMismatch, "a `{}` needs a member `{name}`", native.name)
                })?,
                stored,
            )?;
        }
        Ok(())
    }

    /// A struct that an older set or map does not name is taken to be its numbers, one after another.
    fn opaque(&mut self, value: ValueRef<'_>) -> Result<()> {
        match (value.view(), value.unboxed().ty().kind()) {
            (View::Guid(guid), _) => self.guid(guid),
            (View::Struct(members), _) => {
                members.iter().try_for_each(|member| self.opaque(member.1))?
            }
            (View::List(elements), _) => {
                elements.iter().try_for_each(|element| self.opaque(element))?
            }
            (_, uobject_core::reflect::Kind::Scalar(scalar)) => {
                self.number(*scalar, &value.to_value())?
            }
            _ => bail!(TypeMismatch, "the file has a struct of numbers there"),
        }
        Ok(())
    }

    /// `stored` is what the file had in its place, or in that of its neighbour.
    pub(super) fn plain(
        &mut self,
        ty: &Ty,
        new: ValueRef<'_>,
        stored: Option<&Value>,
    ) -> Result<()> {
        let value = &new.to_value();
        match ty {
            Ty::Bool => self.part(Part::Bool(1), false, value, None),
            Ty::Number(Scalar::U8) if let View::Enum(variant) = new.view() => {
                self.number(Scalar::U8, &(variant.index() as u64).into())
            }
            Ty::Number(scalar) => self.number(*scalar, value),
            Ty::String => self.string(&self.convert::<String>(value)?),
            Ty::Utf8 => self
                .convert::<String>(value)
                .and_then(|text| self.count(text.len()).map(|()| self.bytes.extend(text.bytes()))),
            Ty::Name => self.part(Part::Name, false, value, None),
            Ty::Enum(name) => {
                let variant = self.convert::<Name>(value)?;
                let prefix = match stored {
                    Some(Value::Name(stored)) if *stored != "None" => {
                        stored.rsplit_once("::").map(|split| split.0)
                    }
                    _ if name.is_empty() => new.ty().path().map(|path| leaf(path)),
                    _ => Some(leaf(name)),
                };
                self.name(
                    &prefix
                        .filter(|_| !variant.contains("::"))
                        .map_or(variant.to_string(), |prefix| format!("{prefix}::{variant}")),
                )
            }
            Ty::Text => self.text(&self.convert(value)?),
            Ty::Object | Ty::Weak | Ty::SoftString => self.part(Part::Object, false, value, None),
            Ty::Soft => self.soft_path(&self.path(value)?),
            Ty::Guid => self.convert(value).map(|guid| self.guid(guid)),
            Ty::Native(native, has_doubles) => self.native(native, *has_doubles, value, stored),
            Ty::Opaque(size) => {
                let start = self.bytes.len();
                self.opaque(new)?;
                if self.bytes.len() - start == *size {
                    Ok(())
                } else {
                    bail!(TypeMismatch, "the file has a struct of {size} bytes there")
                }
            }
            _ => bail!(TypeMismatch, "a `{}` does not fit what the file has there", new.ty()),
        }
    }
}
