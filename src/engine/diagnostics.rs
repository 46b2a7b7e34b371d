//! Reads the warning Events and the nodes that may explain a stalled rollout. They only add to a message, so whatever
//! cannot be read is left out.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::event::Event;
use crate::cluster::events::EventApi;
use crate::cluster::{Cluster, Query};
use crate::history::{Diagnostics, Warning};
use crate::workload::api_kind::NODE;
use crate::workload::text::shorten;
use crate::workload::{Json, Object};

/// Up to this many nodes are read one by one.
const FEW_NODES: usize = 10;
const LONGEST_MESSAGE: usize = 600;

#[derive(Deserialize)]
struct Condition {
    r#type: String,
    status: String,
}

/// The warnings in a namespace or, with none, in all, and the state of these nodes.
pub async fn read(
    cluster: &Cluster,
    namespace: Option<&str>,
    nodes: &BTreeSet<&str>,
) -> Diagnostics {
    let mut diagnostics = Diagnostics::default();
    let warnings = cluster.list_events(|api| warnings_query(api, namespace), warning_in);
    for (uid, warning) in warnings.await.into_iter().flatten().flatten() {
        diagnostics.add_warning(uid, warning);
    }
    let all = Query::all(NODE, None);
    let queries = match nodes.len() {
        ..=FEW_NODES => nodes
            .iter()
            .flat_map(|name| all.clone().named(name))
            .collect(),
        _ => vec![all],
    };
    for query in queries {
        let add = |node: &Object| {
            add_node(&mut diagnostics, node);
            Ok(())
        };
        if cluster.for_each(&query, add).await.is_err() {
            break;
        }
    }
    diagnostics
}

pub fn warnings_query(api: &EventApi, namespace: Option<&str>) -> Query {
    api.query(namespace, "type=Warning".to_owned())
}

pub fn add_event(diagnostics: &mut Diagnostics, json: &str) {
    if let Some((uid, warning)) = warning_in(json) {
        diagnostics.add_warning(uid, warning);
    }
}

pub fn add_node(diagnostics: &mut Diagnostics, node: &Object) {
    diagnostics
        .nodes
        .insert(node.name().to_owned(), is_ready(node));
}

pub fn is_ready(node: &Object) -> bool {
    let conditions = node.at(&["status", "conditions"]).ok().flatten();
    let conditions: Option<Vec<Condition>> = conditions.and_then(|it| Json::parse(it).ok());
    let is_unready = |it: &Condition| it.r#type == "Ready" && it.status != "True";
    !conditions.iter().flatten().any(is_unready)
}

/// With the uid of the object that it is about. The guard's own Events are no cause of a stall.
pub fn warning_in(json: &str) -> Option<(String, Warning)> {
    let event = Event::read(json)?;
    let is_ours = event.reporting_component.starts_with("rollout-guard.dev/");
    if !event.is_a_warning()? || is_ours {
        return None;
    }
    let message = event.message.trim_end().trim_end_matches('.');
    let warning = Warning {
        last_seen: event.last_seen()?,
        reason: event.reason,
        message: shorten(message, LONGEST_MESSAGE).into_owned(),
    };
    Some((event.involved_object.uid, warning))
}
