//! How a job learns that its user has given up on it.

use anyhow::{Result, anyhow};
use tokio_util::sync::CancellationToken;

#[derive(Clone, Default)]
pub struct Interruption(CancellationToken);

impl Interruption {
    pub fn interrupt(&self) {
        self.0.cancel();
    }

    pub fn has_come(&self) -> bool {
        self.0.is_cancelled()
    }

    /// The result of the work, unless the interruption comes first.
    pub async fn may_end<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = self.0.run_until_cancelled(work).await;
        outcome.unwrap_or_else(|| Err(anyhow!("interrupted")))
    }
}
