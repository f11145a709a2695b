//! Gives each export its object, once its outer, class and template are ready.

use super::linked::{Linked, Mode, Status};
use super::linker::{Linker, Node};
use crate::format::{Export, Ref};
use crate::kept::{Kept, UnknownObject};
use uobject_core::extension::{ObjectName, ObjectView};
use uobject_core::views::{HeapMut, LinkerView, NewName, NewObject};
use uobject_core::{ClassId, Name, Obj, ObjectFlags, Result, Runtime, bail, error};

enum Template {
    Usual,
    Found(Obj),
    Missing(Name),
    NotYet,
}

impl Linker {
    /// False if the export has to wait for another round.
    #[inline(always)]
    pub(super) fn construct(&mut self, rt: &mut Runtime, node: Node) -> Result<bool> {
        let export = &{ self.batch[node.0 as usize].file.exports[node.1 as usize] };
        if !self.to_define.is_empty() && !self.define_class(rt, node, export)? {
            return Ok(false);
        }
        let linked = &self.batch[node.0 as usize];
        if matches!(linked.status[node.1 as usize], Status::Fresh | Status::Unwanted) {
            return Ok(true);
        }
        if linked.mode == Mode::Overlay
            && let Some(&placed) = self.counterparts.placed.get(&node.1)
        {
            let Some(object) = placed else {
                self.skip(rt, node, "its package no longer has it");
                return Ok(true);
            };
            return Ok(self.restore_placed(rt, node, export, object));
        }
        let Some(outer) = linked.object(export.outer) else {
            return self.without_outer(rt, node, export);
        };
        let Some(own) = self.existing(rt.valid_view(outer)?, linked, export) else {
            return self.construct_in(rt, node, outer, export);
        };
        match linked.mode {
            Mode::Overlay => self.take_over(rt, own, export.flags, Mode::Overlay),
            _ => self.adopt_one(own),
        }
        if !export.flags.contains(ObjectFlags::DEFAULT_SUBOBJECT) {
            self.last_found = Some(own);
        }
        self.enter(rt, node, own);
        Ok(true)
    }

    /// Most exports are default subobjects that this load has just made with their owners, or in a
    /// save game objects that a package has placed.
    #[inline(always)]
    fn existing(&self, outer: ObjectView<'_>, linked: &Linked, export: &Export) -> Option<Obj> {
        let is_candidate = match linked.mode {
            Mode::Load => export.flags == ObjectFlags::DEFAULT_SUBOBJECT,
            Mode::Overlay => {
                export.flags.contains(ObjectFlags::LOADED) && outer.class().is_native()
            }
            _ => false,
        };
        let is_plain = is_candidate
            && export.template == Ref::None
            && self.to_define.is_empty()
            && linked.redirects.is_empty();
        let class = linked.classes[export.class as usize].id.filter(|_| is_plain)?;
        let name = linked.file.name_of(export);
        let own = match self
            .last_found
            .filter(|_| !export.flags.contains(ObjectFlags::DEFAULT_SUBOBJECT))
        {
            Some(last) => LinkerView::find_inner_after(outer, name, last)?,
            None => outer.find_inner(name)?,
        };
        let is_it = match linked.mode {
            Mode::Load => own.flags().contains(export.flags) && self.touched.contains(own.slot()),
            _ => true,
        };
        (is_it && own.flags().contains(ObjectFlags::LOADED) && outer.rt()[class].is_native())
            .then(|| own.handle())
    }

    #[inline(never)]
    fn construct_in(
        &mut self,
        rt: &mut Runtime,
        node: Node,
        outer: Obj,
        export: &Export,
    ) -> Result<bool> {
        let linked = &self.batch[node.0 as usize];
        let class = &linked.classes[export.class as usize];
        let template = self.template(rt, linked, export);
        let is_unready =
            |id: ClassId| !rt[id].is_native() && !self.has_its_data(rt[id].default_object());
        if matches!(template, Template::NotYet)
            || self.to_define.contains(&class.path)
            || class.id.is_some_and(is_unready)
        {
            return Ok(false);
        }
        let found = if let Template::Found(found) = template { Some(found) } else { None };
        let container = rt.view(outer);
        let is_part = export.flags.contains(ObjectFlags::DEFAULT_SUBOBJECT);
        let renamed = match is_part || found.is_some() {
            true => linked.renamed_part(export, container, found.map(|it| rt.view(it)))?,
            false => None,
        };
        // A part that its template or run-time class has lost must not go on working.
        let is_orphan = match &template {
            Template::Missing(_) => linked.is_instanced_part(export, container),
            _ => {
                let name = renamed.as_ref().map_or(linked.file.name_of(export), ObjectName::Given);
                let owner = container.class();
                is_part
                    && !owner.is_native()
                    && !owner.is_stand_in()
                    && container.find_inner(name).is_none()
            }
        };
        if is_orphan && matches!(&template, Template::Missing(path) if path.contains('[')) {
            self.batch[node.0 as usize].status[node.1 as usize] = Status::Unwanted;
            let removed = error!(NotFound, "it is left out, since its template's part was deleted");
            self.report.converted.push(self.place(rt, node, removed));
            return Ok(true);
        }
        let missing = (class.id.is_none() || is_orphan).then(|| class.path.clone());
        let class = class.id.filter(|_| !is_orphan).unwrap_or_else(|| rt.class::<UnknownObject>());
        let is_renamed = renamed.is_some();
        let Some(object) =
            self.find_or_create(rt, node, (outer, class), export, (found, renamed))?
        else {
            return Ok(true);
        };
        self.enter(rt, node, object);
        if is_renamed {
            self.note_renamed_part(rt, node, object);
        }
        if let Some(path) = missing.filter(|_| rt.cast::<UnknownObject>(object).is_some()) {
            let unknown = rt
                .find_class(&path)
                .err()
                .unwrap_or(error!(UnknownClass, "unknown class `{path}`"));
            if !is_orphan {
                self.report_unplaced(rt, node, unknown.while_doing("kept as an `UnknownObject`"));
            }
            Kept::of_mut(rt, object).class = Some(path);
        }
        if let Template::Missing(path) = template {
            let result = if is_orphan {
                "so it is kept as an `UnknownObject`"
            } else {
                "so it starts from its class's defaults"
            };
            self.report_unplaced(
                rt,
                node,
                error!(NotFound, "its template `{path}` is missing, {result}"),
            );
            Kept::of_mut(rt, object).template = Some(path);
        }
        Ok(true)
    }

