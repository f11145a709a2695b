//! The control for a single value.

use super::target::Change;
use crate::widgets::Named;
use crate::widgets::{pick, pick_in_order, title};
use egui::{Color32, DragValue, RichText, Ui};
use glam::{EulerRot, Quat};
use std::time::Duration;
use uobject_core::reflect::{Kind, OwnedValue, Scalar, ValueRef, View, ViewMut};
use uobject_core::{GameplayTag, InstancedStruct, Name, Runtime, Text, Value};

pub(super) const MIXED: &str = "Multiple values";
const WIDEST: f32 = 280.0;

pub(super) struct Control<'a> {
    pub(super) rt: &'a Runtime,
    /// What a screen reader calls it.
    pub(super) name: &'a str,
    /// The objects that are shown differ in this value.
    pub(super) is_mixed: bool,
    /// The value is a default that only the program knows. It counts as mixed too.
    pub(super) is_unknown: bool,
    pub(super) bounds: (Option<f64>, Option<f64>),
    pub(super) is_instanced: bool,
}

pub(super) fn is_number(value: ValueRef<'_>) -> bool {
    matches!(value.view(), View::Int(_) | View::UInt(_) | View::F32(_) | View::F64(_))
}

/// The range of an integer type that a drag, which counts in `f64`, can hold exactly.
fn exact_range(value: ValueRef<'_>) -> Option<(f64, f64)> {
    let Kind::Scalar(scalar) = value.unboxed().ty().kind() else { return None };
    Some(match scalar {
        Scalar::I8 => (i8::MIN.into(), i8::MAX.into()),
        Scalar::I16 => (i16::MIN.into(), i16::MAX.into()),
        Scalar::I32 => (i32::MIN.into(), i32::MAX.into()),
        Scalar::U8 => (0.0, u8::MAX.into()),
        Scalar::U16 => (0.0, u16::MAX.into()),
        Scalar::U32 => (0.0, u32::MAX.into()),
        _ => return None,
    })
}

/// Sets a number of any type, or with `shift` moves each object's own by that much.
fn write_number(number: f64, shift: Option<f64>, (least, most): (f64, f64)) -> Change {
    let write = move |rt: &mut Runtime, _, target: uobject_core::reflect::ValueMut<'_>| {
        let new = |old: f64| shift.map_or(number, |it| (old + it).clamp(least, most));
        let value = match target.as_ref().view() {
            View::Int(old) => Value::Int(new(old as f64).round() as i128),
            View::UInt(old) => Value::Int(new(old as f64).round() as i128),
            View::F32(old) => Value::F32(new(old.into()) as f32),
            View::Duration(old) => {
                Duration::try_from_secs_f64(new(old.as_secs_f64())).unwrap_or(old).into()
            }
            View::F64(old) => Value::F64(new(old)),
            _ => Value::F64(number),
        };
        rt.assign_value(target, &value)
    };
    Change::new("Edit", write).into_gesture()
}

/// Leaving a field reads its text again, so callers ignore the text that they put there.
fn typed_number(text: &str) -> Option<f64> {
    text.trim().replace(',', ".").parse::<f64>().ok().filter(|number| number.is_finite())
}

/// The width of each of `count` labelled numbers that share a row.
pub(super) fn share_of_row(ui: &Ui, count: usize) -> f32 {
    (ui.available_width().min(WIDEST + 3.0) / count as f32 - 18.0).clamp(24.0, 80.0)
}

pub(super) fn axis_label(ui: &mut Ui, name: &str) {
    let color = match name {
        "X" | "R" => Color32::from_rgb(226, 104, 104),
        "Y" | "G" => Color32::from_rgb(130, 196, 96),
        "Z" | "B" => Color32::from_rgb(100, 156, 236),
        _ => ui.visuals().weak_text_color(),
    };
    ui.add_sized(
        [12.0, ui.spacing().interact_size.y],
        egui::Label::new(RichText::new(name).color(color)).extend(),
    );
}

