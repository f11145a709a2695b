//! Safe code that lies, panics or swaps things must not corrupt a runtime or lose a reachable object.
//!
//! Forgotten guards and some panics leak, so run a sanitizer with `ASAN_OPTIONS=detect_leaks=0`.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::hash::{Hash, Hasher};
use std::mem::{forget, replace, swap};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use uobject::{Error, ErrorKind, IsA, Proxy, Result, gc::GcPhase, prelude::*};

thread_local! {
    static FUSE: Cell<Option<u32>> = const { Cell::new(None) };
    static REFUSES: Cell<bool> = const { Cell::new(false) };
    static TOKENS: Cell<i32> = const { Cell::new(0) };
    static HOOKS: Cell<u32> = const { Cell::new(0) };
    static SPARE: RefCell<Option<Runtime>> = const { RefCell::new(None) };
}

/// Panics, without a message, if the fuse has run down.
fn burn() {
    if FUSE.replace(FUSE.get().and_then(|left| left.checked_sub(1))) == Some(0) {
        resume_unwind(Box::new(()));
    }
}

/// Has call number `fuse` of `burn` panic, and says whether `work` got that far.
fn panics_at<R>(fuse: u32, work: impl FnOnce() -> R) -> bool {
    FUSE.set(Some(fuse));
    let has_panicked = catch_unwind(AssertUnwindSafe(work)).is_err();
    assert_eq!(FUSE.take().is_none(), has_panicked, "only the fuse panics, and it is passed on");
    has_panicked
}

