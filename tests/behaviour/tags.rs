//! Gameplay tags. Their declarations belong to the process, so each test has its own.

use crate::support::*;

gameplay_tags! {
    HARM = "Harm";
    FIRE = "Harm.Fire";
    EMBER = "Harm.Fire.Ember";
    FIREWORK = "Harm.Firework";
}

#[derive(UClass)]
pub struct Hazard {
    #[uproperty(edit_anywhere)]
    pub kind: GameplayTag,
    #[uproperty]
    traits: GameplayTags,
    #[uproperty]
    spares: TagQuery,
}

#[test]
fn a_tag_matches_those_above_it() -> Result<()> {
    assert_eq!(
        [HARM, FIRE, EMBER, FIREWORK].map(|it| it.matches(&FIRE)),
        [false, true, true, false]
    );
    assert_eq!(
        (GameplayTag::new("harm.fire")?.to_string(), EMBER.parent()),
        ("Harm.Fire".into(), Some(FIRE))
    );
    let query =
        TagQuery::And(vec![TagQuery::HasAll([HARM].into()), TagQuery::HasNone([FIRE].into())]);
    let all: [GameplayTags; 4] =
        [[].into(), [EMBER].into(), [FIREWORK].into(), [FIREWORK, FIRE].into()];
    assert_eq!(all.map(|it| query.matches(&it)), [false, false, true, false]);
    Ok(())
}

#[test]
fn a_misspelt_tag_is_an_error() -> Result<()> {
    assert_fails(GameplayTag::new("Harm.Fier"), ErrorKind::NotFound, &["Harm.Fier", "`Harm.Fire`"]);
    assert_fails(GameplayTag::declare("Harm..Ice"), ErrorKind::InvalidName, &["Harm..Ice"]);
    let mut rt = runtime();
    let hazard = rt.object::<Hazard>().build()?;
    assert_mentions(
        rt.import_text(hazard, "traits", "(Harm.Fire, Harm.Fier)").unwrap_err(),
        &["`Harm.Fire`"],
    );
    rt.import_text(hazard, "kind", "Harm.Fire")?;
    assert_eq!(rt[hazard].kind, FIRE);
    Ok(())
}

#[test]
fn config_declares_tags_and_redirects_those_in_files() -> Result<()> {
    assert_fails(
        GameplayTag::redirect("Harm.Fire", "Heat"),
        ErrorKind::NameTaken,
        &["gameplay_tags!"],
    );
    let old = GameplayTag::declare("Curse.Old.Deep")?;
    let files = ENCODINGS.map(|encoding| {
        let content = MemoryFolder::new();
        let mut rt = mounted(&content);
        let hazard = asset::<Hazard>(&mut rt, "/Game/Traps", "Pit");
        let own = &mut rt[hazard];
        (own.kind, own.traits, own.spares) =
            (old.clone(), [old.clone(), FIRE].into(), TagQuery::HasAny([old.clone()].into()));
        save_as(&mut rt, "/Game/Traps", encoding);
        content
    });
    let config = "[/Script/GameplayTags.GameplayTagsSettings]
        +GameplayTagList=(Tag=\"Hex.New.Deep\",DevComment=\"\")
        +GameplayTagList=(Tag=\"Hex Bad\")
        +GameplayTagRedirects=(OldTagName=\"Curse.Old\",NewTagName=\"Hex.New\")";
    for content in files {
        let mut rt = Runtime::builder()
            .mount("/Game", &content)
            .config_text("GameplayTags", config)
            .build()?;
        let problems = rt.config_problems();
        assert_eq!(
            problems.iter().map(|it| it.line()).collect::<Vec<_>>(),
            [Some(3)],
            "{problems:?}"
        );
        let (pit, new) =
            (rt.load_object::<Hazard>("/Game/Traps.Pit")?, GameplayTag::new("Hex.New.Deep")?);
        assert_eq!((&rt[pit].kind, &rt[pit].traits), (&new, &[new.clone(), FIRE].into()));
        assert!(rt[pit].spares.matches(&rt[pit].traits));
    }
    Ok(())
}
