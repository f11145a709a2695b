//! Puts an export's data into its object, and keeps what has no place there.

use super::direct::{Direct, Findings};
use super::linked::{Linked, Objects};
use super::linker::{Linker, Node};
use super::plan::{Destination, Step};
use crate::codec::{Codec, Codecs};
use crate::format::{Decoder, Reader, Tags, unsuffixed};
use crate::kept::{self, ARCHIVED, UnknownObject, keep_detail};
use uobject_core::internal::{Assignment, MIGRATE, SERIALIZE, Slot, Unknown, find_field};
use uobject_core::reflect::{Field, Kind, ValueRef, View};
use uobject_core::{Archive, Error, Name, OldValues, Result, Runtime, Value, error};

/// A value that went by way of a tree.
struct Stored {
    step: usize,
    value: Value,
    /// What its property held afterwards, if only part of it could be placed.
    placed: Option<Value>,
    problems: Vec<Error>,
    is_kept: bool,
}

/// The member paths of the values that `stored` gives.
fn given_members(
    value: ValueRef<'_>,
    stored: &Value,
    path: &mut Vec<usize>,
    found: &mut Vec<Vec<usize>>,
) {
    let (View::Struct(structure), Value::Struct(members)) = (value.view(), stored) else {
        return found.push(path.clone());
    };
    for (index, member) in members
        .iter()
        .filter_map(|(name, member)| Some((find_field(structure.fields(), name)?, member)))
    {
        path.push(index);
        structure
            .get(index)
            .into_iter()
            .for_each(|value| given_members(value, member, path, found));
        path.pop();
    }
}

fn convert(rt: &mut Runtime, slot: Slot, property: usize, stored: &mut Stored, pins: bool) {
    let mut staged = rt.table.store.value(slot, property).to_owned();
    let mut assignment = Assignment::lenient(rt, &mut stored.problems);
    let (result, has_migrated) =
        (assignment.assign(staged.as_mut(), &stored.value), assignment.has_migrated());
    match result {
        Ok(()) => rt.table.store.value_mut(slot, property).copy_from(staged.as_ref()),
        Err(error) => stored.problems.push(error),
    }
    let value = rt.table.store.value(slot, property);
    // What a migration has passed over would only be migrated again.
    stored.is_kept = !stored.problems.is_empty() && !has_migrated;
    stored.placed = stored.is_kept.then(|| value.to_value());
    let mut given = Vec::new();
    if pins && !stored.is_kept {
        given_members(value, &stored.value, &mut Vec::new(), &mut given);
    }
    given.iter().for_each(|members| rt.pin_where_equal(slot, property, members));
}

/// What is kept is the value as the file had it, since that is what its type describes.
fn convert_foreign(rt: &mut Runtime, slot: Slot, property: usize, stored: &mut Stored, pins: bool) {
    let (as_stored, default) = (stored.value.clone(), rt.table.store.value(slot, property));
    crate::foreign::adapt(rt, default.ty(), Some(default), &mut stored.value);
    convert(rt, slot, property, stored, pins);
    stored.value = as_stored;
}

/// Says whether it worked. If not, the value has to be read again as a tree.
#[inline]
fn read_directly(
    rt: &mut Runtime,
    (slot, property, codec): (Slot, usize, Codec),
    (linked, codecs, is_masked): (&Linked, &Codecs, bool),
    findings: &mut Findings,
    reader: &mut Reader<'_>,
) -> bool {
    let mut attempt = *reader;
    let result = Direct { linked, codecs, is_masked, findings }.part(
        rt.table.store.value_mut(slot, property),
        codec,
        &mut attempt,
        0,
    );
    let fits = |(target, codec): (uobject_core::Obj, Codec)| matches!(codecs[codec].ty.kind(), Kind::Reference(reference) if rt.class_of(target).is_ok_and(|class| rt.class_fits(class, reference)));
    let is_sound = findings.targets.drain(..).all(fits) && result.is_ok();
    if is_sound {
        *reader = attempt;
    }
    is_sound
}

