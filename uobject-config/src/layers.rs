//! Where each category's layers come from, in their order.

use crate::file::join_ignoring_case;
use crate::ini::{Block, Layer, parse_entry};
use crate::{Config, redirects};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use uobject_core::support::{Caseless, NameMap};
use uobject_core::{Error, Name, Result, bail, error};

enum Source {
    Folder(PathBuf),
    Text(Name, String),
}

/// One category, read.
pub(crate) struct Category {
    /// What the program ships: all below the saved file.
    pub(crate) shipped: Config,
    /// As it was read, with what the program has saved since.
    saved: Option<Layer>,
    pub(crate) all: Arc<Config>,
    pub(crate) redirects: Result<Vec<Arc<redirects::Rule>>>,
}

#[derive(Default)]
pub(crate) struct Cache {
    categories: NameMap<Arc<Category>>,
    problems: Vec<Error>,
    reported: std::collections::HashSet<(Option<PathBuf>, Option<usize>, String)>,
}

#[derive(Default)]
pub(crate) struct Sources {
    shipped: Vec<Source>,
    pub(crate) mounted: Vec<crate::mounted::Mounted>,
    pub(crate) saved_folder: Option<PathBuf>,
    pub(crate) store: crate::store::SaveStore,
    platform: Option<String>,
    arguments: Vec<(Name, Block)>,
    cache: Mutex<Cache>,
}

/// These names become parts of file names.
fn check_word(what: &str, word: &str) -> Result<()> {
    if word.is_empty() || !word.chars().all(|c| c.is_alphanumeric() || c == '_') {
        bail!(InvalidName, "`{word}` is not a {what}: use letters, digits and `_`");
    }
    Ok(())
}

/// The category of a file that is named after one of these layers.
pub(crate) fn category_of(file: &str, layers: &[&str]) -> Option<Name> {
    let stem = crate::source::without_ending(file, ".ini")?;
    let after = |layer: &&str| {
        stem.split_at_checked(layer.len()).filter(|it| it.0.eq_ignore_ascii_case(layer))
    };
    layers.iter().find_map(after).map(|it| Name::new(it.1)).filter(|it| check_word("", it).is_ok())
}

impl Sources {
    pub(crate) fn add_folder(&mut self, folder: PathBuf) -> Result<()> {
        if crate::file::NO_FILES {
            let fix = "pack it into the archive, or use `config_text`";
            return Err(error!(Unsupported, "this platform cannot read a config folder: {fix}")
                .in_file(folder));
        }
        if folder.exists() && !folder.is_dir() {
            return Err(error!(
                InvalidOperation,
                "`config_dir` takes the folder that holds the ini files"
            )
            .in_file(folder));
        }
        // No error, since saving the player's settings creates it.
        if !folder.exists() {
            uobject_core::warn!("the config folder `{}` does not exist", folder.display());
        }
        self.shipped.push(Source::Folder(folder));
        Ok(())
    }

    pub(crate) fn add_text(&mut self, category: Name, text: String) -> Result<()> {
        check_word("config category", &category)?;
        self.shipped.push(Source::Text(category, text));
        Ok(())
    }

    pub(crate) fn set_platform(&mut self, platform: String) -> Result<()> {
        check_word("platform", &platform)?;
        self.platform = Some(platform);
        Ok(())
    }

    /// Takes `-ini:Game:[Section]:Key=Value`, with any further `,[Section]:Key=Value`, and ignores other arguments.
    pub(crate) fn add_argument(&mut self, argument: &str) -> Result<()> {
        let Some((_, rest)) =
            argument.split_at_checked(5).filter(|(flag, _)| flag.eq_ignore_ascii_case("-ini:"))
        else {
            return Ok(());
        };
        let malformed =
            || error!(Syntax, "`{argument}` is not of the form `-ini:Game:[Section]:Key=Value`");
        let (category, mut rest) = rest.split_once(":[").ok_or_else(malformed)?;
        check_word("config category", category)?;
        loop {
            let (section, entry) = rest.split_once("]:").ok_or_else(malformed)?;
            let is_separator = |&at: &usize| {
                entry[..at].matches('"').count() % 2 == 0 && entry[at..].contains("]:")
            };
            let end = entry.match_indices(",[").map(|(at, _)| at).find(is_separator);
            let number = self.arguments.len();
            let line = parse_entry(entry[..end.unwrap_or(entry.len())].trim(), number..number + 1)
                .map_err(|_| malformed())?;
            self.arguments.push((
                category.into(),
                Block { section: section.trim().into(), header: number, lines: vec![line] },
            ));
            let Some(end) = end else { return Ok(()) };
            rest = &entry[end + 2..];
        }
    }

    fn platform(&self) -> &str {
        self.platform.as_deref().unwrap_or(match std::env::consts::OS {
            "windows" => "Windows",
            "macos" => "Mac",
            "ios" => "IOS",
            "android" => "Android",
            _ if cfg!(target_family = "wasm") => "Web",
            _ => "Linux",
        })
    }

    fn folders(&self) -> impl DoubleEndedIterator<Item = &PathBuf> {
        self.shipped.iter().filter_map(|source| {
            if let Source::Folder(folder) = source { Some(folder) } else { None }
        })
    }

