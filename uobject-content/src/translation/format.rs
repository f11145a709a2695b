//! Fills arguments into texts that are written in ICU's message format.

use super::RuntimeTranslations;
use ferrocat_icu::{IcuNode, IcuOption, IcuParserOptions, IcuPluralKind};
use icu_decimal::DecimalFormatter;
use icu_decimal::input::Decimal;
use icu_locale_core::LanguageIdentifier;
use icu_plurals::{PluralCategory, PluralRules};
use std::collections::BTreeSet;
use uobject_core::{Error, Name, Result, Runtime, Text, bail, error};

/// The parser recurses.
const DEEPEST: usize = 32;

/// A value for a text's `{name}`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Argument {
    /// A whole number, which is written as the language writes numbers, and can choose a plural.
    Int(i128),
    /// The same with a fraction.
    Float(f64),
    /// Words that stay as they are, and can choose a case of a `select`.
    String(String),
    /// Words that are translated too.
    Text(Text),
}

macro_rules! arguments {
    ($($type:ty),* => $convert:expr) => {$(
        impl From<$type> for Argument {
            fn from(value: $type) -> Self {
                let convert: fn($type) -> Self = $convert;
                convert(value)
            }
        }
    )*};
}

arguments!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize => |it| Self::Int(it as i128));
// By way of its digits, or 0.1 would become 0.10000000149.
arguments!(f32, f64 => |it| Self::Float(it.to_string().parse().unwrap_or(f64::NAN)));
arguments!(&str, String, &String, Name, &Name => |it| Self::String(it.to_string()));
arguments!(Text => Self::Text);
arguments!(&Text => |it| Self::Text(it.clone()));

/// To ICU, an apostrophe starts a quotation only before a brace or `#`. The parser takes any for one.
fn double_apostrophes(text: &str) -> String {
    let (mut out, mut letters, mut is_quoted) = (String::new(), text.chars().peekable(), false);
    while let Some(letter) = letters.next() {
        out.push(letter);
        match (letter, letters.peek()) {
            ('\'', Some('\'')) => out.extend(letters.next()),
            ('\'', next) if is_quoted || matches!(next, Some('{' | '}' | '#')) => {
                is_quoted = !is_quoted
            }
            ('\'', _) => out.push('\''),
            _ => {}
        }
    }
    out
}

fn parse(text: &str) -> Result<Vec<IcuNode>> {
    let mut depths = text.chars().scan(0_usize, |depth, it| {
        *depth = (*depth + usize::from(it == '{')).saturating_sub(usize::from(it == '}'));
        Some(*depth)
    });
    // A brace in quotes closes nothing, so the number of those that open is bounded too.
    if depths.any(|it| it > DEEPEST) || text.matches('{').count() > DEEPEST * 8 {
        bail!(
            LimitExceeded,
            "the text has more than {} braces, or nests them more than {DEEPEST} deep",
            DEEPEST * 8
        );
    }
    let mut options = IcuParserOptions::default();
    options.ignore_tag = true;
    ferrocat_icu::parse_icu_with_options(&double_apostrophes(text), &options)
        .map(|it| it.nodes)
        .map_err(|it| error!(Syntax, "{it}"))
}

fn add_names<'a>(nodes: &'a [IcuNode], names: &mut BTreeSet<&'a str>) -> Result<()> {
    for node in nodes {
        match node {
            IcuNode::Literal(_) | IcuNode::Pound => {}
            IcuNode::Argument { name } | IcuNode::Number { name, style: None } => {
                _ = names.insert(name)
            }
            IcuNode::Select { name, options } | IcuNode::Plural { name, options, .. } => {
                names.insert(name);
                options.iter().try_for_each(|it| add_names(&it.value, names))?;
            }
            _ => return Err(unsupported()),
        }
    }
    Ok(())
}

fn unsupported() -> Error {
    error!(
        Unsupported,
        "an argument is plain, or a `number` without a style, a `plural`, a `selectordinal` or a `select`"
    )
}

/// A translation that could not be filled in where its source can is of no use.
pub(super) fn check_translation(source: &str, translation: &str) -> Result<()> {
    let (Some(Ok(source)), mut given, mut used) =
        (source.contains('{').then(|| parse(source)), BTreeSet::new(), BTreeSet::new())
    else {
        return Ok(());
    };
    let hint = "an apostrophe before `{` must be doubled";
    let nodes = parse(translation)
        .map_err(|it| if translation.contains("'{") { it.while_doing(hint) } else { it })?;
    if add_names(&source, &mut given).is_ok() {
        add_names(&nodes, &mut used)?;
    }
    if let Some(unknown) = used.difference(&given).next() {
        return Err(error!(UnknownProperty, "the source has no argument `{unknown}`")
            .suggest(unknown, &given));
    }
    match given.difference(&used).find(|it| translation.contains(&format!("'{{{it}"))) {
        Some(lost) => bail!(Syntax, "`{lost}` is not filled in: {hint}"),
        None => Ok(()),
    }
}