/// Degrees about each axis.
pub(super) fn rotation(ui: &mut Ui, rotation: &mut Quat) {
    let id = ui.id().with("angles");
    let to_quat = |[x, y, z]: [f32; 3]| {
        Quat::from_euler(EulerRot::ZYX, z.to_radians(), y.to_radians(), x.to_radians())
    };
    // Many angles give one rotation. Keeping those that were set stops them from jumping during a drag.
    let kept = ui.data(|data| data.get_temp(id)).filter(|&angles| to_quat(angles) == *rotation);
    let (z, y, x) = rotation.to_euler(EulerRot::ZYX);
    let before = kept
        .unwrap_or([x, y, z].map(|angle| angle.to_degrees() + 0.0))
        .map(|angle| if angle.is_finite() { angle } else { 0.0 });
    let mut angles = before;
    ui.spacing_mut().interact_size.x = share_of_row(ui, 3);
    for (angle, axis) in angles.iter_mut().zip(["X", "Y", "Z"]) {
        axis_label(ui, axis);
        let shown = ((*angle * 100.0).round() / 100.0).to_string();
        let drag =
            DragValue::new(angle).speed(0.5).suffix("°").custom_formatter(|_, _| shown.clone());
        ui.add(drag.custom_parser(|text| typed_number(text).filter(|_| text != shown)))
            .accessible_name(format!("Degrees about {axis}"));
    }
    if angles != before {
        *rotation = to_quat(angles);
        ui.data_mut(|data| data.insert_temp(id, angles));
    }
}

