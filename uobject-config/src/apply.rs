//! Which sections an object reads, and what they make of its properties.

use crate::layers::Sources;
use crate::typing::{apply_key, split_index};
use crate::{Config, RuntimeConfig, Section};
use std::collections::HashMap;
use uobject_core::extension::{ConfigSource, Plugin};
use uobject_core::hooks::POST_RELOAD_CONFIG;
use uobject_core::reflect::{OwnedValue, View};
use uobject_core::support::NameMap;
use uobject_core::{Class, ClassFlags, Name, Obj, ObjectFlags, PropertyFlags, Result, Runtime};

/// For each default object, the values that its own code or definition gave it, before any config.
#[derive(Default)]
struct CodeDefaults(HashMap<Obj, NameMap<OwnedValue>>);

/// The properties that were reset and not saved since.
#[derive(Default)]
pub(crate) struct Resets(pub(crate) std::collections::HashSet<(Obj, usize)>);

impl Plugin for CodeDefaults {}
impl Plugin for Resets {}
impl Plugin for Sources {}

/// Gives a runtime its config values and its redirects.
pub(crate) struct IniFiles;

impl ConfigSource for IniFiles {
    fn apply(&self, rt: &mut Runtime, object: Obj, wanted: &dyn Fn(&Name) -> bool) -> Result<()> {
        load_into_new_object(rt, object, wanted)
    }

    fn renamed_function(&self, rt: &Runtime, class: &Class, name: &str) -> Result<Name> {
        crate::redirects::function(rt, class, name)
    }
}

#[derive(Clone, PartialEq)]
pub(crate) struct SectionName {
    pub(crate) category: Name,
    /// Its own spelling, then the others that mean the same.
    pub(crate) spellings: Vec<String>,
}

impl SectionName {
    fn of_class(class: &Class, category: &Name) -> Self {
        let package = class.path().split('.').next().unwrap_or_default();
        let aliases = class.metadata().aliases().map(|alias| {
            if alias.contains('.') { alias.to_string() } else { format!("{package}.{alias}") }
        });
        let blueprint = (!class.is_native()).then(|| format!("{}_C", class.path()));
        Self {
            category: category.clone(),
            spellings: [class.path().to_string()]
                .into_iter()
                .chain(blueprint)
                .chain(aliases)
                .collect(),
        }
    }

    fn found_in<'a>(&'a self, config: &'a Config) -> impl Iterator<Item = &'a Section> {
        self.spellings.iter().rev().filter_map(|spelling| config.section(spelling))
    }
}

pub(crate) fn config_properties(class: &Class) -> Vec<usize> {
    (0..class.properties().len())
        .filter(|&property| class.properties()[property].flags().contains(PropertyFlags::CONFIG))
        .collect()
}

pub(crate) fn has_own_section(rt: &Runtime, object: Obj) -> bool {
    rt.view(object).class().flags().contains(ClassFlags::PER_OBJECT_CONFIG)
        && !rt.view(object).flags().contains(ObjectFlags::CLASS_DEFAULT)
}

/// The sections that give a property its value. The last one wins, and is where it is saved.
pub(crate) fn sections(rt: &Runtime, object: Obj, property: usize) -> Vec<SectionName> {
    let class = rt.view(object).class();
    let mut declaring = class
        .chain()
        .iter()
        .map(|&ancestor| &rt[ancestor])
        .filter(|ancestor| property < ancestor.properties().len());
    if class.properties()[property].flags().contains(PropertyFlags::GLOBAL_CONFIG) {
        return declaring
            .next()
            .map(|owner| SectionName::of_class(owner, owner.config_category()))
            .into_iter()
            .collect();
    }
    // An object that copies its archetype has what the parents' sections gave that.
    let copies_nothing = class.is_native() && rt.view(object).is_permanent();
    let is_default = rt.view(object).flags().contains(ObjectFlags::CLASS_DEFAULT);
    let read =
        declaring.filter(|ancestor| copies_nothing || is_default && ancestor.id() == class.id());
    let mut names: Vec<_> = read
        .flat_map(|ancestor| {
            [ancestor.config_category(), class.config_category()]
                .map(|category| SectionName::of_class(ancestor, category))
        })
        .collect();
    names.dedup();
    if has_own_section(rt, object) {
        names.push(SectionName {
            category: class.config_category().clone(),
            spellings: vec![format!("{} {}", rt.view(object).name(), class.name())],
        });
    }
    names
}

/// Which layers count.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Layers {
    All,
    /// Neither the saved file nor the command line.
    Shipped,
    /// As `Shipped` for the last section, and as `All` for those before it.
    BelowSaved,
}

/// What config makes of a property, starting from the value that it has without any.
pub(crate) fn configured_value(
    rt: &mut Runtime,
    object: Obj,
    property: usize,
    layers: Layers,
) -> Result<OwnedValue> {
    let name = rt.view(object).class().properties()[property].name();
    let own = rt
        .plugin::<CodeDefaults>()
        .and_then(|defaults| defaults.0.get(&object)?.get(name))
        .cloned();
    let base = own.or_else(|| rt.view(object).inherited(property));
    apply_sections(
        rt,
        object,
        property,
        base.unwrap_or_else(|| rt.view(object).value(property).to_owned()),
        layers,
    )
}

