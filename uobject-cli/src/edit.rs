//! Opens a package in the editor, with the classes that the program has exported, or else those that the file describes.

use crate::Outcome;
use crate::content::{content_above, name_below, use_classes};
use std::path::Path;
use uobject_config::BuilderConfig;
use uobject_config::support::join_ignoring_case;
use uobject_core::{Error, Result, Runtime, error};
use uobject_editor::{Console, keep_open};
use uobject_serialize::support::{mount_file, own_package, use_stand_ins};
use uobject_serialize::{BuilderPackages, Document, RuntimePackages};
use uobject_unreal::UnrealFile;

/// Gives a runtime that has the file, and its package's name there.
fn prepare(
    file: &Path,
    content: Option<&Path>,
    classes: Option<&Path>,
) -> Result<(Runtime, String)> {
    let (document, needed) = match UnrealFile::is_unreal(file) {
        true => {
            UnrealFile::read(file).map(|theirs| (Document::default(), theirs.dependencies().0))?
        }
        false => (Document::read(file)?, Document::dependencies_of(file)?.0),
    };
    let absolute =
        |path: &Path| path.canonicalize().map_err(|error| Error::from(error).in_file(path));
    let (file, content) = (absolute(file)?, content.map(absolute).transpose()?);
    let content = content.or_else(|| content_above(&file));
    let config = content
        .as_deref()
        .and_then(Path::parent)
        .map(|it| join_ignoring_case(it, "Config"))
        .filter(|it| it.is_dir());
    let builder =
        content.iter().fold(Runtime::builder(), |builder, content| builder.mount("/Game", content));
    let mut rt = config.iter().fold(builder, BuilderConfig::config_dir).build()?;
    use_classes(&mut rt, content.as_deref(), classes)?;
    use_stand_ins(&mut rt);
    if let Some(placed) = content
        .as_ref()
        .and_then(|it| name_below("/Game", it, &file))
        .filter(|_| file.extension().is_some_and(|it| it == "uobj"))
    {
        return Ok((rt, placed));
    }
    let guess = || {
        name_below("/Game", file.parent()?, &file)
            .filter(|name| content.is_none() && !needed.contains(&name.into()))
    };
    // Saving it under a guessed name would make it another package.
    let placed = || name_below("/Game", content.as_ref()?, &file);
    let name = placed()
        .or_else(|| own_package(&document))
        .or_else(guess)
        .unwrap_or("/Edited/Package".into());
    mount_file(&mut rt, &name, &file);
    Ok((rt, name))
}

pub fn run(
    file: &Path,
    content: Option<&Path>,
    classes: Option<&Path>,
    is_console: bool,
) -> Result<Outcome> {
    let (mut rt, name) = prepare(file, content, classes)?;
    if is_console {
        let package = rt.load_package(&name)?.package;
        keep_open(&mut rt, package)?;
        Console::new().run_on_terminal(&mut rt)?;
    } else {
        in_window(&mut rt, &name)?;
    }
    Ok(Outcome::default())
}

#[cfg(feature = "window")]
fn in_window(rt: &mut Runtime, package: &str) -> Result<()> {
    let mut editor = uobject_editor::Editor::new();
    editor.open_package(rt, package)?;
    editor.open(rt).map_err(|cause| error!(Io, "{cause}; `--console` needs none"))
}

#[cfg(not(feature = "window"))]
fn in_window(_: &mut Runtime, _: &str) -> Result<()> {
    Err(error!(
        Unsupported,
        "this build has no window: pass `--console`, or install it with its default features"
    ))
}
