//! Walks the open rows in order, and draws those that are in view.

use super::Details;
use super::row::{Node, Role};
use super::target::{Action, Step, Target};
use crate::access::{self, Access};
use crate::widgets::{ROW_HEIGHT, matches, title};
use egui::{Id, Rect, Ui, pos2, vec2};
use std::ops::Range;
use std::rc::Rc;
use uobject_core::reflect::{Field, ValueRef, View};
use uobject_core::{Class, Function, FunctionFlags, Obj, PropertyFlags, Runtime};

/// A larger set or map is shown in its own order, since sorting it would take too long.
const LARGEST_SORTED: usize = 2000;
const DEEPEST: usize = 40;

pub(super) struct Walk<'a> {
    pub(super) ui: &'a mut Ui,
    pub(super) rt: &'a Runtime,
    pub(super) panel: &'a mut Details,
    pub(super) actions: Vec<Action>,
    /// Sets the widgets of one selection apart from those of the next.
    pub(super) selection: Id,
    search: String,
    next: usize,
    in_view: Range<usize>,
    area: Rect,
}

pub(super) fn draw(
    ui: &mut Ui,
    viewport: Rect,
    rt: &Runtime,
    panel: &mut Details,
    objects: Rc<[Obj]>,
) -> Vec<Action> {
    let in_view =
        (viewport.top() / ROW_HEIGHT) as usize..(viewport.bottom() / ROW_HEIGHT) as usize + 1;
    let (area, id, search) = (ui.max_rect(), ui.id(), panel.search.trim().to_owned());
    let mut walk = Walk {
        ui,
        rt,
        panel,
        actions: Vec::new(),
        selection: id.with(objects[0]),
        search,
        next: 0,
        in_view,
        area,
    };
    walk.categories(id, objects);
    let Walk { actions, next, .. } = walk;
    if next == 0 {
        ui.weak(if panel.search.is_empty() {
            "No property has an edit or visible specifier."
        } else {
            "No property matches."
        });
    }
    ui.expand_to_include_rect(Rect::from_min_size(
        area.min,
        vec2(area.width(), next as f32 * ROW_HEIGHT),
    ));
    actions
}

fn common_class<'a>(rt: &'a Runtime, objects: &[Obj]) -> &'a Class {
    objects.iter().map(|&object| rt.view(object).class()).fold(
        rt.view(objects[0]).class(),
        |common, class| {
            common
                .chain()
                .iter()
                .rev()
                .map(|&above| &rt[above])
                .find(|above| class.derives_from(above))
                .unwrap_or(common)
        },
    )
}

/// The most restricted.
fn common_access(all: impl Iterator<Item = Access>) -> Access {
    let rank = |access: &Access| match access {
        Access::Editable => 0,
        Access::ReadOnly(_) => 1,
        Access::Hidden(_) => 2,
    };
    all.max_by_key(rank).unwrap_or(Access::Editable)
}

impl<'a> Walk<'a> {
    /// The place of the next row, if that is in view.
    pub(super) fn next_row(&mut self) -> Option<Rect> {
        self.next += 1;
        let top = self.area.top() + (self.next - 1) as f32 * ROW_HEIGHT;
        self.in_view.contains(&(self.next - 1)).then(|| {
            Rect::from_min_size(pos2(self.area.left(), top), vec2(self.area.width(), ROW_HEIGHT))
        })
    }

    fn is_found(&self, name: &str) -> bool {
        matches(&self.search, &format!("{name} {}", title(name)))
    }

    /// Whether the search finds the field, or one inside its value.
    fn finds(&self, field: &Field, value: ValueRef<'_>, holder: Obj, depth: usize) -> bool {
        self.is_found(field.name())
            || depth < DEEPEST && self.finds_inside(value, holder, depth + 1)
    }

    fn finds_inside(&self, value: ValueRef<'_>, holder: Obj, depth: usize) -> bool {
        match value.view() {
            View::Struct(_) | View::Enum(_) => {
                value.member_fields().iter().enumerate().any(|(index, field)| {
                    value
                        .member_at(index)
                        .is_some_and(|member| self.finds(field, member, holder, depth))
                })
            }
            View::Option(Some(inner)) => self.finds_inside(inner, holder, depth),
            View::Object(Some(inner)) if self.rt.is_inside(inner, holder) => self
                .rt
                .properties(inner)
                .into_iter()
                .flatten()
                .any(|(field, value)| self.finds(field, value, inner, depth)),
            _ => false,
        }
    }

