//! Tells a client which levels there are, and which it can load ahead.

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
    /// As the client was last told.
    loading: Vec<LevelSource>,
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
    pub(super) fn announce_new(&mut self, rt: &Runtime, world: Obj<World>, out: &mut Outbox) {
        for &level in rt[world].levels() {
            if self.announced.iter().any(|it| it.0 == level) {
                continue;
            }
            let name = streamed_as(&rt[level]);
            out.structure(|out| {
                // It has streamed out and in again within the tick, or a load has replaced it.
                self.announced
                    .extract_if(.., |it| it.1 == name)
                    .for_each(|_| write_stream_out(out, &name));
                write_level(out, rt, level);
            });
            self.announced.push((level, name));
        }
    }

    pub(super) fn announce_gone(&mut self, rt: &Runtime, world: Obj<World>, out: &mut Outbox) {
        for (_, name) in self.announced.extract_if(.., |it| !rt[world].levels().contains(&it.0)) {
            out.reliably(|out| write_stream_out(out, &name));
        }
    }

    pub(super) fn announce_loading(&mut self, loading: &[LevelSource], out: &mut Outbox) {
        if self.loading != loading {
            self.loading = loading.into();
            out.reliably(|out| {
                out.push(down::LOADING);
                out.count(loading.len());
                for source in loading {
                    out.blob(source.package.as_str());
                    write_instance(out, Some(source).filter(|it| !it.instance.is_empty()));
                }
            });
        }
    }
}
