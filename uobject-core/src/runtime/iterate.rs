//! Iteration by class and by outer.

use super::Runtime;
use crate::base::{ClassId, Obj, slots_in};
use crate::reflect::UClass;
use crate::runtime::ObjectView;

/// Iteration. It leaves out default objects, their subobjects, and garbage.
impl Runtime {
    fn listed_words(&self, class: Option<ClassId>) -> impl Iterator<Item = (usize, u64)> {
        let family = class.map_or(&[][..], |class| &self[class].family);
        family.iter().flat_map(|class| self.table.listed_words_of(class.index))
    }

    /// The objects of `class` and its subclasses, or those that implement it.
    pub fn objects_of(&self, class: ClassId) -> impl Iterator<Item = Obj> {
        self.listed_words(Some(class))
            .flat_map(|(word, mask)| slots_in(word, mask))
            .map(|slot| self.table.handle(slot))
    }

    /// The objects of class `T` and its subclasses.
    #[doc(alias("TObjectIterator"))]
    pub fn iter<T: UClass>(&self) -> impl Iterator<Item = (Obj<T>, &T)> {
        let slots = self
            .listed_words(self.classes.native(T::info()))
            .flat_map(|(word, mask)| slots_in(word, mask));
        slots.map(|slot| self.table.handle(slot).retype()).map(|object| (object, &self[object]))
    }

    fn batches_mut<T: UClass>(
        &mut self,
    ) -> impl Iterator<Item = impl Iterator<Item = (Obj<T>, &mut T)> + Send> {
        let mut words = Vec::new();
        self.listed_words(self.classes.native(T::info())).for_each(|word| words.push(word));
        words.sort();
        self.table.store.batches_mut(words)
    }

    /// The objects of class `T` and its subclasses, to change them. All count as written.
    pub fn iter_mut<T: UClass>(&mut self) -> impl Iterator<Item = (Obj<T>, &mut T)> {
        self.batches_mut().flatten()
    }

    /// Calls `change` for each object that [`iter_mut`](Self::iter_mut) yields, on several threads.
    #[cfg(feature = "parallel")]
    pub fn par_for_each_mut<T: UClass>(&mut self, change: impl Fn(Obj<T>, &mut T) + Sync) {
        use rayon::iter::{IntoParallelIterator, ParallelIterator};
        self.batches_mut()
            .collect::<Vec<_>>()
            .into_par_iter()
            .for_each(|batch| batch.for_each(|(handle, object)| change(handle, object)));
    }

    /// The objects directly inside `outer`, oldest first. Here default objects are included.
    pub fn inners<T: ?Sized>(&self, outer: Obj<T>) -> impl Iterator<Item = Obj> {
        self.try_view(outer).into_iter().flat_map(ObjectView::inners).map(ObjectView::handle)
    }

    /// The objects inside `outer` at any depth, each before its own inners.
    pub fn descendants<T: ?Sized>(&self, outer: Obj<T>) -> impl Iterator<Item = Obj> {
        self.try_view(outer).into_iter().flat_map(ObjectView::descendants).map(ObjectView::handle)
    }
}
