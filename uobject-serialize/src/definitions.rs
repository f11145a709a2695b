//! Classes that were made at run time, as their package stores them.

use uobject_core::reflect::{
    Field, Kind, Literal, Meta, Metadata, OwnedValue, ReferenceKind, Scalar, Shape, Type, ValueMut,
    Variant,
};
use uobject_core::{
    Class, ClassBuilder, ClassFlags, Guid, InstancedStruct, Name, PropertyFlags, Result, Runtime,
    Text, UEnum, UStruct, Value, bail, error,
};

#[derive(UStruct, Default)]
#[ustruct(module = "CoreUObject")]
pub(crate) struct ClassRecipe {
    #[uproperty]
    pub(crate) parent: String,
    #[uproperty]
    pub(crate) flags: u32,
    #[uproperty]
    pub(crate) config_category: String,
    #[uproperty]
    pub(crate) meta: Vec<MetaRecipe>,
    #[uproperty]
    pub(crate) properties: Vec<FieldRecipe>,
    #[uproperty]
    pub(crate) subobjects: Vec<(String, String)>,
    /// Each subobject's name with a former one.
    #[uproperty]
    pub(crate) subobject_aliases: Vec<(String, String)>,
}

#[derive(UStruct, Default)]
#[ustruct(module = "CoreUObject")]
pub(crate) struct FieldRecipe {
    #[uproperty]
    pub(crate) name: String,
    #[uproperty]
    pub(crate) ty: TypeRecipe,
    #[uproperty]
    pub(crate) flags: u32,
    #[uproperty]
    pub(crate) meta: Vec<MetaRecipe>,
}

#[derive(UEnum, Default)]
#[uenum(module = "CoreUObject")]
pub(crate) enum MetaRecipe {
    #[default]
    Nothing,
    Tooltip(Name),
    Category(Name),
    Alias(Name),
    ClampMin(f64),
    ClampMax(f64),
    Custom(Name, Name),
    Version(u32),
    /// A literal.
    Default(String),
    ReplicatedUsing(Name),
    ReplicatedIf(Name),
    Quantize(f64),
}

#[derive(UEnum, Default)]
#[uenum(module = "CoreUObject")]
pub(crate) enum TypeRecipe {
    #[default]
    Instanced,
    Scalar(String),
    Reference(String, String),
    Native(String),
    Struct(String, Vec<FieldRecipe>),
    Enum(String, Vec<(String, Vec<FieldRecipe>)>),
    Tuple(Vec<TypeRecipe>),
    Option(Box<TypeRecipe>),
    List(Box<TypeRecipe>),
    Set(Box<TypeRecipe>),
    Map(Box<TypeRecipe>, Box<TypeRecipe>),
    /// A struct with the version of its stored form.
    Versioned(u32, String, Vec<FieldRecipe>),
    Flags(String, Vec<(String, u128)>),
}

const REFERENCES: [(&str, ReferenceKind); 6] = [
    ("Strong", ReferenceKind::Strong),
    ("Element", ReferenceKind::Element),
    ("Weak", ReferenceKind::Weak),
    ("Soft", ReferenceKind::Soft),
    ("Lazy", ReferenceKind::Lazy),
    ("Class", ReferenceKind::Class),
];

/// The type without members that is spelt so.
pub fn scalar_type(name: &str) -> Option<Type> {
    macro_rules! all {
        ($($type:ty),*) => { [$(Type::of::<$type>()),*] };
    }
    let all = all!(
        bool,
        i8,
        i16,
        i32,
        i64,
        i128,
        isize,
        u8,
        u16,
        u32,
        u64,
        u128,
        usize,
        f32,
        f64,
        char,
        String,
        Name,
        Text,
        std::time::Duration,
        std::path::PathBuf,
        Guid
    );
    all.into_iter().find(|ty| ty.to_string() == name)
}

