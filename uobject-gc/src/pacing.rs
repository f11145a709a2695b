//! When to collect, and how much in each frame.

use crate::budget::Allowance;
use std::time::Duration;
use uobject_core::views::Heap;
use uobject_core::{Runtime, UClass};

/// The collector's settings, in `[/Script/CoreUObject.GcSettings]` of the `Engine` config.
///
/// The collector reads the default object at each step, so a program may also write that.
#[derive(UClass, Clone, Debug)]
#[uclass(module = "CoreUObject", config = "Engine", abstract)]
#[non_exhaustive]
pub struct GcSettings {
    /// How long `gc_tick` may take.
    #[uproperty(config, edit_defaults_only, default = Duration::from_millis(1))]
    pub step_time: Duration,
    /// `gc_tick` starts a cycle once the objects created since the last one are this share of its survivors.
    #[uproperty(config, edit_defaults_only, default = 0.5, clamp = 0.0..)]
    pub growth: f32,
    /// It starts none for fewer new objects than this.
    #[uproperty(config, edit_defaults_only, default = 1000)]
    pub min_allocations: u32,
    /// It also starts one this many ticks after the last, to find what has died without new objects. 0 for never.
    #[uproperty(config, edit_defaults_only, default = 3600)]
    pub max_idle_ticks: u32,
    /// While a program allocates in every frame, each tick does at least this much work for each
    /// new object, even past `step_time`, so that the collector cannot fall behind for good.
    #[uproperty(config, edit_defaults_only, default = 6)]
    pub work_per_allocation: u32,
    /// The threads that mark. 0 for all of rayon's. Without the feature `parallel`, one does.
    #[uproperty(config, edit_defaults_only, default = 1)]
    pub threads: u32,
    /// Makes every step and tick a full collection, so that a missing root shows at once.
    #[uproperty(config, edit_defaults_only)]
    pub stress: bool,
}

impl GcSettings {
    pub(crate) fn of(rt: &Runtime) -> &Self {
        &rt[rt.default_object::<Self>()]
    }
}

/// The counts are those of objects ever created.
#[derive(Default)]
pub(crate) struct Pacing {
    at_cycle_start: u64,
    at_last_tick: u64,
    in_last_frame: u64,
    survivors: usize,
    idle_ticks: u32,
}

impl Pacing {
    pub(crate) fn cycle_started(&mut self, rt: &Runtime) {
        (self.at_cycle_start, self.idle_ticks) = (Heap(rt).allocations(), 0);
    }

    /// Objects created during the cycle were not examined, so they count as new, not as survivors.
    pub(crate) fn cycle_ended(&mut self, rt: &Runtime, survived: usize) {
        self.survivors =
            survived.saturating_sub((Heap(rt).allocations() - self.at_cycle_start) as usize);
    }

    pub(crate) fn is_due(&self, rt: &Runtime) -> bool {
        let settings = GcSettings::of(rt);
        let threshold = (self.survivors as f64 * f64::from(settings.growth))
            .max(settings.min_allocations.into());
        (Heap(rt).allocations() - self.at_cycle_start) as f64 >= threshold
            || settings.max_idle_ticks > 0 && self.idle_ticks >= settings.max_idle_ticks
    }

    pub(crate) fn tick(&mut self, rt: &Runtime) -> Allowance {
        let settings = GcSettings::of(rt);
        let in_this_frame = Heap(rt).allocations()
            - std::mem::replace(&mut self.at_last_tick, Heap(rt).allocations());
        // The lesser of two frames, so that loading a level in one does not stall the next.
        let rate = in_this_frame.min(std::mem::replace(&mut self.in_last_frame, in_this_frame));
        self.idle_ticks = self.idle_ticks.saturating_add(1);
        Allowance {
            time: Some(settings.step_time),
            least_work: (rate as usize).saturating_mul(settings.work_per_allocation as usize),
            ..Allowance::UNLIMITED
        }
    }
}
