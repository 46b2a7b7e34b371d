//! What the doctor has found out about one part of the install.

use serde::Serialize;

use crate::policy::Mode;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum DoctorCheck {
    Configuration,
    Certificate,
    Resources,
    Namespace,
    Probe,
    Monitor,
    Restarter,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum DiagnosisStatus {
    Ok,
    /// It was not checked, or is not guarded on purpose.
    Skipped,
    /// Nothing is known to be broken, but something is probably not as someone meant it.
    Warning,
    Problem,
}

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub check: DoctorCheck,
    pub status: DiagnosisStatus,
    pub message: String,
    pub fix: Option<String>,
    /// The mode in which a probe was answered.
    pub mode: Option<Mode>,
}

impl DoctorCheck {
    pub fn ok(self, message: String) -> Diagnosis {
        self.diagnosis(DiagnosisStatus::Ok, message, None)
    }

    pub fn skipped(self, message: String) -> Diagnosis {
        self.diagnosis(DiagnosisStatus::Skipped, message, None)
    }

    pub fn warning(self, message: String, fix: impl Into<String>) -> Diagnosis {
        self.diagnosis(DiagnosisStatus::Warning, message, Some(fix.into()))
    }

    pub fn problem(self, message: String, fix: impl Into<String>) -> Diagnosis {
        self.diagnosis(DiagnosisStatus::Problem, message, Some(fix.into()))
    }

    fn diagnosis(self, status: DiagnosisStatus, message: String, fix: Option<String>) -> Diagnosis {
        Diagnosis {
            check: self,
            status,
            message,
            fix,
            mode: None,
        }
    }
}
