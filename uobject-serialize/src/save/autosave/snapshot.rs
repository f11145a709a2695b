//! The game thread's part of an autosave: encoding the objects that were written since the last.

use super::assemble::{Changes, Entry, Export};
use crate::codec::Codecs;
use crate::format::{STORED_FLAGS, Writer};
use crate::identity::tombstones;
use crate::kept::Kept;
use crate::per_class::PerClass;
use crate::save::select::{Archived, Selection};
use crate::save::write::{Declared, Layouts, Saver};
use crate::save::{
    MOST_ROUNDS, Scope, archive, check_report, is_left_out_of_games, is_provided, too_many_rounds,
};
use crate::save_game::{self, Baselines, Notes, Spared, has_state, is_spared};
use crate::{SaveHeader, SaveReport};
use std::collections::BTreeSet;
use std::rc::Rc;
use uobject_core::extension::{ObjectView, Slot};
use uobject_core::hooks::PRE_SAVE;
use uobject_core::views::{Heap, HeapMut, SlotMap, StoredHooks, WriteCursor, slots_in};
use uobject_core::{Obj, ObjectFlags, Result, Runtime};

/// What the worker has of an object.
#[derive(Clone, Copy, PartialEq)]
enum Sent {
    Nothing,
    /// Nothing, and references to it are saved as none.
    Transient,
    Import,
    Export,
}

/// What the game's thread keeps from one autosave to the next.
pub(super) struct Snapshots {
    cursor: WriteCursor,
    spared: Spared,
    redefinitions: u64,
    sent: SlotMap<Option<(Obj, Sent)>>,
    /// The objects that have `pre_save`, and the spawned ones that have lost a part.
    with_pre_save: BTreeSet<Obj>,
    lacking_parts: BTreeSet<Obj>,
    /// The tables only grow, since the encoded values hold positions in them.
    tables: Option<(Writer, Codecs, Declared)>,
    names_at_first: usize,
}

impl Snapshots {
    pub(super) fn take(
        rt: &mut Runtime,
        earlier: Option<Self>,
        header: &SaveHeader,
        mut report: SaveReport,
    ) -> Result<(Self, Changes)> {
        let (spared, redefinitions) = (save_game::spared_in_save(rt), rt.redefinition_count());
        let earlier = earlier.filter(|it| {
            it.spared == spared && it.redefinitions == redefinitions && !it.has_many_unused_names()
        });
        let is_first = earlier.is_none();
        let mut this = earlier.unwrap_or_else(|| {
            let (cursor, occupied) =
                (HeapMut(rt).new_write_cursor(true), Heap(rt).occupied().clone());
            let unread = HeapMut(rt).unread_writes(&cursor);
            occupied
                .words()
                .iter()
                .enumerate()
                .for_each(|(word, &mask)| unread.insert_word(word, mask));
            let (sent, with_pre_save, lacking_parts, tables) = Default::default();
            Self {
                cursor,
                spared,
                redefinitions,
                sent,
                with_pre_save,
                lacking_parts,
                tables,
                names_at_first: 0,
            }
        });
        let written = this.prepare(rt)?;
        let mut changes = Changes { is_first, summary: header.to_summary(), ..Changes::default() };
        let Some(exports) = this.sort_out(rt, written, &mut changes) else {
            return Self::take(rt, None, header, report);
        };
        let mut archived = Archived::default();
        for &object in &exports {
            if rt.valid_view(object).is_ok_and(|it| StoredHooks::of(it.class()).serialize) {
                archive(rt, object, &mut archived)?;
                // That has borrowed it, but not changed it.
                let unread = HeapMut(rt).unread_writes(&this.cursor);
                let (word, bit) = object.slot().word_and_bit();
                let others = unread.take(word) & !bit;
                unread.insert_word(word, others);
            }
        }
        let exports = this.encode(rt, exports, archived, &mut changes, &mut report)?;
        save_game::note_saved(rt, &exports);
        this.lacking_parts.retain(|&it| rt.is_valid(it));
        Notes::of(rt, Scope::Game, this.lacking_parts.iter().copied())
            .write(&mut changes.summary.save_game);
        check_report(&report, false)?;
        changes.report = report;
        Ok((this, changes))
    }

    fn has_many_unused_names(&self) -> bool {
        self.tables.as_ref().is_some_and(|it| it.0.lengths()[0] > self.names_at_first * 2 + 1024)
    }

