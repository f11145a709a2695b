//! Layers merged into one set of sections, as text.

use crate::ini::{Layer, Line, Operator};
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use uobject_core::reflect::Literal;
use uobject_core::support::{Caseless, NameMap};
use uobject_core::{Error, Name, Result, error};

/// Config as text: sections of keys, each with a list of values. Names ignore case.
#[derive(Clone, Debug, Default)]
pub struct Config {
    sections: Vec<Section>,
    positions: NameMap<usize>,
    layers: usize,
    problems: Vec<Error>,
}

/// One section of a [`Config`].
#[derive(Clone, Debug)]
pub struct Section {
    name: Name,
    pub(crate) place: Place,
    pub(crate) keys: Vec<Key>,
    positions: NameMap<usize>,
    /// For each `@K=Field`, the field.
    keyed_by: NameMap<String>,
    lines_applied: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Place(Arc<Path>, usize);

#[derive(Clone, Debug)]
pub(crate) struct Key {
    pub(crate) name: Name,
    /// Where it was last mentioned.
    pub(crate) place: Place,
    /// Removed ones leave a gap, so that the positions in `by_text` hold.
    entries: Vec<Option<Entry>>,
    by_text: HashMap<String, Vec<usize>>,
    by_field: Option<(String, HashMap<String, usize>)>,
    /// The layer whose plain lines it is gathering.
    set_in_layer: usize,
    /// When it was last emptied or set anew, in lines of its section.
    pub(crate) reset_at: usize,
}

/// One value of a key.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) text: String,
    /// Whether it came from `K=v`, and so may be a whole list.
    pub(crate) is_plain: bool,
    place: Place,
}

impl Place {
    pub(crate) fn locate(&self, error: Error) -> Error {
        error.in_file(&*self.0).at_line(self.1)
    }
}

impl Entry {
    pub(crate) fn locate(&self, error: Error) -> Error {
        self.place.locate(error)
    }
}

/// The value of `field` in a struct literal.
fn field_of(text: &str, field: &str) -> Option<String> {
    Literal::parse(text).ok()?.member(field).map(|it| it.text().into())
}

/// What an entry is compared by, so that its quotes do not matter.
fn unquoted(text: &str) -> String {
    let quoted = text.starts_with('"').then(|| Literal::parse(text).ok()).flatten();
    quoted.map_or(text.into(), |it| it.text().into())
}

impl Key {
    pub(crate) fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().flatten()
    }

    fn push(&mut self, entry: Entry) {
        self.by_text.entry(unquoted(&entry.text)).or_default().push(self.entries.len());
        if let Some((field, positions)) = &mut self.by_field {
            field_of(&entry.text, field)
                .into_iter()
                .for_each(|value| _ = positions.entry(value).or_insert(self.entries.len()));
        }
        self.entries.push(Some(entry));
    }

    fn remove(&mut self, position: usize) {
        let Some(entry) = self.entries[position].take() else { return };
        self.by_text.entry(unquoted(&entry.text)).or_default().retain(|&other| other != position);
        if let Some((field, positions)) = &mut self.by_field {
            field_of(&entry.text, field).map(|value| positions.remove(&value));
        }
    }

    /// The entry whose `field` is the same as that of `text`.
    fn find_same_key(&mut self, text: &str, field: &str) -> Option<usize> {
        if self.by_field.as_ref().is_none_or(|index| index.0 != field) {
            let entries = self.entries.iter().enumerate().rev();
            self.by_field = Some((
                field.into(),
                entries
                    .filter_map(|(position, entry)| {
                        Some((field_of(&entry.as_ref()?.text, field)?, position))
                    })
                    .collect(),
            ));
        }
        self.by_field.as_ref()?.1.get(&field_of(text, field)?).copied()
    }
}

