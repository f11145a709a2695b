//! Tables and translations for scripts.

use crate::builtins::argument;
use crate::convert::to_script;
use crate::frame::with_runtime;
use rhai::{Dynamic, ImmutableString, Module};
use uobject_content::DataTable;
use uobject_core::{Name, Obj, Result, Runtime, Text, error};

fn row(rt: &Runtime, table: &Dynamic, name: &Dynamic) -> Result<Dynamic> {
    let (table, name) =
        (argument::<Option<Obj<DataTable>>>(rt, table)?, argument::<Name>(rt, name)?);
    let table =
        table.ok_or_else(|| error!(NotFound, "the reference to the row `{name}` has no table"))?;
    rt.try_get(table)?
        .find(&name)?
        .value()
        .map_or(Ok(Dynamic::UNIT), |it| to_script(rt, it, it.ty()))
}

pub(crate) fn register(module: &mut Module) {
    module.set_native_fn("table_row", |table: Dynamic, name: Dynamic| {
        with_runtime(|rt| row(rt, &table, &name))
    });
    module.set_native_fn("table_row", |reference: rhai::Map| {
        let [table, name] =
            ["data_table", "row_name"].map(|it| reference.get(it).unwrap_or(&Dynamic::UNIT));
        with_runtime(|rt| row(rt, table, name))
    });
    module.set_native_fn("row_names", |table: Dynamic| {
        with_runtime(|rt| {
            let table = argument::<Option<Obj<DataTable>>>(rt, &table)?
                .ok_or_else(|| error!(NotFound, "the table is `()`"))?;
            let table = rt.try_get(table)?;
            Ok(table.names().map(|it| Dynamic::from(it.to_string())).collect::<rhai::Array>())
        })
    });
    module.set_native_fn(
        "NSLOCTEXT",
        |namespace: ImmutableString, key: ImmutableString, source: ImmutableString| {
            Ok(crate::texts::to_script(&Text::new(namespace, key, source)))
        },
    );
    #[cfg(feature = "translations")]
    register_translations(module);
}

#[cfg(feature = "translations")]
fn register_translations(module: &mut Module) {
    use uobject_content::{Argument, RuntimeTranslations};

    module.set_native_fn("translate", |text: Dynamic| {
        with_runtime(|rt| Ok(rt.translate(&argument(rt, &text)?)))
    });
    module.set_native_fn("translate", |text: Dynamic, arguments: rhai::Map| {
        with_runtime(|rt| {
            let text = argument::<Text>(rt, &text)?;
            let convert = |value: &Dynamic| match (
                value.as_int(),
                value.as_float(),
                crate::texts::from_script(value),
            ) {
                (Ok(whole), ..) => Argument::from(whole),
                (_, Ok(number), _) => number.into(),
                (.., Some(text)) => text.into(),
                _ => value.to_string().into(),
            };
            arguments
                .iter()
                .fold(rt.format(&text), |format, (name, value)| format.with(name, convert(value)))
                .build()
        })
    });
}
