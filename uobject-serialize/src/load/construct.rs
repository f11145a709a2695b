//! Gives each export its object, once its outer, class and template are ready.

use super::linked::{Linked, Mode, Status};
use super::linker::{Linker, Node};
use crate::format::{Export, Ref};
use crate::kept::{self, UnknownObject, keep_detail};
use uobject_config::internal::Redirected;
use uobject_core::internal::{NewName, ObjectName, Slot};
use uobject_core::{ClassId, Name, Obj, ObjectFlags, Result, Runtime, Value, bail, error};

enum Template {
    Usual,
    Found(Slot),
    Missing(Name),
    NotYet,
}

impl Linker {
    /// False if the export has to wait for another round.
    #[inline]
    pub(super) fn construct(&mut self, rt: &mut Runtime, node: Node) -> Result<bool> {
        let linked = &self.batch[node.0 as usize];
        let export = &linked.file.exports[node.1 as usize].clone();
        if !self.to_define.is_empty()
            && linked.is_stand_in_default(rt, export)
            && linked.defined_class(export).is_none()
        {
            return self.fill_stand_in(rt, node, export);
        }
        if !self.to_define.is_empty()
            && linked.defined_class(export).is_some()
            && !self.define_class(rt, node, export)?
        {
            return Ok(false);
        }
        let linked = &self.batch[node.0 as usize];
        if linked.status[node.1 as usize] == Status::Fresh {
            return Ok(true);
        }
        let Some(outer) = linked.object(export.outer) else {
            return self.without_outer(rt, node, export);
        };
        let (outer, class) = (rt.valid_slot(outer)?, &linked.classes[export.class as usize]);
        let is_class_pending = !self.to_define.is_empty() && self.to_define.contains(&class.path)
            || class.id.is_some_and(|id| {
                !rt[id].is_native() && !self.is_loaded(rt[id].default_object().slot())
            });
        let template = self.template(rt, linked, export);
        if is_class_pending || matches!(template, Template::NotYet) {
            return Ok(false);
        }

        let (class_path, known_class) = (class.id.is_none().then(|| class.path.clone()), class.id);
        let class = known_class.unwrap_or_else(|| rt.class::<UnknownObject>());
        let name = self.name(rt, linked, export, outer)?;
        let template_slot = if let Template::Found(slot) = template { Some(slot) } else { None };
        let Some(object) = self.find_or_create(rt, node, (outer, name), class, template_slot)?
        else {
            return Ok(true);
        };
        self.enter(rt, node, object);

        let slot = object.slot();
        if let Some(path) = class_path.filter(|_| rt.cast::<UnknownObject>(object).is_some()) {
            let unknown = rt
                .find_class(&path)
                .err()
                .unwrap_or_else(|| error!(UnknownClass, "unknown class `{path}`"));
            self.report.unplaced.push(self.place(
                rt,
                node,
                unknown.while_doing("kept as an `UnknownObject`"),
            ));
            keep_detail(rt, slot, kept::CLASS, Value::Class(path));
        }
        if let Template::Missing(path) = template {
            self.report.unplaced.push(self.place(
                rt,
                node,
                error!(
                    NotFound,
                    "its template `{path}` is missing, so it starts from its class's defaults"
                ),
            ));
            keep_detail(rt, slot, kept::TEMPLATE, Value::SoftPath(path));
        }
        Ok(true)
    }

    /// Has the export give a stand-in its defaults, on top of its parent's. False if that has to wait.
    fn fill_stand_in(&mut self, rt: &mut Runtime, node: Node, export: &Export) -> Result<bool> {
        let linked = &self.batch[node.0 as usize];
        let (class, mode) =
            (&rt[linked.classes[export.class as usize].id.expect("a stand-in")], linked.mode);
        let is_pending = |parent: ClassId| {
            self.to_define.contains(rt[parent].path())
                || !self.is_loaded(rt[parent].default_object().slot())
        };
        if class.parent().is_some_and(is_pending) {
            return Ok(false);
        }
        let (default_object, inherited) =
            (class.default_object(), class.properties().len() - class.own_properties().len());
        self.to_define.remove(class.path());
        self.take_over(rt, default_object.slot(), ObjectFlags::LOADED, mode);
        for property in 0..inherited {
            let value = rt.inherit(default_object.slot(), property)?;
            rt.table.store.value_mut(default_object.slot(), property).copy_from(value.as_ref());
        }
        self.adopt(rt, default_object.slot());
        self.enter(rt, node, default_object);
        Ok(true)
    }

