//! The constant descriptor of a native class, and what is computed from it once per process.

use crate::base::NameCache;
use crate::base::Object;
use crate::reflect::{Field, Meta, Plan, Type};
use once_cell::sync::OnceCell;
use std::alloc::Layout;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A class of objects. Implement it with [`#[derive(UClass)]`](macro@crate::UClass).
///
/// # Safety
/// `info` must return a descriptor that was built for `Self`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a class",
    note = "add `#[derive(UClass)]` to `{Self}`"
)]
pub unsafe trait UClass: Sized + Send + Sync + 'static {
    /// The number of classes above this one.
    #[doc(hidden)]
    const DEPTH: usize;

    #[doc(hidden)]
    fn info() -> &'static ClassInfo;

    #[doc(hidden)]
    fn field_defaults() -> Self;
}

/// A class's parent, and the offset of the field that holds it.
type Base = Option<(fn() -> &'static ClassInfo, usize)>;

/// What a class declares that has no bearing on memory safety.
#[doc(hidden)]
pub struct ClassDetails {
    pub flags: u32,
    pub manual: bool,
    pub expects_link_mark: bool,
    pub config: Option<&'static str>,
    pub within: Option<fn() -> &'static ClassInfo>,
    pub meta: &'static [Meta],
    pub file: &'static str,
    pub line: u32,
}

#[doc(hidden)]
pub struct ClassInfo {
    pub(crate) path: &'static str,
    pub(crate) details: ClassDetails,
    base: Base,
    fields: &'static [Field],
    pub(crate) layout: Layout,
    pub(crate) init: unsafe fn(*mut u8),
    pub(crate) drop: Option<unsafe fn(*mut u8)>,
    native: OnceCell<Box<Native>>,
}

/// A native class together with all that it inherits.
pub(crate) struct Native {
    pub(crate) info: &'static ClassInfo,
    /// Unique in the process, and small enough to index a table.
    pub(crate) index: usize,
    /// From `Object` down to this class, each with its offset in this class.
    pub(crate) chain: Vec<(&'static ClassInfo, usize)>,

    pub(crate) plan: Arc<Plan>,
    /// Most of the properties, by name.
    pub(crate) name_cache: NameCache<CachedField>,
}

/// All that it takes to reach a field, without a look at its descriptor.
#[derive(Clone)]
pub(crate) struct CachedField {
    pub(crate) position: u32,
    pub(crate) offset: u32,
    pub(crate) ty: Type,
}

impl ClassInfo {
    /// # Safety
    /// `base` and each of `fields` must be a distinct, aligned field of `T` with exactly that
    /// offset and type.
    pub const unsafe fn new<T: UClass>(
        path: &'static str,
        base: Base,
        fields: &'static [Field],
        details: ClassDetails,
    ) -> Self {
        unsafe fn init<T: UClass>(address: *mut u8) {
            // SAFETY: the caller gives room for a `T`.
            unsafe { address.cast::<T>().write(T::field_defaults()) }
        }
        unsafe fn drop<T>(address: *mut u8) {
            // SAFETY: the caller gives up an initialized `T`.
            unsafe { address.cast::<T>().drop_in_place() }
        }
        let drop: Option<unsafe fn(*mut u8)> =
            if std::mem::needs_drop::<T>() { Some(drop::<T>) } else { None };
        Self {
            path,
            details,
            base,
            fields,
            layout: Layout::new::<T>(),
            init: init::<T>,
            drop,
            native: OnceCell::new(),
        }
    }

    pub(crate) fn base(&self) -> Option<&'static ClassInfo> {
        self.base.map(|(info, _)| info())
    }

    #[inline]
    pub(crate) fn native(&'static self) -> &'static Native {
        self.native.get_or_init(|| Box::new(Native::link(self)))
    }
}

impl Native {
    fn link(info: &'static ClassInfo) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let (mut chain, mut fields) = (Vec::new(), Vec::new());
        if let Some((base, at)) = info.base {
            let base = base().native();
            chain.extend(base.chain.iter().map(|&(ancestor, offset)| (ancestor, at + offset)));
            fields.extend(base.fields().iter().map(|field| field.moved_to(at + field.offset())));
        }
        chain.push((info, 0));
        fields.extend_from_slice(info.fields);
        let mut name_cache = NameCache::with_room_for(
            fields.len() * 2,
            CachedField { position: 0, offset: 0, ty: Type::of::<()>() },
        );
        for (field, position) in fields.iter().zip(0..) {
            let (offset, ty) = (field.offset() as u32, field.ty().clone());
            name_cache.insert(field.name(), CachedField { position, offset, ty });
        }
        Self {
            name_cache,
            info,
            index: COUNT.fetch_add(1, Ordering::Relaxed),
            chain,
            plan: Arc::new(Plan::new(fields, None)),
        }
    }

    /// Where the part of class `ancestor` lies in an object of this class, if it has one.
    #[inline]
    pub(crate) fn offset_of(&self, ancestor: &ClassInfo, depth: usize) -> Option<usize> {
        self.chain
            .get(depth)
            .filter(|(info, _)| std::ptr::eq(*info, ancestor))
            .map(|&(_, offset)| offset)
    }

    #[inline]
    pub(crate) fn fields(&self) -> &[Field] {
        self.plan.properties()
    }

    /// The plan of a class that has this struct of properties after the native ones.
    pub(crate) fn plan_with(&self, added: Type) -> Arc<Plan> {
        Arc::new(Plan::new(self.fields().to_vec(), Some(added)))
    }

    pub(crate) fn size(&self) -> usize {
        self.info.layout.size()
    }
}

// SAFETY: the descriptor is built for `Object`, which has no fields.
unsafe impl UClass for Object {
    const DEPTH: usize = 0;

    #[inline]
    fn info() -> &'static ClassInfo {
        // SAFETY: as above.
        static INFO: ClassInfo =
            unsafe { ClassInfo::new::<Object>(Object::PATH, None, &[], Object::DETAILS) };
        &INFO
    }

    fn field_defaults() -> Self {
        Self
    }
}

/// The base of a class that has no base field. `Object` is empty, so it fits at any offset.
pub const NO_BASE: Base = Some((Object::info, 0));

impl Object {
    pub(crate) const PATH: &str = "/Script/CoreUObject.Object";
    pub(crate) const DETAILS: ClassDetails = ClassDetails {
        flags: 0,
        manual: false,
        expects_link_mark: false,
        config: Some("Game"),
        within: None,
        meta: &[],
        file: file!(),
        line: line!(),
    };

    pub(crate) fn is(info: &ClassInfo) -> bool {
        std::ptr::eq(info, Self::info())
    }
}

/// What a handle can refer to: a class, or an interface, written `dyn MyInterface`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a class or an interface",
    note = "add `#[derive(UClass)]` to a struct, or `#[uinterface]` to a trait"
)]
pub trait ObjectType: 'static {
    #[doc(hidden)]
    fn class_info() -> &'static ClassInfo;

    /// The depth of a class. An interface has none.
    #[doc(hidden)]
    const CLASS_DEPTH: Option<usize> = None;
}

#[diagnostic::do_not_recommend]
impl<T: UClass> ObjectType for T {
    #[inline]
    fn class_info() -> &'static ClassInfo {
        T::info()
    }

    const CLASS_DEPTH: Option<usize> = Some(T::DEPTH);
}
