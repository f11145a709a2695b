//! Tells which exports of three documents are one object, and gives each object one path.
//!
//! A side's history says what it has renamed and deleted. A rename that was typed into the text
//! form has no entry, and is recognized by its values, as git recognizes a renamed file.

use super::conflicts::{Conflict, THEIRS};
use super::values::{Choice, choose};
use crate::document::{Document, DocumentExport};
use crate::format::*;
use std::collections::BTreeMap;
use uobject_core::Name;
use uobject_core::extension::ObjectName;

type Map<K, V> = foldhash::HashMap<K, V>;

/// Among more pairs than this, only exports with equal values are taken for renamed.
const MOST_COMPARED: usize = 1 << 20;

/// Ends the key that a name leads to if two branches have given it to two objects. No object has that.
const EITHER: &str = "~either";

fn positions(document: &Document) -> Map<Name, usize> {
    document.exports.iter().map(|export| export.path.clone()).zip(0..).collect()
}

/// Its values, without its own path in the references to its parts.
fn values_of(export: &DocumentExport) -> BTreeMap<Name, String> {
    let mut facts = export.facts();
    facts.retain(|name, _| *name != "(class)" && *name != "(flags)");
    facts.values_mut().for_each(|text| *text = text.replace(&format!("\"{}", export.path), "\""));
    facts
}

/// Pairs exports that have gone with those that have come, if most of their values are the same.
fn pair_by_values(
    gone: Vec<(usize, &DocumentExport)>,
    new: Vec<(usize, &DocumentExport)>,
) -> Vec<(usize, usize)> {
    let (mut by_values, mut pairs, mut left) =
        (BTreeMap::<_, Vec<_>>::new(), Vec::new(), Vec::new());
    new.iter().rev().for_each(|it| by_values.entry(values_of(it.1)).or_default().push(it.0));
    for (old, values) in gone.iter().map(|it| (it.0, values_of(it.1))) {
        match by_values.get_mut(&values).and_then(Vec::pop) {
            Some(new) => pairs.push((old, new)),
            None => left.push((old, values)),
        }
    }
    for (old, values) in left.into_iter().take_while(|_| gone.len() * new.len() <= MOST_COMPARED) {
        let shared = |theirs: &BTreeMap<Name, String>| {
            let same = || values.iter().filter(|it| theirs.get(it.0) == Some(it.1));
            let count =
                if same().any(|it| *it.0 == "(guid)") { usize::MAX } else { same().count() };
            Some(count).filter(|&count| count > values.len().max(theirs.len()) / 2)
        };
        let candidates = by_values.iter_mut().filter(|it| !it.1.is_empty());
        let best = candidates.filter_map(|it| Some((shared(it.0)?, it.1))).max_by_key(|it| it.0);
        pairs.extend(best.and_then(|it| it.1.pop()).map(|new| (old, new)));
    }
    pairs
}

/// For each export of `base`, its position in `side`.
fn counterparts(base: &Document, side: &Document) -> Vec<Option<usize>> {
    let (in_base, in_side) = (positions(base), positions(side));
    let (mut found, mut is_taken) =
        (vec![None; base.exports.len()], vec![false; side.exports.len()]);
    // Only its values can tell which of the two objects with its name it is.
    let mut is_shared = vec![false; base.exports.len()];
    let mut by_depth = BTreeMap::<usize, Vec<usize>>::new();
    for (index, export) in base.exports.iter().enumerate() {
        let key = base.summary.history.key_at(&export.path);
        match side.summary.history.follow(&key) {
            Some(same) if key == same.as_str() || same.contains(EITHER) => {
                is_shared[index] = same.ends_with(EITHER);
                by_depth.entry(key.matches('.').count()).or_default().push(index)
            }
            moved => {
                found[index] = moved.and_then(|key| in_side.get(&Name::new(&plain(&key))).copied())
            }
        }
    }
    found.iter().flatten().for_each(|&it| is_taken[it] = true);
    for indices in by_depth.into_values() {
        let mut gone = BTreeMap::<(Name, Name), Vec<_>>::new();
        for (index, export) in indices.into_iter().map(|index| (index, &base.exports[index])) {
            let outer = export.outer().unwrap_or_default();
            let outer = in_base
                .get(&Name::new(outer))
                .map_or(Some(outer), |&it| Some(&side.exports[found[it]?].path));
            let Some(outer) = outer else { continue };
            found[index] = in_side
                .get(&Name::from(join_key(outer, export.name())))
                .copied()
                .filter(|&it| !is_taken[it] && !is_shared[index]);
            match found[index] {
                Some(position) => is_taken[position] = true,
                None => gone
                    .entry((outer.into(), export.class().into()))
                    .or_default()
                    .push((index, export)),
            }
        }
        let mut new = BTreeMap::<(Name, Name), Vec<_>>::new();
        for it in side.exports.iter().enumerate().filter(|it| !gone.is_empty() && !is_taken[it.0]) {
            new.entry((it.1.outer().unwrap_or_default().into(), it.1.class().into()))
                .or_default()
                .push(it);
        }
        for (old, position) in gone
            .into_iter()
            .flat_map(|it| pair_by_values(it.1, new.remove(&it.0).unwrap_or_default()))
        {
            (found[old], is_taken[position]) = (Some(position), true);
        }
    }
    found
}

