//! Fills a survey with lists. It reads the pods and their sources' metadata, and then only what a verdict still needs.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, bail};
use jiff::Timestamp;

use super::judged::Survey;
use super::{copies, owners, revisions, sources, versions};
use crate::cluster::{Error, Query, Session};
use crate::engine::progress::{OnProgress, Progress};
use crate::engine::snapshot::{Snapshot, UnreadableObject};
use crate::history::stale::{Copies, Evidence, Verdict};
use crate::workload::api_kind::POD;
use crate::workload::markers::Markers;
use crate::workload::sources::{OldValue, Source, SourceKind};
use crate::workload::text::some_names;
use crate::workload::{Object, Pod, Summary, whole_second};

pub struct Question<'a> {
    /// With none and no `since`, every source that a pod reads.
    pub sources: &'a [Source],
    pub since: Option<Timestamp>,
    pub old_value: Option<&'a OldValue>,
    /// Otherwise owners are read only if some pod seems stale.
    pub needs_all_owners: bool,
    /// Whether to find out what it takes to replace the stale pods.
    pub needs_fixes: bool,
}

pub async fn take(
    session: &Session,
    question: &Question<'_>,
    on_progress: &mut OnProgress<'_>,
) -> Result<Survey> {
    let mut evidence = Evidence::new(
        question.sources.to_vec(),
        question.since,
        session.cluster.now(),
    );
    let (mut copies, mut remarks, mut gaps) = (Copies::default(), Vec::new(), Vec::new());
    let (snapshot, unreadable) = tokio::try_join!(
        list_pods(session, question.old_value, &mut copies, on_progress),
        sources::read(session, &mut evidence, &mut remarks)
    )?;
    // Only an answer tells the cluster's time.
    evidence.now = whole_second(session.cluster.now());
    for source in &unreadable {
        remarks.extend(remark_on_unreadable(session, &snapshot, source)?);
    }
    if let Some(old_value) = question.old_value {
        gaps = copies::find(session, old_value, &mut copies, on_progress).await?;
        evidence.copies = Some(copies);
    }
    if question.since.is_none() {
        compare_versions(session, &snapshot, &mut evidence, &mut remarks).await?;
    }

    let mut survey = Survey::of(snapshot, evidence);
    sources::add_others_of_tied_pods(&session.cluster, &mut survey).await?;
    if revisions::add_those_needed(session, &mut survey).await? {
        survey.examine();
    }
    if add_whole_sources(session, &mut survey).await? {
        survey.examine();
    }
    let undecided = survey.evidence.compare_namesakes();
    if !undecided.is_empty() {
        let names = some_names(undecided);
        gaps.push(format!(
            "nothing tells whether these were rotated with their namesakes: {names}"
        ));
    }
    let seems_stale = |pod: &Pod| survey.evidence.verdict(pod) != Verdict::Fresh;
    if question.needs_all_owners || survey.pods().any(seems_stale) {
        owners::add(session, &mut survey.snapshot, on_progress).await;
        if question.needs_fixes {
            revisions::add_those_for_a_fix(session, &mut survey).await?;
        }
        survey.examine();
    }
    survey.gaps.extend(gaps);
    survey.remarks.extend(remarks);
    Ok(survey)
}

async fn list_pods(
    session: &Session,
    old_value: Option<&OldValue>,
    copies: &mut Copies,
    on_progress: &mut OnProgress<'_>,
) -> Result<Snapshot> {
    let (mut snapshot, markers) = (Snapshot::default(), Markers::default());
    let add = |object: &Object| {
        on_progress(Progress::Listed(POD));
        let unreadable =
            |cause| Error::Impossible(UnreadableObject::new(POD, object, &cause).to_string());
        let pod = Pod::read(object, &markers).map_err(unreadable)?;
        if let Some(old_value) = old_value
            && Pod::spells_out(object, old_value).map_err(unreadable)?
        {
            copies.in_pods.insert(pod.id.clone());
        }
        snapshot.add(Ok(Arc::new(Summary::Pod(pod.into()))));
        Ok(())
    };
    let query = Query::all(POD, session.scope());
    session.cluster.for_each(&query, add).await?;
    if snapshot.pods().next().is_none() {
        session.cluster.ensure_namespace(session.scope()).await?;
    }
    Ok(snapshot)
}

/// For a named source that the user may not read, and with `--since` need not.
fn remark_on_unreadable(
    session: &Session,
    snapshot: &Snapshot,
    source: &Source,
) -> Result<Option<String>> {
    let reads_it = |pod: &&Pod| pod.reads.iter().any(|read| read.source == *source);
    let namespaces = BTreeSet::from_iter(snapshot.pods().filter(reads_it).map(Pod::namespace));
    if namespaces.is_empty() {
        bail!(
            "no pod in {} reads {source}, and you may not check that it exists: is the name right?",
            session.scope_in_words()
        );
    }
    Ok((namespaces.len() > 1).then(|| {
        format!("not checked: whether {source} was rotated in every namespace, since you may not list it")
    }))
}

/// Versions show the writes that left no time. Those can only make more pods stale.
async fn compare_versions(
    session: &Session,
    snapshot: &Snapshot,
    evidence: &mut Evidence,
    remarks: &mut Vec<String>,
) -> Result<()> {
    let passes = |pod: &Pod| evidence.causes(pod).len() < evidence.reads(pod).count();
    if !snapshot.pods().any(passes) {
        return Ok(());
    }
    for kind in SourceKind::ALL {
        let Some(newest) = evidence.newest_version(kind) else {
            continue;
        };
        if versions::are_shared(&session.cluster, session.scope(), kind, newest).await? {
            evidence.shared_versions.push(kind);
        } else {
            remarks.push(format!(
                "not checked: writes that leave no time, such as the deletion of a key, since this cluster counts \
                 the versions of {}s and of Pods apart",
                kind.api()
            ));
        }
    }
    Ok(())
}

/// Reads the sources whose metadata does not tell enough, and says whether there were any.
async fn add_whole_sources(session: &Session, survey: &mut Survey) -> Result<bool, Error> {
    let mut wanted = BTreeSet::new();
    for pod in survey.snapshot.pods().filter(|pod| !pod.is_finished) {
        let sources = survey.evidence.sources_to_read_whole(pod).into_iter();
        wanted.extend(sources.map(|source| (pod.namespace(), source)));
    }
    for (namespace, source) in &wanted {
        if let Some(content) = session.cluster.source_content(namespace, source).await? {
            survey.evidence.add_content(namespace, source, content);
        }
    }
    Ok(!wanted.is_empty())
}