pub(crate) fn describe_meta(rt: &Runtime, metadata: Metadata<'_>) -> Vec<MetaRecipe> {
    let describe = |meta: &Meta| {
        Some(match meta.clone() {
            Meta::Tooltip(text) => MetaRecipe::Tooltip(text),
            Meta::Category(text) => MetaRecipe::Category(text),
            Meta::Alias(text) => MetaRecipe::Alias(text),
            Meta::ClampMin(bound) => MetaRecipe::ClampMin(bound),
            Meta::ClampMax(bound) => MetaRecipe::ClampMax(bound),
            Meta::Custom(key, value) => MetaRecipe::Custom(key, value),
            Meta::Version(version) => MetaRecipe::Version(version),
            Meta::ReplicatedUsing(name) => MetaRecipe::ReplicatedUsing(name),
            Meta::ReplicatedIf(name) => MetaRecipe::ReplicatedIf(name),
            Meta::Quantize(step) => MetaRecipe::Quantize(step),
            Meta::Default(value) => MetaRecipe::Default(rt.to_literal(&value.as_ref().to_value())),
            _ => return None,
        })
    };
    metadata.iter().filter_map(describe).collect()
}

fn describe_fields(rt: &Runtime, fields: &[Field]) -> Result<Vec<FieldRecipe>> {
    let describe = |field: &Field| {
        let ty = describe_type(rt, field.ty()).map_err(|error| error.in_member(field.name()))?;
        Ok(FieldRecipe {
            name: field.name().to_string(),
            ty,
            flags: field.flags().bits(),
            meta: describe_meta(rt, field.metadata()),
        })
    };
    fields.iter().map(describe).collect()
}

pub(crate) fn describe_type(rt: &Runtime, ty: &Type) -> Result<TypeRecipe> {
    let inner = |ty| describe_type(rt, ty).map(Box::new);
    let path = ty.path().map(Name::to_string).unwrap_or_default();
    Ok(match ty.kind() {
        Kind::Scalar(scalar) => TypeRecipe::Scalar(Scalar::to_string(scalar)),
        Kind::Reference(reference) => {
            let kind = REFERENCES
                .iter()
                .find(|known| known.1 == reference.kind())
                .map_or("", |known| known.0);
            TypeRecipe::Reference(kind.into(), reference.class_path().into())
        }
        Kind::Struct(structure) if !ty.is_native() && ty.delegate_parameters().is_none() => {
            TypeRecipe::Struct(path, describe_fields(rt, structure.fields())?)
        }
        Kind::Enum(enumeration) if !ty.is_native() => {
            let variants = enumeration.variants().iter().map(|variant| {
                Ok((variant.name().to_string(), describe_fields(rt, variant.fields())?))
            });
            TypeRecipe::Enum(path, variants.collect::<Result<_>>()?)
        }
        Kind::Flags(flags) if !ty.is_native() => TypeRecipe::Flags(
            path,
            flags.flags().into_iter().map(|it| (it.0.into(), it.1)).collect(),
        ),
        Kind::Tuple(tuple) => TypeRecipe::Tuple(
            tuple
                .fields()
                .iter()
                .map(|field| describe_type(rt, field.ty()))
                .collect::<Result<_>>()?,
        ),
        Kind::Option(element) => TypeRecipe::Option(inner(element.ty())?),
        Kind::List(element) | Kind::Array(element, _) => TypeRecipe::List(inner(element.ty())?),
        Kind::Set(element) => TypeRecipe::Set(inner(element.ty())?),
        Kind::Map(key, value) => TypeRecipe::Map(inner(key.ty())?, inner(value.ty())?),
        Kind::Boxed(element) | Kind::Proxy(element) => *inner(element.ty())?,
        Kind::Instanced => TypeRecipe::Instanced,
        _ if rt.find_type(&path).is_ok_and(|found| found.is_same(ty)) => TypeRecipe::Native(path),
        _ => bail!(
            Unsavable,
            "a saved class cannot name `{ty}`, which is generic or shares its path with another type"
        ),
    })
}