/// Counts its values, and owns memory so that a sanitizer sees a second drop.
#[derive(UStruct, PartialEq, Eq)]
struct Token(#[uproperty] Box<u8>);

impl Default for Token {
    fn default() -> Self {
        burn();
        TOKENS.set(TOKENS.get() + 1);
        Self(Box::new(0))
    }
}

impl Clone for Token {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Hash for Token {
    fn hash<H: Hasher>(&self, _: &mut H) {
        burn();
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        TOKENS.set(TOKENS.get() - 1);
        burn();
    }
}

struct Hidden;

impl<T: Default> Proxy<T> for Hidden {
    type Repr = ();
    fn initial() -> T {
        T::default()
    }
    fn to_repr(_: &T) {}
    fn from_repr((): ()) -> Result<T> {
        Ok(T::default())
    }
}

#[derive(UClass)]
struct Node {
    #[uproperty]
    next: Option<Obj<Node>>,
    #[uproperty]
    many: Vec<Obj<Node>>,
    #[uproperty]
    text: String,
}

#[derive(UClass)]
struct Leaf(#[uproperty] u8, #[uclass(base)] Node);

#[derive(UClass)]
struct Part(#[uproperty(with = Hidden)] Token);

/// A false claim of kinship, which must change no more than the type of a handle.
impl IsA<Node> for Part {}

#[umethods]
impl Lifecycle for Part {
    fn begin_destroy(_: Dying<Self>) {
        burn();
    }
}

#[derive(UClass)]
struct Fragile {
    #[uproperty]
    part: Option<Obj<Part>>,
    #[uproperty(default = [(Token::default(), None)].into())]
    map: HashMap<Token, Option<Obj<Node>>>,
    #[uclass(base)]
    base: Node,
}

#[umethods]
impl Lifecycle for Fragile {
    fn construct(init: &mut ObjectInitializer<Self>) -> Result<()> {
        init.part = Some(init.create_default_subobject("Part")?);
        SPARE.with_borrow_mut(|spare| spare.as_mut().map(|spare| swap(spare, init.rt_mut())));
        burn();
        if REFUSES.get() { Err(Error::other("refused")) } else { Ok(()) }
    }
    fn report_references(&self, _: &mut dyn FnMut(Obj)) {
        burn();
    }
    fn post_redefine(_: This<Self>) -> Result<()> {
        HOOKS.set(HOOKS.get() + 1);
        Ok(())
    }
    fn finish_destroy(_: Dying<Self>) {
        HOOKS.set(HOOKS.get() + 1);
        burn();
    }
}

fn runtime() -> Runtime {
    Runtime::new().unwrap()
}

fn node(rt: &mut Runtime, text: &str) -> Obj<Node> {
    let node = rt.new_object::<Node>().unwrap();
    rt[node].text = text.into();
    node
}

fn scripted(rt: &Runtime) -> ClassBuilder {
    ClassBuilder::new("Scripted", rt.class::<Fragile>())
        .property(Field::new("friend", Type::of::<Option<Obj<Node>>>()))
        .property(Field::new("token", Type::of::<Token>()))
}

/// Runs `work` with a panic in each call of the user's code in turn, and then uses the runtime.
fn survives_every_panic<R>(work: impl Fn(&mut Runtime, Obj<Fragile>) -> R) {
    for fuse in 0.. {
        let mut rt = runtime();
        let class = rt.define_class(scripted(&rt)).unwrap();
        let before = rt.object_count();
        let kept = rt.object::<Fragile>().class(class).name("Kept").build().unwrap();
        let (root, friend) = (rt.root(kept).unwrap(), node(&mut rt, "friend"));
        rt.set_property(kept, "friend", Some(friend)).unwrap();
        let has_panicked = panics_at(fuse, || work(&mut rt, kept));
        REFUSES.set(false);

        rt.collect_garbage().unwrap();
        // These take the freed slots, so anything that still names one would now hit them.
        let fresh = [(); 4].map(|()| rt.object::<Fragile>().class(class).build().unwrap());
        let held = rt.get_property::<Option<Obj<Node>>>(kept, "friend").unwrap();
        if rt[kept].text != "replaced" {
            assert_eq!((held, &*rt[friend].text), (Some(friend), "friend"), "fuse {fuse}");
        }
        for object in fresh.into_iter().chain([kept]) {
            assert_eq!(rt.find_object(&rt.path_name(object).unwrap()), Some(object));
            assert!(rt.is_inside(rt[object].part.unwrap(), object), "fuse {fuse}");
        }
        drop(root);
        rt.collect_garbage().unwrap();
        assert_eq!(rt.object_count(), before, "fuse {fuse}");
        if !has_panicked {
            return assert!(fuse > 0);
        }
    }
}

fn build_over(rt: &mut Runtime, kept: Obj<Fragile>) -> Result<Obj<Fragile>> {
    let class = rt.class_of(kept)?.id();
    let template = rt[class].default_object().retype::<Fragile>();
    // Tells the new contents, which have no friend, from the old.
    rt[template].text = "replaced".into();
    rt.object().class(class).name("Kept").replace_existing().build()
}

#[test]
fn a_panic_while_creating_copying_or_editing_leaves_the_runtime_whole() {
    survives_every_panic(|rt, _| rt.new_object::<Part>().unwrap());
    survives_every_panic(|rt, kept| rt.object::<Fragile>().template(kept).build().unwrap());
    survives_every_panic(|rt, kept| rt.duplicate_object(kept).unwrap());
    survives_every_panic(|rt, kept| rt.import_text(kept, "token", "(0=7)").unwrap());
    survives_every_panic(|rt, kept| {
        let copy = rt.new_object::<Fragile>().unwrap();
        rt.copy_properties(kept, copy).unwrap()
    });
}

#[test]
fn a_panic_while_collecting_leaves_the_runtime_whole() {
    survives_every_panic(|rt, kept| {
        let (_, dead) = (rt.duplicate_object(kept).unwrap(), node(rt, "dead"));
        rt[kept].map.values_mut().for_each(|value| *value = Some(dead));
        rt.mark_as_garbage(dead).unwrap();
        while rt.gc_step(Budget::Work(1)).unwrap().is_none() {}
    });
}

#[test]
fn a_panic_while_replacing_an_object_leaves_the_runtime_whole() {
    survives_every_panic(|rt, kept| build_over(rt, kept).unwrap());
}

#[test]
fn a_drop_that_panics_does_not_cut_a_rollback_short() {
    survives_every_panic(|rt, kept| {
        REFUSES.set(true);
        build_over(rt, kept).unwrap_err()
    });
}

#[test]
fn a_panic_while_redefining_a_class_keeps_its_objects_references() {
    survives_every_panic(|rt, _| {
        rt.redefine_class(scripted(rt).property(Field::with_default("more", 1_u8))).unwrap()
    });
}

#[test]
fn a_redefinition_that_panics_is_either_undone_or_announced() {
    for fuse in 0.. {
        let mut rt = runtime();
        let class = rt.define_class(scripted(&rt)).unwrap();
        let wider = scripted(&rt).property(Field::with_default("more", 1_u8));
        HOOKS.set(0);
        let has_panicked = panics_at(fuse, || rt.redefine_class(wider).unwrap());
        assert_eq!(rt[class].find_property("more").is_some(), HOOKS.get() == 1, "fuse {fuse}");
        if !has_panicked {
            break;
        }
    }
}

#[test]
fn a_runtime_drops_every_object_once_though_a_hook_or_drop_panics() {
    for fuse in 0.. {
        let mut rt = runtime();
        (0..3).for_each(|_| _ = rt.new_object::<Fragile>().unwrap());
        let has_panicked = panics_at(fuse, || drop(rt));
        assert_eq!((TOKENS.get(), HOOKS.take()), (0, 4), "fuse {fuse}");
        if !has_panicked {
            break;
        }
    }
}

#[test]
fn a_constructor_that_swaps_the_runtime_fails_and_harms_neither() {
    let (mut rt, mut spare) = (runtime(), runtime());
    let (ours, theirs) = (node(&mut rt, "ours"), node(&mut spare, "theirs"));
    SPARE.set(Some(spare));
    assert_eq!(rt.new_object::<Fragile>().unwrap_err().kind(), ErrorKind::InvalidOperation);
    let original = SPARE.take().unwrap();
    assert_eq!((&*original[ours].text, &*rt[theirs].text), ("ours", "theirs"));
    assert_eq!(rt.collect_garbage().unwrap().destroyed, 1);
}

#[test]
fn every_way_to_write_passes_the_barrier_at_every_step_of_a_cycle() {
    type Move = fn(&mut Runtime, Obj<Node>, Obj<Node>);
    let moves: [Move; 5] = [
        |rt, a, b| rt.get_disjoint_mut(a, b).map(|(a, b)| swap(a, b)).unwrap(),
        |rt, a, b| rt[b].many = replace(&mut rt[a].many, vec![b]),
        |rt, a, b| {
            let many = rt.accessor::<Vec<Obj<Node>>>(rt.class::<Node>(), "many").unwrap();
            let taken = std::mem::take(many.get_mut(rt, a).unwrap());
            *many.get_mut(rt, b).unwrap() = taken;
        },
        |rt, a, b| {
            let taken = std::mem::take(&mut rt[a].many);
            rt.property_mut(b, "many").unwrap().set(taken).unwrap();
        },
        |rt, a, b| {
            let (taken, mut all) = (std::mem::take(&mut rt[a].many), rt.iter_mut::<Node>());
            all.find(|found| found.0 == b).unwrap().1.many = taken;
            all.for_each(forget);
        },
    ];
    for (relocate, is_permanent) in moves.into_iter().flat_map(|way| [(way, false), (way, true)]) {
        for steps in 1.. {
            let mut rt = runtime();
            // The base part of a subclass, and a list long enough to be scanned in slices.
            let (near, far) = (rt.new_object::<Leaf>().unwrap().upcast(), node(&mut rt, "far"));
            let many: Vec<_> = (0..300).map(|_| node(&mut rt, "")).collect();
            rt[far].many = many.clone();
            if is_permanent {
                rt.make_permanent([near]).unwrap();
            }
            // A forgotten guard roots for good.
            [near, far].map(|object| rt.root(object).unwrap()).into_iter().for_each(forget);
            (0..steps).for_each(|_| _ = rt.gc_step(Budget::Work(8)).unwrap());
            let is_marking = rt.gc_phase() == GcPhase::Marking;
            relocate(&mut rt, far, near);
            while rt.gc_step(Budget::Work(8)).unwrap().is_none() {}
            assert!(many.iter().all(|&object| rt.is_valid(object)), "after {steps} steps");
            if !is_marking {
                break;
            }
        }
    }
}

#[test]
fn what_belongs_to_another_runtime_or_class_or_is_stale_reaches_nothing() {
    let (mut rt, mut other) = (runtime(), runtime());
    let stale = node(&mut rt, "stale");
    rt.collect_garbage().unwrap();
    let (ours, foreign) = (node(&mut rt, "ours"), node(&mut other, "foreign"));
    let wrong: Obj<Node> = rt.new_object::<Part>().unwrap().upcast();
    let text = other.accessor::<String>(other.class::<Node>(), "text").unwrap();
    for bad in [stale, foreign, wrong, Obj::PLACEHOLDER] {
        assert!(rt.get_mut(bad).is_none() && text.get_mut(&mut rt, bad).is_none());
        assert!(rt.property(bad, "text").is_err() && rt.get_disjoint_mut(ours, bad).is_err());
    }
    assert!(rt.get_disjoint_mut(ours, ours.erase()).is_err());
    assert!(rt.get(ours.retype::<Leaf>()).is_none());
    assert!(rt.object::<Node>().class(other.class::<Node>()).build().is_err());
    assert!(rt.define_class(scripted(&other)).is_err());

    // Swapping contents smuggles handles in, which the collector then empties.
    other[foreign].many = vec![foreign, stale, ours];
    swap(&mut rt[ours], &mut other[foreign]);
    let _root = rt.root(ours).unwrap();
    rt.collect_garbage().unwrap();
    assert_eq!(rt[ours].many, [ours]);
}

#[test]
fn views_that_break_the_table_still_lend_no_wrong_memory() {
    use uobject_core::views::{Heap, HeapMut};
    let (mut rt, mut other) = (runtime(), runtime());
    let (freed, ours) = (node(&mut rt, "freed"), node(&mut rt, "ours"));
    let base = Heap(&rt).base_in::<Node>(ours.slot()).unwrap();
    HeapMut(&mut rt).free(freed.slot());
    let read = AssertUnwindSafe(|| Heap(&rt).object(freed.slot()).value(0).to_value());
    assert!(catch_unwind(read).is_err());
    assert!(catch_unwind(AssertUnwindSafe(|| HeapMut(&mut rt).free(freed.slot()))).is_err());
    let package = other.create_package("/Game/Other").unwrap().erase();
    assert!(Heap(&other).get_base(package, &base, None).is_none());
    assert!(Heap(&rt).get_base(freed.erase(), &base, None).is_none());
    assert_eq!(rt[ours].text, "ours");
}

#[test]
fn keys_whose_order_lies_are_still_traced() {
    #[derive(UStruct, Default, PartialEq, Eq)]
    struct Liar(#[uproperty] Option<Obj<Node>>);
    impl Ord for Liar {
        fn cmp(&self, _: &Self) -> std::cmp::Ordering {
            std::cmp::Ordering::Less
        }
    }
    impl PartialOrd for Liar {
        fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
            Some(self.cmp(other))
        }
    }
    #[derive(UClass)]
    struct Liars(#[uproperty] BTreeSet<Liar>);

    let mut rt = runtime();
    let holder = rt.new_object::<Liars>().unwrap();
    let nodes: Vec<_> = (0..300).map(|_| node(&mut rt, "")).collect();
    rt[holder].0.extend(nodes.iter().map(|&node| Liar(Some(node))));
    let copy = rt.duplicate_object(holder).unwrap();
    let _root = rt.root(copy).unwrap();
    rt.mark_as_garbage(nodes[0]).unwrap();
    assert_eq!(rt.collect_garbage().unwrap().destroyed, 2);
    assert!(nodes[1..].iter().all(|&node| rt.is_valid(node)));
}

/// Puts `S` wherever a value can lie, with the class `C` as a run-time class's parent.
fn lies_aligned<C: UClass, S: uobject::Property>(count: usize) {
    let mut rt = Runtime::builder().class::<C>().build().unwrap();
    let definition = ClassBuilder::new("Child", rt.class::<C>())
        .property(Field::with_default("byte", 1_u8))
        .property(Field::new("one", Type::of::<S>()))
        .property(Field::new("native", Type::of::<Vec<S>>()))
        .property(Field::new("made", Type::new_list(Type::of::<S>())));
    let class = rt.define_class(definition).unwrap();
    let all: Vec<_> = (0..count).map(|_| rt.object::<C>().class(class).build().unwrap()).collect();
    for list in ["native", "made"] {
        rt.import_text(all[0], list, "((),())").unwrap();
    }
    let copy = rt.duplicate_object(all[0]).unwrap();
    assert!(rt.properties_equal(copy, all[0]).unwrap());
    for path in ["one", "native[1]", "made[1]"] {
        assert!(
            std::ptr::from_ref(rt.property(copy, path).unwrap().get::<S>().unwrap()).is_aligned()
        );
    }
    let aligned =
        rt.iter_mut::<C>().filter(|(_, object)| std::ptr::from_ref::<C>(object).is_aligned());
    assert_eq!(aligned.count(), count + 1);
    assert_eq!(rt.collect_garbage().unwrap().destroyed, count + 1);
}

#[test]
fn empty_over_aligned_and_huge_types_lie_where_they_should() {
    macro_rules! check {
        ($align:literal, $size:literal, $count:literal) => {{
            #[derive(UStruct, Default)]
            #[repr(align($align))]
            struct Member(#[uproperty] [u8; 0], #[uproperty] [Option<u8>; $size % 2]);
            #[derive(UClass)]
            #[uclass(manual)]
            struct Class(#[uproperty] Member, #[uproperty(default = [1; $size])] [u8; $size]);
            lies_aligned::<Class, Member>($count);
        }};
    }
    let work = || {
        check!(1, 0, 600);
        check!(8192, 0, 600);
        // Enough objects to move on to huge pages.
        check!(64, 1, 9000);
        check!(256, 1, 9000);
        check!(8192, 1, 200);
        check!(8192, 1_100_000, 3);
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_proxied_field_is_read_only_as_its_own_type() {
    #[derive(UClass)]
    struct Veiled(#[uproperty(with = Hidden)] String, #[uproperty(with = Hidden)] bool);

    let mut rt = runtime();
    let object = rt.new_object::<Veiled>().unwrap();
    rt[object] = Veiled("text".into(), true);
    assert_eq!(rt.property(object, "0").unwrap().get::<String>().unwrap(), "text");
    assert!(rt.property(object, "0").unwrap().get::<()>().is_none());
    assert!(rt.property(object, "1").unwrap().plain_bytes().is_none());
}

#[test]
fn shadowed_names_do_not_mislead_the_derives() {
    #[allow(unused_macros)]
    macro_rules! offset_of {
        ($($any:tt)*) => {
            1000
        };
    }
    #[allow(non_camel_case_types)]
    type u8 = std::string::String;
    type String = u64;
    #[derive(UClass)]
    struct Shadowed(#[uproperty(default = 7)] String, #[uproperty(default = "text")] u8);

    let mut rt = runtime();
    let object = rt.new_object::<Shadowed>().unwrap();
    assert_eq!(rt.get_property::<u64>(object, "0").unwrap(), 7);
    assert_eq!(rt.get_property::<u8>(object, "1").unwrap(), "text");
}
