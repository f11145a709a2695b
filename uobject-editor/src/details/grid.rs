//! A data table as a grid, with a row for each of its rows and a column for each member.

use super::Details;
use super::controls::Control;
use super::target::{Action, Change, Step, Target};
use crate::widgets::*;
use egui::{Rect, RichText, Ui, pos2, vec2};
use uobject_content::DataTable;
use uobject_core::reflect::{Field, Kind, Scalar, Type, ValueRef};
use uobject_core::{InstancedStruct, Name, Obj, Runtime, bail};

const NAME_WIDTH: f32 = 170.0;

struct Column<'a> {
    path: String,
    field: &'a Field,
    members: Vec<usize>,
    width: f32,
}

fn add_columns<'a>(ty: &'a Type, (path, members): (&str, &[usize]), all: &mut Vec<Column<'a>>) {
    for (position, field) in ty.fields().iter().enumerate() {
        let (path, members) = (format!("{path}.{}", field.name()), [members, &[position]].concat());
        let width = match field.ty().kind() {
            Kind::Struct(_) => {
                add_columns(field.ty(), (&path, &members), all);
                continue;
            }
            Kind::Scalar(Scalar::String | Scalar::Text)
            | Kind::Reference(_)
            | Kind::List(_)
            | Kind::Map(..) => 210.0,
            _ => 120.0,
        };
        all.push(Column { path, field, members, width });
    }
}

type Rows = Vec<(Name, InstancedStruct)>;

fn change_rows(
    verb: &'static str,
    change: impl Fn(&mut Rows) -> uobject_core::Result<()> + 'static,
) -> Change {
    Change::new(verb, move |_, _, target| target.get_mut::<Rows>().map_or(Ok(()), &change))
}

