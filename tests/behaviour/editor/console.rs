//! The console's commands and its completion.

use crate::editor::support::*;
use uobject::editor::Console;

#[test]
fn commands_read_edit_call_and_save() -> Result<()> {
    let content = MemoryFolder::new();
    let ((mut rt, [ada, bors]), mut console) = (camp(&content), Console::new());
    let mut run =
        |line: &str| console.run(&mut rt, line).unwrap_or_else(|error| format!("error: {error}"));
    for (line, output) in [
        ("  ", ""),
        ("OBJ  LIST knight", "Knight /Game/Camp.Ada\nKnight /Game/Camp.Bors"),
        ("get Ada Health", "100.0"),
        ("set ada health 9000", "health = 500.0"),
        ("set /Game/Camp.Ada motto a (b, \u{1b}c", "motto = \"a (b, \\u001Bc\""),
        ("set Ada debts ((\"x y\", 2))", "debts = ((\"x y\",2))"),
        ("get Ada debts[\"x y\"]", "2"),
        ("set Knight health 70", "health = 70.0"),
        ("set Bors:Blade edge 4", "edge = 4.0"),
        ("call Ada challenge Bors", ""),
        ("call Bors swear 2 for the king", "24"),
        ("WoundAll 5", ""),
        ("undo", "undone: Call wound_all"),
        ("redo", "redone: Call wound_all"),
        ("save", "saved /Game/Camp"),
        ("save", "nothing is unsaved"),
    ] {
        assert_eq!(run(line), output, "{line}");
    }
    for (line, parts) in [
        ("obj list", &["objects", "Knight", "in all"][..]),
        ("obj dump Bors", &["* motto = \"for the kingfor the king\"", "Bors:Blade"]),
        ("obj refs Bors", &["(standalone)", "/Game/Camp.Ada  rival"]),
        ("stat gc", &["Idle", "no cycle"]),
        ("obj gc", &["0 destroyed"]),
        (
            "help",
            &[
                "obj refs OBJECT",
                "swear(times: u8, words: String) -> usize  Gives a knight a motto.",
            ],
        ),
        ("obj lisst", &["error", "did you mean `obj list`"]),
        ("get Adda health", &["error", "did you mean `Ada`"]),
        ("get Blade edge", &["error", "could be `/Game/Camp.Ada:Blade`"]),
        ("set Ada health", &["VALUE is missing"]),
        ("set Ada secret 1", &["error", "edit_anywhere"]),
        ("undo it", &["unexpected `it`"]),
        ("swear 1 x", &["could run on", "call OBJECT swear"]),
        ("challenge Ada", &["not a command"]),
        ("call Ada swear many x", &["the argument `times`"]),
    ] {
        assert_mentions(run(line), parts);
    }
    assert_eq!(
        (rt[ada].rival, rt[bors].health, console.history()[0].as_str()),
        (Some(bors), 65.0, "OBJ  LIST knight")
    );
    assert_eq!(console.run(&mut mounted(&content), "get /Game/Camp.Ada health")?, "495.0");
    Ok(())
}

#[test]
fn completion_knows_commands_objects_properties_and_values() {
    let (rt, _) = camp(&MemoryFolder::new());
    for (line, start, candidates) in [
        ("woun", 0, &["wound_all"][..]),
        ("obj ", 4, &["dump", "gc", "list", "refs"]),
        ("obj list Knig", 9, &["Knight"]),
        ("get bors", 4, &["Bors"]),
        ("get /Game/Camp.", 4, &["/Game/Camp.Ada", "/Game/Camp.Bors"]),
        ("set Ada blade.e", 8, &["blade.edge"]),
        ("set Ada stance ", 15, &["Calm", "Ranged"]),
        ("call Ada he", 9, &["heal_fully"]),
        ("get Nobody é", 11, &[]),
    ] {
        let (found_start, found) = Console::new().complete(&rt, line);
        assert_eq!(
            (found_start, found.iter().map(String::as_str).collect()),
            (start, candidates.to_vec()),
            "{line}"
        );
    }
}
