//! Which objects a file holds, in which order, and what becomes of references to the others.

use crate::codec::NOT_SAVED;
use crate::kept;
use std::ops::Range;
use uobject_core::internal::{Edge, ObjectName, Slot, compare_caseless};
use uobject_core::reflect::OwnedValue;
use uobject_core::{Name, Obj, ObjectFlags, PropertyFlags, Runtime, Value};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Package(Slot),
    /// The `save_game` properties of every object.
    Game,
}

/// What each object's `serialize` hook wrote.
pub(super) type Archived = foldhash::HashMap<Slot, Vec<(Name, OwnedValue)>>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Export(u32),
    OwnPackage,
    Import,
    /// Destroyed, or in this package but not saved with it.
    Gone,
    Transient,
    /// Another package's, and not public.
    Private,
}

const MEMBER: u32 = 1;
const CHOSEN: u32 = 2;
const FIRST_POSITION: u32 = 3;

pub(super) struct Selection {
    pub(super) scope: Scope,
    pub(super) exports: Vec<Slot>,
    pub(super) archived: Archived,
    /// For each slot: nothing, `MEMBER`, `CHOSEN`, and at last its position from `FIRST_POSITION` on.
    marks: Vec<u32>,
    /// Each chosen object, with the one that brought it in.
    chosen: Vec<(Slot, Slot)>,
}

fn is_flagged_transient(rt: &Runtime, slot: Slot) -> bool {
    rt.table.flags(slot).contains(ObjectFlags::TRANSIENT)
}

/// Whether loading the packages gives the object, so that a save game need not create it.
pub(crate) fn is_provided(rt: &Runtime, slot: Slot) -> bool {
    rt.table.flags(slot).contains(ObjectFlags::LOADED)
        || rt.table.is_in_defaults(slot)
        || rt.table.outer(slot) == Slot::NONE
}

/// A default subobject is as public as its owner.
fn is_public(rt: &Runtime, slot: Slot) -> bool {
    let owner = std::iter::once(slot).chain(rt.table.outers(slot)).find(|&part| {
        (rt.table.flags(part) & (ObjectFlags::PUBLIC | ObjectFlags::DEFAULT_SUBOBJECT))
            != ObjectFlags::DEFAULT_SUBOBJECT
    });
    rt.table.is_in_defaults(slot)
        || rt.table.outer(slot) == Slot::NONE
        || owner.is_some_and(|owner| rt.table.flags(owner).contains(ObjectFlags::PUBLIC))
}

impl Selection {
    pub(super) fn new(rt: &Runtime, scope: Scope, archived: Archived) -> Self {
        let marks = vec![0; rt.table.store.occupied().words().len() * 64];
        let mut selection =
            Self { scope, exports: Vec::new(), archived, marks, chosen: Vec::new() };
        match scope {
            Scope::Package(package) => selection.choose_roots_of(rt, package),
            Scope::Game => selection.choose_roots_of_game(rt),
        }
        let mut next = 0;
        // What an object without references needs, its like needs too.
        let mut served = None;
        while let Some(&(slot, _)) = selection.chosen.get(next) {
            let is_bare = !rt.table.has_inners(slot) && !rt.table.annexed().contains(slot);
            let likeness = Some(rt.table.likeness(slot));
            if !is_bare || likeness != served {
                selection.choose_what_it_needs(rt, slot);
                served = likeness.filter(|_| {
                    selection.archived.is_empty()
                        && rt.class_at(slot).properties_with_handles().is_empty()
                });
            }
            next += 1;
        }
        selection.sort(rt);
        selection
    }

    pub(super) fn required_flags(&self) -> PropertyFlags {
        if self.scope == Scope::Game { PropertyFlags::SAVE_GAME } else { PropertyFlags::empty() }
    }

    fn choose_roots_of(&mut self, rt: &Runtime, package: Slot) {
        let external =
            rt.table.annexed().iter().filter(|&slot| rt.external_package_at(slot) == Some(package));
        let mut outers = vec![package];
        let mut admit = |slot: Slot, outers: &mut Vec<Slot>| {
            let is_elsewhere =
                rt.external_package_at(slot).is_some_and(|external| external != package);
            if rt.table.is_living(slot)
                && !is_flagged_transient(rt, slot)
                && !is_elsewhere
                && self.marks[slot.index()] == 0
            {
                self.marks[slot.index()] = MEMBER;
                if rt.table.flags(slot).intersects(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE) {
                    self.choose(slot, Slot::NONE);
                }
                if rt.table.has_inners(slot) {
                    outers.push(slot);
                }
            }
        };
        external.for_each(|slot| admit(slot, &mut outers));
        while let Some(outer) = outers.pop() {
            rt.table.inners(outer).for_each(|slot| admit(slot, &mut outers));
        }
    }

