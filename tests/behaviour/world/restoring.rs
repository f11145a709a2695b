//! What a restore and the opening of a world refuse and report.

use crate::world::support::*;

#[test]
fn a_value_without_a_place_is_told_however_its_level_is_loaded() -> Result<()> {
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let world = rt.create_world("/Game/Keep")?;
    let placed = tower(&mut rt, world, "Placed");
    rt[placed].floors = 2;
    save_as(&mut rt, "/Game/Keep", Encoding::Text);
    let (saved, _) = rt.save_game_to_bytes(&SaveHeader::new("Slot"), SaveOptions::new())?;
    let text = String::from_utf8(content.get("Keep").unwrap().to_vec()).unwrap();
    content.insert("Keep", text.replace("\"floors\"", "\"storeys\"").into_bytes());

    let warnings = warnings_during(|| _ = mounted(&content).load_world("/Game/Keep").unwrap());
    assert_mentions(warnings.concat(), &["storeys"]);
    let report = mounted(&content).load_game_from_bytes(&saved, LoadOptions::new())?;
    assert_mentions(&report.unplaced[0], &["storeys"]);
    let strict = mounted(&content).load_game_from_bytes(&saved, LoadOptions::new().strict());
    assert_mentions(strict.unwrap_err(), &["storeys"]);
    Ok(())
}