    /// Runs `pre_save`, and gives the slots that have been written or emptied.
    fn prepare(&mut self, rt: &mut Runtime) -> Result<Vec<Slot>> {
        let (mut written, mut prepared) = (Vec::new(), foldhash::HashSet::default());
        for _ in 0..MOST_ROUNDS {
            let (first, unread) = (written.len(), HeapMut(rt).unread_writes(&self.cursor));
            written.extend(
                std::iter::from_fn(|| unread.pop()).flat_map(|(word, mask)| slots_in(word, mask)),
            );
            let mut has_hook = PerClass::default();
            for object in written[first..].iter().filter_map(|&slot| living(rt, slot)) {
                if *has_hook.get(object, |it| StoredHooks::of(it).pre_save)
                    && (has_state(object) || !is_provided(object))
                    && !is_spared(object, &self.spared)
                {
                    self.with_pre_save.insert(object.handle());
                }
            }
            self.with_pre_save.retain(|&it| rt.is_valid(it));
            let due: Vec<_> =
                self.with_pre_save.iter().copied().filter(|&it| prepared.insert(it)).collect();
            if due.is_empty() {
                written.sort_unstable();
                written.dedup();
                return Ok(written);
            }
            due.into_iter()
                .try_for_each(|it| if rt.is_valid(it) { PRE_SAVE.run(rt, it) } else { Ok(()) })?;
        }
        Err(too_many_rounds())
    }

    fn sent(&self, object: Obj) -> Sent {
        self.sent.get(object.slot()).filter(|it| it.0 == object).map_or(Sent::Nothing, |it| it.1)
    }

    /// Notes the objects that are gone, and gives those to encode. `None` if one has become transient
    /// or stopped being so, which changes what its inners and its referrers save.
    fn sort_out(
        &mut self,
        rt: &mut Runtime,
        written: Vec<Slot>,
        changes: &mut Changes,
    ) -> Option<Vec<Obj>> {
        let mut touched = Vec::new();
        for slot in written {
            let (old, new) = (self.sent.get(slot), living(rt, slot));
            if let Some((old, _)) = old.filter(|old| new.is_none_or(|new| new.handle() != old.0)) {
                changes.entries.push((old, None));
                self.sent.set(slot, None);
                // Its owner may now lack a part.
                let outer =
                    rt.try_view(old).ok().and_then(ObjectView::outer).filter(|&it| it.is_valid());
                self.lacking_parts
                    .extend(outer.filter(|&it| save_game::lacks_parts(it)).map(ObjectView::handle));
            }
            let Some(own) = new else { continue };
            let (object, is_left_out) = (own.handle(), is_left_out_of_games(own));
            match self.sent.get(slot) {
                Some((_, sent)) if (sent == Sent::Transient) != is_left_out => return None,
                Some((_, Sent::Import)) if own.outer().is_none() => return None,
                Some(_) => {}
                None => self.sent.set(
                    slot,
                    Some((object, if is_left_out { Sent::Transient } else { Sent::Nothing })),
                ),
            }
            touched.push(object);
            save_game::note_change(rt, object, &mut touched);
        }
        touched.sort_unstable();
        touched.dedup();
        touched.retain(|&it| {
            rt.valid_view(it).is_ok_and(|own| {
                (self.sent(it) == Sent::Export || is_root(own)) && !is_spared(own, &self.spared)
            })
        });
        Some(touched)
    }

