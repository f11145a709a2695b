//! Puts an export's data into its object, and keeps what has no place there.

use super::direct::Direct;
use super::linked::{Linked, Mode, Objects};
use super::linker::{Linker, Node};
use super::plan::{Destination, LoadPlan, Step};
use crate::codec::Codecs;
use crate::format::{Tags, TreeReader, unsuffixed};
use crate::kept::{ARCHIVED, Kept, Origin, Unknown, UnknownObject};
use uobject_core::extension::ObjectView;
use uobject_core::reflect::{Assignment, Field, LeafSet, Plan, SparseTarget, find_field};
use uobject_core::views::LinkerView;
use uobject_core::{Error, Name, Obj, Result, Runtime, Value, error};

/// A value that went by way of a tree.
struct Stored {
    step: usize,
    value: Value,
    /// What its property held afterwards, if only part of it could be placed.
    placed: Option<Value>,
    /// What describes the value, if a migration has changed it.
    origin: Option<std::sync::Arc<Origin>>,
    problems: Vec<Error>,
    is_kept: bool,
}

/// Whether `stored`, a value of a leaf's property, has that leaf.
fn gives(stored: &Value, plan: &Plan, leaf: usize) -> bool {
    let fields: Vec<_> = plan.fields_to(leaf).collect();
    let path = fields.iter().zip(plan.leaves()[leaf].members());
    let mut values = path.scan(stored, |value, (owner, &index)| {
        let Value::Struct(members) = *value else { return None };
        let found = members
            .iter()
            .find(|it| find_field(owner.ty().unboxed().fields(), &it.0) == Some(index));
        Some(found.map(|member| *value = &member.1))
    });
    values.all(|found| found.is_some())
}

/// Converts a stored value into its property, and gives the leaves that it sets.
fn convert(
    rt: &mut Runtime,
    (object, property): (Obj, usize),
    (stored, origin): (&mut Stored, &Origin),
    is_foreign: bool,
) -> LeafSet {
    let default = rt.view(object).value(property);
    let mut adapted = is_foreign.then(|| stored.value.clone());
    // What is kept is the value as the file had it, since that is what its type describes.
    adapted
        .iter_mut()
        .for_each(|value| crate::foreign::adapt(rt, default.ty(), Some(default), value));
    let (value, mut staged) = (adapted.as_ref().unwrap_or(&stored.value), default.to_owned());
    let mut assignment = Assignment::lenient(rt, &mut stored.problems);
    let result = assignment.assign(staged.as_mut(), value);
    let has_migrated = assignment.has_migrated();
    match result {
        Ok(()) => rt.view_mut(object).value(property).copy_from(staged.as_ref()),
        Err(error) => stored.problems.push(error),
    }

    stored.is_kept = !stored.problems.is_empty();
    stored.placed = stored.is_kept.then(|| rt.view(object).value(property).to_value());
    if let Some(placed) = stored.placed.as_ref().filter(|_| has_migrated) {
        let ty = rt.view(object).value(property).ty();
        let (value, origin) = super::migrated::with_leftovers(
            (placed, ty),
            (&stored.value, origin),
            &stored.problems,
        );
        (stored.value, stored.origin) = (value, Some(origin.into()));
        return rt.view(object).class().plan().leaf_set_of(property);
    }
    let plan = rt.view(object).class().plan();
    plan.leaves_of(property, &[])
        .filter(|&leaf| !stored.is_kept && gives(value, plan, leaf))
        .collect()
}

/// Notes which leaves the file has had values for.
#[inline(always)]
fn note_given(rt: &mut Runtime, object: Obj, (mode, plan): (Mode, &LoadPlan), given: &LeafSet) {
    // A save game holds whole values, and so says nothing of what is an override.
    if mode != Mode::Overlay {
        rt.view_mut(object).pin_where_equal(given);
    } else if plan.has_spawn_values {
        crate::save_game::restore_spawn_values(rt, object, given);
    }
}

