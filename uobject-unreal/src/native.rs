//! The structs that are stored as bare members, without tags.

use crate::input::Input;
use crate::types::leaf;
use crate::values::number;
use uobject_core::reflect::Scalar;
use uobject_core::{Name, Result, Value};

#[derive(Clone, Copy)]
pub(crate) enum Part {
    Number(Scalar),
    /// An `f64` since Unreal 5, and an `f32` before.
    Real,
    /// Of this many bytes.
    Bool(usize),
    Name,
    /// A reference, which is kept as its path.
    Object,
    Struct(&'static Native),
    List(&'static Part),
    /// A map from names.
    ByName(&'static Part),
}

pub(crate) struct Native {
    pub(crate) name: &'static str,
    /// In the order of their bytes. A struct whose one member has no name is just that member.
    pub(crate) members: &'static [(&'static str, Part)],
}

const U8: Part = Part::Number(Scalar::U8);
const I32: Part = Part::Number(Scalar::I32);
const U32: Part = Part::Number(Scalar::U32);
const I64: Part = Part::Number(Scalar::I64);
const F32: Part = Part::Number(Scalar::F32);
const F64: Part = Part::Number(Scalar::F64);
const REAL: Part = Part::Real;

macro_rules! native {
    ($name:literal: $part:expr; $($member:literal)*) => { Native { name: $name, members: &[$(($member, $part)),*] } };
    ($name:literal { $($member:literal: $part:expr),* }) => { Native { name: $name, members: &[$(($member, $part)),*] } };
}

const VECTOR: Native = native!("Vector": REAL; "X" "Y" "Z");
const VECTOR_2D: Native = native!("Vector2D": REAL; "X" "Y");
const VECTOR_3F: Native = native!("Vector3f": F32; "X" "Y" "Z");
const VECTOR_2F: Native = native!("Vector2f": F32; "X" "Y");
const PLANE: Native = native!("Plane": REAL; "X" "Y" "Z" "W");
const DELEGATE: Native =
    native!("ScriptDelegate" { "Object": Part::Object, "FunctionName": Part::Name });

static ALL: &[Native] = &[
    VECTOR,
    VECTOR_2D,
    VECTOR_3F,
    VECTOR_2F,
    PLANE,
    DELEGATE,
    native!("Vector4": REAL; "X" "Y" "Z" "W"),
    native!("Vector4f": F32; "X" "Y" "Z" "W"),
    native!("Vector4d": F64; "X" "Y" "Z" "W"),
    native!("Vector3d": F64; "X" "Y" "Z"),
    native!("DeprecateSlateVector2D": F32; "X" "Y"),
    native!("Quat": REAL; "X" "Y" "Z" "W"),
    native!("Quat4f": F32; "X" "Y" "Z" "W"),
    native!("Rotator": REAL; "Pitch" "Yaw" "Roll"),
    native!("Rotator3f": F32; "Pitch" "Yaw" "Roll"),
    native!("Matrix": Part::Struct(&PLANE); "XPlane" "YPlane" "ZPlane" "WPlane"),
    native!("TwoVectors": Part::Struct(&VECTOR); "v1" "v2"),
    native!("Sphere" { "Center": Part::Struct(&VECTOR), "W": REAL }),
    native!("Box" { "Min": Part::Struct(&VECTOR), "Max": Part::Struct(&VECTOR), "IsValid": Part::Bool(1) }),
    native!("Box3f" { "Min": Part::Struct(&VECTOR_3F), "Max": Part::Struct(&VECTOR_3F), "IsValid": Part::Bool(1) }),
    native!("Box2D" { "Min": Part::Struct(&VECTOR_2D), "Max": Part::Struct(&VECTOR_2D), "bIsValid": Part::Bool(1) }),
    native!("Box2f" { "Min": Part::Struct(&VECTOR_2F), "Max": Part::Struct(&VECTOR_2F), "bIsValid": Part::Bool(1) }),
    native!("IntPoint": I32; "X" "Y"),
    native!("Int32Point": I32; "X" "Y"),
    native!("IntVector2": I32; "X" "Y"),
    native!("IntVector": I32; "X" "Y" "Z"),
    native!("IntVector4": I32; "X" "Y" "Z" "W"),
    native!("UintVector4": U32; "X" "Y" "Z" "W"),
    native!("Color": U8; "B" "G" "R" "A"),
    native!("LinearColor": F32; "R" "G" "B" "A"),
    native!("DateTime": I64; "Ticks"),
    native!("Timespan": I64; "Ticks"),
    native!("FrameNumber": I32; "Value"),
    native!("NavAgentSelector": U32; "PackedBits"),
    native!("TopLevelAssetPath": Part::Name; "PackageName" "AssetName"),
    native!("GameplayTagContainer": Part::List(&Part::Name); ""),
    native!("MulticastScriptDelegate": Part::List(&Part::Struct(&DELEGATE)); ""),
    native!("FieldPath" { "Path": Part::List(&Part::Name), "Owner": Part::Object }),
    native!("SimpleCurveKey": F32; "Time" "Value"),
    native!("RichCurveKey" {
        "InterpMode": U8, "TangentMode": U8, "TangentWeightMode": U8, "Time": F32, "Value": F32,
        "ArriveTangent": F32, "ArriveTangentWeight": F32, "LeaveTangent": F32, "LeaveTangentWeight": F32
    }),
    native!("PerPlatformFloat" { "bCooked": Part::Bool(4), "Default": F32, "PerPlatform": Part::ByName(&F32) }),
    native!("PerPlatformInt" { "bCooked": Part::Bool(4), "Default": I32, "PerPlatform": Part::ByName(&I32) }),
    native!("PerPlatformBool" { "bCooked": Part::Bool(4), "Default": Part::Bool(4), "PerPlatform": Part::ByName(&Part::Bool(4)) }),
];

/// By its bare name, or its path in one of the engine's modules.
pub(crate) fn find(path: &str) -> Option<&'static Native> {
    let modules = ["CoreUObject", "Engine", "GameplayTags", "SlateCore"];
    let is_engines = |package: &str| {
        package.strip_prefix("/Script/").is_some_and(|module| modules.contains(&module))
    };
    ALL.iter()
        .find(|native| native.name == leaf(path))
        .filter(|_| path.split_once('.').is_none_or(|(package, _)| is_engines(package)))
}

