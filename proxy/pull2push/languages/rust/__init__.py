"""Rust: `cargo check`, and rust-analyzer."""