    fn choose_roots_of_game(&mut self, rt: &Runtime) {
        let has_state = |class: &uobject_core::Class| {
            class.properties().iter().any(|field| field.flags().contains(PropertyFlags::SAVE_GAME))
        };
        let with_state: foldhash::HashSet<_> =
            rt.classes().filter(|class| has_state(class)).map(|class| class.id()).collect();
        let moved: foldhash::HashSet<_> = rt
            .departures
            .values()
            .flat_map(|package| package.values())
            .filter_map(|departure| departure.moved)
            .collect();
        let mut outers: Vec<_> = rt.table.inners(Slot::NONE).collect();
        while let Some(outer) = outers.pop() {
            for slot in rt.table.inners(outer).filter(|&slot| {
                rt.table.is_living(slot)
                    && !is_flagged_transient(rt, slot)
                    && !rt.table.is_in_defaults(slot)
            }) {
                let is_root = with_state.contains(&rt.class_at(slot).id())
                    || kept::values(rt, slot, true).next().is_some()
                    || moved.contains(&rt.table.handle(slot));
                // What a package provides is only referred to, unless it has state of its own.
                self.marks[slot.index()] =
                    if is_root || !is_provided(rt, slot) { MEMBER } else { 0 };
                if is_root {
                    self.choose(slot, Slot::NONE);
                }
                outers.push(slot);
            }
        }
    }

    #[inline]
    fn choose(&mut self, slot: Slot, user: Slot) {
        if self.marks[slot.index()] == MEMBER {
            self.marks[slot.index()] = CHOSEN;
            self.chosen.push((slot, user));
        }
    }

    #[inline]
    fn choose_what_it_needs(&mut self, rt: &Runtime, slot: Slot) {
        self.choose(rt.table.outer(slot), slot);
        self.choose(rt.table.archetype(slot), slot);
        for inner in rt.table.inners(slot) {
            if rt.table.flags(inner).contains(ObjectFlags::DEFAULT_SUBOBJECT) {
                self.choose(inner, slot);
            }
        }
        if let Some(Value::List(inners)) = kept::detail(rt, slot, kept::INNERS) {
            for inner in inners {
                if let Value::Object(Some(inner)) = inner
                    && rt.is_valid(*inner)
                {
                    self.choose(inner.slot(), slot);
                }
            }
        }
        let (class, required, is_game) =
            (rt.class_at(slot), self.required_flags(), self.scope == Scope::Game);
        if class.properties_with_handles().is_empty()
            && self.archived.is_empty()
            && rt.table.annex(slot).is_none()
        {
            return;
        }
        let archived = std::mem::take(&mut self.archived);
        let mut follow = |target: Obj| {
            if rt.is_valid(target) {
                self.choose(target.slot(), slot)
            }
        };
        let mut follow_edge = |edge: Edge| {
            if edge.is_strong && !edge.flags.intersects(NOT_SAVED) {
                follow(edge.target)
            }
        };
        for &property in class
            .properties_with_handles()
            .iter()
            .filter(|&&property| class.properties()[property].flags().contains(required))
        {
            rt.table
                .store
                .value(slot, property)
                .visit_handles(class.properties()[property].flags(), &mut follow_edge);
        }
        archived.get(&slot).into_iter().flatten().for_each(|(_, value)| {
            value.as_ref().visit_handles(PropertyFlags::empty(), &mut follow_edge)
        });
        for (unknown, _) in kept::values(rt, slot, is_game) {
            unknown.value.walk(&mut |value| {
                if let Value::Object(Some(target)) = value {
                    follow(*target)
                }
            });
        }
        self.archived = archived;
    }

