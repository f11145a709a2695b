//! The packages below the mount points, loaded or not.

use super::Request;
use crate::widgets::*;
use egui::{RichText, Ui};
use std::collections::BTreeSet;
use uobject_core::{Error, Name, Result, Runtime};
use uobject_serialize::support::mounted_packages;

struct Row {
    path: Name,
    depth: usize,
    is_folder: bool,
}

#[derive(Default)]
pub(super) struct Content {
    search: String,
    closed: BTreeSet<Name>,
    /// As the folders were when they were last read.
    packages: Option<Result<BTreeSet<Name>, Error>>,
    rows: Option<Vec<Row>>,
}

impl Content {
    /// Has the folders be read again.
    pub(super) fn forget(&mut self) {
        (self.packages, self.rows) = (None, None);
    }

    fn make_rows(&self, packages: &BTreeSet<Name>) -> Vec<Row> {
        let (mut rows, mut listed) = (Vec::new(), BTreeSet::new());
        for package in packages.iter().filter(|package| matches(&self.search, package)) {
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
                    is_folder: true,
                }));
            }
            rows.extend(closed.is_none().then(|| Row {
                path: package.clone(),
                depth: folders.len(),
                is_folder: false,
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
        let packages =
            self.packages.take().unwrap_or_else(|| mounted_packages(rt).map(BTreeSet::from_iter));
        let rows = self.rows.take().unwrap_or_else(|| {
            packages.iter().flat_map(|packages| self.make_rows(packages)).collect()
        });
        match &packages {
            Err(error) => error_label(ui, error),
            Ok(packages) if packages.is_empty() => _ = ui.weak("No mounted folder has a package."),
            Ok(_) => {}
        }
        let mut toggled = None;
        list(ui, "content", rows.len(), None, |ui, index, row| {
            let Row { path, depth, is_folder } = &rows[index];
            highlight(ui, &row, false, &format!("Open {path}"));
            ui.add_space(*depth as f32 * INDENT);
            let was_clicked =
                twisty(ui, is_folder.then(|| !self.closed.contains(path)), path) || row.clicked();
            let leaf = RichText::new(path.rsplit('/').next().unwrap_or_default());
            ui.label(if *is_folder { leaf.strong() } else { leaf });
            ui.add_space(4.0);
            match (is_folder, rt.find_package(path)) {
                (false, Some(_)) if unsaved.iter().any(|name| path == name.as_str()) => {
                    _ = ui.label(RichText::new("unsaved").color(CHANGED))
                }
                (false, Some(_)) => _ = ui.weak("loaded"),
                _ => {}
            }
            if was_clicked && *is_folder {
                toggled = Some(path.clone());
            } else if was_clicked {
                requests.push(Request::Load(path.clone()));
            }
        });
        (self.packages, self.rows) = (Some(packages), toggled.is_none().then_some(rows));
        if let Some(folder) = toggled.filter(|folder| !self.closed.remove(folder)) {
            self.closed.insert(folder);
        }
    }
}
