//! Reads a review in one pass, borrowing from its body.

use std::borrow::Cow;

use jiff::Timestamp;

use super::response::Verdict;
use crate::policy::json::{Misread, Raw, Reader};
use crate::policy::{Caller, Decision, Mode, Object, Policy, Stage, Unreadable, Write, probe};

#[derive(Debug, thiserror::Error)]
#[error("not an AdmissionReview: {0}")]
pub struct NotAReview(String);

/// A review that can be answered, whether or not its objects can be read.
#[derive(Default)]
pub struct Review<'a> {
    api_version: Option<Cow<'a, str>>,
    kind: Cow<'a, str>,
    request: Request<'a>,
    misread: Option<Misread>,
}

#[derive(Default)]
struct Request<'a> {
    uid: Cow<'a, str>,
    operation: Cow<'a, str>,
    sub_resource: Cow<'a, str>,
    group: Cow<'a, str>,
    version: Cow<'a, str>,
    kind: Cow<'a, str>,
    name: Cow<'a, str>,
    namespace: Cow<'a, str>,
    user: Cow<'a, str>,
    groups: Option<Raw<'a>>,
    manager: Option<Cow<'a, str>>,
    dry_run: bool,
    object: Option<Object<'a>>,
    old_object: Option<Object<'a>>,
}

type Fill<'a> = fn(&mut Request<'a>, &str, &mut Reader<'a>) -> Result<(), Misread>;

impl<'a> Review<'a> {
    pub fn read(body: &'a [u8]) -> Result<Self, NotAReview> {
        let body = str::from_utf8(body).map_err(|error| NotAReview(error.to_string()))?;
        let review = Self::read_with(body, Request::fill).or_else(|misread| {
            Self::read_with(body, Request::fill_head).map(|review| Self { misread: Some(misread), ..review })
        });
        match review {
            Err(misread) => Err(NotAReview(misread.to_string())),
            Ok(review) if !review.kind.eq_ignore_ascii_case("AdmissionReview") => {
                Err(NotAReview("its kind is missing or another".into()))
            }
            Ok(review) if review.request.uid.is_empty() => Err(NotAReview("it has no request with a uid".into())),
            Ok(review) => Ok(review),
        }
    }

    fn read_with(body: &'a str, fill_request: Fill<'a>) -> Result<Self, Misread> {
        let fill = |review: &mut Self, key: &str, reader: &mut Reader<'a>| {
            match key {
                "apiVersion" => review.api_version = reader.text()?,
                "kind" => reader.text_into(&mut review.kind)?,
                "request" => review.request = reader.fields(fill_request)?.unwrap_or_default(),
                _ => reader.skip()?,
            }
            Ok(())
        };
        Reader::whole(body, |reader| reader.fields(fill)).map(Option::unwrap_or_default)
    }

    pub fn judge(self, policy: &Policy, stage: Stage, mode: Mode, now: Timestamp) -> Verdict<'a> {
        let request = self.request;
        let decision = match self.misread {
            _ if !request.operation.eq_ignore_ascii_case("UPDATE") || !request.sub_resource.is_empty() => {
                Ok(Decision::default())
            }
            Some(misread) => Err(misread.into()),
            None => request.judge(policy, stage, mode, now),
        };
        let mut verdict = Verdict::new(self.api_version, request.uid, decision);
        if request.dry_run && request.object.is_some_and(|new| new.has_annotation(probe::ANNOTATION)) {
            verdict.decision.warnings.push(probe::answer(stage, mode));
        }
        verdict
    }
}

impl<'a> Request<'a> {
    /// Just enough to answer.
    fn fill_head(&mut self, key: &str, reader: &mut Reader<'a>) -> Result<(), Misread> {
        match key {
            "uid" => reader.text_into(&mut self.uid),
            "operation" => reader.text_into(&mut self.operation),
            "subResource" => reader.text_into(&mut self.sub_resource),
            _ => reader.skip(),
        }
    }

    fn fill(&mut self, key: &str, reader: &mut Reader<'a>) -> Result<(), Misread> {
        match key {
            "name" => reader.text_into(&mut self.name),
            "namespace" => reader.text_into(&mut self.namespace),
            "dryRun" => reader.is_true().map(|is_true| self.dry_run = is_true),
            "object" => Object::read(reader, self.old_object.as_ref()).map(|object| self.object = object),
            "oldObject" => Object::read(reader, self.object.as_ref()).map(|object| self.old_object = object),
            "kind" | "userInfo" | "options" => reader.object(|inner, reader| match (key, &*inner) {
                ("kind", "group") => reader.text_into(&mut self.group),
                ("kind", "version") => reader.text_into(&mut self.version),
                ("kind", "kind") => reader.text_into(&mut self.kind),
                ("userInfo", "username") => reader.text_into(&mut self.user),
                ("userInfo", "groups") => reader.raw().map(|groups| self.groups = groups),
                ("options", "fieldManager") => reader.text().map(|manager| self.manager = manager),
                _ => reader.skip(),
            }),
            _ => self.fill_head(key, reader),
        }
    }

    fn judge(&self, policy: &Policy, stage: Stage, mode: Mode, now: Timestamp) -> Result<Decision, Unreadable> {
        let (old, new) = self.old_object.as_ref().zip(self.object.as_ref()).ok_or(Unreadable::Missing)?;
        let write = Write {
            caller: Some(Caller { request: &self.uid, user: &self.user, groups: self.groups }),
            group: &self.group,
            version: &self.version,
            kind: &self.kind,
            namespace: &self.namespace,
            name: &self.name,
            old,
            new,
            manager: self.manager.as_deref(),
            dry_run: self.dry_run,
        };
        if write.is_stale() {
            return Ok(Decision::default());
        }
        policy.judge(&write, stage, mode, now)
    }
}