impl Part {
    pub(crate) fn real(has_doubles: bool) -> Scalar {
        if has_doubles { Scalar::F64 } else { Scalar::F32 }
    }

    fn read(self, input: &mut Input<'_>, has_doubles: bool) -> Result<Value> {
        Ok(match self {
            Self::Number(scalar) => number(input, scalar)?,
            Self::Real => number(input, Self::real(has_doubles))?,
            Self::Bool(size) => input.bool_of(size)?.into(),
            Self::Name => input.name()?.into(),
            Self::Object => Value::SoftPath(input.object()?.unwrap_or_default()),
            Self::Struct(native) => native.read(input, has_doubles)?,
            Self::List(part) => Value::List(input.list(|input| part.read(input, has_doubles))?),
            Self::ByName(part) => Value::Map(
                input.list(|input| Ok((input.name()?.into(), part.read(input, has_doubles)?)))?,
            ),
        })
    }
}

impl Native {
    pub(crate) fn only_part(&self) -> Option<Part> {
        if let &[("", part)] = self.members { Some(part) } else { None }
    }

    pub(crate) fn read(&self, input: &mut Input<'_>, has_doubles: bool) -> Result<Value> {
        if let Some(part) = self.only_part() {
            return part.read(input, has_doubles);
        }
        let members = self
            .members
            .iter()
            .map(|(name, part)| Ok((Name::from_static(name), part.read(input, has_doubles)?)));
        members.collect::<Result<_>>().map(Value::Struct)
    }
}
