//! Moves files and assets, and updates the references to them, without the program's classes.

use super::edit::renamed;
use super::{Document, DocumentExport};
use crate::Encoding;
use crate::format::*;
use crate::identity::Identities;
use crate::mount::{FileKind, Mounts};
use crate::sources::{Source, ends_word, is_old_name};
use crate::state::packages;
use std::collections::BTreeSet;
use uobject_config::support::decode;
use uobject_core::support::{check_distinct_packages, check_new_package_name, check_object_name};
use uobject_core::{Error, Name, ObjectFlags, Result, Runtime, Value, bail, error};

impl Document {
    /// The package's file, with the history and the GUIDs that a load would give it.
    fn open(mounts: &Mounts, name: &Name) -> Result<Option<Self>> {
        let Some(bytes) = mounts.read_bytes(name)? else { return Ok(None) };
        let mut document = Self::from_bytes(&bytes).map_err(|error| error.in_file(&**name))?;
        super::require_no_conflict(&document.summary).map_err(|error| error.in_file(&**name))?;
        let stored = document.summary.history.clone();
        let (history, is_copy) = mounts.identify(name, &stored);
        let guids: foldhash::HashSet<_> =
            document.exports.iter().filter_map(|it| it.guid).collect();
        for export in document.exports.iter_mut().filter(|_| history.name != stored.name) {
            let own = |path: &Name| Some(split_path(path).0.into()).filter(|it| stored.claims(it));
            export.map_paths(&mut |path| renamed(path, &own(path)?, &history.name));
            export.guid =
                export.guid.map(|it| if is_copy { it.derived(&history.name) } else { it });
            for (_, value) in export.properties.iter_mut().filter(|_| is_copy) {
                value.walk_mut(&mut |part| match part {
                    Value::Guid(guid) if guids.contains(guid) => {
                        *guid = guid.derived(&history.name)
                    }
                    _ => {}
                });
            }
        }
        document.summary.history = History::clone(&history);
        Ok(Some(document))
    }

    fn store(mut self, mounts: &Mounts, name: &Name) -> Result<()> {
        mounts.note_written(name, self.history_mut());
        let tagged = self.to_tagged(self.is_compressed)?;
        mounts.write(
            name,
            if self.encoding == Encoding::Text { self.to_text().into_bytes() } else { tagged },
        )
    }

    /// Gives the instances' parts the names that their templates' parts have now, and says whether any differ.
    /// Once the templates' paths are rewritten, nothing else would tie them together.
    fn follow_parts(&mut self, ids: &Identities<'_>) -> Result<bool> {
        let present_name = |stored: &str| {
            let present = ids.resolve(stored)?.filter(|it| !it.contains('['));
            Ok::<_, Error>(
                present
                    .map(|it| Name::new(split_key(&it).1))
                    .filter(|it| *it != *plain(split_key(stored).1)),
            )
        };
        let (mut renames, mut removals) = (Vec::new(), Vec::new());
        let instances: foldhash::HashSet<_> =
            self.exports.iter().filter(|it| it.template.is_some()).map(|it| &*it.path).collect();
        for export in &self.exports {
            let Some(template) = export.template.as_ref().filter(|it| it.starts_with('/')) else {
                continue;
            };
            let is_part = export.outer().is_some_and(|it| instances.contains(it))
                && *plain(split_key(template).1) == *export.name();
            if is_part && let Some(name) = present_name(template)? {
                renames.push((
                    export.path.clone(),
                    Name::from(join_key(split_key(&export.path).0, &name)),
                ));
            }
            let key = self.summary.history.key_at(&export.path);
            for part in self.summary.history.given_up_in(&key) {
                removals.extend(
                    present_name(&format!("{template}.{part}"))?
                        .map(|it| (join_key(&export.path, &it), join_key(&key, &it))),
                );
            }
        }
        // Inner parts first, and by way of a free name, since two may have exchanged theirs.
        renames.reverse();
        let has_changed = !renames.is_empty();
        for (old, new) in renames.clone() {
            if self.export(&new).is_none() || renames.iter().any(|it| it.0 == new) {
                self.rename(&old, &format!("{new}~"))?;
            }
        }
        let waiting =
            self.exports.iter().rev().filter_map(|it| it.path.strip_suffix('~').map(Name::new));
        for new in waiting.filter(|new| renames.iter().any(|it| it.1 == *new)).collect::<Vec<_>>() {
            self.rename(&format!("{new}~"), &new)?;
        }
        removals.retain(|(path, key)| {
            self.export(path).is_none() && !self.summary.history.moves.contains_key(&Name::new(key))
        });
        let has_changed = has_changed || !removals.is_empty();
        removals
            .into_iter()
            .for_each(|(_, key)| _ = self.history_mut().moves.insert(key.into(), None));
        Ok(has_changed)
    }

