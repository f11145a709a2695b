//! Which objects a file holds, in which order, and what becomes of references to the others.
//!
//! The candidates are marked first. From the roots among them, each chosen object brings in its
//! outer, archetype, subobjects and strong references. The same pass notes the few objects with a
//! reference that cannot be saved, so that writing the others needs no second look at their handles.

use crate::codec::NOT_SAVED;
use crate::kept::Kept;
use crate::per_class::PerClass;
use crate::tombstones::Tombstones;
use uobject_core::extension::{ObjectView, Slot};
use uobject_core::reflect::{Edge, Field, Leaf, LeafSet, OwnedValue, Plan};
use uobject_core::views::{Bitmap, Heap, LinkerView, SlotMap, StoredHooks};
use uobject_core::{Class, Name, Obj, ObjectFlags, PropertyFlags, Runtime};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Package(Obj),
    /// The `save_game` properties of every object.
    Game,
}

impl Scope {
    /// The specifiers that a property needs to be saved.
    pub(super) fn required_flags(self) -> PropertyFlags {
        if self == Self::Game { PropertyFlags::SAVE_GAME } else { PropertyFlags::empty() }
    }

    /// The saved leaves that can hold a handle.
    pub(crate) fn saved_handles(self, plan: &Plan) -> LeafSet {
        self.saved_leaves(plan).iter().filter(|&leaf| plan.with_handles().contains(leaf)).collect()
    }

    pub(super) fn saved_leaves(self, plan: &Plan) -> LeafSet {
        let is_saved = |leaf: &Leaf| {
            let property = plan.properties()[leaf.property()].flags();
            property.contains(self.required_flags()) && !leaf.flags().intersects(NOT_SAVED)
        };
        plan.all().iter().filter(|&leaf| is_saved(&plan.leaves()[leaf])).collect()
    }
}

/// What each object's `serialize` hook wrote.
pub(super) type Archived = foldhash::HashMap<Obj, Vec<(Name, OwnedValue)>>;

/// What a reference's target is to the file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    /// Its position is known once the exports are sorted.
    Export(u32),
    OwnPackage,
    Import,
    /// Destroyed, or a candidate that nothing has chosen.
    Gone,
    Transient,
    /// Another package's, and not public.
    Private,
}

pub(super) struct Selection {
    pub(super) scope: Scope,
    pub(super) exports: Vec<Obj>,
    pub(super) archived: Archived,
    /// Whether an export has `pre_save` or `serialize`.
    pub(super) has_hooks: bool,
    /// The exports that may have a reference which must be left out.
    pub(super) to_clean: Bitmap,
    pub(super) weak_targets: Vec<Obj>,
    targets: SlotMap<Option<Target>>,
    /// Each chosen object, with the one that brought it in.
    chosen: Vec<(Slot, Slot)>,
}

/// Whether loading the packages gives the object, so that a save game need not create it.
#[inline]
pub(crate) fn is_provided(object: ObjectView<'_>) -> bool {
    object.flags().contains(ObjectFlags::LOADED) || object.is_template() || object.outer().is_none()
}

