//! Collects a game's texts, and brings translators' files up to date with them.

use super::catalog::{FUZZY, context_of, parse_language, parse_po, translation_of};
use ferrocat_po::{Header, MsgStr, PoFile, PoItem, SerializeOptions};
use std::collections::{BTreeMap, BTreeSet};
use uobject_config::support::{CONFIG_FOLDER, decode, without_ending};
use uobject_core::reflect::ValueMut;
use uobject_core::support::Printable;
use uobject_core::{Error, Result, Runtime, Text, Value, error};
use uobject_serialize::RuntimePackages;
use uobject_serialize::support::{mounted_files, read_source, visit_stored_values};

const LARGEST_CONFIG: u64 = 64 << 20;
/// More would not help a translator.
const MOST_PLACES: usize = 8;

/// The texts that have a key, each with the places where it stands.
#[derive(Clone, Debug, Default)]
pub struct GatheredTexts {
    /// By context and source.
    texts: BTreeMap<(String, String), BTreeSet<String>>,
    /// What could not be read, and so may have texts that are missing here.
    pub problems: Vec<Error>,
}

/// How far a language has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TranslationCounts {
    /// The texts that have a translation.
    pub translated: usize,
    /// Those whose source has changed since they were translated.
    pub to_review: usize,
    /// Those that have none.
    pub missing: usize,
}

/// The length of a literal up to its closing parenthesis.
fn literal_length(text: &str) -> Option<usize> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let end = text.bytes().position(|byte| {
        let closes = byte == b')' && !is_quoted;
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = is_quoted && byte == b'\\' && !is_escaped;
        closes
    });
    end.map(|it| it + 1)
}

impl GatheredTexts {
    /// The texts in the mounted packages, tables, Blueprints and config. Nothing is loaded.
    pub fn of_content(rt: &Runtime) -> Result<Self> {
        let mut own = Self::default();
        for package in rt.assets()?.packages() {
            let read = own.add_package(rt, package);
            own.problems.extend(read.err());
        }
        for file in mounted_files(rt, CONFIG_FOLDER)?
            .iter()
            .filter(|it| without_ending(it.name(), ".ini").is_some())
        {
            own.add_literals(rt, file.name(), &file.read(LARGEST_CONFIG)?);
        }
        Ok(own)
    }

    fn add_package(&mut self, rt: &Runtime, package: &str) -> Result<()> {
        if let Some(source) = read_source(rt, package)? {
            self.add_literals(rt, package, &source.bytes);
            return Ok(());
        }
        let is_whole = visit_stored_values(rt, package, |key, values| {
            for (name, value) in values {
                value.walk(&mut |part| {
                    if let Value::Text(text) = part {
                        self.add(text, &format!("{package}.{key}.{name}"));
                    }
                });
            }
        })?;
        is_whole.then_some(()).ok_or_else(|| {
            error!(
                Unsupported,
                "`{package}` is unversioned: gather texts from tagged or text packages"
            )
        })
    }

    /// Adds each `NSLOCTEXT("namespace", "key", "source")` of an ini file or a Blueprint.
    pub fn add_literals(&mut self, rt: &Runtime, file: &str, bytes: &[u8]) {
        let Ok(all) =
            decode(bytes).map(|it| it.text).map_err(|it| self.problems.push(it.in_file(file)))
        else {
            return;
        };
        let (mut line, mut counted) = (1, 0);
        for (at, _) in all.match_indices("LOCTEXT(") {
            let start = if all[..at].ends_with("NS") { at - 2 } else { at };
            line += all[std::mem::replace(&mut counted, start)..start].matches('\n').count();
            let before = all[..start].rsplit(['\n', '\r']).next().unwrap_or_default().trim_start();
            if before.starts_with(';') || before.starts_with("//") {
                continue;
            }
            let (literal, mut text) = (
                &all[start..literal_length(&all[start..]).map_or(all.len(), |it| start + it)],
                Text::default(),
            );
            match rt.import_literal_in_memory(ValueMut::new(&mut text), literal) {
                Ok(()) => self.add(&text, &format!("{file}:{line}")),
                Err(error) => self.problems.push(error.in_file(file).at_line(line)),
            }
        }
    }