    fn stored_path(&self, export: &str) -> Name {
        path_in(&self.summary.history.name, &self.summary.history.key_at(export)).into()
    }

    /// Checks that an export can go to `path`.
    fn require_room(&self, path: &str) -> Result<()> {
        let (outer, name) = split_key(path);
        check_object_name(name)?;
        if !outer.is_empty() && self.export(outer).is_none() {
            bail!(NotFound, "there is no object `{outer}` to move it into");
        }
        self.export(path).map_or(Ok(()), |_| {
            bail!(NameTaken, "`{}` exists already", plain(&self.stored_path(path)))
        })
    }

    /// Checks that the `inside` exports refer to none of the `outside` ones that is private.
    fn require_public(&self, inside: &[DocumentExport], outside: &[DocumentExport]) -> Result<()> {
        let outside: foldhash::HashMap<_, _> =
            outside.iter().map(|it| (it.path.clone(), it.flags)).collect();
        let is_private = |path: &Name| {
            let mut flags = key_and_outers(path).map_while(|it| outside.get(&it.0));
            let owner = flags.find(|it| {
                it.contains(ObjectFlags::PUBLIC) || !it.contains(ObjectFlags::DEFAULT_SUBOBJECT)
            });
            owner.is_some_and(|flags| !flags.contains(ObjectFlags::PUBLIC))
        };
        for export in inside {
            let mut targets =
                export.targets(&self.schema).into_iter().skip(export.outer().iter().len());
            if let Some(private) = targets.find(is_private) {
                bail!(
                    Unsavable,
                    "`{}` refers to `{private}`, which is not `PUBLIC`, and would be in another package",
                    export.path
                );
            }
        }
        Ok(())
    }

    fn move_tree(&mut self, old: &str, to: &mut Self, new: &str) -> Result<()> {
        let (mut tree, target) = (self.take_tree(old), to.stored_path(new));
        self.require_public(&tree, &self.exports)
            .and_then(|()| self.require_public(&self.exports, &tree))?;
        for export in &mut tree {
            export.path = renamed(&export.path, old, new).expect("it is in the tree");
            let outside = |path: &Name| self.export(path).map(|it| self.stored_path(&it.path));
            export.map_paths(&mut |path| renamed(path, old, new).or_else(|| outside(path)));
            to.adopt(export, &self.schema);
        }
        let moved = |path: &Name| Some(path_in(&target, &renamed(path, old, "")?).into());
        self.exports.iter_mut().for_each(|export| export.map_paths(&mut |path| moved(path)));
        let history = self.history_mut();
        history.moves.insert(history.key_at(old), Some(target));
        to.sort()
    }
}

fn require_free(mounts: &Mounts, name: &Name, others: &[Name]) -> Result<()> {
    check_new_package_name(name)?;
    others.iter().try_for_each(|other| check_distinct_packages(name, other))?;
    mounts.history(name).map_or(Ok(()), |_| bail!(NameTaken, "the package `{name}` exists already"))
}