impl Linker {
    /// Loads an export's values for the sake of its instances. Its own turn comes later.
    pub(super) fn preload(&mut self, rt: &mut Runtime, node: Node) -> Result<()> {
        self.read_properties(rt, node, false).map(drop)
    }

    /// Gives the position of the export's plan.
    pub(super) fn load_data(&mut self, rt: &mut Runtime, position: usize) -> Result<usize> {
        let node = self.fresh[position];
        if position >= self.first_round_end
            && self.batch[node.0 as usize].mode != super::Mode::Overlay
        {
            self.inherit_references(rt, node)?;
        }
        let (slot, plan, stored) = self.read_properties(rt, node, true)?;
        if !stored.is_empty() || self.plans.all[plan].needs_finishing() {
            self.finish_export(rt, node, (slot, plan), stored)?;
        }
        Ok(plan)
    }

    /// When the object was constructed, its template still lacked its references to later objects.
    fn inherit_references(&mut self, rt: &mut Runtime, (package, export): Node) -> Result<()> {
        let Some(slot) = self.batch[package as usize].objects[export as usize]
            .map(|object| rt.slot(object))
            .transpose()?
        else {
            return Ok(());
        };
        for position in 0..rt.class_at(slot).properties_with_handles().len() {
            let property = rt.class_at(slot).properties_with_handles()[position];
            if rt.source_of(slot, property).is_some_and(|source| self.touched.contains(source)) {
                let inherited = rt.inherit(slot, property)?;
                rt.table.store.value_mut(slot, property).copy_from(inherited.as_ref());
            }
        }
        Ok(())
    }

