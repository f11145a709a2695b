//! Objects as text: a section for each, with its class and the values that it overrides.

use super::{free_name, is_structural, outermost};
use crate::RuntimeEditor;
use std::fmt::Write;
use uobject_config::support::IniLayer;
use uobject_core::extension::ObjectView;
use uobject_core::reflect::ValueMut;
use uobject_core::views::LinkerView;
use uobject_core::{
    Error, Guid, Name, Obj, Object, ObjectFlags, PropertyFlags, Result, Runtime, Value, bail, error,
};
use uobject_world::{Actor, Component, Level, RuntimeWorlds};

const HEAD: &str = "; uobject objects";
const CLASS: &str = "(class)";
const TEMPLATE: &str = "(template)";
const GUID: &str = "(guid)";
/// A part that its owner's template has, and it does not.
const WITHOUT: &str = "(without)";
/// An attached actor's transform in the world, for where its parent is missing.
const PLACE: &str = "(place)";
/// Starts the key of what a `serialize` hook writes.
const ARCHIVED: &str = "(archived) ";
const LARGEST: usize = 64 << 20;

/// What a paste has made.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Pasted {
    /// The outermost new objects.
    pub objects: Vec<Obj>,
    /// The values that have no place here, such as references to actors of another level.
    pub skipped: Vec<Error>,
}

pub(crate) fn is_objects(text: &str) -> bool {
    text.trim_start_matches(|it: char| it.is_whitespace() || it == '\u{FEFF}').starts_with(HEAD)
}

fn write_object(rt: &mut Runtime, object: Obj, out: &mut String) -> Result<()> {
    let own = rt.view(object);
    let is_script_made = own.cast::<Component>().is_some_and(|it| rt[it].is_script_made());
    if !own.is_valid() || own.flags().contains(ObjectFlags::TRANSIENT) || is_script_made {
        return Ok(());
    }
    _ = writeln!(out, "\n[{}]\n{CLASS}={}", own.path(), own.class().path());
    if let Some(template) = own.archetype().filter(|it| !it.is_template()) {
        _ = writeln!(out, "{TEMPLATE}={}", template.path());
        template
            .inners()
            .filter(|it| own.find_inner(it.name()).is_none())
            .for_each(|it| _ = writeln!(out, "{WITHOUT}={}", it.name()));
    }
    own.guid().into_iter().for_each(|it| _ = writeln!(out, "{GUID}={it}"));
    if let Some(actor) = own.cast::<Actor>().filter(|&it| rt.attach_parent(it).is_some()) {
        _ = writeln!(out, "{PLACE}={}", rt.to_literal(&Value::of(&rt.world_transform(actor)?)));
    }
    let plan = own.class().plan();
    for leaf in own.overrides(plan.all()).iter() {
        let (path, flags) = (plan.path_of(leaf), plan.leaves()[leaf].flags());
        if !is_structural(&path, flags) && !flags.contains(PropertyFlags::DUPLICATE_TRANSIENT) {
            _ = writeln!(out, "{path}={}", rt.to_literal(&own.properties().leaf(leaf).to_value()));
        }
    }
    let inners: Vec<_> = own.inners().map(ObjectView::handle).collect();
    for (name, value) in LinkerView(rt).write_archive(object)? {
        _ = writeln!(out, "{ARCHIVED}{name}={}", rt.to_literal(&value.as_ref().to_value()));
    }
    inners.into_iter().try_for_each(|it| write_object(rt, it, out))
}

pub(crate) fn copy(rt: &mut Runtime, objects: &[Obj]) -> Result<String> {
    let mut out = format!("{HEAD}\n");
    for object in outermost(rt, objects) {
        let own = rt.view(object);
        if own.outer().is_none()
            || own.is_template()
            || own.cast::<Level>().is_some()
            || own.cast::<uobject_world::World>().is_some()
        {
            bail!(
                InvalidOperation,
                "`{own}` cannot be copied: select actors, components or assets"
            );
        }
        write_object(rt, object, &mut out)?;
    }
    Ok(out)
}

