//! Everything that `stale` reads from a cluster: the pods, and the metadata of their sources and owners.

mod owners;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use super::progress::{Progress, Tell};
use crate::cluster::{Error, Query, Session};
use crate::history::stale::{Change, Owners};
use crate::workload::Object;
use crate::workload::Pod;
use crate::workload::api_kind::POD;
use crate::workload::markers::Markers;
use crate::workload::sources::{LastWrite, Source, SourceKind};
use crate::workload::text::count;

pub struct Survey {
    pub change: Change,
    pub pods: Vec<Pod>,
    /// Empty when no pod is stale.
    pub owners: Owners,
}

impl Survey {
    pub async fn take(
        session: &Session,
        sources: &[Source],
        since: Option<Timestamp>,
        tell: &mut Tell<'_>,
    ) -> Result<Self> {
        let mut change = Change::new(sources.to_vec(), since);
        let (pods, unreadable) =
            tokio::try_join!(list_pods(session, tell), read_sources(session, &mut change))?;
        for source in unreadable {
            let is_read = |pod: &Pod| pod.reads.iter().any(|read| read.source == source);
            if !pods.iter().any(is_read) {
                bail!(
                    "no pod in {} reads {source}, and you may not check that it exists: is the name right?",
                    session.place()
                );
            }
        }
        let mut survey = Self {
            change,
            pods,
            owners: Owners::default(),
        };
        if survey.stale_pods().next().is_some() {
            survey.owners = owners::read(session, &survey.pods, tell).await;
        }
        Ok(survey)
    }

    /// Reads the owners of the sources' readers, unless a stale pod has had all owners read.
    pub async fn read_owners_of_readers(&mut self, session: &Session, tell: &mut Tell<'_>) {
        if self.stale_pods().next().is_none() {
            self.owners = owners::read(session, self.readers(), tell).await;
        }
    }

    pub fn readers(&self) -> impl Iterator<Item = &Pod> {
        let is_a_reader = |pod: &&Pod| self.change.reads(pod).next().is_some();
        self.pods.iter().filter(is_a_reader)
    }

    pub fn is_stale(&self, pod: &Pod) -> bool {
        !self.change.causes(pod).is_empty()
    }

    pub fn stale_pods(&self) -> impl Iterator<Item = &Pod> {
        self.pods.iter().filter(|pod| self.is_stale(pod))
    }

    /// `6 pods reading Secret db, 3 stale.`
    pub fn summary(&self, stale: usize) -> String {
        let Self { change, pods, .. } = self;
        if change.sources.is_empty() {
            return format!("{} checked, {stale} stale.", count(pods.len(), "pod"));
        }
        let sources: Vec<_> = change.sources.iter().map(Source::to_string).collect();
        format!(
            "{} reading {}, {stale} stale.",
            count(self.readers().count(), "pod"),
            sources.join(" or ")
        )
    }

    /// Fails if some pods could not be judged, and names every cause.
    pub fn ensure_complete(&self) -> Result<()> {
        let gaps: Vec<_> = self.change.gaps(&self.pods).into_iter().collect();
        if !gaps.is_empty() {
            bail!("some pods cannot be checked: {}", gaps.join("; "));
        }
        Ok(())
    }
}

async fn list_pods(session: &Session, tell: &mut Tell<'_>) -> Result<Vec<Pod>> {
    let mut pods = Vec::new();
    let markers = Markers::default();
    let add = |pod: &Object| {
        tell(Progress::Listed(POD));
        let pod = Pod::read(pod, &markers)?;
        if !pod.is_finished {
            pods.push(pod);
        }
        Ok(())
    };
    let query = Query::all(POD, session.scope());
    session.cluster.for_each(&query, add).await?;
    if pods.is_empty() {
        session.cluster.ensure_namespace(session.scope()).await?;
    }
    Ok(pods)
}

/// Adds the sources' times to the change. It returns the named sources that the user may not read, and need not.
async fn read_sources(session: &Session, change: &mut Change) -> Result<Vec<Source>> {
    const WAY_OUT: &str = "cannot tell when a source was written (--since needs no right on it)";
    if change.is_sweep() {
        for kind in SourceKind::ALL {
            let query = Query::all(kind.api(), session.scope());
            let add = |object: &Object| add_source(change, kind, object);
            match session.cluster.for_each_metadata(&query, add).await {
                Err(error) if error.is_forbidden() => return Err(error).context(WAY_OUT),
                listed => listed?,
            }
        }
    }
    let mut unreadable = Vec::new();
    for source in change.sources.clone() {
        match read_named(session, &source, change).await {
            Ok(Presence::Exists) => {}
            Ok(Presence::Missing) => bail!("{source} is not found in {}", session.place()),
            Err(error) if !error.is_forbidden() => return Err(error.into()),
            Err(_) if change.since.is_some() => unreadable.push(source),
            Err(error) => return Err(error).context(WAY_OUT),
        }
    }
    Ok(unreadable)
}

enum Presence {
    Exists,
    Missing,
}

async fn read_named(
    session: &Session,
    source: &Source,
    change: &mut Change,
) -> Result<Presence, Error> {
    let (cluster, kind) = (&session.cluster, source.kind.api());
    let mut presence = Presence::Missing;
    let add = |object: &Object| {
        presence = Presence::Exists;
        add_source(change, source.kind, object)
    };
    let read = match session.scope() {
        Some(namespace) => {
            cluster
                .with_metadata(kind, namespace, &source.name, add)
                .await
        }
        None => {
            let query =
                Query::all(kind, None).with_fields(format!("metadata.name={}", source.name));
            cluster.for_each_metadata(&query, add).await
        }
    };
    match read {
        Err(error) if !error.is_not_found() => Err(error),
        _ => Ok(presence),
    }
}

fn add_source(change: &mut Change, kind: SourceKind, object: &Object) -> Result<(), Error> {
    let name = object.name().to_owned();
    change.add_source(
        object.namespace(),
        Source { kind, name },
        LastWrite::of(object)?,
    );
    Ok(())
}
