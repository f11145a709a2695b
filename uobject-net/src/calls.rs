//! Decides where a remote call runs, and hands it to the server or client of its world.

use crate::codec::ValueWriter;
use crate::link::LARGEST_CALL;
use crate::players::Controller;
use crate::{NetSettings, RuntimePlayers};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use uobject_core::extension::{CallRouter, ObjectView, Plugin};
use uobject_core::reflect::OwnedValue;
use uobject_core::support::Printable;
use uobject_core::{Function, FunctionFlags, Name, Obj, Result, Runtime, bail};
use uobject_world::{Actor, Role, World};

pub(crate) struct Call {
    pub(crate) object: Obj,
    pub(crate) function: Name,
    pub(crate) arguments: Vec<OwnedValue>,
    /// Who owned the actor at the time.
    pub(crate) owner: Option<Obj<Controller>>,
}

#[derive(Default)]
pub(crate) struct Mail {
    pub(crate) calls: Vec<Call>,
    /// A server's controllers that have a connection.
    pub(crate) controllers: Vec<Obj<Controller>>,
}

/// Shared with the runtime, which lets go of it when the server or client is dropped.
#[derive(Default)]
pub(crate) struct Mailbox(Arc<Mutex<Mail>>);

impl Mailbox {
    pub(crate) fn open(&self) -> MutexGuard<'_, Mail> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Endpoint {
    world: Obj<World>,
    is_server: bool,
    mail: Weak<Mutex<Mail>>,
}

#[derive(Default)]
struct Endpoints(Vec<Endpoint>);

impl Plugin for Endpoints {
    fn install(rt: &mut Runtime) {
        rt.set_call_router(Router);
    }
}

struct Router;

impl CallRouter for Router {
    fn route(
        &self,
        rt: &Runtime,
        object: Obj,
        function: &Function,
        arguments: Vec<OwnedValue>,
    ) -> Result<bool> {
        route(rt, object, function, arguments)
    }
}

/// Makes the caller the one server or client of a world.
pub(crate) fn attach(rt: &mut Runtime, world: Obj<World>, is_server: bool) -> Result<Mailbox> {
    if rt.try_get(world)?.levels().is_empty() {
        bail!(
            InvalidOperation,
            "the world is not open: make it with `create_world` or `load_world`"
        );
    }
    let Endpoints(all) = rt.plugin_mut();
    if all.iter().any(|known| known.world == world && known.mail.strong_count() > 0) {
        bail!(InvalidOperation, "the world has a server or client already: drop that first");
    }
    all.retain(|known| known.mail.strong_count() > 0);
    let mailbox = Mailbox::default();
    all.push(Endpoint { world, is_server, mail: Arc::downgrade(&mailbox.0) });
    Ok(mailbox)
}

/// The object itself, or the actor that it is inside.
pub(crate) fn actor_of(rt: &Runtime, object: Obj) -> Option<Obj<Actor>> {
    rt.try_view(object).ok()?.and_outers().find_map(ObjectView::cast)
}

fn route(
    rt: &Runtime,
    object: Obj,
    function: &Function,
    arguments: Vec<OwnedValue>,
) -> Result<bool> {
    let (Some(actor), Some(Endpoints(all))) = (actor_of(rt, object), rt.plugin()) else {
        return Ok(true);
    };
    let mut own = all.iter().filter(|endpoint| Some(endpoint.world) == rt[actor].world());
    let endpoint =
        own.find_map(|endpoint| Some((endpoint.is_server, Mailbox(endpoint.mail.upgrade()?))));
    let (flags, role, owner) = (function.flags(), rt[actor].role(), rt.owning_controller(actor));
    let is_for_server = flags.contains(FunctionFlags::SERVER);
    let is_predicted = flags.contains(FunctionFlags::PREDICTED);
    if is_predicted && rt.cast::<crate::Pawn>(actor).is_none() {
        bail!(
            WrongClass,
            "`{}` is `predicted`, which only a function of a pawn or of its parts can be",
            function.name()
        );
    }
    let (is_sent, runs_here) = match &endpoint {
        _ if role != Role::Authority => {
            let is_sent = is_for_server && role == Role::AutonomousProxy;
            (is_sent, !is_for_server || is_sent && is_predicted)
        }
        Some((true, _)) if flags.contains(FunctionFlags::MULTICAST) => (true, true),
        Some((true, mailbox))
            if !is_for_server
                && owner.is_some_and(|owner| mailbox.open().controllers.contains(&owner)) =>
        {
            (true, false)
        }
        _ => (false, true),
    };
    if let Some((is_server, mailbox)) = endpoint.filter(|_| is_sent) {
        require_fitting(rt, function, &arguments, is_server)
            .map_err(|error| rt.blame(object, error))?;
        mailbox.open().calls.push(Call {
            object,
            function: function.name().clone(),
            arguments,
            owner,
        });
    }
    Ok(runs_here)
}

fn require_fitting(
    rt: &Runtime,
    function: &Function,
    arguments: &[OwnedValue],
    is_server: bool,
) -> Result<()> {
    // No id is longer.
    let size =
        1 + ValueWriter { rt, id_of: &mut |_| Some(u64::MAX) }.call(u64::MAX, 0, arguments).len();
    let (most, limit) = match is_server {
        true => (LARGEST_CALL, "the most"),
        false => (rt[rt.default_object::<NetSettings>()].max_call_size as usize, "`max_call_size`"),
    };
    if size > most {
        bail!(
            LimitExceeded,
            "a call of `{}` takes {size} bytes, and {limit} is {most}",
            function.name()
        );
    }
    Ok(())
}

/// A mistake in the game's own code ends no connection.
pub(crate) fn log_failure<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| uobject_core::warn!("{}", Printable(&error.to_string()))).ok()
}
