//! In debug builds, notices a constructor whose fresh value the archetype's copy will overwrite.

use crate::base::{ObjectFlags, Slot};
use crate::reflect::OwnedValue;
use crate::runtime::Runtime;

/// Comparing costs as much as constructing, and a value that varies shows at once.
const INSTANCES_CHECKED: u32 = 8;

/// For each class, what its constructors gave the default object, before config and edits.
#[derive(Default)]
pub(crate) struct FreshValues(foldhash::HashMap<usize, (Vec<Option<OwnedValue>>, u32)>);

impl FreshValues {
    pub(crate) fn forget_classes_from(&mut self, count: usize) {
        self.0.retain(|&class, _| class < count);
    }
}

impl Runtime {
    pub(super) fn check_fresh_values(&mut self, slot: Slot) {
        let class = &self.classes.all[self.table.class_index(slot) as usize];
        let (store, known) = (&self.table.store, &mut self.construction.fresh_values.0);
        if self.table.flags(slot).contains(ObjectFlags::CLASS_DEFAULT) {
            let native = store.properties(slot).iter().take(class.layout.native.fields().len());
            let values =
                native.map(|value| (!value.ty().holds_handles()).then(|| value.to_owned()));
            known.insert(class.id().index(), (values.collect(), INSTANCES_CHECKED));
            return;
        }
        let Some((first, checks @ 1..)) =
            known.get_mut(&class.id().index()).filter(|_| !self.table.is_in_defaults(slot))
        else {
            return;
        };
        *checks -= 1;
        let pairs = class.properties().iter().zip(first.iter().zip(store.properties(slot).iter()));
        let differing = pairs.filter(|(_, (first, value))| {
            first.as_ref().is_some_and(|first| first.as_ref() != *value)
        });
        let fields: Vec<_> =
            differing.map(|(field, _)| format!("{}.{}", class.name(), field.name())).collect();
        for field in fields {
            self.warn_once(format!("fresh {field}"), |_| {
                format!("the constructor gives `{field}` a different value each time, which the archetype's then overwrites; set it in `post_init_properties`")
            });
        }
    }
}