    #[inline]
    fn read_properties(
        &mut self,
        rt: &mut Runtime,
        node: Node,
        is_final: bool,
    ) -> Result<(Slot, usize, Vec<Stored>)> {
        let linked = &self.batch[node.0 as usize];
        let export = &linked.file.exports[node.1 as usize];
        let slot =
            rt.slot(linked.objects[node.1 as usize].expect("a fresh export has its object"))?;
        let position =
            self.plans.find(rt, (node.0, linked), export, rt.class_at(slot), &self.redirects)?;
        let (plan, codecs) = (&self.plans.all[position], &self.plans.codecs);
        let (mut reader, mut all_stored, findings) =
            (linked.file.data_of(export), Vec::new(), &mut self.findings);
        let mut read = |rt: &mut Runtime, reader: &mut Reader<'_>, step: usize| -> Result<()> {
            let Step { name, destination, origin, conversion, .. } = &plan.steps[step];
            if let Destination::Direct(property, codec) = *destination
                && !plan.migrates
                && conversion.is_none()
            {
                let is_sound = read_directly(
                    rt,
                    (slot, property, codec),
                    (linked, codecs, plan.is_masked),
                    findings,
                    reader,
                );
                findings
                    .unchanged
                    .drain(..)
                    .filter(|_| is_sound && is_final)
                    .for_each(|members| rt.pin_where_equal(slot, property, &members));
                if is_sound {
                    return Ok(());
                }
            }
            let mut decoder = Decoder {
                file: &linked.file,
                schema: &origin.schema,
                is_masked: plan.is_masked,
                resolver: Objects(linked, &self.redirects),
            };
            let value = decoder
                .value(&origin.ty, reader, 0)
                .map_err(|error| error.while_doing("in the export data").in_member(name))?;
            let mut stored = Stored {
                step,
                value,
                placed: None,
                problems: Vec::new(),
                is_kept: matches!(destination, Destination::Unknown | Destination::Archive),
            };
            if let Destination::Direct(property, _) | Destination::Converted(property) =
                *destination
            {
                if linked.file.foreign.is_some() {
                    convert_foreign(rt, slot, property, &mut stored, is_final);
                } else {
                    convert(rt, slot, property, &mut stored, is_final);
                }
            }
            all_stored.push(stored);
            Ok(())
        };
        let mut present = Tags::present(&mut reader, plan.is_masked, plan.steps.len())?;
        while let Some(step) = present.next(&mut reader)? {
            let numbers = plan.steps[step].numbers.as_ref().filter(|_| !plan.migrates);
            if let Some((property, numbers)) = numbers
                && let Some(bytes) = rt.table.store.numbers_mut(slot).get_mut(*property)
                && let Some(rest) = numbers.read(bytes, plan.is_masked, reader)
            {
                reader = rest;
                continue;
            }
            // The longer way also finds what to pin, and says what is wrong.
            read(rt, &mut reader, step)?;
        }
        reader.finish()?;
        Ok((slot, position, all_stored))
    }

    /// Runs the hooks that read stored values, then reports and keeps what none of them took.
    fn finish_export(
        &mut self,
        rt: &mut Runtime,
        node: Node,
        (slot, position): (Slot, usize),
        mut stored: Vec<Stored>,
    ) -> Result<()> {
        let (object, plan) = (rt.table.handle(slot), &self.plans.all[position]);
        let name_of = |stored: &Stored| unsuffixed(&plan.steps[stored.step].name);
        if plan.migrates {
            let mut old = OldValues::of_object(
                plan.versions.clone(),
                stored
                    .iter()
                    .map(|stored| (name_of(stored).into(), stored.value.clone()))
                    .collect(),
            );
            rt.run_chain(&MIGRATE, object, |rt, migrate| migrate(rt, object, &mut old))?;
            stored.retain(|stored| !old.was_taken(name_of(stored)));
        }
        if plan.reads_archive {
            let fields = stored.iter().filter_map(|stored| {
                Some((Name::new(name_of(stored).strip_prefix(ARCHIVED)?), stored.value.clone()))
            });
            let mut archive =
                Archive::loading(OldValues::of_object(plan.versions.clone(), fields.collect()));
            rt.run_chain(&SERIALIZE, object, |rt, serialize| serialize(rt, object, &mut archive))?;
            stored.retain(|stored| {
                !name_of(stored).strip_prefix(ARCHIVED).is_some_and(|name| archive.was_read(name))
            });
        }

        // An unknown object has been reported as a whole.
        let is_known = rt.cast::<UnknownObject>(object).is_none();
        let (mut unplaced, mut converted) = (Vec::new(), Vec::new());
        let plan = &mut self.plans.all[position];
        converted.extend(plan.class_conversion.take().map(|what| error!(TypeMismatch, "{what}")));
        if !plan.newer_versions.is_empty() {
            keep_detail(
                rt,
                slot,
                kept::VERSIONS,
                Value::Struct(
                    plan.newer_versions
                        .iter()
                        .map(|(path, version)| (path.clone(), (*version).into()))
                        .collect(),
                ),
            );
            let newer = plan.newer_versions.iter().filter(|(path, _)| {
                rt.find_class(path).is_ok_and(|class| rt.class_at(slot).derives_from(&rt[class]))
            });
            unplaced.extend(newer.map(|(path, version)| error!(Unsupported, "it was saved with version {version} of `{path}`, which is newer than this build's")));
        }
        for Stored { step, value, placed, mut problems, is_kept } in stored {
            let step = &mut plan.steps[step];
            let name = unsuffixed(&step.name);
            if matches!(step.destination, Destination::Unknown | Destination::Archive) && is_known {
                problems.push(
                    error!(UnknownProperty, "the class has no such property")
                        .suggest(name, rt.class_at(slot).properties().iter().map(Field::name)),
                );
            }
            converted.extend(
                step.conversion
                    .take_if(|_| problems.is_empty())
                    .map(|what| error!(TypeMismatch, "{what}").in_member(name)),
            );
            unplaced.extend(problems.into_iter().map(|problem| problem.in_member(name)));
            if is_kept {
                rt.table.annex_mut(slot).unknown.push(Unknown {
                    name: step.name.clone(),
                    value,
                    placed,
                    origin: step.origin.clone(),
                });
            }
        }
        let [unplaced, converted] = [unplaced, converted].map(|errors| {
            errors.into_iter().map(|error| self.place(rt, node, error)).collect::<Vec<_>>()
        });
        self.report.unplaced.extend(unplaced);
        self.report.converted.extend(converted);
        Ok(())
    }
}