/// Reads an export by its stencils alone, and says whether they have sufficed.
#[inline(always)]
fn read_directly(
    rt: &mut Runtime,
    object: Obj,
    (linked, export): (&Linked, u32),
    plan: &LoadPlan,
    codecs: &Codecs,
) -> bool {
    let (mut values, archetype, fits) =
        rt.view_mut(object).properties_to_load(linked.mode != Mode::Overlay);
    let direct = Direct { linked, codecs, is_unversioned: plan.is_unversioned, fits };
    let (file, export) = (&linked.file, &linked.file.exports[export as usize]);
    let (bytes, end) = (file.with_slack(export, export.data_len()), file.with_slack(export, 0));
    let is_all = |rest: Option<&[u8]>| rest.map(<[u8]>::len) == Some(end.len());
    // Such an export has nothing to note, since it has no spawn values.
    if let Some(whole) = &plan.whole
        && is_all(whole.read(&mut values, bytes, &direct))
    {
        return true;
    }
    let mut target = SparseTarget::new(values, archetype);
    let is_read = is_all(plan.stencil.read(&mut target, bytes, &direct));
    let SparseTarget { given, may_inherit, .. } = target;
    drop(direct);
    if is_read && may_inherit {
        note_given(rt, object, (linked.mode, plan), &given);
    }
    is_read
}

impl Linker {
    /// Loads an export's values for the sake of its instances. Its own turn comes later.
    pub(super) fn preload(&mut self, rt: &mut Runtime, node: Node) -> Result<()> {
        let plan = self.plan_of(rt.try_view(self.object_of(node))?, node)?;
        self.read_by_tags(rt, node, plan, &mut Vec::new()).map(drop)
    }

    #[inline(always)]
    fn plan_of(&mut self, object: ObjectView<'_>, node: Node) -> Result<usize> {
        let linked = &self.batch[node.0 as usize];
        self.plans.find(object, (node.0, linked), &linked.file.exports[node.1 as usize])
    }

    #[inline(always)]
    pub(super) fn load_data(&mut self, rt: &mut Runtime, position: usize) -> Result<()> {
        let (node, object) = (self.fresh[position], self.object_of(self.fresh[position]));
        if position >= self.first_round_end && self.batch[node.0 as usize].mode != Mode::Overlay {
            self.inherit_references(rt, object)?;
        }
        let plan_at = self.plan_of(rt.try_view(object)?, node)?;
        let (linked, plan) = (&self.batch[node.0 as usize], &self.plans.all[plan_at]);
        if plan.can_refer_weakly {
            self.weak_holders.push((node.0, object));
        }
        match !plan.had_trees
            && read_directly(rt, object, (linked, node.1), plan, &self.plans.codecs)
        {
            true if plan.needs_finishing() => self.finish_export(rt, node, plan_at, Vec::new()),
            true => Ok(()),
            // What has been read of it is simply read again.
            false => self.load_by_tags(rt, node, plan_at),
        }
    }

    #[inline(never)]
    fn load_by_tags(&mut self, rt: &mut Runtime, node: Node, plan_at: usize) -> Result<()> {
        let (object, mut stored) = (self.object_of(node), Vec::new());
        let given = self.read_by_tags(rt, node, plan_at, &mut stored)?;
        let plan = &mut self.plans.all[plan_at];
        plan.had_trees = !stored.is_empty();
        note_given(rt, object, (self.batch[node.0 as usize].mode, plan), &given);
        self.finish_export(rt, node, plan_at, stored)
    }

    #[inline]
    fn object_of(&self, (package, export): Node) -> Obj {
        self.batch[package as usize].objects[export as usize]
            .expect("a fresh export has its object")
    }

    /// When the object was constructed, its template still lacked its references to later objects.
    #[inline(never)]
    fn inherit_references(&mut self, rt: &mut Runtime, object: Obj) -> Result<()> {
        let (own, plan) = (rt.try_view(object)?, rt.class_of(object)?.plan());
        let mut properties: Vec<_> =
            plan.with_handles().iter().map(|leaf| plan.leaves()[leaf].property()).collect();
        properties.dedup();
        properties.retain(|&it| {
            own.source_of(it).is_some_and(|source| self.touched.contains(source.slot()))
        });
        properties.into_iter().try_for_each(|property| LinkerView(rt).inherit(object, property))
    }