fn draw_row(
    ui: &mut Ui,
    (rt, rows): (&Runtime, &Target),
    columns: &[Column<'_>],
    (index, area): (usize, Rect),
    name: &Name,
    row: Option<ValueRef<'_>>,
) -> Vec<Action> {
    let (id, mut actions) = (ui.id().with((rows.objects[0], index)), Vec::new());
    let mut own = cell(ui, id, area.with_max_x(area.left() + NAME_WIDTH - 6.0), left_to_right());
    if icon_button(&mut own, Icon::Remove, &format!("Remove the row {name}")).clicked() {
        actions.push(Action::Edit(
            rows.clone(),
            change_rows("Remove from", move |all| Ok(_ = all.remove(index))),
        ));
    }
    let (label, mut left) = (format!("Name of row {}", index + 1), area.left() + NAME_WIDTH);
    let is_free = |new: &str| {
        !new.trim().is_empty()
            && (name == new
                || rt[rows.objects[0].retype::<DataTable>()].names().all(|it| it != new))
    };
    if let Some(new) = (Control {
        rt,
        name: &label,
        is_mixed: false,
        is_unknown: false,
        bounds: (None, None),
        is_instanced: false,
    })
    .text(&mut own, name, is_free)
    {
        let target = rows
            .then(Step::Index(index), format_args!("[{index}]"))
            .then(Step::StructMember(0), "");
        actions.push(Action::Edit(target, Change::set(new.trim()).into_gesture()));
    }
    for (position, column) in columns.iter().enumerate() {
        let rect = Rect::from_x_y_ranges(left..=left + column.width - 8.0, area.y_range());
        left += column.width;
        let value = row.and_then(|row| {
            column.members.iter().try_fold(row, |it, &member| it.member_at(member))
        });
        let Some(value) = value.filter(|_| ui.is_rect_visible(rect)) else { continue };
        let start = rows
            .then(Step::Index(index), format_args!("[{name}]"))
            .then(Step::StructMember(1), "")
            .then(Step::Inner, &column.path);
        let target = column
            .members
            .iter()
            .fold(start, |it, &member| it.then(Step::StructMember(member), ""));
        let control = Control {
            rt,
            name: &target.path,
            is_mixed: false,
            is_unknown: false,
            bounds: column.field.metadata().clamp(),
            is_instanced: false,
        };
        let mut ui = cell(ui, id.with(position), rect, left_to_right());
        let change = if value.element_count() > 0
            || matches!(value.view(), uobject_core::reflect::View::Option(Some(_)))
            || !value.member_fields().is_empty()
        {
            control.literal(&mut ui, value)
        } else {
            control.ui(&mut ui, value)
        };
        actions.extend(change.map(|it| Action::Edit(target.clone(), it)));
    }
    actions
}

impl Details {
    /// Draws a table's rows in all the room that is left, and makes the user's edits.
    pub fn table_ui(&mut self, ui: &mut Ui, rt: &mut Runtime, table: Obj<DataTable>) {
        let (Ok(own), mut actions) = (rt.valid_view(table), Vec::new()) else { return };
        let property = own.class().find_property("rows").expect("a table has them");
        let (rows, new_row) = (
            Target {
                objects: [table.erase()].into(),
                property,
                steps: Vec::new(),
                path: "rows".into(),
            },
            rt[table].new_row(rt),
        );
        ui.horizontal(|ui| {
            ui.label(RichText::new(object_name(rt, table.erase())).heading().strong());
            ui.weak(format!("{} rows", rt[table].rows.len()));
            if ui.button("Add row").clicked() {
                let new_row = new_row.clone();
                let add = change_rows("Add to", move |all| {
                    let Some(name) = (all.len() + 1..)
                        .map(|it| Name::from(format!("Row {it}")))
                        .find(|name| all.iter().all(|it| it.0 != *name))
                    else {
                        bail!(LimitExceeded, "no name is free")
                    };
                    new_row.clone().map(|row| all.push((name, row)))
                });
                actions.push(Action::Edit(rows.clone(), add));
            }
            search_box(ui, &mut self.row_search, "Search rows");
        });
        self.show_error(ui, table.erase());
        let (ty, mut columns) =
            (new_row.as_ref().ok().and_then(InstancedStruct::value).map(ValueRef::ty), Vec::new());
        ty.into_iter().for_each(|ty| add_columns(ty, ("", &[]), &mut columns));
        let shown: Vec<_> = rt[table]
            .names()
            .enumerate()
            .filter(|it| matches(&self.row_search, it.1))
            .map(|it| it.0)
            .collect();
        let size = vec2(
            NAME_WIDTH + columns.iter().map(|it| it.width).sum::<f32>(),
            (shown.len() + 1) as f32 * ROW_HEIGHT,
        );
        egui::ScrollArea::both().id_salt("rows").auto_shrink(false).show_viewport(
            ui,
            |ui, viewport| {
                let corner = ui.max_rect().min;
                ui.expand_to_include_rect(Rect::from_min_size(corner, size));
                let row_at = |top: f32| {
                    Rect::from_min_size(
                        pos2(corner.x, corner.y + top),
                        vec2(size.x.max(viewport.right()), ROW_HEIGHT),
                    )
                };
                let (head, first) =
                    (row_at(viewport.top()), (viewport.top() / ROW_HEIGHT) as usize);
                let mut body = ui.new_child(egui::UiBuilder::new());
                body.shrink_clip_rect(Rect::everything_below(head.bottom()));
                for (position, &index) in shown
                    .iter()
                    .enumerate()
                    .skip(first)
                    .take((viewport.height() / ROW_HEIGHT) as usize + 1)
                {
                    let (area, (name, row)) =
                        (row_at((position + 1) as f32 * ROW_HEIGHT), &rt[table].rows[index]);
                    (position % 2 == 1).then(|| {
                        body.painter().rect_filled(
                            area,
                            0.0,
                            body.visuals().faint_bg_color.gamma_multiply(0.6),
                        )
                    });
                    let row = row.value().filter(|it| ty.is_some_and(|ty| it.ty().is_same(ty)));
                    actions.extend(draw_row(
                        &mut body,
                        (rt, &rows),
                        &columns,
                        (index, area),
                        name,
                        row,
                    ));
                }
                ui.painter().rect_filled(head, 3.0, ui.visuals().faint_bg_color);
                let titles = columns.iter().map(|it| {
                    (it.path[1..].split('.').map(title).collect::<Vec<_>>().join(" · "), it.width)
                });
                let mut left = head.left();
                for (text, width) in [("      Name".into(), NAME_WIDTH)].into_iter().chain(titles) {
                    let rect =
                        Rect::from_x_y_ranges(left + 4.0..=left + width - 4.0, head.y_range());
                    cell(ui, ui.id().with(("title", &text)), rect, left_to_right()).strong(&text);
                    left += width;
                }
            },
        );
        self.perform(ui, rt, table.erase(), actions);
    }
}
