//! Which objects refer into which other packages. The write record keeps this up to date, so that
//! unloading many packages does not read every object for each.

use uobject_core::internal::{Slot, WriteCursor, slots_in};
use uobject_core::{Obj, PropertyFlags, Runtime};

#[derive(Default)]
struct Referrers {
    /// With the table's count of moves, since one changes the package of all that is inside it.
    read: Option<(WriteCursor, u64)>,
    /// By the outermost package of the target. Some may refer to it no longer.
    by_package: foldhash::HashMap<Slot, foldhash::HashSet<Obj>>,
}

/// The package that saves an object, and its outermost one.
type Home = (Slot, Slot);

/// Remembers the homes of outers, since a chain of them can be long.
#[derive(Default)]
struct Homes(foldhash::HashMap<Slot, Home>);

impl Homes {
    fn of(&mut self, rt: &Runtime, slot: Slot) -> Home {
        let within = |outer: Option<Home>, slot| {
            let (package, outermost) = outer.unwrap_or((slot, slot));
            (rt.external_package_at(slot).unwrap_or(package), outermost)
        };
        let unknown: Vec<_> =
            rt.table.outers(slot).take_while(|outer| !self.0.contains_key(outer)).collect();
        for outer in unknown.into_iter().rev() {
            self.0.insert(outer, within(self.0.get(&rt.table.outer(outer)).copied(), outer));
        }
        within(self.0.get(&rt.table.outer(slot)).copied(), slot)
    }
}

impl Referrers {
    fn note(&mut self, rt: &Runtime, holder: Slot, homes: &mut Homes) {
        let mut refers_to = |target: Slot| {
            if !rt.table.is_in_defaults(target) {
                let (package, outermost) = homes.of(rt, target);
                if package != homes.of(rt, holder).0 {
                    self.by_package.entry(outermost).or_default().insert(rt.table.handle(holder));
                }
            }
        };
        rt.table.archetype(holder).some().into_iter().for_each(&mut refers_to);
        for &property in rt.class_at(holder).properties_with_handles() {
            rt.table.store.value(holder, property).visit_handles(
                PropertyFlags::empty(),
                &mut |edge| {
                    if rt.is_valid(edge.target) {
                        refers_to(edge.target.slot());
                    }
                },
            );
        }
    }
}

/// At least the living objects that refer to one of `targets`, or inside one, from outside.
pub(super) fn of(rt: &mut Runtime, targets: &[Slot]) -> Vec<Slot> {
    let mut all = std::mem::take(rt.extensions.get_mut::<Referrers>());
    let cursor = all.read.map_or_else(|| rt.table.new_write_cursor(), |read| read.0);
    let mut changed: Vec<_> = std::iter::from_fn(|| rt.table.unread_writes(cursor).pop()).collect();
    if all.read.replace((cursor, rt.table.moves())).is_none_or(|read| read.1 != rt.table.moves()) {
        all.by_package.clear();
        changed = rt.table.store.occupied().words().iter().copied().enumerate().collect();
    }
    let mut homes = Homes::default();
    for (word, mask) in changed {
        let living = slots_in(word, mask & rt.table.store.occupied().word(word))
            .filter(|&slot| rt.table.is_living(slot));
        living.for_each(|holder| all.note(rt, holder, &mut homes));
    }
    let packages: foldhash::HashSet<_> =
        targets.iter().map(|&target| homes.of(rt, target).1).collect();
    let mut holders = Vec::new();
    for package in packages {
        if let Some(known) = all.by_package.get_mut(&package) {
            known.retain(|&holder| rt.is_valid(holder));
            holders.extend(known.iter().map(|holder| holder.slot()));
        }
    }
    *rt.extensions.get_mut() = all;
    holders.sort_unstable();
    holders.dedup();
    holders
}
