//! The changes of single properties that mods make, in `Config/Patches.ini`.

use super::layers::Layer;
use super::{MountedFile, Mounts};
use crate::format::{plain, split_path};
use crate::identity::Identities;
use crate::state::Packages;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use uobject_config::FileSource;
use uobject_config::support::{
    CONFIG_FOLDER, IniLayer, Line, Operator, REMOVED, below, mounted_category, without_ending,
};
use uobject_core::reflect::{Literal, OwnedValue, Shape};
use uobject_core::{Error, Name, Obj, Result, Runtime, Value, bail, error};

const FILE: &str = "Patches.ini";

/// Two mods that change the same thing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModClash {
    /// The package that both replace, or the object or config section that both change.
    pub path: Name,
    /// The property that both change. `None` if they replace a file.
    pub property: Option<Name>,
    /// The name of the mod whose change is lost.
    pub loser: String,
    /// The name of the mod that was mounted later, and wins.
    pub winner: String,
}

impl std::fmt::Display for ModClash {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { path, property, loser, winner } = self;
        let what = property
            .as_ref()
            .map_or(format!("replace `{path}`"), |it| format!("change `{it}` of `{path}`"));
        uobject_core::support::Printable(&format!(
            "`{loser}` and `{winner}` both {what}, and `{winner}` wins"
        ))
        .fmt(f)
    }
}

#[derive(Clone)]
struct Patch {
    /// The object's names below its package.
    key: Name,
    property: Name,
    operator: Operator,
    value: String,
    source: Arc<dyn FileSource>,
    file: PathBuf,
    line: usize,
}

#[derive(Default)]
pub(super) struct Patches {
    /// In the order in which they apply.
    by_package: BTreeMap<Name, Vec<Patch>>,
    problems: Vec<Error>,
    /// Those of the mods' other files too.
    all_clashes: Vec<ModClash>,
    /// The patches of sources that did not fit. No load has a report for those.
    unfit: Mutex<BTreeMap<Name, Vec<Error>>>,
}

impl Patches {
    fn read(&mut self, rt: &Runtime, file: &MountedFile) -> Result<()> {
        let Some(ini) = IniLayer::read_from(&**file.source(), file.point(), file.name())? else {
            return Ok(());
        };
        let ids = Identities::new(rt)?;
        self.problems.extend(ini.problems);
        for block in ini.blocks {
            let path = ids.resolve_written(&block.section)?.unwrap_or(block.section);
            let path = plain(&path);
            let (package, key) = split_path(&path);
            // A package's name stands for the asset or the Blueprint that is named after it.
            let key =
                if key.is_empty() { package.rsplit('/').next().unwrap_or_default() } else { &key };
            if !package.starts_with('/') || package.starts_with("/Script/") {
                let error =
                    error!(Syntax, "`[{path}]` is not an asset such as `[/Game/Items.Sword]`");
                self.problems.push(error.in_file(file.origin()).at_line(block.header + 1));
                continue;
            }
            self.add(file, (package, key), block.lines);
        }
        Ok(())
    }

    fn add(&mut self, file: &MountedFile, (package, key): (&str, &str), lines: Vec<Line>) {
        let patch = |line: Line| Patch {
            key: key.into(),
            property: line.key,
            operator: line.operator,
            value: line.value,
            source: file.source().clone(),
            file: file.origin(),
            line: line.span.start + 1,
        };
        self.by_package.entry(package.into()).or_default().extend(lines.into_iter().map(patch));
    }

    fn of(rt: &Runtime) -> Option<&Self> {
        let mounts = &rt.plugin::<Packages>()?.mounts;
        Some(mounts.patches.get_or_init(|| {
            let mut own = Self::default();
            let files = mounts
                .files_in_each(CONFIG_FOLDER)
                .map_err(|it| own.problems.push(it))
                .unwrap_or_default();
            let (patches, config): (Vec<_>, _) = files
                .iter()
                .partition(|it| it.name().eq_ignore_ascii_case(&format!("{CONFIG_FOLDER}/{FILE}")));
            for file in patches {
                _ = own.read(rt, file).map_err(|it| own.problems.push(it));
            }
            let packages = mounts.packages_of_mods();
            own.problems.extend(mounts.outdated_files(&packages));
            own.all_clashes =
                [file_clashes(&packages), own.clashes(), mounts.config_clashes(config)].concat();
            own.problems.iter().for_each(|it| uobject_core::warn!("{it}"));
            own.all_clashes.iter().for_each(|it| uobject_core::warn!("{it}"));
            own
        }))
    }

