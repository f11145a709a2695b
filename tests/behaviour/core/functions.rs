//! Reflected functions, overrides and interfaces.

use crate::support::*;
use uobject::{FunctionFlags, reflect::Meta};

#[uinterface]
trait Speaker {
    fn speak(this: This<Self>, times: u8) -> Result<String>;

    /// How loud.
    fn volume(&self) -> u32 {
        1
    }

    fn shout(mut this: This<Self>) -> Result<String> {
        let volume = this.handle().volume(this.rt_mut())?;
        Ok(format!("{}@{volume}", this.handle().speak(1, this.rt_mut())?))
    }
}

#[derive(UClass)]
struct Animal {
    #[uproperty(default = 10)]
    weight: u32,
    #[uproperty]
    friend: Option<Obj<dyn Speaker>>,
    #[uproperty]
    heard: Vec<Obj<dyn Speaker>>,
}

#[umethods]
impl Animal {
    /// Eats, and gives the new weight.
    #[ufunction(category = "Care", alias = "munch")]
    fn feed(&mut self, amount: u32, _food: Name) -> u32 {
        self.weight += amount;
        self.weight
    }

    #[ufunction(overridable)]
    fn describe(&self, prefix: String) -> String {
        format!("{prefix}animal")
    }

    #[ufunction]
    fn outweighs(this: This<Self>, other: Obj<Self>) -> Result<bool> {
        Ok(this.weight > this.rt().try_get(other)?.weight)
    }

    #[ufunction]
    fn legs() -> u8 {
        4
    }

    #[ufunction]
    fn breed(rt: &mut Runtime) -> Result<Obj<Self>> {
        rt.new_object()
    }

    #[ufunction]
    fn dig(mut this: This<Self>, depth: u32) -> Result<u32> {
        match depth {
            0 => this.rt_mut().collect_garbage().map(|_| 0),
            1 => Ok(1),
            _ => Ok(this.handle().dig(depth - 1, this.rt_mut())? + 1),
        }
    }

    #[ufunction]
    fn faint(&self) {
        panic!("fainted")
    }
}

#[derive(UClass)]
struct Dog {
    #[uproperty]
    tricks: u64,
    #[uclass(base)]
    animal: Animal,
}

#[umethods]
impl Dog {
    #[ufunction(override)]
    fn describe(&self, prefix: String) -> String {
        self.animal.describe_implementation(prefix) + " dog"
    }
}

#[umethods]
impl Speaker for Dog {
    fn speak(_: This<Self>, times: u8) -> Result<String> {
        Ok("woof".repeat(times.into()))
    }
}

