//! Takes some of a save game's exports out, as a file of their own.

use super::Document;
use crate::format::{PackageFile, Summary};
use uobject_core::{Name, Result, Value};

impl Document {
    /// The tagged file of the exports at these positions. `outside` is given the position of each
    /// other export that they refer to, and says which path stands for it.
    pub(crate) fn subset(
        file: &PackageFile,
        positions: &[usize],
        summary: Summary,
        mut outside: impl FnMut(usize) -> Name,
    ) -> Result<Vec<u8>> {
        let mut document = Self { summary, ..Self::from_file(file)? };
        let paths = document.exports.iter().map(|it| it.path.clone());
        let mut others: foldhash::HashMap<Name, (usize, Option<Name>)> =
            paths.enumerate().map(|(position, path)| (path, (position, None))).collect();
        document.exports = positions.iter().map(|&it| document.exports[it].clone()).collect();
        document.exports.iter().for_each(|it| _ = others.remove(&it.path));
        for export in &mut document.exports {
            // A soft reference may be spelt like an export's path, and stays as it is.
            let targets: foldhash::HashSet<_> =
                export.targets(&document.schema).into_iter().collect();
            let mut replace = |path: &mut Name| {
                if let Some((position, new)) =
                    others.get_mut(path).filter(|_| targets.contains(path))
                {
                    *path = new.get_or_insert_with(|| outside(*position)).clone();
                }
            };
            export.template.iter_mut().for_each(&mut replace);
            for (_, value) in &mut export.properties {
                value.walk_mut(&mut |part| {
                    if let Value::SoftPath(path) = part {
                        replace(path);
                    }
                });
            }
        }
        document.to_tagged(true)
    }
}