impl Control<'_> {
    pub(super) fn ui(&self, ui: &mut Ui, value: ValueRef<'_>) -> Option<Change> {
        let set = |value: Value| Change::set(value).into_gesture();
        let integer = |ui: &mut Ui, number, range| {
            self.number(ui, number, range, 0.2, &|number| format!("{number:.0}"))
        };
        match (value.view(), exact_range(value)) {
            (View::Bool(is_set), _) => self.checkbox(ui, self.name, is_set).map(Change::set),
            (View::Int(number), Some(range)) => integer(ui, number as f64, range),
            (View::UInt(number), Some(range)) => integer(ui, number as f64, range),
            (View::F32(number), _) if number.is_finite() => {
                self.number(ui, number.into(), (f32::MIN.into(), f32::MAX.into()), 0.1, &|number| {
                    format!("{:?}", number as f32)
                })
            }
            (View::F64(number), _) if number.is_finite() => {
                self.number(ui, number, (f64::MIN, f64::MAX), 0.1, &|number| format!("{number:?}"))
            }
            (View::Duration(duration), _) => {
                let seconds =
                    self.number(ui, duration.as_secs_f64(), (0.0, 1e12), 0.05, &|seconds| {
                        format!("{seconds:?}")
                    });
                ui.weak("seconds");
                seconds
            }
            (View::String(text), _) => self.text(ui, text, |_| true).map(Value::String).map(set),
            (View::Name(name), _) => self.text(ui, name, |_| true).map(Value::String).map(set),
            (View::Path(path), _) => {
                self.text(ui, &path.to_string_lossy(), |_| true).map(Value::String).map(set)
            }
            (View::Text(text), _) => {
                let source = self.text(ui, &text.source, |_| true)?;
                let place = self.name.trim_start_matches("rows[").replace(']', "");
                let change = Change::new("Edit", move |rt, holder, target| {
                    let mut text = Text { source: source.clone(), ..target.as_ref().to()? };
                    // Only a text with a key can be translated.
                    if text.is_invariant()
                        && target.as_ref().get::<Text>().is_some_and(|it| it.source.is_empty())
                    {
                        (text.namespace, text.key) = (rt.name(holder)?.to_string(), place.clone());
                    }
                    target.set(text)
                });
                Some(change.into_gesture())
            }
            _ if let Some(tag) = value.get::<GameplayTag>() => {
                let label =
                    |tag: &GameplayTag| if tag.is_none() { "None".into() } else { tag.to_string() };
                let choices = |_: &Ui| {
                    [GameplayTag::default()].into_iter().chain(GameplayTag::all()).collect()
                };
                pick(ui, self.name, &self.shown(label(tag)), choices, label)
                    .map(|it| Change::copy(OwnedValue::new(it)))
            }
            (View::Enum(_), _) => self.variant(ui, value),
            (View::Flags(bits, ty), _) => self.flags(ui, bits, ty),
            (View::Option(inner), _) => {
                self.checkbox(ui, &format!("Set {}", self.name), inner.is_some()).map(|is_set| {
                    Change::new("Edit", move |_, _, target| {
                        match target.view() {
                            ViewMut::Option(option) if is_set => _ = option.get_or_insert(),
                            ViewMut::Option(option) => option.clear(),
                            _ => {}
                        }
                        Ok(())
                    })
                })
            }
            (View::Instanced(instanced), _) => self.instanced(ui, instanced),
            _ if let Kind::Reference(reference) = value.unboxed().ty().kind() => {
                self.reference(ui, value, reference)
            }
            _ => self.literal(ui, value),
        }
    }

    pub(super) fn shown(&self, current: String) -> String {
        if self.is_mixed { self.placeholder().into() } else { current }
    }

    fn placeholder(&self) -> &'static str {
        if self.is_unknown { "inherited" } else { MIXED }
    }

    fn checkbox(&self, ui: &mut Ui, name: &str, is_set: bool) -> Option<bool> {
        let mut shown = is_set && !self.is_mixed;
        let checkbox = ui
            .add(egui::Checkbox::without_text(&mut shown).indeterminate(self.is_mixed))
            .accessible_name(name);
        checkbox.changed().then_some(shown)
    }

    fn number(
        &self,
        ui: &mut Ui,
        before: f64,
        (least, most): (f64, f64),
        speed: f64,
        format: &dyn Fn(f64) -> String,
    ) -> Option<Change> {
        let range = self.bounds.0.map_or(least, |min| min.max(least))
            ..=self.bounds.1.map_or(most, |max| max.min(most));
        let (mut number, mut slid, is_bounded) =
            (before, before, self.bounds.0.is_some() && self.bounds.1.is_some());
        let is_integer = !format(0.0).contains('.');
        let speed = if is_bounded && !is_integer {
            speed.min((range.end() - range.start()) / 200.0)
        } else {
            speed
        };
        let was_typed = std::cell::Cell::new(false);
        let drag = DragValue::new(&mut number)
            .range(range.clone())
            .clamp_existing_to_range(false)
            .speed(speed);
        let drag = drag
            .custom_formatter(|number, _| match (self.is_unknown, self.is_mixed) {
                (true, _) => "?".into(),
                (_, true) => "multiple".into(),
                _ => format(number),
            })
            .custom_parser(|text| {
                let number = typed_number(text).filter(|_| self.is_mixed || text != format(before));
                was_typed.set(number.is_some());
                number
            });
        if ui.spacing().interact_size.x == ui.ctx().global_style().spacing.interact_size.x {
            ui.spacing_mut().interact_size.x = 72.0;
        }
        ui.add(drag).accessible_name(self.name);
        if is_bounded && !self.is_unknown && ui.available_width() > 60.0 {
            ui.spacing_mut().slider_width = ui.available_width().min(WIDEST - 75.0) - 4.0;
            let slider = egui::Slider::new(&mut slid, range)
                .show_value(false)
                .clamping(egui::SliderClamping::Edits);
            ui.add(if is_integer { slider.integer() } else { slider })
                .accessible_name(format!("Slide {}", self.name));
        }
        let (number, is_dragged) =
            if slid == before { (number, !was_typed.get()) } else { (slid, false) };
        // There is nothing to drag from in a number that is unknown.
        let has_changed = format(number) != format(before) && !(is_dragged && self.is_unknown)
            || self.is_mixed && was_typed.get();
        let shift = (is_dragged && self.is_mixed)
            .then(|| if is_integer { number.round() } else { number } - before);
        has_changed.then(|| write_number(number, shift, (least, most)))
    }

    /// Gives each valid text as it is typed, so that nothing is lost when the selection changes.
    pub(super) fn text(
        &self,
        ui: &mut Ui,
        current: &str,
        is_valid: impl Fn(&str) -> bool,
    ) -> Option<String> {
        let id = ui.id().with("text");
        let typed = ui
            .memory(|memory| memory.has_focus(id))
            .then(|| ui.data(|data| data.get_temp::<String>(id)))
            .flatten();
        let mut text =
            typed.unwrap_or_else(|| if self.is_mixed { String::new() } else { current.into() });
        let color = (!is_valid(&text)).then(|| ui.visuals().error_fg_color);
        let field = egui::TextEdit::singleline(&mut text)
            .id(id)
            .text_color_opt(color)
            .desired_width(ui.available_width().min(WIDEST));
        let response = ui
            .add(field.hint_text(if self.is_mixed { self.placeholder() } else { "" }))
            .accessible_name(self.name);
        let has_focus = response.has_focus();
        ui.data_mut(|data| {
            if has_focus {
                data.insert_temp(id, text.clone());
            } else {
                data.remove::<String>(id)
            }
        });
        (response.changed() && is_valid(&text)).then_some(text)
    }

    /// For whatever has no better control.
    pub(super) fn literal(&self, ui: &mut Ui, value: ValueRef<'_>) -> Option<Change> {
        let parse = |text: &str| {
            let mut parsed = value.to_owned();
            self.rt.import_literal_in_memory(parsed.as_mut(), text).ok().map(|()| parsed)
        };
        let current = if let View::Char(character) = value.view() {
            character.into()
        } else {
            self.rt.to_literal(&value.to_value())
        };
        Some(
            Change::copy(parse(&self.text(ui, &current, |text| parse(text).is_some())?)?)
                .into_gesture(),
        )
    }

    fn variant(&self, ui: &mut Ui, value: ValueRef<'_>) -> Option<Change> {
        let (Kind::Enum(ty), View::Enum(current)) = (value.unboxed().ty().kind(), value.view())
        else {
            return None;
        };
        let current = self.shown(title(current.variant().name()));
        let chosen = pick_in_order(
            ui,
            self.name,
            &current,
            |_| ty.variants().iter().collect(),
            |variant| title(variant.name()),
        )?;
        Some(Change::set(Value::Enum(chosen.name().clone(), Vec::new())))
    }

    fn flags(
        &self,
        ui: &mut Ui,
        bits: u128,
        ty: &uobject_core::reflect::FlagsType,
    ) -> Option<Change> {
        let names = Some(ty.split(bits).0.join(", ")).filter(|names| !names.is_empty());
        let combo = egui::ComboBox::from_id_salt(self.name)
            .selected_text(self.shown(names.unwrap_or("None".into())))
            .truncate();
        let combo = combo
            .width(ui.available_width().min(WIDEST))
            .close_behavior(egui::PopupCloseBehavior::CloseOnClickOutside);
        let shown = combo.show_ui(ui, |ui| {
            let toggled = ty.flags().into_iter().filter_map(|(name, flag)| {
                let mut is_set = bits & flag == flag;
                ui.checkbox(&mut is_set, name).changed().then_some((flag, is_set))
            });
            toggled.last()
        });
        shown.response.accessible_name(self.name);
        let (flag, is_set) = shown.inner.flatten()?;
        // Each object keeps its other flags.
        Some(Change::new("Edit", move |rt, _, target| {
            let View::Flags(bits, _) = target.as_ref().view() else { return Ok(()) };
            rt.assign_value(
                target,
                &Value::Flags(Vec::new(), if is_set { bits | flag } else { bits & !flag }),
            )
        }))
    }

    fn instanced(&self, ui: &mut Ui, current: &InstancedStruct) -> Option<Change> {
        let name = |ty: Option<&uobject_core::reflect::Type>| {
            ty.map_or("None".into(), ToString::to_string)
        };
        let is_offered = |ty: &&uobject_core::reflect::Type| {
            !ty.path().map_or("", Name::as_str).starts_with("/Script/CoreUObject.")
        };
        let choices = |_: &Ui| {
            std::iter::once(None)
                .chain(self.rt.struct_types().into_iter().filter(is_offered).map(Some))
                .collect()
        };
        let chosen = pick(
            ui,
            self.name,
            &self.shown(name(current.value().map(ValueRef::ty))),
            choices,
            |ty| name(*ty),
        )?
        .cloned();
        Some(Change::new("Edit", move |_, _, target| {
            let held =
                target.as_ref().unboxed().get::<InstancedStruct>().and_then(InstancedStruct::value);
            match &chosen {
                Some(ty) if held.is_some_and(|held| held.ty().is_same(ty)) => Ok(()),
                Some(ty) => target.set(InstancedStruct::from_value(OwnedValue::default_of(ty))?),
                None => target.set(InstancedStruct::default()),
            }
        }))
    }
}