    /// Gives the leaves that the file has values for.
    #[inline(never)]
    fn read_by_tags(
        &mut self,
        rt: &mut Runtime,
        node: Node,
        position: usize,
        trees: &mut Vec<Stored>,
    ) -> Result<LeafSet> {
        let (object, linked) = (self.object_of(node), &self.batch[node.0 as usize]);
        let (plan, codecs) = (&self.plans.all[position], &self.plans.codecs);
        let (is_unversioned, mut given) = (plan.is_unversioned, LeafSet::default());
        let export = &linked.file.exports[node.1 as usize];
        let mut reader = linked.file.data_of(export);
        let mut present = Tags::present(&mut reader, is_unversioned, plan.steps.len())?;
        while let Some(step) = present.next(&mut reader)? {
            let (values, _, fits) = rt.view_mut(object).properties_to_load(false);
            let mut target = SparseTarget::new(values, None);
            let bytes = linked.file.with_slack(export, reader.0.len());
            let rest = plan.stencil.read_property(
                step,
                &mut target,
                bytes,
                &Direct { linked, codecs, is_unversioned, fits },
            );
            if let Some(rest) = rest.and_then(|rest| linked.file.left_of(export, rest)) {
                given.extend(target.given.iter());
                reader = rest;
                continue;
            }
            let Step { name, destination, origin, .. } = &plan.steps[step];
            let (file, resolver) = (&*linked.file, Objects(linked));
            let mut tree = TreeReader { file, schema: &origin.schema, is_unversioned, resolver };
            let value = tree.value(&origin.ty, &mut reader, 0);
            let value =
                value.map_err(|error| error.while_doing("in the export data").in_member(name))?;
            let is_kept = matches!(destination, Destination::Unknown | Destination::Archive);
            let stored = trees.push_mut(Stored {
                step,
                value,
                origin: None,
                placed: None,
                problems: Vec::new(),
                is_kept,
            });
            if let &Destination::Property(property) = destination {
                given.extend(
                    convert(rt, (object, property), (stored, origin), file.foreign.is_some())
                        .iter(),
                );
            }
        }
        reader.finish().map(|()| given)
    }

    /// Runs the hooks that read stored values, then reports and keeps what none of them took.
    #[inline(never)]
    fn finish_export(
        &mut self,
        rt: &mut Runtime,
        node: Node,
        position: usize,
        mut stored: Vec<Stored>,
    ) -> Result<()> {
        let (object, plan) = (self.object_of(node), &self.plans.all[position]);
        let name_of = |stored: &Stored| unsuffixed(&plan.steps[stored.step].name);
        if plan.migrates {
            let values = stored.iter().map(|it| (name_of(it).into(), it.value.clone())).collect();
            let taken = LinkerView(rt).migrate(object, plan.versions.clone(), values)?;
            stored.retain(|it| taken.iter().all(|taken| taken != name_of(it)));
        }
        if plan.reads_archive {
            let field = |it: &Stored| name_of(it).strip_prefix(ARCHIVED).map(Name::new);
            let fields =
                stored.iter().filter_map(|it| Some((field(it)?, it.value.clone()))).collect();
            let taken = LinkerView(rt).read_archive(object, plan.versions.clone(), fields)?;
            stored.retain(|it| field(it).is_none_or(|name| !taken.contains(&name)));
        }
        let (mut unplaced, plan) = (Vec::new(), &mut self.plans.all[position]);
        let mut is_direct_now = false;
        let mut converted = Vec::from_iter(plan.class_conversion.take());
        for (path, version) in &plan.newer_versions {
            if rt.find_class(path).is_ok_and(|class| rt.is_a(object, class)) {
                let what = format!("it was saved with version {version} of `{path}`");
                unplaced.push(error!(Unsupported, "{what}, which is newer than this build's"));
            }
            Kept::of_mut(rt, object).versions.clone_from(&plan.newer_versions);
        }
        for Stored { step, value, origin: migrated, placed, mut problems, is_kept } in stored {
            let Step { name: key, destination, origin, conversion, direct } = &mut plan.steps[step];
            let (name, known) =
                (unsuffixed(key), rt.class_of(object)?.properties().iter().map(Field::name));
            // An unknown object has been reported as a whole.
            if matches!(destination, Destination::Unknown | Destination::Archive)
                && rt.cast::<UnknownObject>(object).is_none()
            {
                problems.push(
                    error!(UnknownProperty, "the class has no such property").suggest(name, known),
                );
            }
            let conversion = conversion.take_if(|_| problems.is_empty());
            is_direct_now |= conversion.is_some() && direct.is_some();
            converted.extend(conversion.map(|what| error!(TypeMismatch, "{what}").in_member(name)));
            unplaced.extend(problems.into_iter().map(|problem| problem.in_member(name)));
            if is_kept {
                let (name, origin) = (key.clone(), migrated.unwrap_or_else(|| origin.clone()));
                Kept::of_mut(rt, object).values.push(Unknown { name, value, placed, origin });
            }
        }
        if is_direct_now {
            self.plans.compile_again(position);
        }
        unplaced.into_iter().for_each(|error| self.report_unplaced(rt, node, error));
        converted.into_iter().for_each(|it| self.report.converted.push(self.place(rt, node, it)));
        Ok(())
    }
}