/// The objects that a text stands for, by the paths and GUIDs that it has for them.
#[derive(Default)]
struct Made {
    objects: foldhash::HashMap<Name, Obj>,
    renamed: foldhash::HashMap<Name, String>,
}

impl Made {
    /// The literal with the new objects' paths and GUIDs in place of the old.
    fn follow(&self, literal: &str) -> String {
        let ends = |it: char| "\"'(),=".contains(it);
        let follow = |piece: &str| {
            let word = piece.trim_end_matches(ends);
            self.renamed
                .get(&Name::new(word))
                .map_or(piece.into(), |new| format!("{new}{}", &piece[word.len()..]))
        };
        literal.split_inclusive(ends).map(follow).collect()
    }
}

fn create(
    rt: &mut Runtime,
    (outer, is_root): (Obj, bool),
    name: &str,
    class: &str,
    template: Option<&str>,
) -> Result<Obj> {
    let (class, template) = (rt.load_class(class)?, template.map(|it| rt.find_or_load(it)));
    if let Some(part) =
        rt.find_inner::<Object>(outer, name).filter(|&it| !is_root && rt.is_a(it, class))
    {
        return Ok(part);
    }
    let (is_a, template) =
        (|base| rt[class].derives_from(&rt[base]), template.filter(|_| is_root).transpose()?);
    let (own, what) = (rt.view(outer), &rt[class].name().clone());
    if is_a(rt.class::<Actor>())
        && let Some(level) = own.enclosing::<Level>()
    {
        let name = free_name(rt, level.erase(), name);
        let spawn = rt.spawn_actor::<Actor>(level).class(class).name(name);
        return match template {
            Some(template) => spawn.template(template.retype::<Actor>()).deferred(),
            None => spawn.deferred(),
        }
        .map(Obj::erase);
    }
    if is_a(rt.class::<Component>()) && (is_root || own.cast::<Actor>().is_some()) {
        let actor = own
            .enclosing::<Actor>()
            .ok_or_else(|| error!(InvalidOperation, "select the actor that gets the `{what}`"))?;
        let name = free_name(rt, actor.erase(), name);
        return rt
            .add_component::<Component>(actor)
            .class(class)
            .name(name)
            .unregistered()
            .map(Obj::erase);
    }
    let (outer, flags) = if is_root {
        (own.package().handle(), ObjectFlags::PUBLIC | ObjectFlags::STANDALONE)
    } else {
        (outer, ObjectFlags::empty())
    };
    let name = free_name(rt, outer, name);
    let builder = rt.object::<Object>().class(class).outer(outer).name(name).flags(flags);
    match template {
        Some(template) => builder.template(template).build(),
        None => builder.build(),
    }
}

/// The literal with `None` for each actor of another level, if it has any. Those cannot be referred
/// to, and are not worth loading that level.
fn without_other_levels(literal: &str, package: &str) -> Option<String> {
    let (ends, own) = (['(', ')', ',', '='], format!("{package}."));
    let clean = |piece: &str| {
        let word = piece.trim_end_matches(ends);
        let path = word.trim_matches('"');
        let is_elsewhere =
            path.starts_with('/') && path.contains(":PersistentLevel.") && !path.starts_with(&own);
        if is_elsewhere { format!("None{}", &piece[word.len()..]) } else { piece.into() }
    };
    Some(literal.split_inclusive(ends).map(clean).collect()).filter(|it| it != literal)
}

fn write_value(rt: &mut Runtime, object: Obj, key: &str, literal: &str) -> Result<()> {
    rt.import_text(object, key, literal)?;
    if rt.is_overridden(object, key)? { Ok(()) } else { rt.pin(object, key) }
}