/// A text that is being filled in. See [`RuntimeTranslations::format`].
#[must_use = "`build` gives the text"]
#[derive(Debug)]
pub struct TextFormat<'a> {
    rt: &'a Runtime,
    text: &'a Text,
    arguments: Vec<(&'a str, Argument)>,
}

impl<'a> TextFormat<'a> {
    pub(super) fn new(rt: &'a Runtime, text: &'a Text) -> Self {
        Self { rt, text, arguments: Vec::new() }
    }

    /// Gives the argument `{name}`.
    pub fn with(mut self, name: &'a str, value: impl Into<Argument>) -> Self {
        self.arguments.push((name, value.into()));
        self
    }

    /// The text in the player's language. It fails if an argument is missing, or the source is malformed.
    pub fn build(self) -> Result<String> {
        let (catalog, mut out) = (super::catalog(self.rt), String::new());
        let (words, language) = catalog.look_up(self.text);
        let written = parse(words).and_then(|nodes| self.write(&nodes, language, None, &mut out));
        written.map(|()| out).map_err(|it| it.while_doing(format_args!("in `{words}`")))
    }

    fn argument(&self, name: &str) -> Result<&Argument> {
        let missing = || {
            error!(NotFound, "the argument `{name}` is not given")
                .suggest(name, self.arguments.iter().map(|it| it.0))
        };
        self.arguments.iter().rfind(|it| it.0 == name).map(|it| &it.1).ok_or_else(missing)
    }

    fn number(&self, name: &str, offset: u32) -> Result<Decimal> {
        let digits = match self.argument(name)? {
            Argument::Int(whole) => whole.saturating_sub(offset.into()).to_string(),
            Argument::Float(number) => {
                (((number - f64::from(offset)) * 1000.0).round() / 1000.0).to_string()
            }
            _ => String::new(),
        };
        digits
            .parse()
            .map_err(|_| error!(TypeMismatch, "the argument `{name}` is not a finite number"))
    }

    /// `count` is what a `#` stands for.
    fn write(
        &self,
        nodes: &[IcuNode],
        language: &LanguageIdentifier,
        count: Option<&Decimal>,
        out: &mut String,
    ) -> Result<()> {
        let digits = |number: &Decimal| {
            DecimalFormatter::try_new(language.into(), Default::default())
                .map(|it| it.format(number).to_string())
                .map_err(Error::other)
        };
        fn choose<'o>(
            options: &'o [IcuOption],
            tests: [&dyn Fn(&str) -> bool; 2],
        ) -> &'o [IcuNode] {
            let chosen = tests
                .into_iter()
                .chain([&(|it: &str| it == "other") as _])
                .find_map(|test| options.iter().find(|it| test(&it.selector)));
            chosen.map_or(&[], |it| &it.value)
        }
        for node in nodes {
            match node {
                IcuNode::Literal(words) => *out += words,
                IcuNode::Pound => *out += &count.map_or(Ok("#".into()), digits)?,
                IcuNode::Argument { name } | IcuNode::Number { name, style: None } => {
                    match self.argument(name)? {
                        Argument::String(words) => *out += words,
                        Argument::Text(text) => *out += &self.rt.translate(text),
                        _ => *out += &digits(&self.number(name, 0)?)?,
                    }
                }
                IcuNode::Select { name, options } => {
                    let Argument::String(case) = self.argument(name)? else {
                        bail!(TypeMismatch, "the argument `{name}` is not a string")
                    };
                    self.write(
                        choose(options, [&|it| it == case, &|it| it.eq_ignore_ascii_case(case)]),
                        language,
                        count,
                        out,
                    )?
                }
                IcuNode::Plural { name, kind, offset, options } => {
                    let rules = match kind {
                        IcuPluralKind::Cardinal => PluralRules::try_new_cardinal(language.into()),
                        IcuPluralKind::Ordinal => PluralRules::try_new_ordinal(language.into()),
                    };
                    let (exact, count) =
                        (format!("={}", self.number(name, 0)?), self.number(name, *offset)?);
                    let category = Some(rules.map_err(Error::other)?.category_for(&count));
                    let chosen = choose(
                        options,
                        [&|it| it == exact, &|it| {
                            PluralCategory::get_for_cldr_string(it) == category
                        }],
                    );
                    self.write(chosen, language, Some(&count), out)?
                }
                _ => return Err(unsupported()),
            }
        }
        Ok(())
    }
}
