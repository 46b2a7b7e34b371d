mod estimate;
mod old_copy;
mod reads;
mod records;
mod setting;
mod spans;
mod ties;
