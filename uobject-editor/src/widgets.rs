//! Small widgets that the panels share.

use egui::{
    Align, Color32, Id, Layout, Rect, Response, Sense, Shape, Stroke, Ui, UiBuilder, Vec2, pos2,
    vec2,
};
use uobject_core::support::Printable;
use uobject_core::{Error, Obj, Runtime};

pub(crate) const ROW_HEIGHT: f32 = 24.0;
pub(crate) const INDENT: f32 = 14.0;
pub(crate) const ICON_SIZE: f32 = 18.0;
/// Marks what is overridden or unsaved.
pub(crate) const CHANGED: Color32 = Color32::from_rgb(232, 170, 60);

/// They are painted, so that they look the same with any font.
#[derive(Clone, Copy)]
pub(crate) enum Icon {
    Closed,
    Open,
    Add,
    Remove,
    Up,
    Down,
    Reset,
    GoTo,
}

impl Icon {
    fn paint(self, ui: &Ui, rect: Rect, color: Color32) {
        let at = |points: &[(f32, f32)]| {
            points.iter().map(|&(x, y)| rect.center() + vec2(x, y)).collect::<Vec<_>>()
        };
        let line = |points: &[(f32, f32)]| Shape::line(at(points), Stroke::new(1.4, color));
        let filled = |points: &[(f32, f32)]| Shape::convex_polygon(at(points), color, Stroke::NONE);
        ui.painter().extend(match self {
            Self::Closed => vec![filled(&[(-2.5, -4.0), (3.5, 0.0), (-2.5, 4.0)])],
            Self::Open => vec![filled(&[(-4.0, -2.5), (4.0, -2.5), (0.0, 3.5)])],
            Self::Add => vec![line(&[(-4.5, 0.0), (4.5, 0.0)]), line(&[(0.0, -4.5), (0.0, 4.5)])],
            Self::Remove => {
                vec![line(&[(-3.5, -3.5), (3.5, 3.5)]), line(&[(3.5, -3.5), (-3.5, 3.5)])]
            }
            Self::Up => vec![line(&[(-4.0, 2.0), (0.0, -2.0), (4.0, 2.0)])],
            Self::Down => vec![line(&[(-4.0, -2.0), (0.0, 2.0), (4.0, -2.0)])],
            Self::Reset => vec![
                filled(&[(-5.5, -2.0), (-1.0, -5.5), (-1.0, 1.5)]),
                line(&[
                    (-1.0, -2.0),
                    (2.5, -2.0),
                    (4.2, -0.8),
                    (4.7, 1.2),
                    (4.2, 3.2),
                    (2.5, 4.4),
                    (-2.0, 4.4),
                ]),
            ],
            Self::GoTo => {
                vec![line(&[(-4.5, 0.0), (4.0, 0.0)]), line(&[(0.5, -3.5), (4.0, 0.0), (0.5, 3.5)])]
            }
        });
    }
}

/// `name` is its tooltip, and what a screen reader says.
pub(crate) fn icon_button(ui: &mut Ui, icon: Icon, name: &str) -> Response {
    let (rect, response) = ui.allocate_exact_size(Vec2::splat(ICON_SIZE), Sense::click());
    response
        .widget_info(|| egui::WidgetInfo::labeled(egui::WidgetType::Button, ui.is_enabled(), name));
    let visuals = ui.style().interact(&response);
    if response.hovered() || response.has_focus() {
        ui.painter().rect_filled(rect, 3.0, visuals.weak_bg_fill);
    }
    icon.paint(
        ui,
        rect,
        if matches!(icon, Icon::Reset) { CHANGED } else { visuals.fg_stroke.color },
    );
    if matches!(icon, Icon::Closed | Icon::Open) { response } else { response.on_hover_text(name) }
}

/// The triangle before a row that can be opened. Says whether it was clicked.
pub(crate) fn twisty(ui: &mut Ui, is_open: Option<bool>, name: &str) -> bool {
    match is_open {
        Some(true) => icon_button(ui, Icon::Open, &format!("Collapse {name}")).clicked(),
        Some(false) => icon_button(ui, Icon::Closed, &format!("Expand {name}")).clicked(),
        None => {
            ui.allocate_space(Vec2::splat(ICON_SIZE));
            false
        }
    }
}

