//! The packages below the mount points, loaded or not.

use super::dialogs::{Dialog, Purpose};
use super::requests::{Placeable, Request};
use crate::widgets::*;
use egui::{RichText, Ui};
use std::collections::{BTreeMap, BTreeSet};
use uobject_core::{Error, Name, Result, Runtime};
use uobject_serialize::RuntimePackages;
use uobject_world::Actor;

/// How long the files are taken to stay the same, in seconds.
const LISTING_LASTS: f64 = 3.0;

/// What a package holds, in a word or two.
#[derive(Clone, Default, PartialEq)]
struct Summary {
    kind: String,
    can_be_placed: bool,
}

type Listing = BTreeMap<Name, Summary>;

struct Row {
    path: Name,
    depth: usize,
    /// `None` for a folder.
    summary: Option<Summary>,
}

#[derive(Default)]
pub(super) struct Content {
    search: String,
    closed: BTreeSet<Name>,
    listing: Listing,
    /// When it was read, and what was unsaved then.
    read: Option<(f64, Vec<String>)>,
    problems: Vec<Error>,
    rows: Option<Vec<Row>>,
}

fn read(rt: &Runtime, unsaved: &[String]) -> Result<(Listing, Vec<Error>)> {
    let registry = rt.assets()?;
    let mut listing: Listing =
        registry.packages().map(|it| (it.clone(), Summary::default())).collect();
    let actors: BTreeSet<_> =
        registry.find().class(rt.class::<Actor>()).list()?.into_iter().map(|it| it.path).collect();
    let mut add = |package: &str, class: &str, is_class: bool, is_actor: bool| {
        let summary = listing.entry(package.into()).or_default();
        let kind = match class.rsplit('.').next().unwrap_or_default() {
            _ if is_class => "Blueprint",
            _ if is_actor => "Prefab",
            "World" => "Level",
            name => name,
        };
        summary.kind =
            if summary.kind.is_empty() || summary.kind == kind { kind } else { "Assets" }.into();
        summary.can_be_placed |= is_actor;
    };
    for asset in registry.find().list()? {
        add(
            asset.path.split('.').next().unwrap_or_default(),
            &asset.class,
            asset.is_class,
            actors.contains(&asset.path),
        );
    }
    for (name, package) in unsaved.iter().filter_map(|it| Some((it, rt.find_package(it)?))) {
        rt.inners(package).for_each(|it| {
            add(name, rt.view(it).class().path(), false, rt.cast::<Actor>(it).is_some())
        });
    }
    Ok((listing, registry.problems()))
}

impl Content {
    /// Has the folders be read again.
    pub(super) fn forget(&mut self) {
        self.read = None;
    }

    pub(super) fn packages(&self) -> impl Iterator<Item = &Name> {
        self.listing.keys()
    }

    fn renew(&mut self, now: f64, rt: &Runtime, unsaved: &[String]) {
        if self.read.as_ref().is_none_or(|it| now - it.0 > LISTING_LASTS || it.1 != unsaved) {
            let listing;
            (listing, self.problems) =
                read(rt, unsaved).unwrap_or_else(|error| (Listing::new(), vec![error]));
            self.rows.take_if(|_| listing != self.listing);
            (self.listing, self.read) = (listing, Some((now, unsaved.into())));
        }
    }

    fn make_rows(&self) -> Vec<Row> {
        let (mut rows, mut listed) = (Vec::new(), BTreeSet::new());
        for (package, summary) in self
            .listing
            .iter()
            .filter(|it| matches(&self.search, &format!("{} {}", it.0, it.1.kind)))
        {
            let folders: Vec<_> = package
                .match_indices('/')
                .skip(1)
                .map(|(end, _)| Name::new(&package[..end]))
                .collect();
            let closed = folders
                .iter()
                .position(|folder| self.closed.contains(folder) && self.search.is_empty());
            for (depth, folder) in
                folders.iter().enumerate().take(closed.map_or(usize::MAX, |closed| closed + 1))
            {
                rows.extend(listed.insert(folder.clone()).then(|| Row {
                    path: folder.clone(),
                    depth,
                    summary: None,
                }));
            }
            rows.extend(closed.is_none().then(|| Row {
                path: package.clone(),
                depth: folders.len(),
                summary: Some(summary.clone()),
            }));
        }
        rows
    }

    pub(super) fn ui(
        &mut self,
        ui: &mut Ui,
        rt: &Runtime,
        unsaved: &[String],
        requests: &mut Vec<Request>,
    ) {
        if search_box(ui, &mut self.search, "Search content").changed() {
            self.rows = None;
        }
        if !ui.input(|it| it.pointer.any_down()) {
            self.renew(ui.input(|it| it.time), rt, unsaved);
        }
        let (rows, mut toggled) = (self.rows.take().unwrap_or_else(|| self.make_rows()), None);
        if !self.problems.is_empty() {
            let all: Vec<_> = self.problems.iter().take(20).map(Error::to_string).collect();
            ui.colored_label(
                ui.visuals().warn_fg_color,
                format!("Files that cannot be read: {}", self.problems.len()),
            )
            .on_hover_text(all.join("\n"));
        } else if self.listing.is_empty() {
            ui.weak("No mounted folder has a package.");
        }
        list(ui, "content", rows.len(), None, |ui, index, row| {
            let Row { path, depth, summary } = &rows[index];
            highlight(ui, &row, false, &format!("Open {path}"));
            ui.add_space(*depth as f32 * INDENT);
            let was_clicked =
                twisty(ui, summary.is_none().then(|| !self.closed.contains(path)), path)
                    || row.clicked();
            let leaf = path.rsplit('/').next().unwrap_or_default();
            ui.label(match summary {
                None => RichText::new(leaf).strong(),
                Some(_) if unsaved.iter().any(|name| path == name.as_str()) => {
                    RichText::new(format!("{leaf} *")).color(CHANGED)
                }
                Some(_) => RichText::new(leaf),
            });
            ui.add_space(4.0);
            summary.iter().for_each(|it| _ = ui.weak(&it.kind));
            if summary.as_ref().is_some_and(|it| it.can_be_placed) {
                row.dnd_set_drag_payload(Placeable::Package(path.clone()));
            }
            match summary {
                None if was_clicked => toggled = Some(path.clone()),
                Some(_) if was_clicked => requests.push(Request::Load(path.clone())),
                _ => {}
            }
            row.context_menu(|ui| {
                if ui.add_enabled(*depth > 0, egui::Button::new("Rename or move…")).clicked() {
                    requests
                        .push(Request::Open(Dialog::path(rt, Purpose::MoveContent(path.clone()))));
                }
            });
        });
        self.rows = toggled.is_none().then_some(rows);
        if let Some(folder) = toggled.filter(|folder| !self.closed.remove(folder)) {
            self.closed.insert(folder);
        }
    }
}