fn move_object(mounts: &Mounts, old: &str, new: &str) -> Result<Name> {
    let ((package, old), open) =
        (split_path(old), |name: &str| Document::open(mounts, &name.into()));
    let mut from = open(package)?.ok_or_else(|| mounts.not_found(package))?;
    let (destination, new) = match split_path(new) {
        (name, _) if !new.starts_with('/') => (package, join_key(split_key(&old).0, name)),
        (destination, key) if key.is_empty() => (destination, split_key(&old).1.into()),
        whole => whole,
    };
    let known = || from.exports.iter().take(10_000).map(|it| &it.path);
    let export = from.export(&old).ok_or_else(|| {
        error!(NotFound, "`{package}` holds no object `{old}`").suggest(&old, known())
    })?;
    let is_default_object = from.summary.definitions.contains_key(export.class())
        && export.name().starts_with("Default__");
    if export.flags.contains(ObjectFlags::DEFAULT_SUBOBJECT) || is_default_object {
        bail!(InvalidOperation, "`{old}` is found by its name, and cannot be renamed or moved");
    }
    if destination.eq_ignore_ascii_case(package) {
        if renamed(&new, &old, "").is_some_and(|below| !below.is_empty()) {
            bail!(InvalidOperation, "`{old}` would be inside itself");
        }
        (!old.eq_ignore_ascii_case(&new)).then(|| from.require_room(&new)).transpose()?;
        from.rename(&old, &new)?;
    } else {
        let empty = || {
            let mut empty = Document { encoding: from.encoding, ..Document::default() };
            empty.summary.history.name = mounts.free_name(&destination.into(), &History::default());
            require_free(mounts, &destination.into(), &mounts.list_with_sources("")?)
                .map(|()| empty)
        };
        let mut to = open(destination)?.map_or_else(empty, Ok)?;
        to.require_room(&new)?;
        from.move_tree(&old, &mut to, &new)?;
        // The one that gains the object comes first, so that a failure on the way loses nothing.
        to.store(mounts, &destination.into())?;
    }
    from.store(mounts, &package.into()).map(|()| path_in(destination, &new).into())
}

enum File {
    Package(Box<Document>),
    Source(Vec<u8>),
}

/// The later generations of a source's name that packages use. It had those while a file that is deleted now had the first.
fn unclaimed_generations(mounts: &Mounts, source: &Name) -> Result<BTreeSet<Name>> {
    let files = mounts.list("")?.into_iter().filter_map(|it| mounts.read_tables(&it).ok());
    let names = files.flat_map(|it| it.names).map(|it| Name::new(split_path(&it).0));
    let mut all: BTreeSet<_> =
        names.filter(|it| it.contains('[') && *source == *plain(it)).collect();
    all.retain(|it| mounts.find_file(it, &mut false).is_none());
    Ok(all)
}

/// The file as it is to be under its new name. An asset that is named after its package follows.
fn moved_file(mounts: &Mounts, old: &Name, new: &Name) -> Result<File> {
    let Some(mut document) = Document::open(mounts, old)? else {
        let unreal = || {
            error!(
                Unsupported,
                "`{old}` is a file of Unreal's: move it there, or add a package redirect"
            )
        };
        let (source, history) =
            mounts.read_source(old)?.zip(mounts.identity_of(old)).ok_or_else(unreal)?;
        let mut history = History::clone(&history);
        history.former_names.extend(unclaimed_generations(mounts, old)?);
        history.rename(mounts.free_name(new, &history));
        return source.with_history(&history).map(File::Source);
    };
    let name = mounts.free_name(new, &document.summary.history);
    document.history_mut().rename(name);
    let [old, new] = [old, new].map(|name| name.rsplit('/').next().unwrap_or_default());
    if document.export(old).is_some() && document.export(new).is_none() {
        document.rename(old, new)?;
    }
    Ok(File::Package(document.into()))
}

/// Renames or moves an object, a package or a folder in the mounted files, and gives each old path
/// with its new one. Nothing is written unless all can be moved.
pub fn move_content(rt: &mut Runtime, old: &str, new: &str) -> Result<Vec<(Name, Name)>> {
    let moves = move_files(&mut packages(rt).mounts, old, new)?;
    // A path in a source means whatever has that name, so it must follow before the name is used again.
    let mounts = packages(rt).mounts.clone();
    for (name, ..) in mounts.packages_under("")?.iter().filter(|it| it.2 == FileKind::Source) {
        fix_source(rt, &mounts, name).err().inspect(|it| uobject_core::warn!("{it}"));
    }
    Ok(moves)
}

