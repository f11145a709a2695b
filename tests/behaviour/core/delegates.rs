//! Native and dynamic delegates.

use crate::support::*;
use std::sync::{Arc, Mutex};

#[derive(UClass)]
struct Bell {
    native: Multicast<fn(u32)>,
    ask: Delegate<fn(u32, String) -> String>,
    #[uproperty(save_game)]
    dynamic: DynamicMulticast<fn(u32)>,
    #[uproperty]
    other: DynamicMulticast<fn()>,
    #[uproperty]
    query: DynamicDelegate<fn(u32) -> u32>,
    #[uproperty]
    rung: u32,
}

#[umethods]
impl Bell {
    #[ufunction(alias = "sound")]
    fn ring(&mut self, times: u32) {
        self.rung += times;
    }

    #[ufunction]
    fn total(&self, more: u32) -> u32 {
        self.rung + more
    }

    #[ufunction]
    fn echo(mut this: This<Self>, times: u32) -> Result<()> {
        this.broadcast(|bell| &mut bell.dynamic, (times,))
    }
}

#[test]
fn a_single_delegate_gives_a_result_while_its_object_lives() -> Result<()> {
    let mut rt = runtime();
    let (bell, ear) = (rt.new_object::<Bell>()?, rt.new_object::<Bell>()?);
    let ask = |rt: &mut Runtime| {
        let native = rt.execute(bell, |bell| &mut bell.ask, (2, "x".into())).unwrap();
        (native, rt.execute(bell, |bell| &mut bell.query, (2,)).unwrap())
    };
    assert_eq!(ask(&mut rt), (None, None));
    rt[ear].rung = 3;
    rt[bell].ask.bind_to(ear, |ear, times, text| Ok(text.repeat((times + ear.rung) as usize)));
    rt[bell].query.bind(ear, Bell::TOTAL_FN);
    assert_eq!(ask(&mut rt), (Some("xxxxx".into()), Some(5)));

    let _root = rt.root(bell)?;
    assert_eq!(rt.collect_garbage()?.destroyed, 1);
    assert!(!rt[bell].ask.is_bound(&rt) && !rt[bell].query.is_bound(&rt));
    assert_eq!(ask(&mut rt), (None, None));
    assert_eq!(rt[bell].query, Default::default());
    Ok(())
}

#[test]
fn endless_broadcasts_are_an_error_even_if_listeners_ignore_it() -> Result<()> {
    let mut rt = runtime();
    let bell = rt.new_object::<Bell>()?;
    rt[bell].dynamic.bind(bell, Bell::ECHO_FN);
    assert_fails(bell.echo(1, &mut rt), ErrorKind::LimitExceeded, &["nested", "Bell_"]);
    for _ in 0..2 {
        rt[bell].native.bind_to(bell, |mut bell, _| {
            bell.rung += 1;
            _ = bell.broadcast(|bell| &mut bell.native, (0,));
            Ok(())
        });
    }
    rt.broadcast(bell, |bell| &mut bell.native, (0,))?;
    assert_eq!(rt[bell].rung, 200);
    Ok(())
}

#[test]
fn the_first_error_ends_a_broadcast() -> Result<()> {
    let mut rt = runtime();
    let bell = rt.new_object::<Bell>()?;
    let failing = rt[bell].native.bind(|_, _| Err(uobject::Error::other("cracked")));
    rt[bell].native.bind_to(bell, |mut bell, times| bell.ring(times));
    assert_fails(rt.broadcast(bell, |bell| &mut bell.native, (1,)), ErrorKind::Other, &["cracked"]);
    assert!(rt[bell].native.unbind(failing) && !rt[bell].native.unbind(failing));
    rt.broadcast(bell, |bell| &mut bell.native, (5,))?;
    assert_eq!(rt[bell].rung, 5);
    Ok(())
}

