//! A workload's writes: when its marker or its next eviction is sent, and what follows from the answer.

use jiff::{SignedDuration, Timestamp};

use super::assessment::{Move, Sighting};
use super::decision::{Decider, Decision, proof_for};
use super::eviction::{EvictionQueue, shortfall};
use super::hazard::Hazard;
use super::look::{Action, Answer, Write};
use super::options::ChosenBy;
use super::prerequisites::PodPrerequisites;
use super::state::{NewPods, SentMarker, StepState, Task, WorkloadState};
use crate::history::extra_pods::ExtraPods;
use crate::history::observed_restart::ObservedRestart;
use crate::history::rollout_status::{Ending, RolloutStatus};
use crate::workload::kinds::PodIdentity;
use crate::workload::{Pod, WorkloadRef};

const RETRY_AFTER: SignedDuration = SignedDuration::from_secs(1);

pub enum NextEviction {
    Pod(WorkloadRef),
    /// With what it waits for.
    Wait(String),
    /// No further pod may go, however long one waits.
    Refuse(RolloutStatus),
    Finished,
}

impl WorkloadState {
    /// At its turn, and again while its marker has had no clear answer. It needs a fresh read.
    pub(super) fn begin(
        &mut self,
        seen: &Sighting,
        prerequisites: &PodPrerequisites,
        actions: &mut Vec<Action>,
    ) -> Move {
        let (history, options) = (&seen.history, &seen.options);
        if let Some(SentMarker { value, .. }) = &self.marker {
            let mut revisions = history.revisions.iter();
            if history.counterpart(value) == Some(value)
                || revisions.any(|it| it.template.markers.contains(value))
            {
                return self
                    .take_answer(&Answer::MarkerStored(history.workload.generation), seen.now);
            }
        }
        let old_pods = match options.chosen_by {
            ChosenBy::Name if matches!(self.task, Task::WriteMarker) => history.pods.clone(),
            _ => self.goal.old_pods_in(history),
        };
        let Decision { task, hazards } = self
            .decider(seen, prerequisites)
            .decide(&old_pods, Vec::new());
        if let Task::Refuse(refusal) = task {
            return (StepState::Ended, Some(refusal));
        }
        if self.state == StepState::Queued {
            actions.extend(hazards.iter().map(|it| Action::Remark(it.to_string())));
        }
        if history.workload.kind.pod_identity == PodIdentity::Node {
            self.nodes = history.nodes();
        }
        (self.task, self.new_pods) = (task, NewPods::default());
        let state = match self.task {
            Task::WriteMarker => {
                actions.push(self.send_marker(seen));
                StepState::Writing
            }
            Task::Evict(_) => {
                actions.push(Action::Read);
                StepState::Evicting
            }
            _ => {
                self.goal.proof = proof_for(history);
                StepState::Rolling
            }
        };
        (state, Some(RolloutStatus::default()))
    }