    fn clashes(&self) -> Vec<ModClash> {
        let mut clashes = Vec::new();
        for (package, patches) in &self.by_package {
            // The patches so far, by object and property. What is inside a property sorts right behind it.
            let mut earlier = BTreeMap::<String, Vec<&Patch>>::new();
            for later in patches {
                let place = later.place();
                let outer =
                    place.match_indices('.').filter_map(|(dot, _)| earlier.get(&place[..=dot]));
                let inner = earlier
                    .range(place.clone()..)
                    .take_while(|it| it.0.starts_with(&place))
                    .filter(|it| *it.0 != place);
                for old in
                    outer.chain(inner.map(|it| it.1)).flatten().filter(|old| later.undoes(old))
                {
                    clashes.push(ModClash {
                        path: crate::format::path_in(package, &later.key).into(),
                        property: Some(
                            if old.property.len() > later.property.len() { old } else { later }
                                .property
                                .clone(),
                        ),
                        loser: old.source.name(),
                        winner: later.source.name(),
                    });
                }
                earlier.entry(place).or_default().push(later);
            }
        }
        clashes.dedup();
        clashes
    }
}

impl Patch {
    /// The name of the row that it adds to a table, or removes.
    fn row(&self) -> Option<String> {
        let literal = Literal::parse(&self.value).ok().filter(|_| self.property == "rows")?;
        match (self.operator, &literal.shape) {
            (Operator::Set | Operator::Clear | Operator::KeyBy, _) => None,
            (_, Shape::Group(_, items)) => Some(items.first()?.value.text().into()),
            _ => Some(literal.text().into()),
        }
    }

    /// The object and the property in one spelling, with a dot behind each part.
    fn place(&self) -> String {
        let property = self.property.replace('[', ".").replace([']', '"'], "");
        let row = self.row().map(|it| it + ".").unwrap_or_default();
        format!("{} {property}.{row}", self.key.replace('.', ":")).to_lowercase()
    }

    /// For an earlier patch of the same property, or of one that holds it or is inside it.
    fn undoes(&self, old: &Self) -> bool {
        let adds = |it: &Self| matches!(it.operator, Operator::Add | Operator::AddUnique);
        let (place, old_place) = (self.place(), old.place());
        let is_same = place == old_place && self.value == old.value;
        let covers = place.len() <= old_place.len();
        let is_repeated = is_same && self.operator == old.operator;
        !Arc::ptr_eq(&self.source, &old.source)
            && !is_repeated
            && match self.operator {
                Operator::Set | Operator::Clear => old.operator == Operator::Set || covers,
                _ if self.row().is_some() => covers,
                _ => is_same && adds(self) != adds(old),
            }
    }

