//! GVAS save games: read into an object, and written back with only its changes.

mod fresh;
mod origins;
mod output;
mod rewrite;
mod wrapper;

pub(crate) use wrapper::Wrapper;

use crate::describe::type_path;
use crate::file::{Export, Parsed, UnrealFile, read_bytes};
use crate::input::{Fuel, Input, Version};
use crate::types::leaf;
use crate::{package, refusals, summary, tags};
use std::path::Path;
use uobject_config::support::write_atomically;
use uobject_core::reflect::OwnedValue;
use uobject_core::{
    Guid, Name, Obj, Object, ObjectFlags, Result, Root, Runtime, UClass, bail, error,
};
use uobject_serialize::LoadReport;
use uobject_serialize::support::{class_for_foreign, load_foreign};

/// Reads up to the first tag. Gives the class.
fn header(input: &mut Input<'_>) -> Result<(Name, [u16; 3])> {
    let (_, layout, ue4) = (input.u32()?, input.i32()?, input.i32()?);
    if !(1..=3).contains(&layout) {
        bail!(Unsupported, "its header is of version {layout}, and 1 to 3 can be read");
    }
    let ue5 = if layout >= 3 { Some(input.i32()?) } else { None };
    let engine = summary::engine_version(input)?;
    // The first releases of Unreal 5 still wrote the older header.
    let implied = match engine {
        [..5, ..] => 0,
        [5, 0, _] => 1004,
        _ => 1008,
    };
    input.version = Version { ue4, ue5: ue5.unwrap_or(implied) };
    if layout >= 2 {
        input.i32().and_then(|_| input.list(|input| input.take(20)))?;
    }
    let packed = |input: &Input<'_>| {
        (0..=8).step_by(4).find_map(|skipped| refusals::compression(input.rest().get(skipped..)?))
    };
    let (before_class, class) = (*input, input.short_string());
    let mut first_tag = *input;
    match class.and_then(|class| {
        tags::skip_control(input).and_then(|()| tags::header(&mut { *input })).map(|_| class)
    }) {
        Ok(class) => Ok((class, engine)),
        Err(_) if let Some(method) = packed(&before_class).or(packed(&first_tag)) => {
            bail!(Unsupported, "its properties are compressed, with {method}")
        }
        Err(error) if first_tag.take(64).is_err() => Err(error),
        Err(error) => Err(error.while_doing(
            "it is damaged, or its properties are encrypted, compressed or of a game's own format",
        )),
    }
}

pub(crate) fn read(bytes: &[u8]) -> Result<Parsed> {
    let fuel = Fuel::for_file(bytes);
    let mut input = Input::new(bytes, &fuel);
    let (class, engine) = header(&mut input)?;
    let tags = tags::list(&mut input)?;
    let skipped = input.rest().strip_prefix(&[0; 4]).unwrap_or(input.rest()).len();
    let name = Name::from(package::object_name(leaf(&class)));
    let export = Export {
        path: name.clone(),
        name,
        class,
        tags,
        skipped,
        flags: ObjectFlags::PUBLIC,
        ..Export::default()
    };
    Ok(Parsed {
        engine: summary::dotted(engine),
        version: input.version,
        exports: vec![export],
        ..Parsed::default()
    })
}

/// A GVAS save game that has been loaded into an object, which it keeps alive.
///
/// Change the object, and [`write`](Self::write) the save back. All that has not changed keeps its bytes,
/// whether the class has a property for it or not.
pub struct UnrealSave<T = Object> {
    object: Root<T>,
    /// Without any compression.
    bytes: Vec<u8>,
    /// The compression, and the file as it was.
    packed: Option<(Wrapper, Vec<u8>)>,
    file: UnrealFile,
    /// Each property as the load left it.
    loaded: Vec<(Name, OwnedValue)>,
    report: LoadReport,
}

impl<T: UClass> UnrealSave<T> {
    /// Loads a save game as a `T`, or as the subclass that the file names. What the file lacks keeps its default.
    ///
    /// As an [`Object`], a save of a class that the program lacks gets one with the file's own properties.
    pub fn load(rt: &mut Runtime, file: impl AsRef<Path>) -> Result<Self> {
        let file = file.as_ref();
        Self::load_from(rt, read_bytes(file)?, file)
    }

