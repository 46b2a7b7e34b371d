mod model_cluster;
mod model_monitor;
mod properties;
mod stored_records;
