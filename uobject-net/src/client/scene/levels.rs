//! Follows the server to its map and its streamed levels.

use super::{Scene, destroy};
use crate::calls::log_failure;
use crate::codec::placed_name;
use crate::wire::Reader;
use foldhash::HashSet;
use uobject_core::{Obj, ObjectFlags, Result, Runtime, bail};
use uobject_world::support::{
    follow_to_map, loading_levels, prepare_levels, shared_name, streamed_as,
};
use uobject_world::{Actor, Level, LevelSource, RuntimeWorlds, Transform};

fn read_source(name: &str, input: &mut Reader<'_>) -> Result<LevelSource> {
    if !input.flag()? {
        return Ok(name.into());
    }
    let (package, instance, mut numbers) = (input.text()?, input.text()?, [0.0; 10]);
    numbers
        .iter_mut()
        .try_for_each(|it| input.array().map(|bytes| *it = f32::from_le_bytes(bytes)))?;
    let offset = Transform {
        translation: glam::Vec3::from_slice(&numbers),
        rotation: glam::Quat::from_slice(&numbers[3..]),
        scale: glam::Vec3::from_slice(&numbers[7..]),
    };
    Ok(LevelSource::instance(package, instance, offset))
}

fn require_same_version(
    rt: &Runtime,
    level: Obj<Level>,
    (name, form, checksum): (&str, u32, u32),
) -> Result<()> {
    let own = uobject_serialize::support::edition_of(rt.view(level).package());
    if form != 0 && own.0 == form && own.1 != checksum {
        bail!(
            InvalidOperation,
            "the server has another version of `{name}`: give both the same content"
        );
    }
    Ok(())
}

impl Scene {
    pub(super) fn level(&self, rt: &Runtime, name: &str) -> Option<Obj<Level>> {
        rt.get(self.world)?.levels().iter().copied().find(|&level| streamed_as(&rt[level]) == name)
    }

    /// Goes to the server's map. The server says for itself which of the actors that it has spawned are gone.
    fn follow_map(&mut self, rt: &mut Runtime, map: &str) -> Result<()> {
        let spawned = self.proxies.by_id.values().filter(|it| !it.is_fixed);
        let party: Vec<_> = spawned.filter_map(|it| rt.cast::<Actor>(it.object)).collect();
        let (own, must_restart) =
            (rt.valid_view(self.world)?, std::mem::take(&mut self.must_restart));
        let has_file = own.flags().contains(ObjectFlags::LOADED);
        if shared_name(own.package()) != map {
            match follow_to_map(rt, self.world, Some(map), &party) {
                // An empty world can follow any server.
                Err(error) if !has_file && error.kind() == uobject_core::ErrorKind::NotFound => {}
                result => {
                    return result.map_err(|error| {
                        error.while_doing(format_args!("the server plays `{map}`"))
                    });
                }
            }
        }
        if must_restart { follow_to_map(rt, self.world, None, &party) } else { Ok(()) }
    }

    /// A level that cannot be loaded ahead fails again when the server has it.
    pub(super) fn read_loading(&self, rt: &mut Runtime, input: &mut Reader<'_>) -> Result<()> {
        let sources = (0..input.number::<usize>()?).map(|_| read_source(input.text()?, input));
        log_failure(prepare_levels(rt, self.world, &sources.collect::<Result<Vec<_>>>()?));
        Ok(())
    }

    pub(super) fn stream_out(&mut self, rt: &mut Runtime, name: &str) {
        self.must_restart |= name.is_empty();
        if let Some(level) = self.level(rt, name).filter(|_| !name.is_empty()) {
            log_failure(rt.stream_out(level));
        }
    }

    pub(super) fn read_level(&mut self, rt: &mut Runtime, input: &mut Reader<'_>) -> Result<()> {
        let (package, edition) = (input.text()?, (input.text()?, input.number()?, input.number()?));
        let source = read_source(package, input)?;
        if package.is_empty() {
            self.follow_map(rt, edition.0)?;
        }
        let (mut names, mut living) = (Reader(input.blob()?), HashSet::default());
        while !names.is_empty() {
            living.insert(names.text()?.to_lowercase());
        }
        if package.is_empty() && self.classes.is_empty() {
            // The server goes on to name each that is still streamed in.
            let streamed = rt.try_get(self.world)?.levels()[1..].to_vec();
            for level in streamed {
                log_failure(rt.stream_out(level));
            }
        }
        // What was loaded ahead under this name may be another instance.
        let is_other = |it: &LevelSource| {
            !it.instance.is_empty() && it.instance == source.instance && *it != source
        };
        if loading_levels(rt, self.world).iter().any(is_other) {
            prepare_levels(rt, self.world, &[])?;
        }
        self.proxies.renew_paths();
        let level = match package {
            "" => rt.try_get(self.world)?.persistent_level(),
            _ => rt.stream_in(self.world, source)?,
        };
        require_same_version(rt, level, edition)?;
        for actor in
            rt.inners(level).filter_map(|inner| rt.cast::<Actor>(inner)).collect::<Vec<_>>()
        {
            if rt.get(actor).is_some_and(|it| !it.has_authority())
                && placed_name(rt, actor).is_some_and(|it| !living.contains(&it.to_lowercase()))
            {
                destroy(rt, actor.erase());
            }
        }
        Ok(())
    }
}