    fn property(
        &self,
        parent: (Id, usize, &str),
        objects: &Rc<[Obj]>,
        property: usize,
    ) -> Option<Node<'a>> {
        let (rt, (id, depth, prefix)) = (self.rt, parent);
        let field = &rt.view(objects[0]).class().properties()[property];
        let access =
            common_access(objects.iter().map(|&object| access::of_property(rt, object, property)));
        let target = Target {
            objects: objects.clone(),
            property,
            steps: Vec::new(),
            path: format!("{prefix}{}", field.name()),
        };
        let values = objects.iter().map(|&object| rt.view(object).value(property)).collect();
        let is_shown = self.panel.shows_all || !matches!(access, Access::Hidden(_));
        is_shown.then(|| Node::new(id, depth, field, target, values, access))
    }

    fn categories(&mut self, id: Id, objects: Rc<[Obj]>) {
        type Category<'a> = (&'a str, Vec<Node<'a>>, Vec<&'a Function>);
        let (rt, class) = (self.rt, common_class(self.rt, &objects));
        let mut categories = Vec::<Category<'a>>::new();
        let mut category = |name: &'a str, add: &mut dyn FnMut(&mut Category<'a>)| {
            let position =
                categories.iter().position(|known| known.0 == name).unwrap_or(categories.len());
            categories
                .resize_with(categories.len().max(position + 1), || (name, Vec::new(), Vec::new()));
            add(&mut categories[position]);
        };
        for (property, field) in class.properties().iter().enumerate() {
            let name =
                field.metadata().category().unwrap_or(rt[class.declaring_class(property)].name());
            let is_named = self.is_found(name) && field.metadata().category().is_some();
            let mut node = self
                .property((id, 0, ""), &objects, property)
                .filter(|node| is_named || self.finds(field, node.values[0], objects[0], 0));
            node.iter_mut()
                .for_each(|node| node.is_filtered = !is_named && !self.is_found(field.name()));
            if node.is_some() {
                category(name, &mut |category| category.1.extend(node.take()));
            }
        }
        for function in class
            .functions()
            .iter()
            .filter(|function| function.flags().contains(FunctionFlags::CALL_IN_EDITOR))
        {
            let name = function.metadata().category().unwrap_or("Actions");
            if self.is_found(function.name()) || self.is_found(name) {
                category(name, &mut |category| category.2.push(function));
            }
        }
        for (name, nodes, functions) in categories {
            if self.heading(id, name) {
                nodes.into_iter().for_each(|node| self.node(node));
                functions.chunks(3).for_each(|functions| self.buttons(id, &objects, functions));
            }
        }
        let kept = uobject_serialize::support::unknown_values(rt.view(objects[0]));
        let kept: Vec<_> =
            kept.filter(|kept| objects.len() == 1 && self.is_found(kept.0)).collect();
        if !kept.is_empty() && self.heading(id, "Kept as stored") {
            kept.into_iter().for_each(|kept| self.kept_value(id, kept));
        }
    }

    fn node(&mut self, node: Node<'_>) {
        let reprs: Vec<_> = node
            .values
            .iter()
            .take_while(|value| !value.ty().is::<uobject_core::GameplayTag>())
            .map_while(|value| {
                if let View::Proxy(proxy) = value.view() { Some(proxy.to_repr()) } else { None }
            })
            .collect();
        if !reprs.is_empty() {
            let values = reprs.iter().map(|repr| repr.as_ref()).collect();
            let target = node.target.then(Step::Inner, "");
            return self.node(Node { values, target, ..node });
        }
        let inside = node.contents();
        let subobjects = inside.subobjects(self.rt);
        let can_open = node.depth < DEEPEST
            && (subobjects.is_some() || inside.has_parts() && !self.has_custom_widget(&inside));
        let is_open = can_open && (node.is_filtered || self.is_open(&node, &inside));
        self.row(&node, can_open.then_some(is_open));
        match (subobjects, inside.values[0].view()) {
            _ if !is_open => {}
            (Some(objects), _) => self.subobjects(&inside, objects),
            (_, View::List(_) | View::Set(_) | View::Map(_)) => self.elements(&inside),
            _ => self.members(&inside),
        }
    }

    fn subobjects(&mut self, node: &Node<'_>, objects: Rc<[Obj]>) {
        let prefix = format!("{}.", node.target.path);
        for (property, field) in common_class(self.rt, &objects).properties().iter().enumerate() {
            let inner = self.property((node.id, node.depth + 1, &prefix), &objects, property);
            self.filtered(node, field, inner);
        }
    }

    fn filtered(&mut self, parent: &Node<'_>, field: &Field, node: Option<Node<'_>>) {
        if let Some(node) = node.filter(|node| {
            !parent.is_filtered || self.finds(field, node.values[0], node.target.objects[0], 0)
        }) {
            self.node(Node {
                is_filtered: parent.is_filtered && !self.is_found(field.name()),
                ..node
            });
        }
    }

    pub(super) fn member<'v>(&self, node: &Node<'v>, index: usize) -> Option<Node<'v>> {
        let (first, places) = (node.values[0], node.target.objects.iter().zip(&node.values));
        let field = &first.member_fields()[index];
        let own = places.map(|(object, value)| access::of_member(self.rt, *object, *value, index));
        let access = common_access(own.chain(node.lock.clone().map(Access::ReadOnly)));
        let step = if matches!(first.view(), View::Struct(_)) {
            Step::StructMember(index)
        } else {
            Step::VariantMember(index)
        };
        let values = node.values.iter().filter_map(|value| value.member_at(index)).collect();
        let target = node.target.then(step, format_args!(".{}", field.name()));
        let is_shown = self.panel.shows_all || !matches!(access, Access::Hidden(_));
        is_shown.then(|| Node::new(node.id, node.depth + 1, field, target, values, access)).map(
            |member| Node {
                is_instanced: node.is_instanced || field.flags().contains(PropertyFlags::INSTANCED),
                ..member
            },
        )
    }

    fn members(&mut self, node: &Node<'_>) {
        for (index, field) in node.values[0].member_fields().iter().enumerate() {
            self.filtered(node, field, self.member(node, index));
        }
    }

    /// Visits only the elements that are open or in view.
    fn elements(&mut self, node: &Node<'_>) {
        let (first, len) = (node.values[0], node.values[0].element_count());
        let open = self.panel.open_elements.get(&node.id).cloned().unwrap_or_default();
        let sorted = match first.view() {
            View::Set(map) | View::Map(map) if len <= LARGEST_SORTED => map.sorted(),
            _ => Vec::new(),
        };
        let (mut index, mut rest) = (0, None::<std::iter::Zip<std::ops::RangeFrom<usize>, _>>);
        while index < len {
            let next_open = open.range(index..).next().map_or(len, |&open| open.min(len));
            let unseen = if self.next >= self.in_view.end {
                len
            } else {
                self.in_view.start.saturating_sub(self.next)
            };
            if let skipped @ 1.. = unseen.min(next_open - index) {
                (self.next, index, rest) = (self.next + skipped, index + skipped, None);
                continue;
            }
            let key = match first.view() {
                View::List(_) => None,
                _ if !sorted.is_empty() => Some(sorted[index].0),
                _ => rest
                    .get_or_insert_with(|| (index..).zip(first.elements_from(index)))
                    .next()
                    .map(|entry| entry.1.0),
            };
            let element = self.element(node, index, key);
            self.node(element);
            index += 1;
        }
        self.draft_row(node);
    }

    fn element<'v>(&self, node: &Node<'v>, index: usize, key: Option<ValueRef<'v>>) -> Node<'v> {
        let (step, label, suffix) = match key {
            None => (Step::Index(index), index.to_string(), index.to_string()),
            Some(key) => (
                Step::Key(Rc::new(key.to_owned())),
                self.summary(key),
                self.rt.to_literal(&key.to_value()),
            ),
        };
        let values = node.values.iter().filter_map(|&value| step.follow(value)).collect();
        let role = Role::Element {
            container: (node.id, node.target.clone()),
            index,
            len: node.values[0].element_count(),
            is_fixed: node.is_array(),
        };
        let target = node.target.then(step, format_args!("[{suffix}]"));
        Node {
            id: node.id.with(index),
            depth: node.depth + 1,
            label,
            tooltip: None,
            target,
            values,
            role,
            is_filtered: false,
            ..node.clone()
        }
    }
}
