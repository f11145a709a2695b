//! Tells a client which levels there are.
//!
//! A level that the server streams in in the background, a client does too. Until it says that it is
//! done, it is told nothing of that level's actors, and all others go on as ever.

use super::outbox::Outbox;
use crate::codec::placed_name;
use crate::protocol::down;
use crate::wire::Put;
use uobject_core::{Name, Obj, Runtime};
use uobject_world::support::{instance_source, shared_name, streamed_as};
use uobject_world::{Actor, Level, LevelSource, World};

#[derive(Default)]
pub(super) struct Levels {
    announced: Vec<(Obj<Level>, Name)>,
    /// Those that the client is streaming in, and whether it is done.
    awaited: Vec<(Name, bool)>,
}

fn write_instance(out: &mut Vec<u8>, instance: Option<&LevelSource>) {
    out.push(instance.is_some().into());
    if let Some(LevelSource { package, instance, offset, .. }) = instance {
        [package, instance].into_iter().for_each(|it| out.blob(it.as_str()));
        let numbers = [
            &offset.translation.to_array()[..],
            &offset.rotation.to_array(),
            &offset.scale.to_array(),
        ];
        out.extend(numbers.concat().into_iter().flat_map(f32::to_le_bytes));
    }
}

fn write_level(out: &mut Vec<u8>, rt: &Runtime, level: Obj<Level>) {
    out.push(down::LEVEL);
    out.blob(streamed_as(&rt[level]).as_str());
    let package = rt.view(level).package();
    let (form, checksum) = uobject_serialize::support::edition_of(package);
    out.blob(shared_name(package).as_str());
    [form, checksum].into_iter().for_each(|number| out.number(number));
    write_instance(out, instance_source(&rt[level]));
    let placed = rt.inners(level).filter_map(|inner| placed_name(rt, rt.cast::<Actor>(inner)?));
    out.framed(|out| placed.for_each(|name| out.blob(name.as_str())));
}

fn write_stream_out(out: &mut Vec<u8>, name: &Name) {
    out.push(down::STREAM_OUT);
    out.blob(name.as_str());
}

impl Levels {
    #[inline]
    pub(super) fn is_awaited(&self, name: &Name) -> bool {
        self.awaited.iter().any(|it| it.0 == *name)
    }

    pub(super) fn awaits_any(&self) -> bool {
        !self.awaited.is_empty()
    }

    pub(super) fn note_ready(&mut self, name: &str) {
        self.awaited.iter_mut().for_each(|it| it.1 |= it.0 == name);
    }

    /// Says whether the wait for a level has ended.
    pub(super) fn announce_new(
        &mut self,
        rt: &Runtime,
        world: Obj<World>,
        arriving: &[(Name, LevelSource)],
        out: &mut Outbox,
    ) -> bool {
        let awaited = self.awaited.len();
        for &level in rt[world].levels() {
            let name = streamed_as(&rt[level]);
            if self.announced.iter().any(|it| it.0 == level)
                || self.awaited.contains(&(name.clone(), false))
            {
                continue;
            }
            self.awaited.retain(|it| it.0 != name);
            out.structure(|out| {
                // It has streamed out and in again within the tick, or a load has replaced it.
                self.announced
                    .extract_if(.., |it| it.1 == name)
                    .for_each(|_| write_stream_out(out, &name));
                write_level(out, rt, level);
            });
            self.announced.push((level, name));
        }
        let has_ended = self.awaited.len() < awaited;
        for (name, source) in arriving {
            if !self.is_awaited(name) && self.announced.iter().all(|it| it.1 != *name) {
                out.structure(|out| {
                    out.push(down::PREPARE_LEVEL);
                    out.blob(name.as_str());
                    write_instance(out, Some(source).filter(|it| !it.instance.is_empty()));
                });
                self.awaited.push((name.clone(), false));
            }
        }
        has_ended
    }

    pub(super) fn announce_gone(
        &mut self,
        rt: &Runtime,
        world: Obj<World>,
        arriving: &[(Name, LevelSource)],
        out: &mut Outbox,
    ) {
        let levels = rt[world].levels();
        let is_cancelled = |(name, _): &mut (Name, bool)| {
            arriving.iter().all(|it| it.0 != *name)
                && levels.iter().all(|&it| streamed_as(&rt[it]) != *name)
        };
        let gone = self.announced.extract_if(.., |it| !levels.contains(&it.0)).map(|it| it.1);
        for name in gone.chain(self.awaited.extract_if(.., is_cancelled).map(|it| it.0)) {
            out.reliably(|out| write_stream_out(out, &name));
        }
    }
}