pub(crate) fn paste(rt: &mut Runtime, beside: Obj, text: &str) -> Result<Pasted> {
    if text.len() > LARGEST {
        bail!(LimitExceeded, "the text is larger than {} MiB", LARGEST >> 20);
    }
    if !is_objects(text) {
        bail!(Syntax, "the text is not objects that an editor has copied");
    }
    let ini = IniLayer::parse("<pasted text>".as_ref(), text);
    ini.problems.first().cloned().map_or(Ok(()), Err)?;
    rt.valid_view(beside)?;
    rt.transaction("Paste", |rt| {
        let (mut made, mut pasted, mut all) = (Made::default(), Pasted::default(), Vec::new());
        for block in &ini.blocks {
            let values = |key: &'static str| {
                block.lines.iter().filter(move |it| it.key == key).map(|it| it.value.as_str())
            };
            let (outer, name) = block.section.rsplit_once(['.', ':']).unwrap_or_default();
            let outer =
                made.objects.get(&Name::new(outer)).map_or((beside, true), |&it| (it, false));
            let object = create(
                rt,
                outer,
                name,
                values(CLASS).next().unwrap_or_default(),
                values(TEMPLATE).next(),
            );
            let object = object.map_err(|it| it.at_line(block.header + 1))?;
            for part in values(WITHOUT)
                .filter_map(|it| rt.find_inner::<Component>(object, it))
                .collect::<Vec<_>>()
            {
                rt.destroy_component(part)?;
            }
            if let Some(old) = values(GUID).next().and_then(|it| it.parse::<Guid>().ok()) {
                made.renamed.insert(
                    old.to_string().into(),
                    uobject_core::LazyObj::to(rt, object)?.guid().to_string(),
                );
            }
            made.objects.insert(block.section.clone(), object);
            made.renamed.insert(block.section.clone(), rt.path_name(object)?);
            pasted.objects.extend(outer.1.then_some(object));
            all.push(object);
        }
        for (block, &object) in ini.blocks.iter().zip(&all) {
            let mut archived = LinkerView(rt).write_archive(object)?;
            for line in block
                .lines
                .iter()
                .filter(|it| ![CLASS, TEMPLATE, GUID, WITHOUT, PLACE].contains(&it.key.as_str()))
            {
                let mut literal = made.follow(&line.value);
                if rt.property(object, &line.key).is_ok_and(|it| it.ty().may_hold_handles())
                    && let Some(own) =
                        without_other_levels(&literal, &rt.view(object).package().path())
                {
                    let lost = error!(NotFound, "it refers to an actor of another level");
                    pasted.skipped.push(lost.in_member(&line.key).in_object(rt.view(object)));
                    literal = own;
                }
                let result = match line
                    .key
                    .strip_prefix(ARCHIVED)
                    .map(|name| archived.iter_mut().find(|it| it.0 == name))
                {
                    Some(Some((_, value))) => {
                        rt.import_literal(ValueMut::reborrow(&mut value.as_mut()), &literal)
                    }
                    Some(None) => Err(error!(UnknownProperty, "`serialize` has no such field")),
                    None => write_value(rt, object, &line.key, &literal),
                };
                pasted.skipped.extend(
                    result.err().map(|it| it.in_member(&line.key).in_object(rt.view(object))),
                );
            }
            if let Some(place) = block.lines.iter().find(|it| it.key == PLACE)
                && rt.cast::<Actor>(object).is_some_and(|it| rt.attach_parent(it).is_none())
            {
                pasted.skipped.extend(rt.import_text(object, "transform", &place.value).err());
            }
            if !archived.is_empty() {
                let versions = rt
                    .view(object)
                    .class()
                    .chain()
                    .iter()
                    .map(|&it| (rt[it].path().clone(), rt[it].metadata().version()))
                    .collect();
                LinkerView(rt).read_archive(
                    object,
                    versions,
                    archived.into_iter().map(|it| (it.0, it.1.as_ref().to_value())).collect(),
                )?;
            }
        }
        uobject_world::support::rejoin_play(rt, &[], &all)?;
        for &object in all
            .iter()
            .rev()
            .filter(|&&it| rt.view(it).enclosing::<Level>().is_some())
            .collect::<Vec<_>>()
        {
            match (rt.cast::<Actor>(object), rt.cast::<Component>(object)) {
                _ if !rt.is_valid(object) => {}
                (Some(actor), _) => rt.finish_spawning(actor)?,
                (_, Some(component)) if rt[component].auto_register => {
                    rt.register_component(component)?
                }
                _ => {}
            }
        }
        Ok(pasted)
    })
}
