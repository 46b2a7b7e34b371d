//! Looks for the old value in every Secret and ConfigMap in scope. It keeps nothing but names.

use crate::cluster::{Error, Query, Session};
use crate::engine::progress::{OnProgress, Progress};
use crate::history::stale::Copies;
use crate::workload::Object;
use crate::workload::sources::{OldValue, Source, SourceData, SourceKind};

/// A source may have a megabyte, and two pages are in memory at once.
const PAGE_SIZE: u32 = 50;

/// Adds the copies, and returns the gaps.
pub async fn find(
    session: &Session,
    old_value: &OldValue,
    copies: &mut Copies,
    on_progress: &mut OnProgress<'_>,
) -> Result<Vec<String>, Error> {
    let mut gaps = Vec::new();
    for kind in SourceKind::ALL {
        let search = |json: &str| {
            on_progress(Progress::Listed(kind.api()));
            let (Ok(object), Some(data)) = (Object::parse(json), SourceData::parse(json)) else {
                return Err(Error::Impossible(format!(
                    "cannot read one of the {}s",
                    kind.api()
                )));
            };
            let keys = old_value.keys_in(kind, &data);
            if !keys.is_empty() {
                let name = object.name().to_owned();
                let source = Source { kind, name };
                let reference = source.reference(object.namespace(), object.uid());
                copies.add(source, reference, keys);
            }
            Ok(())
        };
        let query = Query::all(kind.api(), session.scope());
        match session
            .cluster
            .for_each_json(&query, PAGE_SIZE, search)
            .await
        {
            Err(error) if error.is_forbidden() => gaps.push(format!(
                "the {}s in {} were not searched for the old value: {error}",
                kind.api(),
                session.scope_in_words()
            )),
            searched => searched?,
        }
    }
    Ok(gaps)
}