/// A part of a row. Its widgets keep their ids however many rows are above it.
pub(crate) fn cell(ui: &mut Ui, id: Id, rect: Rect, layout: Layout) -> Ui {
    let mut cell = ui.new_child(UiBuilder::new().id(id).max_rect(rect).layout(layout));
    cell.shrink_clip_rect(rect.expand(1.0));
    cell.spacing_mut().item_spacing = vec2(3.0, 0.0);
    cell.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
    cell
}

pub(crate) fn left_to_right() -> Layout {
    Layout::left_to_right(Align::Center)
}

/// Draws only the rows that are in view. `row` is given the whole row's response, and a place for its contents.
pub(crate) fn list(
    ui: &mut Ui,
    salt: &str,
    count: usize,
    reveal: Option<usize>,
    mut row: impl FnMut(&mut Ui, usize, Response),
) {
    const HEIGHT: f32 = 21.0;
    ui.spacing_mut().item_spacing.y = 0.0;
    let mut area = egui::ScrollArea::vertical().id_salt(salt).auto_shrink(false);
    let id = ui.id().with(salt);
    // A row that is in view already stays where it is.
    let in_view = ui.data(|it| it.get_temp::<std::ops::Range<usize>>(id)).unwrap_or_default();
    if let Some(index) =
        reveal.filter(|it| !(in_view.start + 1..in_view.end.saturating_sub(2)).contains(it))
    {
        area = area
            .vertical_scroll_offset((index as f32 * HEIGHT - ui.available_height() / 2.0).max(0.0));
    }
    area.show_rows(ui, HEIGHT, count, |ui, range| {
        ui.data_mut(|it| it.insert_temp(id, range.clone()));
        for index in range {
            let rect = ui.allocate_space(vec2(ui.available_width(), HEIGHT)).1;
            let response = ui.interact(rect, id.with((index, "row")), Sense::click_and_drag());
            let mut cell = cell(ui, id.with(index), rect, left_to_right());
            cell.style_mut().interaction.selectable_labels = false;
            row(&mut cell, index, response);
        }
    });
}

/// Paints a row of a [`list`], and names it for screen readers.
pub(crate) fn highlight(ui: &Ui, row: &Response, is_selected: bool, name: &str) {
    row.widget_info(|| {
        egui::WidgetInfo::selected(egui::WidgetType::Button, true, is_selected, name)
    });
    if is_selected {
        ui.painter().rect_filled(row.rect, 3.0, ui.visuals().selection.bg_fill);
    } else if row.contains_pointer() {
        ui.painter().rect_filled(row.rect, 3.0, ui.visuals().faint_bg_color);
    }
}

pub(crate) fn search_box(ui: &mut Ui, text: &mut String, name: &str) -> Response {
    ui.add(
        egui::TextEdit::singleline(text)
            .hint_text(name.to_owned())
            .desired_width(ui.available_width()),
    )
    .accessible_name(name)
}

/// Whether `text` has every word of the search, in any case.
pub(crate) fn matches(search: &str, text: &str) -> bool {
    let has = |word: &str| match word.is_ascii() {
        true => text
            .as_bytes()
            .windows(word.len())
            .any(|part| part.eq_ignore_ascii_case(word.as_bytes())),
        false => text.to_lowercase().contains(&word.to_lowercase()),
    };
    search.split_whitespace().all(has)
}

pub(crate) trait Named {
    /// Says what a screen reader calls the widget.
    fn accessible_name(self, name: impl Into<String>) -> Self;
}

impl Named for Response {
    fn accessible_name(self, name: impl Into<String>) -> Self {
        self.ctx.accesskit_node_builder(self.id, |node| node.set_label(name.into()));
        self
    }
}

/// As [`pick_in_order`], with the choices sorted by their labels. `None` stays first.
pub(crate) fn pick<T>(
    ui: &mut Ui,
    name: &str,
    current: &str,
    choices: impl FnOnce(&Ui) -> Vec<T>,
    label: impl Fn(&T) -> String,
) -> Option<T> {
    let (id, mut is_open) = (ui.id().with((name, "order")), false);
    let sorted = |ui: &Ui| {
        let mut all: Vec<_> = choices(ui).into_iter().map(Some).collect();
        // Sorting many labels takes too long to do it in every frame.
        let known = ui
            .data(|it| it.get_temp::<std::sync::Arc<[usize]>>(id))
            .filter(|it| it.len() == all.len());
        let order = known.unwrap_or_else(|| {
            let mut order = Vec::from_iter(0..all.len());
            order.sort_by_cached_key(|&it| {
                all[it].as_ref().map(&label).filter(|it| it != "None").map(|it| it.to_lowercase())
            });
            order.into()
        });
        ui.data_mut(|it| it.insert_temp(id, order.clone()));
        is_open = true;
        order.iter().filter_map(|&it| all[it].take()).collect()
    };
    let chosen = pick_in_order(ui, name, current, sorted, &label);
    if !is_open {
        ui.data_mut(|it| it.remove::<std::sync::Arc<[usize]>>(id));
    }
    chosen
}

