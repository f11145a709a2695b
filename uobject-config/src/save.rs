//! Writes an object's settings into the saved file, and leaves the rest of that as it was.

use crate::apply::{
    Layers, Resets, SectionName, config_properties, configured_value, reader_of, sections,
};
use crate::file::decode;
use crate::ini::{Block, LARGEST_FILE, Layer, Line, split_lines, unlike_a_path};
use crate::layers::Sources;
use crate::store::SaveStore;
use crate::typing::split_index;
use std::collections::BTreeMap;
use std::path::Path;
use uobject_core::reflect::{ValueRef, View};
use uobject_core::{Class, Name, Obj, PropertyFlags, Result, Runtime, Value, error};

struct Change {
    section: SectionName,
    property: usize,
    /// Each line's operator and value. None at all takes the key out.
    lines: Vec<(&'static str, String)>,
}

impl Change {
    fn is_in(&self, block: &Block) -> bool {
        self.section.spellings.iter().any(|spelling| block.section == spelling.as_str())
    }

    fn replaces(&self, line: &Line, class: &Class) -> bool {
        class.find_property(split_index(&line.key).0) == Some(self.property)
    }

    fn enter(&self, layer: &mut Layer, class: &Class) {
        for block in layer.blocks.iter_mut().filter(|it| self.is_in(it)) {
            block.lines.retain(|line| !self.replaces(line, class));
        }
        let text = apply(&layer.origin, "", class, self);
        layer.blocks.extend(Layer::parse(&layer.origin, &text).blocks);
    }
}

/// A struct keeps only the members that differ, so that later changes to the others reach the player.
fn difference(value: ValueRef<'_>, shipped: ValueRef<'_>) -> Value {
    let (View::Struct(own), View::Struct(shipped)) = (value.view(), shipped.view()) else {
        return value.to_value();
    };
    let differing = own.iter().zip(shipped.iter()).filter(|(own, shipped)| own.1 != shipped.1);
    Value::Struct(
        differing
            .map(|((field, own), (_, shipped))| (field.name().clone(), difference(own, shipped)))
            .collect(),
    )
}

fn lines_for(
    rt: &Runtime,
    value: ValueRef<'_>,
    shipped: ValueRef<'_>,
) -> Vec<(&'static str, String)> {
    let is_list = matches!(value.unboxed().ty().kind(), uobject_core::reflect::Kind::List(_))
        || matches!(value.view(), View::Set(_));
    match difference(value, shipped) {
        Value::List(elements) if is_list => [("!", "ClearArray".into())]
            .into_iter()
            .chain(elements.iter().map(|element| (".", rt.to_literal(element))))
            .collect(),
        value => vec![("", rt.to_literal(&value))],
    }
}

pub(crate) fn save(rt: &mut Runtime, object: Obj) -> Result<()> {
    let (reader, properties) = (reader_of(rt, object)?, config_properties(rt.class_of(object)?));
    rt.atomically(|rt| {
        let mut by_category = BTreeMap::<Name, Vec<Change>>::new();
        for &property in &properties {
            let value = rt.view(object).value(property).to_owned();
            let was_reset = rt.plugin_mut::<Resets>().0.contains(&(reader, property));
            rt.on_commit(move |rt| _ = rt.plugin_mut::<Resets>().0.remove(&(reader, property)));
            // This leaves the user's spelling alone, and keeps the command line out of the file.
            if was_reset || value != configured_value(rt, reader, property, Layers::All)? {
                let shipped = configured_value(rt, reader, property, Layers::BelowSaved)?;
                let section = sections(rt, reader, property).pop().expect("a reader has a section");
                let lines = if value == shipped {
                    Vec::new()
                } else {
                    lines_for(rt, value.as_ref(), shipped.as_ref())
                };
                by_category.entry(section.category.clone()).or_default().push(Change {
                    section,
                    property,
                    lines,
                });
            }
            for sharer in sharers(rt, reader, property) {
                rt.view_mut(sharer).edit(property, value.as_ref())?;
                if rt.view(sharer).class().properties()[property]
                    .flags()
                    .contains(PropertyFlags::GLOBAL_CONFIG)
                {
                    let leaves = rt.view(sharer).class().plan().leaf_set_of(property);
                    rt.view_mut(sharer).unpin(&leaves);
                }
            }
        }
        for (category, changes) in by_category {
            let nowhere = || {
                error!(
                    InvalidOperation,
                    "there is nowhere to save config: give the builder a `config_dir`, \
                     `saved_config_dir` or `save_store`"
                )
            };
            let file = rt.plugin_mut::<Sources>().saved_file(&category).ok_or_else(nowhere)?;
            let (class, sources) =
                (rt.view(reader).class(), rt.plugin::<Sources>().expect("it has a file"));
            rewrite(&SaveStore::of(rt), &file, class, &changes)?;
            sources.note_saved(&category, &file, |layer| {
                changes.iter().for_each(|it| it.enter(layer, class))
            })?;
        }
        Ok(())
    })
}

/// The objects that will read the saved value as their own: for global config, every default object that has the property.
fn sharers(rt: &Runtime, reader: Obj, property: usize) -> Vec<Obj> {
    let class = rt.view(reader).class();
    if !class.properties()[property].flags().contains(PropertyFlags::GLOBAL_CONFIG) {
        return vec![reader];
    }
    let owner = &rt[class.declaring_class(property)];
    [owner.id()].iter().chain(owner.subclasses()).map(|&class| rt[class].default_object()).collect()
}

fn rewrite(store: &SaveStore, file: &Path, class: &Class, changes: &[Change]) -> Result<()> {
    let old = decode(&store.read(file, LARGEST_FILE, |_| Ok(()))?.unwrap_or_default())
        .map_err(|error| error.while_doing("not saved").in_file(file))?;
    let new =
        changes.iter().fold(old.text.clone(), |text, change| apply(file, &text, class, change));
    if new == old.text { Ok(()) } else { store.write(file, &old.encode(&new)) }
}

fn apply(file: &Path, text: &str, class: &Class, change: &Change) -> String {
    let mut lines: Vec<String> = split_lines(text).map(Into::into).collect();
    let ending =
        ["\r\n", "\n", "\r"].into_iter().find(|ending| text.contains(ending)).unwrap_or("\n");
    let layer = Layer::parse(file, text);
    let blocks = || layer.blocks.iter().filter(|block| change.is_in(block));
    let old: Vec<_> = blocks()
        .flat_map(|block| &block.lines)
        .filter(|line| change.replaces(line, class))
        .collect();

    let key = old.first().map_or(class.properties()[change.property].name().as_str(), |line| {
        split_index(&line.key).0
    });
    let mut new: String = change
        .lines
        .iter()
        .map(|(operator, value)| format!("{operator}{key}={}{ending}", unlike_a_path(value)))
        .collect();
    old.iter().flat_map(|line| line.span.clone()).for_each(|line| lines[line].clear());
    let after_block = blocks()
        .next_back()
        .map(|block| block.lines.last().map_or(block.header + 1, |line| line.span.end));
    let position = old.first().map(|line| line.span.start).or(after_block).unwrap_or_else(|| {
        let gap = if lines.last().is_none_or(|line| line.trim().is_empty()) { "" } else { ending };
        if !new.is_empty() {
            new = format!("{gap}[{}]{ending}{new}", change.section.spellings[0]);
        }
        lines.len()
    });
    if let Some(previous) =
        lines[..position].last_mut().filter(|line| !new.is_empty() && !line.is_empty())
    {
        // The file's last line may lack its ending, or end in a backslash that would swallow ours.
        let is_last_of_file = position == split_lines(text).count();
        *previous += if previous.ends_with(['\r', '\n']) { "" } else { ending };
        *previous +=
            if is_last_of_file && previous.trim_end().ends_with('\\') { ending } else { "" };
    }
    lines.insert(position, new);
    lines.concat()
}
