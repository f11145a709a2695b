//! The hooks that every object can have.

use crate::base::{Obj, Object, Result};
use crate::class::{CONFIGURE_SUBOBJECTS, Method, MethodImpl, SubobjectChoices};
use crate::reflect::{Archive, OldValues, UClass};
use crate::runtime::{Dying, Hook, ObjectInitializer, PropertyChange, Runtime, This};

/// The hooks of an object's life. Put `#[umethods]` on the impl.
///
/// Each hook runs for every class in the chain that implements it, base first; the destruction
/// hooks run derived first. No hook calls its parent's.
#[allow(unused_variables)]
pub trait Lifecycle: UClass {
    /// Replaces the class of a parent's default subobject, or suppresses an optional one.
    fn configure_subobjects(choices: &mut SubobjectChoices) {}

    /// Sets defaults and creates default subobjects. It runs for the default object and for every
    /// instance, whose properties are then overwritten with its archetype's.
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs once the object has its first values. Values that differ for each instance belong here.
    #[doc(alias("PostInitProperties"))]
    fn post_init_properties(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs on a duplicate once it has its data, before `post_load`.
    fn post_duplicate(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs before the object is saved.
    fn pre_save(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs on an object that was saved with an older `version` of this class, once the values
    /// that still fit have been placed.
    fn migrate(this: This<Self>, old: &mut OldValues) -> Result<()> {
        Ok(())
    }

    /// Saves or loads data that is not in properties. One function serves both ways and every encoding.
    fn serialize(&mut self, archive: &mut Archive) -> Result<()> {
        Ok(())
    }

    /// Runs once the object, and all that it refers to, has been loaded or duplicated.
    #[doc(alias("PostLoad"))]
    fn post_load(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs before an edit of this object. An error refuses the edit.
    fn pre_edit(this: This<Self>, change: &PropertyChange) -> Result<()> {
        Ok(())
    }

    /// Runs after an edit has changed this object, directly or through its archetype.
    #[doc(alias("PostEditChangeProperty"))]
    fn post_edit(this: This<Self>, change: &PropertyChange) -> Result<()> {
        Ok(())
    }

    /// Runs on each object whose values a reload of config has changed.
    fn post_reload_config(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Runs on each object of a run-time class once that, or a parent, has been redefined. It cannot
    /// undo that: an error is logged.
    fn post_redefine(this: This<Self>) -> Result<()> {
        Ok(())
    }

    /// Names the objects that `untraced` fields keep alive.
    #[doc(alias("AddReferencedObjects"))]
    fn report_references(&self, report: &mut dyn FnMut(Obj)) {}

    /// Starts to release what the object holds. Every dead object gets this before any is freed.
    fn begin_destroy(this: Dying<Self>) {}

    /// Asked, once in each step of the collector, until it is true.
    fn is_ready_for_finish_destroy(this: Dying<Self>) -> bool {
        true
    }

    /// Runs just before the object is dropped.
    fn finish_destroy(this: Dying<Self>) {}

    /// The names of the hooks in this impl. `#[umethods]` writes it.
    #[doc(hidden)]
    const ADD_THE_UMETHODS_ATTRIBUTE_TO_THIS_IMPL: WrittenByUMethods;

    #[doc(hidden)]
    const __METHODS: &'static [Option<MethodImpl>] = crate::implemented!(
        configure_subobjects: CONFIGURE_SUBOBJECTS = Self::configure_subobjects,
        construct: CONSTRUCT = |init| Self::construct(init.as_class()),
        post_init_properties: POST_INIT_PROPERTIES = |rt, object| Self::post_init_properties(This::new(rt, object)),
        post_duplicate: POST_DUPLICATE = |rt, object| Self::post_duplicate(This::new(rt, object)),
        pre_save: PRE_SAVE = |rt, object| Self::pre_save(This::new(rt, object)),
        migrate: MIGRATE = |rt, object, old| match old.is_older_than(Self::info()) {
            true => Self::migrate(This::new(rt, object), old),
            false => Ok(()),
        },
        serialize: SERIALIZE = |rt, object, archive| rt.try_get_mut(object.retype::<Self>())?.serialize(archive.for_class(Self::info())),
        post_load: POST_LOAD = |rt, object| Self::post_load(This::new(rt, object)),
        pre_edit: PRE_EDIT = |rt, object, change| Self::pre_edit(This::new(rt, object), change),
        post_edit: POST_EDIT = |rt, object, change| Self::post_edit(This::new(rt, object), change),
        post_reload_config: POST_RELOAD_CONFIG = |rt, object| Self::post_reload_config(This::new(rt, object)),
        post_redefine: POST_REDEFINE = |rt, object| Self::post_redefine(This::new(rt, object)),
        report_references: REPORT_REFERENCES = |rt, object, report| rt[object.retype::<Self>()].report_references(report),
        begin_destroy: BEGIN_DESTROY = |rt, object| Self::begin_destroy(Dying(rt, object.retype())),
        is_ready_for_finish_destroy: IS_READY = |rt, object| Self::is_ready_for_finish_destroy(Dying(rt, object.retype())),
        finish_destroy: FINISH_DESTROY = |rt, object| Self::finish_destroy(Dying(rt, object.retype())),
    );
}

/// The names of the hooks in an impl. It has no value that the compiler could suggest in the attribute's place.
#[doc(hidden)]
pub struct WrittenByUMethods(pub &'static [&'static str]);

/// The same for an interface, which has to stay a `dyn` type and so can have no constant.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "put `#[umethods]` above this impl, and remove this type from it"
)]
pub trait UMethodsMarker {}

#[diagnostic::do_not_recommend]
impl UMethodsMarker for WrittenByUMethods {}

/// The value of a hook trait's `__METHODS`: the shims of only those hooks that the impl defines.
#[macro_export]
macro_rules! implemented {
    ($($hook:ident: $method:ident = $shim:expr,)*) => {
        &[$(if $crate::__private::is_listed(stringify!($hook), Self::ADD_THE_UMETHODS_ATTRIBUTE_TO_THIS_IMPL.0) {
            Some($method.implement($shim))
        } else {
            None
        }),*]
    };
}

#[doc(hidden)]
pub const fn is_listed(name: &str, mut list: &[&str]) -> bool {
    while let [first, rest @ ..] = list {
        if name.as_bytes().eq_ignore_ascii_case(first.as_bytes()) {
            return true;
        }
        list = rest;
    }
    false
}

type HookWith<T> = Method<fn(&mut Runtime, Obj, &mut T) -> Result<()>>;
type EditHook = Method<fn(&mut Runtime, Obj, &PropertyChange) -> Result<()>>;
type ReportHook = Method<fn(&Runtime, Obj, &mut dyn FnMut(Obj))>;
type Constructor = fn(&mut ObjectInitializer<'_, Object>) -> Result<()>;
pub(crate) type DyingHook = Method<fn(&mut Runtime, Obj)>;

/// [`Lifecycle::post_init_properties`].
pub static POST_INIT_PROPERTIES: Hook = Method::new();
/// [`Lifecycle::pre_save`].
pub static PRE_SAVE: Hook = Method::new();
/// [`Lifecycle::post_load`].
pub static POST_LOAD: Hook = Method::new();
/// [`Lifecycle::post_reload_config`].
pub static POST_RELOAD_CONFIG: Hook = Method::new();
pub(crate) static CONSTRUCT: Method<Constructor> = Method::new();
pub(crate) static POST_REDEFINE: Hook = Method::new();
pub(crate) static POST_DUPLICATE: Hook = Method::new();
pub(crate) static MIGRATE: HookWith<OldValues> = Method::new();
pub(crate) static SERIALIZE: HookWith<Archive> = Method::new();
pub(crate) static PRE_EDIT: EditHook = Method::new();
pub(crate) static POST_EDIT: EditHook = Method::new();
pub(crate) static REPORT_REFERENCES: ReportHook = Method::new();
pub(crate) static BEGIN_DESTROY: DyingHook = Method::new();
pub(crate) static IS_READY: Method<fn(&mut Runtime, Obj) -> bool> = Method::new();
pub(crate) static FINISH_DESTROY: DyingHook = Method::new();
