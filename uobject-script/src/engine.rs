//! Sets up Rhai for one Blueprint, with no way out to files, the network or the process.

use crate::convert::Handle;
use crate::frame::{self, Code};
use crate::syntax::{Blueprint, body_name};
use crate::{ScriptSettings, access, builtins, vectors};
use rhai::packages::{Package, StandardPackage};
use rhai::{ASTNode, Dynamic, Engine, EvalAltResult, Module, Shared, Stmt};
use std::path::Path;
use std::sync::LazyLock;
use uobject_core::support::Printable;
use uobject_core::{Error, Result, Runtime, error};

const MOST_VARIABLES: usize = 256;
const DEEPEST_EXPRESSION: usize = 48;

/// What all Blueprints share.
static MODULES: LazyLock<[Shared<Module>; 2]> = LazyLock::new(|| {
    let mut own = Module::new();
    builtins::register(&mut own);
    crate::gameplay::register(&mut own);
    crate::content::register(&mut own);
    vectors::register(&mut own);
    let refusal = || {
        Err::<(), Box<EvalAltResult>>(
            "a script cannot sleep: set a timer, or `wait` in a `sequence`".into(),
        )
    };
    own.set_native_fn("sleep", move |_: rhai::INT| refusal());
    own.set_native_fn("sleep", move |_: rhai::FLOAT| refusal());
    own.build_index();
    [StandardPackage::new().as_shared_module(), own.into()]
});

fn sandbox(settings: &ScriptSettings) -> Engine {
    // A raw engine has nothing that could load a module.
    let mut engine = Engine::new_raw();
    MODULES.iter().for_each(|module| _ = engine.register_global_module(module.clone()));
    ["eval", "import", "curry"].into_iter().for_each(|symbol| _ = engine.disable_symbol(symbol));
    engine
        .set_strict_variables(true)
        .set_fail_on_invalid_map_property(true)
        .set_max_call_levels(settings.max_call_depth as usize)
        .set_max_expr_depths(DEEPEST_EXPRESSION, DEEPEST_EXPRESSION)
        .set_max_variables(MOST_VARIABLES)
        .set_max_array_size(settings.max_elements.max(1) as usize)
        .set_max_map_size(settings.max_elements.max(1) as usize)
        .set_max_string_size(settings.max_text.max(1) as usize)
        .on_progress(|_| frame::spend(1).map(Dynamic::from))
        .on_print(|text| tracing::info!("{}", Printable(text)))
        .on_debug(|text, _, _| tracing::debug!("{}", Printable(text)))
        .register_type_with_name::<Handle>("Obj")
        .register_type_with_name::<glam::Vec3>("Vec3")
        .register_type_with_name::<access::DelegateRef>("Delegate")
        .register_type_with_name::<Error>("Error");
    crate::growth::guard(&mut engine, settings);
    crate::memory::watch(&mut engine);
    engine
}

pub(crate) fn compile(
    rt: &Runtime,
    class: &str,
    file: &Path,
    blueprint: &Blueprint,
) -> Result<Code> {
    let (settings, mut names) = (ScriptSettings::of(rt), foldhash::HashSet::default());
    let (mut engine, stack) = (sandbox(settings), frame::stack_for(settings));
    // Each name that the file uses leads to reflection, so no class needs a binding.
    for member in blueprint.functions.iter().flat_map(|function| &function.members) {
        match (names.insert((&member.name, member.is_call)), member.is_call) {
            (false, _) => {}
            (true, true) => access::register_method(&mut engine, &member.name, class),
            (true, false) => access::register_property(&mut engine, &member.name),
        }
    }
    let ast =
        crate::stack::with_stack(stack, || engine.compile(blueprint.code())).map_err(|error| {
            let message = error.0.to_string().replace(&body_name(""), "");
            error.1.line().into_iter().fold(error!(Syntax, "{message}"), Error::at_line)
        })?;
    let mut captured = None;
    ast.walk(&mut |path| {
        if let Some(ASTNode::Stmt(Stmt::Share(variables))) = path.last() {
            captured = variables.first().map(|(variable, _)| variable.clone());
        }
        captured.is_none()
    });
    // What a closure holds is past the limits on values, and a long chain of them would overflow the stack.
    if let Some(variable) = captured {
        let error =
            error!(Syntax, "a closure cannot capture `{}`: write a `for` loop", variable.name);
        return Err(variable.pos.line().into_iter().fold(error, Error::at_line));
    }
    let public = blueprint.functions.iter().filter(|function| !function.is_private);
    let bodies =
        public.map(|function| (body_name(&function.head.name), function.head.line)).collect();
    Ok(Code { engine, ast, file: file.into(), bodies, stack })
}
