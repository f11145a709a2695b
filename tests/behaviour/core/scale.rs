//! No walk over objects recurses.

use crate::gc::collection::chain;
use crate::support::*;

#[test]
fn a_chain_of_a_million_is_built_saved_loaded_collected_and_dropped() -> Result<()> {
    const LEN: usize = 1_000_000;
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let package = rt.create_package("/Game/Chain")?;
    let head = chain(&mut rt, package, LEN);
    rt.rename(head, "Head")?;
    rt.add_flags(head, ObjectFlags::STANDALONE)?;
    assert_eq!(rt.save_package(package)?.exports, LEN);
    drop(rt);

    let mut rt = mounted(&content);
    let head = rt.load_object::<Node>("/Game/Chain.Head")?;
    assert_eq!(rt.collect_garbage()?.destroyed, 0);
    assert!(
        std::iter::successors(Some(head), |&node| rt[node].next)
            .map(|node| rt[node].value)
            .eq((0..LEN as u64).rev())
    );
    rt.remove_flags(head, ObjectFlags::STANDALONE)?;
    assert_eq!(rt.collect_garbage()?.destroyed, LEN + 1);
    Ok(())
}

#[test]
fn so_is_a_deep_chain_of_outers() -> Result<()> {
    const DEPTH: usize = 50_000;
    let content = MemoryFolder::new();
    let mut rt = mounted(&content);
    let top = asset::<Node>(&mut rt, "/Game/Deep", "Top");
    (0..DEPTH).try_fold(top, |outer, _| {
        rt.object().outer(outer).build().inspect(|&inner| rt[outer].next = Some(inner))
    })?;
    rt.duplicate_object(top)?;
    assert_eq!(save(&mut rt, "/Game/Deep").exports, 2 * (DEPTH + 1));
    let mut rt = mounted(&content);
    let package = rt.load_package("/Game/Deep")?.package;
    rt.unload_package(package)?;
    assert_eq!(rt.collect_garbage()?.destroyed, 2 * (DEPTH + 1) + 1);
    Ok(())
}