    /// As [`load`](Self::load), from memory.
    pub fn from_bytes(rt: &mut Runtime, bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::load_from(rt, bytes.into(), "<save game>".as_ref())
    }

    fn load_from(rt: &mut Runtime, bytes: Vec<u8>, origin: &Path) -> Result<Self> {
        let (bytes, packed) = match Wrapper::of(&bytes) {
            Some(it) => (it.unpack(&bytes).map_err(|it| it.in_file(origin))?, Some((it, bytes))),
            None => (bytes, None),
        };
        let load = |rt: &mut Runtime| {
            let mut parsed = Parsed::read(&bytes, None)?;
            let (None, [export]) = (&parsed.package, &mut parsed.exports[..]) else {
                bail!(Unsupported, "the file is a package, not a save game: mount its folder");
            };
            let wanted = rt.registered_class::<T>().ok_or_else(|| {
                error!(UnknownClass, "the class to load it as is not registered in this runtime")
            })?;
            let named = class_for_foreign(rt, &type_path(&export.class))
                .filter(|&class| rt[class].derives_from(&rt[wanted]));
            if wanted != rt.class::<Object>() {
                export.class = rt[named.unwrap_or(wanted)].path().clone();
            }
            let file = parsed.into_file(&bytes)?;
            let loaded = load_foreign(
                rt,
                &format!("/Temp/{}", Guid::random()),
                &file.document,
                file.foreign.clone(),
                origin,
            )?;
            rt.add_flags(loaded.package, ObjectFlags::TRANSIENT)?;
            let object = rt
                .find_inner::<Object>(loaded.package, &file.parsed.exports[0].path)
                .ok_or_else(|| error!(InvalidOperation, "a hook has removed its object"))?;
            Ok((rt.try_cast::<T>(object)?, file, loaded.report))
        };
        let (object, file, report) = rt.atomically(load).map_err(|error| error.in_file(origin))?;
        let loaded = rt
            .properties(object)?
            .map(|(field, value)| (field.name().clone(), value.to_owned()))
            .collect();
        Ok(Self { object: rt.root(object)?, bytes, packed, file, loaded, report })
    }

    /// The object that has the save's values.
    pub fn object(&self) -> Obj<T> {
        self.object.handle()
    }

    /// What the class had no place for, what was converted, and what could not be read.
    pub fn report(&self) -> &LoadReport {
        &self.report
    }

    /// The file that was loaded, with the object's changes since.
    pub fn to_bytes(&self, rt: &Runtime) -> Result<Vec<u8>> {
        let fuel = Fuel::for_file(&self.bytes);
        let mut input = Input::new(&self.bytes, &fuel);
        header(&mut input)?;
        let (start, tags) = (input.at, &self.file.parsed.exports[0].tags);
        let end = tags.last().map_or(start, |last| last.node.span.end);
        let mut writer = rewrite::Rewriter::new(rt, &self.bytes, self.file.parsed.version, tags);
        writer.out.bytes.extend_from_slice(&self.bytes[..start]);
        writer
            .object(self.object().erase(), tags, &self.loaded)
            .map_err(|error| error.while_doing("cannot write the save game"))?;
        writer.out.bytes.extend_from_slice(&self.bytes[end..]);
        Ok(match &self.packed {
            None => writer.out.bytes,
            // Compressors differ, so only this keeps the bytes of a save that has not changed.
            Some((_, original)) if writer.out.bytes == self.bytes => original.clone(),
            Some((wrapper, _)) => wrapper.pack(&writer.out.bytes),
        })
    }

    /// Replaces `file` with [`to_bytes`](Self::to_bytes), atomically.
    pub fn write(&self, rt: &Runtime, file: impl AsRef<Path>) -> Result<()> {
        write_atomically(file.as_ref(), &self.to_bytes(rt)?)
    }
}

impl<T> std::fmt::Debug for UnrealSave<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("UnrealSave").field("object", &self.object).finish_non_exhaustive()
    }
}