/// A drop-down list that can be searched. `choices` is asked only while it is open.
pub(crate) fn pick_in_order<T>(
    ui: &mut Ui,
    name: &str,
    current: &str,
    choices: impl FnOnce(&Ui) -> Vec<T>,
    label: impl Fn(&T) -> String,
) -> Option<T> {
    const WORTH_SEARCHING: usize = 8;
    let id = ui.id().with((name, "search"));
    let combo = egui::ComboBox::from_id_salt(name)
        .selected_text(one_line(current))
        .truncate()
        .height(400.0);
    let combo = combo
        .width(ui.available_width().min(280.0))
        .close_behavior(egui::PopupCloseBehavior::CloseOnClickOutside);
    let shown = combo.show_ui(ui, |ui| {
        let mut choices = choices(ui);
        let height = ui.spacing().interact_size.y;
        let room = choices.len().min(14) as f32 * (height + ui.spacing().item_spacing.y);
        if choices.len() > WORTH_SEARCHING {
            ui.set_width(340.0);
            let known = ui.data(|data| data.get_temp::<String>(id));
            let mut search = known.clone().unwrap_or_default();
            let field = search_box(ui, &mut search, "Search choices");
            if known.is_none() && !ui.is_sizing_pass() {
                field.request_focus();
            }
            choices.retain(|choice| search.is_empty() || matches(&search, &label(choice)));
            if !ui.is_sizing_pass() {
                ui.data_mut(|data| data.insert_temp(id, search));
            }
        }
        let mut chosen = None;
        egui::ScrollArea::vertical().max_height(room).min_scrolled_height(room).show_rows(
            ui,
            height,
            choices.len(),
            |ui, range| {
                for index in range {
                    let label = label(&choices[index]);
                    chosen = chosen.or(ui
                        .add(
                            egui::Button::selectable(label == current, one_line(&label)).truncate(),
                        )
                        .clicked()
                        .then_some(index));
                }
            },
        );
        chosen.map(|index| {
            ui.close();
            choices.swap_remove(index)
        })
    });
    if shown.inner.is_none() {
        ui.data_mut(|data| data.remove::<String>(id));
    }
    shown.response.accessible_name(name);
    shown.inner.flatten()
}

/// The start of a text, short enough to lay out in every frame.
pub(crate) fn one_line(text: &str) -> String {
    Printable(&text[..text.floor_char_boundary(300)]).to_string()
}

/// `max_health` and `MaxHealth` as `Max Health`.
pub(crate) fn title(name: &str) -> String {
    let (mut title, mut last) = (String::new(), '_');
    for character in name.chars() {
        if character != '_' && (last == '_' || last.is_lowercase() && character.is_uppercase()) {
            title.extend(
                (!title.is_empty()).then_some(' ').into_iter().chain(character.to_uppercase()),
            );
        } else if character != '_' {
            title.push(character);
        }
        last = character;
    }
    title
}

/// What a list calls an object.
pub(crate) fn object_name(rt: &Runtime, object: Obj) -> String {
    match (rt.class_of(object), rt.name(object)) {
        (Ok(class), _) if class.built_default_object() == Some(object) => {
            format!("{} defaults", class.name())
        }
        (_, Ok(name)) => name.to_string(),
        _ => "(destroyed)".into(),
    }
}

pub(crate) fn error_label(ui: &mut Ui, error: &Error) {
    ui.add(
        egui::Label::new(egui::RichText::new(error.to_string()).color(ui.visuals().error_fg_color))
            .wrap(),
    );
}

pub(crate) fn mark_changed(ui: &Ui, row: Rect) {
    let bar = Rect::from_min_max(
        pos2(row.left(), row.top() + 3.0),
        pos2(row.left() + 2.5, row.bottom() - 3.0),
    );
    ui.painter().rect_filled(bar, 1.0, CHANGED);
}