    /// Encodes the objects and all that they need which the worker lacks. Gives all those.
    fn encode(
        &mut self,
        rt: &Runtime,
        mut exports: Vec<Obj>,
        archived: Archived,
        changes: &mut Changes,
        report: &mut SaveReport,
    ) -> Result<Vec<Obj>> {
        let (writer, codecs, declared) = self
            .tables
            .take()
            .unwrap_or_else(|| (Writer::new(0), Codecs::default(), Declared::default()));
        let (known_names, mut selection) =
            (writer.lengths()[0], Selection::empty(Scope::Game, archived));
        let mut saver = Saver::new(rt, &mut selection, writer, false, report)?;
        (saver.out.codecs[0], saver.declared, saver.out.references.blanks) =
            (Rc::new(codecs), declared, Some(Vec::new()));
        exports.retain(|&it| rt.is_valid(it));
        exports.iter().for_each(|&it| self.sent.set(it.slot(), Some((it, Sent::Export))));
        let (mut next, mut layouts) = (0, Layouts::default());
        while let Some(object) = exports.get(next).map(|&it| rt.view(it)) {
            next += 1;
            if let values @ [_, ..] = save_game::spawn_values(object) {
                saver
                    .out
                    .references
                    .selection
                    .archived
                    .entry(object.handle())
                    .or_default()
                    .extend_from_slice(values);
            }
            let has_extras = saver.has_extras(object);
            let layout = saver.layout_of(object, has_extras, &mut layouts);
            saver.out.references.holder = object;
            saver.data(object, layout, has_extras).map_err(|error| error.in_object(object))?;
            let export = export_of(object, layout.key_position, &mut saver);
            let parts = object.inners().filter(|it| {
                it.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT) && !is_provided(*it)
            });
            let needed = export
                .blanks
                .iter()
                .map(|it| it.target)
                .chain(export.needs())
                .chain(parts.map(ObjectView::handle));
            for target in needed.filter_map(|it| rt.valid_view(it).ok()) {
                if self.sent(target.handle()) != Sent::Nothing {
                    continue;
                }
                let is_import = is_provided(target) || is_spared(target, &self.spared);
                self.sent.set(
                    target.slot(),
                    Some((target.handle(), if is_import { Sent::Import } else { Sent::Export })),
                );
                match is_import {
                    true => changes.entries.push((
                        target.handle(),
                        Some(Entry::Import(saver.out.references.ids.import_of(target))),
                    )),
                    false => exports.push(target.handle()),
                }
            }
            self.lacking_parts.extend(save_game::lacks_parts(object).then(|| object.handle()));
            changes.entries.push((object.handle(), Some(Entry::Export(export))));
        }
        let Saver { out, declared, report, .. } = saver;
        report.dropped.extend(out.references.dropped);
        let (writer, [codecs, _]) = (out.writer, out.codecs);
        changes.names = writer.names_from(known_names).map(Box::from).collect();
        (changes.imports, changes.schema) = (writer.imports(), codecs.schema.clone());
        if changes.is_first {
            self.names_at_first = changes.names.len();
        }
        self.tables = Some((writer, Rc::unwrap_or_clone(codecs), declared));
        Ok(exports)
    }
}

/// The valid object in a slot, unless it is a default object or part of one.
fn living(rt: &Runtime, slot: Slot) -> Option<ObjectView<'_>> {
    let heap = Heap(rt);
    heap.occupied()
        .contains(slot)
        .then(|| heap.object(slot))
        .filter(|it| it.is_valid() && !it.is_template())
}

/// Whether the object is saved for its own sake.
fn is_root(object: ObjectView<'_>) -> bool {
    let has_moved = |(file, key): &(_, _)| {
        tombstones::at(object.rt(), file, key).is_some_and(|it| it.has_changed(object.rt()))
    };
    has_state(object) && !Baselines::of(object.rt()).is_untouched(object)
        || tombstones::key_of(object).is_some_and(has_moved)
}

/// Takes the data that the saver has just written.
fn export_of(object: ObjectView<'_>, class: u32, saver: &mut Saver<'_>) -> Export {
    let mut flags = object.flags() & STORED_FLAGS;
    flags.set(ObjectFlags::LOADED, is_provided(object));
    let (references, kept) = (&mut saver.out.references, Kept::of(object));
    let templates = std::iter::successors(object.archetype(), |it| it.archetype())
        .take_while(|it| {
            it.handle() != object.class().default_object()
                && !flags.contains(ObjectFlags::DEFAULT_SUBOBJECT)
        })
        .filter(|&it| it.is_valid() && !is_left_out_of_games(it));
    let data = saver.out.writer.data.as_slice().into();
    saver.out.writer.data.clear();
    Export {
        class,
        outer: object.outer().expect("a package is no export").handle(),
        templates: templates.map(ObjectView::handle).collect(),
        missing_template: kept
            .and_then(|it| it.template.as_ref())
            .map(|it| references.ids.to_stored(it)),
        kept_inners: kept.map_or(Box::default(), |it| it.inners.as_slice().into()),
        flags,
        name: object.name().to_name(),
        guid: object.guid(),
        placed: saver.has_history.then(|| references.place_of(object)).flatten(),
        is_root: is_root(object),
        data,
        blanks: references.blanks.iter_mut().flat_map(|all| all.drain(..)).collect(),
    }
}