    fn apply(&self, rt: &mut Runtime, object: Obj) -> Result<()> {
        let literal = match self.operator {
            Operator::Set => return rt.edit_text(object, &self.property, &self.value),
            Operator::Clear => return rt.edit_text(object, &self.property, "()"),
            Operator::KeyBy => {
                bail!(Syntax, "a patch takes `=`, `+`, `.`, `-` and `!`, but no `@`")
            }
            _ => format!("({})", self.value),
        };
        let mut whole = rt.get_value(object, &self.property)?;
        if !matches!(whole, Value::List(_) | Value::Map(_)) {
            bail!(
                TypeMismatch,
                "`{}` is no list, set or map: write `{0}={}`",
                self.property,
                self.value
            );
        }
        // A table's row is removed by its name.
        let has_name = |row: &Value, wanted: &str| matches!(row.member("0"), Some(Value::Name(name)) if name == wanted);
        let is_named = |row: &Value| has_name(row, self.value.trim_matches('"'));
        if let (Operator::Remove, Value::List(rows)) = (self.operator, &mut whole)
            && let Some(position) = rows.iter().position(is_named)
        {
            rows.remove(position);
            return rt.edit_value(object, &self.property, &whole);
        }
        let mut given = OwnedValue::default_of(rt.property(object, &self.property)?.ty());
        rt.import_literal(given.as_mut(), &literal)?;
        match (&mut whole, given.as_ref().to_value()) {
            (Value::List(all), Value::List(given)) => match self.operator {
                Operator::Remove => all.retain(|it| !given.contains(it)),
                // A table has each row once.
                _ if let [new] = &given[..]
                    && let Some(old) = all
                        .iter_mut()
                        .find(|it| self.row().is_some_and(|name| has_name(it, &name))) =>
                {
                    old.clone_from(new)
                }
                Operator::AddUnique if given.iter().all(|it| all.contains(it)) => {}
                _ => all.extend(given),
            },
            (Value::Map(all), Value::Map(given)) => {
                all.retain(|old| given.iter().all(|new| new.0 != old.0));
                all.extend(given.into_iter().filter(|_| self.operator != Operator::Remove));
            }
            _ => {}
        }
        rt.edit_value(object, &self.property, &whole)
    }
}

/// In config, a key that is set again and again has all those values.
fn joined(lines: Vec<Line>) -> Vec<Line> {
    let (mut all, mut positions) = (Vec::<Line>::new(), BTreeMap::new());
    for line in lines {
        let known = (line.operator == Operator::Set)
            .then(|| *positions.entry(line.key.clone()).or_insert(all.len()));
        match known.and_then(|it| all.get_mut(it)) {
            Some(first) => first.value += &format!("\n{}", line.value),
            None => all.push(line),
        }
    }
    all
}

/// A package, and the mod that has a file for it.
type Replacement<'a> = (Name, &'a Arc<dyn FileSource>);

fn file_clashes(packages: &[Replacement<'_>]) -> Vec<ModClash> {
    let mut owners = foldhash::HashMap::default();
    let clash = |(path, new): &Replacement<'_>| {
        let loser = owners.insert(path.clone(), new.name())?;
        Some(ModClash { path: path.clone(), property: None, loser, winner: new.name() })
    };
    packages.iter().filter_map(clash).collect()
}

impl Mounts {
    /// The first mount at a point is the game's own.
    fn mods(&self) -> impl Iterator<Item = &Layer> {
        let above = |point| self.layers.iter().filter(move |it| it.point == point).skip(1);
        self.points().flat_map(above).filter(|it| !it.source.is_patch())
    }

    fn packages_of_mods(&self) -> Vec<Replacement<'_>> {
        let mut all = Vec::new();
        for Layer { point, source } in self.mods() {
            let files = source.list("").unwrap_or_default();
            let names = files
                .iter()
                .filter_map(|it| self.split(without_ending(&it.name, REMOVED).unwrap_or(&it.name)));
            let names: BTreeSet<Name> =
                names.map(|it| format!("{point}/{}", it.0).into()).collect();
            all.extend(names.into_iter().map(|name| (name, source)));
        }
        all
    }

    /// A line of config undoes another just as a patch does.
    fn config_clashes(&self, files: Vec<&MountedFile>) -> Vec<ModClash> {
        let mut by_category = BTreeMap::<_, Patches>::new();
        let is_mods =
            |file: &&MountedFile| self.mods().any(|it| Arc::ptr_eq(&it.source, file.source()));
        for file in files.into_iter().filter(is_mods) {
            let name = below(CONFIG_FOLDER, file.name()).unwrap_or_default();
            let Some(category) = mounted_category(name) else { continue };
            let own = by_category
                .entry((category, name.rsplit_once('/').map(|it| Name::new(it.0))))
                .or_default();
            // Reading the config reports a bad file.
            let ini = IniLayer::read_from(&**file.source(), file.point(), file.name());
            for block in ini.into_iter().flatten().flat_map(|it| it.blocks) {
                own.add(file, (&block.section, ""), joined(block.lines));
            }
        }
        by_category.values().flat_map(Patches::clashes).collect()
    }

    /// The files of mods that were made for a package which the game has moved since.
    fn outdated_files(&self, packages: &[Replacement<'_>]) -> Vec<Error> {
        let outdated = |(package, source): &Replacement<'_>| {
            let (file, kind) = self.locate(package).ok()??;
            let own = file.history(kind).name;
            if own.is_empty() && self.files_of(package, kind).count() > 1 {
                return None;
            }
            let place = self.successor(if own.is_empty() { package } else { &own })?;
            let fix = format!(
                "run `uobject move {package} {place} --content FOLDER` with the mod's folder"
            );
            let error = error!(
                NotFound,
                "`{package}` has moved to `{place}`, so the mod's file does not replace it: {fix}"
            );
            (place != *package).then(|| error.in_file(source.name()))
        };
        packages.iter().filter_map(outdated).collect()
    }
}

