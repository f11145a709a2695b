//! The same Rhai loops, through reflection and through bindings written by hand.

use crate::measure::Target::Within;
use crate::measure::{Bench, Unit, time};
use rhai::{CallFnOptions, Dynamic, Engine, Scope};
use uobject::prelude::*;
use uobject::script::ScriptSettings;

const ROUNDS: usize = 200_000;
const WORKLOADS: [(&str, &str); 2] = [
    ("script_property", "for round in 0..rounds { this.health += 1.0; } this.health"),
    ("script_call", "for round in 0..rounds { this.heal(1.0); } this.health"),
];

#[derive(UClass, Clone, Default)]
#[uclass(blueprintable)]
struct Patient {
    #[uproperty(blueprint_read_write)]
    health: f32,
}

#[umethods]
impl Patient {
    #[ufunction(blueprint_callable)]
    fn heal(&mut self, amount: f32) {
        self.health += amount;
    }
}

/// The value is bound to `this`, which is Rhai's fastest way, and there are no limits to check.
fn by_hand() -> Engine {
    let mut engine = Engine::new();
    engine
        .register_get_set(
            "health",
            |patient: &mut Patient| f64::from(patient.health),
            |patient: &mut Patient, health: f64| patient.health = health as f32,
        )
        .register_fn("heal", |patient: &mut Patient, amount: f64| patient.heal(amount as f32));
    engine
}

pub fn run(bench: &Bench) {
    loops(bench);
    entries(bench, "script_entry");
    // Its stack is too small for the deepest script, as most threads' are.
    std::thread::scope(|scope| _ = scope.spawn(|| entries(bench, "script_entry_spawned")));
}

/// Calls from Rust into a short function.
fn entries(bench: &Bench, workload: &'static str) {
    const BODY: &str = "this.health += 1.0;";
    let (calls, content) = (ROUNDS * bench.scale / 4, MemoryFolder::new());
    content.insert("Ward.ubp", format!("extends Patient; fn run() {{ {BODY} }}").as_bytes());
    let mut rt = Runtime::builder().mount("/Game", content).build().unwrap();
    let class = rt.load_class("/Game/Ward").unwrap();
    let mut ours = || {
        let patient = rt.object::<Patient>().class(class).build().unwrap();
        let (elapsed, ()) =
            time(|| (0..calls).for_each(|_| _ = rt.call_by_name(patient, "run", &[]).unwrap()));
        assert_eq!(rt[patient].health, calls as f32);
        elapsed
    };
    let engine = by_hand();
    let ast = engine.compile(format!("fn run() {{ {BODY} }}")).unwrap();
    let mut theirs = || {
        let mut patient = Dynamic::from(Patient::default());
        let mut call = || {
            let options = CallFnOptions::new().eval_ast(false).bind_this_ptr(&mut patient);
            engine.call_fn_with_options::<()>(options, &mut Scope::new(), &ast, "run", ()).unwrap()
        };
        let (elapsed, ()) = time(|| (0..calls).for_each(|_| call()));
        assert_eq!(patient.cast::<Patient>().health, calls as f32);
        elapsed
    };
    let subjects: &mut [crate::measure::Subject<'_>] =
        &mut [("uobject", &mut ours), ("rhai", &mut theirs)];
    bench.compare(workload, Unit::Each(calls), Within(2.0, "rhai"), subjects);
}

fn loops(bench: &Bench) {
    let rounds = (ROUNDS * bench.scale) as i64;
    for (workload, body) in WORKLOADS {
        let content = MemoryFolder::new();
        content.insert(
            "Ward.ubp",
            format!("extends Patient; fn run(rounds: i64) -> f64 {{ {body} }}").as_bytes(),
        );
        let mut rt = Runtime::builder().mount("/Game", content).build().unwrap();
        let settings = rt.default_object::<ScriptSettings>();
        rt[settings].max_operations = u64::MAX;
        let class = rt.load_class("/Game/Ward").unwrap();
        let mut ours = || {
            let patient = rt.object::<Patient>().class(class).build().unwrap();
            let (elapsed, _) = time(|| rt.call_by_name(patient, "run", &[rounds.into()]).unwrap());
            assert_eq!(rt[patient].health, rounds as f32);
            elapsed
        };

        let engine = by_hand();
        let ast = engine.compile(format!("fn run(rounds) {{ {body} }}")).unwrap();
        let mut theirs = || {
            let mut patient = Dynamic::from(Patient::default());
            let options = CallFnOptions::new().bind_this_ptr(&mut patient);
            let (elapsed, health) = time(|| {
                engine.call_fn_with_options::<f64>(
                    options,
                    &mut Scope::new(),
                    &ast,
                    "run",
                    (rounds,),
                )
            });
            assert_eq!(health.unwrap(), rounds as f64);
            elapsed
        };
        let subjects: &mut [crate::measure::Subject<'_>] =
            &mut [("uobject", &mut ours), ("rhai", &mut theirs)];
        bench.compare(workload, Unit::Each(rounds as usize), Within(2.0, "rhai"), subjects);
    }
}
