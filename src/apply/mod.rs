//! What a client-side apply leaves. No I/O.

mod client_side;
mod defaults;
mod risk;

use serde_json::Value;

use self::client_side::PatchType;
pub use self::risk::risk_to_markers;

/// Two versions of an object as JSON, with no difference that the API server would take away.
///
/// A manifest is applied to an old version that is stored. Any other new version replaces the old one.
pub fn as_stored(old: &str, new: &str) -> serde_json::Result<(String, String)> {
    let (mut old, mut new): (Value, Value) =
        (serde_json::from_str(old)?, serde_json::from_str(new)?);
    let (old_is_stored, new_is_stored) = (is_stored(&old), is_stored(&new));
    if old_is_stored && !new_is_stored {
        let api_version = old["apiVersion"].as_str().unwrap_or_default();
        let (group, _version) = api_version.split_once('/').unwrap_or_default();
        new = PatchType::of(group).apply(&old, &new);
    }
    if !new_is_stored {
        defaults::align(&mut new, &old);
    }
    if !old_is_stored {
        defaults::align(&mut old, &new);
    }
    Ok((old.to_string(), new.to_string()))
}

fn is_stored(object: &Value) -> bool {
    let has = |field: &str| {
        object["metadata"][field]
            .as_str()
            .is_some_and(|it| !it.is_empty())
    };
    has("uid") || has("resourceVersion")
}