#[derive(UClass)]
struct Hound(#[uclass(base)] Dog);

#[derive(UClass)]
struct Beagle(#[uclass(base)] Hound);

#[umethods]
impl Beagle {
    #[ufunction(override)]
    fn describe(mut this: This<Self>, prefix: String) -> Result<String> {
        Ok(this.parent().describe(prefix, this.rt_mut())? + " beagle")
    }
}

#[umethods(override)]
impl Speaker for Beagle {
    fn volume(&self) -> u32 {
        9
    }
}

#[test]
fn functions_are_described() {
    let rt = runtime();
    let (class, interface) = (&rt[rt.class::<Beagle>()], rt.class::<dyn Speaker>());
    let feed = class.find_function("Munch").unwrap();
    assert_eq!(feed.to_string(), "feed(amount: u32, food: Name) -> u32");
    assert_eq!(
        (feed.metadata().tooltip(), feed.metadata().category()),
        (Some("Eats, and gives the new weight."), Some("Care"))
    );
    let of = |name| {
        class
            .find_function(name)
            .map(|function| (function.flags(), function.implemented_by().unwrap()))
            .unwrap()
    };
    let overridable = FunctionFlags::CONST | FunctionFlags::OVERRIDABLE;
    assert_eq!(of("legs"), (FunctionFlags::STATIC, rt.class::<Animal>()));
    assert_eq!(of("describe"), (overridable, class.id()));
    assert_eq!(of("shout"), (FunctionFlags::OVERRIDABLE, interface));
    assert_eq!(class.find_function("volume").unwrap().metadata().tooltip(), Some("How loud."));
    assert_eq!(class.functions().len(), 10);
    assert_eq!(class.interfaces(), [interface]);
}

#[test]
fn calls_by_name_convert_their_arguments_or_show_the_signature() -> Result<()> {
    let mut rt = runtime();
    let (dog, weapon) = (rt.new_object::<Dog>()?, rt.new_object::<Weapon>()?);
    assert_eq!(rt.call_by_name(dog, "Feed", &[2.0.into(), "Bone".into()])?, 12.into());
    assert_eq!(rt.call_by_name(rt.default_object::<Dog>(), "legs", &[])?, 4.into());
    let Value::Object(Some(pup)) = rt.call_by_name(dog, "breed", &[])? else { panic!("an object") };
    assert_eq!(rt.call_by_name(dog, "outweighs", &[pup.into()])?, true.into());

    let feed = "feed(amount: u32, food: Name) -> u32";
    assert_fails(
        rt.call_by_name(dog, "feed", &[1.into()]),
        ErrorKind::TypeMismatch,
        &[feed, "2 arguments, not 1", "Dog_"],
    );
    assert_fails(
        rt.call_by_name(dog, "feed", &[(-1).into(), "".into()]),
        ErrorKind::TypeMismatch,
        &[feed, "`amount`", "-1"],
    );
    assert_fails(
        rt.call_by_name(dog, "outweighs", &[weapon.into()]),
        ErrorKind::WrongClass,
        &["Obj<Animal>", "Weapon"],
    );
    assert_fails(
        rt.call_by_name(dog, "outweighs", &[Value::Object(None)]),
        ErrorKind::TypeMismatch,
        &["`None`"],
    );
    assert_fails(
        rt.call_by_name(dog, "fed", &[]),
        ErrorKind::UnknownFunction,
        &["did you mean `feed`"],
    );
    assert_eq!(rt[dog].weight, 12);
    Ok(())
}

#[test]
fn a_resolved_function_is_checked_once_and_reaches_overrides() -> Result<()> {
    let mut rt = runtime();
    let (class, beagle, weapon) =
        (rt.class::<Animal>(), rt.new_object::<Beagle>()?, rt.new_object::<Weapon>()?);
    let describe = rt.function::<fn(String) -> String>(class, "describe")?;
    assert_eq!(rt.call(beagle, &describe, ("an ".into(),))?, "an animal dog beagle");
    assert_eq!(beagle.upcast::<Animal>().describe("".into(), &mut rt)?, "animal dog beagle");
    assert_eq!(rt.call(beagle, &Animal::LEGS_FN, ())?, 4);
    assert_fails(
        rt.function::<fn(u8)>(class, "describe"),
        ErrorKind::TypeMismatch,
        &["describe(prefix: String) -> String", "fn(u8)"],
    );
    assert_fails(
        rt.call(weapon, &describe, ("".into(),)),
        ErrorKind::WrongClass,
        &["Animal", "Weapon"],
    );

    let loosely = rt.function::<fn(Obj) -> bool>(class, "outweighs")?;
    assert!(!rt.call(beagle, &loosely, (beagle.erase(),))?);
    assert_fails(rt.call(beagle, &loosely, (weapon.erase(),)), ErrorKind::WrongClass, &["`other`"]);
    rt.collect_garbage()?;
    assert_fails(beagle.feed(1, "".into(), &mut rt), ErrorKind::StaleHandle, &[]);
    Ok(())
}

#[test]
fn a_function_resolved_for_an_interface_is_found_wherever_a_class_has_it() -> Result<()> {
    #[derive(UClass)]
    struct Bird;

    #[umethods]
    impl Bird {
        #[ufunction]
        fn wings(&self) -> u32 {
            2
        }

        #[ufunction]
        fn toes(&self) -> u32 {
            8
        }
    }

    #[derive(UClass)]
    struct Parrot(#[uclass(base)] Bird);

    #[umethods]
    impl Speaker for Parrot {
        fn speak(_: This<Self>, _: u8) -> Result<String> {
            Ok("hello".into())
        }
    }

    let mut rt = runtime();
    let (parrot, beagle) = (rt.new_object::<Parrot>()?, rt.new_object::<Beagle>()?);
    let volume = rt.function::<fn() -> u32>(rt.class::<dyn Speaker>(), "volume")?;
    assert_eq!((rt.call(parrot, &volume, ())?, rt.call(beagle, &volume, ())?), (1, 9));
    Ok(())
}

fn suffixed(suffix: &'static str) -> Function {
    Function::overriding("describe", move |mut call| match call.call_parent(call.arguments())? {
        Value::String(inherited) => Ok((inherited + suffix).into()),
        other => Ok(other),
    })
}

#[test]
fn run_time_classes_add_and_override_functions() -> Result<()> {
    let mut rt = runtime();
    let double = Function::new("double", |call| match call.arguments() {
        [Value::Int(number)] => Ok((number * 2).into()),
        other => panic!("{other:?}"),
    })
    .with_parameter(Field::new("number", Type::of::<u8>()))
    .with_output(Type::of::<u8>())
    .with_meta(Meta::Tooltip("Twice".into()));
    let (dog, definition) = (rt.class::<Dog>(), |suffix| {
        ClassBuilder::new("Pug", rt.class::<Dog>()).function(suffixed(suffix))
    });
    let (first, second) = (definition(" pug").function(double), definition(" PUG"));
    let pug = rt.define_class(first)?;
    let toy = rt.define_class(ClassBuilder::new("Toy", pug).function(suffixed(" toy")))?;
    let toy = rt.object::<Dog>().class(toy).build()?;
    assert_eq!(toy.describe("".into(), &mut rt)?, "animal dog pug toy");
    let double = rt.function::<fn(u8) -> u8>(pug, "double")?;
    assert_eq!(
        (rt.call(toy, &double, (4,))?, rt.call_by_name(toy, "double", &[3.0.into()])?),
        (8, 6.into())
    );
    assert_fails(
        rt.call(toy, &double, (200,)),
        ErrorKind::TypeMismatch,
        &["the result of `double(", "400"],
    );

    rt.redefine_class(second)?;
    assert_eq!(toy.describe("".into(), &mut rt)?, "animal dog PUG toy");
    assert_fails(rt.call(toy, &double, (4,)), ErrorKind::UnknownFunction, &["double"]);

    let nothing = |_: uobject::Call<'_>| Ok(().into());
    for (function, kind, part) in [
        (Function::overriding("feed", nothing), ErrorKind::InvalidOperation, "not `overridable`"),
        (Function::overriding("descibe", nothing), ErrorKind::UnknownFunction, "`describe`?"),
        (
            Function::overriding("describe", nothing).with_output(Type::of::<u8>()),
            ErrorKind::TypeMismatch,
            "cannot override",
        ),
        (Function::new("Describe", nothing), ErrorKind::NameTaken, "override it"),
        (Function::new("a b", nothing), ErrorKind::InvalidName, "a b"),
    ] {
        assert_fails(
            rt.define_class(ClassBuilder::new("Bad", dog).function(function)),
            kind,
            &[part, "Bad"],
        );
    }
    rt.define_class(ClassBuilder::new("/Game/Dogs.Coded", dog).function(suffixed("")))?;
    let package = rt.find_package("/Game/Dogs").unwrap();
    assert_fails(
        rt.package_to_bytes(package, SaveOptions::new()),
        ErrorKind::Unsavable,
        &["functions", "Coded"],
    );
    Ok(())
}

#[test]
fn recursion_and_panics_leave_the_runtime_usable() -> Result<()> {
    let mut rt = runtime();
    let dog = rt.new_object::<Dog>()?;
    assert_fails(dog.dig(u32::MAX, &mut rt), ErrorKind::LimitExceeded, &["nested 100 deep"]);
    assert_fails(dog.dig(0, &mut rt), ErrorKind::InvalidOperation, &["function"]);
    assert_eq!(panic_message(|| dog.faint(&mut rt)), "fainted");
    assert_eq!(dog.dig(100, &mut rt)?, 100);
    assert_eq!(rt.collect_garbage()?.destroyed, 1);
    Ok(())
}

#[test]
fn interfaces_are_inherited_and_overridden_one_function_at_a_time() -> Result<()> {
    let mut rt = runtime();
    let (animal, hound, beagle) =
        (rt.new_object::<Animal>()?, rt.new_object::<Hound>()?, rt.new_object::<Beagle>()?);
    assert_eq!((hound.shout(&mut rt)?, beagle.shout(&mut rt)?), ("woof@1".into(), "woof@9".into()));
    assert_eq!(rt.cast::<dyn Speaker>(beagle.erase()).unwrap().speak(2, &mut rt)?, "woofwoof");
    assert_fails(rt.try_cast::<dyn Speaker>(animal), ErrorKind::WrongClass, &["Animal", "Speaker"]);

    let (speaker, base) = (rt.class::<dyn Speaker>(), rt.class::<Animal>());
    let cat = || ClassBuilder::new("Cat", base).interface(speaker);
    assert_fails(
        rt.define_class(cat()),
        ErrorKind::InvalidOperation,
        &["must override `speak(times: u8)"],
    );
    assert_fails(
        rt.define_class(ClassBuilder::new("Cat", speaker)),
        ErrorKind::InvalidOperation,
        &["interface"],
    );
    assert_fails(
        rt.define_class(cat().interface(base)),
        ErrorKind::WrongClass,
        &["not an interface"],
    );
    let louder = Function::overriding("volume", |mut call| {
        Ok(if call.call_parent(&[])? == 1.into() { 2 } else { 0 }.into())
    });
    let class = rt.define_class(
        cat().function(Function::overriding("speak", |_| Ok("meow".into()))).function(louder),
    )?;
    let cat = rt.object::<Animal>().class(class).build()?;
    assert_eq!(rt.try_cast::<dyn Speaker>(cat)?.shout(&mut rt)?, "meow@2");
    assert_eq!(rt.objects_of(speaker).count(), 3);

    rt.redefine_class(ClassBuilder::new("Cat", base))?;
    assert_eq!((rt.cast::<dyn Speaker>(cat), rt.objects_of(speaker).count()), (None, 2));
    Ok(())
}

#[test]
fn an_interface_in_a_property_is_checked_traced_and_saved() -> Result<()> {
    for encoding in ENCODINGS {
        let content = MemoryFolder::new();
        let mut rt = mounted(&content);
        let animal = asset::<Animal>(&mut rt, "/Game/Zoo", "Animal");
        let dog = rt.object::<Hound>().outer(animal).build()?;
        (rt[animal].friend, rt[animal].heard) = (Some(dog.upcast()), vec![dog.upcast()]);
        assert_fails(
            rt.set_value(animal, "friend", &animal.into()),
            ErrorKind::WrongClass,
            &["Speaker"],
        );
        assert_eq!(rt.collect_garbage()?.destroyed, 0);
        save_as(&mut rt, "/Game/Zoo", encoding);

        let mut rt = mounted(&content);
        let animal = rt.load_object::<Animal>("/Game/Zoo.Animal")?;
        let friend = rt[animal].friend.unwrap();
        assert_eq!((friend.speak(1, &mut rt)?, &rt[animal].heard), ("woof".into(), &vec![friend]));
        rt.mark_as_garbage(friend)?;
        rt.collect_garbage()?;
        assert_eq!((rt[animal].friend, rt[animal].heard.len()), (None, 0));
    }
    Ok(())
}

#[derive(UClass)]
#[uclass(manual)]
struct Owl;

#[umethods]
impl Owl {
    #[ufunction(overridable, name = "Call")]
    fn hoot(&self) -> u8 {
        1
    }
}

#[derive(UClass)]
#[uclass(manual)]
struct Owlet(#[uclass(base)] Owl);

#[umethods]
impl Owlet {
    #[ufunction(override)]
    fn hoot(&self) -> u8 {
        2
    }
}

#[derive(UClass)]
#[uclass(manual)]
struct Mimic(#[uclass(base)] Dog);

#[umethods]
impl Mimic {
    #[expect(dead_code)]
    fn describe(&self) {}
}

#[test]
fn an_override_goes_by_the_rust_name_and_cannot_be_left_unmarked() -> Result<()> {
    let mut rt = Runtime::builder().class::<Owlet>().build()?;
    let owlet = rt.new_object::<Owlet>()?;
    assert_eq!((owlet.hoot(&mut rt)?, rt.call_by_name(owlet, "Call", &[])?), (2, 2.into()));
    assert_fails(
        rt.register_class::<Mimic>(),
        ErrorKind::NameTaken,
        &["Mimic", "#[ufunction(override)]"],
    );
    Ok(())
}

#[test]
fn a_second_impl_gives_its_calls_the_trait_that_it_names() -> Result<()> {
    #[derive(UClass)]
    struct Abacus;
    #[umethods]
    impl Abacus {
        #[ufunction]
        fn one(&self) -> u8 {
            1
        }
    }
    #[umethods(trait = AbacusTricks)]
    impl Abacus {
        #[ufunction]
        fn two(&self) -> u8 {
            2
        }
    }
    let mut rt = runtime();
    let abacus = rt.new_object::<Abacus>()?;
    assert_eq!((abacus.one(&mut rt)?, AbacusTricks::two(abacus, &mut rt)?), (1, 2));
    Ok(())
}
