//! The restarter as the chart installs it.

mod guide;
mod outages;
mod rivals;
mod setting;
