//! Runs a player's moves at once, and again on top of each state that the server sends.
//!
//! The server's pawn says which move it has run last. The client goes back to that state, and replays
//! the moves after it. Unless something has disturbed the pawn, it ends where it was.

use super::proxies::Proxies;
use crate::calls::{Mailbox, log_failure};
use crate::players::Pawn;
use crate::protocol::{NetId, up};
use crate::wire::Put;
use glam::Vec3;
use std::collections::VecDeque;
use uobject_core::{Name, Obj, Runtime, Value};
use uobject_world::support::{Drawn, set_drawn};
use uobject_world::{Role, Transform};

/// Every message repeats all moves that are not acknowledged, so one goes no more often than this.
const BETWEEN_MESSAGES: f64 = 0.03;
const LARGEST_MESSAGE: usize = 2000;
/// Older ones are given up, and the server's state stands.
const MOST_MOVES: usize = 1000;
/// The seconds in which a correction mostly fades from the drawn transform.
const FADING: f32 = 0.1;
/// A smaller difference is a rounding.
const TOLERANCE: f32 = 1e-3;

pub(super) struct Move {
    pub(super) object: Obj,
    pub(super) function: Name,
    pub(super) arguments: Vec<Value>,
    /// The call as it is sent.
    pub(super) bytes: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Prediction {
    pub(super) pawn: Option<(NetId, Obj<Pawn>)>,
    /// Those that the server has not run, and the number of the one before them.
    moves: VecDeque<Move>,
    acknowledged: u32,
    shift: Vec3,
    quiet: f64,
    pub(super) corrections: u64,
}

impl Prediction {
    fn drop_moves(&mut self, count: usize) {
        self.acknowledged += self.moves.drain(..count.min(self.moves.len())).count() as u32;
    }

    fn stop(&mut self, rt: &mut Runtime) {
        self.pawn
            .take()
            .and_then(|it| rt.get_mut(it.1))
            .into_iter()
            .for_each(|it| set_drawn(it, None));
        self.drop_moves(usize::MAX);
        self.shift = Vec3::ZERO;
    }

    /// Takes a move that has already run here.
    pub(super) fn add(&mut self, rt: &mut Runtime, pawn: (NetId, Obj<Pawn>), new: Move) {
        if self.pawn != Some(pawn) {
            self.stop(rt);
        }
        self.pawn = Some(pawn);
        self.drop_moves((self.moves.len() + 1).saturating_sub(MOST_MOVES));
        self.moves.push_back(new);
    }

    /// If the server has sent anything of the pawn, has all its values written again. Gives where it is predicted to be.
    pub(super) fn rewind(&mut self, rt: &Runtime, proxies: &mut Proxies) -> Option<Transform> {
        let (id, pawn) = self.pawn.filter(|it| rt.is_valid(it.1))?;
        proxies.renew_whole(id).then(|| rt[pawn].transform)
    }

    pub(super) fn replay(
        &mut self,
        rt: &mut Runtime,
        predicted: Transform,
        mailbox: &Mailbox,
        snap_distance: f32,
    ) {
        let Some((_, pawn)) = self
            .pawn
            .filter(|it| rt.get(it.1).is_some_and(|it| it.role() == Role::AutonomousProxy))
        else {
            return self.stop(rt);
        };
        self.drop_moves(rt[pawn].last_move.saturating_sub(self.acknowledged) as usize);
        rt[pawn].is_replaying = true;
        // The calls that they make were sent the first time.
        let calls = mailbox.open().calls.len();
        for Move { object, function, arguments, .. } in &self.moves {
            log_failure(rt.try_view_mut(*object).and_then(|it| it.call_here(function, arguments)));
        }
        mailbox.open().calls.truncate(calls);
        let Some(own) = rt.get_mut(pawn) else { return };
        own.is_replaying = false;
        let error = predicted.translation - own.transform.translation;
        self.corrections += u64::from(
            error.length() > TOLERANCE
                || !predicted.rotation.abs_diff_eq(own.transform.rotation, TOLERANCE),
        );
        self.shift =
            Some(self.shift + error).filter(|it| it.length() <= snap_distance).unwrap_or_default();
    }

    /// Fades the last corrections, and gives the message that is due.
    pub(super) fn advance(&mut self, rt: &mut Runtime, delta: f64) -> Option<Vec<u8>> {
        let Some((_, pawn)) =
            self.pawn.filter(|it| rt.is_valid(it.1) && rt[it.1].role() == Role::AutonomousProxy)
        else {
            self.stop(rt);
            return None;
        };
        self.shift = Some(self.shift * (-delta as f32 / FADING).exp())
            .filter(|it| it.length() > TOLERANCE)
            .unwrap_or_default();
        set_drawn(&mut rt[pawn], (self.shift != Vec3::ZERO).then_some(Drawn::Shifted(self.shift)));
        self.quiet += delta;
        if self.moves.is_empty() || self.quiet < BETWEEN_MESSAGES {
            return None;
        }
        self.quiet = 0.0;
        let mut message = vec![up::MOVES];
        message.number(self.acknowledged);
        for Move { bytes, .. } in &self.moves {
            if message.len() < LARGEST_MESSAGE {
                message.blob(bytes);
            }
        }
        Some(message)
    }
}
