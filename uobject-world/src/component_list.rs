//! An actor's components, in order.

use crate::Component;
use smallvec::SmallVec;
use uobject_core::Obj;

/// A list that closes a gap from its nearer end, so that emptying it from either takes linear time.
#[derive(Clone, Debug, Default)]
pub(crate) struct ComponentList {
    all: SmallVec<[Obj<Component>; 3]>,
    /// How many at the front are no longer part of it.
    removed: usize,
}

impl ComponentList {
    pub(crate) fn push(&mut self, component: Obj<Component>) {
        if self.removed > self.all.len() / 2 {
            self.all.drain(..std::mem::take(&mut self.removed));
        }
        self.all.push(component);
    }

    pub(crate) fn remove(&mut self, component: Obj<Component>) {
        let own = &mut self.all[self.removed..];
        let mut inwards = own.iter().zip(own.iter().rev()).take(own.len().div_ceil(2));
        let Some(distance) =
            inwards.position(|(&front, &back)| front == component || back == component)
        else {
            return;
        };
        if own[distance] == component {
            own[..=distance].rotate_right(1);
            self.removed += 1;
        } else {
            self.all.remove(self.all.len() - 1 - distance);
        }
    }
}

impl From<SmallVec<[Obj<Component>; 3]>> for ComponentList {
    fn from(all: SmallVec<[Obj<Component>; 3]>) -> Self {
        Self { all, removed: 0 }
    }
}

impl std::ops::Deref for ComponentList {
    type Target = [Obj<Component>];

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.all[self.removed..]
    }
}
