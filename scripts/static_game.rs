//! The static library that `check-install` links. Nothing in it names its class.

use uobject::prelude::*;

mod monsters {
    use uobject::prelude::*;

    #[derive(UClass)]
    struct Monster {
        #[uproperty]
        health: u32,
    }

    #[umethods]
    impl Lifecycle for Monster {
        fn construct(init: &mut ObjectInitializer<Self>) -> uobject::Result<()> {
            init.health = 7;
            Ok(())
        }
    }
}

#[derive(UClass)]
struct Hero;

#[unsafe(no_mangle)]
extern "C" fn play() {
    let health = Runtime::new().and_then(|mut rt| {
        rt.new_object::<Hero>()?;
        let class = rt.find_class("Monster")?;
        let monster = rt.object::<Object>().class(class).build()?;
        rt.export_text(monster, "health")
    });
    println!("{:?}", health.map_err(|error| error.to_string()));
}
