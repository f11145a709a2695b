//! Pickers for objects and classes, which offer only what fits the reference.

use super::controls::Control;
use super::target::Change;
use crate::widgets::{object_name, pick};
use egui::Ui;
use std::sync::Arc;
use uobject_core::reflect::{ReferenceKind, ReferenceType, Resolver, ValueMut, ValueRef, View};
use uobject_core::{ClassFlags, ClassId, Guid, LazyObj, Name, Obj, Object, Result, Runtime, Value};
use uobject_serialize::RuntimePackages;
use uobject_serialize::support::mounted_folders;

/// How long the assets on disk are taken to stay the same, in seconds.
const ASSETS_LAST: f64 = 5.0;

#[derive(Clone)]
enum Choice {
    Nothing,
    Object(Obj),
    /// An asset that is not loaded.
    Asset(Name),
    /// A new subobject.
    New(ClassId),
    Class(ClassId),
}

impl Choice {
    fn label(&self, rt: &Runtime) -> String {
        match self {
            Self::Nothing => "None".into(),
            Self::Object(object) => rt.view(*object).path(),
            Self::Asset(path) => path.to_string(),
            Self::New(class) => format!("New {}", rt[*class].name()),
            Self::Class(class) => rt[*class].name().to_string(),
        }
    }

    fn write(
        &self,
        rt: &mut Runtime,
        holder: Obj,
        kind: ReferenceKind,
        target: ValueMut<'_>,
    ) -> Result<()> {
        let object = match self {
            Self::Class(class) => {
                return rt.assign_value(target, &Value::Class(rt[*class].path().clone()));
            }
            Self::Asset(path) if kind == ReferenceKind::Soft => {
                return rt.assign_value(target, &Value::SoftPath(path.clone()));
            }
            Self::Asset(path) => Some(rt.find_or_load(path)?),
            Self::New(class) => Some(rt.object::<Object>().class(*class).outer(holder).build()?),
            Self::Object(object) => Some(*object),
            Self::Nothing => None,
        };
        let value = match kind {
            ReferenceKind::Lazy => object
                .map_or(Ok(Guid::default()), |object| LazyObj::to(rt, object).map(LazyObj::guid))?
                .into(),
            _ => Value::Object(object),
        };
        rt.assign_value(target, &value)
    }
}

impl Control<'_> {
    fn assets(&self, ui: &Ui, class: ClassId) -> Arc<[Name]> {
        let (id, now) = (ui.id().with(("assets", class)), ui.input(|input| input.time));
        let known = ui
            .data(|data| data.get_temp::<(f64, Arc<[Name]>)>(id))
            .filter(|known| now - known.0 < ASSETS_LAST);
        let (since, assets) = known.unwrap_or_else(|| {
            let assets = mounted_folders(self.rt)
                .flat_map(|folder| self.rt.list_assets(folder, class).unwrap_or_default());
            (now, assets.map(|asset| asset.path).collect())
        });
        ui.data_mut(|data| data.insert_temp(id, (since, assets.clone())));
        assets
    }

    fn choices(&self, ui: &Ui, reference: &ReferenceType) -> Vec<Choice> {
        let rt = self.rt;
        let fitting = || {
            rt.classes().filter(|class| {
                rt.class_path(class.path(), reference).is_ok()
                    && !class.flags().contains(ClassFlags::INTERFACE)
            })
        };
        if reference.kind() == ReferenceKind::Class {
            return fitting().map(|class| Choice::Class(class.id())).collect();
        }
        let mut choices = if reference.kind() == ReferenceKind::Element {
            Vec::new()
        } else {
            vec![Choice::Nothing]
        };
        if self.is_instanced && reference.kind().is_strong() {
            choices.extend(
                fitting()
                    .filter(|class| crate::app::can_be_created(rt, class))
                    .map(|class| Choice::New(class.id())),
            );
        }
        let fits: foldhash::HashSet<_> = fitting().map(|class| class.id()).collect();
        let required =
            rt.find_class(reference.class_path()).ok().filter(|&class| !rt[class].is_stand_in());
        let objects = rt.objects_of(required.unwrap_or(rt.class::<Object>()));
        let is_offered = |&object: &Obj| {
            rt.view(object).outer().is_some()
                && (required.is_some() || fits.contains(&rt.view(object).class().id()))
        };
        choices.extend(objects.filter(is_offered).map(Choice::Object));
        let assets = required.map(|class| self.assets(ui, class)).unwrap_or_default();
        choices.extend(
            assets
                .iter()
                .filter(|path| rt.find_object::<Object>(path).is_none())
                .cloned()
                .map(Choice::Asset),
        );
        choices
    }

    pub(super) fn reference(
        &self,
        ui: &mut Ui,
        value: ValueRef<'_>,
        reference: &ReferenceType,
    ) -> Option<Change> {
        let rt = self.rt;
        let described = |object: Obj| {
            format!("{}  ({})", object_name(rt, object), rt.view(object).class().name())
        };
        let current = match value.view() {
            View::Object(Some(object)) if rt.is_valid(object) => described(object),
            View::SoftPath(path) if !path.is_empty() => path.to_string(),
            View::Class(path) => path.rsplit('.').next().unwrap_or_default().into(),
            View::Guid(guid) if !guid.is_nil() => {
                rt.find_by_guid(guid).map_or(format!("{guid} (not loaded)"), described)
            }
            _ => "None".into(),
        };
        let chosen = pick(
            ui,
            self.name,
            &self.shown(current),
            |ui| self.choices(ui, reference),
            |choice| choice.label(rt),
        )?;
        let kind = reference.kind();
        Some(Change::new("Edit", move |rt, holder, target| chosen.write(rt, holder, kind, target)))
    }
}
