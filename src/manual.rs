//! The manual. Start with the [`tutorial`], or with [`from_unreal`] if you know Unreal.

/// A page's code runs as doctests if the features that it needs are on.
macro_rules! pages {
    ($($page:ident: $file:literal $(if $condition:meta)?,)*) => {$(
        #[cfg_attr(not(doctest), doc = crate::__private::manual_page!($file))]
        #[cfg_attr(all(doctest, $($condition)?), doc = include_str!(concat!("../", $file)))]
        pub mod $page {}
    )*};
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}

pages! {
    bevy: "docs/bevy.md" if any(),
    blueprints: "docs/blueprints.md" if feature = "script",
    classes: "docs/classes.md",
    command: "docs/command.md",
    comparison: "docs/comparison.md",
    config: "docs/config.md",
    construction: "docs/construction.md",
    editor: "docs/editor.md" if feature = "editor-widgets",
    extending: "docs/extending.md",
    format: "docs/format.md",
    from_unreal: "docs/from-unreal.md",
    functions: "docs/functions.md",
    gameplay: "docs/gameplay.md",
    gc: "docs/gc.md",
    limits: "docs/limits.md",
    packages: "docs/packages.md",
    performance: "docs/performance.md",
    platforms: "docs/platforms.md",
    renames: "docs/renames.md",
    replication: "docs/replication.md" if feature = "net",
    sample: "docs/sample.md",
    save_games: "docs/save-games.md",
    shipping: "docs/shipping.md" if feature = "archive",
    specifiers: "docs/specifiers.md",
    tables: "docs/tables.md" if feature = "csv",
    translations: "docs/translations.md" if feature = "translations",
    travel: "docs/travel.md",
    tutorial: "docs/tutorial.md" if feature = "editor",
    undo: "docs/undo.md" if feature = "editor",
    unreal: "docs/unreal.md" if feature = "unreal",
    worlds: "docs/worlds.md",
}