fn move_files(mounts: &mut Mounts, old: &str, new: &str) -> Result<Vec<(Name, Name)>> {
    if old.contains('.') {
        return move_object(mounts, old, new).map(|new| vec![(old.into(), new)]);
    }
    let (folder, leaf) = old.trim_end_matches('/').rsplit_once('/').unwrap_or_default();
    let new = match new {
        _ if !new.starts_with('/') => format!("{folder}/{}", new.trim_end_matches('/')),
        _ if new.ends_with('/') && !old.ends_with('/') => format!("{new}{leaf}"),
        _ => new.trim_end_matches('/').into(),
    };
    let mut moves = vec![(Name::new(old), Name::new(&new))];
    if mounts.history(old).is_none() {
        let start = old.trim_end_matches('/').len();
        let moved = |it: Name| (it.clone(), format!("{new}{}", &it[start..]).into());
        moves = mounts.list_with_sources(old)?.into_iter().map(moved).collect();
    }
    if moves.is_empty() {
        return Err(mounts.not_found(old.trim_end_matches('/')));
    }
    let others = if new.is_ascii() { Vec::new() } else { mounts.list_with_sources("")? };
    let prepare = |(old, new): &(Name, Name)| {
        mounts.read_bytes(new).and_then(|_| require_free(mounts, new, &others))?;
        moved_file(mounts, old, new)
    };
    for (file, (old, new)) in
        moves.iter().map(prepare).collect::<Result<Vec<_>>>()?.into_iter().zip(&moves)
    {
        match file {
            File::Package(document) => {
                document.store(mounts, new).and_then(|()| mounts.remove(old))?
            }
            File::Source(bytes) => {
                mounts
                    .write_source(new, Some(bytes))
                    .and_then(|()| mounts.write_source(old, None))?;
                mounts.note_written(new, &mounts.history(new).unwrap_or_default());
            }
        }
    }

    Ok(moves)
}

/// A text with each path in it as it is today, or `None` if none has changed. Names that are old on purpose stay.
pub fn with_present_paths(rt: &Runtime, bytes: &[u8]) -> Result<Option<Vec<u8>>> {
    let (ids, decoded, mut new) = (Identities::new(rt)?, decode(bytes)?, String::new());
    for line in decoded.text.split_inclusive('\n') {
        for piece in line.split_inclusive(ends_word) {
            let offset = piece.as_ptr().addr() - line.as_ptr().addr();
            let word = piece.trim_end_matches(|it| ends_word(it) || it == '.');
            let is_path =
                word.starts_with('/') && !word.starts_with("//") && !is_old_name(line, offset);
            let present = is_path.then(|| ids.resolve_written(word)).transpose()?.flatten();
            new += present
                .as_deref()
                .filter(|it| !it.contains('[') && !it.eq_ignore_ascii_case(word))
                .unwrap_or(word);
            new += &piece[word.len()..];
        }
    }
    Ok((new != decoded.text).then(|| decoded.encode(&new)))
}

/// The source with its history spelt out, if that depends on other files.
fn with_own_history(mounts: &Mounts, name: &Name, source: &Source) -> Result<Option<Vec<u8>>> {
    let own = mounts.identity_of(name).filter(|it| it.name != *name || !it.former_names.is_empty());
    own.filter(|it| it.name != source.history().name).map(|it| source.with_history(&it)).transpose()
}

fn fix_source(rt: &Runtime, mounts: &Mounts, name: &Name) -> Result<bool> {
    let Some(source) = mounts.read_source(name)? else { return Ok(false) };
    let fixed = with_present_paths(rt, &source.bytes).map_err(|it| it.in_file(&source.file))?;
    fixed.map_or(Ok(false), |it| mounts.write_source(name, Some(it)).map(|()| true))
}

fn fix_package(rt: &Runtime, ids: &Identities<'_>, mounts: &Mounts, name: &Name) -> Result<bool> {
    let Some(mut document) = Document::open(mounts, name)? else {
        return fix_source(rt, mounts, name);
    };
    let recorded = mounts.history(name).unwrap_or_default().name;
    let mut has_changed = !recorded.is_empty() && recorded != document.summary.history.name;
    has_changed |= document.follow_parts(ids)?;
    let mut failure = None;
    for export in &mut document.exports {
        export.map_paths(&mut |path| {
            let present = path.starts_with('/').then(|| ids.resolve(path))?;
            let present = present.map_err(|error| failure = Some(error)).ok()??;
            Some(ids.to_stored(&present)).filter(|new| new != path).inspect(|_| has_changed = true)
        });
    }
    for key in document.schema.classes.keys().cloned().collect::<Vec<_>>() {
        let path =
            Some(unsuffixed(&key)).filter(|it| !document.summary.definitions.contains_key(*it));
        if let Some(new) = path
            .and_then(|it| Some(ids.stored_class(&ids.follow_class(it)?)).filter(|new| new != it))
        {
            let (new, class) =
                (document.schema.free_class_key(&new), document.schema.classes.remove(&key));
            document.schema.classes.extend(class.map(|class| (new.clone(), class)));
            document
                .exports
                .iter_mut()
                .filter(|it| it.class_key == key)
                .for_each(|it| it.class_key = new.clone());
            has_changed = true;
        }
    }
    failure.map_or(Ok(()), Err)?;
    if has_changed { document.store(mounts, name).map(|()| true) } else { Ok(false) }
}