#[test]
fn dynamic_bindings_are_saved_and_follow_copies() -> Result<()> {
    for encoding in ENCODINGS {
        let content = MemoryFolder::new();
        let mut rt = mounted(&content);
        let (bell, ear) = (
            asset::<Bell>(&mut rt, "/Game/Tower", "Bell"),
            asset::<Bell>(&mut rt, "/Game/Town", "Ear"),
        );
        for listener in [bell, ear, bell] {
            rt[bell].dynamic.bind(listener, Bell::RING_FN);
        }
        rt[bell].query.bind(bell, Bell::TOTAL_FN);
        rt[bell].native.bind(|_, _| Ok(()));
        assert_mentions(rt.dump(bell)?, &["/Game/Town.Ear", "ring"]);
        save_as(&mut rt, "/Game/Town", encoding);
        save_as(&mut rt, "/Game/Tower", encoding);

        for copy in [rt.duplicate_object(bell)?, rt.object::<Bell>().template(bell).build()?] {
            copy.echo(2, &mut rt)?;
            assert_eq!((rt[copy].rung, rt[bell].rung, rt[copy].native.len()), (2, 0, 0));
            assert_eq!(rt.execute(copy, |bell| &mut bell.query, (1,))?, Some(3));
        }
        assert_eq!(rt[ear].rung, 4);

        let mut rt = mounted(&content);
        let bell = rt.load_object::<Bell>("/Game/Tower.Bell")?;
        bell.echo(7, &mut rt)?;
        assert_eq!(rt.iter::<Bell>().map(|(_, bell)| bell.rung).collect::<Vec<_>>(), [7, 7]);
    }
    Ok(())
}

#[test]
fn a_renamed_function_is_found_and_a_missing_one_is_kept() -> Result<()> {
    let redirect = "[CoreRedirects]\n+FunctionRedirects=(OldName=\"Bell.Chime\",NewName=\"ring\")";
    let mut rt = Runtime::builder().config_text("Engine", redirect).build()?;
    let bell = asset::<Bell>(&mut rt, "/Game/Tower", "Bell");
    let bindings =
        ["gone", "chime", "sound"].map(|name| format!("(object=/Game/Tower.Bell,function={name})"));
    rt.import_text(bell, "dynamic.bindings", &format!("({})", bindings.join(",")))?;
    let warnings = warnings_during(|| (0..2).for_each(|_| bell.echo(1, &mut rt).unwrap()));
    assert_eq!((rt[bell].rung, rt[bell].dynamic.bindings().len(), warnings.len()), (4, 3, 1));
    assert_mentions(&warnings[0], &["/Game/Tower.Bell", "`gone`"]);
    Ok(())
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Nothing,
    Bind(usize),
    Unbind(usize),
    Kill(usize),
    KillSender,
    Broadcast,
}

/// What listeners do, in the order of their calls, and who was called.
#[derive(Default)]
struct Script {
    actions: Vec<Action>,
    calls: Vec<usize>,
}

#[derive(UClass)]
struct Ear {
    number: usize,
    is_dynamic: bool,
    script: Arc<Mutex<Script>>,
    #[uclass(untraced)]
    all: Vec<Obj<Ear>>,
    #[uclass(untraced)]
    sender: Option<Obj<Bell>>,
}

#[umethods]
impl Ear {
    #[ufunction]
    fn hear(mut this: This<Self>, _: u32) -> Result<()> {
        this.script.lock().unwrap().calls.push(this.number);
        let action = this.script.lock().unwrap().actions.pop().unwrap_or(Action::Nothing);
        Self::act(this.reborrow(), action)
    }

