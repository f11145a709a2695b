//! Finds the sections and keys that nothing reads.

use crate::Section;
use crate::apply::config_properties;
use crate::layers::Sources;
use crate::typing::split_index;
use uobject_core::{Class, ClassFlags, Error, Name, PropertyFlags, Result, Runtime, error};

pub(crate) fn unmatched(rt: &Runtime, sources: &Sources) -> Result<Vec<Error>> {
    let mut found = Vec::new();
    for category in sources.categories() {
        for section in sources.category(&category)?.all.sections().filter(|section| {
            ["CoreRedirects"]
                .iter()
                .chain(&crate::tags::SECTIONS)
                .all(|it| !section.name().eq_ignore_ascii_case(it))
        }) {
            match class_of(rt, section, &category) {
                Ok(class) => found.extend(unmatched_keys(class, section)),
                Err(error) => found.push(section.place.locate(error)),
            }
        }
    }
    Ok(found)
}

fn class_of<'a>(rt: &'a Runtime, section: &Section, category: &Name) -> Result<&'a Class> {
    let per_object = section.name().rsplit_once(' ').map(|(_, class)| class);
    let name = per_object.unwrap_or(section.name());
    let class = match rt
        .find_class(name)
        .or_else(|error| rt.find_class(name.strip_suffix("_C").ok_or(error)?))
    {
        Ok(class) => &rt[class],
        Err(error) => {
            let unknown =
                error!(UnknownClass, "the section `[{}]` matches no class", section.name());
            return Err(error.suggestion().into_iter().fold(unknown, Error::with_suggestion));
        }
    };
    let reads_category = |class: &Class| class.config_category() == category;
    if per_object.is_some() && !class.flags().contains(ClassFlags::PER_OBJECT_CONFIG) {
        Err(error!(
            UnknownClass,
            "the section `[{}]` is for one object, but `{}` is not `per_object_config`",
            section.name(),
            class.name()
        ))
    } else if per_object.is_none() && !name.starts_with('/') {
        Err(error!(UnknownClass, "the section `[{name}]` matches no class")
            .with_suggestion(class.path()))
    } else if !reads_category(class)
        && !class.subclasses().iter().any(|&subclass| reads_category(&rt[subclass]))
    {
        Err(error!(
            UnknownClass,
            "`{}` reads the `{}` config, not `{category}`",
            class.name(),
            class.config_category()
        ))
    } else {
        Ok(class)
    }
}

pub(crate) fn unmatched_keys<'a>(
    class: &'a Class,
    section: &'a Section,
) -> impl Iterator<Item = Error> {
    section.keys.iter().filter_map(|key| {
        let name = split_index(&key.name).0;
        let is_inherited = |property| property < class.properties().len() - class.own_properties().len();
        let error = match class.find_property(name).map(|property| (class.properties()[property].flags(), is_inherited(property))) {
            Some((flags, true)) if flags.contains(PropertyFlags::GLOBAL_CONFIG) => {
                error!(UnknownProperty, "`{name}` is `global_config`, and is read only from the section of the class that declares it")
            }
            Some((flags, _)) if flags.contains(PropertyFlags::CONFIG) => return None,
            Some(_) => error!(UnknownProperty, "the property `{name}` is not marked `config`"),
            None => {
                let known = config_properties(class).into_iter().map(|property| class.properties()[property].name());
                error!(UnknownProperty, "the key `{name}` matches no property").suggest(name, known)
            }
        };
        Some(key.place.locate(error.in_object(section.name())))
    })
}