    /// Whether the object has all the data that this load will give it.
    pub(super) fn has_its_data(&self, object: Obj) -> bool {
        !self.in_this_round.contains(object.slot())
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
                let path = &linked.import_paths[outer as usize];
                let is_placed = export.flags.contains(ObjectFlags::LOADED);
                // A package that was made at run time has no file.
                if let Some(package) =
                    path.as_ref().filter(|path| !path.contains('.') && !is_placed)
                {
                    linked.imports[outer as usize] =
                        Some(LinkerView(rt).package(&crate::format::plain(package))?);
                    return self.construct(rt, node);
                }
                self.skip(rt, node, "what it was inside is gone from the packages");
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Leaves out a save game's object that the packages no longer have a place for.
    fn skip(&mut self, rt: &Runtime, node: Node, why: &str) {
        self.batch[node.0 as usize].status[node.1 as usize] = Status::Unwanted;
        self.report_unplaced(rt, node, error!(NotFound, "its saved state is not restored: {why}"));
    }

    #[inline]
    fn template(&self, rt: &Runtime, linked: &Linked, export: &Export) -> Template {
        match (export.template, linked.object(export.template)) {
            (Ref::None, _) => Template::Usual,
            (_, Some(found)) if !rt.is_valid(found) => Template::Usual,
            (_, Some(found)) if self.has_its_data(found) => Template::Found(found),
            (Ref::Export(it), None) if linked.status[it as usize] == Status::Unwanted => {
                Template::Usual
            }
            (Ref::Import(index), None) => match linked.import_paths[index as usize].clone() {
                Some(path) if self.has_given_up_on_templates || path.contains('[') => {
                    Template::Missing(path)
                }
                Some(_) => Template::NotYet,
                None => Template::Usual,
            },
            _ => Template::NotYet,
        }
    }

    /// `None` if a save game's object is skipped.
    #[inline]
    fn find_or_create(
        &mut self,
        rt: &mut Runtime,
        node: Node,
        (outer, class): (Obj, ClassId),
        export: &Export,
        (template, renamed): (Option<Obj>, Option<Name>),
    ) -> Result<Option<Obj>> {
        let (linked, container) = (&self.batch[node.0 as usize], rt.view(outer));
        let (mode, package, is_foreign) =
            (linked.mode, linked.package, linked.file.foreign.is_some());

        let name = renamed.as_ref().map_or(linked.file.name_of(export), ObjectName::Given);
        // The file has no name twice, so none needs looking up among objects that all come from it.
        let last = LinkerView::last_inner(container);
        let is_free = last.is_none_or(|last| self.created_by_load.contains(last))
            && renamed.is_none()
            && linked.redirects.is_empty()
            && mode != Mode::Overlay;
        let mut existing =
            if is_free { None } else { container.find_inner(name).map(ObjectView::handle) };
        let mut flags = export.flags;
        let mut is_name_taken = false;
        if mode != Mode::Overlay {
            flags |= ObjectFlags::LOADED;
        } else if let Some(named) = existing.filter(|_| !flags.contains(ObjectFlags::LOADED))
            && !self.is_counterpart(rt, (export, class), named)
        {
            (existing, is_name_taken) =
                (None, rt.view(named).flags().contains(ObjectFlags::LOADED));
        }
        let mut replaced = None;
        if let Some(own) = existing.map(|existing| rt.view(existing)) {
            let (object, has_class) = (own.handle(), own.class().id() == class);
            let is_new = self.touched.contains(object.slot()) || mode == Mode::Load;
            let archetype = own.archetype().map(ObjectView::handle);
            let is_as_saved =
                has_class && archetype == Some(template.unwrap_or(rt[class].default_object()));
            // What a constructor made is kept, even if its class has changed since the save.
            let fits = is_as_saved || own.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT);
            let is_of_game = || {
                own.flags().contains(ObjectFlags::LOADED)
                    || has_class && crate::save_game::was_saved(rt, object)
            };
            if is_new && (fits || is_foreign && has_class)
                || mode == Mode::Overlay && (fits || is_of_game())
            {
                self.take_over(rt, object, flags, mode);
                return Ok(Some(object));
            }
            if own.is_template() && !is_new {
                bail!(NameTaken, "its name belongs to a default object");
            }
            if has_class { replaced = Some(object) } else { LinkerView(rt).retire(object) }
        } else if mode == Mode::Overlay && flags.contains(ObjectFlags::LOADED) {
            self.skip(rt, node, "its package no longer has it");
            return Ok(None);
        }
        let linked = &self.batch[node.0 as usize];
        let name = match renamed.as_ref().map_or(linked.file.name_of(export), ObjectName::Given) {
            _ if is_name_taken => NewName::Generated,
            ObjectName::Numbered(_, number)
                if linked.classes[export.class as usize].keeps_name
                    && rt.class::<UnknownObject>() != class =>
            {
                NewName::Numbered(number)
            }
            name => NewName::Given(name.to_name()),
        };
        let object =
            LinkerView(rt).create(NewObject { class, outer, name, template, flags, replaced })?;
        self.created_by_load.set(object.slot(), is_free);
        match export.outer {
            _ if mode == Mode::Overlay => {}
            Ref::Import(_) => LinkerView(rt).set_external_package(object, package),
            Ref::Export(_) => self.keep_if_orphaned(rt, node, (outer, object), export),
            Ref::Package | Ref::None => {}
        }
        self.adopt(rt, object);
        Ok(Some(object))
    }

