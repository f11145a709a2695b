//! The errors that a newcomer meets name their cause.

use crate::support::*;

#[derive(UClass)]
struct Pouch {
    #[cfg(feature = "smallvec")]
    #[uproperty]
    coins: smallvec::SmallVec<[Obj<Weapon>; 2]>,
    #[uproperty]
    best: Option<Obj<Weapon>>,
}

#[test]
fn missing_content_is_not_blamed_on_memory_or_the_linker() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let (pouch, sword) = (
        asset::<Pouch>(&mut rt, "/Game/Pouch", "Pouch"),
        asset::<Weapon>(&mut rt, "/Game/Sword", "Sword"),
    );
    rt[pouch].best = Some(sword);
    for package in ["/Game/Pouch", "/Game/Sword"] {
        save(&mut rt, package);
    }
    content.remove("Sword");

    let mut rt = mounted(&content);
    assert_mentions(
        rt.load_package("/Game/Pouch")?.report,
        &["`best`", "`/Game/Sword.Sword` is missing", "deleted"],
    );
    assert_fails(rt.find_class("/Game/Imp.Imp_C"), ErrorKind::UnknownClass, &["deleted", "mod"]);
    assert_fails(
        rt.find_class("/Script/Dragons.Wyvern"),
        ErrorKind::UnknownClass,
        &["this program does not have it"],
    );
    assert_fails(
        rt.load_object::<Pouch>("/Game/Pouch"),
        ErrorKind::WrongClass,
        &["did you mean `/Game/Pouch.Pouch`"],
    );
    assert_fails(rt.resume_world(), ErrorKind::NotFound, &["call `load_game` first"]);

    let any = rt.class::<Object>();
    assert_eq!(rt.list_assets("/", any)?.len(), 1);
    assert_fails(
        rt.list_assets("Game", any),
        ErrorKind::InvalidName,
        &["`Game` is not the name of a content folder"],
    );
    assert_fails(
        rt.mount("/", MemoryFolder::new()),
        ErrorKind::InvalidName,
        &["`/` cannot be a mount point"],
    );
    Ok(())
}

#[cfg(feature = "smallvec")]
#[test]
fn a_small_vec_of_handles_is_a_property() -> Result<()> {
    let mut rt = runtime();
    let (pouch, coin) =
        (asset::<Pouch>(&mut rt, "/Game/Pouch", "Pouch"), rt.new_object::<Weapon>()?);
    rt[pouch].coins.push(coin);
    rt.collect_garbage()?;
    assert!(rt.is_valid(coin));
    Ok(())
}