impl Section {
    fn apply(&mut self, line: &Line, place: Place, layer: usize) {
        self.lines_applied += 1;
        if line.operator == Operator::KeyBy {
            self.keyed_by.insert(line.key.clone(), line.value.trim_matches('"').into());
            return;
        }
        if line.operator == Operator::Remove && !self.positions.contains_key(&line.key) {
            return;
        }
        let blank = |name: &Name| Key {
            name: name.clone(),
            place: place.clone(),
            entries: Vec::new(),
            by_text: HashMap::new(),
            by_field: None,
            set_in_layer: 0,
            reset_at: 0,
        };
        let position = *self.positions.entry(line.key.clone()).or_insert_with(|| {
            self.keys.push(blank(&line.key));
            self.keys.len() - 1
        });
        let key = &mut self.keys[position];
        if line.operator == Operator::Clear
            || line.operator == Operator::Set && key.set_in_layer != layer
        {
            let set_in_layer = if line.operator == Operator::Set { layer } else { 0 };
            *key = Key { set_in_layer, reset_at: self.lines_applied, ..blank(&key.name) };
        }
        key.place = place.clone();
        let entry =
            Entry { text: line.value.clone(), is_plain: line.operator == Operator::Set, place };
        let same = key
            .by_text
            .get(&unquoted(&line.value))
            .and_then(|positions| positions.first().copied());
        match (line.operator, same) {
            (Operator::Set | Operator::Add, _) => key.push(entry),
            (Operator::Remove, Some(position)) => key.remove(position),
            (Operator::AddUnique, None) => match self
                .keyed_by
                .get(&line.key)
                .and_then(|field| key.find_same_key(&line.value, field))
            {
                Some(position) => {
                    let old = key.entries[position]
                        .replace(entry)
                        .map(|old| old.text)
                        .unwrap_or_default();
                    key.by_text
                        .entry(unquoted(&old))
                        .or_default()
                        .retain(|&other| other != position);
                    key.by_text.entry(unquoted(&line.value)).or_default().push(position);
                }
                None => key.push(entry),
            },
            _ => {}
        }
    }

    /// Its name, as it was first written.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its keys, in the order in which they first appear.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.keys.iter().map(|key| key.name.as_str())
    }

    /// The values of a key as they were written, quotes included.
    pub fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        self.entries(key).map(|entry| entry.text.as_str())
    }

    pub(crate) fn entries(&self, key: &str) -> impl Iterator<Item = &Entry> {
        self.positions
            .get(&Caseless(key))
            .into_iter()
            .flat_map(|&position| self.keys[position].entries())
    }

    /// The last value of a key, without its quotes and escapes.
    pub fn get(&self, key: &str) -> Option<String> {
        self.values(key).last().map(unquoted)
    }
}

impl Config {
    /// Reads these files as layers, the last one on top.
    pub fn from_files(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut config = Self::default();
        for file in files {
            let file = file.as_ref();
            config.add(
                &Layer::read(file)?
                    .ok_or_else(|| error!(NotFound, "there is no such file").in_file(file))?,
            );
        }
        Ok(config)
    }

    pub(crate) fn add(&mut self, layer: &Layer) {
        self.layers += 1;
        self.problems.extend_from_slice(&layer.problems);
        for block in &layer.blocks {
            let place = |line: usize| Place(layer.origin.clone(), line + 1);
            let position = *self.positions.entry(block.section.clone()).or_insert_with(|| {
                let (positions, keyed_by) = Default::default();
                self.sections.push(Section {
                    name: block.section.clone(),
                    place: place(block.header),
                    keys: Vec::new(),
                    positions,
                    keyed_by,
                    lines_applied: 0,
                });
                self.sections.len() - 1
            });
            block.lines.iter().for_each(|line| {
                self.sections[position].apply(line, place(line.span.start), self.layers)
            });
        }
    }

    /// Its sections, in the order in which they first appear.
    pub fn sections(&self) -> impl Iterator<Item = &Section> {
        self.sections.iter()
    }

    /// The section with this name, such as `/Script/Dungeon.Monster`.
    pub fn section(&self, name: &str) -> Option<&Section> {
        self.positions.get(&Caseless(name)).map(|&position| &self.sections[position])
    }

    /// The lines that could not be parsed.
    pub fn problems(&self) -> &[Error] {
        &self.problems
    }
}