    fn decider<'a>(
        &'a self,
        seen: &'a Sighting,
        prerequisites: &'a PodPrerequisites,
    ) -> Decider<'a> {
        Decider {
            history: &seen.history,
            options: &seen.options,
            trial: &self.trial,
            prerequisites,
            now: seen.now,
        }
    }

    fn send_marker(&mut self, seen: &Sighting) -> Action {
        let history = &seen.history;
        if self.marker.is_none() {
            // Every pod has to go, and only their replacements count from now on.
            let ids = history.pods.iter().map(|pod| pod.id.clone());
            self.goal.old_pods.extend(ids);
            self.goal.proof = proof_for(history);
            (self.trial.since, self.trial.is_proven) = (None, false);
        }
        let sent = self.marker.get_or_insert_with(|| SentMarker {
            value: history.workload.marker_at(seen.now),
            generation: None,
            tries: 0,
        });
        sent.tries += 1;
        Action::Write(Write::Marker(sent.value.clone()))
    }

    /// What the answer means, as a sentence.
    pub fn describe(&self, answer: &Answer) -> String {
        match (answer, &self.task) {
            (Answer::NotNow(why) | Answer::Unclear(why) | Answer::Refused(why), _) => why.clone(),
            (Answer::Evicted, Task::Evict(queue))
                if let [first, rest @ ..] = &queue.names_left()[..] =>
            {
                format!("Evicted {first}, {} to go.", rest.len())
            }
            (Answer::MarkerStored(_) | Answer::Evicted, _) => "Restarted.".to_owned(),
        }
    }

    pub(super) fn take_answer(&mut self, answer: &Answer, now: Timestamp) -> Move {
        let mut status = RolloutStatus::in_progress(self.describe(answer));
        let mut state = self.state;
        match (answer, &mut self.task, &mut self.marker) {
            (Answer::MarkerStored(generation), _, Some(sent)) => {
                sent.generation = Some(*generation);
                let ours = ObservedRestart {
                    marker: sent.value.clone(),
                    pods: self.goal.old_pods.clone(),
                    is_ours: true,
                };
                self.observed.insert(0, ours);
                state = StepState::Rolling;
            }
            (Answer::Evicted, Task::Evict(queue), _) => queue.note_next_evicted(),
            (Answer::Refused(_), ..) => {
                self.take_back_the_last_write();
                (state, status.ending) = (StepState::Ended, Some(Ending::Refused));
            }
            (Answer::NotNow(_), ..) => {
                self.take_back_the_last_write();
                self.retry_at = Some(now + RETRY_AFTER);
            }
            _ => self.retry_at = Some(now + RETRY_AFTER),
        }
        (state, Some(status))
    }

    fn take_back_the_last_write(&mut self) {
        if let Task::Evict(queue) = &mut self.task {
            queue.is_unanswered = false;
        }
        if let Some(sent) = &mut self.marker {
            sent.tries -= 1;
        }
        self.marker.take_if(|sent| sent.tries == 0);
    }

    pub(super) fn next_eviction(
        &self,
        queue: &EvictionQueue,
        seen: &Sighting,
        prerequisites: &PodPrerequisites,
    ) -> NextEviction {
        let (history, options, now) = (&seen.history, &seen.options, seen.now);
        let (next, mut why_not_yet) = (queue.next_in(history), shortfall(history, now));
        let health = self.health(seen);
        if let Some(pod) = next {
            let decider = self.decider(seen, prerequisites);
            let mut hazards = decider.hazards_of_replacing(&[pod]);
            // A taint may go again, and a rollout may get past its deadline.
            for hazard in hazards.extract_if(.., |it| matches!(it, Hazard::BarredNodes(_))) {
                why_not_yet.get_or_insert(hazard.to_string());
            }
            hazards.retain(|it| why_not_yet.is_none() || !matches!(it, Hazard::OldTemplate(_)));
            if let Some(mut refusal) = decider.refusal(&hazards) {
                refusal.message.insert_str(0, "It has changed. ");
                // Its end would let the next workload begin.
                let is_unproven = options.is_picked() && queue.has_begun() && !self.trial.is_proven;
                if is_unproven && (why_not_yet.is_some() || health.may_be_failing()) {
                    return NextEviction::Wait(refusal.message);
                }
                return NextEviction::Refuse(refusal);
            }
        }
        if let Some(why) = why_not_yet {
            return NextEviction::Wait(why);
        }
        if let Some(node) = queue.abandoned_node(history) {
            let why = format!(
                "It has put no pod back on the node {node}: look at that node's taints and labels."
            );
            return NextEviction::Refuse(RolloutStatus::ended_as(Ending::Refused, why));
        }
        let Some(pod) = next else {
            return NextEviction::Finished;
        };
        let is_on_trial = queue.is_on_trial() || (options.is_picked() && !self.trial.is_proven);
        if (is_on_trial || health.has_setback) && !health.is_settled() {
            return NextEviction::Wait(health.explain());
        }
        NextEviction::Pod(pod.reference.clone())
    }

    /// If a restart's rollout still waits for an old pod, the replacements that its old ReplicaSet has made will do.
    pub(super) fn finish_evicting(&mut self, seen: &Sighting) -> Move {
        let history = &seen.history;
        let will_do = |pod: &Pod| history.lacks_only_markers(pod);
        if ExtraPods::waiting_in(history, seen.now).is_none() || !history.active_pods().all(will_do)
        {
            self.goal.proof = proof_for(history);
        }
        self.follow(seen, &self.health(seen))
    }
}
