//! What a client sends. None of it is trusted.

use super::replicas::Replicas;
use super::view::View;
use crate::calls::log_failure;
use crate::codec::{Target, ValueReader, has_stable_path};
use crate::layout::{Layouts, mismatch};
use crate::link::{LARGEST_PACKET, PER_PACKET, Window};
use crate::protocol::VERSION;
use crate::wire::{Reader, malformed};
use crate::{NetSettings, RuntimePlayers};
use uobject_core::{Error, FunctionFlags, Result, Runtime, bail, error};

/// The seconds of traffic that may arrive at once, such as after a hitch.
const BURST: f64 = 2.0;

/// How much a client has sent, less what it was allowed.
#[derive(Default)]
pub(super) struct Meter {
    bytes: f64,
    calls: f64,
    pub(super) window: Window,
}

impl Meter {
    /// A long tick allows for all that came in during it.
    pub(super) fn drain(&mut self, settings: &NetSettings, delta: f64) -> Result<()> {
        self.bytes = (self.bytes - f64::from(settings.max_incoming_bytes) * delta).max(0.0);
        self.calls = self.calls.max(0.0) - f64::from(settings.max_incoming_calls) * delta;
        self.require_within(settings, BURST)
    }

    pub(super) fn packet(&mut self, settings: &NetSettings, size: usize) -> Result<()> {
        self.bytes += (size + PER_PACKET) as f64;
        if size > LARGEST_PACKET {
            bail!(LimitExceeded, "a packet of {size} bytes, where {LARGEST_PACKET} is the most");
        }
        // How long the tick is, is not known yet.
        self.require_within(settings, BURST + settings.timeout.as_secs_f64())
    }

    fn require_within(&self, settings: &NetSettings, seconds: f64) -> Result<()> {
        if self.bytes > f64::from(settings.max_incoming_bytes) * seconds {
            bail!(
                LimitExceeded,
                "a flood of more than {} bytes in a second",
                settings.max_incoming_bytes
            );
        }
        Ok(())
    }

    pub(super) fn call(&mut self, settings: &NetSettings, size: usize) -> Result<()> {
        self.calls += 1.0;
        if size > settings.max_call_size as usize {
            bail!(
                LimitExceeded,
                "a call of {size} bytes, where {} is the most",
                settings.max_call_size
            );
        }
        if self.calls > f64::from(settings.max_incoming_calls) * BURST {
            bail!(
                LimitExceeded,
                "a flood of more than {} calls in a second",
                settings.max_incoming_calls
            );
        }
        Ok(())
    }
}

/// Compares the classes that both sides have.
pub(super) fn hello(rt: &Runtime, layouts: &mut Layouts, mut input: Reader<'_>) -> Result<()> {
    let version: u32 = input.number()?;
    if version != VERSION {
        bail!(
            Unsupported,
            "the client speaks version {version} of the protocol, and the server {VERSION}"
        );
    }
    let mut theirs = foldhash::HashMap::default();
    while !input.is_empty() {
        theirs.insert(u64::from_le_bytes(input.array()?), u64::from_le_bytes(input.array()?));
    }
    let differing = layouts
        .all(rt)?
        .into_iter()
        .filter(|(path, own, _)| theirs.get(path).is_some_and(|theirs| theirs != own));
    // Subclasses differ too, but the cause is in the base.
    differing
        .map(|(.., class)| &rt[class])
        .min_by_key(|class| class.chain().len())
        .map_or(Ok(()), |class| Err(mismatch(class)))
}

/// A call on what has died or changed hands is dropped, since an honest client can be that late.
pub(super) fn call(
    rt: &mut Runtime,
    replicas: &Replicas,
    view: &View,
    mut input: Reader<'_>,
    move_number: Option<u32>,
) -> Result<()> {
    let (id, position, bytes) = (input.number()?, input.number::<usize>()?, input.blob()?);
    input.finish()?;
    let known = |id| replicas.find(replicas.ids.object(id)?).filter(|&(index, _)| view.has(index));
    let Some((index, part)) = known(id).filter(|(_, part)| rt.is_valid(part.object)) else {
        return Ok(());
    };
    let function = part
        .layout
        .functions
        .get(position)
        .ok_or_else(|| malformed("there is no such function"))?;
    let refuse =
        |why: &str| -> Error { error!(InvalidOperation, "a call of `{}` {why}", function.name) };
    if !function.flags.contains(FunctionFlags::SERVER)
        || function.flags.contains(FunctionFlags::PREDICTED) != move_number.is_some()
    {
        return Err(refuse("is not for a client to make"));
    }
    if replicas.get(index).and_then(|replica| rt.owning_controller(replica.actor))
        != Some(view.controller)
    {
        return Ok(());
    }
    if let Some((number, pawn)) =
        move_number.zip(replicas.get(index).and_then(|it| rt.cast::<crate::Pawn>(it.actor)))
    {
        rt[pawn].last_move = number;
    }

    // A client can name only what it has been shown, and assets that are loaded.
    let world = replicas.get(index).and_then(|it| rt.get(it.actor)?.world());
    let mut resolve = |rt: &mut Runtime, target: Target<'_>| match target {
        Target::Id(id) => known(id).map(|(_, part)| part.object),
        Target::Path(path) => uobject_world::support::find_shared(rt, world, path)
            .filter(|&object| has_stable_path(rt, object)),
    };
    let arguments = ValueReader::new(rt, &mut resolve).arguments(bytes, &function.parameters);
    let Some(arguments) = arguments
        .map_err(|error| error.while_doing(format_args!("a call of `{}`", function.name)))?
    else {
        return Ok(());
    };
    if let Some(check) = &function.validation
        && log_failure(rt.call_by_name(part.object, check, &arguments)) != Some(true.into())
    {
        return Err(refuse("failed its validation"));
    }
    log_failure(
        rt.try_view_mut(part.object).and_then(|it| it.call_here(&function.name, &arguments)),
    );
    Ok(())
}
