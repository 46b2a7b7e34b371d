//! A program may fetch a source from the API server by itself. If its workload opts in with that source's name, each of
//! its pods counts as having read the whole source when it started.

use foldhash::HashMap;

use crate::history::Index;
use crate::workload::opt_in::{NamespaceOptIn, OptIn};
use crate::workload::sources::{ReadKind, ReadSpan, Source, SourceRead, Via};
use crate::workload::{Summary, Workload};

/// The workloads and pods that gain a read, as they are with it.
///
/// `sources_of` picks those that count from a workload's opt-in.
pub fn with_named_reads<'a>(
    summaries: impl Iterator<Item = &'a Summary> + Clone,
    namespace: &NamespaceOptIn,
    reads_reloader: bool,
    sources_of: impl Fn(OptIn) -> Vec<Source>,
) -> Vec<Summary> {
    let (mut named, mut changed) = (HashMap::default(), Vec::new());
    for summary in summaries.clone() {
        let Summary::Workload(workload) = summary else {
            continue;
        };
        let mut sources = sources_of(workload.opt_in(namespace, reads_reloader));
        sources.retain(|source| !is_read(source, &workload.new_pod.reads));
        if !sources.is_empty() {
            let mut with_reads = Workload::clone(workload);
            add_reads(&mut with_reads.new_pod.reads, &sources, None);
            changed.push(Summary::Workload(with_reads.into()));
            named.insert(&workload.reference, sources);
        }
    }
    if named.is_empty() {
        return changed;
    }
    let owners = summaries.clone();
    let index = Index::of(owners.filter(|it| !matches!(it, Summary::Pod(_))));
    for summary in summaries {
        if let Summary::Pod(pod) = summary
            && let Some(sources) = index.ownership(pod).workload().and_then(|it| named.get(it))
        {
            let span = pod.started.map(|started| ReadSpan {
                kind: ReadKind::Variable,
                not_before: started,
                started: Some(started),
            });
            let mut with_reads = pod.clone();
            add_reads(&mut with_reads.reads, sources, span);
            changed.push(Summary::Pod(with_reads));
        }
    }
    changed
}

fn is_read(source: &Source, reads: &[SourceRead]) -> bool {
    reads.iter().any(|read| read.source == *source)
}

fn add_reads(reads: &mut Vec<SourceRead>, sources: &[Source], span: Option<ReadSpan>) {
    for source in sources {
        if !is_read(source, reads) {
            reads.push(SourceRead {
                source: source.clone(),
                keys: Vec::new(),
                mounted_key: None,
                via: Via::Env,
                is_optional: false,
                span,
            });
        }
    }
}