/// An object's outer: another object, or the package or an import, by its path.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Outer {
    Object(usize),
    Outside(Name),
}

struct Object {
    /// Its position among the exports of each side.
    exports: [Option<usize>; 3],
    outer: Outer,
    name: String,
}

pub(super) struct Renames<'a> {
    sides: [&'a Document; 3],
    objects: Vec<Object>,
    /// For each side, the object of each export.
    by_path: [Map<Name, usize>; 3],
    /// Each with the object that it is about.
    conflicts: Vec<(usize, Difference)>,
    /// The new objects whose generated names the other side has given to new objects too.
    namesakes: Vec<usize>,
}

enum Difference {
    /// The outer and name that they gave it.
    Name(Outer, String),
    /// The object of theirs that has the same name.
    Duplicate(usize),
}

impl<'a> Renames<'a> {
    pub(super) fn new(sides: [&'a Document; 3]) -> Self {
        let [ours, theirs] = [1, 2].map(|side| counterparts(sides[0], sides[side]));
        let (objects, by_path, conflicts, namesakes) = Default::default();
        let mut this = Self { sides, objects, by_path, conflicts, namesakes };
        (0..ours.len()).for_each(|index| this.add([Some(index), ours[index], theirs[index]]));
        for side in [1, 2] {
            for (index, export) in sides[side].exports.iter().enumerate() {
                if !this.by_path[side].contains_key(&export.path) {
                    this.add(std::array::from_fn(|own| (own == side).then_some(index)));
                }
            }
        }
        (0..this.objects.len()).for_each(|object| this.choose_place(object));
        this.break_circles();
        this.separate_names();
        this
    }

    fn add(&mut self, exports: [Option<usize>; 3]) {
        for (side, index) in exports.into_iter().enumerate() {
            self.by_path[side].extend(
                index.map(|it| (self.sides[side].exports[it].path.clone(), self.objects.len())),
            );
        }
        self.objects.push(Object {
            exports,
            outer: Outer::Outside(Name::default()),
            name: String::new(),
        });
    }

    fn export(&self, object: usize, side: usize) -> Option<&'a DocumentExport> {
        self.objects[object].exports[side].map(|index| &self.sides[side].exports[index])
    }

    fn place(&self, object: usize, side: usize) -> Option<(Outer, String)> {
        let export = self.export(object, side)?;
        let outer = Name::new(export.outer().unwrap_or_default());
        Some((
            self.by_path[side].get(&outer).map_or(Outer::Outside(outer), |&it| Outer::Object(it)),
            export.name().into(),
        ))
    }

    fn choose_place(&mut self, object: usize) {
        let [base, ours, theirs] = [0, 1, 2].map(|side| self.place(object, side));
        let place = match (base, ours, theirs) {
            (Some(base), Some(ours), Some(theirs)) => {
                let outer = choose(&[&base.0, &ours.0, &theirs.0]);
                let name = choose(&[&base.1, &ours.1, &theirs.1]);
                let side = |choice| if choice == Choice::Theirs { &theirs } else { &ours };
                let place = (side(outer).0.clone(), side(name).1.clone());
                if [outer, name].contains(&Choice::Conflict) {
                    self.conflicts.push((object, Difference::Name(theirs.0, theirs.1)));
                }
                place
            }
            (base, ours, theirs) => ours.or(theirs).or(base).expect("some side has it"),
        };
        (self.objects[object].outer, self.objects[object].name) = place;
    }

    fn and_outers(&self, object: usize) -> impl Iterator<Item = usize> {
        let outer = |&it: &usize| {
            if let Outer::Object(outer) = self.objects[it].outer { Some(outer) } else { None }
        };
        std::iter::successors(Some(object), outer).take(self.objects.len() + 1)
    }