    /// Construction did not make this inner, though it may have when the file was saved. The reference
    /// to it is then inherited, and so not in the file: without help it would be collected, and lost.
    #[inline]
    fn keep_if_orphaned(
        &mut self,
        rt: &mut Runtime,
        node: Node,
        (outer, object): (Obj, Obj),
        export: &Export,
    ) {
        let own = rt.view(object);
        let is_default = export.flags.contains(ObjectFlags::DEFAULT_SUBOBJECT);
        // In a foreign file, what refers to it may be in native data, as a level's list of actors is.
        let is_in_unknown = self.batch[node.0 as usize].file.foreign.is_some()
            || rt.cast::<UnknownObject>(outer).is_some()
            || rt.view(outer).class().is_stand_in();
        let lacks_template =
            || own.archetype().map(ObjectView::handle) == own.class().built_default_object();
        let is_implied =
            export.template != Ref::None && (lacks_template() || own.is_instanced_subobject());
        if is_default {
            let flags = own.flags() | ObjectFlags::DEFAULT_SUBOBJECT;
            LinkerView(rt).set_flags(object, flags);
        }
        if is_default && !is_in_unknown {
            self.report_unplaced(
                rt,
                node,
                error!(UnknownProperty, "no constructor makes this subobject"),
            );
        }
        if is_default || is_in_unknown || is_implied {
            Kept::of_mut(rt, outer).inners.push(object);
        }
    }

    /// Prepares an object that exists for the export's data.
    #[inline(always)]
    pub(super) fn take_over(
        &mut self,
        rt: &mut Runtime,
        object: Obj,
        flags: ObjectFlags,
        mode: Mode,
    ) {
        if !self.touched.contains(object.slot()) || mode == Mode::Reload {
            let is_old = LinkerView(rt).keep_for_rollback(object);
            if mode == Mode::Overlay && !is_old {
                // It is about to lose its baseline, which no rollback will ask for.
                HeapMut(rt).unwatch(object.slot());
            }
            if mode == Mode::Overlay && !crate::save::is_provided(rt.view(object)) {
                crate::save_game::reset_state(rt, object);
            }
        }
        let own = rt.view(object);
        let flags =
            own.flags() | (flags - ObjectFlags::DEFAULT_SUBOBJECT - ObjectFlags::CLASS_DEFAULT);
        if mode != Mode::Overlay && flags != own.flags() {
            LinkerView(rt).set_flags(object, flags);
        } else if mode == Mode::Overlay && Kept::of(own).is_some() {
            Kept::of_mut(rt, object).values.retain(|unknown| !unknown.origin.is_from_save_game);
        }
        self.adopt_one(object);
    }

    #[inline(always)]
    pub(super) fn enter(&mut self, rt: &mut Runtime, node: Node, object: Obj) {
        let linked = &mut self.batch[node.0 as usize];
        linked.objects[node.1 as usize] = Some(object);
        linked.status[node.1 as usize] = Status::Fresh;
        self.fresh.push(node);
        if let Some(&guid) = linked.file.guids.get(&node.1) {
            let guid = if linked.is_copy { guid.derived(&linked.state.history.name) } else { guid };
            LinkerView(rt).set_guid(object, guid);
        }
    }
}