pub(crate) fn describe(rt: &Runtime, class: &Class) -> Result<String> {
    if class.has_own_code() {
        bail!(
            Unsavable,
            "no file can hold the functions and interfaces of `{}`: define it in a package that is not saved",
            class.path()
        );
    }
    let (own, ids) = (class.own_properties(), crate::identity::Identities::in_memory(rt));
    let package_of = crate::format::PackageFile::package_of;
    let stored = |other: uobject_core::ClassId| match rt[other].path() {
        path if package_of(path) == package_of(class.path()) => path.to_string(),
        path => ids.stored_class(path).to_string(),
    };
    let subobjects = &own[own.len() - class.own_subobjects().len()..];
    let aliases = subobjects
        .iter()
        .flat_map(|it| it.metadata().aliases().map(|old| (it.name().to_string(), old.to_string())));
    let recipe = ClassRecipe {
        subobject_aliases: aliases.collect(),
        parent: class.parent().map(stored).unwrap_or_default(),
        flags: class.flags().bits(),
        config_category: class.config_category().to_string(),
        meta: describe_meta(rt, class.metadata()),
        properties: describe_fields(rt, &own[..own.len() - class.own_subobjects().len()])
            .map_err(|error| error.in_object(class.path()))?,
        subobjects: class
            .own_subobjects()
            .iter()
            .map(|(name, class)| (name.to_string(), stored(*class)))
            .collect(),
    };
    Ok(rt.to_literal(&Value::of(&recipe)))
}

fn items<'a, 'b>(
    literal: &'a Literal<'b>,
) -> impl Iterator<Item = (Option<&'a str>, &'a Literal<'b>)> {
    let items = if let Shape::Group(_, items) = &literal.shape { &items[..] } else { &[] };
    items.iter().map(|item| (item.key.as_deref(), &item.value))
}

/// The parent's path and those of the subobjects' classes, read without a runtime.
pub(crate) fn classes_named_in(text: &str) -> Vec<String> {
    let Ok(recipe) = Literal::parse(text) else { return Vec::new() };
    let named = items(&recipe).flat_map(|(key, value)| match key {
        Some("parent") => vec![value],
        Some("subobjects") => {
            items(value).filter_map(|(_, pair)| Some(items(pair).nth(1)?.1)).collect()
        }
        _ => Vec::new(),
    });
    named.map(|class| class.text().into()).collect()
}

/// The properties that a class adds to its parent's.
pub(crate) fn properties_named_in(text: &str) -> Vec<Name> {
    let Ok(recipe) = Literal::parse(text) else { return Vec::new() };
    let lists = items(&recipe).filter(|item| matches!(item.0, Some("properties" | "subobjects")));
    let names =
        lists.flat_map(|(_, list)| items(list)).filter_map(|(_, entry)| items(entry).next());
    names.map(|(_, name)| name.text().into()).collect()
}

/// Gives the present path of a class (true) or of a struct or enum.
pub(crate) type Redirect<'a> = &'a dyn Fn(&str, bool) -> Result<Name>;

impl MetaRecipe {
    pub(crate) fn build(self, rt: &Runtime, ty: Option<&Type>) -> Option<Meta> {
        Some(match self {
            Self::Nothing => return None,
            Self::Tooltip(text) => Meta::Tooltip(text),
            Self::Category(text) => Meta::Category(text),
            Self::Alias(text) => Meta::Alias(text),
            Self::ClampMin(bound) => Meta::ClampMin(bound),
            Self::ClampMax(bound) => Meta::ClampMax(bound),
            Self::Custom(key, value) => Meta::Custom(key, value),
            Self::Version(version) => Meta::Version(version),
            Self::ReplicatedUsing(name) => Meta::ReplicatedUsing(name),
            Self::ReplicatedIf(name) => Meta::ReplicatedIf(name),
            Self::Quantize(step) => Meta::Quantize(step),
            Self::Default(literal) => {
                // It may name an object that is not loaded yet. The default object's own data has that.
                let mut value = OwnedValue::default_of(ty?);
                rt.import_literal_in_memory(value.as_mut(), &literal).ok()?;
                Meta::Default(value)
            }
        })
    }
}

pub(crate) fn build_fields(
    rt: &mut Runtime,
    fields: Vec<FieldRecipe>,
    redirect: Option<Redirect<'_>>,
) -> Result<Vec<Field>> {
    let build = |recipe: FieldRecipe| {
        let ty = recipe.ty.build(rt, redirect)?;
        let field = Field::new(recipe.name, ty.clone())
            .with_flags(PropertyFlags::from_bits_retain(recipe.flags));
        Ok(recipe
            .meta
            .into_iter()
            .filter_map(|meta| meta.build(rt, Some(&ty)))
            .fold(field, Field::with_meta))
    };
    fields.into_iter().map(build).collect()
}

