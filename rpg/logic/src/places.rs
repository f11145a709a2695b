//! What levels are built from.

use crate::Item;
use uobject::prelude::*;

#[derive(UClass)]
#[uclass(meta(editor_color = "#8A93A6"))]
pub struct Wall {
    #[uclass(base)]
    pub actor: Actor,
    #[uproperty(edit_anywhere, default = Vec3::ONE, meta(editor_shape = "box"))]
    pub size: Vec3,
}

impl Wall {
    fn blocks(&self, point: Vec3) -> bool {
        let inside = self.transform.rotation.inverse() * (point - self.transform.translation);
        inside
            .abs()
            .truncate()
            .cmplt((self.size * self.transform.scale).truncate() / 2.0 + 0.4)
            .all()
    }

    /// Where a step ends. One that a wall blocks goes along that wall.
    pub(crate) fn slide(rt: &Runtime, world: Obj<World>, from: Vec3, step: Vec3) -> Vec3 {
        let walls = rt.actors::<Wall>(world);
        let is_free =
            |point: &Vec3| walls.iter().all(|&it| !rt[it].blocks(*point) || rt[it].blocks(from));
        [step, step.with_y(0.0), step.with_x(0.0)]
            .map(|it| from + it)
            .into_iter()
            .find(is_free)
            .unwrap_or(from)
    }
}

#[derive(UClass)]
#[uclass(meta(editor_color = "#D9A441"))]
pub struct Chest {
    #[uclass(base)]
    pub actor: Actor,
    #[uproperty(edit_anywhere, save_game, replicated)]
    pub loot: Vec<RowRef<Item>>,
}

/// Takes the whole party to another map, where it appears at the actor with the tag `Arrival`.
#[derive(UClass)]
#[uclass(meta(editor_color = "#A66BE0"))]
pub struct Portal {
    #[uclass(base)]
    pub actor: Actor,
    #[uproperty(edit_anywhere)]
    pub leads_to: SoftObj<World>,
    /// The deed that can be done there, if any.
    #[uproperty(edit_anywhere)]
    pub deed: GameplayTag,
}

pub(crate) fn arrival(rt: &Runtime, world: Obj<World>) -> Vec3 {
    rt.actors_with_tag(world, "Arrival")
        .first()
        .map_or(Vec3::ZERO, |&it| rt[it].transform.translation)
}