fn apply_sections(
    rt: &mut Runtime,
    object: Obj,
    property: usize,
    mut value: OwnedValue,
    layers: Layers,
) -> Result<OwnedValue> {
    let names = sections(rt, object, property);
    for (position, name) in names.iter().enumerate() {
        let category = rt.plugin_mut::<Sources>().category(&name.category)?;
        let config = if layers == Layers::Shipped
            || layers == Layers::BelowSaved && position + 1 == names.len()
        {
            &category.shipped
        } else {
            &category.all
        };
        for section in name.found_in(config) {
            let mut keys: Vec<_> = section
                .keys
                .iter()
                .filter(|key| {
                    rt.view(object).class().find_property(split_index(&key.name).0)
                        == Some(property)
                })
                .collect();
            keys.sort_by_key(|key| {
                (key.reset_at == 0 && split_index(&key.name).1.is_some(), key.reset_at)
            });
            for key in keys {
                match rt.atomically(|rt| apply_key(rt, &value, key)) {
                    Ok(applied) => {
                        value = applied;
                        value.as_mut().clamp(
                            rt.view(object).class().properties()[property].metadata().clamp(),
                        );
                    }
                    Err(error) => {
                        let class = rt.view(object).class();
                        let error = key
                            .place
                            .locate(error)
                            .in_member(class.properties()[property].name())
                            .in_object(section.name());
                        rt.plugin_mut::<Sources>().report(error);
                    }
                }
            }
        }
    }
    Ok(value)
}

/// Whether one of these sections has a key for the property.
fn is_mentioned(rt: &Runtime, object: Obj, property: usize, names: &[SectionName]) -> bool {
    let has_key = |section: &Section| {
        section
            .keys()
            .any(|key| rt.view(object).class().find_property(split_index(key).0) == Some(property))
    };
    names.iter().any(|name| {
        rt.config(&name.category).is_ok_and(|config| name.found_in(&config).any(has_key))
    })
}

/// Whether the object's very own section gives the whole value. That is an override even while it
/// equals the parent's.
fn is_stated(rt: &Runtime, object: Obj, property: usize) -> bool {
    let field = &rt.view(object).class().properties()[property];
    let is_reader =
        rt.view(object).flags().contains(ObjectFlags::CLASS_DEFAULT) || has_own_section(rt, object);
    let is_whole = !matches!(rt.view(object).value(property).view(), View::Struct(_));
    let own = sections(rt, object, property).pop();
    is_reader
        && is_whole
        && !field.flags().contains(PropertyFlags::GLOBAL_CONFIG)
        && is_mentioned(rt, object, property, own.as_slice())
}

/// For a runtime that gets its first config while it runs: what its default objects have now is what the code gave them.
pub(crate) fn note_code_defaults(rt: &mut Runtime) {
    if rt.plugin::<CodeDefaults>().is_none() {
        let values = |class: &Class| {
            let value = |it: usize| {
                (
                    class.properties()[it].name().clone(),
                    rt.view(class.default_object()).value(it).to_owned(),
                )
            };
            (class.default_object(), config_properties(class).into_iter().map(value).collect())
        };
        let all = rt
            .classes()
            .filter(|it| it.is_native() && !config_properties(it).is_empty())
            .map(values)
            .collect();
        *rt.plugin_mut() = CodeDefaults(all);
    }
}

/// The construction step. The object has no instances yet, and is not ready for hooks.
fn load_into_new_object(
    rt: &mut Runtime,
    object: Obj,
    is_new: &dyn Fn(&Name) -> bool,
) -> Result<()> {
    report_misspelt_keys(rt, object)?;
    let old = rt.plugin_mut::<CodeDefaults>().0.get(&object).cloned();
    let mut own = old.clone().unwrap_or_default();
    own.retain(|name, _| !is_new(name));
    for property in config_properties(rt.view(object).class()) {
        let name = rt.view(object).class().properties()[property].name().clone();
        if !is_new(&name) {
            continue;
        }
        let before = rt.view(object).value(property).to_owned();
        let leaves = rt.view(object).class().plan().leaf_set_of(property);
        let follows_archetype = !rt.view(object).class().is_native()
            && rt.view(object).source_of(property).is_some()
            && rt.view(object).overrides(&leaves).is_empty();
        if rt.view(object).is_permanent() && !follows_archetype {
            own.insert(name, before.clone());
        }
        let value = apply_sections(rt, object, property, before, Layers::All)?;
        rt.view_mut(object).write(property, value.as_ref());
        if is_stated(rt, object, property) {
            rt.view_mut(object).pin_where_equal(&leaves);
        }
    }
    let defaults = &mut rt.plugin_mut::<CodeDefaults>().0;
    _ = if own.is_empty() { defaults.remove(&object) } else { defaults.insert(object, own) };
    if let Some(old) = old {
        rt.on_rollback(move |rt| _ = rt.plugin_mut::<CodeDefaults>().0.insert(object, old));
    }
    Ok(())
}

