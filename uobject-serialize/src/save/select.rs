//! Which objects a file holds, in which order, and what becomes of references to the others.
//!
//! The candidates are listed first, in the file's order. Public and standalone ones are chosen at
//! once, with their default subobjects. Only while others remain are references followed, since a
//! chosen object brings in its outer, its archetype and what it refers to strongly.

use crate::codec::NOT_SAVED;
use crate::format::Ref;
use crate::identity::tombstones::Tombstones;
use crate::kept::Kept;
use crate::per_class::PerClass;
use crate::save_game::{Baselines, Spared, has_state, is_profile};
use std::collections::VecDeque;
use uobject_core::extension::{ObjectView, Slot};
use uobject_core::reflect::{Edge, Leaf, LeafSet, OwnedValue, Plan};
use uobject_core::views::{Heap, LinkerView, ObjectMap, StoredHooks};
use uobject_core::{Class, Name, Obj, ObjectFlags, PropertyFlags, Runtime};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Package(Obj),
    /// The `save_game` properties of every object that the game has made or changed.
    Game,
    /// The same, within one package or object.
    PartOfGame(Obj),
}

impl Scope {
    #[inline]
    pub(crate) fn is_game(self) -> bool {
        !matches!(self, Self::Package(_))
    }

    /// The specifiers that a property needs to be saved.
    pub(super) fn required_flags(self) -> PropertyFlags {
        if self.is_game() { PropertyFlags::SAVE_GAME } else { PropertyFlags::empty() }
    }

    /// The saved leaves that can hold a handle.
    pub(crate) fn saved_handles(self, plan: &Plan) -> LeafSet {
        self.saved_leaves(plan).iter().filter(|&leaf| plan.with_handles().contains(leaf)).collect()
    }

    pub(crate) fn saved_leaves(self, plan: &Plan) -> LeafSet {
        let is_saved = |leaf: &Leaf| {
            let property = plan.properties()[leaf.property()].flags();
            property.contains(self.required_flags()) && !leaf.flags().intersects(NOT_SAVED)
        };
        plan.all().iter().filter(|&leaf| is_saved(&plan.leaves()[leaf])).collect()
    }
}

/// What each object's `serialize` hook wrote.
pub(crate) type Archived = foldhash::HashMap<Obj, Vec<(Name, OwnedValue)>>;

/// What a reference's target is to the file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    /// With the number of its reference.
    Stored(u32),
    /// Another package's, and not in the import table yet.
    Import,
    /// Destroyed, or a candidate that nothing has chosen.
    Gone,
    Transient,
    /// Another package's, and not public.
    Private,
}

impl Target {
    const UNSTORED: [Self; 4] = [Self::Import, Self::Gone, Self::Transient, Self::Private];

    /// No file is large enough to have the highest numbers.
    #[inline(always)]
    fn pack(self) -> u32 {
        match self {
            Self::Stored(number) => number,
            _ => !(Self::UNSTORED.iter().take_while(|&&it| it != self).count() as u32),
        }
    }

    #[inline(always)]
    fn unpack(packed: u32) -> Self {
        Self::UNSTORED.get(!packed as usize).map_or(Self::Stored(packed), |&it| it)
    }
}

impl From<Ref> for Target {
    #[inline(always)]
    fn from(stored: Ref) -> Self {
        Self::Stored(stored.number() as u32)
    }
}

pub(crate) struct Selection {
    pub(super) scope: Scope,
    pub(crate) exports: Vec<Obj>,
    /// The candidates that nothing has chosen.
    pub(super) left_out: Vec<Obj>,
    pub(super) archived: Archived,
    /// Whether any candidate has `pre_save` or `serialize`.
    pub(super) has_hooks: bool,
    pub(super) weak_targets: Vec<Obj>,
    /// The objects outside a part of a game that it refers to, and that no package provides.
    pub(super) links: Vec<Obj>,
    /// In a save game, the exports that no package provides.
    pub(crate) spawned: Vec<Obj>,
    /// The candidates whose archetype can be destroyed.
    pub(super) with_templates: Vec<Obj>,
    /// Packed, since every reference looks one up, and so they had better fit in a cache.
    targets: ObjectMap<u32>,
    /// How many candidates are not chosen.
    left: usize,
    /// What brought in each object that was not chosen at once.
    users: foldhash::HashMap<Slot, Slot>,
}

