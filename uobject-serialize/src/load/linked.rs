//! One package's part in a load: its file in today's names, and the objects that stand for its entries.

use super::gather::Request;
use crate::codec::{Codecs, UNDECLARED, schema_hash, versions_of};
use crate::format::{
    Definition, Export, PackageFile, Ref, Resolve, Schema, TreeReader, unsuffixed,
};
use crate::identity::Identities;
use crate::identity::tombstones::{self, Tombstones};
use crate::state::{PackageState, packages, set_state, state};
use std::sync::Arc;
use uobject_config::support::{Redirected, Redirects};
use uobject_core::extension::{ObjectName, ObjectView};
use uobject_core::reflect::{ReferenceKind, ValueRef};
use uobject_core::views::LinkerView;
use uobject_core::{
    ClassFlags, ClassId, Name, Obj, ObjectFlags, PropertyFlags, Result, Runtime, Value, bail, error,
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// Objects that are in memory stay as they are.
    Load,
    /// They are constructed anew in their slots.
    Reload,
    /// They take the file's values on top of their own: a save game.
    Overlay,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Status {
    Unwanted,
    Wanted,
    /// Has its object, which is to get the export's data.
    Fresh,
    Reused,
}

pub(super) struct LinkedClass {
    pub(super) path: Name,
    /// Known once the class exists.
    pub(super) id: Option<ClassId>,
    pub(super) is_unversioned: bool,
    /// Whether the numbered names in the file are the class's own.
    pub(super) keeps_name: bool,
}

pub(super) struct Linked {
    pub(super) file: Arc<PackageFile>,
    pub(super) package: Obj,
    pub(super) mode: Mode,
    pub(super) state: PackageState,
    /// Those of the config, and what else has become of its classes.
    pub(super) redirects: Redirects,
    /// The soft references that are no longer as the file has them.
    pub(super) soft_paths: foldhash::HashMap<Name, Name>,
    /// Its file is a copy of another, whose objects keep their GUIDs.
    pub(super) is_copy: bool,
    pub(super) status: Vec<Status>,
    pub(super) objects: Vec<Option<Obj>>,
    /// `None` if its package was removed.
    pub(super) import_paths: Vec<Option<Name>>,
    pub(super) imports: Vec<Option<Obj>>,
    is_import_wanted: Vec<bool>,
    /// Why some of the packages that it needs count as missing.
    pub(super) unreadable: Vec<uobject_core::Error>,
    /// The paths of a save game's exports whose package is missing, so that references to them are kept.
    pub(super) left_out: foldhash::HashMap<u32, Name>,
    pub(super) classes: Vec<LinkedClass>,
    /// The file's own, with members and variants under today's names.
    pub(super) schema: Arc<Schema>,
    /// For an unversioned file, what the code says its classes are.
    pub(super) unversioned_schema: Arc<Schema>,
}

/// The exports that have tombstones, each with its object if that lives on.
type Gone = foldhash::HashMap<usize, Option<Obj>>;

/// The path that a stored class has today.
pub(crate) fn present_class(
    rt: &Runtime,
    file: &PackageFile,
    redirects: &Redirects,
    stored: &str,
) -> Result<Name> {
    let path = redirects.path(Redirected::Class, stored)?;
    if file.foreign.is_none() {
        return Ok(path);
    }
    let path = crate::foreign::forwarded(rt, &path);
    Ok(crate::foreign::class_for_foreign(rt, &path).map_or(path, |class| rt[class].path().clone()))
}

fn redirect_schema(schema: &Schema, redirects: &Redirects) -> Result<Schema> {
    let mut schema = schema.clone();
    for (key, definition) in schema.types.iter_mut().filter(|_| !redirects.is_empty()) {
        let kind = if matches!(definition, Definition::Struct { .. }) {
            Redirected::Struct
        } else {
            Redirected::Enum
        };
        let owners = [unsuffixed(key).into(), redirects.path(kind, unsuffixed(key))?];
        if let Definition::Enum(variants) = definition {
            variants.iter_mut().try_for_each(|variant| {
                redirects.value(kind, &owners, &variant.0).map(|name| variant.0 = name)
            })?;
        }
        for member in definition.member_lists_mut().into_iter().flatten() {
            member.0 = redirects.property(&owners, &member.0)?;
        }
    }
    Ok(schema)
}

/// Describes the code's classes as the saver did, and checks that they come out the same.
pub(crate) fn rebuild_schema(rt: &Runtime, file: &PackageFile) -> Result<Schema> {
    let mut codecs = Codecs::default();
    let required = if file.summary.save_game.is_empty() {
        PropertyFlags::empty()
    } else {
        PropertyFlags::SAVE_GAME
    };
    for (key, hash) in &file.hashes {
        let describe: Box<dyn Fn(&mut Codecs)> = match key.strip_suffix(UNDECLARED) {
            Some(path) => {
                let class = &rt[rt.find_class(path)?];
                Box::new(move |codecs| {
                    _ = codecs.declare_class(key.clone(), class, versions_of(rt, class), required)
                })
            }
            None => rt
                .find_type(key)
                .map(|ty| Box::new(move |codecs: &mut Codecs| _ = codecs.of(&ty)))?,
        };
        if schema_hash(&describe) != *hash {
            bail!(
                Unsupported,
                "`{}` has changed since this unversioned package was written: save it again from a tagged one",
                unsuffixed(key)
            );
        }
        describe(&mut codecs);
    }
    Ok(codecs.schema)
}

impl Linked {
    pub(super) fn new(rt: &mut Runtime, request: Request, redirects: &Redirects) -> Result<Self> {
        let origin = request.file.origin.clone();
        Self::prepare(rt, request, redirects).map_err(|error| error.in_file(origin))
    }

    fn prepare(
        rt: &mut Runtime,
        Request { name, file, mode, only, is_from_mount, keep }: Request,
        redirects: &Redirects,
    ) -> Result<Self> {
        match (mode == Mode::Overlay, file.summary.save_game.is_empty()) {
            (true, true) => bail!(Unsupported, "the file is a package, not a save game"),
            (false, false) => {
                bail!(Unsupported, "the file is a save game: restore it with `load_game`")
            }
            _ => {}
        }
        crate::document::require_no_conflict(&file.summary)?;
        crate::described::require_no_migration(rt, &file)?;
        let package = match mode {
            Mode::Overlay => rt.transient_package().erase(),
            _ => LinkerView(rt).package(&name)?,
        };
        let old = state(rt, package).cloned();
        let redirects = &super::redirects_for(rt, &file, &name, redirects)?;
        let same = old.as_ref().filter(|old| mode == Mode::Load && !old.file_name.is_empty());
        let file_name = same.map_or(name, |old| old.file_name.clone());
        let stored = &file.summary.history;
        let (history, mut is_copy) = packages(rt).mounts.identify(&file_name, stored);
        let original = rt.find_package(&crate::format::plain(&stored.name));
        is_copy |=
            !history.claims(&stored.name) && original.is_some_and(|it| it.erase() != package);
        let class = |class: &crate::format::FileClass| {
            let path = present_class(rt, &file, redirects, unsuffixed(&class.key))?;
            let is_unversioned = class.key.ends_with(UNDECLARED);
            Ok(LinkedClass { path, id: None, is_unversioned, keeps_name: false })
        };
        let mut linked = Self {
            package,
            mode,
            state: PackageState {
                encoding: file.encoding,
                is_compressed: file.is_compressed,
                collectable: Arc::default(),
                is_partial: only.is_some(),
                is_foreign: file.foreign.as_ref().is_some_and(|foreign| !foreign.is_converted),
                file_name,
                history: same.map_or(history, |old| old.history.clone()),
                checksum: same.map_or(is_from_mount.then_some(file.checksum), |old| old.checksum),
                source: (!is_from_mount
                    || old.as_ref().is_some_and(|old| old.source.is_some() && mode == Mode::Load))
                .then(|| file.clone()),
                ..old.clone().unwrap_or_default()
            },
            status: vec![Status::Wanted; file.exports.len()],
            objects: vec![None; file.exports.len()],
            redirects: redirects.clone(),
            soft_paths: Default::default(),
            is_copy,
            import_paths: Vec::new(),
            unreadable: Vec::new(),
            left_out: Default::default(),
            imports: vec![None; file.imports.len()],
            is_import_wanted: vec![true; file.imports.len()],
            classes: file.classes.iter().map(class).collect::<Result<_>>()?,
            schema: Arc::new(redirect_schema(&file.schema, redirects)?),
            unversioned_schema: Arc::new(rebuild_schema(rt, &file)?),
            file,
        };
        if mode != Mode::Overlay {
            if old.is_none() || mode == Mode::Reload {
                rt.view_mut(package).write(0, ValueRef::new(&linked.file.summary.metadata));
            }
            // Hooks that ask for the package during the load get what there is of it.
            set_state(rt, package, PackageState { is_partial: false, ..linked.state.clone() });
        }
        linked.resolve_import_paths(rt)?;
        linked.resolve_soft_paths(rt)?;
        linked.resolve_classes(rt, None);
        linked.reserve_former_numbers(rt);
        if mode == Mode::Load {
            let tombstones = linked.tombstones(rt);
            linked.reuse_what_is_in_memory(rt, &tombstones);
            if let Some(keep) = keep {
                for (object, status) in linked.objects.iter_mut().zip(&mut linked.status) {
                    if object.take_if(|it| !keep.contains(it.slot())).is_some() {
                        *status = Status::Wanted;
                    }
                }
            } else if old.is_some() || only.is_some() || !tombstones.is_empty() {
                linked.want_only_what_is_needed(only.as_deref(), &tombstones)?;
            }
        }
        Ok(linked)
    }

    /// Follows the redirectors that the load has come across.
    pub(super) fn follow_forwards(&mut self, rt: &Runtime) -> Result<()> {
        self.import_paths
            .iter_mut()
            .flatten()
            .for_each(|path| *path = crate::foreign::forwarded(rt, path));
        for (class, stored) in
            self.classes.iter_mut().zip(&self.file.classes).filter(|_| self.file.foreign.is_some())
        {
            class.path = present_class(rt, &self.file, &self.redirects, unsuffixed(&stored.key))?;
        }
        Ok(())
    }

    /// Whether the export is the default object of its class, which is a stand-in.
    pub(super) fn is_stand_in_default(&self, rt: &Runtime, export: &Export) -> bool {
        let class = self.classes[export.class as usize].id.map(|class| &rt[class]);
        let stand_in = class.filter(|class| class.flags().contains(ClassFlags::STAND_IN));
        let named = || self.find_inner(rt, self.package, export);
        export.flags.contains(ObjectFlags::CLASS_DEFAULT)
            && stand_in.is_some_and(|it| named() == Some(it.default_object()))
    }

    /// Looks up the file's classes, or `only` the one with that path.
    pub(super) fn resolve_classes(&mut self, rt: &mut Runtime, only: Option<&Name>) {
        let all = self.classes.iter_mut().zip(&self.file.classes);
        for (class, stored) in all.filter(|it| only.is_none_or(|only| it.0.path == *only)) {
            class.id = rt.find_class(&class.path).ok().filter(|_| class.path.starts_with('/'));
            class.keeps_name =
                class.id.is_some_and(|id| rt[id].name().as_str() == stored.leaf.as_str());
            // Hooks may create objects before the file's have taken their names.
            if let Some((id, number)) =
                class.id.zip(stored.largest_number).filter(|_| class.keeps_name)
            {
                LinkerView(rt).reserve_numbers(id, number);
            }
        }
    }

    /// The object that an entry stands for, if it has one yet.
    #[inline]
    pub(super) fn object(&self, target: Ref) -> Option<Obj> {
        match target {
            Ref::None => None,
            Ref::Package => Some(self.package),
            Ref::Export(index) => self.objects[index as usize],
            Ref::Import(index) => self.imports[index as usize],
        }
    }

    /// As [`object`](Self::object), for a reference as it is stored.
    #[inline(always)]
    pub(super) fn object_numbered(&self, number: u32) -> Option<Obj> {
        let table = if number.is_multiple_of(2) { &self.objects } else { &self.imports };
        let found = table.get((number as usize / 2).wrapping_sub(1));
        found.map_or((number == 1).then_some(self.package), |&found| found)
    }

    pub(super) fn resolve_imports(&mut self, rt: &Runtime) {
        for (import, path) in self.imports.iter_mut().zip(&self.import_paths) {
            *import = import
                .filter(|&found| rt.is_valid(found))
                .or_else(|| super::find(rt, unsuffixed(path.as_ref()?)));
        }
    }

    pub(super) fn wanted_imports(&self) -> impl Iterator<Item = &Name> {
        self.import_paths
            .iter()
            .zip(&self.is_import_wanted)
            .filter(|(_, is_wanted)| **is_wanted)
            .filter_map(|(path, _)| path.as_ref())
    }

    fn find_inner(&self, rt: &Runtime, outer: Obj, export: &Export) -> Option<Obj> {
        rt.view(outer).find_inner(self.file.name_of(export)).map(ObjectView::handle)
    }

    /// For each export that has a tombstone, the object if it lives on elsewhere.
    fn tombstones(&self, rt: &Runtime) -> Gone {
        if !Tombstones::all(rt).any(|it| it.2.saved_in == self.state.file_name) {
            return Gone::default();
        }
        let ids = Identities::in_memory(rt);
        let own = (&*self.file, &ids.of_package(rt.view(self.package)));
        let tombstone = |index| {
            let (header, key) = ids.key_of_export(own, index)?;
            let object = tombstones::at(rt, &header.file_name, &key)?.object;
            Some((index, Some(object).filter(|&object| rt.is_valid(object))))
        };
        (0..self.status.len()).filter_map(tombstone).collect()
    }

    fn reuse_what_is_in_memory(&mut self, rt: &Runtime, tombstones: &Gone) {
        self.resolve_imports(rt);
        let is_empty = rt.view(self.package).inners().next().is_none();
        if is_empty
            && tombstones.is_empty()
            && self.file.exports.iter().all(|it| !matches!(it.outer, Ref::Import(_)))
        {
            return;
        }
        for (index, export) in self.file.exports.iter().enumerate() {
            let named = || self.find_inner(rt, self.object(export.outer)?, export);
            let found = tombstones.get(&index).copied().unwrap_or_else(named);
            if found.is_some_and(|it| !(self.state.has_stale_defaults && rt.view(it).is_template()))
            {
                (self.objects[index], self.status[index]) = (found, Status::Reused);
            }
        }
    }

    /// Whether the program has destroyed each export, or one that it is inside.
    fn destroyed(&self, tombstones: &Gone) -> Vec<bool> {
        let mut destroyed = Vec::<bool>::new();
        for (index, export) in self.file.exports.iter().enumerate() {
            let is_inside_one =
                matches!(export.outer, Ref::Export(outer) if destroyed[outer as usize]);
            destroyed.push(
                self.status[index] != Status::Reused
                    && (is_inside_one || tombstones.contains_key(&index)),
            );
        }
        destroyed
    }

    /// Narrows the load to one export, or to the roots that are not in memory, with all that they refer to.
    fn want_only_what_is_needed(&mut self, only: Option<&str>, tombstones: &Gone) -> Result<()> {
        let (file, destroyed) = (self.file.clone(), self.destroyed(tombstones));
        let is_root = |&index: &usize| match only {
            Some(only) => {
                only.rsplit('.')
                    .next()
                    .is_some_and(|name| file.name_of(&file.exports[index]).to_name() == name)
                    && file.key_of(index).eq_ignore_ascii_case(only)
            }
            None => {
                file.exports[index].flags.intersects(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE)
            }
        };
        let is_class = |&index: &usize| self.defined_class(&file.exports[index]).is_some();
        let mut next: Vec<_> = (0..file.exports.len())
            .filter(|index| is_root(index) || is_class(index))
            .map(|index| Ref::Export(index as u32))
            .collect();
        // References to these are inherited, and so not among those that are stored.
        let mut implied_inners = foldhash::HashMap::<Ref, Vec<Ref>>::default();
        for (index, export) in file.exports.iter().enumerate().filter(|(_, export)| {
            export.flags.contains(ObjectFlags::DEFAULT_SUBOBJECT)
                || export.template != Ref::None && matches!(export.outer, Ref::Export(_))
        }) {
            implied_inners.entry(export.outer).or_default().push(Ref::Export(index as u32));
        }
        self.status
            .iter_mut()
            .filter(|status| **status == Status::Wanted)
            .for_each(|status| *status = Status::Unwanted);
        self.is_import_wanted.fill(false);
        while let Some(target) = next.pop() {
            match target {
                Ref::Import(index) => self.is_import_wanted[index as usize] = true,
                Ref::Export(index)
                    if self.status[index as usize] == Status::Unwanted
                        && !destroyed[index as usize] =>
                {
                    let export = &file.exports[index as usize];
                    self.status[index as usize] = Status::Wanted;
                    next.extend(
                        [export.outer, export.template]
                            .into_iter()
                            .chain(implied_inners.remove(&target).unwrap_or_default()),
                    );
                    let (schema, is_unversioned) = self.schema_of(export);
                    let properties =
                        &schema.class(&file.classes[export.class as usize].key)?.properties;
                    TreeReader { file: &file, schema, is_unversioned, resolver: &mut next }
                        .members(properties, &mut file.data_of(export), 0)?;
                }
                _ => {}
            }
        }
        if let Some(only) = only.filter(|_| !(0..file.exports.len()).any(|index| is_root(&index))) {
            let known = (0..file.exports.len().min(10_000)).map(|index| file.key_of(index));
            return Err(error!(NotFound, "the package has no export `{only}`").suggest(only, known));
        }
        Ok(())
    }

    pub(super) fn schema_of(&self, export: &Export) -> (&Arc<Schema>, bool) {
        let is_unversioned = self.classes[export.class as usize].is_unversioned;
        (if is_unversioned { &self.unversioned_schema } else { &self.schema }, is_unversioned)
    }

    /// The key and text of a class's definition, if the export is that class's default object.
    pub(super) fn defined_class(&self, export: &Export) -> Option<(&String, &String)> {
        let class = &self.file.classes[export.class as usize];
        let definition = self.file.summary.definitions.get_key_value(unsuffixed(&class.key))?;
        matches!(self.file.name_of(export), ObjectName::Given(name) if name.strip_prefix("Default__") == Some(&class.leaf)).then_some(definition)
    }
}

impl Resolve for &mut Vec<Ref> {
    fn object(&mut self, target: Ref) -> Result<Value> {
        self.push(target);
        Ok(Value::Object(None))
    }
}

/// Resolves references to objects, and leaves the path of an import that is missing.
pub(super) struct Objects<'a>(pub(super) &'a Linked);

impl Resolve for Objects<'_> {
    fn object(&mut self, target: Ref) -> Result<Value> {
        Ok(match (self.0.object(target), target) {
            (None, Ref::Import(index)) => self.0.import_paths[index as usize]
                .clone()
                .map_or(Value::Object(None), Value::SoftPath),
            (None, Ref::Export(index)) if let Some(path) = self.0.left_out.get(&index) => {
                Value::SoftPath(path.clone())
            }
            (found, _) => Value::Object(found),
        })
    }

    fn path(&mut self, kind: Option<ReferenceKind>, path: &Name) -> Result<Name> {
        match kind {
            None => self.0.redirects.path(Redirected::Struct, unsuffixed(path)),
            Some(ReferenceKind::Class) => match self.0.redirects.path(Redirected::Class, path)? {
                same if same == *path && !self.0.soft_path(path).is_empty() => {
                    Ok(self.0.soft_path(path).clone())
                }
                redirected => Ok(redirected),
            },
            Some(_) => Ok(self.0.soft_path(path).clone()),
        }
    }
}