pub(crate) fn clashes(rt: &Runtime) -> Vec<ModClash> {
    Patches::of(rt).map(|it| it.all_clashes.clone()).unwrap_or_default()
}

/// What is wrong with the mounted mods, apart from what the report of a load lists.
pub fn mod_problems(rt: &Runtime) -> Vec<Error> {
    let Some(own) = Patches::of(rt) else { return Vec::new() };
    let unfit = own.unfit.lock().unwrap_or_else(PoisonError::into_inner);
    own.problems.iter().chain(unfit.values().flatten()).cloned().collect()
}

fn patches_of<'a>(rt: &'a Runtime, package: &Name) -> &'a [Patch] {
    let file =
        rt.plugin::<Packages>().and_then(|it| it.mounts.instances.get(package)).unwrap_or(package);
    Patches::of(rt).and_then(|it| it.by_package.get(file)).map_or(&[], Vec::as_slice)
}

/// The name of a mod that patches the package, and a checksum of all its patches.
pub(crate) fn summary(rt: &Runtime, package: &Name) -> Option<(String, u32)> {
    let (patches, mut hasher) = (patches_of(rt, package), crc32fast::Hasher::new());
    patches.iter().for_each(|it| {
        hasher.update(format!("{}{:?}{}", it.place(), it.operator, it.value).as_bytes())
    });
    Some((patches.first()?.source.name(), hasher.finalize()))
}

/// Patches the objects of a package that have just been given their values, and gives what did not fit.
pub(crate) fn apply(
    rt: &mut Runtime,
    package: &Name,
    is_whole: bool,
    is_fresh: &dyn Fn(Obj) -> bool,
) -> Vec<Error> {
    let mut problems = Vec::new();
    for patch in patches_of(rt, package).to_vec() {
        let key = &*patch.key;
        let (first, inside) = key.split_at(key.find('.').unwrap_or(key.len()));
        let keys = [key.into(), format!("Default__{key}"), format!("Default__{first}_C{inside}")];
        let result = match keys
            .iter()
            .find_map(|key| crate::load::find(rt, &crate::format::path_in(package, key)))
        {
            Some(object) if is_fresh(object) => patch.apply(rt, object),
            None if is_whole => rt.find_path(&crate::format::path_in(package, key)).map(drop),
            _ => Ok(()),
        };
        problems.extend(result.err().map(|it| {
            it.while_doing("the patch is left out").in_file(patch.file).at_line(patch.line)
        }));
    }
    problems.iter().for_each(|it| uobject_core::warn!("{it}"));
    problems
}

/// Patches the default object that a source has just made.
pub fn patch_source(rt: &mut Runtime, package: &str) {
    let problems = apply(rt, &package.into(), true, &|_| true);
    if let Some(own) = Patches::of(rt) {
        own.unfit.lock().unwrap_or_else(PoisonError::into_inner).insert(package.into(), problems);
    }
}
