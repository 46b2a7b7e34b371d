//! Runs the rules on one write, and turns each loss into a finding.

use std::borrow::Cow;

use jiff::Timestamp;

use super::attribution::{Attribution, Blame};
use super::config::Policy;
use super::decision::{Decision, Judged};
use super::finding::Finding;
use super::hints::{self, Case};
use super::mode::{Action, Mode, Stage};
use super::offender::Offender;
use super::rules::{self, Loss, Rule, Update};
use super::write::{RELEASE_MANAGER, Write};
use crate::workload::Unreadable;
use crate::workload::markers;
use crate::workload::opt_out::OptOut;
use crate::workload::text::clip;

impl Policy {
    pub fn judge(
        &self,
        write: &Write,
        stage: Stage,
        mode: Mode,
        now: Timestamp,
    ) -> Result<Decision, Unreadable> {
        if write.is_never_judged() || (stage == Stage::Mutate && mode != Mode::Repair) {
            return Ok(Decision::default());
        }
        let update = Update::open(write, &self.markers, stage, now)?;
        let mut evaluation: Option<Evaluation> = None;
        let mut judged: Vec<Judged> = Vec::new();
        for rule in rules::ALL.iter().rev() {
            let undone = judged
                .iter()
                .filter(|it| it.finding.action == Action::Repaired && it.loss.repair_undoes_it());
            let undone: Vec<_> = undone.map(|it| it.loss.slot.clone()).collect();
            let losses = (rule.check)(&update, &undone)?;
            if losses.is_empty() {
                continue;
            }
            // Most writes lose nothing, and their managedFields are never read.
            let evaluation = evaluation.get_or_insert_with(|| Evaluation {
                policy: self,
                write,
                attribution: Attribution::of(write),
                opt_out: OptOutState::of(write, self.allow_opt_out, now),
                stage,
                mode,
                now,
            });
            judged.splice(..0, evaluation.judge(rule, losses));
        }
        let void_opt_out = match evaluation.map(|evaluation| evaluation.opt_out) {
            Some(OptOutState::Void { because }) => Some(because),
            _ => None,
        };
        Ok(Decision::from_findings(write, judged, void_opt_out))
    }
}

struct Evaluation<'a> {
    policy: &'a Policy,
    write: &'a Write<'a>,
    attribution: Attribution<'a>,
    opt_out: OptOutState,
    stage: Stage,
    mode: Mode,
    now: Timestamp,
}

impl Evaluation<'_> {
    fn judge<'a>(&self, rule: &'static Rule, losses: Vec<Loss<'a>>) -> Vec<Judged<'a>> {
        let blames = self.attribution.blame(&losses);
        let judged = losses.into_iter().zip(blames).filter_map(|(loss, blame)| {
            let finding = self.finding(rule, &loss, blame)?;
            Some(Judged { loss, finding })
        });
        judged.collect()
    }

    /// The mutating webhook reports only what it repairs. The validating one sees the rest.
    fn finding(&self, rule: &'static Rule, loss: &Loss, blame: Blame) -> Option<Finding> {
        let excuse = self.excuse(rule, loss, &blame);
        let action = match (self.stage, excuse) {
            (Stage::Mutate, None) if self.may_repair(rule, loss, &blame.offender) => {
                Action::Repaired
            }
            (Stage::Mutate, _) => return None,
            (Stage::Validate, Some(excuse)) => excuse,
            (Stage::Validate, None) => self.mode.action_on_violation(),
        };
        let hint = hints::for_case(&Case {
            rule,
            loss,
            offender: &blame.offender,
            write: self.write,
            attribution: &self.attribution,
        });
        Some(Finding {
            time: self.now,
            rule,
            change: loss.change,
            effect: loss.effect,
            mode: self.mode,
            action,
            dry_run: self.write.dry_run,
            request: clip(self.write.caller.unwrap_or_default().request),
            workload: self.write.workload(),
            key: clip(&*loss.slot.key),
            old: shown(loss, &loss.old),
            new: shown(loss, &loss.new),
            victim: blame.victim().map(clip),
            offender: blame.offender,
            hint,
            location: loss.slot.location,
            opt_out_reason: match (&self.opt_out, action) {
                (OptOutState::InForce { reason }, Action::Exempted) => Some(reason.clone()),
                _ => None,
            },
            violation: excuse.is_none(),
            controller: self.attribution.controller_reference().map(str::to_owned),
        })
    }

    /// The action of a loss that is no violation.
    fn excuse(&self, rule: &Rule, loss: &Loss, blame: &Blame) -> Option<Action> {
        let offender = &blame.offender;
        if offender.proven_manager() == Some(RELEASE_MANAGER) {
            return Some(Action::Released);
        }
        if self
            .policy
            .exempt
            .iter()
            .any(|exemption| exemption.covers(self.write, offender))
        {
            return Some(Action::Exempted);
        }
        if matches!(self.opt_out, OptOutState::InForce { .. }) {
            return Some(Action::Exempted);
        }
        if rule.may_be_given_up && blame.is_withdrawal() {
            return Some(Action::Withdrawn);
        }
        if self.policy.tolerate.contains(&loss.effect) {
            return Some(Action::Recorded);
        }
        None
    }

    fn may_repair(&self, rule: &Rule, loss: &Loss, offender: &Offender) -> bool {
        // A repair would turn a person's `kubectl rollout undo` into a false "rolled back".
        if rule.may_be_given_up && self.attribution.is_undo(offender) {
            return false;
        }
        loss.restoration.is_some()
    }
}

/// What the workload's own opt-out comes to.
enum OptOutState {
    Absent,
    InForce { reason: String },
    Void { because: String },
}

impl OptOutState {
    /// It counts on the old or the new object, since the write that loses a marker may lose the opt-out too.
    fn of(write: &Write, is_allowed: bool, now: Timestamp) -> Self {
        let mut state = Self::Absent;
        for opt_out in [write.old, write.new].into_iter().filter_map(OptOut::of) {
            state = match opt_out.flaw(now, is_allowed) {
                Some(because) => Self::Void { because },
                None => {
                    return Self::InForce {
                        reason: opt_out.reason,
                    };
                }
            };
        }
        state
    }
}

/// A value as a finding has it.
fn shown(loss: &Loss, value: &Option<Cow<str>>) -> Option<String> {
    let value = value.as_deref()?;
    Some(clip(markers::shown(
        loss.slot.location,
        &loss.slot.key,
        value,
    )))
}
