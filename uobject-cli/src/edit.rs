//! Opens a package in the editor, with classes that are made from the file's own description.

use crate::Outcome;
use crate::content::{content_above, name_below};
use std::path::Path;
use uobject_core::{Error, Obj, Package, Result, Runtime, error};
use uobject_editor::Console;
use uobject_serialize::support::{own_package, use_stand_ins};
use uobject_serialize::{Document, LoadOptions, RuntimePackages};
use uobject_unreal::UnrealFile;

fn open(rt: &mut Runtime, file: &Path, content: Option<&Path>) -> Result<Obj<Package>> {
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
    content.iter().try_for_each(|content| rt.mount("/Game", content))?;
    let guess = || {
        name_below("/Game", file.parent()?, &file)
            .filter(|name| content.is_none() && !needed.contains(&name.into()))
    };
    // Saving it under a guessed name would make it another package.
    let placed = || name_below("/Game", content.as_ref()?, &file);
    let name = placed().or_else(|| own_package(&document)).or_else(guess);
    use_stand_ins(rt);
    Ok(rt
        .load_package_from_file(
            name.as_deref().unwrap_or("/Edited/Package"),
            &file,
            LoadOptions::new(),
        )?
        .package)
}

pub fn run(file: &Path, content: Option<&Path>, is_console: bool) -> Result<Outcome> {
    let mut rt = Runtime::new()?;
    let package = open(&mut rt, file, content)?;
    let _alive = rt.root(package)?;
    if is_console { Console::new().run_on_terminal(&mut rt) } else { in_window(&mut rt, package) }
        .map(|()| Outcome::default())
}

#[cfg(feature = "window")]
fn in_window(rt: &mut Runtime, package: Obj<Package>) -> Result<()> {
    let mut editor = uobject_editor::Editor::new();
    editor.select(rt.inners(package).next());
    editor.open(rt).map_err(|cause| error!(Io, "{cause}; `--console` needs none"))
}

#[cfg(not(feature = "window"))]
fn in_window(_: &mut Runtime, _: Obj<Package>) -> Result<()> {
    Err(error!(
        Unsupported,
        "this build has no window: pass `--console`, or install it with its default features"
    ))
}
