//! Lets a game's own program be its editor.

use uobject_core::{Result, Runtime};

/// The file beside the content folder in which the `uobject` command looks for a program's classes.
pub const CLASSES_FILE: &str = "Classes.ini";

/// Does what the program's arguments ask for, and says whether they asked for anything. The program then ends.
///
/// `--edit [PACKAGE]` opens the editor, and `--export-classes [FILE]` describes the program's classes for the `uobject` command.
pub fn edit_mode(rt: &mut Runtime) -> Result<bool> {
    let arguments: Vec<_> =
        std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()).collect();
    let value_of = |flag: &str| {
        let position = arguments.iter().position(|it| it == flag)?;
        Some(arguments.get(position + 1).map(String::as_str).filter(|it| !it.starts_with('-')))
    };
    if let Some(file) = value_of("--export-classes") {
        let text = crate::RuntimeEditor::export_classes(rt);
        uobject_config::support::write_atomically(
            file.unwrap_or(CLASSES_FILE).as_ref(),
            text.as_bytes(),
        )?;
    } else if let Some(package) = value_of("--edit") {
        open(rt, package)?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

#[cfg(feature = "window")]
fn open(rt: &mut Runtime, package: Option<&str>) -> Result<()> {
    let mut editor = crate::Editor::new();
    package.map_or(Ok(()), |it| editor.open_package(rt, it))?;
    editor.open(rt)
}

#[cfg(not(feature = "window"))]
fn open(_: &mut Runtime, _: Option<&str>) -> Result<()> {
    uobject_core::bail!(
        Unsupported,
        "this build has no window: turn on the feature `editor-window`"
    )
}
