//! Reads a review in one pass, borrowing from its body.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::response::Verdict;
use crate::policy::json::{Map, Text};
use crate::policy::{Decision, Mode, Object, Policy, Stage, Unreadable, Write, probe};

#[derive(Debug, thiserror::Error)]
#[error("not an AdmissionReview: {0}")]
pub struct NotAReview(String);

#[derive(Deserialize)]
struct Envelope<'a, R> {
    #[serde(borrow, rename = "apiVersion")]
    api_version: Option<Text<'a>>,
    kind: Text<'a>,
    request: Map<R>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request<'a> {
    #[serde(borrow)]
    uid: Text<'a>,
    operation: Option<Text<'a>>,
    sub_resource: Option<Text<'a>>,
    #[serde(default)]
    kind: Kind<'a>,
    name: Option<Text<'a>>,
    namespace: Option<Text<'a>>,
    user_info: Option<User<'a>>,
    object: Option<Map<Object<'a>>>,
    old_object: Option<Map<Object<'a>>>,
    dry_run: Option<bool>,
    options: Option<Options<'a>>,
}

/// What is left of a request whose objects cannot be read: enough to answer it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head<'a> {
    #[serde(borrow)]
    uid: Text<'a>,
    operation: Option<Text<'a>>,
    sub_resource: Option<Text<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Kind<'a> {
    #[serde(borrow)]
    group: Text<'a>,
    version: Text<'a>,
    kind: Text<'a>,
}

#[derive(Deserialize)]
struct User<'a> {
    #[serde(borrow)]
    username: Option<Text<'a>>,
    groups: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options<'a> {
    #[serde(borrow)]
    field_manager: Option<Text<'a>>,
}

/// A review that can be answered, whether or not its objects can be read.
pub struct Review<'a> {
    api_version: Option<Text<'a>>,
    head: Head<'a>,
    request: serde_json::Result<Request<'a>>,
}

fn open<'a, R: Deserialize<'a>>(body: &'a str) -> serde_json::Result<(Option<Text<'a>>, R)> {
    let Map(envelope) = serde_json::from_str::<Map<Envelope<R>>>(body)?;
    if &*envelope.kind != "AdmissionReview" {
        return Err(serde::de::Error::custom("its kind is another"));
    }
    Ok((envelope.api_version, envelope.request.0))
}

impl<'a> Review<'a> {
    pub fn read(body: &'a [u8]) -> Result<Self, NotAReview> {
        let body = str::from_utf8(body).map_err(|error| NotAReview(error.to_string()))?;
        let review = match open::<Request>(body) {
            Ok((api_version, mut request)) => {
                let (operation, sub_resource) = (request.operation.take(), request.sub_resource.take());
                let head = Head { uid: std::mem::take(&mut request.uid), operation, sub_resource };
                Self { api_version, head, request: Ok(request) }
            }
            Err(unreadable) => {
                let (api_version, head) = open(body).map_err(|error| NotAReview(error.to_string()))?;
                Self { api_version, head, request: Err(unreadable) }
            }
        };
        if review.head.uid.is_empty() {
            return Err(NotAReview("its request has no uid".to_owned()));
        }
        Ok(review)
    }

    pub fn judge(self, policy: &Policy, stage: Stage, mode: Mode, now: Timestamp) -> Verdict<'a> {
        let Self { api_version, head, request } = self;
        let is_probe = request.as_ref().is_ok_and(Request::is_probe);
        let is_update = head.operation.as_deref() == Some("UPDATE") && text(&head.sub_resource).is_empty();
        let decision = match request {
            _ if !is_update => Ok(Decision::default()),
            Ok(request) => request.judge(&head.uid, policy, stage, mode, now),
            Err(error) => Err(error.into()),
        };
        let mut verdict = Verdict::new(api_version, head.uid, decision);
        if is_probe {
            verdict.decision.warnings.push(probe::answer(stage, mode));
        }
        verdict
    }
}

fn text<'t>(field: &'t Option<Text>) -> &'t str {
    field.as_deref().unwrap_or_default()
}

impl Request<'_> {
    fn is_probe(&self) -> bool {
        self.dry_run == Some(true) && self.object.as_ref().is_some_and(|new| new.0.has_annotation(probe::ANNOTATION))
    }

    fn judge(
        &self,
        uid: &str,
        policy: &Policy,
        stage: Stage,
        mode: Mode,
        now: Timestamp,
    ) -> Result<Decision, Unreadable> {
        let (Some(Map(old)), Some(Map(new))) = (&self.old_object, &self.object) else {
            return Err(Unreadable::Missing);
        };
        let write = Write {
            request: uid,
            group: &self.kind.group,
            version: &self.kind.version,
            kind: &self.kind.kind,
            namespace: text(&self.namespace),
            name: text(&self.name),
            old,
            new,
            user: self.user_info.as_ref().map_or("", |user| text(&user.username)),
            groups: self.user_info.as_ref().and_then(|user| user.groups),
            manager: self.options.as_ref().and_then(|options| options.field_manager.as_deref()),
            dry_run: self.dry_run == Some(true),
        };
        if write.is_stale() {
            return Ok(Decision::default());
        }
        policy.judge(&write, stage, mode, now)
    }
}