    /// Whether the object has all the data that this load will give it.
    fn is_loaded(&self, slot: Slot) -> bool {
        !self.in_this_round.contains(slot)
    }

    fn without_outer(&mut self, rt: &mut Runtime, node: Node, export: &Export) -> Result<bool> {
        let linked = &mut self.batch[node.0 as usize];
        match export.outer {
            Ref::Export(outer) if linked.status[outer as usize] == Status::Unwanted => {
                linked.status[node.1 as usize] = Status::Unwanted
            }
            Ref::Import(outer)
                if linked.mode == Mode::Overlay && self.has_given_up_on_templates =>
            {
                // A package that was made at run time has no file.
                match linked.import_paths[outer as usize].clone().filter(|path| {
                    !path.contains('.') && !export.flags.contains(ObjectFlags::LOADED)
                }) {
                    Some(package) => {
                        linked.imports[outer as usize] = Some(rt.create_package(&package)?.erase());
                        return self.construct(rt, node);
                    }
                    None => self.skip(rt, node, "what it was inside is gone from the packages"),
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Leaves out a save game's object that the packages no longer have a place for.
    fn skip(&mut self, rt: &Runtime, node: Node, why: &str) {
        self.batch[node.0 as usize].status[node.1 as usize] = Status::Unwanted;
        self.report.unplaced.push(self.place(
            rt,
            node,
            error!(NotFound, "its saved state is not restored: {why}"),
        ));
    }

    #[inline]
    fn template(&self, rt: &Runtime, linked: &Linked, export: &Export) -> Template {
        match (export.template, linked.object(export.template)) {
            (Ref::None, _) => Template::Usual,
            (_, Some(found)) if !rt.is_valid(found) => Template::Usual,
            (_, Some(found)) if self.is_loaded(found.slot()) => Template::Found(found.slot()),
            (Ref::Export(index), None) if linked.status[index as usize] == Status::Unwanted => {
                Template::Usual
            }
            (Ref::Import(index), None) => match linked.import_paths[index as usize].clone() {
                Some(path) if self.has_given_up_on_templates => Template::Missing(path),
                Some(_) => Template::NotYet,
                None => Template::Usual,
            },
            _ => Template::NotYet,
        }
    }

    #[inline]
    fn name(&self, rt: &Runtime, linked: &Linked, export: &Export, outer: Slot) -> Result<NewName> {
        Ok(match (linked.file.name_of(export), export.outer) {
            (name, Ref::Export(owner))
                if export.flags.contains(ObjectFlags::DEFAULT_SUBOBJECT)
                    && !self.redirects.is_empty() =>
            {
                let stored = crate::format::unsuffixed(
                    &linked.file.classes[linked.file.exports[owner as usize].class as usize].key,
                )
                .into();
                let owners: Vec<_> = rt
                    .class_at(outer)
                    .chain()
                    .iter()
                    .map(|&class| rt[class].path().clone())
                    .chain([stored])
                    .collect();
                let renamed = self.redirects.value(Redirected::Class, &owners, &name.to_name())?;
                uobject_core::internal::check_object_name(&renamed)?;
                NewName::Given(renamed)
            }
            (ObjectName::Numbered(_, number), _)
                if linked.classes[export.class as usize].keeps_name =>
            {
                NewName::Numbered(number)
            }
            (name, _) => NewName::Given(name.to_name()),
        })
    }

    /// `None` if a save game's object is skipped.
    #[inline]
    fn find_or_create(
        &mut self,
        rt: &mut Runtime,
        node: Node,
        (outer, name): (Slot, NewName),
        class: ClassId,
        template: Option<Slot>,
    ) -> Result<Option<Obj>> {
        let linked = &self.batch[node.0 as usize];
        let (export, mode, package) =
            (&linked.file.exports[node.1 as usize], linked.mode, linked.package);
        let last = rt.table.last_inner(outer);
        let are_all_ours = (last == Slot::NONE || self.among_our_own.contains(last))
            && self.redirects.is_empty()
            && mode != Mode::Overlay;
        let existing = match &name {
            _ if are_all_ours => None,
            NewName::Given(name) => rt.table.find_inner(outer, name),
            _ => linked.find_inner(rt, outer, export),
        };
        let is_foreign = linked.file.foreign.is_some();
        let is_external = matches!(export.outer, Ref::Import(_)) && mode != Mode::Overlay;
        let (stored_flags, flags) = (
            export.flags,
            if mode == Mode::Overlay { export.flags } else { export.flags | ObjectFlags::LOADED },
        );
        let (is_inner, has_template) =
            (matches!(export.outer, Ref::Export(_)), export.template != Ref::None);
        let existing = if mode == Mode::Overlay {
            self.counterpart_in_game(rt, node, outer, existing)
        } else {
            existing
        };
        let mut replaced = None;
        match existing {
            None if mode == Mode::Overlay && flags.contains(ObjectFlags::LOADED) => {
                self.skip(rt, node, "its package no longer has it");
                return Ok(None);
            }
            None => {}
            Some(slot) => {
                let own_flags = rt.table.flags(slot);
                let is_new = self.touched.contains(slot) || mode == Mode::Load;
                let is_as_saved = rt.class_at(slot).id() == class
                    && rt.table.archetype(slot)
                        == template.unwrap_or(rt[class].default_object().slot());
                // What a constructor made is kept, even if its class has changed since the save.
                if is_new
                    && (is_as_saved
                        || own_flags.contains(ObjectFlags::DEFAULT_SUBOBJECT)
                        || is_foreign && rt.class_at(slot).id() == class)
                    || mode == Mode::Overlay
                        && (is_as_saved
                            || self.restored.contains(&rt.table.handle(slot))
                                && rt.class_at(slot).id() == class
                            || own_flags
                                .intersects(ObjectFlags::LOADED | ObjectFlags::DEFAULT_SUBOBJECT))
                {
                    self.take_over(rt, slot, flags, mode);
                    return Ok(Some(rt.table.handle(slot)));
                }
                if rt.table.is_in_defaults(slot) && !is_new {
                    bail!(NameTaken, "its name belongs to a default object");
                }
                if rt.class_at(slot).id() == class {
                    replaced = Some(slot)
                } else {
                    rt.retire(slot)
                }
            }
        }
        let object = rt.create_loaded(class, (outer, name), template, flags, replaced)?;
        self.among_our_own.set(object.slot(), are_all_ours);
        if is_external {
            rt.table.annex_mut(object.slot()).external_package = Some(package.retype());
        }
        if is_inner && is_foreign {
            // What refers to it may be in native data, as a level's list of actors is.
            rt.table.set_flags(
                object.slot(),
                rt.table.flags(object.slot()) | flags & ObjectFlags::DEFAULT_SUBOBJECT,
            );
            kept::keep_inner(rt, outer, object);
        } else if is_inner && mode != Mode::Overlay {
            self.keep_if_orphaned(rt, node, object, (stored_flags, has_template));
        }
        self.adopt(rt, object.slot());
        Ok(Some(object))
    }

    /// Construction did not make this inner, though it did when the file was saved. The reference
    /// to it is inherited, and so not in the file: without help it would be collected, and lost.
    fn keep_if_orphaned(
        &mut self,
        rt: &mut Runtime,
        node: Node,
        object: Obj,
        (flags, has_template): (ObjectFlags, bool),
    ) {
        let (slot, is_default) = (object.slot(), flags.contains(ObjectFlags::DEFAULT_SUBOBJECT));
        let outer = rt.table.outer(slot);
        let is_in_unknown = rt.cast::<UnknownObject>(rt.table.handle(outer)).is_some()
            || rt.is_stand_in(rt.class_at(outer));
        let lacks_template = rt.table.archetype(slot) == rt.class_at(slot).default_object().slot();
        if is_default {
            rt.table.set_flags(slot, rt.table.flags(slot) | ObjectFlags::DEFAULT_SUBOBJECT);
        }
        if is_default && !is_in_unknown {
            self.report.unplaced.push(self.place(
                rt,
                node,
                error!(UnknownProperty, "no constructor makes this subobject"),
            ));
        }
        if is_default
            || is_in_unknown
            || has_template && (lacks_template || rt.is_instanced_subobject(slot))
        {
            kept::keep_inner(rt, outer, object);
        }
    }

    /// Prepares an object that exists for the export's data.
    fn take_over(&mut self, rt: &mut Runtime, slot: Slot, flags: ObjectFlags, mode: Mode) {
        const OF_THE_FILE: ObjectFlags = ObjectFlags::PUBLIC
            .union(ObjectFlags::STANDALONE)
            .union(ObjectFlags::ARCHETYPE)
            .union(ObjectFlags::LOADED);
        if !self.touched.contains(slot) || mode == Mode::Reload {
            let (values, annex): (Vec<_>, _) = (
                rt.table.store.values(slot).map(|value| value.to_owned()).collect(),
                rt.table.annex(slot).cloned(),
            );
            rt.on_rollback(move |rt| {
                values.iter().enumerate().for_each(|(property, old)| {
                    rt.table.store.value_mut(slot, property).copy_from(old.as_ref())
                });
                *rt.table.annex_mut(slot) = annex.unwrap_or_default();
            });
        }
        if mode != Mode::Overlay {
            rt.table.set_flags(slot, rt.table.flags(slot) | flags & OF_THE_FILE);
        } else if rt.table.annex(slot).is_some() {
            rt.table.annex_mut(slot).unknown.retain(|unknown| {
                !unknown
                    .origin
                    .downcast_ref::<kept::Origin>()
                    .is_some_and(|origin| origin.is_from_save_game)
            });
        }
        self.adopt_one(rt, slot);
    }

    #[inline(always)]
    pub(super) fn enter(&mut self, rt: &mut Runtime, node: Node, object: Obj) {
        let linked = &mut self.batch[node.0 as usize];
        (linked.objects[node.1 as usize], linked.status[node.1 as usize]) =
            (Some(object), Status::Fresh);
        self.fresh.push(node);
        if let Some(&guid) = linked.file.guids.get(&node.1) {
            rt.table.set_guid(object.slot(), guid);
        }
    }

    /// Makes the class whose default object the export is. False if that has to wait. If this
    /// build lacks what the class needs, the export is left to become an unknown object.
    fn define_class(&mut self, rt: &mut Runtime, node: Node, export: &Export) -> Result<bool> {
        let linked = &self.batch[node.0 as usize];
        let (path, mode) = (linked.classes[export.class as usize].path.clone(), linked.mode);
        let Some((key, text)) = linked
            .defined_class(export)
            .map(|(key, text)| (key.clone(), text.clone()))
            .filter(|_| self.to_define.contains(&path))
        else {
            return Ok(true);
        };
        let redefines = mode == Mode::Reload || linked.state.has_stale_defaults;
        let (package, own) =
            (rt.path_at(linked.package.slot()), crate::format::PackageFile::package_of(&path));
        if !package.eq_ignore_ascii_case(own) {
            bail!(
                InvalidOperation,
                "it defines the class `{path}`: load it as `{own}`, or add a package redirect from that to `{package}`"
            );
        }
        for needed in crate::definitions::classes_named_in(&text) {
            let needed = self.redirects.path(Redirected::Class, &needed)?;
            if self.to_define.contains(&needed)
                || rt.find_class(&needed).is_ok_and(|class| {
                    rt[class]
                        .built_default_object()
                        .is_some_and(|default| !self.is_loaded(default.slot()))
                })
            {
                return Ok(false);
            }
        }
        self.to_define.remove(&path);
        let redirect = |path: &str, is_class| match self
            .redirects
            .path(if is_class { Redirected::Class } else { Redirected::Struct }, path)?
        {
            same if same == path && !is_class => self.redirects.path(Redirected::Enum, path),
            renamed => Ok(renamed),
        };
        let builder = match crate::definitions::builder(rt, &path, &text, &redirect) {
            Err(missing) if missing.kind() == uobject_core::ErrorKind::UnknownClass => {
                self.report.unplaced.push(self.place(
                    rt,
                    node,
                    missing.while_doing(format_args!("the class `{path}` cannot be made")),
                ));
                self.batch[node.0 as usize].state.undefined.insert(key, text);
                return Ok(true);
            }
            builder => builder?,
        };
        let class = match rt.find_class(&path) {
            Ok(class) if rt[class].path() == &path && redefines => {
                let class = rt.redefine_class(builder)?;
                self.remember_templates(rt, rt[class].default_object().slot());
                class
            }
            _ => rt.define_class(builder)?,
        };
        for linked in &mut self.batch {
            for position in (0..linked.classes.len())
                .filter(|&position| linked.classes[position].path == path)
                .collect::<Vec<_>>()
            {
                linked.resolve_class(rt, position);
            }
        }
        let default_object = rt[class].default_object();
        self.take_over(rt, default_object.slot(), ObjectFlags::LOADED, mode);
        self.adopt(rt, default_object.slot());
        self.enter(rt, node, default_object);
        Ok(true)
    }
}
