//! Writes what an object has besides its class's properties.

use super::Scope;
use super::values::ValueWriter;
use super::write::{ClassPlan, Saver};
use crate::format::{Encoder, Tags, unsuffixed};
use crate::kept;
use uobject_core::internal::Slot;
use uobject_core::{Name, Result, Value};

impl<'a> Saver<'a> {
    /// The values that the object was loaded with and the code has no place for, as far as they still hold.
    #[inline]
    pub(super) fn extras(&self, slot: Slot) -> Vec<Extra<'a>> {
        let rt = self.rt;
        let is_archived_anew = |name: &Name| {
            self.selection
                .archived
                .get(&slot)
                .is_some_and(|fields| fields.iter().any(|field| field.0 == unsuffixed(name)))
        };
        let standing = kept::values(rt, slot, self.selection.scope == Scope::Game)
            .filter(|(unknown, _)| !is_archived_anew(&unknown.name))
            .filter_map(|(unknown, origin)| {
                let property = rt.class_at(slot).find_property(unsuffixed(&unknown.name));
                let Some((placed, property)) = unknown.placed.as_ref().zip(property) else {
                    return Some(Extra {
                        name: &unknown.name,
                        value: unknown.value.clone(),
                        origin,
                        replaces: None,
                    });
                };
                let value = kept::still_standing(
                    &unknown.value,
                    placed,
                    &rt.table.store.value(slot, property).to_value(),
                )?;
                let replaces = Some(property)
                    .filter(|_| value == unknown.value && !matches!(value, Value::Struct(_)));
                Some(Extra { name: &unknown.name, value, origin, replaces })
            });
        standing.collect()
    }

    /// Writes what is not among the class's properties, declaring each as it comes.
    pub(super) fn write_extras(
        &mut self,
        slot: Slot,
        plan: &ClassPlan,
        tags: &Tags,
        extras: Vec<Extra<'_>>,
        mut written: Vec<usize>,
    ) -> Result<()> {
        for (name, value) in self.selection.archived.get(&slot).into_iter().flatten() {
            let savable = self.without_unsavable(value.as_ref(), |_| false);
            self.report_unsavable(slot, name, value.as_ref());
            let codec = self.tagged.of(value.ty());
            let (ty, schema) = (self.tagged[codec].stored_as.clone(), &mut self.tagged.schema);
            let position = schema
                .declare_property(&plan.key, name, ty, |position| !written.contains(&position));
            let mut values = ValueWriter {
                writer: &mut self.writer,
                references: &mut self.references,
                codecs: &mut self.tagged,
                hashes: None,
            };
            tags.member(&mut values, position, |values| {
                values.whole(savable.as_ref().unwrap_or(value).as_ref(), codec, 0).map(|()| true)
            })
            .map_err(|error| error.in_member(name))?;
            written.push(position);
        }
        for Extra { name, mut value, origin, .. } in extras {
            let position = self.tagged.schema.adopt_property(
                &plan.key,
                name,
                (&origin.ty, &origin.schema),
                &mut value,
                |position| !written.contains(&position),
            );
            let (schema, start) = (&self.tagged.schema, self.writer.data.len());
            let ty = &schema.classes[&plan.key].properties[position].1;
            let mut encoder =
                Encoder { writer: &mut self.writer, schema, targets: &mut self.references };
            match tags.member(&mut encoder, position, |encoder| {
                encoder.value(ty, &value, 0).map(|()| true)
            }) {
                Ok(_) => written.push(position),
                Err(error) if error.kind() == uobject_core::ErrorKind::Unsavable => {
                    return Err(error.in_member(name));
                }
                Err(error) => {
                    self.writer.data.truncate(start);
                    let dropped = error.while_doing("the parts that this build does not know are dropped, as the changed value no longer fits their type");
                    self.report
                        .dropped
                        .push(dropped.in_member(name).in_object(self.rt.path_at(slot)));
                }
            }
        }
        Ok(())
    }
}

pub(super) struct Extra<'a> {
    name: &'a Name,
    value: Value,
    origin: &'a kept::Origin,
    /// The property that need not be written, since this is all of it.
    pub(super) replaces: Option<usize>,
}