/// A mounted package's file as it is, even if a merge has left conflicts in it.
pub fn read_document(rt: &mut Runtime, package: &str) -> Result<Option<Document>> {
    packages(rt).mounts.read_bytes(package)?.map(|it| Document::from_bytes(&it)).transpose()
}

/// Replaces a mounted package's file.
pub fn write_document(rt: &mut Runtime, package: &str, document: Document) -> Result<()> {
    document.store(&packages(rt).mounts, &package.into())
}

/// Has a package be kept in this file, wherever that is.
pub fn mount_file(rt: &mut Runtime, package: &str, file: &std::path::Path) {
    rt.set_loader(crate::load::PackageLoader);
    packages(rt).mounts.add_file(package, file);
}

/// A package's file as it is shipped: binary, and under the name that it has now.
pub fn bytes_to_ship(rt: &Runtime, package: &Name) -> Result<Option<(String, Vec<u8>)>> {
    let Some(crate::state::Packages { mounts, .. }) = rt.plugin() else { return Ok(None) };
    let Some((file, kind)) = mounts.locate(package)? else { return Ok(None) };
    let (name, bytes) = (format!("{}/{}", file.point(), file.name()), file.read(LARGEST_FILE)?);
    match kind {
        FileKind::Package => {}
        FileKind::Foreign => return Ok(Some((name, bytes))),
        // The archive may lack the files that its name depends on.
        FileKind::Source => {
            let source = Source { file: file.origin(), bytes };
            return Ok(Some((
                name,
                with_own_history(mounts, package, &source)?.unwrap_or(source.bytes),
            )));
        }
    }
    let tables = PackageFile::read_tables(&bytes[..], &file.origin())?;
    let stored = &tables.summary.history;
    let is_in_place =
        stored.name.is_empty() || mounts.identify(package, stored).0.name == stored.name;
    if tables.encoding == Encoding::Unversioned
        || tables.encoding == Encoding::Tagged && is_in_place
    {
        return Ok(Some((name, bytes)));
    }
    Document::open(mounts, package)?
        .map(|it| Ok((name, it.to_tagged(it.is_compressed)?)))
        .transpose()
}

/// Rewrites the mounted files that refer to something by a former path. Gives those that changed,
/// and what kept others from being read. Each keeps its own history, for the save games that need it.
pub fn fix_redirects(rt: &mut Runtime) -> Result<(Vec<Name>, Vec<Error>)> {
    let mounts = packages(rt).mounts.clone();
    let (mut changed, mut problems, mut all) =
        (Vec::new(), Vec::new(), mounts.list_with_sources("")?);
    // A file that was moved by hand records its new name first, so that the others can use that.
    for name in &all {
        if let Ok(Some(source)) = mounts.read_source(name)
            && let Ok(Some(bytes)) = with_own_history(&mounts, name, &source)
        {
            mounts.write_source(name, Some(bytes)).map(|()| changed.push(name.clone()))?;
            mounts.note_written(name, &mounts.history(name).unwrap_or_default());
        }
        let is_moved = mounts
            .history(name)
            .is_some_and(|it| mounts.identify(name, &it).0.recorded_as.is_some());
        if is_moved && let Ok(Some(document)) = Document::open(&mounts, name) {
            document.store(&mounts, name).map(|()| changed.push(name.clone()))?;
        }
    }
    let ids = Identities::new(rt)?;
    for name in all.drain(..) {
        match fix_package(rt, &ids, &mounts, &name) {
            Ok(has_changed) => changed.extend(has_changed.then_some(name)),
            Err(problem) => problems.push(problem),
        }
    }
    changed.sort();
    changed.dedup();
    Ok((changed, problems))
}
