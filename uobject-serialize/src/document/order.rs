//! The order in which a file has its exports.

use super::{Document, DocumentExport};
use uobject_core::extension::ObjectName;
use uobject_core::support::{Caseless, NameMap, check_object_name, compare_caseless};
use uobject_core::{Result, bail};

impl DocumentExport {
    fn parts_of_name(&self) -> (&str, Option<u32>) {
        let name = self.name();
        ObjectName::split(name).map_or((name, None), |(stem, number)| (stem, Some(number)))
    }
}

impl Document {
    /// Whether the exports are valid, all inside the package, and in the order of a file.
    fn is_sorted(&self) -> bool {
        // From the package down: each outer of the last export, with the name of its last inner.
        let mut levels = vec![(None, None)];
        self.exports.iter().all(|export| {
            let (outer, name) = (export.outer(), export.parts_of_name());
            while levels.pop_if(|level| level.0 != outer).is_some() {}
            let is_next = levels.last_mut().is_some_and(|level| {
                level.1.replace(name).is_none_or(|last| ObjectName::order_parts(last, name).is_lt())
            });
            levels.push((Some(export.path.as_str()), None));
            is_next && check_object_name(export.name()).is_ok()
        })
    }

    /// Puts the exports in the order of a file: each outer before its inners, and siblings by name.
    pub(super) fn sort(&mut self) -> Result<()> {
        if self.is_sorted() {
            return Ok(());
        }
        let mut positions =
            NameMap::<usize>::with_capacity_and_hasher(self.exports.len(), Default::default());
        for (position, export) in self.exports.iter().enumerate() {
            check_object_name(export.name())?;
            if positions.insert(export.path.clone(), position).is_some() {
                bail!(NameTaken, "the export `{}` is given twice", export.path);
            }
        }
        let mut roots = Vec::new();
        let mut inners = foldhash::HashMap::<usize, Vec<usize>>::default();
        for (position, export) in self.exports.iter().enumerate() {
            match export.outer().map(|outer| (outer, positions.get(&Caseless(outer)))) {
                Some((_, Some(&outer))) => inners.entry(outer).or_default().push(position),
                Some((outer, None)) if !outer.starts_with('/') => {
                    bail!(NotFound, "`{}` is inside `{outer}`, which is not an export", export.path)
                }
                _ => roots.push(position),
            }
        }
        let keys: Vec<_> =
            self.exports.iter().map(|export| (export.outer(), export.parts_of_name())).collect();
        let outers = |a: Option<&str>, b: Option<&str>| {
            compare_caseless(a.unwrap_or_default(), b.unwrap_or_default())
        };
        let last_first = |siblings: &mut Vec<usize>| {
            siblings.sort_by(|&a, &b| {
                outers(keys[b].0, keys[a].0).then(ObjectName::order_parts(keys[b].1, keys[a].1))
            })
        };
        last_first(&mut roots);
        let mut order = Vec::with_capacity(keys.len());
        while let Some(position) = roots.pop() {
            order.push(position);
            if let Some(mut inners) = inners.remove(&position) {
                last_first(&mut inners);
                roots.append(&mut inners);
            }
        }
        if !order.is_sorted() {
            let mut exports: Vec<_> =
                std::mem::take(&mut self.exports).into_iter().map(Some).collect();
            self.exports =
                order.into_iter().filter_map(|position| exports[position].take()).collect();
        }
        Ok(())
    }
}
