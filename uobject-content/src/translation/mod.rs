//! Looks texts up in the player's language.

mod catalog;
mod format;
mod gather;

pub use format::{Argument, TextFormat};
pub use gather::{GatheredTexts, TranslationCounts};

use catalog::Catalog;
pub(crate) use catalog::problems_in_all_languages;
use std::sync::{Arc, Mutex, PoisonError};
use uobject_core::extension::Plugin;
use uobject_core::{
    Error, Lifecycle, Multicast, Name, Result, Runtime, Text, This, UClass, umethods,
};
use uobject_serialize::support::mount_revision;

/// The settings of translations, in `[/Script/Engine.LanguageSettings]` of the `Game` config.
#[derive(UClass, Debug)]
#[uclass(module = "Engine", config = "Game", abstract)]
#[non_exhaustive]
pub struct LanguageSettings {
    /// The player's language, such as `pt-BR`. Empty for that of the source.
    #[uproperty(config, edit_defaults_only)]
    pub language: Name,
    /// The language in which the texts are written.
    #[uproperty(config, edit_defaults_only, default = "en".into())]
    pub source_language: Name,
    on_changed: Multicast<fn()>,
}

#[umethods]
impl Lifecycle for LanguageSettings {
    fn post_init_properties(mut this: This<Self>) -> Result<()> {
        this.rt_mut().plugin_mut::<Loaded>();
        Ok(())
    }
}

/// The two languages and the revision of the mounts that a catalog was read for.
type ReadFor = (Name, Name, u64);

#[derive(Default)]
struct Loaded(Mutex<Option<(ReadFor, Arc<Catalog>)>>);

impl Plugin for Loaded {}

fn settings(rt: &Runtime) -> &LanguageSettings {
    &rt[rt.default_object::<LanguageSettings>()]
}

fn catalog(rt: &Runtime) -> Arc<Catalog> {
    let key = (rt.language(), settings(rt).source_language.clone(), mount_revision(rt));
    let mut loaded = rt
        .plugin::<Loaded>()
        .expect("its settings have added it")
        .0
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    loaded.take_if(|it| it.0 != key);
    let read = || (key.clone(), Arc::new(Catalog::read(rt, &key.0, &key.1)));
    loaded.get_or_insert_with(read).1.clone()
}

/// Translations on a [`Runtime`]. They are in the folder `Localization` of each mount, as `pt-BR.po`.
pub trait RuntimeTranslations: crate::sealed::Sealed {
    /// Switches to a language such as `pt-BR`, and reads its files again. What they lack comes from `pt`, and then from
    /// the source. It fails if that is no language tag, or one of the files cannot be read.
    fn set_language(&mut self, language: &str) -> Result<()>;

    /// The player's language.
    fn language(&self) -> Name;

    /// The source's language and those that have a file, in order.
    fn languages(&self) -> Result<Vec<Name>>;

    /// Is broadcast after [`set_language`](Self::set_language).
    fn on_language_changed(&mut self) -> &mut Multicast<fn()>;

    /// The text in the player's language, or its source if there is no translation of that source.
    fn translate(&self, text: &Text) -> String;

    /// Starts to fill in a text such as `{who} has {count, plural, one {# coin} other {# coins}}`.
    fn format<'a>(&'a self, text: &'a Text) -> TextFormat<'a>;

    /// The translations of the present language that cannot be used, each with the reason. They were also logged.
    fn translation_problems(&self) -> Vec<Error>;
}

impl RuntimeTranslations for Runtime {
    fn set_language(&mut self, language: &str) -> Result<()> {
        let (language, source) = (
            Name::from(catalog::parse_language(language)?.to_string()),
            settings(self).source_language.clone(),
        );
        let read = Catalog::read(self, &language, &source);
        read.failure.clone().map_or(Ok(()), Err)?;
        let (own, key) = (
            self.default_object::<LanguageSettings>(),
            (language.clone(), source, mount_revision(self)),
        );
        self[own].language = language;
        *self.plugin_mut::<Loaded>() = Loaded(Mutex::new(Some((key, read.into()))));
        self.broadcast(own, |it| &mut it.on_changed, ())
    }

    fn language(&self) -> Name {
        let LanguageSettings { language, source_language, .. } = settings(self);
        if language.is_empty() { source_language } else { language }.clone()
    }

    fn languages(&self) -> Result<Vec<Name>> {
        let files = catalog::files(self)?.into_iter().map(|it| Name::from(it.0.to_string()));
        Ok(files
            .chain([settings(self).source_language.clone()])
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect())
    }

    fn on_language_changed(&mut self) -> &mut Multicast<fn()> {
        let own = self.default_object::<LanguageSettings>();
        &mut self[own].on_changed
    }

    fn translate(&self, text: &Text) -> String {
        catalog(self).look_up(text).0.into()
    }

    fn format<'a>(&'a self, text: &'a Text) -> TextFormat<'a> {
        TextFormat::new(self, text)
    }

    fn translation_problems(&self) -> Vec<Error> {
        let own = catalog(self);
        own.failure.iter().chain(&own.problems).cloned().collect()
    }
}
