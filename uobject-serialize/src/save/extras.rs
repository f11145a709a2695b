//! Writes what an object has besides its class's properties.

use super::values::ValueWriter;
use super::write::{ClassLayout, Saver};
use crate::format::{Tags, TreeWriter, unsuffixed};
use crate::graft::unmodified_part;
use crate::kept::{Kept, Unknown};
use uobject_core::extension::ObjectView;
use uobject_core::reflect::{LeafSet, OwnedValue};
use uobject_core::{ErrorKind, Name, Result, Value};

impl Saver<'_> {
    fn archived(&self, object: ObjectView<'_>) -> &[(Name, OwnedValue)] {
        self.selection().archived.get(&object.handle()).map_or(&[], Vec::as_slice)
    }

    /// The object's unknown values, as far as they still hold. One that is all of a property takes
    /// that property out of `leaves`.
    pub(super) fn extras(&self, object: ObjectView<'_>, leaves: &mut LeafSet) -> Vec<Unknown> {
        let (mut extras, class) = (Vec::new(), object.class());
        for unknown in Kept::values(object, self.selection().scope.is_game()) {
            let name = unsuffixed(&unknown.name);
            match unknown.placed.as_ref().zip(class.find_property(name)) {
                _ if self.archived(object).iter().any(|field| field.0 == name) => {}
                None => extras.push(unknown.clone()),
                Some((placed, property)) => {
                    let current = object.value(property).to_value();
                    let Some(value) = unmodified_part(&unknown.value, placed, &current) else {
                        continue;
                    };
                    if value == unknown.value && !matches!(value, Value::Struct(_)) {
                        leaves.subtract(&class.plan().leaf_set_of(property));
                    }
                    extras.push(Unknown { value, placed: None, ..unknown.clone() });
                }
            }
        }
        extras
    }

    /// Writes the archived and unknown values after those of `leaves`, declaring each as it comes.
    pub(super) fn write_extras(
        &mut self,
        object: ObjectView<'_>,
        ClassLayout { key, properties, .. }: &ClassLayout<'_>,

        extras: Vec<Unknown>,
        leaves: &LeafSet,
    ) -> Result<()> {
        // They go before the zero that ends the export's tags.
        self.out.writer.data.pop();
        let tags = Tags::begin(&mut self.out.writer.data, false, 0);
        let is_written =
            |&position: &usize| leaves.contains_any(properties[position].leaves.clone());
        let mut written: Vec<_> = (0..properties.len()).filter(is_written).collect();
        let archived = self.out.references.selection.archived.remove(&object.handle());
        for (name, value) in archived.iter().flatten() {
            let cleaned = self.cleaned(object, name, value.as_ref());
            let codecs = self.out.codecs_mut();
            let codec = codecs.of(value.ty());
            let ty = codecs[codec].stored_as.clone();
            let position =
                codecs.schema.declare_property(key, name, ty, |it| !written.contains(&it));
            tags.add(&mut self.out.writer.data, position);
            let value = cleaned.as_ref().unwrap_or(value).as_ref();
            self.out
                .value(&self.out.codecs(), value, codec, 0)
                .map_err(|error| error.in_member(name))?;
            written.push(position);
        }
        let ValueWriter { writer, references, codecs: [tagged, _], .. } = &mut self.out;
        for Unknown { name, mut value, origin, .. } in extras {
            let stored = (&origin.ty, &*origin.schema);
            let schema = &mut std::rc::Rc::make_mut(tagged).schema;
            let start = writer.data.len();
            let position =
                schema.adopt_property(key, &name, stored, &mut value, |it| !written.contains(&it));
            tags.add(&mut writer.data, position);
            let ty = &schema.classes[key].properties[position].1;
            match (TreeWriter { writer, schema, targets: references }).value(ty, &value, 0) {
                Ok(()) => written.push(position),
                Err(error) if error.kind() == ErrorKind::Unsavable => {
                    return Err(error.in_member(name));
                }
                Err(error) => {
                    writer.data.truncate(start);
                    references.truncate(start);
                    let dropped = error.while_doing("the parts that this build does not know are dropped, as the changed value no longer fits their type");
                    self.report.dropped.push(dropped.in_member(name).in_object(object));
                }
            }
        }
        tags.end(&mut writer.data);
        Ok(())
    }
}