    /// Each side may have moved one object into the other. Then our move stands.
    fn break_circles(&mut self) {
        for object in 0..self.objects.len() {
            let own = self.place(object, 1).or_else(|| self.place(object, 0));
            if let Some(own) = own.filter(|own| own.0 != self.objects[object].outer)
                && self.and_outers(object).skip(1).any(|outer| outer == object)
            {
                let Object { outer, name, .. } = &mut self.objects[object];
                self.conflicts.push((
                    object,
                    Difference::Name(std::mem::replace(outer, own.0), name.clone()),
                ));
            }
        }
    }

    /// Whether both sides have added the same thing, as a cherry-pick does.
    fn are_one(&self, own: usize, other: usize) -> bool {
        let ([None, Some(ours), None], [None, None, Some(theirs)]) =
            (self.objects[own].exports, self.objects[other].exports)
        else {
            return false;
        };
        // A generated name says nothing, so then all inside must agree too.
        let is_numbered = ObjectName::split(&self.objects[own].name).is_some();
        let tree = |side: usize, first: usize| {
            let (root, rest) =
                self.sides[side].exports[first..].split_first().expect("it is one of them");
            let inside = rest.iter().take_while(move |it| {
                is_numbered && it.path.starts_with(&format!("{}.", root.path))
            });
            std::iter::once(root).chain(inside).map(|it| (it.name(), it.class(), values_of(it)))
        };
        tree(1, ours).eq(tree(2, theirs))
    }

    /// Gives another name to each object whose name is taken: ours come first, and those that a side has deleted last.
    fn separate_names(&mut self) {
        let keys = self.sides.iter().flat_map(|side| side.summary.history.moves.keys());
        let names = keys
            .map(|key| plain(split_key(key).1).into_owned())
            .chain(self.objects.iter().map(|it| it.name.clone()));
        let mut next = Map::<Name, u32>::default();
        for name in names {
            if let Some((stem, number)) = ObjectName::split(&name) {
                next.entry(stem.into())
                    .and_modify(|next| *next = (number + 1).max(*next))
                    .or_insert(number + 1);
            }
        }
        let rank = |&object: &usize| match self.objects[object].exports {
            [Some(_), None, _] | [Some(_), _, None] => 2,
            _ => u8::from(self.place(object, 1).is_none_or(|it| it.1 != self.objects[object].name)),
        };
        let mut order: Vec<_> = (0..self.objects.len()).map(|it| (rank(&it), it)).collect();
        order.sort_unstable();
        let (mut taken, mut united) = (Map::<(Outer, Name), usize>::default(), Map::default());
        for (rank, object) in order {
            if let Outer::Object(outer) = &mut self.objects[object].outer {
                *outer = united.get(outer).copied().unwrap_or(*outer);
            }
            loop {
                let Object { outer, name, exports } = &self.objects[object];
                let first = *taken.entry((outer.clone(), name.as_str().into())).or_insert(object);
                if first == object || self.are_one(first, object) {
                    united.insert(object, first);
                    break;
                }
                self.objects[object].name =
                    match ObjectName::split(name).filter(|_| exports[0].is_none()) {
                        Some((stem, _)) => {
                            self.namesakes
                                .extend(self.objects[first].exports[0].is_none().then_some(first));
                            let number = next.entry(stem.into()).or_default();
                            format!("{stem}_{}", std::mem::replace(number, *number + 1))
                        }
                        None if rank == 2 => format!("{name}~old"),
                        None => {
                            self.conflicts.push((first, Difference::Duplicate(object)));
                            format!("{name}{THEIRS}")
                        }
                    };
            }
        }
    }

    fn path_in(&self, outer: &Outer, name: &str) -> Name {
        let outers: Vec<_> = if let Outer::Object(outer) = outer {
            self.and_outers(*outer).collect()
        } else {
            Vec::new()
        };
        let start = match outers.last().map_or(outer, |&last| &self.objects[last].outer) {
            Outer::Outside(path) => path.as_str(),
            Outer::Object(_) => "",
        };
        let names = outers.iter().rev().map(|&it| self.objects[it].name.as_str()).chain([name]);
        names.fold(start.to_owned(), |path, name| join_key(&path, name)).into()
    }

    fn path(&self, object: usize) -> Name {
        self.path_in(&self.objects[object].outer, &self.objects[object].name)
    }

