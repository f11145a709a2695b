//! The translations of one language, from gettext's PO files.

use super::format::check_translation;
use crate::LOCALIZATION_FOLDER;
use ferrocat_po::{PoFile, PoItem};
use icu_locale_core::LanguageIdentifier;
use icu_locale_fallback::LocaleFallbacker;
use uobject_config::support::{below, decode, without_ending};
use uobject_core::{Error, Result, Runtime, Text, error};
use uobject_serialize::support::{MountedFile, mounted_files};

const LARGEST_FILE: u64 = 256 << 20;
pub(super) const FUZZY: &str = "fuzzy";

/// Takes `pt_BR`, `pt_BR.UTF-8` and `sr_RS@latin` too, as systems and gettext write them.
pub(super) fn parse_language(tag: &str) -> Result<LanguageIdentifier> {
    let (name, modifier) = tag.trim().split_once('@').unwrap_or((tag.trim(), ""));
    let name = name.split('.').next().unwrap_or_default().replace('_', "-");
    let (language, region) = name.split_at(name.find('-').unwrap_or(name.len()));
    let parsed = match modifier {
        "" | "euro" => name.parse(),
        "latin" => format!("{language}-Latn{region}").parse(),
        "cyrillic" => format!("{language}-Cyrl{region}").parse(),
        variant => format!("{name}-{variant}").parse().or_else(|_| name.parse()),
    };
    parsed.map_err(|_| {
        error!(InvalidName, "`{tag}` is not a language: give a tag such as `de` or `pt-BR`")
    })
}

/// The language and those that stand in for it, the nearest first: `zh-TW` falls back to `zh-Hant`, and never to `zh`.
/// Tags that mean the same, such as `zh` and `zh-Hans`, start with the same one.
fn with_fallbacks(language: &LanguageIdentifier) -> Vec<String> {
    let mut next =
        LocaleFallbacker::new().for_config(Default::default()).fallback_for(language.into());
    let mut all = Vec::new();
    while !next.get().is_unknown() {
        all.push(next.get().to_string());
        next.step();
    }
    all
}

pub(super) fn parse_po(bytes: &[u8]) -> Result<PoFile> {
    let text = decode(bytes)?.text.replace("\r\n", "\n").replace('\r', "\n");
    ferrocat_po::parse_po(&text).map_err(|error| {
        error
            .position()
            .into_iter()
            .fold(error!(Syntax, "{}", error.message()), |own, it| own.at_line(it.line()))
    })
}

/// A text's `msgctxt`.
pub(super) fn context_of(text: &Text) -> String {
    [&text.namespace, ",", &text.key].concat()
}

/// The entry's translation, unless it has none or a translator still has to review it.
pub(super) fn translation_of(item: &PoItem) -> Option<&str> {
    item.msgstr
        .first()
        .filter(|it| !(it.is_empty() || item.obsolete || item.flags.iter().any(|it| it == FUZZY)))
}

/// In the order of mounting.
pub(super) fn files(rt: &Runtime) -> Result<Vec<(LanguageIdentifier, MountedFile)>> {
    let language = |file: &MountedFile| {
        parse_language(without_ending(below(LOCALIZATION_FOLDER, file.name())?, ".po")?).ok()
    };
    Ok(mounted_files(rt, LOCALIZATION_FOLDER)?
        .into_iter()
        .filter_map(|it| Some((language(&it)?, it)))
        .collect())
}

/// The files that cannot be read, and the translations that a game would pass over.
pub(crate) fn problems_in_all_languages(rt: &Runtime) -> Result<Vec<Error>> {
    let mut catalog = Catalog::empty(LanguageIdentifier::UNKNOWN, LanguageIdentifier::UNKNOWN);
    for (_, file) in files(rt)? {
        let failure = catalog.add(&file).err();
        catalog.problems.extend(failure.map(|it| it.in_file(file.origin())));
    }
    Ok(catalog.problems)
}

struct Translation {
    source: String,
    text: String,
}

pub(super) struct Catalog {
    language: LanguageIdentifier,
    source_language: LanguageIdentifier,
    /// By context. The last that has the right source wins.
    translations: foldhash::HashMap<String, Vec<Translation>>,
    /// Why a whole file is missing from it.
    pub(super) failure: Option<Error>,
    pub(super) problems: Vec<Error>,
}

impl Catalog {
    fn empty(language: LanguageIdentifier, source_language: LanguageIdentifier) -> Self {
        let (translations, failure, problems) = Default::default();
        Self { language, source_language, translations, failure, problems }
    }

    pub(super) fn read(rt: &Runtime, language: &str, source_language: &str) -> Self {
        let mut failure = None;
        let [language, source_language] = [language, source_language].map(|it| {
            parse_language(it)
                .map_err(|it| failure = Some(it))
                .unwrap_or(LanguageIdentifier::UNKNOWN)
        });
        let files = files(rt).map_err(|it| failure = Some(it)).unwrap_or_default();
        let (mut tags, source) = (with_fallbacks(&language), with_fallbacks(&source_language));
        // The source is nearer than what its own language falls back to.
        tags.truncate(
            tags.iter().position(|it| Some(it) == source.first()).map_or(tags.len(), |it| it + 1),
        );
        let mut catalog = Self { failure, ..Self::empty(language, source_language) };
        let files = Vec::from_iter(files.into_iter().map(|it| (with_fallbacks(&it.0), it.1)));
        for tag in tags.iter().rev() {
            for (_, file) in files.iter().filter(|it| it.0.first() == Some(tag)) {
                if let Err(error) = catalog.add(file) {
                    catalog.failure = Some(error.in_file(file.origin()));
                }
            }
        }
        catalog.failure.iter().chain(&catalog.problems).for_each(|it| uobject_core::warn!("{it}"));
        catalog
    }

    fn add(&mut self, file: &MountedFile) -> Result<()> {
        for item in parse_po(&file.read(LARGEST_FILE)?)?.items {
            let (Some(context), Some(text)) = (&item.msgctxt, translation_of(&item)) else {
                continue;
            };
            match check_translation(&item.msgid, text) {
                Ok(()) => self
                    .translations
                    .entry(context.clone())
                    .or_default()
                    .push(Translation { text: text.into(), source: item.msgid.clone() }),
                Err(error) => self.problems.push(
                    error
                        .while_doing(format_args!("`{context}` stays untranslated"))
                        .in_file(file.origin()),
                ),
            }
        }
        Ok(())
    }

    /// The words, and the language whose rules they follow.
    pub(super) fn look_up<'a>(&'a self, text: &'a Text) -> (&'a str, &'a LanguageIdentifier) {
        let known = self.translations.get(&context_of(text)).into_iter().flatten();
        known
            .rev()
            .find(|it| it.source == text.source)
            .map_or((&text.source, &self.source_language), |it| (&it.text, &self.language))
    }
}
