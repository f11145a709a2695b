//! The time to lay out and tessellate a frame of the editor, with many objects or a long array.

use crate::measure::{Bench, Target, Unit, time};
use uobject::editor::{Editor, egui};
use uobject::prelude::*;

/// A frame at 60 Hz, in milliseconds.
const FRAME: f64 = 1000.0 / 60.0;

#[derive(UClass)]
struct Flock {
    #[uproperty(edit_anywhere)]
    points: Vec<Vec3>,
}

fn frames(
    bench: &Bench,
    workload: &str,
    (objects, elements): (usize, usize),
    events: impl Fn(usize) -> Vec<egui::Event>,
) {
    if !bench.wants(&[workload]) {
        return;
    }
    let mut rt = Runtime::new().unwrap();
    let package = rt.create_package("/Game/Sky").unwrap();
    let flocks: Vec<Obj<Flock>> =
        (0..objects).map(|_| rt.object().outer(package).build().unwrap()).collect();
    let (mut editor, context, shown) =
        (Editor::new(), egui::Context::default(), flocks[objects / 2]);
    editor.select([shown]);
    let mut count = 0;
    let mut frame = || {
        // A short list starts open, and stays so.
        rt[shown].points.resize(if count < 2 { 1 } else { elements }, Vec3::ONE);
        let screen_rect =
            Some(egui::Rect::from_min_size(egui::Pos2::ZERO, egui::vec2(1360.0, 860.0)));
        let input = egui::RawInput { screen_rect, events: events(count), ..Default::default() };
        count += 1;
        let (seconds, meshes) = time(|| {
            let mut output = context.run_ui(input, |ui| editor.ui(ui, &mut rt));
            output.textures_delta.clear();
            context.tessellate(output.shapes, 1.0)
        });
        assert!(!meshes.is_empty());
        seconds
    };
    (0..4).for_each(|_| _ = frame());
    bench.compare(
        workload,
        Unit::Milliseconds,
        Target::Limit(1.0, FRAME),
        &mut [("uobject", &mut frame)],
    );
}

#[derive(UClass)]
struct Guard {
    #[uclass(base)]
    actor: Actor,
    #[uproperty(edit_anywhere, default = 1.5, meta(editor_shape = "radius"))]
    sight: f32,
}

/// All actors are in view, and the camera turns.
fn viewport(bench: &Bench) {
    let (mut rt, count) = (Runtime::new().unwrap(), 10_000 * bench.scale);
    let (world, side) = (rt.create_world("/Game/Field").unwrap(), count.isqrt());
    let points = (0..count).map(|it| Vec3::new((it % side) as f32, (it / side) as f32, 0.0) * 1.2);
    let guards: Vec<_> =
        points.clone().map(|at| rt.spawn_actor::<Guard>(world).at(at).spawn().unwrap()).collect();
    let (mut editor, context, mut frames) = (Editor::new(), egui::Context::default(), 0);
    editor.select([guards[count / 2]]);
    let mut frame = || {
        let pos = egui::pos2(600.0 + (frames % 8) as f32 * 4.0, 300.0);
        let press = egui::Event::PointerButton {
            pos,
            button: egui::PointerButton::Secondary,
            pressed: true,
            modifiers: Default::default(),
        };
        let events = [egui::Event::PointerMoved(pos)]
            .into_iter()
            .chain((frames == 2).then_some(press))
            .collect();
        let screen_rect =
            Some(egui::Rect::from_min_size(egui::Pos2::ZERO, egui::vec2(1920.0, 1080.0)));
        frames += 1;
        let (seconds, _meshes) = time(|| {
            let mut output = context
                .run_ui(egui::RawInput { screen_rect, events, ..Default::default() }, |ui| {
                    editor.ui(ui, &mut rt)
                });
            output.textures_delta.clear();
            context.tessellate(output.shapes, 1.0)
        });
        let camera = editor.camera();
        assert!(
            frames < 3
                || points
                    .clone()
                    .all(|it| camera.project(it).is_some_and(|it| camera.rect().contains(it)))
        );
        seconds
    };
    (0..4).for_each(|_| _ = frame());
    bench.compare(
        "frame_viewport",
        Unit::Milliseconds,
        Target::Limit(1.0, 16.0),
        &mut [("uobject", &mut frame)],
    );
}

pub fn run(bench: &Bench) {
    if bench.wants(&["frame_viewport"]) {
        viewport(bench);
    }
    let scroll_at = |x: f32| {
        move |_| {
            let (unit, phase) = (egui::MouseWheelUnit::Point, egui::TouchPhase::Move);
            let wheel = egui::Event::MouseWheel {
                unit,
                delta: egui::vec2(0.0, -5000.0),
                phase,
                modifiers: Default::default(),
            };
            vec![egui::Event::PointerMoved(egui::pos2(x, 400.0)), wheel]
        }
    };
    frames(bench, "frame_objects", (100_000 * bench.scale, 1), scroll_at(150.0));
    frames(bench, "frame_array", (1, 100_000 * bench.scale), scroll_at(500.0));
}