impl TypeRecipe {
    /// Without `redirect`, the recipe is of a program's native type. That may be here too, or be one of several with its path.
    pub(crate) fn build(self, rt: &mut Runtime, redirect: Option<Redirect<'_>>) -> Result<Type> {
        if let (Self::Versioned(_, path, _) | Self::Enum(path, _) | Self::Flags(path, _), None) =
            (&self, redirect)
            && let Ok(native) = uobject_core::reflect::find_native_type(path)
        {
            return Ok(native);
        }
        let present =
            |path: &str, is_class| redirect.map_or(Ok(path.into()), |it| it(path, is_class));
        let register =
            |rt: &mut Runtime, ty: Type| match rt.find_type(ty.path().map_or("", |path| path)) {
                Ok(known)
                    if Value::of(&describe_type(rt, &known)?)
                        == Value::of(&describe_type(rt, &ty)?) =>
                {
                    Ok(known)
                }
                Ok(_) if redirect.is_none() => Ok(ty),
                _ => rt.register_type(ty.clone()).map(|()| ty),
            };
        Ok(match self {
            Self::Instanced => Type::of::<InstancedStruct>(),
            Self::Scalar(name) => {
                scalar_type(&name).ok_or_else(|| error!(Corrupt, "`{name}` is not a type"))?
            }
            Self::Reference(kind, class) => {
                let kind = REFERENCES
                    .iter()
                    .find(|known| known.0 == kind)
                    .ok_or_else(|| error!(Corrupt, "`{kind}` is not a kind of reference"))?;
                Type::new_reference(kind.1, &present(&class, true)?)
            }
            Self::Native(path) => rt.find_type(&present(&path, false)?)?,
            Self::Versioned(version, path, fields) => {
                Type::new_versioned_struct(&path, version, build_fields(rt, fields, redirect)?)
                    .and_then(|ty| register(rt, ty))?
            }
            Self::Flags(path, flags) => {
                Type::new_flags(&path, flags).and_then(|ty| register(rt, ty))?
            }
            Self::Struct(path, fields) => {
                Type::new_struct(&path, build_fields(rt, fields, redirect)?)
                    .and_then(|ty| register(rt, ty))?
            }
            Self::Enum(path, variants) => {
                let variants: Result<Vec<_>> = variants
                    .into_iter()
                    .map(|(name, fields)| {
                        Ok(Variant::new(name, build_fields(rt, fields, redirect)?))
                    })
                    .collect();
                Type::new_enum(&path, variants?).and_then(|ty| register(rt, ty))?
            }
            Self::Tuple(members) => Type::new_tuple(
                members
                    .into_iter()
                    .map(|member| member.build(rt, redirect))
                    .collect::<Result<Vec<_>>>()?,
            )?,
            Self::Option(inner) => Type::new_option(inner.build(rt, redirect)?),
            Self::List(inner) => Type::new_list(inner.build(rt, redirect)?),
            Self::Set(inner) => Type::new_set(inner.build(rt, redirect)?),
            Self::Map(key, value) => {
                Type::new_map(key.build(rt, redirect)?, value.build(rt, redirect)?)
            }
        })
    }
}

pub(crate) fn builder(
    rt: &mut Runtime,
    path: &str,
    text: &str,
    redirect: Redirect<'_>,
) -> Result<ClassBuilder> {
    let mut recipe = ClassRecipe::default();
    rt.import_literal_in_memory(ValueMut::new(&mut recipe), text)?;
    let mut builder = ClassBuilder::new(path, rt.find_class(&redirect(&recipe.parent, true)?)?);
    builder = builder
        .flags(ClassFlags::from_bits_retain(recipe.flags))
        .config_category(recipe.config_category);
    builder = recipe
        .meta
        .into_iter()
        .filter_map(|meta| meta.build(rt, None))
        .fold(builder, ClassBuilder::meta);
    builder = build_fields(rt, recipe.properties, Some(redirect))?
        .into_iter()
        .fold(builder, ClassBuilder::property);
    builder = recipe
        .subobject_aliases
        .into_iter()
        .fold(builder, |it, (name, old)| it.subobject_alias(name, old));
    recipe.subobjects.into_iter().try_fold(builder, |builder, (name, class)| {
        Ok(builder.subobject(name, rt.find_class(&redirect(&class, true)?)?))
    })
}
