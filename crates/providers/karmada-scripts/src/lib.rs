//! Runs Karmada's interpreter scripts in tests.