/// The objects that are yet to be listed, the next one last, each with whether its outer is chosen.
type Stack<'a> = Vec<(ObjectView<'a>, bool)>;

#[inline(always)]
fn push_inners<'a>(stack: &mut Stack<'a>, outer: ObjectView<'a>, is_chosen: bool) {
    let first = stack.len();
    for inner in outer.inners() {
        stack.push((inner, is_chosen));
    }
    if stack.len() > first + 1 {
        // By their names alone, so that neither their age nor their slots reach the file.
        ObjectView::sort_by_name(&mut stack[first..], |item| item.0);
        stack[first..].reverse();
    }
}

/// Whether loading the packages gives the object, so that a save game need not create it.
#[inline]
pub(crate) fn is_provided(object: ObjectView<'_>) -> bool {
    object.flags().contains(ObjectFlags::LOADED) || object.is_template() || object.outer().is_none()
}

pub(crate) fn is_transient(object: ObjectView<'_>) -> bool {
    object.and_outers().any(|part| part.flags().contains(ObjectFlags::TRANSIENT))
}

/// As [`is_transient`], but a save game also holds what is in a transient package.
pub(crate) fn is_left_out_of_games(object: ObjectView<'_>) -> bool {
    object
        .and_outers()
        .any(|part| part.flags().contains(ObjectFlags::TRANSIENT) && part.outer().is_some())
}

/// A default subobject is as public as its owner.
fn is_public(object: ObjectView<'_>) -> bool {
    let mut flags = object.and_outers().map(ObjectView::flags);
    let owner = flags.find(|own| {
        own.contains(ObjectFlags::PUBLIC) || !own.contains(ObjectFlags::DEFAULT_SUBOBJECT)
    });
    object.is_template()
        || object.outer().is_none()
        || owner.is_some_and(|own| own.contains(ObjectFlags::PUBLIC))
}

#[inline(always)]
pub(super) fn has_save_hooks(class: &Class) -> bool {
    matches!(
        StoredHooks::of(class),
        StoredHooks { pre_save: true, .. } | StoredHooks { serialize: true, .. }
    )
}

impl Selection {
    /// One without candidates, to which every object is outside.
    pub(super) fn empty(scope: Scope, archived: Archived) -> Self {
        let (exports, weak_targets, with_templates, targets, users) = Default::default();
        Self {
            links: Vec::new(),
            spawned: Vec::new(),
            scope,
            exports,
            left_out: Vec::new(),
            archived,
            has_hooks: false,
            weak_targets,
            with_templates,
            targets,
            left: 0,
            users,
        }
    }

    /// A save game passes over the `spared` packages.
    pub(super) fn new(rt: &Runtime, scope: Scope, archived: Archived, spared: &Spared) -> Self {
        let mut this = Self::empty(scope, archived);
        match scope {
            Scope::Package(package) => this.list_package(rt.view(package)),
            Scope::Game | Scope::PartOfGame(_) => this.list_game(rt, spared),
        }
        if this.left > 0 {
            this.follow_references(rt);
            let spawned = std::mem::take(&mut this.spawned).into_iter();
            this.spawned = spawned.filter(|&it| this.is_exported(rt.view(it))).collect();
        }
        this
    }

