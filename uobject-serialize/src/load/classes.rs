//! Makes the classes whose default objects are among a file's exports.

use super::linked::Mode;
use super::linker::{Linker, Node};
use crate::definitions;
use crate::format::{Export, PackageFile};
use uobject_config::support::Redirected;
use uobject_core::views::LinkerView;
use uobject_core::{ErrorKind, Name, Obj, ObjectFlags, Result, Runtime, bail};

impl Linker {
    /// Makes the class whose default object the export is, if it is one. False if that has to wait.
    /// If this build lacks what the class needs, the export is left to become an unknown object.
    pub(super) fn define_class(
        &mut self,
        rt: &mut Runtime,
        node: Node,
        export: &Export,
    ) -> Result<bool> {
        let linked = &self.batch[node.0 as usize];
        let (path, mode) = (linked.classes[export.class as usize].path.clone(), linked.mode);
        let text = match linked.defined_class(export) {
            Some((_, text)) if self.to_define.contains(&path) => text.clone(),
            None if linked.is_stand_in_default(rt, export) => {
                return self.fill_stand_in(rt, node, &path);
            }
            _ => return Ok(true),
        };
        let redefines = mode == Mode::Reload || linked.state.has_stale_defaults;
        let redirects = linked.redirects.clone();
        let (package, own) = (rt.name(linked.package)?, PackageFile::package_of(&path));
        if package != own {
            let fix =
                format!("load it as `{own}`, or add a package redirect from that to `{package}`");
            bail!(InvalidOperation, "it defines the class `{path}`: {fix}");
        }
        for needed in definitions::classes_named_in(&text) {
            if self.is_pending(rt, &redirects.path(Redirected::Class, &needed)?) {
                return Ok(false);
            }
        }
        self.to_define.remove(&path);
        let redirect = |path: &str, is_class| match redirects
            .path(if is_class { Redirected::Class } else { Redirected::Struct }, path)?
        {
            same if same == path && !is_class => redirects.path(Redirected::Enum, path),
            renamed => Ok(renamed),
        };
        let builder = match definitions::builder(rt, &path, &text, &redirect) {
            Err(missing) if missing.kind() == ErrorKind::UnknownClass => {
                let missing =
                    missing.while_doing(format_args!("the class `{path}` cannot be made"));
                self.report_unplaced(rt, node, missing);
                self.batch[node.0 as usize].state.undefined.insert(path.to_string(), text);
                return Ok(true);
            }
            builder => builder?,
        };
        let class =
            if redefines && rt.find_class(&path).is_ok_and(|class| *rt[class].path() == path) {
                let class = rt.redefine_class(builder)?;
                self.remember_templates(rt, rt[class].default_object());
                class
            } else {
                rt.define_class(builder)?
            };
        self.batch.iter_mut().for_each(|linked| linked.resolve_classes(rt, Some(&path)));
        self.enter_default_object(rt, node, rt[class].default_object());
        Ok(true)
    }

    /// Whether this load has yet to make the class, or to give it its defaults.
    fn is_pending(&self, rt: &Runtime, class: &Name) -> bool {
        let default = rt.find_class(class).ok().and_then(|class| rt[class].built_default_object());
        self.to_define.contains(class) || default.is_some_and(|default| !self.has_its_data(default))
    }

    /// Has the export give a stand-in its defaults, on top of its parent's. False if that has to wait.
    fn fill_stand_in(&mut self, rt: &mut Runtime, node: Node, path: &Name) -> Result<bool> {
        let class = &rt[rt.find_class(path)?];
        if class.parent().is_some_and(|parent| self.is_pending(rt, rt[parent].path())) {
            return Ok(false);
        }
        let object = class.default_object();
        let mut inherited = 0..class.properties().len() - class.own_properties().len();
        self.to_define.remove(class.path());
        self.enter_default_object(rt, node, object);
        inherited.try_for_each(|property| LinkerView(rt).inherit(object, property))?;
        self.adopt(rt, object);
        Ok(true)
    }

    fn enter_default_object(&mut self, rt: &mut Runtime, node: Node, object: Obj) {
        self.take_over(rt, object, ObjectFlags::LOADED, self.batch[node.0 as usize].mode);
        self.adopt(rt, object);
        self.enter(rt, node, object);
    }
}