    fn act(mut this: This<Self>, action: Action) -> Result<()> {
        let (bell, all, is_dynamic) = (this.sender.unwrap(), this.all.clone(), this.is_dynamic);
        let rt = this.rt_mut();
        match action {
            Action::Nothing => {}
            Action::Bind(ear) if is_dynamic => rt[bell].dynamic.bind(all[ear], Self::HEAR_FN),
            Action::Bind(ear) => _ = rt[bell].native.bind_to(all[ear], Self::hear),
            Action::Unbind(ear) => {
                _ = rt[bell].native.unbind_object(all[ear])
                    | rt[bell].dynamic.unbind(all[ear], Self::HEAR_FN)
            }
            Action::Kill(ear) => rt.mark_as_garbage(all[ear])?,
            Action::KillSender => rt.mark_as_garbage(bell)?,
            Action::Broadcast if is_dynamic => {
                rt.broadcast(bell, |bell| &mut bell.dynamic, (0,))?
            }
            Action::Broadcast => rt.broadcast(bell, |bell| &mut bell.native, (0,))?,
        }
        Ok(())
    }

    #[ufunction]
    fn start(this: This<Self>) -> Result<()> {
        Self::act(this, Action::Broadcast)
    }
}

/// The documented rules, on a list of bindings that each have a number of their own.
#[derive(Default)]
struct Model {
    bound: Vec<(usize, usize)>,
    dead: Vec<usize>,
    bindings_made: usize,
    allows_twice: bool,
    script: Script,
}

impl Model {
    fn act(&mut self, action: Action) {
        match action {
            Action::Bind(ear)
                if self.allows_twice || self.bound.iter().all(|bound| bound.0 != ear) =>
            {
                self.bindings_made += 1;
                self.bound.push((ear, self.bindings_made));
            }
            Action::Unbind(ear) => self.bound.retain(|bound| bound.0 != ear),
            Action::Kill(ear) => self.dead.push(ear),
            Action::Broadcast => {
                for binding in self.bound.clone() {
                    if self.bound.contains(&binding) && !self.dead.contains(&binding.0) {
                        self.script.calls.push(binding.0);
                        self.script.actions.pop().into_iter().for_each(|action| self.act(action));
                    }
                }
            }
            _ => {}
        }
    }
}

#[test]
fn listeners_may_do_anything_during_a_broadcast() -> Result<()> {
    const EARS: usize = 6;
    let mut rt = runtime();
    for seed in 0..2000 {
        let (mut rng, is_dynamic) = (fastrand::Rng::with_seed(seed), seed % 2 == 0);
        let mut action = || {
            let ear = rng.usize(..EARS);
            [
                Action::Nothing,
                Action::Bind(ear),
                Action::Bind(ear),
                Action::Unbind(ear),
                Action::Unbind(ear),
                Action::Kill(ear),
                Action::KillSender,
                Action::Broadcast,
            ][rng.usize(..8)]
        };
        let actions: Vec<_> = (0..20).map(|_| action()).collect();
        let script = Arc::new(Mutex::new(Script { actions: actions.clone(), calls: Vec::new() }));
        let mut model = Model {
            allows_twice: !is_dynamic,
            script: Script { actions, calls: Vec::new() },
            ..Model::default()
        };
        let (bell, all) = (
            rt.new_object::<Bell>()?,
            (0..EARS).map(|_| rt.new_object::<Ear>()).collect::<Result<Vec<_>>>()?,
        );
        for (number, &ear) in all.iter().enumerate() {
            rt[ear] = Ear {
                number,
                is_dynamic,
                script: script.clone(),
                all: all.clone(),
                sender: Some(bell),
            };
            match is_dynamic {
                true => rt[bell].dynamic.bind(ear, Ear::HEAR_FN),
                false => _ = rt[bell].native.bind_to(ear, Ear::hear),
            }
            model.act(Action::Bind(number));
        }
        for _ in 0..3 {
            all[0].start(&mut rt)?;
            model.act(Action::Broadcast);
        }
        assert_eq!(script.lock().unwrap().calls, model.script.calls, "seed {seed}");

        script.lock().unwrap().actions.clear();
        all[0].start(&mut rt)?;
        let living = model.bound.iter().filter(|bound| !model.dead.contains(&bound.0)).count();
        assert_eq!(
            rt[bell].native.len() + rt[bell].dynamic.bindings().len(),
            living,
            "seed {seed}"
        );
    }
    Ok(())
}