    /// Adds a text, unless it is the same in every language.
    pub fn add(&mut self, text: &Text, place: &str) {
        if !text.key.is_empty() && !text.source.is_empty() {
            // A space would end the reference.
            let place = Printable(&place.replace(' ', "_")).to_string();
            let places = self.texts.entry((context_of(text), text.source.clone())).or_default();
            places.insert(place);
            if places.len() > MOST_PLACES {
                places.pop_last();
            }
        }
    }

    /// How many texts there are.
    pub fn len(&self) -> usize {
        self.texts.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// The PO file of a language, with all that translators have put into the `old` one. Without a language, it is the template.
    ///
    /// A translation whose source has changed is marked for review, and one whose text is gone stays as an obsolete entry.
    pub fn to_po(
        &self,
        language: Option<&str>,
        old: Option<&[u8]>,
    ) -> Result<(String, TranslationCounts)> {
        let mut file = old.map_or(Ok(PoFile::default()), parse_po)?;
        let language =
            language.map(parse_language).transpose()?.map(|it| it.to_string().replace('-', "_"));
        for (key, value) in [
            ("Language", language.as_deref().unwrap_or_default()),
            ("MIME-Version", "1.0"),
            ("Content-Type", "text/plain; charset=UTF-8"),
            ("Content-Transfer-Encoding", "8bit"),
        ] {
            match file.headers.iter_mut().find(|it| it.key.eq_ignore_ascii_case(key)) {
                Some(header) if key == "Content-Type" => header.value = value.into(),
                Some(_) => {}
                None => file.headers.push(Header { key: key.into(), value: value.into() }),
            }
        }
        let is_filled = |item: &PoItem| item.msgstr.iter().any(|it| !it.is_empty());
        let (mut known, mut left) = (BTreeMap::new(), Vec::new());
        for item in std::mem::take(&mut file.items) {
            let key = (item.msgctxt.clone().unwrap_or_default(), item.msgid.clone());
            match self.texts.contains_key(&key) && !known.get(&key).is_some_and(is_filled) {
                true => _ = known.insert(key, item),
                false if is_filled(&item) || !item.comments.is_empty() => left.push(item),
                false => {}
            }
        }
        // What a new entry starts from: the translation of its key, or else of the same words.
        let mut similar = foldhash::HashMap::default();
        for item in left
            .iter()
            .filter(|it| it.obsolete)
            .chain(known.values())
            .chain(left.iter().filter(|it| !it.obsolete))
            .filter(|it| is_filled(it))
        {
            similar.extend(
                [(true, item.msgctxt.as_deref().unwrap_or_default()), (false, &item.msgid)]
                    .map(|key| (key, item)),
            );
        }
        let mut counts = TranslationCounts::default();
        for (key @ (context, source), places) in &self.texts {
            let mut item = known.get(key).cloned().unwrap_or_else(|| {
                let mut item = PoItem::new(1);
                (item.msgctxt, item.msgid, item.msgstr) =
                    (Some(context.clone()), source.clone(), MsgStr::Singular(String::new()));
                if let Some(old) = similar
                    .get(&(true, context.as_str()))
                    .or(similar.get(&(false, source.as_str())))
                {
                    (item.msgstr, item.comments) = (old.msgstr.clone(), old.comments.clone());
                    item.flags.push(FUZZY.into());
                }
                item
            });
            (item.obsolete, item.references) = (false, places.iter().cloned().collect());
            match translation_of(&item) {
                Some(_) => counts.translated += 1,
                None if is_filled(&item) => counts.to_review += 1,
                None => counts.missing += 1,
            }
            file.items.push(item);
        }
        for mut item in left {
            item.obsolete = true;
            item.references.clear();
            file.items.push(item);
        }
        Ok((ferrocat_po::stringify_po(&file, &SerializeOptions::default()), counts))
    }
}