    /// Orders the exports by their names alone, so that neither their age nor their slots reach the file.
    fn sort(&mut self, rt: &Runtime) {
        let mut all: Vec<_> =
            self.chosen.iter().map(|&(slot, _)| (rt.table.outer(slot), slot)).collect();
        let name = |slot| rt.table.name(slot).parts();
        let order = |a: &(Slot, Slot), b: &(Slot, Slot)| {
            a.0.cmp(&b.0).then_with(|| rt.table.order_names(a.1, b.1))
        };
        if !all.is_sorted_by(|a, b| order(a, b).is_le()) {
            // Sorting by the first letters alone settles most, without a look at the names.
            let mut keyed: Vec<_> = all
                .iter()
                .map(|&(outer, slot)| (outer, ObjectName::sort_key(name(slot)), slot))
                .collect();
            keyed.sort_by(|a, b| {
                (a.0, a.1).cmp(&(b.0, b.1)).then_with(|| order(&(a.0, a.2), &(b.0, b.2)))
            });
            all = keyed.into_iter().map(|(outer, _, slot)| (outer, slot)).collect();
        }
        let (mut inners, mut start) = (foldhash::HashMap::<Slot, Range<usize>>::default(), 0);
        for siblings in all.chunk_by(|a, b| a.0 == b.0) {
            inners.insert(siblings[0].0, start..start + siblings.len());
            start += siblings.len();
        }
        let path = |outer: Slot| {
            if self.scope == Scope::Package(outer) {
                Name::default()
            } else {
                import_path(rt, outer)
            }
        };
        let mut tops: Vec<_> = inners
            .iter()
            .filter(|(outer, _)| self.marks[outer.index()] != CHOSEN)
            .map(|(&outer, range)| (path(outer), range.clone()))
            .collect();
        tops.sort_by(|a, b| compare_caseless(&b.0, &a.0));
        self.exports.reserve(all.len());
        let mut levels: Vec<_> = tops.into_iter().map(|top| top.1).collect();
        while let Some(level) = levels.last_mut() {
            let Some(slot) = level.next().map(|position| all[position].1) else {
                levels.pop();
                continue;
            };
            self.marks[slot.index()] = FIRST_POSITION + self.exports.len() as u32;
            self.exports.push(slot);
            if rt.table.has_inners(slot) {
                levels.extend(inners.get(&slot).cloned());
            }
        }
    }

    #[inline]
    pub(super) fn position(&self, slot: Slot) -> Option<u32> {
        self.marks[slot.index()].checked_sub(FIRST_POSITION)
    }

    #[inline]
    pub(super) fn fate(&self, rt: &Runtime, target: Obj) -> Fate {
        if !rt.is_valid(target) {
            return Fate::Gone;
        }
        let slot = target.slot();
        if let Some(position) = self.position(slot) {
            return Fate::Export(position);
        }
        match self.scope {
            Scope::Package(package) if slot == package => Fate::OwnPackage,
            Scope::Game if is_provided(rt, slot) => Fate::Import,
            _ if self.marks[slot.index()] == MEMBER => Fate::Gone,
            _ if std::iter::once(slot)
                .chain(rt.table.outers(slot))
                .any(|part| is_flagged_transient(rt, part)) =>
            {
                Fate::Transient
            }
            _ if is_public(rt, slot) => Fate::Import,
            _ => Fate::Private,
        }
    }

    #[inline]
    pub(super) fn can_be_archetype(&self, rt: &Runtime, slot: Slot) -> bool {
        rt.table.is_everlasting(slot)
            || !matches!(self.fate(rt, rt.table.handle(slot)), Fate::Gone | Fate::Transient)
    }

    /// How an export came to be saved, from a public or standalone object on.
    pub(super) fn chain_to(&self, rt: &Runtime, slot: Slot) -> Vec<String> {
        const LONGEST_SHOWN: usize = 16;
        let users: foldhash::HashMap<_, _> = self.chosen.iter().copied().collect();
        let mut chain: Vec<_> =
            std::iter::successors(Some(slot), |slot| users.get(slot)?.some()).collect();
        chain.reverse();
        let hidden = chain.len().saturating_sub(LONGEST_SHOWN);
        let shown =
            chain.iter().enumerate().filter(|(position, _)| !(1..=hidden).contains(position));
        let mut paths: Vec<_> = shown.map(|(_, &slot)| rt.path_at(slot)).collect();
        if hidden > 0 {
            paths.insert(1, format!("({hidden} more)"));
        }
        paths
    }
}

/// The object's path name, and after a `|` the package that saves it, if the path does not say.
pub(crate) fn import_path(rt: &Runtime, slot: Slot) -> Name {
    let (path, package) = (rt.path_at(slot), rt.package_at(slot));
    match rt.table.outers(slot).last().is_some_and(|outermost| outermost != package) {
        true => format!("{path}|{}", rt.path_at(package)).into(),
        false => path.into(),
    }
}