pub(crate) fn is_transient(object: ObjectView<'_>) -> bool {
    object.and_outers().any(|part| part.flags().contains(ObjectFlags::TRANSIENT))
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

pub(super) fn has_save_hooks(class: &Class) -> bool {
    matches!(
        StoredHooks::of(class),
        StoredHooks { pre_save: true, .. } | StoredHooks { serialize: true, .. }
    )
}

impl Selection {
    pub(super) fn new(rt: &Runtime, scope: Scope, archived: Archived) -> Self {
        let mut this = Self {
            scope,
            exports: Vec::new(),
            archived: Archived::default(),
            has_hooks: false,
            to_clean: Bitmap::default(),
            weak_targets: Vec::new(),
            targets: SlotMap::default(),
            chosen: Vec::new(),
        };
        match scope {
            Scope::Package(package) => this.choose_roots_of(rt.view(package)),
            Scope::Game => this.choose_roots_of_game(rt),
        }
        let (mut next, mut with_handles) = (0, PerClass::new());
        while let Some(&(slot, _)) = this.chosen.get(next) {
            let object = Heap(rt).object(slot);
            let leaves = with_handles.get(object.class(), |class| {
                this.has_hooks |= has_save_hooks(class);
                scope.saved_handles(class.plan())
            });
            this.choose_what_it_needs(object, leaves, &archived);
            next += 1;
        }
        this.sort(rt);
        Self { archived, ..this }
    }

    /// Marks the objects inside `outers` as candidates. `admit` passes over a whole tree with `None`,
    /// and otherwise says whether the object is a candidate, and whether it is a root.
    #[inline]
    fn mark<'a>(
        &mut self,
        tops: impl Iterator<Item = ObjectView<'a>>,
        mut admit: impl FnMut(ObjectView<'a>) -> Option<(bool, bool)>,
    ) {
        let mut next: Vec<_> = tops.collect();
        next.reverse();
        while let Some(object) = next.pop() {
            let is_new = self.targets.get(object.slot()).is_none();
            if is_new
                && !object.flags().contains(ObjectFlags::TRANSIENT)
                && let Some((is_candidate, is_root)) = admit(object)
            {
                self.targets.set(object.slot(), is_candidate.then_some(Target::Gone));
                if is_root {
                    self.choose(object.slot(), Slot::NONE);
                }
                let first = next.len();
                next.extend(object.inners());
                next[first..].reverse();
            }
        }
    }

    fn choose_roots_of(&mut self, package: ObjectView<'_>) {
        let external = LinkerView::external_members(package).filter(|member| member.is_valid());
        self.mark(external.chain(package.inners()), |object| {
            let is_root = object.flags().intersects(ObjectFlags::PUBLIC | ObjectFlags::STANDALONE);
            object.external_package().is_none_or(|own| own == package).then_some((true, is_root))
        });
    }

    fn choose_roots_of_game(&mut self, rt: &Runtime) {
        let tombstones =
            rt.plugin::<Tombstones>().into_iter().flat_map(|all| all.0.values().flatten());
        let moved: foldhash::HashSet<_> =
            tombstones.filter_map(|(_, tombstone)| tombstone.moved).collect();
        let is_state = |field: &Field| field.flags().contains(PropertyFlags::SAVE_GAME);
        let mut has_state = PerClass::new();
        self.mark(rt.packages().flat_map(ObjectView::inners), |object| {
            let is_root = *has_state
                .get(object.class(), |class| class.properties().iter().any(is_state))
                || Kept::values(object, true).next().is_some()
                || moved.contains(&object.handle());
            // What a package provides is only referred to, unless it has state of its own.
            (!object.is_template()).then(|| (is_root || !is_provided(object), is_root))
        });
    }

    #[inline]
    fn choose(&mut self, slot: Slot, user: Slot) {
        if self.targets.get(slot) == Some(Target::Gone) {
            self.targets.set(slot, Some(Target::Export(0)));
            self.chosen.push((slot, user));
        }
    }

    #[inline]
    fn choose_what_it_needs(
        &mut self,
        object: ObjectView<'_>,
        leaves: &LeafSet,
        archived: &Archived,
    ) {
        let (rt, holder) = (object.rt(), object.slot());
        object.outer().into_iter().for_each(|outer| self.choose(outer.slot(), holder));
        object.archetype().into_iter().for_each(|archetype| self.choose(archetype.slot(), holder));
        for inner in
            object.inners().filter(|it| it.flags().contains(ObjectFlags::DEFAULT_SUBOBJECT))
        {
            self.choose(inner.slot(), holder);
        }
        let mut follow = |edge: Edge| {
            if !edge.flags.intersects(NOT_SAVED) {
                self.follow(rt, holder, edge.target, edge.is_strong);
            }
        };
        object.properties().visit_handles(leaves, |_, edge| follow(edge));
        for (_, value) in archived.get(&object.handle()).into_iter().flatten() {
            value.as_ref().visit_handles(PropertyFlags::empty(), &mut follow);
        }
        if let Some(kept) = Kept::of(object) {
            let mut targets = kept.inners.clone();
            for unknown in Kept::values(object, self.scope == Scope::Game) {
                unknown.value.walk(&mut |part| targets.extend(part.as_object()));
            }
            targets.into_iter().for_each(|target| self.follow(rt, holder, target, true));
        }
    }

    #[inline]
    fn follow(&mut self, rt: &Runtime, holder: Slot, target: Obj, is_strong: bool) {
        if rt.is_valid(target) {
            if self.targets.get(target.slot()).is_none() {
                self.targets.set(target.slot(), Some(self.outside(rt.view(target))));
            }
            if is_strong {
                self.choose(target.slot(), holder)
            } else {
                self.weak_targets.push(target)
            }
            if !matches!(
                self.targets.get(target.slot()),
                Some(Target::Gone | Target::Transient | Target::Private)
            ) {
                return;
            }
        }
        self.to_clean.insert(holder);
    }

    /// Orders the exports by their names alone, so that neither their age nor their slots reach the file.
    fn sort(&mut self, rt: &Runtime) {
        let is_chosen =
            |this: &Self, slot| matches!(this.targets.get(slot), Some(Target::Export(_)));
        let outers = self.chosen.iter().filter_map(|&(slot, _)| Heap(rt).object(slot).outer());
        let outers: foldhash::HashSet<_> =
            outers.map(ObjectView::slot).filter(|&outer| !is_chosen(self, outer)).collect();
        let mut next: Vec<_> = outers.into_iter().map(|outer| Heap(rt).object(outer)).collect();
        let path = |outer: ObjectView<'_>| {
            (self.scope != Scope::Package(outer.handle())).then(|| import_path(outer))
        };
        next.sort_by_cached_key(|&outer| std::cmp::Reverse(path(outer)));
        self.exports.reserve(self.chosen.len());
        while let Some(object) = next.pop() {
            if is_chosen(self, object.slot()) {
                self.targets.set(object.slot(), Some(Target::Export(self.exports.len() as u32)));
                self.exports.push(object.handle());
            }
            let first = next.len();
            next.extend(object.inners().filter(|inner| is_chosen(self, inner.slot())));
            next[first..].sort_unstable_by(|a, b| b.order_by_name(*a));
        }
    }

    /// For an object that is no candidate.
    #[inline(never)]
    fn outside(&self, object: ObjectView<'_>) -> Target {
        match self.scope {
            Scope::Package(package) if package == object.handle() => Target::OwnPackage,
            Scope::Game if is_provided(object) => Target::Import,
            _ if is_transient(object) => Target::Transient,
            _ if is_public(object) => Target::Import,
            _ => Target::Private,
        }
    }

    #[inline]
    pub(super) fn target(&self, rt: &Runtime, target: Obj) -> Target {
        match rt.is_valid(target) {
            true => {
                self.targets.get(target.slot()).unwrap_or_else(|| self.outside(rt.view(target)))
            }
            false => Target::Gone,
        }
    }

    #[inline]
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
        let users: foldhash::HashMap<_, _> = self.chosen.iter().copied().collect();
        let mut chain: Vec<_> =
            std::iter::successors(Some(object.slot()), |slot| users.get(slot)?.some()).collect();
        let hidden = chain.drain(chain.len().min(LONGEST_SHOWN) - 1..chain.len() - 1).count();
        let mut paths: Vec<_> =
            chain.iter().rev().map(|&slot| Heap(object.rt()).object(slot).path()).collect();
        if hidden > 0 {
            paths.insert(1, format!("({hidden} more)"));
        }
        paths.join(" -> ")
    }
}

/// The object's path name, and after a `|` the package that saves it, if the path does not say.
pub(crate) fn import_path(object: ObjectView<'_>) -> Name {
    match object.package() {
        package if object.and_outers().last() == Some(package) => object.path().into(),
        package => format!("{object}|{package}").into(),
    }
}