/// Reports the keys in the object's own section that are nearly the name of a config property.
fn report_misspelt_keys(rt: &Runtime, object: Obj) -> Result<()> {
    let (class, sources) = (rt.view(object).class(), rt.plugin::<Sources>());
    let is_reader =
        rt.view(object).flags().contains(ObjectFlags::CLASS_DEFAULT) || has_own_section(rt, object);
    let last = is_reader.then(|| config_properties(class).pop()).flatten();
    if let Some((sources, own)) = sources.zip(last.and_then(|it| sections(rt, object, it).pop())) {
        let category = sources.category(&own.category)?;
        let unmatched =
            own.found_in(&category.all).flat_map(|it| crate::audit::unmatched_keys(class, it));
        unmatched.filter(|it| it.suggestion().is_some()).for_each(|it| sources.report(it));
    }
    Ok(())
}

/// What config says of one property of one reader.
struct Reading {
    value: OwnedValue,
    is_mentioned: bool,
    is_stated: bool,
}

fn reading(rt: &mut Runtime, object: Obj, property: usize) -> Result<Reading> {
    let is_mentioned = is_mentioned(rt, object, property, &sections(rt, object, property));
    Ok(Reading {
        value: configured_value(rt, object, property, Layers::All)?,
        is_mentioned,
        is_stated: is_stated(rt, object, property),
    })
}

fn config_values(rt: &Runtime, object: Obj) -> Vec<OwnedValue> {
    config_properties(rt.view(object).class())
        .into_iter()
        .map(|property| rt.view(object).value(property).to_owned())
        .collect()
}

pub(crate) fn reload(rt: &mut Runtime) -> Result<Vec<Obj>> {
    if rt.plugin::<Sources>().is_none() {
        return Ok(Vec::new());
    }
    let classes: Vec<_> =
        rt.classes().filter(|class| !config_properties(class).is_empty()).collect();
    let per_object =
        classes.iter().filter(|class| class.flags().contains(ClassFlags::PER_OBJECT_CONFIG));
    let instances = per_object.flat_map(|class| {
        rt.objects_of(class.id()).filter(|&object| rt.view(object).class().id() == class.id())
    });
    let readers: Vec<_> =
        classes.iter().map(|class| class.default_object()).chain(instances).collect();
    let before: HashMap<_, _> =
        readers.iter().map(|&reader| (reader, config_values(rt, reader))).collect();
    rt.atomically(|rt| {
        let mut old = Vec::new();
        for &object in &readers {
            for (position, property) in
                config_properties(rt.view(object).class()).into_iter().enumerate()
            {
                old.push((object, position, property, reading(rt, object, property)?));
            }
        }
        let cache = std::mem::take(&mut *rt.plugin_mut::<Sources>().cache());
        rt.on_rollback(|rt| *rt.plugin_mut::<Sources>().cache() = cache);
        readers.iter().try_for_each(|&reader| report_misspelt_keys(rt, reader))?;
        let mut changed = Vec::new();
        for (object, position, property, old) in old {
            let new = reading(rt, object, property)?;
            // What the files did not change stays as the program left it, even if a parent's change has just passed by.
            if old.is_mentioned || new.is_mentioned {
                let value =
                    if new.value == old.value { &before[&object][position] } else { &new.value };
                changed.extend(rt.view_mut(object).edit(property, value.as_ref())?);
            }
            let leaves = rt.view(object).class().plan().leaf_set_of(property);
            match (old.is_stated, new.is_stated) {
                (_, true) => rt.view_mut(object).pin_where_equal(&leaves),
                (true, false) => rt.view_mut(object).unpin(&leaves),
                (false, false) => {}
            }
        }
        let mut seen = std::collections::HashSet::new();
        changed.retain(|&object| {
            seen.insert(object)
                && before.get(&object).is_none_or(|before| *before != config_values(rt, object))
        });
        changed.iter().try_for_each(|&object| POST_RELOAD_CONFIG.run(rt, object))?;
        Ok(changed)
    })
}

/// The object whose sections stand for this one: itself, or its class's default object.
pub(crate) fn reader_of(rt: &Runtime, object: Obj) -> Result<Obj> {
    Ok(if has_own_section(rt, rt.try_view(object)?.handle()) {
        object
    } else {
        rt.class_of(object)?.default_object()
    })
}

pub(crate) fn reset(rt: &mut Runtime, object: Obj) -> Result<()> {
    let reader = reader_of(rt, object)?;
    rt.atomically(|rt| {
        config_properties(rt.class_of(object)?).into_iter().try_for_each(|property| {
            let value = configured_value(rt, reader, property, Layers::Shipped)?;
            rt.on_commit(move |rt| _ = rt.plugin_mut::<Resets>().0.insert((reader, property)));
            rt.view_mut(object).edit(property, value.as_ref()).map(drop)
        })
    })
}
