//! A Blueprint's specifiers mean what the derive's do.

use crate::script::support::*;
use uobject::editor::Console;
use uobject::{FunctionFlags, reflect::Metadata};

/// Declares the same members in Rust and in a Blueprint.
macro_rules! twins {
    ($(#[$($of_var:tt)*] var $var:ident;)* ; $(#[$($of_fn:tt)*] fn $function:ident;)*) => {
        #[derive(UClass)]
        #[uclass(manual)]
        struct Twin {
            $(#[uproperty($($of_var)*)] $var: f32,)*
        }

        #[umethods]
        impl Twin {
            $(#[ufunction($($of_fn)*)] fn $function(&self) {})*
            #[ufunction]
            fn noticed(&self, _old: f32) {}
            #[ufunction]
            fn allowed(&self) -> bool {
                true
            }
        }

        const TWIN: &str = concat!(
            "extends Critter;\nfn noticed(old: f32) {}\nfn allowed() -> bool { true }\n",
            $("#[", stringify!($($of_var)*), "] var ", stringify!($var), ": f32;\n",)*
            $("#[", stringify!($($of_fn)*), "] fn ", stringify!($function), "() {}\n",)*
        );
    };
}

twins! {
    #[transient, edit_anywhere, clamp(min = 1, max = 2)] var a;
    #[duplicate_transient, edit_defaults_only, config] var b;
    #[instanced, edit_instance_only, global_config] var c;
    #[save_game, visible_anywhere, blueprint_read_only] var d;
    #[deprecated, visible_defaults_only, blueprint_read_write] var e;
    #[replicated, visible_instance_only, quantize = 0.5] var f;
    #[initial_only, category = "Odd", alias = "former", meta(icon = "x")] var g;
    #[owner_only] var h;
    #[skip_owner] var i;
    #[replicated_using = noticed] var j;
    #[replicated_if = allowed] var k;
    ;
    #[server, reliable, validate = allowed] fn l;
    #[client, unreliable] fn m;
    #[multicast, exec] fn n;
    #[exec, call_in_editor, category = "Odd", alias = "former", meta(icon = "x")] fn o;
}

fn sorted(metadata: Metadata<'_>) -> Vec<String> {
    let mut all: Vec<_> = metadata.iter().map(|meta| format!("{meta:?}")).collect();
    all.sort();
    all
}

#[test]
fn each_specifier_describes_a_member_as_it_does_in_rust() -> Result<()> {
    let Zoo { mut rt, .. } = Zoo::new(&[("Scripted", TWIN)]);
    let (native, scripted) = (rt.register_class::<Twin>()?, rt.load_class("/Game/Scripted")?);
    let (native, scripted) = (&rt[native], &rt[scripted]);
    assert_eq!(scripted.own_properties().len(), native.properties().len());
    for (theirs, own) in native.properties().iter().zip(scripted.own_properties()) {
        let open = PropertyFlags::BLUEPRINT_READ | PropertyFlags::BLUEPRINT_WRITE;
        let implied = if theirs.flags().intersects(open) { PropertyFlags::empty() } else { open };
        assert_eq!(
            (own.flags(), sorted(own.metadata())),
            (theirs.flags() | implied, sorted(theirs.metadata()))
        );
    }
    for theirs in native.functions() {
        let own = scripted.find_function(theirs.name()).unwrap();
        let flags = (theirs.flags() - FunctionFlags::CONST)
            | FunctionFlags::OVERRIDABLE
            | FunctionFlags::BLUEPRINT_CALLABLE;
        assert_eq!((own.flags(), sorted(own.metadata())), (flags, sorted(theirs.metadata())));
    }
    Ok(())
}

#[test]
fn config_the_editor_and_the_console_follow_a_blueprints_specifiers() -> Result<()> {
    let content = MemoryFolder::new();
    let text = r#"#[alias = "Shrew", category = "Small", meta(icon = "paw")] extends Critter;
        #[config, edit_anywhere,]
        #[clamp(max = 5)] var depth: u8;
        #[edit_anywhere, edit_condition = "depth < 3"] var pace: u8;
        #[exec] fn deeper(more: u8) -> u8 { this.depth + more }"#;
    content.insert("Mole.ubp", text.as_bytes());
    let mut rt = Runtime::builder()
        .mount("/Game", content)
        .config_text("Game", "[/Game/Mole.Mole]\nDepth=9")
        .build()?;
    let class = rt.load_class("/Game/Mole")?;
    let metadata = rt[rt.find_class("Shrew")?].metadata();
    assert_eq!((metadata.category(), metadata.get("icon")), (Some("Small"), Some("paw")));

    let mole = rt.object::<Critter>().class(class).build()?;
    assert_eq!(Console::new().run(&mut rt, "deeper 2")?, "7");
    assert_fails(rt.require_editable(mole, "pace"), ErrorKind::InvalidOperation, &["depth < 3"]);
    rt.apply_edit(mole, "depth", 2_u8)?;
    rt.require_editable(mole, "pace")
}
