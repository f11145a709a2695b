//! Decides where a remote call runs, and hands it to the server or client of its world.

use crate::RuntimePlayers;
use crate::players::Controller;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use uobject_core::internal::{Printable, WriteCursor};
use uobject_core::reflect::OwnedValue;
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
    cursor: Option<WriteCursor>,
}

#[derive(Default)]
struct Endpoints(Vec<Endpoint>);

/// Makes the caller the one server or client of a world. A server gets a cursor.
pub(crate) fn attach(
    rt: &mut Runtime,
    world: Obj<World>,
    is_server: bool,
) -> Result<(Mailbox, Option<WriteCursor>)> {
    if rt.try_get(world)?.levels().is_empty() {
        bail!(
            InvalidOperation,
            "the world is not open: make it with `create_world` or `load_world`"
        );
    }
    let Endpoints(all) = rt.extensions.get_mut();
    if all.iter().any(|known| known.world == world && known.mail.strong_count() > 0) {
        bail!(InvalidOperation, "the world has a server or client already: drop that first");
    }
    // A cursor lasts as long as the runtime, so one that is free is used again.
    let free =
        all.iter().position(|known| known.mail.strong_count() == 0 && known.is_server == is_server);
    let cursor = free
        .and_then(|free| all.swap_remove(free).cursor)
        .or_else(|| is_server.then(|| rt.table.new_write_cursor()));
    let mailbox = Mailbox::default();
    rt.extensions.get_mut::<Endpoints>().0.push(Endpoint {
        world,
        is_server,
        mail: Arc::downgrade(&mailbox.0),
        cursor,
    });
    rt.services.route_call = Some(route);
    Ok((mailbox, cursor))
}

/// The object itself, or the actor that it is inside.
pub(crate) fn actor_of(rt: &Runtime, object: Obj) -> Option<Obj<Actor>> {
    rt.cast(object).or_else(|| {
        rt.table.outers(object.slot()).find_map(|outer| rt.cast(rt.table.handle(outer)))
    })
}

fn route(rt: &Runtime, object: Obj, function: &Function, arguments: Vec<OwnedValue>) -> bool {
    let (Some(actor), Some(Endpoints(all))) = (actor_of(rt, object), rt.extensions.get()) else {
        return true;
    };
    let mut own = all.iter().filter(|endpoint| Some(endpoint.world) == rt[actor].world());
    let endpoint =
        own.find_map(|endpoint| Some((endpoint.is_server, Mailbox(endpoint.mail.upgrade()?))));
    let (flags, role, owner) = (function.flags(), rt[actor].role(), rt.owning_controller(actor));
    let is_for_server = flags.contains(FunctionFlags::SERVER);
    let (is_sent, runs_here) = match &endpoint {
        _ if role != Role::Authority => {
            (is_for_server && role == Role::AutonomousProxy, !is_for_server)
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
    if let Some((_, mailbox)) = endpoint.filter(|_| is_sent) {
        mailbox.open().calls.push(Call {
            object,
            function: function.name().clone(),
            arguments,
            owner,
        });
    }
    runs_here
}

/// A mistake in the game's own code ends no connection.
pub(crate) fn log_failure<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| tracing::warn!("{}", Printable(&error.to_string()))).ok()
}
