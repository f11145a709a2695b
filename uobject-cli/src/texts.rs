//! The command that collects texts for translators.

use crate::Outcome;
use crate::content::Project;
use crate::progress::Progress;
use proc_macro2::{TokenStream, TokenTree};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use uobject_config::FileSource;
use uobject_config::support::{
    Folder, decode, join_ignoring_case, read_entry, read_limited, without_ending, write_atomically,
};
use uobject_content::support::config_files;
use uobject_content::{GatheredTexts, LOCALIZATION_FOLDER};
use uobject_core::support::Printable;
use uobject_core::{Result, Text, bail, error};

const LARGEST_FILE: u64 = 256 << 20;
const TEMPLATE: &str = "Game.pot";

/// Finds each `Text::new` of three string literals, inside macros and attributes too.
fn add_calls(tokens: TokenStream, file: &str, texts: &mut GatheredTexts, outcome: &mut Outcome) {
    let mut waiting = vec![tokens];
    while let Some(tokens) = waiting.pop() {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (position, token) in tokens.iter().enumerate() {
            let TokenTree::Group(group) = token else { continue };
            waiting.push(group.stream());
            if !matches!(&tokens[..position], [.., TokenTree::Ident(ty), _, _, TokenTree::Ident(new)] if ty == "Text" && new == "new")
            {
                continue;
            }
            let (arguments, line) =
                (Vec::from_iter(group.stream()), group.span_open().start().line);
            let arguments = arguments
                .split(|it| matches!(it, TokenTree::Punct(it) if it.as_char() == ','))
                .filter(|it| !it.is_empty());
            let strings: Vec<_> = arguments
                .map(|it| {
                    syn::parse2::<syn::LitStr>(it.iter().cloned().collect())
                        .ok()
                        .map(|it| it.value())
                })
                .collect();
            match &strings[..] {
                [Some(namespace), Some(key), Some(source)] => {
                    texts.add(&Text::new(namespace, key, source), &format!("{file}:{line}"))
                }
                [_, _, Some(source)] => {
                    let warning = error!(
                        Syntax,
                        "`{source}` is not gathered: its namespace and key must be string literals"
                    );
                    outcome.warnings.push(warning.in_file(file).at_line(line));
                }
                _ => {}
            }
        }
    }
}

fn add_rust(
    folder: &Path,
    root: &Path,
    texts: &mut GatheredTexts,
    outcome: &mut Outcome,
) -> Result<()> {
    // The files are committed, so they must not name the folders of one machine.
    let real = |path: &Path| path.canonicalize().unwrap_or(path.into());
    let (source, start) =
        (Folder(folder.into()), pathdiff::diff_paths(real(folder), real(root)).unwrap_or_default());
    for file in source
        .list("")?
        .iter()
        .filter(|it| it.name.ends_with(".rs") && !it.name.split('/').any(|it| it == "target"))
    {
        let name = start.join(&file.name).to_string_lossy().replace('\\', "/");
        let code =
            read_entry(&source, file, LARGEST_FILE).and_then(|it| decode(&it)).map(|it| it.text);
        let unreadable = |it: proc_macro2::LexError| {
            error!(Syntax, "this is not valid Rust").at_line(it.span().start().line)
        };
        match code.and_then(|it| it.parse().map_err(unreadable)) {
            Ok(tokens) => add_calls(tokens, &name, texts, outcome),
            Err(error) => texts.problems.push(error.in_file(name)),
        }
    }
    Ok(())
}

pub fn gather(project: &Project, languages: &[String], sources: &[PathBuf]) -> Result<Outcome> {
    let ((rt, content, config), mut progress, mut outcome) =
        (project.open()?, Progress::new(1), Outcome::default());
    progress.step("reading", &content);
    let (mut texts, root) = (GatheredTexts::of_content(&rt)?, content.parent().unwrap_or(&content));
    for (name, bytes) in config.as_deref().map_or(Ok(Vec::new()), config_files)? {
        texts.add_literals(&rt, &format!("Config/{name}"), &bytes);
    }
    for folder in sources {
        let Some(folder) = folder.canonicalize().ok().filter(|it| it.is_dir()) else {
            bail!(NotFound, "there is no folder `{}`", folder.display());
        };
        add_rust(&folder, root, &mut texts, &mut outcome)?;
    }
    if sources.is_empty() {
        add_rust(&root.join("src"), root, &mut texts, &mut outcome)?;
    }
    // The texts of a file that cannot be read would be taken for gone.
    if !texts.problems.is_empty() {
        return Ok(Outcome { problems: texts.problems, ..outcome });
    }

    let folder = join_ignoring_case(&content, LOCALIZATION_FOLDER);
    let present = Folder(folder.clone()).list("")?.into_iter().filter(|it| !it.name.contains('/'));
    let present =
        present.filter_map(|it| Some((without_ending(&it.name, ".po")?.to_owned(), it.name)));
    let all = languages.iter().map(|it| (it.clone(), format!("{it}.po"))).chain(present);
    let all: BTreeMap<_, _> = all.map(|it| (it.0.replace('_', "-").to_lowercase(), it)).collect();
    let mut files = vec![(folder.join(TEMPLATE), texts.to_po(None, None)?.0)];
    outcome.output = format!("{} text{}\n", texts.len(), if texts.len() == 1 { "" } else { "s" });
    for (language, name) in all.into_values() {
        let file = folder.join(name);
        let (text, counts) = texts
            .to_po(Some(&language), read_limited(&file, LARGEST_FILE)?.as_deref())
            .map_err(|it| it.in_file(&file))?;
        outcome.output += &format!(
            "{}: {} translated, {} to review, {} missing\n",
            Printable(&language),
            counts.translated,
            counts.to_review,
            counts.missing
        );
        files.push((file, text));
    }
    for (file, text) in files {
        if read_limited(&file, LARGEST_FILE)?.is_none_or(|old| old != text.as_bytes()) {
            write_atomically(&file, text.as_bytes())?;
        }
    }
    Ok(outcome)
}
