//! Tests of tensor files. `scripts/make_file_fixtures.py` writes the fixtures.

mod arguments;
mod binary;
mod damage;
mod names;
mod numbers;
mod round_trip;
mod support;
mod tables;
mod writing;