    /// A side with the merged paths.
    pub(super) fn renamed(&self, side: usize) -> Document {
        let (mut document, own) = (self.sides[side].clone(), &self.sides[side].summary.history);
        let paths: Map<_, _> = self.by_path[side]
            .iter()
            .map(|(old, &it)| (old.clone(), (it, self.path(it))))
            .collect();
        document.map_exports(&|path| {
            // A soft reference follows the history, which has no entry for an object that has just come.
            let added = || {
                let (package, key) = split_path(path);
                let (object, new) =
                    paths.get(&Name::new(&plain(&key))).filter(|_| own.name == package)?;
                let is_renamed = self.objects[*object].exports[0].is_none() && *new != *plain(&key);
                is_renamed.then(|| path_in(package, new).into())
            };
            paths.get(path).map(|it| it.1.clone()).or_else(added)
        });
        document
    }

    /// The paths of the objects that one side has renamed or moved, and the other has deleted.
    pub(super) fn moved_and_deleted(&self) -> foldhash::HashSet<Name> {
        let is_it = |&it: &usize| match [0, 1, 2].map(|side| self.place(it, side)) {
            [Some(base), Some(own), None] | [Some(base), None, Some(own)] => base != own,
            _ => false,
        };
        (0..self.objects.len()).filter(is_it).map(|it| self.path(it)).collect()
    }

    pub(super) fn conflicts(&self) -> impl Iterator<Item = (String, Conflict)> {
        self.conflicts.iter().map(|(object, difference)| match difference {
            Difference::Name(outer, name) => (
                format!("{}:(name)", self.path(*object)),
                Conflict::TheirsIs(self.path_in(outer, name).to_string()),
            ),
            Difference::Duplicate(other) => {
                (self.path(*object).to_string(), Conflict::Duplicate(self.path(*other).to_string()))
            }
        })
    }

    /// Another file that has such a name may mean either object. So it is given up, and leads to neither.
    pub(super) fn retire_shared_names(&self, merged: &mut Document) {
        let (history, mut moves) = (&mut merged.summary.history, Map::default());
        for path in self.namesakes.iter().map(|&it| self.path(it)) {
            let old = history.key_at(&path);
            history.moves.insert(old.clone(), Some(format!("{old}{EITHER}").into()));
            moves.insert(old, history.key_at(&path));
        }
        let history = &merged.summary.history;
        let mut follow = |path: &Name| {
            let (package, key) = split_path(path);
            let mut outers = key_and_outers(&key).filter(|_| history.claims(&package.into()));
            let (new, below) = outers.find_map(|it| Some((moves.get(&it.0)?, it.1)))?;
            Some(path_in(package, &join_key(new, below)).into())
        };
        for export in merged.exports.iter_mut().filter(|_| !self.namesakes.is_empty()) {
            export.map_paths(&mut follow);
        }
    }

    /// A history by which every side's stored paths lead to the objects in `merged`.
    pub(super) fn history(&self, merged: &Document) -> History {
        let [base, ours, theirs] = self.sides.map(|side| &side.summary.history);
        let mut history = theirs.clone();
        history.moves.extend(ours.moves.clone());
        history.former_names.extend(ours.former_names.iter().cloned());
        if ours.name != base.name && ours.name != theirs.name && !ours.name.is_empty() {
            history.rename(ours.name.clone());
        }
        history.former_names.retain(|name| !name.is_empty() && *name != history.name);
        let (present, mut repairs) = (positions(merged), BTreeMap::new());
        for (object, side) in
            (0..self.sides[0].exports.len()).flat_map(|it| [(it, 0), (it, 1), (it, 2)])
        {
            let Some(export) = self.export(object, side) else { continue };
            let key = self.sides[side].summary.history.key_at(&export.path);
            let path = Some(self.path(object)).filter(|path| present.contains_key(path));
            let is_right = match (history.follow(&key), &path) {
                (Some(key), _) if key.contains(EITHER) => true,
                (Some(key), Some(path)) => *path == *plain(&key),
                (Some(key), None) => key.starts_with('/') || history.name.is_empty(),
                (None, path) => path.is_none(),
            };
            let follows_outer =
                repairs.get(&Name::new(split_key(&key).0)).is_some_and(|outer: &Option<Name>| {
                    outer.as_ref().map(|outer| join_key(outer, export.name()).into()) == path
                });
            let is_implied = follows_outer && !history.moves.contains_key(&key);
            repairs.extend((!is_right && !is_implied).then_some((key, path)));
        }
        // All are given up first, since that decides the generations of the new names.
        history.moves.extend(repairs.keys().map(|key| (key.clone(), None)));
        let targets: Vec<_> = repairs
            .into_iter()
            .map(|(key, path)| (key, path.map(|it| history.key_at(&it))))
            .collect();
        history.moves.extend(targets);
        history
    }
}