    /// Lists the candidates. `admit` passes over a whole tree with `None`, and otherwise says whether
    /// the object is a candidate, and whether it is a root.
    #[inline(always)]
    fn list<'a>(
        &mut self,
        mut stack: Stack<'a>,
        admit: impl Fn(ObjectView<'a>, ObjectFlags) -> Option<(bool, bool)>,
    ) {
        while let Some((object, is_in_chosen)) = stack.pop() {
            let (flags, handle, archetype) = (object.flags(), object.handle(), object.archetype());
            self.has_hooks |= has_save_hooks(object.class());
            let is_new =
                !flags.contains(ObjectFlags::TRANSIENT) && self.targets.get(handle).is_none();
            let Some((is_candidate, is_root)) = admit(object, flags).filter(|_| is_new) else {
                continue;
            };
            let is_part = is_in_chosen && flags.contains(ObjectFlags::DEFAULT_SUBOBJECT);
            if is_candidate {
                let export = Ref::Export(self.exports.len() as u32).into();
                self.set_target(handle, if is_root || is_part { export } else { Target::Gone });
                self.left += usize::from(!(is_root || is_part));
                self.exports.push(handle);
                if self.scope.is_game() && !flags.contains(ObjectFlags::LOADED) {
                    self.spawned.push(handle);
                }
                if archetype.is_some_and(|it| !it.is_permanent()) {
                    self.with_templates.push(handle);
                }
            }
            if Heap(object.rt()).has_inners(object.slot()) {
                push_inners(&mut stack, object, is_candidate && (is_root || is_part));
            }
        }
    }

    fn list_package(&mut self, package: ObjectView<'_>) {
        let external = LinkerView::external_members(package).filter(|member| member.is_valid());
        let mut stack: Stack<'_> = external.map(|member| (member, false)).collect();
        stack.sort_by(|a, b| b.0.order_by_name(a.0));
        stack.sort_by_cached_key(|it| {
            std::cmp::Reverse(it.0.outer().map(|it| Name::from(it.path())))
        });
        push_inners(&mut stack, package, false);
        self.set_target(package.handle(), Ref::Package.into());
        self.list(stack, |object, flags| {
            let is_root = flags.intersects(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE);
            object.external_package().is_none_or(|own| own == package).then_some((true, is_root))
        });
    }

    fn list_game(&mut self, rt: &Runtime, spared: &Spared) {
        let moved =
            Tombstones::all(rt).filter(|it| rt.is_valid(it.2.object) && it.2.has_changed(rt));
        let moved: foldhash::HashSet<_> = moved.map(|it| it.2.object).collect();
        let (mut packages, mut stack) = (Vec::from_iter(rt.packages()), Stack::new());
        packages.sort_by(|a, b| b.order_by_name(*a));
        let part =
            if let Scope::PartOfGame(part) = self.scope { Some(rt.view(part)) } else { None };
        packages.retain(|&it| part.map_or(!spared.contains(&it.handle()), |part| part == it));
        packages.into_iter().for_each(|package| push_inners(&mut stack, package, false));
        stack.extend(part.filter(|it| it.outer().is_some()).map(|it| (it, false)));
        let baselines = Baselines::of(rt);
        self.list(stack, |object, _| {
            if Some(object) != part && is_profile(object) {
                return None;
            }
            let is_root = has_state(object) && !baselines.is_untouched(object)
                || moved.contains(&object.handle());
            // What a package provides is only referred to, unless it has state of its own.
            (!object.is_template()).then(|| (is_root || !is_provided(object), is_root))
        });
    }

    /// Chooses all that the chosen objects need, and drops the other candidates.
    fn follow_references(&mut self, rt: &Runtime) {
        let mut exports = std::mem::take(&mut self.exports);
        let is_chosen = |this: &Self, object| this.target(rt, object) != Target::Gone;
        let mut chosen: VecDeque<_> =
            exports.iter().copied().filter(|&it| is_chosen(self, it)).collect();
        let (mut with_handles, mut needed) = (PerClass::default(), Vec::new());
        while let Some(holder) = chosen.pop_front().filter(|_| self.left > 0).map(|it| rt.view(it))
        {
            let leaves = with_handles.get(holder, |it| self.scope.saved_handles(it.plan()));
            self.list_needs(holder, leaves, &mut needed);
            for target in needed.drain(..) {
                if self.known_target(target) == Some(Target::Gone) {
                    self.set_target(target, Ref::None.into());
                    self.users.insert(target.slot(), holder.slot());
                    self.left -= 1;
                    chosen.push_back(target);
                }
            }
        }
        self.left_out = exports.extract_if(.., |object| !is_chosen(self, *object)).collect();
        for (&object, position) in exports.iter().zip(0..) {
            self.set_target(object, Ref::Export(position).into());
        }
        self.exports = exports;
    }

