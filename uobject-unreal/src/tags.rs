//! Lists of property tags, in the layout before 5.4 and the one since.

use crate::input::Input;
use crate::types::{Content, Head, Node, Tag, Ty, TypeName};
use crate::values;
use uobject_core::{Name, Result, Value, bail};

pub(crate) const HAS_INDEX: u8 = 0x01;
const HAS_GUID: u8 = 0x02;
const HAS_EXTENSIONS: u8 = 0x04;
pub(crate) const IS_NATIVE: u8 = 0x08;
pub(crate) const IS_TRUE: u8 = 0x10;
const IS_SKIPPED: u8 = 0x20;
/// In a control byte or a tag's extensions: more follows about overridden values.
const HAS_OVERRIDES: u8 = 0x02;

pub(crate) struct Header {
    pub(crate) name: Name,
    pub(crate) ty: TypeName,
    pub(crate) size: i32,
    index: u32,
    flags: u8,
    has_overrides: bool,
    pub(crate) head: Head,
}

fn type_tree(input: &mut Input<'_>) -> Result<TypeName> {
    input.nested(|input| Ok(TypeName::new(input.name()?, input.list(type_tree)?)))
}

/// `None` at the end of the list.
pub(crate) fn header(input: &mut Input<'_>) -> Result<Option<Header>> {
    let (start, name, version) = (input.at, input.name()?, input.version);
    if name == "None" {
        return Ok(None);
    }
    let mut ty =
        if version.has_type_trees() { type_tree(input)? } else { TypeName::new(input.name()?, []) };
    if name.is_empty() || !ty.name.ends_with("Property") {
        bail!(Corrupt, "there is no property tag at offset {start}");
    }
    let (size_at, size) = (input.at, input.i32()?);
    let (index, mut flags, mut bool_at) = if version.has_type_trees() {
        let (at, flags) = (input.at, input.u8()?);
        (if flags & HAS_INDEX != 0 { input.u32()? } else { 0 }, flags, Some((at, IS_TRUE)))
    } else {
        (input.u32()?, if version.has_extensions() { HAS_EXTENSIONS } else { 0 }, None)
    };
    if !version.has_type_trees() {
        let parameters = match ty.name.as_str() {
            "SetProperty" | "MapProperty" if version.ue4 < 509 => 0,
            "ArrayProperty" if version.ue4 < 282 => 0,
            "MapProperty" => 2,
            "StructProperty" | "ByteProperty" | "EnumProperty" | "ArrayProperty"
            | "SetProperty" | "OptionalProperty" => 1,
            _ => 0,
        };
        ty.parameters = input.times(parameters, |input| Ok(TypeName::new(input.name()?, [])))?;
        match ty.name.as_str() {
            "StructProperty" if version.ue4 >= 441 => _ = input.guid()?,
            "BoolProperty" => {
                (bool_at, flags) =
                    (Some((input.at, 1)), if input.u8()? != 0 { flags | IS_TRUE } else { flags })
            }
            _ => {}
        }
        flags |= if version.has_tag_guids() && input.bool_of(1)? { HAS_GUID } else { 0 };
    }
    if flags & HAS_GUID != 0 {
        input.guid()?;
    }
    let has_overrides = flags & HAS_EXTENSIONS != 0 && input.u8()? & HAS_OVERRIDES != 0;
    if has_overrides {
        input.take(5)?;
    }
    let head = Head {
        span: start..input.at,
        size_at,
        bool_at: bool_at.filter(|_| ty.name == "BoolProperty"),
    };
    Ok(Some(Header { name, ty, size, index, flags, has_overrides, head }))
}

fn tag(input: &mut Input<'_>, header: Header) -> Result<Tag> {
    let Header { name, index, flags, head, .. } = header;
    let (value, declared) = (input.split(header.size.into())?, header.ty.to_ty());
    let span = value.at..input.at;
    let (ty, content) = match declared {
        _ if flags & IS_SKIPPED != 0 => {
            (declared, Content::Unread("Unreal left its value out".into()))
        }
        Ty::Bool => value
            .finish()
            .map(|()| (declared, Content::Plain(Value::Bool(flags & IS_TRUE != 0))))?,
        _ => {
            let may_be_native = flags & IS_NATIVE != 0 || !input.version.has_type_trees();
            match values::whole(value, &declared) {
                Err(error)
                    if error.kind() != uobject_core::ErrorKind::LimitExceeded
                        && (header.has_overrides
                            || values::is_uncertain(&declared, may_be_native)) =>
                {
                    (
                        declared,
                        Content::Unread(format!("its layout as a `{}` is unknown", header.ty)),
                    )
                }
                read => read?,
            }
        }
    };
    Ok(Tag { name, index, ty, node: Node { content, span }, head })
}

pub(crate) fn list(input: &mut Input<'_>) -> Result<Vec<Tag>> {
    let mut tags = Vec::new();
    while let Some(header) = header(input)? {
        let name = header.name.clone();
        tags.push(tag(input, header).map_err(|error| error.in_member(name))?);
    }
    Ok(tags)
}

/// Passes what stands before the tags of an object, but not before those of a struct.
pub(crate) fn skip_control(input: &mut Input<'_>) -> Result<()> {
    if input.version.has_extensions() && input.u8()? & HAS_OVERRIDES != 0 {
        input.u8()?;
    }
    Ok(())
}
