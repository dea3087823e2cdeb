//! The last step of a search, which gives whatever will be stored the further check.
//!
//! That check is dear, so most configurations never get it. But a stored finalist may become an
//! answer just as the winner does.
//!
//! While exploring, only the first to agree with the default gets it, and any that leads by a fifth. Once
//! one has failed it, every finalist gets it.

use super::{Contest, Move};
use crate::sampling::{Action, Checked};
use crate::{Depth, Done, Failure};

impl Contest {
    /// The position of the next attempt to check further, once the race has ended. The winner's check is
    /// made whatever is left of the budget.
    pub(super) fn next_to_vet(&self) -> Option<usize> {
        if self.start.brief.checks != Some(Depth::Further) || self.distrusts_standard() {
            return None;
        }
        let winner = self.leader()?;
        let is_unvetted =
            |&position: &usize| self.field.attempts[position].checked != Checked::Fully;
        if is_unvetted(&winner) {
            return Some(winner);
        }
        if self.budget.left().is_zero() {
            return None;
        }
        self.positions_to_store(winner, Checked::Partly).into_iter().find(is_unvetted)
    }

    pub(super) fn vet(&mut self, position: usize) -> Move {
        let attempt = &self.field.attempts[position];
        self.history.begin(&attempt.configuration);
        let action = if attempt.is_built { Action::Check(Depth::Further) } else { Action::Build };
        Move::Vet(position, action)
    }

    pub(super) fn record_vetting(
        &mut self,
        position: usize,
        action: Action,
        done: Done,
    ) -> Result<(), Failure> {
        let is_winner = self.leader() == Some(position);
        let result = self.meter.record(action, &mut self.field.attempts[position], done);
        match &result {
            Ok(_) => self.history.end(&self.field.attempts[position]),
            Err(failure) if is_winner => self.fail_finalist(position, failure.clone()),
            // The winner has beaten it, so the race stands.
            Err(failure) => self.withdraw(position, failure.clone()),
        }
        result.map(drop)
    }
}