    fn list_needs(&self, object: ObjectView<'_>, leaves: &LeafSet, needed: &mut Vec<Obj>) {
        let parts =
            object.inners().filter(|it| it.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT));
        parts
            .chain(object.outer())
            .chain(object.archetype())
            .for_each(|it| needed.push(it.handle()));
        let mut follow = |edge: Edge| {
            needed.extend(
                (edge.is_strong && !edge.flags.intersects(NOT_SAVED)).then_some(edge.target),
            )
        };
        object.properties().visit_handles(leaves, |_, edge| follow(edge));
        for (_, value) in self.archived.get(&object.handle()).into_iter().flatten() {
            value.as_ref().visit_handles(PropertyFlags::empty(), &mut follow);
        }
        needed.extend(Kept::of(object).iter().flat_map(|kept| &kept.inners));
        for unknown in Kept::values(object, self.scope.is_game()) {
            unknown.value.walk(&mut |part| needed.extend(part.as_object()));
        }
    }

    #[inline(always)]
    pub(super) fn set_target(&mut self, object: Obj, target: Target) {
        self.targets.set(object, target.pack());
    }

    #[inline(always)]
    pub(super) fn target(&self, rt: &Runtime, object: Obj) -> Target {
        self.known_target(object).unwrap_or_else(|| self.outside(rt, object))
    }

    /// `None` for an object that is no candidate, and has not been imported.
    #[inline(always)]
    pub(super) fn known_target(&self, object: Obj) -> Option<Target> {
        self.targets.get(object).map(Target::unpack)
    }

    /// The number of a reference to the object in this slot, if the file has that.
    #[inline(always)]
    pub(super) fn stored_at(&self, slot: Slot) -> Option<u32> {
        if let Some(Target::Stored(number)) = self.targets.at(slot).map(Target::unpack) {
            Some(number)
        } else {
            None
        }
    }

    pub(super) fn is_exported(&self, object: ObjectView<'_>) -> bool {
        matches!(self.target(object.rt(), object.handle()), Target::Stored(it) if matches!(Ref::from_number(it), Ref::Export(_)))
    }

    /// For an object that is no candidate.
    #[inline(never)]
    fn outside(&self, rt: &Runtime, object: Obj) -> Target {
        match self.scope {
            _ if !rt.is_valid(object) => Target::Gone,

            scope if scope.is_game() => match rt.view(object) {
                own if is_provided(own) || !is_left_out_of_games(own) => Target::Import,
                _ => Target::Transient,
            },
            _ if is_transient(rt.view(object)) => Target::Transient,
            _ if is_public(rt.view(object)) => Target::Import,
            _ => Target::Private,
        }
    }

    pub(super) fn can_be_archetype(&self, object: ObjectView<'_>) -> bool {
        object.is_permanent()
            || !matches!(
                self.target(object.rt(), object.handle()),
                Target::Gone | Target::Transient
            )
    }

    /// How an export came to be saved, from a public or standalone object on.
    pub(super) fn chain_to(&self, object: ObjectView<'_>) -> String {
        const LONGEST_SHOWN: usize = 16;
        let user = |&slot: &Slot| {
            let own = Heap(object.rt()).object(slot);
            let is_part = own.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT)
                && self.users.get(&own.outer()?.slot()) != Some(&slot);
            self.users.get(&slot).copied().or(own.outer().filter(|_| is_part).map(ObjectView::slot))
        };
        let chain = std::iter::successors(Some(object.slot()), user).take(self.exports.len());
        let mut chain: Vec<_> = chain.collect();
        let hidden = chain.drain(chain.len().min(LONGEST_SHOWN) - 1..chain.len() - 1).count();
        let mut paths: Vec<_> =
            chain.iter().rev().map(|&slot| Heap(object.rt()).object(slot).path()).collect();
        if hidden > 0 {
            paths.insert(1, format!("({hidden} more)"));
        }
        paths.join(" -> ")
    }
}