    pub(crate) fn saved_file(&self, category: &str) -> Option<PathBuf> {
        if self.store.0.is_some() {
            let folder =
                self.saved_folder.as_deref().unwrap_or(crate::mounted::CONFIG_FOLDER.as_ref());
            return Some(folder.join(format!("{category}.ini")));
        }
        let folder = self
            .saved_folder
            .clone()
            .or_else(|| Some(join_ignoring_case(self.folders().next_back()?, "Saved")))?;
        Some(join_ignoring_case(&folder, &format!("{category}.ini")))
    }

    /// Every category that a text, an argument or a file in one of the folders is for.
    pub(crate) fn categories(&self) -> Vec<Name> {
        let files = self
            .folders()
            .flat_map(std::fs::read_dir)
            .flatten()
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        let texts = self.shipped.iter().filter_map(|source| {
            if let Source::Text(category, _) = source { Some(category.clone()) } else { None }
        });
        let mut all: Vec<_> = files
            .filter_map(|file| category_of(&file, &["Base", "Default", "User"]))
            .chain(self.mounted.iter().flat_map(|it| it.categories.clone()))
            .chain(texts)
            .chain(self.arguments.iter().map(|argument| argument.0.clone()))
            .collect();
        all.extend(self.cache().categories.keys().cloned());
        all.sort();
        all.dedup();
        all
    }

    pub(crate) fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads the category's files when it is first asked for.
    pub(crate) fn category(&self, name: &str) -> Result<Arc<Category>> {
        if let Some(category) = self.cache().categories.get(&Caseless(name)) {
            return Ok(category.clone());
        }
        // The values of any other may have tags.
        let has_tags = name.eq_ignore_ascii_case(crate::tags::CATEGORY);
        if !has_tags {
            self.category(crate::tags::CATEGORY)?;
        }
        let category = Arc::new(self.read(name)?);
        category.all.problems().iter().for_each(|problem| self.report(problem.clone()));
        redirects::unknown_kinds(&category.all).for_each(|problem| self.report(problem));
        if has_tags {
            crate::tags::declare_all(self, &category.all);
        }
        self.cache().categories.insert(name.into(), category.clone());
        Ok(category)
    }

    /// Notes what the program has written to the saved file. Reading that again would hide a
    /// person's edits from the next reload.
    pub(crate) fn note_saved(
        &self,
        name: &str,
        file: &Path,
        change: impl FnOnce(&mut Layer),
    ) -> Result<()> {
        let old = self.category(name)?;
        let mut saved = old.saved.clone().unwrap_or_else(|| Layer::empty(file));
        change(&mut saved);
        let new = self.assemble(name, old.shipped.clone(), Some(saved));
        self.cache().categories.insert(name.into(), new.into());
        Ok(())
    }

    fn read(&self, category: &str) -> Result<Category> {
        check_word("config category", category)?;
        let (mut shipped, platform) = (Config::default(), self.platform());
        let files = [
            format!("Base{category}.ini"),
            format!("{platform}/Base{platform}{category}.ini"),
            format!("Default{category}.ini"),
            format!("{platform}/{platform}{category}.ini"),
            format!("User{category}.ini"),
        ];
        let add_mounted = |shipped: &mut Config, is_first: bool| {
            for position in
                (0..self.mounted.len()).filter(|&it| self.mounted[it].is_first == is_first)
            {
                for file in &files {
                    // A mount's config may also have been given as a folder.
                    let layer = self.mounted_layer(position, file)?;
                    layer
                        .filter(|it| !self.folders().any(|folder| it.origin.starts_with(folder)))
                        .inspect(|it| shipped.add(it));
                }
            }
            Ok::<_, Error>(())
        };
        add_mounted(&mut shipped, true)?;
        for source in &self.shipped {
            match source {
                Source::Text(own, text) if own == category => {
                    shipped.add(&Layer::parse(Path::new(&format!("<{own} config text>")), text))
                }
                Source::Text(..) => {}
                Source::Folder(folder) => {
                    for file in &files {
                        let path = file
                            .split('/')
                            .fold(folder.clone(), |it, part| join_ignoring_case(&it, part));
                        Layer::read(&path)?.inspect(|layer| shipped.add(layer));
                    }
                }
            }
        }
        add_mounted(&mut shipped, false)?;
        let saved = self.saved_file(category).map(|file| Layer::read_in(&self.store, &file));
        Ok(self.assemble(category, shipped, saved.transpose()?.flatten()))
    }

    fn assemble(&self, category: &str, shipped: Config, saved: Option<Layer>) -> Category {
        let mut all = shipped.clone();
        saved.iter().for_each(|layer| all.add(layer));
        let blocks = self
            .arguments
            .iter()
            .filter(|argument| argument.0 == category)
            .map(|argument| argument.1.clone());
        all.add(&Layer { blocks: blocks.collect(), ..Layer::empty(Path::new("<command line>")) });
        Category { shipped, saved, redirects: redirects::rules_in(&all), all: Arc::new(all) }
    }

    /// Notes and logs a problem once, although each subclass meets it again.
    pub(crate) fn report(&self, problem: Error) {
        let mut cache = self.cache();
        if cache.reported.insert((
            problem.file().map(Into::into),
            problem.line(),
            problem.message().into(),
        )) {
            uobject_core::warn!("{problem}");
            cache.problems.push(problem);
        }
    }

    pub(crate) fn problems(&self) -> Vec<Error> {
        // Redirects are read only by the first load, which may be long after this question.
        redirects::CATEGORIES.iter().for_each(|category| _ = self.category(category));
        self.cache().problems.clone()
    }
}
