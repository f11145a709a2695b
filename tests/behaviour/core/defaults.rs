//! Edits, overrides and pins.

use crate::support::*;

#[test]
fn an_edit_reaches_all_that_has_not_overridden_it() -> Result<()> {
    let mut rt = runtime();
    let (defaults, monster, boss) =
        (rt.default_object::<Monster>(), rt.new_object::<Monster>()?, rt.new_object::<Boss>()?);
    let child = rt.object::<Monster>().template(monster).build()?;
    rt[child].position.x = 9.0;
    rt.edit(defaults, "max_health", 5000.0_f32)?;
    rt.edit_text(defaults, "position", "(x=1,y=77)")?;
    rt.edit(rt.default_object::<Weapon>(), "damage", 11.0_f32)?;
    rt.edit_with(defaults, "tags", |tags| tags.into_list()?.remove(0))?;
    assert_eq!([rt[child].max_health, rt[boss].max_health], [1000.0, 500.0]);
    assert_eq!(
        [rt[child].position, rt[boss].position],
        [Position { x: 9.0, y: 5.0 }, Position { x: 1.0, y: 5.0 }]
    );
    assert_eq!(
        [rt.get_property::<f32>(child, "weapon.damage")?, rt.get_property(boss, "weapon.damage")?],
        [11.0, 25.0]
    );
    assert_eq!(
        (rt.overrides(child)?, &rt[boss].tags[..]),
        (vec!["position.x".into()], &["small".to_owned()][..])
    );

    let pet = rt.object::<Monster>().outer(monster).name("Pet").build()?;
    rt.edit(monster, "target", Some(pet))?;
    assert_eq!(rt.export_text(child, "target")?, "/Engine/Transient.Monster_1:Pet");
    Ok(())
}

#[test]
fn edits_pins_and_resets_follow_a_model() -> Result<()> {
    for seed in 0..40 {
        let (mut rt, mut rng) = (
            Runtime::builder().only_listed_classes().class::<Node>().build()?,
            fastrand::Rng::with_seed(seed),
        );
        // For each object: its archetype's position, its value, and whether that is pinned.
        let (mut objects, mut model) = (vec![rt.default_object::<Node>()], vec![(0, 0_u64, false)]);
        for _ in 0..80 {
            let (chosen, value) = (rng.usize(..objects.len()), rng.u64(..3));
            let (object, old) = (objects[chosen], model.clone());
            match rng.u8(..6) {
                0 => {
                    objects.push(rt.object().template(object).build()?);
                    model.push((chosen, old[chosen].1, false));
                }
                1 if chosen > 0 => model[chosen].2 = rt.pin(object, "value").is_ok(),
                2 if chosen > 0 => {
                    model[chosen] = rt
                        .reset(object, "value")
                        .map(|()| (old[chosen].0, old[old[chosen].0].1, false))?
                }
                _ => model[chosen].1 = rt.edit(object, "value", value).map(|()| value)?,
            }
            for (index, &(parent, own, pinned)) in old.iter().enumerate().skip(chosen + 1) {
                if model[parent].1 != old[parent].1 {
                    model[index] = if pinned || own != old[parent].1 {
                        (parent, own, pinned || own == model[parent].1)
                    } else {
                        (parent, model[parent].1, false)
                    };
                }
            }
            for (&object, &(parent, value, pinned)) in objects.iter().zip(&model) {
                assert_eq!(
                    (rt[object].value, rt.is_overridden(object, "value")?),
                    (value, pinned || value != model[parent].1),
                    "seed {seed}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn edit_hooks_run_and_a_refusal_changes_nothing() -> Result<()> {
    #[derive(UClass)]
    struct Watched {
        #[uproperty]
        value: u8,
    }
    #[umethods]
    impl Lifecycle for Watched {
        fn pre_edit(this: This<Self>, change: &PropertyChange) -> Result<()> {
            log(format!("pre {} {}", change.property, this.value));
            Ok(())
        }
        fn post_edit(this: This<Self>, change: &PropertyChange) -> Result<()> {
            log(format!("post {} {}", this.value, change.inherited));
            if change.inherited && this.value == 13 {
                Err(uobject::Error::other("unlucky"))
            } else {
                Ok(())
            }
        }
    }
    let mut rt = runtime();
    let (defaults, instance) = (rt.default_object::<Watched>(), rt.new_object::<Watched>()?);
    rt.edit(defaults, "value", 1_u8)?;
    assert_eq!(take_log(), ["pre value 0", "post 1 false", "post 1 true"]);
    assert_fails(rt.edit(defaults, "value", 13_u8), ErrorKind::Other, &["unlucky"]);
    assert_eq!((rt[defaults].value, rt[instance].value), (1, 1));
    Ok(())
}

#[test]
fn instances_follow_a_replaced_template_and_containers_reset_only_whole() -> Result<()> {
    let mut rt = runtime();
    let template = rt.object::<Monster>().name("T").build()?;
    rt[template].id = 5;
    rt.set_property(template, "weapon.damage", 1.0_f32)?;
    let instance = rt.object::<Monster>().template(template).build()?;
    rt[instance].tags.pop();
    rt.object::<Monster>().name("T").replace_existing().build()?;
    assert_eq!((rt[instance].id, rt.get_property::<f32>(instance, "weapon.damage")?), (0, 10.0));
    assert_fails(rt.reset(instance, "tags[0]"), ErrorKind::InvalidOperation, &["as a whole"]);
    assert_fails(rt.edit(instance, "max_health", 3.0), ErrorKind::TypeMismatch, &["`1_f32`"]);
    assert_eq!(rt.overrides(instance)?, ["tags"]);
    Ok(())
}
